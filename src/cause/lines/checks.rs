//! What the failing run alone says about right and wrong: its symptoms were wrong, and the outputs before them were right.

use std::ops::{ControlFlow, Range};

use super::responses::{Response, responses};
use super::slice::{Lead, Needs, Seeds, Side};
use super::trial::{Judge, Outcome};
use super::{Symptom, SymptomKind};
use crate::rtl::circuit::{Baseline, Bits, Circuit, Logic, NetIndex, Recording, Store, WordChange, words_under};
use crate::rtl::eval::Part;

/// An earlier value with at least this trust is taken to have been compared by the checker that failed.
const CHECKED: f32 = 0.5;
/// The trust in an output that the message is not about, and in a signal's values before it stopped.
const UNCHECKED: f32 = 0.25;
const BEFORE_A_HANG: f32 = 0.5;
/// What is left of the suspicion on decisions if the actual value is much like the expected one.
const CONTROL_IF_ALIKE: f32 = 0.3;
const CONTROL_IN_A_HANG: f32 = 1.7;
/// An edit is given up once it has changed this many such values, or this many others.
const MOST_CHANGED: [u32; 2] = [3, 24];
/// An expected value with this many significant bits is not met by chance.
const TELLING_BITS: u32 = 8;

/// Some bits of one word that a checker may have looked at.
struct Watched {
    word: usize,
    mask: u64,
    /// The symptom that they are part of.
    symptom: Option<usize>,
}

/// A symptom in the circuit's terms.
struct Sign<'a> {
    symptom: &'a Symptom,
    bits: Range<u64>,
    moment: usize,
    /// The value that it had.
    actual: Vec<WordChange>,
    expected: Vec<WordChange>,
}

pub struct Checks<'a> {
    circuit: &'a Circuit<'a>,
    recording: &'a Recording,
    signs: Vec<Sign<'a>>,
    watched: Vec<Watched>,
    /// For each moment that ends a clock cycle, its row of `samples`.
    rows: Vec<Option<u32>>,
    /// Each row has the value of all that is watched, with how surely that was right.
    samples: Vec<(Bits, f32)>,
    /// From this moment on, no output is known to be right.
    trusted_until: usize,
    /// Whether the run is known to have passed.
    is_passing: bool,
    responses: Vec<Response>,
}

