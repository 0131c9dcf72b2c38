//! Summarises every message of a file, matching or not. Merging, context and folding all need the non-matching ones.

use std::ops::Range;

use super::MergeInfo;
use super::dedup::{CopyKey, RepeatKey};
use crate::io::{InputError, Progress};
use crate::log::{FileRange, FileSpan, Hit, Position, Query, Repeats, Severity, Verbosity};

/// How one copy of a message fares against every condition of a filter but the time.
#[derive(Clone, Copy, Default)]
pub struct FilterMatch {
    pub repeat_key: RepeatKey,
    is_record: bool,
    fields_match: bool,
    text_matches: bool,
}

impl FilterMatch {
    /// Combines this with a later copy of the same message. A record's fields take precedence, and the regex may
    /// match in either copy.
    #[inline]
    pub fn join(self, other: FilterMatch) -> FilterMatch {
        let fields_match = if other.is_record { other.fields_match } else { self.fields_match };
        FilterMatch { fields_match, text_matches: self.text_matches || other.text_matches, ..self }
    }

    #[inline]
    pub fn is_hit(self) -> bool {
        self.fields_match && self.text_matches
    }
}

pub struct MessageSummary {
    /// From 1.
    pub line: u64,
    pub info: MergeInfo,
    pub sev: Option<Severity>,
    pub matched: FilterMatch,
    /// A range of [`SpanSummary::rendered`].
    pub rendered: Range<usize>,
}

#[derive(Default)]
pub struct SpanSummary {
    pub messages: Vec<MessageSummary>,
    pub rendered: Vec<u8>,
    pub states_verbosity: bool,
    pub end: Position,
}

#[derive(Clone, Copy)]
pub struct SummaryOptions<'a> {
    pub repeats: Repeats,
    /// How many files are read side by side. Keys for finding copies are computed only if there are several.
    pub files: usize,
    pub render: &'a (dyn Fn(&Hit, &mut Vec<u8>) + Sync),
}

impl<'a> Query<'a> {
    /// Summarises the spans from `position` to `end`, and advances `position`.
    pub(in crate::log) fn summaries(
        self,
        position: &'a mut Position,
        end: u64,
        options: SummaryOptions<'a>,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<SpanSummary, InputError>> {
        let range = position.offset..end.max(position.offset);
        let file = FileRange { source: self.source, layout: self.layout, range };
        file.map(options.files, progress, move |span| self.summarise(span, options)).map(|summary| {
            let mut summary = summary?;
            for message in &mut summary.messages {
                message.line += position.lines;
                message.info.time = message.info.time.or(position.time);
            }
            position.advance(summary.end);
            Ok(summary)
        })
    }

    fn summarise(&self, span: FileSpan, options: SummaryOptions) -> SpanSummary {
        // Threads that share a regex contend for its scratch space.
        let (mut summary, filter) = (SpanSummary::default(), &self.filter.clone());
        summary.end = span.each_message(self.times, |hit, _, at| {
            let text_lines = if let Hit::Text(entry) = hit { entry.line_count } else { 0 };
            summary.states_verbosity |= filter.verbosity.is_some() && Verbosity::of(hit).is_some();
            let repeat_key = if options.repeats == Repeats::Folded { RepeatKey::of(hit) } else { RepeatKey::default() };
            let (fields_match, text_matches) = (filter.admits_fields(hit), filter.admits_text(hit.raw()));
            let key = if options.files > 1 { CopyKey::of(hit) } else { None };
            let start = summary.rendered.len();
            (options.render)(&hit, &mut summary.rendered);
            summary.messages.push(MessageSummary {
                line: at.lines + 1,
                info: MergeInfo { time: at.time, key, text_lines },
                sev: hit.severity(),
                matched: FilterMatch { repeat_key, is_record: text_lines == 0, fields_match, text_matches },
                rendered: start..summary.rendered.len(),
            });
        });
        summary
    }
}
