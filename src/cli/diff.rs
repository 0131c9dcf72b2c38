//! `dvlens diff`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};

use super::Finding;
use super::front::{self, Format, Front};
use super::options::comparing::Comparing;
use super::options::ranking::{self, RankingArgs};
use super::options::viewers::ViewerArgs;
use super::transactions::{Job, Transacting, compare_all};
use super::triage::{Judging, Reading};
use super::wave::{signal, warn_if_cut};
use crate::base::time::Stamp;
use crate::cause::Failure;
use crate::compare::{Comparison, MatchId, Pair, Policy, Probes};
use crate::config::Settings;
use crate::report::diff::Report;
use crate::report::pairing::Context;
use crate::report::wave::time_text;
use crate::run::Verdict;
use crate::session::{Agreement, FilePairs, Pairing, RequestError, Reruns, RunPair, is_waveform, stimulus};
use crate::triage::{self};
use crate::wave::Radix;

const DEFAULT_TOP: usize = 12;

#[derive(Default, clap::Args)]
pub struct Args {
    /// The waveform, log or folder of the run that passed; given alone, the run that failed
    good: PathBuf,
    /// The same of the run that failed
    bad: Option<PathBuf>,
    /// An earlier regression in which to find the failing run's good twin
    #[arg(long, value_name = "DIR", conflicts_with = "bad")]
    baseline: Option<PathBuf>,
    /// A rules.yaml whose rerun templates give the commands that would make a twin
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The time of the failure: show each difference's values then, and whether it is open or healed
    #[arg(long, value_name = "T")]
    at: Option<Stamp>,
    /// The bad run's log, whose first error gives the time of the failure and the values that were wrong
    #[arg(long, value_name = "BAD_LOG")]
    log: Option<PathBuf>,
    /// A counter in the bad run, whose value is shown beside each time
    #[arg(long, value_name = "NAME")]
    cycle: Option<String>,
    /// Show this many rows of each list in the text report, and this many suspects in JSON
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    top: usize,
    /// Also list the intervals in which this signal differs (repeatable)
    #[arg(long, value_name = "SIGNAL")]
    intervals: Vec<String>,
    /// Print vectors as hex, binary, signed, unsigned or ascii; JSON always has bits
    #[arg(long, value_name = "RADIX", default_value_t)]
    radix: Radix,
    #[command(flatten)]
    viewers: ViewerArgs,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten, next_help_heading = "Runs")]
    reading: Reading,
    #[command(flatten, next_help_heading = "Transactions")]
    transacting: Transacting,
    #[command(flatten)]
    ranking: RankingArgs,
}

impl Args {
    pub fn new(good: PathBuf, bad: PathBuf, screen: &super::screen::Args) -> Args {
        let (cycle, comparing) = (screen.cycle.clone(), screen.comparing.clone());
        Args {
            good,
            bad: Some(bad),
            cycle,
            comparing,
            ranking: screen.ranking.clone(),
            top: DEFAULT_TOP,
            ..Args::default()
        }
    }

    fn triage_options(&self) -> anyhow::Result<triage::Options> {
        let (baseline, rules, reading) = (self.baseline.clone(), self.rules.clone(), self.reading.clone());
        Ok(Judging { baseline, rules, reading, ..Judging::default() }.options(&Settings::load()?)?)
    }
}

enum Files {
    Waves(FilePairs),
    Logs(FilePairs),
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let Some(bad) = &args.bad else { return with_its_twin(args, front) };
    let paths = [args.good.clone(), bad.clone()];
    // A pipe cannot be looked into without using it up.
    let holds_wave = |path: &PathBuf| match is_waveform(path) {
        Err(RequestError::Pipe(_)) => Ok(None),
        found => found.map(Some),
    };
    let named = FilePairs::one(paths.clone());
    let files = match [holds_wave(&paths[0])?, holds_wave(&paths[1])?] {
        [None, None] if args.transacting.transactions => Files::Logs(named),
        [None, None] | [Some(true), _] | [_, Some(true)] => Files::Waves(named),
        _ if paths.iter().any(|path| path.is_dir()) => {
            let options = args.triage_options()?;
            let runs =
                front::with_progress("reading runs", |progress| RunPair::open(&args.good, bad, &options, progress))?;
            return on_runs(args, &runs, runs.reruns(&options.rules).as_ref(), front);
        }
        _ => Files::Logs(named),
    };
    on_files(args, &files, Context::default(), front)
}

fn with_its_twin(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let (path, options) = (&args.good, args.triage_options()?);
    ensure!(!is_waveform(path)?, "name a second waveform, or give the failing run's folder with --baseline");
    let (run, Pairing { pair, reruns }) =
        front::with_progress("reading runs", |progress| Pairing::open(path, &options, progress))?;
    ensure!(run.verdict != Verdict::Pass, "{} passed; name a failing run, or a good and a bad one", path.display());
    if let Some(runs) = &pair {
        return on_runs(args, runs, reruns.as_ref(), front);
    }
    let context = Context { reruns: reruns.as_ref(), ..Context::default() };
    match front.format {
        Format::Text => context.write_reruns(&mut front.out)?,
        Format::Json => context.write_json(&mut front.out)?,
    }
    front.out.flush()?;
    let stimulus = stimulus(&run);
    match (&args.baseline, run.passed_in_baseline) {
        (None, _) => bail!("{stimulus} has no run to be compared with; name one, or a --baseline that holds it"),
        (_, Some(false)) => bail!("{stimulus} failed in the baseline too"),
        _ => bail!("the baseline has no pass of {stimulus}, and another seed would differ everywhere"),
    }
}

