//! One value of one signal, in the form that is shown to people.

use std::fmt::{self, Write};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// One digit per bit, most significant first: `01xz`, VHDL's `uwlh-`, or `?` for a bit of a split vector that
    /// has not been recorded.
    Bits(String),
    Real(f64),
    Text(String),
    /// Before the signal's first value, or while dumping was off.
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
        self.bit_string().is_some_and(|digits| digits.bytes().any(is_unknown))
    }

    pub fn has_z(&self) -> bool {
        self.bit_string().is_some_and(|digits| digits.contains('z'))
    }

    /// The bits as an unsigned number, if all are known and it fits.
    pub fn to_u64(&self) -> Option<u64> {
        u64::from_str_radix(self.bit_string()?, 2).ok()
    }
}

fn is_unknown(digit: u8) -> bool {
    !b"01lhz".contains(&digit)
}

fn hex_digit(bits: &[u8]) -> char {
    if bits.iter().copied().any(is_unknown) {
        return 'x';
    }
    if bits.contains(&b'z') {
        return 'z';
    }
    let number = bits.iter().fold(0, |number, bit| number * 2 + usize::from(matches!(bit, b'1' | b'h')));
    char::from(b"0123456789abcdef"[number])
}

/// One bit as its digit and a vector as hex, where a nibble with any unknown bit is `x`. Not recorded is `-`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        match self {
            Value::Bits(digits) if digits.len() > 1 => text.extend(digits.as_bytes().rchunks(4).rev().map(hex_digit)),
            Value::Bits(plain) | Value::Text(plain) => text.push_str(plain),
            Value::Real(number) => write!(text, "{number:?}")?,
            Value::NotRecorded => text.push('-'),
        }
        f.pad(&text)
    }
}
