//! Gives the value of a node. Known values of up to 64 bits take a short cut, and all else goes through `eval`'s operators.

use std::ops::Range;

use super::{Bits, Logic, Node, NodeId, Op, Select, SelectBase, Store, ones};
use crate::base::vector::Vector;
use crate::rtl::eval::{self, operators};
use crate::rtl::model::{BinaryOp, Model, UnaryOp};

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub model: &'a Model,
    pub logic: &'a Logic,
    pub store: &'a Store,
}

/// The bits that a select picks, as far as they are in range.
pub struct Picked {
    /// Of the store, or of the value that they are selected from.
    pub bits: Range<u64>,
    /// Which bit of the select's own value is the lowest of them.
    pub value_low: u64,
}

impl Evaluator<'_> {
    /// The node is at most 64 bits wide.
    #[inline]
    pub fn bits(&self, id: NodeId) -> Bits {
        let node = self.logic.node(id);
        match node.op {
            Op::Constant(value) => value,
            Op::Read(bit) => self.store.read(bit, node.width.into()),
            _ => self.computed_bits(node),
        }
    }

    fn computed_bits(&self, node: &Node) -> Bits {
        let (mask, is_narrow) = (ones(node.width.into()), |id: NodeId| self.logic.node(id).width <= 64);
        match node.op {
            Op::Binary(op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), left, right) => {
                let deciding = Some(op == BinaryOp::LogicalOr);
                let left = self.truth(left);
                let right = if left == deciding { deciding } else { self.truth(right) };
                Bits::of_truth(if right == deciding { deciding } else { left.and(right) })
            }
            Op::Binary(op, left, right) if is_narrow(left) && is_narrow(right) => {
                let (nodes, [a, b]) =
                    ([left, right].map(|id| self.logic.node(id)), [self.bits(left), self.bits(right)]);
                match (a.unknown | b.unknown == 0).then(|| known_binary(op, [a.level, b.level], nodes)).flatten() {
                    Some(level) => Bits::known(level & mask),
                    None => {
                        let (a, b) = (a.to_vector(nodes[0].width), b.to_vector(nodes[1].width));
                        Bits::of_vector(&operators::binary(op, &a, &b, nodes.map(|node| node.is_signed)), 0)
                    }
                }
            }
            Op::Unary(UnaryOp::LogicalNot | UnaryOp::ReduceNor, operand) => {
                Bits::of_truth(self.truth(operand).map(|level| !level))
            }
            Op::Unary(UnaryOp::ReduceOr, operand) => Bits::of_truth(self.truth(operand)),
            Op::Unary(op, operand) if is_narrow(operand) => match (op, self.bits(operand)) {
                (UnaryOp::Not, Bits { level, unknown }) => Bits { level: !level & mask | unknown, unknown },
                (_, value) => {
                    Bits::of_vector(&operators::unary(op, &value.to_vector(self.logic.node(operand).width)), 0)
                }
            },
            Op::Choice { condition, then, otherwise } if let Some(is_true) = self.truth(condition) => {
                self.bits(if is_true { then } else { otherwise })
            }
            Op::Concat(ref parts) => parts.iter().fold(Bits::default(), |high, &part| {
                high.map(|plane| plane.unbounded_shl(self.logic.node(part).width)).with(self.bits(part))
            }),
            Op::Replicate(operand) => {
                self.bits(operand).map(|plane| plane * (mask / ones(self.logic.node(operand).width.into())))
            }
            Op::Resize { operand, extends_sign, is_two_state } if is_narrow(operand) => {
                let width = self.logic.node(operand).width;
                let value =
                    self.bits(operand).map(|plane| if extends_sign { signed(plane, width) as u64 } else { plane });
                if is_two_state { Bits::known(value.level & !value.unknown) } else { value }.masked(mask)
            }
            Op::Select(ref select) if matches!(select.base, SelectBase::Stored(_)) => match self.picked(select) {
                Some(Picked { bits, value_low }) => {
                    let width = bits.end - bits.start;
                    let found = self.store.read(bits.start, width).map(|plane| plane << value_low);
                    found.with(Bits::X.masked(mask & !(ones(width) << value_low)))
                }
                None => Bits::X.masked(mask),
            },
            _ => Bits::of_vector(&self.computed_vector(node), 0),
        }
    }

    #[inline]
    pub fn truth(&self, id: NodeId) -> Option<bool> {
        if self.logic.node(id).width <= 64 { self.bits(id).truth() } else { operators::truth(&self.vector(id)) }
    }

    /// Up to 64 bits of a node of any width, from bit number `low`.
    #[inline]
    pub fn chunk(&self, id: NodeId, low: u64) -> Bits {
        match *self.logic.node(id) {
            Node { width: ..=64, .. } => self.bits(id).map(|plane| plane.unbounded_shr(low as u32)),
            Node { op: Op::Read(bit), width, .. } if low < width.into() => {
                self.store.read(bit + low, (u64::from(width) - low).min(64))
            }
            _ => Bits::of_vector(&self.vector(id), low),
        }
    }

    pub fn vector(&self, id: NodeId) -> Vector {
        let node = self.logic.node(id);
        if node.width <= 64 { self.bits(id).to_vector(node.width) } else { self.computed_vector(node) }
    }

    fn computed_vector(&self, node: &Node) -> Vector {
        let (width, is_signed) = (node.width, |id: NodeId| self.logic.node(id).is_signed);
        match node.op {
            Op::Constant(value) => value.to_vector(width),
            Op::WideConstant(ref value) => (**value).clone(),
            Op::Read(bit) => self.store.vector(bit..bit + u64::from(width)),
            Op::Select(ref select) => {
                let Some(Picked { bits, value_low }) = self.picked(select) else { return Vector::unknown(width) };
                let cut = |whole: &Vector| operators::slice(whole, bits.start as i64, (bits.end - bits.start) as u32);
                let found = match select.base {
                    SelectBase::Stored(_) => self.store.vector(bits.clone()),
                    SelectBase::Value(base) if let Op::WideConstant(table) = &self.logic.node(base).op => cut(table),
                    SelectBase::Value(base) => cut(&self.vector(base)),
                };
                operators::slice(&found, -(value_low as i64), width)
            }
            Op::Unary(op, operand) => operators::unary(op, &self.vector(operand)),
            Op::Binary(op, left, right) => {
                operators::binary(op, &self.vector(left), &self.vector(right), [left, right].map(is_signed))
            }
            Op::Choice { condition, then, otherwise } => match self.truth(condition) {
                Some(is_true) => self.vector(if is_true { then } else { otherwise }),
                None => operators::merge(&self.vector(then), &self.vector(otherwise)),
            },
            Op::Concat(ref parts) => {
                operators::concat(&parts.iter().map(|&part| self.vector(part)).collect::<Vec<_>>())
            }
            Op::Replicate(operand) => {
                let value = self.vector(operand);
                operators::concat(std::iter::repeat_n(&value, (width / value.width()) as usize))
            }
            Op::Resize { operand, extends_sign, is_two_state } => {
                let mut value = operators::resize(&self.vector(operand), width, extends_sign);
                if is_two_state {
                    value.clear_unknown_bits();
                }
                value
            }
            Op::Builtin(ref call) => {
                let operands: Vec<_> = call.2.iter().map(|&operand| self.vector(operand)).collect();
                eval::apply_builtin(self.model, call.0, call.1, &operands).unwrap_or_else(|| Vector::unknown(width))
            }
            Op::Unsupported => Vector::unknown(width),
        }
    }

    /// The number, if no bit is x or z.
    #[inline]
    pub fn integer(&self, id: NodeId) -> Option<i64> {
        match *self.logic.node(id) {
            Node { width: width @ ..=32, is_signed, .. } => {
                let Bits { level, unknown } = self.bits(id);
                (unknown == 0).then(|| if is_signed { signed(level, width) } else { level as i64 })
            }
            Node { is_signed, .. } => operators::integer(&self.vector(id), is_signed),
        }
    }

    /// It is `None` if an index is x or out of range.
    pub fn picked(&self, select: &Select) -> Option<Picked> {
        let mut in_range = match select.base {
            SelectBase::Stored(ref bits) => bits.start as i64..bits.end as i64,
            SelectBase::Value(base) => 0..self.logic.node(base).width.into(),
        };
        let mut low = in_range.start;
        for step in &select.steps {
            low += step.offset;
            if let Some((index, indexing)) = step.index {
                low += indexing.offset(self.integer(index)?);
            }
            in_range = in_range.start.max(low)..in_range.end.min(low + step.width as i64);
        }
        let bits = in_range.start as u64..in_range.end as u64;
        (!in_range.is_empty()).then(|| Picked { bits, value_low: (in_range.start - low) as u64 })
    }

    /// The stored bits that a name refers to now.
    #[inline]
    pub fn place(&self, id: NodeId) -> Option<Picked> {
        let node = self.logic.node(id);
        match &node.op {
            &Op::Read(bit) => Some(Picked { bits: bit..bit + u64::from(node.width), value_low: 0 }),
            Op::Select(select) if matches!(select.base, SelectBase::Stored(_)) => self.picked(select),
            _ => None,
        }
    }
}

