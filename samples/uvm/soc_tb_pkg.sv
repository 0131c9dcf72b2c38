`timescale 1ns / 1ps

`ifndef uvm_info
`include "uvm_macros.svh"
`endif

// The UVM testbench of the sample SoC. Its monitors and scoreboard see only the pins.
package soc_tb_pkg;
  import uvm_pkg::*;
  import dvlens_pkg::*;
  import dvlens_uvm_pkg::*;
  import map_pkg::*;

  `include "host_agent.svh"
  `include "job_agent.svh"
  `include "scoreboard.svh"
  `include "env.svh"
  `include "sequences.svh"
  `include "tests.svh"
endpackage
