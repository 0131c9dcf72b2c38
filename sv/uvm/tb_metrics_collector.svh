// Samples `sim_rate` and every probe at an interval. The library makes the only one.
class tb_metrics_collector extends dvlens_timer;
  // With nothing else to do, a simulator jumps to UVM's timeout, and samples at every interval on the way would never
  // end. So after this many in which nothing happens, each waits a further hundredth of the silence.
  localparam real PATIENCE = 10_000, THINNING = 100;

  local static metrics_probe probes[$];
  // The time since anything last happened, in intervals.
  local real silence;
  local longint signs_of_life;
  local string last_values;

  function new(real interval_ns);
    super.new(interval_ns);
  endfunction

  static function void register_probe(metrics_probe probe);
    if (probe == null) $fatal(1, "dvlens: register_probe was given a null probe");
    probes.push_back(probe);
  endfunction

  // Returns the probes' values.
  static function string sample();
    string values = "";
    foreach (probes[i]) begin
      metrics_probe probe = probes[i];
      string value = probe.sample_json();
      dvlens_metric(probe.name(), probe.mtype(), value);
      values = {values, value, ","};
    end
    dvlens_sim_rate();
    return values;
  endfunction

  virtual protected function real tick();
    real step;
    string values;
    dvlens_activity::listen();
    values = sample();
    if (values != last_values || signs_of_life != dvlens_activity::signs_of_life) silence = 0;
    last_values = values;
    signs_of_life = dvlens_activity::signs_of_life;
    step = silence < PATIENCE ? 1 : $floor(silence / THINNING);
    silence += step;
    return ($floor(dvlens_now_ns() / period_ns + 0.5) + step) * period_ns;
  endfunction
endclass
