//! Compares two logs, and gives what differs as rows to be shown side by side.

pub(super) mod align;
pub(super) mod common_start;
pub(super) mod hunks;
pub(super) mod masks;
pub(super) mod read;
pub(super) mod record;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc;

use regex::bytes::Regex;

use super::{BAD, GOOD, Masked};
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source};
use crate::log::{Filter, Layout, Position};
use crate::wave::WaveError;
use align::{Aligner, WAITING_LIMIT};
use common_start::shared_start;
use hunks::{Hunks, order};
use read::{Facts, Reader};

/// Spans that a reader may be ahead of the alignment.
const READ_AHEAD: usize = 32;

pub struct Log {
    pub source: Source,
    /// What its bare times count, if that is known.
    pub unit: Option<Timescale>,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only the messages that it admits are compared.
    pub filter: Filter,
    pub ignore_time: bool,
    /// Compares wall-clock times, paths and the like too.
    pub keep_noise: bool,
    /// More text to leave out of each message.
    pub masks: Vec<Regex>,
    /// How many transactions may wait for their twins, if not the usual number.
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

/// One transaction in one log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// From 1.
    pub line: u64,
    /// Its own, or the last before it; `None` in a log without times. Bare times of no known unit count as nanoseconds.
    pub time: Option<Time>,
    /// On one line, and not yet made safe for a terminal.
    pub text: String,
}

/// A row that has both sides and is not `changed` is context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// `None` for a transaction that only the bad run has.
    pub good: Option<Side>,
    /// `None` for one that the bad run lacks.
    pub bad: Option<Side>,
    /// Both runs have it, with another text or time.
    pub changed: bool,
    /// `component [id]`, or empty for lines that are no message.
    pub stream: String,
    /// Its place in [`LogDiff::hunks`].
    pub hunk: usize,
}

impl Row {
    pub fn is_wrong(&self) -> bool {
        self.changed || self.good.is_none() || self.bad.is_none()
    }

    /// The earlier of its two times, by which rows are ordered.
    pub fn time(&self) -> Option<Time> {
        self.good.iter().chain(&self.bad).filter_map(|side| side.time).min()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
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

/// Wrong transactions that follow one another in one stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub counts: Counts,
    /// Places in [`LogDiff::rows`], in the stream's order: the first wrong transactions, and their context.
    pub rows: Vec<usize>,
}

/// What is known of one log as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub path: PathBuf,
    pub transactions: u64,
    pub end: Option<Time>,
    /// Its times are bare numbers of no known unit.
    pub is_unitless: bool,
    /// Why it is not known to be whole.
    pub fault: Option<String>,
    pub masked: Masked,
}

/// Its size does not depend on that of the logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogDiff {
    /// Both logs are whole, hold transactions, and agree in all that was compared.
    pub equal: bool,
    /// Why they are not equal although no transaction differs, besides a fault of either file.
    pub doubts: Vec<String>,
    /// In time order.
    pub rows: Vec<Row>,
    /// A place in `rows`.
    pub first_wrong: Option<usize>,
    /// The earliest, in order.
    pub hunks: Vec<Hunk>,
    /// This and `counts` take in what was not kept.
    pub hunk_count: u64,
    pub counts: Counts,
    /// Lines at the start that are the same in both logs, and whose transactions were not counted.
    pub shared_lines: u64,
    /// The good log, then the bad.
    pub logs: [Summary; 2],
}

