//! Keeps a query going as its files grow, are overwritten or appear.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::{LogEvent, LogListing};
use crate::io::Progress;
use crate::log::{Excerpt, FileGrowth, Hit, LogClock, LogFile, Position, UnitHints, WriterState, finished_end};
use crate::session::{FilesBesideLog, SessionError, single_run};

/// The logs and sidecars of the run in a folder, as they come.
struct FollowedFolder<'a> {
    path: &'a Path,
    /// Finding the run's files means reading them, so it is repeated only when one appears or doubles in size.
    sizes: Vec<(PathBuf, Option<u32>)>,
    files: Vec<PathBuf>,
}

impl FollowedFolder<'_> {
    fn files(&mut self) -> &[PathBuf] {
        let entries = self.path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let sizes: Vec<_> = entries.map(|file| (file.clone(), size(&file).checked_ilog2())).collect();
        if sizes != self.sizes {
            self.sizes = sizes;
            let run = single_run(self.path, &Progress::default());
            self.files = run.map(|run| [run.logs, run.sidecars].concat()).unwrap_or_default();
            self.files.retain(|file| size(file) > 0);
        }
        &self.files
    }
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |file| file.len())
}

impl<Render, Emit> LogListing<'_, Render, Emit>
where
    Render: Fn(&Hit, &LogClock, &mut Vec<u8>) + Sync,
    Emit: FnMut(LogEvent) -> ControlFlow<()>,
{
    /// Goes on until `emit` answers [`LogEvent::CaughtUp`] with a break.
    pub fn follow(mut self, progress: &Progress) -> Result<(), SessionError> {
        let mut excerpt = Excerpt::in_rounds(self.request.shaping);
        let mut writers = vec![WriterState::Busy; self.files.len()];
        let mut folder = match &self.request.paths[..] {
            [path] if path.is_dir() => Some(FollowedFolder { path, sizes: Vec::new(), files: Vec::new() }),
            _ => None,
        };
        loop {
            let mut round = self.read_finished(&mut excerpt, &writers, progress);
            if (self.emit)(LogEvent::CaughtUp).is_break() {
                return round;
            }
            let hints = self.request.hints(self.paths(), &self.cycles);
            for nth in 0..self.files.len() {
                writers[nth] = WriterState::Paused;
                let next = match self.files[nth].poll(hints.as_ref().map(|hints| hints as &dyn UnitHints), progress)? {
                    None => continue,
                    Some(FileGrowth::Grown(next)) => next,
                    Some(FileGrowth::Restarted(next)) => {
                        // A read that failed was overtaken by the rerun.
                        round = Ok(());
                        if self.files[nth].catch_up_if_replaced_by(&next) {
                            round = self.read_finished(&mut excerpt, &writers, progress);
                        }
                        let notice = format!("{} was overwritten; reading it from its start", next.path().display());
                        _ = (self.emit)(LogEvent::Notice(notice));
                        excerpt.forget(nth);
                        self.positions[nth] = Position::default();
                        next
                    }
                };
                self.announce_unit(nth, &next);
                (self.files[nth], writers[nth]) = (next, WriterState::Busy);
            }
            round?;
            for path in folder.iter_mut().flat_map(FollowedFolder::files) {
                // A file that cannot be merged yet is tried again, since it may come to show the unit of the log's
                // times.
                if !self.paths().contains(path) && self.add_file(path, &mut excerpt, progress).is_ok() {
                    writers.push(WriterState::Busy);
                }
            }
        }
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|file| file.path().to_owned()).collect()
    }

    /// `next` is the new state of the file at `nth`, or a new file.
    fn announce_unit(&mut self, nth: usize, next: &LogFile) {
        let known = self.files.get(nth).and_then(|file| file.clock.bare_unit());
        if let Some(unit) = next.clock.bare_unit().filter(|&unit| Some(unit) != known) {
            _ = (self.emit)(LogEvent::UnitFound(unit));
        }
    }

    /// Reads what each file's writer has finished since the last round.
    fn read_finished(
        &mut self,
        excerpt: &mut Excerpt,
        writers: &[WriterState],
        progress: &Progress,
    ) -> Result<(), SessionError> {
        let filter = self.filter()?;
        let ends = self.files.iter().zip(writers).map(|(file, &writer)| finished_end(&file.source, writer));
        let ends = ends.collect::<Result<Vec<_>, _>>()?;
        if ends.iter().zip(&self.positions).all(|(&end, position)| end <= position.offset) {
            return Ok(());
        }
        let tallies = self.read_until(&ends, excerpt, &filter, progress)?;
        self.review(&tallies)
    }

    /// Adds a file that the run has opened since, or changes nothing. What was passed on is read again silently, so
    /// that `excerpt` recognises the copies of those messages in the new file.
    fn add_file(&mut self, path: &Path, excerpt: &mut Excerpt, progress: &Progress) -> Result<(), SessionError> {
        let named = [self.paths(), vec![path.to_owned()]].concat();
        let hints = FilesBesideLog { given: self.request.time_unit, named, cycles: self.cycles.clone() };
        let mut files = self.files.clone();
        for file in files.iter_mut().filter(|file| file.clock.bare_unit().is_none()) {
            file.clock = LogClock::of(&file.source, &hints, progress)?;
        }
        files.push(LogFile::open(path, Some(&hints), progress)?);
        let (filter, mut replayed) = (self.filter_for(&files)?, Excerpt::in_rounds(self.request.shaping));
        let mut positions = vec![Position::default(); files.len()];
        let ends = self.positions.iter().map(|position| position.offset).chain([0]);
        let parts = files.iter().zip(&mut positions).zip(ends).map(|((file, at), end)| (file.query(&filter), at, end));
        replayed.read(parts.collect(), progress, |_, _, _| {}, |_| ControlFlow::Continue(()))?;
        files.iter().enumerate().for_each(|(nth, file)| self.announce_unit(nth, file));
        _ = (self.emit)(LogEvent::Notice(format!("{} has appeared; following it too", path.display())));
        (self.files, self.positions, *excerpt) = (files, positions, replayed);
        Ok(())
    }
}
