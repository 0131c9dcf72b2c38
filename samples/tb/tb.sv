// Connects the design to the bench, makes the clock, and dumps waves when +dump=FILE asks for them.
module tb;
  logic clk = 0, rst_n;
  logic host_valid, host_ready, host_write, host_rvalid, dma_done;
  logic [10:0] host_addr;
  logic [31:0] host_wdata, host_rdata;
  logic job_valid, job_ready, job_parity, reply_valid, reply_ready, reply_refused;
  logic [3:0] job_tag, reply_tag;
  logic [7:0] job_data, reply_data;

  always #5 clk = !clk;

  soc dut (.*);

  // Only the design is dumped, and this is how Verilator is told so.
  /* verilator tracing_off */
  tests tests (.*);
  host_agent host (.*);
  job_agent jobs (.*);
  scoreboard scoreboard ();
  dma_agent dma (.writing(dut.dma_ready && dut.dma_write), .addr(dut.dma_addr), .data(dut.dma_wdata), .*);
  responder_monitor responder (
      .txn(jobs.offered_txn),
      .credits(dut.u_responder.credits_q),
      .held(dut.u_responder.held_q),
      .*
  );
  metrics metrics (.queue_depth(jobs.queued - jobs.answered), .credits(dut.u_responder.credits_q));

  string dump;
  initial begin
    if ($value$plusargs("dump=%s", dump)) begin
      $dumpfile(dump);
      $dumpvars(0, dut);
    end
  end
endmodule
