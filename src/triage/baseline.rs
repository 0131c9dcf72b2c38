//! What an earlier regression adds: new, known and fixed, and each failing run's good twin.

use std::ffi::OsStr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bucket, Run, Status, Triage, Twin, Verdict};
use crate::log::Role;

/// `earlier` are the baseline's buckets under today's rules.
pub fn compare(triage: &mut Triage, earlier: &[Bucket]) {
    let baseline = triage.baseline.as_deref().unwrap_or_default();
    let known: FxHashSet<&str> = earlier.iter().map(|bucket| bucket.id.as_str()).collect();
    for bucket in &mut triage.buckets {
        bucket.status = Some(if known.contains(bucket.id.as_str()) { Status::Known } else { Status::New });
    }
    let present: FxHashSet<&str> = triage.buckets.iter().map(|bucket| bucket.id.as_str()).collect();
    let ran: FxHashSet<_> = triage.runs.iter().filter(|run| was_simulated(run)).flat_map(Run::test_names).collect();
    for gone in earlier.iter().filter(|bucket| !present.contains(bucket.id.as_str())) {
        // A shared build has no test of its own, and any simulation shows that it works again.
        let is_shown_fixed = |run: &Run| {
            ran.contains(&run.test.as_deref()) || (never_started(run) && !ran.is_empty() && run.seed.is_none())
        };
        let list = if gone.runs.iter().all(|&at| is_shown_fixed(&baseline[at])) {
            &mut triage.fixed
        } else {
            &mut triage.not_rerun
        };
        list.push(Bucket { runs: Vec::new(), ..gone.clone() });
    }
}

fn never_started(run: &Run) -> bool {
    run.first_error.as_ref().is_some_and(|error| matches!(error.role, Role::Build | Role::Licence))
}

fn was_simulated(run: &Run) -> bool {
    run.verdict != Verdict::Incomplete && !never_started(run)
}

/// Two runs with no seed are the same run only if they also have the same name.
fn stimulus(run: &Run) -> Result<&str, Option<&OsStr>> {
    run.seed.as_deref().ok_or(run.path.file_name())
}

pub fn find_twins(triage: &mut Triage, baseline: &[Run]) {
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
    for run in triage.runs.iter_mut().chain(&mut triage.running).filter(|run| run.verdict != Verdict::Pass) {
        let good = run.test.as_deref().and_then(|test| passes.get(&(test, stimulus(run))).copied()).cloned();
        let failed_too = run.test.as_deref().is_some_and(|test| failures.contains(&(test, stimulus(run))));
        run.passed_in_baseline = (good.is_some() || failed_too).then_some(good.is_some());
        run.twin = good.map(|Run { path, logs, sidecars, waves, .. }| Twin { path, logs, sidecars, waves });
    }
}
