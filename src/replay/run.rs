//! Replays into the design alone: builds, plays and checks, and tries other input timings if the outputs mismatch.

use std::path::{Path, PathBuf};

use super::check::{check, unknown_outputs};
use super::simulate::Compiler;
use super::simulate::timing_search::{TimingSearch, agreement};
use super::{
    Guard, Outcome, Plan, RecordedPorts, ReplayError, ReplayOutput, ReplayVerdict, ReportedError, Script, Simulation,
    remove_stale,
};
use crate::fingerprint::headline;
use crate::io::{Progress, is_same_file};
use crate::run::{self, RunError};
use crate::sim::Simulator;
use crate::triage;
use crate::wave::Wave;

/// A fragment's outputs cannot show the right timing, so that is found on this many cycles from the recording's start.
const TRIAL_CYCLES: u64 = 4000;

pub struct Replayed {
    /// The plan, with the timings that were found.
    pub plan: Plan,
    pub verdict: ReplayVerdict,
    pub wave: PathBuf,
    pub log: PathBuf,
}

/// The plan must be valid, and `recording` must hold its ports. The plan that was played is saved in `out`, unless that
/// would replace `plan_file`, the user's own.
pub fn run(
    plan: &Plan,
    plan_file: Option<&Path>,
    recording: &RecordedPorts,
    simulator: Simulator,
    out: &Path,
    judging: &triage::TriageOptions,
    progress: &Progress,
) -> Result<Replayed, ReplayError> {
    let [wave, log, tape] = [Simulation::WAVE, Simulation::LOG, Simulation::TAPE].map(|name| out.join(name));
    let (mut script, build) = (Script::new(plan, recording, progress)?, out.join("build"));
    let compiler = Compiler::new(simulator, Compiler::sources(&plan.design)?, progress);
    let second_build = out.join("build-x-as-1");
    let files = [
        &[wave.clone(), log.clone(), tape][..],
        &Simulation::built_files(&build),
        &Simulation::built_files(&second_build),
    ]
    .concat();
    let saved = Some(out.join(Simulation::PLAN)).filter(|saved| plan_file.is_none_or(|own| !is_same_file(own, saved)));
    let guard = Guard::of(plan);
    if let Some(saved) = &saved {
        guard.allow(saved, ReplayOutput::ResultingPlan)?;
    }
    let _lock = guard.claim(out, Simulation::JOB, &files)?;
    [&wave, &log].into_iter().try_for_each(|path| remove_stale(path))?;
    let simulation = &compiler.harness(plan, recording, &build)?;
    let plan = &simulation.with_design_ports(plan, progress)?;
    script.plan = plan;
    let judge = |script: &Script| {
        simulation.play(script, out, progress)?;
        check(script, &mut Wave::open(&wave, progress)?, None, progress)
    };
    let with_timings = |found: Option<Plan>| match found {
        Some(found) => Ok((judge(&Script::new(&found, recording, progress)?)?, found)),
        None => judge(&script).map(|verdict| (verdict, plan.clone())),
    };
    let calibrated = script.is_fragment().then(|| calibrate(plan, recording, simulation, progress)).transpose()?;
    let (mut verdict, mut found) = with_timings(calibrated.flatten())?;
    if !script.is_fragment() && !verdict.departures.is_empty() {
        let search = TimingSearch { recording, simulation, end: script.end, progress };
        if let Some(better) = search.repair(plan, agreement(&verdict, recording))? {
            (verdict, found) = with_timings(Some(better))?;
        }
    }
    verdict.first_error = first_error(&log, judging, progress)?;
    let only_lacks_signals = verdict.outcome() == Outcome::EquivalentMissingSignals;
    if simulator == Simulator::Verilator && only_lacks_signals && !verdict.never_compared.is_empty() {
        let script = Script::new(&found, recording, progress)?;
        verdict.never_compared =
            unknown_outputs::unproven(&verdict.never_compared, &script, &wave, &compiler, &second_build)?;
    }
    if let Some(saved) = &saved {
        found.save(saved)?;
    }
    Ok(Replayed { plan: found, verdict, wave, log })
}

/// The first error in the log of a replay, as triage finds it, with its time and place.
pub fn first_error(
    log: &Path,
    judging: &triage::TriageOptions,
    progress: &Progress,
) -> Result<Option<ReportedError>, ReplayError> {
    let runs = match triage::ended_runs(log, judging, progress) {
        Ok(runs) => runs,
        Err(RunError::NoRuns { .. }) => Vec::new(),
        Err(RunError::Cancelled(cancelled)) => return Err(cancelled.into()),
        Err(other) => return Err(ReplayError::Simulator(format!("the replay's log cannot be read: {other}"))),
    };
    let mut failed = runs.into_iter().filter(|run| run.verdict != run::Verdict::Pass);
    Ok(failed.find_map(|run| run.first_error).map(|error| {
        let source = error.source.iter().map(|(file, line)| format!("{file}:{line}"));
        let place: Vec<_> = source.chain(error.time.iter().map(|time| format!("time {time}"))).collect();
        let message = Some(headline(&error.msg)).filter(|text| !text.is_empty()).unwrap_or("an assertion failed");
        let text = if place.is_empty() { message.to_owned() } else { format!("{message} ({})", place.join(", ")) };
        ReportedError { text, line: Some(error.line) }
    }))
}

/// Returns the plan with the timings that the start of its recording needs, or `None` if it has them or none work.
pub fn calibrate(
    plan: &Plan,
    recording: &RecordedPorts,
    simulation: &Simulation,
    progress: &Progress,
) -> Result<Option<Plan>, ReplayError> {
    let Some(period) = plan.period(recording)? else { return Ok(None) };
    if !recording.source.gaps.is_empty() || recording.source.start > 0 {
        return Ok(None);
    }
    let mut whole = plan.clone();
    whole.chain.clear();
    let search =
        TimingSearch { recording, simulation, end: recording.end().min(period.saturating_mul(TRIAL_CYCLES)), progress };
    let departs = search.reach(&whole, search.end)?;
    let mut found = if departs < search.end { search.repair(&whole, departs)? } else { None };
    if let Some(found) = &mut found {
        found.chain.clone_from(&plan.chain);
    }
    Ok(found)
}
