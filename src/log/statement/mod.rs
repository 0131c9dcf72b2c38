//! What a line in a testbench's own words says about its run: a failure, a pass, an end, or something undecided.
//!
//! No list of known wordings is kept. A word of trouble counts against the run unless the words around it show that it
//! is negated, a count of zero, part of a name, or expected. `words` splits the line, `trouble` weighs each such word,
//! `excuses` has the reasons to pass over one, `counts` finds the number that goes with one, and `claims` reads passes and ends.

mod claims;
mod counts;
mod excuses;
mod trouble;
mod words;

use std::sync::LazyLock;

use regex::bytes::Regex;

pub use self::claims::Claim;
pub use self::counts::count_in_column;
use self::trouble::Weight;
pub use self::trouble::{StatedFailure, Trouble};
use self::words::Words;
use super::dialect::pattern;
use super::message::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    Failure(StatedFailure),
    /// It speaks of trouble, and may or may not be reporting some.
    Undecided,
    Pass(Claim),
    /// The testbench says that it is over, and gives no verdict.
    End(Claim),
    /// The heading of a table that counts failures, in the column so many from the right.
    Heading(usize),
}

/// Part of every word that a statement can rest on. Most lines have none, and are not split into words.
static CLUES: LazyLock<Regex> = LazyLock::new(|| {
    let trouble = "err|fa(?:il|tal)|match|miscompar|timed?[ _-]?out|watchdog|traceback|exception";
    let doubt = r"wrong|bad|correct|violat|abort|corrupt|deadlock|\bh[au]ng|stuck|\bn(?:g|ok)\b|not (?:equal|open)|unable|differ|critical|exceeded|skipped|exp|want|golden|\bref";
    let claims = r"pass|succe|congrat|trap|\bok\b|done|finish|complete|\bend";
    pattern(&format!(r"(?i){trouble}|{doubt}|{claims}|[\xe2-\xe9]"))
});

/// What a line says that no tool's message format accounts for.
pub fn statement_in(line: &[u8]) -> Option<Statement> {
    CLUES.is_match(line).then(|| Words::of(line))?.statement(None)
}

/// What the text of a message below error severity says. Of failures, only the test's own verdict counts there.
pub fn statement_in_message(severity: Severity, text: &[u8]) -> Option<Statement> {
    CLUES.is_match(text).then(|| Words::of(text))?.statement(Some(severity))
}

/// Whether a line is a verdict and little else, so that it cannot be the rest of the message above it.
pub(super) fn verdict_line(line: &[u8]) -> Option<Statement> {
    let words = Words::of(line);
    words.statement(None).filter(|statement| match statement {
        Statement::Failure(failure) => failure.is_verdict,
        Statement::Pass(Claim::Whole | Claim::Perhaps) => true,
        Statement::Pass(_) => words.opens_with_pass(),
        Statement::Undecided | Statement::End(_) | Statement::Heading(_) => false,
    })
}

impl Words<'_> {
    fn statement(&self, severity: Option<Severity>) -> Option<Statement> {
        match self.weigh_trouble(severity) {
            Weight::Failure(failure) => Some(Statement::Failure(failure)),
            Weight::Undecided => Some(Statement::Undecided),
            Weight::Harmless => self.column_of_failures().map(Statement::Heading).or_else(|| self.claim()),
        }
    }
}
