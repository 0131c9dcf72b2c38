//! One value of one signal, in the form that is shown to people.

pub(super) mod enum_table;
pub(super) mod evcd_ports;
pub(super) mod format;
mod json;
pub(super) mod mapping;
pub(super) mod packed;
pub(super) mod radix;

use std::fmt;

use super::Radix;
use crate::base::vector::Bit;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// One digit per bit, most significant first: `01xz`, VHDL's `uwlh-`, or `?` for a bit of a split vector that
    /// has not been recorded.
    Bits(String),
    Real(f64),
    Text(String),
    /// The signal has had no value yet, or dumping was off.
    NotRecorded,
}

impl Value {
    pub fn bit_string(&self) -> Option<&str> {
        match self {
            Value::Bits(digits) => Some(digits),
            _ => None,
        }
    }

    pub fn has_x(&self) -> bool {
        self.bit_string().is_some_and(|digits| digits.bytes().map(Bit::of_digit).any(|bit| bit == Bit::Unknown))
    }

    pub(crate) fn has_z(&self) -> bool {
        self.bit_string().is_some_and(|digits| digits.contains('z'))
    }

    /// The bits as an unsigned number, if all are known and it fits.
    pub fn to_u64(&self) -> Option<u64> {
        u64::from_str_radix(self.bit_string()?, 2).ok()
    }
}

/// Shows one bit as its digit and a vector as hex, where a nibble with an unknown bit is `x`. Not recorded is `-`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.show(Radix::Hex))
    }
}
