//! The compiled form of processes. Names are addresses in the store, calls are inlined, and expressions change nothing.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Bits, NetIndex};
use crate::base::vector::Vector;
use crate::rtl::eval::Indexing;
use crate::rtl::model::{BinaryOp, CaseKind, ExprId, InstanceId, Place, TriggerEdge, UnaryOp};

pub type NodeId = u32;
pub type ActionId = u32;
/// Blocks are numbered so that combinational logic comes after the logic that it reads.
pub type BlockId = u32;

/// An edit changes a copy of this.
#[derive(Clone, Default)]
pub struct Logic {
    pub nodes: Vec<Node>,
    pub actions: Vec<Action>,
    pub blocks: Vec<Block>,
    /// The nets that wake a block only since it was edited.
    pub added_reads: Vec<(NetIndex, BlockId)>,
}

/// An expression.
#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub width: u32,
    pub is_signed: bool,
}

#[derive(Clone)]
pub enum Op {
    Constant(Bits),
    WideConstant(Arc<Vector>),
    /// The store's bits from this one upwards.
    Read(u64),
    Select(Arc<Select>),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    Choice {
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
    /// The highest part comes first.
    Concat(Arc<[NodeId]>),
    Replicate(NodeId),
    Resize {
        operand: NodeId,
        extends_sign: bool,
        is_two_state: bool,
    },
    /// A system function, a gate or a stream, which `eval` applies.
    Builtin(Arc<(InstanceId, ExprId, Vec<NodeId>)>),
    /// It is x here, and the waveform supplies what follows from it.
    Unsupported,
}

/// A chain of selects with an index that varies, or from something that is not a name.
#[derive(Clone)]
pub struct Select {
    pub base: SelectBase,
    pub steps: Vec<SelectStep>,
}

#[derive(Clone)]
pub enum SelectBase {
    Stored(Range<u64>),
    Value(NodeId),
}

/// Selects `width` bits, which start at `offset` plus whatever the index adds.
#[derive(Clone)]
pub struct SelectStep {
    pub index: Option<(NodeId, Indexing)>,
    pub offset: i64,
    pub width: u64,
}

/// A statement.
#[derive(Clone)]
pub enum Action {
    Sequence(Arc<[ActionId]>),
    /// Each target is a [`Op::Read`] or a [`Op::Select`] of stored bits, the highest first. `delay` is in ticks.
    Assign {
        targets: Arc<[NodeId]>,
        value: NodeId,
        is_blocking: bool,
        delay: u64,
    },
    /// Its arms are for true, and for anything else. `can_leave` tells whether a jump in one may skip later statements.
    If {
        condition: NodeId,
        arms: [ActionId; 2],
        can_leave: bool,
    },
    /// Each label comes with the index of its arm. The last arm is the default.
    Case {
        kind: CaseKind,
        subject: NodeId,
        labels: Arc<[(NodeId, u32)]>,
        arms: Arc<[ActionId]>,
        can_leave: bool,
    },
    /// Runs until something leaves it.
    Forever(ActionId),
    Labelled {
        label: u32,
        body: ActionId,
    },
    Leave {
        label: u32,
    },
    /// Delays the assignments after it by this many ticks.
    Wait(u64),
}

/// A process.
#[derive(Clone)]
pub struct Block {
    pub kind: BlockKind,
    pub body: ActionId,
    pub instance: InstanceId,
    pub at: Place,
    /// The event list as it is written, if there is one.
    pub triggers: Arc<[EdgeTrigger]>,
    pub is_connection: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Initial,
    Continuous,
    Combinational,
    /// It runs when a signal in its list changes.
    Listed,
    Clocked,
}

#[derive(Clone, Copy)]
pub struct EdgeTrigger {
    pub edge: TriggerEdge,
    pub signal: NodeId,
    pub only_if: Option<NodeId>,
}

impl Node {
    pub fn new(op: Op, width: u32) -> Node {
        Node { op, width, is_signed: false }
    }

    pub fn constant(value: &Vector) -> Node {
        match value.width() {
            width @ ..=64 => Node::new(Op::Constant(Bits::of_vector(value, 0)), width),
            width => Node::new(Op::WideConstant(value.clone().into()), width),
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.op, Op::Constant(_) | Op::WideConstant(_))
    }

