//! Picks the few lines of a log that are relevant to its first error.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::{EventTime, EvidenceKind, Explanation, Finding, Relevance, own_time};
use crate::io::{Concern, InputError, Progress};
use crate::log::{
    self, ContextOptions, FileRow, Filter, LogRow, MatchCache, Matches, NumberBase, PrintedNumber, Severity, numbers_in,
};
use crate::run::Run;
use crate::session::{OpenLog, RunLogs, Session};

/// How many warnings or errors are read to find the kinds that there are.
const MOST_READ: usize = 2000;
const BLOCK_ROWS: usize = 64;
/// The most lines of each kind that are shown, and the most values of the error that are looked for.
const WARNINGS: usize = 3;
const HOPS: usize = 3;
const LAST: usize = 2;
const VALUES: usize = 4;
/// A value that more messages than this quote does not link any two of them.
const COMMON: usize = 8;
/// The start of a run is this share of the time up to its failure.
const START_UP_SHARE: u128 = 50;

/// What simulators and build tools print whatever the test does.
static TOOL_CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r"(?:VCD|FST|LXT2?) (?:info|warning)|make(?:\[\d+\])?:|g\+\+ |ccache |iverilog |vvp |verilator |vsim |Loading |Compiling ";
    let phrases = r"\$(?:dumpvars|dumpfile|readmem[hb])|Running test |\btimescale\b";
    Regex::new(&format!(r"^\W*(?:{starts})|{phrases}")).expect("a valid pattern")
});

/// The numbers in `text` that are in hex, and have enough digits not to recur by chance.
fn values_in(text: &str) -> impl Iterator<Item = PrintedNumber<'_>> {
    numbers_in(text).filter(|number| number.base == Some(NumberBase::Hex) && number.digits.len() >= 3)
}

/// A row with its index in the merged log.
type IndexedRow = (u32, LogRow);

struct LogSearch<'a> {
    open: Arc<OpenLog>,
    progress: &'a Progress,
}

