//! A four-state interpreter of the elaborated design, as IEEE 1800 defines it.
//!
//! It runs one process on values that the caller supplies, and records why each write got its value. What it cannot
//! evaluate is [`Unknown`], which is not x: an x is a fact about the simulation.

mod builtins;
mod calls;
mod execution;
mod expressions;
mod indexing;
pub mod operators;
mod run;
mod segments;
mod selects;
mod statements;
mod typed;

use std::sync::Arc;

pub use execution::{Decision, DecisionId, Execution, Outcome, Read, Step, StepId, StepIds, Write, WriteId};
pub use indexing::{Indexing, field_offset};
pub use run::{MAX_CALL_DEPTH, MAX_STEPS, MAX_VALUE_BITS};

use super::model::{ExprId, ExprKind, InstanceId, Model, Place, ProcessRef, Variable};
use crate::base::vector::Vector;
use run::Run;

/// Some bits of a variable, which is flattened into one run of bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part {
    pub variable: Variable,
    pub low: u64,
    pub width: u64,
}

/// Why dvlens could not evaluate something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub reason: Arc<str>,
    pub at: Option<Place>,
}

pub type Evaluated = Result<Vector, Unknown>;

/// Supplies the signals that a process reads. It is never asked for a constant or a local variable.
pub trait Values {
    /// The value before the process runs.
    fn read(&mut self, part: Part) -> Evaluated;

    /// The value once the process has waited for a fixed delay. By default nothing changes in the meantime.
    fn read_after(&mut self, part: Part, _delay_fs: u64) -> Evaluated {
        self.read(part)
    }
}

impl<F: FnMut(Part) -> Evaluated> Values for F {
    fn read(&mut self, part: Part) -> Evaluated {
        self(part)
    }
}

impl Part {
    pub fn whole(model: &Model, variable: Variable) -> Part {
        Part { variable, low: 0, width: model.type_of(variable).width }
    }

    /// The number of the first bit above it.
    pub fn end(self) -> u64 {
        self.low + self.width
    }

    /// Those of its bits that `range` numbers, counting from its lowest.
    pub fn inner(self, range: std::ops::Range<u64>) -> Part {
        Part { low: self.low + range.start, width: range.end - range.start, ..self }
    }

    /// The inverse of [`Part::inner`].
    pub fn relative_to(self, outer: Part) -> std::ops::Range<u64> {
        self.low - outer.low..self.end() - outer.low
    }

    /// The bits that are in both.
    pub fn overlap(self, other: Part) -> Option<Part> {
        let (low, end) = (self.low.max(other.low), self.end().min(other.end()));
        (self.variable == other.variable && low < end).then(|| Part { low, width: end - low, ..self })
    }
}

impl Unknown {
    pub fn new(reason: impl Into<Arc<str>>, at: Option<Place>) -> Unknown {
        Unknown { reason: reason.into(), at }
    }
}

pub fn evaluate(model: &Model, instance: InstanceId, expr: ExprId, values: &mut dyn Values) -> Evaluated {
    evaluate_step(model, instance, expr, values).value
}

/// For a name with selects, the step also tells which bits they pick.
pub fn evaluate_step(model: &Model, instance: InstanceId, expr: ExprId, values: &mut dyn Values) -> Step {
    let mut run = Run::new(model, instance, values);
    let step = run.expr(expr);
    run.finish().steps.swap_remove(step)
}

/// The bits that a name with selects can refer to, whatever its indices that are not constant may be. It is `None` for
/// any other expression, and for a select that is out of range.
pub fn constant_part(model: &Model, instance: InstanceId, expr: ExprId) -> Option<Part> {
    let varies = Unknown::new("it is not constant", None);
    let mut values = |_| Err(varies.clone());
    Run::new(model, instance, &mut values).select(expr).part()
}

pub fn is_builtin(name: &str) -> bool {
    builtins::find(name).is_some()
}

/// The value of a system function, a gate or a stream, given those of its operands.
pub fn apply_builtin(model: &Model, instance: InstanceId, expr: ExprId, operands: &[Vector]) -> Option<Vector> {
    let contents = model.contents(instance);
    let type_of = |expr| model.ty(contents.expr(expr).ty);
    match &contents.expr(expr).kind {
        ExprKind::Stream { size: 0, .. } => Some(operators::concat(operands)),
        &ExprKind::Stream { size, .. } => {
            Some(typed::reverse_blocks(&operators::concat(operands), size, typed::StreamRole::Source))
        }
        ExprKind::Builtin { name, arguments } => {
            let values: Vec<_> =
                operands.iter().zip(arguments).map(|(value, &each)| Ok((value, type_of(each)))).collect();
            builtins::find(name)?.apply(model, &values, type_of(expr), contents.expr(expr).at).ok()
        }
        _ => None,
    }
}

/// Runs the body of a process once. The caller deals with its triggers.
pub fn run_process(model: &Model, process: ProcessRef, values: &mut dyn Values) -> Execution {
    let mut run = Run::new(model, process.instance, values);
    run.statement(model.process(process).body);
    run.finish()
}
