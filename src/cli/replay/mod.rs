//! `dvlens replay`.

mod edit;
mod shrink;
mod signals;
mod source;
mod testbench;

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Finding;
use super::front::{self, Front};
use super::options::{Judging, Reading};
use crate::io::is_same_file;
use crate::replay::{self, Guard, Output, Reel, ReplayError, Script, Simulation};
use crate::report::replay::{Exported, ReplayReport, write_plan};
use crate::report::write_lines;
use crate::session::replaying::Draft;
use crate::sim::Simulator;
use crate::triage;
use crate::wave::Wave;
use source::SourceArgs;
use testbench::{SessionArgs, TestbenchArgs};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the design's ports, clocks and reset in a recording, and show or save them as a plan
    Plan {
        /// Save the plan in this file
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        source: SourceArgs,
        #[command(flatten)]
        testbench: TestbenchArgs,
    },
    /// Write the one file that lets your own testbench record and replay
    Inject {
        /// The design's module
        #[arg(long, value_name = "NAME")]
        module: Option<String>,
        #[command(flatten)]
        testbench: TestbenchArgs,
    },
    /// What the plug-in runs at time zero
    #[command(hide = true)]
    Session(SessionArgs),
    /// Open the Replay screen, to pick signals, mark fragments and save a plan
    Edit(edit::Args),
    /// Build the design alone, play the recorded inputs into it, and judge its outputs
    Run {
        #[arg(long, ignore_case = true, default_value = "icarus")]
        sim: OpenSimulator,
        /// The folder for replay.vcd, replay.log, the plan and the build
        #[arg(long, short, value_name = "DIR", default_value = "replay")]
        out: PathBuf,
        #[command(flatten)]
        source: SourceArgs,
        #[command(flatten)]
        judged: LogArgs,
    },
    /// Judge the waveform of a replay against its recording
    Check {
        #[command(flatten)]
        source: SourceArgs,
        /// The waveform of the replay
        replayed: PathBuf,
        /// The design's instance in it [default: found by its ports]
        #[arg(long, value_name = "PATH")]
        replayed_dut: Option<String>,
        /// The replay's log, in which any error counts [default: replay.log beside a replay.vcd]
        #[arg(long, value_name = "FILE")]
        log: Option<PathBuf>,
        #[command(flatten)]
        judged: LogArgs,
    },
    /// Write a SystemVerilog testbench that replays and checks by itself, with no plug-in
    Export {
        #[arg(long, short, value_name = "FILE", default_value = "replay.sv")]
        out: PathBuf,
        #[command(flatten)]
        source: SourceArgs,
    },
    /// Cut a long failure down to a few cycles, and write a testbench that shows it with only the RTL
    Shrink(Box<shrink::Args>),
}

/// How the log of a replay is read.
#[derive(clap::Args)]
pub struct LogArgs {
    /// A rules.yaml with your own fingerprints
    #[arg(long, value_name = "FILE", help_heading = "Judging a log")]
    rules: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Judging a log")]
    reading: Reading,
}

