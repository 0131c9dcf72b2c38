//! One signal's history in both runs, and the intervals in which they differ.

use std::ops::Range;

use rayon::prelude::*;

use super::tracker::{DifferenceTracker, SampleTime};
use super::{Alignment, BAD, GOOD, MatchId, Pair};
use crate::io::Progress;
use crate::wave::{Trace, WaveError};

/// Times are in the pair's common ticks, with the good run moved by any offset. Each trace runs to the end of its own
/// file.
#[derive(Clone, Debug)]
pub struct Track {
    pub good: Trace,
    pub bad: Trace,
    /// The intervals that count under the policy. One that is still open at the end runs to `compared_until + 1`.
    pub intervals: Vec<Range<u64>>,
}

impl Pair {
    /// The tracks of `ids`, from one pass over each file.
    pub fn tracks(&self, ids: &[MatchId], progress: &Progress) -> Result<Vec<Track>, WaveError> {
        self.tracks_along(ids, &Alignment::default(), progress)
    }

    /// Like [`Pair::tracks`], with the good run realigned after each drift.
    pub(crate) fn tracks_along(
        &self,
        ids: &[MatchId],
        drifts: &Alignment,
        progress: &Progress,
    ) -> Result<Vec<Track>, WaveError> {
        let sampling = self.terms.sampling.filter(|_| !ids.is_empty());
        let traces = |side: usize| {
            let clock = sampling.map(|(clock, _)| clock).filter(|_| side == BAD);
            let signals: Vec<_> = ids.iter().map(|&id| self.signals(id)[side]).chain(clock).collect();
            self.waves[side].scaled_traces(&signals, self.scales[side], progress)
        };
        let (good, bad) = rayon::join(|| traces(GOOD), || traces(BAD));
        let (good, mut bad) = (good?, bad?);
        let edges = sampling.and_then(|(_, edge)| Some(edge.times_in(&bad.pop()?))).unwrap_or_default();
        let track = |(good, bad): (Trace, Trace)| {
            let good = if self.terms.offset == 0 { good } else { good.retimed(|time| self.terms.shifted(time)) };
            let track = Track { intervals: self.intervals([&good, &bad], &edges, self.horizon()), good, bad };
            if drifts.0.is_empty() {
                return track;
            }
            let (good, bad) = (drifts.moved(&track, self.horizon()), track.bad);
            let horizon = self.horizon().min(drifts.bad_time_at_end(self.end_times()[GOOD]).saturating_add(1));
            Track { intervals: self.intervals([&good, &bad], &edges, horizon), good, bad }
        };
        Ok(good.into_par_iter().zip(bad).map(track).collect())
    }

    /// The intervals in which each of `traces` differs. They were worked out from tracks along the same `drifts`.
    pub(crate) fn intervals_along(
        &self,
        traces: &[[&Trace; 2]],
        drifts: &Alignment,
        progress: &Progress,
    ) -> Result<Vec<Vec<Range<u64>>>, WaveError> {
        let edges = match self.terms.sampling.filter(|_| !traces.is_empty()) {
            Some((clock, edge)) => edge.times_in(&self.bad().scaled_traces(&[clock], self.scales[BAD], progress)?[0]),
            None => Vec::new(),
        };
        let horizon = self.horizon().min(drifts.bad_time_at_end(self.end_times()[GOOD]).saturating_add(1));
        Ok(traces.par_iter().map(|&traces| self.intervals(traces, &edges, horizon)).collect())
    }

    pub(super) fn intervals(&self, traces: [&Trace; 2], edges: &[u64], horizon: u64) -> Vec<Range<u64>> {
        // Most busy signals, such as clocks, are the same in both runs.
        if traces[GOOD] == traces[BAD] {
            return Vec::new();
        }
        let terms = &self.terms;
        let instant = |time, latest| {
            let edge = edges[..edges.partition_point(|&edge| edge <= latest)].last();
            SampleTime { time, edge: edge.copied().unwrap_or(0), cycle: None }
        };
        let (mut intervals, mut tracker, mut time) = (Vec::new(), DifferenceTracker::default(), terms.from);
        let mut passed = traces.map(|trace| trace.times().partition_point(|&change| change <= time));
        while time < horizon {
            let values = [GOOD, BAD].map(|side| traces[side].packed(passed[side].checked_sub(1)));
            intervals.extend(tracker.note(terms, instant(time, time), terms.value_match(values, time), values));
            let next = [GOOD, BAD].map(|side| traces[side].times().get(passed[side]).copied().unwrap_or(u64::MAX));
            time = next[GOOD].min(next[BAD]).min(terms.next_full_check(time));
            passed = [GOOD, BAD].map(|side| passed[side] + usize::from(next[side] == time));
        }
        intervals.extend(tracker.finish(instant(horizon, horizon.saturating_sub(1))));
        intervals
    }
}
