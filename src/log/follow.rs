//! Watches a file that a simulator is still writing, and that a rerun may cut short or replace.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::line::lines;
use super::scan::cuts::{line_start, starts_entry};
use super::{Filter, Layout, LogClock, Query, UnitHints};
use crate::base::time::Timescale;
use crate::io::{InputError, Progress, Source};

/// This many bytes from each end of the text are kept, to detect a rerun whose log is already longer than the old one.
const SAMPLE: usize = 1 << 10;
/// How far back to search for the start of a message that may be unfinished.
const LOOK_BACK: u64 = 64 << 10;

/// A file shorter than this may not have shown its layout or its time format yet.
const YOUNG_BYTES: u64 = 256 << 10;

/// An open log or sidecar, which can be polled for growth.
#[derive(Clone)]
pub struct LogFile {
    pub source: Arc<Source>,
    pub layout: Layout,
    pub clock: LogClock,
    tail: Tail,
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
        let (tail, source) = Tail::open(path, progress)?;
        let clock = hints.map(|hints| LogClock::of(&source, hints, progress)).transpose()?.unwrap_or_default();
        Ok(LogFile { layout: Layout::of(&source)?, source: source.into(), clock, tail })
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub fn query<'a>(&'a self, filter: &'a Filter) -> Query<'a> {
        let unit = self.clock.unit().unwrap_or(Timescale::NANOSECOND);
        Query { source: &self.source, layout: self.layout, filter, unit }
    }

    /// Whether its layout and clock may still change as it grows.
    pub fn is_young(&self) -> bool {
        self.source.len() < YOUNG_BYTES
    }

    /// Returns `None` if the file is unchanged. One that is missing for the moment is left for the next poll.
    pub fn poll(&self, hints: Option<&dyn UnitHints>, progress: &Progress) -> Result<Option<FileGrowth>, InputError> {
        let mut tail = self.tail.clone();
        let (source, has_restarted) = match tail.look(progress) {
            None => return Ok(None),
            Some(Change::Grown(source)) => (source, false),
            Some(Change::Restarted(source)) => (source, true),
        };
        let mut file = LogFile { source: source.into(), tail, ..*self };
        if has_restarted || self.is_young() {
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
    written: Option<SystemTime>,
}

impl FileVersion {
    /// `None` while the file is missing, and for a pipe.
    fn of(path: &Path) -> Option<FileVersion> {
        path.is_file().then_some(())?;
        // On NFS, only opening a file refreshes the client's cached attributes.
        let now = File::open(path).and_then(|file| file.metadata()).ok()?;
        Some(FileVersion { inode: now.ino(), len: now.len(), written: now.modified().ok() })
    }
}

/// What a file was like when it was last opened.
#[derive(Clone)]
pub struct Tail {
    path: PathBuf,
    version: Option<FileVersion>,
    len: u64,
    sample: Vec<u8>,
}

pub enum Change {
    /// It still starts with what was read.
    Grown(Source),
    Restarted(Source),
}

impl Tail {
    pub fn open(path: &Path, progress: &Progress) -> Result<(Tail, Source), InputError> {
        // Taken first, so that a write while the file is opened shows as a change.
        let version = FileVersion::of(path);
        let source = Source::open(path, progress)?;
        Ok((Tail { path: path.to_owned(), version, len: source.len(), sample: sample(&source, source.len())? }, source))
    }

    /// A file that is missing, or is cut short while it is looked at, is left for the next look.
    pub fn look(&mut self, progress: &Progress) -> Option<Change> {
        FileVersion::of(&self.path).filter(|&now| Some(now) != self.version)?;
        let (now, source) = Tail::open(&self.path, progress).ok()?;
        let inode = |tail: &Tail| tail.version.map(|version| version.inode);
        let is_same =
            inode(&now) == inode(self) && now.len >= self.len && sample(&source, self.len).ok()? == self.sample;
        *self = now;
        Some(if is_same { Change::Grown(source) } else { Change::Restarted(source) })
    }
}

fn sample(source: &Source, len: u64) -> Result<Vec<u8>, InputError> {
    let count = len.min(SAMPLE as u64);
    let mut bytes = vec![0; 2 * count as usize];
    let (head, tail) = bytes.split_at_mut(count as usize);
    source.read_at(0, head)?;
    source.read_at(len - count, tail)?;
    Ok(bytes)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// The simulator may be in the middle of a message of several lines.
    Busy,
    Paused,
}

/// The end of the finished text: after the last complete line if the writer is paused, or else before the last message.
pub fn finished_end(source: &Source, writer: Writer) -> Result<u64, InputError> {
    let end = line_start(source, source.len())?;
    if writer == Writer::Paused {
        return Ok(end);
    }
    let (start, mut bytes, mut scratch) = (end.saturating_sub(LOOK_BACK), Vec::new(), Vec::new());
    // The window may start in the middle of a line.
    let whole = lines(source.slice(start, (end - start) as usize, &mut bytes)?).skip(usize::from(start > 0));
    let message = whole.filter(|(_, line)| starts_entry(line, &mut scratch)).last();
    Ok(message.map_or(end, |(at, _)| start + at as u64))
}
