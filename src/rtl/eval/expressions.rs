//! Evaluates expressions, and records a step for each.

use super::operators::{self, either, of_truth};
use super::run::{Flow, Run, checked_width, unsupported, with_stack};
use super::selects::Timing;
use super::typed::{self, StreamRole};
use super::{Evaluated, StepId, StepIds, Unknown, builtins};
use crate::base::vector::Vector;
use crate::rtl::model::{BinaryOp, Delay, ExprId, ExprKind, Place, UnaryOp};

/// 0 or 1, or `None` for x.
pub(super) type Truth = Result<Option<bool>, Unknown>;

impl<'a> Run<'a> {
    pub fn expr(&mut self, id: ExprId) -> StepId {
        with_stack(|| self.expr_on_this_stack(id))
    }

    fn expr_on_this_stack(&mut self, id: ExprId) -> StepId {
        let (expr, ty) = (self.contents.expr(id), self.type_of(id));
        let mut operands = StepIds::new();
        let value = match &expr.kind {
            ExprKind::Constant(value) => Ok(value.clone()),
            ExprKind::Var(_)
            | ExprKind::Outer { .. }
            | ExprKind::Element { .. }
            | ExprKind::Slice { .. }
            | ExprKind::Member { .. } => {
                let selection = self.select(id);
                return self.read(id, &selection);
            }
            kind if self.is_short_circuited && self.has_side_effect(kind) => {
                Err(Unknown::new("the operand before it decides the result, so it does not run", Some(expr.at)))
            }
            &ExprKind::Unary(op, target) if op.is_assignment() => return self.increment(id, op, target),
            &ExprKind::Unary(op, operand) => {
                let operand = self.operand(operand, &mut operands);
                self.typed_value(operand).map(|value| typed::unary(op, value))
            }
            &ExprKind::Binary(op, left, right) => self.binary(op, left, right, &mut operands),
            &ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, [then, otherwise], &mut operands)
            }
            ExprKind::Concat(parts) | ExprKind::Stream { size: 0, parts } => self.concat(parts, expr.at, &mut operands),
            ExprKind::Stream { size, parts } => {
                let joined = self.concat(parts, expr.at, &mut operands);
                joined.map(|joined| typed::reverse_blocks(&joined, *size, StreamRole::Source))
            }
            &ExprKind::Replicate(operand) => {
                let operand = self.operand(operand, &mut operands);
                checked_width(ty.width, Some(expr.at))
                    .and_then(|width| Ok(typed::replicate(self.value(operand)?, width)))
            }
            &ExprKind::Convert { operand, extends_sign } => {
                let operand = self.operand(operand, &mut operands);
                self.typed_value(operand).and_then(|value| typed::convert(value, ty, extends_sign, expr.at))
            }
            ExprKind::Inside { subject, set } => {
                let subject = self.operand(*subject, &mut operands);
                let found = set.iter().map(|&member| self.is_inside(subject, member, &mut operands));
                found.fold(Ok(Some(false)), any).map(of_truth)
            }
            ExprKind::ValueRange { .. } => Err(unsupported("a range outside a set", expr.at)),
            &ExprKind::Assign { target, value, is_blocking, delay } => {
                operands.push(self.assignment(target, value, Timing { at: expr.at, is_blocking, delay }));
                self.value(operands[0]).cloned()
            }
            ExprKind::Call { function, arguments } => {
                operands.extend(self.call(id, *function, arguments));
                let no_result = || Err(Unknown::new("it returns no value", Some(expr.at)));
                operands.first().map_or_else(no_result, |&result| self.value(result).cloned())
            }
            ExprKind::Builtin { name, arguments } => match builtins::find(name) {
                Some(builtin) => {
                    operands.extend(arguments.iter().map(|&argument| self.expr(argument)));
                    let values: Vec<_> = operands.iter().map(|&operand| self.typed_value(operand)).collect();
                    builtin.apply(self.model, &values, ty, expr.at)
                }
                None => Err(self.skip(name, arguments, &[], expr.at, &mut operands)),
            },
            ExprKind::Unsupported { what, reads, writes } => {
                Err(self.skip(what, reads, writes, expr.at, &mut operands))
            }
        };
        self.step(id, value, operands, None)
    }

    fn operand(&mut self, id: ExprId, operands: &mut StepIds) -> StepId {
        let step = self.expr(id);
        operands.push(step);
        step
    }

    /// A literal index or label explains nothing, so it gets no step.
    pub fn literal_or_operand(&mut self, id: ExprId, operands: &mut StepIds) -> Result<&Vector, Unknown> {
        if let ExprKind::Constant(value) = &self.contents.expr(id).kind {
            return Ok(value);
        }
        let step = self.operand(id, operands);
        self.value(step)
    }

    pub fn truth(&self, step: StepId) -> Truth {
        self.typed_value(step).map(typed::truth)
    }

    /// Passes over what cannot be evaluated. It notes what that reads and may write, but asks for no value.
    pub fn skip(
        &mut self,
        what: &str,
        reads: &[ExprId],
        writes: &[ExprId],
        at: Place,
        operands: &mut StepIds,
    ) -> Unknown {
        let reason = unsupported(what, at);
        self.blindly(&reason, |run| {
            operands.extend(reads.iter().map(|&read| run.expr(read)));
            Flow::Next
        });
        self.assign_unknown(writes, &reason, at);
        reason
    }

    /// Gives the step of the value.
    pub fn assignment(&mut self, target: ExprId, value: ExprId, timing: Timing) -> StepId {
        let leftmost = |&id: &ExprId| match self.contents.expr(id).kind {
            ExprKind::Convert { operand, .. } | ExprKind::Binary(_, operand, _) => Some(operand),
            _ => None,
        };
        let is_compound = matches!(
            self.contents.expr(target).kind,
            ExprKind::Element { .. } | ExprKind::Slice { .. } | ExprKind::Member { .. }
        ) && std::iter::successors(Some(value), leftmost).any(|id| id == target);
        let outer = self.compound_target.take();
        self.compound_target = is_compound.then(|| (target, self.select(target)));
        let source = self.expr(value);
        self.assign(target, source, timing);
        self.compound_target = outer;
        if timing.is_blocking && timing.delay != Delay::None {
            self.wait(timing.delay, timing.at);
        }
        source
    }

    fn increment(&mut self, id: ExprId, op: UnaryOp, target: ExprId) -> StepId {
        let selection = self.select(target);
        let before = self.read(target, &selection);
        let value = self.typed_value(before).map(|value| typed::unary(op, value));
        let after = self.step(id, value.clone(), StepIds::from_slice(&[before]), None);
        self.store(selection, &value, Some(after), self.contents.expr(id).at);
        if matches!(op, UnaryOp::PreIncrement | UnaryOp::PreDecrement) { after } else { before }
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, operands: &mut StepIds) -> Evaluated {
        let left = self.operand(left, operands);
        let is_logical = matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr | BinaryOp::Implies);
        let right = match self.typed_value(left) {
            Err(unknown) if is_logical => self.perhaps_expr(&unknown, right),
            Ok(value) if is_logical && typed::decides_alone(op, 0, value) => {
                let outer = std::mem::replace(&mut self.is_short_circuited, true);
                let right = self.expr(right);
                self.is_short_circuited = outer;
                right
            }
            _ => self.expr(right),
        };
        operands.push(right);
        match (self.typed_value(left), self.typed_value(right)) {
            (Ok(left), Ok(right)) => Ok(typed::binary(op, left, right)),
            // The result is the same for any other operand, so the deciding one can stand in for it.
            (Ok(known), Err(_)) if typed::decides_alone(op, 0, known) => Ok(typed::binary(op, known, known)),
            (Err(_), Ok(known)) if typed::decides_alone(op, 1, known) => Ok(typed::binary(op, known, known)),
            (Err(unknown), _) | (_, Err(unknown)) => Err(unknown),
        }
    }

    fn conditional(&mut self, condition: ExprId, arms: [ExprId; 2], operands: &mut StepIds) -> Evaluated {
        let condition = self.operand(condition, operands);
        match self.truth(condition) {
            Ok(Some(is_true)) => {
                let taken = self.operand(arms[usize::from(!is_true)], operands);
                self.value(taken).cloned()
            }
            Ok(None) => {
                let [then, otherwise] = arms.map(|arm| self.operand(arm, operands));
                typed::merge(self.model, self.value(then)?, self.value(otherwise)?, self.type_of(arms[0]))
            }
            Err(unknown) => {
                operands.extend(arms.map(|arm| self.perhaps_expr(&unknown, arm)));
                Err(unknown)
            }
        }
    }

    fn concat(&mut self, parts: &[ExprId], at: Place, operands: &mut StepIds) -> Evaluated {
        operands.extend(parts.iter().map(|&part| self.expr(part)));
        let values = operands.iter().map(|&part| self.value(part)).collect::<Result<Vec<_>, _>>()?;
        checked_width(values.iter().map(|value| u64::from(value.width())).sum(), Some(at))?;
        Ok(operators::concat(values.iter().copied()))
    }

    /// Tests one member of a set: a value with wildcards, a range, or an unpacked array of values.
    pub fn is_inside(&mut self, subject: StepId, member: ExprId, operands: &mut StepIds) -> Truth {
        let ExprKind::ValueRange { low, high } = self.contents.expr(member).kind else {
            return self.compare(subject, BinaryOp::WildcardEqual, member, operands);
        };
        let [is_below, is_above] = [(BinaryOp::Less, low), (BinaryOp::Greater, high)]
            .map(|(op, bound)| bound.map_or(Ok(Some(false)), |bound| self.compare(subject, op, bound, operands)));
        Ok(any(is_below, is_above)?.map(|is_outside| !is_outside))
    }

    fn compare(&mut self, subject: StepId, op: BinaryOp, other: ExprId, operands: &mut StepIds) -> Truth {
        let (element, at) = (typed::innermost_element(self.model, self.type_of(other)), self.contents.expr(other).at);
        let values = self.literal_or_operand(other, operands)?.clone();
        let subject = self.typed_value(subject)?;
        let compare = |value: Vector| {
            if typed::is_real(element) || value.width() == subject.0.width() {
                return Ok(typed::binary(op, subject, (&value, element)).level());
            }
            let width = checked_width(subject.1.width, Some(at))?;
            let value = operators::resize(&value, width, element.is_signed && subject.1.is_signed);
            Ok(typed::binary(op, subject, (&value, element)).level())
        };
        typed::elements(&values, element).map(compare).fold(Ok(Some(false)), any)
    }
}

/// `||`, in which a 1 hides what is unknown.
fn any(a: Truth, b: Truth) -> Truth {
    if a == Ok(Some(true)) || b == Ok(Some(true)) { Ok(Some(true)) } else { Ok(either(a?, b?)) }
}
