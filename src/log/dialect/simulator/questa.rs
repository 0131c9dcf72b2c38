//! Siemens Questa and ModelSim.

use crate::log::bytes::ByteParsing;
use crate::log::dialect::framework::uvm;
use crate::log::dialect::{Dialect, body};
use crate::log::message::{Continuation, Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect { initials: "*vESQMUBC ", keywords: &[], read };

const NOISE: &[&str] = &["Unable to lock WLF", "Cannot lock WLF", "Cannot open WLF", "No objects found"];

fn read(line: &[u8]) -> Option<Line<'_>> {
    if let Some(rest) = line.after("** ") {
        report(rest)
    } else if line.starts("vsim ") {
        (!line.has(" -view")).then_some(Line::Mark(RunEvent::Launched))
    } else if let Some(rest) = line.after("Errors: ").filter(|rest| rest.has(", Warnings: ")) {
        RunEvent::StepErrors(rest.count()?).into()
    } else if line.starts_any(&["Error loading design", "Error in macro "]) {
        Message::new(Severity::Error, MessageRole::Trailer, line).into()
    } else if line.starts_any(NOISE) {
        RunEvent::Remark.into()
    } else if line.starts("Unable to checkout a license") {
        Message::new(Severity::Fatal, MessageRole::Licence, line).into()
    } else if line.starts_any(&["QuestaSim", "Questa ", "Model Technology"]) && line.has(" Compiler ") {
        RunEvent::Building.into()
    } else if line.starts_any(&["Break key hit", "Simulation stop requested"]) {
        RunEvent::Killed { by: "signal", why: b"Interrupted" }.into()
    } else if line.starts_any(&["         $stop ", "Break in Process ", "Break in Subprogram "]) {
        RunEvent::Finished.into()
    } else {
        RunEvent::Seed(line.after("Sv_Seed = ")?.word().0).into()
    }
}

/// `Error (suppressible): tb.sv(36): (vlog-7027) text`, where the code may also come first.
fn report(rest: &[u8]) -> Option<Line<'_>> {
    let (label, text) = rest.cut(":")?;
    let (word, qualifier) = label.word();
    let sev = Severity::named(word).filter(|_| qualifier.is_empty() || qualifier.starts("("))?;
    let mut message = Message { body: details, ..Message::new(sev, MessageRole::Report, b"") };
    take_text(&mut message, text.trim_ascii());
    let text = message.text;
    if text.starts_any(&["$finish", "$stop", "implicit $finish"]) {
        message.mark = Some(uvm::finish_at(text));
    } else if sev >= Severity::Error {
        if text.starts_any(NOISE) || message.id.starts("vsim-WLF") {
            message.role = MessageRole::Noise;
        } else if message.id.starts_any(&["vlib-", "vmap-", "vdel-", "vdir-"]) {
            message.mark = Some(RunEvent::Housekeeping);
        } else if text.has_any(&["Compiler exiting", "Vopt failed"]) || text.ends_with(b"vlog failed.") {
            message.role = MessageRole::Trailer;
        } else if text.has_any(&["icense checkout", "checkout a license", "Invalid license", "obtain a "]) {
            message.role = MessageRole::Licence;
        }
    }
    message.into()
}

fn take_text<'a>(message: &mut Message<'a>, mut text: &'a [u8]) {
    for _ in 0..2 {
        let code = text.after("(").and_then(|rest| rest.cut(")"));
        if let Some((id, rest)) = code.filter(|(id, _)| id.has("-") && !id.has(" ")) {
            (message.id, text) = (id, rest.trim_ascii_start());
        }
        if message.place.is_empty() {
            (message.place, text) = body::split_place(text);
        }
    }
    message.text = text;
    if message.id.starts_any(&["vlog", "vcom", "vopt"]) || text.starts("near \"") {
        message.role = MessageRole::Build;
    }
}

fn details<'a>(message: &mut Message<'a>, line: &'a [u8]) -> Continuation {
    if let Some(rest) = line.after("** at ") {
        message.place = b"";
        take_text(message, rest);
        Continuation::Belongs
    } else if body::take_time(message, line) {
        Continuation::Belongs
    } else if let Some(rest) = line.after("Fatal error in ") {
        // The frame in the user's code says more than the process that UVM forked.
        if let Some((frame, place)) = rest.cut(" at ") {
            (message.comp, message.place) = (frame.word().1, place);
        }
        Continuation::Belongs
    } else if line.starts_any(&["** while parsing", "HDL call sequence", "Stopped at ", "called from ", "Break in "]) {
        Continuation::Belongs
    } else if !message.time.is_empty() && !line.is_empty() {
        Continuation::Outside
    } else if line.starts("   ") && message.sev > Severity::Info {
        Continuation::Probably
    } else {
        Continuation::Maybe
    }
}
