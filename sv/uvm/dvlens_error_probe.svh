// Counts errors and fatals, as `errors`. The library makes it.
class dvlens_error_probe extends dvlens_probe;
  local int sampled;

  function new();
    super.new("errors", "counter");
  endfunction

  virtual function string sample_json();
    string value = $sformatf("%0d", dvlens_errors - sampled);
    sampled = dvlens_errors;
    return value;
  endfunction
endclass
