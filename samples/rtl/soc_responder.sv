// Answers each job, in order and after `delay` cycles, with its data inverted. A job with bad parity is refused.
// A job takes one of eight credits, and its reply gives that credit back.
module soc_responder (
    input  logic       clk,
    input  logic       rst_n,
    input  logic [5:0] delay,
    input  logic       job_valid,
    output logic       job_ready,
    input  logic [3:0] job_tag,
    input  logic [7:0] job_data,
    input  logic       job_parity,
    output logic       reply_valid,
    input  logic       reply_ready,
    output logic [3:0] reply_tag,
    output logic [7:0] reply_data,
    output logic       reply_refused
);
  localparam int SLOTS = 8;

  logic [3:0] tags[SLOTS];
  logic [7:0] answers[SLOTS];
  logic [5:0] waits[SLOTS];
  logic [SLOTS-1:0] refused_q;
  logic [3:0] credits_q, held_q;
  logic [2:0] head_q, tail_q;
  logic take, send, give_back;

  assign job_ready = credits_q != 0;
  assign take = job_valid && job_ready;
  assign reply_valid = held_q != 0 && waits[head_q] == 0;
  assign send = reply_valid && reply_ready;
  assign reply_data = reply_valid ? answers[head_q] : '0;
  assign reply_refused = reply_valid && refused_q[head_q];

`ifdef BUG_WRONG_TAG
  assign reply_tag = !reply_valid ? '0 : head_q == tail_q ? job_tag : tags[head_q];
`else
  assign reply_tag = !reply_valid ? '0 : tags[head_q];
`endif

`ifdef BUG_CREDIT_LEAK
  assign give_back = send && !reply_refused;
`else
  assign give_back = send;
`endif

  always_ff @(posedge clk) begin
    if (!rst_n) begin
      credits_q <= 4'(SLOTS);
      held_q <= '0;
      head_q <= '0;
      tail_q <= '0;
      refused_q <= '0;
    end else begin
      credits_q <= credits_q - 4'(take) + 4'(give_back);
      held_q <= held_q + 4'(take) - 4'(send);
      head_q <= head_q + 3'(send);
      tail_q <= tail_q + 3'(take);
      if (take) refused_q[tail_q] <= job_parity != ^job_data;
    end
  end

  for (genvar slot = 0; slot < SLOTS; slot++) begin : g_slot
    always_ff @(posedge clk) begin
      if (take && tail_q == 3'(slot)) begin
        tags[slot] <= job_tag;
        answers[slot] <= ~job_data;
        waits[slot] <= delay;
      end else if (waits[slot] != 0) begin
        waits[slot] <= waits[slot] - 1'b1;
      end
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk) begin
    if (rst_n) begin
      assert (credits_q <= 4'(SLOTS)) else $error("more credits than slots");
      assert (!take || held_q < 4'(SLOTS)) else $error("a job was taken with no free slot");
    end
  end
`endif
endmodule
