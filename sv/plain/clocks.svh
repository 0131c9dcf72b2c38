// Simulated time and wall time.

`ifndef DVLENS_NO_PLUG_IN
`ifndef __ICARUS__
import "DPI-C" function longint dvlens_wall_ns();
`endif
`endif

// The package's time unit is whatever it inherits. One second can be written in any of them.
function automatic real dvlens_now_ns();
  real now;
`ifdef __ICARUS__
  // In a package, Icarus scales $realtime only where it is printed.
  string printed;
  printed = $sformatf("%.17g", $realtime);
  if ($sscanf(printed, "%f", now) != 1) now = 0;
`else
  now = $realtime;
`endif
  return now / 1s * 1.0e9;
endfunction

// Returns a negative number if there is no wall clock.
function automatic real dvlens_wall_ms();
`ifdef DVLENS_NO_PLUG_IN
  return -1;
`elsif __ICARUS__
  return $dvlens_wall_ns / 1.0e6;
`else
  return dvlens_wall_ns() / 1.0e6;
`endif
endfunction

function automatic string dvlens_wall_field(input real since_ms);
  if (since_ms < 0) return "";
  return $sformatf(",\"wall_ms\":%.3f", dvlens_wall_ms() - since_ms);
endfunction
