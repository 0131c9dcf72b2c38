//! Reduces a log or sidecar to one small item for each transaction, and finds the text of an item again.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::masks::{Masked, Masks, times_in};
use super::record_digest::RecordDigest;
use crate::base::time::{Stamp, Time};
use crate::io::{InputError, Progress};
use crate::log::bytes::ByteParsing;
use crate::log::line::{content, lines, recognise, uncoloured};
use crate::log::sidecar::{JsonFields, JsonValue, Record};
use crate::log::{
    self, Entry, FileRange, FileSpan, Filter, Hit, Layout, MessageRole, Position, RunEvent, Severity, TimeReading,
    leading_time, with_entry_at,
};
use crate::txn::{DiffSide, Log, LogDiffOptions, Summary};

/// How far from either end a log is searched for the signs that its test started and concluded.
const END_BYTES: u64 = 256 << 10;
/// Text past this is compared, but not shown.
const SHOWN_BYTES: usize = 2000;

#[derive(Clone, Copy)]
pub struct TxnItem {
    /// The transaction's own time, or else the last one before it.
    pub time: Time,
    pub stream: u64,
    /// A hash of everything that is compared.
    pub key: u64,
    pub line: u64,
    pub offset: u64,
}

/// What is known about a file or a span, apart from its items.
#[derive(Default)]
pub struct LogFacts {
    pub items: u64,
    pub end: Position,
    pub has_units: bool,
    pub masked: Masked,
    /// A sum over the metric records, which does not depend on their order.
    pub metrics: u64,
    /// The verdict of the last end record. It is empty if that record has none.
    pub verdict: Option<String>,
}

