//! Writes the file that gives a testbench a recorder for every port of its design and a driver for every input.
//!
//! A driver is a `force`, which the tape switches on. Two things cannot be forced, and are assigned at every step of
//! the replay instead, before any clock of that step is seen:
//!
//! - Part of a variable, on Icarus. The design is then kept from the testbench's own values by a force on its port.
//! - What Verilator gives a class that reads through a virtual interface, which is the value beneath the force.

use std::fmt::Write;
use std::path::Path;

use crate::base::recording::bench;
use crate::base::recording::tape::{MAX_WIDTH, TapeChannel};
use crate::base::time::Timescale;
use crate::replay::simulate::player;
use crate::replay::{Plan, verilog};
use crate::rtl::{BitSlice, WiredPort, Wiring, spelled_path};
use crate::wave::{Direction, dotted_path};

/// How the file starts.
pub const HEADING: &str = "// Made by dvlens";
const MODULE: &str = "w2s_inject";
/// Verilator's lint warnings about forcing signals from outside, and about the style of generated code.
const LINTS: &str = "ASSIGNIN BLKANDNBLK BLKSEQ CONTASSREG DECLFILENAME ENUMVALUE IGNOREDRETURN INITIALDLY MULTIDRIVEN \
                     PROCASSINIT PROCASSWIRE SYNCASYNCNET TIMESCALEMOD UNUSED VARHIDDEN ZERODLY";

impl WiredPort {
    /// The expression in the testbench that a replay drives for this port.
    pub fn target(&self) -> Option<String> {
        let slices: Vec<_> = self.origins.iter().rev().map(select).collect();
        match slices.as_slice() {
            [] => (self.direction == Direction::Inout && !self.own.is_writable).then(|| select(&self.own)),
            [only] => Some(only.clone()),
            _ => Some(format!("{{{}}}", slices.join(", "))),
        }
    }

    pub(crate) fn described(&self) -> bench::RecordedPort {
        let (name, connection) = (self.name.clone(), self.target().unwrap_or_default());
        bench::RecordedPort { name, direction: self.direction, width: self.own.width, connection }
    }
}

fn bits(low: u32, width: u32) -> String {
    if width == 1 { format!("[{low}]") } else { format!("[{}:{low}]", low + width - 1) }
}

fn select(slice: &BitSlice) -> String {
    let (left, right) = slice.range;
    let index = |bit: u32| if left < right { right - i64::from(bit) } else { right + i64::from(bit) };
    match slice.width {
        all if all == slice.signal_width => slice.signal.clone(),
        1 => format!("{}[{}]", slice.signal, index(slice.low)),
        width => format!("{}[{}:{}]", slice.signal, index(slice.low + width - 1), index(slice.low)),
    }
}

/// Builds the wiring from a plan, for a testbench that dvlens cannot read. A port is driven at its `target` if that
/// is one whole signal, and otherwise at the port itself.
pub fn wiring_of_plan(plan: &Plan, instance: &str, precision: Timescale) -> Wiring {
    let instance = dotted_path(instance);
    // The other ports are reported by `Plan::faults`.
    let sound = plan.ports.iter().filter(|port| verilog::can_name(&port.name) && (1..=MAX_WIDTH).contains(&port.width));
    let (vectors, reals): (Vec<_>, Vec<_>) = sound.partition(|port| !port.real);
    let wired = |port: &crate::replay::Port| {
        let whole = |path: &str, is_in_interface| BitSlice {
            signal: spelled_path(path),
            signal_width: port.width,
            range: (i64::from(port.width) - 1, 0),
            low: 0,
            width: port.width,
            is_element: false,
            is_writable: false,
            is_in_interface,
        };
        let own = whole(&format!("{instance}.{}", port.name), false);
        let target = port.target.as_deref().map(str::trim);
        let target = target.filter(|target| verilog::can_name(target) && !target.contains(['{', ':', '\\']));
        let origin = target.map_or(own.clone(), |target| whole(target, true));
        let origins = if port.direction == Direction::Input { vec![origin] } else { Vec::new() };
        WiredPort { name: port.name.clone(), direction: port.direction, own, origins }
    };
    Wiring {
        instance: instance.clone(),
        module: plan.design.module.clone().unwrap_or_default(),
        precision: Some(verilog::unit_for(precision)),
        ports: vectors.into_iter().map(wired).collect(),
        left_out: reals.into_iter().map(|port| port.name.clone()).collect(),
    }
}

