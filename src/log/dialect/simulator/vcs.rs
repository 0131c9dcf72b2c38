//! Synopsys VCS.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "EWNLFI\"$CPTA*", keywords: &["icense", "$finish"], read };

/// The coded errors that a running simulation prints; the others come from the build.
const RUN_TIME: &[&str] = &["NOA", "DT-", "CNST-", "FCIBH", "FCIT", "DPI-", "STASK", "RT", "SV-RT", "DCF", "UCLI"];

const LICENCE_TROUBLE: &[&str] =
    &["Cannot find license", "Cannot connect to", "Cannot checkout", "Failed to obtain ", "License checkout failed"];

fn read(line: &[u8]) -> Option<Line<'_>> {
    coded(line).or_else(|| assertion(line)).or_else(|| severity_task(line)).or_else(|| other(line))
}

/// `Error-[NOA] Null object access`
fn coded(line: &[u8]) -> Option<Line<'_>> {
    line.starts_any(&["Error-[", "Warning-[", "Note-[", "Lint-[", "Fatal-["]).then_some(())?;
    let (word, rest) = line.cut("-[")?;
    let (id, text) = rest.cut("]")?;
    let role = if id.starts_any(RUN_TIME) { MessageRole::Report } else { MessageRole::Build };
    let sev = Severity::named(word).unwrap_or(Severity::Warning);
    Message { id, body: explanation, ..Message::new(sev, role, text.trim_ascii()) }.into()
}

fn explanation<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    let is_place = line.cut(", ").is_some_and(|(file, rest)| {
        file.has(".") && !file.trim_ascii().has(" ") && rest.first().is_some_and(u8::is_ascii_digit)
    });
    if is_place && message.place.is_empty() {
        message.place = line;
        return Continuation::Belongs;
    }
    match body::indented(message, line) {
        // The offending source is quoted without an indent.
        Continuation::Outside if line.starts("\"") => Continuation::Belongs,
        step => step,
    }
}

/// Splits `"q.sv", 57: tb.a_ok: rest`.
fn located(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (_, rest) = text.after("\"")?.cut("\", ")?;
    let (scope, rest) = rest.past(": ").cut(": ")?;
    Some((text, scope, rest))
}

fn assertion(line: &[u8]) -> Option<Line<'_>> {
    let (place, comp, rest) = located(line)?;
    let time = rest.after("started at ")?.cut(" failed at ")?.1.time()?.0;
    let failed = Message::new(Severity::Error, MessageRole::Assertion, b"assertion failed");
    let mut message = Message { place, comp, time, body: offence, ..failed };
    body::name_assertion(&mut message);
    message.into()
}

/// The offending expression, and then the action block of this same assertion.
fn offence<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if line.trim_ascii_start().starts("Offending ") {
        message.text = line.trim_ascii();
        return Continuation::Belongs;
    }
    match severity_task(line) {
        Some(Line::Message(action)) if action.comp.starts_with(message.comp) => {
            message.sev = message.sev.max(action.sev);
            message.body = |_, _| Continuation::Last;
            Continuation::Belongs
        }
        _ => Continuation::Outside,
    }
}

/// `Error: "tb.sv", 12: tb.chk: at time 340 ns`, with the text on the next line.
fn severity_task(line: &[u8]) -> Option<Line<'_>> {
    let (sev, rest) = crate::log::dialect::tagged::split(line)?;
    let (place, comp, rest) = located(rest)?;
    let time = rest.after("at time ")?.time()?.0;
    fn text<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
        if line.starts("$finish ") {
            return Continuation::Outside;
        }
        message.text = line.trim_ascii();
        Continuation::Last
    }
    Message { place, comp, time, body: text, ..Message::new(sev, MessageRole::Action, b"") }.into()
}

fn other(line: &[u8]) -> Option<Line<'_>> {
    let crashed = line.starts("An unexpected termination has occurred")
        || (line.starts("Assertion failed \"") && line.has(" in file "));
    if crashed {
        Message::new(Severity::Fatal, MessageRole::Crash, line.until(" in ")).into()
    } else if line.trim_ascii_start().starts_any(LICENCE_TROUBLE) {
        // The simulator may yet get one by waiting.
        let trouble = Message::new(Severity::Fatal, MessageRole::Licence, line.trim_ascii_start());
        line.has("icense").then_some(Line::Message(Message { mark: Some(RunEvent::Housekeeping), ..trouble }))
    } else if line.trim_ascii_start().starts_any(&[
        "$finish called from file",
        "$finish at simulation time",
        "$stop at time",
    ]) {
        uvm::finish_at(line).into()
    } else if line.starts("Compiler version ") && line.has("Runtime version") {
        RunEvent::Launched.into()
    } else if line.starts_any(&["*Verdi*", "*Novas*"])
        || line.after("*  ERROR - ").is_some_and(|rest| rest.trim_ascii() == b"*")
    {
        // The FSDB dumper's complaints, one of them in a box, leave the simulation running.
        RunEvent::Remark.into()
    } else if line.starts("Parsing design file ") {
        RunEvent::Building.into()
    } else if let Some(seed) = line.after("NOTE: automatic random seed used:") {
        RunEvent::Seed(seed.word().0).into()
    } else {
        RunEvent::Precision(line.after("TimeScale is ")?.past("/")).into()
    }
}
