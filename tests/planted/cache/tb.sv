// Random loads and stores against a flat memory model, with plain messages.
`timescale 1ns / 1ps

module tb;
  import cache_pkg::*;

  logic clk = 0, rst = 1, req = 0, ack, mem_req, mem_we, mem_gnt = 0, mem_rvalid = 0;
  logic [3:0] op = 0;
  logic [9:0] addr = 0, mem_addr;
  logic [31:0] wdata = 0, rdata, mem_wdata, mem_rdata = 0;
  logic [15:0] hits, misses;

  cache dut (.*);
  always #5 clk = !clk;

  string test;
  int seed, errors, cycle, accesses, model_hits, tags = 2, lines = 4, gnt_percent = 85;
  logic [31:0] memory[256], model[256];
  logic [3:0] resident[8];  // A valid bit and a tag.
  bit stalled;

  function automatic int below(int limit);
    return ($urandom(seed) >> 9) % limit;
  endfunction

  function automatic string mnemonic(logic [3:0] code);
    case (code)
      LW: return "lw";
      LH: return "lh";
      LHU: return "lhu";
      LB: return "lb";
      LBU: return "lbu";
      SW: return "sw";
      SH: return "sh";
      SB: return "sb";
      AMOADD: return "amoadd";
      default: return "flush";
    endcase
  endfunction

  task automatic conclude;
    $display("%0d ops, %0d cycles, %0d errs", accesses, cycle, errors);
    $display("RESULT: %s", errors == 0 ? "PASS" : "FAIL");
    $finish(0);
    forever @(posedge clk);
  endtask

  task automatic count_error;
    errors++;
    if (errors == 4) conclude();
  endtask

  always @(posedge clk)
    if (!rst) begin
      cycle++;
      mem_gnt <= below(100) < gnt_percent;
      mem_rvalid <= mem_req && mem_gnt && !mem_we;
      mem_rdata <= memory[mem_addr[9:2]];
      if (mem_req && mem_gnt && mem_we) memory[mem_addr[9:2]] <= mem_wdata;
      if (stalled)
        assert (mem_req)
        else begin
          $error("mem_req dropped w/o gnt");
          count_error();
        end
      stalled = mem_req && !mem_gnt;
      if (ack && !req) begin
        $error("spurious ack, last op %s @%h", mnemonic(op), addr);
        count_error();
      end
    end

  task automatic issue(logic [3:0] code, logic [9:0] address, logic [31:0] data);
    int start = cycle;
    {req, op, addr, wdata} <= {1'b1, code, address, data};
    do begin
      @(negedge clk);
      if (cycle - start == 400) begin
        $display("ERROR: timeout cyc %0d", cycle);
        $display("  stuck: %s a=%h st=%s line=%0d beat=%0d", mnemonic(op), addr, dut.state.name(), dut.line, dut.beat);
        errors++;
        conclude();
      end
    end while (!ack);
    @(posedge clk) req <= 0;
    @(posedge clk);
  endtask

  task automatic access(logic [3:0] code, logic [9:0] address);
    logic [31:0] data = $urandom(seed), want, word = model[address[9:2]];
    if (code == LW || code == SW || code == AMOADD) address[1:0] = 0;
    else if (code == LH || code == LHU || code == SH) address[0] = 0;
    issue(code, address, data);
    accesses++;
    model_hits += resident[address[6:4]] === {1'b1, address[9:7]};
    resident[address[6:4]] = {1'b1, address[9:7]};
    want = word >> 8 * address[1:0];
    case (code)
      LH: want = $signed(want[15:0]);
      LHU: want = want[15:0];
      LB: want = $signed(want[7:0]);
      LBU: want = want[7:0];
      SW: word = data;
      SH: word[8*address[1:0]+:16] = data[15:0];
      SB: word[8*address[1:0]+:8] = data[7:0];
      AMOADD: word += data;
      default: ;
    endcase
    model[address[9:2]] = word;
    if (code < SW && rdata !== want) begin
      $error("%s @%h: %h != %h", mnemonic(code), address, rdata, want);
      count_error();
    end else if (code == AMOADD && rdata !== want) begin
      $display("ERROR: [%0d] amo old val %0d, ref %0d (a=%h)", cycle, rdata, want, address);
      count_error();
    end
  endtask

  task automatic flush;
    $display("[%0d] flush", cycle);
    issue(FLUSH, 0, 0);
    for (int i = 0; i < 8; i++) resident[i] = 0;
    for (int i = 0; i < 256; i++)
      if (memory[i] !== model[i]) begin
        $display("ERROR: mem[%0d]=%h s/b %h", i, memory[i], model[i]);
        count_error();
      end
  endtask

  initial begin
    logic [3:0] code;
    logic [2:0] first_line;
    if (!$value$plusargs("test=%s", test)) test = "basic";
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    $display("dcache tb: test=%s seed=%0d", test, seed);
    seed *= 32'h9e37_79b1;
    if (test == "thrash" || test == "flush") tags = 8;
    else if (test == "slowmem") {tags, gnt_percent} = {32'd6, 32'd40};
    else if (test == "atomics") {tags, lines} = {32'd3, 32'd1};
    else if (test == "subword") lines = 2;
    else if (test != "basic") $fatal(1, "no test named %s", test);
    for (int i = 0; i < 256; i++) begin
      memory[i] = $urandom(seed);
      model[i] = memory[i];
    end
    first_line = below(8);

    repeat (2) @(posedge clk);
    rst <= 0;
    for (int i = 1; i <= 30; i++) begin
      if (test == "basic") code = below(2) ? LW : SW;
      else if (test == "atomics") code = below(2) ? AMOADD : LW;
      else code = below(8);
      access(code, {3'(below(tags)), 3'(first_line + below(lines)), 4'(below(16))});
      if (test == "flush" && i % 12 == 0) flush();
    end
    flush();
    if (hits !== model_hits || misses !== accesses - model_hits) begin
      $display("ERROR: perf ctrs hit/miss %0d/%0d, model says %0d/%0d", hits, misses, model_hits, accesses - model_hits);
      count_error();
    end
    conclude();
  end
endmodule
