// Samples throughput, latency and two gauges into the sidecar, and ends a run in which nothing completes.
module metrics (
    input int         queue_depth,
    input logic [3:0] credits
);
  import dvlens_pkg::*;
  import report_pkg::*;
  localparam COMP = "uvm_test_top.env.watchdog";
  localparam time INTERVAL = 1000, PATIENCE = 10_000;

  longint count = 0;
  time idle_since = 0;

  task automatic completed(input time since);
    dvlens_observe("latency_ns", $time - since);
    count++;
    idle_since = $time;
  endtask

  always begin
    #INTERVAL;
    dvlens_counter("throughput", count);
    dvlens_histogram("latency_ns");
    dvlens_gauge("queue_depth", queue_depth);
    dvlens_gauge("credits", credits);
    count = 0;
    if ($time - idle_since > PATIENCE) begin
      `FATAL(0, "WATCHDOG", $sformatf("timeout with %0d jobs pending, idle since %0d ns", queue_depth, idle_since));
    end
  end
endmodule
