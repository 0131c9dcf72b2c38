//! Streams the messages that match a filter, in memory that does not grow with the file.

pub(super) mod context;
pub(super) mod excerpt;
pub(super) mod filter;
pub(super) mod filter_values;

use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, PoisonError};

use memchr::memmem::Finder;

use super::json::JsonFields;
use super::line::uncoloured;
use super::scan::{FileSpan, scan};
use super::sidecar::{Record, is_other_kind};
use super::{Hit, Layout, Position, TimeReading};
use crate::base::text::ESCAPE;
use crate::io::{InputError, Progress, Source};
use filter::{Filter, HeadMatch};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub source: &'a Source,
    pub layout: Layout,
    pub filter: &'a Filter,
    pub times: TimeReading<'a>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct QueryCounts {
    /// The number of hits that have a severity.
    pub messages: u64,
    /// The number of sidecar lines that are not valid JSON.
    pub torn: u64,
    /// Whether a time that has no unit was read.
    pub met_bare_times: bool,
    /// Whether any message states its verbosity. Only an [`Excerpt`](super::Excerpt) sets it.
    pub met_verbosity: bool,
}

/// Writes a hit out as text. It is `None` if hits are only counted.
type Render<'a> = Option<&'a (dyn Fn(&Hit, &mut Vec<u8>) + Sync)>;

#[derive(Default)]
struct SpanHits {
    hits: Vec<RenderedHit>,
    rendered: Vec<u8>,
}

struct RenderedHit {
    /// From 0 at the start of the span.
    lines: Range<u32>,
    rendered_end: usize,
    has_severity: bool,
    /// It comes before the span's first time, so only the earlier spans can tell whether it is within the bounds.
    inherits_time: bool,
}

impl SpanHits {
    fn render(&mut self, hit: Hit, at: &Position, render: Render) {
        if let Some(render) = render {
            render(&hit, &mut self.rendered);
        }
        self.push(at, hit.line_count(), hit.severity().is_some());
    }

    fn push(&mut self, at: &Position, line_count: u32, has_severity: bool) {
        let (lines, rendered_end) = (at.lines as u32..at.lines as u32 + line_count, self.rendered.len());
        self.hits.push(RenderedHit { lines, rendered_end, has_severity, inherits_time: at.time.is_none() });
    }

    fn read_text(&mut self, span: FileSpan, filter: &Filter, times: TimeReading, render: Render) -> Position {
        // A colour code may split the id.
        let is_plain = || memchr::memchr(ESCAPE, span.raw).is_none();
        if lacks_txn(filter, span.raw) && (is_plain() || lacks_txn(filter, uncoloured(span.raw, &mut Vec::new()))) {
            return Position { lines: memchr::memchr_iter(b'\n', span.raw).count() as u64, ..Position::default() };
        }
        span.each_entry(|entry, at| {
            if filter.bounds_time() {
                at.note_entry(entry, times);
            }
            if at.time.is_none_or(|time| filter.admits_time(time)) && filter.admits(Hit::Text(entry)) {
                self.render(Hit::Text(entry), at, render);
            }
        })
    }

    /// Parses a whole record only if its first fields do not decide the matter.
    fn read_sidecar(&mut self, span: FileSpan, filter: &Filter, render: Render) -> Position {
        let (mut record, has_no_hit) = (Record::default(), lacks_txn(filter, span.raw));
        span.each_json_line(|line, at| {
            let mut fields = JsonFields::of(line);
            let head = if has_no_hit { HeadMatch::No } else { filter.match_head(&mut fields, &mut at.time) };
            let is_rejected = head == HeadMatch::No
                || at.time.is_some_and(|time| !filter.admits_time(time))
                || !filter.admits_text(line.trim_ascii());
            // The next record may have been written onto the end of a truncated one, and that must be reported.
            let may_hold_two = || memchr::memchr(b'{', line.get(1..).unwrap_or_default()).is_some();
            if !is_rejected && render.is_none() && head == HeadMatch::Yes && ends_as_log_record(&mut fields) {
                self.push(at, 1, true);
            } else if fields.is_torn() || ((!is_rejected || may_hold_two()) && !record.read(line, at.offset)) {
                return false;
            } else if !is_rejected && filter.admits(Hit::Record(&record)) {
                self.render(Hit::Record(&record), at, render);
            }
            true
        })
    }
}

impl Query<'_> {
    /// `render` writes a hit out, on any thread. `emit` then gets its line numbers and that text, in file order.
    pub fn run(
        &self,
        progress: &Progress,
        render: impl Fn(&Hit, &mut Vec<u8>) + Sync,
        emit: impl FnMut(Range<u64>, &[u8]) -> ControlFlow<()>,
    ) -> Result<QueryCounts, InputError> {
        self.search(progress, Some(&render), emit)
    }

    /// Returns the same tally as [`Query::run`], faster.
    pub fn count(&self, progress: &Progress) -> Result<QueryCounts, InputError> {
        self.search(progress, None, |_, _| ControlFlow::Continue(()))
    }

    fn search(
        &self,
        progress: &Progress,
        render: Render,
        mut emit: impl FnMut(Range<u64>, &[u8]) -> ControlFlow<()>,
    ) -> Result<QueryCounts, InputError> {
        let (mut messages, mut read) = (0, Position::default());
        // Output buffers are reused, because fresh memory pages cost more than the rendering.
        let spare = Mutex::new(Vec::new());
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        let work = |span: FileSpan| {
            let mut found = SpanHits { rendered: spare().pop().unwrap_or_default(), hits: Vec::new() };
            // Threads that share a regex contend for its scratch space.
            let filter = &self.filter.clone();
            let end = match self.layout {
                Layout::Text => found.read_text(span, filter, self.times, render),
                Layout::Sidecar => found.read_sidecar(span, filter, render),
            };
            (found, end)
        };
        scan(self.source, self.layout, progress, work, |(SpanHits { hits, mut rendered }, end)| {
            let (mut start, first_line) = (0, read.lines + 1);
            for hit in hits {
                let text = &rendered[std::mem::replace(&mut start, hit.rendered_end)..hit.rendered_end];
                if !hit.inherits_time || self.filter.admits_time(read.time.unwrap_or_default()) {
                    messages += u64::from(hit.has_severity);
                    emit(first_line + u64::from(hit.lines.start)..first_line + u64::from(hit.lines.end), text)?;
                }
            }
            read.advance(end);
            rendered.clear();
            spare().push(rendered);
            ControlFlow::Continue(())
        })?;
        Ok(QueryCounts { messages, torn: read.torn, met_bare_times: read.has_bare_times, met_verbosity: false })
    }
}

/// Whether `text` can be skipped, because it lacks the wanted transaction's id and no time is needed from it. An id
/// with punctuation may be escaped in JSON, so its absence proves nothing.
fn lacks_txn(filter: &Filter, text: &[u8]) -> bool {
    let is_plain = |id: &str| id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_absent = |id: &str| is_plain(id) && Finder::new(id).find(text).is_none();
    !filter.bounds_time() && filter.txn.as_ref().is_some_and(|txn| is_absent(txn.id()))
}

/// Whether the rest of a record is valid JSON, and has no `kind` that makes it a metric or a run record.
#[inline(always)]
fn ends_as_log_record(fields: &mut JsonFields) -> bool {
    fields.next_if(b"\"id\":");
    fields.next_if(b"\"comp\":");
    fields.next_if(b"\"msg\":");
    fields.all(|(key, value)| key != b"kind" || !is_other_kind(value)) && !fields.is_torn()
}
