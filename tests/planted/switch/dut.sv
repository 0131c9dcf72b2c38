// A one-to-four packet switch. It routes by a table, and adds a tag, a length and a CRC-32 to each packet.
`timescale 1ns / 1ps

package switch_pkg;
  typedef struct packed {
    logic [31:0] data;
    logic [3:0]  keep;
    logic        last;
    logic [7:0]  id;
    logic [11:0] tag;
    logic [7:0]  length;  // With crc, valid on the last beat.
    logic [31:0] crc;
  } beat_t;

  localparam logic [7:0] Route = 'h00, Tag = 'h04, Pause = 'h08, Octets = 'h10;
  localparam logic [31:0] RouteReset = 'h1b6c_d8e4;

  function automatic logic [31:0] crc_beat(logic [31:0] crc, logic [31:0] data, logic [3:0] keep);
    for (int lane = 0; lane < 4; lane++)
      if (keep[lane]) begin
        crc ^= data[8*lane+:8];
        repeat (8) crc = crc[0] ? (crc >> 1) ^ 32'hedb8_8320 : crc >> 1;
      end
    return crc;
  endfunction
endpackage

module egress import switch_pkg::*; (
    input  logic        clk, rst_n,
    input  logic        push,
    input  beat_t       in,
    output logic [3:0]  credits,
    input  logic        pause,
    output logic        valid,
    input  logic        ready,
    output beat_t       out,
    output logic [31:0] octets
);
  bit stuck_bit = $test$plusargs("bug=stuck_bit");
  bit lane_swap = $test$plusargs("bug=lane_swap");
  bit early_pop = $test$plusargs("bug=early_pop");
  bit credit_leak = $test$plusargs("bug=credit_leak");
  bit pause_stuck = $test$plusargs("bug=pause_stuck");
  bit counter_carry = $test$plusargs("bug=counter_carry");

  logic [$bits(beat_t)-1:0] ram[8];
  logic [3:0] head, tail;
  logic paused;
  beat_t stored;

  assign valid = head != tail && !paused;
  assign out = ram[head[2:0]];
  wire pop = valid && (ready || early_pop && credits == 0 && !out.last);

  always @(posedge clk)
    if (!rst_n) begin
      {head, tail, paused, octets} <= '0;
      credits <= 8;
    end else begin
      if (push) begin
        stored = in;
        if (stuck_bit && tail[2:0] == 5) stored.data = in.data | 32'h2000;
        if (lane_swap && tail[2:0] == 7 && in.keep == '1) stored.data = {in.data[23:16], in.data[31:24], in.data[15:0]};
        ram[tail[2:0]] <= stored;
        tail <= tail + 1;
      end
      if (pop) head <= head + 1;
      if (pop && out.last) begin
        if (counter_carry) octets[7:0] <= octets[7:0] + out.length;
        else octets <= octets + out.length;
      end
      credits <= credits - push + (pop && !(credit_leak && out.keep != '1));
      // A beat on offer is never withdrawn.
      if ((!valid || ready) && !(pause_stuck && paused && head != tail)) paused <= pause;
    end
endmodule

module packet_switch import switch_pkg::*; (
    input  logic        clk, rst_n,
    input  logic        in_valid,
    output logic        in_ready,
    input  logic [31:0] in_data,
    input  logic [3:0]  in_keep,
    input  logic        in_last,
    input  logic [3:0]  in_dest,
    input  logic [7:0]  in_id,
    output logic [3:0]  out_valid,
    input  logic [3:0]  out_ready,
    output logic [4*$bits(beat_t)-1:0] out_beats,
    input  logic        csr_write,
    input  logic [7:0]  csr_addr,
    input  logic [31:0] csr_wdata,
    output logic [31:0] csr_rdata
);
  bit route_bit = $test$plusargs("bug=route_bit");
  bit tag_unreset = $test$plusargs("bug=tag_unreset");
  bit tail_keep = $test$plusargs("bug=tail_keep");
  bit crc_reseed = $test$plusargs("bug=crc_reseed");
  bit runt_drop = $test$plusargs("bug=runt_drop");
  bit long_length = $test$plusargs("bug=long_length");

  logic [31:0] route, crc;
  logic [11:0] tag;
  logic [7:0] length;
  logic [3:0] pause;
  wire [3:0] credits[4];
  wire [31:0] octets[4];

  wire [3:0] entry = route_bit ? in_dest & 4'b1011 : in_dest;
  wire [1:0] port = route[2*entry+:2];
  wire [3:0] keep = tail_keep && in_keep == 4'b0111 ? 4'b1111 : in_keep;
  wire [7:0] next_length = length + in_keep[0] + in_keep[1] + in_keep[2] + in_keep[3];
  wire [7:0] reported_length = next_length - (long_length && next_length > 32);
  wire [31:0] next_crc = crc_beat(crc, in_data, in_keep);
  wire accept = in_valid && in_ready;
  wire drop = runt_drop && length == 0 && in_last && credits[port] < 4;

  assign in_ready = credits[port] != 0;
  assign csr_rdata = csr_addr == Route ? route
                   : csr_addr == Tag ? 32'(tag)
                   : csr_addr == Pause ? 32'(pause) : octets[csr_addr[3:2]];

  for (genvar p = 0; p < 4; p++) begin : g_port
    wire push = accept && !drop && port == p;
    egress u_egress (
        .clk, .rst_n, .push,
        .in({in_data, keep, in_last, in_id, tag, reported_length, ~next_crc}),
        .credits(credits[p]), .pause(pause[p]), .valid(out_valid[p]), .ready(out_ready[p]),
        .out(out_beats[p*$bits(beat_t)+:$bits(beat_t)]), .octets(octets[p]));
  end

  always @(posedge clk)
    if (!rst_n) begin
      {length, pause} <= '0;
      crc <= '1;
      route <= RouteReset;
      if (!tag_unreset) tag <= 1;
    end else begin
      if (accept) begin
        length <= in_last ? 0 : next_length;
        crc <= in_last && !crc_reseed ? '1 : next_crc;
      end else if (length == 0) crc <= '1;
      if (csr_write && csr_addr == Route) route <= csr_wdata;
      if (csr_write && csr_addr == Tag) tag <= csr_wdata[11:0];
      if (csr_write && csr_addr == Pause) pause <= csr_wdata[3:0];
    end
endmodule
