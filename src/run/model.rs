//! One run, and its verdict from the evidence of all its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{Clues, Options, Place};
use crate::log::Role;
use crate::portable::time::{Stamp, Time, Timescale};
use crate::run::discover::layout::Group;
use crate::run::discover::names::Kind;
use crate::run::identity::{self, Identity, Origin};
use crate::run::verdict::evidence::{End, Evidence, FirstError, Rank};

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
    pub verdict: Verdict,
    /// Of several in one log, the one that failed, or else the last.
    pub test: Option<String>,
    /// Whether its files name the test, as against a guess from its path.
    pub states_test: bool,
    /// Every test that a framework says it started.
    pub tests: Vec<String>,
    pub seed: Option<String>,
    /// For a killed run, the line that says so.
    pub first_error: Option<Box<FirstError>>,
    /// Why a run with no first error is no pass.
    pub shortfall: Option<String>,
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
                _ => &mut run.logs,
            };
            list.reserve_exact(usize::from(list.is_empty()));
            list.push(file.path.clone());
        }
        run
    }

    pub(crate) fn judge(group: Group, options: &Options) -> Run {
        let mut run = Run::unjudged(&group);
        run.identify(&group);
        let mut files = group.files;
        let unit = options.time_unit.or(files.iter().find_map(|file| file.precision));
        (run.time_unit, run.revision) = (unit, files.first().and_then(|file| file.revision));
        for (label, &count) in files.iter().flat_map(|file| &file.waived) {
            // A log and its sidecar hold the same messages.
            run.waived.entry(label.clone()).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        let failures = files.iter().enumerate().filter_map(|(at, file)| Some((at, file.failure.as_deref()?)));
        let failure = failures.reduce(|known, other| if precedes(other.1, known.1, unit) { other } else { known });
        let kills = files.iter().enumerate().filter_map(|(at, file)| Some((at, file.kill.as_deref()?)));
        let kill = kills.min_by_key(|(_, kill)| kill.comp.as_deref() == Some("signal"));
        // What make or the scheduler says about the exit status is only an effect of a kill.
        let failure = failure.filter(|(_, failure)| kill.is_none() || failure.rank() < Rank::Trailer);
        match (failure, kill) {
            (Some((at, _)), _) => {
                (run.verdict, run.first_error, run.clues) =
                    (Verdict::Fail, files[at].failure.take(), files[at].clues.take());
            }
            (None, Some((at, _))) => (run.first_error, run.clues) = (files[at].kill.take(), files[at].clues.take()),
            (None, None) => match shortfall(&files) {
                Some(why) => run.shortfall = Some(why.to_owned()),
                None => run.verdict = Verdict::Pass,
            },
        }
        run.gather_fields(files);
        run
    }

    /// A sidecar knows more about the same error than the log does, so its fields win.
    fn gather_fields(&mut self, files: Vec<Evidence>) {
        let Some(error) = &self.first_error else { return };
        let fields = &mut self.clues.get_or_insert_default().fields;
        for file in files {
            let is_same_error = file.kind == Kind::Sidecar && file.failure.is_some_and(|other| other.id == error.id);
            if let Some(better) = file.clues.filter(|_| is_same_error) {
                let known = std::mem::replace(fields, better.fields);
                fields.fill_from(known);
            }
            fields.fill_from(file.identity.settings);
        }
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

    /// Its logs, sidecars and waves.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.logs.iter().chain(&self.sidecars).chain(&self.waves)
    }

    /// When it failed. Bare times with no known unit count as nanoseconds, which keeps one bench's runs in order.
    pub fn failure_time(&self) -> Option<Time> {
        Some(self.first_error.as_ref()?.stamp?.resolve(self.time_unit.unwrap_or(Timescale::NANOSECOND)))
    }

    pub(crate) fn main_file(&self) -> Option<&Path> {
        self.logs.first().or(self.sidecars.first()).map(PathBuf::as_path)
    }

    /// Gives each of its paths the new spelling, if there is one.
    pub(crate) fn move_files(&mut self, moved: impl Fn(&Path) -> Option<PathBuf>) {
        let files = [&mut self.logs, &mut self.sidecars, &mut self.waves].into_iter().flatten();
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

    fn identify(&mut self, group: &Group) {
        let identities = || group.files.iter().map(|file| &file.identity);
        let best = |field: fn(&Identity) -> Option<&(Origin, String)>| {
            identities().filter_map(field).min_by_key(|named| named.0).map(|named| named.1.clone())
        };
        (self.test, self.seed) = (best(|known| known.test.as_ref()), best(|known| known.seed.as_ref()));
        self.states_test = self.test.is_some();
        self.tests = group.files.first().map(|file| file.identity.tests.clone()).unwrap_or_default();
        if self.test.is_some() && self.seed.is_some() {
            return;
        }
        let named = identities().find_map(|known| identity::split_seed(known.run.as_deref()?));
        let (test, seed) = match named.filter(|(test, _)| !test.is_empty() && *test != "run") {
            Some((test, seed)) => (Some(test.to_owned()), Some(seed.to_owned())),
            None => identity::from_path(group.main()),
        };
        // A number that ends the test's own name is no seed.
        let is_in_name = |seed: &String| {
            let (stated, spelt) = (self.test.as_deref().and_then(identity::split_seed), test.as_deref());
            stated.is_some_and(|(name, number)| Some(name) == spelt && number == seed)
        };
        self.seed = self.seed.take().or(seed.filter(|seed| !is_in_name(seed)));
        self.test = self.test.take().or(test);
    }
}

/// Whether `other`, from a later file of the run, explains its failure better than `known`.
fn precedes(other: &FirstError, known: &FirstError, unit: Option<Timescale>) -> bool {
    // Nothing simulates before its build or its licence.
    let stage =
        |error: &FirstError| (error.rank(), !matches!(error.role, Role::Build | Role::Licence), error.stamp.is_none());
    if stage(other) != stage(known) {
        return stage(other) < stage(known);
    }
    let times = match (other.stamp, known.stamp, unit) {
        (Some(Stamp::Bare(other)), Some(Stamp::Bare(known)), _) => (Time(other), Time(known)),
        (Some(Stamp::Absolute(other)), Some(Stamp::Absolute(known)), _) => (other, known),
        (Some(other), Some(known), Some(unit)) => (other.resolve(unit), known.resolve(unit)),
        // Without a unit the two cannot be compared, and the main log stands.
        _ => return false,
    };
    (times.0, other.role != Role::Assertion) < (times.1, known.role != Role::Assertion)
}

/// Why a run with no failure is not a pass.
fn shortfall(files: &[Evidence]) -> Option<&'static str> {
    let ends = || files.iter().map(|file| file.end);
    let main = ends().next().unwrap_or_default();
    let sidecar_is = |end| files.iter().any(|file| file.kind == Kind::Sidecar && file.end == end);
    if files.iter().any(|file| file.unread.is_some()) {
        Some("a file could not be read to its end")
    } else if main == End::Premature || sidecar_is(End::Premature) {
        Some("the simulator stopped before the test concluded")
    } else if main == End::Reached || (main != End::Owed && sidecar_is(End::Reached)) {
        None
    } else if main == End::Starved {
        Some("the simulation ran out of events with no $finish and no verdict")
    } else if main == End::Unknown && files.iter().any(|file| file.built) && !files.iter().any(|file| file.has_messages)
    {
        Some("built but never simulated")
    } else {
        Some("the log stops before the run ends")
    }
}
