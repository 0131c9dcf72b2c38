//! Groups the runs that did not pass by their fingerprints, and names each group.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Trend;
use crate::fingerprint::{self, FailureKind};
use crate::rules::{DefaultFingerprint, Rules};
use crate::run::{self, Classification, Run};

/// A bucket's title is made from this many of its messages.
const TITLE_SAMPLE: usize = 40;
/// The limit is in characters.
const LONGEST_TITLE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BucketStatus {
    New,
    Known,
}

#[derive(Clone, Debug)]
pub struct Bucket {
    /// The first eight hex digits of the fingerprint's SHA-1, or the id that it is merged into.
    pub id: String,
    pub title: String,
    pub fingerprint: String,
    pub kind: FailureKind,
    pub owner: Option<String>,
    /// The ids of the other fingerprints that are merged into this bucket.
    pub merged: Vec<String>,
    /// `None` without a baseline or a history.
    pub status: Option<BucketStatus>,
    /// Its share of the runs that did not pass, from 0 to 1.
    pub share: f64,
    /// Its share plus the shares of all buckets before it.
    pub cumulative_share: f64,
    /// `None` without a history.
    pub past: Option<Trend>,
    /// Why a bucket that was not seen tonight does not count as fixed.
    pub unproven: Option<String>,
    /// Indices into [`Triage::runs`](super::Triage::runs). The run that fails soonest comes first, because it is the
    /// quickest to rerun.
    pub runs: Vec<usize>,
}

/// Classifies each run under `rules`, and returns the buckets, largest first.
pub fn group_into_buckets(runs: &mut [Run], rules: &Rules) -> Vec<Bucket> {
    run::classify_all(runs, rules);
    let mut members = FxHashMap::<&str, Vec<usize>>::default();
    for (at, run) in runs.iter().enumerate() {
        if let Some(id) = run.bucket() {
            members.entry(id).or_default().push(at);
        }
    }
    let members = Vec::from_iter(members).into_par_iter().with_min_len(4);
    let mut buckets: Vec<Bucket> = members.filter_map(|(id, members)| Bucket::of(id, members, runs, rules)).collect();
    buckets.sort_by(|a, b| (Reverse(a.runs.len()), &a.id).cmp(&(Reverse(b.runs.len()), &b.id)));
    let (failures, mut so_far) = (buckets.iter().map(|bucket| bucket.runs.len()).sum::<usize>() as f64, 0);
    for bucket in &mut buckets {
        so_far += bucket.runs.len();
        (bucket.share, bucket.cumulative_share) = (bucket.runs.len() as f64 / failures, so_far as f64 / failures);
    }
    buckets
}

impl Bucket {
    fn of(id: &str, mut members: Vec<usize>, runs: &[Run], rules: &Rules) -> Option<Bucket> {
        members.sort_by_cached_key(|&at| runs[at].failure_time().map_or(u128::MAX, |time| time.0));
        let classified = || members.iter().filter_map(|&at| Some((&runs[at], runs[at].classification.as_deref()?)));
        // If the target of a merge has no run tonight, the lowest merged id supplies the title and the kind.
        let (_, lead) =
            classified().min_by_key(|(_, classification)| (classification.own_id != id, &classification.own_id))?;
        let own: Vec<_> = classified().filter(|(_, classification)| classification.own_id == lead.own_id).collect();
        let mut merged: Vec<&String> =
            classified().map(|(_, classification)| &classification.own_id).filter(|own| *own != id).collect();
        merged.sort_unstable();
        merged.dedup();
        let merge_title = rules.merges.iter().filter(|merge| merge.into == id).find_map(|merge| merge.title.clone());
        let by_rule = own
            .iter()
            .copied()
            .chain(classified())
            .find_map(|(_, classification)| classification.rule_outcome.owner.as_deref());
        Some(Bucket {
            id: id.to_owned(),
            title: merge_title
                .or_else(|| lead.rule_outcome.title.clone())
                .unwrap_or_else(|| shortened(&title(&own, rules))),
            fingerprint: lead.fingerprint.clone(),
            kind: lead.evidence.kind,
            owner: rules.owner(id, &lead.fingerprint, by_rule).map(str::to_owned),
            merged: merged.into_iter().cloned().collect(),
            status: None,
            share: 0.0,
            cumulative_share: 0.0,
            past: None,
            unproven: None,
            runs: members,
        })
    }
}

