//! UVM on any simulator, in its own layout and in OpenTitan's.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::{Dialect, body};
use crate::log::line::content;
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "-", keywords: &[], read: summary };

/// The id of the table that `+DVLENS_SUMMARY` prints.
pub const SUMMARY_ID: &str = "DVLENS/SUMMARY";

fn summary(line: &[u8]) -> Option<Line<'_>> {
    line.starts("--- UVM Report Summary").then_some(Line::Mark(RunEvent::Summary))
}

/// Whether a raw line is an info message that is not a test's start, a waiver's hits or dvlens's summary.
/// Most lines are, and a verdict need not read them.
#[inline(always)]
pub fn is_routine(line: &[u8]) -> bool {
    matches!(line.after("UVM_INFO "), Some([first, ..]) if *first != b'@') || is_routine_in_any_form(line)
}

fn is_routine_in_any_form(line: &[u8]) -> bool {
    match line.after("UVM_INFO ").or_else(|| content(line).after("UVM_INFO ")) {
        Some(rest @ [b'@', ..]) => {
            !rest.has("[RNTST]") && !rest.has("[DVLENS/WAIVER]") && !rest.has("[DVLENS/SUMMARY]")
        }
        rest => rest.is_some(),
    }
}

/// Reads a line that starts with `UVM_`.
#[inline]
pub fn read(line: &[u8]) -> Option<Line<'_>> {
    let (sev, rest) = match line.after("UVM_INFO") {
        Some(rest) => (Severity::Info, rest),
        None => {
            let end = 4 + line[4..].iter().take_while(|byte| byte.is_ascii_uppercase()).count();
            (Severity::named(&line[..end])?, &line[end..])
        }
    };
    let rest = match rest {
        [b' ' | b'\t' | b':', ..] => rest,
        [b'(', ..] => &rest[rest.until(")").len()..][rest.has(")").into()..],
        _ => return None,
    };
    let Some((place, timed)) = rest.cut(" @ ") else { return unusual(sev, rest.trim_ascii()) };
    let Some(colon) = timed.iter().position(|&byte| byte == b':') else { return unusual(sev, rest.trim_ascii()) };
    let named = &timed[colon + 1..];
    let (comp, labelled) = named.cut(" [").unwrap_or((b"", b""));
    let (id, text) = match labelled.cut("] ") {
        Some(parts) => parts,
        None => labelled.cut_last("]").unwrap_or((b"", named)),
    };
    let mut message = Message {
        time: timed[..colon].trim_ascii(),
        id,
        comp: comp.trim_ascii(),
        place: place.trim_ascii(),
        body: body::until_next,
        ..Message::new(sev, MessageRole::Report, text.trim_ascii())
    };
    if let [b'(', place @ .., b')'] = message.comp {
        (message.place, message.comp, message.id) = (place, id, b"");
        if id == b"ASSERT FAILED" {
            (message.role, message.id, message.comp) = (MessageRole::Assertion, message.text.word().0, b"");
        }
    }
    if id == b"RNTST" {
        let name = text.past("Running test ").trim_ascii();
        message.mark = Some(RunEvent::Opened(name.strip_suffix(b"...").unwrap_or(name)));
    }
    message.into()
}

/// A row of counts or settings, or a message from a report server with a layout of its own.
#[cold]
fn unusual(sev: Severity, rest: &[u8]) -> Option<Line<'_>> {
    let is_number = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let text = rest.after(":").unwrap_or(rest).trim_ascii();
    if is_number(text) {
        return RunEvent::Counted(sev, text.count()?).into();
    }
    let (label, value) = text.cut(":").or_else(|| text.cut("=")).unwrap_or((text, b""));
    let is_count = label.word().1.is_empty() && is_number(value.word().0) && !label.starts("[");
    if text.is_empty() || text.starts("=") || is_count {
        return None;
    }
    Message { body: body::until_next, ..Message::new(sev, MessageRole::Report, text) }.into()
}

/// The meaning of a `$finish` called at `place`. One inside UVM proves that the test ran to its end, even with no
/// summary.
pub fn finish_at(place: &[u8]) -> RunEvent<'static> {
    let library = ["uvm_root.svh", "uvm_pkg.sv", "uvm_pkg_all", "xlnx_uvm_package.sv"];
    let is_file = |name: &&str| place.cut(name).is_some_and(|(before, _)| !before.ends_with(b"_"));
    if library.iter().any(is_file) { RunEvent::Concluded } else { RunEvent::Finished }
}
