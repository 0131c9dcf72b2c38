//! The command line, with a file for each subcommand.

mod diff;
pub mod front;
mod log;
mod metrics;
mod triage;
mod wave;

use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;

use front::{Format, Front};

/// What a command that did its job found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    NothingWrong,
    FailuresOrDifferences,
}

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    /// Use at most this many threads [default: one per core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Judge each run and group the failures into buckets
    Triage(triage::Args),
    /// Filter or count the messages of a log or sidecar
    Log(log::Args),
    /// List the curves in a run's sidecars
    Metrics(metrics::Args),
    /// Describe a waveform, or print signals' values
    Wave(wave::Args),
    /// Show where two waveforms part
    Diff(diff::Args),
}

pub fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(Finding::NothingWrong) => ExitCode::SUCCESS,
        Ok(Finding::FailuresOrDifferences) => ExitCode::from(1),
        Err(error) => {
            front::complain(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(cli: &Cli) -> anyhow::Result<Finding> {
    if let Some(jobs) = cli.jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
    }
    let front = &mut Front::new(if cli.json { Format::Json } else { Format::Text });
    let finding = match &cli.command {
        Command::Triage(args) => triage::run(args, front),
        Command::Log(args) => log::run(args, front),
        Command::Metrics(args) => metrics::run(args, front),
        Command::Wave(args) => wave::run(args, front),
        Command::Diff(args) => diff::run(args, front),
    }?;
    front.out.flush()?;
    Ok(finding)
}
