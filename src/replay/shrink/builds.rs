//! Holds the failing build and the good one, and tries a candidate on both.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::candidate::Candidate;
use super::cycles::Cycles;
use super::failure::{Checker, GoodOutputs, TargetFailure, TrialEnding};
use super::runner::{self, Runner, TrialSite};
use super::unknowns::KnownSignals;
use super::{PLAN, ShortestFailing, ShrinkOptions};
use crate::base::time::Timescale;
use crate::io::{Progress, Workspace};
use crate::replay::simulate::harness;
use crate::replay::{Dump, LogicStates, Plan, ReplayError, Script};

/// For a longer trial, dumping costs more than rerunning the few trials that fail.
const MAX_DUMPED_CYCLES: usize = 1000;

pub struct Builds<'a> {
    /// The plan, with the timings that were found.
    pub plan: Plan,
    pub cycles: &'a Cycles<'a>,
    pub options: &'a ShrinkOptions,
    pub bad: Runner,
    pub good: Option<Runner>,
    /// Holds the trials' folders. It is inside the user's output folder, which a farm's nodes can see.
    pub folder: Workspace,
    pub limit: Duration,
    /// The unit of a time that a log prints as a bare number.
    pub unit: Timescale,
    pub known: KnownSignals,
}

/// A candidate that reproduces the failure.
pub struct FailingTrial {
    pub candidate: Candidate,
    pub failure: TargetFailure,
    /// The cycle of the recording in which it fails, if the failure has a time.
    pub failing_cycle: Option<usize>,
    pub edges: u64,
    pub folders: TrialFolders,
}

/// Triage takes a test's name from its folder and masks it in messages, so the folders must not be named by common
/// words.
pub struct TrialFolders(TempDir);

impl TrialFolders {
    pub fn bad(&self) -> PathBuf {
        self.0.path().join("dvlens_failing")
    }

    pub fn good(&self) -> PathBuf {
        self.0.path().join("dvlens_good")
    }
}

impl Builds<'_> {
    pub fn folders(&self) -> Result<TrialFolders, ReplayError> {
        let parent = self.folder.path();
        tempfile::Builder::new().prefix("trial-").tempdir_in(parent).map(TrialFolders).map_err(ReplayError::at(parent))
    }

    pub fn site<'a>(&'a self, folder: &'a Path, progress: &'a Progress) -> TrialSite<'a> {
        TrialSite { folder, options: self.options, limit: self.limit, progress }
    }

    pub fn plan_of(&self, candidate: &Candidate) -> Plan {
        candidate.plan(&self.plan, self.cycles)
    }

    pub fn attempt(
        &self,
        it: &Candidate,
        wanted: &TargetFailure,
        progress: &Progress,
    ) -> Result<Option<FailingTrial>, ReplayError> {
        if wanted.checker == Checker::Log && (self.known.is_empty() || it.length() > MAX_DUMPED_CYCLES) {
            let trial = self.attempt_with(it, wanted, Dump::Off, progress)?;
            if trial.is_none() || self.known.is_empty() {
                return Ok(trial);
            }
        }
        self.attempt_with(it, wanted, Dump::On, progress)
    }

    /// Notes which signals must not become x. With a good build this is not needed, because that would fail on x too.
    pub fn note_known_signals(&mut self, whole: &FailingTrial, progress: &Progress) -> Result<(), ReplayError> {
        let has_x = matches!(&self.bad, Runner::Bare(simulation) if simulation.target.states == LogicStates::Four);
        let inner = whole.failure.scope.strip_prefix(runner::recorded_instance(&self.plan));
        if let Some(inner) = inner.filter(|_| has_x && self.good.is_none()) {
            let (scope, wave) = (format!("{}.dut{inner}", harness::TOP), runner::wave(&whole.folders.bad()));
            self.known = KnownSignals::at(&whole.failure, &scope, &wave, progress)?;
        }
        Ok(())
    }

    /// Returns `None` unless the wanted failure is the first to occur and the good build passes.
    pub fn attempt_with(
        &self,
        candidate: &Candidate,
        wanted: &TargetFailure,
        dump: Dump,
        progress: &Progress,
    ) -> Result<Option<FailingTrial>, ReplayError> {
        let (plan, folders) = (self.plan_of(candidate), self.folders()?);
        let script = Script::new(&plan, self.cycles.recording, progress)?;
        let logged = match (self.bad.play(&script, dump, self.site(&folders.bad(), progress))?, wanted.checker) {
            (TrialEnding::Failed(failure), _) if failure.is_like(wanted) => Some(failure),
            (TrialEnding::Passed, Checker::Outputs) => None,
            _ => return Ok(None),
        };
        if let Some(failure) = logged.as_ref().filter(|_| dump == Dump::On && !self.known.is_empty())
            && !self.known.holds_in(&runner::wave(&folders.bad()), failure, progress)?
        {
            return Ok(None);
        }
        if let Some(good) = &self.good
            && !matches!(good.play(&script, dump, self.site(&folders.good(), progress))?, TrialEnding::Passed)
        {
            return Ok(None);
        }
        let failure = if logged.is_some() { logged } else { self.difference(&plan, &folders, progress)? };
        failure.filter(|it| it.is_like(wanted)).map(|it| self.trial(candidate, &script, it, folders)).transpose()
    }

    pub fn reference(
        &self,
        plan: &Plan,
        folders: &TrialFolders,
        progress: &Progress,
    ) -> Result<GoodOutputs, ReplayError> {
        GoodOutputs::read(plan, self.cycles.recording, &runner::wave(&folders.good()), progress)
    }

    pub fn difference(
        &self,
        plan: &Plan,
        of: &TrialFolders,
        progress: &Progress,
    ) -> Result<Option<TargetFailure>, ReplayError> {
        self.reference(plan, of, progress)?.difference(&runner::wave(&of.bad()), progress)
    }

    /// The time of the failure in the recording's ticks, from the start of the trial.
    pub fn tick_of(&self, failure: &TargetFailure) -> Option<u64> {
        Some(self.cycles.recording.tick().ticks(failure.stamp?.resolve(self.unit)))
    }

    pub fn trial(
        &self,
        candidate: &Candidate,
        script: &Script,
        failure: TargetFailure,
        folders: TrialFolders,
    ) -> Result<FailingTrial, ReplayError> {
        let failing_cycle = self.tick_of(&failure).and_then(|time| candidate.cycle_at(time, self.cycles));
        let edges = script.cycles()?.unwrap_or(candidate.length() as u64 + 1);
        Ok(FailingTrial { candidate: candidate.clone(), failure, failing_cycle, edges, folders })
    }

    /// Saves the trial's plan at once, so that even a killed search leaves its best result.
    pub fn keep(&self, trial: &FailingTrial) -> Result<ShortestFailing, ReplayError> {
        let plan = self.plan_of(&trial.candidate);
        plan.save(&self.options.out.join(PLAN))?;
        Ok(ShortestFailing { plan, cycles: trial.edges })
    }
}
