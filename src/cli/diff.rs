//! `dvlens diff`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use regex::bytes::Regex;

use super::Conclusion;
use super::front::{self, Front};
use super::options::project;
use super::options::{CompareArgs, FilterArgs, RankingArgs, TriageArgs, VerdictArgs, ViewerArgs};
use crate::base::time::TypedTime;
use crate::compare::Policy;
use crate::io::Progress;
use crate::report::{self, compared_runs::write_reruns};
use crate::run::{self, Verdict};
use crate::session::{
    ComparedRuns, FilePairs, RankOptions, Request, Session, SessionError, TransactionRequest, TransactionSource,
    WaveDiffRequest, WaveFiles, WaveOptions, is_waveform, stimulus,
};
use crate::wave::Radix;

pub const DEFAULT_TOP: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// The waveform, log or folder of the run that passed. If it is the only path, it is the run that failed
    good: PathBuf,
    /// The waveform, log or folder of the run that failed
    bad: Option<PathBuf>,
    /// An earlier regression in which to find the reference run, which passed with the same test and seed
    #[arg(long, value_name = "DIR", conflicts_with = "bad")]
    baseline: Option<PathBuf>,
    /// A rules.yaml whose rerun templates give the commands that would produce a reference run
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The time of the failure: show each difference's values then, and whether it still differs
    #[arg(long, value_name = "T")]
    at: Option<TypedTime>,
    /// The bad run's log, whose first error gives the time of the failure and the values that were wrong
    #[arg(long, value_name = "BAD_LOG")]
    log: Option<PathBuf>,
    /// Show this many rows of each list in the text report, and this many suspects and statements in JSON
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    top: usize,
    #[command(flatten)]
    signals: SignalArgs,
    #[command(flatten)]
    comparing: CompareArgs,
    #[command(flatten, next_help_heading = "Runs")]
    reading: VerdictArgs,
    #[command(flatten, next_help_heading = "Transactions")]
    transaction_args: TransactionArgs,
    #[command(flatten)]
    ranking: RankingArgs,
}

#[derive(Default, clap::Args)]
pub struct SignalArgs {
    /// Also list the intervals in which this signal differs (repeatable)
    #[arg(long, value_name = "SIGNAL")]
    intervals: Vec<String>,
    /// Print vectors as hex, binary, signed, unsigned or ascii; JSON always has bits
    #[arg(long, value_name = "RADIX", default_value_t)]
    radix: Radix,
    #[command(flatten)]
    viewers: ViewerArgs,
}

#[derive(clap::Args)]
struct TransactionArgs {
    /// Compare two runs' logs even if they have waveforms; read two pipes as logs
    #[arg(long, conflicts_with = "handshakes")]
    transactions: bool,
    /// Compare the transfers on the waveforms' valid/ready interfaces
    #[arg(long)]
    handshakes: bool,
    /// Compare the contents of transactions but not their times
    #[arg(long)]
    ignore_time: bool,
    /// Leave out of each transaction the text that matches (repeatable)
    #[arg(long, value_name = "RE")]
    mask: Vec<Regex>,
    /// Compare wall-clock times, hosts, paths and source lines in logs too
    #[arg(long)]
    keep_noise: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let (baseline, rules, reading) = (args.baseline.clone(), args.rules.clone(), args.reading.clone());
    let (policy, ranking) = (args.comparing.policy(), RankOptions { is_hurried: true, ..args.ranking.options() });
    let waves = WaveOptions { policy, at: args.at, probes: true, ranking, signal_list: None };
    let request = Request::new(&[], TriageArgs { baseline, rules, reading, ..TriageArgs::default() }.options()?, waves);
    let mut session = front::with_progress("reading runs", |progress| open(args, &request, progress))?;
    if args.bad.is_none() {
        require_reference(args, &session, front)?;
    }
    let TransactionArgs { transactions, handshakes, ignore_time, keep_noise, ref mask, ref filters } =
        args.transaction_args;
    let source = if handshakes { TransactionSource::Handshakes } else { TransactionSource::Logs };
    let by_transaction =
        TransactionRequest { source, ignore_time, keep_noise, masks: mask.clone(), filter: filters.filter() };
    let has_waves = matches!(session.wave_files(), Some(WaveFiles::Pairs(_)));
    // An option that would be ignored is refused, so that it does not seem to have been obeyed.
    if has_waves && !handshakes && !(transactions && session.pair().is_some()) {
        ensure!(
            !transactions,
            "--transactions needs logs or runs; use --handshakes to compare the transactions of two waveforms"
        );
        ensure!(
            !by_transaction.narrows() && !keep_noise,
            "--ignore-time, --mask, --keep-noise and the log filters need two logs, --transactions or --handshakes"
        );
        if let Some(log) = &args.log {
            let read = |progress: &_| run::open(log, &request.triage.reading, progress);
            session = session.with_run(front::with_progress("reading the log", read)?);
        }
        return print_signals(&session, &args.signals, args.top, front);
    }
    refuse_signal_options(args, &request.waves, source)?;
    ensure!(has_waves || !handshakes, "--handshakes needs a waveform of each run");
    let diff = front::with_progress("comparing", |progress| session.diff_transactions(&by_transaction, progress))?;
    diff.warnings.iter().for_each(front::warn);
    front.print(&diff, |out, diff| report::transactions::write_text(out, diff, args.top))?;
    Ok(Conclusion::clean_if(diff.equal))
}

