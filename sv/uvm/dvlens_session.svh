// Installs the library during package initialisation, and controls it through the run. It does nothing without a
// plusarg.
class dvlens_session;
  static bit is_ending;

  local static dvlens_report_catcher reports;
  local static dvlens_waiver_catcher waivers;
  local static dvlens_timer timers[$];
  local static bit has_started, is_sampling;

  // UVM registers these as well, but Verilator may initialise this class before UVM's.
  `uvm_register_cb(uvm_report_object, uvm_report_catcher)
  `uvm_register_cb(uvm_phase, uvm_phase_cb)

  local static bit is_installed = install();

  local static function bit install();
    dvlens_order_catcher catchers;
    dvlens_abort_hook abort_hook;
    dvlens_phases phases;
    if (!$test$plusargs("DVLENS_")) return 0;
    dvlens_random_guard::hold();
    dvlens_trace::is_on = dvlens_is_on() && !$test$plusargs("DVLENS_NO_TRACE");
    catchers = new;
    if ($test$plusargs("DVLENS_WAIVERS")) begin
      waivers = new(dvlens_plusarg("DVLENS_WAIVERS"));
      catchers.add(waivers);
    end
    if (dvlens_is_on()) begin
      failure_stack_catcher failure = new;
      catchers.add(failure);
    end
    reports = new;
    catchers.add(reports);
    phases = new;
    uvm_phase_cb_pool::add(null, phases);
    abort_hook = new;
    dvlens_random_guard::restore();
    return 1;
  endfunction

  // Writes the header, once the test has been made or an error cannot wait for that.
  static function void start();
    uvm_root root = uvm_root::get();
    dvlens_settings::texts_t fields = dvlens_settings::every("DVLENS_FIELD");
    dvlens_settings::texts_t roots = dvlens_settings::every("DVLENS_LIBRARY_ROOT");
    string test = dvlens_plusarg("UVM_TESTNAME"), name, value;
    if (has_started) return;
    has_started = 1;
    if (test == "" && root.has_child("uvm_test_top")) begin
      uvm_component top = root.get_child("uvm_test_top");
      test = top.get_type_name();
    end
    foreach (roots[i]) failure_stack_catcher::library_roots.push_back(roots[i]);
    dvlens_describe_run(dvlens_text_field("uvm_version", uvm_revision_string()));
    foreach (fields[i]) begin
      dvlens_settings::split("DVLENS_FIELD", fields[i], name, value);
      dvlens_describe_run(dvlens_text_field(name, value));
    end
    dvlens_start(test, dvlens_settings::seed(), dvlens_settings::tool_version());
  endfunction

  static function void phase_started(string name);
    if (name == "build") begin
      dvlens_error_probe errors = new;
      start();
      dvlens_activity::listen();
    end
    if (name == "run") start_timers();
    if (name == "extract") take_last_sample();
  endfunction

  static function void phase_ended(string name);
    if (name == "run") begin
      foreach (timers[i]) timers[i].stop();
      foreach (dvlens_activity::lanes[i]) dvlens_activity::lanes[i].clear();
    end
    if (name == "final") finish("pass");
  endfunction

  static function void abort();
    dvlens_random_guard::hold();
    start();
    take_last_sample();
    finish("incomplete");
    dvlens_random_guard::restore();
  endfunction

  local static function void start_timers();
    real interval_ns = dvlens_settings::number("metrics_interval_ns", 1000);
    real patience_ns = dvlens_settings::number("DVLENS_WATCHDOG_NS", 0);
`ifndef UVM_VERSION
    dvlens_sequencer_events::find_sequencers(uvm_root::get());
`endif
    dvlens_restart_sim_rate();
    dvlens_activity::progress();
    is_sampling = dvlens_is_on();
    if (is_sampling && interval_ns > 0) begin
      tb_metrics_collector collector = new(interval_ns);
      timers.push_back(collector);
    end
    if (patience_ns > 0) begin
      dvlens_watchdog watchdog = new(patience_ns);
      timers.push_back(watchdog);
    end
    foreach (timers[i]) timers[i].start();
  endfunction

  // Before the run phase, a probe may not be ready to be sampled.
  local static function void take_last_sample();
    if (is_sampling) void'(tb_metrics_collector::sample());
    is_sampling = 0;
  endfunction

  // The server may count errors that no catcher was shown.
  local static function void finish(string verdict_without_errors);
    uvm_report_server server = uvm_report_server::get_server();
    int errors = server.get_severity_count(UVM_ERROR) + server.get_severity_count(UVM_FATAL);
    string verdict = verdict_without_errors;
    if (is_ending) return;
    is_ending = 1;
    if (errors > 0 || reports.tally.errors() > 0 || dvlens_errors > 0) verdict = "fail";
    dvlens_phases::close_all();
    if (waivers != null) waivers.summarise();
    if (waivers != null || $test$plusargs("DVLENS_SUMMARY") || $test$plusargs("DVLENS_MAX_REPEATS"))
      dvlens_catcher::announce("DVLENS/SUMMARY",
                               {"UVM reports by id", reports.tally.rows(), "\n  | verdict: ", verdict});
    dvlens_write_end(verdict, reports.tally.fields());
  endfunction
endclass