impl LogFacts {
    fn add_other_record(&mut self, digest: &RecordDigest) {
        match &*digest.kind.map(JsonValue::bytes).unwrap_or_default() {
            b"end" => self.verdict = Some(digest.verdict.map(JsonValue::text).unwrap_or_default()),
            // The simulator's speed depends on the wall clock.
            b"metric" if digest.name.is_none_or(|name| *name.bytes() != *b"sim_rate") => {
                let sample = FxBuildHasher.hash_one((digest.ts.and_then(JsonValue::time), digest.key));
                self.metrics = self.metrics.wrapping_add(sample);
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct SpanItems {
    /// Their lines count from 0.
    items: Vec<TxnItem>,
    /// How many items come before the span's first time.
    untimed: usize,
    facts: LogFacts,
}

impl SpanItems {
    #[inline]
    fn push(&mut self, stream: u64, key: u64, at: &Position) {
        self.untimed += usize::from(at.time.is_none());
        self.items.push(TxnItem { time: at.time.unwrap_or_default(), stream, key, line: at.lines, offset: at.offset });
    }
}

pub struct TxnReader<'a> {
    pub log: &'a Log,
    pub layout: Layout,
    pub options: &'a LogDiffOptions,
}

impl TxnReader<'_> {
    /// Passes the items to `send` in file order, until it breaks.
    pub fn read(
        &self,
        start: Position,
        progress: &Progress,
        mut send: impl FnMut(Vec<TxnItem>) -> ControlFlow<()>,
    ) -> Result<LogFacts, InputError> {
        let mut facts = LogFacts { end: start, ..LogFacts::default() };
        let work = |span: FileSpan| {
            let (filter, masks) = (self.options.filter.clone(), Masks::new(self.options, span.raw));
            let mut part = SpanItems::default();
            part.facts.end = match self.layout {
                Layout::Text => self.read_text(span, &filter, &masks, &mut part),
                Layout::Sidecar => self.read_sidecar(span, &filter, &masks, &mut part),
            };
            part.facts.masked = masks.into_masked();
            part
        };
        let (source, layout) = (&self.log.source, self.layout);
        for part in (FileRange { source, layout, range: start.offset..source.len() }).map(2, progress, work) {
            let SpanItems { mut items, untimed, facts: found } = part?;
            items[..untimed].iter_mut().for_each(|item| item.time = facts.end.time.unwrap_or_default());
            items.iter_mut().for_each(|item| item.line += facts.end.lines + 1);
            if self.options.filter.bounds_time() {
                items.retain(|item| self.options.filter.admits_time(item.time));
            }
            facts.end.advance(found.end);
            facts.masked.add(found.masked);
            facts.metrics = facts.metrics.wrapping_add(found.metrics);
            facts.items += items.len() as u64;
            facts.has_units |= found.has_units;
            facts.verdict = found.verdict.or(facts.verdict);
            if send(items).is_break() {
                break;
            }
        }
        Ok(facts)
    }

    fn read_text(&self, span: FileSpan, filter: &Filter, masks: &Masks, part: &mut SpanItems) -> Position {
        let times = TimeReading::new(self.log.unit, self.options.cycles.as_deref());
        span.each_entry(|entry, at| {
            let (time, headline) = timed_headline(entry);
            let stamp = Stamp::parse_prefix(time).map(|(stamp, _)| stamp);
            part.facts.has_units |= matches!(stamp, Some(Stamp::Absolute(Time(1..))));
            // A time that was worked out from a cycle is not compared, since the text has the cycle.
            let time = at.note_entry_at(stamp, entry, times).filter(|_| stamp.is_some());
            let (sev, role) = entry.message.as_ref().map(|message| (message.sev, message.role)).unzip();
            let may_be_chatter = time.is_none() && sev <= Some(Severity::Info);
            let is_chatter = may_be_chatter && masks.is_chatter(content(entry.raw).trim_ascii());
            if is_chatter || !filter.admits(Hit::Text(entry)) {
                return;
            }
            let mut key = self.hasher(time);
            key.write_u8(sev.map_or(u8::MAX, |sev| sev as u8));
            masks.apply(headline).hash(&mut key);
            // An assertion's start time is in neither its timestamp nor its text.
            if !self.options.ignore_time && role == Some(MessageRole::Assertion) {
                times_in(entry.raw).for_each(|time| time.hash(&mut key));
            }
            if entry.line_count > 1 {
                let body = entry.body().map(<[u8]>::trim_ascii).filter(|line| !masks.is_chatter(line));
                body.for_each(|line| masks.apply(line).hash(&mut key));
            }
            part.push(FxBuildHasher.hash_one(stream_of(entry)), key.finish(), at);
        })
    }

    fn read_sidecar(&self, span: FileSpan, filter: &Filter, masks: &Masks, part: &mut SpanItems) -> Position {
        let (mut record, takes_all) = (Record::default(), filter.is_empty());
        span.each_json_line(|line, at| {
            // The first line may be a title.
            let Some(digest) = RecordDigest::of(line, masks) else { return at.offset == 0 && !line.contains(&b'"') };
            if !digest.is_transaction() {
                part.facts.add_other_record(&digest);
                return true;
            }
            let time = at.note_time(digest.ts.and_then(JsonValue::time));
            if takes_all || record.read(line, at.offset) && filter.admits(Hit::Record(&record)) {
                let (mut key, mut stream) = (self.hasher(time), FxHasher::default());
                key.write_u64(digest.key);
                // A time that cannot be parsed is still compared, as text.
                if time.is_none() && !self.options.ignore_time {
                    digest.ts.map(JsonValue::bytes).hash(&mut key);
                }
                stream.write(&digest.comp.map(JsonValue::bytes).unwrap_or_default());
                stream.write(&digest.id.map(JsonValue::bytes).unwrap_or_default());
                part.push(stream.finish(), key.finish(), at);
            }
            true
        })
    }

    #[inline]
    fn hasher(&self, time: Option<Time>) -> FxHasher {
        let mut hasher = FxHasher::default();
        time.filter(|_| !self.options.ignore_time).hash(&mut hasher);
        hasher
    }

    /// Why the file may be incomplete.
    pub fn fault(&self, facts: &LogFacts) -> Result<Option<String>, InputError> {
        let source = &self.log.source;
        if let Some(damage) = source.damage() {
            return Ok(Some(damage.to_owned()));
        }
        let (bytes, scratch) = (&mut Vec::new(), &mut Vec::new());
        let tail =
            uncoloured(source.slice(source.len().saturating_sub(END_BYTES), END_BYTES as usize, bytes)?, scratch);
        let concludes = |(_, line)| {
            use RunEvent::{Concluded, Counted, Failed, Finished, Stated};
            matches!(mark_of(line), Some(Counted(Severity::Fatal, _) | Concluded | Finished | Stated(_) | Failed))
        };
        // A test that starts must also report its end.
        let opens = || {
            let (bytes, scratch) = (&mut Vec::new(), &mut Vec::new());
            let is_opening = |(_, line): (usize, &[u8])| match self.layout {
                Layout::Text => matches!(mark_of(line), Some(RunEvent::Opened(_))),
                Layout::Sidecar => {
                    JsonFields::of(line).any(|(name, value)| name == b"kind" && *value.bytes() == *b"run")
                }
            };
            Ok::<_, InputError>(lines(uncoloured(source.slice(0, END_BYTES as usize, bytes)?, scratch)).any(is_opening))
        };
        let fault = match self.layout {
            Layout::Sidecar if facts.end.torn > 0 => Some("some lines are not valid JSON"),
            Layout::Sidecar => (facts.verdict.is_none() && opens()?).then_some("it stops before its end record"),
            Layout::Text if tail.contains(&0) => Some("it contains NUL bytes"),
            Layout::Text if lines(tail).any(concludes) => None,
            Layout::Text if opens()? => Some("it stops before its test concludes"),
            Layout::Text => tail.last().is_some_and(|&last| last != b'\n').then_some("its last line is unfinished"),
        };
        Ok(fault.map(str::to_owned))
    }

    /// The finish time as Icarus prints it, and as Verilator does. Those lines are otherwise masked. Verilator rounds
    /// the time, so one cannot be compared with the other.
    pub fn finish_times(&self) -> Result<[Option<String>; 2], InputError> {
        static FINISHES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"\$finish called at (\d+ \(\w+\))", r"- Verilator: \S+ at ([\d.]+ ?\w+)"].map(log::pattern)
        });
        let (source, bytes) = (&self.log.source, &mut Vec::new());
        let tail = source.slice(source.len().saturating_sub(END_BYTES), END_BYTES as usize, bytes)?;
        Ok(FINISHES.each_ref().map(|finish| finish.captures_iter(tail).last().map(|found| log::text(&found[1]))))
    }

    /// Reads an item's text for display, and the name of its stream.
    pub fn fetch(&self, item: &TxnItem, log: &Summary) -> Result<(DiffSide, String), InputError> {
        let describe = |entry: &Entry| match self.layout {
            Layout::Text => {
                let body = entry.body().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
                let lines: Vec<_> = [timed_headline(entry).1].into_iter().chain(body).collect();
                let [comp, id] = stream_of(entry).map(log::text);
                (entry.message.as_ref().map(|message| message.sev), lines.join(&b' '), comp, id)
            }
            Layout::Sidecar => {
                let mut record = Record::default();
                record.read(log::line::split_first(entry.raw).0, item.offset);
                (record.severity(), self.record_text(&record), record.text("comp"), record.text("id"))
            }
        };
        let (sev, text, comp, id) = with_entry_at(&self.log.source, item.offset, describe)?.unwrap_or_default();
        let sev = sev.filter(|&sev| sev > Severity::Info).map(|sev| format!("{sev} ")).unwrap_or_default();
        let more = if text.len() > SHOWN_BYTES { "..." } else { "" };
        let text = format!("{sev}{}{more}", log::text(text[..text.len().min(SHOWN_BYTES)].trim_ascii()));
        let (line, time) = (item.line, log.end.map(|_| item.time));
        let ts = time.filter(|_| !log.is_unitless).and_then(|time| time.ns_decimal().parse().ok());
        let time_text = time.map(|time| time.text(log.is_unitless));
        Ok((DiffSide { line, ts, time_text, text, time }, log::sender_text(&comp, &id)))
    }

    /// The message, followed by each other compared field that the message does not already show.
    fn record_text(&self, record: &Record) -> Vec<u8> {
        let message = record.text("msg");
        let mut text = message.clone();
        let masks = Masks::new(self.options, record.raw);
        for &(name, value) in record.fields() {
            if matches!(name, b"msg" | b"sev") || masks.hides_field(name, value, record.raw) {
                continue;
            }
            let field = format!("{}={}", log::text(name), value.text());
            if !message.split(' ').any(|word| word == field) {
                text = format!("{text} {field}");
            }
        }
        text.into_bytes()
    }
}

fn mark_of(line: &[u8]) -> Option<RunEvent<'_>> {
    recognise(content(line))?.mark()
}

#[inline]
fn stream_of<'a>(entry: &Entry<'a>) -> [&'a [u8]; 2] {
    entry.message.as_ref().map_or([b"", b""], |message| [message.comp, message.id])
}

/// An entry's own time as printed, and the rest of its first line.
#[inline]
fn timed_headline<'a>(entry: &Entry<'a>) -> (&'a [u8], &'a [u8]) {
    if let Some(message) = &entry.message {
        return (message.time, entry.headline());
    }
    let line = content(entry.raw).trim_ascii();
    // A probe's first column is its time or cycle. A number padded with zeros is an address.
    let is_column =
        |(time, rest): &(&[u8], &[u8])| rest.starts_any(&[" ", "\t", ": "]) && !matches!(time, [b'0', b'0'..=b'9', ..]);
    let column = || line.time().filter(is_column).map(|(time, rest)| (time, rest[1..].trim_ascii_start()));
    leading_time(line).or_else(column).unwrap_or((b"", line))
}
