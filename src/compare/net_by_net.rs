//! Compares two FSTs one net at a time, which avoids merging their changes into time order.
//!
//! Both files are read one section at a time. If two sections have the same times and a net's chunk is the same in
//! both, the chunk is not even decompressed.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::differences::{LaneDifference, LaneResults, TimeAndCycle};
use super::lanes::LaneTable;
use super::{BAD, GOOD, Pair, ProbedValues, Probes, StateAtFailure, ValueMatch};
use crate::io::Progress;
use crate::wave::fst::{ChunkLocation, Fst, FstCursor, FstSection};
use crate::wave::{NetId, PackedKind, Value, WaveError};

struct FstLane {
    nets: [NetId; 2],
    /// The last chunk that was skipped, if none has been read since. Both runs have the value that it ends with.
    skipped: Option<ChunkLocation>,
    /// It is created for the first chunk that has to be read.
    both: Option<Box<CursorPair>>,
}

struct CursorPair {
    cursors: [FstCursor; 2],
    widths: [u32; 2],
    /// The time of the latest change. It is compared when time moves on, because more may follow in the next section.
    now: u64,
    standing: StateAtFailure,
    probed_standing: StateAtFailure,
    turned_at: u64,
    onset: Option<(u64, [Value; 2])>,
    one_sided: Option<u64>,
}

