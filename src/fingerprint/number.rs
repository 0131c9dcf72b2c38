//! Parses values as simulators print them, in any radix and width.

use crate::base::vector::Bit;
use crate::log::NumberBase;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    /// Least significant first.
    pub bits: Vec<Bit>,
    pub radix: NumberBase,
}

impl Number {
    /// Whether `text` is a literal that states its radix, with digits to match.
    pub fn has_radix(text: &str) -> bool {
        NumberBase::of_literal(text).is_some_and(|(radix, digits)| Number::parse(digits, radix).is_some())
    }

    /// Reads the two values that a message compares. A value with no radix takes the other's.
    pub fn pair(texts: [&str; 2]) -> Option<[Number; 2]> {
        let likely = texts
            .iter()
            .find_map(|text| NumberBase::of_literal(text))
            .map_or_else(|| likely_radix(texts), |(radix, _)| radix);
        let [first, second] = texts.map(|text| {
            let (radix, digits) = NumberBase::of_literal(text).unwrap_or((likely, text));
            Number::parse(digits, radix)
        });
        let mut pair = [first?, second?];
        let width = pair[0].bits.len().max(pair[1].bits.len());
        for (number, text) in pair.iter_mut().zip(texts) {
            let top = number.bits.last().copied().filter(|&top| top != Bit::One || text.starts_with('-'));
            number.bits.resize(width, top.unwrap_or(Bit::Zero));
        }
        Some(pair)
    }

    /// Reads a value that stands alone.
    pub fn lone(text: &str) -> Option<Number> {
        let (radix, digits) = NumberBase::of_literal(text).unwrap_or((NumberBase::Hex, text));
        Number::parse(digits, radix)
    }

    fn parse(digits: &str, radix: NumberBase) -> Option<Number> {
        let width = match radix {
            NumberBase::Binary => 1,
            NumberBase::Octal => 3,
            NumberBase::Hex => 4,
            NumberBase::Decimal => return Number::decimal(digits),
        };
        let bits = Bit::expand(digits, width)?;
        (!bits.is_empty()).then_some(Number { bits, radix })
    }

    fn decimal(digits: &str) -> Option<Number> {
        let bits = match digits.replace('_', "").parse::<i128>() {
            Ok(value @ 0..) => {
                bits_of(value, (128 - value.leading_zeros() as usize).next_multiple_of(8).max(8)).collect()
            }
            Ok(value) => bits_of(value, if i32::try_from(value).is_ok() { 32 } else { 64 }).collect(),
            Err(_) => Number::parse(digits, NumberBase::Binary).filter(|_| digits.len() == 1)?.bits,
        };
        Some(Number { bits, radix: NumberBase::Decimal })
    }
}

fn bits_of(value: i128, width: usize) -> impl Iterator<Item = Bit> {
    (0..width).map(move |at| if value >> at & 1 == 1 { Bit::One } else { Bit::Zero })
}

/// Binary and hex are padded to their width, and decimal is not.
pub fn likely_radix(texts: [&str; 2]) -> NumberBase {
    let all = |allowed: &[u8]| texts.iter().all(|text| text.bytes().all(|byte| allowed.contains(&byte)));
    let (length, is_even) = (texts[0].len(), texts[0].len() == texts[1].len());
    let is_padded = texts.iter().any(|text| text.len() > 1 && text.starts_with('0'));
    match () {
        () if is_even && length >= 3 && all(b"01xzXZU_") => NumberBase::Binary,
        () if is_padded || is_even && [8, 16].contains(&length) && all(b"0123456789") || !all(b"0123456789-_") => {
            NumberBase::Hex
        }
        () => NumberBase::Decimal,
    }
}
