//! Finds each failing run's reference run: the passing run of the same test and seed in an earlier regression.

use std::ffi::OsStr;

use rustc_hash::FxHashMap;

use super::identity::Setup;
use super::{ReferenceRun, Run, Verdict};

/// What identifies a run's stimulus: its seed, or its file name if it has no seed.
fn stimulus(run: &Run) -> Result<&str, Option<&OsStr>> {
    run.seed.as_deref().ok_or(run.path.file_name())
}

/// Finds the setup among `namesakes` that matches `run`'s bench, parameters and program.
fn setup_among<'a>(run: &Run, namesakes: &[&'a Run]) -> Option<&'a Setup> {
    let setups = || namesakes.iter().map(|other| other.setup());
    // A run given by a deeper path has a shorter location, so its absolute path is tried too.
    let by_whole_path = || {
        let whole = run.location_in(&std::path::absolute(&run.path).unwrap_or_default());
        let above = setups()
            .map(|other| &other.location)
            .filter(|other| whole.ends_with(other) && other.ends_with(&run.setup().location));
        Setup { location: above.max_by_key(|other| other.len())?.clone(), ..run.setup().clone() }.counterpart(setups())
    };
    run.setup().counterpart(setups()).or_else(by_whole_path)
}

pub fn find_references<'a>(runs: impl Iterator<Item = &'a mut Run>, baseline: &[Run]) {
    let mut by_stimulus = FxHashMap::<_, Vec<&Run>>::default();
    for run in baseline {
        let mut tests: Vec<&str> = run.test_names().flatten().collect();
        tests.dedup();
        tests.into_iter().for_each(|test| by_stimulus.entry((test, stimulus(run))).or_default().push(run));
    }
    for run in runs.filter(|run| run.verdict != Verdict::Pass) {
        let namesakes =
            run.test.as_deref().and_then(|test| by_stimulus.get(&(test, stimulus(run))).cloned()).unwrap_or_default();
        let setup = setup_among(run, &namesakes);
        let same = || namesakes.iter().filter(|other| Some(other.setup()) == setup);
        let good = same().filter(|other| other.verdict == Verdict::Pass).min_by_key(|other| other.waves.is_empty());
        let failed_too = same().any(|other| other.verdict == Verdict::Fail && other.test == run.test);
        run.passed_in_baseline = (good.is_some() || failed_too).then_some(good.is_some());
        run.reference_run = good.map(|good| reference_of(good));
    }
}

fn reference_of(Run { path, test, waves, .. }: &Run) -> Box<ReferenceRun> {
    Box::new(ReferenceRun { path: path.clone(), test: test.clone(), waves: waves.clone() })
}

/// When exactly two runs are opened and one passed, it is the other's reference run, whatever their seeds.
pub fn pair_two_runs(runs: &mut [Run]) {
    if let [one, other] = runs {
        let (good, bad) = if one.verdict == Verdict::Pass { (one, other) } else { (other, one) };
        if good.verdict == Verdict::Pass && bad.verdict != Verdict::Pass {
            bad.reference_run = Some(reference_of(good));
        }
    }
}
