//! UVVM.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::Dialect;
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "U", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    let rest = line.after("UVVM:")?.trim_ascii();
    if rest.starts(">> Simulation SUCCESS") {
        RunEvent::Reconciled.into()
    } else if rest.starts(">> Simulation FAILED") {
        RunEvent::Failed.into()
    } else if let Some(banner) = rest.after("***") {
        let (level, number) = banner.word();
        let sev = Severity::named(level.after("TB_").unwrap_or(level)).filter(|_| number.starts("#"))?;
        Message { body: alert, ..Message::new(sev, MessageRole::Alert, b"") }.into()
    } else if !rest.starts("ID_") {
        RunEvent::Remark.into()
    } else {
        let (id, rest) = rest.word();
        let (time, rest) = rest.time()?;
        let (comp, text) = rest.trim_ascii().cut("  ").unwrap_or((b"", rest));
        Message { id, time, comp, ..Message::new(Severity::Info, MessageRole::Report, text.trim_ascii()) }.into()
    }
}

/// Under the banner come the time with the scope, and then the text.
fn alert<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    let rest = line.after("UVVM:").unwrap_or_default().trim_ascii();
    if rest.is_empty() || rest.starts("====") {
        return Continuation::Outside;
    }
    match rest.time() {
        Some((time, scope)) if message.time.is_empty() => (message.time, message.comp) = (time, scope.trim_ascii()),
        _ if message.text.is_empty() => message.text = rest,
        _ => {}
    }
    Continuation::Belongs
}
