//! Writes a self-checking testbench that plays a script without the plug-in.

use std::fmt::Write as _;
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use super::plan::unplanned_ports;
use super::simulate::harness::{self, Connection};
use super::verilog::{self, identifier, literal};
use super::{
    Doubt, Guard, LogicStates, Plan, Port, RecordedPorts, ReplayError, ReplayOutput, ReplayVerdict, Script,
    TargetSimulation,
};
use crate::base::recording::tape::TapeReader;
use crate::base::text::counted;
use crate::base::time::Timescale;
use crate::base::vector::Vector;
use crate::io::{Progress, replace, replace_with};
use crate::wave::Direction;

/// How the testbench starts.
pub(super) const HEADING: &str = "// Replays ";
/// How a wait starts in the testbench's data file. The first row is always a wait.
pub(super) const WAIT_ROW: &str = "-1 ";
/// Verilator takes minutes to compile many more statements than this.
const MAX_INLINE_STEPS: usize = 5000;

/// Whether the exported testbench compares the outputs with the script's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checking {
    Nothing,
    /// The script is a recording, and the testbench fails unless it can prove the design equivalent to that.
    Equivalence,
    /// The script has the outputs of a good build.
    Outputs,
}

/// One thing that the testbench does.
#[derive(Clone, Copy)]
enum TestbenchStep<'a> {
    /// Gives a variable its first value.
    Start(usize, &'a Vector),
    /// Checks the outputs and waits this many ticks. With 0, it only lets earlier assignments take effect.
    Wait(u64),
    Set(usize, &'a Vector),
}

/// Each port has three variables, numbered in this order: what drives it, what it should be, and which bits count.
const PREFIXES: [&str; 3] = ["tb_drive_", "tb_want_", "tb_care_"];

struct TestbenchWriter<'a> {
    script: &'a Script<'a>,
    ports: &'a [Port],
    checking: Checking,
    tick: Timescale,
}

/// Writes the testbench. A long one reads its values from a data file, whose path is returned.
///
/// The plan must be valid, and `recording` must hold its ports.
pub fn export(
    plan: &Plan,
    recording: &RecordedPorts,
    path: &Path,
    progress: &Progress,
) -> Result<Option<PathBuf>, ReplayError> {
    let mut plan = plan.clone();
    if plan.design.names_rtl() && plan.design.module.is_some() {
        match unplanned_ports::ports_in_rtl(&plan, progress) {
            Ok(ports) => plan.note_design_ports(&ports),
            Err(cancelled @ ReplayError::Cancelled(_)) => return Err(cancelled),
            // A plan can be exported on a machine that does not have its RTL.
            Err(_) => {}
        }
    }
    let script = Script::new(&plan, recording, progress)?;
    // A fragment leaves the design in other states than it had, so the recorded outputs do not apply to it.
    let checking = if script.is_fragment() || plan.inputs_only { Checking::Nothing } else { Checking::Equivalence };
    export_inline_up_to(MAX_INLINE_STEPS, &script, checking, path)
}

pub(super) fn export_inline_up_to(
    max_steps: usize,
    script: &Script,
    checking: Checking,
    path: &Path,
) -> Result<Option<PathBuf>, ReplayError> {
    let guard = Guard::of(script.plan);
    guard.allow(path, ReplayOutput::Testbench)?;
    let writer =
        TestbenchWriter { script, ports: &script.plan.ports, checking, tick: verilog::unit_for(script.tick()) };
    let (mut declarations, mut statements, mut count) = (String::new(), String::from("\n   "), 0);
    writer.each_step(|step| {
        count += 1;
        _ = match step {
            TestbenchStep::Start(variable, value) => {
                let (range, name) = (verilog::range(value.width()), writer.variable(variable));
                writeln!(declarations, "  logic {range}{name} = {};", literal(value))
            }
            _ if count > max_steps => Ok(()),
            TestbenchStep::Wait(0) => write!(statements, " tb_settle;"),
            TestbenchStep::Wait(ticks) => {
                write!(statements, "\n    tb_wait({}{ticks});", if ticks >> 31 > 0 { "64'd" } else { "" })
            }
            TestbenchStep::Set(variable, value) => {
                write!(statements, " {} <= {};", writer.variable(variable), literal(value))
            }
        };
        Ok(())
    })?;
    let data = (count > max_steps).then(|| path.with_added_extension("data"));
    if let Some(data) = &data {
        guard.allow(data, ReplayOutput::Values)?;
        let write = |file: &mut dyn Write| {
            writer.each_step(|step| match step {
                TestbenchStep::Start(..) => Ok(()),
                TestbenchStep::Wait(ticks) => writeln!(file, "{WAIT_ROW}{ticks:b}"),
                TestbenchStep::Set(variable, value) => writeln!(file, "{variable} {}", value.digits()),
            })
        };
        replace_with(data, write).map_err(ReplayError::at(data))?;
        statements = writer.data_reader(data);
    }
    replace(path, writer.text(&declarations, &statements)?.as_bytes()).map_err(ReplayError::at(path))?;
    Ok(data)
}

