//! Realigns the differences up to the failure, and cuts them into events.

use std::hash::BuildHasher;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::binding::PairBinding;
use super::followed_signals::{FollowedSignals, equal_share};
use super::{KnownNoise, RankInputs};
use crate::base::time::time_text;
use crate::base::vector::Bit;
use crate::compare::{
    Alignment, Comparison, Difference, Drift, MainClock, MatchId, OmittedTimes, Pair, Track, distance_to,
};
use crate::io::{Cancelled, Progress};
use crate::wave::{Trace, Value};

const MAX_EVENTS: usize = 100_000;
/// A checker reports values that it sampled at most this many cycles earlier.
const CHECKER_CYCLES: u64 = 2;
/// A difference that starts within this many cycles of the first values comes from initial values or from the reset.
const INITIAL_CYCLES: u64 = 2;
/// A pair of values is looked for on other nets if it has this many bits after its leading zeros.
const MIN_DISTINCTIVE_BITS: usize = 7;

pub type EventId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MismatchKind {
    Values,
    /// The bad run has X or Z where the good one has a value.
    BadUnknown,
    /// The runs differ only in bits that are X or Z in the good run. That run passed, so nothing needed those bits.
    GoodUnknown,
}

impl MismatchKind {
    pub fn of(good: &Value, bad: &Value) -> MismatchKind {
        let (Some(good), Some(bad)) = (good.bit_string(), bad.bit_string()) else { return MismatchKind::Values };
        let is_known = |digit: u8| Bit::of_digit(digit).is_known();
        let differing = || good.bytes().rev().zip(bad.bytes().rev()).filter(|(good, bad)| good != bad);
        if differing().any(|(good, bad)| is_known(good) && !is_known(bad)) {
            MismatchKind::BadUnknown
        } else if differing().next().is_some() && differing().all(|(good, _)| !is_known(good)) {
            MismatchKind::GoodUnknown
        } else {
            MismatchKind::Values
        }
    }
}

/// An interval in which a net holds one wrong value in place of one right value.
#[derive(Clone)]
pub struct MismatchEvent {
    pub net: usize,
    pub start: u64,
    pub end: u64,
    pub kind: MismatchKind,
    /// The runs are out of step, so nearly everything differs.
    pub is_slipping: bool,
    /// A hash of both values, if they are too long to recur by chance.
    pub values: Option<u64>,
    /// How long the net had differed in earlier events that count. `intervals` is the number of those intervals.
    differed: u64,
    intervals: u32,
}

impl MismatchEvent {
    /// Whether the event is evidence about the net, and not due to a drift or to an X in the good run.
    pub fn counts(&self) -> bool {
        self.kind != MismatchKind::GoodUnknown && !self.is_slipping
    }
}

pub struct DifferingNet<'a> {
    pub difference: &'a Difference,
    pub known_noise: Option<KnownNoise>,
    pub events: Range<EventId>,
    /// The net's first event that counts.
    pub onset: Option<EventId>,
    since: u64,
}

pub struct EventTable<'a> {
    pub pair: &'a Pair,
    /// The differences that are followed, in the comparison's order.
    pub nets: Vec<DifferingNet<'a>>,
    /// The events, grouped by net and in time order within each.
    pub events: Vec<MismatchEvent>,
    /// One track for each net.
    pub tracks: Vec<Track>,
    /// The net of each name.
    pub net_of: FxHashMap<MatchId, usize>,
    /// The bad run's traces of the rest of the nets' fan-in.
    fan_in: Vec<Trace>,
    trace_of: FxHashMap<MatchId, usize>,
    unfollowed: FxHashMap<MatchId, u64>,
    pub alignment: Alignment,
    /// The clock's period, or else the usual time between events.
    pub period: u64,
    pub span: Range<u64>,
    /// A net that differs by this time has done so from the start.
    pub initial_end: u64,
    /// The parts of the span that did not fit in memory.
    pub omitted: OmittedTimes,
    pub anchors: Vec<u64>,
    pub has_failure: bool,
}

