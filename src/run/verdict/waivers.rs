//! Decides whether a message fails its run, given the waivers and `--warnings-fail`.

use super::evidence::{FileEvidence, FirstError};
use crate::log::waiver::{Hits, Waiver, WaiverAction, unmarked};
use crate::log::{Message, MessageKey, Severity};
use crate::run::VerdictPatterns;

const RECORDED_WAIVERS: &str = "waivers ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Pass,
    Fail,
}

pub struct WaiverDecision<'a> {
    pub fails: bool,
    waiver: Option<&'a Waiver>,
}

impl VerdictPatterns {
    fn least_failing(&self) -> Severity {
        if self.warnings == Warnings::Fail { Severity::Warning } else { Severity::Error }
    }

    /// The options that a record stores. Waivers are stored as a digest of their effect, because their file may change.
    pub(in crate::run) fn as_recorded(&self) -> impl Iterator<Item = String> {
        self.as_options().chain(self.waivers.digest().map(|digest| format!("{RECORDED_WAIVERS}{digest}")))
    }

    /// Whether a record with these options was judged under the current waivers. True if no waiver file is given.
    pub(in crate::run) fn waives_as(&self, recorded: &[String]) -> bool {
        let then = recorded.iter().find_map(|noted| noted.strip_prefix(RECORDED_WAIVERS));
        self.waivers.file().is_none() || then == self.waivers.digest().as_deref()
    }

    /// No message of a lower severity can fail a run.
    pub(in crate::run) fn reads_from(&self) -> Severity {
        if self.waivers.promotions().next().is_some() { Severity::Info } else { self.least_failing() }
    }

    /// Whether a message below error severity could fail the run, judging by its first line. A compiler's warnings have
    /// no time, and never do.
    pub(in crate::run) fn may_fail(&self, message: &Message) -> bool {
        message.sev >= self.least_failing() && !message.time.is_empty()
            || self.waivers.promotions().any(|waiver| waiver.id.matches(message.id.trim_ascii()))
    }

    /// Decides whether the message fails the run, and counts it in `evidence` if a waiver excuses it. A fatal message
    /// has already stopped the simulation, so no waiver excuses it.
    pub(in crate::run) fn apply_waivers(
        &self,
        message_key: &MessageKey,
        evidence: &mut FileEvidence,
    ) -> WaiverDecision<'_> {
        let (waiver, least) = (self.waivers.find(message_key), self.least_failing());
        let sev = waiver.map_or(Some(message_key.sev), |waiver| waiver.action.severity(message_key.sev));
        let fails = message_key.sev == Severity::Fatal || sev >= Some(least);
        if let Some(waiver) = waiver.filter(|_| message_key.sev >= least && !fails) {
            *evidence.waived.entry(waiver.label()).or_default() += 1;
        }
        WaiverDecision { fails, waiver }
    }
}

impl FileEvidence {
    /// Counts the errors that were waived inside the simulator, and so were not printed as errors.
    pub(in crate::run) fn note_excused(&mut self, hits: &Hits) {
        if hits.excused > 0 {
            let most = self.waived.entry(hits.waiver.label()).or_default();
            *most = hits.excused.max(*most);
        }
    }
}

impl WaiverDecision<'_> {
    /// Makes `error` the same whether the waivers are applied here or were in the simulator.
    pub fn amend(&self, error: &mut FirstError) {
        match self.waiver.map(|waiver| &waiver.action) {
            Some(&WaiverAction::Promote(to)) => error.sev = Some(to),
            Some(WaiverAction::Rewrite { id, text }) => {
                error.id = id.clone().or(error.id.take());
                error.msg = text.clone().unwrap_or_else(|| std::mem::take(&mut error.msg));
            }
            _ => error.msg = unmarked(&error.msg).unwrap_or_else(|| std::mem::take(&mut error.msg)),
        }
    }
}
