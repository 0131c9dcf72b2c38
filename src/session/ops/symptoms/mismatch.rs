//! Finds the signal that had the value which a message prints, and when.
//!
//! Each signal and time gets a score, in about bits of evidence: for its name, its place in the design, how rare the
//! value is, how recent, whether its bus was valid, and whether the message's other values were there too.

use super::candidates::{Candidate, Standing};
use super::qualifiers::Qualifiers;
use super::scene::{Scene, Sighting};
use super::values::{
    constant, contrast_text, has_each_unknown_digit, information, inverse, is_zero_byte, number, printed_widths,
    prints_as, radixes, with_lanes, wrong_bit,
};
use super::wording::{BY_IDENTIFIER, HINTED, NAMED, label_fits};
use crate::base::text::counted;
use crate::base::vector::{Bit, Vector};
use crate::cause::lines::SymptomKind;
use crate::fingerprint::{PairOrder, PrintedPair, PrintedValue};
use crate::log::NumberBase;
use crate::rtl::eval::Part;

/// How many of a signal's last values are compared, if it is a port or named, and if not.
const MOST_VALUES: [usize; 2] = [4096, 16];
const MOST_MATCHES: usize = 16;
const MOST_SAMPLES: usize = 64;
/// A value with this much information identifies a port by itself. An inner signal needs [`VERY_TELLING`].
const TELLING: f32 = 6.0;
const VERY_TELLING: f32 = 9.0;
/// Signals that score within this of the best are symptoms too.
const RIVALRY: f32 = 1.0;
/// The expected value of a frame is often on the bus in another beat.
const AGAINST_CUSTOM: f32 = 8.0;
const MOST_RIVALS: usize = 3;

/// A printed pair in one radix and order, at one width.
#[derive(Clone)]
struct Reading {
    expected: Option<Vector>,
    actual: Vector,
    score: f32,
}

pub struct Match {
    candidate: Candidate,
    time: u64,
    expected: Option<Vector>,
    held: Vector,
    checked_when: Vec<(Part, bool)>,
    pub score: f32,
    /// Whether chance is an unlikely explanation.
    is_sure: bool,
}

/// Another value of the message, and the ports that may hold it.
struct Clue<'s>(Vec<(&'s Candidate, Vector, f32)>);

