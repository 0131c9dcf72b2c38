//! Finds an address, a test or a setting that is far commoner in one bucket than elsewhere.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{Proposal, ProposalKind};
use crate::rules::RuleChange;
use crate::run::{Run, SUSPECT_COLUMNS, field_text};
use crate::triage::{Bucket, Triage};

const FEWEST_HITS: usize = 4;
const SMALLEST_SHARE: f64 = 0.2;
/// Above this share the value describes the bucket, and splitting would only peel off a few runs.
const DEFINING_SHARE: f64 = 0.85;
/// The required odds against chance, as a natural logarithm. About 20,000 to one, because many values are tried.
const SURPRISE: f64 = 10.0;
/// Fields that follow from the failure itself, or that differ in every run.
const NO_SETTINGS: [&str; 6] = ["last_seq", "phase", "txn_id", "verbosity", "seq", "last_kinds"];
const RUNS_AT_ONCE: usize = 4096;

type Attribute<'a> = (Cow<'a, str>, Cow<'a, str>);

fn attributes(run: &Run) -> impl Iterator<Item = Attribute<'_>> {
    let known = [("address", run.address.as_deref()), ("test", run.test.as_deref())]
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value?.into())));
    let fields = &run.error_context().fields;
    let settings = fields.names().filter(|name| !NO_SETTINGS.contains(name) && !SUSPECT_COLUMNS.contains(name));
    known.chain(settings.flat_map(|name| match fields.get(name).unwrap_or_default() {
        Value::Object(parts) => {
            parts.into_iter().map(|(part, value)| (format!("{name}.{part}").into(), field_text(value))).collect()
        }
        value => vec![(name.into(), field_text(value))],
    }))
}

fn tally<'a>(attributes: impl Iterator<Item = Attribute<'a>>) -> FxHashMap<Attribute<'a>, usize> {
    let mut counts = FxHashMap::default();
    attributes.for_each(|each| *counts.entry(each).or_default() += 1);
    counts
}

/// Chernoff's bound on drawing `hits` of `draws` at `rate`, as a negative logarithm.
fn surprise(hits: usize, draws: usize, rate: f64) -> f64 {
    let share = hits as f64 / draws as f64;
    let term = |share: f64, rate: f64| if share > 0.0 { share * (share / rate).ln() } else { 0.0 };
    if share > rate { draws as f64 * (term(share, rate) + term(1.0 - share, 1.0 - rate)) } else { 0.0 }
}

pub fn proposals(triage: &Triage) -> Vec<Proposal> {
    // Nearly all addresses come up once, so only what is common in some bucket is counted elsewhere.
    let common_in = |bucket: &Bucket| {
        let is_common =
            |count: usize| count >= FEWEST_HITS && count as f64 >= SMALLEST_SHARE * bucket.runs.len() as f64;
        let counts = tally(bucket.runs.iter().flat_map(|&at| attributes(&triage.runs[at])));
        // Sorted, so that a tie goes the same way every time.
        counts.into_iter().filter(|(_, count)| is_common(*count)).collect::<BTreeMap<_, _>>()
    };
    let large = &triage.buckets[..triage.buckets.partition_point(|bucket| bucket.runs.len() >= FEWEST_HITS)];
    let common: Vec<_> = large.par_iter().map(common_in).collect();
    let wanted: FxHashSet<&Attribute> = common.iter().flat_map(BTreeMap::keys).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let chunks = triage.runs.par_chunks(RUNS_AT_ONCE);
    let chunks = chunks.map(|runs| tally(runs.iter().flat_map(attributes).filter(|each| wanted.contains(each))));
    let everywhere = chunks.reduce(FxHashMap::default, |mut all, more| {
        more.into_iter().for_each(|(each, count)| *all.entry(each).or_default() += count);
        all
    });
    // A pass has a test, but no address or state at a failure.
    let (all, failing) = (triage.runs.len(), triage.buckets.iter().map(|bucket| bucket.runs.len()).sum::<usize>());
    let has_address =
        |run: &&Run| run.address.is_some() || run.error_context().fields.names().any(|name| name == "address");
    let with_address = triage.runs.iter().filter(has_address).count();
    let of_bucket = |(bucket, common): (&Bucket, &BTreeMap<Attribute, usize>)| {
        let hits = bucket.runs.len();
        let scored = common.iter().map(|(each, &count)| {
            let others = match &*each.0 {
                "test" => all - hits,
                "address" => with_address.saturating_sub(count),
                _ => failing - hits,
            };
            let rate = (everywhere[each] - count + 1) as f64 / (others + 2) as f64;
            (surprise(count, hits, rate), each, count, rate)
        });
        let best = scored.filter(|found| found.0 >= SURPRISE && found.3 < 0.5).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, each, count, rate)| proposal(triage, bucket, each, count, rate))
    };
    large.iter().zip(&common).filter_map(of_bucket).collect()
}

fn proposal(triage: &Triage, bucket: &Bucket, (name, value): &Attribute, count: usize, rate: f64) -> Proposal {
    let hits = bucket.runs.len();
    let why = format!("{count} of {hits} have {name} {value}, against {:.0}% elsewhere", rate * 100.0);
    let failure = triage.runs[bucket.runs[0]].columns(&triage.rules);
    let is_default = bucket.merged.is_empty()
        && failure.is_some_and(|failure| failure.classification.rule_outcome.fingerprint.is_none());
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    let change =
        (is_default && is_plain && (count as f64) < DEFINING_SHARE * hits as f64).then(|| RuleChange::AddRule {
            conditions: vec![("default_id".to_owned(), bucket.id.clone()), (name.to_string(), value.to_string())],
            fingerprint: format!("{{{{ default }}}}|{name}={{{{ {name} }}}}"),
        });
    Proposal {
        effect: if change.is_some() { ProposalKind::Split } else { ProposalKind::Note },
        buckets: vec![bucket.id.clone()],
        why,
        change,
    }
}
