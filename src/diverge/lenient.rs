//! Compares two runs under terms other than the exact ones, in one pass and with a fixed state for each lane.

use std::ops::{ControlFlow, Range};

use super::lanes::{Lanes, Link, Named};
use super::watch::{Instant, Watch};
use super::{BAD, Comparison, Difference, GOOD, Moment, Pair, Probes, Standing, Verdict};
use crate::input::Progress;
use crate::wave::{Assembly, Kind, Playhead, State, Value, WaveError, play};

/// The differences that counted on one lane.
struct History {
    first: Instant,
    values: [Value; 2],
    healed: Option<Instant>,
    is_open_at_probe: bool,
}

struct Pass<'a> {
    pair: &'a Pair,
    lanes: &'a Lanes,
    probes: Probes,
    now: Instant,
    /// The next time at which every lane is looked at.
    review: u64,
    clock_level: Option<bool>,
    has_sampled: bool,
    rooms: [Assembly; 2],
    /// Both runs at the probed time.
    snapshot: Option<[State; 2]>,
    /// This and the lists below have an item for each lane.
    watches: Vec<Watch>,
    /// A copy of what the watches know, dense enough to stay in the cache.
    is_open: Vec<bool>,
    judged_at: Vec<u64>,
    histories: Vec<Option<Box<History>>>,
    one_sided: Vec<Option<u64>>,
}

impl Pair {
    pub(super) fn compare_leniently(&self, probes: Probes, progress: &Progress) -> Result<Comparison, WaveError> {
        let lanes = Lanes::new(self);
        let wanted = [GOOD, BAD].map(|side| {
            let probed = probes.cycle.into_iter().chain(self.terms.sampling.map(|(clock, _)| clock));
            let compared = lanes.signals.iter().map(|signals| signals[side]);
            self.waves[side].hierarchy().nets_of(compared.chain(probed.filter(|_| side == BAD)))
        });
        let count = lanes.signals.len();
        let mut pass = Pass {
            pair: self,
            lanes: &lanes,
            probes: Probes { at: probes.at.map(|at| at.min(self.compared_until())), ..probes },
            now: Instant::default(),
            review: self.terms.from,
            clock_level: None,
            has_sampled: false,
            rooms: Default::default(),
            snapshot: None,
            watches: vec![Watch::default(); count],
            is_open: vec![false; count],
            judged_at: vec![u64::MAX; count],
            histories: (0..count).map(|_| None).collect(),
            one_sided: vec![None; count],
        };
        let feeds = [GOOD, BAD].map(|side| self.waves[side].feed(&wanted[side], progress));
        let head = |side: usize| Playhead::new(self.waves[side].hierarchy(), self.scales[side], Kind::Unrecorded);
        play(feeds, &mut [GOOD, BAD].map(head), |heads| pass.advance(heads))?;
        if let Some((clock, edge)) = self.terms.sampling.filter(|_| !pass.has_sampled) {
            return Err(self.unusable(format!("{} has no {edge} in the time compared", self.bad().name(clock))));
        }
        Ok(pass.conclude())
    }
}

