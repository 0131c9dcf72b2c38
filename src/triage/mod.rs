//! Finds the runs under some paths, judges each, and groups the failures into buckets.
//!
//! `find` has `walk` go through each tree, `text` and `sidecar` reduce each file to its `evidence`, `layout` decides which
//! files make a run, `run` judges it, `place` fingerprints it under the rules, and `bucket` groups the runs that did not
//! pass. `store` keeps runs as records, `recorded` lets those stand in for logs, `history` keeps them by night, and
//! `past` compares the nights.

mod audit;
mod baseline;
mod bisect;
mod bucket;
mod clues;
mod companions;
mod ending;
mod evidence;
mod fields;
mod find;
mod growing;
mod history;
mod identity;
mod label;
mod layout;
mod listing;
mod names;
mod past;
mod place;
mod propose;
mod recorded;
mod ruling;
mod run;
pub mod score;
mod siblings;
mod sidecar;
pub mod store;
mod text;
mod walk;
mod why;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use regex::bytes::Regex;

pub use bisect::Presence;
pub use bucket::{Bucket, Status, shortened};
pub use clues::{Clues, Report};
pub use companions::run_of;
pub use evidence::FirstError;
pub use fields::{Fields, field_text};
pub use history::{History, Tonight, night_name};
pub use label::template;
pub use names::{is_wave_folder, is_wave_name};
pub use past::{Night, Past, Relapse};
pub use place::{COLUMNS, Failure, Place, SUSPECT_COLUMNS, id_of};
pub use propose::{Effect, Proposal};
pub use ruling::Warnings;
pub use run::{Run, Twin, Verdict};
pub use walk::DEEPEST_FOLDER;

use self::find::{Found, find};
use self::walk::Records;
use crate::config::ConfigError;
use crate::input::{Cancelled, Progress};
use crate::portable::time::Timescale;
use crate::rules::Rules;
use crate::waiver::Waivers;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// An earlier regression to compare with.
    pub baseline: Option<PathBuf>,
    /// A folder of earlier nights.
    pub history: Option<PathBuf>,
    pub tonight: Tonight,
    pub patterns: Patterns,
    pub rules: Arc<Rules>,
    /// The unit of bare times, which wins over what a log states.
    pub time_unit: Option<Timescale>,
}

/// The user's additions to what dvlens knows, each tried on every line of a text log.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    pub pass: Vec<Regex>,
    pub fail: Vec<Regex>,
    pub ignore: Vec<Regex>,
    pub waivers: Arc<Waivers>,
    pub warnings: Warnings,
}

impl Patterns {
    /// Each as it is written on the command line.
    pub fn as_options(&self) -> impl Iterator<Item = String> {
        let lists = [("pass", &self.pass), ("fail", &self.fail), ("ignore", &self.ignore)];
        let patterns = lists
            .into_iter()
            .flat_map(|(option, list)| list.iter().map(move |pattern| format!("--{option}={pattern}")));
        patterns.chain((self.warnings == Warnings::Fail).then(|| "--warnings-fail".to_owned()))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// In the order of the paths given, and by name under each. Those from records come last.
    pub runs: Vec<Run>,
    /// Largest first.
    pub buckets: Vec<Bucket>,
    /// Buckets that went tonight, although their tests ran. Their `runs` are empty.
    pub fixed: Vec<Bucket>,
    /// Buckets of the night before that are gone, but some of whose tests did not run.
    pub not_rerun: Vec<Bucket>,
    /// The history's other buckets, the latest first.
    pub dormant: Vec<Bucket>,
    /// Jobs whose logs are still growing, judged so far. They are in no bucket.
    pub running: Vec<Run>,
    /// What could not be read.
    pub warnings: Vec<String>,
    pub rules: Arc<Rules>,
    /// What in the rules matches nothing.
    pub rule_warnings: Vec<String>,
    /// The earlier regression's runs.
    pub baseline: Option<Vec<Run>>,
    pub history: Option<History>,
    /// The files that recorded runs were read from.
    pub record_files: Vec<PathBuf>,
}

impl Triage {
    /// Buckets tonight's runs and all earlier ones under `rules`. No log is read again, but a history's records are.
    pub fn regroup(&mut self, rules: Arc<Rules>) -> Result<(), ConfigError> {
        self.history.iter_mut().try_for_each(|history| history.regroup(&rules))?;
        self.rules = rules;
        self.group()
    }

    fn group(&mut self) -> Result<(), ConfigError> {
        self.buckets = bucket::sort_out(&mut self.runs, &self.rules);
        bucket::sort_out(&mut self.running, &self.rules);
        let baseline = self.baseline.as_mut().map(|runs| Night::of(runs, &self.rules));
        past::compare(self, baseline.as_ref());
        self.rule_warnings = self.audit_rules()?;
        Ok(())
    }

