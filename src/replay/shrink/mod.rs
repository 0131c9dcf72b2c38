//! Shortens a long failing run, by replaying candidates and keeping those that fail in the same way.
//!
//! `cycles` numbers the recording's cycles, and a `candidate` keeps some of them. `confirm` finds the failure, `search`
//! tries `reductions` on the `builds` through a `runner`, and `repro` writes the result.

mod builds;
mod candidate;
mod confirm;
mod cycles;
mod failure;
mod good_build;
mod parallel;
mod rare_events;
mod reductions;
mod repro;
mod runner;
mod search;
mod unknowns;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use confirm::Obstacle;
pub(crate) use failure::{Checker, TargetFailure};
pub(crate) use good_build::GoodBuild;
pub(crate) use repro::ReproOutcome;

use super::simulate::Compiler;
use super::{
    Dump, FolderLock, Guard, Plan, RecordedPorts, ReplayError, ReplayOutput, ReplayVerdict, Script, Simulation,
    remove_stale,
};
use crate::io::{Cancelled, Progress, Workspace};
use crate::sim::Simulator;
use crate::triage;
use crate::wave::WaveError;
use builds::Builds;
use candidate::Candidate;
use cycles::Cycles;
use runner::Runner;
use search::ShrinkSearch;

/// The files that are written.
pub(crate) const TESTBENCH: &str = "repro.sv";
const VALUES: &str = "repro.sv.data";
pub const PLAN: &str = "repro.toml";
pub(crate) const WAVE: &str = "repro.vcd";
pub const LOG: &str = "repro.log";
const BAD_BUILD: &str = "build/bad";
const GOOD_BUILD: &str = "build/good";
const REPRO_BUILD: &str = "build/repro";
pub(crate) const MOST_TRIALS: usize = 1000;
/// The time limit of the first trial, from whose duration the later limits are derived.
const FIRST_LIMIT: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, Debug)]
pub struct ShrinkOptions {
    pub simulator: Simulator,
    pub out: PathBuf,
    pub good: GoodBuild,
    /// The command that runs the user's testbench. If it is empty, dvlens's own harness is used.
    pub command: Vec<String>,
    /// The command that runs the testbench with the good build.
    pub good_command: Vec<String>,
    /// The words that go before each simulation's command, such as `srun`.
    pub launcher: Vec<String>,
    pub jobs: usize,
    /// The time limit of each simulation. With `None`, it is derived from the time that the whole recording takes.
    pub timeout: Option<Duration>,
    pub most_trials: usize,
    /// The bucket that the failure must be in.
    pub bucket: Option<String>,
    /// The options with which triage reads the trials' logs.
    pub judging: triage::TriageOptions,
}

