//! The cases in pytest's console, at any verbosity, with or without captured output and workers.

use rustc_hash::FxHashMap;

use super::console::{LineOwner, Splitter, TestListing};
use super::{CaseOutcome, Framework};
use crate::log::bytes::ByteParsing;
use crate::log::{self, MessageRole};

#[derive(Default)]
pub struct PytestSplitter {
    /// The first case of the current session, until that session prints its totals.
    unconcluded: Option<usize>,
    /// The session's cases by name. Two files may each have a case of one name.
    by_name: FxHashMap<String, Vec<usize>>,
    /// The case whose output, or whose report, is being printed.
    current: Option<usize>,
    /// The title of the part of the report, such as `FAILURES`. Empty while the cases run.
    part: Vec<u8>,
}

/// The title between two rows of `rule`, as in `==== FAILURES ====`.
fn titled(line: &[u8], rule: u8) -> Option<&[u8]> {
    let (start, end) = (line.iter().position(|&byte| byte != rule)?, line.iter().rposition(|&byte| byte != rule)?);
    let title = line[start..=end].after(" ")?.strip_suffix(b" ")?;
    (start > 0 && end + 1 < line.len()).then_some(title)
}

/// The counts in `2 failed, 1 passed in 2.47s`.
fn totals_in(line: &[u8]) -> Option<Vec<(u64, &[u8])>> {
    let (counts, duration) = titled(line, b'=').unwrap_or(line).cut(" in ")?;
    let (seconds, rest) = duration.word();
    let is_duration = seconds.count().is_some() && seconds.has(".") && (seconds.ends_with(b"s") || rest == b"seconds");
    let known =
        ["passed", "failed", "error", "skipped", "xfailed", "xpassed", "warning", "deselected", "rerun", "subtests"];
    fn count<'a>(text: &'a [u8], known: &[&str]) -> Option<(u64, &'a [u8])> {
        Some((text.count()?, Some(text.word().1).filter(|what| what.starts_any(known))?))
    }
    is_duration.then(|| counts.split(|&byte| byte == b',').map(|text| count(text, &known)).collect())?
}

/// With `-q` there is no banner, and the first sign is a report or the totals.
#[inline]
pub fn shows_a_session(line: &[u8]) -> bool {
    match line.first() {
        Some(b'=') => {
            matches!(titled(line, b'='), Some(b"test session starts"))
                || line.len() == 80 && matches!(titled(line, b'='), Some(b"FAILURES" | b"ERRORS"))
        }
        Some(b'1'..=b'9') => line.ends_with(b"s") && line.has(" passed") && totals_in(line).is_some(),
        _ => false,
    }
}

fn outcome_named(word: &[u8]) -> Option<CaseOutcome> {
    match word {
        b"PASSED" | b"XPASS" => Some(CaseOutcome::Passed),
        b"FAILED" | b"ERROR" => Some(CaseOutcome::Failed),
        // An expected failure counts neither as a failure nor as a pass.
        b"SKIPPED" | b"XFAIL" => Some(CaseOutcome::Skipped),
        _ => None,
    }
}

/// The id at the start of `text`, such as `tb/test_a.py::test_b[1 2]`, and the rest.
fn node_id(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let first = text.word().0;
    let end = if first.has("[") {
        text.cut("] ").map_or(text.trim_ascii_end().len(), |(id, _)| id.len() + 1)
    } else {
        first.len()
    };
    (text.starts_with(first) && first.has(".py::")).then(|| text.split_at(end))
}

/// The package, module and class of `tb/test_a.py::TestB::test_c`, as JUnit's `classname` has them.
fn bench_of(id: &[u8]) -> Option<String> {
    let (path, _) = id.until("[").cut_last("::")?;
    Some(log::text(path).replace(".py", "").replace("::", ".").replace(['/', '\\'], "."))
}

impl PytestSplitter {
    /// The case with this name and, if that is known, this module; it is added if it is new.
    fn case(&mut self, name: &[u8], module: Option<String>, listing: &mut TestListing) -> usize {
        self.unconcluded.get_or_insert(listing.tests.len());
        let class = name.until("[").cut_last("::").or(name.until("[").cut_last("."));
        let name = &name[class.map_or(0, |(_, function)| name.until("[").len() - function.len())..];
        let namesakes = self.by_name.entry(log::text(name)).or_default();
        let is_same = |at: &&usize| match (&listing.tests[**at], &module) {
            (test, Some(_)) => test.bench.is_none() || test.bench == module,
            // A report has no module in its title, and each failed case has one report.
            (test, None) => {
                namesakes.len() == 1 || test.failure.as_ref().is_some_and(|failure| failure.2 == MessageRole::Trailer)
            }
        };
        let at = namesakes.iter().find(is_same).copied().unwrap_or_else(|| listing.add(Framework::Pytest, name));
        namesakes.extend((!namesakes.contains(&at)).then_some(at));
        listing.tests[at].bench = module.or(listing.tests[at].bench.take());
        at
    }

    fn case_with_id(&mut self, id: &[u8], listing: &mut TestListing) -> usize {
        self.case(id.past("::"), bench_of(id), listing)
    }

    fn record(&mut self, case: usize, word: &[u8], line: &[u8], listing: &mut TestListing) -> Option<()> {
        listing.set_outcome(case, outcome_named(word)?, line);
        listing.change_owner(LineOwner::Framework, listing.at);
        listing.change_owner(LineOwner::Unknown, listing.next);
        self.current = None;
        Some(())
    }

