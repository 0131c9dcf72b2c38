//! Finds each failing run's good twin in an earlier regression.

use std::ffi::OsStr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Run, Twin, Verdict};

/// Two runs with no seed are the same run only if they also have the same name.
fn stimulus(run: &Run) -> Result<&str, Option<&OsStr>> {
    run.seed.as_deref().ok_or(run.path.file_name())
}

pub fn find_references<'a>(runs: impl Iterator<Item = &'a mut Run>, baseline: &[Run]) {
    let mut passes = FxHashMap::<_, &Run>::default();
    for run in baseline.iter().filter(|run| run.verdict == Verdict::Pass) {
        for test in run.test_names().flatten() {
            let best = passes.entry((test, stimulus(run))).or_insert(run);
            if best.waves.is_empty() && !run.waves.is_empty() {
                *best = run;
            }
        }
    }
    let failed = baseline.iter().filter(|run| run.verdict == Verdict::Fail);
    let failures: FxHashSet<_> = failed.filter_map(|run| Some((run.test.as_deref()?, stimulus(run)))).collect();
    for run in runs.filter(|run| run.verdict != Verdict::Pass) {
        let good = run.test.as_deref().and_then(|test| passes.get(&(test, stimulus(run))).copied());
        let failed_too = run.test.as_deref().is_some_and(|test| failures.contains(&(test, stimulus(run))));
        run.passed_in_baseline = (good.is_some() || failed_too).then_some(good.is_some());
        run.twin = good.map(twin_of);
    }
}

fn twin_of(Run { path, logs, sidecars, waves, .. }: &Run) -> Box<Twin> {
    Box::new(Twin { path: path.clone(), logs: logs.clone(), sidecars: sidecars.clone(), waves: waves.clone() })
}

/// Of just two runs, one that passed is the other's twin, whatever their seeds.
pub fn pair_two_runs(runs: &mut [Run]) {
    if let [one, other] = runs {
        let (good, bad) = if one.verdict == Verdict::Pass { (one, other) } else { (other, one) };
        if good.verdict == Verdict::Pass && bad.verdict != Verdict::Pass {
            bad.twin = Some(twin_of(good));
        }
    }
}
