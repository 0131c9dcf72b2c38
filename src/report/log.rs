//! The hits of a log query as text and as JSON Lines.
//!
//! Hits are rendered on many threads before their line numbers are known, so a JSON record is written in two parts.

use std::io::{self, Write};
use std::path::Path;

use serde::de::IgnoredAny;

use crate::base::text::{counted, printable};
use crate::base::time::{Stamp, Timescale};
use crate::log::line::{lines, without_return};
use crate::log::sidecar::{JsonValue, Record};
use crate::log::{Entry, Hit, LogClock, MessageCopies, Severity, ShownAs, ShownMessage};

/// One message of a text log. `log` prints one a line, with no `json_version`, so that its output is a sidecar. A
/// sidecar's own records are printed as they are, with the last three fields added.
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "the functions below write these fields without allocating; the tests compare the two")]
pub(super) struct LogMessage {
    /// The message's first line.
    line: u64,
    /// Null if it has no time, or a bare one of unknown unit.
    ts: Option<f64>,
    /// In a log that gives cycles in place of times. The waveform's clock then gives `ts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    cycle: Option<u64>,
    /// As printed.
    time: Option<String>,
    sev: Option<Severity>,
    id: Option<String>,
    comp: Option<String>,
    /// The text, with any further lines.
    msg: String,
    /// With several files, the one that it is from.
    #[serde(skip_serializing_if = "String::is_empty")]
    log_file: String,
    /// True if only `-A`, `-B` or `-C` keeps it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_context: bool,
    /// With `--fold`, how many more like it followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    repeats: Option<u64>,
}

/// Whether every byte is printable ASCII, other than `except`. It has no early exit, so that it vectorises.
#[inline]
fn is_plain(text: &[u8], except: [u8; 2]) -> bool {
    text.iter()
        .fold(true, |plain, &byte| plain & (b' '..=b'~').contains(&byte) & (byte != except[0]) & (byte != except[1]))
}

fn push_printable(out: &mut Vec<u8>, text: &[u8]) {
    if is_plain(text, [0; 2]) {
        out.extend_from_slice(text);
    } else {
        out.extend_from_slice(printable(&String::from_utf8_lossy(text)).as_bytes());
    }
}

/// A text log's lines as they are, or a record on one line.
pub fn render_text(hit: &Hit, out: &mut Vec<u8>) {
    match hit {
        Hit::Text(entry) if entry.line_count == 1 => push_printable(out, without_return(entry.raw)),
        Hit::Text(entry) => {
            for (at, line) in lines(entry.raw) {
                out.extend((at > 0).then_some(b'\n'));
                push_printable(out, without_return(line));
            }
        }
        Hit::Record(record) => render_record(record, out),
    }
    out.push(b'\n');
}

/// `ERROR @ 410 ns: env.sb [CRC] text addr=0x10`
fn render_record(record: &Record, out: &mut Vec<u8>) {
    const LAYOUT: [(&str, &str, &str); 5] =
        [("", "sev", " "), ("@ ", "ts", " ns: "), ("", "comp", " "), ("[", "id", "] "), ("", "msg", "")];
    for (before, key, after) in LAYOUT {
        if let Some(value) = record.get(key) {
            out.extend_from_slice(before.as_bytes());
            push_printable(out, &value.bytes());
            out.extend_from_slice(after.as_bytes());
        }
    }
    for (key, value) in record.own_fields() {
        out.extend_from_slice(b"  ");
        push_printable(out, key);
        out.push(b'=');
        push_printable(out, &value.bytes());
    }
}

/// A sidecar's record as it is, or the part of a text log's record that follows its line number.
pub fn render_json(hit: &Hit, clock: &LogClock, out: &mut Vec<u8>) {
    match hit {
        Hit::Record(record) if is_surely_json(record) => out.extend_from_slice(record.raw),
        Hit::Record(record) => render_mended(record, out),
        Hit::Text(entry) => render_fields(entry, clock, out),
    }
    out.push(b'\n');
}

