// Samples the coverage in percent of a covergroup, of any object with get_inst_coverage(), or by default of everything.
class dvlens_coverage_probe #(
    type GROUP = dvlens_all_groups
) extends dvlens_probe;
  local GROUP group;

  function new(string metric_name, GROUP group = null);
    super.new(metric_name, "gauge");
    this.group = group;
  endfunction

  virtual function string sample_json();
    if (group == null) return dvlens_json_number(dvlens_all_groups::get_inst_coverage());
    return dvlens_json_number(group.get_inst_coverage());
  endfunction
endclass
