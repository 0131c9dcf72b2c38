//! One run: its files, its identity and its verdict.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{Clues, Later, Place, Setup};
use crate::base::time::{Stamp, Time, Timescale};
use crate::run::discover::layout::Group;
use crate::run::discover::names::Kind;
use crate::run::verdict::evidence::FirstError;
use crate::run::verdict::text::UNDECIDED;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Incomplete,
}

/// A triage may hold a million, so what only a failure has is boxed.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Its folder if it has one to itself, and else its main file.
    pub path: PathBuf,
    /// The main log first.
    pub logs: Vec<PathBuf>,
    pub sidecars: Vec<PathBuf>,
    pub waves: Vec<PathBuf>,
    /// A framework's result files.
    pub results: Vec<PathBuf>,
    pub verdict: Verdict,
    /// Of several in one log, the one that failed, or else the last.
    pub test: Option<String>,
    /// Whether its files name the test, as against a guess from its path.
    pub states_test: bool,
    /// Every test that a framework says it started.
    pub tests: Vec<String>,
    pub seed: Option<String>,
    /// `None` if nothing is known of its bench, its parameters or its place.
    pub(crate) setup: Option<Arc<Setup>>,
    /// For an incomplete run, the line that says it was killed, or the line that is undecided.
    pub first_error: Option<Box<FirstError>>,
    /// Why a run with no first error is no pass.
    pub shortfall: Option<String>,
    /// It is incomplete, and was written to so lately that its job may not have ended.
    pub may_be_running: bool,
    /// Looked for only where an earlier night's bucket may be hidden behind its first error.
    pub later: Option<Box<Later>>,
    pub(crate) clues: Option<Box<Clues>>,
    /// How many messages each waiver, by its label, kept from failing the run. Reading stops at a first error.
    pub waived: BTreeMap<String, u64>,
    /// What the rules make of it, shared with the runs that fail alike; `None` for a pass.
    pub place: Option<Arc<Place>>,
    /// The address that its error names, as written. It is found when the run is placed.
    pub(crate) address: Option<Box<str>>,
    pub twin: Option<Box<Twin>>,
    /// `None` if the baseline did not run this test and seed to a verdict.
    pub passed_in_baseline: Option<bool>,
    /// The unit of its bare times, where the user or its log gives one.
    pub time_unit: Option<Timescale>,
    /// Changes whenever its main file is written.
    pub(crate) revision: Option<u32>,
    /// For a run of an earlier night, its path as it was typed then.
    pub(crate) typed_path: Option<Box<str>>,
}

/// The baseline's passing run of the same test and seed.
#[derive(Clone, Debug)]
pub struct Twin {
    pub path: PathBuf,
    pub test: Option<String>,
    pub logs: Vec<PathBuf>,
    pub sidecars: Vec<PathBuf>,
    pub waves: Vec<PathBuf>,
}

impl Run {
    pub(crate) fn unjudged(group: &Group) -> Run {
        let mut run = Run { path: group.path.clone(), ..Run::default() };
        for file in &group.files {
            let list = match file.kind {
                Kind::Sidecar => &mut run.sidecars,
                Kind::Wave => &mut run.waves,
                Kind::Missing => continue,
                Kind::Results => &mut run.results,
                _ => &mut run.logs,
            };
            list.reserve_exact(usize::from(list.is_empty()));
            // Several cases of one file can be part of one run.
            list.extend((!list.contains(&file.path)).then(|| file.path.clone()));
        }
        run
    }

    pub fn clues(&self) -> &Clues {
        static NONE: Clues = Clues::NONE;
        self.clues.as_deref().unwrap_or(&NONE)
    }

    /// A field of the run's, or a part of one such as `seq[0]` or `dut.state`.
    pub fn field(&self, name: &str) -> Option<Value> {
        self.clues().fields.at(name)
    }

    pub fn set_field(&mut self, name: &str, value: &str) {
        self.clues.get_or_insert_default().fields.set(name, value);
    }

    /// The line that keeps it from passing, if that line may or may not be reporting a failure.
    pub fn undecided_line(&self) -> Option<&FirstError> {
        self.first_error
            .as_deref()
            .filter(|line| self.verdict == Verdict::Incomplete && line.id.as_deref() == Some(UNDECIDED))
    }

    /// The first line of its first error, as the design or the tool printed it.
    pub fn raw_line(&self) -> Option<&[u8]> {
        Some(crate::log::line::content(self.clues().raw.lines().next()?.as_bytes()))
    }

    /// Its logs, sidecars, waves and result files.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.logs.iter().chain(&self.sidecars).chain(&self.waves).chain(&self.results)
    }

    /// Bare times with no known unit count as nanoseconds, which keeps one bench's runs in order.
    pub(crate) fn time_of(&self, stamp: Stamp) -> Time {
        stamp.resolve(self.time_unit.unwrap_or(Timescale::NANOSECOND))
    }

    pub fn failure_time(&self) -> Option<Time> {
        Some(self.time_of(self.first_error.as_ref()?.stamp?))
    }

    pub(crate) fn main_file(&self) -> Option<&Path> {
        self.logs.first().or(self.sidecars.first()).or(self.results.first()).map(PathBuf::as_path)
    }

    /// Gives each of its paths the new spelling, if there is one.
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
