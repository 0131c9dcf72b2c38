// A five-stage RV32I processor with MUL, DIVU and REMU, a branch predictor, a data cache and a store buffer.
// It has no traps or CSRs. The benchmark plants bugs by editing lines, so each line holds one statement.
`timescale 1ns / 1ps

module processor (
    input  logic        clk, reset,
    // The word at fetch_addr arrives in the next cycle. Without fetch_valid it is asked for again.
    output logic [31:0] fetch_addr,
    input  logic        fetch_valid,
    input  logic [31:0] fetch_word,
    output logic        bus_valid,
    output logic [31:0] bus_addr, bus_wdata,
    output logic [ 3:0] bus_strobe,
    input  logic        bus_ready,
    input  logic [31:0] bus_rdata,
    output logic        wb_valid,
    output logic [31:0] wb_pc, wb_result
);
  logic [31:0] pc, predicted_pc;

  logic        id_valid, id_writes, id_reads_rs2, id_load, id_store, id_branch, id_jump, id_muldiv;
  logic        id_uses_pc, id_uses_immediate;
  logic [ 3:0] id_operation;
  logic [ 4:0] id_rs1, id_rs2, id_rd;
  logic [31:0] id_pc, id_predicted_pc, id_word, id_immediate, id_rs1_value, id_rs2_value;

  logic        ex_valid, ex_writes, ex_load, ex_store, ex_branch, ex_jump, ex_muldiv, ex_uses_pc, ex_uses_immediate;
  logic [ 2:0] ex_funct3;
  logic [ 3:0] ex_operation;
  logic [ 4:0] ex_rs1, ex_rs2, ex_rd;
  logic [31:0] ex_pc, ex_predicted_pc, ex_immediate, ex_rs1_value, ex_rs2_value, ex_result;
  logic [31:0] source1, source2, alu_a, alu_b, alu_result, muldiv_result, following_pc, resolved_pc;
  logic        condition, taken, muldiv_done;

  logic        mem_valid, mem_writes, mem_load, mem_store, cache_done;
  logic [ 2:0] mem_funct3;
  logic [ 4:0] mem_rd;
  logic [31:0] mem_pc, mem_result, mem_rs2_value, cache_rdata, cache_wdata, loaded;
  logic [ 3:0] cache_strobe;

  logic        wb_writes;
  logic [ 4:0] wb_rd;

  logic load_use, stall_id, stall_ex, stall_mem, redirect;

  assign load_use = ex_valid && ex_load && (ex_rd == id_rs1 || id_reads_rs2 && ex_rd == id_rs2);
  assign stall_mem = mem_valid && (mem_load || mem_store) && !cache_done;
  assign stall_ex = stall_mem || ex_valid && ex_muldiv && !muldiv_done;
  assign stall_id = stall_ex || id_valid && load_use;
  assign redirect = ex_valid && !stall_ex && resolved_pc != ex_predicted_pc;

  // Fetch

  predictor predictor (
      .clk, .reset, .pc, .predicted_pc, .taken,
      .train(ex_valid && ex_branch && !stall_ex),
      .branch_pc(ex_pc),
      .target(alu_result)
  );

  always_comb begin
    fetch_addr = pc;
    if (redirect) fetch_addr = resolved_pc;
    else if (fetch_valid && !stall_id) fetch_addr = predicted_pc;
  end

  always_ff @(posedge clk)
    if (reset) begin
      pc <= 0;
      id_valid <= 0;
    end else begin
      pc <= fetch_addr;
      if (!stall_id) begin
        id_valid <= fetch_valid;
        id_pc <= pc;
        id_predicted_pc <= predicted_pc;
        id_word <= fetch_word;
      end
      if (redirect) id_valid <= 0;
    end

  // Decode

  assign id_rs1 = id_word[19:15];
  assign id_rs2 = id_word[24:20];
  assign id_rd = id_word[11:7];

  decoder decoder (
      .word(id_word), .immediate(id_immediate), .operation(id_operation), .writes(id_writes),
      .reads_rs2(id_reads_rs2), .uses_pc(id_uses_pc), .uses_immediate(id_uses_immediate),
      .load(id_load), .store(id_store), .branch(id_branch), .jump(id_jump), .muldiv(id_muldiv)
  );

  register_file register_file (
      .clk, .rs1(id_rs1), .rs2(id_rs2), .rs1_value(id_rs1_value), .rs2_value(id_rs2_value),
      .write(wb_valid && wb_writes),
      .rd(wb_rd), .rd_value(wb_result)
  );

  always_ff @(posedge clk)
    if (reset) begin
      ex_valid <= 0;
    end else if (stall_ex) begin
      // A forwarded result leaves the pipeline while this stage waits.
      ex_rs1_value <= source1;
      ex_rs2_value <= source2;
    end else begin
      ex_valid <= id_valid && !load_use && !redirect;
      ex_pc <= id_pc;
      ex_predicted_pc <= id_predicted_pc;
      ex_rs1 <= id_rs1;
      ex_rs2 <= id_rs2;
      ex_rd <= id_rd;
      ex_rs1_value <= id_rs1_value;
      ex_rs2_value <= id_rs2_value;
      ex_immediate <= id_immediate;
      ex_funct3 <= id_word[14:12];
      ex_operation <= id_operation;
      ex_writes <= id_writes && id_rd != 0;
      ex_uses_pc <= id_uses_pc;
      ex_uses_immediate <= id_uses_immediate;
      ex_load <= id_load;
      ex_store <= id_store;
      ex_branch <= id_branch;
      ex_jump <= id_jump;
      ex_muldiv <= id_muldiv;
    end

  // Execute

  always_comb begin
    source1 = ex_rs1_value;
    if (wb_valid && wb_writes && wb_rd == ex_rs1) source1 = wb_result;
    if (mem_valid && mem_writes && mem_rd == ex_rs1) source1 = mem_result;
    source2 = ex_rs2_value;
    if (wb_valid && wb_writes && wb_rd == ex_rs2) source2 = wb_result;
    if (mem_valid && mem_writes && mem_rd == ex_rs2) source2 = mem_result;
  end

  assign alu_a = ex_uses_pc ? ex_pc : source1;
  assign alu_b = ex_uses_immediate ? ex_immediate : source2;

  alu alu (.operation(ex_operation), .a(alu_a), .b(alu_b), .result(alu_result));

  muldiv muldiv (
      .clk, .reset, .funct3(ex_funct3), .a(source1), .b(source2), .done(muldiv_done), .result(muldiv_result),
      .start(ex_valid && ex_muldiv),
      .accept(!stall_ex)
  );

  always @*
    case (ex_funct3[2:1])
      2'b10: condition = $signed(source1) < $signed(source2);
      2'b11: condition = source1 < source2;
      default: condition = source1 == source2;
    endcase

  assign taken = ex_jump || ex_branch && condition != ex_funct3[0];
  assign following_pc = ex_pc + 4;
  assign resolved_pc = taken ? {alu_result[31:1], 1'b0} : following_pc;

  always_comb begin
    ex_result = alu_result;
    if (ex_jump) ex_result = following_pc;
    if (ex_muldiv) ex_result = muldiv_result;
  end

  always_ff @(posedge clk)
    if (reset) begin
      mem_valid <= 0;
    end else if (!stall_mem) begin
      mem_valid <= ex_valid && !stall_ex;
      mem_pc <= ex_pc;
      mem_rd <= ex_rd;
      mem_funct3 <= ex_funct3;
      mem_writes <= ex_writes;
      mem_load <= ex_load;
      mem_store <= ex_store;
      mem_result <= ex_result;
      mem_rs2_value <= source2;
    end

  // Memory and write-back

  byte_lanes byte_lanes (
      .funct3(mem_funct3), .stored(mem_rs2_value), .rdata(cache_rdata), .loaded, .wdata(cache_wdata), .strobe(cache_strobe),
      .offset(mem_result[1:0])
  );

  data_cache data_cache (
      .clk, .reset, .addr(mem_result), .wdata(cache_wdata), .strobe(cache_strobe), .rdata(cache_rdata), .done(cache_done),
      .load(mem_valid && mem_load),
      .store(mem_valid && mem_store),
      .bus_valid, .bus_addr, .bus_wdata, .bus_strobe, .bus_ready, .bus_rdata
  );

  always_ff @(posedge clk)
    if (reset) begin
      wb_valid <= 0;
    end else begin
      wb_valid <= mem_valid && !stall_mem;
      wb_pc <= mem_pc;
      wb_rd <= mem_rd;
      wb_writes <= mem_writes;
      wb_result <= mem_load ? loaded : mem_result;
    end
endmodule

// Remembers the targets of eight branches, and whether each was last taken.
module predictor (
    input  logic        clk, reset, train, taken,
    input  logic [31:0] pc, branch_pc, target,
    output logic [31:0] predicted_pc
);
  logic [ 7:0] was_taken;
  logic [26:0] tags[8];
  logic [31:0] targets[8];
  logic        hit;

  assign hit = was_taken[pc[4:2]] && tags[pc[4:2]] == pc[31:5];
  assign predicted_pc = hit ? targets[pc[4:2]] : pc + 4;

  always_ff @(posedge clk)
    if (reset) begin
      was_taken <= 0;
    end else if (train) begin
      was_taken[branch_pc[4:2]] <= taken;
      tags[branch_pc[4:2]] <= branch_pc[31:5];
      targets[branch_pc[4:2]] <= target;
    end
endmodule

module decoder (
    input  logic [31:0] word,
    output logic [31:0] immediate,
    output logic [ 3:0] operation,
    output logic        writes, reads_rs2, uses_pc, uses_immediate, load, store, branch, jump, muldiv
);
  localparam LOAD = 0;
  localparam OP_IMM = 4;
  localparam AUIPC = 5;
  localparam STORE = 8;
  localparam OP = 12;
  localparam LUI = 13;
  localparam BRANCH = 24;
  localparam JALR = 25;
  localparam JAL = 27;

  logic [4:0] opcode;

  assign opcode = word[6:2];
  assign load = opcode == LOAD;
  assign store = opcode == STORE;
  assign branch = opcode == BRANCH;
  assign jump = opcode == JAL || opcode == JALR;
  assign muldiv = opcode == OP && word[25];
  assign writes = !store && !branch;
  assign reads_rs2 = opcode == OP || store || branch;
  assign uses_pc = opcode == AUIPC || opcode == JAL || branch;
  assign uses_immediate = opcode != OP;

  always @*
    case (opcode)
      STORE: immediate = {{20{word[31]}}, word[31:25], word[11:7]};
      BRANCH: immediate = {{20{word[31]}}, word[7], word[30:25], word[11:8], 1'b0};
      JAL: immediate = {{12{word[31]}}, word[19:12], word[20], word[30:21], 1'b0};
      LUI, AUIPC: immediate = {word[31:12], 12'b0};
      default: immediate = {{20{word[31]}}, word[31:20]};
    endcase

  always @*
    case (opcode)
      OP: operation = {word[30], word[14:12]};
      OP_IMM: operation = {word[30] && word[14:12] == 3'b101, word[14:12]};
      LUI: operation = 4'b1111;
      default: operation = 4'b0000;
    endcase
endmodule

module register_file (
    input  logic        clk, write,
    input  logic [ 4:0] rs1, rs2, rd,
    input  logic [31:0] rd_value,
    output logic [31:0] rs1_value, rs2_value
);
  logic [31:0] registers[32];
  logic [31:0] stored1, stored2;

  assign stored1 = rs1 == 0 ? 0 : registers[rs1];
  assign stored2 = rs2 == 0 ? 0 : registers[rs2];
  assign rs1_value = write && rd == rs1 ? rd_value : stored1;
  assign rs2_value = write && rd == rs2 ? rd_value : stored2;

  always_ff @(posedge clk)
    if (write) registers[rd] <= rd_value;
endmodule

module alu (
    input  logic [ 3:0] operation,
    input  logic [31:0] a, b,
    output logic [31:0] result
);
  always @*
    case (operation)
      4'b1000: result = a - b;
      4'b0001: result = a << b[4:0];
      4'b0010: result = {31'b0, $signed(a) < $signed(b)};
      4'b0011: result = {31'b0, a < b};
      4'b0100: result = a ^ b;
      4'b0101: result = a >> b[4:0];
      4'b1101: result = $signed(a) >>> b[4:0];
      4'b0110: result = a | b;
      4'b0111: result = a & b;
      4'b1111: result = b;
      default: result = a + b;
    endcase
endmodule

// Multiplies or divides a bit at a time, and holds the result until it is accepted.
module muldiv (
    input  logic        clk, reset, start, accept,
    input  logic [ 2:0] funct3,
    input  logic [31:0] a, b,
    output logic        done,
    output logic [31:0] result
);
  localparam LAST_STEP = 31;

  enum logic [1:0] {IDLE, MULTIPLY, DIVIDE, DONE} state;
  logic [31:0] shifter, operand, total;
  logic [32:0] partial, difference;
  logic [ 4:0] step;

  assign done = state == DONE;
  assign result = funct3 == 3'b101 ? shifter : total;
  assign partial = {total, shifter[31]};
  assign difference = partial - {1'b0, operand};

  always_ff @(posedge clk)
    if (reset) begin
      state <= IDLE;
    end else
      case (state)
        IDLE: begin
          shifter <= a;
          operand <= b;
          total <= 0;
          step <= 0;
          if (start && funct3[2]) state <= DIVIDE;
          else if (start) state <= MULTIPLY;
        end
        MULTIPLY: begin
          if (shifter[0]) total <= total + operand;
          shifter <= shifter >> 1;
          operand <= operand << 1;
          if (shifter[31:1] == 0) state <= DONE;
        end
        DIVIDE: begin
          total <= difference[32] ? partial[31:0] : difference[31:0];
          shifter <= {shifter[30:0], !difference[32]};
          step <= step + 1;
          if (step == LAST_STEP) state <= DONE;
        end
        DONE: if (accept) state <= IDLE;
      endcase
endmodule

module byte_lanes (
    input  logic [ 2:0] funct3,
    input  logic [ 1:0] offset,
    input  logic [31:0] stored, rdata,
    output logic [31:0] loaded, wdata,
    output logic [ 3:0] strobe
);
  logic [15:0] half;
  logic [ 7:0] octet;

  assign half = offset[1] ? rdata[31:16] : rdata[15:0];
  assign octet = offset[0] ? half[15:8] : half[7:0];
  assign wdata = stored << {offset, 3'b000};

  always @*
    case (funct3)
      3'b000: loaded = {{24{octet[7]}}, octet};
      3'b001: loaded = {{16{half[15]}}, half};
      3'b100: loaded = {24'b0, octet};
      3'b101: loaded = {16'b0, half};
      default: loaded = rdata;
    endcase

  always @*
    case (funct3[1:0])
      2'b00: strobe = 4'b0001 << offset;
      2'b01: strobe = offset[1] ? 4'b1100 : 4'b0011;
      default: strobe = 4'b1111;
    endcase
endmodule

// Direct-mapped and write-through, with eight lines of two words. A miss waits for the store buffer to drain.
module data_cache (
    input  logic        clk, reset, load, store,
    input  logic [31:0] addr, wdata,
    input  logic [ 3:0] strobe,
    output logic [31:0] rdata,
    output logic        done,
    output logic        bus_valid,
    output logic [31:0] bus_addr, bus_wdata,
    output logic [ 3:0] bus_strobe,
    input  logic        bus_ready,
    input  logic [31:0] bus_rdata
);
  logic [ 7:0] present;
  logic [25:0] tags[8];
  logic [31:0] words[16];
  logic [ 2:0] line;
  logic [31:0] mask;
  logic [67:0] oldest;
  logic        hit, refilling, beat, empty, full;

  store_buffer store_buffer (
      .clk, .reset, .oldest, .empty, .full,
      .push(store && !full),
      .pop(bus_ready && !empty),
      .newest({addr[31:2], 2'b00, wdata, strobe})
  );

  assign line = addr[5:3];
  assign hit = present[line] && tags[line] == addr[31:6];
  assign rdata = words[addr[5:2]];
  assign done = store ? !full : hit;
  assign mask = {{8{strobe[3]}}, {8{strobe[2]}}, {8{strobe[1]}}, {8{strobe[0]}}};
  assign bus_valid = refilling || !empty;
  assign bus_addr = refilling ? {addr[31:3], beat, 2'b00} : oldest[67:36];
  assign bus_wdata = oldest[35:4];
  assign bus_strobe = refilling ? 4'b0000 : oldest[3:0];

  always_ff @(posedge clk)
    if (reset) begin
      present <= 0;
      refilling <= 0;
      beat <= 0;
    end else if (refilling) begin
      if (bus_ready) begin
        words[{line, beat}] <= bus_rdata;
        beat <= !beat;
        if (beat) begin
          tags[line] <= addr[31:6];
          present[line] <= 1;
          refilling <= 0;
        end
      end
    end else begin
      if (load && !hit && empty) refilling <= 1;
      if (store && hit && !full) words[addr[5:2]] <= rdata & ~mask | wdata & mask;
    end
endmodule

module store_buffer (
    input  logic        clk, reset, push, pop,
    input  logic [67:0] newest,
    output logic [67:0] oldest,
    output logic        empty, full
);
  localparam DEPTH = 4;

  logic [67:0] entries[4];
  logic [ 1:0] head, tail;
  logic [ 2:0] count;

  assign oldest = entries[head];
  assign empty = count == 0;
  assign full = count == DEPTH;

  always_ff @(posedge clk)
    if (reset) begin
      head <= 0;
      tail <= 0;
      count <= 0;
    end else begin
      if (push) begin
        entries[tail] <= newest;
        tail <= tail + 1;
      end
      if (pop) head <= head + 1;
      if (push && !pop) count <= count + 1;
      if (pop && !push) count <= count - 1;
    end
endmodule
