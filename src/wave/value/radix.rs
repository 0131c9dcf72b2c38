//! Formats a vector in a radix.

use std::fmt::{self, Write};
use std::str::FromStr;

use crate::base::vector::Bit;
use crate::wave::Value;

/// The largest power of ten that leaves room for a byte in 64 bits, and its number of digits.
const DECIMAL_LIMB: (u64, usize) = (10u64.pow(16), 16);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Radix {
    #[default]
    Hex,
    Binary,
    /// Decimal, in two's complement.
    Signed,
    Unsigned,
    Ascii,
}

impl Radix {
    pub const ALL: [Radix; 5] = [Radix::Hex, Radix::Binary, Radix::Signed, Radix::Unsigned, Radix::Ascii];

    fn name(self) -> &'static str {
        ["hex", "binary", "signed", "unsigned", "ascii"][self as usize]
    }
}

impl fmt::Display for Radix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Radix {
    type Err = String;

    /// Takes a name or a prefix of one, in any letter case.
    fn from_str(text: &str) -> Result<Radix, String> {
        let typed = text.trim().to_ascii_lowercase();
        let found = Radix::ALL.into_iter().find(|radix| !typed.is_empty() && radix.name().starts_with(&typed));
        found.ok_or_else(|| format!("{text:?} is not a radix; use one of {}", Radix::ALL.map(Radix::name).join(", ")))
    }
}

impl Value {
    /// A single bit, a real and a text look the same in every radix, and not recorded is `-`. A nibble, a character or
    /// a number with a bit that is not known is `x`, or else `z` if one floats. ASCII is quoted, so that these stand out.
    pub fn show(&self, radix: Radix) -> String {
        let bits = match self {
            Value::Bits(digits) if digits.len() > 1 && radix != Radix::Binary => digits.as_bytes(),
            Value::Bits(plain) | Value::Text(plain) => return plain.clone(),
            Value::Real(number) => return format!("{number:?}"),
            Value::NotRecorded => return "-".to_owned(),
        };
        match (radix, unknown_digit(bits)) {
            (Radix::Ascii, _) => ascii(bits),
            (Radix::Signed | Radix::Unsigned, Some(unknown_digit)) => unknown_digit.to_string(),
            (Radix::Signed, None) if is_one(bits[0]) => {
                let inverted: Vec<u8> = bits.iter().map(|&bit| if is_one(bit) { b'0' } else { b'1' }).collect();
                format!("-{}", decimal(&inverted, 1))
            }
            (Radix::Signed | Radix::Unsigned, None) => decimal(bits, 0),
            _ => {
                let digit = |nibble| {
                    unknown_digit(nibble).unwrap_or(char::from(b"0123456789abcdef"[usize::from(number(nibble))]))
                };
                bits.rchunks(4).rev().map(digit).collect()
            }
        }
    }
}

fn is_one(bit: u8) -> bool {
    Bit::of_digit(bit) == Bit::One
}

fn unknown_digit(bits: &[u8]) -> Option<char> {
    let has = |wanted: &Bit| bits.iter().any(|&digit| Bit::of_digit(digit) == *wanted);
    [Bit::Unknown, Bit::Floating].into_iter().find(has).map(|bit| bit.digit().into())
}

/// The value of up to eight bits.
fn number(bits: &[u8]) -> u8 {
    bits.iter().fold(0, |number, &bit| number << 1 | u8::from(is_one(bit)))
}

/// Writes `bits` plus `addend` in decimal.
fn decimal(bits: &[u8], addend: u64) -> String {
    let (base, digits) = DECIMAL_LIMB;
    // The least significant limb comes first.
    let mut limbs = vec![0];
    let bytes = bits.rchunks(8).rev().map(|byte| (256, u64::from(number(byte))));
    for (factor, mut carry) in bytes.chain([(1, addend)]) {
        for limb in &mut limbs {
            let sum = *limb * factor + carry;
            (*limb, carry) = (sum % base, sum / base);
        }
        limbs.extend((carry > 0).then_some(carry));
    }
    let mut text = limbs.pop().unwrap_or(0).to_string();
    limbs.iter().rev().for_each(|limb| _ = write!(text, "{limb:0digits$}"));
    text
}

/// Verilog pads a string with zeros on the left, and they are left out.
fn ascii(bits: &[u8]) -> String {
    let mut text = String::from('"');
    for byte in bits.rchunks(8).rev().skip_while(|byte| unknown_digit(byte).is_none() && number(byte) == 0) {
        match unknown_digit(byte) {
            Some(unknown_digit) => text.extend(['\\', 'x', unknown_digit, unknown_digit]),
            None => text.extend(number(byte).escape_ascii().map(char::from)),
        }
    }
    text + "\""
}
