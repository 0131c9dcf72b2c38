//! Runs statements, and records each decision.

use super::run::{Flow, Run, with_stack};
use super::selects::Timing;
use super::{Decision, Outcome, StepId, StepIds, Unknown, operators, typed};
use crate::base::vector::Vector;
use crate::rtl::model::{CaseItem, CaseKind, ExprId, ExprKind, LoopIndex, Place, StatementId, StatementKind, VarId};

impl Run<'_> {
    pub fn statement(&mut self, id: StatementId) -> Flow {
        self.work += 1;
        with_stack(|| self.statement_on_this_stack(id))
    }

    fn statement_on_this_stack(&mut self, id: StatementId) -> Flow {
        let statement = self.contents.statement(id);
        let at = statement.at;
        match &statement.kind {
            StatementKind::Block { label, statements } => return self.block(*label, statements),
            &StatementKind::Expr(expr) => self.for_effect(expr),
            &StatementKind::Declare(var) => {
                let initial = self.contents.var(var).initial.map(|initial| self.expr(initial));
                self.set_local(var, initial, at);
            }
            &StatementKind::If { condition, then, otherwise } => return self.branch(id, condition, then, otherwise),
            StatementKind::Case { kind, subject, items, default } => {
                return self.case(id, *kind, *subject, items, *default);
            }
            StatementKind::Loop { start, condition, steps, tests_first, body } => {
                start.iter().for_each(|&expr| self.for_effect(expr));
                return self.conditional_loop(*condition, steps, *tests_first, *body, at);
            }
            &StatementKind::Repeat { count, body } => {
                let count = self.expr(count);
                let count = self.typed_value(count).map(|count| match typed::is_real(count.1) {
                    true => typed::real(count).round() as i64,
                    false => operators::integer(count.0, count.1.is_signed).unwrap_or(0),
                });
                return self.repeat(at, |_, done| Ok(done < count.clone()?), |run, _| run.statement(body));
            }
            StatementKind::Foreach { indices, body } => return self.foreach(indices, *body, at),
            StatementKind::Return(value) => {
                let value = value.map(|value| self.expr(value));
                let result = self.calls.last().and_then(|call| self.contents.functions[call.function as usize].result);
                if let Some((result, value)) = result.zip(value) {
                    self.set_local(result, Some(value), at);
                }
                return Flow::Return;
            }
            StatementKind::Break => return Flow::Break,
            StatementKind::Continue => return Flow::Continue,
            &StatementKind::Disable { label } if self.labels.contains(&label) => return Flow::Disable(label),
            &StatementKind::Timed { delay, body, .. } => {
                self.wait(delay, at);
                return self.statement(body);
            }
            // A `disable` of a block that is not around it stops another process.
            StatementKind::Observe { .. } | StatementKind::Disable { .. } => {}
            StatementKind::Unsupported { what, reads, writes } => {
                self.skip(what, reads, writes, at, &mut StepIds::new());
            }
        }
        Flow::Next
    }

    fn for_effect(&mut self, id: ExprId) {
        let expr = self.contents.expr(id);
        match expr.kind {
            ExprKind::Assign { target, value, is_blocking, delay } => {
                self.assignment(target, value, Timing { at: expr.at, is_blocking, delay })
            }
            _ => self.expr(id),
        };
    }

    /// Gives a variable the value of a step, or else the default of its type.
    pub fn set_local(&mut self, var: VarId, source: Option<StepId>, at: Place) {
        let ty = self.model.ty(self.contents.var(var).ty);
        let value = match source {
            Some(step) => self.typed_value(step).and_then(|value| typed::convert(value, ty, value.1.is_signed, at)),
            None => typed::default_value(self.model, ty),
        };
        self.store(self.select_var(var), &value, source, at);
    }

    fn block(&mut self, label: Option<u32>, statements: &[StatementId]) -> Flow {
        let outer_doubts = self.doubts.len();
        self.labels.extend(label);
        let flow = statements.iter().map(|&inner| self.statement(inner)).find(|&flow| flow != Flow::Next);
        let flow = flow.unwrap_or(Flow::Next);
        let Some(label) = label else { return flow };
        self.labels.pop();
        self.arrive(Flow::Disable(label), outer_doubts, flow)
    }

    fn branch(
        &mut self,
        id: StatementId,
        condition: ExprId,
        then: StatementId,
        otherwise: Option<StatementId>,
    ) -> Flow {
        let tested = self.expr(condition);
        let decision = self.decision_on(id, condition, StepIds::from_slice(&[tested]));
        match self.truth(tested) {
            Ok(Some(true)) => self.take(Decision { outcome: Outcome::True, ..decision }, Some(then)),
            Ok(_) => self.take(Decision { outcome: Outcome::False, ..decision }, otherwise),
            Err(unknown) => self.take_any(decision, &unknown, [then].into_iter().chain(otherwise)),
        }
    }

    fn case(
        &mut self,
        id: StatementId,
        kind: CaseKind,
        subject: ExprId,
        items: &[CaseItem],
        default: Option<StatementId>,
    ) -> Flow {
        let step = self.expr(subject);
        let mut decision = self.decision_on(id, subject, StepIds::from_slice(&[step]));
        let subject_value = self.value(step).cloned();
        // The arms whose labels may have matched, and why that is not known.
        let (mut possible, mut doubt) = (Vec::new(), None);
        let (mut outcome, mut matched) = (Outcome::Default, default);
        'items: for (index, item) in items.iter().enumerate() {
            for &label in &item.labels {
                self.work += 1;
                let matches = if kind == CaseKind::Inside {
                    self.is_inside(step, label, &mut decision.tested).map(|truth| truth == Some(true))
                } else {
                    let label = self.literal_or_operand(label, &mut decision.tested);
                    let subject = subject_value.as_ref().map_err(Unknown::clone);
                    subject.and_then(|subject| Ok(operators::case_matches(kind, subject, label?)))
                };
                match matches {
                    Ok(false) => {}
                    Ok(true) => {
                        (outcome, matched) = (Outcome::Item(index), Some(item.body));
                        decision.label_at = Some(self.contents.expr(label).at);
                        break 'items;
                    }
                    Err(unknown) => {
                        possible.push(item.body);
                        doubt.get_or_insert(unknown);
                    }
                }
            }
        }
        let Some(unknown) = doubt else { return self.take(Decision { outcome, ..decision }, matched) };
        possible.extend(matched);
        possible.dedup();
        self.take_any(Decision { label_at: None, ..decision }, &unknown, possible)
    }

    /// A decision whose outcome is not known yet.
    fn decision_on(&self, statement: StatementId, subject: ExprId, tested: StepIds) -> Decision {
        let (at, is_certain) = (self.contents.expr(subject).at, self.doubts.is_empty());
        Decision { statement, at, label_at: None, tested, outcome: Outcome::Unknown, is_certain, parent: self.decision }
    }

    fn within(&mut self, decision: Decision, code: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = self.decision.replace(self.execution.decisions.len());
        self.execution.decisions.push(decision);
        let flow = code(self);
        self.decision = outer;
        flow
    }

    fn take(&mut self, decision: Decision, arm: Option<StatementId>) -> Flow {
        self.within(decision, |run| arm.map_or(Flow::Next, |arm| run.statement(arm)))
    }

    fn take_any(&mut self, decision: Decision, reason: &Unknown, arms: impl IntoIterator<Item = StatementId>) -> Flow {
        self.within(decision, |run| {
            for arm in arms {
                run.perhaps(reason, |run| run.statement(arm));
            }
            Flow::Next
        })
    }

    fn conditional_loop(
        &mut self,
        condition: Option<ExprId>,
        steps: &[ExprId],
        tests_first: bool,
        body: StatementId,
        at: Place,
    ) -> Flow {
        let goes_on = |run: &mut Self, done: i64| {
            if done > 0 {
                steps.iter().for_each(|&step| run.for_effect(step));
            }
            let Some(condition) = condition.filter(|_| tests_first || done > 0) else { return Ok(true) };
            let tested = run.expr(condition);
            Ok(run.truth(tested)? == Some(true))
        };
        let flow = self.repeat(at, goes_on, |run, _| run.statement(body));
        if let Some(reason) = self.reason_to_give_up(at).filter(|_| condition.is_none()) {
            // A `forever` that was not followed to its end may have none.
            self.doubt(reason, Flow::End);
        }
        flow
    }

    /// The indices count like the digits of a number, so that one `break` leaves them all.
    fn foreach(&mut self, indices: &[LoopIndex], body: StatementId, at: Place) -> Flow {
        let length = |index: &LoopIndex| i64::from(index.from.abs_diff(index.to)) + 1;
        let count = indices.iter().map(length).fold(1, i64::saturating_mul);
        let pass = |run: &mut Self, mut done: i64| {
            for index in indices.iter().rev() {
                let direction = if index.to < index.from { -1 } else { 1 };
                let number = i64::from(index.from) + direction * (done % length(index));
                run.store(run.select_var(index.var), &Ok(Vector::number(32, number as u64)), None, at);
                done /= length(index);
            }
            run.statement(body)
        };
        self.repeat(at, |_, done| Ok(done < count), pass)
    }

    /// Runs `pass` for as long as `goes_on`. Both are told how many passes are done.
    fn repeat(
        &mut self,
        at: Place,
        goes_on: impl Fn(&mut Self, i64) -> Result<bool, Unknown>,
        pass: impl Fn(&mut Self, i64) -> Flow,
    ) -> Flow {
        let one_pass = |run: &mut Self, done| {
            let outer_doubts = run.doubts.len();
            let flow = pass(run, done);
            run.arrive(Flow::Continue, outer_doubts, flow)
        };
        let (outer_doubts, mut flow, mut done) = (self.doubts.len(), Flow::Next, 0);
        while flow == Flow::Next {
            let reason = match goes_on(self, done) {
                Ok(false) => break,
                Ok(true) => self.reason_to_give_up(at),
                Err(unknown) => Some(unknown),
            };
            if let Some(reason) = reason {
                self.blindly(&reason, |run| {
                    let flow = one_pass(run, done);
                    // The loop's own steps write too.
                    let _ = goes_on(run, done + 1);
                    flow
                });
                break;
            }
            flow = one_pass(self, done);
            done += 1;
        }
        self.arrive(Flow::Break, outer_doubts, flow)
    }
}
