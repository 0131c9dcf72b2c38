//! Runs functions and tasks. Arguments and results are writes to their variables, so a value can be followed through.

use rustc_hash::FxHashSet;

use super::run::{ActiveCall, Flow, MAX_CALL_DEPTH, Run, unsupported};
use super::selects::Timing;
use super::{StepId, Unknown};
use crate::rtl::model::{Contents, ExprId, ExprKind, FunctionId, StatementKind, VarId, VarKind};
use crate::wave::Direction;

impl Run<'_> {
    /// Gives the read of the result, if there is one.
    pub fn call(&mut self, call: ExprId, id: FunctionId, arguments: &[ExprId]) -> Option<StepId> {
        let at = self.contents.expr(call).at;
        let too_deep = || Unknown::new(format!("calls nest deeper than the limit of {MAX_CALL_DEPTH}"), Some(at));
        let reason = self.reason_to_give_up(at).or_else(|| (self.calls.len() >= MAX_CALL_DEPTH).then(too_deep));
        // A recursion whose end is in doubt would go on for ever.
        let same_function = self.calls.iter().rfind(|active| active.function == id);
        let doubt = same_function.and_then(|active| self.doubts.get(active.doubts));
        let Some(reason) = reason.or_else(|| doubt.map(|doubt| doubt.reason.clone())) else {
            return self.run_function(call, id, arguments);
        };
        let mut result = None;
        self.blindly(&reason, |run| {
            result = run.run_function(call, id, arguments);
            Flow::Next
        });
        result
    }

    fn run_function(&mut self, call: ExprId, id: FunctionId, arguments: &[ExprId]) -> Option<StepId> {
        let (function, at) = (&self.contents.functions[id as usize], self.contents.expr(call).at);
        let contents = self.contents;
        let pairs = || function.arguments.iter().copied().zip(arguments.iter().copied());
        let is_read = |formal: VarId| contents.var(formal).port != Some(Direction::Output);
        let inputs: Vec<_> = pairs().map(|(formal, actual)| is_read(formal).then(|| self.expr(actual))).collect();

        let recursions = self.calls.iter().filter(|active| active.function == id).count() as u32;
        let (frame, doubts) = (if function.is_automatic { recursions } else { 0 }, self.doubts.len());
        self.calls.push(ActiveCall { function: id, frame, doubts });
        for (&formal, input) in function.arguments.iter().zip(inputs) {
            if input.is_some() || function.is_automatic {
                self.set_local(formal, input, at);
            }
        }
        if let Some(result) = function.result.filter(|_| function.is_automatic) {
            self.set_local(result, None, contents.var(result).at);
        }
        self.function_body(id, doubts);
        let outputs: Vec<_> = pairs().filter(|&(formal, _)| is_written(contents, formal)).collect();
        let values: Vec<_> = outputs.iter().map(|&(formal, _)| self.read_local(call, formal)).collect();
        let result = function.result.map(|result| self.read_local(call, result));
        self.calls.pop();

        for ((formal, actual), value) in outputs.into_iter().zip(values) {
            self.assign_as(actual, value, self.model.ty(contents.var(formal).ty), Timing::at_once(at));
        }
        result
    }

    fn function_body(&mut self, id: FunctionId, outer_doubts: usize) {
        if self.blindness().is_some() {
            if self.called_blindly.contains(&id) {
                return;
            }
            self.called_blindly.push(id);
        }
        let body = self.contents.functions[id as usize].body;
        let was_short_circuited = std::mem::take(&mut self.is_short_circuited);
        let compound_target = self.compound_target.take();
        let flow = self.statement(body);
        self.compound_target = compound_target;
        self.is_short_circuited = was_short_circuited;
        let flow = self.arrive(Flow::Return, outer_doubts, flow);
        if flow != Flow::Next {
            self.doubt(unsupported("a disable of the caller's block", self.contents.statement(body).at), flow);
        }
    }

    fn read_local(&mut self, call: ExprId, var: VarId) -> StepId {
        self.read(call, &self.select_var(var))
    }

    /// Whether running this expression, apart from its operands, could change a variable or recurse.
    pub fn has_side_effect(&mut self, kind: &ExprKind) -> bool {
        let contents = self.contents;
        if !targets(contents, kind).is_empty() {
            return true;
        }
        let &ExprKind::Call { function, .. } = kind else { return false };
        self.calls.iter().any(|active| active.function == function)
            || !*self.is_pure.entry(function).or_insert_with(|| is_pure(contents, function))
    }
}

fn is_written(contents: &Contents, formal: VarId) -> bool {
    contents.var(formal).port != Some(Direction::Input)
}

/// What an expression itself assigns to.
fn targets(contents: &Contents, kind: &ExprKind) -> Vec<ExprId> {
    match kind {
        &ExprKind::Assign { target, .. } => vec![target],
        &ExprKind::Unary(op, target) if op.is_assignment() => vec![target],
        ExprKind::Unsupported { writes, .. } => writes.clone(),
        ExprKind::Call { function, arguments } => {
            let pairs = contents.functions[*function as usize].arguments.iter().zip(arguments);
            pairs.filter(|&(&formal, _)| is_written(contents, formal)).map(|pair| *pair.1).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a function, with all that it calls, writes only local variables.
fn is_pure(contents: &Contents, function: FunctionId) -> bool {
    let mut called = FxHashSet::from_iter([function]);
    let mut statements = vec![contents.functions[function as usize].body];
    let (mut exprs, mut written) = (Vec::new(), Vec::new());
    while let Some(statement) = statements.pop() {
        let kind = &contents.statement(statement).kind;
        match kind {
            StatementKind::Unsupported { writes, .. } => written.extend(writes),
            &StatementKind::Declare(var) => exprs.extend(contents.var(var).initial),
            _ => {}
        }
        let (own, inner) = kind.parts();
        exprs.extend(own);
        statements.extend(inner);
        while let Some(expr) = exprs.pop() {
            let kind = &contents.expr(expr).kind;
            exprs.extend(kind.operands());
            written.extend(targets(contents, kind));
            if let &ExprKind::Call { function, .. } = kind {
                statements.extend(called.insert(function).then_some(contents.functions[function as usize].body));
            }
        }
    }
    while let Some(target) = written.pop() {
        match &contents.expr(target).kind {
            &ExprKind::Var(var) if contents.var(var).kind == VarKind::Local => {}
            ExprKind::Element { of, .. } | ExprKind::Slice { of, .. } | ExprKind::Member { of, .. } => {
                written.push(*of)
            }
            ExprKind::Concat(parts) | ExprKind::Stream { parts, .. } => written.extend(parts),
            _ => return false,
        }
    }
    true
}