impl<'a> EventTable<'a> {
    /// `comparison` may have merged some of the differences that were `followed`.
    pub fn new(
        pair: &'a Pair,
        comparison: &'a Comparison,
        followed: FollowedSignals,
        inputs: &RankInputs,
        binding: Option<&PairBinding>,
        clock: Option<MainClock>,
        progress: &Progress,
    ) -> Result<EventTable<'a>, Cancelled> {
        let FollowedSignals { mut excerpt, track_of, trace_of, unfollowed, anchors, .. } = followed;
        let failure = inputs.failure.time.unwrap_or(u64::MAX);
        let alignment = clock.map(|clock| pair.realign(&mut excerpt, clock.period, failure, progress));
        let alignment = alignment.transpose()?.unwrap_or_default();
        let span = excerpt.span().start..excerpt.span().end.min(failure.saturating_add(1));

        let mut unclaimed: Vec<_> = excerpt.tracks.into_iter().map(Some).collect();
        let (mut differences, mut tracks, mut net_of) = (Vec::new(), Vec::new(), FxHashMap::default());
        for difference in comparison.differences.iter().take_while(|each| each.first <= failure) {
            let parts = binding.map(|binding| binding.parts(difference)).unwrap_or_default();
            let names = || [difference.id].into_iter().chain(parts.iter().map(|&(id, _)| id));
            if let Some(track) = names().find_map(|id| unclaimed[*track_of.get(&id)?].take()) {
                net_of.extend(names().map(|id| (id, tracks.len())));
                differences.push(difference);
                tracks.push(track);
            }
        }
        drop(unclaimed);

