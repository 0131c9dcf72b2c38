//! What distinguishes two tests of the same name: their bench, their parameters and program, and their folders.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::agree;
use crate::run::Run;
use crate::run::discover::names::{self, is_among};

/// Words in a path that do not identify a test, with or without a number after them.
const PLAIN_WORDS: &str = "run runs job jobs iter iteration seed seeds s test tests regress regression nightly simulation pass passed fail failed good bad";

/// Records store this, so its fields keep their names and meanings.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bench: Option<String>,
    /// From the simulator's command line, if the log echoes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<String>,
    /// The words of the run's path below its regression, without its test, its seed, dates and job numbers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub location: Vec<String>,
}

impl Setup {
    /// Whether the two could be the same setup. A run that was given by its own path has no location.
    fn may_be(&self, other: &Setup) -> bool {
        let is_same_place = self.location.is_empty() || other.location.is_empty() || self.location == other.location;
        is_same_place && agree(&self.bench, &other.bench) && agree(&self.parameters, &other.parameters)
    }

    /// Finds this setup among another night's `candidates` for the same test. `None` if several could match.
    pub fn counterpart<'a>(&self, candidates: impl Iterator<Item = &'a Setup>) -> Option<&'a Setup> {
        let possible: Vec<&Setup> = candidates.filter(|other| self.may_be(other)).collect();
        let only = |keeps: &dyn Fn(&Setup) -> bool| {
            let mut kept = possible.iter().filter(|other| keeps(other));
            kept.next().copied().filter(|first| kept.all(|other| other == first))
        };
        only(&|other| other == self)
            .or_else(|| only(&|other| other.location == self.location))
            .or_else(|| only(&|_| true))
    }
}

impl Run {
    pub fn setup(&self) -> &Setup {
        static NONE: Setup = Setup { bench: None, parameters: None, location: Vec::new() };
        self.setup.as_deref().unwrap_or(&NONE)
    }

    /// The distinguishing words of each folder in `path`, which is this run's path or the end of it.
    pub(in crate::run) fn location_in(&self, path: &Path) -> Vec<String> {
        let (mut location, mut is_above_test) = (Vec::new(), true);
        for part in path.iter().map(|part| part.to_string_lossy()) {
            let name = match names::kind_of(&part).map(|_| names::stem(&part)) {
                Some(stem) if names::is_default_name(stem) => continue,
                stem => stem.unwrap_or(&part),
            };
            let known = [&self.test, &self.seed].into_iter().flatten().filter(|known| !known.is_empty());
            let rest = known.fold(name.to_owned(), |name, known| without_word(&name, known));
            is_above_test &= rest == name;
            // A number below the test's folder counts its runs, and a number above it is a parameter.
            let is_parameter = is_above_test && name.len() <= 4 && name.parse::<u16>().is_ok();
            location.extend(
                Some(if is_parameter { rest } else { distinguishing_words(&rest) }).filter(|words| !words.is_empty()),
            );
        }
        location
    }
}

/// Removes the first occurrence of `word` that is not part of a longer word or number.
fn without_word(name: &str, word: &str) -> String {
    let joins = |a: Option<char>, b: Option<char>| {
        a.zip(b)
            .is_some_and(|(a, b)| a.is_ascii_digit() && b.is_ascii_digit() || a.is_alphabetic() && b.is_alphabetic())
    };
    let stands_alone = |&(at, _): &(usize, &str)| {
        !joins(name[..at].chars().next_back(), word.chars().next())
            && !joins(word.chars().next_back(), name[at + word.len()..].chars().next())
    };
    name.match_indices(word)
        .find(stands_alone)
        .map_or_else(|| name.to_owned(), |(at, _)| format!("{} {}", &name[..at], &name[at + word.len()..]))
}

fn distinguishing_words(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let digits = |word: &str| word.bytes().filter(u8::is_ascii_digit).count();
    let is_number = |word: &str| digits(word) == word.len();
    let is_telling = |word: &str| {
        let name = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
        let is_hash = word.len() >= 7 && digits(word) > 0 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_plain =
            is_among(PLAIN_WORDS, &name) || names::is_subfolder_of_a_run(&name) || names::is_for_reports(&name);
        !name.is_empty() && !is_plain && !is_hash && digits(word) < 6
    };
    // In `depth_1024` the number is a parameter, but not in `job_8` or in a date.
    let has_date = words.iter().any(|word| is_number(word) && word.len() >= 6)
        || words.windows(3).any(|three| three.iter().all(|word| is_number(word)));
    let is_parameter = |at: usize| at > 0 && !has_date && is_number(words[at]) && is_telling(words[at - 1]);
    (0..words.len())
        .filter(|&at| is_telling(words[at]) || is_parameter(at))
        .map(|at| words[at])
        .collect::<Vec<_>>()
        .join("_")
}

/// Records each run's location below the root that it was found under. Only comparisons between nights need it.
pub fn locate(runs: &mut [Run], roots: &[PathBuf]) {
    // Paths named one by one, and records from elsewhere, are located below the folder that they share.
    let mut shared = runs.first().map(|run| run.path.clone()).unwrap_or_default();
    for run in runs.iter() {
        while !run.path.starts_with(&shared) && shared.pop() {}
    }
    runs.par_iter_mut().with_min_len(64).for_each(|run| {
        let below_root = match roots {
            [root] => run.path.strip_prefix(root).ok(),
            _ => None,
        };
        let location = run.location_in(below_root.or(run.path.strip_prefix(&shared).ok()).unwrap_or(&run.path));
        if location != run.setup().location {
            run.setup = Some(Arc::new(Setup { location, ..run.setup().clone() }));
        }
    });
}
