//! The candidates' values up to the failure.

use std::ops::{ControlFlow, Range};

use rustc_hash::FxHashMap;

use super::candidates::{Candidate, Standing};
use super::wording::{HINTED, NAMED, Wording};
use crate::base::time::{Timescale, time_text};
use crate::base::vector::Vector;
use crate::cause::lines::SymptomKind;
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::eval::Part;
use crate::txn::{Interface, find_interfaces};
use crate::wave::{SignalId, Trace, Wave, WaveError};

/// About this much of a large waveform is read, which ends at the failure.
const WINDOW_BYTES: u64 = 16 << 20;

/// A symptom, in terms of the waveform.
#[derive(Clone)]
pub struct Sighting {
    pub name: String,
    /// `None` if the signal is not in the RTL.
    pub part: Option<Part>,
    pub time: u64,
    /// Whether the signal still has that value once the message's own tick has settled.
    pub is_held: bool,
    pub kind: SymptomKind,
    /// The highest, counted from the lowest bit.
    pub wrong_bit: Option<u64>,
    pub checked_when: Vec<(Part, bool)>,
    pub confidence: f32,
    pub basis: String,
}

/// A message and the run that it is about.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub wave: &'a Wave,
    pub binding: Option<&'a Binding>,
    pub timescale: Option<Timescale>,
    pub clock: Option<SignalId>,
    pub wording: &'a Wording,
    /// When the message was printed.
    pub tick: u64,
    /// If not, `tick` is only the latest time at which it may have been.
    pub is_timed: bool,
}

pub struct Scene<'a> {
    pub case: Case<'a>,
    pub candidates: Vec<Candidate>,
    pub interfaces: Vec<Interface>,
    traces: FxHashMap<SignalId, Trace>,
    /// The clock's rising edges.
    edges: Vec<u64>,
}

impl Case<'_> {
    /// Where the part of the waveform starts that is cheap to read.
    pub fn window_start(&self) -> u64 {
        let span = u128::from(self.wave.end_time()) * u128::from(WINDOW_BYTES) / u128::from(self.wave.size().max(1));
        self.tick.saturating_sub(u64::try_from(span).unwrap_or(u64::MAX).max(2))
    }

    pub fn time_text(&self, tick: u64) -> String {
        time_text(self.timescale, tick)
    }

    /// The time of a value that was sampled just before the next tick, as the user knows it.
    pub fn sampled_text(&self, tick: u64) -> String {
        self.time_text(if tick < self.tick { tick + 1 } else { tick })
    }
}