/// Works out whether the paths are waveforms, logs or runs.
fn open(args: &Args, request: &Request, progress: &Progress) -> anyhow::Result<Session> {
    let Some(bad) = &args.bad else {
        ensure!(!is_waveform(&args.good)?, "name a second waveform, or give the failing run's folder with --baseline");
        return Ok(Session::open(request, &args.good, progress)?);
    };
    // A pipe cannot be looked into without using it up.
    let holds_wave = |path| match is_waveform(path) {
        Err(SessionError::Pipe(_)) => Ok(None),
        found => found.map(Some),
    };
    let (session, named) = (Session::new(request), FilePairs::one([args.good.clone(), bad.clone()]));
    let run = |path| run::open(path, &request.triage.reading, progress);
    Ok(match [holds_wave(&args.good)?, holds_wave(bad)?] {
        [None, None] if args.transaction_args.transactions => session.with_named_logs(named),
        [None, None] | [Some(true), _] | [_, Some(true)] => session.with_waves(Some(WaveFiles::Pairs(named))),
        _ if args.good.is_dir() || bad.is_dir() => Session::of_pair(request, run(&args.good)?, run(bad)?),
        _ => session.with_named_logs(named),
    })
}

/// Without a reference run, this prints the commands that would make one, and fails.
fn require_reference(args: &Args, session: &Session, front: &mut Front) -> anyhow::Result<()> {
    let run = session.required_run()?;
    ensure!(
        run.verdict != Verdict::Pass,
        "{} passed; name a failing run, or a good and a bad one",
        args.good.display()
    );
    if session.pair().is_some() {
        return Ok(());
    }
    front.print(&ComparedRuns { runs: None, rerun: session.reruns() }, write_reruns)?;
    front.out.flush()?;
    let stimulus = stimulus(run);
    match (&args.baseline, run.passed_in_baseline) {
        (None, _) => bail!("{stimulus} has no reference run; name one, or give a --baseline that has it"),
        (_, Some(false)) => bail!("{stimulus} failed in the baseline too"),
        _ => bail!("the baseline has no pass of {stimulus}, and another seed would differ everywhere"),
    }
}

fn refuse_signal_options(args: &Args, options: &WaveOptions, source: TransactionSource) -> anyhow::Result<()> {
    ensure!(
        args.at.is_none() && args.log.is_none() && args.signals.intervals.is_empty(),
        "--at, --log and --intervals apply when two waveforms' signals are compared"
    );
    ensure!(
        !args.signals.viewers.are_given(),
        "--gtkwave and --surfer apply only when two waveforms' signals are compared"
    );
    let (ranking, of_project) =
        (options.ranking.arguments(), project::in_use().map(|project| project.design.arguments()));
    if !ranking.is_empty() && Some(ranking) != of_project {
        front::warn("transactions are compared, so the options for suspects and the design are not used");
    }
    let [given, obeyed] = [&options.policy, &source.obeyed_part(&options.policy)].map(Policy::options);
    if let Some(name) = given.iter().find(|option| !obeyed.contains(option)).and_then(|option| option.split('=').next())
    {
        let what = if source == TransactionSource::Logs { "logs" } else { "handshakes" };
        bail!("{name} applies when signals are compared, and these are {what}");
    }
    Ok(())
}

pub fn print_signals(
    session: &Session,
    args: &SignalArgs,
    top: usize,
    front: &mut Front,
) -> anyhow::Result<Conclusion> {
    let request = WaveDiffRequest { top: Some(top), intervals: args.intervals.clone() };
    let diff = front::with_progress("comparing", |progress| {
        front::interruptible(session, progress, || session.diff_waves(&request, progress))
    })??;
    diff.warnings.iter().for_each(front::warn);
    let suspects: Vec<_> = diff.suspects.iter().map(|suspect| suspect.id).collect();
    let cursor = diff.ranking.suspects.first().map(|suspect| suspect.time);
    args.viewers.write(|viewer, path| Ok(viewer.export_pair(diff.pair, &suspects, cursor, path)?.into()))?;
    front.print(&diff, |out, diff| report::diff::write_text(out, diff, args.radix, top))?;
    Ok(Conclusion::clean_if(diff.equal))
}
