//! Realigns the differences up to the failure, and cuts them into events.

use std::hash::BuildHasher;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::binding::PairBinding;
use super::{KnownNoise, RankInputs};
use crate::base::time::time_text;
use crate::base::vector::Bit;
use crate::compare::{Alignment, Comparison, Difference, Drift, ExcerptRange, MainClock, MatchId, Pair, Track};
use crate::io::Progress;
use crate::wave::{Value, WaveError};

const MAX_NETS: usize = 20_000;
/// In a huge file the changes of so many nets would fill the budget in a few cycles. Fewer are followed for longer.
const MAX_NETS_IF_HUGE: usize = 5_000;
const HUGE_BYTES: u64 = 256 << 20;
/// Some signals that do not differ are read too. The fan-in is needed to evaluate the RTL's conditions, and a sample of
/// the rest tells a drift of the whole run from a few counters that lag.
const MAX_FAN_IN: usize = 20_000;
const SAMPLED_SIGNALS: usize = 64;
const MAX_CHANGES: usize = 1_000_000;
const MAX_EVENTS: usize = 200_000;
/// When nets are left out, no path reaches the failure, and only the first events of each net matter.
const MAX_EVENTS_IF_NETS_LEFT_OUT: usize = 50_000;
/// In a large file, reading starts before the first difference by that time divided by this.
const LEAD_IN_SHARE: u64 = 64;
/// A pair of values is looked for on other nets if it has this many bits after its leading zeros.
const MIN_DISTINCTIVE_BITS: usize = 7;

pub type EventId = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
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
    /// The earliest of the comparison's differences, in the same order.
    pub nets: Vec<DifferingNet<'a>>,
    /// The events, grouped by net and in time order within each.
    pub events: Vec<MismatchEvent>,
    /// One track for each net, followed by the tracks of signals that do not differ.
    pub tracks: Vec<Track>,
    pub track_of: FxHashMap<MatchId, usize>,
    pub alignment: Alignment,
    /// The clock's period, or else the usual time between events.
    pub period: u64,
    pub span: Range<u64>,
    /// Whether a limit kept the span from covering all up to the failure.
    pub is_partial: bool,
    pub has_failure: bool,
}

impl<'a> EventTable<'a> {
    pub fn read(
        pair: &'a Pair,
        comparison: &'a Comparison,
        inputs: &RankInputs,
        binding: Option<&PairBinding>,
        clock: Option<MainClock>,
        progress: &Progress,
    ) -> Result<EventTable<'a>, WaveError> {
        let failure = inputs.failure.time.unwrap_or(u64::MAX);
        let early = &comparison.differences[..comparison.differences.partition_point(|each| each.first <= failure)];
        let most_nets = if pair.bad().size() > HUGE_BYTES { MAX_NETS_IF_HUGE } else { MAX_NETS };
        let (differences, left_out) = early.split_at(early.len().min(most_nets));
        let mut ids: Vec<_> = differences.iter().map(|difference| difference.id).collect();
        let mut track_of: FxHashMap<_, _> = ids.iter().copied().zip(0..).collect();
        let mut fan_in = Vec::new();
        if let Some(binding) = binding {
            for (net, difference) in differences.iter().enumerate() {
                track_of.extend(binding.parts(difference).into_iter().map(|(id, _)| (id, net)));
            }
            (fan_in, _) = binding.dumped_fan_in(differences.iter().filter_map(|each| Some(binding.source(each)?.1)));
        }
        let mut add = |id: MatchId| {
            *track_of.entry(id).or_insert_with(|| {
                ids.push(id);
                ids.len() - 1
            })
        };
        let needed = fan_in.into_iter().take(MAX_FAN_IN).map(|id| add(id) + 1).fold(differences.len(), usize::max);
        for id in (0..pair.signal_count()).step_by(pair.signal_count().div_ceil(SAMPLED_SIGNALS)) {
            add(MatchId(id as u32));
        }

        // Noise affects a few nets and a bug spreads to many, so the cause comes before most first differences. If the
        // bad run is early, some of the good run is needed after the time of the failure.
        let [first, anchor] = [0, differences.len() / 4].map(|nth| differences.get(nth).map_or(0, |each| each.first));
        let start = if pair.is_small() { 0 } else { first - first / LEAD_IN_SHARE };
        let end = failure.saturating_mul(2).saturating_add(1);
        let reach = ExcerptRange { start, witnesses: ids.len() - needed, anchor, end, changes: MAX_CHANGES };
        let mut excerpt = pair.excerpt(&ids, reach, progress)?;
        let is_cut = |span: &Range<u64>| span.start > first || span.end <= failure.min(comparison.compared_until);
        let is_partial = !left_out.is_empty() || excerpt.spans.iter().any(is_cut);
        let alignment = clock.map(|clock| pair.realign(&mut excerpt, clock.period, failure, progress));
        let alignment = alignment.transpose()?.unwrap_or_default();
        let mut span = excerpt.span();
        span.end = span.end.min(left_out.first().map_or(failure, |next| next.first).saturating_add(1));

