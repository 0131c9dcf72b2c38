// The environment, and the sequencer of its virtual sequences.

class soc_sequencer extends uvm_sequencer;
  `uvm_component_utils(soc_sequencer)

  host_agent host;
  job_agent jobs;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction
endclass

class soc_env extends uvm_env;
  `uvm_component_utils(soc_env)

  host_agent host;
  job_agent jobs;
  soc_scoreboard scoreboard;
  soc_sequencer sequencer;
  local dvlens_occupancy_probe job_occupancy;

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  virtual function void build_phase(uvm_phase phase);
    super.build_phase(phase);
    host = host_agent::type_id::create("host", this);
    jobs = job_agent::type_id::create("jobs", this);
    scoreboard = soc_scoreboard::type_id::create("scoreboard", this);
    sequencer = soc_sequencer::type_id::create("sequencer", this);
  endfunction

  virtual function void connect_phase(uvm_phase phase);
    host.monitor.accesses.connect(scoreboard.accesses);
    jobs.monitor.jobs.connect(scoreboard.jobs);
    jobs.monitor.replies.connect(scoreboard.replies);
    sequencer.host = host;
    sequencer.jobs = jobs;
    job_occupancy = new("job_occupancy", jobs.sequencer);
  endfunction
endclass
