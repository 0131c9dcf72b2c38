//! Streams the messages that a filter admits, in memory that does not grow with the file.

pub(super) mod context;
pub(super) mod excerpt;
pub(super) mod filter;
pub(super) mod filter_values;

use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, PoisonError};

use memchr::memmem::Finder;

use super::json::Fields;
use super::line::lines;
use super::scan::entry::{Entry, each_entry};
use super::scan::{Span, scan};
use super::sidecar::{Record, is_other_kind};
use super::sniff::Layout;
use crate::base::time::{Stamp, Time, Timescale};
use crate::io::{InputError, Progress, Source};
use filter::{Filter, Glance};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub source: &'a Source,
    pub layout: Layout,
    pub filter: &'a Filter,
    /// What a bare number counts.
    pub unit: Timescale,
}

pub enum Hit<'a> {
    Text(&'a Entry<'a>),
    Record(&'a Record<'a>),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Hits that have a severity.
    pub messages: u64,
    pub torn: u64,
    /// Whether a time bound was compared with a number that has no unit.
    pub met_bare_times: bool,
    /// Whether a message states its verbosity. Only an [`Excerpt`](super::Excerpt) notes it.
    pub met_verbosity: bool,
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        self.messages += other.messages;
        self.torn += other.torn;
        self.met_bare_times |= other.met_bare_times;
        self.met_verbosity |= other.met_verbosity;
    }
}

/// `None` if hits are only counted.
type Render<'a> = Option<&'a (dyn Fn(&Hit, &mut Vec<u8>) + Sync)>;

/// What one span holds. Its lines count from 0.
#[derive(Default)]
struct Part {
    hits: Vec<Found>,
    rendered: Vec<u8>,
    lines: u32,
    last_time: Option<Time>,
    tally: Tally,
}

struct Found {
    lines: Range<u32>,
    rendered_end: usize,
    has_severity: bool,
    /// It comes before the span's first time, so it has the last time of the spans before.
    inherits_time: bool,
}

impl Part {
    fn keep(&mut self, hit: Hit, render: Render) {
        render.inspect(|render| render(&hit, &mut self.rendered));
        let (count, has_severity) = match hit {
            Hit::Text(entry) => (entry.line_count, entry.message.is_some()),
            Hit::Record(record) => (1, record.severity().is_some()),
        };
        self.note(count, has_severity);
    }

    fn note(&mut self, line_count: u32, has_severity: bool) {
        let (lines, rendered_end) = (self.lines..self.lines + line_count, self.rendered.len());
        self.hits.push(Found { lines, rendered_end, has_severity, inherits_time: self.last_time.is_none() });
    }
}

