//! Finds the assignment that gave an event its value in the bad run.

use rustc_hash::FxHashSet;

use super::both_runs::{BAD, BothRuns, GOOD};
use super::fan_in::FanInTracer;
use super::mismatch_events::EventId;
use super::{DriverSource, FanInSignal};
use crate::rtl::eval::Part;
use crate::rtl::model::Place;
use crate::rtl::netlist::Assignment;
use crate::wave::Value;

const MAX_FAN_IN_SHOWN: usize = 8;

enum Giver<'a> {
    Ran(&'a Assignment),
    /// The value may just be held.
    Held,
    Unknown,
}

impl<'a> FanInTracer<'a> {
    /// Returns `None` unless an assignment is known to have run, or the value has been there from the start.
    pub fn source(&'a self, id: EventId) -> Option<DriverSource> {
        let (table, event, bits) = (self.table, &self.table.events[id], self.differing_bits(id)?);
        let trace = &table.tracks[event.net].bad;
        let change = trace.index_at(event.start).filter(|_| table.omitted.at(event.start).is_none())?;
        let (changed_at, has_changed) = (trace.times()[change], change > 0);
        // If only the good run changed, the bad run's clock may have had no edge.
        let is_off_edge =
            has_changed && self.netlist.is_clocked(bits) && !(event.start - changed_at).is_multiple_of(table.period);
        let mut step = BothRuns::new(self);
        for time in [event.start, changed_at].into_iter().skip(usize::from(is_off_edge)) {
            match self.giver(&mut step, bits, time, has_changed && time == changed_at) {
                Giver::Ran(assignment) if has_changed || time == event.start => {
                    let drivers = self.read_by(&mut step, assignment, time);
                    return self.source_at(assignment.at, Some(time), drivers);
                }
                Giver::Unknown if time == event.start => return None,
                _ => {}
            }
        }
        let is_undriven = self.netlist.assignments_to(bits).next().is_none();
        let declaration = self.netlist.model.var(bits.variable).at;
        self.source_at(declaration, None, Vec::new()).filter(|_| !has_changed || is_undriven)
    }

    fn source_at(&self, place: Place, ran_at: Option<u64>, drivers: Vec<FanInSignal>) -> Option<DriverSource> {
        let file = || self.netlist.model.file(place).clone();
        (place.line > 0).then(|| DriverSource { file: file(), line: place.line, ran_at, drivers })
    }

    /// `has_changed` says that the net changed at `time`, so that something must have run.
    fn giver(&self, step: &mut BothRuns, bits: Part, time: u64, has_changed: bool) -> Giver<'a> {
        let (mut sure, mut possible) = (Vec::new(), Vec::new());
        for assignment in self.netlist.assignments_to(bits).rev() {
            match step.has_run(assignment, bits, time) {
                Some(true) => sure.push(assignment),
                // A later assignment that surely ran hides it.
                None if sure.is_empty() && !step.is_contradicted(assignment, bits, time, BAD) => {
                    possible.push(assignment)
                }
                _ => {}
            }
        }
        let mut giving = |side| sure.iter().copied().find(|each| !step.is_contradicted(each, bits, time, side));
        // If the value is neither held nor that of an assignment that surely ran, one of the others gave it.
        let is_needed = has_changed || !sure.is_empty();
        match (giving(BAD), &possible[..]) {
            (Some(assignment), _) | (None, &[assignment]) if is_needed => Giver::Ran(assignment),
            (None, []) if sure.is_empty() => Giver::Held,
            // The RTL is that of the good build, or the dump does not show what the conditions read.
            (None, []) => giving(GOOD).map_or(Giver::Unknown, Giver::Ran),
            _ if !is_needed => Giver::Held,
            _ => Giver::Unknown,
        }
    }

    fn read_by(&self, step: &mut BothRuns, assignment: &Assignment, time: u64) -> Vec<FanInSignal> {
        let start = self.start_of(assignment, time).unwrap_or(time);
        let (mut seen, mut drivers) = (FxHashSet::default(), Vec::new());
        for (read, when) in self.netlist.reads(assignment.operands()) {
            let Some(time) = when.at(start) else { continue };
            let signals = step.bits(read, start, BAD).map(|bits| self.binding.dumped(bits)).unwrap_or_default();
            let shown = signals.into_iter().filter(|&(id, _)| seen.insert(id)).filter_map(|(id, _)| {
                let [good, bad] = self.table.traces_at(id, time).map(|trace| Some(trace?.value_at(time)));
                let good = good.unwrap_or(Value::NotRecorded);
                Some(FanInSignal { id, signal: self.table.pair.name(id), good, bad: bad? })
            });
            drivers.extend(shown.take(MAX_FAN_IN_SHOWN - drivers.len()));
        }
        drivers
    }
}
