//! Tells a waveform that has grown from one that was written anew, so that the values of two runs are never mixed.

use std::fs::Metadata;
use std::hash::Hasher;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::{FormatReader, Wave, WaveError};
use crate::io::{InputError, Source};

/// This much is compared at each end of what a file held. A rerun has another date or, if it ran longer, another end.
const SAMPLED_BYTES: u64 = 32 << 10;
/// A simulator that is still running writes again within this time.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A large file is looked at less often, so its pause may be a second for each this many bytes.
const BYTES_PER_SECOND_OF_PAUSE: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileChange {
    Grown,
    /// The file was removed or replaced. The open handle can still be read.
    Gone,
    Rewritten,
}

/// A digest of both ends of some bytes of a file.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct FileSample {
    bytes: Range<u64>,
    digest: u64,
}

impl FileSample {
    pub(super) fn of(source: &Source, bytes: Range<u64>) -> Result<FileSample, InputError> {
        let length = SAMPLED_BYTES.min(bytes.end - bytes.start);
        let (mut hasher, mut text) = (rustc_hash::FxHasher::default(), vec![0; length as usize]);
        for start in [bytes.start, bytes.end - length] {
            let count = source.read_at(start, &mut text)?;
            hasher.write(&text[..count]);
        }
        Ok(FileSample { bytes, digest: hasher.finish() })
    }

    pub(super) fn is_in(&self, source: &Source) -> bool {
        FileSample::of(source, self.bytes.clone()).is_ok_and(|now| now == *self)
    }
}

impl FormatReader {
    fn source(&self) -> &Source {
        match self {
            FormatReader::Vcd(vcd) => &vcd.source,
            FormatReader::Fst(fst) => &fst.source,
        }
    }

    /// Samples the bytes that stay as they are while the simulator writes on.
    pub(super) fn sample(&self) -> Result<FileSample, InputError> {
        let settled = match self {
            FormatReader::Vcd(vcd) => 0..vcd.source.len(),
            FormatReader::Fst(fst) => fst.whole_blocks(),
        };
        FileSample::of(self.source(), settled)
    }
}

impl Wave {
    /// How the file has changed since it was opened, if it has.
    pub(crate) fn file_change(&self) -> Option<FileChange> {
        let then = self.opened.as_ref()?;
        let same_file = |now: &Metadata| (now.dev(), now.ino()) == (then.dev(), then.ino());
        match self.path.metadata().ok().filter(same_file) {
            None => Some(FileChange::Gone),
            Some(now) if now.len() > then.len() => Some(FileChange::Grown),
            Some(now) if now.len() < then.len() || now.modified().ok() != then.modified().ok() => {
                Some(FileChange::Rewritten)
            }
            Some(_) => None,
        }
    }

    /// Whether this is the file that `earlier` was, as it was or with more at its end.
    pub fn continues(&self, earlier: &Wave) -> bool {
        let identity = |wave: &Wave| wave.opened.as_ref().map(|opened| (opened.dev(), opened.ino()));
        let modified = |wave: &Wave| wave.opened.as_ref().and_then(|opened| opened.modified().ok());
        let (length, earlier_length) = (self.reader.source().len(), earlier.reader.source().len());
        identity(self) == identity(earlier)
            && (length > earlier_length || length == earlier_length && modified(self) == modified(earlier))
            && earlier.sample.is_in(self.reader.source())
            && self.hierarchy().nets == earlier.hierarchy().nets
    }

    /// Whether what was read from `earlier` may be kept. Samples cannot tell growth from a longer run that was copied
    /// over the file and differs only between them, so they are trusted only while the file is being written.
    pub(super) fn continues_without_pause(&self, earlier: &Wave) -> bool {
        let modified = |wave: &Wave| wave.opened.as_ref()?.modified().ok();
        let pause = modified(self).zip(modified(earlier)).and_then(|(now, then)| now.duration_since(then).ok());
        let longest = Duration::from_secs(earlier.reader.source().len() / BYTES_PER_SECOND_OF_PAUSE).max(LONGEST_PAUSE);
        pause.is_some_and(|pause| pause <= longest) && self.continues(earlier)
    }

    /// Passes on the result of reading the file, unless another run has written over it since it was opened.
    pub(super) fn unless_rewritten<T>(&self, result: Result<T, WaveError>) -> Result<T, WaveError> {
        let source = self.reader.source();
        let is_rewritten = source.is_read_in_place()
            && match self.file_change() {
                Some(FileChange::Rewritten) => true,
                Some(FileChange::Grown) => !self.sample.is_in(source),
                Some(FileChange::Gone) | None => false,
            };
        if is_rewritten {
            Err(WaveError::unusable(&self.path, "the file was rewritten after it was opened"))
        } else {
            result
        }
    }
}
