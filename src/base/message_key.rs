//! The fields that identify a message, whether it comes from a log, a sidecar or a running simulator.

use std::ops::Range;

use super::severity::Severity;

#[derive(Clone, Copy)]
pub struct MessageKey<'a> {
    pub sev: Severity,
    pub id: &'a [u8],
    pub comp: &'a [u8],
    /// The first line of the message. If that is blank, it is the first line that has words.
    pub text: &'a [u8],
}

impl<'a> MessageKey<'a> {
    /// `msg` may have several lines.
    #[inline]
    pub fn of_parts(sev: Severity, id: &'a [u8], comp: &'a [u8], msg: &'a [u8]) -> MessageKey<'a> {
        MessageKey { sev, id: id.trim_ascii(), comp, text: &msg[text_range(msg)] }
    }
}

/// The range of `msg` that becomes the key's `text`.
#[inline]
pub fn text_range(msg: &[u8]) -> Range<usize> {
    if !msg.contains(&b'\n') {
        return trimmed(0, msg);
    }
    let mut start = 0;
    for line in msg.split(|&byte| byte == b'\n') {
        let has_text =
            if start == 0 { !line.trim_ascii().is_empty() } else { line.iter().any(u8::is_ascii_alphanumeric) };
        if has_text {
            return trimmed(start, line);
        }
        start += line.len() + 1;
    }
    0..0
}

#[inline]
fn trimmed(start: usize, line: &[u8]) -> Range<usize> {
    let start = start + line.len() - line.trim_ascii_start().len();
    start..start + line.trim_ascii().len()
}
