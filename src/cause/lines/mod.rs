//! Finds the faulty line of RTL behind a failure.
//!
//! The design is simulated again from the waveform. `checks` says which of its values were right and which wrong, or with a
//! reference run `mismatches` does. `slice` finds the statements that led to each, and `blame` contrasts the two. `trial`
//! runs `edits` of the most blamed, `ranking` weighs it all, and `reasons` words it. `alone` and `paired` drive the search.

mod alone;
mod blame;
mod checks;
mod edits;
mod findings;
mod mismatches;
mod paired;
mod ranking;
mod reasons;
mod responses;
mod slice;
mod symptom;
mod terms;
mod trial;
mod what_if;

pub use alone::{Witness, search_alone};
pub use findings::{FaultKind, FaultyLine, Fix, LineConclusion, LineSearch, PathHop, WhatIf};
pub use paired::search_paired;
pub use symptom::{Symptom, SymptomKind};
pub use terms::{SearchEffort, SearchTerms};
pub use trial::with_stack;
pub use what_if::what_if;

/// How many lines a search lists.
const MOST_LINES: usize = 12;
