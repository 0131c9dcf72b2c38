//! What the lines around a run's first error add to it.

use std::collections::BTreeMap;

use memchr::{memchr, memmem};
use serde_json::Value;

use super::evidence::FirstError;
use crate::fingerprint::{headline, is_sequence_name};
use crate::input::{InputError, Source};
use crate::log::line::{content, lines, recognise, uncoloured};
use crate::log::sidecar::Record;
use crate::log::{self, Layout, Line, Role, Severity};

/// About twenty messages on each side.
const BEFORE: u64 = 3 << 10;
const AFTER: usize = 4 << 10;
const LONGEST_TEXT: usize = 2 << 10;
const ECHOES: usize = 2;
const LAST_KINDS: usize = 5;
const KIND_WORDS: [&str; 10] = ["READ", "WRITE", "RD", "WR", "LOAD", "STORE", "FETCH", "FLUSH", "SNOOP", "BURST"];
const RECENT_EVENTS: [(&str, &[&str]); 2] =
    [("recent_reset", &["reset"]), ("recent_power", &["power", "sleep", "wakeup", "retention", "isolation"])];
/// A sidecar's fields that a [`FirstError`] or a run already holds.
const ELSEWHERE: [&str; 12] =
    ["run", "ts", "kind", "sev", "id", "comp", "msg", "first_error", "file", "line", "test", "seed"];

/// Columns for rules, by name. Any new kind of evidence is one more entry.
pub type Fields = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clues {
    /// The error's lines as they stand in the file.
    pub raw: String,
    /// Its further lines, without any prefix of the tool's.
    pub body: String,
    /// The headlines of the next errors.
    pub echoes: Vec<String>,
    /// An assertion that failed at the same time but was printed later. The first error is then its echo.
    pub assertion: Option<Report>,
    pub fields: Fields,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub id: String,
    pub comp: String,
    pub msg: String,
}

/// UVM and sidecars have no mark for an assertion, but its id shows it.
pub fn names_assertion(id: &str) -> bool {
    let id = id.trim().to_ascii_lowercase();
    ["a_", "ap_", "as_", "sva", "assert"].iter().any(|start| id.starts_with(start)) || id.ends_with("_assert")
}

/// The fields of a sidecar's record that are not among the standard ones.
pub fn own_fields(record: &Record) -> impl Iterator<Item = (String, Value)> {
    let own = record
        .fields()
        .iter()
        .map(|(key, value)| (log::text(key), value))
        .filter(|(key, _)| !ELSEWHERE.contains(&key.as_str()));
    own.filter_map(|(key, value)| Some((key, serde_json::from_slice(value.0).ok()?)))
}

fn clipped(bytes: &[u8]) -> String {
    log::text(&bytes[..bytes.len().min(LONGEST_TEXT)])
}

impl Clues {
    pub fn around(error: &FirstError, source: &Source, layout: Layout) -> Result<Clues, InputError> {
        let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
        let lead = error.offset.min(BEFORE);
        let window = source.slice(error.offset - lead, lead as usize + AFTER, &mut bytes)?;
        let (before, after) = window.split_at((lead as usize).min(window.len()));
        let before = if lead < error.offset { &before[memchr(b'\n', before).unwrap_or(0)..] } else { before };
        let mut clues = Clues::default();
        clues.look_back(uncoloured(before, &mut scratch), layout);
        clues.name_sequences(error.comp.as_deref().unwrap_or_default());
        // A cut line would be read as another message than it is.
        let is_cut = error.offset + (after.len() as u64) < source.len();
        let after = &after[..memchr::memrchr(b'\n', after).filter(|_| is_cut).unwrap_or(after.len())];
        match layout {
            Layout::Text => clues.read_text(error, uncoloured(after, &mut scratch)),
            Layout::Sidecar => clues.read_records(error, after),
        }
        Ok(clues)
    }

