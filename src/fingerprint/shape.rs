//! How a value is wrong. One bug corrupts values in the same way, whichever checker sees them.
//!
//! Each shape stays the same if expected and actual are exchanged, because messages do not always say which is which.
//! Each also needs so many matching bits that unrelated values hardly ever show it.

use std::fmt;

use super::number::Number;
use super::operands::Operands;
use crate::base::vector::Bit;
use crate::log::NumberBase;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorShape {
    Unknown,
    Floating,
    /// Whole bytes are inverted, as after a lost sign extension.
    Inverted {
        high: usize,
        low: usize,
    },
    /// The top bits are ones against zeros from inside a byte, as after a logical shift of a signed value.
    SignFill,
    /// The values differ by exactly this bit's weight: a stuck bit, or a lost carry into it.
    Bit(usize),
    /// The same, in a value so narrow that it may be chance.
    NarrowBit(usize),
    BytesSwapped,
    Shifted(usize),
    /// Some bytes are wrong and the others right. Which ones is left out, since it often follows the address.
    Bytes,
}

impl fmt::Display for ErrorShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ErrorShape::Unknown => f.write_str("unknown bits (X)"),
            ErrorShape::Floating => f.write_str("floating bits (Z)"),
            ErrorShape::Inverted { high, low } => write!(f, "bits {high}:{low} inverted"),
            ErrorShape::SignFill => f.write_str("top bits not sign-filled"),
            ErrorShape::Bit(bit) | ErrorShape::NarrowBit(bit) => write!(f, "off by bit {bit}"),
            ErrorShape::BytesSwapped => f.write_str("bytes out of order"),
            ErrorShape::Shifted(bits) => write!(f, "shifted by {}", if *bits == 1 { "a bit" } else { "a byte" }),
            ErrorShape::Bytes => f.write_str("whole bytes wrong"),
        }
    }
}

impl ErrorShape {
    /// Whether two checkers that show it have probably seen the same bug.
    pub fn is_distinctive(self) -> bool {
        !matches!(self, ErrorShape::NarrowBit(_))
    }

    pub(super) fn of(operands: &Operands) -> Option<ErrorShape> {
        let Some([a, b]) = operands.pair.as_ref().and_then(|[a, b]| Number::pair([a, b])) else {
            let bits = operands.values.iter().filter_map(|text| Number::lone(text)).flat_map(|number| number.bits);
            return undriven(bits);
        };
        // An x on both sides is a don't-care.
        let differing = a.bits.iter().zip(&b.bits).filter(|(a, b)| a != b).flat_map(|(&a, &b)| [a, b]);
        undriven(differing).or_else(|| BitDifference::of(&a, &b).filter(|_| !operands.is_quantity)?.shape())
    }
}

fn undriven(bits: impl Iterator<Item = Bit>) -> Option<ErrorShape> {
    let worst =
        bits.filter(|bit| matches!(bit, Bit::Unknown | Bit::Floating)).min_by_key(|&bit| bit != Bit::Unknown)?;
    Some(if worst == Bit::Unknown { ErrorShape::Unknown } else { ErrorShape::Floating })
}

struct BitDifference {
    sides: [Vec<bool>; 2],
    bytes: [Vec<u8>; 2],
    /// The lowest and the highest bit that differs.
    low: usize,
    high: usize,
    radix: NumberBase,
}

/// Bytes of all zeros or all ones match in any two small numbers, and so prove nothing.
fn is_significant(byte: &u8) -> bool {
    !matches!(byte, 0 | 0xff)
}

impl BitDifference {
    fn of(a: &Number, b: &Number) -> Option<BitDifference> {
        let sides = [a, b].map(|number| number.bits.iter().map(|&bit| bit == Bit::One).collect::<Vec<_>>());
        let differs = |&at: &usize| sides[0][at] != sides[1][at];
        let (low, high) = ((0..a.bits.len()).find(differs)?, (0..a.bits.len()).rfind(differs)?);
        let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        let bytes = [0, 1].map(|side| sides[side].chunks(8).map(byte).collect());
        Some(BitDifference { sides, bytes, low, high, radix: a.radix })
    }

    fn shape(&self) -> Option<ErrorShape> {
        let BitDifference { sides: [a, b], low, high, .. } = self;
        let (low, high, top) = (*low, *high, a.len() - 1);
        let is_run = (low..=high).all(|at| a[at] != b[at]);
        let is_level = |bits: &[bool]| bits.iter().all(|&bit| bit == bits[0]);
        // Ones against zeros up to the top bit are a carry that wrapped, unless the bit below is a sign bit.
        let is_fill = is_run && high == top && is_level(&a[low..]);
        let is_carry = is_run && (low == high || is_level(&a[low..high]) && a[high] != a[low])
            || is_fill && low > 0 && !a[low - 1];
        let is_long = high - low >= 7;
        let needed = self.bytes[0].len().min(2);
        let telling =
            self.bytes[0].iter().zip(&self.bytes[1]).filter(|(a, b)| is_significant(a) || is_significant(b)).count();
        // Small decimals are counts more often than data.
        let is_data = self.radix != NumberBase::Decimal || telling > 2;
        match () {
            () if top < 4 => None,
            () if top < 8 => (low == high && self.radix != NumberBase::Decimal).then_some(ErrorShape::NarrowBit(low)),
            () if is_carry
                && (low == high || low % 4 == 0)
                && (is_long && low >= 8 || telling >= needed && (is_data || low >= 8)) =>
            {
                Some(ErrorShape::Bit(low))
            }
            () if is_carry && low == 0 && telling >= needed => Some(ErrorShape::NarrowBit(0)),
            () if is_run
                && is_long
                && low % 8 == 0
                && (high % 8 == 7 || high == top)
                && (low > 0 || telling >= needed) =>
            {
                Some(ErrorShape::Inverted { high, low })
            }
            () if is_fill && low > 0 && a[low - 1] && high > low && is_data => Some(ErrorShape::SignFill),
            () if is_data && telling >= needed => self.moved().or_else(|| self.in_whole_bytes()),
            () => None,
        }
    }

    fn moved(&self) -> Option<ErrorShape> {
        let [a, b] = &self.sides;
        let mut sorted = self.bytes.clone();
        sorted.iter_mut().for_each(|bytes| bytes.sort_unstable());
        let both_tell = self.bytes.iter().all(|bytes| bytes.iter().filter(|byte| is_significant(byte)).count() >= 2);
        let is_shift =
            |&by: &usize| a.len() >= by + 12 && (a[by..] == b[..b.len() - by] || b[by..] == a[..a.len() - by]);
        let shape = if sorted[0] == sorted[1] {
            Some(ErrorShape::BytesSwapped)
        } else {
            [1, 8].into_iter().find(is_shift).map(ErrorShape::Shifted)
        };
        shape.filter(|_| both_tell)
    }

    fn in_whole_bytes(&self) -> Option<ErrorShape> {
        let [a, b] = &self.bytes;
        let agreeing = a.iter().zip(b).filter(|(a, b)| a == b && is_significant(a)).count();
        (agreeing >= (a.len() / 4).max(2).min(a.len() - 1)).then_some(ErrorShape::Bytes)
    }
}
