//! Pairs buckets whose failure stacks are alike, counting the top frames most.

use std::borrow::Cow;

use super::{Proposal, ProposalKind};
use crate::fingerprint::FailureKind;
use crate::rules::RuleChange;
use crate::run::FailureColumns;
use crate::triage::{Bucket, Triage};

/// The frames from the top of the stack down, each with its weight and the separators of its parts.
const FRAMES: [(&str, f64, &[char]); 8] = [
    ("id", 1.0, &[]),
    ("words", 0.8, &[' ']),
    ("comp", 0.6, &['.']),
    ("phase", 0.35, &[]),
    ("seq[0]", 0.3, &[]),
    ("seq[1]", 0.15, &[]),
    ("seq[2]", 0.08, &[]),
    ("test", 0.05, &[]),
];
const THRESHOLD: f64 = 0.85;
/// Any two buckets of one checker have similar stacks, so only a bucket this small is paired with one whose wording or
/// error shape differs.
const STRAY_HITS: usize = 2;
const STACKS_PER_BUCKET: usize = 8;
/// These limits bound the work: how many of the largest buckets are compared, and how many can be merge targets.
const COMPARED: usize = 1000;
const TARGETS: usize = 50;
const MOST_PARTS: usize = 64;
const MOST_PROPOSALS: usize = 20;

type Stack<'a> = [Option<Cow<'a, str>>; FRAMES.len()];

struct Sampled<'a> {
    bucket: &'a Bucket,
    lead: FailureColumns<'a>,
    stacks: Vec<Stack<'a>>,
}

fn sampled<'a>(triage: &'a Triage, bucket: &'a Bucket) -> Option<Sampled<'a>> {
    let sample = bucket.runs.iter().step_by(bucket.runs.len().div_ceil(STACKS_PER_BUCKET));
    let failures: Vec<_> = sample.filter_map(|&at| triage.runs[at].columns(&triage.rules)).collect();
    let stacks = failures
        .iter()
        .map(|failure| FRAMES.map(|(name, ..)| failure.column(name).filter(|text| !text.is_empty())))
        .collect();
    Some(Sampled { bucket, lead: *failures.first()?, stacks })
}

/// From 0 to 1. A frame that neither stack has is left out.
fn similarity(a: &Stack, b: &Stack) -> f64 {
    // The top frame weighs too much for stacks that differ in it to reach the threshold.
    if a[0] != b[0] {
        return 0.0;
    }
    let (mut score, mut total) = (0.0, 0.0);
    for ((a, b), (_, weight, separators)) in
        a.iter().zip(b).zip(FRAMES).filter(|((a, b), _)| a.is_some() || b.is_some())
    {
        total += weight;
        if let (Some(a), Some(b)) = (a, b) {
            let [a, b] = [a, b].map(|frame| frame.split(separators).take(MOST_PARTS).collect::<Vec<_>>());
            score += weight * a.iter().filter(|part| b.contains(part)).count() as f64 / a.len().max(b.len()) as f64;
        }
    }
    if total > 0.0 { score / total } else { 0.0 }
}

pub fn proposals(triage: &Triage) -> Vec<Proposal> {
    let is_comparable =
        |bucket: &&Bucket| matches!(bucket.kind, FailureKind::Check | FailureKind::Assertion | FailureKind::Hang);
    let all: Vec<_> = triage
        .buckets
        .iter()
        .filter(is_comparable)
        .take(COMPARED)
        .filter_map(|bucket| sampled(triage, bucket))
        .collect();
    let nearest = |(at, small): (usize, &Sampled)| {
        let is_stray = small.bucket.runs.len() <= STRAY_HITS;
        let may_join = |large: &&Sampled| match small.lead.classification.evidence.shape.or(large
            .lead
            .classification
            .evidence
            .shape)
        {
            _ if small.bucket.kind != large.bucket.kind
                || small.lead.classification.rule_outcome.fingerprint.is_some() =>
            {
                false
            }
            _ if is_stray && large.bucket.runs.len() > 2 * STRAY_HITS => true,
            None => {
                small.stacks[0][1] == large.stacks[0][1]
                    && small.lead.classification.evidence.blocked == large.lead.classification.evidence.blocked
            }
            Some(_) => false,
        };
        let closest =
            |large: &Sampled| large.stacks.iter().map(|stack| similarity(&small.stacks[0], stack)).fold(0.0, f64::max);
        let scored = all[..at.min(TARGETS)].iter().rev().filter(may_join).map(|large| (closest(large), large.bucket));
        let (score, large) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score >= THRESHOLD)?;
        let (into, from) = (large.id.clone(), small.bucket.id.clone());
        let reason = format!("their failure stacks are {:.0}% alike", score * 100.0);
        Some(Proposal {
            effect: ProposalKind::Merge,
            buckets: vec![into.clone(), from.clone()],
            why: format!("{from} may belong in {into}: {reason}"),
            change: Some(RuleChange::Merge { into, from, reason }),
        })
    };
    all.iter().enumerate().filter_map(nearest).take(MOST_PROPOSALS).collect()
}
