//! Waivers are rules that drop, demote, promote or rewrite messages. The commands and the simulator plug-in share this
//! code, so they apply them alike.

mod day;
mod file;
mod words;

use std::fmt;
use std::path::{Path, PathBuf};

pub use day::Day;
pub use file::{MOST_WAIVERS, WaiverSyntaxError, is_catch_all};
pub use words::quoted;

use super::glob::Glob;
use super::message_key::{MessageKey, text_range};
use super::severity::Severity;

/// The simulator puts this before the text of a message that a waiver has changed, so that no second waiver applies.
const WAIVED_PREFIX: &str = "(waiver: ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaiverAction {
    Drop,
    Demote(Severity),
    Promote(Severity),
    Rewrite { id: Option<String>, text: Option<String> },
}

#[derive(Clone, Debug)]
pub struct Waiver {
    /// Its line in the waiver file, from 1.
    pub line: usize,
    pub action: WaiverAction,
    pub id: Glob,
    pub comp: Option<Glob>,
    pub sev: Option<Severity>,
    pub text: Option<Glob>,
    pub reason: String,
    /// The last day on which it applies.
    pub expires: Option<Day>,
}

#[derive(Clone, Debug, Default)]
pub struct Waivers {
    path: PathBuf,
    pub in_force: Vec<Waiver>,
    pub expired: Vec<Waiver>,
}

impl WaiverAction {
    pub fn name(&self) -> &'static str {
        match self {
            WaiverAction::Drop => "drop",
            WaiverAction::Demote(_) => "demote",
            WaiverAction::Promote(_) => "promote",
            WaiverAction::Rewrite { .. } => "rewrite",
        }
    }

    /// The new severity of a message, or `None` if the message is dropped.
    pub fn severity(&self, sev: Severity) -> Option<Severity> {
        match *self {
            WaiverAction::Drop => None,
            WaiverAction::Demote(to) | WaiverAction::Promote(to) => Some(to),
            WaiverAction::Rewrite { .. } => Some(sev),
        }
    }
}

impl Waiver {
    /// Testbenches use one id for both routine messages and errors. So a waiver hides the worst severities only if its
    /// `sev` names them.
    fn covers(&self, sev: Severity) -> bool {
        match (&self.action, self.sev) {
            (_, Some(named)) => sev == named,
            (WaiverAction::Drop, None) => sev < Severity::Error,
            (&WaiverAction::Demote(to), None) => to < sev && sev < Severity::Fatal,
            (&WaiverAction::Promote(to), None) => sev < to,
            (WaiverAction::Rewrite { .. }, None) => true,
        }
    }

    /// Whether the waiver can match a message with this severity and id.
    #[inline]
    pub fn may_match(&self, sev: Severity, id: &[u8]) -> bool {
        self.covers(sev) && self.id.matches(id)
    }

    #[inline]
    pub fn matches(&self, message_key: &MessageKey) -> bool {
        self.may_match(message_key.sev, message_key.id)
            && self.comp.as_ref().is_none_or(|comp| comp.matches_comp(message_key.comp))
            && self.text.as_ref().is_none_or(|text| text.matches(message_key.text))
    }

    /// Whether both waivers apply the same action to the same messages.
    pub fn is_equivalent_to(&self, other: &Waiver) -> bool {
        (&self.action, &self.id, &self.comp, self.sev, &self.text)
            == (&other.action, &other.id, &other.comp, other.sev, &other.text)
    }

    /// The text that the simulator prints for a message that this waiver matches.
    pub fn marked(&self, msg: &[u8]) -> Vec<u8> {
        let msg = if let WaiverAction::Rewrite { text: Some(text), .. } = &self.action { text.as_bytes() } else { msg };
        let (before, text) = msg.split_at(text_range(msg).start);
        [before, WAIVED_PREFIX.as_bytes(), self.action.name().as_bytes(), b") ", text].concat()
    }

    /// Such as `drop VIP_NOTE: harmless, ticket 418`.
    pub fn label(&self) -> String {
        format!("{} {}: {}", self.action.name(), self.id, self.reason)
    }
}

impl Waivers {
    /// `None` if no file was named.
    pub fn file(&self) -> Option<&Path> {
        Some(&*self.path).filter(|path| *path != "")
    }

    /// The first unexpired waiver that matches. No other waiver applies to the message.
    #[inline]
    pub fn find(&self, message_key: &MessageKey) -> Option<&Waiver> {
        Waivers::first_among(&self.in_force, message_key)
    }

    /// Like [`Waivers::find`], among candidates that the caller has already selected.
    #[inline]
    pub fn first_among<'a>(some: impl IntoIterator<Item = &'a Waiver>, message_key: &MessageKey) -> Option<&'a Waiver> {
        some.into_iter()
            .find(|waiver| waiver.matches(message_key))
            .filter(|_| !message_key.text.starts_with(WAIVED_PREFIX.as_bytes()))
    }

    /// The waivers that can turn a warning or an info message into a failure.
    pub fn promotions(&self) -> impl Iterator<Item = &Waiver> {
        self.in_force.iter().filter(|waiver| matches!(waiver.action, WaiverAction::Promote(_)))
    }

    /// One warning for each expired waiver.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.expired.iter().map(|waiver| {
            let (path, day) = (self.path.display(), waiver.expires.unwrap_or_default());
            format!("{path}:{}: the waiver for {} expired after {day}", waiver.line, waiver.id)
        })
    }
}

/// Formats the waiver as a line of a waiver file.
impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |sev: Severity| sev.name().to_ascii_lowercase();
        let (to, new_id, new_text) = match self.action.clone() {
            WaiverAction::Drop => (None, None, None),
            WaiverAction::Demote(to) | WaiverAction::Promote(to) => (Some(word(to)), None, None),
            WaiverAction::Rewrite { id, text } => (None, id, text),
        };
        let pairs = [
            ("id", Some(self.id.to_string())),
            ("comp", self.comp.as_ref().map(Glob::to_string)),
            ("sev", self.sev.map(word)),
            ("text", self.text.as_ref().map(Glob::to_string)),
            ("to", to),
            ("new_id", new_id),
            ("new_text", new_text),
            ("reason", Some(self.reason.clone())),
            ("expires", self.expires.map(|day| day.to_string())),
        ];
        f.write_str(self.action.name())?;
        for (key, value) in pairs {
            if let Some(value) = value {
                write!(f, " {key}={}", quoted(&value))?;
            }
        }
        Ok(())
    }
}

/// Undoes [`Waiver::marked`]. Returns `None` if no waiver has changed `msg`.
pub fn unmarked(msg: &str) -> Option<String> {
    let (before, text) = msg.split_at_checked(text_range(msg.as_bytes()).start)?;
    let rest = text.strip_prefix(WAIVED_PREFIX)?.split_once(')')?.1;
    Some(format!("{before}{}", rest.strip_prefix(' ').unwrap_or(rest)))
}
