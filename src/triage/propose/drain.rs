//! Finds message templates, as the Drain algorithm does, for buckets that differ only in names or other text that the
//! masks keep.

use std::collections::BTreeMap;

use super::{Proposal, ProposalKind};
use crate::fingerprint::FailureKind;
use crate::rules::RuleChange;
use crate::triage::{Bucket, Triage};

/// The share of a message's words that must agree with a template's.
const SIMILARITY: f64 = 0.6;
/// Two wordings are more likely to be two bugs than one message with a variable part.
const FEWEST_BUCKETS: usize = 3;
/// Each value of a variable part is rare. Wordings with more hits than this on average are separate bugs.
const MOST_MEAN_HITS: usize = 5;
/// A checker with more templates than this has none worth finding, and comparing them all would be slow.
const MOST_TEMPLATES: usize = 100;

struct Cluster<'a> {
    /// `None` where the words differ.
    template: Vec<Option<String>>,
    buckets: Vec<&'a Bucket>,
}

pub fn proposals(triage: &Triage) -> Vec<Proposal> {
    // Drain groups messages by length and first words. The checker is a more reliable key than those words.
    let mut leaves: BTreeMap<_, Vec<Cluster>> = BTreeMap::new();
    for bucket in
        triage.buckets.iter().filter(|bucket| matches!(bucket.kind, FailureKind::Check | FailureKind::Assertion))
    {
        let Some(failure) = triage.runs[bucket.runs[0]].columns(&triage.rules) else { continue };
        if failure.classification.rule_outcome.fingerprint.is_some()
            || failure.classification.evidence.is_by_shape_alone
        {
            continue;
        }
        let words: Vec<String> = failure.column("words").unwrap_or_default().split(' ').map(str::to_owned).collect();
        let clusters = leaves.entry((failure.run.cause().0, &failure.classification.comp, words.len())).or_default();
        let agreeing = |cluster: &Cluster| {
            cluster.template.iter().zip(&words).filter(|(known, word)| known.as_ref() == Some(word)).count()
        };
        let has_room = clusters.len() < MOST_TEMPLATES;
        match clusters.iter_mut().max_by_key(|cluster| agreeing(cluster)) {
            Some(cluster) if agreeing(cluster) as f64 >= SIMILARITY * words.len() as f64 => {
                for (known, word) in cluster.template.iter_mut().zip(&words) {
                    known.take_if(|known| known != word);
                }
                cluster.buckets.push(bucket);
            }
            _ if has_room => {
                clusters.push(Cluster { template: words.into_iter().map(Some).collect(), buckets: vec![bucket] })
            }
            _ => {}
        }
    }
    let clusters =
        leaves.iter().flat_map(|((id, comp, _), clusters)| clusters.iter().map(move |cluster| (id, comp, cluster)));
    clusters.filter_map(|(id, comp, cluster)| proposal(id, comp, cluster)).collect()
}

/// Proposes a rule rather than a merge of ids, because later nights will bring other values.
fn proposal(id: &str, comp: &str, Cluster { template, buckets }: &Cluster) -> Option<Proposal> {
    let hits: usize = buckets.iter().map(|bucket| bucket.runs.len()).sum();
    if buckets.len() < FEWEST_BUCKETS || hits > MOST_MEAN_HITS * buckets.len() || template.iter().all(Option::is_some) {
        return None;
    }
    let template = template.iter().map(|word| word.as_deref().unwrap_or("*")).collect::<Vec<_>>().join(" ");
    let conditions =
        [("id", id), ("comp", comp), ("words", &template)].map(|(name, glob)| (name.to_owned(), glob.to_owned()));
    Some(Proposal {
        effect: ProposalKind::Merge,
        buckets: buckets.iter().map(|bucket| bucket.id.clone()).collect(),
        why: format!("{} small buckets share one template: {template}", buckets.len()),
        change: Some(RuleChange::AddRule {
            conditions: conditions.into(),
            fingerprint: format!("{id}|{comp}|{template}").replace('{', "(").replace('}', ")"),
        }),
    })
}
