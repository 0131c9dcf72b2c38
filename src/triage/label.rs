//! The Level 1 label, `id|comp|template`: a failure with whatever changes from seed to seed masked out.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::evidence::FirstError;
use crate::log;

const INDEX: (&str, &str) = (r"\[\d+\]", "[*]");
/// In the order that they are applied. Single digits stay, since they are mostly lanes and states.
const MASKS: [(&str, &str); 6] = [
    (r"@\s*\d+\s*[pnuf]?s\b", "@<T>"),
    (r"\b(seed|ntb_random_seed)\s*[=:]\s*\d+", "$1=<SEED>"),
    (r"(?:0x|'h)[0-9a-fA-F_]{4,}", "<HEX>"),
    (r"\b(id|tag|seq_id|txn)\s*[=:]\s*\d+", "$1=<ID>"),
    INDEX,
    (r"\b\d{2,}\b", "<N>"),
];

type Mask = (Regex, &'static str);

fn compile((pattern, replacement): (&str, &'static str)) -> Mask {
    (log::pattern(pattern), replacement)
}

fn masked(text: &str, masks: &[Mask]) -> String {
    let mut text = text.as_bytes().to_owned();
    for (pattern, replacement) in masks {
        if let Cow::Owned(changed) = pattern.replace_all(&text, replacement.as_bytes()) {
            text = changed;
        }
    }
    log::text(&text)
}

/// A message with its times, seeds, data and counters masked.
pub fn template(message: &str) -> String {
    static COMPILED: LazyLock<[Mask; 6]> = LazyLock::new(|| MASKS.map(compile));
    masked(message, &*COMPILED).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn of_error(error: &FirstError) -> String {
    static INDICES: LazyLock<[Mask; 1]> = LazyLock::new(|| [compile(INDEX)]);
    let comp = masked(error.comp.as_deref().unwrap_or_default(), &*INDICES);
    // A text log gives one line of a long message, so a sidecar's is cut to match.
    let headline = error.msg.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or(&error.msg);
    format!("{}|{comp}|{}", error.id.as_deref().unwrap_or_default().trim(), template(headline))
}

pub fn of_shortfall(reason: &str) -> String {
    format!("INCOMPLETE||{reason}")
}

/// A label as a phrase.
pub fn title(label: &str) -> String {
    let mut parts = label.splitn(3, '|');
    let [id, comp, template] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let name = if id.is_empty() { comp.rsplit(['.', '/']).next().unwrap_or_default() } else { id };
    match id {
        "KILLED" => format!("Killed by {comp}: {template}"),
        "INCOMPLETE" => format!("Incomplete: {template}"),
        _ if name.is_empty() || template.is_empty() => format!("{name}{template}"),
        _ => format!("{name}: {template}"),
    }
}
