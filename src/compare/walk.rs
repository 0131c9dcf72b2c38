//! Walks both runs in step, and notes when each lane starts and stops differing.

use std::hint::select_unpredictable;
use std::ops::ControlFlow;

use super::differences::{Finding, Findings, Mark, Onset};
use super::lanes::{Lanes, Link};
use super::{BAD, GOOD, Moment, Pair, Probes, Standing, Verdict};
use crate::io::Progress;
use crate::wave::{Assembly, Kind, NetId, Playhead, SignalId, SkippedStart, State, Value, Wave, WaveError, play};

/// Both runs at the probed time.
struct Snapshot {
    states: [State; 2],
    standings: Vec<Standing>,
}

struct Walk<'a> {
    pair: &'a Pair,
    lanes: &'a Lanes,
    probes: Probes,
    shared: Option<SkippedStart<'a>>,
    rooms: [Assembly; 2],
    /// When each lane was last compared. Several of its nets may change at once.
    judged_at: Vec<u64>,
    latest_mark: Option<Mark>,
    /// This and the lists below have an item for each lane. Their size does not depend on how often it differs.
    standings: Vec<Standing>,
    onsets: Vec<Option<Box<Onset>>>,
    /// When each lane last started or stopped differing.
    turns: Vec<Mark>,
    /// When each lane was first recorded in only one run.
    one_sided: Vec<Option<u64>>,
    snapshot: Option<Snapshot>,
}

pub fn compare(pair: &Pair, lanes: &Lanes, probes: Probes, progress: &Progress) -> Result<Findings, WaveError> {
    let wanted = lanes.wanted(pair, &[probes.cycle]);
    Walk::run(pair, lanes, probes, &wanted, progress)?.findings()
}

impl<'a> Walk<'a> {
    /// `wanted` says for each run which nets to read.
    fn run(
        pair: &'a Pair,
        lanes: &'a Lanes,
        probes: Probes,
        wanted: &'a [Vec<bool>; 2],
        progress: &'a Progress,
    ) -> Result<Walk<'a>, WaveError> {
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
        let initial = if shared.is_some() { Kind::Inherited } else { Kind::Unrecorded };
        let mut heads = [GOOD, BAD].map(|side| Playhead::new(pair.waves[side].hierarchy(), pair.scales[side], initial));
        // An event has a value from the start, when the other run's net may have none.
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
            standings: vec![Standing::Later; count],
            onsets: (0..count).map(|_| None).collect(),
            turns: vec![Mark::default(); count],
            one_sided: vec![None; count],
            snapshot: None,
        };
        play(feeds, &mut heads, |heads| walk.advance(heads))?;
        Ok(walk)
    }

    fn findings(mut self) -> Result<Findings, WaveError> {
        let (mut differing, mut snapshot) = (Vec::new(), self.snapshot.take());
        for (lane, onset) in std::mem::take(&mut self.onsets).into_iter().enumerate() {
            let Some(onset) = onset else { continue };
            let mut at = None;
            if let Some(Snapshot { states, standings }) = &mut snapshot {
                let [good, bad] =
                    [GOOD, BAD].map(|side| self.value(&mut states[side], side, self.lanes.signals[lane][side]));
                at = Some(Moment { good: good?, bad: bad?, standing: standings[lane] });
            }
            let healed = (self.standings[lane] == Standing::Healed).then_some(self.turns[lane]);
            differing.push(Finding { lane, first: onset.mark, values: onset.values, healed, at });
        }
        Ok(Findings { has_skipped: self.shared.is_some(), ..Findings::new(differing, &self.one_sided) })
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
        let count = lanes.sift(heads, side, |lane, differs| differs == (standings[lane] == Standing::Open));
        for index in 0..count {
            let net = heads[side].touched[index];
            let Link { twin, lane } = links[net as usize];
            let lane = lane as usize;
            if twin == Link::INDIRECT {
                lanes.indirect[lane].iter().try_for_each(|&lane| self.judge(heads, lane as usize, time))?;
                continue;
            }
            let (ours, theirs) = (heads[side].state.cell(net), heads[1 - side].state.cell(twin));
            // This fast path matters when many flags start and stop differing all the time.
            if ours.is_short_value()
                && theirs.is_short_value()
                && lanes.is_whole[lane]
                && self.standings[lane] != Standing::Later
            {
                let standing = select_unpredictable(ours.differs_from(theirs), Standing::Open, Standing::Healed);
                self.turn(&mut heads[BAD].state, lane, standing, time)?;
            } else {
                self.judge(heads, lane, time)?;
            }
        }
        heads[side].touched.clear();
        Ok(())
    }

    fn judge(&mut self, heads: &mut [Playhead; 2], lane: usize, time: u64) -> Result<(), WaveError> {
        if std::mem::replace(&mut self.judged_at[lane], time) == time {
            return Ok(());
        }
        let (pair, signals) = (self.pair, self.lanes.signals[lane]);
        let hierarchy = |side: usize| pair.waves[side].hierarchy();
        if self.shared.is_some() && self.standings[lane] == Standing::Later {
            // A net that neither run has written yet is the same in both, whatever it holds.
            let is_same = |&net: &NetId| heads[GOOD].state.net(net) == heads[BAD].state.net(net);
            if hierarchy(BAD).parts(signals[BAD]).iter().all(is_same) {
                return Ok(());
            }
            self.recall(&mut heads[GOOD].state, GOOD, signals[GOOD])?;
            self.recall(&mut heads[BAD].state, BAD, signals[BAD])?;
        }
        let [good_room, bad_room] = &mut self.rooms;
        let good = heads[GOOD].state.signal(hierarchy(GOOD), signals[GOOD], good_room);
        let bad = heads[BAD].state.signal(hierarchy(BAD), signals[BAD], bad_room);
        match (Verdict::of(good, bad), self.standings[lane]) {
            (Verdict::Differs, Standing::Later) => {
                let values = [GOOD, BAD].map(|side| heads[side].state.value(hierarchy(side), signals[side]));
                self.turn(&mut heads[BAD].state, lane, Standing::Open, time)?;
                self.onsets[lane] = Some(Box::new(Onset { mark: self.turns[lane], values }));
            }
            (Verdict::Differs, Standing::Healed) => self.turn(&mut heads[BAD].state, lane, Standing::Open, time)?,
            (Verdict::Same, Standing::Open) => self.turn(&mut heads[BAD].state, lane, Standing::Healed, time)?,
            (Verdict::OneSided, _) => _ = self.one_sided[lane].get_or_insert(time),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn turn(&mut self, bad: &mut State, lane: usize, standing: Standing, time: u64) -> Result<(), WaveError> {
        let mark = match (self.probes.cycle, self.latest_mark) {
            (None, _) => Mark { time, cycle: None },
            (_, Some(mark)) if mark.time == time => mark,
            (Some(counter), _) => {
                let cycle = self.value(bad, BAD, counter)?.to_u64();
                *self.latest_mark.insert(Mark { time, cycle })
            }
        };
        (self.standings[lane], self.turns[lane]) = (standing, mark);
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
