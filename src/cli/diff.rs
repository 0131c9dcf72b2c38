//! `dvlens diff`.

use std::path::PathBuf;

use anyhow::anyhow;

use super::Finding;
use super::comparing::Comparing;
use super::front::{self, Format, Front};
use super::ranking::{self, RankingArgs};
use super::wave::{signal, warn_if_cut};
use crate::diverge::{MatchId, Pair, Probes};
use crate::portable::time::{Stamp, Timescale};
use crate::report::diff::Report;
use crate::report::wave::time_text;

const DEFAULT_TOP: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// The waveform of the run that passed
    good: PathBuf,
    /// The waveform of the run that failed
    bad: PathBuf,
    /// The time of the failure: show each difference's values then, and whether it is open or healed
    #[arg(long, value_name = "T")]
    at: Option<Stamp>,
    /// The bad run's log, whose first error gives the time of the failure and the values that were wrong
    #[arg(long, value_name = "BAD_LOG")]
    log: Option<PathBuf>,
    /// The unit of times that the log prints as bare numbers, such as 1ps
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Timescale>,
    /// A counter in the bad run, whose value is shown beside each time
    #[arg(long, value_name = "NAME")]
    cycle: Option<String>,
    /// Show this many rows of each list in the text report, and this many suspects in JSON
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    top: usize,
    /// Also list the intervals in which this signal differs (repeatable)
    #[arg(long, value_name = "SIGNAL")]
    intervals: Vec<String>,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    ranking: RankingArgs,
}

impl Args {
    pub fn new(good: PathBuf, bad: PathBuf, screen: &super::screen::Args) -> Args {
        let (cycle, comparing) = (screen.cycle.clone(), screen.comparing.clone());
        let (at, log, time_unit, ranking) = Default::default();
        Args { good, bad, at, log, time_unit, ranking, cycle, comparing, top: DEFAULT_TOP, intervals: Vec::new() }
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let open = |progress: &_| Pair::open(&args.good, &args.bad, &args.comparing.policy(), progress);
    let pair = front::with_progress("opening", open)?;
    warn_if_cut(pair.good());
    warn_if_cut(pair.bad());

    let in_log = args.log.as_ref().map(|log| ranking::failure_in(log, args.time_unit, &pair));
    let (mut failure, mut note_on_time) = in_log.transpose()?.unwrap_or_default();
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
    let mut comparison = front::with_progress("comparing", |progress| pair.compare_with(probes, progress))?;
    let mut ranking = ranking::rank(&pair, &mut comparison, &failure, &args.ranking.options())?;
    ranking.notes.splice(0..0, note_on_time);
    let tracks = front::with_progress("reading", |progress| pair.tracks(&ids, progress))?;

    let tracks: Vec<_> = ids.into_iter().zip(tracks).collect();
    let at = probes.at.map(|at| at.min(pair.compared_until()));
    let report = Report { pair: &pair, comparison: &comparison, at, tracks: &tracks, ranking: &ranking };
    match front.format {
        Format::Text => report.write_text(&mut front.out, args.top)?,
        Format::Json => report.write_json(&mut front.out, args.top)?,
    }
    Ok(if comparison.equal { Finding::NothingWrong } else { Finding::FailuresOrDifferences })
}

fn matched(pair: &Pair, name: &str) -> anyhow::Result<MatchId> {
    pair.find(name).ok_or_else(|| match signal(pair.bad(), name) {
        Err(unknown) if pair.good().find(name).is_none() => unknown,
        _ => anyhow!("{name} is not compared: only one file has it, or --skip leaves it out"),
    })
}
