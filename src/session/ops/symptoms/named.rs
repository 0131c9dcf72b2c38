//! The symptoms of a message whose values lead nowhere: a broken protocol rule, a trap, or a count that is off.

use super::candidates::{Candidate, Standing};
use super::scene::{Scene, Sighting};
use super::values::{constant, contrast_text, information, inverse, number, prints_as, radixes};
use super::wording::{HINTED, NAMED, label_fits};
use crate::base::vector::Vector;
use crate::cause::lines::SymptomKind;
use crate::fingerprint::PrintedPair;
use crate::log::NumberBase;

const SHOULD_HOLD: &str = "changed change changes stable unstable held hold";
const SHOULD_NOT_HAPPEN: &str = "unexpected spurious extra unsolicited orphan empty anything";
/// In clock cycles.
const MOST_DELAY: usize = 3;
const RIVALRY: f32 = 2.0;
const MOST_SIGHTINGS: usize = 3;

impl Scene<'_> {
    pub fn named_sightings(&self) -> Vec<Sighting> {
        let (time, wording) = (self.sampling_tick(), self.case.wording);
        let mut rated = Vec::new();
        for candidate in self.candidates.iter().filter(|it| self.is_eligible(it)) {
            let is_surplus = wording.says(SHOULD_NOT_HAPPEN) && self.starts_transfer(candidate, time);
            let (printed, time) = self.printed_evidence(candidate, time);
            if candidate.fit < HINTED && !is_surplus && printed == 0.0 {
                continue;
            }
            let Some(held) = self.value(candidate, time) else { continue };
            let change = self.last_change(candidate, time);
            let is_fresh = change.as_ref().is_some_and(|&(at, _)| self.age(candidate, at) == 0);
            let evidence = 3.0 * f32::from(is_fresh) + printed + 8.0 * f32::from(is_surplus);
            // An inner signal that is named loosely and has never moved is idle logic.
            if change.is_some() || candidate.fit >= NAMED || candidate.standing.is_port() {
                let before = change.filter(|_| is_fresh && wording.says(SHOULD_HOLD)).map(|(_, before)| before);
                rated.push((candidate.prior() + evidence, candidate, held, before, is_fresh, time, printed > 3.0));
            }
        }
        rated.sort_by(|one, other| other.0.total_cmp(&one.0));
        let (least, mut found) =
            (rated.first().map_or(0.0, |best| best.0 - RIVALRY), Vec::<(&Candidate, Sighting)>::new());
        for (score, candidate, held, before, is_fresh, time, is_printed) in
            rated.into_iter().take_while(|each| each.0 >= least)
        {
            if found.len() == MOST_SIGHTINGS || found.iter().any(|(known, _)| self.is_twin(known, candidate)) {
                continue;
            }
            let is_count = wording.facts.counts_cycles;
            // A bit that the message compares with a wider value may be wrong at any time, or too narrow.
            let is_compared = wording.facts.pairs.iter().any(|pair| pair.expected.is_some() && pair.actual.is_some());
            let expected = self
                .stated_expectation(candidate)
                .or(before)
                .or_else(|| inverse(&held).filter(|_| !is_compared || wording.says(SHOULD_NOT_HAPPEN)));
            let expected = expected.filter(|expected| *expected != held && !is_count);
            let contrast = contrast_text(self.case.binding.zip(candidate.part), &held, expected.as_ref());
            let is_too_narrow = |pair: &PrintedPair| {
                let text = pair.expected.as_deref().filter(|text| NumberBase::of_literal(text).is_some());
                text.is_some_and(|text| number(text, NumberBase::Hex, candidate.width()).is_none())
            };
            let how = match candidate.fit >= NAMED {
                true if wording.facts.pairs.iter().any(is_too_narrow) => "It is too narrow for the expected value.",
                true => "The message names it.",
                false if is_printed => "It has the value that the message prints.",
                false => "Its name fits the message best.",
            };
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
            found.push((
                candidate,
                Sighting { checked_when, ..self.sighting(candidate, time, kind, confidence, basis) },
            ));
        }
        found.into_iter().map(|(_, sighting)| sighting).collect()
    }

    /// The value of a message that prints only what it expected.
    fn stated_expectation(&self, candidate: &Candidate) -> Option<Vector> {
        let text = self.case.wording.facts.pairs.iter().find(|pair| pair.actual.is_none())?.expected.as_ref()?;
        let named = self.case.binding.zip(candidate.part).and_then(|(binding, part)| constant(binding, part, text));
        named.or_else(|| radixes(&[text]).into_iter().find_map(|radix| number(text, radix, candidate.width())))
    }

    /// How much it counts that the candidate has one of the message's values, and when it had that.
    fn printed_evidence(&self, candidate: &Candidate, now: u64) -> (f32, u64) {
        let (mut best, past) = ((0.0, now), 0..now);
        for printed in &self.case.wording.facts.values {
            let is_labelled = label_fits(&printed.label, candidate.leaf());
            // A value that is all that the message gives is what it complains of.
            let is_bare =
                printed.label.is_empty() || !self.candidates.iter().any(|it| label_fits(&printed.label, it.leaf()));
            let may_be_it = is_labelled || is_bare && candidate.standing == Standing::Output && printed.text.len() >= 4;
            for radix in radixes(&[&printed.text]).into_iter().filter(|_| may_be_it) {
                let Some(value) = number(&printed.text, radix, candidate.width()) else { continue };
                let weight = if is_labelled { 3.0 } else { information(&value).min(6.0) };
                let earlier = self.samples_in(&past).take(if is_labelled { 0 } else { MOST_DELAY });
                let mut times = [now].into_iter().chain(earlier);
                let time = times.find(|&time| self.value(candidate, time).is_some_and(|held| prints_as(&held, &value)));
                if let Some(time) = time.filter(|_| weight > best.0) {
                    best = (weight, time);
                }
            }
        }
        best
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
