//! Parses the name and the bit range in a variable's declaration.

use std::borrow::Cow;

use crate::wave::Select;

/// Splits `mem[2] [7:0]`, `d[7:0]` or `d [3]` into a name and a select. An index with no space before it, or one that
/// stands for more than one bit, selects an element of an array and stays in the name.
pub fn reference<'a>(words: &[&'a [u8]], width: u32) -> (Cow<'a, str>, Option<Select>) {
    let split = |last: &'a [u8]| {
        let open = memchr::memrchr(b'[', last).filter(|&open| open > 0 || words.len() > 1)?;
        let inner = last[open + 1..].strip_suffix(b"]")?;
        let (left, right) = match memchr::memchr(b':', inner) {
            Some(colon) => (&inner[..colon], &inner[colon + 1..]),
            None if open == 0 && width == 1 => (inner, inner),
            None => return None,
        };
        Some((&last[..open], Select { left: number(left)?, right: number(right)? }))
    };
    let Some((&last, before)) = words.split_last() else { return Default::default() };
    match split(last) {
        Some((b"", select)) => (joined(before), Some(select)),
        Some((stem, select)) => (joined(&[before, &[stem]].concat()), Some(select)),
        None => (joined(words), None),
    }
}

/// Joins words with spaces, except before an index.
pub fn joined<'a>(words: &[&'a [u8]]) -> Cow<'a, str> {
    let mut words =
        words.iter().map(|word| str::from_utf8(word).map_or_else(|_| String::from_utf8_lossy(word), Cow::from));
    let first = words.next().unwrap_or_default();
    words.fold(first, |text, word| if word.starts_with('[') { text + word } else { text + " " + word })
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
