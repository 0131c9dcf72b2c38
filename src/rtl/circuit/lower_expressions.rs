//! Compiles expressions into nodes. A constant select becomes an address, and an operand that parameters turn off is dropped.

use std::collections::hash_map::Entry;
use std::ops::Range;

use super::logic::SelectStep;
use super::lower_statements::{Lowerer, MAX_DEPTH};
use super::sites::SiteRole;
use super::{Bits, Evaluator, Node, NodeId, Op, Picked, Select, SelectBase, Store};
use crate::rtl::eval::{self, Indexing, MAX_VALUE_BITS};
use crate::rtl::model::{
    BinaryOp, ExprId, ExprKind, SliceKind, Span, Type, TypeShape, UnaryOp, VarId, VarKind, Variable,
};

impl<'a> Lowerer<'a, '_> {
    pub fn node(&mut self, node: Node) -> NodeId {
        self.circuit.logic.add_node(node)
    }

    fn type_of(&self, id: ExprId) -> &'a Type {
        self.circuit.model.ty(self.contents.expr(id).ty)
    }

    fn width_of(&self, node: NodeId) -> u32 {
        self.circuit.logic.node(node).width
    }

    pub fn resized(&mut self, operand: NodeId, width: u32) -> NodeId {
        let Node { width: own, is_signed, .. } = *self.circuit.logic.node(operand);
        let op = Op::Resize { operand, extends_sign: is_signed, is_two_state: false };
        if own == width { operand } else { self.node(Node { op, width, is_signed }) }
    }

    pub fn name(&mut self, bits: Option<Range<u64>>) -> NodeId {
        self.node(match bits.filter(|bits| bits.end - bits.start <= MAX_VALUE_BITS) {
            Some(bits) => Node::new(Op::Read(bits.start), (bits.end - bits.start) as u32),
            None => Node::new(Op::Unsupported, 1),
        })
    }

    pub fn variable(&mut self, var: VarId) -> NodeId {
        let variable = Variable { instance: self.instance, var };
        let bits = self.storage(variable);
        let node = self.name(bits);
        self.circuit.logic.nodes[node as usize].is_signed = self.circuit.model.type_of(variable).is_signed;
        node
    }

    /// Each call has its own copy of its function's variables.
    fn storage(&mut self, variable: Variable) -> Option<Range<u64>> {
        let is_local = self.circuit.model.var(variable).kind == VarKind::Local;
        let Some(call) = self.inlined.last_mut().filter(|_| is_local) else { return self.circuit.net(variable) };
        Some(match call.locals.entry(variable.var) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(self.circuit.new_net(variable, true)?).clone(),
        })
    }

    /// Works on a node that reads no signal. The parameters in it can then no longer be edited.
    fn fold<T>(&mut self, node: NodeId, work: impl FnOnce(&Evaluator) -> T) -> Option<T> {
        let (circuit, mut pending, mut named) = (&mut *self.circuit, vec![node], Vec::new());
        while let Some(id) = pending.pop() {
            let node = circuit.logic.node(id);
            if node.stored_bits().is_some() || matches!(node.op, Op::Unsupported) {
                return None;
            }
            named.extend(circuit.sites.named_constants.get(&id).map(|&constant| circuit.model.var(constant).at));
            pending.extend(node.operands());
        }
        circuit.sites.folded_constants.extend(named);
        Some(work(&Evaluator { model: circuit.model, logic: &circuit.logic, store: &Store::default() }))
    }

    /// The truth of a node that reads no signal, as one bit.
    pub fn folded(&mut self, node: NodeId) -> Option<Bits> {
        self.fold(node, |values| Bits::of_truth(values.truth(node)))
    }

    pub fn expr(&mut self, id: ExprId) -> NodeId {
        let (expr, ty) = (self.contents.expr(id), self.type_of(id));
        let is_conversion = matches!(expr.kind, ExprKind::Convert { .. });
        let outer = self.outer_span;
        self.outer_span = if is_conversion { outer } else { expr.span };
        self.depth += 1;
        self.is_usable &= self.depth < MAX_DEPTH;
        let is_plain = !matches!(ty.shape, TypeShape::Real) && ty.width <= MAX_VALUE_BITS && self.is_usable;
        let lowered = is_plain.then(|| stacker::maybe_grow(256 << 10, 4 << 20, || self.plain_expr(id))).flatten();
        (self.depth, self.outer_span) = (self.depth - 1, outer);
        let node = match lowered {
            Some(node) if ty.width == 0 || u64::from(self.width_of(node)) == ty.width => node,
            _ => self.node(Node::new(Op::Unsupported, ty.width.clamp(1, MAX_VALUE_BITS) as u32)),
        };
        self.circuit.logic.nodes[node as usize].is_signed = ty.is_signed;
        if self.circuit.sites.of_node(node).is_none() {
            let role = match expr.span {
                span if span.end == 0 || span == outer => SiteRole::HiddenExpression(id),
                _ if is_conversion => SiteRole::Conversion,
                _ => SiteRole::Expression,
            };
            self.circuit.sites.note_node(node, expr.at, expr.span, role);
        }
        node
    }

    fn plain_expr(&mut self, id: ExprId) -> Option<NodeId> {
        let (ty, model) = (self.type_of(id), self.circuit.model);
        let mut width = ty.width as u32;
        let op = match self.contents.expr(id).kind {
            ExprKind::Constant(ref value) => return (value.width() > 0).then(|| self.node(Node::constant(value))),
            ExprKind::Var(_) | ExprKind::Outer { .. } => {
                let variable = model.variable(self.instance, id)?;
                if !model.var(variable).is_constant() {
                    let bits = self.storage(variable);
                    return Some(self.name(bits));
                }
                let node = self.node(Node::constant(model.parameter_value(variable).filter(|it| it.width() > 0)?));
                self.circuit.sites.named_constants.insert(node, variable);
                return Some(node);
            }
            ExprKind::Element { .. } | ExprKind::Slice { .. } | ExprKind::Member { .. } => return self.select(id),
            ExprKind::Unary(op, operand) if !op.is_assignment() => Op::Unary(op, self.expr(operand)),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right),
            ExprKind::Conditional { condition, then, otherwise } => {
                let condition = self.expr(condition);
                match self.folded(condition).and_then(Bits::truth) {
                    Some(is_true) => return Some(self.expr(if is_true { then } else { otherwise })),
                    None => Op::Choice { condition, then: self.expr(then), otherwise: self.expr(otherwise) },
                }
            }
            ExprKind::Concat(ref parts) => Op::Concat(parts.iter().map(|&part| self.expr(part)).collect()),
            ExprKind::Stream { ref parts, .. } => {
                let parts: Vec<_> = parts.iter().map(|&part| self.expr(part)).collect();
                width = parts.iter().map(|&part| self.width_of(part)).sum();
                Op::Builtin((self.instance, id, parts).into())
            }
            ExprKind::Replicate(operand) => Op::Replicate(self.expr(operand)),
            ExprKind::Convert { operand, extends_sign } => return self.conversion(operand, ty, extends_sign),
            ExprKind::Inside { subject, ref set } => {
                let subject = self.expr(subject);
                let tests: Vec<_> = set.iter().map(|&member| self.is_inside(subject, member)).collect();
                Op::Unary(UnaryOp::ReduceOr, self.node(Node::new(Op::Concat(tests.into()), set.len() as u32)))
            }
            ExprKind::Call { function, ref arguments } => {
                return self.call(function, arguments).map(|it| self.node(it));
            }
            ExprKind::Builtin { ref name, ref arguments } => match (name.as_str(), &arguments[..]) {
                ("$signed" | "$unsigned", &[operand]) => {
                    Op::Resize { operand: self.expr(operand), extends_sign: false, is_two_state: false }
                }
                _ if eval::is_builtin(name) => {
                    Op::Builtin((self.instance, id, arguments.iter().map(|&each| self.expr(each)).collect()).into())
                }
                _ => return None,
            },
            _ => return None,
        };
        (width > 0).then(|| self.node(Node::new(op, width)))
    }

    fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Op {
        let (is_logical, deciding) =
            (matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr), op == BinaryOp::LogicalOr);
        let mut operands = [0; 2];
        for (node, expr) in operands.iter_mut().zip([left, right]) {
            *node = self.expr(expr);
            if is_logical && self.folded(*node).and_then(Bits::truth) == Some(deciding) {
                return Op::Unary(UnaryOp::ReduceOr, *node);
            }
        }
        Op::Binary(op, operands[0], operands[1])
    }

    fn conversion(&mut self, operand: ExprId, to: &Type, extends_sign: bool) -> Option<NodeId> {
        let (from, node) = (self.type_of(operand), self.expr(operand));
        let (width, is_two_state) = (to.width as u32, from.is_four_state && !to.is_four_state);
        if width == 0 || from.width == 0 && self.width_of(node) != width {
            return None;
        }
        let resized = Node::new(Op::Resize { operand: node, extends_sign, is_two_state }, width);
        if self.circuit.logic.node(node).is_constant() {
            // The constant takes the new width, so that an edit can give it a value that its literal has no room for.
            let resized = self.node(resized);
            let values = Evaluator { model: self.circuit.model, logic: &self.circuit.logic, store: &Store::default() };
            self.circuit.logic.nodes[node as usize] = Node::constant(&values.vector(resized));
            return Some(node);
        }
        let changes_nothing = self.width_of(node) == width && !is_two_state && from.is_signed == to.is_signed;
        Some(if changes_nothing { node } else { self.node(resized) })
    }

    /// One bit that tells whether `subject` is a member of a set, or within a range of it.
    pub fn is_inside(&mut self, subject: NodeId, member: ExprId) -> NodeId {
        let compare = |lowerer: &mut Self, op, other: Option<ExprId>| {
            let op = match other {
                None => Op::Constant(Bits::known(1)),
                Some(other) if !lowerer.type_of(other).is_packed() => {
                    let (node, expr) = (lowerer.node(Node::new(Op::Unsupported, 1)), lowerer.contents.expr(other));
                    lowerer.circuit.sites.note_node(node, expr.at, expr.span, SiteRole::Expression);
                    return node;
                }
                Some(other) => {
                    let other = lowerer.expr(other);
                    Op::Binary(op, subject, lowerer.resized(other, lowerer.width_of(subject)))
                }
            };
            lowerer.node(Node::new(op, 1))
        };
        let ExprKind::ValueRange { low, high } = self.contents.expr(member).kind else {
            return compare(self, BinaryOp::WildcardEqual, Some(member));
        };
        let bounds = [compare(self, BinaryOp::GreaterOrEqual, low), compare(self, BinaryOp::LessOrEqual, high)];
        self.node(Node::new(Op::Binary(BinaryOp::LogicalAnd, bounds[0], bounds[1]), 1))
    }

    fn select(&mut self, id: ExprId) -> Option<NodeId> {
        let (contents, model, width) = (self.contents, self.circuit.model, self.type_of(id).width as u32);
        let mut chain: Vec<_> = std::iter::successors(Some(id), |&outer| contents.selected_from(outer)).collect();
        let name = chain.pop()?;
        let base = match model.variable(self.instance, name).filter(|&variable| !model.var(variable).is_constant()) {
            Some(variable) => SelectBase::Stored(self.storage(variable)?),
            None => SelectBase::Value(self.expr(name)),
        };
        let (mut select, mut outer, mut stride) = (Select { base, steps: Vec::new() }, self.type_of(name), None);
        for &each in chain.iter().rev() {
            let mut ty = self.type_of(each);
            let mut step = SelectStep { index: None, offset: 0, width: ty.width };
            stride = None;
            let (index, kind, other_end) = match contents.expr(each).kind {
                ExprKind::Element { index, .. } => (Some(index), SliceKind::Upwards, None),
                ExprKind::Slice { kind, left, right, .. } => {
                    (Some(left), kind, (kind == SliceKind::Range).then_some(right))
                }
                ExprKind::Member { field, .. } => {
                    step.offset = eval::field_offset(model, outer, field)?;
                    (None, SliceKind::Range, None)
                }
                _ => return None,
            };
            if let Some(index) = index {
                let (indexing, node) = (Indexing::new(model, outer, kind, ty.width), self.expr(index));
                match self.fold(node, |values| values.integer(node)).flatten() {
                    Some(number) => {
                        step.offset = indexing.offset(number);
                        let ends = [Some(index), other_end]
                            .map(|end| end.map_or(Span::default(), |end| contents.expr(end).span));
                        stride = Some((indexing.step(), ends));
                    }
                    None => step.index = Some((node, indexing)),
                }
            }
            // slang gives an element of a signed array the range `[n:0]`, whatever the declaration says.
            if let (ExprKind::Element { .. }, &TypeShape::Array { element, .. }) =
                (&contents.expr(each).kind, &outer.shape)
            {
                ty = model.ty(element);
            }
            outer = ty;
            select.steps.push(step);
        }
        let values = Evaluator { model, logic: &self.circuit.logic, store: &Store::default() };
        let is_fixed = matches!(select.base, SelectBase::Stored(_)) && select.indices().next().is_none();
        let op = match is_fixed.then(|| values.picked(&select)).flatten() {
            Some(Picked { bits, .. }) if bits.end - bits.start == u64::from(width) => Op::Read(bits.start),
            _ => Op::Select(select.into()),
        };
        let node = (width > 0).then(|| self.node(Node::new(op, width)))?;
        self.circuit.sites.strides.extend(stride.map(|stride| (node, stride)));
        Some(node)
    }
}
