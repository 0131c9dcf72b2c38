//! Compares the transactions of two runs: the messages of their logs, or the transfers on their handshakes.

mod notes;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use notes::transaction_notes;

use super::{ComparedRuns, HandshakeReport};
use crate::base::time::{Stamp, Time, Timescale, TypedTime};
use crate::compare::{Edge, Pair, Policy};
use crate::io::{Progress, Source};
use crate::log::{Filter, LogClock, UnitHints};
use crate::session::error::check_window;
use crate::session::json::{GoodAndBad, each_parsed};
use crate::session::{
    Agreement, CommandLine, CycleReader, FilePairs, FilesBesideLog, OtherFiles, ResolvedTimes, RunPair, Session,
    SessionError, Waves,
};
use crate::txn::{self, Counts, DiffRow, Log, LogDiff, LogDiffOptions, NoiseKind, Sampling, Summary};

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TransactionSource {
    #[default]
    Logs,
    Handshakes,
}

/// The window, and for handshakes the clock and its edge, come from the session's policy.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TransactionRequest {
    pub source: TransactionSource,
    pub ignore_time: bool,
    /// Whether wall-clock times, hosts and paths are compared too.
    pub keep_noise: bool,
    /// Text to leave out of each transaction.
    #[serde(deserialize_with = "each_parsed")]
    pub masks: Vec<Regex>,
    pub filter: Filter,
}

/// Two logs, or the handshakes of two waveforms, compared transaction by transaction.
#[derive(Serialize, JsonSchema)]
pub struct TransactionDiff {
    pub equal: bool,
    #[serde(flatten)]
    pub runs: ComparedRuns,
    files: GoodAndBad<TransactionFile>,
    #[serde(flatten)]
    pub counts: Counts,
    pub first_wrong: Option<DiffRow>,
    /// Lines at the start that are the same in both files, and that `transactions` does not count.
    pub shared_lines: u64,
    pub hunk_count: u64,
    /// The earliest stretches that differ.
    pub hunks: Vec<TransactionHunk>,
    #[serde(flatten)]
    pub handshakes: Option<HandshakeReport>,
    /// The remarks of the text report.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub diff: LogDiff,
    /// The arguments of the command that compares these two files in the same way.
    #[serde(skip)]
    pub command: Vec<OsString>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct TransactionFile {
    path: String,
    transactions: u64,
    /// Why the file is not whole; null if it is.
    fault: Option<String>,
    /// The noise that was left out after the `shared_lines`.
    masked: Vec<MaskedNoise>,
}

#[derive(Serialize, JsonSchema)]
struct MaskedNoise {
    kind: NoiseKind,
    count: u64,
    /// The first, with enough of the text around it to show what it is.
    example: String,
}

#[derive(Serialize, JsonSchema)]
pub struct TransactionHunk {
    pub stream: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub rows: Vec<DiffRow>,
}

impl TransactionRequest {
    /// Whether it leaves out transactions, or parts of them.
    pub fn narrows(&self) -> bool {
        self.ignore_time || !self.masks.is_empty() || !self.filter.is_empty()
    }
}

impl Session {
    /// This waits for the thread pool, so it must not be called from inside it.
    pub fn diff_transactions(
        &self,
        request: &TransactionRequest,
        progress: &Progress,
    ) -> Result<TransactionDiff, SessionError> {
        let TransactionRequest { source, ignore_time, keep_noise, masks, filter } = request.clone();
        let options = LogDiffOptions { filter, ignore_time, keep_noise, masks, ..LogDiffOptions::default() };
        let policy = &self.request.waves.policy;
        let ((diff, options, handshakes, files), mut others) = match source {
            TransactionSource::Handshakes => {
                self.wave_pairs()?.compare(|files| self.compare_handshakes(files, &options, progress))?
            }
            TransactionSource::Logs => {
                let files = self.named_logs.clone().or_else(|| self.pair().map(RunPair::logs)).unwrap_or_default();
                let ((diff, options), others) =
                    self.compare_logs(&files, &options, [policy.from, policy.to], progress)?;
                let files = diff.logs.each_ref().map(|log| log.path.clone());
                ((diff, options, None, files), others)
            }
        };
        if source == TransactionSource::Logs && others.is_shown_pair_equal && !request.narrows() && !policy.narrows() {
            others.doubts.extend(self.pair().and_then(RunPair::verdict_doubt));
        }
        let mut notes = handshakes.as_ref().map(|report| report.findings.clone()).unwrap_or_default();
        notes.extend(others.notes(&diff.logs[1].path).into_iter().chain(transaction_notes(&diff, &options)));
        let row = |at: usize| diff.rows[at].clone();
        let hunks = diff.hunks.iter().map(|hunk| TransactionHunk {
            stream: diff.rows[hunk.rows[0]].stream.clone(),
            counts: hunk.counts,
            rows: hunk.rows.iter().copied().map(row).collect(),
        });
        let command = CommandLine::new("diff").words(files).flag("handshakes", handshakes.is_some());
        Ok(TransactionDiff {
            equal: diff.equal && others.doubts.is_empty(),
            runs: self.compared_runs(),
            files: diff.logs.each_ref().map(TransactionFile::of).into(),
            counts: diff.counts,
            first_wrong: diff.first_wrong.map(row),
            shared_lines: diff.shared_lines,
            hunk_count: diff.hunk_count,
            hunks: hunks.collect(),
            command: command.flag("ignore-time", ignore_time).words(source.obeyed_part(policy).options()).0,
            warnings: handshakes.iter().flat_map(|report| report.warnings.clone()).collect(),
            handshakes,
            notes,
            diff,
        })
    }

