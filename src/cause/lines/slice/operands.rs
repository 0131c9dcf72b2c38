//! Which bits of its operands some bits of an expression depend on, given the values that they had.

use smallvec::SmallVec;

use super::Side;
use crate::rtl::circuit::{Bits, Evaluator, NodeId, Op, SelectBase, chunks_of, ones};
use crate::rtl::model::{BinaryOp, UnaryOp};

/// The other operand gives the same result alone, so a fault in this one would not be enough.
const HIDDEN: f32 = 0.12;
/// A value that only decides between others. Most changes of it give the same decision.
const COMPARED: [f32; 2] = [0.25, 0.6];

/// The marked bits, of the 64 from bit number `low`, of one node.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub node: NodeId,
    pub low: u64,
    pub mask: u64,
}

/// How an operand bears on its expression.
#[derive(Clone, Copy)]
pub enum Bearing {
    Copied,
    /// With the likelihood that a change of it changes the result.
    Computed(f32),
    /// It chooses among values, with the likelihood that another choice gives another one.
    Chooses(f32),
}

pub struct Operands<'a> {
    values: Evaluator<'a>,
    pub found: SmallVec<[(Wanted, Bearing); 4]>,
}

impl<'a> Operands<'a> {
    pub fn of(values: Evaluator<'a>, wanted: Wanted, side: Side) -> Operands<'a> {
        let mut operands = Operands { values, found: SmallVec::new() };
        let Wanted { node, low, mask } = wanted;
        let (node, low, compared) = (values.logic.node(node), low as i64, COMPARED[side as usize]);
        match node.op {
            Op::Constant(_) | Op::WideConstant(_) | Op::Read(_) | Op::Unsupported => {}
            Op::Select(ref select) => {
                if let (&SelectBase::Value(base), Some(picked)) = (&select.base, values.picked(select)) {
                    operands.add(base, picked.bits.start as i64 + low - picked.value_low as i64, mask, Bearing::Copied);
                }
                for index in select.indices() {
                    operands.add_all(index, Bearing::Chooses(1.0));
                }
            }
            Op::Unary(UnaryOp::Plus | UnaryOp::Not, operand) => {
                operands.add(operand, low, mask, Bearing::Computed(1.0))
            }
            Op::Unary(UnaryOp::ReduceOr | UnaryOp::ReduceNor | UnaryOp::LogicalNot, operand) => {
                operands.add_truth(operand, 1.0, compared)
            }
            Op::Unary(UnaryOp::ReduceAnd | UnaryOp::ReduceNand, operand) if operands.width(operand) <= 64 => {
                let Bits { level, unknown } = values.bits(operand);
                operands.add_deciding(operand, !level & !unknown & ones(operands.width(operand)), 1.0, compared);
            }
            Op::Unary(_, operand) => operands.add_all(operand, Bearing::Computed(1.0)),
            Op::Binary(op, left, right) => operands.binary(op, [left, right], wanted, compared),
            Op::Choice { condition, then, otherwise } => {
                let (truth, arms) = (values.truth(condition), [(then, true), (otherwise, false)]);
                for (arm, _) in arms.into_iter().filter(|arm| truth != Some(!arm.1)) {
                    operands.add(arm, low, mask, Bearing::Copied);
                }
                let agree =
                    node.width <= 64 && values.bits(then).differences(values.bits(otherwise)) >> low & mask == 0;
                operands.add_all(condition, Bearing::Chooses(if agree { HIDDEN } else { 1.0 }));
            }
            Op::Concat(ref parts) => {
                let mut part_low = i64::from(node.width);
                for &part in parts.iter() {
                    part_low -= operands.width(part) as i64;
                    operands.add(part, low - part_low, mask, Bearing::Copied);
                }
            }
            Op::Replicate(operand) => match operands.width(operand) {
                1 => operands.add(operand, 0, 1, Bearing::Copied),
                width => {
                    for copy in low / width as i64..=(low + 63) / width as i64 {
                        operands.add(operand, low - copy * width as i64, mask, Bearing::Copied);
                    }
                }
            },
            Op::Resize { operand, extends_sign, .. } => {
                operands.add(operand, low, mask, Bearing::Copied);
                operands.add_sign(operand, low, mask, extends_sign);
            }
            Op::Builtin(ref call) => call.2.iter().for_each(|&each| operands.add_all(each, Bearing::Computed(1.0))),
        }
        operands
    }

    fn width(&self, node: NodeId) -> u64 {
        self.values.logic.node(node).width.into()
    }

    /// Bit 0 of `mask` is bit number `low` of the node, which may lie outside it.
    #[inline]
    fn add(&mut self, node: NodeId, low: i64, mask: u64, bearing: Bearing) {
        let (width, mask) = (self.width(node), mask.unbounded_shr((-low).clamp(0, 64) as u32));
        let (mut low, mut mask) = (low.max(0) as u64, mask & ones(width.saturating_sub(low.max(0) as u64)));
        if mask != 0 {
            if width <= 64 {
                (low, mask) = (0, mask << low);
            }
            self.found.push((Wanted { node, low, mask }, bearing));
        }
    }

    fn add_all(&mut self, node: NodeId, bearing: Bearing) {
        for (low, width) in chunks_of(0..self.width(node)) {
            self.found.push((Wanted { node, low, mask: ones(width) }, bearing));
        }
    }

    /// The bits above a value are copies of its sign, or else zeros that it might have been meant to fill.
    fn add_sign(&mut self, node: NodeId, low: i64, mask: u64, extends_sign: bool) {
        let top = self.width(node) as i64 - 1;
        if mask.unbounded_shr((top + 1 - low).clamp(0, 64) as u32) != 0 {
            self.add(node, top, 1, if extends_sign { Bearing::Copied } else { Bearing::Computed(HIDDEN) });
        }
    }

    fn add_truth(&mut self, node: NodeId, factor: f32, compared: f32) {
        match self.width(node) {
            ..=64 => {
                let Bits { level, unknown } = self.values.bits(node);
                self.add_deciding(node, level & !unknown, factor, compared)
            }
            _ => self.add_all(node, Bearing::Computed(factor * compared)),
        }
    }

    /// Each of the `deciding` bits gives the result alone. If there is none, every bit counts.
    fn add_deciding(&mut self, node: NodeId, deciding: u64, factor: f32, compared: f32) {
        match deciding.count_ones() {
            0 => self.add_all(node, Bearing::Computed(factor)),
            1 => self.add(node, 0, deciding, Bearing::Computed(factor)),
            _ => self.add(node, 0, deciding, Bearing::Computed(factor * compared)),
        }
    }

    fn binary(&mut self, op: BinaryOp, pair: [NodeId; 2], wanted: Wanted, compared: f32) {
        use BinaryOp::*;
        let (values, low, mask) = (self.values, wanted.low as i64, wanted.mask);
        let is_narrow = self.width(pair[0]) <= 64;
        match op {
            And | Or if is_narrow => {
                let deciding = pair
                    .map(|node| values.bits(node))
                    .map(|it| if op == Or { it.level } else { !it.level } & !it.unknown);
                for (own, other) in [(0, 1), (1, 0)] {
                    match mask & !deciding[other] {
                        0 => self.add(pair[own], 0, mask & deciding[own], Bearing::Computed(HIDDEN)),
                        passing => self.add(pair[own], 0, passing, Bearing::Computed(1.0)),
                    }
                }
            }
            LogicalAnd | LogicalOr => {
                let decides = pair.map(|node| values.truth(node) == Some(op == LogicalOr));
                for (own, other) in [(0, 1), (1, 0)] {
                    if decides[own] || !decides[other] {
                        self.add_truth(pair[own], if decides[other] { HIDDEN } else { 1.0 }, compared);
                    }
                }
            }
            And | Or | Xor | Xnor => {
                pair.into_iter().for_each(|node| self.add(node, low, mask, Bearing::Computed(1.0)))
            }
            Add | Subtract | Multiply if is_narrow => {
                let with_carries = ones(u64::from(64 - mask.leading_zeros()));
                pair.into_iter().for_each(|node| self.add(node, 0, with_carries, Bearing::Computed(1.0)));
            }
            Equal | NotEqual | CaseEqual | CaseNotEqual | WildcardEqual | WildcardNotEqual if is_narrow => {
                let [a, b] = pair.map(|node| values.bits(node));
                let differing = a.differences(b) & !a.unknown & !b.unknown;
                let factor = if differing == 0 || self.width(pair[0]) == 1 { 1.0 } else { compared };
                pair.into_iter().for_each(|node| self.add_all(node, Bearing::Computed(factor)));
            }
            Less | LessOrEqual | Greater | GreaterOrEqual => {
                pair.into_iter().for_each(|node| self.add_all(node, Bearing::Computed(compared)))
            }
            ShiftLeft | ArithmeticShiftLeft | ShiftRight | ArithmeticShiftRight => {
                let count = values.chunk(pair[1], 0).level.min(u32::MAX.into()) as i64;
                if matches!(op, ShiftLeft | ArithmeticShiftLeft) {
                    self.add(pair[0], low - count, mask, Bearing::Computed(1.0));
                } else {
                    self.add(pair[0], low + count, mask, Bearing::Computed(1.0));
                    let extends_sign = op == ArithmeticShiftRight && values.logic.node(pair[0]).is_signed;
                    self.add_sign(pair[0], low + count, mask, extends_sign);
                }
                self.add_all(pair[1], Bearing::Chooses(1.0));
            }
            _ => pair.into_iter().for_each(|node| self.add_all(node, Bearing::Computed(1.0))),
        }
    }
}
