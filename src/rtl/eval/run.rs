//! The state of one run, and how it carries on where it cannot tell what the simulator did.
//!
//! Code that may not have run is run under a [`Doubt`]. While that lasts the code sees its own writes, so a loop in it
//! still counts. When it ends, those writes become unknown. Where not even the number of runs is known, the code is run
//! once *blindly*: every variable reads as unknown, so every arm is taken and all that it could write is found.

use rustc_hash::FxHashMap;

use super::segments::Segments;
use super::selects::Selection;
use super::{DecisionId, Evaluated, Execution, Read, Step, StepId, StepIds, Unknown, Values, WriteId};
use crate::base::vector::Vector;
use crate::rtl::model::{Contents, Delay, ExprId, FunctionId, InstanceId, Model, Place, Type, Variable};

/// The most steps of one process, after which its loops and calls are unknown. A wide value counts as several.
pub const MAX_STEPS: u64 = 1_000_000;
/// The deepest that calls may nest.
pub const MAX_CALL_DEPTH: usize = 1000;
/// The widest value. A larger memory can still be read and written by the word.
pub const MAX_VALUE_BITS: u64 = 1 << 24;

/// Where control goes after a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return,
    Disable(u32),
    /// To the end of the process.
    End,
}

/// The code from here on may have been skipped, up to where `until` leads.
pub(super) struct Doubt {
    pub reason: Unknown,
    until: Flow,
    first_write: WriteId,
}

/// A call that has not returned yet.
pub(super) struct ActiveCall {
    pub function: FunctionId,
    /// Which copy of the function's variables it uses. It is 0 except in the recursion of an automatic function.
    pub frame: u32,
    /// How many doubts there were when it began.
    pub doubts: usize,
}

pub(super) struct Run<'a> {
    pub model: &'a Model,
    pub instance: InstanceId,
    pub contents: &'a Contents,
    pub values: &'a mut dyn Values,
    pub execution: Execution,
    /// The writes that have taken effect, by variable and [`ActiveCall::frame`].
    pub written: FxHashMap<(Variable, u32), Segments>,
    /// The non-blocking writes that have not.
    pub scheduled: Vec<WriteId>,
    /// How long the process has waited so far.
    pub waited_fs: u64,
    /// It is set once the process has waited for an unknown time, and the rest of it is run blindly.
    pub lost_time: Option<Unknown>,
    blindness: Option<Unknown>,
    pub doubts: Vec<Doubt>,
    pub decision: Option<DecisionId>,
    /// The labels of the blocks around the statement that is running.
    pub labels: Vec<u32>,
    pub calls: Vec<ActiveCall>,
    /// The functions that have been run since the blindness began. A second run would find nothing more.
    pub called_blindly: Vec<FunctionId>,
    /// Whether each function that was looked at writes only its own variables.
    pub is_pure: FxHashMap<FunctionId, bool>,
    /// Whether this is an operand that the simulator skips, which is evaluated only to be shown.
    pub is_short_circuited: bool,
    /// The target of the `+=` or the like that is running, whose indices are evaluated only once.
    pub compound_target: Option<(ExprId, Selection<'a>)>,
    pub work: u64,
}

