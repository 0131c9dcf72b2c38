//! Random access to the rows of a log or sidecar. The text stays on disk.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use regex::bytes::Regex;

use super::entry::{each_entry, with_entry_at};
use super::filter::Filter;
use super::line::{content, lines, split_first, uncoloured, without_return};
use super::message::Severity;
use super::query::Query;
use super::sidecar::{Record, torn_warning};
use super::spans::{Span, scan};
use super::survey::{Layout, Survey};
use super::text;
use super::timeline::Timeline;
use crate::input::{InputError, Progress, Source};
use crate::portable::time::{Stamp, Time, Timescale};

/// The most of one line that [`LogIndex::read`] returns.
const LONGEST_ROW: u64 = 256 << 10;

/// One line of a text log, or one log record of a sidecar.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// From 1.
    pub line: u64,
    pub sev: Option<Severity>,
    pub time: Option<Time>,
    /// It is a later line of a message, and has no id or component of its own.
    pub continues: bool,
    pub id: String,
    pub comp: String,
    /// The message without what the other fields hold.
    pub text: String,
    /// The whole line without escapes.
    pub raw: String,
    /// The file and line that printed it.
    pub source: Option<(String, u32)>,
}

#[derive(Clone, Copy)]
enum Shape {
    Plain,
    Starts(Severity),
    Continues(Severity),
}

/// The columns of a span, and then of the whole file.
#[derive(Default)]
struct Columns {
    offsets: Vec<u64>,
    shapes: Vec<Shape>,
    /// Each row's line, from 0. Empty for a text log, whose rows are its lines.
    lines: Vec<u32>,
    line_count: u64,
    timeline: Timeline,
    errors: Vec<u32>,
    has_bare_times: bool,
    torn: u64,
}

impl Columns {
    #[inline]
    fn push(&mut self, sev: Option<Severity>, time: Option<Time>) {
        let row = self.shapes.len() as u32;
        self.shapes.push(sev.map_or(Shape::Plain, Shape::Starts));
        if sev >= Some(Severity::Error) {
            self.errors.push(row);
        }
        if let Some(time) = time {
            self.timeline.push(row, time);
        }
    }

    fn of_text(span: Span, unit: Timescale) -> Columns {
        let mut part = Columns::default();
        part.offsets.extend(lines(span.raw).map(|(at, _)| span.offset + at as u64));
        part.line_count = part.offsets.len() as u64;
        each_entry(span.uncoloured(), |entry| {
            let (sev, stamp) = (entry.message.as_ref().map(|message| message.sev), entry.stamp());
            part.has_bare_times |= matches!(stamp, Some(Stamp::Bare(1..)));
            part.push(sev, stamp.map(|stamp| stamp.resolve(unit)));
            part.shapes.extend((1..entry.line_count).filter_map(|_| sev.map(Shape::Continues)));
            true
        });
        part
    }

    fn of_sidecar(span: &Span) -> Columns {
        let (mut part, mut record) = (Columns::default(), Record::default());
        for (at, line) in lines(span.raw) {
            if !record.read(line, span.offset + at as u64) {
                part.torn += u64::from(!record.raw.is_empty());
            } else if record.is_log() {
                part.offsets.push(record.offset);
                part.lines.push(part.line_count as u32);
                part.push(record.severity(), record.time());
            }
            part.line_count += 1;
        }
        part
    }

    fn append(&mut self, part: &Columns) {
        let (first_row, first_line) = (self.shapes.len() as u32, self.line_count as u32);
        self.offsets.extend_from_slice(&part.offsets);
        self.shapes.extend_from_slice(&part.shapes);
        self.lines.extend(part.lines.iter().map(|line| first_line + line));
        self.errors.extend(part.errors.iter().map(|row| first_row + row));
        self.timeline.append(&part.timeline, first_row);
        self.has_bare_times |= part.has_bare_times;
        self.torn += part.torn;
    }
}

pub struct LogIndex {
    source: Source,
    layout: Layout,
    unit: Option<Timescale>,
    columns: Columns,
}

impl LogIndex {
    /// Bare times count `unit`, else the precision that the log states, else nominal nanoseconds.
    pub fn build(path: &Path, unit: Option<Timescale>, progress: &Progress) -> Result<LogIndex, InputError> {
        LogIndex::of(Source::open(path, progress)?, unit, progress)
    }

