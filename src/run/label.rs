//! The Level 1 label, `id|comp|template`, which masks whatever changes from seed to seed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::fingerprint::{LibraryRoots, cut_at_library, headline};
use crate::log;

const INDEX: (&str, &str) = (r"\[\d+\]", "[*]");
/// The masks apply in this order. Single digits are kept, because they are mostly lanes and states.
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

pub fn of(id: &str, comp: &str, message: &str, library_roots: &LibraryRoots) -> String {
    static INDICES: LazyLock<[Mask; 1]> = LazyLock::new(|| [compile(INDEX)]);
    // A text log gives one line of a long message, so a sidecar's is cut to match.
    format!("{id}|{}|{}", masked(cut_at_library(comp, library_roots), &*INDICES), template(headline(message)))
}
