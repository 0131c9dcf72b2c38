// The file, and the records that open and close a run. No variable here has an initialiser, since another package may
// call in while it is being initialised.

// The smallest buffer of any C library, and the most bytes that a record's time and ending take.
localparam int DVLENS_BUFFER_BYTES = 4096, DVLENS_STAMP_BYTES = 32;

int dvlens_file, dvlens_buffered_bytes;
bit dvlens_has_read_plusarg, dvlens_has_started;
real dvlens_opened_ms;
// The start of every record, and the fields that say which run this is.
string dvlens_prefix, dvlens_identity;
string dvlens_run_fields, dvlens_verdict;
// Records written at time zero are held until the run has a name.
string dvlens_early_records[$];

// Opens `path` to write, or stops the simulation.
function automatic int dvlens_create(input string path);
  int file;
  file = $fopen(path, "w");
  if (file == 0) $fatal(1, "dvlens: cannot write \"%s\"; check that its folder exists and is writable", path);
  return file;
endfunction

// Turns the sidecar on without the plusarg.
function automatic void dvlens_open(input string path);
  dvlens_has_read_plusarg = 1;
  dvlens_opened_ms = dvlens_wall_ms();
  dvlens_file = dvlens_create(path);
endfunction

// The text after `+NAME=`, or an empty string.
function automatic string dvlens_plusarg(input string name);
  string format, value;
  format = {name, "=%s"};
  if ($value$plusargs(format, value)) return value;
  return "";
endfunction

function automatic bit dvlens_is_on();
  /* verilator no_inline_task */
  if (!dvlens_has_read_plusarg) begin
    dvlens_has_read_plusarg = 1;
    if ($test$plusargs("DVLENS_SIDECAR")) dvlens_open(dvlens_plusarg("DVLENS_SIDECAR"));
  end
  return dvlens_file != 0;
endfunction

function automatic void dvlens_flush();
  if (dvlens_buffered_bytes > 0) $fflush(dvlens_file);
  dvlens_buffered_bytes = 0;
endfunction

// The buffer is flushed between lines, so that a killed job leaves no partial line.
function automatic void dvlens_put(input real ns, input string fields);
  /* verilator no_inline_task */
  int bytes;
  bytes = dvlens_prefix.len() + DVLENS_STAMP_BYTES + fields.len();
  if (dvlens_buffered_bytes + bytes >= DVLENS_BUFFER_BYTES) dvlens_flush();
  $fdisplay(dvlens_file, "%s,\"ts\":%.15g%s}", dvlens_prefix, ns, fields);
  dvlens_buffered_bytes += bytes;
  if (bytes >= DVLENS_BUFFER_BYTES) dvlens_flush();
endfunction

// Writes the header. Either name may be empty; +DVLENS_SEED and +DVLENS_TOOL_VERSION take precedence.
function automatic void dvlens_start(input string test, input string seed, input string tool_version = "");
  /* verilator no_inline_task */
  string run;
  if (dvlens_is_on()) begin
    if (dvlens_plusarg("DVLENS_SEED") != "") seed = dvlens_plusarg("DVLENS_SEED");
    if (dvlens_plusarg("DVLENS_TOOL_VERSION") != "") tool_version = dvlens_plusarg("DVLENS_TOOL_VERSION");
    run = test;
    if (run == "") run = "run";
    if (seed != "") run = {run, ".", seed};
    dvlens_prefix = {"{\"run\":", dvlens_json_text(run)};
    dvlens_identity = {
      dvlens_known_field("test", test),
      dvlens_known_field("seed", seed),
      dvlens_known_field("rtl_hash", dvlens_plusarg("DVLENS_RTL_HASH")),
      dvlens_known_field("tool_version", tool_version)
    };
    dvlens_has_started = 1;
    dvlens_put(dvlens_now_ns(), {",\"kind\":\"run\",\"sidecar_version\":1", dvlens_identity, dvlens_run_fields});
    for (int i = 0; i < dvlens_early_records.size(); i++) dvlens_put(0, dvlens_early_records[i]);
    dvlens_early_records.delete();
    dvlens_flush();
  end
endfunction

// From here on, records go to the file, with or without a name for the run.
function automatic void dvlens_ensure_started();
  if (!dvlens_has_started) dvlens_start("", "");
endfunction

// Writes any record, given every field except `run` and `ts`.
function automatic void dvlens_write(input string fields);
  /* verilator no_inline_task */
  if (dvlens_is_on()) begin
    if (!dvlens_has_started && dvlens_now_ns() > 0) dvlens_ensure_started();
    if (dvlens_has_started) dvlens_put(dvlens_now_ns(), fields);
    else dvlens_early_records.push_back(fields);
  end
endfunction

// Adds the user's fields to the header, or to a second header if the first has been written.
function automatic void dvlens_describe_run(input string fields);
  if (!dvlens_has_started) dvlens_run_fields = {dvlens_run_fields, fields};
  else if (dvlens_verdict == "") dvlens_write({",\"kind\":\"run\"", dvlens_identity, fields});
endfunction

function automatic void dvlens_write_end(input string verdict, input string fields);
  /* verilator no_inline_task */
  dvlens_ensure_started();
  dvlens_verdict = verdict;
  dvlens_write({",\"kind\":\"end\",\"verdict\":\"", verdict, "\"", fields, dvlens_wall_field(dvlens_opened_ms)});
  dvlens_flush();
endfunction
