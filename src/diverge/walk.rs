//! Walks both runs in step, and notes when each lane starts and stops differing.

use std::ops::ControlFlow;

use super::lanes::{LaneId, Lanes, Link};
use super::{BAD, GOOD, Pair, Probes, Verdict};
use crate::input::Progress;
use crate::wave::{Assembly, Kind, NetId, Playhead, SharedStart, SignalId, State, Value, WaveError, play};

/// A time, and what the cycle counter read then.
#[derive(Clone, Copy)]
pub struct Mark {
    pub time: u64,
    pub cycle: Option<u64>,
}

/// What is kept of a lane that has differed. Its size does not depend on how often.
pub struct History {
    pub first: Mark,
    pub values: [Value; 2],
    /// When a difference last ended.
    pub healed: Option<Mark>,
}

/// Both runs at the probed time.
pub struct Snapshot {
    pub states: [State; 2],
    pub is_open: Vec<bool>,
}

pub struct Walk<'a> {
    pair: &'a Pair,
    lanes: &'a Lanes,
    probes: Probes,
    shared: Option<SharedStart<'a>>,
    rooms: [Assembly; 2],
    /// When each lane that is reached indirectly was last judged, as many of its nets may change at once.
    judged_at: Vec<u64>,
    latest_mark: Option<Mark>,
    /// Whether each lane differs now.
    pub is_open: Vec<bool>,
    pub histories: Vec<Option<Box<History>>>,
    /// When each lane was first recorded in one run alone.
    pub one_sided: Vec<Option<u64>>,
    pub snapshot: Option<Snapshot>,
}