/// The time up to the end of whichever run's section ends first.
struct SectionRound<'a> {
    pair: &'a Pair,
    files: [&'a Fst; 2],
    sections: [FstSection<'a>; 2],
    /// Whether each section is new in this round.
    is_fresh: [bool; 2],
    may_skip: bool,
    until: u64,
    probed: u64,
}

/// Each of `lanes` must be one net in both files, and must not be an event.
pub fn compare(
    pair: &Pair,
    files: [&Fst; 2],
    lanes: &LaneTable,
    probes: Probes,
    progress: &Progress,
) -> Result<LaneResults, WaveError> {
    let net = |side: usize, signals: &[_; 2]| pair.waves[side].hierarchy().parts(signals[side])[0];
    let lane = |signals| FstLane { nets: [net(GOOD, signals), net(BAD, signals)], skipped: None, both: None };
    let mut states: Vec<_> = lanes.signals.iter().map(lane).collect();
    let sections = [GOOD, BAD].map(|side| FstSection::new(files[side], pair.scales[side], states.len()));
    let probed = probes.at.unwrap_or(u64::MAX).min(pair.compared_until());
    let mut round = SectionRound { pair, files, sections, is_fresh: [true; 2], may_skip: false, until: 0, probed };

    progress.expect((files[GOOD].section_count() + files[BAD].section_count()) as u64);
    let (mut indices, mut has_skipped) = ([0; 2], false);
    while round.until < pair.horizon() && [GOOD, BAD].iter().any(|&side| indices[side] < files[side].section_count()) {
        let ([good, bad], is_fresh) = (&mut round.sections, round.is_fresh);
        let load =
            |side: usize, section: &mut FstSection| if is_fresh[side] { section.load(indices[side]) } else { Ok(()) };
        let (good_loaded, bad_loaded) = rayon::join(|| load(GOOD, good), || load(BAD, bad));
        good_loaded.and(bad_loaded)?;
        round.may_skip = is_fresh == [true; 2] && good.reads_like(bad);
        has_skipped |= round.may_skip;
        let ends = [GOOD, BAD].map(|side| match indices[side] < files[side].section_count() {
            true => round.sections[side].times().last().copied().unwrap_or(0),
            false => u64::MAX,
        });
        round.until = ends[GOOD].min(ends[BAD]);
        states.par_iter_mut().with_max_len(256).try_for_each(|lane| round.play(lane))?;
        for side in [GOOD, BAD] {
            round.is_fresh[side] = ends[side] == round.until;
            indices[side] += usize::from(round.is_fresh[side]);
            progress.advance(round.is_fresh[side].into())?;
        }
    }

    let mut results = LaneResults { differing: Vec::new(), one_sided: Vec::new(), has_skipped };
    for (lane, mut both) in states.into_iter().enumerate().filter_map(|(lane, state)| Some((lane, state.both?))) {
        both.compare_lane(probed);
        results.one_sided.extend(both.one_sided.map(|time| (lane, time)));
        let Some((time, values)) = both.onset else { continue };
        let when = |time| TimeAndCycle { time, cycle: None };
        let healed = (both.standing == StateAtFailure::Healed).then_some(when(both.turned_at));
        let at = probes.at.map(|_| ProbedValues {
            good: Value::NotRecorded,
            bad: Value::NotRecorded,
            standing: both.probed_standing,
        });
        results.differing.push(LaneDifference { lane, first: when(time), values, healed, at });
    }
    read_probes(pair, lanes, Probes { at: probes.at.map(|_| probed), ..probes }, &mut results.differing, progress)?;
    Ok(results)
}

/// Fills in the values at the probed time and the cycle counts, which are cheap to look up afterwards.
fn read_probes(
    pair: &Pair,
    lanes: &LaneTable,
    probes: Probes,
    results: &mut [LaneDifference],
    progress: &Progress,
) -> Result<(), WaveError> {
    if let Some(at) = probes.at {
        let [good, bad] = [GOOD, BAD].map(|side| {
            let signals: Vec<_> = results.iter().map(|result| lanes.signals[result.lane][side]).collect();
            pair.waves[side].values_at(&signals, at / pair.scales[side], progress)
        });
        let moments = results.iter_mut().filter_map(|result| result.at.as_mut());
        moments.zip(good?.into_iter().zip(bad?)).for_each(|(moment, values)| (moment.good, moment.bad) = values);
    }
    let Some(counter) = probes.cycle else { return Ok(()) };
    let times = results.iter_mut().flat_map(|result| result.healed.iter_mut().chain([&mut result.first]));
    let (mut times, mut cycle): (Vec<_>, _) = (times.collect(), None);
    times.sort_unstable_by_key(|when| Reverse(when.time));
    pair.bad().watch(&[counter], pair.scales[BAD], progress, |_, time, value| {
        while let Some(when) = times.pop_if(|when| when.time < time) {
            when.cycle = cycle;
        }
        cycle = value.number();
        if times.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    times.into_iter().for_each(|when| when.cycle = cycle);
    Ok(())
}

impl SectionRound<'_> {
    fn play(&self, lane: &mut FstLane) -> Result<(), WaveError> {
        let (sections, nets) = (&self.sections, lane.nets);
        let is_due = [GOOD, BAD].map(|side| self.is_fresh[side] && sections[side].has_changes(nets[side]));
        if is_due != [false; 2] {
            if self.may_skip
                && (lane.skipped.is_some() || lane.both.as_deref().is_none_or(CursorPair::is_in_agreement))
                && let Some(chunk) = sections[GOOD].shared_chunk(nets[GOOD], &sections[BAD], nets[BAD])?
            {
                lane.skipped = Some(chunk);
                return Ok(());
            }
            let both = lane.both.get_or_insert_with(|| Box::new(self.cursor_pair(nets)));
            if let Some(chunk) = lane.skipped.take() {
                sections[GOOD].recall(chunk, &mut both.cursors)?;
            }
            for side in [GOOD, BAD].into_iter().filter(|&side| is_due[side]) {
                sections[side].rewind(nets[side], &mut both.cursors[side])?;
            }
        }
        // The horizon may be 0, so the bound is exclusive.
        let end = self.until.saturating_add(1).min(self.pair.horizon());
        lane.both.as_mut().map_or(Ok(()), |both| both.run(sections, end, self.probed))
    }

    fn cursor_pair(&self, nets: [NetId; 2]) -> CursorPair {
        CursorPair {
            cursors: [GOOD, BAD].map(|side| self.files[side].cursor(nets[side])),
            widths: [GOOD, BAD].map(|side| self.pair.waves[side].hierarchy().net_width(nets[side])),
            now: 0,
            standing: StateAtFailure::Later,
            probed_standing: StateAtFailure::Later,
            turned_at: 0,
            onset: None,
            one_sided: None,
        }
    }
}

impl CursorPair {
    /// Whether identical changes in both runs would leave nothing to record.
    fn is_in_agreement(&self) -> bool {
        let [good, bad] = &self.cursors;
        good.value() == bad.value()
            && (good.cell().kind != PackedKind::Unrecorded || self.standing != StateAtFailure::Open)
    }

    fn run(&mut self, sections: &[FstSection; 2], end: u64, probed: u64) -> Result<(), WaveError> {
        loop {
            let (good, bad) =
                (sections[GOOD].next_time(&self.cursors[GOOD]), sections[BAD].next_time(&self.cursors[BAD]));
            let time = good.min(bad);
            if time >= end {
                return Ok(());
            }
            if time > self.now {
                self.compare_lane(probed);
                self.now = time;
            }
            if good == time {
                sections[GOOD].advance(&mut self.cursors[GOOD])?;
            }
            if bad == time {
                sections[BAD].advance(&mut self.cursors[BAD])?;
            }
        }
    }

    #[inline(always)]
    fn compare_lane(&mut self, probed: u64) {
        let (good, bad) = (self.cursors[GOOD].cell(), self.cursors[BAD].cell());
        let was_open = self.standing == StateAtFailure::Open;
        if !(good.is_short_value() && bad.is_short_value() && good.differs_from(bad) == was_open) {
            self.compare_fully(probed);
        }
    }

    fn compare_fully(&mut self, probed: u64) {
        let values = self.cursors.each_ref().map(FstCursor::value);
        self.standing = match (ValueMatch::of(values[GOOD], values[BAD]), self.standing) {
            (ValueMatch::Differs, StateAtFailure::Later | StateAtFailure::Healed) => StateAtFailure::Open,
            (ValueMatch::Same, StateAtFailure::Open) => StateAtFailure::Healed,
            (ValueMatch::OneSided, _) => {
                self.one_sided.get_or_insert(self.now);
                return;
            }
            _ => return,
        };
        self.turned_at = self.now;
        self.onset.get_or_insert_with(|| (self.now, [GOOD, BAD].map(|side| values[side].to_value(self.widths[side]))));
        if self.now <= probed {
            self.probed_standing = self.standing;
        }
    }
}
