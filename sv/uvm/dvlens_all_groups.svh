// Stands for all covergroups at once.
class dvlens_all_groups;
  static function real get_inst_coverage();
`ifdef VERILATOR
    $fatal(1, "dvlens: Verilator has no $get_coverage; give dvlens_coverage_probe a covergroup");
    return 0;
`else
    return $get_coverage();
`endif
  endfunction
endclass
