//! Finds the runs under some paths, and gives each its verdict.
//!
//! `discover` walks the folders and decides which files make up a run. `verdict` reads each file and judges the run,
//! `framework` adds what test frameworks report, `identity` finds the test and the seed, and `classify` fingerprints
//! the failure. `record` stores runs without their logs, and `reference` finds the passing run to compare a failure
//! with.

mod classify;
mod discover;
mod fields;
mod framework;
mod identity;
mod label;
mod model;
mod options;
pub mod record;
mod reference;
mod verdict;

use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use classify::{COLUMNS, Classification, FailureColumns, SUSPECT_COLUMNS, classify_all, id_of};
pub use discover::companions::run_of;
pub(crate) use discover::layout::name_of;
pub use discover::left_out::{LeftOut, LeftOutReason};
pub use discover::names::{is_wave_folder, is_wave_name};
pub use discover::walk::DEEPEST_FOLDER;
pub use fields::{FailureFields, field_text};
pub use framework::junit::LARGEST_RESULTS_MIB;
pub use identity::{Setup, locate};
pub use label::template;
pub use model::{ReferenceRun, Run, Verdict};
pub use options::{ReadOptions, VerdictPatterns};
pub use reference::{find_references, pair_two_runs};
pub use verdict::error_context::{ErrorContext, ErrorMessage};
pub use verdict::evidence::FirstError;
pub use verdict::later_errors::{LaterErrors, wording};
pub use verdict::text::UNDECIDED;
pub use verdict::waivers::Warnings;

use self::discover::find::{Discovered, find};
use self::discover::layout::RunFiles;
use self::discover::walk::RecordFiles;
use crate::config::ConfigError;
use crate::io::{Cancelled, Progress, Warning};

/// The runs that were found under the given paths.
#[derive(Debug, Default)]
pub struct Runs {
    /// In the order of the paths given, and by name under each. Those from records come last.
    pub ended: Vec<Run>,
    /// Jobs whose logs are still growing, judged by what they have printed so far.
    pub running: Vec<Run>,
    /// The files that look like logs but belong to no run, sorted by path.
    pub left_out: Vec<LeftOut>,
    /// Messages about files that could not be read.
    pub warnings: Vec<Warning>,
    /// The files that recorded runs were read from.
    pub record_files: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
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
    #[error("{}: holds {count} runs; name one of them", path.display())]
    SeveralRuns { path: PathBuf, count: usize },
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn listed(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Each path may be a tree, a run's folder, a log, a sidecar or a record file.
pub fn read(paths: &[PathBuf], options: &ReadOptions, progress: &Progress) -> Result<Runs, RunError> {
    let mut found = find(paths, RecordFiles::Read, options, progress)?;
    let running = judge(discover::growing::take_running(&mut found.groups, progress)?, options);
    Ok(Runs::of(found, running, options))
}

/// Like [`read`], for a regression that is known to be over, so no log is watched for growth.
pub fn read_ended(paths: &[PathBuf], options: &ReadOptions, progress: &Progress) -> Result<Runs, RunError> {
    Ok(Runs::of(find(paths, RecordFiles::Read, options, progress)?, Vec::new(), options))
}

/// Reads the runs from their logs, and ignores any records beside them.
pub fn read_logs(paths: &[PathBuf], options: &ReadOptions, progress: &Progress) -> Result<Runs, RunError> {
    let found = find(paths, RecordFiles::Skip, options, progress)?;
    match found.records.first() {
        Some(record) => Err(RunError::AlreadyReduced(record.path.clone())),
        None => Ok(Runs::of(found, Vec::new(), options)),
    }
}

/// The one run at `path`, which is its folder, its log or a sidecar.
pub fn open(path: &Path, options: &ReadOptions, progress: &Progress) -> Result<Run, RunError> {
    let Runs { ended, running, .. } = read(&[path.to_owned()], options, progress)?;
    only_run(path, ended.iter().chain(&running)).cloned()
}

/// The only run that was found at `path`. If several tests share one log, this is the first that failed.
pub fn only_run<'a>(path: &Path, runs: impl Iterator<Item = &'a Run>) -> Result<&'a Run, RunError> {
    let runs: Vec<&Run> = runs.collect();
    let share_a_log = runs.iter().all(|run| run.main_file() == runs[0].main_file());
    let worst = runs.iter().copied().min_by_key(|run| (run.verdict != Verdict::Fail, run.verdict == Verdict::Pass));
    worst.filter(|_| share_a_log).ok_or(RunError::SeveralRuns { path: path.to_owned(), count: runs.len() })
}

impl Runs {
    fn of(found: Discovered, running: Vec<Run>, options: &ReadOptions) -> Runs {
        let Discovered { groups, records, left_out, mut warnings } = found;
        let record_files = records.iter().map(|record| record.path.clone()).collect();
        let mut ended = judge(groups, options);
        if !records.is_empty() {
            warnings
                .extend(record::stand_in::add(records, &mut ended, &running, options).into_iter().map(Warning::from));
        }
        Runs { ended, running, left_out, warnings, record_files }
    }
}

fn judge(groups: Vec<RunFiles>, options: &ReadOptions) -> Vec<Run> {
    // Starting threads costs more than judging a few runs.
    groups.into_par_iter().with_min_len(64).map(|group| Run::judge(group, options)).collect()
}
