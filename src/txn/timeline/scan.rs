//! Finds the hops in a log or sidecar.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::text::File;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress};
use crate::log::bytes::Bytes;
use crate::log::sidecar::{Fields, Value};
use crate::log::{self, Interner, Layout, Position, Span, TXN_LABEL};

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
    pub txns: Interner,
    /// Each is a component and a message's id.
    pub stages: Interner,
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
    end: Position,
}

impl Part {
    fn of(span: Span, carrier: Carrier, unit: Timescale) -> Part {
        let hops = span.raw.len() / USUAL_LINE;
        let found = Legend { txns: Interner::with_capacity(hops / 4), ..Legend::default() };
        let mut part = Part { marks: Vec::with_capacity(hops), found, ..Part::default() };
        part.end = match span.layout {
            Layout::Text => part.read_text(span, unit),
            Layout::Sidecar => part.read_sidecar(span, carrier),
        };
        part
    }

    #[inline]
    fn extend_to(&mut self, time: Option<Time>) {
        self.found.end = self.found.end.max(time.unwrap_or_default());
    }

    #[inline(always)]
    fn push(&mut self, at: &Position, txn: &[u8], comp: &[u8], id: &[u8]) {
        self.untimed += usize::from(at.time.is_none());
        let (txn, stage) = (self.found.txns.number(txn), self.found.stages.number_pair(comp, id));
        let time = at.time.unwrap_or_default();
        self.marks.push(Mark { time, offset: at.offset, line: at.lines as u32, txn, stage });
    }

    fn read_text(&mut self, span: Span, unit: Timescale) -> Position {
        let mention = MENTION.clone();
        span.each_entry(|entry, at| {
            self.extend_to(at.note_stamp(entry.stamp(), unit));
            let (comp, id) = entry.message.as_ref().map(|message| (message.comp, message.id)).unwrap_or_default();
            // The file and component that UVM prints first are half of a line, and never name a transaction.
            let text = if !id.is_empty() && entry.raw.starts("UVM_") { entry.raw.past(" [") } else { entry.raw };
            if let Some(txn) = mentioned(&mention, text) {
                self.push(at, txn, comp, id.trim_ascii());
            }
        })
    }

    fn read_sidecar(&mut self, span: Span, carrier: Carrier) -> Position {
        let mention = (carrier == Carrier::Mention).then(|| MENTION.clone());
        span.each_json_line(|line, at| {
            let mut fields = Fields::of(line);
            let [ts, id, comp, txn] = wanted(&mut fields, carrier).map(|value| value.unwrap_or(Value(b"")));
            if fields.is_torn() {
                return false;
            }
            self.extend_to(at.note_time(ts.time()));
            let text = txn.bytes();
            let txn = mention.as_ref().map_or(Some(&*text), |mention| mentioned(mention, &text));
            if let Some(txn) = txn.filter(|txn| !txn.is_empty()) {
                self.push(at, txn, comp.0, id.0);
            }
            true
        })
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
    let parts = stage.split(|&byte| byte == Interner::SEPARATOR);
    let parts = parts.map(|part| if layout == Layout::Sidecar { Value(part).bytes() } else { part.into() });
    parts.collect::<Vec<_>>().join(&Interner::SEPARATOR)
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
        let (work, mut read) = (|span: Span| Part::of(span, carrier, unit), Position::default());
        log::scan(source, layout, progress, work, |Part { marks, found, untimed, end }| {
            let txns: Vec<u32> = found.txns.iter().map(|name| self.txns.number(name)).collect();
            let stages: Vec<u32> = found.stages.iter().map(|name| self.stages.number(&decoded(name, layout))).collect();
            let first_line = u32::try_from(read.lines + 1).unwrap_or(u32::MAX);
            for (index, mark) in marks.iter().enumerate() {
                take(Mark {
                    time: if index < untimed { read.time.unwrap_or_default() } else { mark.time },
                    offset: base + mark.offset,
                    line: first_line.saturating_add(mark.line),
                    txn: txns[mark.txn as usize],
                    stage: stages[mark.stage as usize],
                })?;
            }
            self.end = self.end.max(found.end);
            read.advance(end);
            ControlFlow::Continue(())
        })?;
        Ok(read.torn)
    }
}
