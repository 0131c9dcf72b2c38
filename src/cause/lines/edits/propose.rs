//! Lists the edits of a statement, each with how common a fault it would undo.

use super::apply::blocking_assignments;
use super::choices::{Scopes, Weighted, named_constants, numbers};
use super::{BlockEdit, Constant, Edit, ExpressionEdit, StatementEdit, Term};
use crate::cause::lines::slice::{Evidence, Hold, Sighting};
use crate::rtl::circuit::{Action, Bits, BlockId, BlockKind, Circuit, NetIndex, NodeId, Op, ones};
use crate::rtl::model::{BinaryOp, TriggerEdge, TypeShape, UnaryOp};
use crate::wave::{is_reset_name, reset_level};

const MOST_NAMES: usize = 24;
const MOST_TERMS: usize = 48;

pub struct Proposer<'a> {
    circuit: &'a Circuit<'a>,
    evidence: &'a Evidence,
    pub scopes: Scopes,
    /// The expected values, and the bits in which they differ from the actual ones.
    expected: Vec<(u64, u64)>,
}

/// The operators that take the same operands and give the same width, those most often confused first.
fn rivals(op: BinaryOp) -> &'static [BinaryOp] {
    use BinaryOp::*;
    match op {
        Add => &[Subtract, Or, Xor, Multiply],
        Subtract => &[Add, Xor],
        Multiply => &[Add, Divide],
        Divide => &[Modulo, Multiply],
        Modulo => &[Divide],
        And => &[Or, Xor],
        Or => &[And, Xor, Add],
        Xor => &[Or, And, Xnor, Add],
        Xnor => &[Xor],
        Equal => &[NotEqual, GreaterOrEqual, LessOrEqual],
        NotEqual => &[Equal, Less, Greater],
        CaseEqual => &[CaseNotEqual],
        CaseNotEqual => &[CaseEqual],
        Less => &[LessOrEqual, Greater, NotEqual, GreaterOrEqual],
        LessOrEqual => &[Less, GreaterOrEqual, Equal, Greater],
        Greater => &[GreaterOrEqual, Less, NotEqual, LessOrEqual],
        GreaterOrEqual => &[Greater, LessOrEqual, Equal, Less],
        LogicalAnd => &[LogicalOr],
        LogicalOr => &[LogicalAnd],
        ShiftLeft | ArithmeticShiftLeft => &[ShiftRight],
        ShiftRight => &[ShiftLeft, ArithmeticShiftRight],
        ArithmeticShiftRight => &[ShiftRight, ShiftLeft],
        _ => &[],
    }
}

/// Gives each choice its share of `weight`.
fn shared<T, E>(weight: f32, choices: Weighted<T>, edit: impl Fn(T) -> E) -> impl Iterator<Item = (E, f32)> {
    choices.into_iter().map(move |(choice, share)| (edit(choice), weight * share))
}