        let most_events = if left_out.is_empty() { MAX_EVENTS } else { MAX_EVENTS_IF_NETS_LEFT_OUT };
        let most = (most_events / differences.len().max(1)).max(8);
        let tracks = excerpt.tracks[..differences.len()].par_iter().enumerate();
        // A difference that is open at the start of the span is taken to have been open since the net first differed.
        let age = |net: usize| match excerpt.tracks[net].intervals.first() {
            Some(first) if first.start == span.start => span.start.saturating_sub(differences[net].first),
            _ => 0,
        };
        let by_net: Vec<_> =
            tracks.map(|(net, track)| events_of(net, track, age(net), &alignment, span.end, most)).collect();
        let (mut nets, mut events) = (Vec::new(), Vec::new());
        for (difference, own) in differences.iter().zip(by_net) {
            let onset = own.iter().position(MismatchEvent::counts);
            let since = onset.map_or(u64::MAX, |index| own[index].start - own[index].differed);
            nets.push(DifferingNet {
                difference,
                known_noise: inputs.known_noise(difference),
                events: events.len()..events.len() + own.len(),
                onset: onset.map(|index| events.len() + index),
                since,
            });
            events.extend(own);
        }
        let period = clock.map_or_else(|| usual_gap(&events), |clock| clock.period);
        let (tracks, has_failure) = (excerpt.tracks, inputs.failure.time.is_some());
        Ok(EventTable { pair, nets, events, tracks, track_of, alignment, period, span, is_partial, has_failure })
    }

    /// The time of the failure, or else the last time that is analysed.
    pub fn last(&self) -> u64 {
        self.span.end.saturating_sub(1)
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
        let share = (busy + 1.0) / (cycles(time.saturating_sub(self.since(event.net))) + 1.0 + CALM_CYCLES);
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
        values(&self.tracks[self.events[id].net], self.events[id].start)
    }

    pub fn time_text(&self, tick: u64) -> String {
        time_text(self.pair.timescale(), tick)
    }
}

/// Whether `time` lies in the first fiftieth of the runs.
pub fn is_start_up(pair: &Pair, time: u64) -> bool {
    time <= pair.compared_until() / 50
}

pub fn values(track: &Track, time: u64) -> [Value; 2] {
    [&track.good, &track.bad].map(|trace| trace.value_at(time))
}

/// Cuts a track into events. `age` is how long the net had differed before the first. If there are more than `most`,
/// those in the middle are merged.
fn events_of(net: usize, track: &Track, age: u64, alignment: &Alignment, end: u64, most: usize) -> Vec<MismatchEvent> {
    let borders: Vec<_> = alignment.0.iter().map(|drift| drift.rejoined).collect();
    let mut spans = Vec::new();
    for interval in track.intervals.iter().take_while(|interval| interval.start < end) {
        let (start, end) = (interval.start, interval.end.min(end));
        let mut cuts = vec![start, end];
        for times in [track.good.times(), track.bad.times(), &borders] {
            let later = &times[times.partition_point(|&time| time <= start)..];
            cuts.extend(later.iter().take_while(|&&time| time < end));
        }
        cuts.sort_unstable();
        cuts.dedup();
        spans.extend(cuts.windows(2).map(|cut| (cut[0]..cut[1], cut[1] - cut[0])));
    }
    if spans.len() > most {
        let middle = spans.drain(most / 2 + 1..spans.len() - most / 2 + 1);
        let (end, length) = middle.fold((0, 0), |(_, sum), (span, length)| (span.end, sum + length));
        spans[most / 2].0.end = end;
        spans[most / 2].1 += length;
    }
    let (mut differed, mut intervals, mut last_end) = (age, 0, None);
    let event = |(span, length): (Range<u64>, u64)| {
        let [good, bad] = values(track, span.start);
        let digits = [&good, &bad].map(|value| value.bit_string().unwrap_or_default().trim_start_matches('0'));
        let kind = MismatchKind::of(&good, &bad);
        let compared = if kind == MismatchKind::BadUnknown { &digits[..1] } else { &digits };
        let values = (compared.iter().map(|digits| digits.len()).sum::<usize>() >= MIN_DISTINCTIVE_BITS)
            .then(|| FxBuildHasher.hash_one(compared));
        let is_slipping = alignment.slipping_at(span.start).is_some();
        let event =
            MismatchEvent { net, start: span.start, end: span.end, kind, is_slipping, values, differed, intervals };
        if event.counts() {
            differed += length;
            intervals += u32::from(last_end.replace(span.end) != Some(span.start));
        } else if intervals == 0 {
            differed = 0;
        }
        event
    };
    spans.into_iter().map(event).collect()
}

fn usual_gap(events: &[MismatchEvent]) -> u64 {
    let mut times: Vec<_> = events.iter().flat_map(|event| [event.start, event.end]).collect();
    times.sort_unstable();
    times.dedup();
    let mut gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 4).copied().unwrap_or(1)
}
