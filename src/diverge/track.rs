//! One signal's history in both runs, and the intervals in which they differ.

use std::ops::Range;

use rayon::prelude::*;

use super::{BAD, GOOD, MatchId, Pair, Verdict};
use crate::input::Progress;
use crate::wave::{Trace, WaveError};

/// Times are in the pair's common ticks. Each trace runs to the end of its own file.
#[derive(Clone, Debug)]
pub struct Track {
    pub good: Trace,
    pub bad: Trace,
    /// One that is still open at the end runs to `compared_until + 1`.
    pub intervals: Vec<Range<u64>>,
}

impl Pair {
    /// The tracks of `ids`, from one pass over each file.
    pub fn tracks(&self, ids: &[MatchId], progress: &Progress) -> Result<Vec<Track>, WaveError> {
        let traces = |side: usize| {
            let signals: Vec<_> = ids.iter().map(|&id| self.signals(id)[side]).collect();
            self.waves[side].scaled_traces(&signals, self.scales[side], progress)
        };
        let (good, bad) = rayon::join(|| traces(GOOD), || traces(BAD));
        let track = |(good, bad)| Track { intervals: intervals([&good, &bad], self.horizon()), good, bad };
        Ok(good?.into_par_iter().zip(bad?).map(track).collect())
    }
}

fn intervals(traces: [&Trace; 2], horizon: u64) -> Vec<Range<u64>> {
    let (mut intervals, mut open_since) = (Vec::new(), None);
    let mut passed = [0, 0];
    loop {
        let next = [GOOD, BAD].map(|side| traces[side].times().get(passed[side]).copied().unwrap_or(u64::MAX));
        let time = next[GOOD].min(next[BAD]);
        if time >= horizon {
            intervals.extend(open_since.map(|start| start..horizon));
            return intervals;
        }
        let [good, bad] = [GOOD, BAD].map(|side| {
            passed[side] += usize::from(next[side] == time);
            traces[side].packed(passed[side].checked_sub(1))
        });
        match Verdict::of(good, bad) {
            Verdict::Differs => _ = open_since.get_or_insert(time),
            Verdict::Same => intervals.extend(open_since.take().map(|start| start..time)),
            Verdict::Unrecorded | Verdict::OneSided => {}
        }
    }
}
