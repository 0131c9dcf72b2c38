// The base class of the built-in probes. Creating a probe registers it.
virtual class dvlens_probe implements metrics_probe;
  local string metric_name, metric_type;

  function new(string metric_name, string metric_type);
    this.metric_name = metric_name;
    this.metric_type = metric_type;
    tb_metrics_collector::register_probe(this);
  endfunction

  virtual function string name();
    return metric_name;
  endfunction

  virtual function string mtype();
    return metric_type;
  endfunction

  pure virtual function string sample_json();
endclass
