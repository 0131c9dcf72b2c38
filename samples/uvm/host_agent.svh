// The agent of the host bus: its item, driver and monitor.

class host_item extends uvm_sequence_item;
  `uvm_object_utils(host_item)

  rand bit write;
  rand bit [10:0] addr;
  rand logic [31:0] data;
  // Idle cycles before the request.
  rand bit [3:0] gap;

  constraint short_gap {gap <= 6;}

  function new(string name = "host_item");
    super.new(name);
  endfunction

  virtual function string convert2string();
    if (write) return $sformatf("write addr=0x%h data=0x%h", addr, data);
    return $sformatf("read addr=0x%h data=0x%h", addr, data);
  endfunction
endclass

class host_driver extends uvm_driver #(host_item);
  `uvm_component_utils(host_driver)

  virtual host_if vif;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual task run_phase(uvm_phase phase);
    do @(posedge vif.clk); while (!vif.rst_n);
    forever begin
      seq_item_port.get_next_item(req);
      repeat (1 + req.gap) @(posedge vif.clk);
      dvlens_trace::send(this, req, "host");
      vif.valid <= 1;
      vif.write <= req.write;
      vif.addr  <= req.addr;
      vif.wdata <= req.data;
      do @(posedge vif.clk); while (!vif.ready);
      vif.valid <= 0;
      seq_item_port.item_done();
    end
  endtask
endclass

class host_monitor extends uvm_monitor;
  `uvm_component_utils(host_monitor)

  virtual host_if vif;
  uvm_analysis_port #(host_item) accesses;

  function new(string name, uvm_component parent);
    super.new(name, parent);
    accesses = new("accesses", this);
  endfunction

  virtual task run_phase(uvm_phase phase);
    host_item reading;
    forever begin
      @(posedge vif.clk);
      if (reading != null && vif.rvalid) begin
        reading.data = vif.rdata;
        publish(reading);
        reading = null;
      end
      if (vif.rst_n && vif.valid && vif.ready) begin
        host_item seen = host_item::type_id::create("seen");
        seen.write = vif.write;
        seen.addr  = vif.addr;
        seen.data  = vif.wdata;
        if (seen.write) publish(seen);
        else reading = seen;
      end
    end
  endtask

  local function void publish(host_item seen);
    dvlens_trace::receive(this, seen, "host");
    `uvm_info("HOST", seen.convert2string(), UVM_MEDIUM)
    accesses.write(seen);
  endfunction
endclass

class host_agent extends uvm_agent;
  `uvm_component_utils(host_agent)

  virtual host_if vif;
  uvm_sequencer #(host_item) sequencer;
  host_driver driver;
  host_monitor monitor;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual function void build_phase(uvm_phase phase);
    super.build_phase(phase);
    if (!uvm_config_db#(virtual host_if)::get(this, "", "host", vif)) `uvm_fatal("NO_VIF", "host is not set")
    sequencer = uvm_sequencer#(host_item)::type_id::create("sequencer", this);
    driver = host_driver::type_id::create("driver", this);
    monitor = host_monitor::type_id::create("monitor", this);
  endfunction

  virtual function void connect_phase(uvm_phase phase);
    driver.seq_item_port.connect(sequencer.seq_item_export);
    driver.vif  = vif;
    monitor.vif = vif;
  endfunction
endclass