fn is_json(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// A quick check that saves parsing nearly all records a second time.
#[inline]
fn is_surely_json(record: &Record) -> bool {
    let is_sound = |value: JsonValue| match value.0 {
        [b'"', ..] | b"0" => true,
        [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => true,
        other => is_json(other),
    };
    is_plain(record.raw, *b"\\\\") && record.fields().iter().all(|field| is_sound(field.1))
}

/// A simulator's `$fwrite` escapes nothing, and writes values such as `x` and `00ff` bare. Those become strings.
fn render_mended(record: &Record, out: &mut Vec<u8>) {
    let mut mended = Vec::new();
    if !is_json(record.raw) {
        mended.push(b'{');
        for (key, value) in record.fields() {
            mended.extend((mended.len() > 1).then_some(b','));
            push_string(&mut mended, &JsonValue(&[b"\"", *key, b"\""].concat()).bytes());
            mended.push(b':');
            if is_json(value.0) { mended.extend_from_slice(value.0) } else { push_string(&mut mended, &value.bytes()) }
        }
        mended.push(b'}');
    }
    // JSON allows some controls that a terminal would obey.
    for c in String::from_utf8_lossy(if mended.is_empty() { record.raw } else { &mended }).chars() {
        match c {
            '\t' | '\r' => out.push(b' '),
            c if c.is_control() => out.extend(format!("\\u{:04x}", u32::from(c)).bytes()),
            c => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
}

pub fn write_json_record(out: &mut impl Write, line: u64, rendered: &[u8]) -> io::Result<()> {
    if rendered.starts_with(b",") {
        out.write_all(b"{\"line\":")?;
        out.write_all(itoa::Buffer::new().format(line).as_bytes())?;
    }
    out.write_all(rendered)
}

/// A message as its log has it, after `--` if it follows a gap and before a count of its repeats.
pub fn write_shown_text(out: &mut impl Write, shown: &ShownMessage<MessageCopies>) -> io::Result<()> {
    if shown.follows_gap {
        out.write_all(b"--\n")?;
    }
    out.write_all(shown.message.text.rendered())?;
    match &shown.repeats {
        Some((count, _)) => writeln!(out, "    ... {}", counted(*count as usize, "repeat")),
        None => Ok(()),
    }
}

/// A message as its record, with fields for what else there is to say. `file` is given where there are several.
pub fn write_shown_json(
    out: &mut impl Write,
    shown: &ShownMessage<MessageCopies>,
    file: Option<&Path>,
) -> io::Result<()> {
    let record = &shown.message.record;
    let open = record.rendered().strip_suffix(b"}\n").unwrap_or_default().trim_ascii_end();
    write_json_record(out, record.line(), open)?;
    let added = [
        ("log_file", file.map(|file| file.to_string_lossy().into())),
        ("is_context", (shown.kept == ShownAs::AsContext).then_some(serde_json::Value::Bool(true))),
        ("repeats", shown.repeats.as_ref().map(|(count, _)| (*count).into())),
    ];
    let mut comma = if open == b"{" { "" } else { "," };
    for (key, value) in added.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        write!(out, "{}\"{key}\":{value}", std::mem::replace(&mut comma, ","))?;
    }
    out.write_all(b"}\n")
}

fn render_fields(entry: &Entry, clock: &LogClock, out: &mut Vec<u8>) {
    out.extend_from_slice(b",\"ts\":");
    let (stamp, unit) = (entry.stamp(), clock.unit());
    let cycle = clock.cycles.as_ref().filter(|_| stamp.is_none()).and_then(|cycles| Some((cycles, entry.cycle()?)));
    let placed = cycle.and_then(|(cycles, number)| cycles.stamp(cycles.start_of(number)?).absolute());
    match (stamp.or(placed.map(Stamp::Absolute)), unit) {
        (Some(Stamp::Bare(1..)), None) | (None, _) => out.extend_from_slice(b"null"),
        (Some(stamp), _) => out.extend(stamp.resolve(unit.unwrap_or(Timescale::NANOSECOND)).ns_decimal().bytes()),
    }
    if let Some((_, number)) = cycle {
        out.extend_from_slice(b",\"cycle\":");
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    let fields = entry.message.as_ref().map(|message| (message.sev.name().as_bytes(), message.id, message.comp));
    let (sev, id, comp) = fields.unwrap_or_default();
    for (key, value) in [(",\"time\":", entry.time()), (",\"sev\":", sev), (",\"id\":", id), (",\"comp\":", comp)] {
        out.extend_from_slice(key.as_bytes());
        if value.is_empty() { out.extend_from_slice(b"null") } else { push_string(out, value) }
    }
    out.extend_from_slice(b",\"msg\":");
    if entry.line_count == 1 {
        push_string(out, entry.headline());
    } else {
        let headline = Some(entry.headline()).filter(|text| !text.is_empty());
        push_string(out, &headline.into_iter().chain(entry.body()).collect::<Vec<_>>().join(&b'\n'));
    }
    out.push(b'}');
}

fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    if is_plain(text, *b"\"\\") {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
    } else {
        out.extend(serde_json::Value::from(String::from_utf8_lossy(text)).to_string().bytes());
    }
}