impl<'a> Proposer<'a> {
    pub fn new(circuit: &'a Circuit<'a>, evidence: &'a Evidence, expected: Vec<(u64, u64)>) -> Proposer<'a> {
        Proposer { circuit, evidence, scopes: Scopes::of(circuit), expected }
    }

    /// Only another value of the same enum can take its place.
    fn is_enum(&self, node: NodeId) -> bool {
        let (circuit, bits) = (self.circuit, self.circuit.logic.node(node).stored_bits());
        let whole = bits
            .filter(|bits| circuit.net_at(bits.start).bits == *bits)
            .map(|bits| circuit.net_at(bits.start).variable);
        let variable = whole.or(circuit.sites.named_constants.get(&node).copied());
        variable.is_some_and(|variable| matches!(circuit.model.type_of(variable).shape, TypeShape::Enum { .. }))
    }

    fn is_editable(&self, node: NodeId) -> bool {
        self.circuit.sites.of_node(node).is_some_and(|site| self.circuit.sites.site(site).is_editable())
    }

    /// Each edit comes with the node on whose line it is, if that is not the statement's own.
    pub fn of_statement(&self, sightings: &[Sighting]) -> Vec<(Edit, f32, Option<NodeId>)> {
        let (logic, id, block) = (&self.circuit.logic, sightings[0].action, sightings[0].probe.block);
        let (action, roots, mut found) = (logic.action(id), logic.roots(id), Vec::new());
        let mut nodes: Vec<_> = roots.iter().map(|&root| (root, None)).collect();
        while let Some((node, parent)) = nodes.pop() {
            nodes.extend(logic.node(node).operands().into_iter().map(|operand| (operand, Some(node))));
            let partners = self.partners(node, parent, action, sightings);
            if self.is_editable(node) {
                let is_enum = self.is_enum(node);
                let is_root = parent.is_none_or(|parent| roots.contains(&parent) && logic.unresized(parent) == node);
                for (edit, weight) in self.of_node(node, is_root, &partners, sightings) {
                    if is_enum
                        && !matches!(
                            edit,
                            ExpressionEdit::Name(_) | ExpressionEdit::Constant(Constant { name: Some(_), .. })
                        )
                    {
                        continue;
                    }
                    let edited = match (edit, logic.node(node).operands().as_slice()) {
                        (ExpressionEdit::Keep(kept), &[left, right]) => [right, left][kept],
                        (ExpressionEdit::Operator(_), &[_, right]) if logic.node(node).width > 1 => right,
                        _ => node,
                    };
                    found.push((
                        Edit::Expression(node, edit),
                        weight * self.naturalness(node, edit, action),
                        Some(edited),
                    ));
                }
            }
            found.extend(self.of_parameter(node, &partners).map(|(edit, weight)| (edit, weight, Some(node))));
        }
        for &target in action.targets().iter().filter(|&&target| self.is_editable(target)) {
            let edits = self.of_name(target, block).into_iter();
            found.extend(edits.map(|(edit, weight)| (Edit::Expression(target, edit), 0.3 * weight, None)));
        }
        if self.circuit.sites.of_action(id).is_some_and(|site| self.circuit.sites.site(site).is_editable()) {
            let edits = self.of_whole(action, block).into_iter();
            found.extend(edits.map(|(edit, weight)| {
                let second = matches!(edit, StatementEdit::Unchain).then(|| logic.roots(action.inner()[1])[0]);
                (Edit::Statement(id, edit), weight, second)
            }));
        }
        found
    }

    /// Nobody would have written a signal that nothing reads, or a register that is only ever assigned to itself.
    fn naturalness(&self, id: NodeId, edit: ExpressionEdit, action: &Action) -> f32 {
        let (circuit, logic) = (self.circuit, &self.circuit.logic);
        let (mut dropped, kept) = match edit {
            ExpressionEdit::Keep(position) => {
                (logic.node(id).operands().to_vec(), Some(logic.node(id).operands()[position]))
            }
            ExpressionEdit::Name(_) | ExpressionEdit::Constant(_) => (vec![id], None),
            _ => (Vec::new(), None),
        };
        dropped.retain(|&node| Some(node) != kept);
        let orphans = logic.reads_of(dropped).iter().any(|bits| circuit.net_at(bits.start).readers == 1);
        let result = match edit {
            ExpressionEdit::Name(net) => Some(circuit.nets[net as usize].bits.clone()),
            _ => kept.and_then(|kept| logic.node(logic.unresized(kept)).stored_bits()),
        };
        let is_idle = match *action {
            Action::Assign { ref targets, value, .. } => {
                logic.unresized(value) == id && result.is_some() && result == logic.node(targets[0]).stored_bits()
            }
            _ => false,
        };
        let is_reset = |bits: &std::ops::Range<u64>| is_reset_name(circuit.leaf_name(circuit.net_index(bits.start)));
        let tests_reset =
            matches!(*action, Action::If { condition, .. } if logic.reads_of([condition]).iter().all(is_reset));
        let penalties = [(orphans, 0.25), (is_idle, 0.3), (tests_reset, 0.3)];
        penalties.into_iter().filter(|penalty| penalty.0).map(|penalty| penalty.1).product()
    }

    fn of_whole(&self, action: &Action, block: BlockId) -> Weighted<StatementEdit> {
        let logic = &self.circuit.logic;
        match action {
            Action::Assign { targets, .. } => {
                let mut edits = vec![(StatementEdit::Delete, 0.25)];
                edits.extend((1..targets.len()).map(|next| (StatementEdit::SwapTargets(next - 1), 0.1)));
                if logic.block(block).kind == BlockKind::Clocked {
                    edits.extend(shared(
                        0.25,
                        self.terms(block, self.name_in(targets[0]), BinaryOp::LogicalAnd),
                        StatementEdit::Guard,
                    ));
                }
                edits
            }
            Action::If { arms, .. } if matches!(logic.action(arms[1]), Action::If { .. }) => {
                vec![(StatementEdit::Unchain, 0.15)]
            }
            _ => Vec::new(),
        }
    }

    /// The values that a node was compared with in the runs that led to the failure.
    fn partners(&self, node: NodeId, parent: Option<NodeId>, action: &Action, sightings: &[Sighting]) -> Vec<u64> {
        let other = match (parent.map(|parent| &self.circuit.logic.node(parent).op), action) {
            (Some(&Op::Binary(_, left, right)), _) => {
                if left == node {
                    right
                } else {
                    left
                }
            }
            (None, &Action::Case { subject, .. }) => subject,
            _ => return Vec::new(),
        };
        sightings.iter().filter_map(|sighting| Some(Bits::of_vector(sighting.value_of(other)?, 0).level)).collect()
    }

    fn hints(&self, old: Bits, partners: &[u64]) -> Vec<u64> {
        let from_partners = partners.iter().take(2).flat_map(|&value| [value, value.wrapping_add(1)]);
        from_partners.chain(self.expected.iter().flat_map(|&(value, wrong)| [value, old.level ^ wrong])).collect()
    }

    fn name_in(&self, node: NodeId) -> &str {
        let read = self.circuit.logic.node(node).stored_bits().or_else(|| self.circuit.logic.reads_of([node]).pop());
        read.map_or("", |bits| self.circuit.leaf_name(self.circuit.net_index(bits.start)))
    }

    /// `op` joins the term to a condition. A reset is left out at the level at which it would decide that for good.
    fn terms(&self, block: BlockId, like: &str, op: BinaryOp) -> Weighted<Term> {
        let nets = self.scopes.nets(self.circuit, block, 1, like, MOST_TERMS).into_iter();
        let terms =
            nets.flat_map(|(net, share)| [false, true].map(|is_inverted| (Term { net, is_inverted }, share / 2.0)));
        let is_tie_off = |term: &Term| {
            let name = self.circuit.leaf_name(term.net);
            is_reset_name(name) && (reset_level(name) == term.is_inverted) == (op == BinaryOp::LogicalOr)
        };
        terms.filter(|(term, _)| !is_tie_off(term)).collect()
    }

    fn of_name(&self, id: NodeId, block: BlockId) -> Weighted<ExpressionEdit> {
        let Op::Read(bit) = self.circuit.logic.node(id).op else { return Vec::new() };
        let (net, mut edits) = (self.circuit.net_at(bit), Vec::new());
        if !net.is_local && net.variable.instance == self.circuit.logic.block(block).instance {
            let nets = self.scopes.nets(self.circuit, block, net.width(), self.name_in(id), MOST_NAMES);
            edits.extend(shared(0.35, nets, ExpressionEdit::Name));
        }
        if self.circuit.sites.strides.contains_key(&id) {
            edits.extend([-1, 1].map(|amount| (ExpressionEdit::Move(amount), 0.25)));
        }
        edits
    }

    fn of_node(&self, id: NodeId, is_root: bool, partners: &[u64], sightings: &[Sighting]) -> Weighted<ExpressionEdit> {
        let (logic, block) = (&self.circuit.logic, sightings[0].probe.block);
        let (node, mut edits) = (logic.node(id), Vec::new());
        let tally = self.circuit.sites.of_node(id).map(|site| self.evidence.tallies[site as usize]).unwrap_or_default();
        // An operand that another one hid may still be the fault, if it is a constant that should have matched.
        if tally.most_suspicion() == 0.0 && !node.is_constant() {
            return edits;
        }
        match node.op {
            Op::Constant(old) => {
                if let Some(&name) = self.circuit.sites.named_constants.get(&id) {
                    let siblings = named_constants(self.circuit, logic.block(block).instance, name);
                    edits.extend(shared(0.8, siblings, ExpressionEdit::Constant));
                    edits.extend([-1, 1].map(|amount| (ExpressionEdit::Add(amount), 0.05)));
                } else {
                    edits.extend(shared(
                        1.0,
                        numbers(old, node.width, &self.hints(old, partners)),
                        ExpressionEdit::Constant,
                    ));
                }
                if is_root && matches!(logic.action(sightings[0].action), Action::Assign { .. }) {
                    let target = self.name_in(logic.action(sightings[0].action).targets()[0]);
                    let nets = self.scopes.nets(self.circuit, block, node.width.into(), target, MOST_NAMES);
                    edits.extend(shared(0.3, nets, ExpressionEdit::Name));
                }
                return edits;
            }
            Op::Read(_) => edits.extend(self.of_name(id, block)),
            Op::Unary(op, operand) => {
                edits.push((ExpressionEdit::Keep(0), if logic.node(operand).width == node.width { 0.4 } else { 0.15 }));
                let reductions = [UnaryOp::ReduceAnd, UnaryOp::ReduceOr, UnaryOp::ReduceXor];
                let others = reductions.into_iter().filter(|&other| other != op && reductions.contains(&op));
                edits.extend(others.map(|other| (ExpressionEdit::Reduction(other), 0.2)));
            }
            Op::Binary(op, left, right) => {
                use BinaryOp::*;
                edits.extend(
                    (1u8..)
                        .zip(rivals(op))
                        .map(|(rank, &rival)| (ExpressionEdit::Operator(rival), 0.33 / f32::from(rank * rank))),
                );
                let is_ordering = matches!(op, Less | LessOrEqual | Greater | GreaterOrEqual);
                let is_shift = matches!(op, ShiftLeft | ShiftRight | ArithmeticShiftLeft | ArithmeticShiftRight);
                if !is_ordering && !matches!(op, Equal | NotEqual | CaseEqual | CaseNotEqual) {
                    edits.extend((0..if is_shift { 1 } else { 2 }).map(|kept| (ExpressionEdit::Keep(kept), 0.45)));
                }
                if matches!(op, Subtract | Divide | Modulo) {
                    edits.push((ExpressionEdit::Swap(0), 0.2));
                }
                let is_plain = |operand| logic.unresized(operand) == operand || logic.node(operand).is_signed;
                if is_ordering && is_plain(left) && is_plain(right) || op == ShiftRight && is_root && is_plain(left) {
                    edits.push((ExpressionEdit::Sign, 0.2));
                }
            }
            Op::Choice { .. } => {
                edits.extend([
                    (ExpressionEdit::Keep(1), 0.2),
                    (ExpressionEdit::Keep(2), 0.2),
                    (ExpressionEdit::Swap(1), 0.2),
                ]);
            }
            Op::Concat(ref parts) => {
                edits.extend((1..parts.len().min(16)).map(|next| (ExpressionEdit::Swap(next - 1), 0.15)))
            }
            Op::Resize { operand, .. } if is_root && logic.node(operand).width < node.width => {
                return vec![(ExpressionEdit::Sign, 0.3)];
            }
            Op::Resize { .. } | Op::WideConstant(_) | Op::Unsupported => return edits,
            _ => {}
        }
        let is_inverse = matches!(
            node.op,
            Op::Unary(UnaryOp::Not | UnaryOp::LogicalNot, _) | Op::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..)
        );
        if !is_inverse && (is_root || node.width == 1 || matches!(node.op, Op::Read(_))) {
            edits.push((ExpressionEdit::Invert, if node.width == 1 { 0.18 } else { 0.06 }));
        }
        if (2..=64).contains(&node.width) && (is_root || !partners.is_empty()) {
            edits.extend([-1, 1].map(|amount| (ExpressionEdit::Add(amount), 0.08)));
        }
        if is_root && node.width <= 64 {
            edits.extend(
                [0, ones(node.width.into())].map(|level| (ExpressionEdit::Constant(Constant::number(level)), 0.04)),
            );
        }
        if is_root && node.width == 1 {
            // A term with `&&` can only turn a 1 into a 0, and one with `||` the reverse.
            for (op, class) in [(BinaryOp::LogicalAnd, 1), (BinaryOp::LogicalOr, 0)] {
                if tally.suspicion.iter().skip(class).step_by(2).any(|&suspicion| suspicion > 0.0) {
                    let weight = if op == BinaryOp::LogicalAnd { 1.0 } else { 0.6 };
                    edits.extend(shared(weight, self.terms(block, self.name_in(id), op), |term| {
                        ExpressionEdit::Join(op, term)
                    }));
                }
            }
        }
        edits
    }

