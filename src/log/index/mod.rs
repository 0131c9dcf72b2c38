//! Random access to the rows of a log or sidecar. The text stays on disk.

pub(super) mod columns;
pub(super) mod merged;
pub(super) mod row_times;
pub(super) mod selection;

use std::io;
use std::path::Path;
use std::sync::Arc;

use regex::bytes::Regex;

use super::follow::YOUNG_BYTES;
use super::line::{content, lines, split_first, uncoloured, without_return};
use super::scan::entry::with_entry_at;
use super::sidecar::{Record, flaws};
use super::{
    FileRange, FileSpan, Layout, LogClock, LogFile, Position, Severity, TimeReading, TxnFilter, UnitHints, text,
};
use crate::base::cycles::Cycles;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source, Warning};
use columns::{IndexColumns, IndexUse, RowKind};

/// [`LogIndex::read`] returns at most this many bytes of a line.
const LONGEST_ROW: u64 = 256 << 10;

/// One line of a text log, or one log record of a sidecar.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogRow {
    /// From 1.
    pub line: u64,
    pub sev: Option<Severity>,
    pub time: Option<Time>,
    /// This row continues a message, and has no id or component of its own.
    pub continues: bool,
    pub id: String,
    pub comp: String,
    /// The message's text, without its severity, time, id and component.
    pub text: String,
    /// The whole line without escapes.
    pub raw: String,
    /// The source file and line that printed the message.
    pub source: Option<(String, u32)>,
    /// A sidecar record's other fields.
    pub fields: Vec<(String, String)>,
}

impl LogRow {
    /// The id of the transaction that the row mentions.
    pub fn transaction(&self) -> Option<String> {
        let field = self.fields.iter().find(|(name, _)| name == "txn_id").map(|(_, id)| id.clone());
        field.or_else(|| TxnFilter::first_in(&self.text))
    }
}

#[derive(Clone)]
pub struct LogIndex {
    pub(super) source: Arc<Source>,
    pub(super) layout: Layout,
    unit: Option<Timescale>,
    cycles: Option<Arc<Cycles>>,
    company: IndexUse,
    pub(super) columns: IndexColumns,
}

impl LogIndex {
    /// Bare times are read in `unit`, or else in the precision that the log states, or else as nanoseconds.
    pub fn of(source: Source, unit: Option<Timescale>, progress: &Progress) -> Result<LogIndex, InputError> {
        let end = source.len();
        LogIndex::among(IndexUse::Alone, source.into(), end, unit, progress)
    }

    /// Indexes the first `end` bytes.
    pub fn among(
        company: IndexUse,
        source: Arc<Source>,
        end: u64,
        unit: Option<Timescale>,
        progress: &Progress,
    ) -> Result<LogIndex, InputError> {
        let unit = if unit.is_none() { LogClock::of(&source, &unit, progress)?.precision } else { unit };
        LogIndex::build(company, source, end, (unit, None), progress)
    }

    fn build(
        company: IndexUse,
        source: Arc<Source>,
        end: u64,
        (unit, cycles): (Option<Timescale>, Option<Arc<Cycles>>),
        progress: &Progress,
    ) -> Result<LogIndex, InputError> {
        let (layout, columns) = (Layout::of(&source)?, IndexColumns::default());
        let mut index = LogIndex { source: source.clone(), layout, unit, cycles, company, columns };
        index.grow(source, end, progress)?;
        Ok(index)
    }

    /// Indexes the first `end` bytes of `file`. Its clock is corrected if bare times start too late to have been seen.
    pub fn of_file(
        file: &mut LogFile,
        end: u64,
        company: IndexUse,
        hints: &dyn UnitHints,
        progress: &Progress,
    ) -> Result<LogIndex, InputError> {
        let build = |LogFile { source, clock, .. }: &LogFile| {
            LogIndex::build(company, source.clone(), end, (clock.unit(), clock.cycles.clone()), progress)
        };
        let index = build(file)?;
        if index.columns.end.has_bare_times {
            file.clock.note_bare_times(index.path(), hints, progress);
        }
        if file.clock.unit() == index.unit { Ok(index) } else { build(file) }
    }

    /// Like [`LogIndex::grow`], but indexes a short file again, since its layout and clock may have changed.
    pub fn catch_up(
        &mut self,
        file: &mut LogFile,
        end: u64,
        hints: &dyn UnitHints,
        progress: &Progress,
    ) -> Result<u32, InputError> {
        if self.end() >= YOUNG_BYTES || self.end() == end {
            return self.grow(file.source.clone(), end, progress);
        }
        *self = LogIndex::of_file(file, end, self.company, hints, progress)?;
        Ok(0)
    }

