//! NVC, whose markers are Questa's with the time inline: `** Error: 45ns+1: text`.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "*", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    let (word, rest) = line.after("** ")?.cut(": ")?;
    let (time, rest) = rest.time()?;
    let (delta, text) = rest.after("+")?.cut(": ")?;
    delta.count()?;
    let sev = Severity::named(word)?;
    // Older versions repeat the severity, as `Assertion Error:` or `Report Note:`.
    let repeated = text.cut(": ").filter(|(label, _)| Severity::named(label.word().1).is_some());
    let role = if text.starts("Assertion ") { MessageRole::Assertion } else { MessageRole::Report };
    let text = repeated.map_or(text, |parts| parts.1);
    let mut message = Message { time, body: body::indented, ..Message::new(sev, role, text) };
    if text.starts_any(&["FINISH called", "STOP called"]) {
        let failed = text.past("with status ").count().is_some_and(|status| status > 0);
        message.mark = Some(if failed { RunEvent::Failed } else { RunEvent::Finished });
    }
    message.into()
}
