//! Lines such as `Error: text`, which come from the severity tasks of Icarus, xsim and Riviera, and from testbenches
//! that imitate them.

use super::{Dialect, bench, body};
use crate::log::bytes::ByteParsing;
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "EWIFN", keywords: &[], read };

/// The severity that a line starts with, before a colon, and the rest.
pub fn split(line: &[u8]) -> Option<(Severity, &[u8])> {
    let (word, rest) = line.split_at(line.iter().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count());
    let rest = rest.trim_ascii_start().after(":")?;
    Some((Severity::named(word)?, rest.trim_ascii()))
}

fn read(line: &[u8]) -> Option<Line<'_>> {
    let (sev, rest) = split(line)?;
    let (place, text) = body::split_place(rest);
    let (sev, role) = match place {
        [] if sev >= Severity::Error && bench::is_figure(text) => (Severity::Info, MessageRole::Figure),
        [] => (sev, MessageRole::Prose),
        _ => (sev, MessageRole::Report),
    };
    let time = text.cut_last(" at ").and_then(|(_, when)| when.after("time ").unwrap_or(when).time());
    let time = time.filter(|(time, _)| time.ends_with(b"s")).unwrap_or_default().0;
    // This is how SystemC reports `sc_stop()`.
    let mark = (text == b"/OSCI/SystemC: Simulation stopped by user.").then_some(RunEvent::Finished);
    Message { place, time, mark, body: body::until_time, ..Message::new(sev, role, text) }.into()
}
