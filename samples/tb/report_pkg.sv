// Writes the log, in UVM's line format, and the sidecar. Messages are the bench's own, so none needs escaping.
`timescale 1ns / 1ns

// Each takes a transaction's number (0 for none), an id and a text. The module that uses them declares COMP.
`define HOP(txn, id, text) report("INFO", HIGH, `__FILE__, `__LINE__, COMP, txn, id, text)
`define INFO(txn, id, text) report("INFO", MEDIUM, `__FILE__, `__LINE__, COMP, txn, id, text)
`define WARNING(txn, id, text) report("WARNING", NONE, `__FILE__, `__LINE__, COMP, txn, id, text)
`define ERROR(txn, id, text) report("ERROR", NONE, `__FILE__, `__LINE__, COMP, txn, id, text)
`define FATAL(txn, id, text) report("FATAL", NONE, `__FILE__, `__LINE__, COMP, txn, id, text)

package report_pkg;
  // UVM's verbosity numbers. The log stops at MEDIUM; the sidecar takes everything.
  localparam int NONE = 0, MEDIUM = 200, HIGH = 300;
  localparam int ERROR_LIMIT = 4;

  string test, phase, sequence_name;
  int unsigned seed;

  string identity, kind_1, kind_2, kind_3;
  int transactions = 1000;
  int sidecar, infos, warnings, errors, fatals;
  bit ended;

  task automatic write_record(input string fields);
    if (sidecar != 0 && !ended) $fdisplay(sidecar, "{\"run\":\"%s.%0d\",\"ts\":%0d,%s}", test, seed, $time, fields);
  endtask

  task automatic start_run;
    string path, rtl_hash, tool;
    if (!$value$plusargs("test=%s", test)) test = "ram_random";
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    if ($value$plusargs("sidecar=%s", path)) sidecar = $fopen(path, "w");
    identity = $sformatf("\"test\":\"%s\",\"seed\":\"%0d\"", test, seed);
    if ($value$plusargs("rtl_hash=%s", rtl_hash)) identity = $sformatf("%s,\"rtl_hash\":\"%s\"", identity, rtl_hash);
    if ($value$plusargs("tool=%s", tool)) identity = $sformatf("%s,\"tool_version\":\"%s\"", identity, tool);
    write_record($sformatf("\"kind\":\"run\",%s", identity));
  endtask

  task automatic end_run;
    $display("\n--- UVM Report Summary ---\n\n** Report counts by severity");
    $display("UVM_INFO : %4d\nUVM_WARNING : %4d", infos, warnings);
    $display("UVM_ERROR : %4d\nUVM_FATAL : %4d\n", errors, fatals);
    if (errors + fatals == 0) begin
      $display("** TEST PASSED **");
      write_record("\"kind\":\"end\",\"verdict\":\"pass\"");
    end else begin
      $display("** TEST FAILED **");
      write_record("\"kind\":\"end\",\"verdict\":\"fail\"");
    end
    ended = 1;
    if (sidecar != 0) $fclose(sidecar);
    $finish(0);
  endtask

  // Numbers a new transaction, and remembers its kind for the failure record.
  task automatic begin_transaction(input string kind, output int txn);
    kind_3 = kind_2;
    kind_2 = kind_1;
    kind_1 = kind;
    transactions++;
    txn = transactions;
  endtask

  function automatic string failure_fields();
    return $sformatf(
        "\"first_error\":true,\"phase\":\"%s\",\"seq\":[\"%s\",\"%s_seq\"],\"last_kinds\":[\"%s\",\"%s\",\"%s\"],%s",
        phase, sequence_name, test, kind_3, kind_2, kind_1, identity);
  endfunction

  task automatic report(input string severity, input int verbosity, input string file, input int line,
                        input string comp, input int txn, input string id, input string text);
    string message, fields;
    message = text;
    if (txn != 0) message = $sformatf("%s txn_id=%0d", text, txn);
    fields = $sformatf("\"sev\":\"%s\",\"id\":\"%s\",\"comp\":\"%s\",\"msg\":\"%s\"", severity, id, comp, message);
    if (txn != 0) fields = $sformatf("%s,\"txn_id\":\"%0d\"", fields, txn);
    if (severity == "INFO") fields = $sformatf("%s,\"verbosity\":%0d", fields, verbosity);
    if ((severity == "ERROR" || severity == "FATAL") && errors == 0) fields = {fields, ",", failure_fields()};
    write_record(fields);

    // Other processes may still run in the time step of $finish.
    if (verbosity <= MEDIUM && !ended) begin
      $display("UVM_%s %s(%0d) @ %0d ns: %s [%s] %s", severity, file, line, $time, comp, id, message);
      if (severity == "INFO") infos++;
      if (severity == "WARNING") warnings++;
      if (severity == "ERROR") errors++;
      if (severity == "FATAL") fatals++;
      if (fatals != 0 || errors == ERROR_LIMIT) end_run();
    end
  endtask
endpackage