impl ShrinkOptions {
    pub fn new(simulator: Simulator, out: PathBuf) -> ShrinkOptions {
        let (good, command, good_command, launcher, timeout, bucket, judging) = Default::default();
        let (jobs, most_trials) = (rayon::current_num_threads(), MOST_TRIALS);
        ShrinkOptions {
            simulator,
            out,
            good,
            command,
            good_command,
            launcher,
            jobs,
            timeout,
            most_trials,
            bucket,
            judging,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShrinkStage {
    #[default]
    Building,
    Confirming,
    Guessing,
    Dropping,
    Holding,
    Simplifying,
    Writing,
}

/// How far a search has come.
#[derive(Clone, Debug, Default)]
pub struct ShrinkProgress {
    pub stage: ShrinkStage,
    /// The number of trials, without those that ran ahead in parallel and were not needed.
    pub trials: usize,
    /// The length of the original. It is 0 until the failure is confirmed.
    pub cycles_before: u64,
    pub best: Option<ShortestFailing>,
}

/// The shortest stimulus so far that has the failure.
#[derive(Clone, Debug)]
pub struct ShortestFailing {
    pub plan: Plan,
    pub cycles: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ShrinkEnd {
    /// No reduction that is worth a trial was left.
    Finished,
    OutOfTrials,
    Stopped,
}

pub struct Shrinking {
    /// The check of the whole replay against the recording.
    pub verdict: ReplayVerdict,
    pub cycles_before: u64,
    pub trials: usize,
    pub repro: Result<Repro, Obstacle>,
}

pub struct Repro {
    pub best: ShortestFailing,
    pub failure: TargetFailure,
    /// The cycle of the recording in which it fails, if the log gives a time.
    pub failing_cycle: Option<usize>,
    /// Whether a good build passes it.
    pub passes_on_good_build: bool,
    /// Whether the whole replay matched the recording up to this failure under timings that were given, or the failure
    /// is in the bucket that was asked for. If not, the recorded run may have failed otherwise.
    pub is_recorded_failure: bool,
    pub proof: ReproOutcome,
    pub end: ShrinkEnd,
    pub files: Vec<PathBuf>,
}

impl Repro {
    pub(crate) fn is_confirmed(&self) -> bool {
        self.passes_on_good_build && self.is_recorded_failure
    }
}

/// The plan must be valid, and `recording` must hold its ports. `report` is called on this thread after each trial.
///
/// Once the failure is confirmed, cancelling `progress` is not an error: the best result so far is written and
/// returned.
pub fn shrink(
    plan: &Plan,
    recording: &RecordedPorts,
    options: &ShrinkOptions,
    progress: &Progress,
    report: &mut dyn FnMut(&ShrinkProgress),
) -> Result<Shrinking, ReplayError> {
    let mut status = ShrinkProgress::default();
    report(&status);
    let cycles = &Cycles::read(plan, recording, progress)?;
    let whole = Candidate::of(plan, &unpatched_spans(plan, recording, progress)?, cycles)?;
    let compiler = &Compiler::new(options.simulator, Compiler::sources(&plan.design)?, progress);
    let _claim = claim(plan, options)?;
    let mut builds = set_up(plan, cycles, options, compiler)?;
    status.stage = ShrinkStage::Confirming;
    report(&status);
    let confirm::Confirmation { verdict, cycles: cycles_before, trials, whole } =
        confirm::confirm(&mut builds, whole, progress)?;
    let whole = match whole {
        Ok(whole) => whole,
        Err(obstacle) => return Ok(Shrinking { verdict, cycles_before, trials, repro: Err(obstacle) }),
    };
    [TESTBENCH, VALUES, WAVE, LOG].iter().try_for_each(|name| remove_stale(&options.out.join(name)))?;
    let is_faithful = verdict.retimed.is_empty() && confirm::fails_before_departing(cycles, &whole, &verdict);
    let is_recorded_failure = is_faithful || options.bucket.is_some();
    builds.note_known_signals(&whole, progress)?;
    let (wanted, failing_cycle) = (&whole.failure.clone(), whole.failing_cycle);
    status = ShrinkProgress { trials, cycles_before, best: Some(builds.keep(&whole)?), ..status };
    let mut search = ShrinkSearch::new(&builds, wanted, whole, status, progress, report);
    let last = unless_cancelled(search.run().and_then(|()| {
        search.begin(ShrinkStage::Writing);
        builds.attempt_with(&search.best.candidate, wanted, Dump::On, progress)
    }))?;
    let (trials, has_ended) = (search.status.trials, last.is_some());
    let best = last.flatten().unwrap_or(search.best);
    let (files, checking) = repro::write(&builds, &best)?;
    let can_prove = has_ended && plan.design.names_rtl();
    let proof = can_prove.then(|| unless_cancelled(repro::prove(&builds, &best, checking, compiler, progress)));
    let repro = Repro {
        best: ShortestFailing { plan: builds.plan_of(&best.candidate), cycles: best.edges },
        failure: best.failure,
        failing_cycle,
        passes_on_good_build: builds.good.is_some(),
        is_recorded_failure,
        proof: proof.transpose()?.flatten().unwrap_or(ReproOutcome::NotTried),
        end: match has_ended {
            false => ShrinkEnd::Stopped,
            true if trials >= options.most_trials => ShrinkEnd::OutOfTrials,
            true => ShrinkEnd::Finished,
        },
        files,
    };
    Ok(Shrinking { verdict, cycles_before, trials, repro: Ok(repro) })
}

fn unless_cancelled<T>(result: Result<T, ReplayError>) -> Result<Option<T>, ReplayError> {
    match result {
        Err(ReplayError::Cancelled(Cancelled) | ReplayError::Wave(WaveError::Cancelled(Cancelled))) => Ok(None),
        other => other.map(Some),
    }
}

fn claim(plan: &Plan, ShrinkOptions { out, good, .. }: &ShrinkOptions) -> Result<FolderLock, ReplayError> {
    let guard = good.rtl.iter().chain(&good.file_lists).fold(Guard::of(plan), |guard, input| guard.with(input));
    for (name, output) in
        [(TESTBENCH, ReplayOutput::Testbench), (VALUES, ReplayOutput::Values), (PLAN, ReplayOutput::ResultingPlan)]
    {
        guard.allow(&out.join(name), output)?;
    }
    let builds = [BAD_BUILD, GOOD_BUILD, REPRO_BUILD].map(|name| Simulation::built_files(&out.join(name)));
    guard.claim(out, "repro", &[builds.as_flattened(), &[out.join(WAVE), out.join(LOG)]].concat())
}

fn unpatched_spans(
    plan: &Plan,
    recording: &RecordedPorts,
    progress: &Progress,
) -> Result<Vec<super::CopiedSpan>, ReplayError> {
    let mut plan = plan.clone();
    plan.ports.iter_mut().for_each(|port| port.patches.clear());
    Ok(Script::new(&plan, recording, progress)?.copied_spans)
}

fn set_up<'a>(
    plan: &Plan,
    cycles: &'a Cycles<'a>,
    options: &'a ShrinkOptions,
    compiler: &Compiler,
) -> Result<Builds<'a>, ReplayError> {
    let (recording, out) =
        (cycles.recording, std::path::absolute(&options.out).map_err(ReplayError::at(&options.out))?);
    let testbench = |words: &[String]| (!words.is_empty()).then(|| Ok(Runner::Testbench(runner::anchored(words))));
    let good_sources = options.good.is_given().then(|| options.good.sources(&plan.design)).transpose()?;
    let bare = || compiler.harness(plan, recording, &out.join(BAD_BUILD)).map(Runner::Bare);
    let bare_good = |sources| {
        let mut plan = plan.clone();
        plan.design = options.good.design(&plan.design);
        let built = Compiler { sources, ..*compiler }.harness(&plan, recording, &out.join(GOOD_BUILD));
        built.map(Runner::Bare).map_err(|cause| match cause {
            ReplayError::Simulator(why) => ReplayError::Simulator(format!("the good build: {why}")),
            other => other,
        })
    };
    let bad = testbench(&options.command).unwrap_or_else(bare)?;
    let good = testbench(&options.good_command).or_else(|| good_sources.map(bare_good)).transpose()?;
    let folder = Workspace::within(&out).map_err(ReplayError::at(&out))?;
    let mut plan = match &bad {
        Runner::Bare(simulation) => simulation.with_design_ports(plan, compiler.progress)?,
        Runner::Testbench(_) => plan.clone(),
    };
    plan.inputs_only = false;
    Ok(Builds {
        plan,
        cycles,
        options,
        bad,
        good,
        folder,
        limit: options.timeout.unwrap_or(FIRST_LIMIT),
        unit: recording.tick(),
        known: Default::default(),
    })
}
