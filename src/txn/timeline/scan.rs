//! Finds the hops in a log or sidecar.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{Names, SEPARATOR};
use super::text::File;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress};
use crate::log::bytes::Bytes;
use crate::log::line::lines;
use crate::log::sidecar::{Fields, Value};
use crate::log::{self, Layout, Span, TXN_LABEL, each_entry};

/// About the shortest line that holds a hop.
const USUAL_LINE: usize = 150;

/// An id has a digit, which `transaction started` does not.
static MENTION: LazyLock<Regex> = LazyLock::new(|| log::pattern(&format!(r"{TXN_LABEL}(?-u:[\w-]*\d(?:[.-]?\w)*)")));

/// Where a sidecar's records give their transaction. A text log can only mention it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    Field,
    Mention,
}

/// One hop, without its words. There may be millions, so it is packed.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Mark {
    pub time: Time,
    /// Counted through all the files, one after another.
    pub offset: u64,
    pub line: u32,
    pub txn: u32,
    pub stage: u32,
}

/// What the numbers in marks stand for.
#[derive(Default)]
pub struct Legend {
    pub txns: Names,
    /// Each is a component and a message's id.
    pub stages: Names,
    /// The latest time of any message.
    pub end: Time,
}

/// One span's hops, numbered by its own names and lines.
#[derive(Default)]
struct Part {
    marks: Vec<Mark>,
    found: Legend,
    /// How many marks come before the span's first time, and so have the last time of the spans before.
    untimed: usize,
    time: Option<Time>,
    lines: u32,
    torn: u64,
}

impl Part {
    fn for_span(span: &Span) -> Part {
        let hops = span.raw.len() / USUAL_LINE;
        let found = Legend { txns: Names::with_capacity(hops / 4), ..Legend::default() };
        Part { marks: Vec::with_capacity(hops), found, ..Part::default() }
    }

    #[inline]
    fn reach(&mut self, time: Option<Time>) {
        self.time = time.or(self.time);
        self.found.end = self.found.end.max(time.unwrap_or_default());
    }

    #[inline(always)]
    fn push(&mut self, offset: u64, txn: &[u8], comp: &[u8], id: &[u8]) {
        self.untimed += usize::from(self.time.is_none());
        let (txn, stage) = (self.found.txns.number(txn), self.found.stages.number_pair(comp, id));
        self.marks.push(Mark { time: self.time.unwrap_or_default(), offset, line: self.lines, txn, stage });
    }

    fn of_text(span: Span, unit: Timescale) -> Part {
        let (mut part, mention, base) = (Part::for_span(&span), MENTION.clone(), span.offset);
        // Offsets are those of the file, which may have colours.
        let (mut raw_lines, mut passed) = (lines(span.raw), 0);
        each_entry(span.uncoloured(), |entry| {
            part.reach(entry.stamp().map(|stamp| stamp.resolve(unit)));
            // The place and component that UVM prints first are half of a line, and name no transaction.
            let said = entry.message.as_ref().filter(|message| !message.id.is_empty() && entry.raw.starts("UVM_"));
            if let Some(txn) = mentioned(&mention, said.map_or(entry.raw, |_| entry.raw.past(" ["))) {
                let at = raw_lines.nth((part.lines - passed) as usize).map_or(0, |(at, _)| at);
                passed = part.lines + 1;
                let (comp, id) = entry.message.as_ref().map(|message| (message.comp, message.id)).unwrap_or_default();
                part.push(base + at as u64, txn, comp, id.trim_ascii());
            }
            part.lines += entry.line_count;
            true
        });
        part
    }