    fn of_parameter(&self, id: NodeId, partners: &[u64]) -> impl Iterator<Item = (Edit, f32)> {
        let (sites, model) = (&self.circuit.sites, self.circuit.model);
        let named =
            sites.named_constants.get(&id).filter(|&&name| !sites.folded_constants.contains(&model.var(name).at));
        let value = named.and_then(|&name| model.parameter_value(name)).filter(|value| value.width() <= 64);
        let values = value.map(|value| (Bits::of_vector(value, 0), value.width()));
        let values = values.map(|(old, width)| numbers(old, width, &self.hints(old, partners))).unwrap_or_default();
        shared(1.5, values, move |constant| Edit::Parameter(id, constant.value))
    }

    pub fn of_hold(&self, hold: &Hold, net: NetIndex, is_reset: bool) -> Weighted<Edit> {
        let (own, Sighting { action, arm, .. }) = (&self.circuit.nets[net as usize], &hold.sighting);
        if own.bits != hold.bits
            || own.is_local
            || own.variable.instance != self.circuit.logic.block(hold.sighting.probe.block).instance
        {
            return Vec::new();
        }
        let mask = ones(own.width());
        let mut values = vec![(Constant::number(0), if is_reset { 6.0 } else { 2.0 }), (Constant::number(1), 1.5)];
        values.extend((mask > 1).then_some((Constant::number(mask), 0.5)));
        let expected = self.expected.iter().map(|&(value, _)| value).filter(|&value| 1 < value && value < mask);
        values.extend(expected.map(|value| (Constant::number(value), 0.1)));
        if own.width() > 1 && own.width() < 32 {
            let named = named_constants(self.circuit, own.variable.instance, own.variable).into_iter();
            values.extend(named.map(|(constant, share)| (constant, 3.0 * share)));
        }
        if matches!(self.circuit.model.type_of(own.variable).shape, TypeShape::Enum { .. }) {
            // A number would not compile.
            let named = named_constants(self.circuit, own.variable.instance, own.variable).into_iter();
            values = named
                .map(|(constant, share)| (constant, if constant.value.level == 0 { 1.0 + share } else { share }))
                .collect();
        }
        let insertion = |value| Edit::Statement(*action, StatementEdit::Insert { arm: *arm, net, value });
        shared(if is_reset { 1.0 } else { 0.2 }, super::choices::likeliest(values, 16), insertion).collect()
    }

