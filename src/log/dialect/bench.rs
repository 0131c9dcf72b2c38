//! What plain benches print with `$display`: verdicts, failed checks and times.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Dialect, pattern};
use crate::log::bytes::Bytes;
use crate::log::message::{Claim, Line, Mark, Message, Role, Severity};

pub const DIALECT: Dialect = Dialect {
    initials: "",
    clues: &[
        "PASS", "FAIL", "assed", "ailed", "ERROR", "FATAL", "rror", "MISMATCH", "TIME", "imeout", "imed out", "SUCCESS",
    ],
    read,
};

/// What a verdict is about, such as `test`, `all 12 tests`, `uart testbench` or `test dma_copy`.
const SUBJECT: &str = r"(?i:(?:\w+ ){0,2}(?:test(?:s|[ _]?cases?|bench)?|simulation|regression|verification|tb|checks)(?:[ :]+[\w.#'\x22]+)??(?: (?:has|have|status|result))?|(?:final |overall )?(?:result|status|verdict)|\w+_(?:test|tb)|(?:test|tb)_\w+)[ :=_.>\-\[]+";

static FAILED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^{SUBJECT}(?i:fail(?:ed)?)\b")));
static PASSED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^{SUBJECT}(?i:pass(?:ed)?|success)\b")));
static TIMED_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:TIMEOUT|(?i:(?:test|simulation|testbench|watchdog) (?:timeout|timed out)))(?:\W*$|!|: [a-zA-Z]| (?:at|after|reached|waiting) )",
    )
});
/// `Errors: 3`, `26 passed, 1 failed` or `finished with 3 errors`.
static COUNTS_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    let labelled = r"^(?:total )?(?:errors|error count|failed|failures)\s*[:=]\s*[1-9]\d*\W*$";
    let beside_passes =
        r"\d+ (?:\w+ )?passed[ ,;/|]+[1-9]\d* (?:\w+ )?failed|passed\s*[:=]\s*\d+[ ,;/|]+failed\s*[:=]\s*[1-9]";
    let ended = r"^(?:\w+ ){0,2}(?:done|finished|completed?|ended)(?: with|,) [1-9]\d* errors?\b";
    pattern(&format!("(?i){labelled}|{beside_passes}|{ended}"))
});
/// What follows "failed" or "passed" in a count.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(?:[ _](?:count|cnt|tests?|cases?|checks?|rate|\w+s))?\s*[:=]?\s*(\d+)(?:\.0+)?(?:\W*$|\s*[,/(|%;]| {2}| (?:out )?of | (?:pass|fail|total|skip))",
    )
});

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
    let is_number = !number.is_empty() && number.iter().all(|byte| byte.is_ascii_digit() || b".,-+e%".contains(byte));
    let is_alone = rest.word().1.is_empty() && (rest.len() <= 3 || number.has("."));
    (is_number && number.iter().any(u8::is_ascii_digit) && (is_alone || number.until(",") == b"0"))
        || text.eq_ignore_ascii_case(b"none")
}

/// Without the stars, rules and symbols around it.
fn undecorated(text: &[u8]) -> &[u8] {
    let is_plain = |byte: &u8| byte.is_ascii() && !b" \t*=#-!<>~+|.".contains(byte);
    let start = text.iter().position(is_plain).unwrap_or(text.len());
    &text[start..text.iter().rposition(is_plain).map_or(start, |last| last + 1)]
}

/// The verdict in a sentence such as `** TEST PASSED **`, whether a bench displays it or a message holds it.
pub fn verdict_in(text: &[u8]) -> Option<Mark<'static>> {
    let text = undecorated(text);
    let holds = |words: [&str; 3]| text.has_any(&words);
    if holds(["FAIL", "fail", "Fail"])
        && let Some(found) = FAILED.find(text)
    {
        let rest = &text[found.end()..];
        let none = text.starts_any(&["0 ", "No ", "no ", "NO "]) || count_in(rest) == Some(0);
        if !none && !rest.to_ascii_lowercase().has("as expected") {
            let says_why = rest.starts_any(&[":", " -"]) && count_in(rest).is_none();
            return Some(if says_why { Mark::CheckFailed } else { Mark::Failed });
        }
    }
    let found = (holds(["PASS", "pass", "Pass"]) || text.has("SUCCESS")).then(|| PASSED.find(text))??;
    let (subject, rest) = (&text[..found.end()].to_ascii_lowercase(), &text[found.end()..]);
    let is_numbered = subject.iter().any(u8::is_ascii_digit) && !subject.has("_");
    if subject.starts_any(&["0 ", "no ", "not ", "some "]) || subject.has(" not ") || count_in(rest).is_some() {
        None
    } else if subject.starts("all ") {
        Some(Mark::Passed(Claim::Whole))
    } else if is_numbered || rest.starts(":") {
        Some(Mark::Passed(Claim::OneCheck))
    } else {
        let is_bare = subject.word().1.word().1.is_empty() && (rest.is_empty() || rest.ends_with(b"CHECKS"));
        Some(Mark::Passed(if is_bare { Claim::Whole } else { Claim::Perhaps }))
    }
}

fn count_in(rest: &[u8]) -> Option<u64> {
    if rest.is_empty() { None } else { COUNT.captures(rest)?.get(1)?.as_bytes().count() }
}

fn read(line: &[u8]) -> Option<Line<'_>> {
    let (time, rest) = leading_time(line).unwrap_or((b"", line));
    let text = undecorated(rest);
    // A tag such as `[TB]` or `tb:` may come first.
    let tagged =
        text.after("[").and_then(|rest| rest.cut("]")).or_else(|| text.cut(": ").filter(|tag| !tag.0.has(" ")));
    statement(time, text).or_else(|| statement(time, undecorated(tagged?.1)))
}

fn statement<'a>(time: &'a [u8], text: &'a [u8]) -> Option<Line<'a>> {
    let bare = text.after("[").unwrap_or(text);
    let (word, rest) =
        bare.split_at(bare.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count());
    let detail = undecorated(rest.after("]").or_else(|| rest.trim_ascii_start().after(":")).unwrap_or(rest));
    let announces = rest.starts_any(&[":", "]", " :", " @", "@", " at ", " - "]);
    match word {
        b"ERROR" | b"FATAL" if announces && !is_figure(detail) => {
            Message { time, ..Message::new(Severity::named(word)?, Role::Prose, detail) }.into()
        }
        b"MISMATCH" if announces && !is_figure(detail) => Mark::CheckFailed.into(),
        b"FAIL" | b"FAILED" => match count_in(rest) {
            Some(0) => None,
            None if detail.starts("PASS") => None,
            None if !detail.is_empty() => Mark::CheckFailed.into(),
            _ => Mark::Failed.into(),
        },
        _ if text.iter().any(u8::is_ascii_digit) && COUNTS_FAILURES.is_match(text) => Mark::Failed.into(),
        b"PASS" | b"PASSED" if count_in(rest).is_none() && !detail.starts("FAIL") => {
            let names_the_run = detail.to_ascii_lowercase().has_any(&["test", "all ", "seed", "tb_", "_tb"]);
            let is_check = announces && !detail.is_empty() && !names_the_run;
            Mark::Passed(if is_check { Claim::OneCheck } else { Claim::Perhaps }).into()
        }
        _ if text.has_any(&["OUT", "out"]) && TIMED_OUT.is_match(text) => Mark::CheckFailed.into(),
        _ => verdict_in(text).map(Line::Mark),
    }
}
