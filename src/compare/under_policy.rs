//! Compares two runs under a policy that is not exact, in one pass and with a fixed amount of state for each lane.

use std::hint::select_unpredictable;
use std::ops::{ControlFlow, Range};

use super::differences::{FirstDifference, LaneDifference, LaneResults, TimeAndCycle};
use super::lanes::{LaneTable, NetLink};
use super::tracker::{DifferenceTracker, SampleTime, TrackerPhase};
use super::{BAD, GOOD, Pair, ProbedValues, Probes, StateAtFailure, Unknowns, ValueMatch};
use crate::io::Progress;
use crate::wave::{Packed, PackedKind, Playhead, State, VectorBuffer, WaveError, play};

struct PolicyPass<'a> {
    pair: &'a Pair,
    lanes: &'a LaneTable,
    probes: Probes,
    now: SampleTime,
    /// The next time at which every lane is compared.
    full_check: u64,
    clock_level: Option<bool>,
    has_sampled: bool,
    buffers: [VectorBuffer; 2],
    /// Both runs at the probed time.
    snapshot: Option<[State; 2]>,
    /// This and the lists below have an item for each lane.
    trackers: Vec<DifferenceTracker>,
    /// A copy of each tracker's phase, compact enough to stay in the cache.
    phases: Vec<TrackerPhase>,
    compared_at: Vec<u64>,
    onsets: Vec<Option<Box<FirstDifference>>>,
    /// When the last difference that counted ended, unless it is open.
    healed: Vec<Option<TimeAndCycle>>,
    is_open_at_probe: Vec<bool>,
    one_sided: Vec<Option<u64>>,
}

pub fn compare(pair: &Pair, lanes: &LaneTable, probes: Probes, progress: &Progress) -> Result<LaneResults, WaveError> {
    let wanted = lanes.wanted(pair, &[probes.cycle, pair.terms.sampling.map(|(clock, _)| clock)]);
    let count = lanes.signals.len();
    let mut pass = PolicyPass {
        pair,
        lanes,
        probes: Probes { at: probes.at.map(|at| at.min(pair.compared_until())), ..probes },
        now: SampleTime::default(),
        full_check: pair.terms.from,
        clock_level: None,
        has_sampled: false,
        buffers: Default::default(),
        snapshot: None,
        trackers: vec![DifferenceTracker::default(); count],
        phases: vec![TrackerPhase::Agrees; count],
        compared_at: vec![u64::MAX; count],
        onsets: (0..count).map(|_| None).collect(),
        healed: vec![None; count],
        is_open_at_probe: vec![false; count],
        one_sided: vec![None; count],
    };
    let feeds = [GOOD, BAD].map(|side| pair.waves[side].feed(&wanted[side], progress));
    let head = |side: usize| Playhead::new(pair.waves[side].hierarchy(), pair.scales[side], PackedKind::Unrecorded);
    play(feeds, &mut [GOOD, BAD].map(head), |heads| pass.advance(heads))?;
    if let Some((clock, edge)) = pair.terms.sampling.filter(|_| !pass.has_sampled) {
        return Err(pair.unusable(format!("{} has no {edge} in the time compared", pair.bad().name(clock))));
    }
    Ok(pass.conclude())
}

