//! `dvlens replay`.

mod edit;
mod shrink;
pub(super) mod signals;
mod source;
mod testbench;

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Conclusion;
use super::front::{self, Front};
use super::options::{TriageArgs, VerdictArgs};
use super::sim::simulator_parser;
use crate::replay;
use crate::report::replay::{Exported, ReplayReport, write_plan};
use crate::report::write_lines;
use crate::session::planning::{IfChanged, save_plan};
use crate::session::replaying::DraftPlan;
use crate::sim::Simulator;
use crate::triage;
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
    /// Write the SystemVerilog file that lets your own testbench record and replay
    Inject {
        /// The design's module
        #[arg(long, value_name = "NAME")]
        module: Option<String>,
        #[command(flatten)]
        testbench: TestbenchArgs,
    },
    /// The command that the plug-in runs at time zero
    #[command(hide = true)]
    Session(SessionArgs),
    /// Open the Replay screen, to pick signals, mark fragments and save a plan
    Edit(edit::Args),
    /// Build the design without its testbench, replay the recorded inputs, and check the outputs
    Run {
        /// The simulator to build and run with
        #[arg(long, ignore_case = true, default_value = "icarus", value_parser = simulator_parser(Simulator::is_tested))]
        sim: Simulator,
        /// The folder for replay.vcd, replay.log, the plan and the build
        #[arg(long, short, value_name = "DIR", default_value = "replay")]
        out: PathBuf,
        #[command(flatten)]
        source: SourceArgs,
        #[command(flatten)]
        judged: ReplayLogArgs,
    },
    /// Check the waveform of a replay against its recording
    Check {
        #[command(flatten)]
        source: SourceArgs,
        /// The waveform of the replay
        replayed: PathBuf,
        /// The design's instance in the replay's waveform [default: found by its ports]
        #[arg(long, value_name = "PATH")]
        replayed_dut: Option<String>,
        /// The replay's log, in which any error counts [default: replay.log beside a replay.vcd]
        #[arg(long, value_name = "FILE")]
        log: Option<PathBuf>,
        #[command(flatten)]
        judged: ReplayLogArgs,
    },
    /// Write a self-checking SystemVerilog testbench that replays without the plug-in
    Export {
        /// The testbench to write
        #[arg(long, short, value_name = "FILE", default_value = "replay.sv")]
        out: PathBuf,
        #[command(flatten)]
        source: SourceArgs,
    },
    /// Shrink a long failure to a few cycles, and write a testbench that reproduces it with only the RTL
    Shrink(Box<shrink::Args>),
}

/// The options for reading a replay's log.
#[derive(clap::Args)]
pub struct ReplayLogArgs {
    /// A rules.yaml with your own fingerprints
    #[arg(long, value_name = "FILE", help_heading = "Judging a log")]
    rules: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Judging a log")]
    reading: VerdictArgs,
}

impl ReplayLogArgs {
    fn judging(&self) -> anyhow::Result<triage::TriageOptions> {
        let judging = TriageArgs { rules: self.rules.clone(), reading: self.reading.clone(), ..TriageArgs::default() };
        Ok(judging.options()?)
    }
}

pub fn run(command: &Command, front: &mut Front) -> anyhow::Result<Conclusion> {
    match command {
        Command::Plan { source, out, testbench } => plan(source, testbench, out.as_deref(), front),
        Command::Inject { module, testbench } => testbench::inject(testbench, module.as_deref(), front),
        Command::Session(args) => testbench::session(args, front),
        Command::Edit(args) => edit::run(args, front),
        Command::Run { source, sim, out, judged } => play(source, *sim, out, &judged.judging()?, front),
        Command::Check { source, replayed, replayed_dut, log, judged } => {
            let (draft, judging) = (source.valid_draft()?, judged.judging()?);
            let check =
                |progress: &_| draft.check(replayed, replayed_dut.as_deref(), log.as_deref(), &judging, progress);
            conclude(&ReplayReport::of(&front::with_progress("checking", check)?, replayed, None), front)
        }
        Command::Export { source, out } => export(source, out, front),
        Command::Shrink(args) => shrink::run(args, front),
    }
}

/// A plan with faults is still saved, so that it can be corrected.
fn plan(
    source: &SourceArgs,
    testbench: &TestbenchArgs,
    out: Option<&Path>,
    front: &mut Front,
) -> anyhow::Result<Conclusion> {
    let (DraftPlan { plan, wave, recorded_ports, .. }, injector) = testbench.draft(source)?;
    if let Some(out) = out {
        save_plan(&plan, out, None, IfChanged::Replace)?;
    }
    front.print(&plan, |out, plan| {
        write_plan(out, plan)?;
        injector.map_or(Ok(()), |file| testbench::announce(out, file))
    })?;
    front.out.flush()?;
    plan.validate(&wave)?;
    plan.check_chain(&recorded_ports)?;
    Ok(Conclusion::NothingWrong)
}

fn play(
    source: &SourceArgs,
    simulator: Simulator,
    out: &Path,
    judging: &triage::TriageOptions,
    front: &mut Front,
) -> anyhow::Result<Conclusion> {
    let DraftPlan { plan, recorded_ports, .. } = source.valid_draft()?;
    let replayed = front::with_progress("replaying", |progress| {
        let run = || replay::run(&plan, Some(&source.path), &recorded_ports, simulator, out, judging, progress);
        signals::until_signalled(progress, run)
    })??;
    conclude(&ReplayReport::of_run(&replayed), front)
}

fn conclude(report: &ReplayReport, front: &mut Front) -> anyhow::Result<Conclusion> {
    front.print(report, |out, report| report.write_text(out))?;
    Ok(Conclusion::clean_if(report.outcome.is_success()))
}

fn export(source: &SourceArgs, out: &Path, front: &mut Front) -> anyhow::Result<Conclusion> {
    let DraftPlan { plan, recorded_ports, .. } = source.valid_draft()?;
    let data = front::with_progress("exporting", |progress| replay::export(&plan, &recorded_ports, out, progress))?;
    if plan.design.module.is_none() {
        front::warn("the module's name is not known; give --module, or compile with -DREPLAY_MODULE=NAME");
    }
    let result =
        Exported { files: [out].into_iter().chain(data.as_deref()).map(|file| file.display().to_string()).collect() };
    front.print(&result, |out, _| write_lines(out, [format!("Wrote {}.", result.files.join(" and "))]))?;
    Ok(Conclusion::NothingWrong)
}