impl Scene<'_> {
    /// The best comes first.
    pub fn matches(&self, pair: &PrintedPair) -> Vec<Match> {
        let (clues, mut found) = (self.clues(pair), Vec::new());
        let mut by_width = rustc_hash::FxHashMap::default();
        let is_symbolic = pair.actual.as_deref().is_some_and(|text| {
            radixes(&[text]).iter().all(|&radix| number(text, radix, 8 * text.len() as u32).is_none())
        });
        for whole in self.candidates.iter().filter(|it| self.is_eligible(it)) {
            let subject = pair.subject.as_ref().is_some_and(|subject| label_fits(subject, whole.leaf()));
            let words = self.words_of(whole, pair);
            for (candidate, penalty) in words.iter().map(|word| (word, 4.0)).chain([(whole, 0.0)]) {
                let readings = match is_symbolic {
                    true => &Vec::from_iter(self.symbolic_reading(pair, candidate)),
                    false => &*by_width.entry(candidate.width()).or_insert_with(|| readings(pair, candidate.width())),
                };
                let matches = readings.iter().filter_map(|reading| self.best_time(candidate, reading, &clues, subject));
                let best = matches.max_by(|one, other| one.score.total_cmp(&other.score));
                found.extend(best.map(|best| Match { score: best.score - penalty, ..best }));
            }
        }
        // A checker sees ports. An inner signal with the same value is where it came from, or only a copy.
        if found
            .iter()
            .any(|it| it.is_sure && it.candidate.standing == Standing::Output && information(&it.held) >= TELLING)
        {
            found.retain(|it| it.candidate.standing.is_port() || it.candidate.fit >= BY_IDENTIFIER);
        }
        found.sort_by(|one, other| other.score.total_cmp(&one.score));
        found
    }

    fn symbolic_reading(&self, pair: &PrintedPair, candidate: &Candidate) -> Option<Reading> {
        let (binding, part) = self.case.binding.zip(candidate.part).filter(|_| candidate.fit >= HINTED)?;
        let [expected, actual] = [&pair.expected, &pair.actual].map(|name| constant(binding, part, name.as_ref()?));
        Some(Reading { expected, actual: actual?, score: 0.0 })
    }

    /// The bytes or words of a wide port, if the message prints one of those.
    fn words_of(&self, whole: &Candidate, pair: &PrintedPair) -> Vec<Candidate> {
        let width =
            pair.actual.as_ref().and_then(|text| printed_widths(text, NumberBase::Hex)).map(|found| *found.0.end());
        let is_likely = whole.standing == Standing::Output || whole.fit >= NAMED;
        let divides = |&width: &u32| {
            width >= 8 && whole.width().is_multiple_of(width) && (2..=64).contains(&(whole.width() / width))
        };
        let Some(width) = width.filter(|width| is_likely && divides(width)) else { return Vec::new() };
        (0..whole.width() / width)
            .map(|nth| whole.narrowed(nth * width..(nth + 1) * width, self.case.binding))
            .collect()
    }

    fn clues(&self, pair: &PrintedPair) -> Vec<Clue<'_>> {
        let others = self.case.wording.facts.values.iter().filter(|value| Some(&value.text) != pair.actual.as_ref());
        let clue = |printed: &PrintedValue| {
            let radix = radixes(&[&printed.text])[0];
            let holders = self.candidates.iter().filter(|it| it.standing.is_port()).filter_map(|port| {
                let value = number(&printed.text, radix, port.width())?;
                let (information, is_labelled) = (information(&value), label_fits(&printed.label, port.leaf()));
                let weight = if is_labelled { 1.5 + information / 3.0 } else { information / 4.0 };
                (is_labelled || information >= VERY_TELLING).then_some((port, value, weight))
            });
            Clue(holders.collect())
        };
        others.take(8).map(clue).collect()
    }

    /// The evidence of the clues that are on ports at that time. Those on the candidate's own bus count more.
    fn support(&self, candidate: &Candidate, time: u64, clues: &[Clue]) -> f32 {
        let bus = |it: &Candidate| it.leaf().split_once('_').map(|(stem, _)| stem.to_owned());
        let weight = |Clue(holders): &Clue| {
            let there = holders.iter().filter(|(port, value, _)| {
                port.name != candidate.name && self.value(port, time).is_some_and(|held| prints_as(&held, value))
            });
            there.map(|(port, _, weight)| weight + f32::from(bus(port) == bus(candidate))).fold(0.0, f32::max)
        };
        clues.iter().map(weight).sum()
    }

    fn best_time(&self, candidate: &Candidate, reading: &Reading, clues: &[Clue], is_subject: bool) -> Option<Match> {
        let Reading { expected, actual, .. } = reading;
        let (is_port, is_hinted) = (candidate.standing.is_port(), candidate.fit >= HINTED || is_subject);
        let information = information(actual);
        // Any counter passes through a number of cycles.
        if !is_hinted && (self.case.wording.facts.counts_cycles || !is_port && information < VERY_TELLING) {
            return None;
        }
        // A checker that masks the lanes which are not written prints them as zero on both sides.
        let is_printed =
            |lane| !is_zero_byte(actual, lane) || expected.as_ref().is_some_and(|it| !is_zero_byte(it, lane));
        let may_be_masked =
            is_port && expected.is_some() && candidate.width() > 8 && candidate.width().is_multiple_of(8);
        let may_be_masked = may_be_masked && !(0..candidate.width() as usize / 8).all(is_printed);
        let is_match = |held: &Vector| {
            (prints_as(held, actual) || may_be_masked && prints_as(&with_lanes(held, is_printed, b'0'), actual))
                && Some(held) != expected.as_ref()
                && (candidate.fit >= NAMED || expected.is_none() || has_each_unknown_digit(held, actual))
        };
        let most = MOST_VALUES[usize::from(!is_port && candidate.fit < NAMED)];
        let spans: Vec<_> =
            self.spans(candidate).take(most).filter(|(_, held)| is_match(held)).take(MOST_MATCHES).collect();
        let qualifiers = if spans.is_empty() { return None } else { self.qualifiers(candidate) };
        let (now, mut best) = (self.sampling_tick(), None::<(f32, u64, &Vector, bool)>);
        for (span, held) in &spans {
            let mut times: Vec<_> =
                [now, self.case.tick].into_iter().filter(|time| span.contains(time)).take(1).collect();
            times.extend(self.samples_in(span).take(MOST_SAMPLES));
            if times.is_empty() {
                times.push(span.end - 1);
            }
            for time in times {
                let (age, support) = (self.age(candidate, time) as f32, self.support(candidate, time, clues));
                let state = qualifiers.state(self, time);
                let is_taken = state == Some([true; 2]);
                let is_by_strobes = self.strobed(&qualifiers, candidate, time, reading).is_some();
                let is_whole = prints_as(held, actual);
                let evidence = information + support + 2.0 * f32::from(is_taken);
                // Any signal was 0 or 1 at some time, so a common value must be recent.
                let is_in_reach = age <= (1.0 + evidence).exp2() || !self.case.is_timed && evidence >= TELLING;
                let is_sure = candidate.fit >= NAMED || evidence >= if is_port { TELLING } else { VERY_TELLING };
                let is_likely = is_hinted || candidate.standing == Standing::Output && age <= 1.0;
                if !is_in_reach
                    || !is_sure && !is_likely
                    || !is_whole && !is_by_strobes && (!is_sure || !actual.is_known() || age > 2.0)
                {
                    continue;
                }
                let handshake = match state {
                    Some([true, true]) => 2.0,
                    Some([true, false]) => 0.5,
                    Some([false, _]) => -0.5,
                    None => 0.0,
                };
                let delay = if age == 0.0 { 0.0 } else { 2.0 + (1.0 + age).log2() };
                let delay = if self.case.is_timed { delay } else { delay / 8.0 } + 0.5 * f32::from(time > now);
                let masking = if is_whole {
                    0.0
                } else if is_by_strobes {
                    0.5
                } else {
                    4.0
                };
                let score = information + support + handshake - delay - masking;
                if best.is_none_or(|best| score > best.0) {
                    best = Some((score, time, held, is_sure));
                }
            }
        }
        let (score, time, held, is_sure) = best?;
        let masked = || {
            expected
                .as_ref()
                .map(|it| if prints_as(held, actual) { it.clone() } else { with_lanes(it, is_printed, b'x') })
        };
        Some(Match {
            expected: self.strobed(&qualifiers, candidate, time, reading).or_else(masked),
            checked_when: qualifiers.checked_when(self, candidate, time),
            score: score + reading.score + candidate.prior() + 3.0 * f32::from(is_subject),
            candidate: candidate.clone(),
            time,
            held: held.clone(),
            is_sure,
        })
    }

    /// The expected value with an x in each lane that the strobes leave out, if they explain what was printed.
    fn strobed(&self, qualifiers: &Qualifiers, candidate: &Candidate, time: u64, reading: &Reading) -> Option<Vector> {
        let (lanes, expected) = (qualifiers.lanes(self, candidate, time)?, reading.expected.as_ref()?);
        let is_set = |lane| Bit::at(lanes.words(), lane) == Bit::One;
        let is_explained = with_lanes(expected, is_set, b'0') == *expected
            && prints_as(&with_lanes(&self.value(candidate, time)?, is_set, b'0'), &reading.actual);
        is_explained.then(|| with_lanes(expected, is_set, b'x'))
    }

    /// The best of `matches`, and those that it cannot be told from.
    pub fn sightings(&self, matches: Vec<Match>) -> Vec<Sighting> {
        let (least, mut kept) = (matches.first().map_or(0.0, |best| best.score - RIVALRY), Vec::<Match>::new());
        for found in matches.into_iter().take_while(|found| found.score >= least) {
            let is_same = |known: &Match| {
                known.candidate.signal == found.candidate.signal || self.is_twin(&known.candidate, &found.candidate)
            };
            if kept.len() < MOST_RIVALS && !kept.iter().any(is_same) {
                kept.push(found);
            }
        }
        let count = kept.len() as f32;
        let sighting = |Match { candidate, time, expected, held, checked_when, score, is_sure }: Match| {
            let confidence = (score / 14.0).clamp(0.2, if is_sure { 0.98 } else { 0.6 }) / count;
            let expected = expected.or_else(|| inverse(&held));
            let contrast = contrast_text(self.case.binding.zip(candidate.part), &held, expected.as_ref());
            let delay = match self.age(&candidate, time) {
                age if age > 0 && self.case.is_timed && self.case.clock.is_some() => {
                    format!(", {} before the message", counted(age, "cycle"))
                }
                _ => String::new(),
            };
            let how = if candidate.fit >= NAMED { "" } else { " It was found by the value that the message prints." };
            let basis = format!("{} {contrast} at {}{delay}.{how}", candidate.name, self.case.sampled_text(time));
            let wrong_bit = expected.as_ref().and_then(|expected| wrong_bit(&held, expected));
            let is_unknown = expected.is_none() && !held.is_known();
            let kind = if is_unknown { SymptomKind::Unknown } else { SymptomKind::Wrong { expected } };
            Sighting { wrong_bit, checked_when, ..self.sighting(&candidate, time, kind, confidence, basis) }
        };
        kept.into_iter().map(sighting).collect()
    }

    /// A sentence, if the signal that the message names had the expected value and none of `matches` excuses that.
    pub fn doubt(&self, pair: &PrintedPair, matches: &[Match]) -> Option<String> {
        let is_meant = |it: &&Candidate| match it.standing {
            Standing::Output | Standing::TwoWay => it.fit >= NAMED,
            Standing::Inner => it.fit >= BY_IDENTIFIER,
            Standing::Input | Standing::Testbench => false,
        };
        let named = self.candidates.iter().filter(is_meant).find(|it| self.is_eligible(it))?;
        let is_excuse = |found: &Match| {
            found.candidate.fit >= NAMED || found.is_sure && found.candidate.standing == Standing::Output
        };
        if pair.order != PairOrder::Stated || !self.case.is_timed || matches.iter().any(is_excuse) {
            return None;
        }
        let is_right = |reading: &Reading| {
            let mut times = [self.sampling_tick(), self.case.tick].into_iter();
            reading.expected.is_some() && times.any(|time| self.value(named, time) == reading.expected)
        };
        let readings = readings(pair, named.width()).into_iter().chain(self.symbolic_reading(pair, named));
        let Reading { expected, actual, .. } = readings.into_iter().find(is_right)?;
        let contrast = contrast_text(self.case.binding.zip(named.part), &expected?, Some(&actual));
        Some(format!(
            "The checker looks wrong: at {1} the waveform has the expected value, and {0} {contrast}. If the checker \
             means another signal, name it with --expect.",
            named.name,
            self.case.time_text(self.case.tick)
        ))
    }
}

