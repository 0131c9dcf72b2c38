// The percentiles of the latencies in each interval.
class dvlens_latency_probe extends dvlens_probe;
  function new(string metric_name);
    super.new(metric_name, "histogram");
  endfunction

  function void add(real latency);
    dvlens_observe(name(), latency);
  endfunction

  virtual function string sample_json();
    return dvlens_take_percentiles(name());
  endfunction
endclass
