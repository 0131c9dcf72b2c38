//! Parses values as simulators print them, in any radix and width.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bit {
    Zero,
    One,
    Unknown,
    Floating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Binary,
    Octal,
    Decimal,
    Hex,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    /// Least significant first.
    pub bits: Vec<Bit>,
    pub radix: Radix,
}

/// The radix that a literal states, and its digits.
fn stated(text: &str) -> Option<(Radix, &str)> {
    let named = |letter: char| match letter.to_ascii_lowercase() {
        'b' => Some(Radix::Binary),
        'o' => Some(Radix::Octal),
        'd' => Some(Radix::Decimal),
        'h' | 'x' => Some(Radix::Hex),
        _ => None,
    };
    let after_letter = |rest: &'_ str| named(rest.chars().next()?);
    if let Some((_, based)) = text.split_once('\'') {
        let based = based.strip_prefix(['s', 'S']).unwrap_or(based);
        return Some((after_letter(based).filter(|_| !based.starts_with(['x', 'X']))?, &based[1..]));
    }
    match text.as_bytes() {
        [_, b'"', .., b'"'] => Some((after_letter(text)?, &text[2..text.len() - 1])),
        [b'0', b'x' | b'X', _, ..] => Some((Radix::Hex, &text[2..])),
        [b'h', _, ..] => Some((Radix::Hex, &text[1..])),
        // `0b10` could be hex too, but hex comes in even lengths with letters more often than not.
        [b'0', b'b', rest @ ..] if rest.len() > 2 && rest.iter().all(|byte| b"01xz_".contains(byte)) => {
            Some((Radix::Binary, &text[2..]))
        }
        _ => None,
    }
}

impl Number {
    /// Whether `text` is a literal that states its radix, with digits to match.
    pub fn has_radix(text: &str) -> bool {
        stated(text).is_some_and(|(radix, digits)| Number::parse(digits, radix).is_some())
    }

    /// Reads the two values that a message compares. A value with no radix takes the other's.
    pub fn pair(texts: [&str; 2]) -> Option<[Number; 2]> {
        let likely = texts.iter().find_map(|text| stated(text)).map_or_else(|| likely_radix(texts), |(radix, _)| radix);
        let [first, second] = texts.map(|text| {
            let (radix, digits) = stated(text).unwrap_or((likely, text));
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
        let (radix, digits) = stated(text).unwrap_or((Radix::Hex, text));
        Number::parse(digits, radix)
    }

    fn parse(digits: &str, radix: Radix) -> Option<Number> {
        let width = match radix {
            Radix::Binary => 1,
            Radix::Octal => 3,
            Radix::Hex => 4,
            Radix::Decimal => return Number::decimal(digits),
        };
        let mut bits = Vec::with_capacity(digits.len() * width);
        for digit in digits.chars().rev().filter(|&digit| digit != '_') {
            match digit {
                'x' | 'X' | 'U' => bits.extend(std::iter::repeat_n(Bit::Unknown, width)),
                'z' | 'Z' => bits.extend(std::iter::repeat_n(Bit::Floating, width)),
                _ => bits.extend(bits_of(digit.to_digit(1 << width)?.into(), width)),
            }
        }
        (!bits.is_empty()).then_some(Number { bits, radix })
    }

    fn decimal(digits: &str) -> Option<Number> {
        let bits = match digits.replace('_', "").parse::<i128>() {
            Ok(value @ 0..) => {
                bits_of(value, (128 - value.leading_zeros() as usize).next_multiple_of(8).max(8)).collect()
            }
            Ok(value) => bits_of(value, if i32::try_from(value).is_ok() { 32 } else { 64 }).collect(),
            Err(_) => Number::parse(digits, Radix::Binary).filter(|_| digits.len() == 1)?.bits,
        };
        Some(Number { bits, radix: Radix::Decimal })
    }
}

fn bits_of(value: i128, width: usize) -> impl Iterator<Item = Bit> {
    (0..width).map(move |at| if value >> at & 1 == 1 { Bit::One } else { Bit::Zero })
}

/// Binary and hex are padded to their width, and decimal is not.
fn likely_radix(texts: [&str; 2]) -> Radix {
    let all = |allowed: &[u8]| texts.iter().all(|text| text.bytes().all(|byte| allowed.contains(&byte)));
    let (length, is_even) = (texts[0].len(), texts[0].len() == texts[1].len());
    let is_padded = texts.iter().any(|text| text.len() > 1 && text.starts_with('0'));
    match () {
        () if is_even && length >= 3 && all(b"01xzXZU_") => Radix::Binary,
        () if is_padded || is_even && [8, 16].contains(&length) && all(b"0123456789") || !all(b"0123456789-_") => {
            Radix::Hex
        }
        () => Radix::Decimal,
    }
}
