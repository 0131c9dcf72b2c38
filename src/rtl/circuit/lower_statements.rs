//! Compiles a process into actions. Loops, returns and calls all become labelled blocks that a jump can leave.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::sites::SiteRole;
use super::{Action, ActionId, Bits, Block, BlockId, BlockKind, Circuit, EdgeTrigger, NetIndex, Node, NodeId, Op};
use crate::rtl::history::SignalHistory;
use crate::rtl::model::{
    BinaryOp, CaseItem, CaseKind, Contents, Delay, ExprId, ExprKind, FunctionId, InstanceId, LoopIndex, Place,
    ProcessKind, ProcessRef, Span, StatementId, StatementKind, TriggerEdge, UnaryOp, VarId, Variable,
};
use crate::wave::Direction;

/// A process with deeper nesting is left out, so that running one needs only so much stack.
pub(super) const MAX_DEPTH: usize = 1000;
/// The labels of the source come before those that compiling adds.
const FIRST_ADDED_LABEL: u32 = 1 << 24;

/// A call that is being inlined.
pub(super) struct Inlined {
    function: FunctionId,
    return_label: u32,
    pub locals: FxHashMap<VarId, Range<u64>>,
}

pub(super) struct Lowerer<'a, 'b> {
    pub circuit: &'b mut Circuit<'a>,
    history: &'b SignalHistory<'a>,
    pub instance: InstanceId,
    pub contents: &'a Contents,
    /// The calls that must run before the statement that is being compiled.
    calls_before: Vec<ActionId>,
    pub inlined: Vec<Inlined>,
    /// The labels for `break` and `continue` of the loops around.
    loops: Vec<[u32; 2]>,
    next_label: u32,
    /// How many jumps have been compiled, apart from those that end a loop by its own condition.
    jumps: usize,
    /// The text of what is around the expression that is being compiled. Within a macro that is the expression's own.
    pub outer_span: Span,
    pub depth: usize,
    /// False once it is clear that the process waits for events, unpacks a stream, or is too large.
    pub is_usable: bool,
    has_delay: bool,
}

impl<'a, 'b> Lowerer<'a, 'b> {
    fn new(circuit: &'b mut Circuit<'a>, history: &'b SignalHistory<'a>, instance: InstanceId) -> Lowerer<'a, 'b> {
        Lowerer {
            contents: circuit.model.contents(instance),
            circuit,
            history,
            instance,
            calls_before: Vec::new(),
            inlined: Vec::new(),
            loops: Vec::new(),
            next_label: FIRST_ADDED_LABEL,
            jumps: 0,
            outer_span: Span::default(),
            depth: 0,
            is_usable: true,
            has_delay: false,
        }
    }

    /// It is `None` for a process that cannot be simulated here.
    pub fn process(circuit: &'b mut Circuit<'a>, history: &'b SignalHistory<'a>, id: ProcessRef) -> Option<BlockId> {
        let process = circuit.model.process(id);
        let kind = match process.kind {
            ProcessKind::Initial => BlockKind::Initial,
            ProcessKind::Continuous | ProcessKind::Connection { .. } => BlockKind::Continuous,
            ProcessKind::Triggered if history.is_clocked(id) => BlockKind::Clocked,
            // Verilator takes any list as `@*`.
            ProcessKind::Triggered if !circuit.is_two_state => BlockKind::Listed,
            ProcessKind::Triggered | ProcessKind::Combinational => BlockKind::Combinational,
            _ => return None,
        };
        let mut lowerer = Lowerer::new(circuit, history, id.instance);
        let triggers = process.triggers.iter().map(|trigger| EdgeTrigger {
            edge: trigger.edge,
            signal: lowerer.expr(trigger.signal),
            only_if: trigger.only_if.map(|guard| lowerer.expr(guard)),
        });
        let triggers: Vec<_> = triggers.collect();
        let is_opaque = matches!(lowerer.contents.statement(process.body).kind, StatementKind::Unsupported { .. });
        let has_too_many_edges = triggers.iter().skip(64).any(|trigger| trigger.edge != TriggerEdge::AnyChange);
        let body = lowerer.statement(process.body);
        // An initial block that waits is a testbench's, and the waveform has what it drives.
        let is_opaque = is_opaque || kind == BlockKind::Initial && lowerer.has_delay;
        let is_connection = matches!(process.kind, ProcessKind::Connection { .. });
        let block =
            Block { kind, body, instance: id.instance, at: process.at, triggers: triggers.into(), is_connection };
        (lowerer.is_usable && !is_opaque && !has_too_many_edges).then(|| lowerer.add_block(block))
    }

