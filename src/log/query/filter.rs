//! Which messages a query wants.

use regex::bytes::Regex;

use super::filter_values::{Field, Glob, Txn, Verbosity};
use crate::base::time::Time;
use crate::log::Hit;
use crate::log::json::{Fields, Value};
use crate::log::message::Severity;
use crate::log::scan::entry::Entry;
use crate::log::sidecar::{Record, is_other_kind};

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
        !self.bounds_time() && !self.needs_message() && self.asks_only_of_head()
    }

    fn asks_only_of_head(&self) -> bool {
        self.verbosity.is_none() && self.txn.is_none() && self.fields.is_empty() && self.grep.is_none()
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
    fn admits_verbosity(&self, message: Hit) -> bool {
        self.verbosity.is_none() || Verbosity::of(message) <= self.verbosity
    }

    #[inline]
    pub fn admits_text(&self, raw: &[u8]) -> bool {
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
    pub fn admits_entrys_fields(&self, entry: &Entry) -> bool {
        let fields_fit = match &entry.message {
            Some(message) => {
                Some(message.sev) >= self.sev && self.admits_id(message.id) && self.admits_comp(message.comp)
            }
            None => !self.needs_message(),
        };
        fields_fit
            && self.admits_verbosity(Hit::Text(entry))
            && self.txn.as_ref().is_none_or(|txn| txn.is_mentioned_in(entry.raw))
            && self.fields.iter().all(|field| field.admits_entry(entry))
    }

    pub fn admits_records_fields(&self, record: &Record) -> bool {
        record.is_log()
            && record.severity() >= self.sev
            && (self.id.is_none() || self.admits_id(&record.bytes("id")))
            && (self.comp.is_none() || self.admits_comp(&record.bytes("comp")))
            && (self.admits_verbosity(Hit::Record(record)) || record.severity() > Some(Severity::Info))
            && self.txn.as_ref().is_none_or(|txn| match record.get("txn_id") {
                Some(id) => *id.bytes() == *txn.id().as_bytes(),
                None => txn.is_mentioned_in(&record.bytes("msg")),
            })
            && self.fields.iter().all(|field| field.admits_record(record))
    }

    /// Reads only as many fields as it takes to try the conditions on a record's head, and notes its time on the way.
    #[inline(always)]
    pub fn try_head(&self, fields: &mut Fields, time: &mut Option<Time>) -> Glance {
        let unchecked = [self.bounds_time(), self.sev.is_some(), self.id.is_some(), self.comp.is_some()];
        let mut trial = Trial { filter: self, time, unchecked, unwanted: false, sev: None };
        fields.next_if(b"\"run\":");
        let mut is_settled = trial.hear(Head::Time, fields.next_if(b"\"ts\":"))
            || trial.hear(Head::Sev, fields.next_if(b"\"sev\":"))
            || trial.hear(Head::Id, fields.next_if(b"\"id\":"))
            || trial.hear(Head::Comp, fields.next_if(b"\"comp\":"));
        while !is_settled && let Some((key, value)) = fields.next() {
            let head = match key {
                b"ts" => Head::Time,
                b"sev" => Head::Sev,
                b"id" => Head::Id,
                b"comp" => Head::Comp,
                b"kind" if is_other_kind(value) => {
                    trial.unwanted = true;
                    is_settled = trial.is_settled();
                    continue;
                }
                _ => continue,
            };
            is_settled = trial.hear(head, Some(value));
        }
        match trial.sev {
            _ if trial.unwanted => Glance::Unwanted,
            Some(sev) if is_settled && self.asks_only_of_head() && sev.severity().is_some() => Glance::Wanted,
            _ => Glance::Unsure,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Glance {
    Unwanted,
    /// It has a severity and meets every condition, if the rest of it is whole and gives no other `kind`.
    Wanted,
    Unsure,
}

/// The fields that a record usually starts with.
#[derive(Clone, Copy)]
enum Head {
    Time,
    Sev,
    Id,
    Comp,
}

/// What a filter makes of the fields of a record so far.
struct Trial<'a, 'line> {
    filter: &'a Filter,
    time: &'a mut Option<Time>,
    /// By [`Head`].
    unchecked: [bool; 4],
    unwanted: bool,
    sev: Option<Value<'line>>,
}

impl<'line> Trial<'_, 'line> {
    /// The time is wanted even of a record that is turned down, since the next may inherit it.
    #[inline(always)]
    fn is_settled(&self) -> bool {
        !self.unchecked[Head::Time as usize] && (self.unwanted || self.unchecked == [false; 4])
    }

    /// Returns whether no more fields are needed.
    #[inline(always)]
    fn hear(&mut self, head: Head, value: Option<Value<'line>>) -> bool {
        self.sev = self.sev.or(value.filter(|_| matches!(head, Head::Sev)));
        if let Some(value) = value.filter(|_| std::mem::take(&mut self.unchecked[head as usize])) {
            self.unwanted |= !match head {
                Head::Time => {
                    *self.time = value.time().or(*self.time);
                    self.time.is_none_or(|time| self.filter.admits_time(time))
                }
                Head::Sev => value.severity() >= self.filter.sev,
                Head::Id => self.filter.admits_id(&value.bytes()),
                Head::Comp => self.filter.admits_comp(&value.bytes()),
            };
        }
        self.is_settled()
    }
}
