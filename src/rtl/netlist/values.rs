//! Evaluates nodes when only some variables are known. An x stands for any value, so a bit that comes out known is
//! certain.

use rustc_hash::FxHashMap;

use super::{Netlist, NodeId, NodeKind, ReadTime, Reference};
use crate::base::vector::Vector;
use crate::rtl::eval::{Part, operators};
use crate::rtl::model::{BinaryOp, UnaryOp};

/// Anything wider is a memory, and its value as a whole is unknown.
pub const MAX_EVALUATED_WIDTH: u64 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Unary(UnaryOp),
    /// Says which operands are signed. It is never an operator that gives a known result for an x, such as `===`.
    Binary(BinaryOp, [bool; 2]),
    Resize {
        extends_sign: bool,
    },
    Concat,
    Replicate,
    /// `?:`
    Choose,
    /// A value, and the number of the lowest bit that is taken from it.
    Select,
    /// The number of the lowest bit that an index selects: `(index - origin) * step`, if that is from 0 to `highest`.
    Position {
        is_signed: bool,
        origin: i64,
        step: i64,
        highest: u64,
    },
    /// What is not evaluated. It depends on all its operands.
    Opaque,
}

impl Operation {
    /// Whether each bit of the result depends only on that bit of the operands.
    pub(super) fn is_bitwise(self) -> bool {
        use BinaryOp::{And, Or, Xnor, Xor};
        matches!(self, Operation::Unary(UnaryOp::Not) | Operation::Binary(And | Or | Xor | Xnor, _))
    }

    pub(super) fn apply(self, width: u64, operands: &[&Vector]) -> Vector {
        let known = || {
            let width = width as u32;
            Some(match (self, operands) {
                (Operation::Unary(op), [a]) => operators::unary(op, a),
                (Operation::Binary(op, signed), [a, b]) => operators::binary(op, a, b, signed),
                (Operation::Resize { extends_sign }, [a]) => operators::resize(a, width, extends_sign),
                (Operation::Concat, parts) => operators::concat(parts.iter().copied()),
                (Operation::Replicate, &[a]) => operators::concat(std::iter::repeat_n(a, (width / a.width()) as usize)),
                (Operation::Choose, &[condition, yes, no]) => match operators::truth(condition) {
                    Some(true) => yes.clone(),
                    Some(false) => no.clone(),
                    None => operators::merge(yes, no),
                },
                (Operation::Select, [a, low]) => operators::slice(a, operators::integer(low, false)?, width),
                (Operation::Position { is_signed, origin, step, highest }, [index]) => {
                    let low = (operators::integer(index, is_signed)? - origin).checked_mul(step)?;
                    Vector::number(width, u64::try_from(low).ok().filter(|&low| low <= highest)?)
                }
                _ => return None,
            })
        };
        let result = (width <= MAX_EVALUATED_WIDTH).then(known).flatten();
        result.filter(|value| u64::from(value.width()) == width).unwrap_or_else(|| unknown(width))
    }
}

pub(super) fn unknown(width: u64) -> Vector {
    Vector::unknown(if width <= MAX_EVALUATED_WIDTH { width as u32 } else { 1 })
}

impl Netlist<'_> {
    pub(super) fn constant(&self, id: NodeId) -> Option<&Vector> {
        if let NodeKind::Constant(value) = &self.node(id).kind { Some(value) } else { None }
    }

    pub(super) fn number(&self, id: NodeId) -> Option<u64> {
        operators::integer(self.constant(id)?, false).map(|number| number as u64)
    }
}

/// The values of nodes in one state of the design. `read` gives that state, and must be the same in every call.
#[derive(Default)]
pub struct NodeValues(FxHashMap<NodeId, Vector>);

impl NodeValues {
    /// Uses a work list, since the guard of a late `case` item nests as deep as there are items.
    pub fn of(&mut self, netlist: &Netlist, root: NodeId, read: &impl Fn(Part, ReadTime) -> Option<Vector>) -> &Vector {
        let mut pending = Vec::from_iter((!self.0.contains_key(&root)).then_some(root));
        while let Some(&id) = pending.last() {
            let (node, waiting) = (netlist.node(id), pending.len());
            let is_opaque = matches!(node.kind, NodeKind::Apply(Operation::Opaque, _));
            let operands = if is_opaque { &[] } else { node.operands() };
            pending.extend(operands.iter().filter(|operand| !self.0.contains_key(operand)));
            if pending.len() > waiting {
                continue;
            }
            let value = match &node.kind {
                NodeKind::Constant(value) => value.clone(),
                &NodeKind::Read(reference, when) => {
                    let bits = self.selected(reference).filter(|bits| bits.width <= MAX_EVALUATED_WIDTH);
                    bits.and_then(|bits| read(bits, when)).unwrap_or_else(|| unknown(node.width))
                }
                NodeKind::Apply(operation, _) => {
                    operation.apply(node.width, &operands.iter().map(|operand| &self.0[operand]).collect::<Vec<_>>())
                }
            };
            self.0.insert(id, value);
            pending.pop();
        }
        &self.0[&root]
    }

    /// The bits that `reference` stands for, if its indices are known and in range.
    pub fn bits(
        &mut self,
        netlist: &Netlist,
        reference: Reference,
        read: &impl Fn(Part, ReadTime) -> Option<Vector>,
    ) -> Option<Part> {
        if let Some(position) = reference.position {
            self.of(netlist, position, read);
        }
        self.selected(reference)
    }

    fn selected(&self, reference: Reference) -> Option<Part> {
        let low = reference.position.map_or(Some(0), |position| operators::integer(&self.0[&position], false))? as u64;
        Some(reference.within.inner(low..low + reference.width))
    }
}
