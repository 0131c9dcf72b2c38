//! OSVVM, with the time first, as newer versions print it, or last.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::Dialect;
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "%", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    let rest = line.after("%%")?;
    let (time, rest) = rest.time().unwrap_or_else(|| {
        let last = rest.cut_last(" at ").and_then(|(rest, time)| Some((time.time()?.0, rest)));
        last.unwrap_or((b"", rest))
    });
    let (kind, rest) = rest.word();
    let (level, rest) = rest.word();
    let sev = match (kind, level) {
        (b"DONE", b"PASSED") => return RunEvent::Reconciled.into(),
        (b"DONE", [_, ..]) => return RunEvent::Failed.into(),
        (b"Log", _) => Severity::Info,
        (b"Alert", _) if level == b"Stop" => return RunEvent::Failed.into(),
        (b"Alert", _) => Severity::named(level)?,
        _ => return None,
    };
    let (comp, text) = rest.after("in ").and_then(|rest| rest.cut(",")).unwrap_or((b"", rest));
    Message { time, comp, ..Message::new(sev, MessageRole::Alert, text.trim_ascii()) }.into()
}