impl<'a> Checks<'a> {
    /// With `is_passing`, the symptoms only say which outputs were checked.
    pub fn new(
        circuit: &'a Circuit<'a>,
        recording: &'a Recording,
        symptoms: &'a [Symptom],
        outputs: &[Part],
        is_passing: bool,
    ) -> Checks<'a> {
        let sign = |symptom: &'a Symptom| {
            let (bits, mut expected) = (circuit.bits_of(symptom.part)?, Vec::new());
            if let SymptomKind::Wrong { expected: Some(value) } = &symptom.kind {
                WordChange::each_of_vector(bits.start, value, |each| expected.push(each.within(!each.bits.unknown)));
            }
            let moment = if is_passing { usize::MAX } else { recording.moment_at(symptom.time)? };
            Some(Sign { symptom, bits, moment, actual: Vec::new(), expected })
        };
        let signs: Vec<_> = symptoms.iter().filter_map(sign).collect();
        let mut watched = Vec::<Watched>::new();
        let of_signs = signs.iter().enumerate().map(|(index, sign)| (sign.bits.clone(), Some(index)));
        for (bits, symptom) in of_signs.chain(outputs.iter().filter_map(|&part| Some((circuit.bits_of(part)?, None)))) {
            for (word, mask) in words_under(bits) {
                let mask =
                    watched.iter().filter(|other| other.word == word).fold(mask, |mask, other| mask & !other.mask);
                watched.extend((mask != 0).then_some(Watched { word, mask, symptom }));
            }
        }
        let end = |sign: &Sign| match sign.symptom.kind {
            SymptomKind::Stopped { since } if !is_passing => recording.moment_at(since).unwrap_or(0),
            _ => sign.moment,
        };
        let trusted_until = signs.first().map_or(usize::MAX, end);
        let rows =
            sampled_moments(circuit, recording, signs.first().filter(|_| !is_passing).map(|sign| sign.symptom.time));
        Checks {
            circuit,
            recording,
            signs,
            watched,
            rows,
            samples: Vec::new(),
            trusted_until,
            is_passing,
            responses: responses(circuit, outputs),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.signs.is_empty()
    }

    /// Is shown each moment of the unedited run.
    pub fn see(&mut self, moment: usize, store: &Store) {
        for sign in self.signs.iter_mut().filter(|sign| sign.moment == moment) {
            let change =
                |(word, mask): (usize, u64)| WordChange { word: word as u32, mask, bits: store.0[word].masked(mask) };
            sign.actual = words_under(sign.bits.clone()).map(change).collect();
        }
        if self.rows[moment].is_none() {
            return;
        }
        for watched in &self.watched {
            let sign = watched.symptom.map(|index| &self.signs[index]);
            let is_qualified = |&(part, level): &(Part, bool)| {
                self.circuit.bits_of(part).is_none_or(|bits| {
                    store.read(bits.start, bits.end.min(bits.start + 64) - bits.start).truth() == Some(level)
                })
            };
            let trust = match sign {
                _ if moment >= self.trusted_until || sign.is_some_and(|sign| moment >= sign.moment) => 0.0,
                Some(sign) if matches!(sign.symptom.kind, SymptomKind::Stopped { .. }) => BEFORE_A_HANG,
                Some(sign) if sign.symptom.checked_when.iter().all(is_qualified) => {
                    sign.symptom.confidence.max(UNCHECKED).sqrt()
                }
                Some(_) => 0.2 * UNCHECKED,
                None if self.is_passing => CHECKED,
                None => UNCHECKED,
            };
            self.samples.push((store.0[watched.word].masked(watched.mask), trust));
        }
    }

    /// A checker may look at a value only some time after it has become wrong.
    pub fn doubt_the_last_values(&mut self) {
        let count = self.watched.len();
        for (index, sign) in self.signs.iter().enumerate().filter(|(_, sign)| !sign.actual.is_empty()) {
            let has_unknown = sign.actual.iter().any(|each| each.bits.unknown != 0);
            if !has_unknown && significant_bits(&sign.actual) < TELLING_BITS {
                continue;
            }
            let own: Vec<_> = (0..count).filter(|&at| self.watched[at].symptom == Some(index)).collect();
            for row in self.rows[..=sign.moment].iter().rev().flatten().map(|&row| row as usize * count) {
                let is_actual = |&at: &usize| {
                    let Watched { word, mask, .. } = self.watched[at];
                    sign.actual
                        .iter()
                        .any(|each| each.word as usize == word && each.bits.masked(mask) == self.samples[row + at].0)
                };
                if !own.iter().all(is_actual) {
                    break;
                }
                own.iter().for_each(|&at| self.samples[row + at].1 *= 0.1);
            }
        }
    }

    /// The low 64 bits of each expected value, and of the bits in which it differs from the actual one.
    pub fn expected_values(&self) -> Vec<(u64, u64)> {
        let pair = |sign: &Sign| {
            let (expected, actual, shift) = (sign.expected.first()?, sign.actual.first()?, sign.bits.start % 64);
            Some((expected.bits.level >> shift, (expected.bits.differences(actual.bits) & expected.mask) >> shift))
        };
        self.signs.iter().filter_map(pair).collect()
    }

    pub fn has_unknown(&self) -> bool {
        self.signs.first().is_some_and(|sign| sign.wrong_bits().any(|each| each.bits.unknown != 0))
    }

    /// The nets that were wrong.
    pub fn wrong_bits(&self) -> impl Iterator<Item = &Range<u64>> {
        self.signs.iter().map(|sign| &sign.bits)
    }

    /// The first moment from `moment` on that ends a clock cycle.
    pub fn next_sample(&self, moment: usize) -> usize {
        (moment..self.rows.len()).find(|&later| self.rows[later].is_some()).unwrap_or(self.rows.len() - 1)
    }

    /// It is `None` if the surest symptom does not show at that moment.
    pub fn is_cured_at(&self, moment: usize, store: &Store) -> Option<bool> {
        self.signs.first().filter(|sign| sign.shows_at(moment, self)).map(|sign| sign.cure(store) >= 1.0)
    }

    fn row(&self, moment: usize) -> impl Iterator<Item = (&Watched, &(Bits, f32))> {
        let start = self.rows[moment].map_or(self.samples.len(), |row| row as usize * self.watched.len());
        self.watched.iter().zip(&self.samples[start..])
    }

    fn is_hang(&self) -> bool {
        self.signs.first().is_some_and(|sign| matches!(sign.symptom.kind, SymptomKind::Stopped { .. }))
    }

    /// Whether the design, which passed on a value of this input, cannot have been given the expected one instead.
    pub fn was_never_offered(&self, input: NetIndex) -> bool {
        let (net, Some(&(expected, _))) = (&self.circuit.nets[input as usize], self.expected_values().first()) else {
            return false;
        };
        let (Range { start, end }, word) = (self.signs[0].bits.clone(), net.words().start as u32);
        let mut changes = (0..self.recording.times.len()).flat_map(|moment| self.recording.changes_at(moment));
        self.is_telling()
            && end - start == net.width()
            && net.width() <= 64
            && self.responses.iter().all(|response| response.data != input)
            && !changes.any(|change| change.word == word && change.bits.level == expected)
    }

    fn is_telling(&self) -> bool {
        self.signs.first().is_some_and(|sign| significant_bits(&sign.expected) >= TELLING_BITS)
    }
}

