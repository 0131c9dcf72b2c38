//! Waivers: standing decisions to drop, demote, promote or rewrite messages, in a file that a simulator can read too.

mod file;
mod words;

use std::path::{Path, PathBuf};

use chrono::NaiveDate;

pub use file::is_catch_all;
pub use words::quoted;

use crate::log::{Gist, Glob, Severity};

#[derive(Clone, Debug)]
pub enum Action {
    Drop,
    Demote(Severity),
    Promote(Severity),
    Rewrite { id: Option<String>, text: Option<String> },
}

#[derive(Clone, Debug)]
pub struct Waiver {
    /// From 1.
    pub line: usize,
    pub action: Action,
    pub id: Glob,
    comp: Option<Glob>,
    sev: Option<Severity>,
    text: Option<Glob>,
    pub reason: String,
    /// Its last day in force.
    pub expires: Option<NaiveDate>,
}

#[derive(Clone, Debug, Default)]
pub struct Waivers {
    path: PathBuf,
    pub in_force: Vec<Waiver>,
    pub expired: Vec<Waiver>,
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Action::Drop => "drop",
            Action::Demote(_) => "demote",
            Action::Promote(_) => "promote",
            Action::Rewrite { .. } => "rewrite",
        }
    }

    /// What a message of severity `sev` becomes; `None` if it is dropped.
    pub fn severity(&self, sev: Severity) -> Option<Severity> {
        match *self {
            Action::Drop => None,
            Action::Demote(to) | Action::Promote(to) => Some(to),
            Action::Rewrite { .. } => Some(sev),
        }
    }
}

impl Waiver {
    /// Benches use one id for chatter and for errors, so the gravest messages are hidden only where `sev` names them.
    fn covers(&self, sev: Severity) -> bool {
        match (&self.action, self.sev) {
            (_, Some(named)) => sev == named,
            (Action::Drop, None) => sev < Severity::Error,
            (&Action::Demote(to), None) => to < sev && sev < Severity::Fatal,
            (&Action::Promote(to), None) => sev < to,
            (Action::Rewrite { .. }, None) => true,
        }
    }

    #[inline]
    pub fn matches(&self, gist: &Gist) -> bool {
        self.covers(gist.sev)
            && self.id.matches(gist.id)
            && self.comp.as_ref().is_none_or(|comp| comp.matches_comp(gist.comp))
            && self.text.as_ref().is_none_or(|text| text.matches(gist.text))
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

    /// The first waiver in force that matches, which is the only one that applies.
    #[inline]
    pub fn find(&self, gist: &Gist) -> Option<&Waiver> {
        self.in_force.iter().find(|waiver| waiver.matches(gist))
    }

    /// Those that can make a lesser message matter to a verdict.
    pub fn promotions(&self) -> impl Iterator<Item = &Waiver> {
        self.in_force.iter().filter(|waiver| matches!(waiver.action, Action::Promote(_)))
    }

    /// A line for each expired waiver.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.expired.iter().map(|waiver| {
            let (path, day) = (self.path.display(), waiver.expires.unwrap_or_default());
            format!("{path}:{}: the waiver for {} expired after {day}", waiver.line, waiver.id)
        })
    }

    /// Changes whenever what the waivers do changes; `None` if none is in force.
    pub fn digest(&self) -> Option<String> {
        let text = |glob: &Option<Glob>| glob.as_ref().map(Glob::to_string).unwrap_or_default();
        let mut digest = sha1_smol::Sha1::new();
        for waiver in &self.in_force {
            let Waiver { action, id, comp, sev, text: wording, .. } = waiver;
            digest.update(format!("{action:?}\n{id}\n{}\n{sev:?}\n{}\n", text(comp), text(wording)).as_bytes());
        }
        (!self.in_force.is_empty()).then(|| digest.digest().to_string())
    }
}
