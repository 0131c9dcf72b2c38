//! Finds the runs under some paths, judges each, and groups the failures into buckets.
//!
//! `walk` lists files, `text` and `records` reduce each to its `evidence`, `layout` decides which files make a run,
//! `run` judges it, and `bucket` groups the runs that did not pass.

mod baseline;
mod bucket;
mod companions;
mod ending;
mod evidence;
mod growing;
mod identity;
mod label;
mod layout;
mod names;
mod records;
mod run;
mod siblings;
mod text;
mod walk;

use std::io;
use std::path::PathBuf;

use rayon::prelude::*;
use regex::bytes::Regex;

pub use bucket::{Bucket, Status};
pub use evidence::FirstError;
pub use label::template;
pub use names::is_wave_name;
pub use run::{Run, Twin, Verdict};
pub use walk::run_of;

use crate::input::{Cancelled, Progress};
use crate::portable::time::Timescale;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// An earlier regression to compare with.
    pub baseline: Option<PathBuf>,
    pub patterns: Patterns,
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

#[derive(Debug, Default)]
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
}

impl Triage {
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
    Cancelled(#[from] Cancelled),
}

/// Each path may be a tree, a run's folder, a log or a sidecar.
pub fn triage(paths: &[PathBuf], options: &Options, progress: &Progress) -> Result<Triage, TriageError> {
    let mut triage = Triage::default();
    let groups = walk::find(paths, options, progress)?;
    let (running, ended) = growing::split(groups, progress)?;
    triage.warnings.extend(ended.iter().flat_map(layout::Group::warnings));
    (triage.runs, triage.running) = (judge(ended, options), judge(running, options));
    triage.buckets = bucket::group(&triage.runs);
    if let Some(path) = &options.baseline {
        let groups = walk::find(std::slice::from_ref(path), options, progress)?;
        triage.warnings.extend(groups.iter().flat_map(layout::Group::warnings));
        baseline::compare(&mut triage, &judge(groups, options));
    }
    Ok(triage)
}

fn judge(groups: Vec<layout::Group>, options: &Options) -> Vec<Run> {
    // A few runs are not worth waking threads for.
    groups.into_par_iter().with_min_len(64).map(|group| Run::judge(group, options)).collect()
}
