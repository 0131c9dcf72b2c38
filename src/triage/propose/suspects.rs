//! Proposes to split a bucket whose runs' waveforms blame different signals.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Proposal, ProposalKind};
use crate::rules::RuleChange;
use crate::run::SUSPECT_COLUMNS;
use crate::triage::{Bucket, Triage};

pub fn proposal(triage: &Triage, bucket: &Bucket) -> Option<Proposal> {
    let mut counts = BTreeMap::<String, usize>::new();
    for run in triage.members(bucket) {
        if let Some(Value::String(signal)) = run.field(SUSPECT_COLUMNS[0]).filter(|name| name != "") {
            let is_default = run.classification.as_ref().is_some_and(|classification| {
                classification.rule_outcome.fingerprint.is_none() && classification.own_id == bucket.id
            });
            *counts.entry(signal).or_default() += usize::from(is_default);
        }
    }
    counts.retain(|_, count| *count > 0);
    let blamed: Vec<_> = counts.iter().map(|(signal, count)| format!("{signal} in {count}")).collect();
    (counts.len() > 1).then(|| Proposal {
        effect: ProposalKind::Split,
        buckets: vec![bucket.id.clone()],
        why: format!("the waveforms blame different signals: {}", blamed.join(", ")),
        change: Some(RuleChange::AddRule {
            conditions: vec![
                ("default_id".to_owned(), bucket.id.clone()),
                (SUSPECT_COLUMNS[0].to_owned(), "?*".to_owned()),
            ],
            fingerprint: format!("{{{{ default }}}}|{{{{ {} }}}}", SUSPECT_COLUMNS[0]),
        }),
    })
}
