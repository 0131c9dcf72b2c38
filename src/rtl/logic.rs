//! Enough of Verilog's operators to tell which branch a run took. A result that is not certain stays unknown.

use serde::{Deserialize, Serialize};

use crate::base::vector::Bit;

/// A value of up to 128 bits that needs no allocation. Each bit is 0, 1 or unknown, and bits above the width are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bits {
    ones: u128,
    unknown: u128,
    width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    Not,
    And,
    Or,
    Xor,
    /// Whether any bit is 1.
    Any,
    All,
    Equal,
    /// Equal wherever the second operand, a `casez` label, has a known bit.
    Matches,
    Less,
    Add,
    Subtract,
    Extend,
    /// A value, and the number of the lowest bit that is taken from it.
    Select,
    Concat,
    /// `?:`
    Choose,
    /// An operator that is not evaluated. It depends on all its operands.
    Opaque,
}

const MAX_WIDTH: u32 = u128::BITS;

fn mask(width: u32) -> u128 {
    u128::MAX.unbounded_shr(MAX_WIDTH.saturating_sub(width))
}

impl Bits {
    pub(crate) const UNKNOWN: Bits = Bits { ones: 0, unknown: u128::MAX, width: MAX_WIDTH };

    fn new(ones: u128, unknown: u128, width: u32) -> Bits {
        if !(1..=MAX_WIDTH).contains(&width) {
            return Bits::UNKNOWN;
        }
        Bits { ones: ones & !unknown & mask(width), unknown: unknown & mask(width), width }
    }

    fn flag(truth: Option<bool>) -> Bits {
        Bits::new(u128::from(truth == Some(true)), u128::from(truth.is_none()), 1)
    }

    /// Reads binary digits, most significant first.
    pub fn of_digits(digits: &str) -> Bits {
        let gather = |is_set: fn(Bit) -> bool| {
            digits.bytes().fold(0, |bits, digit| bits << 1 | u128::from(is_set(Bit::of_digit(digit))))
        };
        Bits::new(gather(|bit| bit == Bit::One), gather(|bit| !bit.is_known()), digits.len() as u32)
    }

    /// Reads a constant as Verilator writes it, such as `32'sh1f` or `4'b1z0x`.
    pub(super) fn of_literal(literal: &str) -> Option<Bits> {
        let (width, rest) = literal.split_once('\'')?;
        let (width, (radix, digits)) = (width.parse().ok()?, rest.trim_start_matches('s').split_at_checked(1)?);
        match radix {
            "h" => Some(Bits::new(u128::from_str_radix(digits, 16).ok()?, 0, width)),
            "b" => Some(Bits::of_digits(digits)).filter(|bits| bits.width == width),
            _ => None,
        }
    }

    pub fn number(self) -> Option<u128> {
        (self.unknown == 0).then_some(self.ones)
    }

    pub(crate) fn truth(self) -> Option<bool> {
        if self.ones != 0 { Some(true) } else { (self.unknown == 0).then_some(false) }
    }

    fn zeros(self) -> u128 {
        !(self.ones | self.unknown)
    }
}

impl Op {
    pub fn apply(self, width: u32, operands: &[Bits]) -> Bits {
        let sized = |ones, unknown| Bits::new(ones, unknown, width);
        let equal = |a: Bits, b: Bits, ignored: u128| {
            let clash = (a.ones & b.zeros() | a.zeros() & b.ones) & !ignored;
            Bits::flag(if clash != 0 { Some(false) } else { ((a.unknown | b.unknown) & !ignored == 0).then_some(true) })
        };
        match (self, operands) {
            (Op::Not, &[a]) => sized(a.zeros(), a.unknown),
            (Op::And, &[a, b]) => sized(a.ones & b.ones, (a.unknown | b.unknown) & !a.zeros() & !b.zeros()),
            (Op::Or, &[a, b]) => sized(a.ones | b.ones, (a.unknown | b.unknown) & !a.ones & !b.ones),
            (Op::Xor, &[a, b]) => sized(a.ones ^ b.ones, a.unknown | b.unknown),
            (Op::Any, &[a]) => Bits::flag(a.truth()),
            (Op::All, &[a]) => equal(a, Bits::new(u128::MAX, 0, a.width), 0),
            (Op::Equal, &[a, b]) => equal(a, b, 0),
            (Op::Matches, &[a, label]) if label != Bits::UNKNOWN => equal(a, label, label.unknown),
            (Op::Less, &[a, b]) => Bits::flag(a.number().zip(b.number()).map(|(a, b)| a < b)),
            (Op::Add, &[a, b]) if a.unknown | b.unknown == 0 => sized(a.ones.wrapping_add(b.ones), 0),
            (Op::Subtract, &[a, b]) if a.unknown | b.unknown == 0 => sized(a.ones.wrapping_sub(b.ones), 0),
            (Op::Extend, &[a]) => sized(a.ones, a.unknown),
            (Op::Select, &[a, low]) if low.unknown == 0 && low.ones.saturating_add(width.into()) <= a.width.into() => {
                sized(a.ones >> low.ones, a.unknown >> low.ones)
            }
            (Op::Concat, &[high, low]) if high.width + low.width == width && width <= MAX_WIDTH => {
                sized(high.ones << low.width | low.ones, high.unknown << low.width | low.unknown)
            }
            (Op::Choose, &[condition, yes, no]) => match condition.truth() {
                Some(true) => yes,
                Some(false) => no,
                None => sized(0, u128::MAX),
            },
            _ => sized(0, u128::MAX),
        }
    }
}
