// A small system: a host and a DMA share a bus to registers and a RAM, and a responder answers jobs.
module soc (
    input  logic        clk,
    input  logic        rst_n,
    // Host bus. Addresses count words: registers from 0x000, RAM from 0x400.
    input  logic        host_valid,
    output logic        host_ready,
    input  logic        host_write,
    input  logic [10:0] host_addr,
    input  logic [31:0] host_wdata,
    output logic        host_rvalid,
    output logic [31:0] host_rdata,
    output logic        dma_done,
    // Jobs for the responder, and its replies.
    input  logic        job_valid,
    output logic        job_ready,
    input  logic [ 3:0] job_tag,
    input  logic [ 7:0] job_data,
    input  logic        job_parity,
    output logic        reply_valid,
    input  logic        reply_ready,
    output logic [ 3:0] reply_tag,
    output logic [ 7:0] reply_data,
    output logic        reply_refused
);
  logic dma_rst_n, dma_valid, dma_ready, dma_write, dma_rvalid;
  logic [10:0] dma_addr;
  logic [31:0] dma_wdata, rdata;

  logic regs_select, ram_select, write;
  logic [9:0] addr;
  logic [31:0] wdata, regs_rdata, ram_rdata;

  logic start, start_padded, pad_load;
  logic [9:0] src, dst;
  logic [7:0] len;
  logic [5:0] delay;

  // The DMA lies far from the reset pin, so its reset arrives through a register.
  always_ff @(posedge clk) dma_rst_n <= rst_n;

  assign host_rdata = rdata;

  soc_bus u_bus (.*);
  soc_regs u_regs (.select(regs_select), .rdata(regs_rdata), .*);
  soc_ram u_ram (.select(ram_select), .rdata(ram_rdata), .*);
  soc_responder u_responder (.*);
  soc_dma u_dma (
      .rst_n(dma_rst_n),
      .pad_value(wdata),
      .done(dma_done),
      .valid(dma_valid),
      .ready(dma_ready),
      .write(dma_write),
      .addr(dma_addr),
      .wdata(dma_wdata),
      .rvalid(dma_rvalid),
      .*
  );
endmodule
