//! Finds where the bad run gains or loses whole cycles against the good one, and realigns the good run.
//!
//! Two intervals are similar if the same signals change to the same values at the same times. Where they stop being
//! similar, the bad run's changes vote for the delay at which the good run has them.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BAD, GOOD, OmittedTimes, Pair, Track, TrackExcerpt};
use crate::base::text::counted;
use crate::io::{Cancelled, Progress};
use crate::wave::Trace;

/// An interval is judged on this many times at which something changes. At the end of the run, a third as many will do.
const MOMENTS: usize = 24;
const MIN_SIMILARITY: f32 = 0.72;
/// How much better a new delay must fit than the old one.
const MIN_GAIN: f32 = 0.25;
/// The search uses this many tracks from the start of the list, and as many of the rest. A drift moves most of them.
const TRACKS: usize = 512;
const VOTERS: usize = 96;
/// How many changes of its signal a voter looks through in each direction.
const VOTER_REACH: usize = 192;
const DELAYS_TRIED: usize = 6;
/// The start of a drift is searched for backwards from where the new delay fits. A mismatch weighs as much as this many
/// matches, and the search ends when the matches lead by `CLEAR_LEAD`.
const MATCHES_PER_MISMATCH: i64 = 3;
const CLEAR_LEAD: i64 = 400;
/// The most intervals that are skipped at once while no delay fits.
const LONGEST_STRIDE: usize = 8;
/// The stride grows by one step each time that this many searches have failed.
const MISSES_PER_MOMENT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Drift {
    /// When the runs fall out of step, in the bad run's time.
    pub time: u64,
    /// The cycles gained or lost. It is positive when the bad run is late.
    pub cycles: i64,
    /// The sum of `cycles` over this drift and all earlier ones.
    pub total_cycles: i64,
    /// When the runs are in step again at the new delay, in the bad run's time.
    pub rejoined: u64,
    /// The new delay, in ticks.
    #[serde(skip)]
    delay: i64,
}

impl Drift {
    /// Describes the drift, as in `3 cycles late`, or for a later one `1 cycle early (2 late in all)`.
    pub fn words(&self) -> String {
        let way = |cycles: i64| if cycles < 0 { "early" } else { "late" };
        let own = format!("{} {}", counted(self.cycles.unsigned_abs() as usize, "cycle"), way(self.cycles));
        match self.total_cycles {
            total if total == self.cycles => own,
            0 => format!("{own} (back in step)"),
            total => format!("{own} ({} {} in all)", total.unsigned_abs(), way(total)),
        }
    }
}

/// The drifts of a pair, in time order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignment(pub Vec<Drift>);

impl Alignment {
    /// The drift whose runs are still out of step at `time`.
    pub(crate) fn slipping_at(&self, time: u64) -> Option<&Drift> {
        self.0.get(self.0.partition_point(|drift| drift.rejoined <= time)).filter(|drift| drift.time <= time)
    }

    /// Each interval of the bad run with its delay.
    fn intervals(&self) -> impl Iterator<Item = (Range<u64>, i64)> {
        let starts = [(0, 0)].into_iter().chain(self.0.iter().map(|drift| (drift.rejoined, drift.delay)));
        let ends = self.0.iter().map(|drift| drift.rejoined).chain([u64::MAX]);
        starts.zip(ends).map(|((start, delay), end)| (start..end, delay))
    }

    /// The good trace in the bad run's time. `track` was compared as it is until `unaligned_end`.
    pub(super) fn moved(&self, track: &Track, unaligned_end: u64) -> Trace {
        let mut good = Trace::new(track.good.width());
        for (interval, delay) in self.intervals() {
            // A signal such as a timer does not drift with the rest, and matches without realignment.
            let next = track.intervals.get(track.intervals.partition_point(|each| each.end <= interval.start));
            match next.is_some_and(|next| next.start < interval.end) || interval.start >= unaligned_end {
                true => copy_interval(&track.good, interval, delay, &mut good),
                false => copy_interval(&track.bad, interval, 0, &mut good),
            }
        }
        good
    }

