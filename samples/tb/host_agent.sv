// Drives the host bus, one access at a time. Its tasks start and end on a falling edge.
module host_agent (
    input  logic        clk,
    output logic        host_valid = 0,
    input  logic        host_ready,
    output logic        host_write = 0,
    output logic [10:0] host_addr = 0,
    output logic [31:0] host_wdata = 0,
    input  logic        host_rvalid,
    input  logic [31:0] host_rdata
);
  import report_pkg::*;
  localparam COMP = "uvm_test_top.env.host";

  task automatic request(input int addr);
    host_valid = 1;
    host_addr  = 11'(addr);
    do @(posedge clk); while (!host_ready);
    @(negedge clk) host_valid = 0;
  endtask

  task automatic write(input int addr, input logic [31:0] data);
    int txn;
    time since;
    since = $time;
    begin_transaction("WRITE", txn);
    `INFO(txn, "WRITE", $sformatf("addr=0x%h data=0x%h", 12'(addr), data));
    host_write = 1;
    host_wdata = data;
    request(addr);
    tb.scoreboard.note_write(txn, since, addr, data);
  endtask

  task automatic read(input int addr);
    int txn;
    time since;
    since = $time;
    begin_transaction("READ", txn);
    `HOP(txn, "READ", $sformatf("addr=0x%h", 12'(addr)));
    host_write = 0;
    request(addr);
    while (!host_rvalid) @(negedge clk);
    tb.scoreboard.check_read(txn, since, addr, host_rdata);
  endtask
endmodule
