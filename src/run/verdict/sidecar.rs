//! Reads a sidecar for what it says about its run.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::error_context::names_assertion;
use super::evidence::{FileEvidence, FirstError, RunEnd, message_text, non_empty_text};
use crate::base::time::{Stamp, Timescale};
use crate::io::{InputError, Progress, Source};
use crate::log::bytes::ByteParsing;
use crate::log::sidecar::{JsonFields, Record, torn_warning};
use crate::log::waiver::Hits;
use crate::log::{self, FileSpan, Layout, MessageRole, Severity};
use crate::run::identity::NameSource;

static ERROR_SEVERITY: LazyLock<Regex> = LazyLock::new(|| log::pattern(r#""(?:UVM_)?(?:ERROR|FATAL)""#));

/// The lines of one span that matter, numbered from 1 within it, with their offsets in the file.
#[derive(Default)]
struct NotableLines {
    lines: Vec<(u64, u64, Vec<u8>)>,
    line_count: u64,
}

/// The simulations that wrote to one file in turn.
#[derive(Default)]
struct Simulations {
    /// The `run`, `test` and `seed` of the last header.
    names: [Option<String>; 3],
    is_one_abandoned: bool,
}

impl Simulations {
    /// `end` is the state before `record`. One simulation may write a second header that adds to its first.
    fn follow(&mut self, record: &Record, end: RunEnd) {
        if &*record.bytes("kind") == b"run" {
            let names = ["run", "test", "seed"].map(|key| non_empty_text(&record.bytes(key)));
            let is_another = names.iter().zip(&self.names).any(|pair| matches!(pair, (Some(a), Some(b)) if a != b));
            self.is_one_abandoned |=
                matches!(end, RunEnd::Premature | RunEnd::Unconcluded) || end == RunEnd::Missing && is_another;
            self.names = names;
        }
    }
}

pub fn read(
    source: &Source,
    patterns: &crate::run::VerdictPatterns,
    progress: &Progress,
    evidence: &mut FileEvidence,
) -> Result<(), InputError> {
    Layout::refuse_bare_returns(source, source.slice(0, 1 << 10, &mut Vec::new())?)?;
    let (mut lines_before, mut torn, mut simulations) = (0, 0, Simulations::default());
    log::scan(
        source,
        Layout::Sidecar,
        progress,
        |span| notable(span, patterns.reads_from()),
        |part| {
            for (line, offset, raw) in &part.lines {
                let mut record = Record::default();
                if !record.read(raw, *offset) {
                    torn += 1;
                    if evidence.end == RunEnd::Reached && raw.starts("{") {
                        evidence.end = RunEnd::Missing;
                    }
                    if ERROR_SEVERITY.is_match(raw) {
                        let place = format!("{}:{}", source.path().display(), lines_before + line);
                        evidence.unread.get_or_insert(format!("{place}: an error record is torn"));
                    }
                } else if !patterns.ignore.iter().any(|pattern| pattern.is_match(record.raw)) {
                    simulations.follow(&record, evidence.end);
                    take(&record, lines_before + line, patterns, evidence);
                }
            }
            lines_before += part.line_count;
            ControlFlow::Continue(())
        },
    )?;
    if simulations.is_one_abandoned {
        evidence.end = RunEnd::Premature;
    }
    evidence.flaw = torn_warning(source, torn);
    Ok(())
}

/// Keeps the span's first record, which names the run, and every record but metrics and messages below `least`.
fn notable(span: FileSpan, least: Severity) -> NotableLines {
    let mut part = NotableLines::default();
    // An error's record may have been written onto the end of a torn one.
    let may_hide_error = ERROR_SEVERITY.is_match(span.raw);
    let end = span.each_json_line(|line, at| {
        let is_routine = JsonFields::of(line).find_map(|(key, value)| match key {
            b"sev" => Some(value.severity() < Some(least)),
            b"kind" if value.0 == b"\"metric\"" => Some(true),
            _ => None,
        });
        let matters =
            part.lines.is_empty() || is_routine != Some(true) || may_hide_error && ERROR_SEVERITY.is_match(line);
        if matters && !line.trim_ascii().is_empty() {
            part.lines.push((at.lines + 1, at.offset, line.to_owned()));
        }
        true
    });
    NotableLines { line_count: end.lines, ..part }
}

fn take(record: &Record, line: u64, patterns: &crate::run::VerdictPatterns, evidence: &mut FileEvidence) {
    let field = |key| non_empty_text(&record.get(key)?.bytes());
    let (kind, sev) = (record.text("kind"), record.severity());
    // Other programs write JSON Lines too.
    evidence.has_messages |= sev.is_some() || matches!(&*kind, "metric" | "run" | "end");
    let decision = record
        .with_message_key(|message_key| message_key.map(|message_key| patterns.apply_waivers(&message_key, evidence)));
    let is_error = decision.as_ref().is_some_and(|decision| decision.fails);
    let identity = &mut evidence.identity;
    identity.run = identity.run.take().or_else(|| field("run"));
    if is_error || kind == "run" || kind == "end" {
        identity.test = identity.test.take().or_else(|| Some((NameSource::Tool, field("test")?)));
        identity.seed = identity.seed.take().or_else(|| Some((NameSource::Tool, field("seed")?)));
    }
    if kind == "run" {
        identity.settings.set_own(record);
    }
    Hits::in_record(record).iter().for_each(|hits| evidence.note_excused(hits));
    let verdict = if kind == "end" { record.text("verdict").to_ascii_lowercase() } else { String::new() };
    if verdict.starts_with("fail") && !evidence.waived.is_empty() {
        // The waived errors explain the verdict, but may have stopped the run early. Only its log can tell.
        return;
    }
    match &*kind {
        "run" => evidence.end = RunEnd::Missing,
        "end" if matches!(&*verdict, "pass" | "passed" | "fail" | "failed") => evidence.end = RunEnd::Reached,
        "end" if verdict == "incomplete" => evidence.end = RunEnd::Premature,
        "end" => evidence.end = RunEnd::Unconcluded,
        _ => {}
    }
    if !is_error && !verdict.starts_with("fail") {
        return;
    }
    let role = match is_error {
        true if names_assertion(&record.text("id")) => MessageRole::Assertion,
        true => MessageRole::Report,
        false => MessageRole::Trailer,
    };
    let mut error = FirstError::of_line(&evidence.path, line, role, b"the run ended with verdict fail");
    (error.stamp, error.offset) = (record.time().map(Stamp::Absolute), record.offset);
    let order = |error: &FirstError| {
        (error.rank(), error.stamp.is_none(), error.stamp.map(|at| at.resolve(Timescale::NANOSECOND)))
    };
    if evidence.failure.as_ref().is_none_or(|known| order(&error) < order(known)) {
        (error.sev, error.id, error.comp, error.time) = (sev, field("id"), field("comp"), field("ts"));
        (error.msg, error.source) =
            (if is_error { message_text(&record.bytes("msg")) } else { error.msg }, record.source());
        decision.iter().for_each(|decision| decision.amend(&mut error));
        evidence.failure = Some(Box::new(error));
    }
}
