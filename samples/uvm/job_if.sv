`timescale 1ns / 1ps

// The SoC's job port, and its replies.
interface job_if (
    input logic clk,
    input logic rst_n
);
  logic valid = 0, parity = 0, reply_ready = 0;
  logic [3:0] tag = 0;
  logic [7:0] data = 0;
  logic ready, reply_valid, reply_refused;
  logic [3:0] reply_tag;
  logic [7:0] reply_data;
endinterface
