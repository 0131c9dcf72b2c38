//! Reads the tracks of many signals in bounded memory. If they do not fit, what lies furthest from the times that matter
//! is left out.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use super::{BAD, GOOD, MatchId, Pair, Track};
use crate::io::Progress;
use crate::wave::{SignalId, Trace, WaveError};

/// A value of this many bits takes about the memory of one more change.
const BITS_PER_CHANGE: u32 = 128;

#[derive(Clone, Copy)]
pub struct ExcerptRange<'a> {
    /// Nothing before this time is needed.
    pub start: u64,
    /// Nothing from this time on is needed.
    pub end: u64,
    /// This many signals at the end of the list are needed only from their first change after `start`.
    pub witnesses: usize,
    /// The times that matter most, in order. The same length of time is kept on both sides of each.
    pub anchors: &'a [u64],
    /// The budget of value changes for each run.
    pub changes: usize,
}

pub struct TrackExcerpt {
    pub tracks: Vec<Track>,
    /// The traces that were asked for of the bad run alone.
    pub bad_only: Vec<Trace>,
    /// What was read of the good and the bad run.
    pub spans: [Range<u64>; 2],
    /// The parts of the span that did not fit. There the traces hold stale values, and the tracks have no intervals.
    pub omitted: OmittedTimes,
    /// The clock's edges, if the comparison is sampled on them.
    pub(super) edges: Vec<u64>,
}

impl TrackExcerpt {
    /// What was read of both runs.
    pub fn span(&self) -> Range<u64> {
        let [good, bad] = &self.spans;
        good.start.max(bad.start)..good.end.min(bad.end)
    }
}

/// Intervals in time order that do not touch.
#[derive(Clone, Debug, Default)]
pub struct OmittedTimes(pub Vec<Range<u64>>);

impl OmittedTimes {
    /// The times that are at least `reach` from every anchor.
    fn beyond(reach: u64, anchors: &[u64]) -> OmittedTimes {
        let starts = [0].into_iter().chain(anchors.iter().map(|anchor| anchor.saturating_add(reach)));
        let ends = anchors.iter().map(|anchor| anchor.saturating_add(1).saturating_sub(reach)).chain([u64::MAX]);
        OmittedTimes::union(starts.zip(ends).map(|(start, end)| start..end).collect())
    }

    pub(super) fn union(mut intervals: Vec<Range<u64>>) -> OmittedTimes {
        intervals.retain(|interval| !interval.is_empty());
        intervals.sort_unstable_by_key(|interval| interval.start);
        intervals.dedup_by(|later, kept| {
            let touches = later.start <= kept.end;
            if touches {
                kept.end = kept.end.max(later.end);
            }
            touches
        });
        OmittedTimes(intervals)
    }

    /// The intervals that end after `time`.
    fn after(&self, time: u64) -> &[Range<u64>] {
        &self.0[self.0.partition_point(|interval| interval.end <= time)..]
    }

    /// The interval that holds `time`.
    pub fn at(&self, time: u64) -> Option<&Range<u64>> {
        self.after(time).first().filter(|interval| interval.start <= time)
    }

    /// The parts of `whole` that were not omitted.
    pub(crate) fn kept_of(&self, whole: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let within = self.after(whole.start).iter().take_while(move |interval| interval.start < whole.end);
        let starts = [whole.start].into_iter().chain(within.clone().map(|interval| interval.end));
        let ends = within.map(|interval| interval.start).chain([whole.end]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|part| !part.is_empty())
    }

    /// Of a trace's changes within each interval only the last is kept, so that its values are right outside them.
    /// The trace's times are `offset` behind.
    fn thin(&self, trace: &mut Trace, offset: i64) {
        let whole = std::mem::replace(trace, Trace::new(trace.width()));
        let (times, mut index) = (whole.times(), 0);
        while let Some(time) = times.get(index) {
            if let Some(interval) = self.at(time.saturating_add_signed(offset)) {
                index = times.partition_point(|time| time.saturating_add_signed(offset) < interval.end) - 1;
            }
            trace.note(times[index], whole.packed(Some(index)));
            index += 1;
        }
    }
}

/// How far `time` is from the nearest of `anchors`, which are in order.
pub(crate) fn distance_to(anchors: &[u64], time: u64) -> u64 {
    let next = anchors.partition_point(|&anchor| anchor < time);
    let nearest = anchors[next.saturating_sub(1)..].iter().take(2);
    nearest.map(|anchor| anchor.abs_diff(time)).min().unwrap_or(u64::MAX)
}

/// One run's traces, in the bad run's time.
struct RunExcerpt {
    traces: Vec<Trace>,
    span: Range<u64>,
    /// If they did not fit, they are complete only this near to an anchor.
    reach: Option<u64>,
}

