//! Recognises a watchdog's message, and finds what was blocked.

use std::fmt;

use super::operands::Operands;
use super::tokens::{Token, TokenClass, has_part, tokens};
use super::wording::without_numbers;
use super::{FailureKind, Symptom, headline};

const WATCHDOG_NAMES: &[&str] =
    &["watchdog", "wdog", "timeout", "hang", "hung", "deadlock", "livelock", "heartbeat", "hbfail", "tmo"];
const WATCHDOG_PHRASES: &[&str] = &[
    "timed out",
    "gave up",
    "time out",
    "time-out",
    "no progress",
    "no forward progress",
    "no activity",
    "ran too long",
];
/// What follows `waiting for`, `blocked in` and the like is what was blocked.
const WAITS: &[&str] = &["waiting", "waits", "wait", "awaiting", "blocked", "stuck", "stalled", "hung", "hang"];
/// Words that any watchdog message may have, which say nothing about what was blocked.
const BOILERPLATE: &[&str] = &[
    "after",
    "an",
    "and",
    "are",
    "at",
    "been",
    "by",
    "clk",
    "clks",
    "clock",
    "clocks",
    "cyc",
    "cycle",
    "cycles",
    "default",
    "detected",
    "error",
    "exceeded",
    "expired",
    "explicit",
    "fail",
    "failed",
    "fatal",
    "fired",
    "for",
    "forward",
    "fs",
    "gave",
    "global",
    "up",
    "has",
    "hit",
    "in",
    "indicating",
    "is",
    "issue",
    "last",
    "limit",
    "long",
    "max",
    "maximum",
    "ms",
    "no",
    "not",
    "nothing",
    "ns",
    "occurred",
    "of",
    "on",
    "out",
    "phase",
    "probable",
    "progress",
    "ps",
    "ran",
    "reached",
    "seed",
    "sim",
    "simulation",
    "since",
    "still",
    "tb",
    "test",
    "testbench",
    "the",
    "time",
    "timed",
    "to",
    "too",
    "triggered",
    "us",
    "was",
    "while",
    "with",
    "within",
    "without",
    "activity",
];
const STATES: &[&str] = &["state", "st", "fsm"];
const MOST_WORDS: usize = 4;

/// What a hang was blocked on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Blocked {
    /// Whether the `words` are the states that the design is stuck in.
    pub is_state: bool,
    /// There is at least one.
    pub words: Vec<String>,
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_state { "state " } else { "" }, self.words.join(" "))
    }
}

fn names_watchdog(name: &str) -> bool {
    has_part(name, WATCHDOG_NAMES)
}

/// `line` is the headline in lower case. A check of a timeout register, or a property with such a name, is not a hang.
pub fn is_hang(symptom: &Symptom, line: &str, operands: &Operands) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let says_so = words.any(|word| WATCHDOG_NAMES.contains(&word) || word == "simtimeouterror")
        || WATCHDOG_PHRASES.iter().any(|phrase| line.contains(phrase));
    let reporter = symptom.comp.rsplit('.').next().unwrap_or_default();
    let is_named_so = symptom.kind == FailureKind::Check && (names_watchdog(symptom.id) || names_watchdog(reporter));
    let compares_data = operands.pair.is_some() && !operands.is_quantity;
    (says_so && is_named_so) || (says_so || is_named_so) && !(compares_data && line.contains("exp"))
}

pub fn is_sequence_name(word: &str) -> bool {
    ["_seq", "_vseq", "_sequence"].iter().any(|ending| word.len() > ending.len() && word.ends_with(ending))
}

/// Returns the first that is known of: the blocked sequence, the state that the design is stuck in, what the message
/// says was awaited, the message's other words, and the last sequence that ran.
pub fn blocked(symptom: &Symptom) -> Option<Blocked> {
    let on_sequence = |name| Blocked { is_state: false, words: vec![without_numbers(name).into_owned()] };
    let tokens = tokens(symptom.text);
    let named = tokens.iter().map(|token| token.text).find(|word| is_sequence_name(word));
    if let Some(sequence) = symptom.sequence.or(named) {
        return Some(on_sequence(sequence));
    }
    let states = tokens.windows(3).filter_map(|three| match three {
        [key, mark, name] if key.has_part(STATES) && mark.is_any(&["=", ":"]) && name.class == TokenClass::Word => {
            Some(name.text)
        }
        [before, key, name] if before.is_any(&["in"]) && key.is_any(&["state"]) && name.class == TokenClass::Word => {
            Some(name.text)
        }
        _ => None,
    });
    let states: Vec<_> = states.take(MOST_WORDS).map(str::to_owned).collect();
    if !states.is_empty() {
        return Some(Blocked { is_state: true, words: states });
    }
    let tells = |token: &&Token| {
        let is_stock = token.is_any(BOILERPLATE) || token.is_any(WAITS) || names_watchdog(token.text);
        token.class == TokenClass::Word && token.text.len() > 1 && !is_stock && symptom.test != Some(token.text)
    };
    let phrase = |tokens: &[Token]| {
        let words: Vec<_> =
            tokens.iter().filter(tells).take(MOST_WORDS).map(|word| without_numbers(word.text).into_owned()).collect();
        (!words.is_empty()).then_some(Blocked { is_state: false, words })
    };
    let awaited = tokens.iter().position(|token| token.is_any(WAITS)).and_then(|at| {
        let clause = tokens[at + 1..].split(|token| token.is_any(&[",", ";", "(", "after", "since"])).next()?;
        phrase(clause)
    });
    let first_line = super::tokens(headline(symptom.text));
    awaited.or_else(|| phrase(&first_line)).or_else(|| symptom.last_sequence.map(on_sequence))
}
