`timescale 1ns / 1ps

// Connects the design to the UVM testbench, makes the clock and reset, and dumps waves when +dump=FILE asks for them.
module tb;
  import uvm_pkg::*;
  import dvlens_uvm_pkg::*;
  import soc_tb_pkg::*;

  // Only the design is dumped, and this is how Verilator is told so.
  /* verilator tracing_off */
  logic clk = 0, rst_n = 0;
  int cycles;
  string dump;

  host_if host (.*);
  job_if jobs (.*);
  /* verilator tracing_on */

  soc dut (
      .clk,
      .rst_n,
      .host_valid(host.valid),
      .host_ready(host.ready),
      .host_write(host.write),
      .host_addr(host.addr),
      .host_wdata(host.wdata),
      .host_rvalid(host.rvalid),
      .host_rdata(host.rdata),
      .dma_done(host.dma_done),
      .job_valid(jobs.valid),
      .job_ready(jobs.ready),
      .job_tag(jobs.tag),
      .job_data(jobs.data),
      .job_parity(jobs.parity),
      .reply_valid(jobs.reply_valid),
      .reply_ready(jobs.reply_ready),
      .reply_tag(jobs.reply_tag),
      .reply_data(jobs.reply_data),
      .reply_refused(jobs.reply_refused)
  );

  // Once the clock has run out, a test that hangs meets UVM's timeout at once.
  initial begin
    if (!$value$plusargs("cycles=%d", cycles)) cycles = 100_000;
    repeat (2 * cycles) #5 clk = !clk;
  end

  initial begin
    repeat (4) @(negedge clk);
    rst_n = 1;
  end

  initial begin
    $timeformat(-9, 0, " ns", 0);
    if ($value$plusargs("dump=%s", dump)) begin
      $dumpfile(dump);
      $dumpvars(0, dut);
    end
    uvm_config_db#(virtual host_if)::set(null, "*", "host", host);
    uvm_config_db#(virtual job_if)::set(null, "*", "jobs", jobs);
    run_test("soc_mixed_test");
  end
endmodule
