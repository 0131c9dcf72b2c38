//! Two values that are too long to read, cut down to where they first differ.

use std::borrow::Cow;
use std::ops::Range;

/// A number of this many digits in a message is too long to compare by eye.
const LONG_DIGITS: usize = 20;
/// What is kept of such a number.
const KEPT_COLUMNS: usize = 12;
/// Only the start of a huge message is searched.
const SEARCHED_BYTES: usize = 16 << 10;

/// Two values cut to `width` at the same place, which is where they first differ if they do.
pub fn clip_pair(texts: [String; 2], width: usize) -> [String; 2] {
    let [good, bad] = texts.map(|text| text.chars().collect::<Vec<_>>());
    let first_difference = good.iter().zip(&bad).position(|(good, bad)| good != bad).unwrap_or(usize::MAX);
    let (width, lead) = (width.max(1), 1 + width / 6);
    [good, bad].map(|text| {
        let start = first_difference.saturating_sub(lead).min(text.len().saturating_sub(width));
        let mut shown: Vec<char> = text[start..].iter().copied().take(width).collect();
        if start + width < text.len() {
            shown[width - 1] = '…';
        }
        if start > 0 {
            shown[0] = '…';
        }
        shown.into_iter().collect()
    })
}

/// The most significant bit in which two bit strings of one width differ, counted from 0 at the right.
pub fn highest_differing_bit(one: &str, other: &str) -> Option<usize> {
    let first = one.bytes().zip(other.bytes()).position(|(one, other)| one != other)?;
    (one.len() == other.len()).then(|| one.len() - 1 - first)
}

/// Two long numbers of a message, such as an expected and an actual value, that have the same length and differ.
pub struct LongPair<'a> {
    text: &'a str,
    places: [Range<usize>; 2],
}

impl<'a> LongPair<'a> {
    pub fn find(text: &'a str) -> Option<LongPair<'a>> {
        let is_digit = |byte: &u8| byte.is_ascii_hexdigit() || b"xXzZ_".contains(byte);
        let (bytes, mut at) = (&text.as_bytes()[..text.len().min(SEARCHED_BYTES)], 0);
        let mut numbers: Vec<Range<usize>> = Vec::new();
        for run in bytes.chunk_by(|one, other| is_digit(one) == is_digit(other)) {
            at += run.len();
            if !is_digit(&run[0]) || run.len() < LONG_DIGITS {
                continue;
            }
            let digits = at - run.strip_prefix(b"0x").unwrap_or(run).len()..at;
            let is_partner = |earlier: &&Range<usize>| {
                earlier.len() == digits.len() && !bytes[(*earlier).clone()].eq_ignore_ascii_case(&bytes[digits.clone()])
            };
            if let Some(earlier) = numbers.iter().rfind(is_partner) {
                return Some(LongPair { text, places: [earlier.clone(), digits] });
            }
            numbers.push(digits);
        }
        None
    }

    fn digits(&self) -> [String; 2] {
        self.places.clone().map(|place| self.text[place].to_ascii_lowercase())
    }

    /// The message with both numbers cut down to where they first differ.
    pub fn shortened(&self) -> Cow<'a, str> {
        let ([first, second], text) = (&self.places, self.text);
        let [one, other] = clip_pair(self.digits(), KEPT_COLUMNS);
        [&text[..first.start], &one, &text[first.end..second.start], &other, &text[second.end..]].concat().into()
    }

    /// Such as `first at digit 41 of 64: …9f3a0c1d2e… and …9f7a0c1d2e…`.
    pub fn difference(&self) -> String {
        let digits = self.digits().map(|digits| digits.replace('_', ""));
        let (count, same) =
            (digits[0].len(), digits[0].bytes().zip(digits[1].bytes()).take_while(|(a, b)| a == b).count());
        let [one, other] = clip_pair(digits, KEPT_COLUMNS);
        format!("first at digit {} of {count}: {one} and {other}", same + 1)
    }
}
