//! The reductions that are worth a trial, likeliest first.

use std::ops::Range;

use super::candidate::{Candidate, Hold, Pulse, Reduction};
use super::cycles::Cycles;

/// The cycles kept around a rare event: one that sets it up, and those that let it finish.
const BEFORE_EVENT: usize = 1;
const AFTER_EVENT: usize = 2;
const FEW_EVENTS: usize = 4;
const SHORTEST_TAIL: usize = 16;
/// With more spans than this, dropping halves is quicker than dropping them one by one.
const MAX_SPANS: usize = 16;
/// How many cycles a cut may be extended by, so that the handshakes are the same at both its ends.
const MAX_SLACK: usize = 32;
/// A value is cleared in up to this many fields.
pub const MAX_FIELDS: u32 = 8;

/// The cycles around `failing`, alone and with what may have set the design up, at growing lengths. A trial costs its
/// length, so all of these together cost about as much as one of the whole.
pub fn guesses(best: &Candidate, failing: usize, cycles: &Cycles) -> Vec<Reduction> {
    let (start, mut guesses) = (best.kept().next().unwrap_or(0), Vec::new());
    let events = |count: usize, after: usize| -> Vec<_> {
        let rarest = cycles.events.iter().filter(|event| event.start <= failing).take(count);
        rarest.map(|event| event.start.saturating_sub(BEFORE_EVENT)..event.end + after).collect()
    };
    let lengths = std::iter::successors(Some(SHORTEST_TAIL), |length| Some(length * 4));
    for length in lengths.take_while(|length| length * 8 < best.length()) {
        // After different earlier cycles, the failure may come a little later.
        let (head, tail) = (start..start + length, failing.saturating_sub(length)..failing + 1 + length / 4);
        let (few, many) = (events(FEW_EVENTS, length / FEW_EVENTS), events(length / 4, AFTER_EVENT));
        for set_up in [&[][..], &few, std::slice::from_ref(&head), &many] {
            guesses.push(Reduction::KeepOnly(set_up.iter().chain([&tail]).cloned().collect()));
        }
    }
    guesses
}

/// The sizes are powers of two, because such a cut leaves the low bits of the design's counters unchanged.
pub fn sizes(length: usize) -> impl Iterator<Item = usize> {
    (0..=(length / 2).max(1).ilog2()).rev().map(|power| 1 << power)
}

pub fn whole_spans(best: &Candidate) -> Vec<Reduction> {
    let spans = Some(best.spans()).filter(|spans| spans.len() <= MAX_SPANS).unwrap_or_default();
    spans.iter().rev().cloned().map(Reduction::Drop).collect()
}

/// Cuts go from the end backwards, so that a use is dropped before its set-up. Each is also tried extended, until the
/// handshakes before it are the same as at its end.
pub fn cuts(best: &Candidate, size: usize, cycles: &Cycles) -> Vec<Reduction> {
    let (kept, mut cuts): (Vec<_>, _) = (best.kept().collect(), Vec::new());
    for end in (1..=kept.len()).rev().step_by(size) {
        let (start, last) = (end.saturating_sub(size), kept[end - 1]);
        let is_alike = |&start: &usize| {
            let before = start.checked_sub(1).map_or(kept[0].saturating_sub(1), |index| kept[index]);
            cycles.handshakes[before] == cycles.handshakes[last]
        };
        let extended = (start.saturating_sub(MAX_SLACK)..=start).rfind(is_alike).filter(|&other| other != start);
        cuts.extend(extended.into_iter().chain([start]).map(|start| Reduction::Drop(kept[start]..last + 1)));
    }
    cuts
}

pub struct InputPulses<'a> {
    pub best: &'a Candidate,
    pub cycles: &'a Cycles<'a>,
    pub pulses: Vec<Vec<Pulse>>,
}

impl InputPulses<'_> {
    /// The inputs that are not yet held for the whole run.
    fn each(&self) -> impl Iterator<Item = (Hold, &[Pulse])> {
        let inputs = self.cycles.inputs.iter().zip(&self.pulses).filter(|((port, _), _)| !self.best.is_steady(*port));
        inputs.map(|((port, rest), pulses)| (Hold { port: *port, cycles: None, value: rest.clone() }, &pulses[..]))
    }

    pub fn most(&self) -> usize {
        self.each().map(|(_, pulses)| pulses.len()).max().unwrap_or(0)
    }

    pub fn always_idle(&self) -> Vec<Reduction> {
        self.each().filter(|(_, pulses)| !pulses.is_empty()).map(|(hold, _)| Reduction::Hold(hold)).collect()
    }

    /// Holds each busy input at its value at the failure, which works for a signal such as `ready`.
    pub fn always_as_last(&self) -> Vec<Reduction> {
        let steady = |(hold, pulses): (Hold, &[Pulse])| match pulses {
            [_, _, .., last] => Some(Reduction::Hold(Hold { value: last.value.clone(), ..hold })),
            _ => None,
        };
        self.each().filter_map(steady).collect()
    }

    pub fn idle(&self, size: usize) -> Vec<Reduction> {
        let mut reductions = Vec::new();
        for (hold, pulses) in self.each().filter(|(_, pulses)| pulses.len() > size) {
            let span = |pulses: &[Pulse]| Some(pulses.first()?.cycles.start..pulses.last()?.cycles.end);
            reductions
                .extend(pulses.rchunks(size).map(|some| Reduction::Hold(Hold { cycles: span(some), ..hold.clone() })));
        }
        reductions
    }

    /// Clears one of `fields` equal parts of each value.
    pub fn cleared(&self, field: u32, fields: u32) -> Vec<Reduction> {
        let mut reductions = Vec::new();
        let inputs = self.cycles.inputs.iter().map(|(port, rest)| (*port, rest.width())).zip(&self.pulses);
        for ((port, width), pulses) in inputs.filter(|((_, width), _)| *width >= fields) {
            let bits: Range<u32> = width * field / fields..width * (field + 1) / fields;
            let mask = |word: usize| {
                (0..32).filter(|bit| !bits.contains(&(word as u32 * 32 + bit))).map(|bit| 1 << bit).sum::<u32>()
            };
            for Pulse { cycles, value: old } in pulses {
                let mut value = old.clone();
                value.fill_with(|word| old.words()[word].map(|plane| plane & mask(word)));
                if value != *old {
                    let cycles = (!self.best.is_steady(port)).then(|| cycles.clone());
                    reductions.push(Reduction::Hold(Hold { port, cycles, value }));
                }
            }
        }
        reductions
    }
}
