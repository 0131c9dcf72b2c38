//! Makes an edit in a copy of a circuit's logic, and takes it back.

use super::choices::Scopes;
use super::{BlockEdit, Edit, ExpressionEdit, StatementEdit, Term};
use crate::base::vector::Vector;
use crate::rtl::circuit::{
    Action, ActionId, Block, BlockId, BlockKind, Circuit, EdgeTrigger, Logic, NetIndex, Node, NodeId, Op, ones,
};
use crate::rtl::model::{BinaryOp, UnaryOp};

/// The logic with one edit in it. Dropping this takes the edit back.
pub struct Patch<'a> {
    circuit: &'a Circuit<'a>,
    scopes: &'a Scopes,
    pub logic: &'a mut Logic,
    nodes: Vec<NodeId>,
    actions: Vec<ActionId>,
    blocks: Vec<BlockId>,
}

impl Drop for Patch<'_> {
    fn drop(&mut self) {
        let (own, original) = (&mut *self.logic, &self.circuit.logic);
        own.nodes.truncate(original.nodes.len());
        own.actions.truncate(original.actions.len());
        own.added_reads.clear();
        self.nodes.iter().for_each(|&id| own.nodes[id as usize] = original.node(id).clone());
        self.actions.iter().for_each(|&id| own.actions[id as usize] = original.action(id).clone());
        self.blocks.iter().for_each(|&id| own.blocks[id as usize] = original.block(id).clone());
    }
}