    pub fn of_block(&self, id: BlockId) -> Weighted<Edit> {
        let (circuit, block, mut edits) = (self.circuit, self.circuit.logic.block(id), Vec::new());
        let listed = circuit.logic.trigger_reads(id);
        let mut reads = circuit.logic.reads_within(block.body);
        reads.retain(|read| !listed.iter().any(|own| own.start <= read.start && read.end <= own.end));
        match (block.kind, &block.triggers[..]) {
            (BlockKind::Listed, triggers) => {
                let is_own = |read: &std::ops::Range<u64>| {
                    circuit.wiring.writers[circuit.net_index(read.start) as usize] == [id]
                };
                edits.extend(reads.iter().any(|read| !is_own(read)).then_some((BlockEdit::AnyInput, 6.0)));
                if triggers.len() == 1 && circuit.logic.node(triggers[0].signal).width == 1 {
                    edits.extend([
                        (BlockEdit::Edge(0, TriggerEdge::Rising), 6.0),
                        (BlockEdit::Edge(0, TriggerEdge::Falling), 0.5),
                    ]);
                }
            }
            (BlockKind::Clocked, triggers) => {
                for (position, trigger) in triggers.iter().enumerate() {
                    let is_odd = position == 0 && trigger.edge != TriggerEdge::Rising;
                    let other =
                        if trigger.edge == TriggerEdge::Rising { TriggerEdge::Falling } else { TriggerEdge::Rising };
                    edits.push((BlockEdit::Edge(position, other), if is_odd { 5.0 } else { 0.05 }));
                }
                edits.extend((triggers.len() == 2).then_some((BlockEdit::DropEdge(1), 0.1)));
                let nets = reads.iter().map(|read| circuit.net_index(read.start));
                let mut resets = nets
                    .filter(|&net| circuit.nets[net as usize].width() == 1 && is_reset_name(circuit.leaf_name(net)));
                if let Some(reset) = resets.next().filter(|_| triggers.len() == 1) {
                    edits.extend(
                        [TriggerEdge::Rising, TriggerEdge::Falling].map(|edge| (BlockEdit::AddEdge(edge, reset), 1.0)),
                    );
                }
                edits.extend((!blocking_assignments(circuit, id).is_empty()).then_some((BlockEdit::NonBlocking, 4.0)));
            }
            _ => {}
        }
        edits.into_iter().map(|(edit, weight)| (Edit::Block(id, edit), weight)).collect()
    }
}
