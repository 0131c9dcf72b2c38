// Copies `len` words within the RAM. A padded transfer goes on with the pad word to a multiple of four.
module soc_dma (
    input  logic        clk,
    input  logic        rst_n,
    input  logic [ 9:0] src,
    input  logic [ 9:0] dst,
    input  logic [ 7:0] len,
    input  logic        start,
    input  logic        start_padded,
    input  logic        pad_load,
    input  logic [31:0] pad_value,
    output logic        done,
    output logic        valid,
    input  logic        ready,
    output logic        write,
    output logic [10:0] addr,
    output logic [31:0] wdata,
    input  logic        rvalid,
    input  logic [31:0] rdata
);
  localparam logic [2:0] IDLE = 0, NEXT = 1, READ = 2, WAIT = 3, WRITE = 4;

  logic [2:0] state_q;
  logic [7:0] count_q;
  logic padded_q;
  logic [31:0] pad_q, word_q;

  assign valid = state_q == READ || state_q == WRITE;
  assign write = state_q == WRITE;
  assign addr = valid ? {1'b1, (write ? dst : src) + 10'(count_q)} : '0;
  assign wdata = word_q;

  always_ff @(posedge clk) begin
    if (!rst_n) begin
`ifndef BUG_NO_RESET
      pad_q <= 32'h5a5a_5a5a;
`endif
    end else if (pad_load) begin
      pad_q <= pad_value;
    end
  end

  always_ff @(posedge clk) begin
    done <= 1'b0;
    if (!rst_n) begin
      state_q  <= IDLE;
      count_q  <= '0;
      padded_q <= 1'b0;
      word_q   <= '0;
    end else begin
      case (state_q)
        IDLE:
        if (start) begin
          count_q  <= '0;
          padded_q <= start_padded;
          state_q  <= NEXT;
        end
        NEXT:
        if (count_q < len) begin
          state_q <= READ;
        end else if (padded_q && count_q[1:0] != 0) begin
          word_q  <= pad_q;
          state_q <= WRITE;
        end else begin
          done <= 1'b1;
          state_q <= IDLE;
        end
        READ: if (ready) state_q <= WAIT;
        WAIT:
        if (rvalid) begin
          word_q  <= rdata;
          state_q <= WRITE;
        end
        default:
        if (ready) begin
          count_q <= count_q + 1'b1;
          state_q <= NEXT;
        end
      endcase
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk) begin
    if (rst_n) begin
      assert (!start || state_q == IDLE) else $error("a transfer was started while another runs");
    end
  end
`endif
endmodule
