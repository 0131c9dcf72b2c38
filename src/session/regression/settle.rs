//! Records whether an undecided line is a failure, by adding a pattern for it to the user's settings.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::config::{LineDecision, Settings, line_pattern};
use crate::log;
use crate::run::{Run, VerdictPatterns};
use crate::session::SessionError;
use crate::triage::{Bucket, Triage};

/// The rest of a longer line is left out of its pattern.
const LONGEST_PATTERN_TEXT: usize = 200;

/// A pattern for `line`, and for the same line with other numbers.
fn pattern_for(line: &str) -> String {
    let (mut pattern, text) = (String::from(r"^\s*"), line.trim());
    let shown: Vec<char> = text.chars().take(LONGEST_PATTERN_TEXT).collect();
    let class = |c: &char| (c.is_whitespace(), c.is_ascii_alphanumeric());
    for piece in shown.chunk_by(|a, b| class(a) == class(b)).map(String::from_iter) {
        pattern += &match piece.contains(|c: char| c.is_ascii_digit()) {
            true => r"\w+".to_owned(),
            false if piece.trim().is_empty() => r"\s+".to_owned(),
            false => regex::escape(&piece).replace(char::REPLACEMENT_CHARACTER, "(?-u:.)+"),
        };
    }
    if text.chars().count() > shown.len() { pattern } else { pattern + r"\s*$" }
}

/// Saves the patterns for `bucket`'s lines, adds them to `patterns`, and returns the file that they were saved in.
pub fn settle(
    triage: &Triage,
    bucket: &Bucket,
    decision: LineDecision,
    patterns: &mut VerdictPatterns,
) -> Result<PathBuf, SessionError> {
    let runs = triage.members(bucket).filter(|run| run.undecided_line().is_some());
    let lines = runs.filter_map(Run::raw_line);
    let texts: BTreeSet<String> = lines.map(|line| pattern_for(&log::text(line))).collect();
    if texts.is_empty() {
        return Err(SessionError::refusal(format!("bucket {} has no undecided line", bucket.id)));
    }
    let added = texts.iter().map(|text| line_pattern(text)).collect::<Result<Vec<_>, _>>();
    let added = added.map_err(|why| SessionError::refusal(format!("no pattern can be made of this line: {why}")))?;
    let file = Settings::add_settled(decision, texts.iter().map(String::as_str))?;
    patterns.settled.extend(added.into_iter().map(|pattern| (pattern, decision)));
    Ok(file)
}
