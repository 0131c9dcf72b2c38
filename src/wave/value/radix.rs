//! Formats a vector in a radix.

use std::fmt::{self, Write};
use std::str::FromStr;

use crate::base::vector::Bit;
use crate::wave::Value;

/// The largest power of ten that leaves room for a byte in 64 bits, and its number of digits.
const DECIMAL_LIMB: (u64, usize) = (10u64.pow(16), 16);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Radix {
    #[default]
    Hex,
    Binary,
    /// Decimal, in two's complement.
    Signed,
    Unsigned,
    Ascii,
    Octal,
    /// IEEE 754 of 16, 32 or 64 bits.
    Float,
    Bfloat,
    /// Two's complement, with this many bits after the point.
    Fixed(u8),
    UnsignedFixed(u8),
}

/// The radixes that a word names. A prefix stands for the first that fits.
const NAMED: [(&str, Radix); 9] = [
    ("hex", Radix::Hex),
    ("binary", Radix::Binary),
    ("signed", Radix::Signed),
    ("unsigned", Radix::Unsigned),
    ("ascii", Radix::Ascii),
    ("octal", Radix::Octal),
    ("float", Radix::Float),
    ("bfloat16", Radix::Bfloat),
    ("decimal", Radix::Unsigned),
];

impl Radix {
    /// Those that one key steps through.
    pub const ALL: [Radix; 5] = [Radix::Hex, Radix::Binary, Radix::Signed, Radix::Unsigned, Radix::Ascii];

    pub fn next(self) -> Radix {
        Radix::ALL.into_iter().skip_while(|&radix| radix != self).nth(1).unwrap_or_default()
    }

    /// Whether it can show a vector of `width` bits. Any other is shown in hex.
    pub fn suits(self, width: usize) -> bool {
        !matches!(self, Radix::Float | Radix::Bfloat) || self.exponent_bits(width).is_some()
    }

    fn exponent_bits(self, width: usize) -> Option<usize> {
        match (self, width) {
            (Radix::Float, 16) => Some(5),
            (Radix::Float, 32) | (Radix::Bfloat, 16) => Some(8),
            (Radix::Float, 64) => Some(11),
            _ => None,
        }
    }
}

impl fmt::Display for Radix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Radix::Fixed(fraction) => f.pad(&format!("fixed:{fraction}")),
            Radix::UnsignedFixed(fraction) => f.pad(&format!("ufixed:{fraction}")),
            named => f.pad(NAMED.iter().find(|(_, radix)| radix == named).map_or("", |(name, _)| name)),
        }
    }
}

impl FromStr for Radix {
    type Err = String;

    /// Takes a name or a prefix of one, in any letter case.
    fn from_str(text: &str) -> Result<Radix, String> {
        let typed = text.trim().to_ascii_lowercase();
        let found = match typed.split_once(':') {
            Some(("fixed", fraction)) => fraction.trim().parse().ok().map(Radix::Fixed),
            Some(("ufixed", fraction)) => fraction.trim().parse().ok().map(Radix::UnsignedFixed),
            _ => NAMED.iter().find(|(name, _)| !typed.is_empty() && name.starts_with(&typed)).map(|named| named.1),
        };
        found.ok_or_else(|| {
            let names = NAMED.map(|(name, _)| name).join(", ");
            format!("{text:?} is not a radix; use one of {names}, or fixed:N or ufixed:N with N bits after the point")
        })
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
            (Radix::Octal, _) => grouped_digits(bits, 3),
            _ if radix == Radix::Hex || !radix.suits(bits.len()) => grouped_digits(bits, 4),
            (_, Some(unknown_digit)) => unknown_digit.to_string(),
            (Radix::Signed, None) if is_one(bits[0]) => {
                let inverted: Vec<u8> = bits.iter().map(|&bit| if is_one(bit) { b'0' } else { b'1' }).collect();
                format!("-{}", decimal(&inverted, 1))
            }
            (Radix::Signed | Radix::Unsigned, None) => decimal(bits, 0),
            // More digits than the format holds would only show its rounding.
            (Radix::Float | Radix::Bfloat, None) if bits.len() < 64 => format!("{:?}", real(bits, radix) as f32),
            _ => format!("{:?}", real(bits, radix)),
        }
    }

    /// The number that it stands for in `radix`, unless a bit is not known.
    pub fn to_f64(&self, radix: Radix) -> Option<f64> {
        match self {
            Value::Bits(digits) => unknown_digit(digits.as_bytes()).is_none().then(|| real(digits.as_bytes(), radix)),
            &Value::Real(number) => Some(number),
            Value::Text(_) | Value::NotRecorded => None,
        }
    }
}

fn grouped_digits(bits: &[u8], bits_each: usize) -> String {
    let digit = |group| unknown_digit(group).unwrap_or(char::from(b"0123456789abcdef"[usize::from(number(group))]));
    bits.rchunks(bits_each).rev().map(digit).collect()
}

fn real(bits: &[u8], radix: Radix) -> f64 {
    let from = |start: f64, bits: &[u8]| bits.iter().fold(start, |high, &bit| 2.0 * high + f64::from(is_one(bit)));
    let is_negative = bits.len() > 1 && is_one(bits[0]);
    if let Some(exponent_bits) = radix.exponent_bits(bits.len()) {
        let (exponent, fraction) = bits[1..].split_at(exponent_bits);
        let (exponent, bias) = (from(0.0, exponent) as i32, (1 << (exponent_bits - 1)) - 1);
        let fraction = from(0.0, fraction) / 2f64.powi(fraction.len() as i32);
        let size = match exponent {
            0 => fraction * 2f64.powi(1 - bias),
            _ if exponent <= 2 * bias => (1.0 + fraction) * 2f64.powi(exponent - bias),
            _ if fraction == 0.0 => f64::INFINITY,
            _ => f64::NAN,
        };
        return if is_negative { -size } else { size };
    }
    let (is_signed, fraction) = match radix {
        Radix::Fixed(fraction) => (true, fraction),
        Radix::UnsignedFixed(fraction) => (false, fraction),
        _ => (radix == Radix::Signed, 0),
    };
    from(if is_signed && is_negative { -1.0 } else { 0.0 }, bits) / 2f64.powi(fraction.into())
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
