//! Reads the lines around a run's first error for more evidence.

use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::Finder;
use serde_json::Value;

use super::evidence::FirstError;
use crate::fingerprint::{headline, is_sequence_name};
use crate::io::{InputError, Source};
use crate::log::bytes::ByteParsing;
use crate::log::line::{content, lines, recognise, uncoloured};
use crate::log::sidecar::Record;
use crate::log::{self, Layout, Line, MessageRole, Severity};
use crate::run::FailureFields;

/// These cover about twenty messages on each side of the error.
const BEFORE: u64 = 3 << 10;
const AFTER: u64 = 4 << 10;
const LONGEST_TEXT: usize = 2 << 10;
const MOST_FIELDS: usize = 1000;
const MOST_NEXT_ERRORS: usize = 2;
const LAST_KINDS: usize = 5;
const KIND_WORDS: [&str; 10] = ["READ", "WRITE", "RD", "WR", "LOAD", "STORE", "FETCH", "FLUSH", "SNOOP", "BURST"];
/// Each word, and the field that it sets.
static RECENT_EVENTS: LazyLock<Vec<(Finder, &str)>> = LazyLock::new(|| {
    let power = ["power", "sleep", "wakeup", "retention", "isolation"].map(|word| (word, "recent_power"));
    power.into_iter().chain([("reset", "recent_reset")]).map(|(word, field)| (Finder::new(word), field)).collect()
});
/// The sidecar fields that a [`FirstError`] or a run already holds.
const STANDARD_FIELDS: [&str; 12] =
    ["run", "ts", "kind", "sev", "id", "comp", "msg", "first_error", "file", "line", "test", "seed"];

#[derive(Clone, Debug, Default)]
pub struct ErrorContext {
    /// The error's lines as they stand in the file.
    pub raw: String,
    /// The error's continuation lines, without the simulator's prefix.
    pub body: String,
    /// The headlines of the next errors.
    pub echoes: Vec<String>,
    /// An assertion that failed at the same time but was printed later. The first error is then only its consequence.
    pub assertion: Option<Box<ErrorMessage>>,
    pub fields: FailureFields,
}

#[derive(Clone, Debug)]
pub struct ErrorMessage {
    pub id: String,
    pub comp: String,
    pub msg: String,
}

/// UVM messages and sidecars do not mark assertions, but their ids usually show them.
pub fn names_assertion(id: &str) -> bool {
    let id = id.trim().to_ascii_lowercase();
    ["a_", "ap_", "as_", "sva", "assert"].iter().any(|start| id.starts_with(start)) || id.ends_with("_assert")
}

