// Writes log records, the failure record, and the hops of transactions.

typedef enum int {
  DVLENS_INFO,
  DVLENS_WARNING,
  DVLENS_ERROR,
  DVLENS_FATAL
} dvlens_severity_e;

// The severities have UVM's numbers.
localparam int DVLENS_MEDIUM = 200, DVLENS_HIGH = 300;

// What the failure record will say. The sequences are outermost first, and the kinds oldest first.
string dvlens_phase, dvlens_failure_fields;
string dvlens_sequences[$], dvlens_kinds[$];
int dvlens_errors;

function automatic string dvlens_severity_name(input dvlens_severity_e severity);
  case (severity)
    DVLENS_INFO: return "INFO";
    DVLENS_WARNING: return "WARNING";
    DVLENS_ERROR: return "ERROR";
    default: return "FATAL";
  endcase
endfunction

function automatic void dvlens_set_phase(input string name);
  dvlens_phase = name;
endfunction

function automatic void dvlens_enter_sequence(input string name);
  dvlens_sequences.push_back(name);
endfunction

function automatic void dvlens_leave_sequence();
  if (dvlens_sequences.size() > 0) dvlens_sequences.delete(dvlens_sequences.size() - 1);
endfunction

// Notes the kind of a transaction, such as READ. The failure record has the last `kept` of them.
function automatic void dvlens_note_kind(input string kind, input int kept = 5);
  dvlens_kinds.push_back(kind);
  while (dvlens_kinds.size() > kept) dvlens_kinds.delete(0);
endfunction

function automatic string dvlens_failure_stack();
  /* verilator no_inline_task */
  string sequences, kinds;
  sequences = "";
  kinds = "";
  for (int i = dvlens_sequences.size() - 1; i >= 0; i--)
    sequences = dvlens_json_append(sequences, dvlens_json_text(dvlens_sequences[i]));
  for (int i = 0; i < dvlens_kinds.size(); i++) kinds = dvlens_json_append(kinds, dvlens_json_text(dvlens_kinds[i]));
  return {
    ",\"first_error\":true",
    dvlens_known_field("phase", dvlens_phase),
    $sformatf(",\"seq\":[%s],\"last_kinds\":[%s]", sequences, kinds),
    dvlens_identity,
    dvlens_failure_fields
  };
endfunction

// Writes a message to the sidecar, and nothing to the console. Once the run has ended, only errors are written.
function automatic void dvlens_log(input dvlens_severity_e severity, input string id, input string comp,
                                   input string msg, input string txn_id = "", input int verbosity = DVLENS_MEDIUM,
                                   input string fields = "");
  /* verilator no_inline_task */
  string more;
  bit is_error;
  is_error = severity >= DVLENS_ERROR;
  if (dvlens_is_on() && (is_error || dvlens_verdict == "")) begin
    more = "";
    if (severity == DVLENS_INFO) more = $sformatf(",\"verbosity\":%0d", verbosity);
    if (is_error) begin
      dvlens_ensure_started();
      if (dvlens_errors == 0) more = dvlens_failure_stack();
      dvlens_errors++;
    end
    dvlens_write($sformatf(",\"sev\":\"%s\",\"id\":\"%s\",\"comp\":\"%s\",\"msg\":\"%s\"%s%s%s",
                           dvlens_severity_name(severity), dvlens_escaped(id), dvlens_escaped(comp),
                           dvlens_escaped(msg), dvlens_known_field("txn_id", txn_id), more, fields));
    if (severity != DVLENS_INFO) dvlens_flush();
    if (dvlens_verdict != "" && dvlens_verdict != "fail") dvlens_write_end("fail", "");
  end
endfunction

// Records that a transaction has reached `comp`.
function automatic void dvlens_hop(input string txn_id, input string comp, input string id, input string msg = "",
                                   input string fields = "");
  dvlens_log(DVLENS_INFO, id, comp, msg, txn_id, DVLENS_HIGH, fields);
endfunction

// Ends the run. It fails if an error was logged, or if the testbench has counted any of its own.
function automatic void dvlens_end(input int other_errors = 0);
  if (dvlens_errors > 0 || other_errors > 0) dvlens_write_end("fail", "");
  else dvlens_write_end("pass", "");
endfunction
