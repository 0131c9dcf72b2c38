//! Settles an undecided line for good, by adding a pattern for it to the user's settings.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;

use regex::bytes::Regex;

use crate::config::{ConfigError, Settings, line_pattern};
use crate::log::{self, line::content};
use crate::run::Patterns;
use crate::triage::{Bucket, Triage};

/// The rest of a longer line is left out of its pattern.
const LONGEST_PATTERN_TEXT: usize = 200;

/// What the user says that a line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Harmless,
    Failure,
}

impl FromStr for Decision {
    type Err = String;

    fn from_str(word: &str) -> Result<Decision, String> {
        match &*word.to_ascii_lowercase() {
            "harmless" => Ok(Decision::Harmless),
            "failure" => Ok(Decision::Failure),
            _ => Err(format!("{word:?} is neither harmless nor failure")),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SettleError {
    #[error("bucket {0} has no undecided line")]
    NotUndecided(String),
    #[error("no pattern can be made of this line: {0}")]
    NoPattern(String),
    #[error(transparent)]
    Settings(#[from] ConfigError),
}

/// A pattern for `line` and for the same line with other numbers. A failure's pattern keeps zero and other numbers
/// apart, since a count of zero is no failure.
fn pattern_for(line: &str, decision: Decision) -> String {
    let (mut pattern, text) = (String::from(r"^\s*"), line.trim());
    let shown: Vec<char> = text.chars().take(LONGEST_PATTERN_TEXT).collect();
    let class = |c: &char| (c.is_whitespace(), c.is_ascii_alphanumeric());
    for piece in shown.chunk_by(|a, b| class(a) == class(b)).map(String::from_iter) {
        pattern += &match piece.contains(|c: char| c.is_ascii_digit()) {
            true if decision == Decision::Failure && piece.contains(|c| c != '0') => r"\w*[^\W0]\w*".to_owned(),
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
    decision: Decision,
    patterns: &mut Patterns,
) -> Result<PathBuf, SettleError> {
    let runs = bucket.runs.iter().map(|&at| &triage.runs[at]).filter(|run| run.undecided_line().is_some());
    let lines = runs.filter_map(|run| run.clues().raw.lines().next());
    let texts: BTreeSet<String> =
        lines.map(|line| pattern_for(&log::text(content(line.as_bytes())), decision)).collect();
    if texts.is_empty() {
        return Err(SettleError::NotUndecided(bucket.id.clone()));
    }
    let added: Vec<Regex> =
        texts.iter().map(|text| line_pattern(text)).collect::<Result<_, _>>().map_err(SettleError::NoPattern)?;
    let (key, list) = match decision {
        Decision::Harmless => ("ignore", &mut patterns.ignore),
        Decision::Failure => ("fail", &mut patterns.fail),
    };
    let file = Settings::add_patterns(key, texts.iter().map(String::as_str))?;
    list.extend(added);
    Ok(file)
}