    fn progress_line(&mut self, line: &[u8], listing: &mut TestListing) -> Option<()> {
        if line.starts("[gw") {
            let (word, rest) = line.past("%] ").word();
            let case = self.case_with_id(node_id(rest)?.0, listing);
            self.record(case, word, line, listing)
        } else if let Some((id, rest)) = node_id(line) {
            let case = self.case_with_id(id, listing);
            self.record(case, rest.word().0, line, listing).or_else(|| {
                self.current = Some(case);
                listing.change_owner(LineOwner::Test(case), listing.at);
                None
            })
        } else {
            let (word, rest) = line.word();
            self.record(self.current.filter(|_| rest.is_empty() || rest.starts_any(&["[", "("]))?, word, line, listing)
        }
    }

    fn report_line(&mut self, line: &[u8], listing: &mut TestListing) {
        if let Some(title) = titled(line, b'_').filter(|title| !title.starts("_ ")) {
            let name = title.cut(" of ").filter(|_| title.starts("ERROR at ")).map_or(title, |parts| parts.1);
            let case = match name.after("ERROR collecting ") {
                Some(file) => listing.add(Framework::Pytest, file),
                None => self.case(name, None, listing),
            };
            listing.set_outcome(
                case,
                if self.part == b"PASSES" { CaseOutcome::Passed } else { CaseOutcome::Failed },
                title,
            );
            listing.change_owner(LineOwner::Framework, listing.at);
            self.current = Some(case);
        } else if let (Some(title), Some(case)) = (titled(line, b'-'), self.current) {
            if title.starts_any(&["Captured std"]) {
                listing.change_owner(LineOwner::Test(case), listing.next);
            } else if title.starts_any(&["Captured ", "generated "]) {
                listing.change_owner(LineOwner::Framework, listing.at);
            }
        } else if let (Some(exception), Some(case)) = (line.after("E   "), self.current)
            && let Some(failure @ (_, _, MessageRole::Trailer)) = &mut listing.tests[case].failure
        {
            *failure = (listing.at, exception.trim_ascii().to_owned(), role_of(exception));
        }
    }

    /// Without `-v`, the cases that passed are only counted.
    fn conclude(&mut self, totals: &[(u64, &[u8])], line: &[u8], listing: &mut TestListing) {
        let first = self.unconcluded.take().unwrap_or(listing.tests.len());
        for (outcome, words) in [(CaseOutcome::Passed, &["passed", "xpassed"][..]), (CaseOutcome::Failed, &["failed"])]
        {
            let total: u64 = totals.iter().filter(|(_, what)| what.starts_any(words)).map(|(count, _)| count).sum();
            let named = listing.tests[first..].iter().filter(|test| test.case.outcome == Some(outcome)).count();
            for _ in named as u64..total.min(MOST_CASES) {
                let case = listing.add(Framework::Pytest, b"");
                listing.set_outcome(case, outcome, line);
            }
        }
        let has_errors = totals.iter().any(|(_, what)| what.starts("error"));
        if has_errors && listing.tests[first..].iter().all(|test| test.case.outcome != Some(CaseOutcome::Failed)) {
            let case = listing.add(Framework::Pytest, b"");
            listing.set_outcome(case, CaseOutcome::Failed, line);
        }
        *self = PytestSplitter::default();
        listing.change_owner(LineOwner::Framework, listing.at);
        listing.change_owner(LineOwner::Unknown, listing.next);
    }
}

/// No real session has more cases, and a larger count would only fill the memory.
const MOST_CASES: u64 = 100_000;

/// How well a Python exception explains a failure. cocotb's runner raises `SystemExit` after printing the real cause.
pub fn role_of(exception: &[u8]) -> MessageRole {
    if exception.trim_ascii_start().starts("SystemExit") { MessageRole::Trailer } else { MessageRole::Prose }
}

impl Splitter for PytestSplitter {
    fn line(&mut self, line: &[u8], listing: &mut TestListing) {
        let known_parts =
            ["FAILURES", "ERRORS", "PASSES", "XFAILURES", "warnings summary", "short test summary", "slowest "];
        if let Some(totals) = totals_in(line) {
            self.conclude(&totals, line, listing);
        } else if titled(line, b'=') == Some(b"test session starts") {
            self.finish(listing);
            self.unconcluded = Some(listing.tests.len());
            listing.change_owner(LineOwner::Unknown, listing.next);
        } else if let Some(title) = titled(line, b'=').filter(|title| title.starts_any(&known_parts)) {
            (self.part, self.current) = (title.to_owned(), None);
            listing.change_owner(LineOwner::Framework, listing.at);
        } else if titled(line, b'!').is_some_and(|title| title.starts("KeyboardInterrupt")) {
            listing.leave_unfinished(Framework::Pytest, self.unconcluded.unwrap_or(listing.tests.len()));
        } else if self.part.is_empty() {
            self.progress_line(line, listing);
        } else if matches!(&self.part[..], b"FAILURES" | b"ERRORS" | b"PASSES") {
            self.report_line(line, listing);
        } else if let (Some(outcome), Some((id, _))) = (outcome_named(line.word().0), node_id(line.word().1)) {
            let case = self.case_with_id(id, listing);
            listing.set_outcome(case, outcome, line);
        }
    }

    fn finish(&mut self, listing: &mut TestListing) {
        if let Some(first) = std::mem::take(self).unconcluded {
            listing.leave_unfinished(Framework::Pytest, first);
        }
    }
}
