//! What the search for the faulty line finds.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::rtl::drivers::{SignalValue, SourceLine};
use crate::wave::Trace;

/// Times are ticks of the failing run's waveform.
#[derive(Clone, Default)]
pub struct LineSearch {
    /// The likeliest fault comes first.
    pub statements: Vec<FaultyLine>,
    pub conclusion: LineConclusion,
    /// The conclusion as a sentence.
    pub answer: String,
    /// A sentence for each symptom that the search started from.
    pub symptoms: Vec<String>,
    pub edits_tried: usize,
    /// Whether the time limit ended the trial of edits.
    pub is_out_of_time: bool,
    /// Why the result may mislead, such as a time limit that was reached.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LineConclusion {
    /// One line is much likelier than the others.
    Line,
    /// The evidence does not decide between the first lines.
    Undecided,
    /// The wrong value comes in through an input of the design.
    Inputs,
    /// The design gave what the message expects, so the checker looks wrong.
    Checker,
    /// There was nothing to start from.
    #[default]
    NotSearched,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct FaultyLine {
    #[serde(flatten)]
    pub source: SourceLine,
    pub kind: FaultKind,
    pub why: String,
    /// An edit that gives the expected value.
    pub fix: Option<Fix>,
    /// Whether a real simulator has shown that.
    pub confirmed: bool,
    /// Its share of the suspicion on all lines, from 0 to 1.
    pub share: f32,
    /// The instance in which it ran.
    pub scope: String,
    /// When it ran and led to the failure.
    pub time: u64,
    /// What it read then.
    pub values: Vec<SignalValue>,
    /// The signals that carried its effect to the failure, in order of time.
    pub path: Vec<PathHop>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    Assignment,
    Condition,
    CaseLabel,
    Parameter,
    SensitivityList,
    PortConnection,
    Declaration,
    MissingAssignment,
    MissingReset,
}

/// One change of one file. It replaces whole lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Fix {
    pub file: PathBuf,
    /// The first line that is replaced.
    pub line: u32,
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// The same change in the file's own bytes, whatever its encoding and line ends.
    #[serde(skip)]
    pub replacements: Vec<(Range<usize>, Vec<u8>)>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct PathHop {
    #[serde(flatten)]
    pub held: SignalValue,
    pub time: u64,
    /// The line that gave it this value.
    pub source: SourceLine,
}

/// What the design would have done with one value changed.
#[derive(Clone, Default)]
pub struct WhatIf {
    /// Each signal that would differ, with its changes up to `until`. The first to differ comes first.
    pub changed: Vec<(String, Trace)>,
    pub until: u64,
    /// Whether the failure would be gone. It is `None` if that cannot be told.
    pub cures: Option<bool>,
    /// The result in a sentence.
    pub answer: String,
}

impl Fix {
    /// The edited file. `original` must be the text that the design was loaded from.
    pub fn applied_to(&self, original: &[u8]) -> Vec<u8> {
        let (mut edited, mut copied) = (Vec::new(), 0);
        for (range, text) in &self.replacements {
            edited.extend([&original[copied..range.start], text].concat());
            copied = range.end;
        }
        [&edited, &original[copied..]].concat()
    }
}
