//! Which messages a query wants.

use regex::bytes::Regex;

use super::entry::Entry;
use super::json::Fields;
use super::message::Severity;
use super::sidecar::{Record, is_other_kind};
use super::terms::{Field, Glob, Txn, Verbosity};
use crate::portable::time::Time;

/// A message must meet every condition that is set. Bounds are inclusive.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// This severity and worse.
    pub sev: Option<Severity>,
    /// Leaves out info messages that state a higher one.
    pub verbosity: Option<Verbosity>,
    pub id: Option<Glob>,
    pub comp: Option<Glob>,
    pub txn: Option<Txn>,
    pub fields: Vec<Field>,
    /// Searched for in the message's whole lines.
    pub grep: Option<Regex>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        let asks_more = self.verbosity.is_some() || self.txn.is_some() || !self.fields.is_empty();
        !self.bounds_time() && !self.needs_message() && !asks_more && self.grep.is_none()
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

    #[inline]
    fn admits_comp(&self, comp: &[u8]) -> bool {
        self.comp.as_ref().is_none_or(|glob| glob.matches_comp(comp))
    }

    #[inline]
    fn admits_verbosity(&self, stated: impl FnOnce() -> Option<Verbosity>) -> bool {
        self.verbosity.is_none() || stated() <= self.verbosity
    }

    #[inline]
    pub(super) fn admits_text(&self, raw: &[u8]) -> bool {
        self.grep.as_ref().is_none_or(|grep| grep.is_match(raw))
    }

    /// Every condition but the time, which an entry may inherit.
    #[inline]
    pub(crate) fn admits_entry(&self, entry: &Entry) -> bool {
        self.admits_entrys_fields(entry) && self.admits_text(entry.raw)
    }

    /// Every condition but the time, which a record may inherit.
    pub(crate) fn admits_record(&self, record: &Record) -> bool {
        self.admits_records_fields(record) && self.admits_text(record.raw)
    }

    #[inline]
    pub(super) fn admits_entrys_fields(&self, entry: &Entry) -> bool {
        let fields_fit = match &entry.message {
            Some(message) => {
                Some(message.sev) >= self.sev && self.admits_id(message.id) && self.admits_comp(message.comp)
            }
            None => !self.needs_message(),
        };
        fields_fit
            && self.admits_verbosity(|| Verbosity::of_entry(entry))
            && self.txn.as_ref().is_none_or(|txn| txn.is_mentioned_in(entry.raw))
            && self.fields.iter().all(|field| field.admits_entry(entry))
    }

    pub(super) fn admits_records_fields(&self, record: &Record) -> bool {
        record.is_log()
            && record.severity() >= self.sev
            && (self.id.is_none() || self.admits_id(&record.bytes("id")))
            && (self.comp.is_none() || self.admits_comp(&record.bytes("comp")))
            && (self.admits_verbosity(|| Verbosity::of_record(record)) || record.severity() > Some(Severity::Info))
            && self.txn.as_ref().is_none_or(|txn| match record.get("txn_id") {
                Some(id) => *id.bytes() == *txn.id().as_bytes(),
                None => txn.is_mentioned_in(&record.bytes("msg")),
            })
            && self.fields.iter().all(|field| field.admits_record(record))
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
