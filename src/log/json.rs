//! Finds the top-level fields of a JSON object on one line, without decoding those that nobody asks for.

use std::borrow::Cow;

use super::message::Severity;
use crate::base::time::{Stamp, Time, Timescale};
use crate::io::byte_masks::{GROUP_BYTES, any_byte, string_stops};

/// One value, as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonValue<'a>(pub &'a [u8]);

impl<'a> JsonValue<'a> {
    /// A string's decoded bytes, or any other value as written.
    #[inline(always)]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self.0 {
            [b'"', inner @ .., b'"'] if any_byte(self.0, |byte| byte == b'\\') => {
                self.decoded().unwrap_or(inner.into())
            }
            [b'"', inner @ .., b'"'] => Cow::Borrowed(inner),
            b"null" => Cow::Borrowed(b""),
            other => Cow::Borrowed(other),
        }
    }

    #[cold]
    fn decoded(self) -> Option<Cow<'a, [u8]>> {
        serde_json::from_str::<String>(&super::borrowed_text(self.0)).ok().map(|text| text.into_bytes().into())
    }

    /// Parses a severity, which a simulator's `%s` may have padded.
    #[inline]
    pub fn severity(self) -> Option<Severity> {
        Severity::named(self.bytes().trim_ascii())
    }

    pub fn text(self) -> String {
        super::text(&self.bytes())
    }

    /// Parses a number, with or without quotes.
    pub fn number(self) -> Option<f64> {
        str::from_utf8(&self.bytes()).ok()?.trim().parse().ok()
    }

    /// Parses a `ts`. It is in nanoseconds, unless it is a string with its own unit.
    #[inline]
    pub fn time(self) -> Option<Time> {
        let digit = |ns: u64, byte: &u8| byte.is_ascii_digit().then(|| ns * 10 + u64::from(byte - b'0'));
        let whole = if matches!(self.0.len(), 1..20) { self.0.iter().try_fold(0, digit) } else { None };
        whole.map(Time::from_ns).or_else(|| self.time_in_any_form())
    }

    fn time_in_any_form(self) -> Option<Time> {
        let written = match self.0 {
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            number => number,
        };
        match Stamp::parse_prefix(written)? {
            (stamp, used) if used == written.len() => Some(stamp.resolve(Timescale::NANOSECOND)),
            // Floating point is used only for a number with an exponent.
            _ => self.number().map(|ns| Time((ns * Time::from_ns(1).0 as f64).round() as u128)),
        }
    }

    /// The fields of a value that is an object.
    pub fn fields(self) -> JsonFields<'a> {
        JsonFields::of(self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ParseState {
    Reading,
    Complete,
    Invalid,
}

/// Iterates over an object's raw keys and values. It stops early if the JSON is invalid.
pub struct JsonFields<'a> {
    text: &'a [u8],
    at: usize,
    state: ParseState,
    /// A bit for each quote and backslash in the group of bytes before `group_end`. One group covers several strings,
    /// so finding the end of one string need not wait for the previous one.
    stops: u64,
    group_end: usize,
}

impl<'a> JsonFields<'a> {
    #[inline]
    pub fn of(line: &'a [u8]) -> JsonFields<'a> {
        let text = line.trim_ascii();
        let state = match text {
            [b'{', inner @ .., b'}'] if inner.trim_ascii_start().is_empty() => ParseState::Complete,
            [b'{', .., b'}'] => ParseState::Reading,
            _ => ParseState::Invalid,
        };
        JsonFields { text, at: 1, state, stops: 0, group_end: 0 }
    }

    /// Whether the part read so far is invalid JSON.
    pub fn is_torn(&self) -> bool {
        self.state == ParseState::Invalid
    }

    /// Passes every field to `take`, fastest when they are in the usual order. Returns false if the JSON is invalid.
    #[inline(always)]
    pub fn visit(mut self, mut take: impl FnMut(&'a [u8], JsonValue<'a>)) -> bool {
        macro_rules! expect {
            ($($opening:literal)*) => {$(
                if let Some(value) = self.next_if($opening) {
                    take(&$opening[1..$opening.len() - 2], value);
                }
            )*};
        }
        expect!(b"\"run\":" b"\"ts\":" b"\"sev\":" b"\"id\":" b"\"comp\":" b"\"msg\":");
        for (key, value) in &mut self {
            take(key, value);
        }
        !self.is_torn()
    }

    /// Skips white space, and returns the next byte.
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
    fn field(&mut self) -> Option<(&'a [u8], JsonValue<'a>)> {
        let text = self.text;
        (self.peek()? == b'"').then_some(())?;
        let key_end = self.string_end(self.at + 1)?;
        let key = &text[self.at + 1..key_end];
        self.at = key_end + 1;
        (self.peek()? == b':').then_some(())?;
        self.at += 1;
        Some((key, self.value()?))
    }

    /// The next field's value, if the field starts with exactly `opening`, such as `"ts":`. When the order of the keys
    /// is predictable, this is much faster than parsing them.
    #[inline(always)]
    pub fn next_if<const N: usize>(&mut self, opening: &[u8; N]) -> Option<JsonValue<'a>> {
        (self.state == ParseState::Reading && self.text.get(self.at..)?.first_chunk() == Some(opening)).then_some(())?;
        self.at += N;
        let value = self.value();
        if value.is_none() {
            self.state = ParseState::Invalid;
        }
        value
    }

