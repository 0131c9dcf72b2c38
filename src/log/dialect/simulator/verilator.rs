//! Verilator.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "%[-", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    if let Some(rest) = line.after("- ") {
        return if rest.starts("V e r i l a t i o n") {
            RunEvent::Building.into()
        } else {
            (rest.has(": Verilog $finish") || rest.starts("Verilator: $finish"))
                .then(|| Line::Mark(uvm::finish_at(rest)))
        };
    }
    let (time, rest) = line.after("[").and_then(|rest| rest.cut("] ")).unwrap_or((b"", line));
    let (label, rest) = rest.after("%").or_else(|| rest.after("-"))?.cut(": ")?;
    let (word, id) = label.cut("-").unwrap_or((label, b""));
    let sev = Severity::named(word)?;
    let (place, text) = body::split_place(rest);
    let has_column =
        place.iter().rev().take_while(|byte| byte.is_ascii_digit() || **byte == b':').filter(|&&b| b == b':');
    let role = if text.starts_any(&["Verilog $stop", "Exiting due to", "Command Failed"]) {
        MessageRole::Trailer
    } else if time.is_empty() && (has_column.count() > 1 || !id.is_empty()) {
        MessageRole::Build
    } else {
        MessageRole::Report
    };
    let body = if role == MessageRole::Build { body::indented } else { body::none };
    let mut message = Message { time: time.trim_ascii(), id, place, body, ..Message::new(sev, role, text) };
    if let Some(rest) = text.after("Assertion failed in ") {
        let (scope, text) = rest.cut(": ").unwrap_or((rest, b""));
        (message.comp, message.text) = (scope.after("TOP.").unwrap_or(scope), text);
        body::name_assertion(&mut message);
    }
    message.into()
}
