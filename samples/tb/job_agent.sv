// Queues jobs, offers them to the responder in order, and collects the replies.
module job_agent (
    input  logic       clk,
    output logic       job_valid = 0,
    input  logic       job_ready,
    output logic [3:0] job_tag = 0,
    output logic [7:0] job_data = 0,
    output logic       job_parity = 0,
    input  logic       reply_valid,
    output logic       reply_ready = 1,
    input  logic [3:0] reply_tag,
    input  logic [7:0] reply_data,
    input  logic       reply_refused
);
  import report_pkg::*;
  localparam COMP = "uvm_test_top.env.jobs";
  localparam int MOST_JOBS = 1024;

  int txns[MOST_JOBS];
  time queued_at[MOST_JOBS];
  logic [7:0] payloads[MOST_JOBS];
  logic spoiled[MOST_JOBS];
  int queued, sent, answered, offered_txn;

  task automatic add(input logic [7:0] data, input bit spoil);
    int txn;
    begin_transaction("JOB", txn);
    if (spoil) `INFO(txn, "JOB", $sformatf("queued data=0x%h with bad parity", data));
    else `HOP(txn, "JOB", $sformatf("queued data=0x%h", data));
    txns[queued] = txn;
    queued_at[queued] = $time;
    payloads[queued] = data;
    spoiled[queued] = spoil;
    queued++;
  endtask

  task automatic hold_replies(input int cycles);
    `INFO(0, "HOLD", $sformatf("taking no replies for %0d cycles", cycles));
    reply_ready = 0;
    repeat (cycles) @(negedge clk);
    reply_ready = 1;
  endtask

  task automatic drain;
    while (answered < queued) @(negedge clk);
  endtask

  always @(posedge clk) begin
    if (answered < sent && reply_valid && reply_ready) begin
      tb.scoreboard.check_reply(txns[answered], queued_at[answered], {4'(answered), ~payloads[answered]},
                                {reply_tag, reply_data}, spoiled[answered], reply_refused);
      answered++;
    end
    if (job_valid && job_ready) sent++;
    job_valid <= sent < queued;
    if (sent < queued) begin
      offered_txn <= txns[sent];
      job_tag <= 4'(sent);
      job_data <= payloads[sent];
      job_parity <= ^payloads[sent] ^ spoiled[sent];
    end
  end
endmodule