fn on_runs(args: &Args, runs: &RunPair, reruns: Option<&Reruns>, front: &mut Front) -> anyhow::Result<Finding> {
    let waves = runs.waves().filter(|_| !args.transacting.transactions).map(Files::Waves);
    let files = waves.unwrap_or_else(|| Files::Logs(runs.logs()));
    on_files(args, &files, Context { runs: Some(runs), reruns, files: None }, front)
}

fn on_files(args: &Args, files: &Files, context: Context, front: &mut Front) -> anyhow::Result<Finding> {
    let policy = &args.comparing.policy();
    let job = Job { args: &args.transacting, policy, context, top: args.top };
    let compares_signals = matches!(files, Files::Waves(_)) && !args.transacting.handshakes;
    ensure!(
        compares_signals
            || (args.at.is_none() && args.log.is_none() && args.cycle.is_none() && args.intervals.is_empty()),
        "--at, --log, --cycle and --intervals apply when two waveforms' signals are compared"
    );
    ensure!(compares_signals || !args.viewers.are_given(), "a viewer's file needs two waveforms' signals");
    if !compares_signals && !args.ranking.options().arguments().is_empty() {
        front::warn("transactions are compared, so the options for suspects and the design are not used");
    }
    match files {
        Files::Logs(_) if args.transacting.handshakes => bail!("--handshakes needs a waveform of each run"),
        Files::Logs(files) => job.on_logs(files, args.reading.time_unit.or(Settings::load()?.time_unit), front),
        Files::Waves(files) if compares_signals => on_signals(args, files, policy, context, front),
        Files::Waves(files) => job.on_handshakes(files, front),
    }
}

pub fn open_pair([good, bad]: &[PathBuf; 2], policy: &Policy) -> anyhow::Result<Pair> {
    let pair = front::with_progress("opening", |progress| Pair::open(good, bad, policy, progress))?;
    warn_if_cut(pair.good());
    warn_if_cut(pair.bad());
    Ok(pair)
}

/// Two waveforms that have been compared, and whose differences are still to be ranked.
struct ComparedWaves {
    pair: Pair,
    comparison: Comparison,
    failure: Failure,
    note_on_time: Option<String>,
    /// The signals of `--intervals`.
    ids: Vec<MatchId>,
}

fn compare_waves(args: &Args, pair: Pair, context: Context) -> anyhow::Result<(ComparedWaves, Agreement)> {
    let in_log = match (&args.log, context.runs) {
        (Some(log), _) => Some(ranking::failure_in(log, &args.reading, &pair)?),
        (None, Some(runs)) => Some(ranking::failure_of(&runs.bad, &args.reading, &pair)?),
        (None, None) => None,
    };
    let (mut failure, mut note_on_time) = in_log.unwrap_or_default();
    if let Some(at) = args.at {
        (failure.time, note_on_time) = (Some(pair.ticks(at)?), None);
    }
    let probes =
        Probes { at: failure.time, cycle: args.cycle.as_deref().map(|name| signal(pair.bad(), name)).transpose()? };
    if args.at.is_some() && probes.at > Some(pair.compared_until()) {
        let end = time_text(pair.timescale(), pair.compared_until());
        front::warn(format_args!("--at lies past {end}, the last time that both files cover; that time is used"));
    }
    let ids = args.intervals.iter().map(|name| matched(&pair, name)).collect::<anyhow::Result<Vec<_>>>()?;
    let comparison = front::with_progress("comparing", |progress| pair.compare_with(probes, progress))?;
    let agreement = Agreement::of_waves(&pair, &comparison);
    Ok((ComparedWaves { pair, comparison, failure, note_on_time, ids }, agreement))
}

fn on_signals(
    args: &Args,
    files: &FilePairs,
    policy: &Policy,
    context: Context,
    front: &mut Front,
) -> anyhow::Result<Finding> {
    args.transacting.refuse_on_signals()?;
    let whole_runs = context.runs.filter(|_| !policy.narrows());
    let (compared, others) =
        compare_all(files, whole_runs, |paths| compare_waves(args, open_pair(paths, policy)?, context))?;
    let ComparedWaves { pair, mut comparison, failure, note_on_time, ids } = compared;
    let mut ranking = ranking::rank(&pair, &mut comparison, &failure, &args.ranking.options())?;
    ranking.notes.splice(0..0, note_on_time);
    let tracks = front::with_progress("reading", |progress| pair.tracks(&ids, progress))?;

    let suspects: Vec<_> = ranking.suspects.iter().take(args.top).map(|suspect| suspect.id).collect();
    let cursor = ranking.suspects.first().map(|suspect| suspect.time);
    args.viewers.write(|viewer, path| Ok(viewer.export_pair(&pair, &suspects, cursor, path)?.into()))?;

    let tracks: Vec<_> = ids.into_iter().zip(tracks).collect();
    let at = failure.time.map(|at| at.min(pair.compared_until()));
    let report = Report {
        pair: &pair,
        comparison: &comparison,
        at,
        tracks: &tracks,
        ranking: &ranking,
        context: Context { files: Some((pair.bad().path(), &others)), ..context },
        radix: args.radix,
    };
    match front.format {
        Format::Text => report.write_text(&mut front.out, args.top)?,
        Format::Json => report.write_json(&mut front.out, args.top)?,
    }
    Ok(if report.is_equal() { Finding::NothingWrong } else { Finding::FailuresOrDifferences })
}

fn matched(pair: &Pair, name: &str) -> anyhow::Result<MatchId> {
    pair.find(name).ok_or_else(|| match signal(pair.bad(), name) {
        Err(unknown) if pair.good().find(name).is_none() => unknown,
        _ => anyhow!("{name} is not compared: only one file has it, or --skip or --scope leaves it out"),
    })
}
