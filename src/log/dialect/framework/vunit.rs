//! VUnit: its runner, and its logger inside the simulation.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: " 0123456789SAf(", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    // Newer versions put the time of day first.
    let line = line.after("(").and_then(|rest| rest.get(8..)?.after(") ")).unwrap_or(line);
    if line == b"All passed!" {
        RunEvent::Concluded.into()
    } else if line == b"Some failed!" || line.starts("fail (P=") {
        RunEvent::Failed.into()
    } else if let Some(name) = line.after("Starting ") {
        let is_test =
            name.split(|&byte| byte == b'.').take(2).filter(|part| !part.is_empty() && !part.has(" ")).count() == 2
                && name.past(".").has_any(&["tb_", "_tb"]);
        is_test.then_some(Line::Mark(RunEvent::InSuite(name)))
    } else {
        logged(line)
    }
}

/// `30000000 fs - check - ERROR - text`
fn logged(line: &[u8]) -> Option<Line<'_>> {
    let (time, rest) = line.time()?;
    let (comp, rest) = rest.after(" - ")?.cut(" - ")?;
    let (level, text) = rest.cut(" - ")?;
    let sev = match level.trim_ascii() {
        b"PASS" | b"TRACE" => Severity::Info,
        level => Severity::named(level)?,
    };
    Message { time, comp: comp.trim_ascii(), body: body::indented, ..Message::new(sev, MessageRole::Report, text) }
        .into()
}
