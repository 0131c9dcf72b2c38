//! Operations on all the runs of a regression.

pub mod rule_edits;
mod settle;
mod suspects;

pub use rule_edits as tuning;
pub use rule_edits::Revision;
pub(crate) use rule_edits::{SavedRules, TriageWithProposals};
pub(crate) use settle::settle;
pub(crate) use suspects::{RankingEffort, add_suspects, has_pairs_to_rank};