impl Query<'_> {
    /// `render` writes a hit out, on any thread. `emit` then gets its line numbers and that text, in file order.
    pub fn run(
        &self,
        progress: &Progress,
        render: impl Fn(&Hit, &mut Vec<u8>) + Sync,
        emit: impl FnMut(Range<u64>, &[u8]) -> ControlFlow<()>,
    ) -> Result<Tally, InputError> {
        self.sift(progress, Some(&render), emit)
    }

    /// The same tally, for less work.
    pub fn count(&self, progress: &Progress) -> Result<Tally, InputError> {
        self.sift(progress, None, |_, _| ControlFlow::Continue(()))
    }

    fn sift(
        &self,
        progress: &Progress,
        render: Render,
        mut emit: impl FnMut(Range<u64>, &[u8]) -> ControlFlow<()>,
    ) -> Result<Tally, InputError> {
        let (mut tally, mut first_line, mut time) = (Tally::default(), 1, Time::ZERO);
        // Fresh pages for each span's output cost more than rendering it.
        let spare = Mutex::new(Vec::new());
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        let work = |span: Span| {
            let part = Part { rendered: spare().pop().unwrap_or_default(), ..Part::default() };
            // Threads that share a regex queue for its scratch space.
            let filter = &self.filter.clone();
            match self.layout {
                Layout::Text => self.in_text(part, filter, span.uncoloured(), render),
                Layout::Sidecar => in_sidecar(part, filter, &span, render),
            }
        };
        scan(self.source, self.layout, progress, work, |mut part| {
            let mut start = 0;
            for hit in &part.hits {
                let rendered = &part.rendered[std::mem::replace(&mut start, hit.rendered_end)..hit.rendered_end];
                if !hit.inherits_time || self.filter.admits_time(time) {
                    tally.messages += u64::from(hit.has_severity);
                    emit(first_line + u64::from(hit.lines.start)..first_line + u64::from(hit.lines.end), rendered)?;
                }
            }
            first_line += u64::from(part.lines);
            time = part.last_time.unwrap_or(time);
            tally.add(part.tally);
            part.rendered.clear();
            spare().push(part.rendered);
            ControlFlow::Continue(())
        })?;
        Ok(tally)
    }

    fn in_text(&self, mut part: Part, filter: &Filter, text: &[u8], render: Render) -> Part {
        if lacks_txn(filter, text) {
            part.lines = memchr::memchr_iter(b'\n', text).count() as u32;
            return part;
        }
        each_entry(text, |entry| {
            if let Some(stamp) = filter.bounds_time().then(|| entry.stamp()).flatten() {
                part.tally.met_bare_times |= matches!(stamp, Stamp::Bare(1..));
                part.last_time = Some(stamp.resolve(self.unit));
            }
            if part.last_time.is_none_or(|time| filter.admits_time(time)) && filter.admits_entry(entry) {
                part.keep(Hit::Text(entry), render);
            }
            part.lines += entry.line_count;
            true
        });
        part
    }
}

/// Whether nothing in `text` can be wanted, and its times are not needed either. An id with punctuation may be
/// escaped in JSON, so it proves nothing by its absence.
fn lacks_txn(filter: &Filter, text: &[u8]) -> bool {
    let is_plain = |id: &str| id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let absent = |id: &str| is_plain(id) && Finder::new(id).find(text).is_none();
    !filter.bounds_time() && filter.txn.as_ref().is_some_and(|txn| absent(txn.id()))
}

fn in_sidecar(mut part: Part, filter: &Filter, span: &Span, render: Render) -> Part {
    let mut record = Record::default();
    let hopeless = lacks_txn(filter, span.raw);
    for (at, line) in lines(span.raw) {
        let mut fields = Fields::of(line);
        let glance = if hopeless { Glance::Unwanted } else { filter.try_head(&mut fields, &mut part.last_time) };
        let unwanted = glance == Glance::Unwanted
            || part.last_time.is_some_and(|time| !filter.admits_time(time))
            || !filter.admits_text(line.trim_ascii());
        // A record that was cut short may have the next one written straight after it, which must not vanish uncounted.
        let is_suspect = || memchr::memchr(b'{', line.get(1..).unwrap_or_default()).is_some();
        if !unwanted && render.is_none() && glance == Glance::Wanted && is_plain_to_its_end(&mut fields) {
            part.note(1, true);
        } else if fields.is_torn() || ((!unwanted || is_suspect()) && !record.read(line, span.offset + at as u64)) {
            part.tally.torn += u64::from(!line.trim_ascii().is_empty());
        } else if !unwanted && filter.admits_record(&record) {
            part.keep(Hit::Record(&record), render);
        }
        part.lines += 1;
    }
    part
}

/// Whether the rest of a record is whole, and does not make it a metric or a run's header.
#[inline(always)]
fn is_plain_to_its_end(fields: &mut Fields) -> bool {
    fields.next_if(b"\"id\":");
    fields.next_if(b"\"comp\":");
    fields.next_if(b"\"msg\":");
    fields.all(|(key, value)| key != b"kind" || !is_other_kind(value)) && !fields.is_torn()
}
