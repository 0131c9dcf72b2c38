//! Compares two logs, and returns their differences as rows to show side by side.
//!
//! `read` reduces each message to a few hashes, after `masks` has removed its noise. `align` matches the two logs stream
//! by stream, and `hunks` keeps the earliest differences. Only their text is read again.

mod align;
mod common_start;
mod hunks;
pub(super) mod masks;
mod read;
mod record_digest;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc;

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::{BAD, GOOD, Masked};
use crate::base::cycles::Cycles;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source};
use crate::log::{Filter, Layout, Position};
use crate::wave::WaveError;
use align::{Aligner, WAITING_LIMIT};
use common_start::shared_start;
use hunks::{Hunks, order};
use read::{LogFacts, TxnReader};

/// How many spans a reader may be ahead of the alignment.
const READ_AHEAD: usize = 32;

pub struct Log {
    pub source: Source,
    /// The unit of its bare times, if known.
    pub unit: Option<Timescale>,
}

#[derive(Clone, Debug, Default)]
pub struct LogDiffOptions {
    /// Only the messages that match this filter are compared.
    pub filter: Filter,
    pub ignore_time: bool,
    /// Compares wall-clock times, paths and the like too.
    pub keep_noise: bool,
    /// Patterns for more text to ignore in each message.
    pub masks: Vec<Regex>,
    /// It places the lines that have a cycle and no time.
    pub cycles: Option<Arc<Cycles>>,
    /// Overrides the limit on transactions that wait for a match in the other log.
    pub waiting_limit: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum TxnError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Wave(#[from] WaveError),
    #[error("{}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
}

// One transaction in one log. Its text is on one line, and not yet made safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "TransactionSide")]
pub struct DiffSide {
    pub line: u64,
    ts: Option<serde_json::Number>,
    #[serde(rename = "time")]
    pub time_text: Option<String>,
    pub text: String,
    /// The transaction's own time or the last one before it, or `None` in a log without times. Bare times of unknown
    /// unit are read as nanoseconds.
    #[serde(skip)]
    pub time: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "TransactionRow")]
pub struct DiffRow {
    /// A row that is the `same` is there as context.
    #[schemars(extend("enum" = ["changed", "missing", "extra", "same"]))]
    pub kind: &'static str,
    // As `component [id]`, or empty for lines that are not messages.
    pub stream: String,
    pub good: Option<DiffSide>,
    pub bad: Option<DiffSide>,
    /// Both runs have the transaction, but its text or time differs.
    #[serde(skip)]
    pub changed: bool,
}

impl DiffRow {
    pub fn is_wrong(&self) -> bool {
        self.changed || self.good.is_none() || self.bad.is_none()
    }

    /// The earlier of its two times, by which rows are ordered.
    pub fn time(&self) -> Option<Time> {
        self.good.iter().chain(&self.bad).filter_map(|side| side.time).min()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Counts {
    pub changed: u64,
    pub missing: u64,
    pub extra: u64,
}

impl Counts {
    pub fn total(&self) -> u64 {
        self.changed + self.missing + self.extra
    }
}

/// Consecutive differing transactions in one stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub counts: Counts,
    /// Indices into [`LogDiff::rows`], in the stream's order: the first differing transactions, and their context.
    pub rows: Vec<usize>,
}

/// Facts about one of the two logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub path: PathBuf,
    pub transactions: u64,
    pub end: Option<Time>,
    /// Its times are bare numbers of no known unit.
    pub is_unitless: bool,
    /// Why the log may be incomplete.
    pub fault: Option<String>,
    pub masked: Masked,
}

/// The differences between two logs. Its size does not depend on the size of the logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogDiff {
    /// Both logs are complete, have transactions, and agree in everything that was compared.
    pub equal: bool,
    /// Reasons why the logs are not equal although no transaction differs, apart from a `fault` of either file.
    pub doubts: Vec<String>,
    /// In time order.
    pub rows: Vec<DiffRow>,
    /// An index into `rows`.
    pub first_wrong: Option<usize>,
    /// The earliest hunks, in order.
    pub hunks: Vec<Hunk>,
    /// This and `counts` include the hunks that were not kept.
    pub hunk_count: u64,
    pub counts: Counts,
    /// Lines at the start that are the same in both logs, and whose transactions were not counted.
    pub shared_lines: u64,
    /// The reference run's log, then the failing run's.
    pub logs: [Summary; 2],
}