impl<'a> Walk<'a> {
    /// `wanted` says for each run which nets to read.
    pub fn run(
        pair: &'a Pair,
        lanes: &'a Lanes,
        probes: Probes,
        wanted: &'a [Vec<bool>; 2],
        progress: &'a Progress,
    ) -> Result<Walk<'a>, WaveError> {
        // The same bytes mean the same only if every name is compared with the same nets.
        let nets = |side: usize, signals: &[SignalId; 2]| pair.waves[side].hierarchy().parts(signals[side]);
        let shared = match lanes.signals.iter().all(|signals| nets(GOOD, signals) == nets(BAD, signals)) {
            true => SharedStart::find(pair.waves.each_ref(), probes.at.unwrap_or(u64::MAX), progress)?,
            false => None,
        };
        let feeds = [GOOD, BAD].map(|side| match &shared {
            Some(shared) => shared.feed(&pair.waves[side], &wanted[side]),
            None => pair.waves[side].feed(&wanted[side], progress),
        });
        let initial = if shared.is_some() { Kind::Inherited } else { Kind::Unrecorded };
        let mut heads = [GOOD, BAD].map(|side| Playhead::new(pair.waves[side].hierarchy(), pair.scales[side], initial));
        // An event has a value from the start, so it may be alone in that.
        for (head, wanted) in heads.iter_mut().zip(wanted) {
            let has_value = |&net: &NetId| wanted[net as usize] && head.state.cell(net).kind != initial;
            head.touched = (0..wanted.len() as NetId).filter(has_value).collect();
        }
        let count = lanes.signals.len();
        let mut walk = Walk {
            pair,
            lanes,
            probes,
            shared,
            rooms: Default::default(),
            judged_at: vec![u64::MAX; count],
            latest_mark: None,
            is_open: vec![false; count],
            histories: (0..count).map(|_| None).collect(),
            one_sided: vec![None; count],
            snapshot: None,
        };
        play(feeds, &mut heads, |heads| walk.advance(heads))?;
        Ok(walk)
    }

    /// Whether part of the files was taken to be the same without being parsed.
    pub fn skipped_start(&self) -> bool {
        self.shared.is_some()
    }

    fn advance(&mut self, heads: &mut [Playhead; 2]) -> Result<ControlFlow<()>, WaveError> {
        let horizon = self.pair.horizon();
        let probed = self.probes.at.map_or(u64::MAX, |at| at.min(self.pair.compared_until()));
        loop {
            let time = heads[GOOD].now().min(heads[BAD].now());
            if (time > probed || time >= horizon) && self.probes.at.is_some() && self.snapshot.is_none() {
                let states = heads.each_ref().map(|head| head.state.clone());
                self.snapshot = Some(Snapshot { states, is_open: self.is_open.clone() });
            }
            if time >= horizon {
                return Ok(ControlFlow::Break(()));
            }
            for head in heads.iter_mut() {
                if head.now() == time && !head.step()? {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            self.settle(heads, GOOD, time)?;
            self.settle(heads, BAD, time)?;
        }
    }

    /// Judges the lanes that one run has touched.
    #[inline]
    fn settle(&mut self, heads: &mut [Playhead; 2], side: usize, time: u64) -> Result<(), WaveError> {
        let (lanes, mut next) = (self.lanes, 0);
        let links = &lanes.links[side];
        loop {
            let (head, other, is_open) = (&heads[side], &heads[1 - side].state, &self.is_open);
            // Nearly always a lane is two short numbers, and as equal or unequal as it was.
            let is_as_before = |net: NetId| {
                let Link { twin, lane } = links[net as usize];
                twin != Link::INDIRECT && {
                    let (ours, theirs) = (head.state.cell(net), other.cell(twin));
                    (ours.kind == Kind::Binary)
                        & (theirs.kind == Kind::Binary)
                        & ((ours.word != theirs.word) == is_open[lane as usize])
                }
            };
            let Some(skipped) = head.touched[next..].iter().position(|&net| !is_as_before(net)) else { break };
            let link = links[head.touched[next + skipped] as usize];
            next += skipped + 1;
            if link.twin != Link::INDIRECT {
                self.judge(heads, link.lane, time)?;
                continue;
            }
            for &lane in &lanes.indirect[link.lane as usize] {
                if std::mem::replace(&mut self.judged_at[lane as usize], time) != time {
                    self.judge(heads, lane, time)?;
                }
            }
        }
        heads[side].touched.clear();
        Ok(())
    }

    fn judge(&mut self, heads: &mut [Playhead; 2], lane: LaneId, time: u64) -> Result<(), WaveError> {
        let (pair, lane) = (self.pair, lane as usize);
        let signals = self.lanes.signals[lane];
        let hierarchy = |side: usize| pair.waves[side].hierarchy();
        if self.shared.is_some() {
            // A net that neither run has written yet is the same in both, whatever it holds.
            let is_same = |&net: &NetId| heads[GOOD].state.net(net) == heads[BAD].state.net(net);
            if !self.is_open[lane] && hierarchy(BAD).parts(signals[BAD]).iter().all(is_same) {
                return Ok(());
            }
            self.recall(&mut heads[GOOD].state, GOOD, signals[GOOD])?;
            self.recall(&mut heads[BAD].state, BAD, signals[BAD])?;
        }
        let [good_room, bad_room] = &mut self.rooms;
        let good = heads[GOOD].state.signal(hierarchy(GOOD), signals[GOOD], good_room);
        let bad = heads[BAD].state.signal(hierarchy(BAD), signals[BAD], bad_room);
        match Verdict::of(good, bad) {
            Verdict::Differs => {
                self.is_open[lane] = true;
                if self.histories[lane].is_none() {
                    let values = [GOOD, BAD].map(|side| heads[side].state.value(hierarchy(side), signals[side]));
                    let first = self.mark(&mut heads[BAD].state, time)?;
                    self.histories[lane] = Some(Box::new(History { first, values, healed: None }));
                }
            }
            Verdict::Same if self.is_open[lane] => {
                self.is_open[lane] = false;
                let mark = self.mark(&mut heads[BAD].state, time)?;
                if let Some(history) = &mut self.histories[lane] {
                    history.healed = Some(mark);
                }
            }
            Verdict::OneSided => _ = self.one_sided[lane].get_or_insert(time),
            Verdict::Same | Verdict::Unrecorded => {}
        }
        Ok(())
    }

    fn mark(&mut self, bad: &mut State, time: u64) -> Result<Mark, WaveError> {
        match (self.probes.cycle, self.latest_mark) {
            (None, _) => Ok(Mark { time, cycle: None }),
            (_, Some(mark)) if mark.time == time => Ok(mark),
            (Some(counter), _) => {
                let cycle = self.value(bad, BAD, counter)?.to_u64();
                Ok(*self.latest_mark.insert(Mark { time, cycle }))
            }
        }
    }

    /// The value of a signal in a state of one run.
    pub fn value(&mut self, state: &mut State, side: usize, signal: SignalId) -> Result<Value, WaveError> {
        self.recall(state, side, signal)?;
        Ok(state.value(self.pair.waves[side].hierarchy(), signal))
    }

    /// Fills in the nets of `signal` that were last written in the skipped start.
    fn recall(&mut self, state: &mut State, side: usize, signal: SignalId) -> Result<(), WaveError> {
        let Some(shared) = &mut self.shared else { return Ok(()) };
        for &net in self.pair.waves[side].hierarchy().parts(signal) {
            if state.cell(net).kind == Kind::Inherited {
                state.set(net, shared.value(net)?);
            }
        }
        Ok(())
    }
}
