// Metric records. The testbench decides when to sample.

// The values of every histogram since its last sample. Icarus passes no queue to a function, so they are kept here.
string dvlens_observed_names[$];
real dvlens_observed[$], dvlens_window[$];
real dvlens_rated_ns, dvlens_rated_ms;

function automatic void dvlens_metric(input string name, input string mtype, input string json);
  /* verilator no_inline_task */
  if (dvlens_is_on() && dvlens_verdict == "" && json != "") begin
    dvlens_write($sformatf(",\"kind\":\"metric\",\"name\":\"%s\",\"mtype\":\"%s\",\"value\":%s",
                           dvlens_escaped(name), dvlens_escaped(mtype), json));
    dvlens_flush();
  end
endfunction

// `count` is what was counted since the last sample.
function automatic void dvlens_counter(input string name, input longint count);
  dvlens_metric(name, "counter", $sformatf("%0d", count));
endfunction

function automatic void dvlens_gauge(input string name, input real level);
  dvlens_metric(name, "gauge", dvlens_json_number(level));
endfunction

// Adds a value to the next sample of a histogram.
function automatic void dvlens_observe(input string name, input real value);
  if (dvlens_is_on()) begin
    dvlens_observed_names.push_back(name);
    dvlens_observed.push_back(value);
  end
endfunction

// Moves a histogram's values into the window.
function automatic void dvlens_take_window(input string name);
  string owner;
  real value;
  dvlens_window.delete();
  for (int left = dvlens_observed.size(); left > 0; left--) begin
    owner = dvlens_observed_names.pop_front();
    value = dvlens_observed.pop_front();
    if (owner == name) dvlens_window.push_back(value);
    else dvlens_observe(owner, value);
  end
endfunction

// This is a Shell sort, because Icarus has no sort().
function automatic void dvlens_sort_window();
  real value;
  int at;
  for (int gap = dvlens_window.size() / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) begin
    for (int next = gap; next < dvlens_window.size(); next++) begin
      value = dvlens_window[next];
      for (at = next; at >= gap && dvlens_window[at-gap] > value; at -= gap) dvlens_window[at] = dvlens_window[at-gap];
      dvlens_window[at] = value;
    end
    if (gap == 1) break;
  end
endfunction

function automatic string dvlens_percentile(input int percent);
  return $sformatf("\"p%0d\":%s,", percent, dvlens_json_number(dvlens_window[dvlens_window.size()*percent/100]));
endfunction

// Returns a histogram's sample, and empties the histogram.
function automatic string dvlens_take_percentiles(input string name);
  /* verilator no_inline_task */
  dvlens_take_window(name);
  if (dvlens_window.size() == 0) return "{\"n\":0}";
  dvlens_sort_window();
  return $sformatf("{%s%s%s\"n\":%0d}", dvlens_percentile(50), dvlens_percentile(95), dvlens_percentile(99),
                   dvlens_window.size());
endfunction

function automatic void dvlens_histogram(input string name);
  dvlens_metric(name, "histogram", dvlens_take_percentiles(name));
endfunction

// Starts the next sample of `sim_rate` at the current time.
function automatic void dvlens_restart_sim_rate();
  dvlens_rated_ns = dvlens_now_ns();
  dvlens_rated_ms = dvlens_wall_ms();
endfunction

// Samples `sim_rate`, in simulated nanoseconds for each millisecond of wall time, unless either clock stood still.
function automatic void dvlens_sim_rate();
  /* verilator no_inline_task */
  real simulated, wall;
  simulated = dvlens_now_ns() - dvlens_rated_ns;
  wall = dvlens_wall_ms() - dvlens_rated_ms;
  if (simulated > 0 && wall > 0) begin
    dvlens_restart_sim_rate();
    dvlens_metric("sim_rate", "gauge", $sformatf("%.6g", simulated / wall));
  end
endfunction