impl<'a> LogSearch<'a> {
    fn open(logs: RunLogs, progress: &'a Progress) -> Result<LogSearch<'a>, InputError> {
        Ok(LogSearch { open: Arc::new(logs).open(None, progress)?.into(), progress })
    }

    /// The first lines of the messages among the first `most` of `rows`.
    fn read(&self, rows: impl Iterator<Item = u32>, most: usize) -> Result<Vec<IndexedRow>, InputError> {
        let rows = rows.take(MOST_READ).map(|at| Ok((at, self.open.index.read(at)?)));
        let is_start = |row: &LogRow| !row.continues && (row.sev.is_some() || !row.text.trim().is_empty());
        rows.filter(|read| !matches!(read, Ok((_, row)) if !is_start(row))).take(most).collect()
    }

    /// The first warning of each kind before the row `end`.
    fn warnings(&self, end: u32) -> Result<Vec<IndexedRow>, InputError> {
        // The index knows where they are, so the file need not be read again.
        let (index, end) = (&self.open.index, end.min(self.open.index.len() as u32));
        let blocks = (0..end).step_by(BLOCK_ROWS).map(|start| start..end.min(start.saturating_add(BLOCK_ROWS as u32)));
        let rows = blocks.filter(|block| index.worst(block.clone()).is_some()).flatten();
        let rows: Vec<u32> = rows.filter(|&row| index.worst(row..row + 1).is_some()).collect();
        let (first, rest) = rows.split_at(rows.len().min(MOST_READ));
        let last = &rest[rest.len().saturating_sub(MOST_READ)..];
        let mut found = self.read(first.iter().copied(), usize::MAX)?;
        found.extend(self.read(last.iter().copied(), usize::MAX)?);
        let mut seen = FxHashSet::default();
        found.retain(|(_, row)| row.sev == Some(Severity::Warning) && seen.insert(kind(row)));
        Ok(found)
    }

    /// The rows before `end` in which `pattern` is found, the last first. A search is far quicker than a filter, which
    /// takes each message apart, and quickest if the pattern starts with something rare.
    fn mentions(&self, pattern: &str, end: u32) -> Result<Vec<u32>, InputError> {
        let rows = Matches::default().search(&self.open.index, &log::pattern(pattern), self.progress)?;
        Ok(rows.into_iter().rev().filter(|&row| row < end).take(MOST_READ).collect())
    }

    /// The first line of the message that the row `at` is in.
    fn message(&self, at: u32) -> Result<Option<IndexedRow>, InputError> {
        Ok(self.read((0..=at).rev(), 1)?.pop())
    }

    fn hops(&self, txn: &str, error: u32) -> Result<Vec<IndexedRow>, InputError> {
        let filter = Filter { txn: txn.parse().ok(), ..Filter::default() };
        let rows =
            MatchCache::default().select(&self.open.index, &filter, ContextOptions::default(), self.progress)?.rows;
        self.read(rows.into_iter().rev().filter(|&row| row < error), HOPS)
    }

    /// The messages before `error` that quote the value with these `digits`, the last first. It stops at one more than
    /// [`COMMON`].
    fn quoting(&self, digits: &str, error: u32, shown: &[u32]) -> Result<Vec<IndexedRow>, InputError> {
        let index = &self.open.index;
        // What comes at the error's own time is mostly the same event, seen by another component.
        let is_earlier = |&row: &u32| index.time(row).is_none_or(|time| Some(time) != index.time(error));
        let mut found: Vec<IndexedRow> = Vec::new();
        for at in self.mentions(&format!("(?i-u){digits}"), error)?.into_iter().filter(is_earlier) {
            let text = index.read(at)?.text;
            if values_in(&text).any(|value| value.digits == digits) {
                let is_new = |(at, _): &IndexedRow| !shown.contains(at) && found.iter().all(|known| known.0 != *at);
                found.extend(self.message(at)?.filter(is_new));
            }
            if found.len() > COMMON {
                break;
            }
        }
        Ok(found)
    }

    /// Of the error's values, the one that the fewest earlier messages quote, and the last of those that is not
    /// `shown`.
    fn same_value(&self, text: &str, error: u32, shown: &[u32]) -> Result<Option<(String, IndexedRow)>, InputError> {
        let mut quoted = Vec::new();
        for value in values_in(text).take(VALUES) {
            let lines = self.quoting(&value.digits, error, shown)?;
            quoted.extend((1..=COMMON).contains(&lines.len()).then(|| (value.text.to_owned(), lines)));
        }
        let rarest = quoted.into_iter().min_by_key(|(_, lines)| lines.len());
        Ok(rarest.map(|(value, mut lines)| (value, lines.swap_remove(0))))
    }

    /// Returns the relevant lines in the log's order, each with the reason for showing it.
    fn relevant(&self, good: Option<RunLogs>, logs: &RunLogs) -> Result<Vec<(Relevance, IndexedRow)>, InputError> {
        let (index, failure) = (&self.open.index, self.open.failure_row());
        let end = failure.unwrap_or(index.len() as u32);
        let mut warnings = self.warnings(end)?;
        warnings.retain(|(_, row)| logs.waiver(row).is_none());
        // What the build and the start of the run print matters only if the reference run lacks it.
        let (has_times, failed_at) = (index.time_span().is_some(), self.open.failure_time());
        let is_start_up = |row: &LogRow| match (row.time, failed_at) {
            _ if TOOL_CHATTER.is_match(&row.text) => true,
            (Some(time), Some(failed_at)) => time.0 < failed_at.0 / START_UP_SHARE,
            (time, _) => time.is_none() && has_times,
        };
        warnings.retain(|(_, row)| !is_start_up(row) || good.is_some());
        if let Some(good) = good.filter(|_| !warnings.is_empty()) {
            let usual = LogSearch::open(good, self.progress)?.warnings(u32::MAX)?;
            let usual: FxHashSet<_> = usual.iter().map(|(_, row)| kind(row)).collect();
            warnings.retain(|(_, row)| !usual.contains(&kind(row)));
        }
        let mut found: Vec<_> =
            warnings.into_iter().rev().take(WARNINGS).map(|row| (Relevance::Warning, row)).collect();
        let mut later = None;
        if let Some(at) = failure {
            let error = index.read(at)?;
            if let Some(txn) = error.transaction() {
                found
                    .extend(self.hops(&txn, at)?.into_iter().map(|row| (Relevance::SameTransaction(txn.clone()), row)));
            }
            let shown: Vec<u32> = found.iter().map(|(_, (at, _))| *at).collect();
            found.extend(
                self.same_value(&error.text, at, &shown)?.map(|(value, row)| (Relevance::SameValue(value), row)),
            );
            let after = &index.errors()[index.errors().partition_point(|&row| row <= at)..];
            let mut errors = self.read(after.iter().copied(), usize::MAX)?.into_iter();
            later =
                errors.find(|(_, row)| kind(row) != kind(&error)).map(|row| (Relevance::LaterError(after.len()), row));
        }
        if found.is_empty() || failure.is_none() {
            let last = self.read((0..end).rev(), LAST)?.into_iter();
            // A run with no error has only its last lines to show how far it got.
            found.extend(
                last.filter(|(_, row)| failure.is_none() || !is_start_up(row)).map(|row| (Relevance::Last, row)),
            );
        }
        found.extend(later);
        found.sort_by_key(|(_, (at, _))| *at);
        found.dedup_by_key(|(_, (at, _))| *at);
        Ok(found)
    }
}

/// Messages with no id are distinguished by their text.
fn kind(row: &LogRow) -> (String, String) {
    let words = || row.text.replace(|c: char| c.is_ascii_digit(), "");
    (row.comp.replace(|c: char| c.is_ascii_digit(), ""), if row.id.is_empty() { words() } else { row.id.clone() })
}

/// Adds the relevant lines and the first error to `found`, and returns the time of that error.
pub(super) fn look(session: &Session, run: &Run, found: &mut Explanation, progress: &Progress) -> Option<EventTime> {
    let Some((open, logs)) = found.readable(session.log(progress)).cloned().zip(session.run_logs()) else {
        // If no file can be read, the error is that of the first.
        found.reported.extend(run.logs.iter().chain(&run.sidecars).next().cloned().map(Concern::Unreadable));
        if run.first_error.is_some() {
            found.add(own_time(run), Finding::Failure {});
        }
        return own_time(run);
    };
    let log = LogSearch { open, progress };
    let good = session.pair().map(|pair| RunLogs::of(&pair.good, &session.request.triage, None));
    let (index, is_bare) = (&log.open.index, log.open.tick().is_none());
    let when = |time| EventTime { is_bare, time };
    for flaw in log.open.flaws() {
        found.note_missing(EvidenceKind::Readable, flaw.text);
        found.reported.push(flaw.concern);
    }
    if let Some(unit) = log.open.bare_unit() {
        found.assumed.push(unit.to_string());
        found.reported.push(Concern::AssumedUnit);
    }
    if let Some(note) = log.open.cycle_note() {
        found.assumed.push(note);
        found.reported.push(Concern::AssumedUnit);
    } else if is_bare {
        found.note_missing(EvidenceKind::TimeUnit, "the unit of the log's bare times: give --time-unit");
    }
    let failure = log.open.failure_time().map(when).or_else(|| own_time(run));
    let relevant = found.readable(log.relevant(good, &logs)).unwrap_or_default();
    let (later, earlier): (Vec<_>, _) =
        relevant.into_iter().partition(|(why, _)| matches!(why, Relevance::LaterError(_)));
    let quote = |found: &mut Explanation, (why, (at, row)): (Relevance, IndexedRow)| {
        let FileRow { file, .. } = index.spot(at);
        let file = index.files()[file as usize].path().to_owned();
        found.add(row.time.map(when), Finding::Message { why, file, line: row.line, row: row.into() });
    };
    earlier.into_iter().for_each(|line| quote(found, line));
    if run.first_error.is_some() {
        found.add(failure, Finding::Failure {});
    }
    later.into_iter().for_each(|line| quote(found, line));
    failure
}
