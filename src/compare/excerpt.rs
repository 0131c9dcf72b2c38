//! Reads the tracks of many signals in bounded memory, over as long an interval around one time as the budget allows.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use super::{BAD, GOOD, MatchId, Pair, Track};
use crate::io::Progress;
use crate::wave::{SignalId, Trace, WaveError};

/// Files up to this size are cheap to read again.
const SMALL_BYTES: u64 = 4 << 20;
/// A value of this many bits takes about the memory of one more change.
const BITS_PER_CHANGE: u32 = 128;

#[derive(Clone, Copy)]
pub struct ExcerptRange {
    /// Nothing before this time is needed.
    pub start: u64,
    /// This many signals at the end of the list are needed only from their first change after `start`.
    pub witnesses: usize,
    /// Up to half the budget goes to what lies just before this time.
    pub anchor: u64,
    /// Nothing from this time on is needed.
    pub end: u64,
    /// The budget of value changes for each run.
    pub changes: usize,
}

pub struct TrackExcerpt {
    pub tracks: Vec<Track>,
    /// Where the good and the bad run's traces are complete.
    pub spans: [Range<u64>; 2],
    /// The clock's edges, if the comparison is sampled on them.
    pub(super) edges: Vec<u64>,
}

impl TrackExcerpt {
    /// Where both runs' traces are complete.
    pub fn span(&self) -> Range<u64> {
        let [good, bad] = &self.spans;
        good.start.max(bad.start)..good.end.min(bad.end)
    }
}

impl Pair {
    /// Whether one more pass over the files takes too little time to notice.
    pub(crate) fn is_small(&self) -> bool {
        self.waves.iter().all(|wave| wave.size() <= SMALL_BYTES)
    }

    pub fn excerpt(
        &self,
        ids: &[MatchId],
        reach: ExcerptRange,
        progress: &Progress,
    ) -> Result<TrackExcerpt, WaveError> {
        let read = |side: usize| {
            let clock = self.terms.sampling.map(|(clock, _)| clock).filter(|_| side == BAD);
            let signals: Vec<_> = ids.iter().map(|&id| self.signals(id)[side]).chain(clock).collect();
            self.bounded_traces(side, &signals, ids.len().saturating_sub(reach.witnesses)..ids.len(), reach, progress)
        };
        let (good, bad) = rayon::join(|| read(GOOD), || read(BAD));
        let ((good, good_span), (mut bad, bad_span)) = (good?, bad?);
        let edges = self.terms.sampling.and_then(|(_, edge)| Some(edge.times_in(&bad.pop()?))).unwrap_or_default();
        let mut excerpt = TrackExcerpt { tracks: Vec::new(), spans: [good_span, bad_span], edges };
        excerpt.tracks = good.into_par_iter().zip(bad).map(|(good, bad)| self.track_in(&excerpt, good, bad)).collect();
        Ok(excerpt)
    }

    pub(super) fn track_in(&self, excerpt: &TrackExcerpt, good: Trace, bad: Trace) -> Track {
        let span = excerpt.span();
        let all = self.intervals([&good, &bad], &excerpt.edges, span.end).into_iter();
        let clipped = all.map(|each| each.start.max(span.start)..each.end).filter(|each| !each.is_empty());
        Track { intervals: clipped.collect(), good, bad }
    }

    /// Reads one run's traces within the budget, in the bad run's time. Also returns where they are complete.
    pub(super) fn bounded_traces(
        &self,
        side: usize,
        signals: &[SignalId],
        optional: Range<usize>,
        reach: ExcerptRange,
        progress: &Progress,
    ) -> Result<(Vec<Trace>, Range<u64>), WaveError> {
        let wave = &self.waves[side];
        let mut traces: Vec<_> = signals.iter().map(|&signal| Trace::new(wave.width(signal))).collect();
        let cost =
            |trace: &Trace| trace.times().len().saturating_sub(1) * (1 + trace.width() / BITS_PER_CHANGE) as usize;
        let mut span = reach.start..reach.end.min(self.end_times()[side] + u64::from(wave.truncation().is_none()));
        span.end = span.end.min(self.terms.to.map_or(u64::MAX, |to| to.saturating_add(1)));
        let (offset, mut spent) = (if side == GOOD { self.terms.offset } else { 0 }, 0);
        let start = reach.start.saturating_add_signed(-offset);
        let mut later_start = None;
        wave.watch_from(start, optional.clone(), signals, self.scales[side], progress, |index, own_time, value| {
            let time = own_time.saturating_add_signed(offset);
            if time >= span.end || spent > reach.changes {
                span.end = span.end.min(time);
                return ControlFlow::Break(());
            }
            // If half the budget is spent long before the anchor, reading starts again closer to it.
            if spent > reach.changes / 2
                && span.start < time
                && reach.anchor.saturating_sub(time) / 4 > time - span.start
            {
                later_start = Some(reach.anchor - (time - span.start) * 3 / 2);
                return ControlFlow::Break(());
            }
            while time < reach.anchor && spent > reach.changes / 2 && span.start < time {
                span.start += (time - span.start).div_ceil(3);
                for trace in &mut traces {
                    let whole = std::mem::replace(trace, Trace::new(trace.width()));
                    copy_interval(&whole, span.start.saturating_add_signed(-offset)..u64::MAX, 0, trace);
                }
                spent = traces.iter().map(cost).sum();
            }
            spent -= cost(&traces[index]);
            traces[index].note(own_time, value);
            spent += cost(&traces[index]);
            ControlFlow::Continue(())
        })?;
        if let Some(start) = later_start {
            drop(traces);
            return self.bounded_traces(side, signals, optional, ExcerptRange { start, ..reach }, progress);
        }
        if offset != 0 {
            traces.iter_mut().for_each(|trace| *trace = trace.retimed(|time| self.terms.shifted(time)));
        }
        Ok((traces, span))
    }
}

/// Appends what `from` holds `delay` ticks before each time of `interval`.
pub(super) fn copy_interval(from: &Trace, interval: Range<u64>, delay: i64, to: &mut Trace) {
    let in_force = from.index_at(interval.start.saturating_add_signed(-delay));
    for (index, time) in from.times().iter().enumerate().skip(in_force.unwrap_or(0)) {
        let time = time.saturating_add_signed(delay).max(interval.start);
        if time >= interval.end {
            break;
        }
        to.note(time, from.packed(Some(index)));
    }
}
