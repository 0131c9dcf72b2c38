//! What the shell, the loader and make say when a program crashes or cannot start.

use super::Dialect;
use crate::log::bytes::ByteParsing;
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};

pub const DIALECT: Dialect = Dialect {
    initials: "",
    keywords: &[
        "Segmentation",
        "Abort",
        "rror",
        "Illegal i",
        "point ex",
        "not found",
        "No such",
        "denied",
        "*** ",
        "terminate ",
    ],
    read,
};

const CRASHES: &[&str] =
    &["Segmentation fault", "Aborted", "Bus error", "Illegal instruction", "Floating point exception"];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "make", "env", "slurm_script"];

fn read(line: &[u8]) -> Option<Line<'_>> {
    let fatal = |role, text| Message::new(Severity::Fatal, role, text).into();
    // Alone on a line, "Bus error" or "Illegal instruction" is as likely to come from a processor's bench.
    let is_bare = |signal: &&str| line == signal.as_bytes() && *signal != CRASHES[0];
    if let Some(signal) = signal_in(line, CRASHES).filter(|signal| !is_bare(signal)) {
        fatal(MessageRole::Crash, signal.as_bytes())
    } else if line.starts("terminate called after throwing") {
        fatal(MessageRole::Crash, line)
    } else if let Some((_, text)) = line.cut(": error while loading shared libraries: ") {
        fatal(MessageRole::Build, text)
    } else if is_from_make(line) && line.has(": *** ") && !line.ends_with(b"(ignored)") {
        Message::new(Severity::Error, MessageRole::Trailer, line.past(": *** ")).into()
    } else if let Some(text) = make_stop(line) {
        Message::new(Severity::Error, MessageRole::Build, text).into()
    } else {
        let (rest, cause) = line.cut_last(": ")?;
        let cannot_start = match cause {
            b"command not found" | b"Command not found." | b"Command not found" => true,
            b"not found" | b"No such file or directory" | b"Permission denied" => is_from_shell(line),
            _ => false,
        };
        let program = rest.cut_last(": ").map_or(0, |(before, _)| before.len() + 2);
        let complaint = Message::new(Severity::Fatal, MessageRole::Build, &line[program..]);
        cannot_start.then_some(Line::Message(Message { mark: Some(RunEvent::Housekeeping), ..complaint }))
    }
}

/// The text of a makefile's `$(error …)`, as in `Makefile:53: *** no simulator.  Stop.`
fn make_stop(line: &[u8]) -> Option<&[u8]> {
    line.cut(": *** ")?.1.strip_suffix(b"Stop.").map(<[u8]>::trim_ascii)
}

fn is_from_make(line: &[u8]) -> bool {
    line.starts_any(&["make:", "make[", "gmake:", "gmake["])
}

fn is_from_shell(line: &[u8]) -> bool {
    let (program, rest) = line.cut(": ").unwrap_or_default();
    let name = program.rsplit(|byte| b"/.".contains(byte)).next().unwrap_or_default().until("[");
    !program.has(" ") && (rest.starts("line ") || SHELLS.iter().any(|shell| name == shell.as_bytes()))
}

/// The signal in a report such as `Killed`, `run.sh: line 3: 4711 Killed  ./simv` or `make: *** [run] Killed`.
pub fn signal_in(line: &[u8], signals: &[&'static str]) -> Option<&'static str> {
    let report = if is_from_make(line) {
        line.past("] ")
    } else if line.starts("srun: error: ") {
        line.cut_last(": ")?.1
    } else if is_from_shell(line) {
        let (process, report) = line.past(": ").past(": ").word();
        process.count().map_or(&b""[..], |_| report)
    } else {
        line
    };
    let names = |signal: &&'static str| {
        report.after(signal).is_some_and(|rest| {
            rest.is_empty() || rest.trim_ascii_start().starts("(core dumped)") || report.len() < line.len()
        })
    };
    signals.iter().copied().find(names)
}
