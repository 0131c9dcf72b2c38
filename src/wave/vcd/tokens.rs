//! Splits VCD text at white space, and knows which tokens change how the following ones are read.

use crate::io::byte_masks::EACH;

pub struct Tokens<'a> {
    text: &'a [u8],
    /// The offset just past the last token.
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

/// Whether `token` may be the states of a port or one of their two lists of strengths, which an id follows.
pub fn is_part_of_port(token: &[u8]) -> bool {
    token[0] == b'p' || is_strengths(token)
}

pub fn is_strengths(token: &[u8]) -> bool {
    token.iter().all(|digit| matches!(digit, b'0'..=b'7'))
}

/// Undoes the escapes of C, with which a text can hold white space.
pub fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let number = |digits: &[u8], radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    while let Some(&first) = text.first() {
        let (byte, length) = match text {
            [b'\\', b'x', high, low, ..] if let Some(byte) = number(&[*high, *low], 16) => (byte, 4),
            [b'\\', a, b, c, ..] if let Some(byte) = number(&[*a, *b, *c], 8) => (byte, 4),
            [b'\\', letter, ..] if let Some(index) = memchr::memchr(*letter, b"abtnvfr") => (7 + index as u8, 2),
            [b'\\', sign @ (b'\\' | b'\'' | b'"' | b'?'), ..] => (*sign, 2),
            _ => (first, 1),
        };
        plain.push(byte);
        text = &text[length..];
    }
    plain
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
pub enum VcdMode {
    #[default]
    Values,
    /// In a `$dumpvars` or the like, which lists every net, even an event that did not fire. Some writers leave out its
    /// `$end`, so a time ends it too.
    Listing,
    /// In a `$dumpoff`, whose values only say that recording stops.
    Off,
    /// In a `$comment` or an unknown command.
    Skipping,
    /// In a `$vcdclose`, which may give the last time.
    Closing,
}

impl VcdMode {
    #[inline]
    pub fn takes_values(self) -> bool {
        matches!(self, VcdMode::Values | VcdMode::Listing)
    }

    pub fn after(self, command: &[u8]) -> VcdMode {
        match command {
            b"$end" => VcdMode::Values,
            _ if self == VcdMode::Skipping => VcdMode::Skipping,
            b"$dumpvars" | b"$dumpall" | b"$dumpon" | b"$dumpports" | b"$dumpportsall" | b"$dumpportson" => {
                VcdMode::Listing
            }
            b"$dumpoff" | b"$dumpportsoff" => VcdMode::Off,
            b"$vcdclose" => VcdMode::Closing,
            _ => VcdMode::Skipping,
        }
    }
}
