//! Reads a testbench's words for a pass, or for the end of its run.

use super::Statement;
use super::counts::Count;
use super::trouble::CHECKERS;
use super::words::{LINKS, NOT, Words};

const PASSES: &str = "pass passed success successful succeeded congratulation congratulations";
const ENDS: &str = "done finished finish complete completed ended ends end";
/// Words that can only mean the whole run.
const WHOLE_RUN: &str = "simulation sim testbench regression verification";

/// How certain it is that a pass or an end applies to the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassClaim {
    Whole,
    /// It is the verdict only if it is the one such line, at the end.
    Perhaps,
    /// A count of no failed tests. It is the verdict at the end of the log, unless it is printed again and again.
    Summary,
    /// A count of no errors, which clears the lines before it but does not show that the run is over.
    NoErrors,
    OneCheck,
}

impl Words<'_> {
    /// Reads the pass or the end in a line that reports no failure.
    pub fn claim(&self) -> Option<Statement> {
        let pass = (0..self.len()).find_map(|at| self.pass_at(at));
        let end = (0..self.len()).find_map(|at| self.end_at(at));
        let pass = match (pass, self.summary(), end) {
            (Some(PassClaim::Whole), ..) => pass,
            (_, Some(PassClaim::NoErrors), Some(_)) => Some(PassClaim::Summary),
            (_, Some(summary), _) => Some(summary),
            (None, None, Some(end)) if self.has("successfully") => Some(end),
            _ => pass,
        };
        let pass = pass.map(|claim| if self.shows_progress() { PassClaim::OneCheck } else { claim });
        pass.map(Statement::Pass).or(end.map(Statement::End))
    }

    pub fn opens_with_pass(&self) -> bool {
        (0..self.len()).find(|&at| self.is_pass(at)).is_some_and(|at| self.opens_line(at))
    }

    /// Whether the word at `at` says that something passed.
    pub fn is_pass(&self, at: usize) -> bool {
        let (word, next) = (self.at(at), self.at(at + 1));
        let is_shouted_name = word.is_capitals() && word.parts().next_back().is_some_and(|last| last.is(PASSES));
        if !(word.is(PASSES)
            || is_shouted_name
            || word.text == b"OK"
            || word.text == b"ok" && at == 0
            || word.is("trap") && self.before(at, 1).is("good"))
        {
            return false;
        }
        // As in "pass through" or "pass 2".
        let qualifies_next = next.is_joined() && !next.is(LINKS) && !next.is("test") && !word.is_capitals();
        let is_option = next.follows("=") || self.is_in_name(at);
        !(qualifies_next && (!word.is("passed") || self.modifier(at).is_none()))
            && !is_option
            && !self.phrase_before(at).any(|word| word.is(NOT) || word.is("no some if should must"))
            && self.count_of(at).is_none_or(|_| self.phrase_before(at).any(|word| word.is("all")))
    }

    /// How many words back the subject of the verdict at `at` stands, as `test` does in `test dma_copy has passed`.
    pub fn subject_of(&self, at: usize) -> Option<usize> {
        let is_own = self.at(at).text.contains(&b'_') && self.at(at).is_subject();
        let is_reached = |steps: &usize| !self.at(at + 1 - steps).follows(",;");
        let mut steps = (1..=at.min(4)).take_while(is_reached);
        is_own.then_some(0).or_else(|| steps.find(|&steps| self.before(at, steps).is_subject()))
    }

    fn pass_at(&self, at: usize) -> Option<PassClaim> {
        self.is_pass(at).then_some(())?;
        let next = self.at(at + 1);
        let is_of_all = self.all()[..at].iter().rev().take(5).any(|word| word.is("all"));
        let Some(steps) = self.subject_of(at) else {
            let names_the_run = self.all()[at + 1..].iter().any(|word| word.is_subject() || word.is("all seed"));
            let is_check = next.follows(":]@-") && !next.text.is_empty() && !names_the_run;
            let may_be_verdict =
                (is_of_all || self.opens_line(at) && !is_check || self.at(at).is("trap")) && !self.at(at).is("ok");
            return Some(if may_be_verdict { PassClaim::Perhaps } else { PassClaim::OneCheck });
        };
        let subject = self.before(at, steps);
        let is_named = !subject.parts().all(|part| part.is_subject() || part.is(PASSES));
        let is_numbered = self.all()[at - steps..at].iter().any(|word| word.text.iter().any(u8::is_ascii_digit));
        let has_rest = !next.text.is_empty() && !next.is("checks uvm_checks successfully");
        let is_bare = steps <= 1 && !has_rest && !is_named && self.modifier(at - steps).is_none();
        Some(match () {
            // As in `DUT reset successful` or `Design compiled OK`, which are about a step.
            () if !self.at(at).is("pass passed") && (steps > 1 || subject.is("status")) => PassClaim::OneCheck,
            () if is_of_all => PassClaim::Whole,
            () if has_rest && next.follows(":") || is_numbered && !is_named => PassClaim::OneCheck,
            () if is_bare && self.opens_line(at - steps) && !self.at(at).is("ok") => PassClaim::Whole,
            () => PassClaim::Perhaps,
        })
    }

    fn end_at(&self, at: usize) -> Option<PassClaim> {
        let (word, next) = (self.at(at), self.at(at + 1));
        if !word.is(ENDS) || self.is_in_name(at) || next.follows("=") || self.has(NOT) || self.has("waiting until") {
            return None;
        }
        let (subject_at, last) = if next.is("of") {
            let subject_at = at + 2 + usize::from(self.at(at + 2).is("the all"));
            (Some(subject_at), subject_at)
        } else {
            (at.checked_sub(1 + usize::from(self.before(at, 1).is("is has have are was run"))), at)
        };
        let rest = self.at(last + 1);
        if rest.is_joined() && !rest.is(LINKS) && !rest.is("normally without ok") {
            return None;
        }
        let is_subject = |at: &usize| self.at(*at).is_subject() && !self.at(*at).is("status result results");
        let Some(subject_at) = subject_at.filter(is_subject) else {
            return (self.opens_line(at) && self.modifier(at).is_none()).then_some(PassClaim::OneCheck);
        };
        let modifier = self.modifier(subject_at).filter(|word| !word.is("of the"));
        Some(match modifier {
            _ if self.at(subject_at).is(WHOLE_RUN) || self.has("all") => PassClaim::Whole,
            None => PassClaim::Perhaps,
            Some(_) => PassClaim::OneCheck,
        })
    }

    /// Reads a count of zero failures, or a count in which every test passed. A compiler's count also mentions
    /// warnings, and is ignored.
    fn summary(&self) -> Option<PassClaim> {
        let counts_none = |list: &str| {
            // "No parity errors" says nothing about other errors.
            let is_of_all = |at: usize| {
                self.modifier(at).is_none_or(|word| word.is(CHECKERS) || word.is_plural() || word.is("case check"))
            };
            let is_listed = |at: &usize| self.at(*at).parts().any(|part| part.is(list)) && is_of_all(*at);
            (0..self.len()).filter(is_listed).any(|at| self.count_of(at) == Some(Count::Zero))
        };
        let is_full = |at: usize| {
            self.at(at).is(PASSES) && self.share_of(at).is_some_and(|(passes, total)| passes == total && total > 0)
        };
        if counts_none("fail failed fails failure failures") || (0..self.len()).any(is_full) {
            Some(PassClaim::Summary)
        } else {
            let is_of_run = !self.all().iter().any(|word| word.starts_with("warning") || word.starts_with("uvm_"));
            let denies = |at: usize| {
                self.at(at).is("errors mismatches failures")
                    && self.phrase_before(at).take(2).any(|word| word.is("no without zero"))
                    && self.modifier(at).is_some_and(|word| word.is("no without zero any"))
            };
            let has_none = counts_none("errors mismatches") || (0..self.len()).any(denies);
            (is_of_run && has_none).then_some(PassClaim::NoErrors)
        }
    }
}
