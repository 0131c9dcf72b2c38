//! Compares tonight's buckets with earlier nights to find which are new, known or fixed, and each bucket's trend.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::proof::{BucketFailures, FixCriterion, FixEvidence, NightResults};
use super::{Bucket, BucketStatus, Triage, bucket};
use crate::io::{InputError, Progress};
use crate::log::MessageRole;
use crate::rules::Rules;
use crate::run::{LaterErrors, Run, Verdict};

/// What is kept of a regression once it is bucketed under today's rules.
#[derive(Clone, Debug, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Night {
    pub name: String,
    /// As `2027-01-31`.
    pub date: String,
    pub runs: usize,
    pub failures: usize,
    /// The version of the rules that it was recorded under.
    pub rules_version: Option<u64>,
    #[serde(skip)]
    pub(super) sightings: Arc<[NightCount]>,
    #[serde(skip)]
    pub(super) tests: Arc<NightResults>,
}

/// One bucket on one night.
#[derive(Debug)]
pub(super) struct NightCount {
    /// The bucket without its runs.
    pub bucket: Bucket,
    hits: usize,
    pub failures: BucketFailures,
}

/// A bucket's hits over the history and tonight.
#[derive(Clone, Debug, Default)]
pub struct Trend {
    /// These are names of nights.
    pub first_seen: String,
    pub last_seen: String,
    /// For each night of the history, oldest first, and then for tonight.
    pub hits: Vec<usize>,
    /// The last night on which it was shown to be fixed.
    pub fixed_on: Option<String>,
    pub relapse: Option<Relapse>,
}

/// What a bucket does after a fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Relapse {
    /// It is back tonight.
    Returned,
    /// It came back on an earlier night, and has a larger share of the runs than when it was last seen.
    Growing,
}

impl Bucket {
    /// Whether only one run has ever failed this way, as far as the baseline or the history knows.
    pub fn is_one_hit(&self) -> bool {
        let is_alone = self.runs.len() == 1 && self.status != Some(BucketStatus::Known);
        self.past
            .as_ref()
            .map_or(is_alone, |past| past.hits.iter().sum::<usize>() == 1 && (is_alone || self.runs.is_empty()))
    }

    /// A new failure with one hit may be a rare corner case, so its seed is worth rerunning first.
    pub fn needs_rerun(&self) -> bool {
        self.status == Some(BucketStatus::New) && self.is_one_hit()
    }
}

impl Run {
    fn never_started(&self) -> bool {
        self.first_error.as_ref().is_some_and(|error| matches!(error.role, MessageRole::Build | MessageRole::Licence))
    }

    /// A shared build has no test of its own, and any simulation shows that it works again.
    pub(super) fn is_shared_build(&self) -> bool {
        self.never_started() && self.seed.is_none()
    }

    pub(super) fn was_simulated(&self) -> bool {
        let is_host_fault =
            self.classification.as_ref().is_some_and(|classification| classification.evidence.kind.is_infrastructure());
        self.verdict != Verdict::Incomplete && !self.never_started() && !is_host_fault
    }
}

impl Night {
    pub(super) fn of(runs: &mut [Run], rules: &Rules) -> Night {
        let buckets = bucket::group_into_buckets(runs, rules);
        Night::of_buckets(runs, &buckets)
    }

    fn of_buckets(runs: &[Run], buckets: &[Bucket]) -> Night {
        let tests = NightResults::of(runs);
        let sighting = |bucket: &Bucket| NightCount {
            bucket: Bucket { runs: Vec::new(), share: 0.0, cumulative_share: 0.0, ..bucket.clone() },
            hits: bucket.runs.len(),
            failures: BucketFailures::of(bucket.runs.iter().map(|&at| &runs[at]), &tests),
        };
        Night {
            runs: runs.len(),
            failures: buckets.iter().map(|bucket| bucket.runs.len()).sum(),
            sightings: buckets.iter().map(sighting).collect(),
            tests: tests.into(),
            ..Night::default()
        }
    }
}

/// The nights on which a bucket was seen, each with its index.
type Sightings<'a> = Vec<(usize, &'a NightCount)>;

fn sightings_by_bucket<'a>(nights: &[&'a Night]) -> FxHashMap<&'a str, Sightings<'a>> {
    let mut sightings_by_id = FxHashMap::<_, Sightings>::default();
    for (at, night) in nights.iter().enumerate() {
        night.sightings.iter().for_each(|seen| sightings_by_id.entry(&*seen.bucket.id).or_default().push((at, seen)));
    }
    sightings_by_id
}

/// The first night between a bucket's `nth` sighting and the next on which it is proven fixed. If there is none, the
/// error is the unfinished proof.
fn fix_after<'a>(sightings: &Sightings<'a>, nth: usize, nights: &[&Night]) -> Result<usize, FixEvidence<'a>> {
    let (seen_on, seen) = sightings[nth];
    let mut later = seen_on + 1..sightings.get(nth + 1).map_or(nights.len(), |next| next.0);
    let mut proof = seen.failures.proof(FixCriterion::Passes);
    let is_fixed = |&at: &usize| {
        proof.add(&nights[at].tests);
        proof.proves_a_fix()
    };
    later.find(is_fixed).ok_or(proof)
}