/// The text of the drivers, by where it goes.
#[derive(Default)]
struct DriverText {
    declarations: String,
    forces: String,
    /// Statements for each step: those that every simulator needs, and those for Verilator.
    refreshes: String,
    verilator_refreshes: String,
    stages: String,
    /// Items for the other simulators.
    wires: String,
}

impl DriverText {
    fn add(&mut self, channel: usize, port: &WiredPort) {
        let (value, width) = (player::value(channel), port.own.width);
        if port.direction == Direction::Inout {
            _ = writeln!(
                self.wires,
                "  assign (weak0, weak1) {} = replaying && enabled[{channel}] ? {value} : 'z;",
                port.own.signal
            );
            return;
        }
        let mut low = 0;
        for (index, slice) in port.origins.iter().enumerate() {
            let source = if slice.width == width { value.clone() } else { value.clone() + &bits(low, slice.width) };
            low += slice.width;
            if can_force(slice) {
                self.force(channel, &format!("{channel}_{index}"), slice, &source);
            }
            let refresh = format!("      if (enabled[{channel}]) {}\n", assignment(slice, &source));
            if slice.is_writable && !can_force(slice) {
                self.refreshes += &refresh;
            } else if slice.is_in_interface {
                self.verilator_refreshes += &refresh;
            }
        }
        if !port.origins.iter().all(can_force) {
            self.force(channel, &format!("{channel}_port"), &port.own, &value);
        }
    }

    /// Icarus follows the right side of a force only if it is a plain name. On Verilator that name changes after the
    /// refreshes.
    fn force(&mut self, channel: usize, suffix: &str, slice: &BitSlice, source: &str) {
        _ = writeln!(self.declarations, "  logic {}forced_{suffix};", verilog::range(slice.width));
        _ = writeln!(self.stages, "      forced_{suffix} = {source};");
        _ = writeln!(self.wires, "  assign forced_{suffix} = {source};");
        _ = writeln!(self.forces, "    if (enabled[{channel}]) force {} = forced_{suffix};", slice.signal);
    }
}

fn can_force(slice: &BitSlice) -> bool {
    slice.width == slice.signal_width && !slice.is_element
}

/// A slice is assigned through a plain vector, whatever the signal's own type and numbering.
fn assignment(slice: &BitSlice, source: &str) -> String {
    let BitSlice { signal, signal_width, low, width, .. } = slice;
    if width == signal_width {
        return format!("{{{signal}}} = {source};");
    }
    let (range, select) = (verilog::range(*signal_width), bits(*low, *width));
    format!("begin logic {range}all; all = {signal}; all{select} = {source}; {{{signal}}} = all; end")
}

