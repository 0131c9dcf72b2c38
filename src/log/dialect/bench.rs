//! What plain benches print with `$display`: verdicts, failed checks and times.

use super::Dialect;
use crate::log::bytes::ByteParsing;
use crate::log::message::{Line, Message, MessageRole, RunEvent, Severity};
use crate::log::statement::verdict_line;

pub const DIALECT: Dialect = Dialect {
    initials: "",
    keywords: &[
        "PASS", "FAIL", "assed", "ailed", "ERROR", "FATAL", "rror", "MISMATCH", "TIME", "imeout", "imed out", "SUCCESS",
    ],
    read,
};

/// A time that leads a line, as in `[120] text`, `@120 text` or `120 ns: text`, and the rest.
pub fn leading_time(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.trim_ascii_start();
    let (time, rest) = match line.first()? {
        b'[' => {
            let (time, rest) = line[1..].after("@").unwrap_or(&line[1..]).time()?;
            (time, rest.trim_ascii_start().after("]")?)
        }
        b'@' => line[1..].time().filter(|(_, rest)| rest.starts_any(&[" ", ":"]))?,
        b't' | b'T' => ["t=", "T=", "time=", "Time="].iter().find_map(|label| line.after(label))?.time()?,
        _ => line.time().filter(|(time, _)| time.ends_with(b"s"))?,
    };
    Some((time, rest.after(":").unwrap_or(rest).trim_ascii_start()))
}

/// Whether the text after `Error:` is a measurement or a count of none.
pub fn is_figure(text: &[u8]) -> bool {
    let (number, rest) = text.word();
    let is_number = number.iter().any(u8::is_ascii_digit)
        && number.iter().all(|byte| byte.is_ascii_digit() || b".,-+e%".contains(byte));
    let has_unit =
        number.has(".") && rest.word().1.is_empty() && text.time().is_none_or(|(time, _)| !time.ends_with(b"s"));
    let counts_none = number == b"0,"
        || number == b"0" && rest.to_ascii_lowercase().starts_any(&["err", "warn", "out of", "of ", "/", "("]);
    (is_number && (rest.is_empty() || has_unit)) || counts_none || text.eq_ignore_ascii_case(b"none")
}

/// Without the stars, rules and symbols around it.
fn undecorated(text: &[u8]) -> &[u8] {
    let is_plain = |byte: &u8| byte.is_ascii() && !b" \t*=#-!<>~+|.".contains(byte);
    let start = text.iter().position(is_plain).unwrap_or(text.len());
    &text[start..text.iter().rposition(is_plain).map_or(start, |last| last + 1)]
}

fn read(line: &[u8]) -> Option<Line<'_>> {
    let (time, rest) = leading_time(line).unwrap_or((b"", line));
    // `$display($time, ...)` pads a bare number, and a blank sets it off.
    let bare = rest.time().filter(|(_, rest)| time.is_empty() && rest.starts_any(&["\t", " ", ":"]));
    let (time, rest) = bare.map_or((time, rest), |(time, rest)| (time, rest.after(":").unwrap_or(rest)));
    let text = undecorated(rest);
    // A tag such as `[TB]` or `tb:` may come first.
    let tagged =
        text.after("[").and_then(|rest| rest.cut("]")).or_else(|| text.cut(": ").filter(|tag| !tag.0.has(" ")));
    let message = error_message(time, text).or_else(|| error_message(time, undecorated(tagged?.1)));
    message.map(Line::Message).or_else(|| Some(Line::Mark(RunEvent::Stated(verdict_line(line)?))))
}

/// The time in what follows a severity: `@ 120 ns: text` or `at time 120 text`. A bare number after a plain `at` is as
/// likely an address.
fn announced_time(rest: &[u8]) -> Option<&[u8]> {
    let rest = rest.after("]").unwrap_or(rest).trim_ascii_start();
    let named = rest.after("@").or_else(|| rest.after("at time "));
    let (time, after) = named.or_else(|| rest.after("at "))?.trim_ascii_start().time()?;
    (after.starts_any(&[":", " "]) && (named.is_some() || time.ends_with(b"s"))).then_some(time)
}

/// `ERROR: text` or `[FATAL] text`.
fn error_message<'a>(time: &'a [u8], text: &'a [u8]) -> Option<Message<'a>> {
    let bare = text.after("[").unwrap_or(text);
    let (sev, rest) = match (bare.after("ERROR"), bare.after("FATAL")) {
        (Some(rest), _) => (Severity::Error, rest),
        (_, rest) => (Severity::Fatal, rest?),
    };
    let detail = undecorated(rest.after("]").or_else(|| rest.trim_ascii_start().after(":")).unwrap_or(rest));
    let time = if time.is_empty() { announced_time(rest).unwrap_or_default() } else { time };
    (rest.starts_any(&[":", "]", " :", " @", "@", " at ", " - "]) && !is_figure(detail))
        .then(|| Message { time, ..Message::new(sev, MessageRole::Prose, detail) })
}