    /// Compares the pairs of `files` within `window` until one differs. Also returns the options with that window.
    pub(super) fn compare_logs(
        &self,
        files: &FilePairs,
        options: &LogDiffOptions,
        window: [Option<TypedTime>; 2],
        progress: &Progress,
    ) -> Result<((LogDiff, LogDiffOptions), OtherFiles), SessionError> {
        // Lines are compared as they are printed, so their cycles are needed only to tell which are in the window.
        let is_bounded = window.iter().any(Option::is_some);
        let cycles = is_bounded.then(|| CycleReader::new(self.request.waves.policy.cycle_options()));
        let (given, cycles) = (self.request.triage.reading.time_unit, cycles.unwrap_or_default());
        let hints = FilesBesideLog { given, named: Vec::new(), cycles };
        let open = |path: &PathBuf| {
            let source = Source::open(path, progress)?;
            let clock = LogClock::of(&source, &hints, progress)?;
            Ok::<_, SessionError>((Log { source, unit: clock.unit() }, clock))
        };
        files.compare(|[good_path, bad_path]| {
            // The bad log goes first, so that both are placed by the cycles of its waveform.
            let ((bad, clock), (good, _)) = (open(bad_path)?, open(good_path)?);
            let cycles = || hints.cycles(bad_path, progress).map_err(SessionError::refusal);
            let ResolvedTimes { from, to, .. } = ResolvedTimes::in_log(window, &clock, cycles)?;
            let options = within(options, [from, to], |stamp| Ok(clock.resolve(stamp, bad_path)?))?;
            let options = LogDiffOptions { cycles: clock.cycles.filter(|_| is_bounded), ..options };
            let diff = txn::compare(&[good, bad], &options, progress)?;
            Ok((Agreement::of_logs(&diff), (diff, options)))
        })
    }

    fn compare_handshakes(
        &self,
        files @ [good, bad]: &[PathBuf; 2],
        options: &LogDiffOptions,
        progress: &Progress,
    ) -> Result<(Agreement, ComparedTransfers), SessionError> {
        let policy = &self.request.waves.policy;
        let open = self.compared_waves.get().map(|open| open.waves.clone());
        let waves = match open.filter(|waves| waves.pair().is_some_and(|pair| pair.bad().path() == bad)) {
            Some(waves) => waves,
            None => Arc::new(Waves::Pair(Pair::open(good, bad, policy, progress)?.into())),
        };
        let pair = waves.pair().ok_or_else(SessionError::no_pair)?;
        let unit = pair.timescale().unwrap_or(Timescale::NANOSECOND);
        let ResolvedTimes { from, to, .. } =
            ResolvedTimes::of([None, policy.from, policy.to], || Ok(pair.cycles(progress)?.clone().into()))?;
        let options = within(options, [from, to], |stamp| Ok(unit.time(pair.ticks(stamp)?)))?;
        let options = LogDiffOptions { keep_noise: true, ..options };
        let clock = policy.clock.as_deref().map(|name| pair.bad().signal(name)).transpose()?;
        let sampling = Sampling { clock, edge: policy.edge.unwrap_or(Edge::Rising) };
        let (handshakes, diff) = txn::compare_handshakes(pair, sampling, &options, progress)?;
        let report = HandshakeReport::of([pair.good(), pair.bad()], &handshakes);
        Ok((Agreement::of_logs(&diff), (diff, options, Some(report), files.clone())))
    }
}

type ComparedTransfers = (LogDiff, LogDiffOptions, Option<HandshakeReport>, [PathBuf; 2]);

impl TransactionSource {
    /// The options of `policy` that apply to this kind of transaction.
    pub fn obeyed_part(self, policy: &Policy) -> Policy {
        let Policy { skip, scope, maps, common_only, clock, cycle, edge, from, to, .. } = policy.clone();
        let window = Policy { from, to, ..Policy::default() };
        let is_in_cycles = [from, to].iter().flatten().any(|typed| typed.cycle().is_some());
        let window = if is_in_cycles { Policy { clock: clock.clone(), cycle, ..window } } else { window };
        match self {
            TransactionSource::Logs => window,
            TransactionSource::Handshakes => Policy { skip, scope, maps, common_only, clock, edge, ..window },
        }
    }
}

fn within(
    options: &LogDiffOptions,
    [from, to]: [Option<Stamp>; 2],
    resolve: impl Fn(Stamp) -> Result<Time, SessionError>,
) -> Result<LogDiffOptions, SessionError> {
    let (from, to) = (from.map(&resolve).transpose()?, to.map(&resolve).transpose()?);
    check_window(from, to)?;
    Ok(LogDiffOptions { filter: Filter { from, to, ..options.filter.clone() }, ..options.clone() })
}

impl TransactionFile {
    fn of(log: &Summary) -> TransactionFile {
        let masked =
            log.masked.kinds().map(|(kind, count, text)| MaskedNoise { kind, count, example: text.to_owned() });
        let (path, fault) = (log.path.display().to_string(), log.fault.clone());
        TransactionFile { path, transactions: log.transactions, fault, masked: masked.collect() }
    }
}