    /// Compiles the value in a variable's declaration as an initial block.
    pub fn initial_value(circuit: &'b mut Circuit<'a>, history: &'b SignalHistory<'a>, net: NetIndex) {
        let net = circuit.nets[net as usize].clone();
        let (var, instance) = (circuit.model.var(net.variable), net.variable.instance);
        if var.initial.is_some() && !net.is_local {
            let mut lowerer = Lowerer::new(circuit, history, instance);
            let body = lowerer.with_calls(|lowerer| lowerer.declare(net.variable.var));
            let (kind, triggers) = (BlockKind::Initial, [].into());
            lowerer.add_block(Block { kind, body, instance, at: var.at, triggers, is_connection: false });
        }
    }

    fn add_block(&mut self, block: Block) -> BlockId {
        self.circuit.logic.blocks.push(block);
        self.circuit.logic.blocks.len() as BlockId - 1
    }

    fn add(&mut self, action: Action) -> ActionId {
        self.circuit.logic.add_action(action)
    }

    fn sequence(&mut self, actions: Vec<ActionId>) -> ActionId {
        self.add(Action::Sequence(actions.into()))
    }

    fn label(&mut self) -> u32 {
        self.next_label += 1;
        self.next_label
    }

    /// Puts the calls that `lower` meets before its result.
    fn with_calls(&mut self, lower: impl FnOnce(&mut Self) -> ActionId) -> ActionId {
        let outer = std::mem::take(&mut self.calls_before);
        let action = lower(self);
        let calls = std::mem::replace(&mut self.calls_before, outer);
        if calls.is_empty() { action } else { self.sequence([calls, vec![action]].concat()) }
    }

    fn statement(&mut self, id: StatementId) -> ActionId {
        self.depth += 1;
        self.is_usable &= self.depth < MAX_DEPTH && self.circuit.logic.nodes.len() < 2 * super::gather::MAX_NODES;
        let action = match self.is_usable {
            true => stacker::maybe_grow(256 << 10, 4 << 20, || self.with_calls(|lowerer| lowerer.placed_statement(id))),
            false => self.add(Action::nothing()),
        };
        self.depth -= 1;
        action
    }

    fn placed_statement(&mut self, id: StatementId) -> ActionId {
        let statement = self.contents.statement(id);
        let outer = std::mem::replace(&mut self.outer_span, statement.span);
        let action = self.plain_statement(&statement.kind, statement.at);
        self.outer_span = outer;
        if self.circuit.sites.of_action(action).is_none() {
            let is_block = matches!(statement.kind, StatementKind::Block { .. });
            let is_hidden = statement.span.end == 0 || statement.span == outer && is_block;
            let role = if is_hidden { SiteRole::HiddenStatement(id) } else { SiteRole::Statement };
            self.circuit.sites.note_action(action, statement.at, statement.span, role);
        }
        action
    }

