//! Replays the whole recording, to identify its failure and confirm that a replay reproduces it.

use std::time::{Duration, Instant};

use super::builds::{Builds, FailingTrial, TrialFolders};
use super::candidate::{Candidate, Reduction};
use super::cycles::Cycles;
use super::failure::{TargetFailure, TrialEnding};
use super::runner::{self, Runner};
use crate::io::Progress;
use crate::replay::run::calibrate;
use crate::replay::simulate::timing_search::{TimingSearch, agreement};
use crate::replay::{Dump, Plan, ReplayError, ReplayVerdict, Script, check};
use crate::wave::Wave;

/// A simulation that stops at its failure may not have dumped the edge that caused it.
const CLOSING_CYCLES: u64 = 2;
/// A failure this close to the end is taken to be what ended the recorded run.
const CYCLES_TO_STOP: usize = 64;
/// A later trial may take this many times as long as the whole recording, but gets at least the shortest limit.
const LIMIT_FACTOR: u32 = 5;
const SHORTEST_LIMIT: Duration = Duration::from_secs(30);
/// With a launcher, the time includes waiting in its queue.
const SHORTEST_LAUNCHED_LIMIT: Duration = Duration::from_secs(600);

/// Why there is nothing to shrink.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// No error is logged, and there is no good build to compare with.
    NoError,
    /// No error is logged, and the good build has the same outputs.
    NoDifference,
    /// The replay fails, but its outputs have diverged from the recording by then.
    FailsAfterDeparting(Box<TargetFailure>),
    /// The failure is not in the bucket that was asked for.
    OtherBucket(Box<TargetFailure>),
    /// The good build does not pass, for this reason.
    GoodBuildFails(String),
}

pub struct Confirmation {
    /// The check of the replay against the recording, up to its failure.
    pub verdict: ReplayVerdict,
    pub cycles: u64,
    pub trials: usize,
    pub whole: Result<FailingTrial, Obstacle>,
}

struct WholeReplay {
    failure: Option<TargetFailure>,
    verdict: ReplayVerdict,
    folders: TrialFolders,
}

struct Confirmer<'a, 'b> {
    builds: &'a mut Builds<'b>,
    progress: &'a Progress,
    trials: usize,
}

pub fn confirm(builds: &mut Builds, whole: Candidate, progress: &Progress) -> Result<Confirmation, ReplayError> {
    let mut confirmer = Confirmer { builds, progress, trials: 0 };
    let mut replay = confirmer.replay(&whole)?;
    if let Some(plan) = confirmer.retimed(&whole, &replay.verdict)? {
        confirmer.builds.plan = plan;
        replay = confirmer.replay(&whole)?;
    }
    let (verdict, plan) = (replay.verdict.clone(), confirmer.builds.plan_of(&whole));
    let cycles = Script::new(&plan, confirmer.builds.cycles.recording, progress)?.cycles()?;
    let cycles = cycles.unwrap_or(confirmer.builds.cycles.count() as u64);
    let whole =
        confirmer.find_failure(whole, replay)?.and_then(|trial| confirmer.check_is_recorded_failure(trial, &verdict));
    Ok(Confirmation { verdict, cycles, trials: confirmer.trials, whole })
}

pub fn fails_before_departing(cycles: &Cycles, trial: &FailingTrial, verdict: &ReplayVerdict) -> bool {
    let departure = verdict.departures.first().map(|first| cycles.at(cycles.recording.tick().ticks(first.time)));
    departure.is_none_or(|cycle| cycle > trial.failing_cycle.unwrap_or(cycles.count() - 1))
}

impl Confirmer<'_, '_> {
    fn replay(&mut self, candidate: &Candidate) -> Result<WholeReplay, ReplayError> {
        let (builds, progress, start) = (&mut *self.builds, self.progress, Instant::now());
        let (plan, folders) = (builds.plan_of(candidate), builds.folders()?);
        let mut script = Script::new(&plan, builds.cycles.recording, progress)?;
        self.trials += 1;
        let failure = match builds.bad.play(&script, Dump::On, builds.site(&folders.bad(), progress))? {
            TrialEnding::Passed => None,
            TrialEnding::Failed(failure) => Some(failure),
            TrialEnding::Broken(why) => {
                return Err(ReplayError::Simulator(format!("the replay cannot be checked: {why}")));
            }
        };
        let shortest = if builds.options.launcher.is_empty() { SHORTEST_LIMIT } else { SHORTEST_LAUNCHED_LIMIT };
        builds.limit = builds.options.timeout.unwrap_or(shortest.max(start.elapsed() * LIMIT_FACTOR));
        let mut wave = Wave::open(&runner::wave(&folders.bad()), progress)?;
        builds.unit = wave.timescale().unwrap_or(builds.unit);
        if failure.is_some() {
            script.end = script.end.min(script.tick().ticks(builds.unit.time(wave.end_time())));
        }
        // The error is what is being shrunk, so the verdict is about the ports alone.
        let verdict = ReplayVerdict { first_error: None, ..check(&script, &mut wave, None, progress)? };
        Ok(WholeReplay { failure, verdict, folders })
    }

