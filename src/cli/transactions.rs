//! `dvlens diff` on two logs, or on the handshakes of two waveforms.

use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use regex::bytes::Regex;

use super::Finding;
use super::diff::open_pair;
use super::front::{self, Format, Front};
use super::log::Selecting;
use crate::base::time::{Stamp, Time, Timescale};
use crate::compare::{Edge, Policy};
use crate::log::{Layout, Survey};
use crate::report::handshakes::Table;
use crate::report::pairing::Context;
use crate::report::txn::Report;
use crate::session::{Agreement, FilePairs, OtherFiles, RunPair, open_logs};
use crate::txn::{self, LogDiff, Options, Sampling};

#[derive(Clone, Default, clap::Args)]
pub struct Transacting {
    /// Compare two runs' logs even if they have waveforms; read two pipes as logs
    #[arg(long, conflicts_with = "handshakes")]
    pub transactions: bool,
    /// Compare the transfers on the waveforms' valid/ready interfaces
    #[arg(long)]
    pub handshakes: bool,
    /// Compare what transactions say, and not when
    #[arg(long)]
    ignore_time: bool,
    /// Leave out of each transaction the text that matches (repeatable)
    #[arg(long, value_name = "RE")]
    mask: Vec<Regex>,
    /// Compare wall-clock times, hosts, paths and source lines in logs too
    #[arg(long)]
    keep_noise: bool,
    #[command(flatten)]
    selecting: Selecting,
}

pub struct Job<'a> {
    pub args: &'a Transacting,
    pub policy: &'a Policy,
    pub context: Context<'a>,
    pub top: usize,
}

impl Transacting {
    fn narrows(&self) -> bool {
        self.ignore_time || !self.mask.is_empty() || !self.selecting.filter(None, None).is_empty()
    }

    /// An option that would be ignored must not seem to have been obeyed.
    pub fn refuse_on_signals(&self) -> anyhow::Result<()> {
        ensure!(!self.transactions, "--transactions needs logs or runs; two waveforms give theirs with --handshakes");
        ensure!(
            !self.narrows() && !self.keep_noise,
            "--ignore-time, --mask, --keep-noise and the log filters need two logs, --transactions or --handshakes"
        );
        Ok(())
    }
}

/// What `compare` makes of the most telling of `files`, and how the others compare. `whole_runs` is given if no option
/// narrows the comparison, so that "equal" would be said of the runs themselves.
pub fn compare_all<T>(
    files: &FilePairs,
    whole_runs: Option<&RunPair>,
    mut compare: impl FnMut(&[PathBuf; 2]) -> anyhow::Result<(T, Agreement)>,
) -> anyhow::Result<(T, OtherFiles)> {
    let compared = files.compare(|paths| compare(paths).map(|(result, agreement)| ((result, agreement), agreement)))?;
    let ((result, agreement), mut others) =
        compared.context("the two runs have no waveform, sidecar or log in common")?;
    others.doubts.extend(whole_runs.and_then(RunPair::verdict_doubt).filter(|_| agreement == Agreement::Equal));
    Ok((result, others))
}

impl Job<'_> {
    pub fn on_logs(&self, files: &FilePairs, unit: Option<Timescale>, front: &mut Front) -> anyhow::Result<Finding> {
        self.refuse_all_but(&[], "logs")?;
        let whole_runs = self.context.runs.filter(|_| !self.args.narrows() && !self.policy.narrows());
        let ((diff, options), others) = compare_all(files, whole_runs, |paths| self.compare_logs(paths, unit))?;
        self.finish(&diff, &options, None, &others, front)
    }

    fn compare_logs(
        &self,
        paths: &[PathBuf; 2],
        unit: Option<Timescale>,
    ) -> anyhow::Result<((LogDiff, Options), Agreement)> {
        let logs = front::with_progress("opening", |progress| open_logs(paths, unit, progress))?;
        let bad = &logs[1];
        let survey =
            if Layout::of(&bad.source)? == Layout::Text { Survey::of(&bad.source)? } else { Survey::default() };
        let bound = |stamp: Stamp| {
            let is_guess = survey.has_bare_times && bad.unit.is_none() && stamp.absolute().is_some();
            ensure!(!is_guess, "{} prints times without a unit; give it with --time-unit", paths[1].display());
            let own = if survey.has_bare_times { bad.unit } else { survey.printed_unit };
            Ok(stamp.resolve(own.unwrap_or(Timescale::NANOSECOND)))
        };
        let options = self.options(bound)?;
        let diff = front::with_progress("comparing", |progress| txn::compare(&logs, &options, progress))?;
        let agreement = Agreement::of_logs(&diff);
        Ok(((diff, options), agreement))
    }

    pub fn on_handshakes(&self, files: &FilePairs, front: &mut Front) -> anyhow::Result<Finding> {
        self.refuse_all_but(&["--skip", "--scope", "--map", "--clock", "--edge", "--common"], "handshakes")?;
        let ((pair, handshakes, diff, options), others) = compare_all(files, None, |paths| {
            let pair = open_pair(paths, self.policy)?;
            let unit = pair.timescale().unwrap_or(Timescale::NANOSECOND);
            let options = Options { keep_noise: true, ..self.options(|stamp| Ok(unit.time(pair.ticks(stamp)?)))? };
            let clock = self.policy.clock.as_deref().map(|name| super::wave::signal(pair.bad(), name)).transpose()?;
            let sampling = Sampling { clock, edge: self.policy.edge.unwrap_or(Edge::Rising) };
            let compare = |progress: &_| txn::compare_handshakes(&pair, sampling, &options, progress);
            let (handshakes, diff) = front::with_progress("comparing", compare)?;
            let agreement = Agreement::of_logs(&diff);
            Ok(((pair, handshakes, diff, options), agreement))
        })?;
        let table = Table { waves: [pair.good(), pair.bad()], handshakes: &handshakes };
        self.finish(&diff, &options, Some(table), &others, front)
    }

    fn refuse_all_but(&self, obeyed: &[&str], what: &str) -> anyhow::Result<()> {
        let options = self.policy.options();
        let mut names = options.iter().filter_map(|option| option.split('=').next());
        match names.find(|name| !obeyed.contains(name) && !["--from", "--to"].contains(name)) {
            Some(name) => bail!("{name} applies when signals are compared, and these are {what}"),
            None => Ok(()),
        }
    }

    fn options(&self, bound: impl Fn(Stamp) -> anyhow::Result<Time>) -> anyhow::Result<Options> {
        let (from, to) = (self.policy.from.map(&bound).transpose()?, self.policy.to.map(&bound).transpose()?);
        ensure!(from.zip(to).is_none_or(|(from, to)| from <= to), "--from is later than --to");
        let Transacting { ignore_time, mask, keep_noise, selecting, .. } = self.args.clone();
        Ok(Options { filter: selecting.filter(from, to), ignore_time, keep_noise, masks: mask, waiting_limit: None })
    }

    fn finish(
        &self,
        diff: &LogDiff,
        options: &Options,
        handshakes: Option<Table<2>>,
        others: &OtherFiles,
        front: &mut Front,
    ) -> anyhow::Result<Finding> {
        let context = Context { files: Some((&diff.logs[1].path, others)), ..self.context };
        let report = Report { diff, options, handshakes, context };
        match front.format {
            Format::Text => report.write_text(&mut front.out, self.top)?,
            Format::Json => report.write_json(&mut front.out)?,
        }
        Ok(if report.is_equal() { Finding::NothingWrong } else { Finding::FailuresOrDifferences })
    }
}
