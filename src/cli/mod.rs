//! The command line, with a file for each subcommand.

mod demo;
mod diff;
mod explain;
mod front;
mod handshakes;
mod log;
mod metrics;
mod noise;
mod options;
mod plots;
mod reduce;
mod replay;
mod rtl;
mod score;
mod screen;
mod shell;
mod sim;
mod trace;
mod triage;
mod wave;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::{ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::base::text::printable;
use front::{Front, OutputFormat};
use options::project;

/// The result of a command that could do its job, which decides the exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conclusion {
    NothingWrong,
    FailuresOrDifferences,
    /// For `git bisect run`: this commit cannot be judged.
    Untestable,
}

impl Conclusion {
    fn clean_if(is_clean: bool) -> Conclusion {
        if is_clean { Conclusion::NothingWrong } else { Conclusion::FailuresOrDifferences }
    }
}

#[derive(Parser)]
#[command(version, about, subcommand_negates_reqs = true, arg_required_else_help = true)]
#[command(override_usage = "dvlens [OPTIONS] <PATH>...   open the screen\n       dvlens <COMMAND> ...")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    screen: screen::Args,
    #[command(flatten)]
    appearance: screen::AppearanceArgs,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    /// Use at most this many threads [default: one per core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = None)]
    project: project::ProjectArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Open the screen on the built-in samples
    Demo(demo::Args),
    /// Give each run a verdict, and group the failures into buckets
    Triage(Box<triage::Args>),
    /// Summarise one failure on one screen
    Explain(Box<explain::Args>),
    /// Score the buckets against runs whose bugs are known
    Score(score::Args),
    /// Reduce runs to small records that triage can read instead of their logs
    Reduce(reduce::Args),
    /// Filter or count the messages of a log or sidecar
    Log(log::Args),
    /// Rank message ids and components by how much they print, and suggest how to silence them
    Noise(noise::Args),
    /// Show a run's metrics, their change points, and whether it hung
    Metrics(metrics::Args),
    /// List a run's stalled transactions and slowest hops, or follow one
    Trace(trace::Args),
    /// Describe a waveform, or print signals' values
    Wave(wave::Args),
    /// Show where two waveforms, logs or runs diverge
    Diff(Box<diff::Args>),
    /// List the valid/ready interfaces of a waveform, and which stopped first
    Handshakes(handshakes::Args),
    /// Load a design, and show its errors and what a waveform has of it
    Rtl(rtl::Args),
    /// Tell what drove a signal at one time, or follow an X back to its origin
    Drivers(rtl::drivers::Args),
    /// Replay a waveform's inputs into a design, and check its outputs
    #[command(subcommand)]
    Replay(Box<replay::Command>),
    /// Add the SystemVerilog library and the plug-in to a simulation
    #[command(subcommand)]
    Sim(sim::Command),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command into a folder
    Man {
        /// The folder to write into
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

pub fn main() -> ExitCode {
    crate::rtl::serve_or_allow_children();
    match parse().and_then(|cli| run(&cli)) {
        Ok(Conclusion::NothingWrong) => ExitCode::SUCCESS,
        Ok(Conclusion::FailuresOrDifferences) => ExitCode::from(1),
        Ok(Conclusion::Untestable) => ExitCode::from(125),
        Err(error) => {
            front::notify(format_args!("{error:#}"));
            ExitCode::from(could_not_run())
        }
    }
}

/// `git bisect run` takes 2 for a bad commit, and stops only above 127.
fn could_not_run() -> u8 {
    let is_bisecting = std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"--bisect"));
    if is_bisecting { 128 } else { 2 }
}

fn refuse(mut error: clap::Error) -> ! {
    // The error quotes arguments, and a shell's wildcard can put any file's name among them.
    let quoted = error.context().filter_map(|(kind, value)| match value {
        ContextValue::String(text) => Some((kind, ContextValue::String(printable(text).into()))),
        _ => None,
    });
    for (kind, escaped) in quoted.collect::<Vec<_>>() {
        error.insert(kind, escaped);
    }
    let failure = error.print().err().filter(|cause| cause.kind() != std::io::ErrorKind::BrokenPipe);
    if let Some(cause) = &failure {
        front::notify(format_args!("cannot write the output: {cause}"));
    }
    std::process::exit(if error.use_stderr() || failure.is_some() { could_not_run().into() } else { 0 })
}

/// The screen's options are refused before a command's name, where they would be ignored.
fn parse() -> anyhow::Result<Cli> {
    let words = project::with_project_options(Cli::command, std::env::args_os().collect())?;
    let mut grammar = Cli::command();
    let matches = grammar.try_get_matches_from_mut(words).unwrap_or_else(|error| refuse(error));
    let is_given = |arg: &&clap::Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let own = grammar.get_arguments().filter(|arg| !arg.is_global_set() && arg.get_action().takes_values());
    let stray = own.into_iter().find(is_given).map(ToString::to_string);
    if let (Some(command), Some(stray)) = (matches.subcommand_name(), stray) {
        let problem = format!("{stray} cannot come before `{command}`");
        refuse(grammar.error(ErrorKind::ArgumentConflict, problem));
    }
    Ok(Cli::from_arg_matches(&matches).unwrap_or_else(|error| refuse(error)))
}

pub fn run(cli: &Cli) -> anyhow::Result<Conclusion> {
    if let Some(jobs) = cli.jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
    }
    let front = &mut Front::new(if cli.json { OutputFormat::Json } else { OutputFormat::Text });
    let conclusion = match &cli.command {
        None => screen::run(&cli.screen, &cli.appearance, front),
        Some(Command::Demo(args)) => demo::run(args, front),
        Some(Command::Triage(args)) => triage::run(args, front),
        Some(Command::Explain(args)) => explain::run(args, front),
        Some(Command::Score(args)) => score::run(args, front),
        Some(Command::Reduce(args)) => reduce::run(args, front),
        Some(Command::Log(args)) => log::run(args, front),
        Some(Command::Noise(args)) => noise::run(args, front),
        Some(Command::Metrics(args)) => metrics::run(args, front),
        Some(Command::Trace(args)) => trace::run(args, front),
        Some(Command::Wave(args)) => wave::run(args, front),
        Some(Command::Handshakes(args)) => handshakes::run(args, front),
        Some(Command::Drivers(args)) => rtl::drivers::run(args, front),
        Some(Command::Rtl(args)) => rtl::run(args, front),
        Some(Command::Sim(command)) => sim::run(command, front),
        Some(Command::Replay(command)) => replay::run(command, front),
        Some(Command::Completions { shell }) => shell::completions(*shell, front),
        Some(Command::Man { folder }) => shell::man(folder),
        Some(Command::Diff(args)) => diff::run(args, front),
    }?;
    front.out.flush()?;
    Ok(conclusion)
}
