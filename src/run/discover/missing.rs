//! Finds the jobs that left no log, so that they count as incomplete and are not forgotten.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{FolderContents, RunFiles, name_of};
use super::names::{self, FileKind, is_among, words_of};
use crate::run::identity::split_seed;
use crate::run::verdict::evidence::FileEvidence;

/// Folders with these names are not jobs, even beside the folders of runs.
const OTHER_FOLDERS: &str = "cov coverage tmp temp rtl tb src doc docs scripts lib include";
const SOURCES: &str = "v sv vhd vhdl py c md";

/// For a folder named after a seed: its depth, and whether the seed is its whole name.
fn seed_shape(folder: &Path) -> Option<(usize, bool)> {
    split_seed(&name_of(folder)).map(|(test, _)| (folder.components().count(), test.is_empty()))
}

/// `beside` holds the runs in sibling folders, and `shapes` the [`seed_shape`] of every run's folder.
fn is_job(folder: &RunFiles, beside: &[&RunFiles], shapes: &FxHashSet<(usize, bool)>) -> bool {
    let shape = seed_shape(&folder.path).filter(|shape| shapes.contains(shape));
    if folder.path.is_symlink() || beside.is_empty() || shape.is_some_and(|(_, is_only_seed)| is_only_seed) {
        return !folder.path.is_symlink() && shape.is_some_and(|(_, is_only_seed)| is_only_seed);
    }
    let name = name_of(&folder.path);
    let entries: Vec<_> = folder.path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let holds = |kinds| {
        entries.iter().any(|entry| entry.extension().is_some_and(|kind| is_among(kinds, &kind.to_string_lossy())))
    };
    let has_job_name =
        !is_among(OTHER_FOLDERS, &name) && !names::is_subfolder_of_a_run(&name) && !names::is_for_reports(&name);
    let shares_a_word =
        |run: &&RunFiles| words_of(&name_of(&run.path)).any(|word| words_of(&name).any(|own| own == word));
    let is_like_them = beside.len() > 1 || beside.iter().any(shares_a_word);
    // The folder holds only files that a sibling run has too, such as its script or its compile log.
    let is_part_of = |run: &&RunFiles| entries.iter().all(|entry| run.path.join(&*name_of(entry)).is_file());
    let has_started = !folder.files.is_empty()
        || holds("sh sbatch log") && beside.iter().take(3).any(is_part_of)
        || entries.iter().any(|entry| entry.ends_with("latest"));
    !holds(SOURCES) && (shape.is_some() || has_job_name && (has_started || entries.is_empty() && is_like_them))
}

/// A folder with no log is a job if it is named and placed like the runs' folders, or if it lies beside them and holds
/// a waveform.
pub fn add_jobs_without_logs(contents: &mut FolderContents) {
    if contents.without_log.is_empty() {
        return;
    }
    let (mut shapes, mut by_parent) = (FxHashSet::default(), FxHashMap::<_, Vec<&RunFiles>>::default());
    for group in contents.runs.iter().filter(|group| group.path != group.main()) {
        shapes.extend(seed_shape(&group.path));
        by_parent.entry(group.path.parent()).or_default().push(group);
    }
    let mut jobs = std::mem::take(&mut contents.without_log);
    jobs.retain(|folder| is_job(folder, by_parent.get(&folder.path.parent()).map_or(&[], Vec::as_slice), &shapes));
    for mut job in jobs {
        job.files.insert(0, FileEvidence::of_name(job.path.join("sim.log"), FileKind::Missing));
        let at = contents.runs.partition_point(|run| run.path < job.path);
        contents.runs.insert(at, job);
    }
}
