//! Compares two FSTs one net at a time, which avoids merging their changes into time order.
//!
//! Both files are read one section at a time. If two sections have the same times and a net's chunk is the same in
//! both, the chunk is not even decompressed.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::differences::{Finding, Findings, Mark};
use super::lanes::Lanes;
use super::{BAD, GOOD, Moment, Pair, Probes, Standing, Verdict};
use crate::io::Progress;
use crate::wave::fst::{Bookmark, Cursor, Fst, Section};
use crate::wave::{Kind, NetId, Value, WaveError};

struct Lane {
    nets: [NetId; 2],
    /// The last chunk that was skipped, if none has been read since. Both runs have the value that it ends with.
    skipped: Option<Bookmark>,
    /// It is created for the first chunk that has to be read.
    duel: Option<Box<Duel>>,
}

struct Duel {
    cursors: [Cursor; 2],
    widths: [u32; 2],
    /// The time of the latest change. It is compared when time moves on, because more may follow in the next section.
    now: u64,
    standing: Standing,
    probed_standing: Standing,
    turned_at: u64,
    onset: Option<(u64, [Value; 2])>,
    one_sided: Option<u64>,
}

/// The time up to the end of whichever run's section ends first.
struct Round<'a> {
    pair: &'a Pair,
    files: [&'a Fst; 2],
    sections: [Section<'a>; 2],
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
    lanes: &Lanes,
    probes: Probes,
    progress: &Progress,
) -> Result<Findings, WaveError> {
    let net = |side: usize, signals: &[_; 2]| pair.waves[side].hierarchy().parts(signals[side])[0];
    let lane = |signals| Lane { nets: [net(GOOD, signals), net(BAD, signals)], skipped: None, duel: None };
    let mut states: Vec<_> = lanes.signals.iter().map(lane).collect();
    let sections = [GOOD, BAD].map(|side| Section::new(files[side], pair.scales[side], states.len()));
    let probed = probes.at.unwrap_or(u64::MAX).min(pair.compared_until());
    let mut round = Round { pair, files, sections, is_fresh: [true; 2], may_skip: false, until: 0, probed };

    progress.expect((files[GOOD].section_count() + files[BAD].section_count()) as u64);
    let (mut indices, mut has_skipped) = ([0; 2], false);
    while round.until < pair.horizon() && [GOOD, BAD].iter().any(|&side| indices[side] < files[side].section_count()) {
        let ([good, bad], is_fresh) = (&mut round.sections, round.is_fresh);
        let load =
            |side: usize, section: &mut Section| if is_fresh[side] { section.load(indices[side]) } else { Ok(()) };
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

    let mut findings = Findings { differing: Vec::new(), one_sided: Vec::new(), has_skipped };
    for (lane, mut duel) in states.into_iter().enumerate().filter_map(|(lane, state)| Some((lane, state.duel?))) {
        duel.judge(probed);
        findings.one_sided.extend(duel.one_sided.map(|time| (lane, time)));
        let Some((time, values)) = duel.onset else { continue };
        let mark = |time| Mark { time, cycle: None };
        let healed = (duel.standing == Standing::Healed).then_some(mark(duel.turned_at));
        let at = probes.at.map(|_| Moment {
            good: Value::NotRecorded,
            bad: Value::NotRecorded,
            standing: duel.probed_standing,
        });
        findings.differing.push(Finding { lane, first: mark(time), values, healed, at });
    }
    read_probes(pair, lanes, Probes { at: probes.at.map(|_| probed), ..probes }, &mut findings.differing, progress)?;
    Ok(findings)
}

/// Fills in the values at the probed time and the cycle counts, which are cheap to look up afterwards.
fn read_probes(
    pair: &Pair,
    lanes: &Lanes,
    probes: Probes,
    findings: &mut [Finding],
    progress: &Progress,
) -> Result<(), WaveError> {
    if let Some(at) = probes.at {
        let [good, bad] = [GOOD, BAD].map(|side| {
            let signals: Vec<_> = findings.iter().map(|finding| lanes.signals[finding.lane][side]).collect();
            pair.waves[side].values_at(&signals, at / pair.scales[side], progress)
        });
        let moments = findings.iter_mut().filter_map(|finding| finding.at.as_mut());
        moments.zip(good?.into_iter().zip(bad?)).for_each(|(moment, values)| (moment.good, moment.bad) = values);
    }
    let Some(counter) = probes.cycle else { return Ok(()) };
    let marks = findings.iter_mut().flat_map(|finding| finding.healed.iter_mut().chain([&mut finding.first]));
    let (mut marks, mut cycle): (Vec<_>, _) = (marks.collect(), None);
    marks.sort_unstable_by_key(|mark| Reverse(mark.time));
    pair.bad().watch(&[counter], pair.scales[BAD], progress, |_, time, value| {
        while let Some(mark) = marks.pop_if(|mark| mark.time < time) {
            mark.cycle = cycle;
        }
        cycle = value.number();
        if marks.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    marks.into_iter().for_each(|mark| mark.cycle = cycle);
    Ok(())
}

impl Round<'_> {
    fn play(&self, lane: &mut Lane) -> Result<(), WaveError> {
        let (sections, nets) = (&self.sections, lane.nets);
        let is_due = [GOOD, BAD].map(|side| self.is_fresh[side] && sections[side].has_changes(nets[side]));
        if is_due != [false; 2] {
            if self.may_skip
                && (lane.skipped.is_some() || lane.duel.as_deref().is_none_or(Duel::is_level))
                && let Some(chunk) = sections[GOOD].shared_chunk(nets[GOOD], &sections[BAD], nets[BAD])?
            {
                lane.skipped = Some(chunk);
                return Ok(());
            }
            let duel = lane.duel.get_or_insert_with(|| Box::new(self.duel(nets)));
            if let Some(chunk) = lane.skipped.take() {
                sections[GOOD].recall(chunk, &mut duel.cursors)?;
            }
            for side in [GOOD, BAD].into_iter().filter(|&side| is_due[side]) {
                sections[side].rewind(nets[side], &mut duel.cursors[side])?;
            }
        }
        // The horizon may be 0, so the bound is exclusive.
        let end = self.until.saturating_add(1).min(self.pair.horizon());
        lane.duel.as_mut().map_or(Ok(()), |duel| duel.run(sections, end, self.probed))
    }

    fn duel(&self, nets: [NetId; 2]) -> Duel {
        Duel {
            cursors: [GOOD, BAD].map(|side| self.files[side].cursor(nets[side])),
            widths: [GOOD, BAD].map(|side| self.pair.waves[side].hierarchy().net_width(nets[side])),
            now: 0,
            standing: Standing::Later,
            probed_standing: Standing::Later,
            turned_at: 0,
            onset: None,
            one_sided: None,
        }
    }
}

impl Duel {
    /// Whether identical changes in both runs would leave nothing to record.
    fn is_level(&self) -> bool {
        let [good, bad] = &self.cursors;
        good.value() == bad.value() && (good.cell().kind != Kind::Unrecorded || self.standing != Standing::Open)
    }

    fn run(&mut self, sections: &[Section; 2], end: u64, probed: u64) -> Result<(), WaveError> {
        loop {
            let (good, bad) =
                (sections[GOOD].next_time(&self.cursors[GOOD]), sections[BAD].next_time(&self.cursors[BAD]));
            let time = good.min(bad);
            if time >= end {
                return Ok(());
            }
            if time > self.now {
                self.judge(probed);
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
    fn judge(&mut self, probed: u64) {
        let (good, bad) = (self.cursors[GOOD].cell(), self.cursors[BAD].cell());
        let was_open = self.standing == Standing::Open;
        if !(good.is_short_value() && bad.is_short_value() && good.differs_from(bad) == was_open) {
            self.judge_closely(probed);
        }
    }

    fn judge_closely(&mut self, probed: u64) {
        let values = self.cursors.each_ref().map(Cursor::value);
        self.standing = match (Verdict::of(values[GOOD], values[BAD]), self.standing) {
            (Verdict::Differs, Standing::Later | Standing::Healed) => Standing::Open,
            (Verdict::Same, Standing::Open) => Standing::Healed,
            (Verdict::OneSided, _) => {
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
