//! A replay that also shows some signals inside the design, and that is confined to a private folder and a time limit.

use std::fmt::Write;
use std::path::Path;

use super::timing_search::{TimingSearch, agreement};
use super::{Compiler, Confinement, Simulation, harness};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::replay::{
    MatchedBy, Plan, Port, PortRole, RecordedPorts, ReplayError, ReplayVerdict, Script, Timing, check, verilog,
};
use crate::rtl::Sources;
use crate::sim::Simulator;
use crate::wave::{Direction, Wave};

/// Two timings may give the same outputs up to a failure, so this many later cycles help to choose between them.
const LATER_CYCLES: u64 = 1000;

/// A hierarchical name below the design's instance, which is safe to write as code.
#[derive(Clone, PartialEq)]
pub struct InnerName(String);

/// A value that a register or a memory starts with, as if a testbench had put it there.
#[derive(Clone)]
pub enum Preset {
    Register(InnerName, Vector),
    Zeros { memory: InnerName, low: i32, high: i32 },
}

#[derive(Clone, Default)]
pub struct Probing {
    /// Each signal to show, and its width.
    pub probes: Vec<(InnerName, u32)>,
    pub presets: Vec<Preset>,
}

/// What to build, and where.
pub struct ProbedJob<'a> {
    pub simulator: Simulator,
    pub sources: &'a Sources,
    pub probing: &'a Probing,
    pub confinement: Confinement,
    /// A later build in the same folder replaces this one, and reuses what it can.
    pub folder: &'a Path,
}

pub struct ProbedBuild<'a> {
    simulation: Simulation,
    probing: &'a Probing,
    folder: &'a Path,
    progress: &'a Progress,
}

impl InnerName {
    /// `None` for a name that is escaped, or that a simulator made up.
    pub fn new(path: &str) -> Option<InnerName> {
        let is_plain = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$[]:-".contains(&byte))
        };
        path.split('.').all(is_plain).then(|| InnerName(format!("dut.{path}")))
    }
}

impl Probing {
    fn probe_name(number: usize) -> String {
        format!("tb_probe_{number}")
    }

    fn additions(&self, simulator: Simulator) -> harness::Additions {
        let (mut items, mut presets) = (String::new(), String::new());
        for (number, (InnerName(name), width)) in self.probes.iter().enumerate() {
            _ = writeln!(items, "  wire {}{} = {name};", verilog::range(*width), Probing::probe_name(number));
        }
        // An edit may give the register a first value of its own, which must win.
        let set = |name: &str, value: &str| match simulator {
            Simulator::Icarus => format!("if (^{name} === 1'bx) {{{name}}} = {value};"),
            _ => format!("{{{name}}} = {value};"),
        };
        for preset in &self.presets {
            _ = match preset {
                Preset::Register(InnerName(name), value) => {
                    writeln!(presets, "    {}", set(name, &verilog::literal(value)))
                }
                Preset::Zeros { memory: InnerName(name), low, high } => {
                    let word = set(&format!("{name}[tb_word]"), "0");
                    writeln!(presets, "    for (int tb_word = {low}; tb_word <= {high}; tb_word++) {word}")
                }
            };
        }
        if !presets.is_empty() {
            // The design's processes must be waiting by then.
            let pause = if simulator == Simulator::Icarus { "    #0;\n" } else { "" };
            _ = writeln!(items, "  initial begin\n{pause}{presets}  end");
        }
        harness::Additions { items, dumped: Some((0..self.probes.len()).map(Probing::probe_name).collect()) }
    }
}

