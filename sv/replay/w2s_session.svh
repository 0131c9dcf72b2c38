// The end of the generated module, which has declared the player, BENCH, PROGRAM and the ports.

  import w2s_pkg::*;

`ifdef __ICARUS__
  localparam string SIMULATOR = "Icarus";
`else
`ifdef VERILATOR
  localparam string SIMULATOR = "Verilator";
`else
  localparam string SIMULATOR = "other";
`endif
  import "DPI-C" function void dvlens_w2s_sample(longint now, logic [WIDTH-1:0] values);
`endif

  function automatic bit start_if_asked();
    if (!$test$plusargs("W2S_")) return 0;
    start($sformatf("%s ; %0d ; %s", SIMULATOR, FEMTOSECONDS, BENCH), PROGRAM);
    return is_replaying ? load(tape) : 0;
  endfunction

  // An initialiser runs before any process, and so before the test is made.
  bit replaying = start_if_asked();

  // The recorder and the player count in this module's unit, so no time of the testbench may be finer.
  initial
    if (is_recording) begin
`ifdef VERILATOR
      if ($timeprecision != $timeunit)
`elsif __ICARUS__
      #1 if ($simtime != 1)
`else
      if (0)
`endif
        $fatal(1, "W2S: the time precision is finer than %m was made for; make it again with --precision");
    end

`ifdef __ICARUS__
  longint now;

  initial if (is_recording) watch_ports();

  function automatic void record_now();
    now = $time;
    $dvlens_w2s_reach(now);
  endfunction
`else
  function automatic void record_now();
    dvlens_w2s_sample($time, ports);
  endfunction

  // Either form runs before the design's `always` blocks, so an edge at which one of them stops the simulation is still
  // recorded. To wake a process costs Verilator a whole round of evaluation.
`ifdef VERILATOR
  always_comb if (is_recording) dvlens_w2s_sample($time, ports);
`else
  initial
    while (is_recording) begin
      record_now();
      @(ports);
    end
`endif
`endif

  initial
    if (replaying) begin
      wait (done);
      record_now();
      has_ended = 1;
      // The delay lets a testbench that stops at this same time do so itself.
      if (!has_test) #1 $finish;
    end

  bit is_well;

  // After a failure the plug-in sets the exit status. $fatal would keep other `final` blocks from running.
  final
    if (is_recording) begin
      record_now();
      is_well = conclude();
      if (!is_well && replaying && !done) $display("W2S: the testbench ended the simulation before the replay's end");
      if (is_well) $display("W2S: %s", message);
`ifdef VERILATOR
      else $display("%%Error: W2S: %s", message);
`else
      else $error("W2S: %s", message);
`endif
    end
