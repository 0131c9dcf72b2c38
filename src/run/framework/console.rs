//! Splits a log that several tests share, and judges each test by its own lines.

use std::ops::ControlFlow;

use super::{CaseOutcome, Framework, TestCase, cocotb, osvvm, pytest, uvm, vunit};
use crate::io::{InputError, Progress, Source};
use crate::log::line::{content, lines, uncoloured};
use crate::log::{self, FileSpan, Layout, MessageRole};
use crate::run::VerdictPatterns;
use crate::run::identity::NameSource;
use crate::run::verdict::evidence::{CauseRank, FileEvidence, FirstError};
use crate::run::verdict::text::{self, LinePosition, LogSection};

/// One test as its framework's console shows it.
#[derive(Default)]
pub struct ListedTest {
    pub case: TestCase,
    /// The test's name as printed.
    pub test: Option<String>,
    pub bench: Option<String>,
    pub seed: Option<String>,
    /// What the simulator and the test printed.
    pub sections: Vec<LogSection>,
    /// The line on which the framework reports the failure, and how well that line explains it.
    pub failure: Option<(LinePosition, Vec<u8>, MessageRole)>,
}

/// Whose lines are being read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LineOwner {
    Test(usize),
    /// The lines may belong to any test.
    Unknown,
    /// The lines are the framework's own, such as a summary or quoted source code.
    #[default]
    Framework,
}

/// The tests found so far, and the lines of each.
#[derive(Default)]
pub struct TestListing {
    pub tests: Vec<ListedTest>,
    unknown: Vec<LogSection>,
    owner: LineOwner,
    owned_from: LinePosition,
    /// The line that is being read, and the one after it.
    pub at: LinePosition,
    pub next: LinePosition,
}

impl TestListing {
    pub fn add(&mut self, framework: Framework, name: &[u8]) -> usize {
        let (name, test) = (log::text(name), (!name.is_empty()).then(|| log::text(name)));
        self.tests.push(ListedTest {
            case: TestCase { framework, name, outcome: None },
            test,
            ..ListedTest::default()
        });
        self.tests.len() - 1
    }

    /// Assigns the lines from `from` onwards to `owner`.
    pub fn change_owner(&mut self, owner: LineOwner, from: LinePosition) {
        let section =
            LogSection { bytes: self.owned_from.offset..from.offset, first_line: self.owned_from.line.max(1) };
        match std::mem::replace(&mut self.owner, owner) {
            _ if section.bytes.is_empty() => {}
            LineOwner::Test(test) => self.tests[test].sections.push(section),
            LineOwner::Unknown => self.unknown.push(section),
            LineOwner::Framework => {}
        }
        self.owned_from = from;
    }

    /// Reassigns the lines since the last change of owner to `owner`.
    pub fn reassign_to(&mut self, owner: LineOwner) {
        self.owner = owner;
    }

    /// A test that has failed stays failed, as when pytest passes it and then fails its teardown.
    pub fn set_outcome(&mut self, test: usize, outcome: CaseOutcome, line: &[u8]) {
        let test = &mut self.tests[test];
        if test.case.outcome != Some(CaseOutcome::Failed) {
            test.case.outcome = Some(outcome);
        }
        if outcome == CaseOutcome::Failed {
            test.failure.get_or_insert((self.at, line.to_owned(), MessageRole::Trailer));
        }
    }

    /// Notes that the framework never reached its end. If every listed test has a result, an unnamed test is added for
    /// those that did not run.
    pub fn leave_unfinished(&mut self, framework: Framework, first_test: usize) {
        if self.tests[first_test..].iter().all(|test| test.case.outcome.is_some()) {
            self.add(framework, b"");
        }
    }
}

/// Reads one framework's list of tests.
pub trait Splitter {
    fn line(&mut self, line: &[u8], listing: &mut TestListing);
    fn finish(&mut self, listing: &mut TestListing);
}