    /// In the order written.
    pub fn operands(&self) -> SmallVec<[NodeId; 3]> {
        match &self.op {
            Op::Constant(_) | Op::WideConstant(_) | Op::Read(_) | Op::Unsupported => SmallVec::new(),
            &Op::Unary(_, operand) | &Op::Replicate(operand) | &Op::Resize { operand, .. } => smallvec![operand],
            &Op::Binary(_, left, right) => smallvec![left, right],
            &Op::Choice { condition, then, otherwise } => smallvec![condition, then, otherwise],
            Op::Concat(parts) => parts.iter().copied().collect(),
            Op::Builtin(call) => call.2.iter().copied().collect(),
            Op::Select(select) => {
                let base = if let SelectBase::Value(base) = select.base { Some(base) } else { None };
                base.into_iter().chain(select.indices()).collect()
            }
        }
    }

    /// The stored bits that it can refer to, if it is a name.
    pub fn stored_bits(&self) -> Option<Range<u64>> {
        match &self.op {
            &Op::Read(bit) => Some(bit..bit + u64::from(self.width)),
            Op::Select(select) if let SelectBase::Stored(bits) = &select.base => Some(bits.clone()),
            _ => None,
        }
    }
}

impl Select {
    pub fn indices(&self) -> impl Iterator<Item = NodeId> {
        self.steps.iter().filter_map(|step| Some(step.index?.0))
    }
}

impl Action {
    pub fn nothing() -> Action {
        Action::Sequence([].into())
    }

    /// The statements directly within it.
    pub fn inner(&self) -> &[ActionId] {
        match self {
            Action::Sequence(inner) | Action::Case { arms: inner, .. } => inner,
            Action::If { arms, .. } => arms,
            Action::Forever(body) | Action::Labelled { body, .. } => std::slice::from_ref(body),
            Action::Assign { .. } | Action::Leave { .. } | Action::Wait(_) => &[],
        }
    }

    pub fn targets(&self) -> &[NodeId] {
        if let Action::Assign { targets, .. } = self { targets } else { &[] }
    }

    pub fn is_decision(&self) -> bool {
        matches!(self, Action::If { .. } | Action::Case { .. })
    }
}

impl Logic {
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn action(&self, id: ActionId) -> &Action {
        &self.actions[id as usize]
    }

    #[inline]
    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }

    pub fn add_node(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() as NodeId - 1
    }

    pub fn add_action(&mut self, action: Action) -> ActionId {
        self.actions.push(action);
        self.actions.len() as ActionId - 1
    }

    /// The outermost expressions that a statement reads, which include the indices of its targets.
    pub fn roots(&self, id: ActionId) -> Vec<NodeId> {
        match self.action(id) {
            Action::Assign { targets, value, .. } => {
                [*value].into_iter().chain(targets.iter().flat_map(|&target| self.node(target).operands())).collect()
            }
            &Action::If { condition, .. } => vec![condition],
            Action::Case { subject, labels, .. } => {
                [*subject].into_iter().chain(labels.iter().map(|label| label.0)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// `roots` and all that is within them.
    pub fn nodes_within(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let (mut pending, mut found): (Vec<_>, Vec<_>) = (roots.into_iter().collect(), Vec::new());
        pending.reverse();
        while let Some(id) = pending.pop() {
            found.push(id);
            pending.extend(self.node(id).operands().into_iter().rev());
        }
        found
    }

    /// `root` and all that is within it, in the order written.
    pub fn actions_within(&self, root: ActionId) -> Vec<ActionId> {
        let (mut pending, mut found) = (vec![root], Vec::new());
        while let Some(id) = pending.pop() {
            found.push(id);
            pending.extend(self.action(id).inner().iter().rev());
        }
        found
    }

    /// The stored bits that some expressions can read.
    pub fn reads_of(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<Range<u64>> {
        self.nodes_within(roots).into_iter().filter_map(|id| self.node(id).stored_bits()).collect()
    }

    /// The stored bits that a statement, with those inside it, can read.
    pub fn reads_within(&self, root: ActionId) -> Vec<Range<u64>> {
        self.reads_of(self.actions_within(root).into_iter().flat_map(|id| self.roots(id)))
    }

    pub fn trigger_reads(&self, block: BlockId) -> Vec<Range<u64>> {
        self.reads_of(self.block(block).triggers.iter().map(|trigger| trigger.signal))
    }

    /// Looks through changes of width and sign.
    pub fn unresized(&self, mut id: NodeId) -> NodeId {
        while let Op::Resize { operand, .. } = self.node(id).op {
            id = operand;
        }
        id
    }
}