        let cutter = EventCutter { alignment: &alignment, omitted: &excerpt.omitted, anchors: &anchors, end: span.end };
        let most = equal_share(tracks.par_iter().map(|track| cutter.stretches(track).len()).collect(), MAX_EVENTS);
        let cut = |(net, track)| cutter.events(net, differences[net], track, most);
        let by_net: Vec<_> = tracks.par_iter().enumerate().map(cut).collect();
        let (mut nets, mut events) = (Vec::new(), Vec::new());
        for (difference, own) in differences.into_iter().zip(by_net) {
            let onset = own.iter().position(MismatchEvent::counts);
            nets.push(DifferingNet {
                difference,
                known_noise: inputs.known_noise(difference),
                events: events.len()..events.len() + own.len(),
                onset: onset.map(|index| events.len() + index),
                since: onset.map_or(u64::MAX, |index| own[index].start),
            });
            events.extend(own);
        }
        let period = clock.map_or_else(|| usual_gap(&events), |clock| clock.period);
        let first_values = tracks.iter().filter_map(|track| track.bad.times().first().copied()).min().unwrap_or(0);
        Ok(EventTable {
            pair,
            period,
            initial_end: first_values.saturating_add(INITIAL_CYCLES.saturating_mul(period)),
            nets,
            events,
            tracks,
            net_of,
            fan_in: excerpt.bad_only,
            trace_of,
            unfollowed,
            alignment,
            span,
            omitted: excerpt.omitted,
            anchors,
            has_failure: inputs.failure.time.is_some(),
        })
    }

    /// The traces that give a signal's good and bad value at `time`, where that is known.
    pub fn traces_at(&self, id: MatchId, time: u64) -> [Option<&Trace>; 2] {
        match self.net_of.get(&id) {
            _ if self.omitted.at(time).is_some() => [None; 2],
            Some(&net) if self.open_at(net, time).is_some() => {
                [&self.tracks[net].good, &self.tracks[net].bad].map(Some)
            }
            // Where a net has no event the comparison takes it as equal, whatever it holds.
            Some(&net) => [Some(&self.tracks[net].bad); 2],
            None => {
                let bad = self.trace_of.get(&id).map(|&trace| &self.fan_in[trace]);
                [bad.filter(|_| !self.may_differ_unseen(id, time)), bad]
            }
        }
    }

    /// Whether a signal that is not followed has differed by `time`.
    pub fn may_differ_unseen(&self, id: MatchId, time: u64) -> bool {
        self.unfollowed.get(&id).is_some_and(|&first| first <= time) && !self.net_of.contains_key(&id)
    }

    /// The event by which a signal is wrong at `time`. If that time was omitted, any earlier one may have lasted.
    pub fn read_at(&self, id: MatchId, time: u64) -> Option<EventId> {
        let net = *self.net_of.get(&id)?;
        if self.omitted.at(time).is_some() { self.latest(net, time) } else { self.open_at(net, time) }
    }

    /// If the event was already there after an omitted time, the net's last event before it.
    pub fn resumed(&self, id: EventId) -> Option<EventId> {
        let before = self.events[id].start.checked_sub(1)?;
        self.omitted.at(before).and_then(|_| self.latest(self.events[id].net, before))
    }

    /// The time of the failure, or else the last time that is analysed.
    pub fn last(&self) -> u64 {
        self.span.end.saturating_sub(1)
    }

    /// The earliest time at which the failing checker may have sampled.
    pub fn sampled_from(&self) -> u64 {
        self.last().saturating_sub(CHECKER_CYCLES.saturating_mul(self.period))
    }

    /// The last event of `net` that starts by `time`.
    pub fn latest(&self, net: usize, time: u64) -> Option<EventId> {
        let own = self.nets.get(net)?.events.clone();
        self.events[own.clone()]
            .partition_point(|event| event.start <= time)
            .checked_sub(1)
            .map(|index| own.start + index)
    }

    pub fn open_at(&self, net: usize, time: u64) -> Option<EventId> {
        self.latest(net, time).filter(|&id| self.events[id].end > time)
    }

    /// The event of the same net that this one follows without a break.
    pub fn continued(&self, id: EventId) -> Option<EventId> {
        self.open_at(self.events[id].net, self.events[id].start.checked_sub(1)?)
    }

    /// The events with which the runs fall out of step.
    pub fn drift_starters(&self, drift: &Drift) -> Vec<EventId> {
        let considered = (0..self.nets.len()).filter(|&net| self.nets[net].known_noise != Some(KnownNoise::Dismissed));
        let opens =
            |&id: &EventId| self.events[id].start == drift.time && self.events[id].kind != MismatchKind::GoodUnknown;
        considered.filter_map(|net| self.latest(net, drift.time)).filter(opens).collect()
    }

    /// When `net` starts to differ in a way that counts.
    pub fn since(&self, net: usize) -> u64 {
        self.nets[net].since
    }

    /// How unusual it is, from 0 to 1, that the event's net differs at `time`, given how often it has differed so far.
    pub fn surprise(&self, id: EventId, time: u64) -> f32 {
        const CALM_CYCLES: f32 = 8.0;
        const CYCLES_PER_INTERVAL: f32 = 3.0;
        let event = &self.events[id];
        let cycles = |ticks: u64| ticks as f32 / self.period as f32;
        let differed =
            event.differed + if event.counts() { time.min(event.end).saturating_sub(event.start) } else { 0 };
        // Each earlier interval counts for a few cycles, so that a net that flickers is not surprising.
        let busy = cycles(differed) + CYCLES_PER_INTERVAL * event.intervals as f32;
        let seen = match &self.omitted.0[..] {
            [] => time.saturating_sub(self.since(event.net)),
            _ => self.omitted.kept_of(self.since(event.net)..time).map(|part| part.end - part.start).sum(),
        };
        let share = (busy + 1.0) / (cycles(seen) + 1.0 + CALM_CYCLES);
        (-share.ln() / (1.0 + CALM_CYCLES).ln()).clamp(0.0, 1.0)
    }

    /// Whether the net had differed most of the time, and for most of the run, by `time` in this event.
    pub fn is_chronic(&self, id: EventId, time: u64) -> bool {
        self.surprise(id, time) < 0.2 && self.since(self.events[id].net) < time / 2
    }

    /// Whether `net` has been differing most of the time when the failure comes.
    pub fn is_steady(&self, net: usize) -> bool {
        self.latest(net, self.last()).is_some_and(|id| self.is_chronic(id, self.last()))
    }

    pub fn clears_at_start_up(&self, net: usize) -> bool {
        self.latest(net, self.last()).is_some_and(|id| is_start_up(self.pair, self.events[id].end))
    }

    pub fn values(&self, id: EventId) -> [Value; 2] {
        let MismatchEvent { net, start, .. } = self.events[id];
        values(self.nets[net].difference, &self.tracks[net], &self.omitted, start)
    }

    pub fn time_text(&self, tick: u64) -> String {
        time_text(self.pair.timescale(), tick)
    }
}

/// Whether `time` lies in the first fiftieth of the runs.
pub fn is_start_up(pair: &Pair, time: u64) -> bool {
    time <= pair.compared_until() / 50
}