/// Cuts a long line, because a message may hold a whole memory dump.
pub fn shortened(line: &str) -> String {
    line.char_indices().nth(LONGEST_TITLE).map_or_else(|| line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}

/// A title that says what the runs of one fingerprint have in common.
fn title(members: &[(&Run, &Classification)], rules: &Rules) -> String {
    let (run, classification) = members[0];
    let found = &classification.evidence;
    if let Some(fingerprint) = &classification.rule_outcome.fingerprint {
        // A rule that extends the default fingerprint keeps the default title. Any other fingerprint is its own title.
        let default = if rules.default == DefaultFingerprint::Label { &classification.label } else { &found.text };
        return match fingerprint.strip_prefix(default.as_str()) {
            Some("") => default_title(members, rules),
            Some(added) => format!("{} [{}]", default_title(members, rules), added.trim_start_matches(['|', ' '])),
            None if fingerprint.is_empty() => run.cause().0.to_owned(),
            None => fingerprint.clone(),
        };
    }
    default_title(members, rules)
}

fn default_title(members: &[(&Run, &Classification)], rules: &Rules) -> String {
    let (run, classification) = members[0];
    let found = &classification.evidence;
    let checker = |(run, classification): &(&Run, &Classification)| match run.cause().0 {
        "" => classification.comp.rsplit('.').next().unwrap_or_default().to_owned(),
        id => id.to_owned(),
    };
    let sample = members.iter().step_by(members.len().div_ceil(TITLE_SAMPLE));
    let messages: Vec<_> = sample.map(|(run, _)| (fingerprint::headline(run.cause().2), run.test.as_deref())).collect();
    let (name, words) = (checker(&members[0]), fingerprint::common_wording(&messages));
    let message =
        if name.is_empty() || words.is_empty() { format!("{name}{words}") } else { format!("{name}: {words}") };
    // These names are typical of a testbench with one environment, where naming it adds nothing.
    let block = fingerprint::environment(&classification.comp).map(|path| path.rsplit('.').next().unwrap_or(path));
    let block = block
        .filter(|name| !["env", "m_env", "tb", "top", "uvm_test_top"].contains(name))
        .map(|name| format!(" in {name}"));
    match (found.kind, found.shape, &found.blocked) {
        (FailureKind::Incomplete, ..) if run.undecided_line().is_some() => format!("Undecided: {words}"),
        (FailureKind::Incomplete, ..) => format!("Incomplete: {words}"),
        (FailureKind::Killed | FailureKind::Terminated, ..) => format!("Killed by {}: {words}", run.cause().1),
        _ if rules.default == DefaultFingerprint::Label => message,
        (FailureKind::Compile, ..) => format!("Compile: {message}"),
        (FailureKind::Licence, ..) => format!("Licence: {words}"),
        (FailureKind::Crash, ..) => format!("Crash: {message}"),
        (FailureKind::Hang, _, Some(blocked))
            if blocked.is_state
                || blocked.words.last().is_some_and(|word| fingerprint::is_sequence_name(word))
                || run.field("seq[0]").is_some() =>
        {
            format!("Hang in {blocked}")
        }
        (FailureKind::Hang, _, Some(blocked)) if !words.contains(&blocked.words[0]) => {
            format!("Hang after {blocked}")
        }
        (FailureKind::Hang, ..) => format!("Hang: {words}"),
        (_, Some(shape), _) if found.is_by_shape_alone => {
            let mut checkers: Vec<_> = members.iter().map(|member| (member.0.cause().0, &member.1.comp)).collect();
            checkers.sort_unstable();
            checkers.dedup();
            let seen_by = if checkers.len() == 1 { name } else { format!("{} checkers", checkers.len()) };
            format!("{shape}{}, {seen_by}", block.unwrap_or_default())
        }
        (_, Some(shape), _) => format!("{message} ({shape})"),
        _ => message,
    }
}
