//! Rates how well the words of a message name a signal.

use std::sync::LazyLock;

use regex::Regex;

use crate::fingerprint::{PrintedFacts, Symptom, name_parts};
use crate::wave::{dotted_path, path_ends_with, split_path};

/// A fit of at least this means that the message has the signal's own name.
pub const NAMED: f32 = 6.0;
/// A fit of at least this is by a name that cannot be an English word.
pub const BY_IDENTIFIER: f32 = 8.5;
/// A fit of at least this means that one of the message's main words is in the name.
pub const HINTED: f32 = 2.0;
/// How much a word counts that only labels another value, such as the address of wrong data.
const ASIDE: f32 = 0.3;
const MOST_WORDS: usize = 64;

/// Words that a message has whatever it is about, and that some design also has as a name.
const PLAIN_ENGLISH: &str = "a act actual after an and are assert assertion at bad be before bit bits but by check \
    checker chk cycle cycles env err error errors exp expect expected fail failed failure fatal for from got has if in \
    is last mismatch model no not of on or out sb scoreboard should still test the time timeout to top uvm value was \
    watchdog when while with wrong";
/// Words that stand for each other in names. Plain abbreviations, such as `addr` and `cnt`, need no entry.
const SYNONYMS: [&str; 10] = [
    "write wrote written store wr",
    "read load rd",
    "instruction opcode insn instr",
    "strobe strb mask wmask byteenable",
    "retire retired commit committed rvfi",
    "data payload byte word dat dout",
    "response reply resp rsp",
    "interrupt irq intr",
    "level fill occupancy count cnt",
    "done finish finished complete completed completion",
];

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let one = r"[A-Za-z_][[:word:]$]*(?:\[[0-9]+(?::[0-9]+)?\])*";
    Regex::new(&format!(r"(?:^|[^[:word:]'$])({one}(?:[./]{one})*)")).expect("a valid pattern")
});

/// Every word and dotted path, with its indices.
pub fn names_in(text: &str) -> Vec<String> {
    NAME.captures_iter(text).map(|found| dotted_path(&found[1])).collect()
}

pub struct Wording {
    pub facts: PrintedFacts,
    /// What may be a signal's name, and how much it counts.
    names: Vec<(String, f32)>,
    /// The parts of those names, and of the id and the component, in lower case.
    words: Vec<(String, f32)>,
    /// All parts of the text's words, in lower case.
    said: Vec<String>,
}

impl Wording {
    /// `check` is the source text of the check that failed, if it is known.
    pub fn of(message: &Symptom, check: &str) -> Wording {
        let facts = PrintedFacts::of(message);
        let is_subject = |name: &str| facts.pairs.iter().any(|pair| pair.subject.as_deref() == Some(name));
        let is_aside =
            |name: &str| !is_subject(name) && facts.values.iter().any(|value| value.label == split_path(name).1);
        let weighed = names_in(message.text).into_iter().take(MOST_WORDS).enumerate().map(|(position, name)| {
            let weight = if is_aside(&name) { ASIDE } else { 1.0 - 0.01 * position.min(10) as f32 };
            (name.trim_end_matches(".value").to_owned(), weight)
        });
        let mut names: Vec<_> = weighed.collect();
        // `Error at 20 ns` does not name a port `error`, as `error is 1` and `error mismatch` do.
        if let [(first, _), (second, _), ..] = names.as_slice()
            && is_among(&first.to_lowercase(), "error err fail fatal timeout")
            && !is_among(second, "is was mismatch flag output should expected exp")
        {
            names.remove(0);
        }
        let said = names.iter().flat_map(|(name, _)| name.split(['_', '.']).map(str::to_lowercase));
        let said = said.chain(name_parts(message.id).map(str::to_lowercase)).collect();
        let lower_parts = |name: &str| name_parts(name).map(str::to_lowercase).collect::<Vec<_>>();
        let reporter = message.comp.rsplit('.').take(3).map(|name| (name, 0.35));
        let sources =
            names.iter().map(|(name, weight)| (name.as_str(), *weight)).chain([(message.id, 0.6)]).chain(reporter);
        let mut words: Vec<_> =
            sources.flat_map(|(name, weight)| lower_parts(name).into_iter().map(move |word| (word, weight))).collect();
        words.retain(|(word, _)| !is_plain_english(word));
        let in_check = names_in(check).into_iter().take(MOST_WORDS).filter(|name| !is_aside(name));
        names.extend(in_check.map(|name| (name.trim_end_matches(".value").to_owned(), 0.7)));
        Wording { names, words, said, facts }
    }

    /// Whether the message has one of these words, which are in lower case with spaces between them.
    pub fn says(&self, words: &str) -> bool {
        self.said.iter().any(|word| is_among(word, words))
    }

    pub fn is_about_a_write(&self) -> bool {
        self.says(SYNONYMS[0])
    }

