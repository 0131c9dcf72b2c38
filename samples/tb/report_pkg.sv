// Writes the log, in UVM's line format, and hands each message to dvlens_pkg for the sidecar.
`timescale 1ns / 1ns

// Each takes a transaction's number (0 for none), an id and a text. The module that uses them declares COMP.
`define HOP(txn, id, text) report(dvlens_pkg::DVLENS_INFO, HIGH, `__FILE__, `__LINE__, COMP, txn, id, text)
`define INFO(txn, id, text) report(dvlens_pkg::DVLENS_INFO, MEDIUM, `__FILE__, `__LINE__, COMP, txn, id, text)
`define WARNING(txn, id, text) report(dvlens_pkg::DVLENS_WARNING, NONE, `__FILE__, `__LINE__, COMP, txn, id, text)
`define ERROR(txn, id, text) report(dvlens_pkg::DVLENS_ERROR, NONE, `__FILE__, `__LINE__, COMP, txn, id, text)
`define FATAL(txn, id, text) report(dvlens_pkg::DVLENS_FATAL, NONE, `__FILE__, `__LINE__, COMP, txn, id, text)

package report_pkg;
  import dvlens_pkg::*;

  // UVM's verbosity numbers. The log stops at MEDIUM; the sidecar takes everything.
  localparam int NONE = 0, MEDIUM = 200, HIGH = 300;
  localparam int ERROR_LIMIT = 4;

  string test;
  int unsigned seed;

  int transactions = 1000;
  int infos, warnings, errors, fatals;
  bit in_sequence, ended;

  task automatic start_run;
    string path;
    if (!$value$plusargs("test=%s", test)) test = "ram_random";
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    if ($value$plusargs("sidecar=%s", path)) dvlens_open(path);
    dvlens_start(test, $sformatf("%0d", seed));
    dvlens_enter_sequence({test, "_seq"});
  endtask

  task automatic end_run;
    $display("\n--- UVM Report Summary ---\n\n** Report counts by severity");
    $display("UVM_INFO : %4d\nUVM_WARNING : %4d", infos, warnings);
    $display("UVM_ERROR : %4d\nUVM_FATAL : %4d\n", errors, fatals);
    if (errors + fatals == 0) $display("** TEST PASSED **");
    else $display("** TEST FAILED **");
    dvlens_end();
    ended = 1;
    $finish(0);
  endtask

  // Numbers a new transaction, and remembers its kind for the failure record.
  task automatic begin_transaction(input string kind, output int txn);
    dvlens_note_kind(kind, 3);
    transactions++;
    txn = transactions;
  endtask

  // The test's own sequence runs one other at a time.
  task automatic switch_sequence(input string name);
    if (in_sequence) dvlens_leave_sequence();
    dvlens_enter_sequence(name);
    in_sequence = 1;
  endtask

  task automatic report(input dvlens_severity_e severity, input int verbosity, input string file, input int line,
                        input string comp, input int txn, input string id, input string text);
    string message, txn_id;
    message = text;
    txn_id  = "";
    if (txn != 0) begin
      txn_id  = $sformatf("%0d", txn);
      message = {text, " txn_id=", txn_id};
    end
    // Other processes may still run in the time step of $finish.
    if (!ended) dvlens_log(severity, id, comp, message, txn_id, verbosity);
    if (verbosity <= MEDIUM && !ended) begin
      $display("UVM_%s %s(%0d) @ %0d ns: %s [%s] %s", dvlens_severity_name(severity), file, line, $time, comp, id,
               message);
      if (severity == DVLENS_INFO) infos++;
      if (severity == DVLENS_WARNING) warnings++;
      if (severity == DVLENS_ERROR) errors++;
      if (severity == DVLENS_FATAL) fatals++;
      if (fatals != 0 || errors == ERROR_LIMIT) end_run();
    end
  endtask
endpackage
