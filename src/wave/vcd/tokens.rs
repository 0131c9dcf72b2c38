//! Splits VCD text at white space, and knows which tokens change how the following ones are read.

use crate::input::masks::EACH;

pub struct Tokens<'a> {
    text: &'a [u8],
    /// Just past the last token.
    pub position: usize,
}

impl<'a> Tokens<'a> {
    #[inline]
    pub fn new(text: &'a [u8], position: usize) -> Tokens<'a> {
        Tokens { text, position }
    }

    /// The next token, if it starts before `limit`.
    #[inline]
    pub fn next_before(&mut self, limit: usize) -> Option<&'a [u8]> {
        while self.position < limit && self.text[self.position].is_ascii_whitespace() {
            self.position += 1;
        }
        let start = self.position;
        (start < limit).then(|| {
            self.position = token_end(self.text, start);
            &self.text[start..self.position]
        })
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.next_before(self.text.len())
    }
}

/// The first white space from `at` on. Other control characters stay in their token, which makes it invalid: a hole
/// of zeros in a file is lost data, not a blank.
#[inline]
pub fn token_end(text: &[u8], mut at: usize) -> usize {
    while let Some(octet) = text[at..].first_chunk() {
        let octet = u64::from_le_bytes(*octet);
        // The lowest bit of this marks the first byte that is a space or below.
        let low = octet.wrapping_sub(EACH * 0x21) & !octet & (EACH * 0x80);
        if low != 0 {
            at += low.trailing_zeros() as usize / 8;
            break;
        }
        at += 8;
    }
    at + text[at..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count()
}

/// Whether `token`, where a change may start, is a value whose id is the next token.
pub fn takes_id(token: &[u8]) -> bool {
    matches!(token, [b'b' | b'B' | b'r' | b'R' | b's' | b'S', ..])
}

/// Whether `text` starts like a command among the changes.
#[inline]
pub fn is_command(text: &[u8]) -> bool {
    matches!(text, [b'$', b'a'..=0xff, b'a'..=0xff, b'a'..=0xff, ..])
}

/// A token as it is shown in a message.
pub fn quoted(token: &[u8]) -> String {
    let shown = &token[..token.len().min(40)];
    format!("`{}{}`", String::from_utf8_lossy(shown), if shown.len() < token.len() { "..." } else { "" })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Values,
    /// In a `$dumpoff`, whose values only say that recording stops.
    Off,
    /// In a `$comment` or an unknown command.
    Skipping,
}

impl Mode {
    pub fn after(self, command: &[u8]) -> Mode {
        match command {
            b"$end" => Mode::Values,
            _ if self == Mode::Skipping => Mode::Skipping,
            b"$dumpvars" | b"$dumpall" | b"$dumpon" => Mode::Values,
            b"$dumpoff" => Mode::Off,
            _ => Mode::Skipping,
        }
    }
}