impl<'a> Patch<'a> {
    /// `logic` is an unedited copy of the circuit's.
    pub fn new(circuit: &'a Circuit<'a>, scopes: &'a Scopes, logic: &'a mut Logic, edit: Edit) -> Patch<'a> {
        let mut patch = Patch { circuit, scopes, logic, nodes: Vec::new(), actions: Vec::new(), blocks: Vec::new() };
        let (sites, wiring) = (&circuit.sites, &circuit.wiring);
        let copies = |site: Option<u32>| site.map_or(&[][..], |site| &sites.site(site).copies).iter().copied();
        match edit {
            Edit::Expression(described, edit) => {
                for id in copies(sites.of_node(described)) {
                    let block = wiring.action_of[id as usize].and_then(|action| wiring.block_of[action as usize]);
                    if let Some(node) = block.and_then(|block| patch.edited_node(id, block, edit)) {
                        patch.set_node(id, node);
                    }
                }
            }
            Edit::Statement(described, edit) => {
                for id in copies(sites.of_action(described)) {
                    if let Some(action) =
                        wiring.block_of[id as usize].and_then(|block| patch.edited_action(id, block, edit))
                    {
                        patch.set_action(id, action);
                    }
                }
            }
            Edit::Block(described, edit) => {
                let at = circuit.logic.block(described).at;
                for (id, block) in (0..).zip(&circuit.logic.blocks).filter(|(_, block)| block.at == at) {
                    if let Some(block) = patch.edited_block(id, block.clone(), edit) {
                        patch.logic.blocks[id as usize] = block;
                        patch.blocks.push(id);
                    }
                }
            }
            Edit::Parameter(described, value) => {
                let declared = |node| {
                    sites.named_constants.get(&node).map(|&it| circuit.model.var(it)).map(|it| (it.at, &it.name))
                };
                for &id in sites.named_constants.keys().filter(|&&id| declared(id) == declared(described)) {
                    patch.set_node(id, constant_like(circuit.logic.node(id), value));
                }
            }
        }
        patch
    }

    fn set_node(&mut self, id: NodeId, node: Node) {
        self.logic.nodes[id as usize] = node;
        self.nodes.push(id);
    }

    fn set_action(&mut self, id: ActionId, action: Action) {
        self.logic.actions[id as usize] = action;
        self.actions.push(id);
    }

    /// The first bit of the net that has this one's name where `block` is.
    fn read(&mut self, net: NetIndex, block: BlockId) -> Option<u64> {
        let net = self.scopes.counterpart(self.circuit, net, block)?;
        if matches!(self.logic.block(block).kind, BlockKind::Continuous | BlockKind::Combinational) {
            self.logic.added_reads.push((net, block));
        }
        Some(self.circuit.nets[net as usize].bits.start)
    }

    fn term(&mut self, term: Term, block: BlockId) -> Option<NodeId> {
        let read = Node::new(Op::Read(self.read(term.net, block)?), 1);
        let read = self.logic.add_node(read);
        Some(if term.is_inverted {
            self.logic.add_node(Node::new(Op::Unary(UnaryOp::LogicalNot, read), 1))
        } else {
            read
        })
    }

    fn edited_node(&mut self, id: NodeId, block: BlockId, edit: ExpressionEdit) -> Option<Node> {
        let old = self.circuit.logic.node(id);
        let mut operands = old.operands();
        let op = match (edit, &old.op) {
            (ExpressionEdit::Constant(constant), _) => return Some(constant_like(old, constant.value)),
            (ExpressionEdit::Name(net), _) => {
                let within =
                    old.stored_bits().map_or(0, |bits| bits.start - self.circuit.net_at(bits.start).bits.start);
                let start = self.read(net, block)?;
                (within + u64::from(old.width) <= self.circuit.net_at(start).width())
                    .then_some(Op::Read(start + within))?
            }
            (ExpressionEdit::Operator(op), &Op::Binary(_, left, right)) => Op::Binary(op, left, right),
            (ExpressionEdit::Reduction(op), &Op::Unary(_, operand)) => Op::Unary(op, operand),
            (ExpressionEdit::Keep(position), _) => {
                let operand = *operands.get(position)?;
                let is_truth = old.width == 1 && self.logic.node(operand).width > 1;
                if is_truth {
                    Op::Unary(UnaryOp::ReduceOr, operand)
                } else {
                    Op::Resize { operand, extends_sign: false, is_two_state: false }
                }
            }
            (ExpressionEdit::Swap(position), op) if position + 1 < operands.len() => {
                operands.swap(position, position + 1);
                match *op {
                    Op::Binary(op, ..) => Op::Binary(op, operands[0], operands[1]),
                    Op::Choice { condition, .. } => Op::Choice { condition, then: operands[1], otherwise: operands[2] },
                    _ => Op::Concat(operands.into_iter().collect()),
                }
            }
            (ExpressionEdit::Invert, _) => Op::Unary(UnaryOp::Not, self.logic.add_node(old.clone())),
            (ExpressionEdit::Add(amount), _) => {
                let one = self.logic.add_node(Node::constant(&Vector::number(old.width, 1)));
                Op::Binary(
                    if amount < 0 { BinaryOp::Subtract } else { BinaryOp::Add },
                    self.logic.add_node(old.clone()),
                    one,
                )
            }
            (ExpressionEdit::Move(amount), &Op::Read(bit)) => {
                let (net, stride) = (self.circuit.net_index(bit), self.circuit.sites.strides.get(&id)?.0);
                let (moved, bits) =
                    (bit.checked_add_signed(stride * i64::from(amount))?, &self.circuit.nets[net as usize].bits);
                self.read(net, block);
                (bits.start <= moved && moved + u64::from(old.width) <= bits.end).then_some(Op::Read(moved))?
            }
            (ExpressionEdit::Sign, &Op::Resize { operand, extends_sign, is_two_state }) => {
                Op::Resize { operand, extends_sign: !extends_sign, is_two_state }
            }
            (ExpressionEdit::Sign, &Op::Binary(op, left, right)) => {
                let is_signed = !self.logic.node(left).is_signed;
                let [left, right] =
                    [left, right].map(|id| self.logic.add_node(Node { is_signed, ..self.logic.node(id).clone() }));
                Op::Binary(if op == BinaryOp::ShiftRight { BinaryOp::ArithmeticShiftRight } else { op }, left, right)
            }
            (ExpressionEdit::Join(op, term), _) => {
                Op::Binary(op, self.logic.add_node(old.clone()), self.term(term, block)?)
            }
            _ => return None,
        };
        Some(Node { op, ..*old })
    }

    fn edited_action(&mut self, id: ActionId, block: BlockId, edit: StatementEdit) -> Option<Action> {
        let mut action = self.circuit.logic.action(id).clone();
        match (edit, &mut action) {
            (StatementEdit::Delete, _) => action = Action::nothing(),
            (StatementEdit::Guard(term), _) => {
                let arms = [action, Action::nothing()].map(|arm| self.logic.add_action(arm));
                action = Action::If { condition: self.term(term, block)?, arms, can_leave: false };
            }
            (StatementEdit::SwapTargets(position), Action::Assign { targets, .. }) if position + 1 < targets.len() => {
                std::sync::Arc::make_mut(targets).swap(position, position + 1);
            }
            (StatementEdit::Unchain, Action::If { arms, .. }) => {
                let second = std::mem::replace(&mut arms[1], self.logic.add_action(Action::nothing()));
                action = Action::Sequence([self.logic.add_action(action), second].into());
            }
            (StatementEdit::Insert { arm, net, value }, Action::If { .. } | Action::Case { .. }) => {
                let net = self.scopes.counterpart(self.circuit, net, block)?;
                let bits = self.circuit.nets[net as usize].bits.clone();
                let target = Node::new(Op::Read(bits.start), (bits.end - bits.start) as u32);
                let (value, target) =
                    (self.logic.add_node(constant_like(&target, value.value)), self.logic.add_node(target));
                let (is_blocking, delay) = timing_of(self.circuit, block, net);
                let added =
                    self.logic.add_action(Action::Assign { targets: [target].into(), value, is_blocking, delay });
                let arm = match &mut action {
                    Action::If { arms, .. } => arms.get_mut(arm as usize)?,
                    Action::Case { arms, .. } => std::sync::Arc::make_mut(arms).get_mut(arm as usize)?,
                    _ => return None,
                };
                *arm = self.logic.add_action(Action::Sequence([*arm, added].into()));
            }
            _ => return None,
        }
        Some(action)
    }

    fn edited_block(&mut self, id: BlockId, mut block: Block, edit: BlockEdit) -> Option<Block> {
        let (circuit, mut triggers) = (self.circuit, block.triggers.to_vec());
        match edit {
            BlockEdit::Edge(position, edge) => {
                (triggers.get_mut(position)?.edge, block.kind) = (edge, BlockKind::Clocked)
            }
            BlockEdit::DropEdge(position) => triggers.truncate(position),
            BlockEdit::AddEdge(edge, net) => {
                let net = self.scopes.counterpart(circuit, net, id)?;
                let signal = self.logic.add_node(Node::new(Op::Read(circuit.nets[net as usize].bits.start), 1));
                triggers.push(EdgeTrigger { edge, signal, only_if: None });
                self.logic.added_reads.push((net, id));
            }
            BlockEdit::AnyInput => {
                let reads =
                    circuit.logic.reads_within(block.body).into_iter().map(|bits| (circuit.net_index(bits.start), id));
                self.logic.added_reads.extend(reads);
            }
            BlockEdit::NonBlocking => {
                for action in blocking_assignments(circuit, id) {
                    if let Action::Assign { targets, value, delay, .. } = circuit.logic.action(action).clone() {
                        self.set_action(action, Action::Assign { targets, value, is_blocking: false, delay });
                    }
                }
            }
        }
        Some(Block { triggers: triggers.into(), ..block })
    }
}

