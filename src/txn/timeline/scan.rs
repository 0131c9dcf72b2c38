//! Finds the hops in a log or sidecar.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::hop_text::HopFile;
use crate::base::time::Time;
use crate::io::{InputError, Progress};
use crate::log::bytes::ByteParsing;
use crate::log::sidecar::{JsonFields, JsonValue};
use crate::log::{self, FileSpan, Interner, Layout, Position, TXN_LABEL, TimeReading};

/// About the shortest line that holds a hop.
const USUAL_LINE: usize = 150;

/// An id must have a digit, so `transaction started` is not a mention.
static MENTION: LazyLock<Regex> = LazyLock::new(|| log::pattern(&format!(r"{TXN_LABEL}(?-u:[\w-]*\d(?:[.-]?\w)*)")));

/// Whether the transaction id is a record's `txn_id` or is mentioned in its text. A text log can only mention it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TxnIdSource {
    Field,
    Mention,
}

/// One hop without its text. It is packed because there may be millions.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct PackedHop {
    pub time: Time,
    /// The offset as if all the files were concatenated.
    pub offset: u64,
    pub line: u32,
    pub txn: u32,
    pub stage: u32,
}

/// The names behind the numbers in a [`PackedHop`].
#[derive(Default)]
pub struct HopNames {
    pub txns: Interner,
    /// Each is a component and a message's id.
    pub stages: Interner,
    /// The latest time of any message.
    pub end: Time,
}

/// One span's hops. Their name and line numbers are local to the span.
#[derive(Default)]
struct SpanHops {
    hops: Vec<PackedHop>,
    found: HopNames,
    /// How many hops come before the span's first time, and so inherit the last time of the earlier spans.
    untimed: usize,
    end: Position,
}

impl SpanHops {
    fn of(span: FileSpan, id_source: TxnIdSource, times: TimeReading) -> SpanHops {
        let hops = span.raw.len() / USUAL_LINE;
        let found = HopNames { txns: Interner::with_capacity(hops / 4), ..HopNames::default() };
        let mut part = SpanHops { hops: Vec::with_capacity(hops), found, ..SpanHops::default() };
        part.end = match span.layout {
            Layout::Text => part.read_text(span, times),
            Layout::Sidecar => part.read_sidecar(span, id_source),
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
        self.hops.push(PackedHop { time, offset: at.offset, line: at.lines as u32, txn, stage });
    }

    fn read_text(&mut self, span: FileSpan, times: TimeReading) -> Position {
        let mention = MENTION.clone();
        span.each_entry(|entry, at| {
            self.extend_to(at.note_entry(entry, times));
            let (comp, id) = entry.message.as_ref().map(|message| (message.comp, message.id)).unwrap_or_default();
            // The file and component that UVM prints first are half of a line, and never name a transaction.
            let text = if !id.is_empty() && entry.raw.starts("UVM_") { entry.raw.past(" [") } else { entry.raw };
            if let Some(txn) = mentioned(&mention, text) {
                self.push(at, txn, comp, id.trim_ascii());
            }
        })
    }

    fn read_sidecar(&mut self, span: FileSpan, id_source: TxnIdSource) -> Position {
        let mention = (id_source == TxnIdSource::Mention).then(|| MENTION.clone());
        span.each_json_line(|line, at| {
            let mut fields = JsonFields::of(line);
            let [ts, id, comp, txn] = hop_fields(&mut fields, id_source).map(|value| value.unwrap_or(JsonValue(b"")));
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

/// Parses only as far as needed for a record's time, id and component, and the field with its transaction id.
#[inline(always)]
fn hop_fields<'a>(fields: &mut JsonFields<'a>, id_source: TxnIdSource) -> [Option<JsonValue<'a>>; 4] {
    fields.next_if(b"\"run\":");
    let mut ts = fields.next_if(b"\"ts\":");
    fields.next_if(b"\"sev\":");
    let (mut id, mut comp) = (fields.next_if(b"\"id\":"), fields.next_if(b"\"comp\":"));
    let msg = fields.next_if(b"\"msg\":");
    let mut txn = if id_source == TxnIdSource::Mention { msg } else { fields.next_if(b"\"txn_id\":") };
    while [ts, id, comp, txn].iter().any(Option::is_none)
        && let Some((key, value)) = fields.next()
    {
        match (key, id_source) {
            (b"ts", _) => ts = Some(value),
            (b"id", _) => id = Some(value),
            (b"comp", _) => comp = Some(value),
            (b"txn_id", TxnIdSource::Field) | (b"msg", TxnIdSource::Mention) => txn = Some(value),
            _ => {}
        }
    }
    [ts, id, comp, txn]
}

/// Decodes a stage's name. A span stores it as raw JSON, since decoding each stage is cheaper than decoding each hop.
fn decoded(stage: &[u8], layout: Layout) -> Vec<u8> {
    let parts = stage.split(|&byte| byte == Interner::SEPARATOR);
    let parts = parts.map(|part| if layout == Layout::Sidecar { JsonValue(part).bytes() } else { part.into() });
    parts.collect::<Vec<_>>().join(&Interner::SEPARATOR)
}

fn mentioned<'a>(mention: &Regex, text: &'a [u8]) -> Option<&'a [u8]> {
    mention.find(text)?.as_bytes().rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_-.".contains(byte)).next()
}

impl HopNames {
    /// Passes each hop of a file to `take` until it breaks. Returns the number of lines that are not valid JSON.
    pub fn scan(
        &mut self,
        &HopFile { ref source, layout, base, .. }: &HopFile,
        id_source: TxnIdSource,
        times: TimeReading,
        progress: &Progress,
        mut take: impl FnMut(PackedHop) -> ControlFlow<()>,
    ) -> Result<u64, InputError> {
        let (work, mut read) = (|span: FileSpan| SpanHops::of(span, id_source, times), Position::default());
        log::scan(source, layout, progress, work, |SpanHops { hops, found, untimed, end }| {
            let txns: Vec<u32> = found.txns.iter().map(|name| self.txns.number(name)).collect();
            let stages: Vec<u32> = found.stages.iter().map(|name| self.stages.number(&decoded(name, layout))).collect();
            let first_line = u32::try_from(read.lines + 1).unwrap_or(u32::MAX);
            for (index, hop) in hops.iter().enumerate() {
                take(PackedHop {
                    time: if index < untimed { read.time.unwrap_or_default() } else { hop.time },
                    offset: base + hop.offset,
                    line: first_line.saturating_add(hop.line),
                    txn: txns[hop.txn as usize],
                    stage: stages[hop.stage as usize],
                })?;
            }
            self.end = self.end.max(found.end);
            read.advance(end);
            ControlFlow::Continue(())
        })?;
        Ok(read.torn)
    }
}