impl TestbenchWriter<'_> {
    fn checked(&self) -> impl Iterator<Item = usize> {
        let is_checked = |port: &Port| port.direction != Direction::Input && port.recorded.is_some();
        (0..self.ports.len()).filter(move |&port| self.checking != Checking::Nothing && is_checked(&self.ports[port]))
    }

    /// A port's own name, unless that needs escaping or could be one of the testbench's.
    fn net(&self, port: usize) -> String {
        let name = &self.ports[port].name;
        let is_free = name != "dut" && !name.starts_with("tb_") && identifier(name) == *name;
        if is_free { name.clone() } else { format!("tb_port_{port}") }
    }

    fn variable(&self, number: usize) -> String {
        let (port, prefix) = (number / PREFIXES.len(), PREFIXES[number % PREFIXES.len()]);
        format!("{}{}", if self.ports[port].direction == Direction::Input { "" } else { prefix }, self.net(port))
    }

    fn ticks(&self, own: u64) -> u64 {
        self.tick.ticks(self.script.tick().time(own))
    }

    /// Visits the tape's steps, with the changes of the expected outputs between them.
    fn each_step(&self, mut visit: impl FnMut(TestbenchStep) -> io::Result<()>) -> io::Result<()> {
        let mut spool = io::BufWriter::new(tempfile::tempfile()?);
        self.script.write_tape(TargetSimulation { states: LogicStates::Four, tick: self.tick }, &mut spool)?;
        spool.rewind()?;
        let (_, mut tape) = TapeReader::open(BufReader::new(spool.into_inner()?))?;
        let drivers: Vec<_> = self.script.plan.driven().map(|(port, _)| port * PREFIXES.len()).collect();
        tape.advance()?;
        drivers.iter().zip(&tape.values).try_for_each(|(&driver, value)| visit(TestbenchStep::Start(driver, value)))?;
        let mut outputs = self.script.played().before(0)?;
        let mut expected: Vec<_> = self.checked().map(|port| (port, split(&outputs.values[port], false))).collect();
        for (port, halves) in &expected {
            halves
                .iter()
                .zip(port * PREFIXES.len() + 1..)
                .try_for_each(|(half, variable)| visit(TestbenchStep::Start(variable, half)))?;
        }
        let mut now = 0;
        while let Some(next) = tape.next_time() {
            let time =
                outputs.next_time().filter(|_| !expected.is_empty()).map_or(next, |other| next.min(self.ticks(other)));
            visit(TestbenchStep::Wait(time - std::mem::replace(&mut now, time)))?;
            if next == time && tape.advance()? {
                tape.changed
                    .iter()
                    .try_for_each(|&slot| visit(TestbenchStep::Set(drivers[slot], &tape.values[slot])))?;
            }
            if outputs.next_time().is_some_and(|other| self.ticks(other) == time) && outputs.advance()? {
                let is_recorded = self.script.recorded_time(outputs.time).is_some();
                for (port, old) in &mut expected {
                    let new = split(&outputs.values[*port], is_recorded);
                    let changed =
                        new.iter().zip(&*old).zip(*port * PREFIXES.len() + 1..).filter(|((new, old), _)| new != old);
                    changed
                        .into_iter()
                        .try_for_each(|((new, _), variable)| visit(TestbenchStep::Set(variable, new)))?;
                    *old = new;
                }
            }
        }
        Ok(())
    }

    /// The statements that play the rows of `data`. A row has a variable's number, or -1 for a wait, and a value.
    fn data_reader(&self, data: &Path) -> String {
        let driven = self.script.plan.driven().map(|(port, _)| port * PREFIXES.len());
        let variables = driven.chain(self.checked().flat_map(|port| [1, 2].map(|half| port * PREFIXES.len() + half)));
        let case = |number: usize| {
            let top = self.ports[number / PREFIXES.len()].width - 1;
            format!("        {number}: {} <= tb_value[{top}:0];\n", self.variable(number))
        };
        let cases: String = variables.map(case).collect();
        let top = self.ports.iter().map(|port| port.width).fold(u64::BITS, u32::max) - 1;
        let (name, end) =
            (verilog::string(&data.file_name().unwrap_or_default().to_string_lossy()), self.ticks(self.script.end));
        format!(
            r#"
    string tb_path;
    int tb_file, tb_variable;
    logic [{top}:0] tb_value;
    if (!$value$plusargs("data=%s", tb_path)) tb_path = {name};
    tb_file = $fopen(tb_path, "r");
    if (tb_file == 0) $fatal(1, "cannot read %s; name it with +data=FILE", tb_path);
    while ($fscanf(tb_file, "%d %b", tb_variable, tb_value) == 2)
      case (tb_variable)
{cases}        default: if (tb_value == 0) tb_settle; else tb_wait(tb_value[63:0]);
      endcase
    if ($time != 64'd{end}) $fatal(1, "%s is damaged or cut short", tb_path);"#
        )
    }

    fn checker(&self, port: usize, powered_up: u64) -> String {
        let (net, [want, care]) = (self.net(port), [1, 2].map(|half| self.variable(port * PREFIXES.len() + half)));
        let (name, range) = (verilog::string(&self.ports[port].name), verilog::range(self.ports[port].width));
        let complaint = format!(r#"$fatal(1, "%s is %h at %0t, and should be %h", {name}, {net}, $time, {want});"#);
        if self.script.played().source.states == LogicStates::Four {
            return format!("  always @(tb_check) if ((({net} ^ {want}) & {care}) !== 0)\n    {complaint}\n");
        }
        format!(
            "  // It was recorded without x, so a bit that nothing has set yet may stand for a 0.
  bit {range}tb_set_{net};
  always @(tb_check) begin
    tb_set_{net} = tb_set_{net} | ~({net} ^ {net}) | ($time > 64'd{powered_up} ? {want} : 0);
    if ((({net} ^ {want}) & {care} & tb_set_{net}) !== 0)\n      {complaint}\n  end\n"
        )
    }

    /// The checked outputs that are always x or z in the recording, and which the testbench therefore ignores.
    fn never_known(&self) -> io::Result<Vec<usize>> {
        let (mut unknown, mut cursor) = (Vec::from_iter(self.checked()), self.script.played().before(0)?);
        while !unknown.is_empty() && cursor.advance()? {
            unknown.retain(|&port| split(&cursor.values[port], true)[1].words().iter().all(|word| word[0] == 0));
        }
        Ok(unknown)
    }

    /// The module items and final statements that fail the test when the outputs match but the result is inconclusive.
    fn doubt_checks(&self) -> io::Result<[String; 2]> {
        let (mut items, mut statements) = (String::new(), String::new());
        if self.checking != Checking::Equivalence {
            return Ok([items, statements]);
        }
        let (plan, recording, never_known) = (self.script.plan, self.script.recording, self.never_known()?);
        let stop = |doubt: Doubt| format!(r#"$fatal(1, "INCONCLUSIVE: %s", {});"#, verilog::string(&doubt.to_string()));
        let name = |port: usize| [self.ports[port].name.clone()];
        let mut foreseen = ReplayVerdict::of_plan(plan, recording);
        foreseen.never_compared = never_known.iter().flat_map(|&port| name(port)).collect();
        for doubt in foreseen.doubts() {
            _ = writeln!(statements, "    {}", stop(doubt));
        }
        for port in self.checked().filter(|_| recording.source.states == LogicStates::Two) {
            _ = writeln!(
                statements,
                "    if (!(&tb_set_{})) {}",
                self.net(port),
                stop(Doubt::NeverCompared(&name(port)))
            );
        }
        for port in harness::probed_inouts(plan, recording) {
            let (probe, name) = (harness::drive_probe(port), name(port));
            let (unchecked, undriven) = (stop(Doubt::InoutUnchecked(&name)), stop(Doubt::InoutNotDriven(&name)));
            let (range, driver) = (verilog::range(self.ports[port].width), self.variable(port * PREFIXES.len()));
            _ = writeln!(
                items,
                "  // The bits that the design has driven, and those that the recording has had a level for.
  bit {range}{probe}_once, {probe}_due;
  always @(tb_check) begin
    {probe}_once = {probe}_once | {probe};
    {probe}_due = {probe}_due | ~({driver} ^ {driver});
  end"
            );
            _ = writeln!(
                statements,
                "`ifdef VERILATOR\n    {unchecked}\n`else\n    if (|({probe}_due & ~{probe}_once)) {undriven}\n`endif"
            );
        }
        Ok([items, statements])
    }

    fn text(&self, declarations: &str, statements: &str) -> io::Result<String> {
        let (plan, tick) = (self.script.plan, self.tick);
        let instance =
            harness::instance(plan, "`REPLAY_MODULE", self.script.played(), |port| match &self.ports[port] {
                row if row.drive && row.direction == Direction::Input => Connection::Variable(self.net(port)),
                row => Connection::Net(self.net(port), row.drive.then(|| self.variable(port * PREFIXES.len()))),
            });
        let instance_name = plan.design.dut.as_deref().and_then(|dut| dut.rsplit('.').next());
        let module = plan.design.module.as_deref().or(instance_name.filter(|name| verilog::can_name(name)));
        let (module, timescale) = (identifier(module.unwrap_or("design")), harness::default_timescale(tick));
        let powered_up = self.ticks(self.script.powered_up()?);
        let checkers: String = self.checked().map(|port| self.checker(port, powered_up)).collect();
        let recording = verilog::comment(&plan.recording.file_name().unwrap_or_default().to_string_lossy());
        let defines: String =
            plan.design.defines.iter().map(|define| format!(" -D{}", verilog::comment(define))).collect();
        let ending = match self.checked().count() {
            0 => "The replay is over. No output was checked.".to_owned(),
            // The testbench cannot count failed assertions, so it does not say that the test passed.
            count => {
                let cycles = self.script.cycles()?.map(|cycles| format!(" in {}", counted(cycles as usize, "cycle")));
                format!("OUTPUTS MATCH: {} as expected{}", counted(count, "output"), cycles.unwrap_or_default())
            }
        };
        let [doubt_items, doubt_statements] = self.doubt_checks()?;
        Ok(format!(
            r#"{HEADING}{recording}, and needs only the RTL. Written by dvlens. +dump=FILE gives a waveform.
//
//   $ iverilog -g2012 -s replay{defines} THIS_FILE RTL... && vvp a.out
//   $ verilator --binary --assert -Wno-fatal --top-module replay{defines} THIS_FILE RTL... && obj_dir/Vreplay
{timescale}
`ifndef REPLAY_MODULE
`define REPLAY_MODULE {module}
`endif

module replay;
  timeunit {tick};
  timeprecision {tick};

{declarations}{instance}
  event tb_check;
{checkers}{doubt_items}
  // The outputs are checked just before the next change.
  task automatic tb_wait(longint ticks);
    #(ticks > 1 ? ticks - 1 : 1) -> tb_check;
    if (ticks > 1) #1;
  endtask

  // What is assigned after this arrives together with the registers that a clock before it has triggered.
  bit tb_round;
  task automatic tb_settle;
    tb_round <= !tb_round;
    @(tb_round);
  endtask

  // An initialiser runs before any `initial` block of the design can open a dump of its own.
  function automatic bit tb_dump();
    string tb_file;
    if (!$value$plusargs("dump=%s", tb_file)) return 0;
    $dumpfile(tb_file);
    $dumpvars(0, replay);
    return 1;
  endfunction
  bit tb_dumping = tb_dump();

  always begin{statements}
    #1;
{doubt_statements}    $display("{ending}");
    $finish;
    #1;
  end
endmodule
"#
        ))
    }
}

/// Splits `value` into the expected bits, with 0 for x and z, and a mask of the bits to check.
fn split(value: &Vector, counts: bool) -> [Vector; 2] {
    let [mut want, mut care] = [value.clone(), value.clone()];
    want.clear_unknown_bits();
    care.fill_with(|word| [if counts { !value.words()[word][1] } else { 0 }, 0]);
    [want, care]
}
