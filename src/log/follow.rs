//! Watches a file that a simulator is still writing, and that a rerun may cut short or replace.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::line::lines;
use super::scan::cuts::{line_start, starts_entry};
use super::{Filter, Layout, LogClock, Query, UnitHints};
use crate::io::{InputError, Progress, Source};

/// This many bytes from each end of the text are kept, to detect a rerun whose log is already longer than the old one.
const SAMPLE: usize = 1 << 10;
/// How far back to search for the start of a message that may be unfinished.
const LOOK_BACK: u64 = 64 << 10;

/// A file shorter than this may not have shown its layout or its time format yet.
pub(super) const YOUNG_BYTES: u64 = 256 << 10;

/// An open log or sidecar, which can be polled for growth.
#[derive(Clone)]
pub struct LogFile {
    pub source: Arc<Source>,
    pub layout: Layout,
    pub clock: LogClock,
    version: Option<FileVersion>,
    sample: Arc<[u8]>,
}

/// What [`LogFile::poll`] found, with the file's new state.
pub enum FileGrowth {
    Grown(LogFile),
    /// A rerun has truncated or replaced it.
    Restarted(LogFile),
}

impl LogFile {
    /// A caller that reads no times passes no `hints`, which saves looking for their unit.
    pub fn open(path: &Path, hints: Option<&dyn UnitHints>, progress: &Progress) -> Result<LogFile, InputError> {
        // Read first, so that a write during the open shows as a change at the next poll.
        let version = FileVersion::of(path);
        let source = Source::open(path, progress)?;
        let clock = hints.map(|hints| LogClock::of(&source, hints, progress)).transpose()?.unwrap_or_default();
        let (layout, sample) = (Layout::of(&source)?, sample(&source, source.len())?);
        Ok(LogFile { source: source.into(), layout, clock, version, sample })
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub fn query<'a>(&'a self, filter: &'a Filter) -> Query<'a> {
        Query { source: &self.source, layout: self.layout, filter, times: self.clock.reading() }
    }

    /// Returns `None` if the file is unchanged. One that is missing or being truncated is left for the next poll.
    pub fn poll(&self, hints: Option<&dyn UnitHints>, progress: &Progress) -> Result<Option<FileGrowth>, InputError> {
        let version = FileVersion::of(self.path());
        if version.is_none() || version == self.version {
            return Ok(None);
        }
        let old_len = self.source.len();
        let reopen = || {
            let source = Source::open(self.path(), progress)?;
            let has_same_start = source.len() >= old_len && sample(&source, old_len)? == self.sample;
            Ok::<_, InputError>((sample(&source, source.len())?, has_same_start, source))
        };
        let Ok((sample, has_same_start, source)) = reopen() else { return Ok(None) };
        let inode = |version: Option<FileVersion>| version.map(|version| version.inode);
        let has_restarted = !has_same_start || inode(version) != inode(self.version);
        let mut file =
            LogFile { source: source.into(), version, sample, layout: self.layout, clock: self.clock.clone() };
        if has_restarted || old_len < YOUNG_BYTES {
            file.layout = Layout::of(&file.source)?;
            if let Some(hints) = hints.filter(|_| has_restarted || self.clock.bare_unit().is_none()) {
                file.clock = LogClock::of(&file.source, hints, progress)?;
            }
        }
        Ok(Some(if has_restarted { FileGrowth::Restarted(file) } else { FileGrowth::Grown(file) }))
    }

    /// If a rerun has put `new` in this file's place, takes in what this one gained first. Returns whether it did.
    pub fn catch_up_if_replaced_by(&mut self, new: &LogFile) -> bool {
        Arc::get_mut(&mut self.source).is_some_and(|source| source.catch_up_if_replaced_by(&new.source))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct FileVersion {
    inode: u64,
    len: u64,
    modified: Option<SystemTime>,
}

impl FileVersion {
    /// `None` while the file is missing, and for a pipe.
    fn of(path: &Path) -> Option<FileVersion> {
        path.is_file().then_some(())?;
        // On NFS, only opening a file refreshes the client's cached attributes.
        let now = File::open(path).and_then(|file| file.metadata()).ok()?;
        Some(FileVersion { inode: now.ino(), len: now.len(), modified: now.modified().ok() })
    }
}

/// The first and last bytes of the first `len` bytes of `source`.
fn sample(source: &Source, len: u64) -> Result<Arc<[u8]>, InputError> {
    let count = len.min(SAMPLE as u64);
    let mut bytes = vec![0; 2 * count as usize];
    let (head, tail) = bytes.split_at_mut(count as usize);
    source.read_at(0, head)?;
    source.read_at(len - count, tail)?;
    Ok(bytes.into())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriterState {
    /// The simulator may be in the middle of a message of several lines.
    Busy,
    Paused,
}

/// The end of the finished text: after the last complete line if the writer is paused, or else before the last message.
pub fn finished_end(source: &Source, writer: WriterState) -> Result<u64, InputError> {
    let end = line_start(source, source.len())?;
    if writer == WriterState::Paused {
        return Ok(end);
    }
    let (start, mut bytes, mut scratch) = (end.saturating_sub(LOOK_BACK), Vec::new(), Vec::new());
    // The window may start in the middle of a line.
    let whole = lines(source.slice(start, (end - start) as usize, &mut bytes)?).skip(usize::from(start > 0));
    let message = whole.filter(|(_, line)| starts_entry(line, &mut scratch)).last();
    Ok(message.map_or(end, |(at, _)| start + at as u64))
}
