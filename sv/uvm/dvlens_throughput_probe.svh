// Counts completions.
class dvlens_throughput_probe extends dvlens_probe;
  local longint counted;

  function new(string metric_name);
    super.new(metric_name, "counter");
  endfunction

  function void count(int more = 1);
    counted += longint'(more);
  endfunction

  virtual function string sample_json();
    string value = $sformatf("%0d", counted);
    counted = 0;
    return value;
  endfunction
endclass
