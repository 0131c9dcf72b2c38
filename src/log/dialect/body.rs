//! The shared ways in which a message continues on later lines.

use crate::log::bytes::ByteParsing;
use crate::log::message::{Continuation, Message, MessageRole, Severity};

pub fn none<'a>(_: &mut Message<'a>, _: &'a [u8]) -> Continuation {
    Continuation::Outside
}

/// The message continues up to the next recognised line.
pub fn until_next<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if line.trim_ascii_start().is_empty() {
        return Continuation::Maybe;
    }
    fill_text(message, line);
    Continuation::Probably
}

/// The message continues over indented lines, and blank lines between them.
pub fn indented<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    match line.first() {
        _ if line.trim_ascii_start().is_empty() => Continuation::Maybe,
        Some(b' ' | b'\t') => {
            fill_text(message, line);
            Continuation::Belongs
        }
        _ => Continuation::Outside,
    }
}

/// The message continues up to a `Time:` line, which also shows that the simulator printed it.
pub fn until_time<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if !take_time(message, line) {
        if message.text.is_empty() && message.role != MessageRole::Prose {
            fill_text(message, line);
        }
        return Continuation::Maybe;
    }
    match message.role {
        MessageRole::Prose => message.role = MessageRole::Report,
        MessageRole::Figure => (message.sev, message.role) = (Severity::Error, MessageRole::Report),
        _ => {}
    }
    Continuation::Last
}

/// Reads a line such as `Time: 225 ns  Iteration: 0  Scope: tb.a_gnt File: tb.sv Line: 25`.
pub fn take_time<'a>(message: &mut Message<'a>, line: &'a [u8]) -> bool {
    let Some((time, rest)) = line.trim_ascii_start().after("Time:").and_then(ByteParsing::time) else { return false };
    let scopes = [" Scope: ", " Instance: ", " Process: ", " Region: ", " Protected: "];
    let Some((_, scope)) = scopes.iter().find_map(|label| rest.cut(label)) else {
        // A bench's own `Time: 100` has nothing after it that a simulator would add.
        message.time = if rest.has("Iteration") { time } else { return false };
        return true;
    };
    let scope = scope.word().0;
    (message.time, message.comp) = (time, scope.strip_suffix(b",").unwrap_or(scope));
    if message.place.is_empty() {
        message.place = rest.past("File: ");
    }
    if rest.has("Started:") || message.text.starts_any(&["Assertion error", "Assertion violation"]) {
        name_assertion(message);
    }
    true
}

/// Marks the message as an assertion, and names it after the last part of its scope.
pub fn name_assertion(message: &mut Message) {
    message.role = MessageRole::Assertion;
    if message.id.is_empty() {
        let is_name = |part: &&[u8]| !part.is_empty() && !part.starts("unnamedblk");
        message.id = message.comp.rsplit(|byte| b"./".contains(byte)).find(is_name).unwrap_or_default();
    }
}

fn fill_text<'a>(message: &mut Message<'a>, line: &'a [u8]) {
    // A rule of dashes says nothing.
    if message.text.is_empty() && line.iter().any(u8::is_ascii_alphanumeric) {
        message.text = line.trim_ascii();
    }
}

/// Splits `file:12: text`, `file(12): text` or `file (12): text`; the place is empty if `text` starts otherwise.
pub fn split_place(text: &[u8]) -> (&[u8], &[u8]) {
    let (place, rest) = text.cut(": ").or_else(|| Some((text.strip_suffix(b":")?, b""))).unwrap_or_default();
    let numbered = place.strip_suffix(b")").unwrap_or(place);
    let file = &numbered[..numbered.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
    let is_place = file.len() < numbered.len()
        && matches!(file.last(), Some(b':' | b'('))
        && file.has(".")
        && (!file[..file.len() - 1].trim_ascii_end().has(" ") || file.has_any(&["/", "\\"]));
    if is_place { (place, rest.trim_ascii_start()) } else { (b"", text) }
}
