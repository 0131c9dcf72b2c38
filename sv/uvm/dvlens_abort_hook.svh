// Is notified of a fatal or of reaching the quit count, after which no further phase runs.
`ifdef UVM_VERSION
class dvlens_abort_hook extends uvm_run_test_callback;
  function new();
    super.new("dvlens_abort_hook");
    void'(uvm_run_test_callback::add(this));
  endfunction
`else
// UVM 1.2 notifies only components, in the order of their names.
class dvlens_abort_hook extends uvm_component;
  function new();
    super.new("zz_dvlens", null);
  endfunction
`endif

  virtual function void pre_abort();
    dvlens_session::abort();
  endfunction
endclass
