//! Walks through one span, and keeps count of its lines, offsets and times for the visitor.

use super::FileSpan;
use super::entry::{Entry, each_entry};
use crate::base::time::{Stamp, Time, Timescale};
use crate::log::line::lines;
use crate::log::sidecar::Record;
use crate::log::{Layout, Severity, TimeReading};

/// One message of a text log or of a sidecar.
#[derive(Clone, Copy)]
pub enum Hit<'a> {
    Text(&'a Entry<'a>),
    Record(&'a Record<'a>),
}

impl Hit<'_> {
    /// `None` for a line that no dialect recognises as a message.
    #[inline]
    pub fn severity(&self) -> Option<Severity> {
        match self {
            Hit::Text(entry) => entry.message.as_ref().map(|message| message.sev),
            Hit::Record(record) => record.severity(),
        }
    }

    /// The whole message as the file has it, without colour codes.
    #[inline]
    pub fn raw(&self) -> &[u8] {
        match self {
            Hit::Text(entry) => entry.raw,
            Hit::Record(record) => record.raw,
        }
    }

    #[inline]
    pub fn line_count(&self) -> u32 {
        match self {
            Hit::Text(entry) => entry.line_count,
            Hit::Record(_) => 1,
        }
    }
}

/// How far a span or a file has been read. Spans are read in parallel, so within one the counts start from zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    /// In the file, of the next thing to read.
    pub offset: u64,
    pub lines: u64,
    /// The last time seen. A message with no time of its own inherits it.
    pub time: Option<Time>,
    /// Sidecar lines that are not valid JSON.
    pub torn: u64,
    /// Whether a time other than zero was printed without a unit.
    pub has_bare_times: bool,
}

impl Position {
    /// Moves past the next span, given the position at that span's end.
    pub fn advance(&mut self, span_end: Position) {
        self.offset = span_end.offset;
        self.lines += span_end.lines;
        self.time = span_end.time.or(self.time);
        self.torn += span_end.torn;
        self.has_bare_times |= span_end.has_bare_times;
    }

    /// Records a message's own time, and returns it. Bare numbers are in `unit`.
    #[inline]
    pub fn note_stamp(&mut self, stamp: Option<Stamp>, unit: Timescale) -> Option<Time> {
        self.has_bare_times |= matches!(stamp, Some(Stamp::Bare(1..)));
        self.note_time(stamp.map(|stamp| stamp.resolve(unit)))
    }

    /// Records an entry's own time, or else that of the cycle that it names, and returns it.
    #[inline]
    pub fn note_entry(&mut self, entry: &Entry, times: TimeReading) -> Option<Time> {
        self.note_entry_at(entry.stamp(), entry, times)
    }

    /// Like [`Position::note_entry`], for a caller that finds the entry's time in its own way.
    #[inline]
    pub fn note_entry_at(&mut self, stamp: Option<Stamp>, entry: &Entry, times: TimeReading) -> Option<Time> {
        match (stamp, times.cycles) {
            (None, Some(cycles)) => self.note_time(entry.cycle().map(|number| cycles.estimate(number))),
            (stamp, _) => self.note_stamp(stamp, times.unit),
        }
    }

    #[inline]
    pub fn note_time(&mut self, time: Option<Time>) -> Option<Time> {
        if time.is_some() {
            self.time = time;
        }
        time
    }
}

/// Each method returns the position at the span's end.
impl<'a> FileSpan<'a> {
    /// Visits each entry of a text log, or each log record of a sidecar, with its own time.
    #[inline]
    pub fn each_message(self, times: TimeReading, mut visit: impl FnMut(Hit, Option<Time>, &Position)) -> Position {
        if self.layout == Layout::Text {
            return self.each_entry(|entry, at| visit(Hit::Text(entry), at.note_entry(entry, times), at));
        }
        self.each_record(|record, at| {
            if record.is_log() {
                visit(Hit::Record(record), at.note_time(record.time()), at);
            }
        })
    }

    /// Visits each entry of a text log, and leaves it to `visit` to read the times that it needs.
    #[inline]
    pub fn each_entry(self, mut visit: impl FnMut(&Entry<'a>, &mut Position)) -> Position {
        let (start, raw, text) = (self.offset, self.raw, self.uncoloured());
        // Removing colour codes keeps the number of lines, but moves their starts.
        let mut coloured_lines = (text.as_ptr() != raw.as_ptr()).then(|| lines(raw).skip(1));
        let mut at = Position { offset: start, ..Position::default() };
        each_entry(text, |entry| {
            visit(entry, &mut at);
            at.lines += u64::from(entry.line_count);
            let next = match &mut coloured_lines {
                Some(later) => later.nth(entry.line_count as usize - 1).map_or(raw.len(), |(next, _)| next),
                None => entry.raw.as_ptr_range().end.addr() + 1 - raw.as_ptr().addr(),
            };
            at.offset = start + next as u64;
            true
        });
        Position { offset: start + raw.len() as u64, ..at }
    }

    /// Visits each valid record of a sidecar, of any kind.
    #[inline]
    pub fn each_record(self, mut visit: impl FnMut(&Record<'a>, &mut Position)) -> Position {
        let mut record = Record::default();
        self.each_json_line(|line, at| {
            let is_valid = record.read(line, at.offset);
            if is_valid {
                visit(&record, at);
            }
            is_valid
        })
    }

    /// For a visitor that parses only the fields that it needs. It returns false for a line that is not valid JSON.
    #[inline]
    pub fn each_json_line(self, mut visit: impl FnMut(&'a [u8], &mut Position) -> bool) -> Position {
        let mut at = Position::default();
        for (start, line) in lines(self.raw) {
            at.offset = self.offset + start as u64;
            if !visit(line, &mut at) {
                at.torn += u64::from(!line.trim_ascii().is_empty());
            }
            at.lines += 1;
        }
        Position { offset: self.offset + self.raw.len() as u64, ..at }
    }
}
