//! A shorter or simpler stimulus, and the ordinary plan that plays it.

use std::io;
use std::ops::Range;

use super::cycles::{Cycles, merged};
use crate::base::time::Stamp;
use crate::base::vector::Vector;
use crate::replay::{CopiedSpan, Link, Patch, Plan, ReplayError, verilog};

/// Cycles keep their numbers from the recording, so that reductions can be applied in any order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Candidate {
    /// The cycles that are played besides the preamble.
    kept: Vec<Range<usize>>,
    /// Inputs that are held constant. Where two holds overlap, the later one wins.
    holds: Vec<Hold>,
    /// Idle cycles at the end.
    pub closing: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hold {
    pub port: usize,
    /// The cycles in which it is held, or `None` for the whole run.
    pub cycles: Option<Range<usize>>,
    pub value: Vector,
}

pub enum Reduction {
    Drop(Range<usize>),
    KeepOnly(Vec<Range<usize>>),
    Hold(Hold),
}

/// Consecutive kept cycles in which an input has one value.
pub struct Pulse {
    pub cycles: Range<usize>,
    pub value: Vector,
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
}

impl Candidate {
    /// `copied_spans` come from `plan`, whose chain may only go forwards through the recording and then idle.
    pub fn of(plan: &Plan, copied_spans: &[CopiedSpan], cycles: &Cycles) -> Result<Candidate, ReplayError> {
        let (closing, recorded) = match plan.chain.split_last() {
            Some((&Link::Idle { cycles }, before)) => (cycles, before),
            _ => (0, &plan.chain[..]),
        };
        let is_generated = |link: &Link| matches!(link, Link::Idle { .. } | Link::Random { .. });
        if recorded.iter().any(is_generated) || !copied_spans.is_sorted_by_key(|span| span.recorded) {
            return Err(ReplayError::Plan(
                "this chain has generated cycles or reordered windows; play it with `replay run`, and shrink replay.vcd"
                    .into(),
            ));
        }
        let span = |it: &CopiedSpan| cycles.at(it.recorded)..cycles.at(it.recorded + it.length.saturating_sub(1)) + 1;
        let mut whole = Candidate { kept: merged(copied_spans.iter().map(span)), holds: Vec::new(), closing };
        cycles.preamble.iter().for_each(|span| whole.drop_cycles(span));
        Ok(whole)
    }

    pub fn kept(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.kept.iter().cloned().flatten()
    }

    pub fn length(&self) -> usize {
        self.kept.iter().map(Range::len).sum()
    }

    pub fn spans(&self) -> &[Range<usize>] {
        &self.kept
    }

    pub fn is_steady(&self, port: usize) -> bool {
        self.holds.iter().any(|hold| hold.port == port && hold.cycles.is_none())
    }

    fn drop_cycles(&mut self, cut: &Range<usize>) {
        self.keep_only(&[0..cut.start, cut.end..usize::MAX]);
    }

    fn keep_only(&mut self, spans: &[Range<usize>]) {
        self.kept = merged(self.kept.iter().flat_map(|own| spans.iter().map(|span| overlap(own, span))));
        let is_played = |held: &Range<usize>| self.kept.iter().any(|own| !overlap(own, held).is_empty());
        self.holds.retain(|hold| hold.cycles.as_ref().is_none_or(is_played));
    }

    pub fn with(&self, reduction: &Reduction) -> Candidate {
        let mut changed = self.clone();
        match reduction {
            Reduction::Drop(cut) => changed.drop_cycles(cut),
            Reduction::KeepOnly(spans) => changed.keep_only(spans),
            Reduction::Hold(new) => {
                let is_covered = |old: &Range<usize>| new.cycles.as_ref().is_none_or(|new| overlap(old, new) == *old);
                let is_replaced = |old: &Hold| old.cycles.as_ref().map_or(new.cycles.is_none(), is_covered);
                changed.holds.retain(|old| old.port != new.port || !is_replaced(old));
                changed.holds.push(new.clone());
            }
        }
        changed
    }

    fn played(&self, cycles: &Cycles) -> Vec<Range<usize>> {
        merged(self.kept.iter().chain(&cycles.preamble).cloned())
    }

    /// The recording's cycle that is played at a tick.
    pub fn cycle_at(&self, mut time: u64, cycles: &Cycles) -> Option<usize> {
        let mut spans = self.played(cycles).into_iter().map(|span| cycles.ticks(&span)).peekable();
        while let Some(span) = spans.next() {
            let length = span.end - span.start;
            if time < length || time == length && spans.peek().is_none() {
                return Some(cycles.at(span.start + time));
            }
            time -= length;
        }
        None
    }

    /// For each of [`Cycles::inputs`], the cycles in which it does not have its idle value.
    pub fn pulses(&self, cycles: &Cycles) -> io::Result<Vec<Vec<Pulse>>> {
        let (mut all, mut last) = (Vec::from_iter(cycles.inputs.iter().map(|_| Vec::<Pulse>::new())), None);
        for span in &self.kept {
            cycles.each_value(span.clone(), |cycle, values| {
                for ((port, rest), pulses) in cycles.inputs.iter().zip(&mut all) {
                    let is_held = |hold: &&Hold| hold.cycles.as_ref().is_none_or(|held| held.contains(&cycle));
                    let hold = self.holds.iter().filter(|hold| hold.port == *port).rfind(is_held);
                    let value = hold.map_or(&values[*port], |hold| &hold.value);
                    match pulses.last_mut() {
                        Some(pulse) if Some(pulse.cycles.end) == last && pulse.value == *value => {
                            pulse.cycles.end = cycle + 1
                        }
                        _ if value == rest => {}
                        _ => pulses.push(Pulse { cycles: cycle..cycle + 1, value: value.clone() }),
                    }
                }
                last = Some(cycle + 1);
            })?;
        }
        Ok(all)
    }

    pub fn plan(&self, given: &Plan, cycles: &Cycles) -> Plan {
        let (mut plan, at) = (given.clone(), |ticks| Stamp::Absolute(cycles.recording.tick().time(ticks)));
        let windows = self.played(cycles).into_iter().map(|span| cycles.ticks(&span));
        plan.chain = windows.map(|span| Link::Window { from: at(span.start), to: at(span.end - 1) }).collect();
        plan.chain.extend((self.closing > 0).then_some(Link::Idle { cycles: self.closing }));
        for hold in &self.holds {
            let (port, value) = (&mut plan.ports[hold.port], verilog::literal(&hold.value));
            match hold.cycles.as_ref().map(|held| cycles.ticks(held)) {
                Some(span) => port.patches.push(Patch { from: at(span.start), to: at(span.end), value }),
                None => (port.hold, port.patches) = (Some(value), Vec::new()),
            }
        }
        plan
    }
}
