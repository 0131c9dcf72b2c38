//! Vivado's xsim. Its `$error` is read by [`tagged`](crate::log::dialect::tagged).

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body, tagged};
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "EWIFCT$xS", keywords: &["$finish"], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    if let Some(text) = line.after("FATAL_ERROR:") {
        let text = text.until(". ").trim_ascii();
        Message { body: body::until_time, ..Message::new(Severity::Fatal, MessageRole::Crash, text) }.into()
    } else if line.trim_ascii_start().starts_any(&["$finish called at time", "$stop called at time"]) {
        uvm::finish_at(line).into()
    } else if line.starts("xsim {") {
        RunEvent::Launched.into()
    } else if line == b"Starting static elaboration" {
        RunEvent::Building.into()
    } else if let Some(unit) = line.after("Time resolution is ") {
        RunEvent::Precision(unit).into()
    } else {
        coded(line.after("CRITICAL ").unwrap_or(line))
    }
}

/// `ERROR: [VRFC 10-2991] text [/w/tb.sv:56]`
fn coded(line: &[u8]) -> Option<Line<'_>> {
    let (sev, rest) = tagged::split(line)?;
    let (id, text) = rest.after("[")?.cut("] ")?;
    let number = id.word().1;
    number.count().and(number.past("-").count())?;
    let located = text.strip_suffix(b"]").and_then(|text| text.cut_last(" ["));
    let (text, place) = located.filter(|(_, place)| place.has(":")).unwrap_or((text, b""));
    let role = match id {
        b"XSIM 43-3322" | b"Common 17-39" | b"USF-XSim-62" | b"Vivado 12-4473" => MessageRole::Trailer,
        _ if id.starts("Wavedata") => MessageRole::Noise,
        _ if id.starts_any(&["VRFC", "XSIM"]) => MessageRole::Build,
        _ => MessageRole::Report,
    };
    let interrupted = (id == b"Common 17-41").then_some(RunEvent::Killed { by: "signal", why: b"Interrupted" });
    let mark = id.starts("VRFC").then_some(RunEvent::Building).or(interrupted);
    Message { id, place, mark, ..Message::new(sev, role, text) }.into()
}
