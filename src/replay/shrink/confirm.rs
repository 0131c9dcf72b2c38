//! Replays the whole recording, to identify its failure and confirm that a replay reproduces it.

use std::time::{Duration, Instant};

use super::bench::{Bench, Folders, Trial};
use super::candidate::{Candidate, Change};
use super::cycles::Cycles;
use super::failure::{Ending, Failure};
use super::runner::{self, Runner};
use crate::io::Progress;
use crate::replay::run::calibrate;
use crate::replay::simulate::timing_search::{Search, agreement};
use crate::replay::{Dump, Plan, ReplayError, Script, Verdict, check};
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
    FailsAfterDeparting(Box<Failure>),
    /// The failure is not in the bucket that was asked for.
    OtherBucket(Box<Failure>),
    /// The good build does not pass, for this reason.
    GoodBuildFails(String),
}

pub struct Confirmation {
    /// The check of the replay against the recording, up to its failure.
    pub verdict: Verdict,
    pub cycles: u64,
    pub trials: usize,
    pub whole: Result<Trial, Obstacle>,
}

struct Replay {
    failure: Option<Failure>,
    verdict: Verdict,
    folders: Folders,
}

struct Confirmer<'a, 'b> {
    bench: &'a mut Bench<'b>,
    progress: &'a Progress,
    trials: usize,
}

pub fn confirm(bench: &mut Bench, whole: Candidate, progress: &Progress) -> Result<Confirmation, ReplayError> {
    let mut confirmer = Confirmer { bench, progress, trials: 0 };
    let mut replay = confirmer.replay(&whole)?;
    if let Some(plan) = confirmer.retimed(&whole, &replay.verdict)? {
        confirmer.bench.plan = plan;
        replay = confirmer.replay(&whole)?;
    }
    let (verdict, plan) = (replay.verdict.clone(), confirmer.bench.plan_of(&whole));
    let cycles = Script::new(&plan, confirmer.bench.cycles.reel, progress)?.cycles()?;
    let cycles = cycles.unwrap_or(confirmer.bench.cycles.count() as u64);
    let whole = confirmer.find_failure(whole, replay)?.and_then(|trial| confirmer.vouch_for(trial, &verdict));
    Ok(Confirmation { verdict, cycles, trials: confirmer.trials, whole })
}

pub fn fails_before_departing(cycles: &Cycles, trial: &Trial, verdict: &Verdict) -> bool {
    let departure = verdict.departures.first().map(|first| cycles.at(cycles.reel.tick().ticks(first.time)));
    departure.is_none_or(|cycle| cycle > trial.failing_cycle.unwrap_or(cycles.count() - 1))
}

impl Confirmer<'_, '_> {
    fn replay(&mut self, candidate: &Candidate) -> Result<Replay, ReplayError> {
        let (bench, progress, start) = (&mut *self.bench, self.progress, Instant::now());
        let (plan, folders) = (bench.plan_of(candidate), bench.folders()?);
        let mut script = Script::new(&plan, bench.cycles.reel, progress)?;
        self.trials += 1;
        let failure = match bench.bad.play(&script, Dump::On, bench.place(&folders.bad(), progress))? {
            Ending::Passed => None,
            Ending::Failed(failure) => Some(failure),
            Ending::Broken(why) => return Err(ReplayError::Simulator(format!("the replay cannot be judged: {why}"))),
        };
        let shortest = if bench.options.launcher.is_empty() { SHORTEST_LIMIT } else { SHORTEST_LAUNCHED_LIMIT };
        bench.limit = bench.options.timeout.unwrap_or(shortest.max(start.elapsed() * LIMIT_FACTOR));
        let mut wave = Wave::open(&runner::wave(&folders.bad()), progress)?;
        bench.unit = wave.timescale().unwrap_or(bench.unit);
        if failure.is_some() {
            script.end = script.end.min(script.tick().ticks(bench.unit.time(wave.end_time())));
        }
        // The error is what is being shrunk, so the verdict is about the ports alone.
        let verdict = Verdict { first_error: None, ..check(&script, &mut wave, None, progress)? };
        Ok(Replay { failure, verdict, folders })
    }

    fn retimed(&self, whole: &Candidate, verdict: &Verdict) -> Result<Option<Plan>, ReplayError> {
        let Bench { plan, cycles, bad: Runner::Bare(simulation), .. } = &*self.bench else { return Ok(None) };
        let (reel, progress) = (cycles.reel, self.progress);
        if verdict.is_fragment {
            return calibrate(plan, reel, simulation, progress);
        }
        // The last cycle may be lost to the failure.
        let last = whole.kept().next_back().unwrap_or(0);
        let (end, departs) = (cycles.ticks(&(last.saturating_sub(1)..last)).start, agreement(verdict, reel));
        if verdict.departures.is_empty() || departs >= end {
            return Ok(None);
        }
        Search { reel, simulation, end, progress }.repair(plan, departs)
    }

    fn find_failure(
        &mut self,
        mut whole: Candidate,
        mut replay: Replay,
    ) -> Result<Result<Trial, Obstacle>, ReplayError> {
        let (cycles, progress) = (self.bench.cycles, self.progress);
        let reaches_end = whole.kept().next_back() == Some(cycles.count() - 1) && whole.closing == 0;
        let clock = self.bench.plan.main_clock(cycles.reel)?;
        if replay.failure.is_none() && reaches_end && clock.is_some_and(|_| cycles.count() > 2) {
            whole.closing = CLOSING_CYCLES;
            match self.replay(&whole) {
                Ok(closed) if closed.failure.is_some() => replay = closed,
                // A testbench may end by itself where the recording does.
                Ok(_) | Err(ReplayError::Simulator(_)) => whole.closing = 0,
                Err(other) => return Err(other),
            }
        }
        let (bench, Replay { failure, folders, .. }) = (&*self.bench, replay);
        let plan = bench.plan_of(&whole);
        let script = Script::new(&plan, cycles.reel, progress)?;
        let Some(good) = &bench.good else {
            let trial = failure.map(|failure| bench.trial(&whole, &script, failure, folders)).transpose()?;
            return Ok(trial.ok_or(Obstacle::NoError));
        };
        let dump = if failure.is_some() { Dump::Off } else { Dump::On };
        let complaint = match good.play(&script, dump, bench.place(&folders.good(), progress))? {
            Ending::Passed => None,
            Ending::Failed(failure) => Some(failure.message),
            Ending::Broken(why) => return Ok(Err(Obstacle::GoodBuildFails(why))),
        };
        let failure = if failure.is_some() { failure } else { bench.difference(&plan, &folders, progress)? };
        let Some(failure) = failure else {
            return Ok(Err(complaint.map_or(Obstacle::NoDifference, Obstacle::GoodBuildFails)));
        };
        let trial = bench.trial(&whole, &script, failure, folders)?;
        let Some(complaint) = complaint else { return Ok(Ok(trial)) };
        // After the failure, the recorded inputs respond to a broken design, and may make a good one fail too.
        let cut = trial.failing_cycle.map(|cycle| whole.with(&Change::Drop(cycle + 1..usize::MAX)));
        self.trials += usize::from(cut.is_some());
        let cut = cut.map(|cut| bench.attempt(&cut, &trial.failure, progress)).transpose()?.flatten();
        Ok(cut.ok_or(Obstacle::GoodBuildFails(complaint)))
    }

    /// Accepts the trial only if its failure is the recorded run's.
    fn vouch_for(&self, trial: Trial, verdict: &Verdict) -> Result<Trial, Obstacle> {
        let Bench { cycles, options, .. } = *self.bench;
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
