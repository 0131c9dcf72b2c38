//! The tests in cocotb's log, from version 1.5 to 2.

use super::console::{LineOwner, Splitter, TestListing};
use super::{CaseOutcome, Framework};
use crate::log::bytes::ByteParsing;
use crate::log::line::recognise;
use crate::log::{self, RunEvent};

#[derive(Default)]
pub struct CocotbSplitter {
    seed: Option<String>,
    /// The first test of the current simulation, until that simulation prints its summary.
    unconcluded: Option<usize>,
    /// The tests that have their row of the summary, in its order. Several tests may have the same name.
    with_row: Vec<usize>,
}

/// Whether a line is the heading of the table of results, which may have been saved without the rest of the log.
#[inline]
pub fn is_summary_heading(line: &[u8]) -> bool {
    line.ends_with(b"**") && line.trim_ascii_start().starts("** TEST ") && line.has(" SIM TIME")
}

/// Splits `module.test`, as cocotb 2 and every summary print it. Parameters after the name may hold dots.
pub fn split_name(full: &[u8]) -> (Option<String>, &[u8]) {
    let without_parameters = full.until("/");
    match without_parameters.cut_last(".") {
        Some((module, _)) => (Some(log::text(module)), &full[module.len() + 1..]),
        None => (None, full),
    }
}

impl CocotbSplitter {
    fn add(&mut self, full_name: &[u8], listing: &mut TestListing) -> usize {
        let (bench, name) = split_name(full_name);
        let at = listing.add(Framework::Cocotb, name);
        let test = &mut listing.tests[at];
        (test.test, test.bench, test.seed) = (Some(log::text(full_name)), bench, self.seed.clone());
        self.unconcluded.get_or_insert(at);
        at
    }

    /// `** module.test   PASS   10.00   0.00   20623.03  **`
    fn summary_row(&mut self, row: &[u8], listing: &mut TestListing) -> Option<()> {
        let (full_name, rest) = row.after("** ").filter(|row| !row.starts("TESTS="))?.word();
        let outcome = match rest.word().0 {
            b"PASS" => CaseOutcome::Passed,
            b"FAIL" => CaseOutcome::Failed,
            b"SKIP" => CaseOutcome::Skipped,
            _ => return None,
        };
        let ((bench, name), first) = (split_name(full_name), self.unconcluded.unwrap_or(listing.tests.len()));
        let is_same = |at: &usize| {
            let test = &listing.tests[*at];
            test.case.name.as_bytes() == name && (test.bench.is_none() || test.bench == bench)
        };
        // The rows nearly always come in the order of the tests.
        let next = self.with_row.last().map_or(0, |last| last + 1).max(first);
        let listed =
            (next..listing.tests.len()).chain(first..next).find(|at| is_same(at) && !self.with_row.contains(at));
        let at = listed.unwrap_or_else(|| self.add(full_name, listing));
        self.with_row.push(at);
        listing.tests[at].bench = bench;
        listing.set_outcome(at, outcome, row);
        Some(())
    }
}

impl Splitter for CocotbSplitter {
    fn line(&mut self, line: &[u8], listing: &mut TestListing) {
        let row = line.trim_ascii_start();
        if row.starts("** TEST ") {
            return listing.change_owner(LineOwner::Framework, listing.at);
        }
        // Before version 1.6 the summary has no row of totals.
        if row.starts("**") && row.has(" SIM TIME : ") {
            self.unconcluded = None;
        }
        if self.summary_row(row, listing).is_some() || !row.starts("** TESTS=") && !row.has(" cocotb") {
            return;
        }
        let last = listing.tests.len().checked_sub(1).filter(|_| self.unconcluded.is_some());
        match (recognise(line).and_then(|line| line.mark()), last) {
            (Some(RunEvent::Seed(seed)), _) => {
                self.finish(listing);
                self.seed = Some(log::text(seed));
            }
            (Some(mark @ (RunEvent::Opened(name) | RunEvent::InSuite(name))), _) => {
                if matches!(mark, RunEvent::Opened(_)) {
                    self.finish(listing);
                }
                let test = self.add(name, listing);
                listing.change_owner(LineOwner::Test(test), listing.at);
            }
            (Some(RunEvent::CasePassed), Some(test)) => listing.set_outcome(test, CaseOutcome::Passed, line),
            (Some(RunEvent::CaseFailed), Some(test)) => listing.set_outcome(test, CaseOutcome::Failed, line),
            (Some(RunEvent::Concluded | RunEvent::Failed), _) => {
                // The simulator's own output is buffered, and may all come after the summary.
                listing.change_owner(LineOwner::Unknown, listing.at);
                self.unconcluded = None;
            }
            _ => {}
        }
    }

    /// If a simulation stopped before its summary, its last test does not count as passed.
    fn finish(&mut self, listing: &mut TestListing) {
        let started = self.unconcluded.take().map_or(&mut [][..], |first| &mut listing.tests[first..]);
        if let Some(last) = started.iter_mut().rfind(|test| test.case.outcome != Some(CaseOutcome::Skipped)) {
            last.case.outcome.take_if(|outcome| *outcome == CaseOutcome::Passed);
        }
    }
}
