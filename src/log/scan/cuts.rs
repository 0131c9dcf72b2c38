//! Finds where a file can be cut without splitting a message, and refuses a line too long to hold.

use memchr::{memchr, memrchr};

use crate::io::{InputError, Source};
use crate::log::line::{content, lines, recognise, split_first, uncoloured};
use crate::log::{Layout, Line, MessageRole};

/// The longest line of a log or sidecar.
pub const LONGEST_LINE_MIB: u64 = 16;
const LONGEST_LINE: u64 = LONGEST_LINE_MIB << 20;

/// The distance between cuts. A span this small stays in a core's cache between the read and the scan.
pub const SPAN: u64 = 512 << 10;
/// How far a cut searches for the start of a message before the cut is skipped.
const SHORT_SEARCH: usize = 4 << 10;
/// One cut in this many is never skipped, so that a log with no messages is cut too. Any line over the limit contains
/// two such cuts.
const FORCED_EVERY: u64 = LONGEST_LINE / 2 / SPAN;
/// A forced cut searches this far, so only a longer message can be split.
const LONG_SEARCH: usize = 1 << 20;
/// How many bytes are read at a time in search of a line's start or end.
const STEP: u64 = 64 << 10;

/// Whether an entry starts on `line` whatever came before it.
pub fn starts_entry(line: &[u8], scratch: &mut Vec<u8>) -> bool {
    matches!(recognise(content(uncoloured(line, scratch))), Some(Line::Message(message)) if message.role != MessageRole::Action)
}

/// The start of an entry soon after the `nth` multiple of [`SPAN`].
pub fn cut(source: &Source, layout: Layout, nth: u64) -> Result<Option<u64>, InputError> {
    let (from, forced) = (nth * SPAN, nth.is_multiple_of(FORCED_EVERY));
    let (mut bytes, mut scratch, mut last_line) = (Vec::new(), Vec::new(), None);
    for length in [1 << 10, if forced { LONG_SEARCH } else { SHORT_SEARCH }] {
        let window = source.slice(from, length, &mut bytes)?;
        let Some(last) = memrchr(b'\n', window) else { continue };
        let whole = split_first(&window[..=last]).1;
        let found = lines(whole).find(|(_, line)| layout == Layout::Sidecar || starts_entry(line, &mut scratch));
        let end = from + last as u64 + 1;
        if let Some((at, _)) = found {
            return Ok(Some(end - (whole.len() - at) as u64));
        }
        last_line = Some(end);
    }
    match last_line {
        _ if !forced || from + LONG_SEARCH as u64 >= source.len() => Ok(None),
        Some(start) => Ok(Some(start)),
        None => next_line(source, from).map(Some),
    }
}

/// The start of the line after the one at `offset`.
fn next_line(source: &Source, offset: u64) -> Result<u64, InputError> {
    let (mut end, mut bytes) = (offset, Vec::new());
    while end < source.len() && end - offset <= LONGEST_LINE {
        let window = source.slice(end, STEP as usize, &mut bytes)?;
        let found = memchr(b'\n', window);
        end += found.unwrap_or(window.len()) as u64;
        if found.is_some() {
            break;
        }
    }
    line_start(source, end).map(|_| end + 1)
}

/// The start of the line that ends at `end`.
pub fn line_start(source: &Source, end: u64) -> Result<u64, InputError> {
    let (mut start, mut bytes) = (end, Vec::new());
    while start > 0 && end - start <= LONGEST_LINE {
        let from = start.saturating_sub(STEP);
        let found = memrchr(b'\n', source.slice(from, (start - from) as usize, &mut bytes)?);
        start = from + found.map_or(0, |at| at as u64 + 1);
        if found.is_some() {
            break;
        }
    }
    if end - start > LONGEST_LINE {
        return Err(source.refusal(start, format!("this line is longer than the limit of {LONGEST_LINE_MIB} MiB")));
    }
    Ok(start)
}