/// How many bits a value has between its leading zeros or ones and its trailing zeros.
fn significant_bits(value: &[WordChange]) -> u32 {
    let of_word = |each: &WordChange| {
        let span = |level: u64| (64 - level.leading_zeros()).saturating_sub(level.trailing_zeros());
        span(each.bits.level & each.mask).min(span(!each.bits.level & each.mask))
    };
    value.iter().map(of_word).sum()
}

/// Numbers the moments just before each edge of the main clock. With no clock, every moment is sampled.
fn sampled_moments(circuit: &Circuit, recording: &Recording, failure: Option<u64>) -> Vec<Option<u32>> {
    let clocks = || recording.clocks.iter().map(|&clock| &circuit.nets[clock as usize].bits);
    let mut choices = [true, false].into_iter().flat_map(|level| clocks().map(move |clock| (clock, level)));
    let at_failure = choices.find(|&(clock, level)| {
        recording.edges(clock, level).any(|edge| Some(recording.times[edge]) == failure.map(|time| time + 1))
    });
    let mut moments: Vec<_> = match at_failure.or(clocks().next().map(|clock| (clock, true))) {
        Some((clock, level)) => recording.edges(clock, level).filter_map(|edge| edge.checked_sub(1)).collect(),
        None => Vec::new(),
    };
    if moments.is_empty() {
        moments.extend(0..recording.times.len());
    }
    let mut rows = vec![None; recording.times.len()];
    (0..).zip(moments).for_each(|(row, moment)| rows[moment] = Some(row));
    rows
}

impl Sign<'_> {
    /// The bits that were wrong, with the values that they had.
    fn wrong_bits(&self) -> impl Iterator<Item = WordChange> {
        self.actual.iter().map(|actual| {
            let of_word = self.expected.iter().filter(|expected| expected.word == actual.word);
            actual.within(match self.symptom.kind {
                SymptomKind::Wrong { expected: Some(_) } => {
                    of_word.fold(0, |mask, it| mask | it.bits.differences(actual.bits) & it.mask)
                }
                SymptomKind::Unknown => actual.bits.unknown,
                _ => u64::MAX,
            })
        })
    }

    /// From 0 to 1: how far `store` is from showing this symptom.
    fn cure(&self, store: &Store) -> f32 {
        let holds = |each: &WordChange| store.0[each.word as usize].masked(each.mask) == each.bits;
        let is_known = self.actual.iter().all(|each| store.0[each.word as usize].unknown & each.mask == 0);
        match self.symptom.kind {
            SymptomKind::Wrong { expected: Some(_) } => self.expected.iter().all(holds).into(),
            SymptomKind::Unknown => is_known.into(),
            _ if !is_known || self.actual.iter().all(holds) => 0.0,
            SymptomKind::Wrong { .. } if self.bits.end - self.bits.start > 1 => 0.3,
            _ => 1.0,
        }
    }

    fn shows_at(&self, moment: usize, checks: &Checks) -> bool {
        match self.symptom.kind {
            SymptomKind::Stopped { since } if !checks.is_passing => {
                moment == self.moment
                    || moment < self.moment && checks.rows[moment].is_some() && checks.recording.times[moment] > since
            }
            _ => moment == self.moment,
        }
    }
}

