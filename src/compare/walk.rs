//! Walks both runs in step, and notes when each lane starts and stops differing.

use std::hint::select_unpredictable;
use std::ops::ControlFlow;

use super::differences::{FirstDifference, LaneDifference, LaneResults, TimeAndCycle};
use super::lanes::{LaneTable, NetLink};
use super::{BAD, GOOD, Pair, ProbedValues, Probes, StateAtFailure, ValueMatch};
use crate::io::Progress;
use crate::wave::{
    NetId, PackedKind, Playhead, SignalId, SkippedStart, State, Value, VectorBuffer, Wave, WaveError, play,
};

/// Both runs at the probed time.
struct Snapshot {
    states: [State; 2],
    standings: Vec<StateAtFailure>,
}

struct ExactWalk<'a> {
    pair: &'a Pair,
    lanes: &'a LaneTable,
    probes: Probes,
    shared: Option<SkippedStart<'a>>,
    buffers: [VectorBuffer; 2],
    /// When each lane was last compared. Several of its nets may change at once.
    compared_at: Vec<u64>,
    latest_turn: Option<TimeAndCycle>,
    /// This and the lists below have an item for each lane. Their size does not depend on how often it differs.
    standings: Vec<StateAtFailure>,
    onsets: Vec<Option<Box<FirstDifference>>>,
    /// When each lane last started or stopped differing.
    turns: Vec<TimeAndCycle>,
    /// When each lane was first recorded in only one run.
    one_sided: Vec<Option<u64>>,
    snapshot: Option<Snapshot>,
}

pub fn compare(pair: &Pair, lanes: &LaneTable, probes: Probes, progress: &Progress) -> Result<LaneResults, WaveError> {
    let wanted = lanes.wanted(pair, &[probes.cycle]);
    ExactWalk::run(pair, lanes, probes, &wanted, progress)?.results()
}