    pub fn of(source: Source, unit: Option<Timescale>, progress: &Progress) -> Result<LogIndex, InputError> {
        let layout = Layout::of(&source)?;
        let unit = if unit.is_none() && layout == Layout::Text { Survey::of(&source)?.precision } else { unit };
        let mut columns = Columns::default();
        let work = |span: Span| match layout {
            Layout::Text => Columns::of_text(span, unit.unwrap_or(Timescale::NANOSECOND)),
            Layout::Sidecar => Columns::of_sidecar(&span),
        };
        let too_many = |lines: u64| u32::try_from(lines).is_err();
        scan(&source, layout, progress, work, |part| {
            let line_count = columns.line_count + part.line_count;
            if !too_many(line_count) {
                columns.append(&part);
            }
            columns.line_count = line_count;
            if too_many(line_count) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if too_many(columns.line_count) {
            let cause = io::Error::other("more than the limit of four billion lines; `dvlens log` can still query it");
            return Err(InputError::Unreadable { path: source.path().to_owned(), cause });
        }
        columns.timeline.finish();
        Ok(LogIndex { source, layout, unit, columns })
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub fn len(&self) -> usize {
        self.columns.shapes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What could not be read: damaged compression and torn lines.
    pub fn warnings(&self) -> Vec<String> {
        let damage = self.source.damage().map(|damage| format!("{}: {damage}", self.path().display()));
        damage.into_iter().chain(torn_warning(&self.source, self.columns.torn)).collect()
    }

    /// A row with no time of its own has the last one before it.
    pub fn time(&self, row: usize) -> Option<Time> {
        self.columns.timeline.time(row)
    }

    /// Whether some time other than zero is printed without a unit.
    pub fn has_bare_times(&self) -> bool {
        self.columns.has_bare_times
    }

    /// The unit that bare times were read in, unless it is the nominal one.
    pub fn unit(&self) -> Option<Timescale> {
        self.unit
    }

    /// The earliest and the latest time.
    pub fn time_span(&self) -> Option<(Time, Time)> {
        self.columns.timeline.span()
    }

    /// The last row at or before `time`, leaving aside rows that are out of order; 0 if there is none.
    pub fn row_at(&self, time: Time) -> usize {
        self.columns.timeline.end_of(time).unwrap_or(self.len()).saturating_sub(1)
    }

    /// The row on `line`, which counts from 1, or else the last row before it.
    pub fn row_of_line(&self, line: u64) -> usize {
        let rows_through = match self.layout {
            Layout::Text => line.min(self.len() as u64) as usize,
            Layout::Sidecar => self.columns.lines.partition_point(|&own| u64::from(own) < line),
        };
        rows_through.saturating_sub(1)
    }

    fn line_of_row(&self, row: usize) -> u64 {
        self.columns.lines.get(row).map_or(row as u64, |&line| line.into()) + 1
    }

    /// The first rows of error and fatal messages.
    pub fn errors(&self) -> &[u32] {
        &self.columns.errors
    }

    /// All rows of the messages that `filter` admits.
    pub fn select(&self, filter: &Filter, progress: &Progress) -> Result<Vec<u32>, InputError> {
        let unit = self.unit.unwrap_or(Timescale::NANOSECOND);
        let mut rows = Vec::new();
        let keep = |lines: std::ops::Range<u64>, _: &[u8]| {
            rows.extend(lines.map(|line| self.row_of_line(line) as u32));
            ControlFlow::Continue(())
        };
        Query { source: &self.source, layout: self.layout, filter, unit }.run(progress, |_, _| {}, keep)?;
        Ok(rows)
    }

    /// The rows in whose whole line `pattern` is found.
    pub fn search(&self, pattern: &Regex, progress: &Progress) -> Result<Vec<u32>, InputError> {
        let work = |span: Span| {
            let (pattern, mut found, mut count) = (pattern.clone(), Vec::new(), 0);
            for (_, line) in lines(span.uncoloured()) {
                count += 1;
                if pattern.is_match(without_return(line)) {
                    found.push(count);
                }
            }
            (found, count)
        };
        let (mut rows, mut lines_before) = (Vec::new(), 0);
        scan(&self.source, Layout::Sidecar, progress, work, |(found, count): (Vec<u64>, u64)| {
            let row_on =
                |line| Some(self.row_of_line(line)).filter(|&row| row < self.len() && self.line_of_row(row) == line);
            rows.extend(found.iter().filter_map(|line| row_on(lines_before + line)).map(|row| row as u32));
            lines_before += count;
            ControlFlow::Continue(())
        })?;
        Ok(rows)
    }

    /// Reads rows from the file. Numbers past the end are left out.
    pub fn read(&self, rows: &[u32]) -> Result<Vec<Row>, InputError> {
        rows.iter().map(|&row| row as usize).filter(|&row| row < self.len()).map(|row| self.read_row(row)).collect()
    }

    fn read_row(&self, at: usize) -> Result<Row, InputError> {
        let Columns { offsets, shapes, .. } = &self.columns;
        let length = (offsets.get(at + 1).unwrap_or(&self.source.len()) - offsets[at]).min(LONGEST_ROW);
        let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
        let line = split_first(self.source.slice(offsets[at], length as usize, &mut bytes)?).0;
        let line = without_return(split_first(uncoloured(line, &mut scratch)).0);
        let mut row = Row { line: self.line_of_row(at), time: self.time(at), raw: text(line), ..Row::default() };
        (row.sev, row.continues) = match shapes[at] {
            Shape::Plain => (None, false),
            Shape::Starts(sev) => (Some(sev), false),
            Shape::Continues(sev) => (Some(sev), true),
        };
        row.text = text(content(line));
        let mut record = Record::default();
        if self.layout == Layout::Sidecar && record.read(line, offsets[at]) {
            (row.id, row.comp, row.text) = (record.text("id"), record.text("comp"), record.text("msg"));
            row.source = record.source();
        } else if let Shape::Starts(_) = shapes[at] {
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
