// Programs DMA transfers through the host, and checks each copied word on the DMA's own bus port.
module dma_agent (
    input logic        clk,
    input logic        writing,
    input logic [10:0] addr,
    input logic [31:0] data,
    input logic        dma_done
);
  import report_pkg::*;
  import map_pkg::*;
  localparam COMP = "uvm_test_top.env.dma";

  int txn, source, length, beat;
  time since;
  bit busy;
  logic [31:0] wanted;

  task automatic start(input int from, input int to, input int words, input bit padded);
    tb.host.write(SRC, from - RAM);
    tb.host.write(DST, to - RAM);
    tb.host.write(LEN, words);
    begin_transaction("DMA", txn);
    `INFO(txn, "DMA_START", $sformatf("src=0x%0h dst=0x%0h len=%0d padded=%0d", from, to, words, padded));
    source = from;
    length = words;
    beat = 0;
    since = $time;
    busy = 1;
    tb.host.write(START, 32'(padded));
  endtask

  task automatic finish;
    while (busy) @(negedge clk);
  endtask

  always @(posedge clk) begin
    if (busy && writing) begin
      wanted = tb.scoreboard.expected[source+beat];
      if (beat >= length) begin
        `INFO(txn, "DMA_PAD", $sformatf("padded 0x%h with %h", addr, data));
      end else if (data !== wanted) begin
        `ERROR(txn, "DMA_BEAT", $sformatf("beat %0d should carry 'h%h but carries 'h%h", beat, wanted, data));
      end
      beat++;
    end
    if (busy && dma_done) begin
      tb.scoreboard.note_transfer(txn, since, beat);
      busy = 0;
    end
  end
endmodule
