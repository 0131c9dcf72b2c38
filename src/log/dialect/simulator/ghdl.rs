//! GHDL.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect =
    Dialect { initials: "", keywords: &[":(report", ":(assert", ":(psl", "rror", "ed @", ".vhd"], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    if line.starts_any(&["simulation finished @", "simulation stopped @"]) {
        let failed = line.past("with status ").count().is_some_and(|status| status > 0);
        return if failed { RunEvent::Failed } else { RunEvent::Finished }.into();
    }
    report(line).or_else(|| from_tool(line))
}

/// `tb.vhd:6:3:@20ns:(assertion error): text`
fn report(line: &[u8]) -> Option<Line<'_>> {
    let (place, rest) = line.cut(":@")?;
    let (time, rest) = rest.cut(":(")?;
    let (label, text) = rest.cut("):")?;
    let (kind, word) = label.cut_last(" ")?;
    let role = if kind == b"report" { MessageRole::Report } else { MessageRole::Assertion };
    Message { place, time, body: trace, ..Message::new(Severity::named(word)?, role, text.trim_ascii()) }.into()
}

/// `/usr/bin/ghdl:error: text`, or from the analyser `tb.vhd:6:3:error: text`, where old versions omit the word.
fn from_tool(line: &[u8]) -> Option<Line<'_>> {
    let Some((origin, text)) = line.cut(":error: ") else {
        let (place, text) = body::split_place(line);
        let has_column = place.past(".vhd").past(":").past(":").count().is_some();
        let is_error = has_column && !text.starts_any(&["warning", "note"]);
        return is_error
            .then_some(Line::Message(Message { place, ..Message::new(Severity::Error, MessageRole::Build, text) }));
    };
    if origin.has(" ") && !origin.has_any(&["/", "\\"]) {
        return None;
    }
    let is_trailer =
        matches!(text, b"assertion failed" | b"report failed" | b"simulation failed" | b"compilation error");
    let (role, (text, place)) = match text.cut_last(" at ") {
        _ if is_trailer => (MessageRole::Trailer, (text, &b""[..])),
        _ if origin.has(".vhd") => (MessageRole::Build, (text, origin)),
        Some(located) if located.1.has(".vhd") => (MessageRole::Report, located),
        _ => (MessageRole::Report, (text, &b""[..])),
    };
    Message { place, body: trace, ..Message::new(Severity::Error, role, text) }.into()
}

fn trace<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if let Some(process) = line.after("in process ") {
        message.comp = process;
        return Continuation::Belongs;
    }
    body::indented(message, line)
}