    fn retimed(&self, whole: &Candidate, verdict: &ReplayVerdict) -> Result<Option<Plan>, ReplayError> {
        let Builds { plan, cycles, bad: Runner::Bare(simulation), .. } = &*self.builds else { return Ok(None) };
        let (recording, progress) = (cycles.recording, self.progress);
        if verdict.is_fragment {
            return calibrate(plan, recording, simulation, progress);
        }
        // The last cycle may be lost to the failure.
        let last = whole.kept().next_back().unwrap_or(0);
        let (end, departs) = (cycles.ticks(&(last.saturating_sub(1)..last)).start, agreement(verdict, recording));
        if verdict.departures.is_empty() || departs >= end {
            return Ok(None);
        }
        TimingSearch { recording, simulation, end, progress }.repair(plan, departs)
    }

    fn find_failure(
        &mut self,
        mut whole: Candidate,
        mut replay: WholeReplay,
    ) -> Result<Result<FailingTrial, Obstacle>, ReplayError> {
        let (cycles, progress) = (self.builds.cycles, self.progress);
        let reaches_end = whole.kept().next_back() == Some(cycles.count() - 1) && whole.closing == 0;
        let clock = self.builds.plan.main_clock(cycles.recording)?;
        if replay.failure.is_none() && reaches_end && clock.is_some_and(|_| cycles.count() > 2) {
            whole.closing = CLOSING_CYCLES;
            match self.replay(&whole) {
                Ok(closed) if closed.failure.is_some() => replay = closed,
                // A testbench may end by itself where the recording does.
                Ok(_) | Err(ReplayError::Simulator(_)) => whole.closing = 0,
                Err(other) => return Err(other),
            }
        }
        let (builds, WholeReplay { failure, folders, .. }) = (&*self.builds, replay);
        let plan = builds.plan_of(&whole);
        let script = Script::new(&plan, cycles.recording, progress)?;
        let Some(good) = &builds.good else {
            let trial = failure.map(|failure| builds.trial(&whole, &script, failure, folders)).transpose()?;
            return Ok(trial.ok_or(Obstacle::NoError));
        };
        let dump = if failure.is_some() { Dump::Off } else { Dump::On };
        let good_error = match good.play(&script, dump, builds.site(&folders.good(), progress))? {
            TrialEnding::Passed => None,
            TrialEnding::Failed(failure) => Some(failure.message),
            TrialEnding::Broken(why) => return Ok(Err(Obstacle::GoodBuildFails(why))),
        };
        let failure = if failure.is_some() { failure } else { builds.difference(&plan, &folders, progress)? };
        let Some(failure) = failure else {
            return Ok(Err(good_error.map_or(Obstacle::NoDifference, Obstacle::GoodBuildFails)));
        };
        let trial = builds.trial(&whole, &script, failure, folders)?;
        let Some(good_error) = good_error else { return Ok(Ok(trial)) };
        // After the failure, the recorded inputs respond to a broken design, and may make a good one fail too.
        let cut = trial.failing_cycle.map(|cycle| whole.with(&Reduction::Drop(cycle + 1..usize::MAX)));
        self.trials += usize::from(cut.is_some());
        let cut = cut.map(|cut| builds.attempt(&cut, &trial.failure, progress)).transpose()?.flatten();
        Ok(cut.ok_or(Obstacle::GoodBuildFails(good_error)))
    }

    /// Accepts the trial only if its failure is the recorded run's.
    fn check_is_recorded_failure(
        &self,
        trial: FailingTrial,
        verdict: &ReplayVerdict,
    ) -> Result<FailingTrial, Obstacle> {
        let Builds { cycles, options, .. } = *self.builds;
        let last = cycles.count() - 1;
        let ended_recording = trial.failing_cycle.is_some_and(|cycle| cycle + CYCLES_TO_STOP >= last);
        match &options.bucket {
            Some(bucket) if options.judging.rules.bucket_of(bucket) == trial.failure.bucket => Ok(trial),
            Some(_) => Err(Obstacle::OtherBucket(trial.failure.into())),
            None if fails_before_departing(cycles, &trial, verdict) || ended_recording => Ok(trial),
            None => Err(Obstacle::FailsAfterDeparting(trial.failure.into())),
        }
    }
}