impl PolicyPass<'_> {
    fn advance(&mut self, heads: &mut [Playhead; 2]) -> Result<ControlFlow<()>, WaveError> {
        let (terms, horizon) = (&self.pair.terms, self.pair.horizon());
        loop {
            // A step that was left half done is still the earliest, so a refill resumes it.
            let time = terms.shifted(heads[GOOD].now()).min(heads[BAD].now()).min(self.full_check);
            if self.snapshot.is_none() && self.probes.at.is_some_and(|at| time > at) {
                self.snapshot = Some(heads.each_ref().map(|head| head.state.clone()));
            }
            if time >= horizon {
                return Ok(ControlFlow::Break(()));
            }
            while terms.shifted(heads[GOOD].now()) == time {
                if !heads[GOOD].step()? {
                    return Ok(ControlFlow::Continue(()));
                }
                if time < terms.from || time == self.full_check {
                    heads[GOOD].touched.clear();
                }
            }
            if heads[BAD].now() == time && !heads[BAD].step()? {
                return Ok(ControlFlow::Continue(()));
            }
            self.read_clocks(&heads[BAD].state, time);
            if time == self.full_check {
                let states = [&heads[GOOD].state, &heads[BAD].state];
                self.full_check = terms.next_full_check(time);
                (0..self.trackers.len()).for_each(|lane| self.compare_lane(states, lane));
            } else if time > terms.from {
                self.compare_touched(heads, GOOD);
                self.compare_touched(heads, BAD);
            }
            heads.iter_mut().for_each(|head| head.touched.clear());
        }
    }

    fn read_clocks(&mut self, bad: &State, time: u64) {
        let wave = self.pair.bad();
        self.now.time = time;
        self.now.cycle = self
            .probes
            .cycle
            .and_then(|counter| bad.signal(wave.hierarchy(), counter, &mut self.buffers[BAD]).number());
        if let Some((clock, edge)) = self.pair.terms.sampling {
            let level = wave.level(bad, clock);
            if edge.is_between(std::mem::replace(&mut self.clock_level, level), level) {
                self.now.edge = time;
                self.has_sampled |= time > self.pair.terms.from;
            }
        }
    }

    fn compare_touched(&mut self, heads: &mut [Playhead; 2], side: usize) {
        let (lanes, phases, terms) = (self.lanes, &self.phases[..], &self.pair.terms);
        // If unequal values can count as a match, any new value may end a difference.
        let open = (terms.unknowns == Unknowns::Differs && terms.epsilon == 0.0).then_some(TrackerPhase::Seen);
        let count = lanes.sift(heads, side, |lane, differs| {
            Some(phases[lane]) == select_unpredictable(differs, open, Some(TrackerPhase::Agrees))
        });
        let states = [&heads[GOOD].state, &heads[BAD].state];
        for &net in &heads[side].touched[..count] {
            let NetLink { counterpart, lane } = lanes.links[side][net as usize];
            let lane = lane as usize;
            if counterpart == NetLink::INDIRECT {
                lanes.indirect[lane].iter().for_each(|&lane| self.compare_lane(states, lane as usize));
            } else if lanes.is_whole[lane] {
                let nets = if side == GOOD { [net, counterpart] } else { [counterpart, net] };
                self.note(lane, [states[GOOD].net(nets[GOOD]), states[BAD].net(nets[BAD])]);
            } else {
                self.compare_lane(states, lane);
            }
        }
    }

    fn compare_lane(&mut self, states: [&State; 2], lane: usize) {
        let (pair, signals) = (self.pair, self.lanes.signals[lane]);
        if std::mem::replace(&mut self.compared_at[lane], self.now.time) == self.now.time {
            return;
        }
        let [mut good_buffer, mut bad_buffer] = std::mem::take(&mut self.buffers);
        let good = states[GOOD].signal(pair.good().hierarchy(), signals[GOOD], &mut good_buffer);
        self.note(lane, [good, states[BAD].signal(pair.bad().hierarchy(), signals[BAD], &mut bad_buffer)]);
        self.buffers = [good_buffer, bad_buffer];
    }

    #[inline(always)]
    fn note(&mut self, lane: usize, values: [Packed; 2]) {
        let (terms, now) = (&self.pair.terms, self.now);
        let value_match = terms.value_match(values, now.time);
        if value_match == ValueMatch::OneSided {
            self.one_sided[lane].get_or_insert(now.time);
        }
        let ended = self.trackers[lane].note(terms, now, value_match, values);
        self.phases[lane] = self.trackers[lane].phase();
        if let Some(span) = ended {
            self.count(lane, span, Some(now.when()));
        }
    }

    #[inline]
    fn count(&mut self, lane: usize, span: Range<u64>, healed: Option<TimeAndCycle>) {
        self.onsets[lane].get_or_insert_with(|| {
            let (tracker, signals) = (&self.trackers[lane], self.lanes.signals[lane]);
            let value = |side: usize| tracker.start_values()[side].to_value(self.pair.waves[side].width(signals[side]));
            Box::new(FirstDifference { when: tracker.start.when(), values: [GOOD, BAD].map(value) })
        });
        self.healed[lane] = healed;
        self.is_open_at_probe[lane] |= self.probes.at.is_some_and(|at| span.contains(&at));
    }

    fn conclude(mut self) -> LaneResults {
        let (pair, end) = (self.pair, SampleTime { time: self.pair.horizon(), ..self.now });
        let mut differing = Vec::new();
        for (lane, signals) in self.lanes.signals.iter().enumerate() {
            if let Some(span) = self.trackers[lane].finish(end) {
                self.count(lane, span, None);
            }
            let Some(onset) = self.onsets[lane].take() else { continue };
            let at = self.snapshot.as_ref().map(|states| {
                let value = |side: usize| states[side].value(pair.waves[side].hierarchy(), signals[side]);
                let standing = match self.is_open_at_probe[lane] {
                    true => StateAtFailure::Open,
                    false if self.probes.at < Some(onset.when.time) => StateAtFailure::Later,
                    false => StateAtFailure::Healed,
                };
                ProbedValues { good: value(GOOD), bad: value(BAD), standing }
            });
            differing.push(LaneDifference {
                lane,
                first: onset.when,
                values: onset.values,
                healed: self.healed[lane],
                at,
            });
        }
        LaneResults::new(differing, &self.one_sided)
    }
}