impl<'a> ProbedBuild<'a> {
    pub fn new(
        job: ProbedJob<'a>,
        plan: &Plan,
        recording: &RecordedPorts,
        progress: &'a Progress,
    ) -> Result<ProbedBuild<'a>, ReplayError> {
        let ProbedJob { simulator, sources, probing, confinement, folder } = job;
        let compiler =
            Compiler { confinement: Some(&confinement), ..Compiler::new(simulator, sources.clone(), progress) };
        let simulation = compiler.harness_with(plan, recording, &probing.additions(simulator), folder)?;
        Ok(ProbedBuild { simulation, probing, folder, progress })
    }

    /// Plays the recording through the tick `until`. The result has a channel for each port, and then for each probe.
    pub fn play(&self, plan: &Plan, recording: &RecordedPorts, until: u64) -> Result<RecordedPorts, ReplayError> {
        let mut script = Script::new(plan, recording, self.progress)?;
        script.end = script.end.min(until);
        self.simulation.play(&script, self.folder, self.progress)?;
        let mut wave = Wave::open(&self.folder.join(Simulation::WAVE), self.progress)?;
        let (mut ports, mut signals) = (plan.ports.clone(), check::find(&plan.ports, &wave, None)?);
        for (number, &(_, width)) in self.probing.probes.iter().enumerate() {
            let name = Probing::probe_name(number);
            signals.push(wave.signals().find(|&signal| wave.hierarchy().leaf(signal) == name));
            ports.push(Port::new(name, Direction::Output, width, MatchedBy::Rtl));
        }
        match ports.iter().zip(&signals).find(|(_, signal)| signal.is_none()) {
            Some((port, _)) => Err(ReplayError::Simulator(format!("the replay's waveform lacks {}", port.name))),
            None => RecordedPorts::copy(&ports, &signals, &mut wave, self.progress),
        }
    }

    /// How the ports compare with the recording through the tick `until`, and for a while after it.
    pub fn compare(&self, plan: &Plan, recording: &RecordedPorts, until: u64) -> Result<ReplayVerdict, ReplayError> {
        let end = well_past(until, plan, recording)?;
        self.search(recording, end).trial(plan, end)
    }

    /// `plan` with timings under which the ports match through the tick `until`, if there are any. `verdict` is its own.
    pub fn fit_timing(
        &self,
        plan: &Plan,
        recording: &RecordedPorts,
        until: u64,
        verdict: &ReplayVerdict,
    ) -> Result<Option<Plan>, ReplayError> {
        let (reached, near) = (agreement(verdict, recording), recording.end().min(until.saturating_add(1)));
        if !verdict.departures.is_empty() {
            let far = well_past(until, plan, recording)?;
            for end in [far].into_iter().chain((reached < near && near < far).then_some(near)) {
                if let Some(found) = self.search(recording, end).repair(plan, reached)? {
                    return self.with_inputs_alike(found, recording, end).map(Some);
                }
            }
        }
        Ok((reached >= near).then(|| plan.clone()))
    }

    /// A faulty design may ignore an input, so that any timing of it matches, and yet an edit makes it matter. A testbench
    /// that drives some inputs before the edge most likely drives them all so.
    fn with_inputs_alike(&self, found: Plan, recording: &RecordedPorts, end: u64) -> Result<Plan, ReplayError> {
        if found.ports.iter().all(|port| port.timing != Some(Timing::Before)) {
            return Ok(found);
        }
        let mut alike = found.clone();
        for (port, recorded) in alike.ports.iter_mut().zip(found.recorded_timings(recording)) {
            if port.drive && port.role == PortRole::Data && recorded.is_none() {
                port.timing.get_or_insert(Timing::Before);
            }
        }
        Ok(if self.search(recording, end).reach(&alike, end)? >= end { alike } else { found })
    }

    fn search<'s>(&'s self, recording: &'s RecordedPorts, end: u64) -> TimingSearch<'s> {
        TimingSearch { recording, simulation: &self.simulation, end, progress: self.progress }
    }
}

fn well_past(tick: u64, plan: &Plan, recording: &RecordedPorts) -> Result<u64, ReplayError> {
    let later = plan.period(recording)?.unwrap_or(1).saturating_mul(LATER_CYCLES);
    Ok(recording.end().min(tick.saturating_add(later)))
}