    /// Extends the index to `end` in `source`, which is a later state of the same file. Returns the first changed row.
    pub fn grow(&mut self, source: Arc<Source>, end: u64, progress: &Progress) -> Result<u32, InputError> {
        self.source = source;
        if end <= self.end() {
            return Ok(self.len() as u32);
        }
        let (company, rewound) = (self.company, self.columns.rewind());
        let times = TimeReading::new(self.unit, self.cycles.as_deref());
        let added = FileRange { source: &self.source, layout: self.layout, range: self.end()..end };
        for part in added.map(1, progress, |span| IndexColumns::of(span, times, company)) {
            if !self.columns.append(&part?) {
                let cause =
                    io::Error::other("more than the limit of four billion lines; `dvlens log` can still query it");
                return Err(InputError::Unreadable { path: self.path().to_owned(), cause });
            }
        }
        self.columns.times.finish();
        Ok(self.columns.first_change(&rewound))
    }

    /// The offset up to which the file is indexed.
    pub fn end(&self) -> u64 {
        self.columns.end.offset
    }

    pub(super) fn times(&self) -> TimeReading<'_> {
        TimeReading::new(self.unit, self.cycles.as_deref())
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub fn len(&self) -> usize {
        self.columns.kinds.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Warnings about damaged compression and invalid JSON.
    pub fn warnings(&self) -> Vec<Warning> {
        flaws(&self.source, self.columns.end.torn).collect()
    }

    /// A row with no time of its own inherits the last time before it.
    pub fn time(&self, row: usize) -> Option<Time> {
        self.columns.times.time(row)
    }

    /// The earliest and the latest time.
    pub fn time_span(&self) -> Option<(Time, Time)> {
        self.columns.times.span()
    }

    /// The row on `line`, which counts from 1, or else the last row before it.
    pub fn row_of_line(&self, line: u64) -> usize {
        let rows_through = match self.layout {
            Layout::Text => line.min(self.len() as u64) as usize,
            Layout::Sidecar => self.columns.lines.partition_point(|&own| u64::from(own) < line),
        };
        rows_through.saturating_sub(1)
    }

    /// From 1.
    pub fn line_of_row(&self, row: usize) -> u64 {
        self.columns.lines.get(row).map_or(row as u64, |&line| line.into()) + 1
    }

    /// The rows, after `from`, whose raw line matches `pattern`.
    pub(super) fn search_from(
        &self,
        from: Position,
        pattern: &Regex,
        progress: &Progress,
    ) -> Result<Vec<u32>, InputError> {
        let work = |span: FileSpan| {
            let (pattern, mut found, mut count) = (pattern.clone(), Vec::new(), 0);
            for (_, line) in lines(span.uncoloured()) {
                count += 1;
                if pattern.is_match(without_return(line)) {
                    found.push(count);
                }
            }
            (found, count)
        };
        let (mut rows, mut lines_before) = (Vec::new(), from.lines);
        let text_range = FileRange { source: &self.source, layout: Layout::Sidecar, range: from.offset..self.end() };
        for part in text_range.map(1, progress, work) {
            let (found, count): (Vec<u64>, u64) = part?;
            let row_on =
                |line| Some(self.row_of_line(line)).filter(|&row| row < self.len() && self.line_of_row(row) == line);
            rows.extend(found.iter().filter_map(|line| row_on(lines_before + line)).map(|row| row as u32));
            lines_before += count;
        }
        Ok(rows)
    }

    /// Reads rows from the file. Row numbers past the end are skipped.
    pub fn read(&self, rows: &[u32]) -> Result<Vec<LogRow>, InputError> {
        rows.iter().map(|&row| row as usize).filter(|&row| row < self.len()).map(|row| self.read_row(row)).collect()
    }

    pub(super) fn read_row(&self, at: usize) -> Result<LogRow, InputError> {
        let IndexColumns { offsets, kinds, .. } = &self.columns;
        let length = (offsets.get(at + 1).unwrap_or(&self.source.len()) - offsets[at]).min(LONGEST_ROW);
        let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
        let line = split_first(self.source.slice(offsets[at], length as usize, &mut bytes)?).0;
        let line = without_return(split_first(uncoloured(line, &mut scratch)).0);
        let mut row = LogRow { line: self.line_of_row(at), time: self.time(at), raw: text(line), ..LogRow::default() };
        (row.sev, row.continues) = match kinds[at] {
            RowKind::Plain => (None, false),
            RowKind::Starts(sev) => (Some(sev), false),
            RowKind::Continues(sev) => (Some(sev), true),
        };
        row.text = text(content(line));
        let mut record = Record::default();
        if self.layout == Layout::Sidecar && record.read(line, offsets[at]) {
            (row.id, row.comp, row.text) = (record.text("id"), record.text("comp"), record.text("msg"));
            row.source = record.source();
            row.fields = record.own_fields().map(|(key, value)| (text(key), value.text())).collect();
        } else if let RowKind::Starts(_) = kinds[at] {
            with_entry_at(&self.source, offsets[at], |entry| {
                if let Some(message) = &entry.message {
                    (row.id, row.comp, row.text) = (text(message.id), text(message.comp), text(entry.headline()));
                    row.source = message.source();
                }
            })?;
        }
        Ok(row)
    }
}
