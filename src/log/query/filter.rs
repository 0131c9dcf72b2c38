//! The conditions that a query puts on messages.

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::base::time::Time;
use crate::io::from_text::{each_parsed, parsed};
use crate::log::json::{JsonFields, JsonValue};
use crate::log::sidecar::is_other_kind;
use crate::log::{Entry, Field, Glob, Hit, Severity, TxnFilter, Verbosity};

/// A message must meet every condition that is set. Bounds are inclusive.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// A request gives its window apart, since bare times depend on the file.
    #[serde(skip)]
    pub from: Option<Time>,
    #[serde(skip)]
    pub to: Option<Time>,
    /// This severity and worse.
    #[serde(deserialize_with = "parsed")]
    pub sev: Option<Severity>,
    /// Excludes info messages that state a higher verbosity.
    #[serde(deserialize_with = "parsed")]
    pub verbosity: Option<Verbosity>,
    #[serde(deserialize_with = "parsed")]
    pub id: Option<Glob>,
    #[serde(deserialize_with = "parsed")]
    pub comp: Option<Glob>,
    #[serde(deserialize_with = "parsed")]
    pub txn: Option<TxnFilter>,
    #[serde(deserialize_with = "each_parsed")]
    pub fields: Vec<Field>,
    /// Matched against the message's raw lines.
    #[serde(deserialize_with = "grep_pattern")]
    pub grep: Option<Regex>,
}

fn grep_pattern<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Regex>, D::Error> {
    multi_line_regex(&String::deserialize(from)?).map(Some).map_err(serde::de::Error::custom)
}

pub fn multi_line_regex(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        !self.bounds_time() && !self.needs_message() && self.needs_only_head()
    }

    fn needs_only_head(&self) -> bool {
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
    pub fn admits_text(&self, raw: &[u8]) -> bool {
        self.grep.as_ref().is_none_or(|grep| grep.is_match(raw))
    }

    /// Tests every condition but the time, which a message may inherit.
    #[inline(always)]
    pub(crate) fn admits(&self, hit: Hit) -> bool {
        self.admits_fields(hit) && self.admits_text(hit.raw())
    }

    #[inline(always)]
    pub(crate) fn admits_fields(&self, hit: Hit) -> bool {
        let sender_matches = || match hit {
            Hit::Text(Entry { message: None, .. }) => !self.needs_message(),
            Hit::Text(Entry { message: Some(message), .. }) => {
                self.admits_id(message.id) && self.admits_comp(message.comp)
            }
            Hit::Record(record) => {
                record.is_log()
                    && (self.id.is_none() || self.admits_id(&record.bytes("id")))
                    && (self.comp.is_none() || self.admits_comp(&record.bytes("comp")))
            }
        };
        (self.sev.is_none() || hit.severity() >= self.sev)
            && sender_matches()
            && (self.verbosity.is_none()
                || Verbosity::of(hit) <= self.verbosity
                || hit.severity() > Some(Severity::Info))
            && self.txn.as_ref().is_none_or(|txn| txn.matches(hit))
            && self.fields.iter().all(|field| field.matches(hit))
    }

    /// Tests the conditions on a record's leading fields, parsing no more of them than needed. Also updates `time`.
    #[inline(always)]
    pub fn match_head(&self, fields: &mut JsonFields, time: &mut Option<Time>) -> HeadMatch {
        let unchecked = [self.bounds_time(), self.sev.is_some(), self.id.is_some(), self.comp.is_some()];
        let mut check = HeadCheck { filter: self, time, unchecked, is_rejected: false, sev: None };
        fields.next_if(b"\"run\":");
        let mut is_decided = check.test(HeadField::Time, fields.next_if(b"\"ts\":"))
            || check.test(HeadField::Sev, fields.next_if(b"\"sev\":"))
            || check.test(HeadField::Id, fields.next_if(b"\"id\":"))
            || check.test(HeadField::Comp, fields.next_if(b"\"comp\":"));
        while !is_decided && let Some((key, value)) = fields.next() {
            let head = match key {
                b"ts" => HeadField::Time,
                b"sev" => HeadField::Sev,
                b"id" => HeadField::Id,
                b"comp" => HeadField::Comp,
                b"kind" if is_other_kind(value) => {
                    check.is_rejected = true;
                    is_decided = check.is_decided();
                    continue;
                }
                _ => continue,
            };
            is_decided = check.test(head, Some(value));
        }
        match check.sev {
            _ if check.is_rejected => HeadMatch::No,
            Some(sev) if is_decided && self.needs_only_head() && sev.severity().is_some() => HeadMatch::Yes,
            _ => HeadMatch::Undecided,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HeadMatch {
    No,
    /// The record matches, provided that the rest of it is valid JSON and has no other `kind`.
    Yes,
    Undecided,
}

/// The fields that a record usually starts with.
#[derive(Clone, Copy)]
enum HeadField {
    Time,
    Sev,
    Id,
    Comp,
}

/// The state of [`Filter::match_head`] after some fields.
struct HeadCheck<'a, 'line> {
    filter: &'a Filter,
    time: &'a mut Option<Time>,
    /// Indexed by [`HeadField`].
    unchecked: [bool; 4],
    is_rejected: bool,
    sev: Option<JsonValue<'line>>,
}

impl<'line> HeadCheck<'_, 'line> {
    /// The time is needed even from a rejected record, because the next record may inherit it.
    #[inline(always)]
    fn is_decided(&self) -> bool {
        !self.unchecked[HeadField::Time as usize] && (self.is_rejected || self.unchecked == [false; 4])
    }

    /// Tests one field. Returns true if no more fields are needed.
    #[inline(always)]
    fn test(&mut self, head: HeadField, value: Option<JsonValue<'line>>) -> bool {
        self.sev = self.sev.or(value.filter(|_| matches!(head, HeadField::Sev)));
        if let Some(value) = value.filter(|_| std::mem::take(&mut self.unchecked[head as usize])) {
            self.is_rejected |= !match head {
                HeadField::Time => {
                    *self.time = value.time().or(*self.time);
                    self.time.is_none_or(|time| self.filter.admits_time(time))
                }
                HeadField::Sev => value.severity() >= self.filter.sev,
                HeadField::Id => self.filter.admits_id(&value.bytes()),
                HeadField::Comp => self.filter.admits_comp(&value.bytes()),
            };
        }
        self.is_decided()
    }
}
