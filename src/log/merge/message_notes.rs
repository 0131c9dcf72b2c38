//! Reads a file into a note on every message, wanted or not, for whatever depends on its neighbours or its copies.

use std::ops::Range;

use super::dedup::{Key, Wording};
use crate::base::time::{Stamp, Time};
use crate::io::{InputError, Progress};
use crate::log::line::lines;
use crate::log::message::Severity;
use crate::log::query::context::Repeats;
use crate::log::query::filter::Filter;
use crate::log::query::filter_values::Verbosity;
use crate::log::query::{Hit, Query, Tally};
use crate::log::scan::entry::each_entry;
use crate::log::scan::{Span, Stretch};
use crate::log::sidecar::Record;
use crate::log::sniff::Layout;

/// How far a file has been read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub offset: u64,
    pub lines: u64,
    pub time: Option<Time>,
}

/// What a filter makes of one copy of a message, leaving aside its time.
#[derive(Clone, Copy, Default)]
pub struct Grade {
    pub wording: Wording,
    is_record: bool,
    fields_fit: bool,
    text_fits: bool,
}

impl Grade {
    /// The grade of a message of which `other` is a later copy. A record knows the fields best, and the regex may
    /// match in either.
    #[inline]
    pub fn join(self, other: Grade) -> Grade {
        let fields_fit = if other.is_record { other.fields_fit } else { self.fields_fit };
        Grade { fields_fit, text_fits: self.text_fits || other.text_fits, ..self }
    }

    #[inline]
    pub fn fits(self) -> bool {
        self.fields_fit && self.text_fits
    }
}

pub struct Note {
    /// From 1.
    pub line: u64,
    /// None for a record.
    pub text_lines: u32,
    pub sev: Option<Severity>,
    pub time: Option<Time>,
    pub key: Option<Key>,
    pub grade: Grade,
    pub rendered: Range<usize>,
}

/// The notes on one span.
#[derive(Default)]
pub struct Page {
    pub notes: Vec<Note>,
    pub rendered: Vec<u8>,
    pub tally: Tally,
    lines: u64,
    last_time: Option<Time>,
}

/// What to note besides the filter's verdict.
#[derive(Clone, Copy)]
pub struct Noting<'a> {
    pub repeats: Repeats,
    /// How many files are read side by side. Copies are looked for only among several.
    pub files: usize,
    pub render: &'a (dyn Fn(&Hit, &mut Vec<u8>) + Sync),
}

impl Page {
    #[inline]
    fn note(&mut self, hit: &Hit, filter: &Filter, noting: Noting) {
        let (folds, pairs) = (noting.repeats == Repeats::Folded, noting.files > 1);
        let (text_lines, sev, key, wording, fields_fit, raw, verbosity) = match hit {
            Hit::Text(entry) => (
                entry.line_count,
                entry.message.as_ref().map(|message| message.sev),
                pairs.then(|| Key::of_entry(entry)),
                folds.then(|| Wording::of_entry(entry)),
                filter.admits_entrys_fields(entry),
                entry.raw,
                filter.verbosity.and_then(|_| Verbosity::of_entry(entry)),
            ),
            Hit::Record(record) => (
                0,
                record.severity(),
                pairs.then(|| Key::of_record(record)),
                folds.then(|| Wording::of_record(record)),
                filter.admits_records_fields(record),
                record.raw,
                filter.verbosity.and_then(|_| Verbosity::of_record(record)),
            ),
        };
        self.tally.met_verbosity |= verbosity.is_some();
        let (wording, text_fits) = (wording.unwrap_or_default(), filter.admits_text(raw));
        let grade = Grade { wording, is_record: text_lines == 0, fields_fit, text_fits };
        let start = self.rendered.len();
        (noting.render)(hit, &mut self.rendered);
        let (line, time, rendered) = (self.lines + 1, self.last_time, start..self.rendered.len());
        self.notes.push(Note { line, text_lines, sev, time, key: key.flatten(), grade, rendered });
    }
}

impl<'a> Query<'a> {
    /// The notes on what lies between `position`, which moves along, and `end`.
    pub fn pages(
        self,
        position: &'a mut Position,
        end: u64,
        noting: Noting<'a>,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<Page, InputError>> {
        let stretch =
            Stretch { source: self.source, layout: self.layout, range: position.offset..end.max(position.offset) };
        let work = move |span: Span| (span.offset + span.raw.len() as u64, self.page(span, noting));
        stretch.map(noting.files, progress, work).map(|read| {
            let (offset, mut page) = read?;
            for note in &mut page.notes {
                note.line += position.lines;
                note.time = note.time.or(position.time);
            }
            *position = Position { offset, lines: position.lines + page.lines, time: page.last_time.or(position.time) };
            Ok(page)
        })
    }

    fn page(&self, span: Span, noting: Noting) -> Page {
        // Threads that share a regex queue for its scratch space.
        let (mut page, filter) = (Page::default(), &self.filter.clone());
        if self.layout == Layout::Text {
            each_entry(span.uncoloured(), |entry| {
                if let Some(stamp) = entry.stamp() {
                    page.tally.met_bare_times |= matches!(stamp, Stamp::Bare(1..));
                    page.last_time = Some(stamp.resolve(self.unit));
                }
                page.note(&Hit::Text(entry), filter, noting);
                page.lines += u64::from(entry.line_count);
                true
            });
            return page;
        }
        let mut record = Record::default();
        for (at, line) in lines(span.raw) {
            if !record.read(line, span.offset + at as u64) {
                page.tally.torn += u64::from(!record.raw.is_empty());
            } else if record.is_log() {
                page.last_time = record.time().or(page.last_time);
                page.note(&Hit::Record(&record), filter, noting);
            }
            page.lines += 1;
        }
        page
    }
}
