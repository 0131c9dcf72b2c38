//! Splits text into lines and removes what wraps them: line ends, colour codes and the simulator's prefix.

use memchr::{memchr, memchr2};

pub use super::dialect::recognise;
use super::dialect::without_subsystem;
use crate::base::text::{ESCAPE, sequence_length};

/// The first line of `text` without its newline, and the rest.
#[inline]
pub fn split_first(text: &[u8]) -> (&[u8], &[u8]) {
    match memchr(b'\n', text) {
        Some(end) => (&text[..end], &text[end + 1..]),
        None => (text, &text[text.len()..]),
    }
}

/// Each line of `text` without its newline, and where it starts.
#[inline]
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let start = text.len() - rest.len();
        let line;
        (line, rest) = (!rest.is_empty()).then(|| split_first(rest))?;
        Some((start, line))
    })
}

/// Removes escape sequences from `text`, and keeps its number of lines.
pub fn uncoloured<'a>(text: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    let Some(mut at) = memchr(ESCAPE, text) else { return text };
    scratch.clear();
    let mut rest = text;
    loop {
        scratch.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        // A sequence must not swallow a line end. Only a control string could, and a colour code is not one.
        let reach = match rest.first() {
            Some(b'[') => rest.len(),
            _ => memchr2(b'\n', ESCAPE, rest).map_or(rest.len(), |end| end + usize::from(rest[end] == ESCAPE)),
        };
        rest = &rest[sequence_length(&rest[..reach])..];
        let Some(next) = memchr(ESCAPE, rest) else { break };
        at = next;
    }
    scratch.extend_from_slice(rest);
    if !text.ends_with(b"\n") && scratch.last().is_none_or(|&last| last == b'\n') {
        scratch.push(b'\n');
    }
    scratch
}

#[inline]
pub fn without_return(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r'] = line {
        line = rest;
    }
    line
}

/// An uncoloured line as the design or the tool printed it, without a transcript's `# `.
#[inline]
pub fn content(line: &[u8]) -> &[u8] {
    match without_return(line) {
        [b'#', b' ', rest @ ..] => without_subsystem(rest),
        [b'#'] => b"",
        line => line,
    }
}
