//! What tells two tests of one name apart: their bench, their parameters and program, and where their runs lie.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::agree;
use crate::run::Run;
use crate::run::discover::names;

/// Words in a path that say nothing about which test it is, with any number after them.
const PLAIN_WORDS: [&str; 20] = [
    "run",
    "runs",
    "job",
    "jobs",
    "iter",
    "iteration",
    "seed",
    "seeds",
    "s",
    "test",
    "tests",
    "regress",
    "regression",
    "nightly",
    "pass",
    "passed",
    "fail",
    "failed",
    "good",
    "bad",
];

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
    /// Whether nothing shows the two to differ. One regression may have been named from further up than the other.
    fn may_be(&self, other: &Setup) -> bool {
        let is_same_place = self.location.ends_with(&other.location) || other.location.ends_with(&self.location);
        is_same_place && agree(&self.bench, &other.bench) && agree(&self.parameters, &other.parameters)
    }

    /// Which of another night's `candidates`, for a test of the same name, is this one. `None` if several could be.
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

    /// The telling words in `path`, which is all or the end of this run's.
    pub(in crate::run) fn location_in(&self, path: &Path) -> Vec<String> {
        let mut location = Vec::new();
        for part in path.iter().map(|part| part.to_string_lossy()) {
            let mut part =
                if names::kind_of(&part).is_some() { names::stem(&part).to_owned() } else { part.into_owned() };
            for known in [&self.test, &self.seed].into_iter().flatten().filter(|known| !known.is_empty()) {
                part = part.replacen(known.as_str(), " ", 1);
            }
            let words: Vec<&str> = part.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let digits = |word: &str| word.bytes().filter(u8::is_ascii_digit).count();
            let is_telling = |word: &str| {
                let name = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
                let is_hash = word.len() >= 7 && digits(word) > 0 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
                let is_plain = PLAIN_WORDS.contains(&&*name)
                    || names::is_part(&name)
                    || names::is_for_reports(&name)
                    || names::is_generic(&name);
                !name.is_empty() && !is_plain && !is_hash && digits(word) < 6
            };
            // In `width_8` the number is a parameter, but not in `job_8` or in a date.
            let has_date = words.iter().any(|word| word.len() >= 4 && digits(word) == word.len());
            let is_parameter =
                |at: usize| at > 0 && !has_date && digits(words[at]) == words[at].len() && is_telling(words[at - 1]);
            location.extend(
                (0..words.len()).filter(|&at| is_telling(words[at]) || is_parameter(at)).map(|at| words[at].to_owned()),
            );
        }
        location
    }
}

/// Notes where each run lies below the one of `roots` that it was found under. Only comparing nights needs that.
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