/// It waits for the thread pool, so it must not be called from inside it.
pub fn compare(logs: &[Log; 2], options: &Options, progress: &Progress) -> Result<LogDiff, TxnError> {
    let unusable =
        |log: &Log, cause: &str| TxnError::Unusable { path: log.source.path().to_owned(), cause: cause.to_owned() };
    let layouts = [Layout::of(&logs[GOOD].source)?, Layout::of(&logs[BAD].source)?];
    if layouts[GOOD] != layouts[BAD] && logs.iter().all(|log| !log.source.is_empty()) {
        return Err(unusable(&logs[BAD], "a log cannot be compared with a sidecar; name two of one kind"));
    }
    let readers = [GOOD, BAD].map(|side| Reader { log: &logs[side], layout: layouts[side], options });
    let limit = options.waiting_limit.unwrap_or(WAITING_LIMIT);
    let mut start = shared_start(logs.each_ref().map(|log| &log.source), progress)?;
    let (mut found, mut facts) = align(&readers, start, limit, progress)?;
    // Bytes that are the same in both may still be torn, and that is no ground for "equal".
    if found.total == 0 && std::mem::take(&mut start).offset > 0 {
        (found, facts) = align(&readers, start, limit, progress)?;
    }
    let summary = |side: usize| -> Result<Summary, TxnError> {
        let lacks_unit = |side: usize| facts[side].end.has_bare_times && logs[side].unit.is_none();
        let (is_unitless, twin) = (lacks_unit(side), &facts[1 - side]);
        if is_unitless && !options.ignore_time && !lacks_unit(1 - side) && (twin.has_units || twin.end.has_bare_times) {
            return Err(unusable(
                &logs[side],
                "its times have no unit, and its twin's do; give --time-unit or --ignore-time",
            ));
        }
        let (path, fault) = (logs[side].source.path().to_owned(), readers[side].fault(&facts[side])?);
        let Facts { items, end, masked, .. } = &facts[side];
        Ok(Summary { path, transactions: *items, end: end.time, is_unitless, fault, masked: masked.clone() })
    };
    let logs = [summary(GOOD)?, summary(BAD)?];
    let doubts = if found.total == 0 { other_differences(&readers, &facts)? } else { Vec::new() };
    let equal =
        found.total == 0 && doubts.is_empty() && logs.iter().all(|log| log.fault.is_none() && log.transactions > 0);
    let (hunk_count, counts) = (found.total, found.counts);

    let drafts = found.earliest();
    let mut places: Vec<_> =
        (0..).zip(drafts).flat_map(|(hunk, draft)| (0..draft.rows.len()).map(move |at| (hunk, at))).collect();
    places.sort_by_key(|&(hunk, at): &(usize, usize)| (order(&drafts[hunk].rows[at]).0, hunk, at));
    let mut hunks: Vec<_> =
        drafts.iter().map(|draft| Hunk { counts: draft.counts, rows: vec![0; draft.rows.len()] }).collect();
    let mut rows = Vec::new();
    for (hunk, at) in places {
        let items = &drafts[hunk].rows[at];
        let fetch = |side: usize| items[side].map(|item| readers[side].fetch(&item, &facts[side])).transpose();
        let ((good, good_stream), (bad, bad_stream)) = (fetch(GOOD)?.unzip(), fetch(BAD)?.unzip());
        let changed = matches!(items, [Some(good), Some(bad)] if good.key != bad.key);
        hunks[hunk].rows[at] = rows.len();
        rows.push(Row { good, bad, changed, stream: bad_stream.or(good_stream).unwrap_or_default(), hunk });
    }
    let first_wrong = drafts.first().map(|draft| hunks[0].rows[draft.lead]);
    Ok(LogDiff { equal, doubts, rows, first_wrong, hunks, hunk_count, counts, shared_lines: start.lines, logs })
}

/// What two logs that were read whole disagree in, besides their transactions. A filter asks for messages alone.
fn other_differences(readers: &[Reader; 2], [good, bad]: &[Facts; 2]) -> Result<Vec<String>, InputError> {
    let (options, mut found) = (readers[BAD].options, Vec::new());
    if !options.filter.is_empty() {
        return Ok(found);
    }
    if let Some((good, bad)) = good.verdict.as_ref().zip(bad.verdict.as_ref()).filter(|(good, bad)| good != bad) {
        found.push(format!("The good run's end record says {good}, and the bad run's {bad}."));
    }
    if options.ignore_time {
        return Ok(found);
    }
    if good.metrics != bad.metrics {
        found.push("The metric records differ; dvlens metrics shows each run's.".to_owned());
    }
    for times in readers[GOOD].finish_times()?.into_iter().zip(readers[BAD].finish_times()?) {
        if let (Some(good), Some(bad)) = times
            && good != bad
        {
            found.push(format!("The good run finishes at {good} and the bad run at {bad}."));
        }
    }
    Ok(found)
}

fn align(
    readers: &[Reader; 2],
    start: Position,
    limit: usize,
    progress: &Progress,
) -> Result<(Hunks, [Facts; 2]), InputError> {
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
            side = aligner.hungry_side();
        }
        items[1 - side].by_ref().for_each(|item| aligner.push(1 - side, item));
        let [good, bad] =
            [good, bad].map(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok((aligner.finish(), [good?, bad?]))
    })
}