impl Pair {
    /// Reads `ids` from both runs and `bad_only` from the bad run, in one pass over each.
    pub fn excerpt(
        &self,
        ids: &[MatchId],
        bad_only: &[MatchId],
        range: ExcerptRange,
        progress: &Progress,
    ) -> Result<TrackExcerpt, WaveError> {
        let read = |side: usize| {
            let mut signals: Vec<_> = ids.iter().map(|&id| self.signals(id)[side]).collect();
            if side == BAD {
                signals.extend(bad_only.iter().map(|&id| self.bad_signal(id)));
                signals.extend(self.terms.sampling.map(|(clock, _)| clock));
            }
            self.run_excerpt(side, &signals, ids.len().saturating_sub(range.witnesses)..ids.len(), range, progress)
        };
        let (good, bad) = rayon::join(|| read(GOOD), || read(BAD));
        let (good, mut bad) = (good?, bad?);
        let edges = self.terms.sampling.and_then(|(_, edge)| Some(edge.times_in(&bad.traces.pop()?)));
        let reach = good.reach.into_iter().chain(bad.reach).min();
        let mut excerpt = TrackExcerpt {
            tracks: Vec::new(),
            bad_only: bad.traces.split_off(ids.len()),
            spans: [good.span, bad.span],
            omitted: reach.map(|reach| OmittedTimes::beyond(reach, range.anchors)).unwrap_or_default(),
            edges: edges.unwrap_or_default(),
        };
        let both = good.traces.into_par_iter().zip(bad.traces);
        excerpt.tracks = both.map(|(good, bad)| self.track_in(&excerpt, good, bad)).collect();
        Ok(excerpt)
    }

    pub(super) fn track_in(&self, excerpt: &TrackExcerpt, good: Trace, bad: Trace) -> Track {
        let span = excerpt.span();
        let all = self.intervals([&good, &bad], &excerpt.edges, span.end).into_iter();
        let kept = all.flat_map(|each| excerpt.omitted.kept_of(each.start.max(span.start)..each.end));
        Track { intervals: kept.collect(), good, bad }
    }

    fn run_excerpt(
        &self,
        side: usize,
        signals: &[SignalId],
        optional: Range<usize>,
        range: ExcerptRange,
        progress: &Progress,
    ) -> Result<RunExcerpt, WaveError> {
        let wave = &self.waves[side];
        let mut traces: Vec<_> = signals.iter().map(|&signal| Trace::new(wave.width(signal))).collect();
        let end = range.end.min(self.end_times()[side] + u64::from(wave.truncation().is_none()));
        let span = range.start..end.min(self.terms.to.map_or(u64::MAX, |to| to.saturating_add(1)));
        let offset = if side == GOOD { self.terms.offset } else { 0 };
        let start = range.start.saturating_add_signed(-offset);
        let (mut budget, mut step) = (ChangeBudget::of(range.changes), None);
        wave.watch_from(start, optional, signals, self.scales[side], progress, |index, own_time, value| {
            let time = own_time.saturating_add_signed(offset);
            if time >= span.end {
                return ControlFlow::Break(());
            }
            if step.replace(time) != Some(time) {
                if let Some(reach) = budget.make_room() {
                    let omitted = OmittedTimes::beyond(reach, range.anchors);
                    traces.iter_mut().for_each(|trace| omitted.thin(trace, offset));
                }
                budget.move_to(distance_to(range.anchors, time));
            }
            let trace = &mut traces[index];
            let before = trace.times().len();
            trace.note(own_time, value);
            if trace.times().len() > before.max(1) {
                budget.spend(1 + (trace.width() / BITS_PER_CHANGE) as usize);
            }
            ControlFlow::Continue(())
        })?;
        if offset != 0 {
            traces.iter_mut().for_each(|trace| *trace = trace.retimed(|time| self.terms.shifted(time)));
        }
        Ok(RunExcerpt { traces, span, reach: budget.reach })
    }
}

/// Counts the changes that are held, by their distance from an anchor.
struct ChangeBudget {
    most: usize,
    held: usize,
    /// Item N counts the changes whose distance has N binary digits.
    by_distance: [usize; u64::BITS as usize + 1],
    digits: usize,
    reach: Option<u64>,
}

impl ChangeBudget {
    fn of(most: usize) -> ChangeBudget {
        ChangeBudget { most, held: 0, by_distance: [0; _], digits: 0, reach: None }
    }

    fn move_to(&mut self, distance: u64) {
        self.digits = (u64::BITS - distance.leading_zeros()) as usize;
    }

    fn spend(&mut self, changes: usize) {
        self.held += changes;
        self.by_distance[self.digits] += changes;
    }

    /// If too much is held, returns the distance from which changes must go. That frees a quarter of the budget, so that
    /// it is seldom needed.
    fn make_room(&mut self) -> Option<u64> {
        if self.held <= self.most {
            return None;
        }
        let (room, mut digits) = (self.most / 4 * 3, self.reach.map_or(u64::BITS - 1, u64::ilog2) as usize);
        let within = |digits: usize| self.by_distance[..=digits].iter().sum::<usize>();
        while digits > 0 && within(digits) > room {
            digits -= 1;
        }
        (self.held, self.reach) = (within(digits).min(room), Some(1 << digits));
        self.reach
    }
}
