// The share of each interval, from 0 to 1, in which a sequencer's driver held an item.
class dvlens_occupancy_probe extends dvlens_probe;
  local uvm_sequencer_base sequencer;
  local real sampled_ns, sampled_busy_ns;

  function new(string metric_name, uvm_sequencer_base sequencer);
    super.new(metric_name, "gauge");
    if (sequencer == null) $fatal(1, "dvlens: %s has no sequencer; make the probe in connect_phase", metric_name);
    this.sequencer = sequencer;
  endfunction

  virtual function string sample_json();
    dvlens_lane lane = dvlens_activity::lane_of(sequencer);
    real elapsed = dvlens_now_ns() - sampled_ns, busy = lane.busy_ns() - sampled_busy_ns;
    sampled_ns = dvlens_now_ns();
    sampled_busy_ns = lane.busy_ns();
    if (elapsed <= 0) return "";
    return $sformatf("%.4g", busy / elapsed);
  endfunction
endclass
