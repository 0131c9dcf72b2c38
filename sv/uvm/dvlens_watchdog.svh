// Ends a run in which no sequence, item or hop has started or ended for too long, and says what was blocked.
class dvlens_watchdog extends dvlens_timer;
  localparam string ID = "WATCHDOG_TIMEOUT";

  function new(real patience_ns);
    super.new(patience_ns);
  endfunction

  // Call this for progress that no sequencer sees.
  static function void progress();
    dvlens_activity::progress();
  endfunction

  // The lane whose driver has held its item longest, or failing that the last to be active. Null if none is running.
  static function dvlens_lane blocked_lane();
    dvlens_lane blocked = null;
    foreach (dvlens_activity::lanes[i]) begin
      dvlens_lane lane = dvlens_activity::lanes[i];
      if (lane.running() == null) continue;
      if (blocked == null || (lane.is_busy && !blocked.is_busy)) blocked = lane;
      else if (lane.is_busy == blocked.is_busy && (lane.turn < blocked.turn) == lane.is_busy) blocked = lane;
    end
    return blocked;
  endfunction

  // Describes a lane, as in `burst_seq on env.host.sqr, whose driver has held a host_item since 400 ns`.
  static function string describe(dvlens_lane lane);
    uvm_sequence_base seq = lane.running();
    string text = {seq.get_type_name(), " on ", lane.sequencer.get_full_name()};
    if (!lane.is_busy) return text;
    return $sformatf("%s, whose driver has held a %s since %.12g ns", text, lane.item.get_type_name(), lane.granted_ns);
  endfunction

  // Describes each sequencer that is running a sequence of its own.
  static function dvlens_settings::texts_t waiting();
    dvlens_settings::texts_t found;
    foreach (dvlens_activity::lanes[i]) begin
      dvlens_lane lane = dvlens_activity::lanes[i];
      uvm_sequence_base seq = lane.running();
      if (seq != null && seq.get_sequencer() == lane.sequencer) found.push_back(describe(lane));
    end
    return found;
  endfunction

  virtual protected function real tick();
    real due_ns;
    dvlens_activity::listen();
    due_ns = dvlens_activity::last_progress_ns + period_ns;
    // Times are reals, so the due time may come back a little short.
    if (dvlens_now_ns() < due_ns * (1 - 1.0e-14)) return due_ns;
    bark();
    return dvlens_now_ns() + period_ns;
  endfunction

  local function void bark();
    dvlens_settings::texts_t waits = waiting(), objections = dvlens_phases::objections();
    dvlens_lane lane = blocked_lane();
    uvm_report_object reporter = uvm_root::get();
    string path = "", text = $sformatf("no progress for %.12g ns in phase %s", period_ns, dvlens_phases::current());
    if (lane != null) begin
      uvm_sequence_base seq = lane.running();
      reporter = lane.sequencer;
      path = seq.get_sequence_path();
      text = {text, ": ", seq.get_type_name(), " is blocked"};
    end
    foreach (waits[i]) text = {text, "\n  running ", waits[i]};
    foreach (objections[i]) text = {text, "\n  objection in ", objections[i]};
    reporter.uvm_report_fatal(ID, text, UVM_NONE, "", 0, path);
  endfunction
endclass
