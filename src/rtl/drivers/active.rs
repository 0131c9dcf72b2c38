//! Finds the assignment that gave a value, following port connections to it.

use std::rc::Rc;

use super::dataflow::{Following, Source};
use super::{DriverOutcome, SourceLine, Tracer};
use crate::base::vector::{Bit, Vector};
use crate::rtl::eval::{Evaluated, Part, Unknown};
use crate::rtl::history::{Assigned, Giver, ProcessRun};
use crate::rtl::model::{ProcessKind, Variable};
use crate::wave::Direction;

/// Some bits, and the one among them that is followed wherever they have different sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Focus {
    pub part: Part,
    /// Its number within the variable.
    pub bit: u64,
}

#[derive(Clone)]
pub(super) struct Active {
    pub assigned: Assigned,
    pub bit: u64,
    /// The time that was asked about.
    pub time: u64,
    /// Later runs that left the value as it was.
    pub holding: Vec<Rc<ProcessRun>>,
    doubt: Option<Unknown>,
}

/// The number of the highest bit that passes `test`.
pub(super) fn highest_bit(value: &Vector, test: impl Fn(usize, Bit) -> bool) -> Option<u64> {
    (0..value.width() as usize)
        .rev()
        .find(|&index| test(index, Bit::at(value.words(), index)))
        .map(|index| index as u64)
}

impl Focus {
    /// On the highest bit that differs from `before`.
    pub fn on_change(part: Part, value: &Evaluated, before: Option<&Evaluated>) -> Focus {
        let changed = match (value, before) {
            (Ok(value), Some(Ok(before))) => highest_bit(value, |index, bit| bit != Bit::at(before.words(), index)),
            _ => None,
        };
        Focus { part, bit: part.low + changed.unwrap_or(0) }
    }

    pub fn single_bit(self) -> Part {
        Part { low: self.bit, width: 1, ..self.part }
    }
}

impl Active {
    pub fn focus(&self) -> Focus {
        Focus { part: self.assigned.part, bit: self.bit }
    }

    /// An assignment that is known to have run is the driver, even if what it read is unknown.
    pub fn outcome(&self) -> (DriverOutcome, Option<Unknown>) {
        let unknown = self.assigned.value.clone().err();
        match &self.assigned.giver {
            _ if self.doubt.is_some() => (DriverOutcome::Unknown, self.doubt.clone()),
            Giver::Write(run, write) if run.execution.writes[*write].is_certain => (DriverOutcome::Assigned, None),
            Giver::Declaration => (DriverOutcome::Declared, None),
            Giver::Outside => (DriverOutcome::Input, None),
            Giver::Nothing if unknown.is_none() => (DriverOutcome::NeverAssigned, None),
            _ => (DriverOutcome::Unknown, unknown),
        }
    }

    fn is_driving(&self) -> bool {
        !self.assigned.floats(self.bit) && self.outcome().0 != DriverOutcome::Input
    }
}

impl Tracer<'_, '_> {
    /// `others` gains the assignments of the other bits, and a net's other drivers.
    pub(super) fn active(&mut self, focus: Focus, time: u64, others: &mut Vec<Active>) -> Active {
        self.active_beyond(focus, time, others, &mut Vec::new())
    }

    pub(super) fn through_ports(&mut self, active: Active, others: &mut Vec<Active>) -> Active {
        let mut passed = vec![active.assigned.part.variable];
        self.beyond_port(&active, others, &mut passed).unwrap_or(active)
    }

    /// `passed` has the variables on the way here, since an inout leads both ways.
    fn active_beyond(
        &mut self,
        focus: Focus,
        time: u64,
        others: &mut Vec<Active>,
        passed: &mut Vec<Variable>,
    ) -> Active {
        passed.push(focus.part.variable);
        let found = self.history.assignments(focus.part, time);
        let mut drivers = Vec::new();
        for assigned in found.all {
            let has_focus = assigned.part.overlap(focus.single_bit()).is_some();
            let bit = if has_focus { focus.bit } else { assigned.part.low };
            let active = Active { assigned, bit, time, holding: found.holding.clone(), doubt: found.doubt.clone() };
            if !has_focus {
                others.push(active);
            } else if let Some(beyond) = self.beyond_port(&active, others, passed) {
                drivers.push(beyond);
            } else if self.connection(&active) != Some(Direction::Inout) {
                drivers.push(active);
            }
        }
        drivers.sort_by_key(|driver| (!driver.is_driving(), driver.outcome().0 != DriverOutcome::Input));
        let mut drivers = drivers.into_iter();
        let first = drivers.next().unwrap_or_else(|| self.undriven(focus, time));
        others.extend(drivers.filter(Active::is_driving));
        first
    }

    /// A net whose only connection leads back to where the search came from.
    fn undriven(&self, focus: Focus, time: u64) -> Active {
        let value = Ok(Vector::filled(focus.part.width as u32, [0, u32::MAX]));
        let assigned = Assigned { part: focus.part, value, time: 0, giver: Giver::Nothing };
        Active { assigned, bit: focus.bit, time, holding: Vec::new(), doubt: None }
    }

    fn connection(&self, active: &Active) -> Option<Direction> {
        let Giver::Write(run, _) = &active.assigned.giver else { return None };
        match self.history.model.process(run.process).kind {
            ProcessKind::Connection { direction, .. } => Some(direction),
            _ => None,
        }
    }

    /// If the assignment is a port connection that only passes a signal on, this is that signal's driver.
    fn beyond_port(&mut self, active: &Active, others: &mut Vec<Active>, passed: &mut Vec<Variable>) -> Option<Active> {
        let (direction, Giver::Write(run, write)) = (self.connection(active)?, &active.assigned.giver) else {
            return None;
        };
        let Source::Signal(source) = self.source(run, *write, active.focus(), Following::Wiring) else { return None };
        // Bits of one vector may be chained through instances, so only an inout stops at a variable that it has seen.
        let is_loop =
            direction == Direction::Inout && passed.contains(&source.part.variable) || passed.len() > MAX_PORTS;
        (!is_loop && active.doubt.is_none()).then(|| self.active_beyond(source, active.time, others, passed))
    }

    pub(super) fn candidates(&mut self, part: Part) -> Vec<SourceLine> {
        let model = self.history.model;
        let writers = self.history.writers_of(part);
        let accesses = model.accesses(part.variable).into_iter();
        let mut places: Vec<_> =
            accesses.filter(|it| it.is_write && writers.contains(&it.process)).map(|it| it.at).collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| self.source_line(place)).collect()
    }
}

/// This ends a loop of connections.
const MAX_PORTS: usize = 200;