fn list(source: &Source, framework: Framework, progress: &Progress) -> Result<TestListing, InputError> {
    let mut splitter: Box<dyn Splitter> = match framework {
        Framework::Cocotb => Box::<cocotb::CocotbSplitter>::default(),
        Framework::Pytest => Box::<pytest::PytestSplitter>::default(),
        Framework::Vunit => Box::<vunit::VunitSplitter>::default(),
        Framework::Osvvm => Box::<osvvm::OsvvmSplitter>::default(),
        Framework::Uvm | Framework::Junit => Box::<uvm::UvmSplitter>::default(),
    };
    let (mut listing, mut scratch) = (TestListing::default(), Vec::new());
    listing.next.line = 1;
    let read = |(offset, text): (u64, Vec<u8>)| {
        for (start, line) in lines(&text) {
            let end = offset + text.len().min(start + line.len() + 1) as u64;
            listing.at = listing.next;
            listing.next = LinePosition { line: listing.at.line + 1, offset: end, is_cut: false };
            splitter.line(content(log::line::split_first(uncoloured(line, &mut scratch)).0), &mut listing);
        }
        ControlFlow::Continue(())
    };
    log::scan(source, Layout::Text, progress, |span: FileSpan| (span.offset, span.raw.to_owned()), read)?;
    splitter.finish(&mut listing);
    listing.change_owner(LineOwner::Framework, listing.next);
    Ok(listing)
}

/// Adds the test cases to `log`, if it has any. So far it has been read as one test, up to the line that revealed
/// `listed_by`.
pub fn split_log(
    source: &Source,
    listed_by: Option<Framework>,
    patterns: &VerdictPatterns,
    progress: &Progress,
    log: &mut FileEvidence,
) -> Result<(), InputError> {
    let Some(framework) = listed_by.or_else(|| uvm::may_hold_later_tests(log).then_some(Framework::Uvm)) else {
        return Ok(());
    };
    let TestListing { tests, unknown, .. } = list(source, framework, progress)?;
    let read = |sections: &[LogSection]| {
        let mut part = log.for_a_part();
        text::read_test(source, sections, patterns, progress, &mut part).map(|()| part)
    };
    let mut cases = Vec::with_capacity(tests.len());
    for ListedTest { case, test, bench, seed, sections, failure } in tests {
        let mut part = read(&sections)?;
        let stated = failure.map(|(at, line, role)| FirstError {
            offset: at.offset,
            ..FirstError::of_line(source.path(), at.line, role, &line)
        });
        if framework != Framework::Uvm {
            // The command line and the seed were printed once, before the first test.
            let stated_seed = part.identity.seed.take().filter(|(origin, _)| *origin == NameSource::Tool);
            part.identity = log.identity.clone();
            part.identity.seed =
                seed.map(|seed| (NameSource::Tool, seed)).or(stated_seed).or(part.identity.seed.take());
            part.identity.bench = bench;
        }
        cases.push(part.into_case(case, test, stated));
    }
    if cases.is_empty() || framework == Framework::Uvm && !uvm::are_different_tests(&cases) {
        if listed_by.is_some() {
            let whole = read(&[LogSection::all_of(source)])?;
            *log = FileEvidence { size: log.size, not_a_run: log.not_a_run, ..whole };
        }
        return Ok(());
    }
    apply_unassigned_failure(read(&unknown)?, framework, &mut cases);
    (log.failure, log.error_context, log.undecided, log.simulated, log.cases) = (None, None, None, true, cases);
    Ok(())
}

/// A failure in lines that may belong to any test fails all of them, unless one test's own failure explains it.
fn apply_unassigned_failure(unknown: FileEvidence, framework: Framework, cases: &mut [FileEvidence]) {
    let is_any_bad = cases.iter().any(|case| case.failure.is_some() || case.outcome().is_none());
    let is_explained =
        |failure: &FirstError| is_any_bad && (failure.rank() == CauseRank::Trailer || framework == Framework::Pytest);
    let Some(failure) = unknown.failure.filter(|_| !unknown.has_only_noise) else {
        let unfinished = cases.iter_mut().filter(|case| case.outcome().is_none());
        return unfinished.for_each(|case| case.kill = case.kill.take().or(unknown.kill.clone()));
    };
    for case in cases {
        let takes_it = match (case.outcome(), &case.failure) {
            (Some(CaseOutcome::Skipped), _) => false,
            (Some(CaseOutcome::Passed), None) => !is_explained(&failure),
            (_, own) => own.as_ref().is_none_or(|own| failure.rank() < own.rank()),
        };
        if takes_it {
            (case.failure, case.error_context) = (Some(failure.clone()), unknown.error_context.clone());
        }
    }
}
