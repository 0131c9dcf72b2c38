// The agent of the job port: its item, driver and monitor, and a responder that takes the replies.

class job_item extends uvm_sequence_item;
  `uvm_object_utils(job_item)

  rand bit [7:0] data;
  // Idle cycles after the job.
  rand bit [3:0] gap;
  // Set by the sequence, and then by the driver. In a reply, `spoiled` means that the job was refused.
  bit spoiled;
  bit [3:0] tag;

  constraint short_gap {gap <= 9;}

  function new(string name = "job_item");
    super.new(name);
  endfunction

  virtual function string convert2string();
    return $sformatf("tag=%0d data=0x%h spoiled=%b", tag, data, spoiled);
  endfunction
endclass

class job_driver extends uvm_driver #(job_item);
  `uvm_component_utils(job_driver)

  virtual job_if vif;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual task run_phase(uvm_phase phase);
    bit [3:0] tag = 0;
    do @(posedge vif.clk); while (!vif.rst_n);
    forever begin
      seq_item_port.get_next_item(req);
      @(posedge vif.clk);
      req.tag = tag++;
      dvlens_trace::send(this, req, "jobs");
      vif.valid <= 1;
      vif.tag <= req.tag;
      vif.data <= req.data;
      vif.parity <= ^req.data ^ req.spoiled;
      do @(posedge vif.clk); while (!vif.ready);
      vif.valid <= 0;
      seq_item_port.item_done();
    end
  endtask
endclass

// Takes each reply after a short random wait.
class reply_responder extends uvm_component;
  `uvm_component_utils(reply_responder)

  virtual job_if vif;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual task run_phase(uvm_phase phase);
    forever begin
      do @(posedge vif.clk); while (!vif.rst_n || !vif.reply_valid);
      repeat ($urandom_range(2)) @(posedge vif.clk);
      vif.reply_ready <= 1;
      @(posedge vif.clk);
      vif.reply_ready <= 0;
    end
  endtask
endclass

class job_monitor extends uvm_monitor;
  `uvm_component_utils(job_monitor)

  virtual job_if vif;
  uvm_analysis_port #(job_item) jobs, replies;

  function new(string name, uvm_component parent);
    super.new(name, parent);
    jobs = new("jobs", this);
    replies = new("replies", this);
  endfunction

  virtual task run_phase(uvm_phase phase);
    forever begin
      @(posedge vif.clk);
      if (vif.rst_n && vif.valid && vif.ready) begin
        job_item job = seen(vif.tag, vif.data, vif.parity != ^vif.data);
        dvlens_trace::receive(this, job, "jobs");
        `uvm_info("JOB", job.convert2string(), UVM_MEDIUM)
        jobs.write(job);
      end
      if (vif.rst_n && vif.reply_valid && vif.reply_ready)
        replies.write(seen(vif.reply_tag, vif.reply_data, vif.reply_refused));
    end
  endtask

  local function job_item seen(bit [3:0] tag, bit [7:0] data, bit spoiled);
    job_item item = job_item::type_id::create("seen");
    item.tag = tag;
    item.data = data;
    item.spoiled = spoiled;
    return item;
  endfunction
endclass

class job_agent extends uvm_agent;
  `uvm_component_utils(job_agent)

  virtual job_if vif;
  uvm_sequencer #(job_item) sequencer;
  job_driver driver;
  reply_responder responder;
  job_monitor monitor;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual function void build_phase(uvm_phase phase);
    super.build_phase(phase);
    if (!uvm_config_db#(virtual job_if)::get(this, "", "jobs", vif)) `uvm_fatal("NO_VIF", "jobs is not set")
    sequencer = uvm_sequencer#(job_item)::type_id::create("sequencer", this);
    driver = job_driver::type_id::create("driver", this);
    responder = reply_responder::type_id::create("responder", this);
    monitor = job_monitor::type_id::create("monitor", this);
  endfunction

  virtual function void connect_phase(uvm_phase phase);
    driver.seq_item_port.connect(sequencer.seq_item_export);
    driver.vif = vif;
    responder.vif = vif;
    monitor.vif = vif;
  endfunction
endclass