impl Pass<'_> {
    fn advance(&mut self, heads: &mut [Playhead; 2]) -> Result<ControlFlow<()>, WaveError> {
        let (terms, horizon) = (&self.pair.terms, self.pair.horizon());
        loop {
            // A step that was left half done is still the earliest, so a refill resumes it.
            let time = terms.shifted(heads[GOOD].now()).min(heads[BAD].now()).min(self.review);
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
                if time < terms.from || time == self.review {
                    heads[GOOD].touched.clear();
                }
            }
            if heads[BAD].now() == time && !heads[BAD].step()? {
                return Ok(ControlFlow::Continue(()));
            }
            self.read_clocks(&heads[BAD].state, time);
            let states = [&heads[GOOD].state, &heads[BAD].state];
            if time == self.review {
                self.review = terms.next_review(time);
                (0..self.watches.len()).for_each(|lane| self.judge(states, lane));
            } else if time > terms.from {
                self.judge_touched(heads, GOOD);
                self.judge_touched(heads, BAD);
            }
            heads.iter_mut().for_each(|head| head.touched.clear());
        }
    }

    fn read_clocks(&mut self, bad: &State, time: u64) {
        let wave = self.pair.bad();
        self.now.time = time;
        self.now.cycle = self.probes.cycle.and_then(|counter| bad.value(wave.hierarchy(), counter).to_u64());
        if let Some((clock, edge)) = self.pair.terms.sampling {
            let level = wave.level(bad, clock);
            if edge.is_between(std::mem::replace(&mut self.clock_level, level), level) {
                self.now.edge = time;
                self.has_sampled |= time > self.pair.terms.from;
            }
        }
    }

    fn judge_touched(&mut self, heads: &[Playhead; 2], side: usize) {
        let (lanes, states) = (self.lanes, [&heads[GOOD].state, &heads[BAD].state]);
        for &net in &heads[side].touched {
            let Link { twin, lane } = lanes.links[side][net as usize];
            if twin == Link::INDIRECT {
                lanes.indirect[lane as usize].iter().for_each(|&lane| self.judge(states, lane as usize));
                continue;
            }
            let (ours, theirs) = (states[side].cell(net), states[1 - side].cell(twin));
            if self.is_open[lane as usize] | !ours.is_short_value() | ours.differs_from(theirs) {
                self.judge(states, lane as usize);
            }
        }
    }

    fn judge(&mut self, states: [&State; 2], lane: usize) {
        let (pair, signals, now) = (self.pair, self.lanes.signals[lane], self.now);
        if std::mem::replace(&mut self.judged_at[lane], now.time) == now.time {
            return;
        }
        let [good_room, bad_room] = &mut self.rooms;
        let values = [
            states[GOOD].signal(pair.good().hierarchy(), signals[GOOD], good_room),
            states[BAD].signal(pair.bad().hierarchy(), signals[BAD], bad_room),
        ];
        let verdict = pair.terms.verdict(values, now.time);
        if verdict == Verdict::OneSided {
            self.one_sided[lane].get_or_insert(now.time);
        }
        let ended = self.watches[lane].note(&pair.terms, now, verdict, values);
        self.is_open[lane] = self.watches[lane].is_open();
        if let Some(span) = ended {
            self.count(lane, span, Some(now));
        }
    }

    fn count(&mut self, lane: usize, span: Range<u64>, healed: Option<Instant>) {
        let history = self.histories[lane].get_or_insert_with(|| {
            let (watch, signals) = (&self.watches[lane], self.lanes.signals[lane]);
            let value = |side: usize| watch.start_values()[side].to_value(self.pair.waves[side].width(signals[side]));
            Box::new(History { first: watch.start, values: [GOOD, BAD].map(value), healed, is_open_at_probe: false })
        });
        history.healed = healed;
        history.is_open_at_probe |= self.probes.at.is_some_and(|at| span.contains(&at));
    }

    fn conclude(mut self) -> Comparison {
        let (pair, end) = (self.pair, Instant { time: self.pair.horizon(), ..self.now });
        for lane in 0..self.watches.len() {
            if let Some(span) = self.watches[lane].finish(end) {
                self.count(lane, span, None);
            }
        }
        let mut differences = Vec::new();
        for Named { lane, id, signal, aliases } in pair.name_lanes(self.lanes, |lane| self.histories[lane].is_some()) {
            let Some(history) = self.histories[lane].take() else { continue };
            let History { first, values: [good, bad], healed, is_open_at_probe } = *history;
            let at = self.snapshot.as_ref().map(|states| {
                let value = |side: usize| states[side].value(pair.waves[side].hierarchy(), pair.signals(id)[side]);
                let standing = match is_open_at_probe {
                    true => Standing::Open,
                    false if self.probes.at < Some(first.time) => Standing::Later,
                    false => Standing::Healed,
                };
                Moment { good: value(GOOD), bad: value(BAD), standing }
            });
            differences.push(Difference {
                id,
                signal,
                aliases,
                first: first.time,
                good,
                bad,
                healed: healed.map(|healed| healed.time),
                first_cycle: first.cycle,
                healed_cycle: healed.and_then(|healed| healed.cycle),
                at,
            });
        }
        differences.sort_by(|a, b| (a.first, &a.signal).cmp(&(b.first, &b.signal)));
        let mut unrecorded = self.lanes.unrecorded(|lane| self.one_sided[lane]);
        unrecorded.sort_by_key(|signal| signal.first);
        let equal = differences.is_empty() && unrecorded.is_empty() && pair.could_be_equal();
        Comparison { equal, compared_until: pair.compared_until(), differences, unrecorded }
    }
}
