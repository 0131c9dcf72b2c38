//! The record of one run of a process: what it evaluated, decided and wrote.

use smallvec::SmallVec;

use super::segments::{Segments, compose};
use super::{Evaluated, Part, Values, builtins, typed};
use crate::rtl::model::{Delay, ExprId, ExprKind, InstanceId, Model, Place, StatementId};

pub type StepId = usize;
/// An operator has at most three operands, which need no allocation.
pub type StepIds = SmallVec<[StepId; 3]>;
pub type WriteId = usize;
pub type DecisionId = usize;

/// Each list is in the order in which the process ran.
#[derive(Debug, Default)]
pub struct Execution {
    pub steps: Vec<Step>,
    pub writes: Vec<Write>,
    pub decisions: Vec<Decision>,
}

/// One evaluated expression.
#[derive(Debug)]
pub struct Step {
    pub expr: ExprId,
    pub value: Evaluated,
    /// Those that were evaluated, in order. A read has its indices that are not literals, a select from anything but a
    /// name has that first, and a call has the read of its result.
    pub operands: StepIds,
    /// It is `None` for a name whose index is out of range, x or unknown.
    pub read: Option<Read>,
}

#[derive(Debug)]
pub struct Read {
    pub part: Part,
    /// Which bit of the step's value is the lowest of `part`. It is 0 unless a slice is partly out of range.
    pub value_low: u64,
    /// The earlier writes of this run that supplied bits.
    pub from_writes: Vec<WriteId>,
    /// Whether any bit came from [`Values`].
    pub is_from_outside: bool,
}

#[derive(Debug)]
pub struct Write {
    pub part: Part,
    /// It is unknown if the write is not certain, with the reason for that.
    pub value: Evaluated,
    pub at: Place,
    pub source: Option<StepId>,
    /// Which bit of the source's value is the lowest that is written.
    pub source_low: u64,
    /// The target's indices that are not literals.
    pub indices: Vec<StepId>,
    pub is_blocking: bool,
    /// From the start of the process.
    pub delay: Delay,
    /// Whether it is known to have run, and to have written all of `part`.
    pub is_certain: bool,
    /// The innermost around it.
    pub decision: Option<DecisionId>,
}

/// An `if` or a `case` that was reached.
#[derive(Debug)]
pub struct Decision {
    pub statement: StatementId,
    /// Where the condition, or the subject of the case, is.
    pub at: Place,
    /// Where the case label that matched is.
    pub label_at: Option<Place>,
    /// The condition; or the subject, and then the labels that were tried and are not literals.
    pub tested: StepIds,
    pub outcome: Outcome,
    /// Whether it is known to have been reached.
    pub is_certain: bool,
    pub parent: Option<DecisionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    True,
    /// The condition was 0, x or z.
    False,
    /// The case item with this index matched.
    Item(usize),
    /// No case item matched, whether or not there is a `default`.
    Default,
    Unknown,
}

impl Write {
    /// Sorts writes by when they take effect.
    pub(super) fn turn(&self) -> (u64, bool) {
        let delay_fs = match self.delay {
            Delay::None => 0,
            Delay::Femtoseconds(delay) => delay,
            Delay::Unknown => u64::MAX,
        };
        (delay_fs, !self.is_blocking)
    }
}

impl Execution {
    /// The operands that decided the value of `step`. One that decides it alone, such as a 0 into `&&`, hides the others.
    pub fn mattering(&self, model: &Model, instance: InstanceId, step: StepId) -> Vec<StepId> {
        let (contents, step) = (model.contents(instance), &self.steps[step]);
        let decides = |position: usize, operand: &Step| {
            let Ok(value) = &operand.value else { return false };
            match &contents.expr(step.expr).kind {
                &ExprKind::Binary(op, ..) => {
                    typed::decides_alone(op, position, (value, model.ty(contents.expr(operand.expr).ty)))
                }
                ExprKind::Builtin { name, .. } => builtins::decides_gate(name, position, value),
                _ => false,
            }
        };
        let operands = step.operands.iter().copied().enumerate();
        let deciding: Vec<_> = operands.filter(|&(at, id)| decides(at, &self.steps[id])).map(|found| found.1).collect();
        if deciding.is_empty() { step.operands.to_vec() } else { deciding }
    }

    /// The writes whose bits survive in `part`, in the order in which they take effect. A write that is not certain is
    /// among them, and hides none before it.
    pub fn final_writes(&self, part: Part) -> Vec<WriteId> {
        self.survivors(part).0
    }

    /// The value once all writes have taken effect. `before` supplies the bits that none of them has.
    pub fn final_value(&self, part: Part, before: &mut dyn Values) -> Evaluated {
        let (survivors, segments) = self.survivors(part);
        if let Some(unknown) = survivors.iter().rev().find_map(|&id| self.writes[id].value.as_ref().err()) {
            return Err(unknown.clone());
        }
        compose(part, &segments.cover(part), &self.writes, |gap| before.read(gap))
    }

    fn survivors(&self, part: Part) -> (Vec<WriteId>, Segments) {
        let overlaps = |(id, write): (WriteId, &Write)| Some((id, write.part.overlap(part)?));
        let mut candidates: Vec<_> = self.writes.iter().enumerate().filter_map(overlaps).collect();
        candidates.sort_by_key(|&(id, _)| self.writes[id].turn());
        let (mut survivors, mut segments) = (Vec::new(), Segments::default());
        for (id, overlap) in candidates.into_iter().rev() {
            for (gap, _) in segments.cover(overlap).into_iter().filter(|(_, later)| later.is_none()) {
                if survivors.last() != Some(&id) {
                    survivors.push(id);
                }
                if self.writes[id].is_certain {
                    segments.insert(gap, id);
                }
            }
        }
        survivors.reverse();
        (survivors, segments)
    }
}