    fn plain_statement(&mut self, kind: &StatementKind, at: Place) -> ActionId {
        match *kind {
            StatementKind::Block { label, ref statements } => {
                self.outer_span = Span::default();
                let inner = statements.iter().map(|&inner| self.statement(inner)).collect();
                let body = self.sequence(inner);
                label.map_or(body, |label| self.add(Action::Labelled { label, body }))
            }
            StatementKind::Expr(expr) => self.effect(expr),
            StatementKind::Declare(var) => self.declare(var),
            StatementKind::If { condition, then, otherwise } => self.branch(condition, [Some(then), otherwise]),
            StatementKind::Case { kind, subject, ref items, default } => self.case(kind, subject, items, default),
            StatementKind::Loop { ref start, condition, ref steps, tests_first, body } => {
                let mut actions: Vec<_> = start.iter().map(|&expr| self.placed_effect(expr)).collect();
                let steps = steps.iter().map(|&expr| self.placed_effect(expr)).collect();
                let condition = |lowerer: &mut Self| condition.map(|condition| lowerer.expr(condition));
                actions.push(self.repeated(condition, tests_first, |lowerer| lowerer.statement(body), steps, at));
                self.sequence(actions)
            }
            StatementKind::Repeat { count, body } => {
                let count = self.expr(count);
                let any_variable = Variable { instance: self.instance, var: 0 };
                let counter = self.circuit.add_net(any_variable, 32, true);
                let counter = self.name(counter);
                self.circuit.logic.nodes[counter as usize].is_signed = self.circuit.logic.node(count).is_signed;
                let zero = self.node(Node { is_signed: true, ..Node::new(Op::Constant(Bits::default()), 32) });
                let goes_on = self.node(Node::new(Op::Binary(BinaryOp::Greater, counter, zero), 1));
                let (start, step) = (self.assignment(counter, count), self.step(counter, BinaryOp::Subtract));
                let passes = self.repeated(|_| Some(goes_on), true, |lowerer| lowerer.statement(body), vec![step], at);
                self.sequence(vec![start, passes])
            }
            StatementKind::Foreach { ref indices, body } => self.foreach(indices, body, at),
            StatementKind::Return(value) => {
                let call = self.inlined.last().map(|call| (call.function, call.return_label));
                let result = call.and_then(|call| self.contents.functions[call.0 as usize].result);
                let mut actions = Vec::new();
                if let Some((result, value)) = result.zip(value) {
                    let (target, returned) = (self.variable(result), self.expr(value));
                    let action = self.assignment(target, returned);
                    actions.push(self.placed_at(value, action));
                }
                actions.push(self.jump(call.map(|call| call.1)));
                self.sequence(actions)
            }
            StatementKind::Break => self.jump(self.loops.last().map(|labels| labels[0])),
            StatementKind::Continue => self.jump(self.loops.last().map(|labels| labels[1])),
            StatementKind::Disable { label } => self.jump(Some(label)),
            StatementKind::Timed { delay, body, .. } => {
                let wait = Action::Wait(self.ticks(delay));
                let actions = vec![self.add(wait), self.statement(body)];
                self.sequence(actions)
            }
            StatementKind::Observe { .. } => self.add(Action::nothing()),
            StatementKind::Unsupported { ref writes, .. } => self.unknown_writes(writes),
        }
    }

    fn ticks(&mut self, delay: Delay) -> u64 {
        let ticks = self.history.ticks(delay);
        self.is_usable &= ticks.is_some();
        self.has_delay |= ticks != Some(0);
        ticks.unwrap_or(0)
    }

    fn jump(&mut self, label: Option<u32>) -> ActionId {
        self.jumps += 1;
        self.add(Action::Leave { label: label.unwrap_or(u32::MAX) })
    }

    fn arm(&mut self, statement: Option<StatementId>) -> ActionId {
        match statement {
            Some(statement) => self.statement(statement),
            None => self.add(Action::nothing()),
        }
    }

    fn branch(&mut self, condition: ExprId, arms: [Option<StatementId>; 2]) -> ActionId {
        let (condition, jumps) = (self.expr(condition), self.jumps);
        if let Some(value) = self.folded(condition) {
            let taken = self.arm(arms[usize::from(value.truth() != Some(true))]);
            return self.sequence(vec![taken]);
        }
        let arms = arms.map(|arm| self.arm(arm));
        self.add(Action::If { condition, arms, can_leave: self.jumps > jumps })
    }

    fn case(&mut self, kind: CaseKind, subject: ExprId, items: &[CaseItem], default: Option<StatementId>) -> ActionId {
        let (mut subject, jumps, mut labels) = (self.expr(subject), self.jumps, Vec::new());
        let width = self.circuit.logic.node(subject).width;
        for (arm, item) in (0..).zip(items) {
            for &label in &item.labels {
                let label = if kind == CaseKind::Inside {
                    self.is_inside(subject, label)
                } else {
                    let label = self.expr(label);
                    self.resized(label, width)
                };
                labels.push((label, arm));
            }
        }
        if kind == CaseKind::Inside {
            subject = self.node(Node::new(Op::Constant(Bits::known(1)), 1));
        }
        let arms = items.iter().map(|item| Some(item.body)).chain([default]).map(|arm| self.arm(arm)).collect();
        self.add(Action::Case { kind, subject, labels: labels.into(), arms, can_leave: self.jumps > jumps })
    }

