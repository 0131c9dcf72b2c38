//! cocotb, and pyuvm on top of it.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::Dialect;
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: " 0123456789E", keywords: &[], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    let line = line.trim_ascii_start();
    if let Some(counts) = line.after("** TESTS=") {
        return match (counts.past("PASS=").count()?, counts.past("FAIL=").count()?) {
            (0, 0) => None,
            (_, 0) => RunEvent::Concluded.into(),
            _ => RunEvent::Failed.into(),
        };
    }
    let timed = line.after("-.--ns").map(|rest| (&b""[..], rest)).or_else(|| line.time());
    let Some((time, rest)) = timed.filter(|(time, _)| time.is_empty() || time.has(".") && time.ends_with(b"s")) else {
        let died = line.ends_with(b"results.xml was not written by the simulation!");
        return died.then_some(Line::Message(Message::new(Severity::Error, MessageRole::Trailer, line)));
    };
    let (level, rest) = rest.word();
    let sev = Severity::named(level).filter(|_| level[1].is_ascii_uppercase())?;
    let (logger, text) = rest.word();
    let mut message = Message { time, comp: logger, body: traceback, ..Message::new(sev, MessageRole::Report, text) };
    if let Some((comp, text)) = text.after("[").and_then(|rest| rest.cut("]: ")) {
        (message.place, message.comp, message.text) = (logger, comp, text);
    } else if logger.starts("cocotb") {
        interpret(&mut message);
    }
    message.into()
}

/// What cocotb itself says about the run.
fn interpret(message: &mut Message) {
    // With the long format, a place and a function stand before the text.
    let text = match message.text.word() {
        (place, rest) if place.has(".py:") && rest.starts("in ") => rest.word().1.word().1,
        _ => message.text,
    };
    let (first, rest) = text.word();
    if let Some(seed) = text.after("Seeding Python random module with ") {
        message.mark = Some(RunEvent::Seed(seed.after("supplied seed ").unwrap_or(seed)));
    } else if first == b"running" && rest.has(" (") {
        message.mark =
            Some(if rest.has(" (1/") { RunEvent::Opened(rest.word().0) } else { RunEvent::InSuite(rest.word().0) });
    } else if let Some(place) = text.after("Running test ").filter(|place| place.word().0.has("/")) {
        message.mark = Some(if place.starts("1/") {
            RunEvent::Opened(text.past(": "))
        } else {
            RunEvent::InSuite(text.past(": "))
        });
    } else if text.starts("Test Passed: ") || message.comp.has("regression") && rest.word().0.until(":") == b"passed" {
        message.mark = Some(RunEvent::CasePassed);
    } else if let Some(rest) = text.after("Test Failed: ") {
        (message.comp, message.text, message.body) = (rest.word().0, text, exception);
        message.mark = Some(RunEvent::CaseFailed);
    } else if message.comp.has("regression") && (rest == b"failed" || rest.starts("failed:")) {
        // Depending on the version, this is logged as a warning or even as information.
        (message.sev, message.comp, message.text, message.body) = (Severity::Error, first, rest, exception);
        message.mark = Some(RunEvent::CaseFailed);
    }
}

/// Later lines are indented to the column of the text.
fn traceback<'a>(_: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if line.starts("                ") { Continuation::Belongs } else { Continuation::Outside }
}

/// The last exception of a traceback says what went wrong.
fn exception<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    let step = traceback(message, line);
    let name = line.word().0;
    let name = name.strip_suffix(b":").unwrap_or(name);
    let is_name = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte));
    if step == Continuation::Belongs
        && is_name
        && ["Error", "Exception", "Failure"].iter().any(|end| name.ends_with(end.as_bytes()))
    {
        message.text = line.trim_ascii();
    }
    step
}
