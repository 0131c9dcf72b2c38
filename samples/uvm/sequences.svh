// The sequences, in three layers: items, whole operations, and the virtual sequence that mixes them.

virtual class host_seq extends uvm_sequence #(host_item);
  function new(string name);
    super.new(name);
  endfunction

  // A write of random data, unless `value` is given.
  protected task access(bit is_write, int where, int value = -1);
    bit [10:0] target = 11'(where);
    req = host_item::type_id::create("req");
    start_item(req);
    if (!req.randomize() with {write == is_write; addr == target;}) `uvm_fatal("RANDOMIZE", "no host item fits")
    if (value >= 0 || !is_write) req.data = is_write ? value : 0;
    dvlens_trace::start(this, req, is_write ? "WRITE" : "READ");
    finish_item(req);
  endtask
endclass

// Writes or reads words in a row.
class burst_seq extends host_seq;
  `uvm_object_utils(burst_seq)

  bit is_write;
  int base, words;

  function new(string name = "burst_seq");
    super.new(name);
  endfunction

  virtual task body();
    for (int i = 0; i < words; i++) access(is_write, RAM + base + i);
  endtask
endclass

// Writes a block of the RAM and reads it back. The block is a transaction, and its accesses are its children.
class block_seq extends host_seq;
  `uvm_object_utils(block_seq)

  rand bit [9:0] base;
  rand bit [3:0] words;

  constraint fits {
    words inside {[2 : 6]};
    base <= 1016;
  }

  function new(string name = "block_seq");
    super.new(name);
  endfunction

  virtual function string convert2string();
    return $sformatf("base=0x%h words=%0d", base, words);
  endfunction

  virtual task body();
    dvlens_trace::start(this, this);
    burst("fill", 1, int'(base));
    check();
    dvlens_trace::finish(this, this);
  endtask

  protected virtual task check();
    burst("check", 0, int'(base));
  endtask

  protected task burst(string name, bit is_write, int from);
    burst_seq seq = burst_seq::type_id::create(name);
    seq.is_write = is_write;
    seq.base = from;
    seq.words = int'(words);
    seq.start(m_sequencer, this);
  endtask
endclass

// Has the DMA copy the block to the other half of the RAM, and reads it there.
class copy_seq extends block_seq;
  `uvm_object_utils(copy_seq)

  virtual host_if vif;

  constraint stays_in_its_half {base[8:0] <= 504;}

  function new(string name = "copy_seq");
    super.new(name);
  endfunction

  protected virtual task check();
    int to = int'(base ^ 10'h200);
    access(1, SRC, int'(base));
    access(1, DST, to);
    access(1, LEN, int'(words));
    access(1, START, 0);
    do @(posedge vif.clk); while (!vif.dma_done);
    burst("check", 0, to);
  endtask
endclass

class job_seq extends uvm_sequence #(job_item);
  `uvm_object_utils(job_seq)

  int jobs, spoil_percent;

  function new(string name = "job_seq");
    super.new(name);
  endfunction

  virtual task body();
    repeat (jobs) begin
      req = job_item::type_id::create("req");
      start_item(req);
      if (!req.randomize()) `uvm_fatal("RANDOMIZE", "no job fits")
      req.spoiled = $urandom_range(99) < spoil_percent;
      dvlens_trace::start(this, req, req.spoiled ? "BAD_JOB" : "JOB");
      finish_item(req);
      #(5ns + req.gap * 10ns);
    end
  endtask
endclass

// Keeps both ports busy at once.
class traffic_vseq extends uvm_sequence;
  `uvm_object_utils(traffic_vseq)
  `uvm_declare_p_sequencer(soc_sequencer)

  int blocks, copies, clean_jobs, mixed_jobs;

  function new(string name = "traffic_vseq");
    super.new(name);
  endfunction

  virtual task body();
    fork
      use_host();
      begin
        send_jobs("clean", clean_jobs, 0);
        send_jobs("mixed", mixed_jobs, 15);
      end
    join
  endtask

  local task use_host();
    repeat (blocks) start_block(block_seq::type_id::create("block"));
    repeat (copies) begin
      copy_seq copy = copy_seq::type_id::create("copy");
      copy.vif = p_sequencer.host.vif;
      start_block(copy);
    end
  endtask

  local task start_block(block_seq seq);
    seq.set_item_context(this, p_sequencer.host.sequencer);
    if (!seq.randomize()) `uvm_fatal("RANDOMIZE", "no block fits")
    seq.start(p_sequencer.host.sequencer, this);
  endtask

  local task send_jobs(string name, int jobs, int spoil_percent);
    job_seq seq = job_seq::type_id::create(name);
    seq.jobs = jobs;
    seq.spoil_percent = spoil_percent;
    seq.start(p_sequencer.jobs.sequencer, this);
  endtask
endclass
