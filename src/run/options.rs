//! The options that change how a run is judged.

use std::sync::Arc;

use regex::bytes::Regex;

use super::Warnings;
use crate::base::time::Timescale;
use crate::config::LineDecision;
use crate::log::waiver::Waivers;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub patterns: VerdictPatterns,
    /// The unit of times that are printed without one. It overrides the unit that a log states.
    pub time_unit: Option<Timescale>,
}

/// The user's own pass, fail and ignore patterns, which are tried on every line of a text log.
#[derive(Clone, Debug, Default)]
pub struct VerdictPatterns {
    pub pass: Vec<Regex>,
    pub fail: Vec<Regex>,
    pub ignore: Vec<Regex>,
    /// The user's decisions on undecided lines.
    pub settled: Vec<(Regex, LineDecision)>,
    pub waivers: Arc<Waivers>,
    pub warnings: Warnings,
}

impl VerdictPatterns {
    pub fn decision_on(&self, undecided_line: &[u8]) -> Option<LineDecision> {
        self.settled.iter().find(|(pattern, _)| pattern.is_match(undecided_line)).map(|(_, decision)| *decision)
    }

    /// The patterns as they are written on the command line.
    pub fn as_options(&self) -> impl Iterator<Item = String> {
        let lists = [("pass", &self.pass), ("fail", &self.fail), ("ignore", &self.ignore)];
        let patterns = lists
            .into_iter()
            .flat_map(|(option, list)| list.iter().map(move |pattern| format!("--{option}={pattern}")));
        patterns.chain((self.warnings == Warnings::Fail).then(|| "--warnings-fail".to_owned()))
    }
}
