//! Scores buckets against known causes: one bug in each bucket, and one bucket for each bug.

mod labels;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Serialize;

pub use labels::{Label, read as read_labels};

use self::labels::RunName;
use super::Triage;
use crate::config::ConfigError;
use crate::run::Run;
use crate::run::record::anchored;

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Score {
    /// The share of the failures that have their bucket's commonest bug.
    pub purity: f64,
    /// The share of the failures that are in their bug's largest bucket.
    pub inverse_purity: f64,
    /// Their harmonic mean.
    pub f_measure: f64,
    /// Labelled runs that failed, or should have.
    pub scored: usize,
    pub buckets: usize,
    pub bugs: usize,
    /// Buckets that hold several bugs, the worst first.
    pub under_split: Vec<Split>,
    /// Bugs that are in several buckets, the worst first.
    pub over_split: Vec<Split>,
    /// Runs that passed although they have a bug, or the reverse. Each counts against both figures.
    pub wrong_verdicts: Vec<String>,
    /// As `file:line: run`.
    pub unmatched_labels: Vec<String>,
    pub unlabelled_failures: Vec<String>,
}

/// A bucket with its bugs, or a bug with its buckets.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Split {
    pub name: String,
    /// How many of its runs are outside its largest part.
    pub misplaced: usize,
    /// Largest first.
    pub parts: Vec<SplitShare>,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct SplitShare {
    pub name: String,
    pub runs: usize,
}

/// Groups the pairs by their first item.
fn splits<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<Split> {
    let mut counts = BTreeMap::<_, BTreeMap<_, usize>>::new();
    pairs.for_each(|(whole, part)| *counts.entry(whole).or_default().entry(part).or_default() += 1);
    let split = |(name, parts): (&str, BTreeMap<&str, usize>)| {
        let mut parts: Vec<_> =
            parts.into_iter().map(|(name, runs)| SplitShare { name: name.to_owned(), runs }).collect();
        parts.sort_by_key(|part| Reverse(part.runs));
        Split { name: name.to_owned(), misplaced: parts[1..].iter().map(|part| part.runs).sum(), parts }
    };
    let mut splits: Vec<_> = counts.into_iter().map(split).collect();
    splits.sort_by_key(|split| Reverse(split.misplaced));
    splits
}

/// Finds the runs that each label names. All paths are relative to whichever of `bases` finds the most runs.
fn named_runs(labels: &[Label], runs: &[Run], bases: &[&Path]) -> Vec<Vec<usize>> {
    let (mut by_path, mut by_seed) = (FxHashMap::<PathBuf, usize>::default(), FxHashMap::<_, Vec<usize>>::default());
    for (at, run) in runs.iter().enumerate() {
        for path in run.logs.iter().chain(&run.sidecars).chain(&run.results).chain([&run.path]) {
            // Of the tests that share a log, its path names the first that did not pass.
            let named = by_path.entry(anchored(path)).or_insert(at);
            if runs[*named].classification.is_none() {
                *named = at;
            }
        }
        by_seed.entry((run.test.as_deref(), run.seed.as_deref())).or_default().push(at);
    }
    let find = |base: &Path, label: &Label| match &label.run {
        RunName::Path(path) if path.is_empty() => Vec::new(),
        RunName::Path(path) => by_path.get(&anchored(&base.join(path))).into_iter().copied().collect(),
        RunName::TestAndSeed(test, seed) => by_seed.get(&(Some(test), Some(seed))).cloned().unwrap_or_default(),
    };
    let readings = bases.iter().rev().map(|base| labels.iter().map(|label| find(base, label)).collect::<Vec<_>>());
    readings.max_by_key(|found| found.iter().filter(|runs| !runs.is_empty()).count()).unwrap_or_default()
}

impl Score {
    /// `labels` are from `file`, and `triage` is of `tree`.
    pub fn of(triage: &Triage, tree: &Path, labels: &[Label], file: &Path) -> Result<Score, ConfigError> {
        let invalid = |line, problem| ConfigError::Invalid { path: file.to_owned(), line, problem };
        let (above_tree, here) = (anchored(tree), Path::new("."));
        let bases = [tree, file.parent().unwrap_or(here), above_tree.parent().unwrap_or(here), here];
        // Letter case and a final full stop do not distinguish bugs. A bug keeps its first spelling.
        let (mut spellings, mut unmatched_labels) = (FxHashMap::<String, &str>::default(), Vec::new());
        let mut known: Vec<Option<(usize, Option<&str>)>> = vec![None; triage.runs.len()];
        for (label, found) in labels.iter().zip(named_runs(labels, &triage.runs, &bases)) {
            let name = match &label.run {
                RunName::Path(path) => path.clone(),
                RunName::TestAndSeed(test, seed) => format!("{test} seed {seed}"),
            };
            let bug = label
                .bug
                .as_deref()
                .map(|bug| *spellings.entry(bug.trim_end_matches(['.', '\0']).to_lowercase()).or_insert(bug));
            match found[..] {
                [] => unmatched_labels.push(format!("{}:{}: {name}", file.display(), label.line)),
                [at] => match known[at].replace((label.line, bug)) {
                    Some((line, other)) if other != bug => {
                        return Err(invalid(label.line, format!("{name} has another label on line {line}")));
                    }
                    _ => {}
                },
                _ => return Err(invalid(label.line, format!("{} runs are {name}; name them by path", found.len()))),
            }
        }
        let (mut pairs, mut wrong_verdicts, mut unlabelled_failures) = (Vec::new(), Vec::new(), Vec::new());
        for (run, label) in triage.runs.iter().zip(known) {
            let path = run.path.display();
            match (run.bucket(), label.map(|label| label.1)) {
                (Some(bucket), Some(Some(bug))) => pairs.push((bucket, bug)),
                (Some(_), Some(None)) => wrong_verdicts.push(format!("{path} is labelled a pass, but did not pass")),
                (None, Some(Some(bug))) => wrong_verdicts.push(format!("{path} is labelled {bug}, but passed")),
                (Some(_), None) => unlabelled_failures.push(path.to_string()),
                (None, _) => {}
            }
        }
        let scored = pairs.len() + wrong_verdicts.len();
        if scored == 0 {
            let problem =
                format!("no label names a failure in {}; paths start at this file's folder or there", tree.display());
            return Err(invalid(labels.first().map_or(1, |label| label.line), problem));
        }
        let (buckets, bugs) = (splits(pairs.iter().copied()), splits(pairs.iter().map(|&(bucket, bug)| (bug, bucket))));
        let share =
            |splits: &[Split]| splits.iter().map(|split| split.parts[0].runs).sum::<usize>() as f64 / scored as f64;
        let (purity, inverse_purity) = (share(&buckets), share(&bugs));
        Ok(Score {
            purity,
            inverse_purity,
            f_measure: if pairs.is_empty() { 0.0 } else { 2.0 * purity * inverse_purity / (purity + inverse_purity) },
            scored,
            buckets: buckets.len(),
            bugs: bugs.len(),
            under_split: buckets.into_iter().filter(|split| split.misplaced > 0).collect(),
            over_split: bugs.into_iter().filter(|split| split.misplaced > 0).collect(),
            wrong_verdicts,
            unmatched_labels,
            unlabelled_failures,
        })
    }
}
