// Samples throughput, latency and two gauges into the sidecar, and ends a run in which nothing completes.
module metrics (
    input int         queue_depth,
    input logic [3:0] credits
);
  import report_pkg::*;
  localparam COMP = "uvm_test_top.env.watchdog";
  localparam time INTERVAL = 1000, PATIENCE = 10_000;

  // This interval's latencies, shortest first.
  time latencies[256];
  int count;
  time idle_since = 0;

  task automatic completed(input time since);
    int at;
    for (at = count; at > 0 && latencies[at-1] > $time - since; at--) latencies[at] = latencies[at-1];
    latencies[at] = $time - since;
    count++;
    idle_since = $time;
  endtask

  function automatic string histogram();
    if (count == 0) return "{\"n\":0}";
    return $sformatf("{\"p50\":%0d,\"p95\":%0d,\"p99\":%0d,\"n\":%0d}", latencies[count*50/100],
                     latencies[count*95/100], latencies[count*99/100], count);
  endfunction

  task automatic sample(input string name, input string mtype, input string value);
    write_record($sformatf("\"kind\":\"metric\",\"name\":\"%s\",\"mtype\":\"%s\",\"value\":%s", name, mtype, value));
  endtask

  always begin
    #INTERVAL;
    sample("throughput", "counter", $sformatf("%0d", count));
    sample("latency_ns", "histogram", histogram());
    sample("queue_depth", "gauge", $sformatf("%0d", queue_depth));
    sample("credits", "gauge", $sformatf("%0d", credits));
    count = 0;
    if ($time - idle_since > PATIENCE) begin
      `FATAL(0, "WATCHDOG", $sformatf("timeout with %0d jobs pending, idle since %0d ns", queue_depth, idle_since));
    end
  end
endmodule
