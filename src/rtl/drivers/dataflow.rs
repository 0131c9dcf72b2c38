//! Follows one bit of an assignment back through its expression, to the signal that it came from.

use super::Tracer;
use super::active::{Focus, highest_bit};
use crate::base::vector::Bit;
use crate::rtl::eval::{Execution, Part, Step, StepId, Write, WriteId};
use crate::rtl::history::ProcessRun;
use crate::rtl::model::{BinaryOp, ExprKind, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Following {
    /// Only through selects, concatenations and changes of width.
    Wiring,
    /// Also through the arm of `?:` that was taken, and through functions.
    Copy,
    /// Through any operand that is x or z, and that mattered.
    UnknownBit,
}

pub(super) enum Source {
    /// The process read it from outside.
    Signal(Focus),
    /// An earlier assignment in the same run wrote it.
    Earlier(WriteId, Focus),
    /// This assignment made it.
    Here,
}

impl Tracer<'_, '_> {
    /// `focus` lies within what `write` wrote.
    pub(super) fn source(&self, run: &ProcessRun, write: WriteId, focus: Focus, following: Following) -> Source {
        let (execution, model) = (&run.execution, self.history.model);
        let write = &execution.writes[write];
        let Some(mut id) = write.source else { return Source::Here };
        let (mut bit, mut is_copy) = (focus.bit - write.part.low + write.source_low, true);
        let mut unknown_condition = unknown_condition(execution, write).filter(|_| following == Following::UnknownBit);
        let read = loop {
            if let Some(read) = &execution.steps[id].read {
                break read;
            }
            let copied = self.copied_bit(run, &execution.steps[id], bit, following);
            is_copy &= copied.is_some();
            let caused = || self.unknown_operand(run, id, bit).filter(|_| following == Following::UnknownBit);
            let Some(next) = copied.or_else(caused).or_else(|| unknown_condition.take()) else { return Source::Here };
            (id, bit) = next;
        };
        let within = bit.checked_sub(read.value_low).filter(|&within| within < read.part.width);
        let Some(within) = within.filter(|_| !model.var(read.part.variable).is_constant()) else { return Source::Here };
        let bit = read.part.low + within;
        // The neighbours of a copied bit come along, as far as they are in the same signal.
        let low = bit.saturating_sub(focus.bit - focus.part.low);
        let moved = Part { low, width: bit - low + focus.part.end() - focus.bit, ..read.part };
        let source = Focus { part: moved.overlap(read.part).filter(|_| is_copy).unwrap_or(read.part), bit };
        let wrote = |&&earlier: &&WriteId| execution.writes[earlier].part.overlap(source.single_bit()).is_some();
        match read.from_writes.iter().filter(wrote).max() {
            Some(&earlier) => {
                let part = source.part.overlap(execution.writes[earlier].part).unwrap_or(source.part);
                Source::Earlier(earlier, Focus { part, bit })
            }
            None if read.is_from_outside => Source::Signal(source),
            None => Source::Here,
        }
    }

    /// The operand, and its bit, that `bit` of the step is a plain copy of.
    fn copied_bit(&self, run: &ProcessRun, step: &Step, bit: u64, following: Following) -> Option<(StepId, u64)> {
        let (model, steps) = (self.history.model, &run.execution.steps);
        let contents = model.contents(run.process.instance);
        let width = |operand: StepId| model.ty(contents.expr(steps[operand].expr).ty).width;
        match (&contents.expr(step.expr).kind, &step.operands[..]) {
            (ExprKind::Convert { .. }, &[operand]) if bit < width(operand) => Some((operand, bit)),
            (ExprKind::Convert { extends_sign: true, .. }, &[operand]) => {
                Some((operand, width(operand).checked_sub(1)?))
            }
            (ExprKind::Builtin { name, .. }, &[operand]) if name == "$signed" || name == "$unsigned" => {
                Some((operand, bit))
            }
            (ExprKind::Replicate(_), &[operand]) => Some((operand, bit.checked_rem(width(operand))?)),
            (ExprKind::Concat(_), parts) => {
                let mut end = 0;
                parts.iter().rev().find_map(|&part| {
                    end += width(part);
                    (bit < end).then(|| (part, bit + width(part) - end))
                })
            }
            _ if following == Following::Wiring => None,
            (ExprKind::Conditional { .. }, &[_, arm]) | (ExprKind::Call { .. }, &[arm]) => Some((arm, bit)),
            _ => None,
        }
    }

    /// The first operand that mattered and has an x or a z, with that bit.
    fn unknown_operand(&self, run: &ProcessRun, id: StepId, bit: u64) -> Option<(StepId, u64)> {
        use BinaryOp::{And, Or, Xnor, Xor};
        let (model, instance) = (self.history.model, run.process.instance);
        let kind = &model.contents(instance).expr(run.execution.steps[id].expr).kind;
        let is_bitwise = matches!(kind, ExprKind::Binary(And | Or | Xor | Xnor, ..) | ExprKind::Unary(UnaryOp::Not, _));
        run.execution.mattering(model, instance, id).into_iter().find_map(|operand| {
            let value = run.execution.steps[operand].value.as_ref().ok()?;
            let is_cause = |index: usize, own: Bit| !own.is_known() && (!is_bitwise || index as u64 == bit);
            Some((operand, highest_bit(value, is_cause)?))
        })
    }
}

/// The innermost condition around the write that has an x or a z, with that bit. It leads to arms such as `default: 'x`.
fn unknown_condition(execution: &Execution, write: &Write) -> Option<(StepId, u64)> {
    let around = std::iter::successors(write.decision, |&inner| execution.decisions[inner].parent);
    around.filter_map(|decision| execution.decisions[decision].tested.first()).find_map(|&step| {
        Some((step, highest_bit(execution.steps[step].value.as_ref().ok()?, |_, bit| !bit.is_known())?))
    })
}
