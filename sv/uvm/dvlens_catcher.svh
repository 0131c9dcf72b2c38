// The base class of the library's report catchers.
virtual class dvlens_catcher extends uvm_report_catcher;
  function new(string name);
    super.new(name);
  endfunction

  // Prints in UVM's layout, which dvlens reads under any report server, and without adding to UVM's counts.
  static function void announce(string id, string text);
    $display("UVM_INFO @ %0t: reporter [%s] %s", $realtime, id, text);
  endfunction

  // A catcher is also shown the reports that the testbench has silenced.
  protected function bit is_silenced();
    return get_action() == uvm_action'(UVM_NO_ACTION);
  endfunction

  // The path of the sequence that reports, or an empty string.
  protected function string sequence_path();
    // In place of an empty context, UVM gives the reporter's name.
    return get_context() == reporter_name() ? "" : get_context();
  endfunction

  protected function string reporter_name();
    uvm_report_object client = get_client();
    uvm_report_handler handler = client.get_report_handler();
    return handler.get_full_name();
  endfunction

  // The reporter's name, as UVM prints it.
  protected function string comp();
    string reporter = reporter_name(), path = get_context();
    if (path == reporter || path == "") return reporter;
    return {reporter, "@@", path};
  endfunction
endclass
