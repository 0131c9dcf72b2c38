//! Tells what drove a signal at one time: the assignment, the conditions that chose it, and what it read.
//!
//! `active` finds the assignment through ports, `reasons` lists its conditions and fan-in, and `loads` the places that
//! read the signal. `origin` repeats the step, with `dataflow`, until it reaches where the value began. `step` says
//! where the screen goes for a driver, and which operand to follow from there.

mod active;
mod dataflow;
mod loads;
mod origin;
mod reasons;
mod source_text;
mod step;

use schemars::JsonSchema;
use serde::Serialize;

pub use origin::{MAX_PATH_STEPS, Origin, OriginKind, PathStep};
pub use reasons::{Branch, Condition, ConditionRole, FanIn};
pub use source_text::SourceLine;
pub use step::{DriverStep, Operand, Site};

use super::eval::{Evaluated, Part, Unknown};
use super::history::{Giver, SignalHistory};
use super::model::TypeShape;
use crate::wave::Value;
use active::{Active, Focus};

/// How many assignments of other bits are listed beside the driver.
const MAX_OTHER_DRIVERS: usize = 16;

/// A signal with its value at some time.
#[derive(Clone, Serialize, JsonSchema)]
pub struct SignalValue {
    pub signal: String,
    /// It is null if it is not dumped and cannot be worked out.
    pub value: Value,
    /// The enum member that the value stands for.
    pub label: Option<String>,
}

impl SignalValue {
    pub fn of(history: &SignalHistory, part: Part, value: &Evaluated) -> SignalValue {
        let model = history.model;
        let ty = history.binding.type_of(part.variable, part.low, part.width).map(|ty| model.ty(ty));
        let label = ty.zip(value.as_ref().ok()).and_then(|(ty, value)| ty.label(value));
        let value = match value {
            Ok(bits) if ty.is_some_and(|ty| matches!(ty.shape, TypeShape::Real)) => {
                Value::Real(f64::from_bits(bits.words().iter().rfold(0, |all, word| all << 32 | u64::from(word[0]))))
            }
            Ok(bits) => Value::Bits(bits.digits()),
            Err(_) => Value::NotRecorded,
        };
        SignalValue { signal: history.name(part), value, label: label.map(str::to_owned) }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Drivers {
    #[serde(flatten)]
    pub subject: SignalValue,
    /// When the value last changed. It is 0 if it never has.
    pub changed_at: u64,
    pub outcome: DriverOutcome,
    /// With the outcome `unknown`, why.
    pub why: Option<String>,
    /// The assignment that last gave the value. If several gave parts of it, this one gave the bits that last changed.
    pub driver: Option<Driver>,
    /// The assignments that gave the other bits, or that drive the same net.
    pub other_drivers: Vec<Driver>,
    /// With the outcome `unknown`, the lines that can assign the signal. None of them is known to have run.
    pub candidates: Vec<SourceLine>,
    /// The innermost comes first.
    pub conditions: Vec<Condition>,
    /// What the assignment and then its conditions read, with the values that they saw.
    pub fan_in: Vec<FanIn>,
    /// The lines that read the signal, also through ports.
    pub loads: Vec<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DriverOutcome {
    Assigned,
    /// The signal still has the value in its declaration.
    Declared,
    /// No assignment has run yet, or nothing drives the net.
    NeverAssigned,
    /// The value comes from outside the RTL that was given.
    Input,
    Unknown,
}

#[derive(Serialize, JsonSchema)]
pub struct Driver {
    #[serde(flatten)]
    pub source: SourceLine,
    /// The bits that it assigns, under their name there.
    pub signal: String,
    /// When it last ran. For combinational logic, that is when an input last changed.
    pub ran_at: u64,
}

/// Answers questions about one run.
pub struct Tracer<'a, 'h> {
    history: &'a mut SignalHistory<'h>,
    texts: source_text::SourceTexts,
}

impl<'a, 'h> Tracer<'a, 'h> {
    pub fn new(history: &'a mut SignalHistory<'h>) -> Tracer<'a, 'h> {
        Tracer { history, texts: Default::default() }
    }

    pub fn drivers(&mut self, part: Part, time: u64) -> Drivers {
        let value = self.history.sample(part, time).value;
        let (changed_at, before) = self.history.last_change(part, time);
        let mut others = Vec::new();
        let active = self.active(Focus::on_change(part, &value, before.as_ref()), time, &mut others);
        let (outcome, doubt) = active.outcome();
        let mut found = Drivers {
            subject: self.signal_value(part, &value),
            changed_at,
            outcome,
            why: doubt.map(|doubt| self.explained(&doubt)),
            driver: self.driver(&active),
            other_drivers: Vec::new(),
            candidates: Vec::new(),
            conditions: Vec::new(),
            fan_in: Vec::new(),
            loads: self.loads(part),
        };
        if outcome == DriverOutcome::Unknown {
            found.candidates = self.candidates(active.assigned.part);
            return found;
        }
        (found.conditions, found.fan_in) = self.reasons(&active);
        for other in others.into_iter().take(MAX_OTHER_DRIVERS) {
            let other = self.through_ports(other, &mut Vec::new());
            let is_new = |new: &Driver| {
                let mut known = found.driver.iter().chain(&found.other_drivers);
                known.all(|known| known.source != new.source || known.signal != new.signal)
            };
            found.other_drivers.extend(self.driver(&other).filter(is_new));
        }
        found
    }

    fn driver(&mut self, active: &Active) -> Option<Driver> {
        let part = active.assigned.part;
        let (place, ran_at) = match (&active.assigned.giver, active.outcome().0) {
            (Giver::Write(run, write), DriverOutcome::Assigned) => (run.execution.writes[*write].at, run.time),
            (_, DriverOutcome::Declared) => (self.history.model.var(part.variable).at, 0),
            _ => return None,
        };
        Some(Driver { source: self.source_line(place), signal: self.history.name(part), ran_at })
    }

    fn signal_value(&self, part: Part, value: &Evaluated) -> SignalValue {
        SignalValue::of(self.history, part, value)
    }

    fn explained(&mut self, unknown: &Unknown) -> String {
        match unknown.at.filter(|place| place.line > 0).map(|place| self.source_line(place)) {
            Some(source) => format!("{} ({source})", unknown.reason),
            None => unknown.reason.to_string(),
        }
    }
}
