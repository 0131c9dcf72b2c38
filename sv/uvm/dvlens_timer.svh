// Periodic work during the run phase, in a process that ends with that phase.
virtual class dvlens_timer;
  // This is later than UVM's default timeout. A timer that waited longer would only keep a dead simulation going.
  localparam real LATEST_NS = 1.0e13;

  protected real period_ns;
  local process waiter;
  local bit is_stopped;

  function new(real period_ns);
    this.period_ns = period_ns;
  endfunction

  // Does the work that is due, and returns when to run again.
  pure virtual protected function real tick();

  function void start();
    fork
      run();
    join_none
  endfunction

  function void stop();
    is_stopped = 1;
    if (waiter != null) waiter.kill();
    waiter = null;
  endfunction

  local task run();
    real due_ns = dvlens_now_ns() + period_ns;
    waiter = process::self();
    while (!is_stopped && due_ns < LATEST_NS) begin
      realtime was = $realtime;
      real delay = (due_ns - dvlens_now_ns()) * 1.0e-9 * 1s;
      if (delay > 0) #(delay);
      // The wait was shorter than this package's precision.
      if ($realtime == was) #1;
      dvlens_random_guard::hold();
      due_ns = tick();
      dvlens_random_guard::restore();
    end
    waiter = null;
  endtask
endclass