    /// The indices and fields that follow `leaf` wherever the message names it, such as `[7:4]` or `.tag`.
    pub fn selects_of<'a>(&'a self, leaf: &'a str) -> impl Iterator<Item = &'a str> {
        self.names.iter().filter_map(move |(name, _)| {
            let (start, _) = name.match_indices(leaf).find(|(at, _)| *at == 0 || name[..*at].ends_with('.'))?;
            Some(&name[start + leaf.len()..]).filter(|selects| selects.starts_with(['[', '.']))
        })
    }

    /// Whether [`Wording::exact_fit`] can be above 0 for a signal with this last name.
    pub fn has_leaf(&self, leaf: &str) -> bool {
        self.names.iter().any(|(name, _)| split_path(name).1.eq_ignore_ascii_case(leaf))
    }

    /// How surely the message names the signal with this path. An English word is seldom meant as an inner signal.
    pub fn exact_fit(&self, path: &str, is_port: bool) -> f32 {
        let leaf = split_path(path).1;
        let fit = |(name, weight): &(String, f32)| {
            let (scopes, last) = split_path(name);
            let strength = match last {
                _ if !last.eq_ignore_ascii_case(leaf) => 0.0,
                _ if !scopes.is_empty() && path_ends_with(split_path(path).0, scopes) => 12.0,
                _ if last.contains(|c: char| c == '_' || c.is_ascii_digit()) => 10.0,
                _ if is_plain_english(&last.to_lowercase()) => 7.0 * f32::from(is_port),
                _ if is_port => 9.0,
                _ => 7.0,
            };
            (strength - 0.5 * f32::from(last != leaf)) * weight
        };
        self.names.iter().map(fit).fold(0.0, f32::max)
    }

    /// How much of a name the message's words cover, as `data` does in `mem_wdata`. It is below [`NAMED`].
    pub fn loose_fit(&self, leaf: &str) -> f32 {
        let own = telling_parts(leaf);
        let direction = match (self.is_about_a_write(), self.says(SYNONYMS[1])) {
            (true, false) => 'w',
            (false, true) => 'r',
            _ => ' ',
        };
        let (mut sum, mut covered) = (0.0, 0.0);
        for part in &own {
            let akin = self.words.iter().filter(|(word, _)| is_akin(part, word));
            let weight = akin.map(|(_, weight)| *weight).fold(0.0, f32::max);
            let is_directed =
                part.strip_prefix(direction).is_some_and(|rest| is_among(rest, "data dat addr strb mask"));
            sum += weight + 0.3 * f32::from(is_directed);
            covered += f32::from(weight > 0.0);
        }
        sum.min(1.45) * (2.5 + 1.5 * covered / own.len().max(1) as f32)
    }
}

/// Whether a word that labels a value could stand for this signal.
pub fn label_fits(label: &str, leaf: &str) -> bool {
    let own = telling_parts(leaf);
    let words = telling_parts(label);
    !words.is_empty() && words.iter().all(|word| own.iter().any(|part| is_akin(part, word)))
}

/// Whether a part of the name is one of these words.
pub fn has_word(leaf: &str, words: &str) -> bool {
    telling_parts(leaf).iter().any(|part| is_among(part, words))
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

fn is_plain_english(word: &str) -> bool {
    is_among(word, PLAIN_ENGLISH)
}

fn telling_parts(name: &str) -> Vec<String> {
    let parts: Vec<_> = name_parts(name).map(str::to_lowercase).collect();
    let telling: Vec<_> = parts.iter().filter(|part| !is_among(part, "i o q io")).cloned().collect();
    if telling.is_empty() { parts } else { telling }
}

/// Whether a part of a signal's name stands for a word: `wstrb` for `strobe`, or `trap` for `trapped`.
fn is_akin(part: &str, word: &str) -> bool {
    let is_same = |part: &str| {
        let is_contraction = || {
            let mut letters = word.chars();
            part.get(..1) == word.get(..1)
                && !part[1..].contains(['a', 'e', 'i', 'o', 'u'])
                && word.len() <= part.len() + 3
                && part.chars().all(|own| letters.any(|letter| letter == own))
        };
        part == word
            || part.len() >= 3 && word.len() >= 3 && part.is_ascii() && (word.starts_with(part) || is_contraction())
            || word.len() >= 4 && (part.starts_with(word) || part.len() == word.len() + 2 && part.ends_with(word))
            || SYNONYMS.iter().any(|group| is_among(part, group) && is_among(word, group))
    };
    // Bus standards put the channel's letters before each name.
    let unprefixed = ["w", "r", "t", "p", "h", "b", "aw", "ar", "pw", "pr", "hw", "hr"].iter();
    is_same(part)
        || unprefixed
            .filter_map(|prefix| part.strip_prefix(prefix))
            .any(|rest| (rest.len() > 2 || rest == "id") && is_same(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loose_word_fits_the_names_that_abbreviate_it() {
        for (part, word) in [("wstrb", "strobe"), ("trap", "trapped"), ("awaddr", "address"), ("cnt", "count")] {
            assert!(is_akin(part, word), "{part}");
        }
        assert!(!is_akin("wdata", "address") && !is_akin("ready", "retired"));
        assert_eq!(names_in("8'hff at tb/dut/q[3:0]"), ["at", "tb.dut.q[3:0]"]);
    }
}
