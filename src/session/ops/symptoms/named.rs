//! The symptoms of a message whose values lead nowhere: a broken protocol rule, a trap, or a count that is off.

use super::candidates::{Candidate, Standing};
use super::scene::{Scene, Sighting};
use super::values::{constant, contrast_text, number, prints_as, radixes};
use super::wording::{HINTED, NAMED, label_fits};
use crate::base::vector::Vector;
use crate::cause::lines::SymptomKind;

const SHOULD_HOLD: &str = "changed change changes stable unstable held hold";
const SHOULD_NOT_HAPPEN: &str = "unexpected spurious extra unsolicited orphan empty";
const RIVALRY: f32 = 2.0;
const MOST_SIGHTINGS: usize = 3;

impl Scene<'_> {
    pub fn named_sightings(&self) -> Vec<Sighting> {
        let (time, wording) = (self.sampling_tick(), self.case.wording);
        let mut rated = Vec::new();
        for candidate in self.candidates.iter().filter(|it| self.is_eligible(it)) {
            let is_surplus = wording.says(SHOULD_NOT_HAPPEN) && self.starts_transfer(candidate, time);
            let is_printed = self.holds_printed_value(candidate, time);
            if candidate.fit < HINTED && !is_surplus && !is_printed {
                continue;
            }
            let Some(held) = self.value(candidate, time) else { continue };
            let change = self.last_change(candidate, time);
            let is_fresh = change.as_ref().is_some_and(|&(at, _)| self.age(candidate, at) == 0);
            let evidence = 3.0 * f32::from(is_fresh) + 3.0 * f32::from(is_printed) + 8.0 * f32::from(is_surplus);
            // An inner signal that is named loosely and has never moved is idle logic.
            if change.is_some() || candidate.fit >= NAMED || candidate.standing.is_port() {
                let before = change.filter(|_| is_fresh && wording.says(SHOULD_HOLD)).map(|(_, before)| before);
                rated.push((candidate.prior() + evidence, candidate, held, before, is_fresh));
            }
        }
        rated.sort_by(|one, other| other.0.total_cmp(&one.0));
        let (least, mut found) =
            (rated.first().map_or(0.0, |best| best.0 - RIVALRY), Vec::<(&Candidate, Sighting)>::new());
        for (score, candidate, held, before, is_fresh) in rated.into_iter().take_while(|each| each.0 >= least) {
            if found.len() == MOST_SIGHTINGS || found.iter().any(|(known, _)| self.is_twin(known, candidate)) {
                continue;
            }
            let is_count = wording.facts.counts_cycles;
            let inverse = || held.level().filter(|_| held.width() == 1).map(|level| Vector::number(1, (!level).into()));
            let expected = self.stated_expectation(candidate).or(before).or_else(inverse);
            let expected = expected.filter(|expected| *expected != held && !is_count);
            let contrast = contrast_text(self.case.binding.zip(candidate.part), &held, expected.as_ref());
            let how = if candidate.fit >= NAMED { "The message names it." } else { "Its name fits the message best." };
            let basis = format!("{} {contrast} at {}. {how}", candidate.name, self.case.sampled_text(time));
            let most = if is_count {
                0.15
            } else if is_fresh || candidate.fit >= NAMED {
                0.8
            } else {
                0.35
            };
            let confidence = (score / 16.0).clamp(0.1, most) / (1 + found.len()) as f32;
            let is_unknown = expected.is_none() && !held.is_known();
            let kind = if is_unknown { SymptomKind::Unknown } else { SymptomKind::Wrong { expected } };
            let checked_when = self.qualifiers(candidate).checked_when(self, candidate, time);
            found
                .push((candidate, Sighting { checked_when, ..Sighting::of(candidate, time, kind, confidence, basis) }));
        }
        found.into_iter().map(|(_, sighting)| sighting).collect()
    }

    /// The value of a message that prints only what it expected.
    fn stated_expectation(&self, candidate: &Candidate) -> Option<Vector> {
        let text = self.case.wording.facts.pairs.iter().find(|pair| pair.actual.is_none())?.expected.as_ref()?;
        let named = self.case.binding.zip(candidate.part).and_then(|(binding, part)| constant(binding, part, text));
        named.or_else(|| radixes(&[text]).into_iter().find_map(|radix| number(text, radix, candidate.width())))
    }

    fn holds_printed_value(&self, candidate: &Candidate, time: u64) -> bool {
        let values =
            self.case.wording.facts.values.iter().filter(|_| candidate.standing.is_port() || candidate.fit > 0.0);
        let mut readings = values.filter(|printed| label_fits(&printed.label, candidate.leaf())).flat_map(|printed| {
            radixes(&[&printed.text]).into_iter().filter_map(|radix| number(&printed.text, radix, candidate.width()))
        });
        readings.any(|printed| self.value(candidate, time).is_some_and(|held| prints_as(&held, &printed)))
    }

    /// Whether it is an output's valid, and is high.
    fn starts_transfer(&self, candidate: &Candidate, time: u64) -> bool {
        let is_valid = || ["valid", "vld"].iter().any(|word| candidate.leaf().to_lowercase().contains(word));
        candidate.standing == Standing::Output
            && candidate.width() == 1
            && is_valid()
            && self.level(candidate, time) == Some(true)
    }
}
