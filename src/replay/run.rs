//! A whole replay into the bare design: build, play, check, and try other timings if the outputs depart.

use std::fs;
use std::path::{Path, PathBuf};

use super::timing::{Search, agreement};
use super::{Plan, Reel, ReplayError, Script, Simulation, Verdict, check};
use crate::config::is_same_file;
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

/// The plan must be valid, and `reel` its own.
pub fn run(
    plan: &Plan,
    reel: &Reel,
    simulator: Simulator,
    out: &Path,
    progress: &Progress,
) -> Result<Replayed, ReplayError> {
    let (wave, log) = (out.join(Simulation::WAVE), out.join(Simulation::LOG));
    if is_same_file(&wave, &plan.recording) {
        return Err(ReplayError::Plan(format!("the replay would overwrite {}; choose another folder", wave.display())));
    }
    let script = Script::new(plan, reel, progress)?;
    fs::create_dir_all(out).map_err(ReplayError::at(out))?;
    let simulation = &Simulation::build(plan, reel, simulator, &out.join("build"), progress)?;
    let judge = |script: &Script| {
        simulation.play(script, out, progress)?;
        check(script, &mut Wave::open(&wave, progress)?, None, progress)
    };
    let mut verdict = judge(&script)?;
    let found = if script.is_fragment() {
        calibrate(plan, reel, simulation, progress)?
    } else if verdict.departures.is_empty() {
        None
    } else {
        Search { reel, simulation, end: script.end, progress }.repair(plan, agreement(&verdict, reel))?
    };
    if let Some(found) = &found {
        verdict = judge(&Script::new(found, reel, progress)?)?;
    }
    let found = found.unwrap_or_else(|| plan.clone());
    let manner = |plan: &Plan, port: usize| (plan.ports[port].timing(), plan.ports[port].starts_with_edge(reel));
    let retimed = (0..plan.ports.len()).filter(|&port| manner(plan, port) != manner(&found, port)).collect();
    Ok(Replayed { plan: found, verdict, retimed, wave, log })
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
