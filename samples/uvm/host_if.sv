`timescale 1ns / 1ps

// The SoC's host bus. Read data follows a request by a cycle.
interface host_if (
    input logic clk,
    input logic rst_n
);
  logic valid = 0, write = 0;
  logic [10:0] addr = 0;
  logic [31:0] wdata = 0;
  logic ready, rvalid, dma_done;
  logic [31:0] rdata;
endinterface
