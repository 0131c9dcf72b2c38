//! The tests in a log of OSVVM, each of which ends in a `DONE` line.

use super::console::{LineOwner, Splitter, TestListing};
use super::{CaseOutcome, Framework};
use crate::log::RunEvent;
use crate::log::bytes::ByteParsing;
use crate::log::line::recognise;

#[derive(Default)]
pub struct OsvvmSplitter {
    /// A test has started since the last `DONE`.
    is_running: bool,
}

/// The outcome and the test's name in `%% DONE  PASSED  TbFifo  Passed: 2 …`.
pub fn result_in(line: &[u8]) -> Option<(CaseOutcome, &[u8])> {
    let (word, rest) = line.after("%%")?.cut(" DONE ")?.1.word();
    // There are also `TIMEOUT`, `NOCHECKS` and others, none of which OSVVM counts as a pass.
    let outcome = if word == b"PASSED" { CaseOutcome::Passed } else { CaseOutcome::Failed };
    Some((outcome, rest.until("  ").trim_ascii()))
}

impl Splitter for OsvvmSplitter {
    fn line(&mut self, line: &[u8], listing: &mut TestListing) {
        let starts_a_test = || match recognise(line) {
            Some(found) => found.mark() == Some(RunEvent::Launched) || line.starts("%%"),
            None => line.starts_any(&["simulate ", "TestName ", "RunTest "]),
        };
        if !self.is_running && starts_a_test() {
            // Up to here the simulator was still closing the previous test.
            if !listing.tests.is_empty() {
                listing.change_owner(LineOwner::Framework, listing.at);
            }
            self.is_running = true;
        }
        if let Some((outcome, name)) = result_in(line).filter(|_| self.is_running) {
            let test = listing.add(Framework::Osvvm, name);
            listing.set_outcome(test, outcome, line);
            listing.reassign_to(LineOwner::Test(test));
            self.is_running = false;
        }
    }

    fn finish(&mut self, listing: &mut TestListing) {
        if self.is_running {
            let test = listing.add(Framework::Osvvm, b"");
            listing.reassign_to(LineOwner::Test(test));
        }
    }
}