fn readings(pair: &PrintedPair, width: u32) -> Vec<Reading> {
    let (Some(actual), mut found) = (pair.actual.as_deref(), Vec::<Reading>::new()) else { return Vec::new() };
    let texts: Vec<_> = [actual].into_iter().chain(pair.expected.as_deref()).collect();
    for (nth, radix) in radixes(&texts).into_iter().enumerate() {
        let Some(values) = texts.iter().map(|text| number(text, radix, width)).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let widths = texts.iter().filter_map(|text| printed_widths(text, radix));
        let fit = |(widths, is_padded): (std::ops::RangeInclusive<u32>, bool)| match widths.contains(&width) {
            true => 0.5,
            false => -1.5 * f32::from(is_padded),
        };
        let score = widths.map(fit).sum::<f32>() - f32::from(nth > 0);
        let mut orders = vec![Reading { actual: values[0].clone(), expected: values.get(1).cloned(), score }];
        if let ([first, second], PairOrder::Customary | PairOrder::Open) = (values.as_slice(), pair.order) {
            let score = if pair.order == PairOrder::Customary { score - AGAINST_CUSTOM } else { score };
            orders.push(Reading { actual: second.clone(), expected: Some(first.clone()), score });
        }
        for reading in orders {
            let same =
                found.iter_mut().find(|known| (&known.actual, &known.expected) == (&reading.actual, &reading.expected));
            match same {
                Some(known) => known.score = known.score.max(reading.score),
                None => found.push(reading),
            }
        }
    }
    found
}
