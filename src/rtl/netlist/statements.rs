//! Lowers a process to assignments, each with the conditions under which it runs.

use rustc_hash::FxHashMap;

use super::{Assignment, Netlist, NodeId, NodeKind, Operation, ReadTime, Reference};
use crate::base::vector::Vector;
use crate::rtl::eval::{Part, operators};
use crate::rtl::model::{
    Access, BinaryOp, CaseItem, CaseKind, Contents, Delay, ExprId, ExprKind, FunctionId, LoopIndex, Place, ProcessKind,
    ProcessRef, StatementId, StatementKind, TriggerEdge, UnaryOp, VarKind, Variable,
};

/// What nests deeper is not looked into, and counts as depending on all that it reads.
pub const MAX_NESTING: usize = 200;
/// How many rounds of one loop are unrolled, and of all the loops in a process.
const MAX_ROUNDS: usize = 128;
const MAX_ROUNDS_IN_ALL: usize = 1024;

/// A variable that the process has assigned with `=`. A waveform shows only the last value that it takes in a step.
#[derive(Default)]
pub struct Temporary {
    /// The nodes that have read it since. They are right unless it is assigned again.
    pub reads: Vec<NodeId>,
    has_hidden_values: bool,
}

pub struct Lowering<'a, 'b> {
    pub netlist: &'b mut Netlist<'a>,
    pub process: ProcessRef,
    pub contents: &'a Contents,
    pub nesting: usize,
    pub edges: Option<NodeId>,
    /// Clocks and asynchronous resets, which the process sees at their new value.
    pub triggers: Vec<Part>,
    pub read_triggers: Vec<Part>,
    pub temporaries: FxHashMap<Variable, Temporary>,
    /// Parameters, and the indices of the loops that are being unrolled.
    pub fixed: FxHashMap<Variable, NodeId>,
    /// What each function names besides its own variables.
    pub functions: FxHashMap<FunctionId, Vec<Access>>,
    guard: Option<NodeId>,
    /// Depends on the conditions of every `break` and the like so far, since any of them may skip what follows.
    jumps: Option<NodeId>,
    /// The sum of the delays so far, as in `always @(posedge clk) #1 q = d`.
    waited_fs: u64,
    rounds_left: usize,
    at: Place,
}

impl<'a, 'b> Lowering<'a, 'b> {
    pub fn run(netlist: &'b mut Netlist<'a>, process: ProcessRef) {
        let (contents, written) = (netlist.model.contents(process.instance), netlist.model.process(process));
        let (triggers, read_triggers, temporaries, fixed, functions, edges, guard, jumps) = Default::default();
        let mut lowering = Lowering {
            netlist,
            process,
            contents,
            nesting: 0,
            edges,
            triggers,
            read_triggers,
            temporaries,
            fixed,
            functions,
            guard,
            jumps,
            waited_fs: 0,
            rounds_left: MAX_ROUNDS_IN_ALL,
            at: written.at,
        };
        match written.kind {
            ProcessKind::Initial | ProcessKind::Final | ProcessKind::Assertion => return,
            ProcessKind::BlackBox { .. } => return lowering.note_black_box(written.body),
            _ => {}
        }
        let edges = written.triggers.iter().filter(|trigger| trigger.edge != TriggerEdge::AnyChange);
        lowering.wait_for(&edges.map(|trigger| trigger.signal).collect::<Vec<_>>());
        if let [only] = &written.triggers[..] {
            lowering.guard = only.only_if.map(|condition| lowering.expr(condition));
        }
        lowering.statement(written.body);
        // An asynchronous reset is an edge too, but the process reads it.
        let Lowering { netlist, triggers, read_triggers, .. } = lowering;
        netlist.clocks.extend(triggers.iter().filter(|each| triggers.len() == 1 || !read_triggers.contains(each)));
    }

    fn note_black_box(&mut self, connections: StatementId) {
        for access in self.contents.accesses_within(&[], &[connections]) {
            let variable = self.named(self.contents.name_within(access.expr));
            self.netlist.connected_to_black_box.extend(variable);
        }
    }

