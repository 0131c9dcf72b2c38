// Writes the sidecar from any SystemVerilog testbench. It keeps to what Icarus compiles: no classes, no DPI there.
//
// It sets no time unit, because that could change the precision of the simulation or the unit of the files after it.
/* verilator lint_off TIMESCALEMOD */
package dvlens_pkg;
  `include "plain/json.svh"
  `include "plain/clocks.svh"
  `include "plain/sidecar.svh"
  `include "plain/messages.svh"
  `include "plain/metrics.svh"
endpackage
/* verilator lint_on TIMESCALEMOD */