/// This waits for the thread pool, so it must not be called from a pool thread.
pub fn compare(logs: &[Log; 2], options: &LogDiffOptions, progress: &Progress) -> Result<LogDiff, TxnError> {
    let unusable =
        |log: &Log, cause: &str| TxnError::Unusable { path: log.source.path().to_owned(), cause: cause.to_owned() };
    let layouts = [Layout::of(&logs[GOOD].source)?, Layout::of(&logs[BAD].source)?];
    if layouts[GOOD] != layouts[BAD] && logs.iter().all(|log| !log.source.is_empty()) {
        return Err(unusable(&logs[BAD], "a log cannot be compared with a sidecar; name two of one kind"));
    }
    let readers = [GOOD, BAD].map(|side| TxnReader { log: &logs[side], layout: layouts[side], options });
    let limit = options.waiting_limit.unwrap_or(WAITING_LIMIT);
    let mut start = shared_start(logs.each_ref().map(|log| &log.source), progress)?;
    let (mut found, mut facts) = align(&readers, start, limit, progress)?;
    // The skipped start is identical in both logs but may be invalid JSON, so read it before reporting "equal".
    if found.total == 0 && std::mem::take(&mut start).offset > 0 {
        (found, facts) = align(&readers, start, limit, progress)?;
    }
    let summary = |side: usize| -> Result<Summary, TxnError> {
        let lacks_unit = |side: usize| facts[side].end.has_bare_times && logs[side].unit.is_none();
        let (is_unitless, other) = (lacks_unit(side), &facts[1 - side]);
        if is_unitless && !options.ignore_time && !lacks_unit(1 - side) && (other.has_units || other.end.has_bare_times)
        {
            return Err(unusable(
                &logs[side],
                "this log's times have no unit, but the other log's do; give --time-unit or --ignore-time",
            ));
        }
        let (path, fault) = (logs[side].source.path().to_owned(), readers[side].fault(&facts[side])?);
        let LogFacts { items, end, masked, .. } = &facts[side];
        Ok(Summary { path, transactions: *items, end: end.time, is_unitless, fault, masked: masked.clone() })
    };
    let logs = [summary(GOOD)?, summary(BAD)?];
    let doubts = if found.total == 0 { other_differences(&readers, &facts)? } else { Vec::new() };
    let equal =
        found.total == 0 && doubts.is_empty() && logs.iter().all(|log| log.fault.is_none() && log.transactions > 0);
    let (hunk_count, counts) = (found.total, found.counts);

    let raw_hunks = found.earliest();
    let mut row_order: Vec<_> =
        (0..).zip(raw_hunks).flat_map(|(hunk, raw_hunk)| (0..raw_hunk.rows.len()).map(move |at| (hunk, at))).collect();
    row_order.sort_by_key(|&(hunk, at): &(usize, usize)| (order(&raw_hunks[hunk].rows[at]).0, hunk, at));
    let mut hunks: Vec<_> =
        raw_hunks.iter().map(|raw_hunk| Hunk { counts: raw_hunk.counts, rows: vec![0; raw_hunk.rows.len()] }).collect();
    let mut rows = Vec::new();
    for (hunk, at) in row_order {
        let items = &raw_hunks[hunk].rows[at];
        let fetch = |side: usize| items[side].map(|item| readers[side].fetch(&item, &logs[side])).transpose();
        let ((good, good_stream), (bad, bad_stream)) = (fetch(GOOD)?.unzip(), fetch(BAD)?.unzip());
        let changed = matches!(items, [Some(good), Some(bad)] if good.key != bad.key);
        let kind = match items {
            [_, None] => "missing",
            [None, _] => "extra",
            _ if changed => "changed",
            _ => "same",
        };
        hunks[hunk].rows[at] = rows.len();
        rows.push(DiffRow { kind, stream: bad_stream.or(good_stream).unwrap_or_default(), good, bad, changed });
    }
    let first_wrong = raw_hunks.first().map(|raw_hunk| hunks[0].rows[raw_hunk.lead]);
    Ok(LogDiff { equal, doubts, rows, first_wrong, hunks, hunk_count, counts, shared_lines: start.lines, logs })
}

/// Differences other than in transactions, between two logs that were read in full. A filter turns this check off.
fn other_differences(readers: &[TxnReader; 2], [good, bad]: &[LogFacts; 2]) -> Result<Vec<String>, InputError> {
    let (options, mut found) = (readers[BAD].options, Vec::new());
    if !options.filter.is_empty() {
        return Ok(found);
    }
    if let Some((good, bad)) = good.verdict.as_ref().zip(bad.verdict.as_ref()).filter(|(good, bad)| good != bad) {
        found.push(format!("The reference run's end record says {good}, and the failing run's says {bad}."));
    }
    if options.ignore_time {
        return Ok(found);
    }
    if good.metrics != bad.metrics {
        found.push("The metric records differ; use dvlens metrics to see them.".to_owned());
    }
    for times in readers[GOOD].finish_times()?.into_iter().zip(readers[BAD].finish_times()?) {
        if let (Some(good), Some(bad)) = times
            && good != bad
        {
            found.push(format!("The reference run finishes at {good} and the failing run at {bad}."));
        }
    }
    Ok(found)
}

fn align(
    readers: &[TxnReader; 2],
    start: Position,
    limit: usize,
    progress: &Progress,
) -> Result<(Hunks, [LogFacts; 2]), InputError> {
    std::thread::scope(|scope| {
        let [(good, good_items), (bad, bad_items)] = readers.each_ref().map(|reader| {
            let (sender, batches) = mpsc::sync_channel(READ_AHEAD);
            let send = move |items| sender.send(items).map_or(ControlFlow::Break(()), ControlFlow::Continue);
            (scope.spawn(move || reader.read(start, progress, send)), batches.into_iter().flatten())
        });
        let (mut aligner, mut items) = (Aligner::new(limit), [good_items, bad_items]);
        let (mut side, mut next) = (GOOD, |side: usize| items[side].next());
        while let Some(item) = next(side) {
            aligner.push(side, item);
            side = aligner.next_side();
        }
        items[1 - side].by_ref().for_each(|item| aligner.push(1 - side, item));
        let [good, bad] =
            [good, bad].map(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok((aligner.finish(), [good?, bad?]))
    })
}