    fn wait_for(&mut self, signals: &[ExprId]) {
        if !signals.is_empty() {
            self.edges = None;
            let nodes = self.exprs(signals);
            self.triggers = self.netlist.reads(nodes.iter().copied()).iter().map(|(read, _)| read.within).collect();
            self.edges = Some(self.apply(Operation::Opaque, 1, nodes));
        }
    }

    fn statement(&mut self, id: StatementId) {
        let statement = self.contents.statement(id);
        self.at = statement.at;
        if self.guard.is_some_and(|guard| self.truth(guard) == Some(false)) {
            return;
        }
        if self.nesting > MAX_NESTING {
            self.summarise(&[], &[id], 1);
            return;
        }
        let outer = self.guard;
        self.nesting += 1;
        match statement.kind {
            StatementKind::Block { ref statements, .. } => statements.iter().for_each(|&inner| self.statement(inner)),
            StatementKind::Expr(expr) => _ = self.expr(expr),
            StatementKind::Declare(var) => self.declare(Variable { instance: self.process.instance, var }),
            StatementKind::If { .. } => self.if_chain(id),
            StatementKind::Case { kind, subject, ref items, default } => self.case(kind, subject, items, default),
            StatementKind::Loop { ref start, condition, ref steps, body, tests_first } => {
                match condition.filter(|_| tests_first).and_then(|condition| self.rounds(start, condition, steps, body))
                {
                    Some((index, values)) => self.unroll(index, values, |lowering| lowering.statement(body)),
                    None => {
                        self.exprs(start);
                        self.any_rounds(condition.as_slice(), body, steps);
                    }
                }
            }
            StatementKind::Repeat { count, body } => self.any_rounds(&[count], body, &[]),
            StatementKind::Foreach { ref indices, body } => self.foreach(indices, body),
            StatementKind::Return(_)
            | StatementKind::Break
            | StatementKind::Continue
            | StatementKind::Disable { .. } => {
                let conditions = self.jumps.into_iter().chain(self.guard).collect();
                self.jumps = Some(self.apply(Operation::Opaque, 1, conditions));
            }
            StatementKind::Timed { delay, ref reads, body } => {
                self.waited_fs = self.waited_fs.saturating_add(femtoseconds(delay));
                self.wait_for(reads);
                self.statement(body);
            }
            StatementKind::Observe { .. } => {}
            StatementKind::Unsupported { ref reads, ref writes, .. } => _ = self.unsupported(reads, writes, 1),
        }
        self.nesting -= 1;
        self.guard = outer;
    }

    fn truth(&self, node: NodeId) -> Option<bool> {
        self.netlist.constant(node).and_then(operators::truth)
    }

    fn declare(&mut self, variable: Variable) {
        let model = self.netlist.model;
        if let Some(initial) = model.var(variable).initial {
            let value = self.expr(initial);
            let assignment = self.assignment(Reference::whole(model, variable), value);
            self.record_blocking(assignment);
        }
    }

    /// The current guard, and also `condition`.
    fn narrowed(&mut self, condition: NodeId) -> Option<NodeId> {
        match self.guard {
            outer if self.truth(condition) == Some(true) => outer,
            Some(outer) => Some(self.logical(BinaryOp::LogicalAnd, condition, outer)),
            None => Some(condition),
        }
    }

    /// Lowers `body` for when `condition` holds, and leaves the guard for when it does not.
    fn branch(&mut self, condition: NodeId, body: StatementId) {
        let opposite = self.apply(Operation::Unary(UnaryOp::LogicalNot), 1, vec![condition]);
        let (taken, passed) = (self.narrowed(condition), self.narrowed(opposite));
        self.guard = taken;
        self.statement(body);
        self.guard = passed;
    }

    fn if_chain(&mut self, mut id: StatementId) {
        while let StatementKind::If { condition, then, otherwise } = self.contents.statement(id).kind {
            let condition = self.expr(condition);
            self.branch(condition, then);
            let Some(otherwise) = otherwise else { return };
            id = otherwise;
        }
        self.statement(id);
    }

