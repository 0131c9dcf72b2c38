// The tests. Each chooses a mix of traffic, which +rounds=N repeats.

class soc_mixed_test extends uvm_test;
  `uvm_component_utils(soc_mixed_test)

  soc_env env;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual function void build_phase(uvm_phase phase);
    uvm_report_server server = uvm_report_server::get_server();
    super.build_phase(phase);
    env = soc_env::type_id::create("env", this);
    server.set_max_quit_count(4);
  endfunction

  virtual function void choose(traffic_vseq traffic);
    traffic.blocks = 4;
    traffic.copies = 3;
    traffic.clean_jobs = 50;
  endfunction

  virtual task run_phase(uvm_phase phase);
    int rounds;
    if (!$value$plusargs("rounds=%d", rounds)) rounds = 1;
    phase.raise_objection(this);
    repeat (rounds) begin
      traffic_vseq traffic = traffic_vseq::type_id::create("traffic");
      choose(traffic);
      traffic.start(env.sequencer);
    end
    do repeat (4) @(posedge env.host.vif.clk); while (env.scoreboard.pending.size() > 0);
    phase.drop_objection(this);
  endtask
endclass

class soc_ram_test extends soc_mixed_test;
  `uvm_component_utils(soc_ram_test)

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual function void choose(traffic_vseq traffic);
    traffic.blocks = 10;
    traffic.copies = 4;
  endfunction
endclass

class soc_job_test extends soc_mixed_test;
  `uvm_component_utils(soc_job_test)

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual function void choose(traffic_vseq traffic);
    traffic.clean_jobs = 80;
    traffic.mixed_jobs = 120;
  endfunction
endclass
