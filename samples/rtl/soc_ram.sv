// 1,024 words with one port. Its contents are unknown until they are written.
module soc_ram (
    input  logic        clk,
    input  logic        select,
    input  logic        write,
    input  logic [ 9:0] addr,
    input  logic [31:0] wdata,
    output logic [31:0] rdata
);
  logic [31:0] words[1024];
  logic [31:0] stored;

`ifdef BUG_BYTE_LANE
  assign stored = select && write && &addr[9:6] ? {wdata[31:24], wdata[15:8], wdata[15:0]} : wdata;
`else
  assign stored = wdata;
`endif

  always_ff @(posedge clk) begin
    if (select && write) words[addr] <= stored;
    if (select && !write) rdata <= words[addr];
  end
endmodule