impl LogArgs {
    fn judging(&self) -> anyhow::Result<triage::Options> {
        let judging = Judging { rules: self.rules.clone(), reading: self.reading.clone(), ..Judging::default() };
        Ok(judging.options()?)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum OpenSimulator {
    Icarus,
    Verilator,
}

impl From<OpenSimulator> for Simulator {
    fn from(name: OpenSimulator) -> Simulator {
        match name {
            OpenSimulator::Icarus => Simulator::Icarus,
            OpenSimulator::Verilator => Simulator::Verilator,
        }
    }
}

pub fn run(command: &Command, front: &mut Front) -> anyhow::Result<Finding> {
    match command {
        Command::Plan { source, out, testbench } => plan(source, testbench, out.as_deref(), front),
        Command::Inject { module, testbench } => testbench::inject(testbench, module.as_deref(), front),
        Command::Session(args) => testbench::session(args, front),
        Command::Edit(args) => edit::run(args, front),
        Command::Run { source, sim, out, judged } => play(source, (*sim).into(), out, &judged.judging()?, front),
        Command::Check { source, replayed, replayed_dut, log, judged } => {
            check(source, replayed, replayed_dut.as_deref(), log.as_deref(), judged, front)
        }
        Command::Export { source, out } => export(source, out, front),
        Command::Shrink(args) => shrink::run(args, front),
    }
}

/// A plan with faults is still saved, so that it can be put right.
fn plan(
    source: &SourceArgs,
    testbench: &TestbenchArgs,
    out: Option<&Path>,
    front: &mut Front,
) -> anyhow::Result<Finding> {
    let (Draft { plan, wave, reel, .. }, injector) = testbench.draft(source)?;
    if let Some(out) = out {
        Guard::of(&plan).allow(out, Output::Plan)?;
        plan.save(out)?;
    }
    front.print(&plan, |out, plan| {
        write_plan(out, plan)?;
        injector.map_or(Ok(()), |file| testbench::announce(out, file))
    })?;
    front.out.flush()?;
    plan.validate(&wave)?;
    plan.check_chain(&reel)?;
    Ok(Finding::NothingWrong)
}

fn play(
    source: &SourceArgs,
    simulator: Simulator,
    out: &Path,
    judging: &triage::Options,
    front: &mut Front,
) -> anyhow::Result<Finding> {
    let Draft { plan, reel, .. } = source.valid_draft()?;
    let saved = Some(out.join(Simulation::PLAN)).filter(|saved| !is_same_file(&source.path, saved));
    saved.iter().try_for_each(|saved| Guard::of(&plan).allow(saved, Output::ResultingPlan))?;
    let (replayed, _claim) = front::with_progress("replaying", |progress| {
        signals::until_signalled(progress, || replay::run(&plan, &reel, simulator, out, judging, progress))
    })??;
    saved.iter().try_for_each(|saved| replayed.plan.save(saved))?;
    conclude(&ReplayReport::of_run(&replayed), front)
}

fn check(
    source: &SourceArgs,
    replayed: &Path,
    dut: Option<&str>,
    log: Option<&Path>,
    judged: &LogArgs,
    front: &mut Front,
) -> anyhow::Result<Finding> {
    let Draft { mut plan, mut wave, mut reel, .. } = source.valid_draft()?;
    let beside = Some(replayed.with_file_name(Simulation::LOG));
    let beside = beside.filter(|log| replayed.ends_with(Simulation::WAVE) && log.is_file());
    let log = log.or(beside.as_deref()).map(|log| judged.judging().map(|judging| (log, judging))).transpose()?;
    let verdict = front::with_progress("checking", |progress| {
        if !plan.left_out.is_empty() {
            plan.compare_left_out(&wave);
            reel = Reel::record(&plan, &mut wave, progress)?;
        }
        let script = Script::new(&plan, &reel, progress)?;
        let mut replayed = Wave::open(replayed, progress)?;
        let mut verdict = replay::check(&script, &mut replayed, dut, progress)?;
        verdict.log_is_missing = log.is_none() && Simulation::wrote(&replayed);
        if let Some((log, judging)) = log.as_ref().filter(|_| verdict.first_error.is_none()) {
            verdict.first_error = replay::first_error(log, judging, progress)?;
        }
        Ok::<_, ReplayError>(verdict)
    })?;
    conclude(&ReplayReport::of(&verdict, replayed, None), front)
}

fn conclude(report: &ReplayReport, front: &mut Front) -> anyhow::Result<Finding> {
    front.print(report, |out, report| report.write_text(out))?;
    Ok(Finding::clean_if(report.outcome.is_success()))
}

fn export(source: &SourceArgs, out: &Path, front: &mut Front) -> anyhow::Result<Finding> {
    let Draft { plan, reel, .. } = source.valid_draft()?;
    let data = front::with_progress("exporting", |progress| replay::export(&plan, &reel, out, progress))?;
    if plan.design.module.is_none() {
        front::warn("the module's name is not known; give --module, or compile with -DREPLAY_MODULE=NAME");
    }
    let result =
        Exported { files: [out].into_iter().chain(data.as_deref()).map(|file| file.display().to_string()).collect() };
    front.print(&result, |out, _| write_lines(out, [format!("Wrote {}.", result.files.join(" and "))]))?;
    Ok(Finding::NothingWrong)
}
