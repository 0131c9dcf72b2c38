//! Operations on all the runs of a regression.

mod json;
mod noise;
pub mod rule_edits;
mod settle;
mod suspects;
mod triage;

pub(crate) use json::{Bisection, BucketInFull, BucketReport, RunReport, TriageReport};
pub use noise::NoiseRequest;
pub use rule_edits::Revision;
pub(crate) use rule_edits::{SavedRules, TriageWithProposals};
pub(crate) use settle::settle;
pub use suspects::RankingEffort;
pub(crate) use suspects::{add_suspects, has_pairs_to_rank};
pub(crate) use triage::bucket_with_id;
pub use triage::{ScoreReport, ScoreRequest, TriageRequest};
