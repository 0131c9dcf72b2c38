//! Aldec Riviera-PRO and Active-HDL.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body, tagged};
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "EWIFNSTCK", keywords: &[], read };

const SUBSYSTEMS: &[&str] = &[
    "KERNEL:",
    "RUNTIME:",
    "ASSERT:",
    "ELAB2:",
    "ELBREAD:",
    "SLP:",
    "VSIM:",
    "ALOG:",
    "ACOM:",
    "RCKERNEL:",
    "EXECUTION::",
    "PLI:",
    "VPI:",
    "VHPI:",
    "DPI:",
    "SCRIPTER:",
];

/// Removes the second prefix of a transcript line, as in `# KERNEL: text`.
#[inline]
pub fn without_subsystem(line: &[u8]) -> &[u8] {
    if line.starts("UVM_") || !line.get(1).is_some_and(u8::is_ascii_uppercase) {
        return line;
    }
    let rest = SUBSYSTEMS.iter().filter(|name| name.as_bytes()[0] == line[0]).find_map(|name| line.after(name));
    rest.map_or(line, |rest| rest.after(" ").unwrap_or(rest))
}

fn read(line: &[u8]) -> Option<Line<'_>> {
    if line.starts("Simulation has finished") {
        // It says so after a `$finish` too, which has a line of its own.
        if line.has("no more test vectors") { RunEvent::Starved } else { RunEvent::Remark }.into()
    } else if line.starts("Kernel process initialization done") {
        RunEvent::Launched.into()
    } else if let Some(unit) = line.after("Time resolution set to ") {
        RunEvent::Precision(unit.strip_suffix(b".").unwrap_or(unit)).into()
    } else if line.starts_any(&["Compile failure ", "FAILURE \"Compile failure"]) {
        Message::new(Severity::Error, MessageRole::Trailer, line).into()
    } else if line.starts("Compile success ") {
        RunEvent::Building.into()
    } else if line.starts_any(&["ERROR VCP", "COMP96 ERROR "]) {
        let (id, text) = line.past("ERROR ").word();
        let (text, place) = text.cut("\" \"").unwrap_or((text, b""));
        let (id, text) = (id.until(":"), text.after("\"").unwrap_or(text));
        Message { id, place, ..Message::new(Severity::Error, MessageRole::Build, text) }.into()
    } else {
        report(line)
    }
}

/// `Error: ASRT_0005 tb.sv(33): text`, where the code and the place are optional.
fn report(line: &[u8]) -> Option<Line<'_>> {
    let (sev, rest) =
        line.after("Fatal Error: ").map(|rest| (Severity::Fatal, rest)).or_else(|| tagged::split(line))?;
    let (code, after_code) = rest.word();
    let code = code.strip_suffix(b":").unwrap_or(code);
    let is_code = (code.starts("VCP") || code.has("_0") || code.has("_1"))
        && code.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_');
    let (id, rest) = if is_code { (code, after_code) } else { (&b""[..], rest) };
    let (place, text) = body::split_place(rest);
    let role = if id.starts_any(&["VCP", "ELAB", "ELBREAD"]) { MessageRole::Build } else { MessageRole::Report };
    let mut message = Message { id, place, body: body::until_time, ..Message::new(sev, role, text) };
    if let Some((what, when)) = text.cut(" FAILED at time: ") {
        let name = what.split(|byte| b"'\"".contains(byte)).nth(1).filter(|_| !what.has("("));
        let scope = when.past("scope: ").word().0;
        message.comp = scope.strip_suffix(b",").or(scope.strip_suffix(b".")).unwrap_or(scope);
        (message.role, message.id) = (MessageRole::Assertion, name.unwrap_or_default());
        (message.text, message.time) = (&text[..what.len() + " FAILED".len()], when.time().unwrap_or_default().0);
        message.place = if place.is_empty() { when.past(", ") } else { place };
        message.body = body::none;
    } else if text.starts_any(&["$finish called", "$stop called", "finish called", "stop called"]) {
        message.mark = Some(uvm::finish_at(place));
    } else if !is_code && !line.starts("Fatal Error") {
        return None;
    }
    message.into()
}
