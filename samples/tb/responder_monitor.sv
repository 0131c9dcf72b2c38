// Reports the jobs that the responder takes, and those that it keeps waiting.
module responder_monitor (
    input logic       clk,
    input logic       job_valid,
    input logic       job_ready,
    input int         txn,
    input logic [3:0] credits,
    input logic [3:0] held
);
  import report_pkg::*;
  localparam COMP = "uvm_test_top.env.responder";
  localparam int PATIENCE = 200;

  int waited;

  always @(posedge clk) begin
    if (job_valid && job_ready) begin
      `HOP(txn, "TAKEN", $sformatf("credits=%0d", credits));
      waited = 0;
    end else if (job_valid) begin
      if (waited == 0) `INFO(txn, "WAIT", $sformatf("credits=%0d held=%0d", credits, held));
      if (waited == PATIENCE) `WARNING(txn, "STARVED", $sformatf("long wait: credits=%0d held=%0d", credits, held));
      waited++;
    end
  end
endmodule