impl FailureFields {
    /// Copies the user's own fields from a sidecar record.
    pub(in crate::run) fn set_own(&mut self, record: &Record) {
        for (key, value) in record.fields().iter().take(MOST_FIELDS) {
            let key = log::borrowed_text(key);
            if !STANDARD_FIELDS.contains(&&*key)
                && let Ok(value) = serde_json::from_slice::<Value>(value.0)
            {
                self.set(&key, value);
            }
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')
}

fn phase_in(text: &[u8]) -> Option<&[u8]> {
    let mut phases = words(text).filter_map(|word| word.strip_suffix(b"_phase"));
    text.has("_phase").then(|| phases.find(|phase| !phase.starts("uvm")))?
}

fn sequence_in(comp: &[u8], text: &[u8]) -> Option<String> {
    let of_comp = comp.cut("@@").and_then(|(_, chain)| chain.rsplit(|&byte| byte == b'.').next());
    let named = || words(text).find(|word| str::from_utf8(word).is_ok_and(is_sequence_name));
    of_comp.or_else(|| text.has_any(&["_seq", "_vseq"]).then(named)?).map(log::text)
}

fn kind_in(text: &[u8]) -> Option<String> {
    let is_kind = |part: &[u8]| KIND_WORDS.iter().any(|kind| kind.as_bytes() == part);
    let has_capitals = |word: &&[u8]| word.iter().any(u8::is_ascii_uppercase);
    words(text).filter(has_capitals).find(|word| word.split(|&byte| byte == b'_').any(is_kind)).map(log::text)
}

/// Keeps only the first of each series of routine lines, which is enough to end the message before it.
fn without_routine_lines(text: &[u8]) -> Vec<u8> {
    let (mut kept, mut follows_routine) = (Vec::with_capacity(1 << 9), false);
    for (at, line) in lines(text) {
        let is_routine = at > 0 && log::is_routine(line);
        if !(std::mem::replace(&mut follows_routine, is_routine) && is_routine) {
            kept.extend_from_slice(&text[at..text.len().min(at + line.len() + 1)]);
        }
    }
    kept
}

fn clipped(bytes: &[u8]) -> String {
    log::text(&bytes[..bytes.len().min(LONGEST_TEXT)])
}

impl ErrorContext {
    pub(in crate::run) const NONE: ErrorContext = ErrorContext {
        raw: String::new(),
        body: String::new(),
        echoes: Vec::new(),
        assertion: None,
        fields: FailureFields::NONE,
    };

    /// The context of an error of which only its own lines are known.
    pub(in crate::run) fn quoting(lines: &str) -> ErrorContext {
        ErrorContext { raw: clipped(lines.trim().as_bytes()), ..ErrorContext::default() }
    }

    /// The last argument is the text that was just read, with its offset. It usually holds all that is needed.
    pub(in crate::run) fn around(
        error: &FirstError,
        source: &Source,
        layout: Layout,
        (from, at_hand): (u64, &[u8]),
    ) -> Result<ErrorContext, InputError> {
        let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
        let lead = error.offset.min(BEFORE);
        let (start, end) = (error.offset - lead, source.len().min(error.offset + AFTER));
        let held = start.checked_sub(from).and_then(|at| at_hand.get(at as usize..(end - from) as usize));
        let window = held.map_or_else(|| source.slice(start, (end - start) as usize, &mut bytes), Ok)?;
        let (before, after) = window.split_at((lead as usize).min(window.len()));
        let before = if lead < error.offset { &before[memchr(b'\n', before).unwrap_or(0)..] } else { before };
        let mut error_context = ErrorContext::default();
        error_context.look_back(uncoloured(before, &mut scratch), layout);
        error_context.name_sequences(error.comp.as_deref().unwrap_or_default());
        // A line that is cut short could be misread, so it is dropped.
        let is_cut = error.offset + (after.len() as u64) < source.len();
        let after = &after[..memchr::memrchr(b'\n', after).filter(|_| is_cut).unwrap_or(after.len())];
        match layout {
            Layout::Text => error_context.read_text(error, uncoloured(after, &mut scratch)),
            Layout::Sidecar => error_context.read_records(error, after),
        }
        Ok(error_context)
    }

    fn read_text(&mut self, error: &FirstError, text: &[u8]) {
        let (mut is_first, mut is_adjacent) = (true, true);
        log::each_entry(&without_routine_lines(text), |entry| {
            if std::mem::take(&mut is_first) {
                self.raw = clipped(entry.raw).replace('\r', "");
                self.body = clipped(&entry.body().collect::<Vec<_>>().join(&b'\n'));
                if let Some(phase) = phase_in(self.raw.as_bytes()) {
                    self.fields.set("phase", log::borrowed_text(phase));
                }
                return true;
            }
            // A plain `$display` bench indents what belongs to the line before.
            is_adjacent &= entry.message.is_none() && entry.raw.starts_with(b" ") && self.raw.len() < LONGEST_TEXT;
            if is_adjacent {
                let line = format!("\n{}", clipped(entry.raw).trim_end());
                self.raw.push_str(&line);
                self.body.push_str(&line);
            } else if let Some(message) =
                entry.message.filter(|message| message.sev >= Severity::Error && message.role != MessageRole::Trailer)
            {
                let report = ErrorMessage {
                    id: log::text(message.id),
                    comp: log::text(message.comp),
                    msg: clipped(message.text),
                };
                let is_assertion = message.role == MessageRole::Assertion || names_assertion(&report.id);
                self.follow(error, report, is_assertion && error.stamp.is_some() && message.stamp() == error.stamp);
            }
            self.echoes.len() < MOST_NEXT_ERRORS
        });
    }

    fn read_records(&mut self, error: &FirstError, text: &[u8]) {
        let mut record = Record::default();
        for (at, line) in lines(text) {
            if !record.read(line, 0) || record.severity() < Some(Severity::Error) {
                continue;
            }
            let is_now = record.time() == error.stamp.and_then(|stamp| stamp.absolute());
            let report = ErrorMessage {
                id: record.text("id"),
                comp: record.text("comp"),
                msg: clipped(headline(&record.text("msg")).as_bytes()),
            };
            if at == 0 {
                self.raw = clipped(record.raw);
            }
            // The failure record may repeat the message before it.
            if at == 0 || is_now && record.text("first_error") == "true" && Some(&report.id) == error.id.as_ref() {
                self.fields.set_own(&record);
            } else if self.echoes.len() < MOST_NEXT_ERRORS {
                let is_assertion = is_now && names_assertion(&report.id);
                self.follow(error, report, is_assertion);
            }
        }
    }

    fn follow(&mut self, error: &FirstError, report: ErrorMessage, is_simultaneous_assertion: bool) {
        self.echoes.push(report.msg.clone());
        if is_simultaneous_assertion
            && error.role == MessageRole::Report
            && !names_assertion(error.id.as_deref().unwrap_or_default())
        {
            self.assertion.get_or_insert(Box::new(report));
        }
    }

    /// UVM prints a sequence's messages as `sequencer@@outer.inner`.
    fn name_sequences(&mut self, comp: &str) {
        if let Some((_, chain)) = comp.split_once("@@") {
            self.fields.set("seq", chain.rsplit('.').collect::<Vec<_>>());
        }
    }

    fn look_back(&mut self, before: &[u8], layout: Layout) {
        let lower = before.to_ascii_lowercase();
        let in_name = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_/".contains(byte));
        for (word, field) in &*RECENT_EVENTS {
            let stands_alone =
                |at: usize| !in_name(lower[..at].last()) && !in_name(lower.get(at + word.needle().len()));
            if word.find_iter(&lower).any(stands_alone) {
                self.fields.set(field, true);
            }
        }
        let (mut kinds, mut sequence, mut record) = (Vec::new(), None, Record::default());
        let mut end = before.len();
        for start in memchr::memrchr_iter(b'\n', before).map(|at| at + 1).chain([0]) {
            let line = &before[start..std::mem::replace(&mut end, start.saturating_sub(1))];
            let (comp, text) = match (layout, content(line)) {
                (Layout::Sidecar, _) if record.read(line, 0) => (record.bytes("comp"), record.bytes("msg")),
                (Layout::Sidecar, _) => continue,
                (Layout::Text, line) => match recognise(line) {
                    Some(Line::Message(message)) => (message.comp.into(), message.text.into()),
                    _ => (Default::default(), line.into()),
                },
            };
            sequence = sequence.or_else(|| sequence_in(&comp, &text));
            kinds.extend((kinds.len() < LAST_KINDS).then(|| kind_in(&text)).flatten());
            if kinds.len() == LAST_KINDS && sequence.is_some() {
                break;
            }
        }
        kinds.reverse();
        if !kinds.is_empty() {
            self.fields.set("last_kinds", kinds);
        }
        if let Some(name) = sequence {
            self.fields.set("last_seq", name);
        }
    }
}
