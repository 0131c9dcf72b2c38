// A direct-mapped write-back data cache of eight four-word lines, with sub-word accesses and an atomic add.
`timescale 1ns / 1ps

package cache_pkg;
  localparam logic [3:0] LW = 0, LH = 1, LHU = 2, LB = 3, LBU = 4, SW = 5, SH = 6, SB = 7, AMOADD = 8, FLUSH = 9;
endpackage

module cache import cache_pkg::*; (
    input  logic        clk, rst,
    input  logic        req,  // Held with its operands until ack.
    input  logic [3:0]  op,
    input  logic [9:0]  addr,
    input  logic [31:0] wdata,
    output logic        ack,
    output logic [31:0] rdata,
    output logic        mem_req, mem_we,
    output logic [9:0]  mem_addr,
    output logic [31:0] mem_wdata,
    input  logic        mem_gnt, mem_rvalid,
    input  logic [31:0] mem_rdata,
    output logic [15:0] hits, misses
);
  bit half_sign = $test$plusargs("bug=half_sign");
  bit byte_lane = $test$plusargs("bug=byte_lane");
  bit tag_bit = $test$plusargs("bug=tag_bit");
  bit refill_short = $test$plusargs("bug=refill_short");
  bit req_pulse = $test$plusargs("bug=req_pulse");
  bit amo_carry = $test$plusargs("bug=amo_carry");
  bit fill_hang = $test$plusargs("bug=fill_hang");
  bit evict_addr = $test$plusargs("bug=evict_addr");
  bit flush_hang = $test$plusargs("bug=flush_hang");
  bit miss_unreset = $test$plusargs("bug=miss_unreset");
  bit double_ack = $test$plusargs("bug=double_ack");
  bit hit_count = $test$plusargs("bug=hit_count");

  typedef enum logic [2:0] {Idle, Access, Evict, Request, Fill, Sweep, Done} state_t;
  state_t state;
  logic [31:0] words[32], updated;
  logic [2:0] tags[8], line, waited;
  logic [7:0] valid, dirty;
  logic [1:0] beat;

  wire [2:0] tag = addr[9:7], index = addr[6:4];
  wire hit = valid[index] && ((tags[index] ^ tag) & (tag_bit ? 3'b011 : 3'b111)) == 0;
  wire [31:0] word = words[addr[6:2]];
  wire [31:0] shifted = word >> 8 * addr[1:0];
  wire [1:0] lane = byte_lane && addr[1:0] == 3 ? 2 : addr[1:0];
  wire gave_up = req_pulse && state == Evict && waited == 4;

  assign mem_we = state == Evict;
  assign mem_req = state == Request || mem_we && !gave_up;
  assign mem_addr = {mem_we ? tags[line] & (evict_addr ? 3'b101 : 3'b111) : tag, line, beat, 2'b00};
  assign mem_wdata = words[{line, beat}];

  always @(posedge clk)
    if (rst) begin
      state <= Idle;
      {ack, valid, dirty, beat, waited, hits} <= '0;
      if (!miss_unreset) misses <= 0;
    end else begin
      ack <= 0;
      waited <= mem_req && !mem_gnt ? waited + 1 : 0;
      case (state)
        Idle:
          if (req) begin
            line <= op == FLUSH ? 0 : index;
            if (op == FLUSH) state <= Sweep;
            else if (hit) begin
              hits <= hits + 1;
              state <= Access;
            end else begin
              misses <= misses + 1;
              if (hit_count && valid == 0) hits <= hits + 1;
              if (dirty[index]) state <= Evict;
              else state <= Request;
            end
          end
        Access: begin
          case (op)
            LH: rdata <= {{16{shifted[15] && !half_sign}}, shifted[15:0]};
            LHU: rdata <= shifted[15:0];
            LB: rdata <= {{24{shifted[7]}}, shifted[7:0]};
            LBU: rdata <= shifted[7:0];
            default: rdata <= word;
          endcase
          updated = word;
          case (op)
            SW: updated = wdata;
            SH: updated[16*addr[1]+:16] = wdata[15:0];
            SB: updated[8*lane+:8] = wdata[7:0];
            AMOADD: updated = amo_carry ? {word[31:16] + wdata[31:16], word[15:0] + wdata[15:0]} : word + wdata;
            default: ;
          endcase
          words[addr[6:2]] <= updated;
          if (op >= SW) dirty[index] <= 1;
          ack <= 1;
          state <= Done;
        end
        Evict:
          if (mem_req && mem_gnt || gave_up) begin
            beat <= beat + 1;
            if (beat == 3) begin
              dirty[line] <= 0;
              if (op == FLUSH) state <= Sweep;
              else state <= Request;
            end
          end
        Request: if (mem_gnt) state <= Fill;
        Fill:
          if (mem_rvalid && !(fill_hang && req && op == SH && beat == 3)) begin
            if (!(refill_short && beat == 3 && valid[line])) words[{line, beat}] <= mem_rdata;
            beat <= beat + 1;
            if (beat == 3) begin
              tags[line] <= tag;
              valid[line] <= 1;
              state <= Access;
            end else state <= Request;
          end
        Sweep:
          if (dirty[line]) state <= Evict;
          else if (line != 7) line <= line + 1;
          else if (!(flush_hang && valid[7])) begin
            valid <= 0;
            ack <= 1;
            state <= Done;
          end
        default: begin
          ack <= double_ack && op == LBU && addr[1:0] == 0 || double_ack && op == AMOADD && word[0];
          state <= Idle;
        end
      endcase
    end
endmodule
