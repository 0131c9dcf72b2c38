// The registers that program the DMA and the responder. PAD and START can only be written.
module soc_regs (
    input  logic        clk,
    input  logic        rst_n,
    input  logic        select,
    input  logic        write,
    input  logic [ 9:0] addr,
    input  logic [31:0] wdata,
    output logic [31:0] rdata,
    output logic [ 9:0] src,
    output logic [ 9:0] dst,
    output logic [ 7:0] len,
    output logic        pad_load,
    output logic        start,
    output logic        start_padded,
    output logic [ 5:0] delay
);
  localparam logic [9:0] SRC = 0, DST = 1, LEN = 2, DELAY = 3, SCRATCH = 4, PAD = 5, START = 6;

  logic [9:0] src_q, dst_q;
  logic [7:0] len_q;
  logic [5:0] delay_q;
  logic [31:0] scratch_q;

  assign src = src_q;
  assign dst = dst_q;
  assign len = len_q;
  assign delay = delay_q;
  assign pad_load = select && write && addr == PAD;
  assign start = select && write && addr == START;
  assign start_padded = start && wdata[0];

  always_ff @(posedge clk) begin
    if (!rst_n) begin
`ifndef BUG_NO_RESET
      src_q <= '0;
      dst_q <= '0;
      len_q <= '0;
`endif
      delay_q <= 6'd20;
      scratch_q <= '0;
      rdata <= '0;
    end else if (select && write) begin
      case (addr)
        SRC: src_q <= wdata[9:0];
        DST: dst_q <= wdata[9:0];
`ifdef BUG_SHORT_LEN
        LEN: len_q <= {1'b0, wdata[6:0]};
`else
        LEN: len_q <= wdata[7:0];
`endif
        DELAY: delay_q <= wdata[5:0];
        SCRATCH: scratch_q <= wdata;
        default: ;
      endcase
    end else if (select) begin
      case (addr)
        SRC: rdata <= 32'(src_q);
        DST: rdata <= 32'(dst_q);
        LEN: rdata <= 32'(len_q);
        DELAY: rdata <= 32'(delay_q);
        SCRATCH: rdata <= scratch_q;
        default: rdata <= '0;
      endcase
    end
  end
endmodule
