//! Which messages a query wants.

use std::fmt;
use std::str::FromStr;

use regex::bytes::Regex;

use super::bytes::Bytes;
use super::entry::Entry;
use super::json::Fields;
use super::message::Severity;
use super::sidecar::{Record, is_other_kind};
use crate::portable::time::Time;

/// A message must meet every condition that is set. Bounds are inclusive.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// This severity and worse.
    pub sev: Option<Severity>,
    pub id: Option<Glob>,
    pub comp: Option<Glob>,
    pub txn: Option<Txn>,
    /// Searched for in the message's whole lines.
    pub grep: Option<Regex>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        !self.bounds_time() && !self.needs_message() && self.txn.is_none() && self.grep.is_none()
    }

    pub fn bounds_time(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    fn needs_message(&self) -> bool {
        self.sev.is_some() || self.id.is_some() || self.comp.is_some()
    }

    #[inline]
    pub(crate) fn admits_time(&self, time: Time) -> bool {
        self.from.is_none_or(|from| from <= time) && self.to.is_none_or(|to| time <= to)
    }

    #[inline]
    fn admits_id(&self, id: &[u8]) -> bool {
        self.id.as_ref().is_none_or(|glob| glob.matches(id.trim_ascii()))
    }

    /// A sequencer's name also stands for the sequences that run on it.
    #[inline]
    fn admits_comp(&self, comp: &[u8]) -> bool {
        self.comp.as_ref().is_none_or(|glob| glob.matches(comp) || comp.cut("@@").is_some_and(|on| glob.matches(on.0)))
    }

    #[inline]
    fn admits_text(&self, raw: &[u8]) -> bool {
        self.grep.as_ref().is_none_or(|grep| grep.is_match(raw))
    }

    /// Every condition but the time, which an entry may inherit.
    #[inline]
    pub(crate) fn admits_entry(&self, entry: &Entry) -> bool {
        let fields_fit = match &entry.message {
            Some(message) => {
                Some(message.sev) >= self.sev && self.admits_id(message.id) && self.admits_comp(message.comp)
            }
            None => !self.needs_message(),
        };
        fields_fit && self.txn.as_ref().is_none_or(|txn| txn.mention.is_match(entry.raw)) && self.admits_text(entry.raw)
    }

    /// Every condition but the time, which a record may inherit.
    pub(crate) fn admits_record(&self, record: &Record) -> bool {
        let field = |key| record.get(key).map(|value| value.bytes()).unwrap_or_default();
        record.is_log()
            && record.severity() >= self.sev
            && (self.id.is_none() || self.admits_id(&field("id")))
            && (self.comp.is_none() || self.admits_comp(&field("comp")))
            && self.txn.as_ref().is_none_or(|txn| match record.get("txn_id") {
                Some(id) => *id.bytes() == *txn.id.as_bytes(),
                None => txn.mention.is_match(&field("msg")),
            })
            && self.admits_text(record.raw)
    }

    /// Reads only as many fields as it takes to turn a record down, and notes its time on the way.
    #[inline]
    pub(super) fn rules_out(&self, fields: &mut Fields, time: &mut Option<Time>) -> bool {
        let mut unchecked = [self.bounds_time(), self.sev.is_some(), self.id.is_some(), self.comp.is_some()];
        let mut unwanted = false;
        while unchecked[0] || (!unwanted && unchecked != [false; 4]) {
            let Some((key, value)) = fields.next() else { break };
            let (which, fits) = match key {
                b"ts" if unchecked[0] => {
                    *time = value.time().or(*time);
                    (0, time.is_none_or(|time| self.admits_time(time)))
                }
                b"sev" if unchecked[1] => (1, Severity::named(&value.bytes()) >= self.sev),
                b"id" if unchecked[2] => (2, self.admits_id(&value.bytes())),
                b"comp" if unchecked[3] => (3, self.admits_comp(&value.bytes())),
                b"kind" if is_other_kind(value) => (1, false),
                _ => continue,
            };
            unchecked[which] = false;
            unwanted |= !fits;
        }
        unwanted
    }
}

/// A name in which `*` stands for any text and `?` for one character. Brackets are literal: components have indices.
#[derive(Clone, Debug)]
pub struct Glob {
    text: String,
    wild: Option<Regex>,
}

impl Glob {
    #[inline]
    pub fn matches(&self, name: &[u8]) -> bool {
        self.wild.as_ref().map_or_else(|| name == self.text.as_bytes(), |wild| wild.is_match(name))
    }
}

impl FromStr for Glob {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Glob, regex::Error> {
        let wild = text.contains(['*', '?']).then(|| {
            let pattern = regex::escape(text).replace(r"\*", "(?s-u:.*)").replace(r"\?", ".");
            Regex::new(&format!("^{pattern}$"))
        });
        Ok(Glob { text: text.to_owned(), wild: wild.transpose()? })
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// A transaction's id: a record's `txn_id`, or in text a mention such as `txn=17` or `transaction #17`.
#[derive(Clone, Debug)]
pub struct Txn {
    id: String,
    mention: Regex,
}

impl FromStr for Txn {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Txn, regex::Error> {
        let id = text.trim();
        let name = r#"(?i-u:(?:\b|_)(?:txn|trans|transaction|xact|tr|tx)[_ ]?(?:id)?[ =:#"]+)"#;
        let mention = Regex::new(&format!(r"{name}{}(?-u:\W|$)", regex::escape(id)))?;
        Ok(Txn { id: id.to_owned(), mention })
    }
}

impl Txn {
    pub fn id(&self) -> &str {
        &self.id
    }
}

impl fmt::Display for Txn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.id)
    }
}
