//! Cadence Xcelium and Incisive.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "xniSTAR\t", keywords: &["$finish"], read };

fn read(line: &[u8]) -> Option<Line<'_>> {
    if line.starts_any(&["xm", "xrun", "nc", "irun"])
        && let found @ Some(_) = coded(line)
    {
        found
    } else if line.starts_any(&["ASSERT/", "REPORT/"]) {
        vhdl_report(line)
    } else if line.trim_ascii_start().starts_any(&["Simulation complete via ", "Simulation stopped via "])
        && line.has_any(&["$finish", "$stop"])
    {
        RunEvent::Finished.into()
    } else if line.starts("SVSEED ") {
        RunEvent::Seed(line.past(": ").word().0).into()
    } else if line.starts("TOOL:") && line.has("Started on") {
        let simulates = line.has_any(&["xmsim", "ncsim"]);
        if simulates { RunEvent::Launched } else { RunEvent::Building }.into()
    } else if line.starts_any(&["xcelium> source", "ncsim> source"]) && line.ends_with(b"simrc") {
        RunEvent::Launched.into()
    } else if line.ends_with(b"$finish;") && line.has(".svh:") {
        // The line after "Simulation complete" quotes the call.
        Some(uvm::finish_at(line)).filter(|mark| *mark == RunEvent::Concluded).map(Line::Mark)
    } else {
        RunEvent::Precision(line.after("\t\tSimulation timescale:")?).into()
    }
}

/// `xmsim: *E,ASRTST (./q.sv,57): (time 340 NS) Assertion tb.a_ok has failed`
fn coded(line: &[u8]) -> Option<Line<'_>> {
    let (program, rest) = line.cut(": *").filter(|(program, _)| !program.has(" "))?;
    let (letter, rest) = rest.cut(",")?;
    let sev = match letter {
        b"N" | b"I" => Severity::Info,
        b"W" => Severity::Warning,
        b"E" | b"SE" => Severity::Error,
        b"F" => Severity::Fatal,
        _ => return None,
    };
    let (id, rest) =
        rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count());
    let (place, text) = rest.after(" (").and_then(|rest| rest.cut("):")).unwrap_or((b"", rest.past(":")));
    let role = match id {
        b"VLGERR" | b"ELBERR" | b"VHLERR" | b"SIMERR" | b"SPCERR" => MessageRole::Trailer,
        b"TCLERR" | b"DBNFND" => MessageRole::Noise,
        b"NOLICN" | b"LICERR" => MessageRole::Licence,
        b"INTERR" | b"SIGUSR" => MessageRole::Crash,
        _ if program.has("sim") => MessageRole::Report,
        _ => MessageRole::Build,
    };
    let mut message = Message { id, place, body: details, ..Message::new(sev, role, text.trim_ascii()) };
    if let Some((time, rest)) = message.text.after("(time ").and_then(|rest| rest.cut(")")) {
        (message.time, message.text) = (time, rest.after(".").unwrap_or(rest).trim_ascii());
    }
    if let Some((scope, _)) = message.text.after("Assertion ").and_then(|rest| rest.cut(" has failed")) {
        (message.id, message.comp, message.text) = (b"", scope, b"assertion failed");
        body::name_assertion(&mut message);
    } else if id.ends_with(b"SEV") && message.text.is_empty() {
        message.body = scope_then_text;
    }
    message.mark = (id == b"RNQUIE").then_some(RunEvent::Starved);
    message.into()
}

/// `ASSERT/ERROR (time 40 NS) from process :main (architecture lib.tb:sim)`, with the text on the next line.
fn vhdl_report(line: &[u8]) -> Option<Line<'_>> {
    let (word, rest) = line.past("/").cut(" (time ")?;
    let (time, origin) = rest.cut(") from ")?;
    fn text<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
        if message.text.is_empty() {
            message.text = line.trim_ascii();
            return Continuation::Belongs;
        }
        // The simulator says where it stopped, and quotes the statement.
        if line.starts("Assertion at ") || line.word().0.has(".vhd") {
            Continuation::Belongs
        } else {
            Continuation::Outside
        }
    }
    let role = if line.starts("ASSERT") { MessageRole::Assertion } else { MessageRole::Report };
    Message { time, comp: origin.word().1.word().0, body: text, ..Message::new(Severity::named(word)?, role, b"") }
        .into()
}

fn details<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    match line.word() {
        (b"File:", place) => message.place = place,
        (b"Scope:", scope) => message.comp = scope.word().0,
        (b"Time:", _) => message.time = line.time_past(":"),
        _ => return Continuation::Outside,
    }
    Continuation::Belongs
}

/// `$error` and its kin print their scope and their text on a line each.
fn scope_then_text<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if message.comp.is_empty() && line.word().1.is_empty() {
        message.comp = line.trim_ascii();
        return Continuation::Belongs;
    }
    if line.starts("Simulation ") && line.has(" via $") {
        return Continuation::Outside;
    }
    message.text = line.trim_ascii();
    Continuation::Last
}
