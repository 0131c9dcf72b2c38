//! What an index keeps of each row, and how it takes in more of a file that grows.

use super::row_times::Timeline;
use crate::base::time::{Stamp, Time, Timescale};
use crate::log::line::lines;
use crate::log::merge::dedup::Key;
use crate::log::message::Severity;
use crate::log::scan::Span;
use crate::log::scan::entry::each_entry;
use crate::log::sidecar::Record;

/// A message followed by more lines than this is taken to be over, so that growth need not read it again.
const LONGEST_REREAD: usize = 4096;

/// Whether a file will be merged with others, for which it keeps a key for each message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Alone,
    Others,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Plain,
    Starts(Severity),
    Continues(Severity),
}

/// Where to read on when the file grows: at its last message, which may gain lines, or at an unfinished line.
#[derive(Clone, Copy, Default)]
pub struct Resume {
    pub offset: u64,
    /// How many rows, lines and torn lines come before it.
    pub row: u32,
    pub line: u64,
    torn: u64,
}

/// The rows that growth reads again.
pub struct Undone {
    first: u32,
    /// `None` if the last line was unfinished.
    shapes: Option<Vec<Shape>>,
}

/// The columns of a span, and then of the whole file.
#[derive(Clone, Default)]
pub struct Columns {
    pub offsets: Vec<u64>,
    pub shapes: Vec<Shape>,
    /// Each row's line, from 0. Empty for a text log, whose rows are its lines.
    pub lines: Vec<u32>,
    /// Empty for a file that is alone.
    pub keys: Vec<Option<Key>>,
    pub timeline: Timeline,
    pub errors: Vec<u32>,
    pub has_bare_times: bool,
    pub torn: u64,
    /// The offset up to which the file has been read.
    pub end: u64,
    pub resume: Resume,
    line_count: u64,
    is_cut: bool,
}

impl Columns {
    fn ending_with(span: &Span) -> Columns {
        Columns { end: span.offset + span.raw.len() as u64, is_cut: !span.raw.ends_with(b"\n"), ..Columns::default() }
    }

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

    pub fn of_text(span: Span, unit: Timescale, company: Company) -> Columns {
        let mut part = Columns::ending_with(&span);
        part.offsets.extend(lines(span.raw).map(|(at, _)| span.offset + at as u64));
        part.line_count = part.offsets.len() as u64;
        each_entry(span.uncoloured(), |entry| {
            let (sev, stamp) = (entry.message.as_ref().map(|message| message.sev), entry.stamp());
            part.has_bare_times |= matches!(stamp, Some(Stamp::Bare(1..)));
            part.push(sev, stamp.map(|stamp| stamp.resolve(unit)));
            part.shapes.extend((1..entry.line_count).filter_map(|_| sev.map(Shape::Continues)));
            if company == Company::Others {
                part.keys.push(Key::of_entry(entry));
                part.keys.resize(part.shapes.len(), None);
            }
            true
        });
        // An unfinished line may look like a new message and turn out to continue the one before.
        let whole = part.shapes.len().saturating_sub(part.is_cut.into());
        let last_message =
            (0..whole).rev().take(LONGEST_REREAD).find(|&row| matches!(part.shapes[row], Shape::Starts(_)));
        let row = last_message.unwrap_or(whole);
        let offset = part.offsets.get(row).copied().unwrap_or(part.end);
        part.resume = Resume { offset, row: row as u32, line: row as u64, torn: 0 };
        part
    }

    pub fn of_sidecar(span: &Span, company: Company) -> Columns {
        let (mut part, mut record) = (Columns::ending_with(span), Record::default());
        for (at, line) in lines(span.raw) {
            let offset = span.offset + at as u64;
            part.resume = Resume { offset, row: part.shapes.len() as u32, line: part.line_count, torn: part.torn };
            if !record.read(line, offset) {
                part.torn += u64::from(!record.raw.is_empty());
            } else if record.is_log() {
                part.offsets.push(offset);
                part.lines.push(part.line_count as u32);
                part.keys.extend((company == Company::Others).then(|| Key::of_record(&record)));
                part.push(record.severity(), record.time());
            }
            part.line_count += 1;
        }
        part
    }

    /// False if there would be too many lines to number.
    pub fn append(&mut self, part: &Columns) -> bool {
        if u32::try_from(self.line_count + part.line_count).is_err() {
            return false;
        }
        let (first_row, first_line) = (self.shapes.len() as u32, self.line_count as u32);
        self.offsets.extend_from_slice(&part.offsets);
        self.shapes.extend_from_slice(&part.shapes);
        self.keys.extend_from_slice(&part.keys);
        self.lines.extend(part.lines.iter().map(|line| first_line + line));
        self.errors.extend(part.errors.iter().map(|row| first_row + row));
        self.timeline.append(&part.timeline, first_row);
        self.has_bare_times |= part.has_bare_times;
        let Resume { offset, row, line, torn } = part.resume;
        self.resume = Resume { offset, row: first_row + row, line: self.line_count + line, torn: self.torn + torn };
        (self.end, self.is_cut) = (part.end, part.is_cut);
        self.line_count += part.line_count;
        self.torn += part.torn;
        true
    }

    /// Forgets what lies past [`Columns::resume`].
    pub fn rewind(&mut self) -> Undone {
        let Resume { offset, row, line, torn } = self.resume;
        (self.end, self.line_count, self.torn) = (offset, line, torn);
        self.offsets.truncate(row as usize);
        self.lines.truncate(row as usize);
        self.keys.truncate(row as usize);
        self.errors.truncate(self.errors.partition_point(|&error| error < row));
        self.timeline.truncate(row);
        Undone { first: row, shapes: Some(self.shapes.split_off(row as usize)).filter(|_| !self.is_cut) }
    }

    /// The first row of the first message that is not as it was before [`Columns::rewind`].
    pub fn first_change(&self, Undone { first, shapes }: &Undone) -> u32 {
        let again = &self.shapes[*first as usize..];
        match shapes.as_ref().and_then(|before| again.strip_prefix(&before[..])) {
            None | Some([Shape::Continues(_), ..]) => *first,
            Some(added) => (self.shapes.len() - added.len()) as u32,
        }
    }

    pub fn severity(&self, row: u32) -> Option<Severity> {
        match self.shapes[row as usize] {
            Shape::Starts(sev) => Some(sev),
            Shape::Plain | Shape::Continues(_) => None,
        }
    }

    /// How many rows the entry that starts on `row` has.
    #[inline]
    pub fn entry_length(&self, row: u32) -> u32 {
        1 + self.shapes[row as usize + 1..].iter().take_while(|shape| matches!(shape, Shape::Continues(_))).count()
            as u32
    }
}
