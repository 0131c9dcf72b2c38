//! How long a search may take, what else is known about the lines, and the conclusion that it comes to.

use std::path::Path;
use std::time::{Duration, Instant};

use super::trial::Allowance;
use super::{FaultKind, FaultyLine, LineConclusion, LineSearch};
use crate::rtl::model::{Model, Place};

/// Unless the user gives a time, edits are tried until this many statements have run, which takes about two seconds of
/// one core. That gives the same result on every machine. The time limit is only for one that is very slow or busy.
const USUAL_WORK: u64 = 100_000_000;
const USUAL_TIME_LIMIT: Duration = Duration::from_secs(20);
/// How much likelier a line is to be faulty if it has changed since the last good commit.
const CHANGED_LINE_FACTOR: f32 = 30.0;
/// The first line is named as the fault if it has this share of the suspicion, and this many times that of the second.
const DECISIVE_SHARE: f32 = 0.4;
const DECISIVE_LEAD: f32 = 2.5;

/// How hard to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchEffort {
    /// Ranks the lines that led to the failure.
    SliceOnly,
    /// Also tries edits of them, up to the time limit.
    TryEdits,
}

pub struct SearchTerms<'a> {
    pub effort: SearchEffort,
    pub started: Instant,
    pub time_limit: Option<Duration>,
    /// Gives a clause on how a line has changed since the last good commit, if it has.
    pub change_of: &'a dyn Fn(&Path, u32) -> Option<String>,
    /// Whether the failing run gains or loses cycles against the reference run.
    pub has_drift: bool,
}

impl SearchTerms<'_> {
    pub(super) fn allowance(&self, share: f32) -> Allowance {
        let work = if self.time_limit.is_some() { u64::MAX } else { (USUAL_WORK as f32 * share) as u64 };
        Allowance {
            work,
            deadline: self.started
                + self.time_limit.unwrap_or(USUAL_TIME_LIMIT).min(Duration::from_secs(u32::MAX.into())),
        }
    }

    pub(super) fn weight_of(&self, model: &Model, at: Place) -> f32 {
        if (self.change_of)(model.file(at), at.line).is_some() { CHANGED_LINE_FACTOR } else { 1.0 }
    }
}

impl FaultyLine {
    /// Such as `the condition at fifo.sv:12`.
    fn phrase(&self) -> String {
        let what = match self.kind {
            FaultKind::Assignment => "the assignment",
            FaultKind::Condition => "the condition",
            FaultKind::CaseLabel => "the case label",
            FaultKind::Parameter => "the parameter",
            FaultKind::SensitivityList => "the sensitivity list",
            FaultKind::PortConnection => "the port connection",
            FaultKind::Declaration => "the declaration",
            FaultKind::MissingAssignment => "a missing assignment",
            FaultKind::MissingReset => "a missing reset",
        };
        format!("{what} at {}", self.source)
    }
}

impl LineSearch {
    pub(super) fn conclude(&mut self, terms: &SearchTerms) {
        for line in &mut self.statements {
            if let Some(change) = (terms.change_of)(&line.source.file, line.source.line) {
                line.why += &format!(" It was {change}.");
            }
        }
        (self.conclusion, self.answer) = match &self.statements[..] {
            [] => (LineConclusion::Undecided, "No line of the RTL was found to lead to the failure.".to_owned()),
            [first, second, ..] if first.share < DECISIVE_SHARE || first.share < DECISIVE_LEAD * second.share => {
                let answer =
                    format!("The evidence does not decide: {} is likeliest, then {}.", first.phrase(), second.source);
                (LineConclusion::Undecided, answer)
            }
            [first, ..] => (LineConclusion::Line, format!("The fault is most likely {}.", first.phrase())),
        };
        if self.is_out_of_time {
            self.notes.push("The time limit ended the trial of edits; --search-time allows more.".to_owned());
        }
    }
}