#[inline]
fn signed(level: u64, width: u32) -> i64 {
    (level << (64 - width)) as i64 >> (64 - width)
}

/// The common operators on known values. The caller cuts the result to its width.
#[inline]
fn known_binary(op: BinaryOp, [a, b]: [u64; 2], [left, right]: [&Node; 2]) -> Option<u64> {
    use BinaryOp::*;
    let order = || match left.is_signed && right.is_signed {
        true => signed(a, left.width).cmp(&signed(b, right.width)),
        false => a.cmp(&b),
    };
    let count = b.min(64) as u32;
    Some(match op {
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        Multiply => a.wrapping_mul(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Equal | CaseEqual | WildcardEqual => (a == b).into(),
        NotEqual | CaseNotEqual | WildcardNotEqual => (a != b).into(),
        GreaterOrEqual => order().is_ge().into(),
        Greater => order().is_gt().into(),
        LessOrEqual => order().is_le().into(),
        Less => order().is_lt().into(),
        ShiftLeft | ArithmeticShiftLeft => a.unbounded_shl(count),
        ArithmeticShiftRight if left.is_signed => signed(a, left.width).unbounded_shr(count) as u64,
        ShiftRight | ArithmeticShiftRight => a.unbounded_shr(count),
        _ => return None,
    })
}
