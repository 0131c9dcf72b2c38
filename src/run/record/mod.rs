//! Run records: each run's raw evidence as JSON Lines, for the farm and for the history.
//!
//! Records hold no fingerprint, so they can be bucketed under any later rules. `format` has the stored types, which may
//! only gain optional fields. `read` and `write` convert between them and runs.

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
pub use write::{RecordPurpose, encode, save};

use self::format::NightHeader;
use crate::run::Run;

/// The suffix of each file in a history folder.
pub const NIGHT_SUFFIX: &str = ".night.dvlens.jsonl.gz";

pub fn is_night_file(path: &Path) -> bool {
    super::name_of(path).ends_with(NIGHT_SUFFIX)
}

#[derive(Clone, Debug, Default)]
pub struct RecordFile {
    /// Their paths are absolute.
    pub runs: Vec<Run>,
    /// A file that was joined from several files has several batches.
    pub batches: Vec<Batch>,
    /// The number of runs that its headers announce.
    pub announced_runs: usize,
    /// The first sign that runs are missing from the file.
    pub damage: Option<String>,
}

/// The runs that one call of dvlens wrote.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Indices into the file's runs.
    pub runs: Range<usize>,
    /// Where it was written.
    pub folder: Option<PathBuf>,
    /// The options that its runs were judged with.
    pub patterns: Box<[String]>,
    pub night: Option<Box<NightHeader>>,
}

impl RecordFile {
    pub fn by_batch(&self) -> impl DoubleEndedIterator<Item = (&Batch, &[Run])> {
        self.batches.iter().map(|batch| (batch, &self.runs[batch.runs.clone()]))
    }

    /// Keeps each run for which `keeps` yields true.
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

/// The canonical path of a file or folder. A link to a file is not followed, because the link is what belongs to the
/// run.
pub fn anchored(path: &Path) -> PathBuf {
    let resolved = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => {
            Path::new(".").join(folder).canonicalize().map(|at| at.join(name))
        }
        _ => Path::new(".").join(path).canonicalize(),
    };
    let resolved = resolved.or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned());
    // Records are JSON, so the path must be valid UTF-8.
    resolved.to_string_lossy().into_owned().into()
}
