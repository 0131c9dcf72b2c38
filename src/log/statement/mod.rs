//! Reads a line in a testbench's own words, which may state a failure, a pass or an end, or be undecided.
//!
//! There is no list of known messages. A failure word such as `error` counts against the run, unless the words around
//! it show that it is negated, a count of zero, part of a name, or expected. `words` splits the line, `trouble` judges
//! each failure word, `excuses` holds the reasons to ignore one, `counts` finds the number that goes with one, and
//! `claims` reads passes and ends.

mod claims;
mod counts;
mod excuses;
mod trouble;
mod words;

use std::sync::LazyLock;

use regex::bytes::Regex;

pub use self::claims::PassClaim;
pub use self::counts::count_in_column;
use self::trouble::Judgement;
pub use self::trouble::{StatedFailure, Trouble};
use self::words::Words;
use super::dialect::pattern;
use super::message::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    Failure(StatedFailure),
    /// The line has a failure word, but may or may not be reporting a failure.
    Undecided,
    Pass(PassClaim),
    /// The testbench says that it is over, and gives no verdict.
    End(PassClaim),
    /// The heading of a table that counts failures, in the column so many from the right.
    Heading(usize),
}

/// Matches part of every word that matters here. Most lines do not match, and are never split into words.
static KEYWORDS: LazyLock<Regex> = LazyLock::new(|| {
    let trouble = "err|fa(?:il|tal)|match|miscompar|timed?[ _-]?out|watchdog|traceback|exception";
    let doubt = r"wrong|bad|correct|violat|abort|corrupt|deadlock|\bh[au]ng|stuck|\bn(?:g|ok)\b|not (?:equal|open)|unable|differ|critical|exceeded|skipped|exp|want|golden|\bref";
    let claims = r"pass|succe|congrat|trap|\bok\b|done|finish|complete|\bend";
    pattern(&format!(r"(?i){trouble}|{doubt}|{claims}|[\xe2-\xe9]"))
});

/// Reads a line that is in no tool's message format.
pub fn statement_in(line: &[u8]) -> Option<Statement> {
    KEYWORDS.is_match(line).then(|| Words::of(line))?.statement(None)
}

/// Reads the text of a message below error severity. There, only the test's own verdict counts as a failure.
pub fn statement_in_message(severity: Severity, text: &[u8]) -> Option<Statement> {
    KEYWORDS.is_match(text).then(|| Words::of(text))?.statement(Some(severity))
}

/// Reads a line that is a verdict and little else, and so cannot continue the message above it.
pub(super) fn verdict_line(line: &[u8]) -> Option<Statement> {
    let words = Words::of(line);
    words.statement(None).filter(|statement| match statement {
        Statement::Failure(failure) => failure.is_verdict,
        Statement::Pass(PassClaim::Whole | PassClaim::Perhaps) => true,
        Statement::Pass(_) => words.opens_with_pass(),
        Statement::Undecided | Statement::End(_) | Statement::Heading(_) => false,
    })
}

impl Words<'_> {
    fn statement(&self, severity: Option<Severity>) -> Option<Statement> {
        match self.judge_failure_words(severity) {
            Judgement::Failure(failure) => Some(Statement::Failure(failure)),
            Judgement::Undecided => Some(Statement::Undecided),
            Judgement::Harmless => self.column_of_failures().map(Statement::Heading).or_else(|| self.claim()),
        }
    }
}
