//! The tests in a transcript in which one UVM simulation follows another.

use super::Framework;
use super::console::{LineOwner, Splitter, TestListing};
use crate::log::RunEvent;
use crate::log::line::recognise;
use crate::run::discover::layout::name_of;
use crate::run::identity::split_seed;
use crate::run::verdict::evidence::FileEvidence;
use crate::run::verdict::text::LinePosition;

#[derive(Default)]
pub struct UvmSplitter {
    /// The first line since the last test's start on which a compiler or a simulator started.
    next_start: Option<LinePosition>,
}

/// Whether to read on past the first error for further tests. That would slow every triage, so a log that is named
/// after its test or its seed is assumed to hold only that test.
pub fn may_hold_later_tests(log: &FileEvidence) -> bool {
    let Some(test) = log.identity.tests.first().filter(|_| log.has_cause()) else { return false };
    let is_for_one_run = |name: &str| name.contains(test.as_str()) || split_seed(name).is_some();
    !log.path.ancestors().take(3).any(|part| is_for_one_run(crate::run::discover::names::stem(&name_of(part))))
}

/// A session that restarts one test again and again is one run.
pub fn are_different_tests(cases: &[FileEvidence]) -> bool {
    cases.array_windows().any(|[one, next]| one.identity.stated() != next.identity.stated())
}

impl Splitter for UvmSplitter {
    fn line(&mut self, line: &[u8], listing: &mut TestListing) {
        if crate::log::is_routine(line) {
            return;
        }
        match recognise(line).and_then(|line| line.mark()) {
            Some(RunEvent::Building | RunEvent::Launched) => _ = self.next_start.get_or_insert(listing.at),
            Some(RunEvent::Opened(b"")) if !listing.tests.is_empty() && self.next_start.is_none() => {}
            Some(RunEvent::Opened(name)) => {
                let (start, test) = (self.next_start.take().unwrap_or(listing.at), listing.add(Framework::Uvm, name));
                if test == 0 {
                    listing.reassign_to(LineOwner::Test(test));
                } else {
                    listing.change_owner(LineOwner::Test(test), start);
                }
            }
            _ => {}
        }
    }

    fn finish(&mut self, _: &mut TestListing) {}
}