/// The module items that tell the recorder when the processes that an edge woke have read their inputs; see
/// `base::recording::order`. `sampled` lists the ports themselves, because the net that joins them could lag.
fn round_reporter(ports: &[WiredPort], sampled: &str) -> String {
    let clocks = ports.iter().filter(|port| port.described().may_be_clock());
    let clocks: Vec<_> = clocks.map(|port| port.own.signal.as_str()).collect();
    let (range, list) = (verilog::range(clocks.len() as u32), clocks.join(", "));
    if clocks.is_empty() {
        return String::new();
    }
    format!(
        r#"
`ifdef __ICARUS__
  initial if (is_recording) forever @({list}) #0 $dvlens_w2s_end_round;
`elsif VERILATOR
  import "DPI-C" function void dvlens_w2s_end_round(longint now, logic [WIDTH-1:0] values);
  wire {range}one_bit_inputs = is_recording ? {{{list}}} : '0;
  always @(one_bit_inputs) if (is_recording) dvlens_w2s_end_round($time, {{
    {sampled}
  }});
`endif
"#
    )
}

/// Returns `None` if the design has no input that could be driven. `dvlens` is the program to run if none is on PATH.
pub fn injector(wiring: &Wiring, dvlens: &Path) -> Option<String> {
    let Wiring { instance, module, precision, ports, left_out } = wiring;
    let driven: Vec<_> = ports.iter().filter(|port| port.target().is_some()).collect();
    let channel = |port: &&WiredPort| TapeChannel { name: port.name.clone(), width: port.own.width };
    let channels: Vec<_> = driven.iter().map(channel).collect();
    let player = (!channels.is_empty()).then(|| player::items(&channels, *precision))?;
    let mut drivers = DriverText::default();
    driven.iter().enumerate().for_each(|(channel, port)| drivers.add(channel, port));
    let DriverText { declarations, forces, refreshes, verilator_refreshes, stages, wires } = drivers;
    let values = (0..channels.len()).map(player::value).collect::<Vec<_>>().join(", ");
    let other_refreshes = match refreshes.as_str() {
        "" => String::new(),
        _ => format!("  initial\n    while (replaying) begin\n{refreshes}      @({values});\n    end\n"),
    };

    let parts =
        [instance.clone(), module.clone()].into_iter().chain(ports.iter().map(|port| port.described().to_string()));
    let bench = verilog::string(&parts.chain(left_out.iter().cloned()).collect::<Vec<_>>().join(bench::SEPARATOR));
    let mut signals: Vec<_> = ports.iter().map(|port| port.own.signal.as_str()).collect();
    let watched = signals.join(",\n      ");
    signals.reverse();
    let sampled = signals.join(",\n    ");
    let width: u32 = ports.iter().map(|port| port.own.width).sum();
    let round_reporter = round_reporter(ports, &sampled);
    let program = verilog::string(&dvlens.to_string_lossy());
    let lints: String = LINTS.split(' ').map(|lint| format!("/* verilator lint_off {lint} */\n")).collect();
    let (top, named) = (spelled_path(instance.split('.').next()?), verilog::comment(instance));
    Some(format!(
        r#"{HEADING} to record and replay the ports of {named}.
// Compile it after the testbench. Make it again when those ports or their wiring change.
`ifndef W2S_PLANNING
/* verilator lint_save */
{lints}`include "replay/w2s_pkg.sv"

module {MODULE};
{player}
  /* verilator tracing_off */
  localparam string PROGRAM = {program};
  localparam string BENCH = {bench};
`ifdef __ICARUS__
  task watch_ports();
    $dvlens_w2s_watch(
      {watched});
  endtask
`else
  localparam int WIDTH = {width};
  wire [WIDTH-1:0] ports = {{
    {sampled}
  }};
`endif

  `include "replay/w2s_session.svh"
{round_reporter}
{declarations}
  task automatic take_over();
{forces}  endtask

`ifdef VERILATOR
  task automatic refresh();
    begin
{refreshes}{verilator_refreshes}{stages}    end
  endtask

  initial
    if (replaying) begin
      refresh();
      take_over();
      forever @({values}) refresh();
    end
`else
{wires}
  initial if (replaying) take_over();
{other_refreshes}`endif
  /* verilator tracing_on */
endmodule

// Icarus has no bind, and makes the module a second top.
`ifndef __ICARUS__
bind {top} {MODULE} {MODULE} ();
`endif

`ifdef W2S_TEST
`include "replay/w2s_test.svh"
`endif
/* verilator lint_restore */
`endif
"#
    ))
}
