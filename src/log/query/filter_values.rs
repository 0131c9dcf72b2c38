//! The values that a filter compares messages with, as users type them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub use crate::base::glob::Glob;
use crate::log::Hit;
use crate::log::bytes::ByteParsing;
use crate::log::json::JsonValue;
use crate::log::line::content;
use crate::log::sidecar::Record;

pub const TXN_LABEL: &str = r#"(?i-u:(?:\b|_)(?:txn|trans|transaction|xact|tr|tx)[_ ]?(?:id)?[ =:#"]+)"#;

/// A transaction's id: a record's `txn_id`, or in text a mention such as `txn=17` or `transaction #17`.
#[derive(Clone, Debug)]
pub struct TxnFilter {
    id: String,
    mention: Regex,
}

impl FromStr for TxnFilter {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<TxnFilter, regex::Error> {
        let id = text.trim();
        let mention = Regex::new(&format!(r"{TXN_LABEL}{}(?-u:\W|$)", regex::escape(id)))?;
        Ok(TxnFilter { id: id.to_owned(), mention })
    }
}

impl TxnFilter {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The first transaction id in `text`. An id must have a digit, which tells it from the next word of a sentence.
    pub fn first_in(text: &str) -> Option<String> {
        static ANY: LazyLock<Regex> = LazyLock::new(|| crate::log::pattern(&format!(r"{TXN_LABEL}(\w*\d\w*)")));
        ANY.captures(text.as_bytes()).map(|found| crate::log::text(&found[1]))
    }

    #[inline]
    pub(super) fn matches(&self, hit: Hit) -> bool {
        let Hit::Record(record) = hit else { return self.mention.is_match(hit.raw()) };
        match record.get("txn_id") {
            Some(id) => *id.bytes() == *self.id.as_bytes(),
            None => self.mention.is_match(&record.bytes("msg")),
        }
    }
}

impl fmt::Display for TxnFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.id)
    }
}

/// A UVM verbosity level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Verbosity(u64);

impl Verbosity {
    fn named(word: &[u8]) -> Option<Verbosity> {
        let levels: [&[u8]; 6] = [b"NONE", b"LOW", b"MEDIUM", b"HIGH", b"FULL", b"DEBUG"];
        let name = word.after("UVM_").unwrap_or(word);
        let level = levels.iter().position(|level| level.eq_ignore_ascii_case(name));
        level.map(|level| level as u64 * 100).or_else(|| str::from_utf8(word).ok()?.parse().ok()).map(Verbosity)
    }

    /// A text log has it, as in `UVM_INFO(UVM_HIGH)`, only if the report server has `show_verbosity` set.
    pub(in crate::log) fn of(message: Hit) -> Option<Verbosity> {
        match message {
            Hit::Text(entry) => Verbosity::named(content(entry.raw).after("UVM_INFO(")?.until(")")),
            Hit::Record(record) => Verbosity::named(&record.get("verbosity")?.bytes()),
        }
    }
}

impl FromStr for Verbosity {
    type Err = String;

    fn from_str(text: &str) -> Result<Verbosity, String> {
        Verbosity::named(text.trim().to_ascii_uppercase().as_bytes())
            .ok_or_else(|| format!("{text:?} is not none, low, medium, high, full, debug or a number"))
    }
}

/// `NAME=GLOB`: a record's field, or else a `NAME=value` or `NAME: value` in a message's text.
#[derive(Clone, Debug)]
pub struct Field {
    name: String,
    value: Glob,
    mention: Regex,
}

impl Field {
    pub(super) fn matches(&self, hit: Hit) -> bool {
        let entry = match hit {
            Hit::Text(entry) => entry,
            Hit::Record(record) => return self.matches_record(record),
        };
        match (self.name.as_str(), &entry.message) {
            ("sev", Some(message)) => self.value.matches(message.sev.name().as_bytes()),
            ("id", Some(message)) => self.value.matches(message.id),
            ("comp", Some(message)) => self.value.matches(message.comp),
            ("msg", _) => self.value.matches(entry.headline()),
            _ => self.matches_in_text(entry.raw),
        }
    }

    fn matches_record(&self, record: &Record) -> bool {
        let nested = || {
            let mut path = self.name.split('.');
            let outermost = record.get(path.next()?)?;
            path.try_fold(outermost, |outer, key| Some(outer.fields().find(|field| field.0 == key.as_bytes())?.1))
        };
        match record.get(&self.name).or_else(nested) {
            Some(value) => self.value.matches(&value.bytes()) || self.matches_element(value),
            None => record.get("msg").is_some_and(|msg| self.matches_in_text(&msg.bytes())),
        }
    }

    fn matches_element(&self, list: JsonValue) -> bool {
        let elements = || serde_json::from_slice::<Vec<&serde_json::value::RawValue>>(list.0).unwrap_or_default();
        list.0.starts("[")
            && elements().iter().any(|each| self.value.matches(&JsonValue(each.get().as_bytes()).bytes()))
    }

    fn matches_in_text(&self, text: &[u8]) -> bool {
        self.mention.find_iter(text).any(|label| {
            let value = text[label.end()..].split(|byte| b" \t\r\n,;)\"".contains(byte)).next();
            self.value.matches(value.unwrap_or_default())
        })
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Field, String> {
        let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
        let (name, value) = parts.ok_or_else(|| format!("{text:?} is not NAME=GLOB, such as phase=main"))?;
        let mention = Regex::new(&format!(r#"(?-u:\b){} ?[=:] ?"?"#, regex::escape(name)));
        let field = mention.map(|mention| Field { name: name.to_owned(), value: Glob::new(value), mention });
        field.map_err(|error| error.to_string())
    }
}
