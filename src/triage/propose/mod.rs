//! Proposes merges and splits from tonight's runs. A proposal changes nothing until the user accepts it.

mod drain;
mod similar;
mod skew;
mod suspects;

use super::Triage;
use crate::rules::RuleChange;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProposalKind {
    Merge,
    Split,
    /// An observation that needs no change.
    Note,
}

#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Proposal {
    pub effect: ProposalKind,
    /// The ids of the buckets that it is about.
    pub buckets: Vec<String>,
    pub why: String,
    /// What accepting it does to the rules file.
    #[serde(skip)]
    pub change: Option<RuleChange>,
}

impl Triage {
    /// Splits and notes by bucket, largest first, and then merges.
    pub fn proposals(&self) -> Vec<Proposal> {
        let (mut proposals, mined) = rayon::join(|| skew::proposals(self), || drain::proposals(self));
        proposals.extend(self.buckets.iter().filter_map(|bucket| suspects::proposal(self, bucket)));
        let is_mined = |id: &String| mined.iter().any(|proposal| proposal.buckets.contains(id));
        let similar: Vec<_> =
            similar::proposals(self).into_iter().filter(|pair| !pair.buckets.iter().all(is_mined)).collect();
        proposals.extend(mined.into_iter().chain(similar));
        proposals
    }
}
