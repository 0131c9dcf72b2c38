//! Finds the numbers that a message prints, in any radix.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberBase {
    Binary,
    Octal,
    Decimal,
    Hex,
}

impl NumberBase {
    /// Splits a literal such as `32'h1f`, `0x1f` or `x"1F"` into its radix and digits. `None` if it states no radix.
    pub fn of_literal(text: &str) -> Option<(NumberBase, &str)> {
        let named_by_first_letter = |rest: &str| match rest.chars().next()?.to_ascii_lowercase() {
            'b' => Some(NumberBase::Binary),
            'o' => Some(NumberBase::Octal),
            'd' => Some(NumberBase::Decimal),
            'h' | 'x' => Some(NumberBase::Hex),
            _ => None,
        };
        if let Some((_, based)) = text.split_once('\'') {
            let based = based.strip_prefix(['s', 'S']).unwrap_or(based);
            return Some((named_by_first_letter(based).filter(|_| !based.starts_with(['x', 'X']))?, &based[1..]));
        }
        match text.as_bytes() {
            [_, b'"', .., b'"'] => Some((named_by_first_letter(text)?, &text[2..text.len() - 1])),
            [b'0', b'x' | b'X', _, ..] => Some((NumberBase::Hex, &text[2..])),
            [b'h', _, ..] => Some((NumberBase::Hex, &text[1..])),
            // `0b10` could be four hex digits, so the prefix counts only before three or more bits.
            [b'0', b'b', rest @ ..] if rest.len() > 2 && rest.iter().all(|byte| b"01xz_".contains(byte)) => {
                Some((NumberBase::Binary, &text[2..]))
            }
            _ => None,
        }
    }
}

pub struct PrintedNumber<'a> {
    /// As printed, without a width.
    pub text: &'a str,
    /// `None` if it has no prefix.
    pub base: Option<NumberBase>,
    /// In lower case, without prefix, underscores or leading zeros.
    pub digits: String,
}

/// Every word of `message` that can be a number, including bare hex and values with x or z digits.
pub fn numbers_in(message: &str) -> impl Iterator<Item = PrintedNumber<'_>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(?:'s?[hdbo]|\b0x|\b)[0-9a-fxz][0-9a-fxz_]*\b").expect("a pattern in the source")
    });
    NUMBER.find_iter(message).map(|found| {
        let text = found.as_str();
        let (base, digits) = NumberBase::of_literal(text).unzip();
        let digits = digits.unwrap_or(text).replace('_', "");
        PrintedNumber { text, base, digits: digits.trim_start_matches('0').to_ascii_lowercase() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_found_in_any_radix() {
        let found = numbers_in("got 16'h00_1F, wanted 0x2a or 'b10x within 040 cycles");
        let found: Vec<_> = found.map(|number| format!("{:?} {}", number.base, number.digits)).collect();
        assert_eq!(found, ["None 16", "Some(Hex) 1f", "Some(Hex) 2a", "Some(Binary) 10x", "None 40"]);
    }
}
