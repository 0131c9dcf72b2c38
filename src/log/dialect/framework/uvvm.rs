//! UVVM.

use crate::log::bytes::Bytes;
use crate::log::dialect::Dialect;
use crate::log::message::{Line, Mark, Message, Role, Severity, Step};

pub const DIALECT: Dialect = Dialect { initials: "U", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    let rest = line.after("UVVM:")?.trim_ascii();
    if rest.starts(">> Simulation SUCCESS") {
        Mark::Reconciled.into()
    } else if rest.starts(">> Simulation FAILED") {
        Mark::Failed.into()
    } else if let Some(banner) = rest.after("***") {
        let (level, number) = banner.word();
        let sev = Severity::named(level.after("TB_").unwrap_or(level)).filter(|_| number.starts("#"))?;
        Message { body: alert, ..Message::new(sev, Role::Alert, b"") }.into()
    } else if !rest.starts("ID_") {
        Mark::Remark.into()
    } else {
        let (id, rest) = rest.word();
        let (time, rest) = rest.time()?;
        let (comp, text) = rest.trim_ascii().cut("  ").unwrap_or((b"", rest));
        Message { id, time, comp, ..Message::new(Severity::Info, Role::Report, text.trim_ascii()) }.into()
    }
}

/// Under the banner come the time with the scope, and then the text.
fn alert<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Step {
    let rest = line.after("UVVM:").unwrap_or_default().trim_ascii();
    if rest.is_empty() || rest.starts("====") {
        return Step::Outside;
    }
    match rest.time() {
        Some((time, scope)) if message.time.is_empty() => (message.time, message.comp) = (time, scope.trim_ascii()),
        _ if message.text.is_empty() => message.text = rest,
        _ => {}
    }
    Step::Belongs
}
