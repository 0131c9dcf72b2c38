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

/// The verdict in a sentence such as `** TEST PASSED **`, whether a bench displays it or a message holds it.
pub fn verdict_in(text: &[u8]) -> Option<Mark<'static>> {
    let text = undecorated(text);
    let failed = || text.has_any(&["FAIL", "fail", "Fail"]).then(|| sentence(&FAILED, text))?;
    let passed = || text.has_any(&["PASS", "pass", "Pass", "SUCCESS"]).then(|| sentence(&PASSED, text))?;
    if let Some((_, rest)) = failed() {
        return match count_in(rest) {
            Some(0) => None,
            None if rest.to_ascii_lowercase().has("as expected") => None,
            None if rest.starts_any(&[":", " -"]) => Some(Mark::CheckFailed),
            _ => Some(Mark::Failed),
        };
    }
    let (subject, rest) = passed().filter(|(subject, rest)| !subject.starts("some ") && count_in(rest).is_none())?;
    let is_named = subject.has("_") && !subject.starts("test_passed");
    let is_bare = subject.word().1.word().1.is_empty() && (rest.is_empty() || rest.ends_with(b"CHECKS"));
    Some(Mark::Passed(match () {
        () if subject.starts("all ") => Claim::Whole,
        () if rest.starts(":") || !is_named && subject.iter().any(u8::is_ascii_digit) => Claim::OneCheck,
        () if is_bare && !is_named => Claim::Whole,
        () => Claim::Perhaps,
    }))
}

/// What `pattern` matches, in lower case, and the rest; `None` if it is denied or is part of another phrase.
fn sentence<'a>(pattern: &Regex, text: &'a [u8]) -> Option<(Vec<u8>, &'a [u8])> {
    let (matched, rest) = text.split_at(pattern.find(text)?.end());
    let subject = matched.to_ascii_lowercase();
    let denies =
        |word: &[u8]| matches!(word, b"no" | b"not") || word == b"0" && !subject.has_any(&["test 0", "case 0"]);
    // As in "Test 4: failed login" or "test pass through".
    let links = ["with", "at", "after", "due", "because", "on", "in", "for", "as", "successfully", "seed", "test"];
    let next = rest.word().0.until("=").to_ascii_lowercase();
    let qualifies_a_noun = !matched.ends_with(b"ED")
        && rest.starts(" ")
        && next.first().is_some_and(u8::is_ascii_alphabetic)
        && !links.iter().any(|link| next == link.as_bytes());
    (!qualifies_a_noun && !subject.split(u8::is_ascii_whitespace).any(denies)).then_some((subject, rest))
}

fn count_in(rest: &[u8]) -> Option<u64> {
    if rest.is_empty() { None } else { COUNT.captures(rest)?.get(1)?.as_bytes().count() }
}

fn read(line: &[u8]) -> Option<Line<'_>> {
    let (time, rest) = leading_time(line).unwrap_or((b"", line));
    // `$display($time, ...)` pads a bare number, and a gap sets it off.
    let bare = rest.time().filter(|(_, rest)| time.is_empty() && rest.starts_any(&["\t", "  ", ":", " *"]));
    let (time, rest) = bare.map_or((time, rest), |(time, rest)| (time, rest.after(":").unwrap_or(rest)));
    let text = undecorated(rest);
    // A tag such as `[TB]` or `tb:` may come first.
    let tagged =
        text.after("[").and_then(|rest| rest.cut("]")).or_else(|| text.cut(": ").filter(|tag| !tag.0.has(" ")));
    statement(time, text).or_else(|| statement(time, undecorated(tagged?.1)))
}

/// The time in what follows a severity: `@ 120 ns: text` or `at time 120 text`. A bare number after a plain `at` is as
/// likely an address.
fn announced_time(rest: &[u8]) -> Option<&[u8]> {
    let rest = rest.after("]").unwrap_or(rest).trim_ascii_start();
    let named = rest.after("@").or_else(|| rest.after("at time "));
    let (time, after) = named.or_else(|| rest.after("at "))?.trim_ascii_start().time()?;
    (after.starts_any(&[":", " "]) && (named.is_some() || time.ends_with(b"s"))).then_some(time)
}

fn statement<'a>(time: &'a [u8], text: &'a [u8]) -> Option<Line<'a>> {
    let bare = text.after("[").unwrap_or(text);
    let (word, rest) =
        bare.split_at(bare.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count());
    let detail = undecorated(rest.after("]").or_else(|| rest.trim_ascii_start().after(":")).unwrap_or(rest));
    let announces = rest.starts_any(&[":", "]", " :", " @", "@", " at ", " - "]);
    match word {
        b"ERROR" | b"FATAL" if announces && !is_figure(detail) => {
            let time = if time.is_empty() { announced_time(rest).unwrap_or_default() } else { time };
            Message { time, ..Message::new(Severity::named(word)?, Role::Prose, detail) }.into()
        }
        b"MISMATCH" if announces && !is_figure(detail) => Mark::CheckFailed.into(),
        b"FAIL" | b"FAILED" => match count_in(rest) {
            Some(0) => None,
            None if detail.starts_any(&["PASS", "SAFE"]) => None,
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