impl Seeds for Checks<'_> {
    fn add(&self, moment: usize, _: &Store, needs: &mut [Needs; 2]) {
        for (watched, &(value, trust)) in self.row(moment).filter(|(_, sample)| sample.1 > 0.0) {
            needs[Side::Right as usize].add(watched.word, watched.mask & !value.unknown, Lead::start(trust));
        }
        for sign in self.signs.iter().filter(|sign| sign.shows_at(moment, self)) {
            let mut lead = Lead::start(sign.symptom.confidence / self.signs[0].symptom.confidence);
            lead.is_direct = !matches!(sign.symptom.kind, SymptomKind::Stopped { .. });
            sign.wrong_bits().for_each(|each| needs[Side::Wrong as usize].add(each.word as usize, each.mask, lead));
        }
    }

    fn responses(&self) -> &[Response] {
        &self.responses
    }

    fn checks_every_value(&self) -> bool {
        false
    }

    /// A wrong decision brings in an unrelated value, which seldom has most of the expected bits. In a hang, it is a
    /// decision that keeps things as they are.
    fn suspicion_of_control(&self) -> f32 {
        if self.is_hang() {
            return CONTROL_IN_A_HANG;
        }
        let Some(sign) = self.signs.first().filter(|_| self.is_telling()) else { return 1.0 };
        let wrong: Vec<_> =
            sign.wrong_bits().map(|each| WordChange { bits: Bits::known(each.mask), mask: u64::MAX, ..each }).collect();
        let alike = significant_bits(&sign.expected).saturating_sub(significant_bits(&wrong));
        if alike >= 6 && significant_bits(&sign.actual) >= TELLING_BITS { CONTROL_IF_ALIKE } else { 1.0 }
    }
}

impl Judge for Checks<'_> {
    fn judge(&self, baseline: &Baseline, logic: &Logic, stretches: u64) -> Outcome {
        let (mut changed, mut cures) = ([0u32; 2], vec![0f32; self.signs.len()]);
        let (mut is_broken, mut makes_unknown) = (false, false);
        let last = self.signs.iter().map(|sign| sign.moment).max().unwrap_or(0);
        let most_changed = [MOST_CHANGED[0], if self.is_telling() { u32::MAX } else { MOST_CHANGED[1] }];
        let work = baseline.run_edited(logic, stretches, |simulator, moments| {
            for moment in moments {
                baseline.follow(simulator, moment);
                let (store, mut trust) = (simulator.store(), 0f32);
                for (watched, &(value, own)) in self.row(moment) {
                    let (now, known) = (store.0[watched.word], watched.mask & !value.unknown);
                    // A checker passes over what its model does not know, so an x may be what was meant.
                    makes_unknown |= own > 0.0 && now.unknown & known != 0;
                    if now.differences(value) & known & !now.unknown != 0 {
                        trust = trust.max(own);
                    }
                }
                changed[usize::from(trust < CHECKED)] += u32::from(trust > 0.5 * UNCHECKED);
                for (sign, cure) in self.signs.iter().zip(&mut cures).filter(|(sign, _)| sign.shows_at(moment, self)) {
                    *cure = cure.max(sign.cure(store));
                }
                is_broken = simulator.is_stuck || changed[0] > most_changed[0] || changed[1] > most_changed[1];
                if is_broken || moment >= last || cures.iter().all(|&cure| cure >= 1.0) {
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        });
        let weights = self.signs.iter().map(|sign| sign.symptom.confidence / self.signs[0].symptom.confidence);
        let weighted = weights.clone().zip(&cures).map(|(weight, cure)| weight * cure);
        // All that stopped in a hang must move again. Other symptoms are guesses at one and the same.
        let cure = match self.is_hang() {
            _ if is_broken => 0.0,
            true => (weighted.sum::<f32>() / weights.sum::<f32>()).powi(2),
            false => weighted.fold(0.0, f32::max),
        };
        let of_checked = if changed[0] == 0 { 1.0 } else { 0.04 * 0.5f32.powi(changed[0] as i32) };
        let of_others = if changed[1] == 0 { 1.0 } else { (0.25 * 0.85f32.powi(changed[1].min(99) as i32)).max(0.03) };
        Outcome {
            credit: cure * of_checked * of_others * if makes_unknown { 0.5 } else { 1.0 },
            cures: cure > 0.0 && cures[0] >= 1.0,
            is_harmless: changed == [0, 0] && !makes_unknown,
            work,
        }
    }

    fn chance_of_a_cure(&self) -> f32 {
        match self.signs.first().map(|sign| (&sign.symptom.kind, sign.bits.end - sign.bits.start)) {
            _ if self.has_unknown() => 10.0,
            _ if self.is_telling() => 0.002,
            Some((SymptomKind::Wrong { expected: Some(_) }, 2..)) => 0.04,
            _ if self.is_hang() => 1.0,
            _ => 0.25,
        }
    }
}
