//! A whole replay into the bare design: build, play, check, and try other timings if the outputs depart.

use std::path::{Path, PathBuf};

use super::simulation::Compiler;
use super::timing::{Search, agreement};
use super::{Claim, Guard, Plan, Reel, ReplayError, Script, Simulation, Verdict, check, remove_stale};
use crate::input::Progress;
use crate::sim::Simulator;
use crate::wave::Wave;

/// A fragment's outputs say nothing of timing, so that is found on this many cycles from the recording's start.
const TRIAL_CYCLES: u64 = 4000;

pub struct Replayed {
    /// With the timings that were found.
    pub plan: Plan,
    pub verdict: Verdict,
    /// The ports whose timing had to change.
    pub retimed: Vec<usize>,
    pub wave: PathBuf,
    pub log: PathBuf,
}

/// The plan must be valid, and `reel` its own. No other replay writes into `out` until the claim is dropped.
pub fn run(
    plan: &Plan,
    reel: &Reel,
    simulator: Simulator,
    out: &Path,
    progress: &Progress,
) -> Result<(Replayed, Claim), ReplayError> {
    let [wave, log, tape] = [Simulation::WAVE, Simulation::LOG, Simulation::TAPE].map(|name| out.join(name));
    let (script, build) = (Script::new(plan, reel, progress)?, out.join("build"));
    let compiler = Compiler { simulator, sources: Compiler::sources(&plan.design)?, progress };
    let files = [&[wave.clone(), log.clone(), tape][..], &Simulation::built_files(&build)].concat();
    let claim = Guard::of(plan).claim(out, Simulation::JOB, &files)?;
    [&wave, &log].into_iter().try_for_each(|path| remove_stale(path))?;
    let simulation = &compiler.harness(plan, reel, &build)?;
    let judge = |script: &Script| {
        simulation.play(script, out, progress)?;
        check(script, &mut Wave::open(&wave, progress)?, None, progress)
    };
    let with_timings = |found: Option<Plan>| match found {
        Some(found) => Ok((judge(&Script::new(&found, reel, progress)?)?, found)),
        None => judge(&script).map(|verdict| (verdict, plan.clone())),
    };
    let calibrated = script.is_fragment().then(|| calibrate(plan, reel, simulation, progress)).transpose()?;
    let (mut verdict, mut found) = with_timings(calibrated.flatten())?;
    if !script.is_fragment() && !verdict.departures.is_empty() {
        let search = Search { reel, simulation, end: script.end, progress };
        if let Some(better) = search.repair(plan, agreement(&verdict, reel))? {
            (verdict, found) = with_timings(Some(better))?;
        }
    }
    let manner = |plan: &Plan, port: usize| (plan.ports[port].timing(), plan.ports[port].starts_with_edge(reel));
    let retimed = (0..plan.ports.len()).filter(|&port| manner(plan, port) != manner(&found, port)).collect();
    Ok((Replayed { plan: found, verdict, retimed, wave, log }, claim))
}

/// The plan with the timings that the start of its recording needs, unless it has them already or none do.
pub fn calibrate(
    plan: &Plan,
    reel: &Reel,
    simulation: &Simulation,
    progress: &Progress,
) -> Result<Option<Plan>, ReplayError> {
    let Some(period) = plan.period(reel)? else { return Ok(None) };
    if !reel.source.gaps.is_empty() || reel.source.start > 0 {
        return Ok(None);
    }
    let mut whole = plan.clone();
    whole.chain.clear();
    let search = Search { reel, simulation, end: reel.end().min(period.saturating_mul(TRIAL_CYCLES)), progress };
    let departs = search.reach(&whole, search.end)?;
    let mut found = if departs < search.end { search.repair(&whole, departs)? } else { None };
    found.iter_mut().for_each(|found| found.chain.clone_from(&plan.chain));
    Ok(found)
}
