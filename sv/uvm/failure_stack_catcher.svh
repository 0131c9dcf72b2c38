// Gathers the fields of the failure record, at the first error that no catcher or waiver has demoted.
class failure_stack_catcher extends dvlens_catcher;
  // Globs for the names of third-party components, such as a commercial VIP.
  static string library_roots[$];
  static dvlens_dut_state dut_state;

  function new();
    super.new("failure_stack_catcher");
  endfunction

  virtual function action_e catch();
    if (dvlens_errors > 0 || get_severity() < UVM_ERROR || is_silenced()) return THROW;
    dvlens_random_guard::hold();
    dvlens_session::start();
    capture();
    dvlens_random_guard::restore();
    return THROW;
  endfunction

  // `path` with its indices masked, and cut after the first library root in it.
  static function string masked(string path);
    string kept = "", name = "";
    bit in_index = 0;
    for (int i = 0; i <= path.len(); i++) begin
      if (i == path.len() || (path[i] == "." && !in_index)) begin
        foreach (library_roots[k]) if (dvlens_glob_matches(library_roots[k], name)) return kept;
        if (i < path.len()) kept = {kept, "."};
        name = "";
      end else if (path[i] == "[" || in_index) begin
        if (!in_index) kept = {kept, "[*]"};
        in_index = path[i] != "]";
      end else begin
        name = {name, path.substr(i, i)};
        kept = {kept, path.substr(i, i)};
      end
    end
    return kept;
  endfunction

  local static function string list_field(string name, dvlens_settings::texts_t texts);
    string list = "";
    foreach (texts[i]) list = dvlens_json_append(list, dvlens_json_text(texts[i]));
    return dvlens_json_field(name, {"[", list, "]"});
  endfunction

  local function void capture();
    bit is_hang = get_id() == dvlens_watchdog::ID || get_id() == "PH_TIMEOUT";
    dvlens_lane lane;
    uvm_sequence_base seq = null;
    string fields = dvlens_text_field("masked_comp", masked(reporter_name()));
    dvlens_activity::listen();
    if (is_hang) lane = dvlens_watchdog::blocked_lane();
    else lane = nearest_lane();
    if (sequence_path() != "") seq = reporting_sequence();
    if (seq == null && lane != null) seq = lane.running();

    dvlens_set_phase(dvlens_phases::current());
    dvlens_sequences.delete();
    if (seq != null && seq.get_sequencer() != null) begin
      uvm_sequencer_base sequencer = seq.get_sequencer();
      fields = {fields, dvlens_text_field("sequencer", sequencer.get_full_name())};
    end
    for (; seq != null; seq = seq.get_parent_sequence()) dvlens_sequences.push_front(seq.get_type_name());
    if (library_roots.size() > 0) fields = {fields, list_field("library_roots", library_roots)};
    if (is_hang) begin
      fields = {fields, list_field("waiting", dvlens_watchdog::waiting())};
      fields = {fields, list_field("objections", dvlens_phases::objections())};
    end
    if (dut_state != null) fields = {fields, dvlens_object_field("dut", dut_state.dut_fields())};
    dvlens_failure_fields = fields;
  endfunction

  // A catcher's client is the sequencer, or the root for a virtual sequence that has none.
  local function uvm_sequence_base reporting_sequence();
    foreach (dvlens_activity::lanes[i]) begin
      uvm_sequence_base seq = dvlens_activity::lanes[i].find(sequence_path());
      if (seq != null && seq.uvm_get_report_object() == get_client()) return seq;
    end
    return null;
  endfunction

  // Climbs from the reporter to a component with sequencers under it, and takes the last of those to be active.
  local function dvlens_lane nearest_lane();
    uvm_component around;
    if (!$cast(around, get_client())) around = uvm_root::get();
    for (; around != null; around = around.get_parent()) begin
      dvlens_lane nearest = null;
      bit has_lanes = 0;
      foreach (dvlens_activity::lanes[i]) begin
        dvlens_lane lane = dvlens_activity::lanes[i];
        if (!holds(around, lane.sequencer)) continue;
        has_lanes = 1;
        if (lane.running() != null && (nearest == null || lane.turn > nearest.turn)) nearest = lane;
      end
      if (has_lanes) return nearest;
    end
    return null;
  endfunction

  local static function bit holds(uvm_component outer, uvm_component inner);
    while (inner != null && inner != outer) inner = inner.get_parent();
    return inner != null;
  endfunction
endclass