    fn case(&mut self, kind: CaseKind, subject: ExprId, items: &[CaseItem], default: Option<StatementId>) {
        let (value, op) =
            (self.expr(subject), if kind == CaseKind::Exact { BinaryOp::Equal } else { BinaryOp::WildcardEqual });
        for item in items {
            let condition = self.matches_any(subject, value, &item.labels, op);
            self.branch(condition, item.body);
        }
        if let Some(default) = default {
            self.statement(default);
        }
    }

    /// The index of a `for` loop and the values that it takes, if those are few and the same in every run.
    fn rounds(
        &mut self,
        start: &[ExprId],
        condition: ExprId,
        steps: &[ExprId],
        body: StatementId,
    ) -> Option<(Variable, Vec<NodeId>)> {
        let (contents, &[step]) = (self.contents, steps) else { return None };
        let (name, increment) = match contents.expr(step).kind {
            ExprKind::Unary(op, name) if op.is_assignment() => (name, Ok(op)),
            ExprKind::Assign { target, value, .. } => (target, Err(value)),
            _ => return None,
        };
        let index = self.named(name).filter(|index| index.instance == self.process.instance)?;
        let first = match *start {
            [] => contents.var(index.var).initial.filter(|_| contents.var(index.var).kind == VarKind::Local)?,
            [start] => match contents.expr(start).kind {
                ExprKind::Assign { target, value, .. } if self.named(target) == Some(index) => value,
                _ => return None,
            },
            _ => return None,
        };
        if self.written_within(&[condition], body).contains(&index) {
            return None;
        }
        let (mut values, mut value) = (Vec::new(), self.expr(first));
        let goes_on = loop {
            self.fixed.insert(index, value);
            let goes_on = self.expr(condition);
            let goes_on = self.netlist.constant(value).and(self.truth(goes_on));
            if goes_on != Some(true) || values.len() == MAX_ROUNDS.min(self.rounds_left) {
                break goes_on;
            }
            values.push(value);
            value = match increment {
                Ok(op) => self.apply(Operation::Unary(op), self.width(name), vec![value]),
                Err(next) => self.expr(next),
            };
        };
        self.fixed.remove(&index);
        (goes_on == Some(false)).then_some((index, values))
    }

    fn foreach(&mut self, indices: &[LoopIndex], body: StatementId) {
        let Some((&LoopIndex { var, from, to }, inner)) = indices.split_first() else { return self.statement(body) };
        if from.abs_diff(to) as usize >= MAX_ROUNDS.min(self.rounds_left) {
            return self.any_rounds(&[], body, &[]);
        }
        let numbers = (0..=from.abs_diff(to) as i32).map(|round| if from < to { from + round } else { from - round });
        let values = numbers.map(|number| self.constant(Vector::number(i32::BITS, number as u64))).collect();
        self.unroll(Variable { instance: self.process.instance, var }, values, |lowering| {
            lowering.foreach(inner, body)
        });
    }

    fn unroll(&mut self, index: Variable, values: Vec<NodeId>, round: impl Fn(&mut Self)) {
        self.rounds_left -= values.len();
        for value in values {
            self.fixed.insert(index, value);
            round(self);
        }
        self.fixed.remove(&index);
    }

    fn written_within(&self, exprs: &[ExprId], body: StatementId) -> Vec<Variable> {
        let writes = self.contents.accesses_within(exprs, &[body]).into_iter().filter(|access| access.is_write);
        writes.filter_map(|access| self.named(self.contents.name_within(access.expr))).collect()
    }

    /// A loop whose number of rounds depends on `tests`, and may be zero.
    fn any_rounds(&mut self, tests: &[ExprId], body: StatementId, steps: &[ExprId]) {
        let (outer, first_node, written) = (self.guard, self.netlist.nodes.len(), self.written_within(steps, body));
        let tests = self.exprs(tests);
        let perhaps = self.apply(Operation::Opaque, 1, tests);
        self.guard = self.narrowed(perhaps);
        self.statement(body);
        self.exprs(steps);
        self.guard = outer;
        // Any round can read what an earlier one assigned.
        for node in first_node..self.netlist.nodes.len() {
            if let NodeKind::Read(Reference { within, .. }, _) = self.netlist.nodes[node].kind
                && written.contains(&within.variable)
                && self.temporaries.contains_key(&within.variable)
            {
                self.hide_value(node as NodeId);
            }
        }
    }

