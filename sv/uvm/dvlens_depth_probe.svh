// Samples the depth of a queue, as the testbench last set it.
class dvlens_depth_probe extends dvlens_probe;
  local int depth;

  function new(string metric_name);
    super.new(metric_name, "gauge");
  endfunction

  function void set(int now);
    depth = now;
  endfunction

  virtual function string sample_json();
    return $sformatf("%0d", depth);
  endfunction
endclass
