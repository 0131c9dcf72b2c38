//! Groups lines into entries. An entry is a message with all its lines, or a single line that is not a message.

use crate::base::time::Stamp;
use crate::io::{InputError, Source};
use crate::log::dialect::{leading_time, recognise};
use crate::log::line::{content, lines, split_first, uncoloured};
use crate::log::message::{Continuation, Line, Message, MessageRole};

/// How many undecided lines may come before a line that clearly continues the message.
const MAX_UNDECIDED_LINES: u32 = 24;
/// How many bytes are read for one message: first enough for nearly all, then enough for a long traceback.
const WINDOWS: [usize; 2] = [4 << 10, 256 << 10];

pub struct Entry<'a> {
    /// All its lines, uncoloured, without the last newline.
    pub raw: &'a [u8],
    pub line_count: u32,
    pub message: Option<Message<'a>>,
}

impl<'a> Entry<'a> {
    /// The entry's own time as printed, which is empty if it has none.
    #[inline]
    pub fn time(&self) -> &'a [u8] {
        match &self.message {
            Some(message) => message.time,
            None => leading_time(content(self.raw)).unwrap_or_default().0,
        }
    }

    #[inline]
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::parse_prefix(self.time()).map(|parsed| parsed.0)
    }

    /// The text of the first line, without the severity, time, id and component.
    pub fn headline(&self) -> &'a [u8] {
        let first = split_first(self.raw).0;
        match &self.message {
            None => content(first),
            Some(message) if message.text.as_ptr() > first.as_ptr_range().end && self.holds(message.text) => b"",
            Some(message) => message.text,
        }
    }

    /// The lines after the first.
    pub fn body(&self) -> impl Iterator<Item = &'a [u8]> {
        lines(split_first(self.raw).1).map(|(_, line)| content(line))
    }

    fn holds(&self, part: &[u8]) -> bool {
        self.raw.as_ptr_range().contains(&part.as_ptr())
    }
}

/// Visits the entries of uncoloured `text` until `visit` returns false.
#[inline]
pub fn each_entry<'a>(text: &'a [u8], mut visit: impl FnMut(&Entry<'a>) -> bool) {
    let offset = |rest: &[u8]| text.len() - rest.len();
    // The message being built, its start, and the text after the last line known to belong to it.
    let mut open = Entry { raw: b"", line_count: 0, message: None };
    let (mut start, mut after_open, mut undecided) = (0, text, 0);
    let mut rest = text;
    loop {
        let (line, next) = split_first(rest);
        let found = recognise(content(line));
        if let Some(message) = &mut open.message {
            let step = match &found {
                _ if rest.is_empty() => Continuation::Outside,
                Some(Line::Message(action))
                    if action.role == MessageRole::Action && message.role == MessageRole::Assertion =>
                {
                    (message.body)(message, content(line))
                }
                Some(Line::Message(_)) => Continuation::Outside,
                _ => (message.body)(message, content(line)),
            };
            match step {
                Continuation::Maybe if undecided < MAX_UNDECIDED_LINES => {
                    (undecided, rest) = (undecided + 1, next);
                    continue;
                }
                Continuation::Probably if found.is_some() => {}
                Continuation::Belongs | Continuation::Probably | Continuation::Last => {
                    if step == Continuation::Last {
                        message.body = crate::log::dialect::body::none;
                    }
                    open.raw = &text[start..offset(rest) + line.len()];
                    open.line_count += undecided + 1;
                    (after_open, undecided, rest) = (next, 0, next);
                    continue;
                }
                Continuation::Maybe | Continuation::Outside => {}
            }
            if !visit(&open) {
                return;
            }
            open.message = None;
            if undecided > 0 {
                (undecided, rest) = (0, after_open);
                continue;
            }
        }
        if rest.is_empty() {
            return;
        }
        (open.raw, open.line_count) = (line, 1);
        if let Some(Line::Message(message)) = found {
            (open.message, start, after_open) = (Some(message), offset(rest), next);
        } else if !visit(&open) {
            return;
        }
        rest = next;
    }
}

/// Reads the entry that starts at `offset`. Returns `None` at the end of the file.
pub fn with_entry_at<T>(source: &Source, offset: u64, read: impl FnOnce(&Entry) -> T) -> Result<Option<T>, InputError> {
    let (mut bytes, mut scratch) = (Vec::new(), Vec::new());
    let (mut read, mut result) = (Some(read), None);
    for window in WINDOWS {
        each_entry(uncoloured(source.slice(offset, window, &mut bytes)?, &mut scratch), |entry| {
            if entry.raw.len() < window / 2 || window == WINDOWS[1] {
                result = read.take().map(|read| read(entry));
            }
            false
        });
        if result.is_some() {
            break;
        }
    }
    Ok(result)
}

/// The offset at which the entry that starts at `offset` ends.
pub fn entry_end(source: &Source, offset: u64) -> Result<u64, InputError> {
    let (line_count, length) =
        with_entry_at(source, offset, |entry| (entry.line_count, entry.raw.len()))?.unwrap_or_default();
    // The entry's text has no colour codes, so its end in the file is found by counting lines.
    let mut bytes = Vec::new();
    let text = source.slice(offset, 4 * length + WINDOWS[0], &mut bytes)?;
    Ok(offset + lines(text).nth(line_count as usize).map_or(text.len(), |(start, _)| start) as u64)
}
