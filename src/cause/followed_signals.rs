//! Chooses the signals and the times that the ranking follows, and reads them.
//!
//! A cause shows itself where signals start to differ after a quiet time, however long before the failure that is. So
//! whatever has to be left out, those times and the failure are kept.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::binding::PairBinding;
use crate::base::text::counted;
use crate::base::time::time_text;
use crate::compare::{Comparison, Difference, ExcerptRange, MainClock, MatchId, Pair, TrackExcerpt};
use crate::io::Progress;
use crate::wave::WaveError;

const MAX_NETS: usize = 5_000;
/// Some signals that do not differ are read too. The fan-in is needed to evaluate the RTL's conditions, and a sample of
/// the rest tells a drift of the whole run from a few counters that lag.
const MAX_FAN_IN: usize = 20_000;
const SAMPLED_SIGNALS: usize = 64;
const MAX_CHANGES: usize = 2_000_000;
const MAX_ANCHORS: usize = 64;
/// Without the RTL, reading starts this many cycles before the first difference.
const LEAD_IN_CYCLES: u64 = 64;

pub struct FollowedSignals {
    pub excerpt: TrackExcerpt,
    /// The track of each name of a differing net.
    pub track_of: FxHashMap<MatchId, usize>,
    /// For the rest of their fan-in, an index into the excerpt's `bad_only`.
    pub trace_of: FxHashMap<MatchId, usize>,
    /// The first difference of each name that differs before the failure and is not followed.
    pub unfollowed: FxHashMap<MatchId, u64>,
    /// The failure, and the times at which signals start to differ after the longest quiet, in order.
    pub anchors: Vec<u64>,
    pub notes: Vec<String>,
}

impl FollowedSignals {
    pub fn read(
        pair: &Pair,
        comparison: &Comparison,
        failure: u64,
        binding: Option<&PairBinding>,
        clock: Option<MainClock>,
        progress: &Progress,
    ) -> Result<FollowedSignals, WaveError> {
        let early = &comparison.differences[..comparison.differences.partition_point(|each| each.first <= failure)];
        let anchors = anchors(early, failure.min(comparison.compared_until));
        let (followed, left_out) = earliest_of_each_burst(early, &anchors, MAX_NETS);
        let names = |difference: &Difference| {
            let parts = binding.map(|binding| binding.parts(difference)).unwrap_or_default();
            parts.into_iter().map(|(id, _)| id).chain([difference.id])
        };
        let mut track_of = FxHashMap::default();
        for (track, difference) in followed.iter().enumerate() {
            track_of.extend(names(difference).map(|id| (id, track)));
        }
        let unfollowed = left_out.iter().flat_map(|each| names(each).map(|id| (id, each.first))).collect();

        // Names of one net share a trace.
        let (mut bad_only, mut trace_of, mut by_nets) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        if let Some(binding) = binding {
            let (fan_in, _) = binding.dumped_fan_in(followed.iter().filter_map(|each| Some(binding.source(each)?.1)));
            for id in fan_in.into_iter().filter(|id| !track_of.contains_key(id)).take(MAX_FAN_IN) {
                let trace = by_nets.entry(pair.bad().hierarchy().parts(pair.bad_signal(id))).or_insert_with(|| {
                    bad_only.push(id);
                    bad_only.len() - 1
                });
                trace_of.insert(id, *trace);
            }
        }
        let mut ids: Vec<_> = followed.iter().map(|difference| difference.id).collect();
        let sample = pair.ids().step_by(pair.signal_count().div_ceil(SAMPLED_SIGNALS));
        ids.extend(sample.filter(|id| !track_of.contains_key(id)));

        // Some of a fan-in last changed at reset, so starting later would save nothing.
        let start = match (early.first(), clock, binding) {
            (Some(earliest), Some(clock), None) => {
                earliest.first.saturating_sub(clock.period.saturating_mul(LEAD_IN_CYCLES))
            }
            (Some(earliest), None, None) => earliest.first - earliest.first.div_ceil(LEAD_IN_CYCLES),
            _ => 0,
        };
        // If the bad run is early, some of the good run is needed after the time of the failure.
        let (end, witnesses) = (failure.saturating_mul(2).saturating_add(1), ids.len() - followed.len());
        let range = ExcerptRange { start, end, witnesses, anchors: &anchors, changes: MAX_CHANGES };
        let excerpt = pair.excerpt(&ids, &bad_only, range, progress)?;

        let mut notes = Vec::new();
        if !left_out.is_empty() {
            notes.push(format!(
                "To limit memory, {} of the {} were followed: the first of each group that diverged together.",
                counted(followed.len(), "signal"),
                counted(early.len(), "difference"),
            ));
        }
        let last = anchors[anchors.len() - 1];
        if let Some(latest) =
            excerpt.omitted.0.iter().rfind(|omitted| anchors[0] < omitted.start && omitted.end <= last)
        {
            let next = anchors[anchors.partition_point(|&anchor| anchor < latest.end)];
            notes.push(format!(
                "To limit memory, differences were followed within {} of the failure and of where new ones start.",
                time_text(pair.timescale(), next - latest.end)
            ));
        }
        Ok(FollowedSignals { excerpt, track_of, trace_of, unfollowed, anchors, notes })
    }

    /// Whether two differing names were seen to take different values.
    pub fn tells_apart(&self, one: MatchId, other: MatchId) -> bool {
        let [one, other] = [one, other].map(|id| self.track_of.get(&id).map(|&track| &self.excerpt.tracks[track]));
        one.zip(other).is_some_and(|(one, other)| one.good != other.good || one.bad != other.bad)
    }
}

/// `differences` start by `last`, and are in that order.
fn anchors(differences: &[Difference], last: u64) -> Vec<u64> {
    let after_quiet = differences.windows(2).map(|two| (Reverse(two[1].first - two[0].first), two[1].first));
    let mut onsets: Vec<_> = after_quiet.filter(|&(quiet, _)| quiet.0 > 0).collect();
    onsets.sort_unstable();
    let chosen = onsets.into_iter().take(MAX_ANCHORS - 2).map(|(_, time)| time);
    let mut anchors: Vec<_> = chosen.chain(differences.first().map(|each| each.first)).chain([last]).collect();
    anchors.sort_unstable();
    anchors.dedup();
    anchors
}

/// Splits `differences` into `most` to follow, and the rest. A burst runs from one anchor to the next, and each gets the
/// same share, so that early noise cannot crowd out a late cause.
fn earliest_of_each_burst<'a>(
    differences: &'a [Difference],
    anchors: &[u64],
    most: usize,
) -> (Vec<&'a Difference>, Vec<&'a Difference>) {
    let burst = |difference: &Difference| anchors.partition_point(|&anchor| anchor <= difference.first);
    let bursts: Vec<_> = differences.chunk_by(|one, other| burst(one) == burst(other)).collect();
    let share = equal_share(bursts.iter().map(|burst| burst.len()).collect(), most);
    let (followed, left_out): (Vec<_>, Vec<_>) = bursts.iter().map(|all| all.split_at(share.min(all.len()))).unzip();
    (followed.into_iter().flatten().collect(), left_out.into_iter().flatten().collect())
}

/// The most that each may have of `total`, if those whose `needs` are less leave the rest to the others.
pub fn equal_share(mut needs: Vec<usize>, mut total: usize) -> usize {
    needs.sort_unstable();
    for (served, &need) in needs.iter().enumerate() {
        let share = total / (needs.len() - served);
        if need > share {
            return share;
        }
        total -= need;
    }
    usize::MAX
}