    /// Adds where the times that were omitted of the good run come to lie.
    fn omitted_in_either(&self, omitted: &OmittedTimes) -> OmittedTimes {
        let mut all = omitted.0.clone();
        for (interval, delay) in self.intervals() {
            let moved = |time: u64| time.saturating_add_signed(delay).max(interval.start).min(interval.end);
            all.extend(omitted.0.iter().map(|each| moved(each.start)..moved(each.end)));
        }
        OmittedTimes::union(all)
    }

    /// A time of the good run after the last drift, in the bad run's time.
    pub(crate) fn bad_time_at_end(&self, good_time: u64) -> u64 {
        good_time.saturating_add_signed(self.0.last().map_or(0, |drift| drift.delay))
    }
}

/// Appends what `from` holds `delay` ticks before each time of `interval`.
fn copy_interval(from: &Trace, interval: Range<u64>, delay: i64, to: &mut Trace) {
    let in_force = from.index_at(interval.start.saturating_add_signed(-delay));
    for (index, time) in from.times().iter().enumerate().skip(in_force.unwrap_or(0)) {
        let time = time.saturating_add_signed(delay).max(interval.start);
        if time >= interval.end {
            break;
        }
        to.note(time, from.packed(Some(index)));
    }
}

impl Pair {
    /// Finds the drifts that start by `until`, and moves each good trace into the bad run's time.
    pub(crate) fn realign(
        &self,
        excerpt: &mut TrackExcerpt,
        period: u64,
        until: u64,
        progress: &Progress,
    ) -> Result<Alignment, Cancelled> {
        let alignment = DriftSearch::new(excerpt, period).drifts(until, progress)?;
        let Some(last) = alignment.0.last() else { return Ok(alignment) };
        let unaligned_end = excerpt.span().end;
        excerpt.spans[GOOD].end = excerpt.spans[GOOD].end.saturating_add_signed(last.delay);
        excerpt.omitted = alignment.omitted_in_either(&excerpt.omitted);
        let tracks = std::mem::take(&mut excerpt.tracks)
            .into_par_iter()
            .map(|track| self.track_in(excerpt, alignment.moved(&track, unaligned_end), track.bad));
        excerpt.tracks = tracks.collect();
        Ok(alignment)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TrackChange {
    time: u64,
    track: u32,
    index: u32,
}

struct DriftSearch<'a> {
    tracks: &'a [Track],
    /// The changes of each run, in time order.
    changes: [Vec<TrackChange>; 2],
    good_end: u64,
    period: u64,
}

impl<'a> DriftSearch<'a> {
    fn new(excerpt: &'a TrackExcerpt, period: u64) -> DriftSearch<'a> {
        // A clock looks the same at any delay, so it is left out.
        let is_clock = |track: &Track| {
            let quick = track.bad.times().windows(2).filter(|pair| pair[1] - pair[0] < period).count();
            track.bad.width() == 1 && quick * 4 > track.bad.times().len() * 3
        };
        let all = (0..).zip(&excerpt.tracks);
        let rest =
            all.clone().skip(TRACKS).step_by(excerpt.tracks.len().saturating_sub(TRACKS).div_ceil(TRACKS).max(1));
        let informative: Vec<_> = all.take(TRACKS).chain(rest).filter(|(_, track)| !is_clock(track)).collect();
        let changes = [GOOD, BAD].map(|side| {
            let of_track = |&(number, track): &(u32, &'a Track)| {
                let times = (0..).zip([&track.good, &track.bad][side].times()).skip(1);
                let kept = times.filter(|(_, time)| excerpt.omitted.at(**time).is_none());
                kept.map(move |(index, &time)| TrackChange { time, track: number, index })
            };
            let mut changes: Vec<_> = informative.iter().flat_map(of_track).collect();
            changes.par_sort_unstable();
            changes
        });
        DriftSearch { tracks: &excerpt.tracks, changes, good_end: excerpt.spans[GOOD].end, period }
    }

    fn drifts(&self, until: u64, progress: &Progress) -> Result<Alignment, Cancelled> {
        let moments: Vec<_> = self.changes[BAD].chunk_by(|a, b| a.time == b.time).map(|all| all[0].time).collect();
        let (mut drifts, mut next, mut misses) = (Vec::<Drift>::new(), 0, 0);
        let last = moments.partition_point(|&time| time <= until);
        loop {
            progress.check()?;
            let (floor, delay) = drifts.last().map_or((0, 0), |last| (last.rejoined, last.delay));
            let ahead = &moments[next.min(moments.len())..(next + MOMENTS).min(moments.len())];
            if ahead.len() < MOMENTS / 3 || ahead[0] > until {
                return Ok(Alignment(drifts));
            }
            let interval = ahead[0]..ahead[ahead.len() - 1] + 1;
            let fit = self.similarity(&interval, delay);
            let better = (fit < 1.0 - MIN_GAIN).then(|| self.better_delay(&interval, delay, fit)).flatten();
            let middle = ahead[ahead.len() / 2];
            match better.and_then(|better| self.slip(floor, middle..interval.end, [delay, better])) {
                Some(drift) => {
                    next = moments.partition_point(|&time| time < drift.rejoined).max(next + 1);
                    drifts.extend((drift.time <= until).then_some(drift));
                    misses = 0;
                }
                None => {
                    // If no delay has fitted many times, the runs simply differ, and the search speeds up. A drift that
                    // is found late is still traced back to its start.
                    misses += usize::from(fit < 1.0 - MIN_GAIN);
                    let stride = (misses / MISSES_PER_MOMENT).min(LONGEST_STRIDE * MOMENTS);
                    next += stride.min(last.saturating_sub(next) / 4).max(MOMENTS / 6);
                }
            }
        }
    }

    /// A run's changes within an interval of the bad run's time.
    fn within(&self, side: usize, interval: &Range<u64>, delay: i64) -> &[TrackChange] {
        let own = |time: u64| if side == GOOD { time.saturating_add_signed(-delay) } else { time };
        let at = |time| self.changes[side].partition_point(|change| change.time < own(time));
        &self.changes[side][at(interval.start)..at(interval.end.max(interval.start))]
    }

    fn has_counterpart(&self, side: usize, change: TrackChange, delay: i64) -> bool {
        let Track { good, bad, .. } = &self.tracks[change.track as usize];
        let (own, other, delay) = if side == GOOD { (good, bad, delay) } else { (bad, good, -delay) };
        let counterpart =
            change.time.checked_add_signed(delay).and_then(|time| other.times().binary_search(&time).ok());
        counterpart.is_some() && other.packed(counterpart) == own.packed(Some(change.index as usize))
    }

    /// The share of both runs' changes that the other has too.
    fn similarity(&self, interval: &Range<u64>, delay: i64) -> f32 {
        let interval = &(interval.start..interval.end.min(self.good_end.saturating_add_signed(delay)));
        let [good, bad] = [GOOD, BAD].map(|side| self.within(side, interval, delay));
        let shared = bad.iter().filter(|&&change| self.has_counterpart(BAD, change, delay)).count();
        2.0 * shared as f32 / (good.len() + bad.len()).max(MOMENTS) as f32
    }

    fn better_delay(&self, interval: &Range<u64>, delay: i64, fit: f32) -> Option<i64> {
        let (changes, mut votes) = (self.within(BAD, interval, 0), FxHashMap::<i64, f32>::default());
        for change in changes.iter().step_by(changes.len().div_ceil(VOTERS)) {
            let Track { good, bad, .. } = &self.tracks[change.track as usize];
            let near = good.index_at(change.time.saturating_add_signed(-delay)).unwrap_or(0);
            let around = near.saturating_sub(VOTER_REACH)..good.times().len().min(near + VOTER_REACH);
            let same = around.filter(|&index| good.packed(Some(index)) == bad.packed(Some(change.index as usize)));
            let delays: Vec<_> =
                same.filter_map(|index| change.time.checked_signed_diff(good.times()[index])).collect();
            for &other in delays.iter().filter(|&&other| other != delay && other.unsigned_abs() % self.period == 0) {
                *votes.entry(other).or_default() += 1.0 / delays.len() as f32;
            }
        }
        // A loop in the test fits at many delays, so the nearest is preferred.
        let best_first = |a: &(i64, f32), b: &(i64, f32)| {
            b.1.total_cmp(&a.1).then_with(|| (a.0.abs_diff(delay), -a.0).cmp(&(b.0.abs_diff(delay), -b.0)))
        };
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by(best_first);
        let nearest = votes.iter().min_by_key(|(other, _)| (other.abs_diff(delay), -other));
        let tried =
            votes.iter().take(DELAYS_TRIED).chain(nearest).map(|&(other, _)| (other, self.similarity(interval, other)));
        tried
            .min_by(best_first)
            .filter(|&(_, better)| better >= MIN_SIMILARITY.max(fit + MIN_GAIN))
            .map(|(other, _)| other)
    }

    /// Both runs' changes within `interval`, latest first and in the bad run's time, and whether the other has them too.
    fn backwards(&self, interval: &Range<u64>, delay: i64) -> impl Iterator<Item = (TrackChange, bool)> {
        let [mut good, mut bad] = [GOOD, BAD].map(|side| self.within(side, interval, delay).iter().rev().peekable());
        std::iter::from_fn(move || {
            let good_time = good.peek().map(|change| change.time.saturating_add_signed(delay));
            match good_time.filter(|_| good_time > bad.peek().map(|change| change.time)) {
                Some(time) => good
                    .next()
                    .map(|&change| (TrackChange { time, ..change }, self.has_counterpart(GOOD, change, delay))),
                None => bad.next().map(|&change| (change, self.has_counterpart(BAD, change, delay))),
            }
        })
    }

    /// Finds when, after `floor`, the signals that need the new delay within `settled` left the old delay and took the
    /// new.
    fn slip(&self, floor: u64, settled: Range<u64>, [old, new]: [i64; 2]) -> Option<Drift> {
        let unfit = |delay| -> FxHashSet<_> {
            self.backwards(&settled, delay)
                .filter(|(_, has_counterpart)| !has_counterpart)
                .map(|(change, _)| change.track)
                .collect()
        };
        let moved = &unfit(old) - &unfit(new);
        // One signal that lags is a wrong value, such as a counter that missed a step.
        if moved.len() < 2 {
            return None;
        }
        let searched = floor..settled.end;
        // Finds the earliest time from which the moved signals' changes mostly do, or mostly do not, occur in the other
        // run.
        let since = |delay, [matched, unmatched]: [i64; 2]| {
            let (mut sum, mut best) = (0, (0, settled.end));
            let all = self.backwards(&searched, delay);
            let mut changes = all.filter(|(change, _)| moved.contains(&change.track)).peekable();
            while let Some((change, has_counterpart)) = changes.next().filter(|_| sum >= best.0 - CLEAR_LEAD) {
                sum += if has_counterpart { matched } else { unmatched };
                if sum > best.0 && changes.peek().is_none_or(|(earlier, _)| earlier.time < change.time) {
                    best = (sum, change.time);
                }
            }
            best.1
        };
        let time = since(old, [-1, MATCHES_PER_MISMATCH]);
        let slipped = new.checked_sub(old)?;
        let waited = time.saturating_add_signed(slipped.max(0));
        let rejoined = since(new, [1, -MATCHES_PER_MISMATCH]).max(waited).max(time + 1);
        let period = i64::try_from(self.period).ok()?;
        Some(Drift { time, cycles: slipped / period, total_cycles: new / period, rejoined, delay: new })
    }
}
