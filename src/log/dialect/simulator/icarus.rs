//! Icarus Verilog, and any compiler that writes `file:line: error: text`. Its `$error` is read by
//! [`tagged`](crate::log::dialect::tagged).

use crate::log::bytes::ByteParsing;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect {
    initials: "",
    keywords: &["rror", "warning:", "sorry:", "$finish", "$stop", "not found", "dumpfile"],
    read,
};

fn read(line: &[u8]) -> Option<Line<'_>> {
    if line.starts_any(&["VCD info: dumpfile", "FST info: dumpfile"]) {
        return RunEvent::Dumping.into();
    }
    if line.count().is_some() && line.ends_with(b" error(s) during elaboration.") {
        return Message::new(Severity::Error, MessageRole::Trailer, line).into();
    }
    let (place, text) = Some(body::split_place(line)).filter(|(place, _)| !place.is_empty())?;
    let (sev, text) = match text.cut(": ") {
        _ if text.starts_any(&["$finish called at", "$stop called at"]) => return RunEvent::Finished.into(),
        _ if text.starts_any(&["syntax error", "Include file "]) => (Severity::Error, text),
        Some((b"error" | b"sorry" | b"fatal error" | b"internal error", text)) => (Severity::Error, text),
        Some((b"warning", text)) => (Severity::Warning, text),
        _ => return None,
    };
    // Icarus says sorry for what it ignores, too.
    let sev =
        if text.has_any(&["ignored", "will be included"]) && line.has("sorry:") { Severity::Warning } else { sev };
    Message { place, ..Message::new(sev, MessageRole::Build, text) }.into()
}