    fn read_text(&mut self, error: &FirstError, text: &[u8]) {
        let (mut is_first, mut is_adjacent) = (true, true);
        log::each_entry(text, |entry| {
            if std::mem::take(&mut is_first) {
                self.raw = clipped(entry.raw).replace('\r', "");
                self.body = clipped(&entry.body().collect::<Vec<_>>().join(&b'\n'));
                let words = self.raw.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                let phase =
                    words.filter_map(|word| word.strip_suffix("_phase")).find(|phase| !phase.starts_with("uvm"));
                self.fields.extend(phase.map(|phase| ("phase".to_owned(), phase.into())));
                return true;
            }
            // A plain `$display` bench indents what belongs to the line before.
            is_adjacent &= entry.message.is_none() && entry.raw.starts_with(b" ") && self.raw.len() < LONGEST_TEXT;
            if is_adjacent {
                let line = format!("\n{}", clipped(entry.raw).trim_end());
                self.raw.push_str(&line);
                self.body.push_str(&line);
            } else if let Some(message) =
                entry.message.filter(|message| message.sev >= Severity::Error && message.role != Role::Trailer)
            {
                let report =
                    Report { id: log::text(message.id), comp: log::text(message.comp), msg: clipped(message.text) };
                let is_assertion = message.role == Role::Assertion || names_assertion(&report.id);
                self.follow(error, report, is_assertion && error.stamp.is_some() && message.stamp() == error.stamp);
            }
            self.echoes.len() < ECHOES
        });
    }

    fn read_records(&mut self, error: &FirstError, text: &[u8]) {
        let mut record = Record::default();
        for (at, line) in lines(text) {
            if !record.read(line, 0) || record.severity() < Some(Severity::Error) {
                continue;
            }
            let is_now = record.time() == error.stamp.and_then(|stamp| stamp.absolute());
            let report = Report {
                id: record.text("id"),
                comp: record.text("comp"),
                msg: clipped(headline(&record.text("msg")).as_bytes()),
            };
            if at == 0 {
                self.raw = clipped(record.raw);
            }
            // The failure record may be a second one for the same message.
            if at == 0 || is_now && record.text("first_error") == "true" && Some(&report.id) == error.id.as_ref() {
                self.fields.extend(own_fields(&record));
            } else if self.echoes.len() < ECHOES {
                let is_assertion = is_now && names_assertion(&report.id);
                self.follow(error, report, is_assertion);
            }
        }
    }

    fn follow(&mut self, error: &FirstError, report: Report, is_simultaneous_assertion: bool) {
        self.echoes.push(report.msg.clone());
        if is_simultaneous_assertion
            && error.role == Role::Report
            && !names_assertion(error.id.as_deref().unwrap_or_default())
        {
            self.assertion.get_or_insert(report);
        }
    }

    /// UVM prints a sequence's messages as `sequencer@@outer.inner`.
    fn name_sequences(&mut self, comp: &str) {
        if let Some((_, chain)) = comp.split_once("@@") {
            self.fields.insert("seq".to_owned(), chain.rsplit('.').collect());
        }
    }

    fn look_back(&mut self, before: &[u8], layout: Layout) {
        let lower = before.to_ascii_lowercase();
        let in_name = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_/".contains(byte));
        let has_word = |word: &&str| {
            let mut places = memmem::find_iter(&lower, word.as_bytes());
            places.any(|at| !in_name(lower[..at].last()) && !in_name(lower.get(at + word.len())))
        };
        for (name, _) in RECENT_EVENTS.iter().filter(|(_, words)| words.iter().any(has_word)) {
            self.fields.insert((*name).to_owned(), true.into());
        }
        let (mut kinds, mut sequence, mut record) = (Vec::new(), None, Record::default());
        for line in before.rsplit(|&byte| byte == b'\n') {
            let (comp, text) = match (layout, content(line)) {
                (Layout::Sidecar, _) if record.read(line, 0) => (record.text("comp").into(), record.text("msg").into()),
                (Layout::Sidecar, _) => continue,
                (Layout::Text, line) => match recognise(line) {
                    Some(Line::Message(message)) => {
                        (log::borrowed_text(message.comp), log::borrowed_text(message.text))
                    }
                    _ => ("".into(), log::borrowed_text(line)),
                },
            };
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            if sequence.is_none() {
                let of_comp = comp.split_once("@@").and_then(|(_, chain)| chain.rsplit('.').next());
                sequence = of_comp.or_else(|| words.clone().find(|word| is_sequence_name(word))).map(str::to_owned);
            }
            if kinds.len() < LAST_KINDS {
                kinds
                    .extend(words.find(|word| word.split('_').any(|part| KIND_WORDS.contains(&part))).map(Value::from));
            } else if sequence.is_some() {
                break;
            }
        }
        kinds.reverse();
        self.fields.extend((!kinds.is_empty()).then(|| ("last_kinds".to_owned(), kinds.into())));
        self.fields.extend(sequence.map(|name| ("last_seq".to_owned(), name.into())));
    }
}
