//! Watches a file that a simulator is still writing, and that a rerun may cut short or replace.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::line::lines;
use super::scan::cuts::{line_start, starts_entry};
use crate::io::{InputError, Progress, Source};

/// This much of each end of the known text is kept, to notice a rerun that has already outgrown it.
const SAMPLE: usize = 1 << 10;
/// How long a message may be held back.
const LOOK_BACK: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    len: u64,
    written: Option<SystemTime>,
}

impl Stamp {
    /// `None` while the file is missing, and for a pipe.
    fn of(path: &Path) -> Option<Stamp> {
        path.is_file().then_some(())?;
        // On NFS only opening a file refreshes what the client knows of it.
        let now = File::open(path).and_then(|file| file.metadata()).ok()?;
        Some(Stamp { inode: now.ino(), len: now.len(), written: now.modified().ok() })
    }
}

/// What a file was like when it was last opened.
#[derive(Clone)]
pub struct Tail {
    path: PathBuf,
    stamp: Option<Stamp>,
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
        let stamp = Stamp::of(path);
        let source = Source::open(path, progress)?;
        Ok((Tail { path: path.to_owned(), stamp, len: source.len(), sample: sample(&source, source.len())? }, source))
    }

    /// A file that is missing, or is cut short while it is looked at, is left for the next look.
    pub fn look(&mut self, progress: &Progress) -> Option<Change> {
        Stamp::of(&self.path).filter(|&now| Some(now) != self.stamp)?;
        let (now, source) = Tail::open(&self.path, progress).ok()?;
        let inode = |tail: &Tail| tail.stamp.map(|stamp| stamp.inode);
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
    /// It may be in the middle of a message of several lines.
    Busy,
    Paused,
}

/// Where the text that the writer has finished ends: after the last whole line, or before the last message.
pub fn finished_end(source: &Source, writer: Writer) -> Result<u64, InputError> {
    let end = line_start(source, source.len())?;
    if writer == Writer::Paused {
        return Ok(end);
    }
    let (start, mut bytes, mut scratch) = (end.saturating_sub(LOOK_BACK), Vec::new(), Vec::new());
    // The window's first line may be only the end of one.
    let whole = lines(source.slice(start, (end - start) as usize, &mut bytes)?).skip(usize::from(start > 0));
    let message = whole.filter(|(_, line)| starts_entry(line, &mut scratch)).last();
    Ok(message.map_or(end, |(at, _)| start + at as u64))
}
