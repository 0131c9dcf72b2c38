//! `dvlens diff`.

use std::path::PathBuf;

use anyhow::anyhow;

use super::Finding;
use super::comparing::Comparing;
use super::front::{self, Format, Front};
use super::wave::{signal, warn_if_cut};
use crate::diverge::{MatchId, Pair, Probes};
use crate::portable::time::Stamp;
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
    /// A counter in the bad run, whose value is shown beside each time
    #[arg(long, value_name = "NAME")]
    cycle: Option<String>,
    /// Show this many rows of each list in the text report; JSON has them all
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    top: usize,
    /// Also list the intervals in which this signal differs (repeatable)
    #[arg(long, value_name = "SIGNAL")]
    intervals: Vec<String>,
    #[command(flatten)]
    comparing: Comparing,
}

impl Args {
    pub fn new(good: PathBuf, bad: PathBuf, screen: &super::screen::Args) -> Args {
        let (cycle, comparing) = (screen.cycle.clone(), screen.comparing.clone());
        Args { good, bad, at: None, cycle, comparing, top: DEFAULT_TOP, intervals: Vec::new() }
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let open = |progress: &_| Pair::open(&args.good, &args.bad, &args.comparing.policy(), progress);
    let pair = front::with_progress("opening", open)?;
    warn_if_cut(pair.good());
    warn_if_cut(pair.bad());

    let probes = Probes {
        at: args.at.map(|at| pair.ticks(at)).transpose()?,
        cycle: args.cycle.as_deref().map(|name| signal(pair.bad(), name)).transpose()?,
    };
    if probes.at > Some(pair.compared_until()) {
        let end = time_text(pair.timescale(), pair.compared_until());
        front::warn(format_args!("--at lies past {end}, the last time that both files cover; that time is used"));
    }
    let ids = args.intervals.iter().map(|name| matched(&pair, name)).collect::<anyhow::Result<Vec<_>>>()?;
    let comparison = front::with_progress("comparing", |progress| pair.compare_with(probes, progress))?;
    let tracks = front::with_progress("reading", |progress| pair.tracks(&ids, progress))?;

    let tracks: Vec<_> = ids.into_iter().zip(tracks).collect();
    let at = probes.at.map(|at| at.min(pair.compared_until()));
    let report = Report { pair: &pair, comparison: &comparison, at, tracks: &tracks };
    match front.format {
        Format::Text => report.write_text(&mut front.out, args.top)?,
        Format::Json => report.write_json(&mut front.out)?,
    }
    Ok(if comparison.equal { Finding::NothingWrong } else { Finding::FailuresOrDifferences })
}

fn matched(pair: &Pair, name: &str) -> anyhow::Result<MatchId> {
    pair.find(name).ok_or_else(|| match signal(pair.bad(), name) {
        Err(unknown) if pair.good().find(name).is_none() => unknown,
        _ => anyhow!("{name} is not compared: only one file has it, or --skip leaves it out"),
    })
}