    /// Tonight's buckets, and then those that are gone.
    pub fn every_bucket(&self) -> impl Iterator<Item = &Bucket> {
        [&self.buckets, &self.fixed, &self.not_rerun, &self.dormant].into_iter().flatten()
    }

    fn every_run(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().chain(&self.running).chain(self.baseline.iter().flatten())
    }

    /// Every file that its runs, the baseline's or the history's come from.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let nights = self.history.iter().flat_map(History::files);
        self.every_run().flat_map(Run::files).chain(&self.record_files).chain(nights)
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().chain(&self.rule_warnings)
    }

    /// The command that repeats a failing run, from the rules file's template.
    pub fn rerun_command(&self, run: &Run) -> Option<String> {
        self.rules.rerun.as_ref()?.render_command(&run.columns(&self.rules)?)
    }

    /// How many messages each waiver kept from failing a run, and in how many runs.
    pub fn waived(&self) -> BTreeMap<&str, (u64, usize)> {
        let mut all = BTreeMap::<&str, (u64, usize)>::new();
        for (label, count) in self.runs.iter().flat_map(|run| &run.waived) {
            let (messages, runs) = all.entry(label).or_default();
            (*messages, *runs) = (*messages + count, *runs + 1);
        }
        all
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.runs.iter().filter(|run| run.verdict == verdict).count()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TriageError {
    #[error("{}: {cause}", path.display())]
    Missing { path: PathBuf, cause: io::Error },
    #[error(
        "found no simulation log or sidecar in {}; {}",
        listed(paths),
        unread.as_deref().unwrap_or("a log with an unusual name can be given by itself")
    )]
    NoRuns { paths: Vec<PathBuf>, unread: Option<String> },
    #[error("{}: is a record already; join records with `cat`", .0.display())]
    AlreadyReduced(PathBuf),
    #[error("{}: cannot record tonight: {cause}", path.display())]
    NotRecorded { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn listed(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Each path may be a tree, a run's folder, a log, a sidecar or a record file.
pub fn triage(paths: &[PathBuf], options: &Options, progress: &Progress) -> Result<Triage, TriageError> {
    let mut triage = Triage { rules: options.rules.clone(), ..Triage::default() };
    let mut found = find(paths, Records::Read, options, progress)?;
    triage.running = judge(growing::take_running(&mut found.groups, progress)?, options);
    triage.record_files.extend(found.records.iter().map(|record| record.path.clone()));
    triage.runs = runs_of(found, &triage.running, options, &mut triage.warnings);
    if let Some(path) = &options.baseline {
        let found = find(std::slice::from_ref(path), Records::Read, options, progress)?;
        triage.record_files.extend(found.records.iter().map(|record| record.path.clone()));
        let earlier = runs_of(found, &[], options, &mut triage.warnings);
        baseline::find_twins(&mut triage, &earlier);
        triage.baseline = Some(earlier);
    }
    if let Some(folder) = &options.history {
        let (history, damage) = History::open(folder, &triage.runs, options, progress)?;
        triage.history = Some(history);
        triage.warnings.extend(damage);
    }
    triage.warnings.extend(options.patterns.waivers.warnings());
    triage.group()?;
    Ok(triage)
}

/// The runs under `paths` as their logs stand, whatever records lie beside them, and what could not be read.
pub fn reduce(
    paths: &[PathBuf],
    options: &Options,
    progress: &Progress,
) -> Result<(Vec<Run>, Vec<String>), TriageError> {
    let (found, mut warnings) = (find(paths, Records::Skip, options, progress)?, Vec::new());
    match found.records.first() {
        Some(record) => Err(TriageError::AlreadyReduced(record.path.clone())),
        None => Ok((runs_of(found, &[], options, &mut warnings), warnings)),
    }
}

/// The runs under `path`, each with its place, read at once since whatever wrote them has ended.
pub fn ended_runs(path: &Path, options: &Options, progress: &Progress) -> Result<Vec<Run>, TriageError> {
    let (mut runs, _) = reduce(&[path.to_owned()], options, progress)?;
    bucket::sort_out(&mut runs, &options.rules);
    Ok(runs)
}

fn runs_of(found: Found, running: &[Run], options: &Options, warnings: &mut Vec<String>) -> Vec<Run> {
    warnings.extend(found.warnings);
    let mut runs = judge(found.groups, options);
    if !found.records.is_empty() {
        warnings.extend(recorded::add(found.records, &mut runs, running, options));
    }
    runs
}

fn judge(groups: Vec<layout::Group>, options: &Options) -> Vec<Run> {
    // A few runs are not worth waking threads for.
    groups.into_par_iter().with_min_len(64).map(|group| Run::judge(group, options)).collect()
}