    /// Marks a read as seeing a value that no waveform shows.
    fn hide_value(&mut self, read: NodeId) {
        let NodeKind::Read(reference, _) = self.netlist.node(read).kind else { return };
        let is_held = self.edges.is_some() && !self.is_local(reference);
        let times = [ReadTime::Now].into_iter().chain(is_held.then_some(ReadTime::Before));
        let reads = times.map(|when| self.push(reference.width, NodeKind::Read(reference, when))).collect();
        self.netlist.nodes[read as usize].kind = NodeKind::Apply(Operation::Opaque, reads);
    }

    fn is_local(&self, reference: Reference) -> bool {
        self.netlist.model.var(reference.within.variable).kind == VarKind::Local
    }

    fn assignment(&mut self, target: Reference, value: NodeId) -> Assignment {
        let guard = self.jumps.map_or(self.guard, |jumps| self.narrowed(jumps));
        // A local variable holds nothing from one edge to the next, and is read within the process only.
        let (edges, delay_fs) = if self.is_local(target) { (None, 0) } else { (self.edges, self.waited_fs) };
        Assignment { process: self.process, target, guard, value, edges, delay_fs, replaces_earlier: true, at: self.at }
    }

    pub fn store(&mut self, target: ExprId, value: NodeId, is_blocking: bool, delay: Delay) {
        if let Some(reference) = self.reference(target) {
            let mut assignment = self.assignment(reference, value);
            assignment.delay_fs = assignment.delay_fs.saturating_add(femtoseconds(delay));
            return if is_blocking { self.record_blocking(assignment) } else { self.record(assignment) };
        }
        match &self.contents.expr(target).kind {
            ExprKind::Concat(parts) if self.netlist.node(value).width == self.width(target) => {
                let mut low = 0;
                for &part in parts.iter().rev() {
                    let operands = vec![value, self.position(low)];
                    let own = self.apply(Operation::Select, self.width(part), operands);
                    self.store(part, own, is_blocking, delay);
                    low += self.width(part);
                }
            }
            _ => self.store_opaque(&[target], value),
        }
    }

    /// Each of `targets` may be given something that depends on `value`.
    pub fn store_opaque(&mut self, targets: &[ExprId], value: NodeId) {
        let mut pending = targets.to_vec();
        while let Some(target) = pending.pop() {
            match self.reference(target) {
                Some(reference) => self.may_write(reference, value),
                None => pending.extend(self.contents.expr(target).kind.operands()),
            }
        }
    }

    pub fn may_write(&mut self, target: Reference, value: NodeId) {
        let assignment = self.assignment(target, value);
        self.record_blocking(Assignment { replaces_earlier: false, ..assignment });
    }

    fn record_blocking(&mut self, mut assignment: Assignment) {
        let kind = self.netlist.model.process(self.process).kind;
        if !matches!(kind, ProcessKind::Continuous | ProcessKind::Connection { .. }) {
            let (netlist, target) = (&*self.netlist, assignment.target.within);
            let temporary = self.temporaries.entry(target.variable).or_default();
            let is_overwritten = |read: &mut NodeId| matches!(netlist.node(*read).kind, NodeKind::Read(read, _) if read.within.overlap(target).is_some());
            let overwritten: Vec<_> = temporary.reads.extract_if(.., is_overwritten).collect();
            // What was read from an earlier assignment can come back in a later one.
            temporary.has_hidden_values |= !overwritten.is_empty();
            assignment.replaces_earlier &= !temporary.has_hidden_values;
            overwritten.into_iter().for_each(|read| self.hide_value(read));
        }
        self.record(assignment);
    }

    fn record(&mut self, assignment: Assignment) {
        self.netlist.assignments.entry(assignment.target.within.variable).or_default().push(assignment);
    }
}

fn femtoseconds(delay: Delay) -> u64 {
    if let Delay::Femtoseconds(delay) = delay { delay } else { 0 }
}
