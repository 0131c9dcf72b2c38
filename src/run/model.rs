//! One run: its files, its identity and its verdict.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{Classification, ErrorContext, LaterErrors, Setup};
use crate::base::time::{Stamp, Time, Timescale};
use crate::run::discover::layout::RunFiles;
use crate::run::discover::names::FileKind;
use crate::run::verdict::evidence::FirstError;
use crate::run::verdict::text::UNDECIDED;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Incomplete,
}

/// A triage can hold a million runs, so the fields that only a failure needs are boxed.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The run's folder if no other run shares it, and otherwise its main file.
    pub path: PathBuf,
    /// The main log comes first.
    pub logs: Vec<PathBuf>,
    pub sidecars: Vec<PathBuf>,
    pub waves: Vec<PathBuf>,
    /// A framework's result files.
    pub results: Vec<PathBuf>,
    pub verdict: Verdict,
    /// If the log holds several tests, this is the one that failed, or else the last.
    pub test: Option<String>,
    /// Whether a log or sidecar names the test. Otherwise the name comes from the path.
    pub states_test: bool,
    /// Every test that a framework says it started.
    pub tests: Vec<String>,
    pub seed: Option<String>,
    /// `None` if its bench, parameters and location are all unknown.
    pub(crate) setup: Option<Arc<Setup>>,
    /// For an incomplete run, this is the line that says it was killed, or the undecided line.
    pub first_error: Option<Box<FirstError>>,
    /// Why a run that has no first error did not pass.
    pub shortfall: Option<String>,
    /// The run is incomplete, and its log was written so recently that the job may still be running.
    pub may_be_running: bool,
    /// Filled in only when its first error may be hiding a bucket from an earlier night.
    pub later: Option<Box<LaterErrors>>,
    pub(crate) error_context: Option<Box<ErrorContext>>,
    /// The number of messages that each waiver excused before the first error, by the waiver's label.
    pub waived: BTreeMap<String, u64>,
    /// Its fingerprint and bucket, shared with the runs that fail in the same way. `None` for a pass.
    pub classification: Option<Arc<Classification>>,
    /// The address in its error message, as printed. Classifying the run fills this in.
    pub(crate) address: Option<Box<str>>,
    pub reference_run: Option<Box<ReferenceRun>>,
    /// `None` if the baseline did not run this test and seed to a verdict.
    pub passed_in_baseline: Option<bool>,
    /// The unit of times that are printed without one, if the user or the log gives it.
    pub time_unit: Option<Timescale>,
    /// Changes whenever its main file is written.
    pub(crate) revision: Option<u32>,
    /// For a run of an earlier night, its path as it was typed then.
    pub(crate) with_home: Option<Box<str>>,
}

/// The passing run of the same test and seed in the baseline.
#[derive(Clone, Debug)]
pub struct ReferenceRun {
    pub path: PathBuf,
    pub test: Option<String>,
    pub waves: Vec<PathBuf>,
}

impl Run {
    pub(crate) fn unjudged(group: &RunFiles) -> Run {
        let mut run = Run { path: group.path.clone(), ..Run::default() };
        for file in &group.files {
            let list = match file.kind {
                FileKind::Sidecar => &mut run.sidecars,
                FileKind::Wave => &mut run.waves,
                FileKind::Missing => continue,
                FileKind::Results => &mut run.results,
                _ => &mut run.logs,
            };
            list.reserve_exact(usize::from(list.is_empty()));
            // One result file can report several cases of the same run.
            list.extend((!list.contains(&file.path)).then(|| file.path.clone()));
        }
        run
    }

    pub fn error_context(&self) -> &ErrorContext {
        static NONE: ErrorContext = ErrorContext::NONE;
        self.error_context.as_deref().unwrap_or(&NONE)
    }

    /// One of the run's fields, or a part of one such as `seq[0]` or `dut.state`.
    pub fn field(&self, name: &str) -> Option<Value> {
        self.error_context().fields.at(name)
    }

    pub fn set_field(&mut self, name: &str, value: &str) {
        self.error_context.get_or_insert_default().fields.set(name, value);
    }

    /// The line that keeps the run from passing because dvlens cannot tell whether it reports a failure.
    pub fn undecided_line(&self) -> Option<&FirstError> {
        self.first_error
            .as_deref()
            .filter(|line| self.verdict == Verdict::Incomplete && line.id.as_deref() == Some(UNDECIDED))
    }

    /// The first line of its first error, as the design or the tool printed it.
    pub fn raw_line(&self) -> Option<&[u8]> {
        Some(crate::log::line::content(self.error_context().raw.lines().next()?.as_bytes()))
    }

    /// Its logs, sidecars, waves and result files.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.logs.iter().chain(&self.sidecars).chain(&self.waves).chain(&self.results)
    }

    /// A time whose unit is unknown counts as nanoseconds, which keeps the runs of one bench in order.
    pub(crate) fn time_of(&self, stamp: Stamp) -> Time {
        stamp.resolve(self.time_unit.unwrap_or(Timescale::NANOSECOND))
    }

    pub fn failure_time(&self) -> Option<Time> {
        Some(self.time_of(self.first_error.as_ref()?.stamp?))
    }

    /// The cycle that its first error names, if that has no time.
    pub fn failure_cycle(&self) -> Option<u64> {
        let error = self.first_error.as_ref().filter(|error| error.stamp.is_none())?;
        crate::log::cycle_in(self.raw_line().unwrap_or(error.msg.as_bytes()))
    }

    pub(crate) fn main_file(&self) -> Option<&Path> {
        self.logs.first().or(self.sidecars.first()).or(self.results.first()).map(PathBuf::as_path)
    }

    /// Replaces each of the run's paths for which `moved` returns a new one.
    pub(crate) fn move_files(&mut self, moved: impl Fn(&Path) -> Option<PathBuf>) {
        let files = [&mut self.logs, &mut self.sidecars, &mut self.waves, &mut self.results].into_iter().flatten();
        for path in files.chain([&mut self.path]).chain(self.first_error.as_mut().map(|error| &mut error.file)) {
            if let Some(moved) = moved(path) {
                *path = moved;
            }
        }
    }

    /// The tests that it ran, or tried to.
    pub(crate) fn test_names(&self) -> impl Iterator<Item = Option<&str>> {
        std::iter::once(self.test.as_deref()).chain(self.tests.iter().map(|test| Some(test.as_str())))
    }
}
