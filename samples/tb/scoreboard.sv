// Models the registers and the RAM, and judges what comes back. Every transaction ends here.
module scoreboard;
  import report_pkg::*;
  import map_pkg::*;
  localparam COMP = "uvm_test_top.env.scoreboard";
  localparam time SLOW = 350;

  logic [31:0] expected[2*RAM];

  initial expected[PAD] = 32'h5a5a_5a5a;

  task automatic model_transfer(input bit padded);
    for (int i = 0; i < expected[LEN] || (padded && i % 4 != 0); i++) begin
      expected[RAM+expected[DST]+i] = i < expected[LEN] ? expected[RAM+expected[SRC]+i] : expected[PAD];
    end
  endtask

  task automatic note_write(input int txn, input time since, input int addr, input logic [31:0] data);
    `HOP(txn, "STORED", "write done");
    expected[addr] = data & register_bits(addr);
    if (addr == START) model_transfer(data[0]);
    tb.metrics.completed(since);
  endtask

  task automatic note_transfer(input int txn, input time since, input int words);
    `INFO(txn, "DMA_DONE", $sformatf("%0d words in %0d ns", words, $time - since));
    tb.metrics.completed(since);
  endtask

  task automatic check_read(input int txn, input time since, input int addr, input logic [31:0] data);
    logic [31:0] want;
    want = expected[addr];
    if (data === want) begin
      `INFO(txn, "READ_OK", $sformatf("0x%h holds %h", 12'(addr), data));
    end else if (addr >= RAM) begin
      `ERROR(txn, "RAM_DATA", $sformatf("read of 'h%h returned 'h%h, expected 'h%h", 16'(addr), data, want));
    end else begin
      `ERROR(txn, "REG_MIRROR", $sformatf("register %s: mirror=0x%h dut=0x%h", register_name(addr), want, data));
    end
    tb.metrics.completed(since);
  endtask

  // A reply is its tag above its data.
  task automatic check_reply(input int txn, input time since, input logic [11:0] want, input logic [11:0] reply,
                             input logic spoiled, input logic refused);
    if (reply[11:8] !== want[11:8]) begin
      `ERROR(txn, "REPLY_ORDER", $sformatf("tag=%0d came back, but the oldest has tag=%0d", reply[11:8], want[11:8]));
    end else if (refused !== spoiled) begin
      `ERROR(txn, "REPLY_PARITY", $sformatf("refused=%b for a job with spoiled=%b", refused, spoiled));
    end else if (reply !== want) begin
      `ERROR(txn, "REPLY_DATA", $sformatf("got 0x%h instead of 0x%h", reply[7:0], want[7:0]));
    end else if (refused) begin
      `INFO(txn, "REFUSED", $sformatf("as it should be, after %0d ns", $time - since));
    end else if ($time - since > SLOW) begin
      `INFO(txn, "REPLY_SLOW", $sformatf("after %0d ns", $time - since));
    end else begin
      `HOP(txn, "REPLY_OK", $sformatf("after %0d ns", $time - since));
    end
    tb.metrics.completed(since);
  endtask
endmodule