impl<'a> Scene<'a> {
    /// A candidate that the message does not hint at has no value until its first change after `start`, since looking
    /// for an earlier one may take a pass over the whole file.
    pub fn read(
        case: Case<'a>,
        candidates: Vec<Candidate>,
        start: u64,
        progress: &Progress,
    ) -> Result<Scene<'a>, WaveError> {
        let is_needed = |it: &&Candidate| it.fit >= if it.standing == Standing::Output { HINTED } else { NAMED };
        let distinct = |mut signals: Vec<SignalId>| {
            signals.sort_unstable();
            signals.dedup();
            signals
        };
        let mut signals = distinct(candidates.iter().filter(is_needed).map(|it| it.signal).collect());
        let mut others = distinct(candidates.iter().map(|it| it.signal).chain(case.clock).collect());
        others.retain(|signal| signals.binary_search(signal).is_err());
        let optional = signals.len()..signals.len() + others.len();
        signals.extend(others);
        let mut traces: Vec<_> = signals.iter().map(|&signal| Trace::new(case.wave.width(signal))).collect();
        case.wave.watch_from(start, optional, &signals, 1, progress, |index, time, value| {
            if time > case.tick {
                return ControlFlow::Break(());
            }
            traces[index].note(time, value);
            ControlFlow::Continue(())
        })?;
        let traces: FxHashMap<_, _> = signals.into_iter().zip(traces).collect();
        let rises = |clock: &Trace| -> Vec<u64> {
            let high = (1..clock.times().len()).filter(|&at| clock.packed(Some(at)).level() == Some(true));
            high.map(|at| clock.times()[at]).collect()
        };
        let edges = case.clock.map(|clock| rises(&traces[&clock])).unwrap_or_default();
        let controls =
            candidates.iter().filter(|it| case.wave.width(it.signal) == 1 && it.standing != Standing::Testbench);
        let interfaces = find_interfaces(case.wave, controls.map(|it| it.signal), case.clock).interfaces;
        let mut scene = Scene { case, candidates, interfaces, traces, edges };
        scene.credit_ports();
        Ok(scene)
    }

    /// A name of the testbench's own stands for the port that it is connected to.
    fn credit_ports(&mut self) {
        let nets = |it: &Candidate| self.case.wave.hierarchy().parts(it.signal);
        let mut credits = Vec::new();
        for copy in self.candidates.iter().filter(|it| it.standing == Standing::Testbench && it.fit >= NAMED) {
            let ports =
                || self.candidates.iter().enumerate().filter(|(_, it)| it.standing.is_port() && it.bits == copy.bits);
            let mut same: Vec<_> = ports().filter(|(_, port)| nets(port) == nets(copy)).collect();
            if same.is_empty() && !ports().any(|(_, port)| port.fit >= NAMED) {
                same = ports().filter(|(_, port)| self.is_twin(port, copy)).collect();
            }
            credits.extend(same.iter().map(|&(at, _)| (at, copy.fit - 0.5 * same.len() as f32)));
        }
        for (at, fit) in credits {
            self.candidates[at].fit = self.candidates[at].fit.max(fit);
        }
    }

    pub fn sighting(
        &self,
        candidate: &Candidate,
        time: u64,
        kind: SymptomKind,
        confidence: f32,
        basis: String,
    ) -> Sighting {
        let (name, part) = (candidate.name.clone(), candidate.part);
        let is_held =
            time + 1 >= self.case.tick && self.value(candidate, time) == self.value(candidate, self.case.tick);
        Sighting { name, part, time, is_held, kind, wrong_bit: None, checked_when: Vec::new(), confidence, basis }
    }

    /// Whether the two have had the same values all along.
    pub fn is_twin(&self, one: &Candidate, other: &Candidate) -> bool {
        one.bits == other.bits && self.trace(one) == self.trace(other)
    }

    fn trace(&self, candidate: &Candidate) -> &Trace {
        &self.traces[&candidate.signal]
    }

    fn value_of_change(&self, candidate: &Candidate, index: usize) -> Option<Vector> {
        let value = self.trace(candidate).value(index);
        let digits = value.bit_string()?.as_bytes();
        let own = &digits[digits.len().checked_sub(candidate.bits.end as usize)?..][..candidate.bits.len()];
        (!own.contains(&b'?')).then(|| Vector::of_digits(own))
    }

    pub fn value(&self, candidate: &Candidate, time: u64) -> Option<Vector> {
        self.value_of_change(candidate, self.trace(candidate).index_at(time)?)
    }

    pub fn level(&self, candidate: &Candidate, time: u64) -> Option<bool> {
        self.value(candidate, time)?.level()
    }

    /// Its values, each with the ticks at which it held, the latest first. A field may have one value twice in a row.
    pub fn spans<'s>(&'s self, candidate: &'s Candidate) -> impl Iterator<Item = (Range<u64>, Vector)> + 's {
        let times = self.trace(candidate).times();
        (0..times.len()).rev().filter_map(move |at| {
            let end = times.get(at + 1).copied().unwrap_or(self.case.tick.saturating_add(1));
            Some((times[at]..end, self.value_of_change(candidate, at)?))
        })
    }

    /// When it got the value that it has at `time`, and the one before.
    pub fn last_change(&self, candidate: &Candidate, time: u64) -> Option<(u64, Vector)> {
        let now = self.value(candidate, time)?;
        let (span, before) = self.spans(candidate).find(|(span, value)| span.start <= time && *value != now)?;
        Some((span.end, before))
    }

    /// The tick whose values the message saw. What changes in the message's own tick does so after it was sampled.
    pub fn sampling_tick(&self) -> u64 {
        let is_busy = self.traces.values().any(|trace| trace.times().last() == Some(&self.case.tick));
        self.case.tick.saturating_sub(is_busy.into())
    }

    pub fn is_at_clock_edge(&self) -> bool {
        self.edges.last() == Some(&self.case.tick)
    }

    /// The ticks within `span` that a clocked monitor samples, the latest first.
    pub fn samples_in(&self, span: &Range<u64>) -> impl Iterator<Item = u64> {
        let through = |time: u64| self.edges.partition_point(|&edge| edge <= time);
        self.edges[through(span.start)..through(span.end)].iter().rev().map(|edge| edge - 1)
    }

    /// How many clock cycles lie between the value at `time` and the message. Without a clock, the changes are counted.
    pub fn age(&self, candidate: &Candidate, time: u64) -> usize {
        let steps = if self.edges.is_empty() { self.trace(candidate).times() } else { &self.edges };
        let before_message = steps.partition_point(|&step| step < self.case.tick);
        before_message.saturating_sub(steps.partition_point(|&step| step <= time))
    }

    /// Whether a symptom can be on it: with RTL, the search needs a signal of that.
    pub fn is_eligible(&self, candidate: &Candidate) -> bool {
        self.case.binding.is_none() || candidate.part.is_some()
    }
}