impl<'a> Run<'a> {
    pub fn new(model: &'a Model, instance: InstanceId, values: &'a mut dyn Values) -> Run<'a> {
        Run {
            model,
            instance,
            contents: model.contents(instance),
            values,
            execution: Execution::default(),
            written: FxHashMap::default(),
            scheduled: Vec::new(),
            waited_fs: 0,
            lost_time: None,
            blindness: None,
            doubts: Vec::new(),
            decision: None,
            labels: Vec::new(),
            calls: Vec::new(),
            called_blindly: Vec::new(),
            is_pure: FxHashMap::default(),
            is_short_circuited: false,
            compound_target: None,
            work: 0,
        }
    }

    pub fn finish(mut self) -> Execution {
        if !self.doubts.is_empty() {
            self.forget_writes_under(0);
        }
        self.execution
    }

    pub fn type_of(&self, expr: ExprId) -> &'a Type {
        self.model.ty(self.contents.expr(expr).ty)
    }

    pub fn value(&self, step: StepId) -> Result<&Vector, Unknown> {
        self.execution.steps[step].value.as_ref().map_err(Unknown::clone)
    }

    pub fn typed_value(&self, step: StepId) -> Result<(&Vector, &'a Type), Unknown> {
        Ok((self.value(step)?, self.type_of(self.execution.steps[step].expr)))
    }

    pub fn step(&mut self, expr: ExprId, value: Evaluated, operands: StepIds, read: Option<Read>) -> StepId {
        self.count_work(&value);
        self.execution.steps.push(Step { expr, value, operands, read });
        self.execution.steps.len() - 1
    }

    pub fn count_work(&mut self, value: &Evaluated) {
        self.work += 1 + value.as_ref().map_or(0, |value| u64::from(value.width()) / 1024);
    }

    /// Why variables read as unknown, if they do.
    pub fn blindness(&self) -> Option<&Unknown> {
        self.lost_time.as_ref().or(self.blindness.as_ref())
    }

    /// Why a loop or a call at `at` can only be run blindly, if that is so.
    pub fn reason_to_give_up(&self, at: Place) -> Option<Unknown> {
        let too_long = || Unknown::new(format!("the process runs for more than {MAX_STEPS} steps"), Some(at));
        self.blindness().cloned().or_else(|| (self.work > MAX_STEPS).then(too_long))
    }

    pub fn doubt(&mut self, reason: Unknown, until: Flow) {
        self.doubts.push(Doubt { reason, until, first_write: self.execution.writes.len() });
    }

    /// Runs code that may or may not have run.
    pub fn perhaps(&mut self, reason: &Unknown, code: impl FnOnce(&mut Self) -> Flow) {
        let outer_doubts = self.doubts.len();
        self.doubt(reason.clone(), Flow::Next);
        let flow = code(self);
        self.arrive(Flow::Next, outer_doubts, flow);
    }

    /// Evaluates an operand that may or may not have been evaluated.
    pub fn perhaps_expr(&mut self, reason: &Unknown, expr: ExprId) -> StepId {
        let mut step = 0;
        self.perhaps(reason, |run| {
            step = run.expr(expr);
            Flow::Next
        });
        step
    }

    /// Runs code that may have run any number of times.
    pub fn blindly(&mut self, reason: &Unknown, code: impl FnOnce(&mut Self) -> Flow) {
        if self.blindness().is_none() {
            self.called_blindly.clear();
        }
        let outer = self.blindness.replace(reason.clone());
        self.perhaps(reason, code);
        self.blindness = outer;
    }

    /// Control reaches the place that `here` leads to, such as the end of a loop for [`Flow::Break`], and the doubts
    /// that last until then end. The statements before it began with `outer_doubts`, and gave `flow`.
    pub fn arrive(&mut self, here: Flow, outer_doubts: usize, flow: Flow) -> Flow {
        let Some(first) = (outer_doubts..self.doubts.len()).find(|&index| self.doubts[index].until == here) else {
            return if flow == here { Flow::Next } else { flow };
        };
        self.forget_writes_under(first);
        let reason = self.doubts[first].reason.clone();
        let mut ended = self.doubts.split_off(first);
        // One doubt for each way out is enough.
        ended.retain(|doubt| doubt.until != here);
        ended.dedup_by_key(|doubt| doubt.until);
        self.doubts.append(&mut ended);
        if flow != here && flow != Flow::Next {
            self.doubt(reason, flow);
        }
        Flow::Next
    }

    fn forget_writes_under(&mut self, doubt: usize) {
        let Doubt { reason, first_write, .. } = &self.doubts[doubt];
        for write in self.execution.writes[*first_write..].iter_mut().filter(|write| write.value.is_ok()) {
            write.value = Err(reason.clone());
        }
    }

    /// When a write with `delay` takes effect, from the start of the process.
    pub fn due(&self, delay: Delay) -> Delay {
        match (delay, self.waited_fs) {
            _ if self.lost_time.is_some() => Delay::Unknown,
            (Delay::Unknown, _) | (_, 0) => delay,
            (Delay::None, waited) => Delay::Femtoseconds(waited),
            (Delay::Femtoseconds(more), waited) => Delay::Femtoseconds(waited.saturating_add(more)),
        }
    }

    pub fn wait(&mut self, delay: Delay, at: Place) {
        match delay {
            Delay::None => {}
            Delay::Femtoseconds(delay) if self.doubts.is_empty() => {
                self.waited_fs = self.waited_fs.saturating_add(delay);
                self.work += self.scheduled.len() as u64;
                let writes = &self.execution.writes;
                self.scheduled.sort_by_key(|&id| writes[id].turn());
                let due = self.scheduled.partition_point(|&id| writes[id].turn().0 < self.waited_fs);
                for id in self.scheduled.drain(..due) {
                    self.written.entry((writes[id].part.variable, 0)).or_default().insert(writes[id].part, id);
                }
            }
            _ if self.lost_time.is_some() => {}
            _ => {
                let reason = Unknown::new("the process waits for an event or an unknown time", Some(at));
                self.doubt(reason.clone(), Flow::End);
                self.called_blindly.clear();
                self.lost_time = Some(reason);
            }
        }
    }
}

/// Runs `code` with enough stack, since expressions and `else if` chains can nest very deeply.
pub(super) fn with_stack<T>(code: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, code)
}

/// The width of a value, if there can be one that wide.
pub(super) fn checked_width(width: u64, at: Option<Place>) -> Result<u32, Unknown> {
    match width {
        0 => Err(Unknown::new("its type has no fixed size", at)),
        1..=MAX_VALUE_BITS => Ok(width as u32),
        _ => Err(Unknown::new(format!("it is wider than the limit of {MAX_VALUE_BITS} bits"), at)),
    }
}

pub(super) fn unsupported(what: &str, at: Place) -> Unknown {
    Unknown::new(format!("dvlens cannot evaluate {what}"), Some(at))
}