    fn of_sidecar(span: &Span, carrier: Carrier) -> Part {
        let (mut part, mention) = (Part::for_span(span), (carrier == Carrier::Mention).then(|| MENTION.clone()));
        for (at, line) in lines(span.raw) {
            let mut fields = Fields::of(line);
            let [ts, id, comp, txn] = wanted(&mut fields, carrier).map(|value| value.unwrap_or(Value(b"")));
            if fields.is_torn() {
                part.torn += u64::from(!line.trim_ascii().is_empty());
            } else {
                part.reach(ts.time());
                let text = txn.bytes();
                let txn = mention.as_ref().map_or(Some(&*text), |mention| mentioned(mention, &text));
                if let Some(txn) = txn.filter(|txn| !txn.is_empty()) {
                    part.push(span.offset + at as u64, txn, comp.0, id.0);
                }
            }
            part.lines += 1;
        }
        part
    }
}

/// A record's time, id and component, and the field that carries its transaction. It reads no further than it must.
#[inline(always)]
fn wanted<'a>(fields: &mut Fields<'a>, carrier: Carrier) -> [Option<Value<'a>>; 4] {
    fields.next_if(b"\"run\":");
    let mut ts = fields.next_if(b"\"ts\":");
    fields.next_if(b"\"sev\":");
    let (mut id, mut comp) = (fields.next_if(b"\"id\":"), fields.next_if(b"\"comp\":"));
    let msg = fields.next_if(b"\"msg\":");
    let mut txn = if carrier == Carrier::Mention { msg } else { fields.next_if(b"\"txn_id\":") };
    while [ts, id, comp, txn].iter().any(Option::is_none)
        && let Some((key, value)) = fields.next()
    {
        match (key, carrier) {
            (b"ts", _) => ts = Some(value),
            (b"id", _) => id = Some(value),
            (b"comp", _) => comp = Some(value),
            (b"txn_id", Carrier::Field) | (b"msg", Carrier::Mention) => txn = Some(value),
            _ => {}
        }
    }
    [ts, id, comp, txn]
}

/// A span keeps a sidecar's stages as JSON, since decoding each once is cheaper than decoding every hop's.
fn decoded(stage: &[u8], layout: Layout) -> Vec<u8> {
    let parts = stage.split(|&byte| byte == SEPARATOR);
    let parts = parts.map(|part| if layout == Layout::Sidecar { Value(part).bytes() } else { part.into() });
    parts.collect::<Vec<_>>().join(&SEPARATOR)
}

fn mentioned<'a>(mention: &Regex, text: &'a [u8]) -> Option<&'a [u8]> {
    mention.find(text)?.as_bytes().rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_-.".contains(byte)).next()
}

impl Legend {
    /// Hands each hop of `file` to `take` until it breaks, and returns how many lines are torn.
    pub fn scan(
        &mut self,
        &File { ref source, layout, base, .. }: &File,
        carrier: Carrier,
        unit: Timescale,
        progress: &Progress,
        mut take: impl FnMut(Mark) -> ControlFlow<()>,
    ) -> Result<u64, InputError> {
        let work = |span: Span| match layout {
            Layout::Text => Part::of_text(span, unit),
            Layout::Sidecar => Part::of_sidecar(&span, carrier),
        };
        let (mut first_line, mut time, mut torn) = (1u32, Time::ZERO, 0);
        log::scan(
            source,
            layout,
            progress,
            work,
            |Part { mut marks, found, untimed, time: last, lines, torn: more, .. }| {
                let txns: Vec<u32> = found.txns.iter().map(|name| self.txns.number(name)).collect();
                let stages: Vec<u32> =
                    found.stages.iter().map(|name| self.stages.number(&decoded(name, layout))).collect();
                marks[..untimed].iter_mut().for_each(|mark| mark.time = time);
                for mark in &marks {
                    take(Mark {
                        time: mark.time,
                        offset: base + mark.offset,
                        line: first_line.saturating_add(mark.line),
                        txn: txns[mark.txn as usize],
                        stage: stages[mark.stage as usize],
                    })?;
                }
                self.end = self.end.max(found.end);
                (first_line, time, torn) = (first_line.saturating_add(lines), last.unwrap_or(time), torn + more);
                ControlFlow::Continue(())
            },
        )?;
        Ok(torn)
    }
}
