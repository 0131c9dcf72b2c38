//! Metrics and Altair DSim.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "= SA", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    match line {
        [b'=', b'T', b':', rest @ ..] if rest.has_any(&["$finish", "$stop"]) => uvm::finish_at(rest).into(),
        [b'=', b'T', b':', rest @ ..] if rest.has_any(&["starvation", "queue exhausted"]) => RunEvent::Starved.into(),
        [b'=', b'N', b':', rest @ ..] if rest.starts("Starting event scheduler") => RunEvent::Launched.into(),
        [b'=', letter, b':', rest @ ..] => coded(*letter, rest),
        b"Analyzing..." => RunEvent::Building.into(),
        _ => {
            if let Some(seed) = line.after("  Random seed: ") {
                RunEvent::Seed(seed.after("(defaulted to ").unwrap_or(seed).until(")").word().0).into()
            } else if let Some(unit) = line.after("Simulation time precision is ") {
                RunEvent::Precision(unit.strip_suffix(b".").unwrap_or(unit)).into()
            } else {
                RunEvent::Precision(line.after("  System timescale is ")?.past("/")).into()
            }
        }
    }
}

/// `=E:[ReadMem] soc.v:104: text`. A message from the compiler has its text on the lines below.
fn coded(letter: u8, rest: &[u8]) -> Option<Line<'_>> {
    let sev = match letter {
        b'N' => Severity::Info,
        b'W' => Severity::Warning,
        b'E' => Severity::Error,
        b'F' => Severity::Fatal,
        _ => return None,
    };
    let (label, rest) = rest.after("[").and_then(|rest| rest.cut("]")).unwrap_or((b"", rest));
    let id = label.until(" (");
    let (place, text) = body::split_place(rest.after(":").unwrap_or(rest).trim_ascii());
    let role = match id {
        b"UsageMeter" | b"License" => MessageRole::Licence,
        _ if text.is_empty() => MessageRole::Build,
        _ => MessageRole::Report,
    };
    let body = if text.is_empty() { explanation } else { body::none };
    Message { id, place, body, ..Message::new(sev, role, text) }.into()
}

fn explanation<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    // The lines that close the log are indented by two.
    if !line.starts("    ") && !line.trim_ascii().is_empty() {
        return Continuation::Outside;
    }
    let first = line.word().0;
    if message.place.is_empty() && first.past(":").count().is_some() {
        message.place = first;
    }
    body::indented(message, line)
}
