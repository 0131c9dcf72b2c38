//! Text for display: counts with their nouns, and text from users' files made safe for a terminal.

use std::borrow::Cow;

use super::time::grouped;

pub const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

/// The length of the rest of an escape sequence, by the grammar of ECMA-48.
pub fn sequence_length(after_escape: &[u8]) -> usize {
    let through_final = |start: usize, inner: std::ops::RangeInclusive<u8>| {
        let end = start + after_escape[start..].iter().take_while(|byte| inner.contains(byte)).count();
        end + usize::from(after_escape.get(end).is_some_and(u8::is_ascii_graphic))
    };
    match after_escape.first() {
        Some(b'[') => through_final(1, 0x20..=0x3f),
        // An unterminated control string keeps its text, so that it cannot hide an error.
        Some(b']' | b'P' | b'X' | b'^' | b'_') => match after_escape.iter().position(|&b| b == BELL || b == ESCAPE) {
            Some(end) => end + usize::from(after_escape[end] == BELL),
            None => 1,
        },
        _ => through_final(0, 0x20..=0x2f),
    }
}

/// Such as `1 run` or `2,400 runs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(&count), if count == 1 { "" } else { "s" })
}

/// Whether `c` is a control character, a line separator or a mark that changes the direction of text.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Puts `text` on one line, and escapes every character that could control a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            '\t' => safe.push_str("    "),
            c if is_unprintable(c) => safe.extend(c.escape_default()),
            c => safe.push(c),
        }
    }
    Cow::Owned(safe)
}