    #[inline(always)]
    fn value(&mut self) -> Option<JsonValue<'a>> {
        let (text, start) = (self.text, self.at);
        // Nearly all values are strings or integers, directly followed by a comma.
        let end = match *text.get(start)? {
            b'"' => self.string_end(start + 1)? + 1,
            _ => start + text[start..].iter().position(|byte| !byte.is_ascii_digit())?,
        };
        if text.get(end) == Some(&b',') && end > start {
            self.at = end + 1;
            return Some(JsonValue(&text[start..end]));
        }
        self.any_value(end)
    }

    /// Parses a value of any type. `plain_end` is its end if it is a string with no white space before it.
    #[inline(always)]
    fn any_value(&mut self, plain_end: usize) -> Option<JsonValue<'a>> {
        let (text, before) = (self.text, self.at);
        let first = self.peek()?;
        let start = self.at;
        self.at = match first {
            b'"' if start == before => plain_end,
            b'"' => self.string_end(start + 1)? + 1,
            b'{' | b'[' => self.nested_end(start)?,
            _ => start + text[start..].iter().position(|b| matches!(b, b',' | b'}' | b' ' | b'{' | b'"'))?,
        };
        let value = &text[start..self.at];
        self.state = match self.peek()? {
            _ if value.is_empty() => return None,
            b',' => ParseState::Reading,
            b'}' if self.at + 1 == text.len() => ParseState::Complete,
            _ => return None,
        };
        self.at += 1;
        Some(JsonValue(value))
    }

    /// The offset of the closing quote.
    #[inline(always)]
    fn string_end(&mut self, mut at: usize) -> Option<usize> {
        loop {
            while at >= self.group_end {
                self.stops = stops_from(self.text, self.group_end)?;
                self.group_end += GROUP_BYTES;
            }
            let ahead = self.stops >> (at % GROUP_BYTES);
            if ahead == 0 {
                at = self.group_end;
                continue;
            }
            at += ahead.trailing_zeros() as usize;
            if *self.text.get(at)? == b'"' {
                return Some(at);
            }
            at += 2;
        }
    }

    #[inline(always)]
    fn nested_end(&mut self, mut at: usize) -> Option<usize> {
        let mut depth = 0usize;
        loop {
            match *self.text.get(at)? {
                b'"' => at = self.string_end(at + 1)?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth == 1 => return Some(at + 1),
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
    }
}

impl<'a> Iterator for JsonFields<'a> {
    type Item = (&'a [u8], JsonValue<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.state != ParseState::Reading {
            return None;
        }
        let field = self.field();
        if field.is_none() {
            self.state = ParseState::Invalid;
        }
        field
    }
}

/// The quotes and backslashes in the group at `start`, or `None` past the end of `text`.
#[inline(always)]
fn stops_from(text: &[u8], start: usize) -> Option<u64> {
    match text.get(start..)?.first_chunk() {
        Some(group) => Some(string_stops(group)),
        None => last_stops(text, start),
    }
}

fn last_stops(text: &[u8], start: usize) -> Option<u64> {
    if let Some(group) = text.last_chunk() {
        return string_stops(group).checked_shr((start + GROUP_BYTES - text.len()) as u32);
    }
    let mut group = [0; GROUP_BYTES];
    group[..text.len()].copy_from_slice(text);
    Some(string_stops(&group))
}
