//! Turns a process into assignments, each with the conditions under which it runs.

use rustc_hash::FxHashSet;

use super::hierarchy::{DesignBuilder, direction};
use super::tree::Node;
use super::{Assignment, AssignmentTiming, Direction, Expr, ExprId, Op, Read, ReadTime, VarId};

pub struct Process<'a, 'b> {
    pub builder: &'b mut DesignBuilder<'a>,
    instance: usize,
    scope: &'b str,
    pub timing: AssignmentTiming,
    /// Clocks and asynchronous resets, which the process sees at their new value.
    pub triggers: FxHashSet<VarId>,
    /// The variables that the process assigns with `=`. A waveform shows only the last value that each takes in a step.
    pub temporaries: FxHashSet<VarId>,
}

impl<'a, 'b> Process<'a, 'b> {
    pub fn new(builder: &'b mut DesignBuilder<'a>, instance: usize, scope: &'b str) -> Self {
        let (triggers, temporaries) = Default::default();
        Process { builder, instance, scope, timing: AssignmentTiming::Immediate, triggers, temporaries }
    }

    pub fn resolve(&self, reference: Node) -> Option<VarId> {
        reference.is_reference().then(|| self.builder.resolve(reference, self.instance, self.scope))?
    }

    /// Joins the ports of `child` to what the instantiation gives them.
    pub fn connect(&mut self, cell: Node<'a>, child: usize) {
        for pin in cell.list("pinsp") {
            let var = self.builder.declared(child, pin.text("modVarp"));
            let (Some(var), Some(outer)) = (var, pin.child("exprp")) else { continue };
            let way = self.builder.tree.target(pin, "modVarp").and_then(direction);
            if way != Some(Direction::Output) {
                let value = self.expr(outer);
                self.record(var, self.assignment(pin, None, value));
            }
            if way != Some(Direction::Input) {
                let value = self.push(Expr::Read(Read { var, when: ReadTime::Now, element: None }));
                self.assign(outer, self.assignment(pin, None, value));
            }
        }
    }

    pub fn run(&mut self, process: Node<'a>) {
        for node in process.subtree() {
            if node.kind() == "SENITEM" && matches!(node.text("edgeType"), "POS" | "NEG" | "BOTH") {
                self.timing = AssignmentTiming::Clocked;
                self.triggers.extend(self.vars(node, Node::is_reference));
            } else if node.kind() == "ASSIGN" {
                self.temporaries.extend(self.vars(node, Node::is_written));
            }
        }
        // An asynchronous reset is an edge too, but the process reads it.
        let body = process.children().filter(|node| node.kind() != "SENTREE").flat_map(Node::subtree);
        let read: FxHashSet<_> = body.filter_map(|node| self.resolve(node)).collect();
        let clocks = self.triggers.iter().filter(|trigger| self.triggers.len() == 1 || !read.contains(trigger));
        self.builder.design.clocks.extend(clocks);
        self.statement(process, None);
    }

