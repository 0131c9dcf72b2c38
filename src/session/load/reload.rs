//! Keeps up with a waveform that is still being written, or that a rerun has replaced.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::{OnDemand, Side, Waves};
use crate::io::Progress;
use crate::session::{Session, SessionError};
use crate::wave::{Wave, WaveError};

/// Growth is told from a rerun by samples of the text, so a file that is quick to read again is not trusted to that.
const ALWAYS_REREAD_BYTES: u64 = 64 << 20;

/// The inode, the length and the time of last change of each waveform that exists.
#[derive(Clone, PartialEq, Eq)]
pub struct DumpStamps(Vec<Option<(u64, u64, Option<SystemTime>)>>);

pub enum DumpNews {
    Unchanged,
    /// The same run has written more. The session has its waveforms open, and keeps the RTL.
    Grown(Session),
    /// Another run has written the file. The session has its waveforms open, and will read the RTL again.
    Rerun(Session),
    /// Why the file cannot be read as it is now, as when only a part of its header has been written.
    Unreadable(DumpStamps, String),
    /// The file has changed, and needs a converter. That is slow and may take a licence, so it is not run unasked.
    Unconverted,
}

impl Waves {
    /// The failing run's comes first.
    fn files(&self) -> impl Iterator<Item = &Wave> {
        [self.wave(Side::Bad)].into_iter().chain(self.pair().map(|pair| pair.good()))
    }

    /// Whether a file has grown or been replaced since it was opened.
    fn is_outdated(&self) -> bool {
        self.files().any(|wave| wave.file_change().is_some())
    }

    /// Reads each file once, after which any signal is quick to read.
    pub fn build_index(&self, progress: &Progress) -> Result<(), WaveError> {
        self.files().try_for_each(|wave| wave.build_index(None, progress))
    }
}

impl Session {
    /// The same run with nothing loaded, so that every file is read again.
    pub fn unloaded(&self) -> Session {
        let Session { request, triage, named_run, named_waves, named_logs, pair, .. } = self.clone();
        Session { request, triage, named_run, named_waves, named_logs, pair, ..Session::default() }
    }

    /// Whether `other` is of the same waveforms, and has opened them anew.
    pub fn is_reloaded_in(&self, other: &Session) -> bool {
        !Arc::ptr_eq(&self.stamps_when_read, &other.stamps_when_read) && self.wave_files() == other.wave_files()
    }

    fn open_waves(&self) -> Option<&Waves> {
        self.lone_fallback.get().or(self.compared_waves.get()).map(|open| &*open.waves)
    }

    /// Call it before the waveforms are opened. If that fails or is cancelled, it is tried again only once they change.
    pub(in crate::session) fn note_dump_stamps(&self) {
        self.stamps_when_read.get_or_init(|| self.dump_stamps());
    }

    fn dump_stamps(&self) -> DumpStamps {
        let stamp = |path: &PathBuf| path.metadata().ok().map(|file| (file.ino(), file.len(), file.modified().ok()));
        DumpStamps(self.wave_files().iter().flat_map(|files| files.paths()).map(stamp).collect())
    }

    /// Opens the waveforms again if they have changed. `unreadable` is what the last look could not read, which is not
    /// tried twice. This session stays as it is, so its values are never mixed with the new ones.
    pub fn look_for_newer_dump(
        &self,
        unreadable: Option<&DumpStamps>,
        progress: &Progress,
    ) -> Result<DumpNews, SessionError> {
        let (stamps, old) = (self.dump_stamps(), self.open_waves());
        let is_current = match old {
            Some(old) => !old.is_outdated(),
            None => self.stamps_when_read.get().is_none_or(|tried| *tried == stamps),
        };
        if is_current || unreadable == Some(&stamps) {
            return Ok(DumpNews::Unchanged);
        }
        if old.is_some_and(|old| old.files().any(Wave::is_converted)) {
            return Ok(DumpNews::Unconverted);
        }
        let mut next = self.unloaded();
        let new = match next.waves(progress) {
            Ok(open) => open.waves.clone(),
            Err(problem) => return Ok(progress.check().map(|()| DumpNews::Unreadable(stamps, problem.to_string()))?),
        };
        let Some(old) = old else { return Ok(DumpNews::Rerun(next)) };
        for (wave, earlier) in new.files().zip(old.files()) {
            if earlier.is_indexed() && wave.continues(earlier) {
                // The index only makes reading faster, and whoever asks for it next hears why there is none.
                wave.build_index(Some(earlier).filter(|it| it.size() > ALWAYS_REREAD_BYTES), progress)
                    .or_else(|_| progress.check())?;
            }
        }
        let (wave, earlier) = (new.wave(Side::Bad), old.wave(Side::Bad));
        if !wave.continues(earlier) || wave.hierarchy() != earlier.hierarchy() {
            return Ok(DumpNews::Rerun(next));
        }
        (next.sources, next.model) = (self.sources.clone(), self.model.clone());
        next.binding = self.binding.get().cloned().map(OnDemand::loaded).unwrap_or_default();
        Ok(DumpNews::Grown(next))
    }
}
