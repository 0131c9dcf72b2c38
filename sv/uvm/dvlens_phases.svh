// Follows the phases: which are under way, how long each took, and who objects to its end.
class dvlens_phases extends uvm_phase_cb;
  // The running phases, oldest first, with their start times.
  local static uvm_phase open[$];
  local static real started_ns[$], started_ms[$];
  local static string last_common;

  function new();
    super.new("dvlens_phases");
  endfunction

  virtual function void phase_state_change(uvm_phase phase, uvm_phase_state_change change);
    if (phase.get_phase_type() != UVM_PHASE_NODE) return;
    dvlens_random_guard::hold();
    if (change.get_state() == UVM_PHASE_STARTED) begin
      open.push_back(phase);
      started_ns.push_back(dvlens_now_ns());
      started_ms.push_back(dvlens_wall_ms());
      if (is_common(phase)) begin
        last_common = phase.get_name();
        dvlens_session::phase_started(last_common);
      end
    end else if (change.get_state() inside {UVM_PHASE_CLEANUP, UVM_PHASE_JUMPING}) begin
      for (int i = open.size() - 1; i >= 0; i--) if (open[i] == phase) close(i);
      if (is_common(phase)) dvlens_session::phase_ended(phase.get_name());
    end
    dvlens_random_guard::restore();
  endfunction

  // A run-time phase such as `main` counts only while it is objected to: `post_shutdown` idles beside all of `run`.
  static function string current();
    for (int i = open.size() - 1; i >= 0; i--) begin
      uvm_objection objection = objection_of(open[i]);
      if (!is_common(open[i]) && objection != null && objection.get_objection_total() > 0) return open[i].get_name();
    end
    return last_common;
  endfunction

  // Lists each objection as `PHASE: OBJECTOR (COUNT)`.
  static function dvlens_settings::texts_t objections();
    dvlens_settings::texts_t found;
    foreach (open[i]) begin
      uvm_objection objection = objection_of(open[i]);
      uvm_object objectors[$];
      if (objection == null) continue;
      objection.get_objectors(objectors);
      foreach (objectors[k]) begin
        int count = objection.get_objection_count(objectors[k]);
        if (count == 0) continue;
        found.push_back($sformatf("%s: %s (%0d)", open[i].get_name(), objectors[k].get_full_name(), count));
      end
    end
    found.sort();
    return found;
  endfunction

  static function void close_all();
    while (open.size() > 0) close(open.size() - 1);
  endfunction

  local static function bit is_common(uvm_phase phase);
    return phase.get_domain() == uvm_domain::get_common_domain();
  endfunction

  local static function uvm_objection objection_of(uvm_phase phase);
    uvm_task_phase takes_time;
    if (!$cast(takes_time, phase.get_imp())) return null;
    return phase.get_objection();
  endfunction

  local static function void close(int i);
    dvlens_write({
      ",\"kind\":\"phase\"",
      dvlens_known_field("name", open[i].get_name()),
      dvlens_known_field("domain", open[i].get_domain_name()),
      dvlens_number_field("start_ns", started_ns[i]),
      $sformatf(",\"sim_ns\":%.12g", dvlens_now_ns() - started_ns[i]),
      dvlens_wall_field(started_ms[i])
    });
    open.delete(i);
    started_ns.delete(i);
    started_ms.delete(i);
  endfunction
endclass