    fn repeated(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Option<NodeId>,
        tests_first: bool,
        body: impl FnOnce(&mut Self) -> ActionId,
        steps: Vec<ActionId>,
        at: Place,
    ) -> ActionId {
        let labels = [self.label(), self.label()];
        self.loops.push(labels);
        let body = body(self);
        self.loops.pop();
        let body = self.add(Action::Labelled { label: labels[1], body });
        let pass = self.sequence([vec![body], steps].concat());
        let tested = self.with_calls(|lowerer| {
            let guarded = if tests_first { pass } else { lowerer.add(Action::nothing()) };
            let Some(condition) = condition(lowerer) else { return guarded };
            let arms = [guarded, lowerer.add(Action::Leave { label: labels[0] })];
            let test = lowerer.add(Action::If { condition, arms, can_leave: false });
            lowerer.circuit.sites.note_action(test, at, Span::default(), SiteRole::LoopTest);
            test
        });
        let body = if tests_first { tested } else { self.sequence(vec![pass, tested]) };
        let body = self.add(Action::Forever(body));
        self.add(Action::Labelled { label: labels[0], body })
    }

    fn foreach(&mut self, indices: &[LoopIndex], body: StatementId, at: Place) -> ActionId {
        let Some((index, inner)) = indices.split_first() else { return self.statement(body) };
        let (counter, is_rising) = (self.variable(index.var), index.from <= index.to);
        let end = index.to.wrapping_add(if is_rising { 1 } else { -1 });
        let [first, end] =
            [index.from, end].map(|number| self.node(Node::new(Op::Constant(Bits::known((number as u32).into())), 32)));
        let start = self.assignment(counter, first);
        let step = self.step(counter, if is_rising { BinaryOp::Add } else { BinaryOp::Subtract });
        let goes_on = self.node(Node::new(Op::Binary(BinaryOp::NotEqual, counter, end), 1));
        let jumps = self.jumps;
        let passes = self.repeated(|_| Some(goes_on), true, |lowerer| lowerer.foreach(inner, body, at), vec![step], at);
        // A `break` would have to leave the loops of all the indices.
        self.is_usable &= inner.is_empty() || self.jumps == jumps;
        self.sequence(vec![start, passes])
    }

    /// Adds or subtracts one.
    fn step(&mut self, counter: NodeId, op: BinaryOp) -> ActionId {
        let width = self.circuit.logic.node(counter).width;
        let one = self.node(Node::constant(&crate::base::vector::Vector::number(width, 1)));
        let value = self.node(Node::new(Op::Binary(op, counter, one), width));
        self.assignment(counter, value)
    }

    fn assignment(&mut self, target: NodeId, value: NodeId) -> ActionId {
        self.assignment_to(vec![target], value, true, 0)
    }

    fn assignment_to(&mut self, targets: Vec<NodeId>, value: NodeId, is_blocking: bool, delay: u64) -> ActionId {
        let value = self.resized(value, targets.iter().map(|&target| self.circuit.logic.node(target).width).sum());
        self.add(Action::Assign { targets: targets.into(), value, is_blocking, delay })
    }

    fn declare(&mut self, var: VarId) -> ActionId {
        let (declared, target) = (self.contents.var(var), self.variable(var));
        let value = match declared.initial {
            Some(initial) => self.expr(initial),
            None => {
                let is_two_state = !self.circuit.model.ty(declared.ty).is_four_state;
                let width = self.circuit.logic.node(target).width;
                let unknown = self.node(Node::new(Op::Unsupported, width));
                self.node(Node::new(Op::Resize { operand: unknown, extends_sign: false, is_two_state }, width))
            }
        };
        let action = self.assignment(target, value);
        self.circuit.sites.note_action(action, declared.at, Span::default(), SiteRole::Declaration(var));
        action
    }

    fn unknown_writes(&mut self, writes: &[ExprId]) -> ActionId {
        let mut actions = Vec::new();
        for &write in writes {
            let target = self.expr(write);
            let width = self.circuit.logic.node(target).width;
            let value = self.node(Node::new(Op::Unsupported, width));
            actions.push(self.assignment(target, value));
        }
        self.sequence(actions)
    }

