//! The symptom of a count that is off: the signal that was high, or in one state, for as many cycles as were counted.

use rustc_hash::FxHashMap;

use super::candidates::Candidate;
use super::hang::is_state;
use super::scene::{Scene, Sighting};
use super::values::contrast_text;
use super::wording::HINTED;
use crate::base::text::counted;
use crate::base::vector::Vector;
use crate::cause::lines::SymptomKind;

/// A smaller count is too easily met by chance, unless the message hints at the signal.
const LEAST_TELLING_COUNT: usize = 20;

impl Scene<'_> {
    /// Which of those cycles was the wrong one is not known, so the last stands for them.
    pub fn count_sighting(&self) -> Option<Sighting> {
        let facts = &self.case.wording.facts;
        let count: usize = facts.pairs.iter().find(|pair| pair.expected.is_some())?.actual.as_ref()?.parse().ok()?;
        let is_counted = |it: &&Candidate| match it.fit >= HINTED {
            true => it.width() == 1 || is_state(it, self.case.binding),
            false => facts.counts_cycles && count >= LEAST_TELLING_COUNT && is_state(it, self.case.binding),
        };
        self.candidates.iter().filter(|it| self.is_eligible(it)).filter(is_counted).find_map(|candidate| {
            let mut tallies = FxHashMap::<Vector, (usize, u64)>::default();
            for (span, value) in self.spans(candidate).filter(|(_, value)| value.is_known()) {
                for time in self.samples_in(&span) {
                    tallies.entry(value.clone()).or_insert((0, time)).0 += 1;
                }
            }
            tallies.retain(|value, tally| tally.0 == count && (value.width() > 1 || value.level() == Some(true)));
            let (value, (_, time)) = tallies.into_iter().max_by_key(|(_, tally)| tally.1)?;
            let contrast = contrast_text(self.case.binding.zip(candidate.part), &value, None);
            let (cycles, last) = (counted(count, "cycle"), self.case.sampled_text(time));
            let basis =
                format!("{} {contrast} in {cycles}, as the message counts; the last is at {last}.", candidate.name);
            Some(self.sighting(candidate, time, SymptomKind::Wrong { expected: None }, 0.3, basis))
        })
    }
}
