//! The columns that an index stores for each row, and how they are extended when the file grows.

use super::row_times::RowTimes;
use crate::log::line::lines;
use crate::log::merge::dedup::CopyKey;
use crate::log::{FileSpan, Hit, Layout, Position, Severity, TimeReading};

/// A message with more lines than this after it is considered complete, and is not read again when the file grows.
const LONGEST_REREAD: usize = 4096;

/// Whether a file will be merged with others. If so, its index keeps a key for each message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexUse {
    Alone,
    Others,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    Plain,
    Starts(Severity),
    Continues(Severity),
}

/// Where to resume when the file grows: at its last message, which may gain lines, or at an unfinished line.
#[derive(Clone, Copy, Default)]
pub struct ResumePoint {
    pub position: Position,
    pub row: u32,
}

/// The rows that are read again when the file grows.
pub struct RewoundRows {
    first: u32,
    /// `None` if the last line was unfinished.
    kinds: Option<Vec<RowKind>>,
}

/// The columns of a span, and then of the whole file.
#[derive(Clone, Default)]
pub struct IndexColumns {
    pub offsets: Vec<u64>,
    pub kinds: Vec<RowKind>,
    /// Each row's line, from 0. Empty for a text log, whose rows are its lines.
    pub lines: Vec<u32>,
    /// Empty unless the file is merged with others.
    pub keys: Vec<Option<CopyKey>>,
    pub times: RowTimes,
    /// How far the file has been read.
    pub end: Position,
    pub resume: ResumePoint,
    has_unfinished_line: bool,
}

impl IndexColumns {
    pub fn of(span: FileSpan, times: TimeReading, company: IndexUse) -> IndexColumns {
        let (start, raw, layout) = (span.offset, span.raw, span.layout);
        let mut part = IndexColumns { has_unfinished_line: !raw.ends_with(b"\n"), ..IndexColumns::default() };
        part.resume.position.offset = start;
        part.end = span.each_message(times, |hit, time, at| {
            let (row, sev) = (part.kinds.len() as u32, hit.severity());
            part.kinds.push(sev.map_or(RowKind::Plain, RowKind::Starts));
            part.kinds.extend((1..hit.line_count()).filter_map(|_| sev.map(RowKind::Continues)));
            if let Some(time) = time {
                part.times.push(row, time);
            }
            if company == IndexUse::Others {
                part.keys.push(CopyKey::of(hit));
                part.keys.resize(part.kinds.len(), None);
            }
            if let Hit::Record(_) = hit {
                part.offsets.push(at.offset);
                part.lines.push(at.lines as u32);
                part.resume = ResumePoint { position: *at, row };
            }
        });
        if layout == Layout::Text {
            part.offsets.extend(lines(raw).map(|(at, _)| start + at as u64));
            part.resume = part.resume_in_text();
        }
        part
    }

    fn resume_in_text(&self) -> ResumePoint {
        // An unfinished line may look like a new message and turn out to continue the one before.
        let finished = self.kinds.len().saturating_sub(self.has_unfinished_line.into());
        let mut recent = (0..finished).rev().take(LONGEST_REREAD);
        let row = recent.find(|&row| matches!(self.kinds[row], RowKind::Starts(_))).unwrap_or(finished);
        let offset = self.offsets.get(row).copied().unwrap_or(self.end.offset);
        ResumePoint { position: Position { offset, lines: row as u64, ..Position::default() }, row: row as u32 }
    }

    /// Appends the next span. Returns false if there would be too many lines to number.
    pub fn append(&mut self, part: &IndexColumns) -> bool {
        if u32::try_from(self.end.lines + part.end.lines).is_err() {
            return false;
        }
        let (first_row, first_line) = (self.kinds.len() as u32, self.end.lines as u32);
        self.offsets.extend_from_slice(&part.offsets);
        self.kinds.extend_from_slice(&part.kinds);
        self.keys.extend_from_slice(&part.keys);
        self.lines.extend(part.lines.iter().map(|line| first_line + line));
        self.times.append(&part.times, first_row);
        self.resume = ResumePoint { position: self.end, row: first_row + part.resume.row };
        self.resume.position.advance(part.resume.position);
        self.end.advance(part.end);
        self.has_unfinished_line = part.has_unfinished_line;
        true
    }

    /// Removes the rows from [`IndexColumns::resume`] on.
    pub fn rewind(&mut self) -> RewoundRows {
        let ResumePoint { position, row } = self.resume;
        self.end = Position { has_bare_times: self.end.has_bare_times, ..position };
        self.offsets.truncate(row as usize);
        self.lines.truncate(row as usize);
        self.keys.truncate(row as usize);
        self.times.truncate(row);
        RewoundRows {
            first: row,
            kinds: Some(self.kinds.split_off(row as usize)).filter(|_| !self.has_unfinished_line),
        }
    }

    /// The first row of the first message that has changed since [`IndexColumns::rewind`].
    pub fn first_change(&self, RewoundRows { first, kinds }: &RewoundRows) -> u32 {
        let again = &self.kinds[*first as usize..];
        match kinds.as_ref().and_then(|before| again.strip_prefix(&before[..])) {
            None | Some([RowKind::Continues(_), ..]) => *first,
            Some(added) => (self.kinds.len() - added.len()) as u32,
        }
    }

    pub fn severity(&self, row: u32) -> Option<Severity> {
        match self.kinds[row as usize] {
            RowKind::Starts(sev) => Some(sev),
            RowKind::Plain | RowKind::Continues(_) => None,
        }
    }

    /// How many rows the entry that starts on `row` has.
    #[inline]
    pub fn entry_length(&self, row: u32) -> u32 {
        let later = self.kinds[row as usize + 1..].iter();
        1 + later.take_while(|kind| matches!(kind, RowKind::Continues(_))).count() as u32
    }
}