impl<'a> ExactWalk<'a> {
    /// `wanted` says for each run which nets to read.
    fn run(
        pair: &'a Pair,
        lanes: &'a LaneTable,
        probes: Probes,
        wanted: &'a [Vec<bool>; 2],
        progress: &'a Progress,
    ) -> Result<ExactWalk<'a>, WaveError> {
        // Identical bytes can be skipped only if every name has the same nets in both files.
        let nets = |side: usize, signals: &[SignalId; 2]| pair.waves[side].hierarchy().parts(signals[side]);
        let shared = match pair.waves.each_ref().map(Wave::vcd) {
            [Some(good), Some(bad)]
                if lanes.signals.iter().all(|signals| nets(GOOD, signals) == nets(BAD, signals)) =>
            {
                SkippedStart::shared_by([good, bad], probes.at.unwrap_or(u64::MAX), progress)?
            }
            _ => None,
        };
        let feeds = [GOOD, BAD].map(|side| match (&shared, pair.waves[side].vcd()) {
            (Some(shared), Some(vcd)) => shared.feed(vcd, &wanted[side]),
            _ => pair.waves[side].feed(&wanted[side], progress),
        });
        let initial = if shared.is_some() { PackedKind::Inherited } else { PackedKind::Unrecorded };
        let mut heads = [GOOD, BAD].map(|side| Playhead::new(pair.waves[side].hierarchy(), pair.scales[side], initial));
        // An event has a value from the start, when the other run's net may have none.
        for (head, wanted) in heads.iter_mut().zip(wanted) {
            let has_value = |&net: &NetId| wanted[net as usize] && head.state.cell(net).kind != initial;
            head.touched = (0..wanted.len() as NetId).filter(has_value).collect();
        }
        let count = lanes.signals.len();
        let mut walk = ExactWalk {
            pair,
            lanes,
            probes,
            shared,
            buffers: Default::default(),
            compared_at: vec![u64::MAX; count],
            latest_turn: None,
            standings: vec![StateAtFailure::Later; count],
            onsets: (0..count).map(|_| None).collect(),
            turns: vec![TimeAndCycle::default(); count],
            one_sided: vec![None; count],
            snapshot: None,
        };
        play(feeds, &mut heads, |heads| walk.advance(heads))?;
        Ok(walk)
    }

    fn results(mut self) -> Result<LaneResults, WaveError> {
        let (mut differing, mut snapshot) = (Vec::new(), self.snapshot.take());
        for (lane, onset) in std::mem::take(&mut self.onsets).into_iter().enumerate() {
            let Some(onset) = onset else { continue };
            let mut at = None;
            if let Some(Snapshot { states, standings }) = &mut snapshot {
                let [good, bad] =
                    [GOOD, BAD].map(|side| self.value(&mut states[side], side, self.lanes.signals[lane][side]));
                at = Some(ProbedValues { good: good?, bad: bad?, standing: standings[lane] });
            }
            let healed = (self.standings[lane] == StateAtFailure::Healed).then_some(self.turns[lane]);
            differing.push(LaneDifference { lane, first: onset.when, values: onset.values, healed, at });
        }
        Ok(LaneResults { has_skipped: self.shared.is_some(), ..LaneResults::new(differing, &self.one_sided) })
    }

    fn advance(&mut self, heads: &mut [Playhead; 2]) -> Result<ControlFlow<()>, WaveError> {
        let horizon = self.pair.horizon();
        let probed = self.probes.at.map_or(u64::MAX, |at| at.min(self.pair.compared_until()));
        loop {
            let time = heads[GOOD].now().min(heads[BAD].now());
            if (time > probed || time >= horizon) && self.probes.at.is_some() && self.snapshot.is_none() {
                let states = heads.each_ref().map(|head| head.state.clone());
                self.snapshot = Some(Snapshot { states, standings: self.standings.clone() });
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

    /// Compares the lanes that changed in one run.
    #[inline]
    fn settle(&mut self, heads: &mut [Playhead; 2], side: usize, time: u64) -> Result<(), WaveError> {
        let (lanes, links) = (self.lanes, &self.lanes.links[side]);
        let standings = &self.standings[..];
        let count = lanes.sift(heads, side, |lane, differs| differs == (standings[lane] == StateAtFailure::Open));
        for index in 0..count {
            let net = heads[side].touched[index];
            let NetLink { counterpart, lane } = links[net as usize];
            let lane = lane as usize;
            if counterpart == NetLink::INDIRECT {
                lanes.indirect[lane].iter().try_for_each(|&lane| self.compare_lane(heads, lane as usize, time))?;
                continue;
            }
            let (ours, theirs) = (heads[side].state.cell(net), heads[1 - side].state.cell(counterpart));
            // This fast path matters when many flags start and stop differing all the time.
            if ours.is_short_value()
                && theirs.is_short_value()
                && lanes.is_whole[lane]
                && self.standings[lane] != StateAtFailure::Later
            {
                let standing =
                    select_unpredictable(ours.differs_from(theirs), StateAtFailure::Open, StateAtFailure::Healed);
                self.turn(&mut heads[BAD].state, lane, standing, time)?;
            } else {
                self.compare_lane(heads, lane, time)?;
            }
        }
        heads[side].touched.clear();
        Ok(())
    }

    fn compare_lane(&mut self, heads: &mut [Playhead; 2], lane: usize, time: u64) -> Result<(), WaveError> {
        if std::mem::replace(&mut self.compared_at[lane], time) == time {
            return Ok(());
        }
        let (pair, signals) = (self.pair, self.lanes.signals[lane]);
        let hierarchy = |side: usize| pair.waves[side].hierarchy();
        if self.shared.is_some() && self.standings[lane] == StateAtFailure::Later {
            // A net that neither run has written yet is the same in both, whatever it holds.
            let is_same = |&net: &NetId| heads[GOOD].state.net(net) == heads[BAD].state.net(net);
            if hierarchy(BAD).parts(signals[BAD]).iter().all(is_same) {
                return Ok(());
            }
            self.recall(&mut heads[GOOD].state, GOOD, signals[GOOD])?;
            self.recall(&mut heads[BAD].state, BAD, signals[BAD])?;
        }
        let [good_buffer, bad_buffer] = &mut self.buffers;
        let good = heads[GOOD].state.signal(hierarchy(GOOD), signals[GOOD], good_buffer);
        let bad = heads[BAD].state.signal(hierarchy(BAD), signals[BAD], bad_buffer);
        match (ValueMatch::of(good, bad), self.standings[lane]) {
            (ValueMatch::Differs, StateAtFailure::Later) => {
                let values = [GOOD, BAD].map(|side| heads[side].state.value(hierarchy(side), signals[side]));
                self.turn(&mut heads[BAD].state, lane, StateAtFailure::Open, time)?;
                self.onsets[lane] = Some(Box::new(FirstDifference { when: self.turns[lane], values }));
            }
            (ValueMatch::Differs, StateAtFailure::Healed) => {
                self.turn(&mut heads[BAD].state, lane, StateAtFailure::Open, time)?
            }
            (ValueMatch::Same, StateAtFailure::Open) => {
                self.turn(&mut heads[BAD].state, lane, StateAtFailure::Healed, time)?
            }
            (ValueMatch::OneSided, _) => _ = self.one_sided[lane].get_or_insert(time),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn turn(&mut self, bad: &mut State, lane: usize, standing: StateAtFailure, time: u64) -> Result<(), WaveError> {
        let when = match (self.probes.cycle, self.latest_turn) {
            (None, _) => TimeAndCycle { time, cycle: None },
            (_, Some(when)) if when.time == time => when,
            (Some(counter), _) => {
                let cycle = self.value(bad, BAD, counter)?.to_u64();
                *self.latest_turn.insert(TimeAndCycle { time, cycle })
            }
        };
        (self.standings[lane], self.turns[lane]) = (standing, when);
        Ok(())
    }

    /// The value of a signal in a state of one run.
    fn value(&mut self, state: &mut State, side: usize, signal: SignalId) -> Result<Value, WaveError> {
        self.recall(state, side, signal)?;
        Ok(state.value(self.pair.waves[side].hierarchy(), signal))
    }

    /// Fills in the nets of `signal` that were last written in the skipped start.
    fn recall(&mut self, state: &mut State, side: usize, signal: SignalId) -> Result<(), WaveError> {
        let nets = self.pair.waves[side].hierarchy().parts(signal);
        self.shared.as_mut().map_or(Ok(()), |shared| shared.recall(state, nets))
    }
}