fn constant_like(node: &Node, value: crate::rtl::circuit::Bits) -> Node {
    let value = value.masked(ones(node.width.into())).to_vector(node.width.min(64));
    Node {
        is_signed: node.is_signed,
        ..Node::constant(&crate::rtl::eval::operators::resize(&value, node.width, false))
    }
}

/// Whether a block assigns a net at once, and with what delay.
pub(super) fn timing_of(circuit: &Circuit, block: BlockId, net: NetIndex) -> (bool, u64) {
    let logic = &circuit.logic;
    let is_net =
        |&target: &NodeId| logic.node(target).stored_bits().is_some_and(|bits| circuit.net_index(bits.start) == net);
    let timing = |id: ActionId| match *logic.action(id) {
        Action::Assign { ref targets, is_blocking, delay, .. } if targets.iter().any(is_net) => {
            Some((is_blocking, delay))
        }
        _ => None,
    };
    logic.actions_within(logic.block(block).body).into_iter().find_map(timing).unwrap_or((true, 0))
}

/// The blocking assignments of a block's signals, as opposed to its own variables.
pub fn blocking_assignments(circuit: &Circuit, block: BlockId) -> Vec<ActionId> {
    let logic = &circuit.logic;
    let is_signal = |&target: &NodeId| {
        let net = logic.node(target).stored_bits().map(|bits| circuit.net_at(bits.start));
        net.is_some_and(|net| !net.is_local && !circuit.is_loop_index(net))
    };
    let mut actions = logic.actions_within(logic.block(block).body);
    actions.retain(|&id| matches!(logic.action(id), Action::Assign { is_blocking: true, targets, .. } if targets.iter().all(is_signal)));
    actions
}
