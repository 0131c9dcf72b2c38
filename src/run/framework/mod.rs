//! What test frameworks report: their test cases, and each one's result.
//!
//! `console` splits a log that several tests share, using one file for each framework. `junit` and `vunit` read result
//! files, and `merge` makes one run of a case that several files report.

mod cocotb;
mod console;
pub mod junit;
pub mod merge;
mod osvvm;
mod pytest;
mod uvm;
pub mod vunit;

pub use self::console::split_log;
use super::identity::{Identity, NameSource};
use super::verdict::evidence::{CauseRank, FileEvidence, FirstError, RunEnd};
use crate::log::RunEvent;
use crate::log::bytes::ByteParsing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framework {
    Cocotb,
    Pytest,
    Vunit,
    Osvvm,
    /// UVM has no result file, so each of its tests is judged like a log of its own.
    Uvm,
    /// Any other writer of JUnit XML.
    #[default]
    Junit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseOutcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Default)]
pub struct TestCase {
    pub framework: Framework,
    /// The name without its bench. It is empty if the framework only counted the case.
    pub name: String,
    /// `None` if the framework never gave a result.
    pub outcome: Option<CaseOutcome>,
}

impl Framework {
    /// The framework that is listing tests in this log, if `line` shows one. `so_far` comes from the earlier lines.
    #[inline]
    pub fn announced_by(line: &[u8], mark: Option<RunEvent>, so_far: &Identity) -> Option<Framework> {
        match mark {
            Some(RunEvent::Opened(name)) if line.starts("UVM_") => {
                (!so_far.tests.is_empty() && !name.is_empty()).then_some(Framework::Uvm)
            }
            Some(RunEvent::Opened(_) | RunEvent::InSuite(_)) if line.has(" cocotb") => Some(Framework::Cocotb),
            Some(RunEvent::InSuite(_)) => Some(Framework::Vunit),
            Some(RunEvent::Reconciled | RunEvent::Failed) if osvvm::result_in(line).is_some() => Some(Framework::Osvvm),
            _ if cocotb::is_summary_heading(line) => Some(Framework::Cocotb),
            _ if vunit::result_in(line).is_some() => Some(Framework::Vunit),
            _ => pytest::shows_a_session(line).then_some(Framework::Pytest),
        }
    }
}

impl FileEvidence {
    /// Turns this into the evidence of one test case. `stated_failure` is used if nothing better explains a failure.
    fn into_case(mut self, case: TestCase, test: Option<String>, stated_failure: Option<FirstError>) -> FileEvidence {
        match case.outcome {
            // A tool's closing complaint is not about a test that passed.
            Some(CaseOutcome::Passed) => drop(self.failure.take_if(|failure| failure.rank() == CauseRank::Trailer)),
            Some(CaseOutcome::Skipped) => self.failure = None,
            Some(CaseOutcome::Failed) => {
                let is_better =
                    |stated: &FirstError| self.failure.as_ref().is_none_or(|own| stated.rank() < own.rank());
                if let Some(stated) = stated_failure.filter(is_better) {
                    (self.failure, self.error_context) = (Some(Box::new(stated)), None);
                }
            }
            None => {}
        }
        if case.outcome.is_some() {
            (self.end, self.kill, self.undecided, self.has_only_noise) = (RunEnd::Reached, None, None, false);
        } else if case.framework != Framework::Uvm {
            self.end = RunEnd::Unconcluded;
        }
        self.identity.test = test.map(|test| (NameSource::Tool, test));
        self.identity.tests.clear();
        FileEvidence { simulated: true, case: Some(Box::new(case)), ..self }
    }

    /// Empty evidence for a part of the same file.
    fn for_a_part(&self) -> FileEvidence {
        let FileEvidence { kind, is_link, is_recent, fresh_size, revision, precision, .. } = *self;
        let (path, unread) = (self.path.clone(), self.unread.clone());
        FileEvidence {
            path,
            unread,
            kind,
            is_link,
            is_recent,
            fresh_size,
            revision,
            precision,
            ..FileEvidence::default()
        }
    }

    pub fn outcome(&self) -> Option<CaseOutcome> {
        self.case.as_ref()?.outcome
    }
}
