// A recording or a replay inside a testbench: what the generated module and `w2s_test` share.
package w2s_pkg;
  bit is_recording, is_replaying, has_test, has_ended;
  string message, tape;

`ifdef __ICARUS__
  `define W2S_PLUG_IN(name) $dvlens_w2s_``name
  function automatic void fetch_texts();
    $dvlens_w2s_texts(message, tape);
  endfunction
`else
  `define W2S_PLUG_IN(name) dvlens_w2s_``name
  import "DPI-C" function longint dvlens_w2s_start(string bench, string program_path);
  import "DPI-C" function longint dvlens_w2s_finish();
  import "DPI-C" function void dvlens_w2s_error(string text);
  import "DPI-C" function void dvlens_w2s_texts(output string message, output string tape);
  function automatic void fetch_texts();
    dvlens_w2s_texts(message, tape);
  endfunction
`endif

  // Has dvlens read the plusargs, and make the tape if they ask for a replay.
  function automatic void start(string bench, string program_path);
    longint status;
    status = `W2S_PLUG_IN(start)(bench, program_path);
    fetch_texts();
    if (status < 0) $fatal(1, "W2S: %s", message);
    if (message != "") $display("W2S: %s", message);
    is_recording = status > 0;
    is_replaying = tape != "";
  endfunction

  // Closes the recording and checks a replay. Returns 0 on failure, and `message` then says why.
  function automatic bit conclude();
    longint status;
`ifdef VERILATOR
    int errors = $c32("Verilated::threadContextp()->errorCount()");
    if (errors > 0) dvlens_w2s_error($sformatf("the count of $error calls and failed assertions is %0d", errors));
`endif
    status = `W2S_PLUG_IN(finish)();
    fetch_texts();
    is_recording = 0;
    return status == 0;
  endfunction
endpackage
