//! What a reference run says about right and wrong. The failing run's RTL is given the reference run's values, so it goes
//! wrong only where it differs from the RTL that was simulated then, whatever the two runs did afterwards.

use std::ops::{ControlFlow, Range};

use super::slice::{Lead, Needs, Seeds, Side};
use super::trial::{Judge, Outcome};
use crate::rtl::circuit::{Baseline, Correction, Logic, Store, words_under};

/// An edit is given up once it has caused this many mismatches of its own.
const MOST_CAUSED: usize = 4;

/// The values of one signal that the RTL does not give as the reference run has them.
pub struct Mismatches<'a> {
    baseline: &'a Baseline<'a>,
    /// In order of time.
    own: Vec<Correction>,
    /// The one that the ranking of the signals blames.
    pub key: Correction,
    /// The dumped bits that the signal's blocks assign.
    checked: Vec<(usize, u64)>,
}

/// Where the reference run has an x, any value will do.
fn wrong_mask(correction: &Correction) -> u64 {
    correction.recorded.mask & !correction.recorded.bits.unknown
}

fn identity(correction: &Correction) -> (u32, u32) {
    (correction.moment, correction.recorded.word)
}

impl<'a> Mismatches<'a> {
    /// `names` are the bits of the signal under each of its names. `has_unknown` tells whether the failing run has an x in
    /// it. If not, an x that the circuit gives is only something that it could not work out.
    pub fn of(
        baseline: &'a Baseline<'a>,
        names: &[Range<u64>],
        time: u64,
        has_unknown: bool,
    ) -> Option<Mismatches<'a>> {
        let (circuit, recording) = (baseline.circuit, baseline.recording);
        let words: Vec<_> = names.iter().flat_map(|bits| words_under(bits.clone())).collect();
        let is_own = |each: &&Correction| {
            let wrong = if has_unknown { wrong_mask(each) } else { each.contradicted() };
            words.iter().any(|&(word, mask)| word == each.recorded.word as usize && mask & wrong != 0)
        };
        let own: Vec<_> = baseline.corrections.iter().filter(is_own).copied().collect();
        let key = *own.iter().min_by_key(|each| recording.times[each.moment as usize].abs_diff(time))?;
        let writers = &circuit.wiring.writers[circuit.net_index(u64::from(key.recorded.word) * 64) as usize];
        let targets = writers
            .iter()
            .flat_map(|&block| &circuit.wiring.targets[block as usize])
            .flat_map(|bits| words_under(bits.clone()));
        let checked =
            targets.map(|(word, mask)| (word, mask & recording.dumped[word])).filter(|each| each.1 != 0).collect();
        Some(Mismatches { baseline, own, key, checked })
    }

    pub fn expected_values(&self) -> Vec<(u64, u64)> {
        let right = self.key.recorded;
        let held =
            self.baseline.recording.changes_at(self.key.moment as usize).iter().rfind(|each| each.word == right.word);
        vec![(held.unwrap_or(&right).bits.level, right.mask)]
    }
}

impl Seeds for Mismatches<'_> {
    fn add(&self, moment: usize, store: &Store, needs: &mut [Needs; 2]) {
        let corrections = self.baseline.corrections_in(moment..moment + 1);
        for &(word, mask) in &self.checked {
            // Bits that agree only by chance do not clear the statement that got others wrong.
            if corrections.iter().all(|each| each.recorded.word as usize != word) {
                needs[Side::Right as usize].add(word, mask & !store.0[word].unknown, Lead::start(1.0));
            }
        }
        let first = self.own.partition_point(|each| (each.moment as usize) < moment);
        for each in self.own[first..].iter().take_while(|each| each.moment as usize == moment) {
            let (word, mask) = (each.recorded.word as usize, wrong_mask(each));
            needs[Side::Right as usize].take(word, u64::MAX);
            needs[Side::Wrong as usize].add(
                word,
                mask,
                Lead::start(if each.moment == self.key.moment { 1.0 } else { 0.5 }),
            );
        }
    }

    fn checks_every_value(&self) -> bool {
        true
    }

    fn suspicion_of_control(&self) -> f32 {
        1.0
    }
}

impl Judge for Mismatches<'_> {
    fn judge(&self, baseline: &Baseline, logic: &Logic, stretches: u64) -> Outcome {
        let (mut removed, mut caused, mut removes_key, mut found) = (0, 0, false, Vec::new());
        let work = baseline.run_edited(logic, stretches, |simulator, moments| {
            let mut recorded = simulator.start_matching();
            found.clear();
            for moment in moments.clone() {
                simulator.advance(moment);
                simulator.match_recording(moment, &mut recorded, &mut found);
            }
            found.retain(|each| wrong_mask(each) != 0);
            let is_among = |all: &[Correction], one: &Correction| {
                let first = all.partition_point(|each| each.moment < one.moment);
                all[first..]
                    .iter()
                    .take_while(|each| each.moment == one.moment)
                    .any(|each| identity(each) == identity(one))
            };
            caused += found.iter().filter(|each| !is_among(&baseline.corrections, each)).count()
                + MOST_CAUSED * usize::from(simulator.is_stuck);
            for each in
                self.own.iter().filter(|each| moments.contains(&(each.moment as usize)) && !is_among(&found, each))
            {
                removed += 1;
                removes_key |= identity(each) == identity(&self.key);
            }
            if caused >= MOST_CAUSED { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let share = if caused >= MOST_CAUSED { 0.0 } else { removed as f32 / self.own.len() as f32 };
        let of_share = if share == 1.0 { 1.0 } else { 0.2 * share };
        let credit = of_share * if removes_key { 1.0 } else { 0.1 } * 0.1f32.powi(caused.min(MOST_CAUSED) as i32);
        Outcome { credit, cures: removes_key && share == 1.0, is_harmless: caused == 0, work }
    }

    fn chance_of_a_cure(&self) -> f32 {
        let bits: u32 = self.own.iter().take(8).map(|each| wrong_mask(each).count_ones()).sum();
        0.2 / bits.min(20) as f32
    }
}