    fn placed_effect(&mut self, id: ExprId) -> ActionId {
        self.with_calls(|lowerer| {
            let action = lowerer.effect(id);
            lowerer.placed_at(id, action)
        })
    }

    /// For an action that is no statement of the source, but stands for this expression.
    fn placed_at(&mut self, expr: ExprId, action: ActionId) -> ActionId {
        self.circuit.sites.note_action(
            action,
            self.contents.expr(expr).at,
            Span::default(),
            SiteRole::ActionOfExpression(expr),
        );
        action
    }

    /// An expression that is run for what it writes.
    fn effect(&mut self, id: ExprId) -> ActionId {
        let expr = self.contents.expr(id);
        match expr.kind {
            ExprKind::Assign { target, value, is_blocking, delay } => {
                self.outer_span = if expr.span.end == 0 { self.outer_span } else { expr.span };
                let (value, targets, delay) = (self.expr(value), self.targets(target), self.ticks(delay));
                // A stream can reorder its bits, and takes them from the left. An assignment here does neither.
                if let ExprKind::Stream { size, .. } = self.contents.expr(target).kind {
                    let width_of = |&node: &NodeId| self.circuit.logic.node(node).width;
                    self.is_usable &= size == 0 && width_of(&value) == targets.iter().map(width_of).sum::<u32>();
                }
                self.assignment_to(targets, value, is_blocking, delay)
            }
            ExprKind::Unary(op, target) if op.is_assignment() => {
                let is_rising = matches!(op, UnaryOp::PreIncrement | UnaryOp::PostIncrement);
                let counter = self.expr(target);
                self.step(counter, if is_rising { BinaryOp::Add } else { BinaryOp::Subtract })
            }
            ExprKind::Unsupported { ref writes, .. } => self.unknown_writes(writes),
            _ => {
                self.expr(id);
                self.add(Action::nothing())
            }
        }
    }

    fn targets(&mut self, id: ExprId) -> Vec<NodeId> {
        match &self.contents.expr(id).kind {
            ExprKind::Concat(parts) | ExprKind::Stream { size: 0, parts } => {
                parts.iter().flat_map(|&part| self.targets(part)).collect()
            }
            &ExprKind::Convert { operand, .. } => self.targets(operand),
            _ => vec![self.expr(id)],
        }
    }

    /// Inlines a call before the statement that has it, and gives its result. A recursion is not followed.
    pub fn call(&mut self, id: FunctionId, arguments: &[ExprId]) -> Option<Node> {
        let (contents, function) = (self.contents, &self.contents.functions[id as usize]);
        if self.inlined.iter().any(|call| call.function == id) {
            return None;
        }
        let pairs = || {
            function
                .arguments
                .iter()
                .zip(arguments)
                .map(|(&formal, &actual)| (formal, contents.var(formal).port, actual))
        };
        let inputs = pairs().filter(|pair| pair.1 != Some(Direction::Output));
        let inputs: Vec<_> = inputs.map(|(formal, _, actual)| (formal, actual, self.expr(actual))).collect();

        let (return_label, jumps, outer_span) = (self.label(), self.jumps, std::mem::take(&mut self.outer_span));
        self.inlined.push(Inlined { function: id, return_label, locals: FxHashMap::default() });
        for (formal, actual, value) in inputs {
            let target = self.variable(formal);
            let action = self.assignment(target, value);
            let action = self.placed_at(actual, action);
            self.calls_before.push(action);
        }
        let body = self.statement(function.body);
        let body = self.add(Action::Labelled { label: return_label, body });
        self.calls_before.push(body);
        let outputs = pairs().filter(|pair| pair.1 != Some(Direction::Input));
        let outputs: Vec<_> = outputs.map(|(formal, _, actual)| (actual, self.variable(formal))).collect();
        let result = function.result.map(|result| self.variable(result));
        self.inlined.pop();
        (self.jumps, self.outer_span) = (jumps, outer_span);

        for (actual, value) in outputs {
            let targets = self.targets(actual);
            let action = self.assignment_to(targets, value, true, 0);
            self.calls_before.push(action);
        }
        result.map(|result| self.circuit.logic.node(result).clone())
    }
}
