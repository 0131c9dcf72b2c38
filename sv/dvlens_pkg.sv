// Writes the sidecar from any SystemVerilog testbench. It keeps to what Icarus compiles: no classes, no DPI there.
//
// It sets no time unit, because that could change the precision of the simulation or the unit of the files after it.
// Its variables stay out of waveforms, where they would differ between any two runs.
//
// Unless told not to, Verilator copies a function into each call, which here makes megabytes of C++ for every message.
// It objects to the package's variables in a function that is not copied, but no logic depends on those.
/* verilator lint_off TIMESCALEMOD */
/* verilator lint_off IMPURE */
/* verilator tracing_off */
package dvlens_pkg;
  `include "plain/json.svh"
  `include "plain/clocks.svh"
  `include "plain/sidecar.svh"
  `include "plain/messages.svh"
  `include "plain/metrics.svh"
endpackage
/* verilator tracing_on */
/* verilator lint_on IMPURE */
/* verilator lint_on TIMESCALEMOD */
