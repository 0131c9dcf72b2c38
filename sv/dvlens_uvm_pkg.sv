// Gives a UVM testbench a sidecar, and filters its reports. Import it anywhere; plusargs turn it on.
//
// It consists of callbacks, so it adds nothing to the component tree (except one component on UVM 1.2), and does not
// replace the report server. Like dvlens_pkg, it sets no time unit.

`ifndef uvm_info
`include "uvm_macros.svh"
`endif

// SystemVerilog has no directive for an error, but every compiler names a file that it cannot find.
`ifdef UVM_MAJOR_VERSION_1_0
`define DVLENS_UVM_IS_TOO_OLD
`elsif UVM_MAJOR_VERSION_1_1
`define DVLENS_UVM_IS_TOO_OLD
`endif

`ifdef DVLENS_UVM_IS_TOO_OLD
`include "dvlens_uvm_pkg needs UVM 1.2 or later. Leave it out: dvlens still reads the logs of UVM 1.1"
`else

/* verilator lint_off TIMESCALEMOD */
/* verilator tracing_off */
package dvlens_uvm_pkg;
  import uvm_pkg::*;
  import dvlens_pkg::*;

  import "DPI-C" function bit dvlens_glob_matches(input string glob, input string name);

  typedef class dvlens_session;

  `include "uvm/dvlens_settings.svh"
  `include "uvm/dvlens_random_guard.svh"
  `include "uvm/dvlens_phases.svh"
  `include "uvm/dvlens_lane.svh"
`ifndef UVM_VERSION
  `include "uvm/dvlens_sequencer_events.svh"
`endif
  `include "uvm/dvlens_activity.svh"
  `include "uvm/dvlens_trace_ids.svh"
  `include "uvm/dvlens_trace.svh"
  `include "uvm/dvlens_timer.svh"
  `include "uvm/dvlens_watchdog.svh"

  `include "uvm/metrics_probe.svh"
  `include "uvm/tb_metrics_collector.svh"
  `include "uvm/dvlens_probe.svh"
  `include "uvm/dvlens_throughput_probe.svh"
  `include "uvm/dvlens_depth_probe.svh"
  `include "uvm/dvlens_latency_probe.svh"
  `include "uvm/dvlens_occupancy_probe.svh"
  `include "uvm/dvlens_all_groups.svh"
  `include "uvm/dvlens_coverage_probe.svh"
  `include "uvm/dvlens_error_probe.svh"

  `include "uvm/dvlens_catcher.svh"
  `include "uvm/dvlens_order_catcher.svh"
  `include "uvm/dvlens_waiver_catcher.svh"
  `include "uvm/dvlens_dut_state.svh"
  `include "uvm/failure_stack_catcher.svh"
  `include "uvm/dvlens_tally.svh"
  `include "uvm/dvlens_report_files.svh"
  `include "uvm/dvlens_report_catcher.svh"

  `include "uvm/dvlens_abort_hook.svh"
  `include "uvm/dvlens_session.svh"
endpackage
/* verilator tracing_on */
/* verilator lint_on TIMESCALEMOD */

`endif
