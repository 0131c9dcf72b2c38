// Runs a random program from +seed=N, and compares the processor's stores with those of a reference model.
// Odd seeds also compare each instruction as it retires. +dump writes dump.vcd.
`timescale 1ns / 1ps

module tb;
  localparam DATA = 'h1000, DATA_BYTES = 256, BODY = 110, PATIENCE = 600;
  localparam LOAD = 7'h03, OP_IMM = 7'h13, AUIPC = 7'h17, STORE = 7'h23, OP = 7'h33, LUI = 7'h37;
  localparam BRANCH = 7'h63, JALR = 7'h67, JAL = 7'h6f;
  // Random instructions use x1 to x8.
  localparam WORKING = 8, LINK = 28, LAPS = 29, LOOP = 30, BASE = 31;

  logic clk = 0, reset = 1, fetch_valid = 0, bus_ready = 0, bus_valid, wb_valid;
  logic [31:0] fetch_word = 0, bus_rdata = 0, fetch_addr, bus_addr, bus_wdata, wb_pc, wb_result;
  logic [3:0] bus_strobe;

  processor dut (.*);

  always #5 clk = !clk;

  logic [31:0] memory[(DATA + DATA_BYTES) / 4];
  integer seed, length = 0;

  function automatic logic [31:0] below(input logic [31:0] limit);
    return $unsigned($random(seed)) % limit;
  endfunction

  function automatic logic [31:0] lanes(input logic [3:0] strobe);
    return {{8{strobe[3]}}, {8{strobe[2]}}, {8{strobe[1]}}, {8{strobe[0]}}};
  endfunction

  // The program

  // Often the last one written, to bring about hazards.
  logic [4:0] last_rd = 1;
  function automatic logic [4:0] register();
    return below(5) < 2 ? last_rd : 1 + below(WORKING);
  endfunction

  task automatic emit(input logic [11:0] top, input logic [4:0] rs1, input logic [2:0] funct3,
                      input logic [4:0] rd, input logic [6:0] opcode);
    memory[length] = {top, rs1, funct3, rd, opcode};
    length++;
  endtask

  task automatic emit_store(input logic [2:0] size, input logic [4:0] rs2, input logic [11:0] offset);
    emit({offset[11:5], rs2}, BASE, size, offset[4:0], STORE);
  endtask

  task automatic emit_branch(input logic [2:0] funct3, input logic [4:0] rs1, rs2, input logic [12:0] offset);
    emit({offset[12], offset[10:5], rs2}, rs1, funct3, {offset[4:1], offset[11]}, BRANCH);
  endtask

  task automatic emit_straight(input integer count);
    logic [4:0] rd, rs1, rs2;
    logic [2:0] funct3, size;
    logic [11:0] offset;
    logic alternate;
    repeat (count) begin
      rs1 = register();
      rs2 = register();
      rd = register();
      last_rd = rd;
      funct3 = below(8);
      alternate = below(2) && (funct3 == 0 || funct3 == 5);
      size = below(3);
      offset = (below(DATA_BYTES) >> size << size) - DATA_BYTES / 2;
      case (below(20))
        0, 1, 2, 3, 4: emit({1'b0, alternate, 5'b0, rs2}, rs1, funct3, rd, OP);
        5, 6, 7: emit(funct3[1:0] == 1 ? alternate << 10 | below(32) : below(4096), rs1, funct3, rd, OP_IMM);
        8: emit(below(4096), rs1, funct3, rd, below(2) ? LUI : AUIPC);
        9: emit({7'd1, rs2}, rs1, funct3[2] ? funct3 | 1 : 0, rd, OP);
        10, 11, 12, 13, 14: emit(offset, BASE, size | (size == 2 ? 0 : funct3 & 4), rd, LOAD);
        default: emit_store(size, rs2, offset);
      endcase
    end
  endtask

  task automatic emit_block;
    integer count;
    count = 1 + below(3);
    case (below(10))
      0, 1, 2: emit_branch(below(3) ? 4 + below(4) : below(2), 1 + below(WORKING), below(WORKING), 4 + 4 * count);
      3: emit(4 + 4 * count, 0, 0, below(WORKING), JAL);
      4: begin
        emit(0, 0, 0, LINK, AUIPC);
        emit(8 + 4 * count, LINK, 0, below(WORKING), JALR);
      end
      5: begin
        emit(3, 0, 0, LOOP, OP_IMM);
        emit_straight(count);
        emit(-1, LOOP, 0, LOOP, OP_IMM);
        emit_branch(1, LOOP, 0, -4 - 4 * count);
      end
      default: emit_straight(3);
    endcase
    emit_straight(count);
  endtask

  // Loads the registers, runs a random body twice, stores the registers and spins.
  task automatic write_program;
    integer start;
    for (int at = 0; at < $size(memory); at++) memory[at] = at < DATA / 4 ? OP_IMM : $random(seed);
    emit(0, 0, DATA >> 12, BASE, LUI);
    emit(DATA_BYTES / 2, BASE, 0, BASE, OP_IMM);
    emit(2, 0, 0, LAPS, OP_IMM);
    for (int rd = 1; rd <= WORKING; rd++) emit(4 * rd, BASE, 2, rd, LOAD);
    start = length;
    while (length < start + BODY) emit_block();
    emit(-1, LAPS, 0, LAPS, OP_IMM);
    emit_branch(1, LAPS, 0, 4 * (start - length));
    for (int rs2 = 1; rs2 <= WORKING; rs2++) emit_store(2, rs2, 4 * rs2);
    emit(0, 0, 0, 0, JAL);
  endtask

  // The reference model

  logic [31:0] x[32], data[DATA_BYTES / 4];
  logic [67:0] stores[1024];
  logic [64:0] retirements[2048];
  integer store_count = 0, retirement_count = 0;

  function automatic logic [31:0] calculate(input logic [2:0] funct3, input logic alternate, input logic [31:0] a, b);
    case (funct3)
      0: return alternate ? a - b : a + b;
      1: return a << b[4:0];
      2: return $signed(a) < $signed(b);
      3: return a < b;
      4: return a ^ b;
      5: return {{32{alternate && a[31]}}, a} >> b[4:0];
      6: return a | b;
      7: return a & b;
    endcase
  endfunction

  task automatic run_model;
    logic [31:0] pc, next_pc, word, a, b, immediate, addr, result;
    logic [3:0] strobe;
    logic [2:0] funct3;
    logic writes;
    for (int at = 0; at < DATA_BYTES / 4; at++) data[at] = memory[DATA / 4 + at];
    x[0] = 0;
    for (pc = 0; pc != 4 * (length - 1); pc = next_pc) begin
      word = memory[pc / 4];
      a = x[word[19:15]];
      b = x[word[24:20]];
      funct3 = word[14:12];
      immediate = $signed(word[31:20]);
      next_pc = pc + 4;
      result = next_pc;
      case (word[6:0])
        LUI: result = word & 'hfffff000;
        AUIPC: result = pc + (word & 'hfffff000);
        JAL: next_pc = pc + immediate;  // Every jump is short and forward.
        JALR: next_pc = a + immediate;
        OP_IMM: result = calculate(funct3, funct3 == 5 && word[30], a, immediate);
        OP:
          if (!word[25]) result = calculate(funct3, word[30], a, b);
          else if (funct3 == 0) result = a * b;
          else if (funct3 == 5) result = b == 0 ? '1 : a / b;
          else result = b == 0 ? a : a % b;
        BRANCH:
          if (funct3[0] != (funct3[2] ? calculate(funct3 >> 1, 0, a, b) : a == b))
            next_pc = pc + {{20{word[31]}}, word[7], word[30:25], word[11:8], 1'b0};
        LOAD: begin
          addr = a + immediate;
          result = data[(addr - DATA) / 4] >> 8 * addr[1:0];
          if (funct3[1:0] == 0) result = {{24{result[7] && !funct3[2]}}, result[7:0]};
          if (funct3[1:0] == 1) result = {{16{result[15] && !funct3[2]}}, result[15:0]};
        end
        STORE: begin
          addr = a + {immediate[31:5], word[11:7]};
          strobe = (1 << (1 << funct3)) - 1 << addr[1:0];
          result = b << 8 * addr[1:0] & lanes(strobe);
          data[(addr - DATA) / 4] = data[(addr - DATA) / 4] & ~lanes(strobe) | result;
          stores[store_count] = {addr[31:2], 2'b00, result, strobe};
          store_count++;
        end
      endcase
      writes = word[6:0] != STORE && word[6:0] != BRANCH && word[11:7] != 0;
      if (writes) x[word[11:7]] = result;
      retirements[retirement_count] = {pc, writes, result};
      retirement_count++;
    end
  endtask

  // The memories and the checkers

  logic lockstep, failed = 0, waiting = 0;
  logic [31:0] waiting_addr = 0;
  integer stored = 0, retired = 0, quiet = 0;

  task automatic fail(input string id, text);
    if (!failed) $display("UVM_ERROR @ %0d ns: uvm_test_top.env [%s] %s", $time, id, text);
    failed = 1;
  endtask

  task automatic check_store;
    logic [31:0] addr, wdata, written;
    logic [3:0] strobe;
    {addr, wdata, strobe} = stores[stored];
    written = bus_wdata & lanes(bus_strobe);
    if (bus_addr !== addr) fail("STORE", $sformatf("store %0d went to 0x%h, expected 0x%h", stored, bus_addr, addr));
    if (bus_strobe !== strobe) fail("STORE", $sformatf("bus_strobe is 'b%b, expected 'b%b", bus_strobe, strobe));
    if (written !== wdata) fail("STORE", $sformatf("store to 0x%h wrote 0x%h, expected 0x%h", addr, written, wdata));
    stored++;
    quiet = 0;
  endtask

  task automatic check_retirement;
    logic [31:0] pc, result;
    logic writes;
    {pc, writes, result} = retirements[retired];
    if (wb_pc !== pc) fail("COSIM", $sformatf("instruction %0d: pc dut=%h model=%h", retired, wb_pc, pc));
    if (writes && wb_result !== result) fail("COSIM", $sformatf("result at pc %h: dut=%h model=%h", pc, wb_result, result));
    retired++;
  endtask

  always @(posedge clk)
    if (!reset) begin
      fetch_valid <= below(8) != 0;
      fetch_word <= fetch_addr < DATA ? memory[fetch_addr / 4] : OP_IMM;
      bus_ready <= bus_valid && !bus_ready && below(2);
      bus_rdata <= memory[bus_addr / 4 % $size(memory)];
      waiting <= bus_valid && !bus_ready;
      waiting_addr <= bus_addr;
      quiet++;
      if (^fetch_addr === 1'bx) fail("XCHECK", $sformatf("fetch_addr is unknown: %h", fetch_addr));
      if (bus_valid !== 0 && ^{bus_valid, bus_addr, bus_strobe} === 1'bx)
        fail("XCHECK", $sformatf("unknown request: valid=%b addr=%h strobe=%b", bus_valid, bus_addr, bus_strobe));
      if (waiting && (!bus_valid || bus_addr !== waiting_addr)) fail("PROTOCOL", "request changed before bus_ready");
      if (quiet == PATIENCE) fail("WATCHDOG", $sformatf("no store for %0d cycles", quiet));
      if (lockstep && wb_valid && retired < retirement_count) check_retirement();
      if (bus_valid && bus_ready && bus_strobe != 0 && stored < store_count) begin
        memory[bus_addr / 4] <= bus_rdata & ~lanes(bus_strobe) | bus_wdata & lanes(bus_strobe);
        check_store();
      end
    end

  initial begin
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    $display("UVM_INFO @ 0 ns: reporter [RNTST] Running test random_program_test with seed %0d", seed);
    lockstep = seed[0];
    write_program();
    run_model();
    if ($test$plusargs("dump")) begin
      $dumpfile("dump.vcd");
      $dumpvars(0, tb);
    end
    repeat (4) @(posedge clk);
    reset <= 0;
    wait (failed || stored == store_count);
    repeat (2) @(posedge clk);
    $display("** TEST %s **", failed ? "FAILED" : "PASSED");
    $finish(0);
  end
endmodule
