//! Groups a regression's failures into buckets, and compares them with earlier nights.
//!
//! `bucket` groups the runs that did not pass, `history` stores them by night, `trend` compares the nights, and `proof`
//! decides what is fixed.

mod bisect;
mod bucket;
mod check_rules;
mod history;
mod proof;
mod propose;
pub mod score;
mod trend;
mod why_grouped;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use bisect::Presence;
pub use bucket::{Bucket, BucketStatus, shortened};
pub use history::{History, Tonight, night_name};
pub use propose::{Proposal, ProposalKind};
pub use trend::{Night, Relapse, Trend};

use crate::config::ConfigError;
use crate::io::{Progress, Warning};
use crate::rules::{RerunCommands, Rules};
use crate::run::{self, LeftOut, Run, RunError, Runs, Verdict};

/// How many runs are shown as examples of a bucket.
pub const EXAMPLES: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct TriageOptions {
    pub reading: run::ReadOptions,
    /// An earlier regression to compare with.
    pub baseline: Option<PathBuf>,
    /// A folder of earlier nights.
    pub history: Option<PathBuf>,
    pub tonight: Tonight,
    pub rules: Arc<Rules>,
    /// For the commands that the rules do not have.
    pub default_reruns: RerunCommands,
}

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// In the order of the paths given, and by name under each. Those from records come last.
    pub runs: Vec<Run>,
    /// Largest first.
    pub buckets: Vec<Bucket>,
    /// Buckets that tonight shows to be fixed. Their `runs` are empty.
    pub fixed: Vec<Bucket>,
    /// Buckets from the previous night that were not seen tonight, but are not proven fixed.
    pub not_rerun: Vec<Bucket>,
    /// The history's other buckets, the latest first.
    pub dormant: Vec<Bucket>,
    /// Jobs whose logs are still growing, judged by what they have printed so far. They are in no bucket.
    pub running: Vec<Run>,
    pub left_out: Vec<LeftOut>,
    /// Messages about files that could not be read.
    pub warnings: Vec<Warning>,
    pub rules: Arc<Rules>,
    pub default_reruns: RerunCommands,
    /// Messages about rules and merges that match nothing.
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
        self.group(&Progress::default())
    }

    fn group(&mut self, progress: &Progress) -> Result<(), ConfigError> {
        self.buckets = bucket::group_into_buckets(&mut self.runs, &self.rules);
        bucket::group_into_buckets(&mut self.running, &self.rules);
        let baseline = self.baseline.as_mut().map(|runs| Night::of(runs, &self.rules));
        trend::compare(self, baseline.as_ref(), progress)?;
        self.rule_warnings = self.check_rules()?;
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
        self.warnings.iter().map(|warning| &warning.text).chain(&self.rule_warnings)
    }

    /// A regression with no runs yet.
    pub fn empty(options: &TriageOptions) -> Triage {
        Triage { rules: options.rules.clone(), default_reruns: options.default_reruns.clone(), ..Triage::default() }
    }

    pub fn reruns(&self) -> RerunCommands {
        self.rules.reruns.or(&self.default_reruns)
    }

    /// The command that repeats a failing run, from the user's template.
    pub fn rerun_command(&self, run: &Run) -> Option<String> {
        self.reruns().rerun?.render_command(&run.columns(&self.rules)?)
    }

    /// The bucket's runs, the one that fails soonest first.
    pub fn members<'a>(&'a self, bucket: &'a Bucket) -> impl Iterator<Item = &'a Run> {
        bucket.runs.iter().map(|&at| &self.runs[at])
    }

    /// The seeds that fail soonest.
    pub fn seeds<'a>(&'a self, bucket: &'a Bucket) -> Vec<&'a str> {
        self.members(bucket).filter_map(|run| run.seed.as_deref()).take(EXAMPLES).collect()
    }

    /// The command that repeats the bucket's shortest failure.
    pub fn shortest_rerun(&self, bucket: &Bucket) -> Option<String> {
        self.members(bucket).take(EXAMPLES).find_map(|run| self.rerun_command(run))
    }

    pub fn proposals_for(&self, bucket: &Bucket) -> Vec<Proposal> {
        self.proposals().into_iter().filter(|proposal| proposal.buckets.contains(&bucket.id)).collect()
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

/// Each path may be a tree, a run's folder, a log, a sidecar or a record file.
pub fn triage(paths: &[PathBuf], options: &TriageOptions, progress: &Progress) -> Result<Triage, RunError> {
    let Runs { ended, running, left_out, warnings, record_files } = run::read(paths, &options.reading, progress)?;
    let mut triage = Triage { runs: ended, running, left_out, warnings, record_files, ..Triage::empty(options) };
    if options.baseline.is_some() || options.history.is_some() {
        run::locate(&mut triage.runs, paths);
        run::locate(&mut triage.running, paths);
    }
    if let Some(path) = options.baseline.as_ref().map(std::slice::from_ref) {
        let mut earlier = run::read_ended(path, &options.reading, progress)?;
        run::locate(&mut earlier.ended, path);
        triage.record_files.extend(earlier.record_files);
        triage.warnings.extend(earlier.warnings);
        run::find_references(triage.runs.iter_mut().chain(&mut triage.running), &earlier.ended);
        triage.baseline = Some(earlier.ended);
    }
    if let Some(folder) = &options.history {
        let (history, damage) = History::open(folder, &triage.runs, options, progress)?;
        triage.history = Some(history);
        triage.warnings.extend(damage.into_iter().map(Warning::from));
    }
    triage.warnings.extend(options.reading.patterns.waivers.warnings().map(Warning::from));
    triage.group(progress)?;
    Ok(triage)
}

/// Reads and classifies the runs under `path`. Their jobs are known to have ended, so no log is watched for growth.
pub fn ended_runs(path: &Path, options: &TriageOptions, progress: &Progress) -> Result<Vec<Run>, RunError> {
    let mut runs = run::read_logs(&[path.to_owned()], &options.reading, progress)?.ended;
    run::classify_all(&mut runs, &options.rules);
    Ok(runs)
}
