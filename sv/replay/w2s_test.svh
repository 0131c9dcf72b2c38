// The test that `+define+W2S_TEST=NAME` names, with the means to replay into it. Unless a replay is asked for it adds
// no object, process or random draw to that test.

// Does nothing but hold a sequencer, so that no other sequence gets an item through.
class w2s_silence extends uvm_pkg::uvm_sequence #(uvm_pkg::uvm_sequence_item);
  function new(string name = "w2s_silence");
    super.new(name);
  endfunction
endclass

class w2s_test extends `W2S_TEST;
  // UVM seeds a component from its type name, so that stays the user's: `uvm_component_utils would replace it.
  typedef uvm_pkg::uvm_component_registry#(w2s_test, "w2s_test") type_id;
  local static uvm_pkg::uvm_object_wrapper w2s_registered = type_id::get();
  // The objections of the phases that take time and have started.
  local uvm_pkg::uvm_objection w2s_objections[$];

  function new(string name = "w2s_test", uvm_pkg::uvm_component parent = null);
    super.new(name, parent);
    w2s_pkg::has_test = 1;
  endfunction

  virtual function void phase_started(uvm_pkg::uvm_phase phase);
    super.phase_started(phase);
    if (w2s_pkg::is_replaying) w2s_take_over(phase);
  endfunction

  virtual function void check_phase(uvm_pkg::uvm_phase phase);
    uvm_pkg::uvm_report_server server = uvm_pkg::uvm_report_server::get_server();
    int errors;
    super.check_phase(phase);
    if (!w2s_pkg::is_replaying) return;
    errors = server.get_severity_count(uvm_pkg::UVM_ERROR);
    if (errors > 0) w2s_pkg::dvlens_w2s_error($sformatf("UVM's count of errors is %0d", errors));
    if (w2s_pkg::conclude()) uvm_report_info("W2S", w2s_pkg::message, uvm_pkg::UVM_NONE);
    else uvm_report_error("W2S", w2s_pkg::message);
  endfunction

  // The test itself still runs, so what it sets up before its first item is there. It then waits for ever.
  local function void w2s_take_over(uvm_pkg::uvm_phase phase);
    uvm_pkg::uvm_task_phase takes_time;
    if (!$cast(takes_time, phase.get_imp())) return;
    if (w2s_pkg::has_ended) w2s_overrule(phase.get_objection());
    else w2s_objections.push_back(phase.get_objection());
    if (phase.get_name() != "run") return;
    phase.raise_objection(this, "replay");
    w2s_hold_sequencers(uvm_pkg::uvm_root::get());
    // One process waits for all phases, since Verilator polls each that does.
    fork
      begin
        wait (w2s_pkg::has_ended);
        foreach (w2s_objections[i]) w2s_overrule(w2s_objections[i]);
      end
    join_none
  endfunction

  local function void w2s_hold_sequencers(uvm_pkg::uvm_component parent);
    uvm_pkg::uvm_component children[$];
    uvm_pkg::uvm_sequencer_base sequencer;
    if ($cast(sequencer, parent)) begin
      w2s_silence silence = new;
      fork
        silence.grab(sequencer);
      join_none
    end
    parent.get_children(children);
    foreach (children[i]) w2s_hold_sequencers(children[i]);
  endfunction

  // The clocks stop with the tape, so a remaining objection would never be dropped.
  local function void w2s_overrule(uvm_pkg::uvm_objection objection);
    // An objector may still drop its own, as a default sequence does when it is killed.
    objection.set_report_severity_id_override(uvm_pkg::UVM_FATAL, "OBJTN_ZERO", uvm_pkg::UVM_INFO);
    objection.set_report_id_action("OBJTN_ZERO", uvm_pkg::UVM_NO_ACTION);
    fork
      w2s_keep_dropping(objection);
    join_none
  endfunction

  local task w2s_keep_dropping(uvm_pkg::uvm_objection objection);
    forever begin
      uvm_pkg::uvm_object objectors[$];
      uvm_pkg::uvm_wait_for_nba_region();
      objection.get_objectors(objectors);
      foreach (objectors[i]) begin
        int count = objection.get_objection_count(objectors[i]);
        if (count > 0) objection.drop_objection(objectors[i], "the replay has ended", count);
      end
      objection.wait_for(uvm_pkg::UVM_RAISED, uvm_pkg::uvm_root::get());
    end
  endtask
endclass
