//! Finds the faulty line of RTL behind a failure.

mod findings;
mod symptom;

pub use findings::{FaultKind, FaultyLine, Fix, LineConclusion, LineSearch, PathHop, WhatIf};
pub use symptom::{Symptom, SymptomKind};

/// How hard to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchEffort {
    /// Ranks the lines that led to the failure.
    SliceOnly,
    /// Also tries edits of them, up to the time limit.
    TryEdits,
}
