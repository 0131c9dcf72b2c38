//! Finds the runs under some paths, judges each, and groups the failures into buckets.
//!
//! `walk` lists files, `text` and `records` reduce each to its `evidence`, `layout` decides which files make a run,
//! `run` judges it, `place` fingerprints it under the rules, and `bucket` groups the runs that did not pass.

mod audit;
mod baseline;
mod bucket;
mod clues;
mod companions;
mod ending;
mod evidence;
mod growing;
mod identity;
mod label;
mod layout;
mod names;
mod place;
mod propose;
mod records;
mod run;
mod siblings;
mod text;
mod walk;
mod why;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use regex::bytes::Regex;

pub use bucket::{Bucket, Status};
pub use clues::{Clues, Report};
pub use evidence::FirstError;
pub use label::template;
pub use names::is_wave_name;
pub use place::{COLUMNS, Failure, Place, field_text, id_of};
pub use propose::{Effect, Proposal};
pub use run::{Run, Twin, Verdict};
pub use walk::run_of;

use crate::config::ConfigError;
use crate::input::{Cancelled, Progress};
use crate::portable::time::Timescale;
use crate::rules::Rules;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// An earlier regression to compare with.
    pub baseline: Option<PathBuf>,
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
}

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// In the order of the paths given, and by name under each.
    pub runs: Vec<Run>,
    /// Largest first.
    pub buckets: Vec<Bucket>,
    /// The baseline's buckets that are gone although their tests ran. Their `runs` are empty.
    pub fixed: Vec<Bucket>,
    /// The baseline's buckets that are gone, but some of whose tests did not run.
    pub not_rerun: Vec<Bucket>,
    /// Jobs whose logs are still growing, judged so far. They are in no bucket.
    pub running: Vec<Run>,
    /// What could not be read.
    pub warnings: Vec<String>,
    pub rules: Arc<Rules>,
    /// What in the rules matches nothing.
    pub rule_warnings: Vec<String>,
    /// The earlier regression's runs.
    pub baseline: Option<Vec<Run>>,
}

impl Triage {
    /// Buckets tonight's runs and all earlier ones under `rules`, without reading any file again.
    pub fn regroup(&mut self, rules: Arc<Rules>) -> Result<(), ConfigError> {
        self.buckets = bucket::sort_out(&mut self.runs, &rules);
        bucket::sort_out(&mut self.running, &rules);
        (self.fixed, self.not_rerun) = Default::default();
        if let Some(earlier) = self.baseline.as_mut().map(|runs| bucket::sort_out(runs, &rules)) {
            baseline::compare(self, &earlier);
        }
        self.rules = rules;
        self.rule_warnings = self.audit_rules()?;
        Ok(())
    }

    fn every_run(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().chain(&self.running).chain(self.baseline.iter().flatten())
    }

    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().chain(&self.rule_warnings)
    }

    /// The command that repeats a failing run, from the rules file's template.
    pub fn rerun_command(&self, run: &Run) -> Option<String> {
        self.rules.rerun.as_ref()?.render_command(&run.columns(&self.rules)?)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.runs.iter().filter(|run| run.verdict == verdict).count()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TriageError {
    #[error("{}: {cause}", path.display())]
    Missing { path: PathBuf, cause: io::Error },
    #[error("found no simulation log or sidecar in {0}; a log with an unusual name can be given by itself")]
    NoRuns(String),
    #[error(transparent)]
    Rules(#[from] ConfigError),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Each path may be a tree, a run's folder, a log or a sidecar.
pub fn triage(paths: &[PathBuf], options: &Options, progress: &Progress) -> Result<Triage, TriageError> {
    let mut triage = Triage::default();
    let groups = walk::find(paths, options, progress)?;
    let (running, ended) = growing::split(groups, progress)?;
    triage.warnings.extend(ended.iter().flat_map(layout::Group::warnings));
    (triage.runs, triage.running) = (judge(ended, options), judge(running, options));
    if let Some(path) = &options.baseline {
        let groups = walk::find(std::slice::from_ref(path), options, progress)?;
        triage.warnings.extend(groups.iter().flat_map(layout::Group::warnings));
        let earlier = judge(groups, options);
        baseline::find_twins(&mut triage, &earlier);
        triage.baseline = Some(earlier);
    }
    triage.regroup(options.rules.clone())?;
    Ok(triage)
}

fn judge(groups: Vec<layout::Group>, options: &Options) -> Vec<Run> {
    // A few runs are not worth waking threads for.
    groups.into_par_iter().with_min_len(64).map(|group| Run::judge(group, options)).collect()
}