/// The values with which an event starts. Only a net's first difference can start at a time that was omitted.
fn values(difference: &Difference, track: &Track, omitted: &OmittedTimes, start: u64) -> [Value; 2] {
    match omitted.at(start) {
        Some(_) => [difference.good.clone(), difference.bad.clone()],
        None => [&track.good, &track.bad].map(|trace| trace.value_at(start)),
    }
}

/// The times of one event, and for how much of them the net differs.
struct Stretch {
    times: Range<u64>,
    length: u64,
}

struct EventCutter<'a> {
    alignment: &'a Alignment,
    omitted: &'a OmittedTimes,
    anchors: &'a [u64],
    end: u64,
}

impl EventCutter<'_> {
    /// One for each pair of wrong values.
    fn stretches(&self, track: &Track) -> Vec<Stretch> {
        let borders: Vec<_> = self.alignment.0.iter().map(|drift| drift.rejoined).collect();
        let (mut stretches, mut cuts) = (Vec::new(), Vec::new());
        for interval in track.intervals.iter().take_while(|interval| interval.start < self.end) {
            let (start, end) = (interval.start, interval.end.min(self.end));
            cuts.extend([start, end]);
            for times in [track.good.times(), track.bad.times(), &borders] {
                let later = &times[times.partition_point(|&time| time <= start)..];
                cuts.extend(later.iter().take_while(|&&time| time < end));
            }
            cuts.sort();
            cuts.dedup();
            stretches.extend(cuts.windows(2).map(|cut| Stretch { times: cut[0]..cut[1], length: cut[1] - cut[0] }));
            cuts.clear();
        }
        stretches
    }

    /// Keeps about `most` stretches as they are: those nearest to the net's first or to an anchor. Each run of the
    /// others becomes one.
    fn merge_distant(&self, stretches: &mut Vec<Stretch>, most: usize) {
        let Some(first) = stretches.first().map(|first| first.times.start).filter(|_| stretches.len() > most) else {
            return;
        };
        let distance = |times: &Range<u64>| {
            (times.start - first).min(distance_to(self.anchors, times.start)).min(distance_to(self.anchors, times.end))
        };
        let distances: Vec<_> = stretches.iter().map(|stretch| distance(&stretch.times)).collect();
        let limit = *distances.clone().select_nth_unstable(most).1;
        let (mut index, mut kept) = (0, 0);
        stretches.dedup_by(|later, merged| {
            index += 1;
            let is_distant = distances[index] > limit && distances[kept] > limit;
            if is_distant {
                (merged.times.end, merged.length) = (later.times.end, merged.length + later.length);
            } else {
                kept = index;
            }
            is_distant
        });
    }

    fn events(&self, net: usize, difference: &Difference, track: &Track, most: usize) -> Vec<MismatchEvent> {
        let mut stretches = self.stretches(track);
        self.merge_distant(&mut stretches, most);
        // After a drift, the first difference says nothing about the realigned runs.
        let is_aligned = self.alignment.0.first().is_none_or(|drift| difference.first <= drift.time);
        if is_aligned && difference.first < self.end && self.omitted.at(difference.first).is_some() {
            stretches.insert(0, Stretch { times: difference.first..difference.first + 1, length: 1 });
        }
        let (mut differed, mut intervals, mut last_end) = (0, 0, None);
        let event = |Stretch { times: Range { start, end }, length }| {
            let [good, bad] = values(difference, track, self.omitted, start);
            let digits = [&good, &bad].map(|value| value.bit_string().unwrap_or_default().trim_start_matches('0'));
            let kind = MismatchKind::of(&good, &bad);
            let compared = if kind == MismatchKind::BadUnknown { &digits[..1] } else { &digits };
            let values = (compared.iter().map(|digits| digits.len()).sum::<usize>() >= MIN_DISTINCTIVE_BITS)
                .then(|| FxBuildHasher.hash_one(compared));
            let is_slipping = self.alignment.slipping_at(start).is_some();
            let event = MismatchEvent { net, start, end, kind, is_slipping, values, differed, intervals };
            if event.counts() {
                differed += length;
                intervals += u32::from(last_end.replace(end) != Some(start));
            }
            event
        };
        stretches.into_iter().map(event).collect()
    }
}

fn usual_gap(events: &[MismatchEvent]) -> u64 {
    let mut times: Vec<_> = events.iter().flat_map(|event| [event.start, event.end]).collect();
    times.sort_unstable();
    times.dedup();
    let mut gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 4).copied().unwrap_or(1)
}
