// The tests. Only this one process draws random numbers, and no draw depends on the design,
// so a seed gives the same stimulus on every build and simulator.
module tests (
    input  logic clk,
    output logic rst_n = 0
);
  import dvlens_pkg::*;
  import report_pkg::*, map_pkg::*;
  localparam COMP = "uvm_test_top";

  logic [31:0] state;

  // Marsaglia's xorshift.
  function automatic logic [31:0] any_word();
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
  endfunction

  function automatic int between(input int low, input int high);
    return low + int'((any_word() >> 8) % (high - low + 1));
  endfunction

  task automatic idle(input int low, input int high);
    int cycles;
    cycles = between(low, high);
    repeat (cycles) @(negedge clk);
  endtask

  task automatic enter(input string name);
    switch_sequence(name);
    `INFO(0, "SEQUENCE", $sformatf("starting %s", name));
  endtask

  task automatic preload(input int base, input int words);
    enter("preload_seq");
    for (int i = 0; i < words; i++) tb.host.write(base + i, any_word());
  endtask

  task automatic read_back(input int base, input int words);
    for (int i = 0; i < words; i++) tb.host.read(base + i);
  endtask

  // Starts a transfer from somewhere in the 24 words at `pool`.
  task automatic start_copy(input int pool, input int to, input int words, input bit padded);
    tb.dma.start(pool + between(0, 24 - words), to, words, padded);
  endtask

  // Queues `jobs` at once. Each has bad parity with the given chance.
  task automatic burst(input int jobs, input int spoil_percent);
    logic [7:0] data;
    repeat (jobs) begin
      data = 8'(any_word());
      tb.jobs.add(data, between(0, 99) < spoil_percent);
    end
  endtask

  task automatic reg_access;
    int addr;
    enter("write_read_seq");
    repeat (40) begin
      addr = between(SRC, SCRATCH);
      // Software mostly programs short lengths.
      tb.host.write(addr, addr == LEN ? between(1, 138) : any_word());
      tb.host.read(addr);
      idle(20, 40);
    end
  endtask

  task automatic ram_random;
    int addr;
    enter("scatter_seq");
    repeat (16) begin
      addr = RAM + between(0, 1020);
      for (int i = 0; i < 3; i++) tb.host.write(addr + i, any_word());
      idle(40, 80);
      read_back(addr, 3);
    end
  endtask

  task automatic dma_copy;
    int pool, to;
    repeat (3) begin
      pool = RAM + between('h340, 'h3e8);
      preload(pool, 24);
      enter("copy_seq");
      repeat (5) begin
        to = RAM + between(0, 'h300);
        start_copy(pool, to, between(6, 16), 0);
        tb.dma.finish();
        read_back(to, 2);
        idle(10, 30);
      end
    end
  endtask

  // Writes a padded frame early, keeps the DMA busy elsewhere for a long time, and only then reads the frame.
  task automatic dma_frames;
    int frame, to, words;
    preload(RAM, 24);
    frame = RAM + 'h100 + 4 * between(0, 60);
    enter("traffic_seq");
    for (int transfer = 0; transfer < 48; transfer++) begin
      if (transfer == 4) begin
        if (between(0, 7) == 0) tb.host.write(PAD, any_word());
        start_copy(RAM, frame, between(5, 7), 1);
        tb.dma.finish();
      end
      // Later frames name a pad word of their own.
      if (transfer == 12) tb.host.write(PAD, any_word());
      to = RAM + 'h200 + between(0, 'h100);
      words = between(3, 9);
      start_copy(RAM, to, words, transfer >= 12 && transfer % 4 == 0);
      burst(between(1, 2), 0);
      tb.dma.finish();
      read_back(to + words - 1, 1);
      idle(40, 90);
    end
    enter("frame_check_seq");
    read_back(frame, 8);
  endtask

  task automatic job_backlog;
    enter("backlog_seq");
    repeat (14) begin
      burst(between(2, 6), 0);
      if (between(0, 11) == 0) burst(4, 0);
      tb.jobs.hold_replies(between(25, 50));
      idle(40, 60);
    end
  endtask

  task automatic job_parity;
    for (int round = 0; round < 84; round++) begin
      if (round == 0) enter("clean_seq");
      if (round == 24) enter("bad_parity_seq");
      burst(between(4, 5), round < 24 ? 0 : 5);
      `INFO(0, "BURST", $sformatf("burst %0d queued, %0d pending", round, tb.jobs.queued - tb.jobs.answered));
      idle(50, 60);
    end
  endtask

  // The host uses the bus while the DMA does.
  task automatic contention;
    int addr;
    preload(RAM, 24);
    enter("contention_seq");
    repeat (12) begin
      start_copy(RAM, RAM + 'h200, 16, 0);
      repeat (2) begin
        addr = between(0, 23) == 0 ? SCRATCH : RAM + 'h100;
        idle(4, 16);
        tb.host.write(RAM + 'h101, any_word());
        tb.host.write(addr, any_word());
        tb.host.read(addr);
      end
      tb.dma.finish();
      idle(10, 30);
    end
  endtask

  initial begin
    start_run();
    // Spreads small seeds over the word, and keeps clear of zero, where xorshift would stay.
    state = (seed * 32'h9e37_79b9) | 32'h8000_0000;
    report(DVLENS_INFO, NONE, `__FILE__, `__LINE__, "reporter", 0, "RNTST", $sformatf("Running test %s...", test));
    `INFO(0, "SEED", $sformatf("test=%s seed=%0d", test, seed));
    dvlens_set_phase("reset");
    repeat (4) @(negedge clk);
    rst_n = 1;
    `INFO(0, "RESET", "reset released");
    repeat (2) @(negedge clk);

    dvlens_set_phase("main");
    if (test == "reg_access") reg_access();
    else if (test == "ram_random") ram_random();
    else if (test == "dma_copy") dma_copy();
    else if (test == "dma_frames") dma_frames();
    else if (test == "job_backlog") job_backlog();
    else if (test == "job_parity") job_parity();
    else if (test == "contention") contention();
    else `FATAL(0, "NO_TEST", "no test has that name");

    dvlens_set_phase("shutdown");
    tb.jobs.drain();
    if (!ended) end_run();
  end
endmodule