    fn vars(&self, node: Node<'a>, is_wanted: fn(Node<'a>) -> bool) -> Vec<VarId> {
        let references = self.builder.tree.references(node).into_iter();
        references.filter(|&node| is_wanted(node)).filter_map(|node| self.resolve(node)).collect()
    }

    fn statement(&mut self, node: Node<'a>, guard: Option<ExprId>) {
        match (node.kind(), node.child("lhsp"), node.child("rhsp")) {
            ("VAR" | "SENTREE" | "INITIALSTATICSTMT" | "INITIALAUTOMATICSTMT", ..) => {}
            ("ASSIGN" | "ASSIGNW" | "ASSIGNDLY", Some(target), Some(value)) => self.store(target, value, node, guard),
            ("IF", ..) => {
                let condition = self.any(node.list("condp"), |process, condition| process.truth(condition));
                let (taken, passed) = self.branch(guard, condition);
                node.list("thensp").for_each(|inner| self.statement(inner, taken));
                node.list("elsesp").for_each(|inner| self.statement(inner, passed));
            }
            ("CASE", ..) => self.case(node, guard),
            ("ALWAYS" | "BEGIN", ..) => node.children().for_each(|inner| self.statement(inner, guard)),
            ("LOOP" | "WHILE" | "JUMPBLOCK" | "EVENTCONTROL" | "DELAY" | "FORK", ..) => {
                // The number of iterations is not evaluated, and may be zero.
                let tests = node.children().filter(|inner| inner.kind() == "LOOPTEST").chain(node.list("condp"));
                let operands = tests.map(|test| self.expr(test)).collect();
                let perhaps = self.apply(Op::Opaque, 1, operands);
                let (guard, _) = self.branch(guard, perhaps);
                node.children().for_each(|inner| self.statement(inner, guard));
            }
            _ => {
                let written = self.vars(node, Node::is_written);
                let Some(value) = (!written.is_empty()).then(|| self.opaque(node)) else { return };
                let assignment = Assignment { is_whole: false, ..self.assignment(node, guard, value) };
                written.into_iter().for_each(|var| self.record(var, assignment.clone()));
            }
        }
    }

    /// Verilator merges an `if` and an `else` that assign the same variable into one `?:`, and only the operands keep
    /// their lines. So a `?:` that spans lines is split again.
    fn store(&mut self, target: Node<'a>, value: Node<'a>, at: Node<'a>, guard: Option<ExprId>) {
        let place = |node| self.builder.tree.place(node);
        let file = |node| place(node).map(|place| place.file);
        match ["condp", "thenp", "elsep"].map(|field| value.child(field)) {
            [Some(condition), Some(yes), Some(no)]
                if place(yes) != place(no) && [file(yes), file(no)] == [file(at); 2] =>
            {
                let condition = self.truth(condition);
                let (taken, passed) = self.branch(guard, condition);
                self.store(target, yes, yes, taken);
                self.store(target, no, no, passed);
            }
            _ => {
                let value = self.expr(value);
                self.assign(target, self.assignment(at, guard, value));
            }
        }
    }

    fn case(&mut self, node: Node<'a>, mut guard: Option<ExprId>) {
        let Some(subject) = node.child("exprp").map(|subject| self.expr(subject)) else { return };
        let (labelled, default): (Vec<_>, Vec<_>) =
            node.list("itemsp").partition(|item| item.child("condsp").is_some());
        for item in labelled {
            let condition = self.any(item.list("condsp"), |process, label| {
                let op = if label.kind() == "CONST" { Op::Matches } else { Op::Equal };
                let operands = vec![subject, process.expr(label)];
                process.apply(op, 1, operands)
            });
            let (taken, passed) = self.branch(guard, condition);
            item.list("stmtsp").for_each(|inner| self.statement(inner, taken));
            guard = passed;
        }
        default.into_iter().flat_map(|item| item.list("stmtsp")).for_each(|inner| self.statement(inner, guard));
    }

    fn any(&mut self, nodes: impl Iterator<Item = Node<'a>>, test: impl Fn(&mut Self, Node<'a>) -> ExprId) -> ExprId {
        let tests: Vec<_> = nodes.map(|node| test(self, node)).collect();
        let either = tests.into_iter().reduce(|one, other| self.apply(Op::Or, 1, vec![one, other]));
        either.unwrap_or_else(|| self.apply(Op::Opaque, 1, Vec::new()))
    }

    /// The guards within `guard` for when `condition` holds, and for when it does not.
    fn branch(&mut self, guard: Option<ExprId>, condition: ExprId) -> (Option<ExprId>, Option<ExprId>) {
        let opposite = self.apply(Op::Not, 1, vec![condition]);
        let mut within = |inner| Some(guard.map_or(inner, |outer| self.apply(Op::And, 1, vec![inner, outer])));
        (within(condition), within(opposite))
    }

    fn assignment(&self, node: Node, guard: Option<ExprId>, value: ExprId) -> Assignment {
        let place = self.builder.tree.place(node);
        Assignment { guard, value, element: None, is_whole: true, timing: self.timing, place }
    }

    fn assign(&mut self, target: Node<'a>, mut assignment: Assignment) {
        let array = target.child("fromp").filter(|_| target.kind() == "ARRAYSEL").and_then(|from| self.resolve(from));
        if let Some(var) = self.resolve(target).or(array) {
            assignment.element = target.child("bitp").map(|index| self.expr(index));
            return self.record(var, assignment);
        }
        // The target is a slice or a concatenation. Its selects count as operands of the value.
        let is_place = |node: &Node| self.builder.tree.references(*node).into_iter().any(Node::is_written);
        let (places, selects): (Vec<_>, Vec<_>) = target.children().partition(is_place);
        let operands = [assignment.value].into_iter().chain(selects.into_iter().map(|node| self.expr(node))).collect();
        assignment.value = self.apply(Op::Opaque, 0, operands);
        assignment.is_whole &= target.kind() == "CONCAT";
        places.into_iter().for_each(|place| self.assign(place, assignment.clone()));
    }

    fn record(&mut self, var: VarId, assignment: Assignment) {
        let is_own =
            self.builder.declared(self.instance, self.builder.declarations[var as usize].text("addr")) == Some(var);
        let var = &mut self.builder.design.vars[var as usize];
        var.is_set_by_owner |= is_own;
        var.assignments.push(assignment);
    }
}
