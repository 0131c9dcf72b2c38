//! Run records: each run's raw evidence as JSON Lines, for the farm and for the history.
//!
//! They hold no fingerprint, so any later rules can bucket them. `format` has the stored types, which change only by
//! gaining optional fields, and `read` and `write` turn them into runs and back.

mod format;
mod read;
mod write;

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

pub use format::{Header, joined};
pub use read::{RecordFile, is_record};
pub use write::{Purpose, encode, save};

use super::{Run, Verdict};

/// The runs that one call of dvlens wrote. A file holds several batches if it was joined from several.
#[derive(Debug, Default)]
pub struct Batch {
    pub header: Header,
    /// Their paths are absolute.
    pub runs: Vec<Run>,
}

/// One spelling for a file or folder, whichever way it was reached. A link to a file is not followed, since it is the
/// link that belongs to the run.
pub fn anchored(path: &Path) -> PathBuf {
    let resolved = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => {
            Path::new(".").join(folder).canonicalize().map(|at| at.join(name))
        }
        _ => Path::new(".").join(path).canonicalize(),
    };
    let resolved = resolved.or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned());
    // As it will read once it has been through JSON.
    resolved.to_string_lossy().into_owned().into()
}

/// Drops each run that a later batch holds too. On the farm two jobs may use one scratch folder in turn, so there the
/// log must also be the same. In a night, a run that was repeated in place replaces its first attempt.
pub fn drop_repeats<'a>(batches: impl Iterator<Item = &'a mut Batch>) {
    let mut batches: Vec<&mut Batch> = batches.collect();
    if batches.len() < 2 {
        return;
    }
    let mut last_holder = FxHashMap::default();
    last_holder.reserve(batches.iter().map(|batch| batch.runs.len()).sum());
    let (mut is_last, mut later_places) = (Vec::new(), FxHashSet::default());
    for (at, batch) in batches.iter().enumerate().rev() {
        for run in batch.runs.iter().rev() {
            let (place, revision) = (run.path.as_os_str(), run.revision.filter(|_| batch.header.night.is_none()));
            // While a job's record is still empty, only its folder is known.
            let is_filled_in =
                run.verdict == Verdict::Incomplete && run.main_file().is_none() && later_places.contains(place);
            is_last
                .push(*last_holder.entry((place, &run.test, &run.seed, revision)).or_insert(at) == at && !is_filled_in);
        }
        later_places.extend(batch.runs.iter().filter(|_| batch.header.night.is_some()).map(|run| run.path.as_os_str()));
    }
    for batch in &mut batches {
        batch.runs.retain(|_| is_last.pop() == Some(true));
    }
}