fn trend_of(sightings: &Sightings, nights: &[&Night]) -> Trend {
    let mut hits = vec![0; nights.len()];
    sightings.iter().for_each(|&(at, seen)| hits[at] = seen.hits);
    let fixed_on = {
        let has_gap = |&nth: &usize| sightings.get(nth + 1).is_none_or(|next| next.0 > sightings[nth].0 + 1);
        (0..sightings.len()).rev().filter(has_gap).find_map(|nth| fix_after(sightings, nth, nights).ok())
    };
    let relapse = match (&sightings[..], fixed_on) {
        // The farm's faults come and go with no fix.
        ([.., (before, _), (now, seen)], Some(fixed_on))
            if now + 1 == nights.len() && !seen.bucket.kind.is_infrastructure() =>
        {
            let takes_more =
                hits[*now] > hits[*before] && hits[*now] * nights[*before].runs > hits[*before] * nights[*now].runs;
            if fixed_on > *before { Some(Relapse::Returned) } else { takes_more.then_some(Relapse::Growing) }
        }
        _ => None,
    };
    let name = |at: usize| nights[at].name.clone();
    Trend {
        first_seen: name(sightings[0].0),
        last_seen: name(sightings[sightings.len() - 1].0),
        hits,
        fixed_on: fixed_on.map(name),
        relapse,
    }
}

/// Fills in all that depends on other nights. A `baseline` decides what is new and fixed, and else the history does.
fn compare_first_errors(triage: &mut Triage, baseline: Option<&Night>) {
    let Triage { runs, buckets, fixed, not_rerun, dormant, history, .. } = triage;
    [&mut *fixed, not_rerun, dormant].into_iter().for_each(Vec::clear);
    if baseline.is_none() && history.is_none() {
        return;
    }
    let name = history.as_ref().map(|history| history.tonight.clone()).unwrap_or_default();
    let tonight = Night { name, ..Night::of_buckets(runs, buckets) };
    let all: Vec<&Night> = history.iter().flat_map(|history| history.nights.iter().chain([&tonight])).collect();
    let compared = baseline.map_or_else(|| all.clone(), |baseline| vec![baseline, &tonight]);
    let (all_sightings, compared_sightings, last) =
        (sightings_by_bucket(&all), sightings_by_bucket(&compared), compared.len() - 1);
    let past_of = |id: &str| all_sightings.get(id).map(|sightings| trend_of(sightings, &all));
    for bucket in buckets {
        let is_known = compared_sightings.get(&*bucket.id).is_some_and(|sightings| sightings.len() > 1);
        bucket.status = (last > 0).then_some(if is_known { BucketStatus::Known } else { BucketStatus::New });
        bucket.past = past_of(&bucket.id);
    }
    // The latest come first, and within a night the largest.
    let mut listed: FxHashSet<&str> = tonight.sightings.iter().map(|seen| &*seen.bucket.id).collect();
    let earlier = baseline.into_iter().chain(all.iter().rev().copied());
    for seen in earlier.flat_map(|night| night.sightings.iter()).filter(|seen| listed.insert(&seen.bucket.id)) {
        let sightings = compared_sightings.get(&*seen.bucket.id);
        let fix = sightings
            .map(|sightings| (fix_after(sightings, sightings.len() - 1, &compared), sightings[sightings.len() - 1].0));
        let (list, unproven) = match fix {
            Some((Ok(fixed_on), _)) if fixed_on == last => (&mut *fixed, None),
            Some((Err(proof), seen_on)) if seen_on + 1 == last => (&mut *not_rerun, Some(proof.why_unproven())),
            _ => (&mut *dormant, None),
        };
        list.push(Bucket { past: past_of(&seen.bucket.id), unproven, ..seen.bucket.clone() });
    }
}

/// Compares the nights, and then checks that a bucket that seems fixed is not hidden behind another first error.
pub fn compare(triage: &mut Triage, baseline: Option<&Night>, progress: &Progress) -> Result<(), InputError> {
    compare_first_errors(triage, baseline);
    if triage.fixed.is_empty() {
        return Ok(());
    }
    let nights = baseline.into_iter().chain(triage.history.iter().flat_map(|history| history.nights.iter().rev()));
    let mut ids: FxHashSet<&str> = triage.fixed.iter().map(|bucket| &*bucket.id).collect();
    let latest = nights.flat_map(|night| night.sightings.iter()).filter(|seen| ids.remove(&*seen.bucket.id));
    find_later_errors(&mut triage.runs, latest.map(|seen| &seen.failures), progress)?;
    if triage.runs.iter().any(|run| run.later.as_ref().is_some_and(|later| !later.errors.is_empty())) {
        compare_first_errors(triage, baseline);
    }
    Ok(())
}

/// Searches the failing runs for the errors of `earlier` failures, in the tests that had them.
pub(super) fn find_later_errors<'a>(
    runs: &mut [Run],
    earlier: impl Iterator<Item = &'a BucketFailures>,
    progress: &Progress,
) -> Result<(), InputError> {
    let mut wanted = FxHashMap::<Option<&str>, FxHashSet<&str>>::default();
    for failures in earlier {
        failures.tests().for_each(|test| wanted.entry(test).or_default().extend(failures.wordings()));
    }
    runs.par_iter_mut().filter(|run| run.verdict == Verdict::Fail).try_for_each(|run| {
        let Some(wanted) = wanted.get(&run.test.as_deref()) else { return Ok(()) };
        run.later = Some(Box::new(LaterErrors::of(run, wanted, progress)?));
        Ok(())
    })
}
