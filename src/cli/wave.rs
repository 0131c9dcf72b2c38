//! `dvlens wave`.

use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};
use regex::Regex;

use super::Finding;
use super::front::{self, Format, Front};
use super::options::viewers::ViewerArgs;
use crate::base::time::Stamp;
use crate::report::export::viewer::View;
use crate::report::wave::{Answer, Report, cut_notice, time_text};
use crate::wave::{Portion, Radix, SignalId, Wave};

#[derive(clap::Args, Default)]
pub struct Args {
    /// A VCD, EVCD, FST or GHW file; or FSDB, VPD, WLF or SHM, given a converter in the settings
    file: PathBuf,
    /// Print the changes of these signals, such as tb.dut.count
    #[arg(value_name = "SIGNAL")]
    signals: Vec<String>,
    /// Print only the values at this time, such as 30us; of all signals if none is named
    #[arg(long, value_name = "T", conflicts_with_all = ["from", "to"])]
    at: Option<Stamp>,
    /// Print changes from this time on
    #[arg(long, value_name = "T", requires = "signals")]
    from: Option<Stamp>,
    /// Print changes up to this time
    #[arg(long, value_name = "T", requires = "signals")]
    to: Option<Stamp>,
    /// List the signals' names and widths: all, or those that a regular expression finds
    #[arg(long, value_name = "RE", num_args = 0..=1, default_missing_value = "", conflicts_with_all = ["signals", "at"])]
    list: Option<Regex>,
    /// Where no signal is named, take only those in this scope, such as tb.dut; a converter is asked for no more
    #[arg(long, value_name = "PATH")]
    scope: Option<String>,
    /// Print vectors as hex, binary, signed, unsigned or ascii; JSON always has bits
    #[arg(long, value_name = "RADIX", default_value_t)]
    radix: Radix,
    #[command(flatten)]
    viewers: ViewerArgs,
}

impl Args {
    pub fn new(file: PathBuf) -> Args {
        Args { file, ..Args::default() }
    }
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Finding> {
    let [from, to] = [args.from, args.to].map(|stamp| stamp.and_then(Stamp::absolute));
    let portion = Portion { scope: args.scope.clone(), from, to };
    let wave = front::with_progress("opening", |progress| Wave::open_portion(&args.file, &portion, progress))?;
    warn_if_cut(&wave);
    let report = Report { wave: &wave, answer: answer(args, &wave)?, radix: args.radix };
    if args.viewers.are_given() {
        let cursor = args.at.or(args.from).map(|stamp| wave.tick(stamp)).transpose()?;
        let view = View { wave: &wave, signals: chosen(args, &wave)?, cursor };
        args.viewers.write(|viewer, path| Ok(vec![viewer.export(&view, path)?]))?;
    }
    match front.format {
        Format::Text => report.write_text(&mut front.out)?,
        Format::Json => report.write_json(&mut front.out)?,
    }
    Ok(Finding::NothingWrong)
}

/// The signals that were named, each once, or else all that `--scope` and `--list` leave.
fn chosen(args: &Args, wave: &Wave) -> anyhow::Result<Vec<SignalId>> {
    let mut signals = args.signals.iter().map(|name| signal(wave, name)).collect::<anyhow::Result<Vec<_>>>()?;
    let mut named = std::collections::HashSet::new();
    signals.retain(|&signal| named.insert(signal));
    if signals.is_empty() {
        signals.extend(wave.signals());
        if let Some(scope) = &args.scope {
            let start = format!("{}.", scope.trim_end_matches('.'));
            signals.retain(|&signal| wave.name(signal).starts_with(&start));
            ensure!(!signals.is_empty(), "{} has no signal in {scope}", wave.path().display());
        }
        signals.retain(|&signal| args.list.as_ref().is_none_or(|pattern| pattern.is_match(&wave.name(signal))));
    }
    Ok(signals)
}

fn answer(args: &Args, wave: &Wave) -> anyhow::Result<Answer> {
    let signals = chosen(args, wave)?;
    if args.list.is_some() {
        return Ok(Answer::Names(signals));
    }
    let tick_of = |stamp: Option<Stamp>| stamp.map(|stamp| wave.tick(stamp)).transpose();
    if let Some(at) = tick_of(args.at)? {
        if at > wave.end_time() {
            let end = time_text(wave.timescale(), wave.end_time());
            front::warn(format_args!("{} ends at {end}; these are its last values", wave.path().display()));
        }
        let values = front::with_progress("reading", |progress| wave.values_at(&signals, at, progress))?;
        return Ok(Answer::Values { at: at.min(wave.end_time()), values: signals.into_iter().zip(values).collect() });
    }
    if args.signals.is_empty() {
        front::with_progress("checking", |progress| wave.verify(progress))?;
        return Ok(Answer::Summary);
    }
    let window = tick_of(args.from)?.unwrap_or(0)..=tick_of(args.to)?.unwrap_or(u64::MAX);
    if window.is_empty() {
        bail!("--from is later than --to");
    }
    let traces = front::with_progress("reading", |progress| wave.traces(&signals, progress))?;
    Ok(Answer::Changes { window, traces: signals.into_iter().zip(traces).collect() })
}

pub(super) fn warn_if_cut(wave: &Wave) {
    if let Some(notice) = cut_notice(wave) {
        front::warn(notice);
    }
}

pub(super) fn signal(wave: &Wave, name: &str) -> anyhow::Result<SignalId> {
    wave.find(name).ok_or_else(|| {
        let path = wave.path().display();
        match wave.close_names(name).as_slice() {
            [] => anyhow!("{path} has no signal {name}; `dvlens wave FILE --list` shows the names"),
            close => anyhow!("{path} has no signal {name}. Close names:\n{}", close.join("\n")),
        }
    })
}
