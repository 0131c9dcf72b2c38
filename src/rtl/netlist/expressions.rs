//! Lowers the model's expressions to nodes, and folds what is constant.

use super::statements::{Lowering, MAX_NESTING};
use super::{MAX_EVALUATED_WIDTH, Node, NodeId, NodeKind, Operation, ReadTime, Reference};
use crate::base::vector::Vector;
use crate::rtl::eval::operators;
use crate::rtl::model::{
    Access, BinaryOp, Delay, ExprId, ExprKind, FunctionId, SliceKind, StatementId, Type, TypeShape, UnaryOp, VarKind,
    Variable,
};
use crate::wave::Direction;

const POSITION_WIDTH: u64 = 64;

impl<'a> Lowering<'a, '_> {
    pub fn push(&mut self, width: u64, kind: NodeKind) -> NodeId {
        self.netlist.nodes.push(Node { width, kind });
        self.netlist.nodes.len() as NodeId - 1
    }

    pub fn constant(&mut self, value: Vector) -> NodeId {
        self.push(value.width().into(), NodeKind::Constant(value))
    }

    pub fn position(&mut self, low: u64) -> NodeId {
        self.constant(Vector::number(POSITION_WIDTH as u32, low))
    }

    pub fn apply(&mut self, operation: Operation, width: u64, operands: Vec<NodeId>) -> NodeId {
        let netlist = &*self.netlist;
        if let (Operation::Choose, &[condition, yes, no]) = (operation, &operands[..])
            && let Some(holds) = netlist.constant(condition).and_then(operators::truth)
        {
            return if holds { yes } else { no };
        }
        let constants: Option<Vec<_>> = operands.iter().map(|&operand| netlist.constant(operand)).collect();
        match constants.filter(|_| operation != Operation::Opaque && width <= MAX_EVALUATED_WIDTH) {
            Some(constants) => self.constant(operation.apply(width, &constants)),
            None => self.push(width, NodeKind::Apply(operation, operands)),
        }
    }

    pub fn logical(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        // A parameter that switches a feature off must leave no dependence on that feature's signals.
        let deciding = Some(op == BinaryOp::LogicalOr);
        if [a, b].iter().any(|&each| self.netlist.constant(each).and_then(operators::truth) == deciding) {
            return self.constant(operators::of_truth(deciding));
        }
        self.apply(Operation::Binary(op, [false; 2]), 1, vec![a, b])
    }

    pub fn type_of(&self, expr: ExprId) -> &'a Type {
        self.netlist.model.ty(self.contents.expr(expr).ty)
    }

    pub fn width(&self, expr: ExprId) -> u64 {
        self.type_of(expr).width.max(1)
    }

    fn is_bits(&self, expr: ExprId) -> bool {
        !matches!(self.type_of(expr).shape, TypeShape::Real | TypeShape::Other)
    }

    pub fn named(&self, expr: ExprId) -> Option<Variable> {
        self.netlist.model.variable(self.process.instance, expr)
    }

    pub fn expr(&mut self, id: ExprId) -> NodeId {
        if self.nesting > MAX_NESTING {
            return self.summarise(&[id], &[], self.width(id));
        }
        self.nesting += 1;
        let node = self.lower(id);
        self.nesting -= 1;
        node
    }

    pub fn exprs(&mut self, ids: &[ExprId]) -> Vec<NodeId> {
        ids.iter().map(|&id| self.expr(id)).collect()
    }

    fn lower(&mut self, id: ExprId) -> NodeId {
        let (kind, width) = (&self.contents.expr(id).kind, self.width(id));
        if let Some(reference) = self.reference(id) {
            return self.read(reference);
        }
        let operands = kind.operands();
        let is_bits = self.is_bits(id) && operands.iter().all(|&operand| self.is_bits(operand));
        let operation = match *kind {
            ExprKind::Constant(ref value) if is_bits => return self.constant(value.clone()),
            ExprKind::Var(_) | ExprKind::Outer { .. } if let Some(value) = self.fixed_value(id) => return value,
            ExprKind::Assign { target, value, is_blocking, delay } => {
                let value = self.expr(value);
                self.store(target, value, is_blocking, delay);
                return value;
            }
            ExprKind::Unary(op, operand) if op.is_assignment() => return self.step(op, operand),
            ExprKind::Call { function, ref arguments } => return self.call(function, arguments, width),
            ExprKind::Unsupported { ref reads, ref writes, .. } => return self.unsupported(reads, writes, width),
            ExprKind::Inside { subject, ref set } if self.is_bits(subject) => return self.inside(subject, set),
            ExprKind::Element { of, .. } | ExprKind::Slice { of, .. } | ExprKind::Member { of, .. } if is_bits => {
                let operands = vec![self.expr(of), self.selected_position(id)];
                return self.apply(Operation::Select, width, operands);
            }
            ExprKind::Conditional { .. } if is_bits => Operation::Choose,
            _ if !is_bits => Operation::Opaque,
            ExprKind::Convert { operand, .. } if self.width(operand) == width => return self.expr(operand),
            ExprKind::Convert { extends_sign, .. } => Operation::Resize { extends_sign },
            ExprKind::Unary(op, _) => Operation::Unary(op),
            ExprKind::Binary(op, left, right) => return self.binary(op, left, right, width),
            ExprKind::Concat(_) => Operation::Concat,
            ExprKind::Replicate(_) => Operation::Replicate,
            ExprKind::Builtin { ref name, .. } => return self.builtin(name, &operands, width),
            _ => Operation::Opaque,
        };
        let operands = self.exprs(&operands);
        self.apply(operation, width, operands)
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, width: u64) -> NodeId {
        let (signed, a, b) =
            ([left, right].map(|each| self.type_of(each).is_signed), self.expr(left), self.expr(right));
        let has_wildcards = self.netlist.constant(b).is_some();
        let op = match op {
            BinaryOp::LogicalAnd | BinaryOp::LogicalOr => return self.logical(op, a, b),
            BinaryOp::WildcardEqual | BinaryOp::WildcardNotEqual if has_wildcards => op,
            BinaryOp::CaseEqual | BinaryOp::WildcardEqual => BinaryOp::Equal,
            BinaryOp::CaseNotEqual | BinaryOp::WildcardNotEqual => BinaryOp::NotEqual,
            _ => op,
        };
        self.apply(Operation::Binary(op, signed), width, vec![a, b])
    }

    /// Evaluates the gates that have a plain operator.
    fn builtin(&mut self, name: &str, arguments: &[ExprId], width: u64) -> NodeId {
        let inputs = self.exprs(arguments);
        let op = match name {
            "and" | "nand" | "buf" | "not" | "$signed" | "$unsigned" => Some(BinaryOp::And),
            "or" | "nor" => Some(BinaryOp::Or),
            "xor" | "xnor" => Some(BinaryOp::Xor),
            _ => None,
        };
        let op = op.filter(|_| inputs.iter().all(|&input| self.netlist.node(input).width == width));
        let Some((op, (&first, rest))) = op.zip(inputs.split_first()) else {
            return self.apply(Operation::Opaque, width, inputs);
        };
        let joined = rest.iter().fold(first, |a, &b| self.apply(Operation::Binary(op, [false; 2]), width, vec![a, b]));
        match name {
            "nand" | "nor" | "xnor" | "not" => self.apply(Operation::Unary(UnaryOp::Not), width, vec![joined]),
            _ => joined,
        }
    }

    fn inside(&mut self, subject: ExprId, set: &[ExprId]) -> NodeId {
        let value = self.expr(subject);
        self.matches_any(subject, value, set, BinaryOp::WildcardEqual)
    }

    /// Whether `value`, which is that of `subject`, matches one of `labels`. `op` compares it with a constant one.
    pub fn matches_any(&mut self, subject: ExprId, value: NodeId, labels: &[ExprId], op: BinaryOp) -> NodeId {
        let compare = |lowering: &mut Self, op, label: ExprId| {
            let signed = [subject, label].map(|each| lowering.type_of(each).is_signed);
            let fits = lowering.is_bits(subject) && lowering.width(label) == lowering.width(subject);
            let label = lowering.expr(label);
            let is_plain = op == BinaryOp::WildcardEqual && lowering.netlist.constant(label).is_none();
            let operation = Operation::Binary(if is_plain { BinaryOp::Equal } else { op }, signed);
            lowering.apply(if fits { operation } else { Operation::Opaque }, 1, vec![value, label])
        };
        let mut any = None;
        for &label in labels {
            let matches = match self.contents.expr(label).kind {
                ExprKind::ValueRange { low, high } => {
                    let [low, high] =
                        [(low, BinaryOp::GreaterOrEqual), (high, BinaryOp::LessOrEqual)].map(|(end, op)| match end {
                            Some(end) => compare(self, op, end),
                            None => self.constant(operators::of_truth(Some(true))),
                        });
                    self.logical(BinaryOp::LogicalAnd, low, high)
                }
                _ => compare(self, op, label),
            };
            any = Some(any.map_or(matches, |earlier| self.logical(BinaryOp::LogicalOr, earlier, matches)));
        }
        any.unwrap_or_else(|| self.constant(operators::of_truth(Some(false))))
    }

    /// `++` or `--`. Its own value is left unknown.
    fn step(&mut self, op: UnaryOp, operand: ExprId) -> NodeId {
        let (old, width) = (self.expr(operand), self.width(operand));
        let new = self.apply(Operation::Unary(op), width, vec![old]);
        self.store(operand, new, true, Delay::None);
        self.apply(Operation::Opaque, width, vec![old])
    }

    /// The result of a function or task, and all that it writes, depend on all that it reads.
    fn call(&mut self, function: FunctionId, arguments: &[ExprId], width: u64) -> NodeId {
        let contents = self.contents;
        let called = &contents.functions[function as usize];
        let all_but = |direction| {
            let paired = arguments.iter().zip(&called.arguments);
            Vec::from_iter(
                paired.filter(|&(_, &formal)| contents.var(formal).port != Some(direction)).map(|pair| *pair.0),
            )
        };
        let inside = self.functions.entry(function).or_insert_with(|| {
            let mut accesses = contents.accesses_within(&[], &[called.body]);
            let is_local = |name| matches!(contents.expr(name).kind, ExprKind::Var(var) if contents.var(var).kind == VarKind::Local);
            accesses.retain(|access| !is_local(contents.name_within(access.expr)));
            accesses
        });
        let (inside, given) = (inside.clone(), self.exprs(&all_but(Direction::Output)));
        let result = self.depend_on(given, &inside, width);
        self.store_opaque(&all_but(Direction::Input), result);
        result
    }

    pub fn unsupported(&mut self, reads: &[ExprId], writes: &[ExprId], width: u64) -> NodeId {
        let operands = self.exprs(reads);
        let result = self.apply(Operation::Opaque, width, operands);
        self.store_opaque(writes, result);
        result
    }

    /// Stands for expressions and statements that are not looked into.
    pub fn summarise(&mut self, exprs: &[ExprId], statements: &[StatementId], width: u64) -> NodeId {
        let accesses = self.contents.accesses_within(exprs, statements);
        self.depend_on(Vec::new(), &accesses, width)
    }

    /// A value that depends on `operands` and on the variables that `accesses` read. Those that they write may take it.
    fn depend_on(&mut self, mut operands: Vec<NodeId>, accesses: &[Access], width: u64) -> NodeId {
        let mut written = Vec::new();
        for access in accesses {
            match self.reference(self.contents.name_within(access.expr)) {
                Some(whole) if access.is_write => written.push(whole),
                Some(whole) => operands.push(self.read(whole)),
                None => {}
            }
        }
        let result = self.apply(Operation::Opaque, width, operands);
        written.into_iter().for_each(|target| self.may_write(target, result));
        result
    }

    /// The value of a parameter, or of the index of a loop that is being unrolled.
    fn fixed_value(&mut self, name: ExprId) -> Option<NodeId> {
        let (model, variable) = (self.netlist.model, self.named(name)?);
        if let Some(&known) = self.fixed.get(&variable) {
            return Some(known);
        }
        let value = model.parameter_value(variable).filter(|_| self.is_bits(name))?;
        let node = self.constant(value.clone());
        self.fixed.insert(variable, node);
        Some(node)
    }

    /// Returns `None` unless `id` is a signal, with or without selects.
    pub fn reference(&mut self, id: ExprId) -> Option<Reference> {
        let (model, variable) = (self.netlist.model, self.named(self.contents.name_within(id))?);
        if model.var(variable).is_constant() || self.fixed.contains_key(&variable) {
            return None;
        }
        let mut reference = Reference::whole(model, variable);
        let mut selects: Vec<_> =
            std::iter::successors(Some(id), |&outer| self.contents.selected_from(outer)).collect();
        selects.pop();
        for &select in selects.iter().rev() {
            let (position, width) = (self.selected_position(select), self.width(select));
            reference = match (reference.position, self.netlist.number(position)) {
                (None, Some(low)) => {
                    Reference { within: reference.within.inner(low..low + width), position: None, width }
                }
                (None, None) => Reference { position: Some(position), width, ..reference },
                (Some(outer), _) => {
                    let add = Operation::Binary(BinaryOp::Add, [false; 2]);
                    Reference {
                        position: Some(self.apply(add, POSITION_WIDTH, vec![outer, position])),
                        width,
                        ..reference
                    }
                }
            };
        }
        Some(reference)
    }

    /// The number of the lowest bit that an element, a slice or a member takes from what it is selected from.
    fn selected_position(&mut self, select: ExprId) -> NodeId {
        let (model, kind) = (self.netlist.model, &self.contents.expr(select).kind);
        let operands = kind.operands();
        let (mut outer, width) = (self.type_of(operands[0]), self.type_of(select).width);
        while let TypeShape::Enum { base, .. } = outer.shape {
            outer = model.ty(base);
        }
        let (element_width, right, rises) = match outer.shape {
            TypeShape::Array { element, left, right, .. } => (model.ty(element).width, right.into(), left < right),
            _ => (1, 0, false),
        };
        let others = (width / element_width.max(1)) as i64 - 1;
        let (index, origin) = match (kind, &outer.shape) {
            (&ExprKind::Member { field, .. }, TypeShape::Struct { fields, .. }) if width > 0 => {
                return self.position(fields[field as usize].low);
            }
            (&ExprKind::Slice { kind: SliceKind::Upwards, left, .. }, _) => {
                (left, right - if rises { others } else { 0 })
            }
            (&ExprKind::Slice { kind: SliceKind::Downwards, left, .. }, _) => {
                (left, right + if rises { 0 } else { others })
            }
            _ => (operands[operands.len() - 1], right),
        };
        let Some(highest) = outer.width.checked_sub(width).filter(|_| width > 0 && operands.len() > 1) else {
            let indices = self.exprs(&operands[1..]);
            return self.apply(Operation::Opaque, POSITION_WIDTH, indices);
        };
        let step = if rises { -(element_width as i64) } else { element_width as i64 };
        let position = Operation::Position { is_signed: self.type_of(index).is_signed, origin, step, highest };
        let index = self.expr(index);
        self.apply(position, POSITION_WIDTH, vec![index])
    }

    fn read(&mut self, reference: Reference) -> NodeId {
        let variable = reference.within.variable;
        let is_trigger = self.triggers.iter().any(|trigger| trigger.overlap(reference.within).is_some());
        self.read_triggers.extend(is_trigger.then_some(reference.within));
        let is_sampled = self.edges.is_some() && !is_trigger && !self.temporaries.contains_key(&variable);
        let when = if is_sampled { ReadTime::Before } else { ReadTime::Now };
        let node = self.push(reference.width, NodeKind::Read(reference, when));
        if let Some(temporary) = self.temporaries.get_mut(&variable) {
            temporary.reads.push(node);
        }
        node
    }
}
