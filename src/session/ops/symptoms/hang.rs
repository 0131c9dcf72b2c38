//! The symptoms of a hang: the side of a handshake that never answered, and what used to change and stopped.

use super::candidates::{Candidate, Standing};
use super::scene::{Scene, Sighting};
use super::values::contrast_text;
use super::wording::{HINTED, NAMED, has_word};
use crate::cause::lines::SymptomKind;
use crate::rtl::Binding;
use crate::rtl::model::TypeShape;

const STATES: &str = "state fsm st phase cstate";
const COMPLETIONS: &str = "done finish finished complete eoc";
const CONTROLS: [&str; 9] = ["valid", "vld", "ready", "rdy", "ack", "gnt", "req", "stb", "busy"];
/// A signal that has been quiet for fewer cycles is taken to be at work.
const LEAST_QUIET_CYCLES: usize = 4;
const MOST_EARLIER_VALUES: usize = 256;
const MOST_SIGHTINGS: usize = 6;

pub fn is_state(candidate: &Candidate, binding: Option<&Binding>) -> bool {
    let shape = binding.zip(candidate.part).and_then(|(binding, part)| {
        Some(&binding.model().ty(binding.type_of(part.variable, part.low, part.width)?).shape)
    });
    let is_derived = has_word(candidate.leaf(), "next nxt d n ascii dbg name");
    let is_named_so = has_word(candidate.leaf(), STATES) && (2..=32).contains(&candidate.width());
    (is_named_so || matches!(shape, Some(TypeShape::Enum { .. }))) && !is_derived
}

fn is_control(candidate: &Candidate) -> bool {
    let leaf = candidate.leaf().to_lowercase();
    candidate.width() == 1 && (CONTROLS.iter().any(|word| leaf.contains(word)) || has_word(&leaf, COMPLETIONS))
}

/// Whether its whole history is worth reading for a hang.
pub fn shows_progress(candidate: &Candidate, binding: Option<&Binding>) -> bool {
    candidate.fit >= NAMED
        || candidate.standing == Standing::Output
        || is_control(candidate)
        || is_state(candidate, binding)
}

impl Scene<'_> {
    pub fn hang_sightings(&self) -> Vec<Sighting> {
        let time = self.sampling_tick();
        let mut rated: Vec<_> = self
            .candidates
            .iter()
            .filter(|it| self.is_eligible(it))
            .filter_map(|it| Some((it, self.stopped(it, time)?)))
            .collect();
        rated.sort_by(|one, other| other.1.confidence.total_cmp(&one.1.confidence));
        let (least, mut found) =
            (rated.first().map_or(0.0, |best| best.1.confidence / 2.0), Vec::<(&Candidate, Sighting)>::new());
        for (candidate, sighting) in rated {
            let is_new = !found.iter().any(|(known, _)| self.is_twin(known, candidate));
            if is_new && found.len() < MOST_SIGHTINGS && sighting.confidence >= least {
                found.push((candidate, sighting));
            }
        }
        found.into_iter().map(|(_, sighting)| sighting).collect()
    }

    fn stopped(&self, candidate: &Candidate, time: u64) -> Option<Sighting> {
        let held = self.value(candidate, time)?;
        let change = self.last_change(candidate, time).filter(|(_, before)| before.is_known() || !held.is_known());
        let mut since = change.as_ref().map_or(0, |(at, _)| *at);
        if self.case.clock.is_some() && self.age(candidate, since) < LEAST_QUIET_CYCLES {
            return None;
        }
        let earlier =
            self.spans(candidate).filter(|(span, _)| span.end <= since && span.start > 0).take(MOST_EARLIER_VALUES);
        let longest = earlier.filter(|(_, value)| *value == held).map(|(span, _)| span.end - span.start).max();
        let has_stopped = change.is_some() && longest.is_none_or(|longest| time - since > longest);
        let waiting = self.handshake_of(candidate).filter(|[valid, ready]| {
            ready.name == candidate.name && held.level() != Some(true) && self.level(valid, time) == Some(true)
        });
        let waiting =
            waiting.map(|[valid, _]| (valid, self.last_change(valid, time).map_or(0, |(at, _)| at).max(since)));
        let waiting =
            waiting.filter(|&(valid, start)| self.case.clock.is_none() || self.age(valid, start) >= LEAST_QUIET_CYCLES);
        let is_driven = matches!(candidate.standing, Standing::Output | Standing::TwoWay);
        let is_awaited = candidate.width() == 1 && held.level() != Some(true);
        let base = match candidate.standing {
            Standing::Inner if waiting.is_some() => 0.55,
            _ if waiting.is_some() => 0.8,
            _ if candidate.fit >= NAMED => 0.55,
            Standing::Input | Standing::Testbench => return None,
            _ if is_driven && is_awaited && has_word(candidate.leaf(), COMPLETIONS) => 0.6,
            _ if is_driven && is_awaited && candidate.fit >= HINTED && change.is_none() && is_control(candidate) => 0.3,
            _ if !has_stopped => return None,
            _ if is_driven && is_control(candidate) => {
                0.45 + 0.05 * f32::from(longest.is_some()) + 0.05 * f32::from(candidate.is_wired)
            }
            _ if is_state(candidate, self.case.binding) => 0.4 + 0.1 * f32::from(longest.is_some()),
            _ if is_driven => 0.2 - 0.02 * candidate.fit,
            _ => 0.15,
        };
        let contrast = contrast_text(self.case.binding.zip(candidate.part), &held, None);
        let name = &candidate.name;
        let basis = match waiting {
            Some((valid, start)) => {
                since = start;
                format!("{name} {contrast}, and {} has waited for it since {}.", valid.name, self.case.time_text(start))
            }
            None if change.is_none() => format!("{name} {contrast}, and never changes."),
            None => format!("{name} {contrast}, and has not changed since {}.", self.case.time_text(since)),
        };
        let confidence = (base + 0.035 * candidate.fit).min(0.95);
        Some(self.sighting(candidate, time, SymptomKind::Stopped { since }, confidence, basis))
    }
}
