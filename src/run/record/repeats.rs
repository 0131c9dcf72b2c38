//! Counts a run once where several batches of records hold it.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::RecordFile;
use crate::run::{Run, Verdict};

/// Drops each run that a later batch also holds. On the farm two jobs may use the same scratch folder in turn, so there
/// the log must be the same too. Within a night, a rerun in the same folder replaces the first attempt.
pub fn drop_repeats(files: &mut [&mut RecordFile]) {
    if files.iter().map(|file| file.batches.len()).sum::<usize>() < 2 {
        return;
    }
    // Paths seldom repeat, and their hashes show that in a tenth of the time and memory of a map of every run.
    let mut hashes: Vec<u64> = files.par_iter().flat_map(|file| file.runs.par_iter().map(path_hash)).collect();
    hashes.par_sort_unstable();
    let shared: FxHashSet<u64> = hashes.array_windows().filter(|[a, b]| a == b).map(|[hash, _]| *hash).collect();
    if shared.is_empty() {
        return;
    }
    let (mut last_holder, mut later_places, mut is_last) = (FxHashMap::default(), FxHashSet::default(), Vec::new());
    for (at, (batch, runs)) in files.iter().flat_map(|file| file.by_batch()).rev().enumerate() {
        for run in runs.iter().rev() {
            let (place, revision) = (run.path.as_os_str(), run.revision.filter(|_| batch.night.is_none()));
            // While a job's record is still empty, only its folder is known.
            let is_filled_in =
                run.verdict == Verdict::Incomplete && run.main_file().is_none() && later_places.contains(place);
            let mut holder = || *last_holder.entry((place, &run.test, &run.seed, revision)).or_insert(at);
            is_last.push(!shared.contains(&path_hash(run)) || holder() == at && !is_filled_in);
        }
        later_places.extend(runs.iter().filter(|_| batch.night.is_some()).map(|run| run.path.as_os_str()));
    }
    let mut keeps = is_last.into_iter().rev();
    files.iter_mut().for_each(|file| file.retain(&mut keeps));
}

fn path_hash(run: &Run) -> u64 {
    FxBuildHasher.hash_one(run.path.as_os_str())
}
