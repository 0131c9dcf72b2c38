//! Finds the top-level fields of a JSON object on one line, without decoding those that nobody asks for.

use std::borrow::Cow;

use crate::portable::time::{Stamp, Time, Timescale};

/// One value, as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<'a>(pub &'a [u8]);

impl<'a> Value<'a> {
    /// A string's characters, or any other value as written.
    #[inline]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self.0 {
            [b'"', inner @ .., b'"'] if inner.contains(&b'\\') => {
                let decoded = serde_json::from_str::<String>(&String::from_utf8_lossy(self.0));
                decoded.map_or(Cow::Borrowed(inner), |text| Cow::Owned(text.into_bytes()))
            }
            [b'"', inner @ .., b'"'] => Cow::Borrowed(inner),
            b"null" => Cow::Borrowed(b""),
            other => Cow::Borrowed(other),
        }
    }

    pub fn text(self) -> String {
        super::text(&self.bytes())
    }

    /// A number, even one in quotes.
    pub fn number(self) -> Option<f64> {
        str::from_utf8(&self.bytes()).ok()?.trim().parse().ok()
    }

    /// A `ts`: nanoseconds, unless it is a string with a unit of its own.
    #[inline]
    pub fn time(self) -> Option<Time> {
        let written = match self.0 {
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            number => number,
        };
        match Stamp::parse_prefix(written)? {
            (stamp, used) if used == written.len() => Some(stamp.resolve(Timescale::NANOSECOND)),
            // Only an exponent brings a float into it.
            _ => self.number().map(|ns| Time((ns * Time::from_ns(1).0 as f64).round() as u128)),
        }
    }

    /// The fields of a value that is an object.
    pub fn fields(self) -> Fields<'a> {
        Fields::of(self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reading,
    Whole,
    Torn,
}

/// The keys, as written, and the values of an object. It ends early where the object is torn.
pub struct Fields<'a> {
    text: &'a [u8],
    at: usize,
    state: State,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn of(line: &'a [u8]) -> Fields<'a> {
        let text = line.trim_ascii();
        let state = match text {
            [b'{', inner @ .., b'}'] if inner.trim_ascii_start().is_empty() => State::Whole,
            [b'{', .., b'}'] => State::Reading,
            _ => State::Torn,
        };
        Fields { text, at: 1, state }
    }

    /// Whether the part read so far shows that this is no JSON object.
    pub fn is_torn(&self) -> bool {
        self.state == State::Torn
    }

    /// Steps over blanks, and returns the byte that it then stands on.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn field(&mut self) -> Option<(&'a [u8], Value<'a>)> {
        let text = self.text;
        (self.peek()? == b'"').then_some(())?;
        let key_end = string_end(text, self.at + 1)?;
        let key = &text[self.at + 1..key_end];
        self.at = key_end + 1;
        (self.peek()? == b':').then_some(())?;
        self.at += 1;
        Some((key, self.value()?))
    }

    /// The next field's value, if the field starts with exactly `opening`, such as `"ts":`. Where the order of the keys
    /// can be foreseen, that is much quicker than reading them.
    #[inline(always)]
    pub fn next_if<const N: usize>(&mut self, opening: &[u8; N]) -> Option<Value<'a>> {
        (self.state == State::Reading && self.text.get(self.at..)?.first_chunk() == Some(opening)).then_some(())?;
        self.at += N;
        let value = self.value();
        if value.is_none() {
            self.state = State::Torn;
        }
        value
    }

    #[inline(always)]
    fn value(&mut self) -> Option<Value<'a>> {
        let text = self.text;
        let first = self.peek()?;
        let start = self.at;
        self.at = match first {
            b'"' => string_end(text, start + 1)? + 1,
            b'{' | b'[' => nested_end(text, start)?,
            _ => start + text[start..].iter().position(|b| matches!(b, b',' | b'}' | b' ' | b'{' | b'"'))?,
        };
        let value = &text[start..self.at];
        self.state = match self.peek()? {
            _ if value.is_empty() => return None,
            b',' => State::Reading,
            b'}' if self.at + 1 == text.len() => State::Whole,
            _ => return None,
        };
        self.at += 1;
        Some(Value(value))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a [u8], Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.state != State::Reading {
            return None;
        }
        let field = self.field();
        if field.is_none() {
            self.state = State::Torn;
        }
        field
    }
}

/// Where the closing quote is. Most strings are too short for `memchr` to pay, so this tests eight bytes at a time.
#[inline(always)]
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let equal = |word: u64, byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    loop {
        if let Some(eight) = text.get(at..)?.first_chunk() {
            let word = u64::from_le_bytes(*eight);
            let found = equal(word, b'"') | equal(word, b'\\');
            if found == 0 {
                at += 8;
                continue;
            }
            at += found.trailing_zeros() as usize / 8;
        }
        match *text.get(at)? {
            b'"' => return Some(at),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

fn nested_end(text: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match *text.get(at)? {
            b'"' => at = string_end(text, at + 1)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}
