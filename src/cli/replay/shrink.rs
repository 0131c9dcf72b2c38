//! `dvlens replay shrink`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};

use super::ReplayLogArgs;
use super::signals::until_signalled;
use super::source::SourceArgs;
use crate::cli::Conclusion;
use crate::cli::front::{self, Front};
use crate::cli::sim::simulator_parser;
use crate::io::Progress;
use crate::replay::shrink::{self, GoodBuild, MOST_TRIALS, ShrinkOptions};
use crate::report::shrink::{ShrinkReport, obstacle_text, status_line, write_text};
use crate::rules::parse_id;
use crate::session::replaying::DraftPlan;
use crate::sim::Simulator;

#[derive(clap::Args)]
pub struct Args {
    /// The simulator to build and run with
    #[arg(long, ignore_case = true, default_value = "icarus", value_parser = simulator_parser(Simulator::is_tested))]
    sim: Simulator,
    /// The folder for repro.sv, its plan and waveform, and the builds
    #[arg(long, short, value_name = "DIR", default_value = "repro")]
    out: PathBuf,
    /// The bucket that the failure must be in [default: the bucket of the replay's first error]
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    bucket: Option<String>,
    /// Replay inside your own testbench: this command is run for each trial, with +W2S_REPLAY and +W2S_OUT added
    #[arg(long, value_name = "WORDS", value_parser = words)]
    command: Option<Words>,
    /// Prefix each simulation with this command, such as "srun -p short". --jobs says how many run at once
    #[arg(long, value_name = "WORDS", value_parser = words)]
    launcher: Option<Words>,
    /// The time limit of each simulation [default: 5 times as long as the whole recording takes]
    #[arg(long, value_name = "SECONDS", value_parser = crate::cli::options::duration)]
    timeout: Option<Duration>,
    /// Stop after this many trials
    #[arg(long, value_name = "N", default_value_t = MOST_TRIALS)]
    trials: usize,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    good: GoodArgs,
    #[command(flatten)]
    log: ReplayLogArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The good build, where it differs")]
struct GoodArgs {
    /// A source file that replaces those that declare the same modules (repeatable)
    #[arg(long, value_name = "FILE")]
    good_rtl: Vec<PathBuf>,
    /// A file list that replaces every --rtl and -f (repeatable)
    #[arg(long, visible_alias = "good-f", value_name = "FILELIST")]
    good_file_list: Vec<PathBuf>,
    /// A folder with include files or modules, which is searched first (repeatable)
    #[arg(long, value_name = "DIR")]
    good_include: Vec<PathBuf>,
    /// A macro that the good build adds, or defines with another value (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    good_define: Vec<String>,
    /// A macro that the good build does not define (repeatable)
    #[arg(long, value_name = "NAME")]
    good_undefine: Vec<String>,
    /// A parameter of the top module (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    good_param: Vec<String>,
    /// The command that runs your testbench on the good build, as for --command
    #[arg(long, value_name = "WORDS", value_parser = words, requires = "command")]
    #[arg(conflicts_with_all = ["good_rtl", "good_file_list", "good_include", "good_define", "good_undefine", "good_param"])]
    good_command: Option<Words>,
}

#[derive(Clone, Default)]
struct Words(Vec<String>);

fn words(text: &str) -> anyhow::Result<Words> {
    let words = shlex::split(text).context("a quote is not closed")?;
    ensure!(!words.is_empty(), "it names no program");
    Ok(Words(words))
}

impl Args {
    fn options(&self) -> anyhow::Result<ShrinkOptions> {
        let (good, listed) = (&self.good, |words: &Option<Words>| words.clone().unwrap_or_default().0);
        Ok(ShrinkOptions {
            good: GoodBuild {
                rtl: good.good_rtl.clone(),
                file_lists: good.good_file_list.clone(),
                include_folders: good.good_include.clone(),
                defines: good.good_define.clone(),
                undefines: good.good_undefine.clone(),
                params: good.good_param.clone(),
            },
            command: listed(&self.command),
            good_command: listed(&good.good_command),
            launcher: listed(&self.launcher),
            timeout: self.timeout,
            most_trials: self.trials,
            bucket: self.bucket.clone(),
            judging: self.log.judging()?,
            ..ShrinkOptions::new(self.sim, self.out.clone())
        })
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let options = args.options()?;
    let DraftPlan { plan, recorded_ports, .. } = args.source.valid_draft()?;
    let (progress, line) = (&Progress::default(), Mutex::new(String::new()));
    let line = || line.lock().unwrap_or_else(PoisonError::into_inner);
    let work =
        || shrink::shrink(&plan, &recorded_ports, &options, progress, &mut |status| *line() = status_line(status));
    let shrinking = until_signalled(progress, || front::with_status(|| line().clone(), work))??;
    front.print(&ShrinkReport::of(&shrinking), |out, _| write_text(out, &shrinking))?;
    front.out.flush()?;
    let obstacle = match &shrinking.repro {
        Ok(repro) => return Ok(Conclusion::clean_if(repro.is_recorded_failure)),
        Err(obstacle) => obstacle,
    };
    ensure!(!shrinking.verdict.departures.is_empty(), "{}", obstacle_text(obstacle, &shrinking.verdict));
    Ok(Conclusion::FailuresOrDifferences)
}
