//! Run records: each run's raw evidence as JSON Lines, for the farm and for the history.
//!
//! They hold no fingerprint, so any later rules can bucket them. `format` has the stored types, which change only by
//! gaining optional fields, and `read` and `write` turn them into runs and back.

mod format;
mod read;
mod repeats;
pub(super) mod stand_in;
mod write;

use std::ops::Range;
use std::path::{Path, PathBuf};

pub use format::joined;
pub use read::is_record;
pub use repeats::drop_repeats;
pub use write::{Purpose, encode, save};

use self::format::NightHeader;
use crate::run::Run;

/// How the name of a file in a history ends.
pub const NIGHT_SUFFIX: &str = ".night.dvlens.jsonl.gz";

pub fn is_night_file(path: &Path) -> bool {
    super::name_of(path).ends_with(NIGHT_SUFFIX)
}

#[derive(Clone, Debug, Default)]
pub struct RecordFile {
    /// Their paths are absolute.
    pub runs: Vec<Run>,
    /// Several if the file was joined from several.
    pub batches: Vec<Batch>,
    /// How many runs its headers count.
    pub promised: usize,
    /// The first sign that runs are missing from it.
    pub damage: Option<String>,
}

/// What one call of dvlens wrote.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Positions in the file's runs.
    pub runs: Range<usize>,
    /// Where it was written.
    pub folder: Option<PathBuf>,
    /// What its runs were judged with.
    pub patterns: Box<[String]>,
    pub night: Option<Box<NightHeader>>,
}

impl RecordFile {
    pub fn by_batch(&self) -> impl DoubleEndedIterator<Item = (&Batch, &[Run])> {
        self.batches.iter().map(|batch| (batch, &self.runs[batch.runs.clone()]))
    }

    /// Takes from `keeps` whether each run stays.
    pub fn retain(&mut self, keeps: &mut impl Iterator<Item = bool>) {
        let (keeps, mut end) = (keeps.take(self.runs.len()).collect::<Vec<_>>(), 0);
        for batch in &mut self.batches {
            batch.runs = end..end + keeps[batch.runs.clone()].iter().filter(|&&stays| stays).count();
            end = batch.runs.end;
        }
        let mut keeps = keeps.into_iter();
        self.runs.retain(|_| keeps.next() == Some(true));
    }
}

/// Moves `more` to the end of `runs`, with no copy if there are none yet.
pub fn append(runs: &mut Vec<Run>, more: Vec<Run>) {
    if runs.is_empty() { *runs = more } else { runs.extend(more) }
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
