//! Every signal that differs between two runs, and whether they are equal.

use std::cmp::Ordering;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lanes::{LaneNames, LaneTable};
use super::{BAD, GOOD, Gaps, MatchId, Pair, net_by_net, under_policy, walk};
use crate::io::Progress;
use crate::wave::{FileChange, SignalId, Value, Wave, WaveError};

/// Extra values to read during a comparison.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probes {
    /// A time at which to report each difference's values, usually that of the failure. It is clamped to the end.
    pub at: Option<u64>,
    /// A signal of the bad run that counts cycles.
    pub cycle: Option<SignalId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// Whether both files are complete, and hold the same signals with the same values to the same end, with no gap.
    pub equal: bool,
    pub compared_until: u64,
    /// The differences, sorted by the time of the first difference and then by name.
    pub differences: Vec<Difference>,
    /// The signals that only one run recorded for a while, by time and then in the bad run's order.
    pub unrecorded: Vec<Unrecorded>,
    /// What neither run recorded. It is looked for only if no value differs.
    pub gaps: Gaps,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct Difference {
    #[serde(skip)]
    pub id: MatchId,
    pub signal: String,
    /// Other names that are the same net in both runs.
    pub aliases: Vec<String>,
    pub first: u64,
    /// The values at `first`.
    pub good: Value,
    pub bad: Value,
    /// When the signal last started to match again. It is null if the signal still differs at the end.
    pub healed: Option<u64>,
    /// The cycle of `first`, if `--cycle` was given or a time was in cycles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_cycle: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healed_cycle: Option<u64>,
    /// The values at the time of the failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<ProbedValues>,
}

impl Difference {
    /// The order of [`Comparison::differences`].
    pub(crate) fn by_onset(&self, other: &Difference) -> Ordering {
        (self.first, &self.signal).cmp(&(other.first, &other.signal))
    }
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct ProbedValues {
    pub good: Value,
    pub bad: Value,
    #[serde(rename = "state")]
    pub standing: StateAtFailure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DifferenceState")]
pub enum StateAtFailure {
    /// The signal has not differed yet.
    Later,
    Open,
    /// The signal has differed, and matches at this time.
    Healed,
}

/// A signal that for a while only one run recorded, and that could not be compared then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unrecorded {
    pub id: MatchId,
    pub first: u64,
}

/// A time, and what the cycle counter read then.
#[derive(Clone, Copy, Default)]
pub(super) struct TimeAndCycle {
    pub time: u64,
    pub cycle: Option<u64>,
}

/// How a lane first differed.
pub(super) struct FirstDifference {
    pub when: TimeAndCycle,
    pub values: [Value; 2],
}

/// How one lane differs.
pub(super) struct LaneDifference {
    pub lane: usize,
    pub first: TimeAndCycle,
    /// The values at `first`.
    pub values: [Value; 2],
    pub healed: Option<TimeAndCycle>,
    pub at: Option<ProbedValues>,
}

/// The result of each compare engine.
pub(super) struct LaneResults {
    /// The lanes that differ, in order.
    pub differing: Vec<LaneDifference>,
    /// Lanes, with the first time at which only one run recorded them.
    pub one_sided: Vec<(usize, u64)>,
    /// Whether some bytes were the same in both files and so were not parsed.
    pub has_skipped: bool,
}

impl LaneResults {
    /// For files that were parsed in full. `one_sided` has an item for each lane.
    pub fn new(differing: Vec<LaneDifference>, one_sided: &[Option<u64>]) -> LaneResults {
        let one_sided = one_sided.iter().enumerate().filter_map(|(lane, &time)| Some((lane, time?))).collect();
        LaneResults { differing, one_sided, has_skipped: false }
    }
}

impl Pair {
    pub fn compare(&self, progress: &Progress) -> Result<Comparison, WaveError> {
        self.compare_with(Probes::default(), progress)
    }

    pub fn compare_with(&self, probes: Probes, progress: &Progress) -> Result<Comparison, WaveError> {
        let is_lenient = self.terms.is_lenient();
        let files = self.waves.each_ref().map(Wave::fst);
        let files = files[GOOD].zip(files[BAD]).map(<[_; 2]>::from).filter(|_| !is_lenient);
        let stands_alone = |id: MatchId, side: usize| self.waves[side].hierarchy().stands_alone(self.signals(id)[side]);
        let (apart, in_step): (Vec<_>, Vec<_>) =
            self.ids().partition(|&id| files.is_some() && stands_alone(id, GOOD) && stands_alone(id, BAD));

        let (mut differences, mut unrecorded, mut has_skipped) = (Vec::new(), Vec::new(), false);
        for (ids, files) in [(apart, files), (in_step, None)].into_iter().filter(|(ids, _)| !ids.is_empty()) {
            let lanes = LaneTable::among(self, &ids);
            let results = match files {
                Some(files) => net_by_net::compare(self, files, &lanes, probes, progress)?,
                None if is_lenient => under_policy::compare(self, &lanes, probes, progress)?,
                None => walk::compare(self, &lanes, probes, progress)?,
            };
            let one_sided = FxHashMap::from_iter(results.one_sided);
            unrecorded.extend(lanes.unrecorded(|lane| one_sided.get(&lane).copied()));
            differences.extend(self.differences(&lanes, results.differing));
            has_skipped |= results.has_skipped;
        }
        // Bytes that are the same in both files may still be corrupt, which must not be reported as "no difference".
        if differences.is_empty() && has_skipped {
            self.good().verify(progress)?;
        }
        differences.par_sort_by(Difference::by_onset);
        unrecorded.sort_by_key(|signal| (signal.first, signal.id));
        let gaps = if differences.is_empty() { self.gaps(&unrecorded, progress)? } else { Gaps::default() };
        let is_covered = gaps.is_empty() || !gaps.is_total && (self.terms.common_only || self.is_one_file());
        let equal = differences.is_empty() && unrecorded.is_empty() && is_covered && self.could_be_equal();
        // The differences found are still valid, unless the bytes that hold them may have changed meanwhile.
        if let Some(wave) = self
            .waves
            .iter()
            .find(|wave| wave.file_change().is_some_and(|file_change| equal || file_change == FileChange::Rewritten))
        {
            let cause = "it was written to or removed while it was being compared; try again when its run has ended";
            return Err(WaveError::unusable(wave.path(), cause));
        }
        Ok(Comparison { equal, compared_until: self.compared_until(), differences, unrecorded, gaps })
    }

    fn differences(&self, lanes: &LaneTable, results: Vec<LaneDifference>) -> Vec<Difference> {
        let named = self.name_lanes(lanes, |lane| results.binary_search_by_key(&lane, |result| result.lane).is_ok());
        let difference = |(result, LaneNames { id, signal, aliases, .. })| {
            let LaneDifference { first, values: [good, bad], healed, at, .. } = result;
            let (first_cycle, healed_cycle) = (first.cycle, healed.and_then(|when| when.cycle));
            let (first, healed) = (first.time, healed.map(|when| when.time));
            Difference { id, signal, aliases, first, good, bad, healed, first_cycle, healed_cycle, at }
        };
        results.into_iter().zip(named).map(difference).collect()
    }
}
