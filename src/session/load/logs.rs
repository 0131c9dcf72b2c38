//! A run's logs and sidecars, opened for browsing on the run's clock, and followed as they grow.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{CycleReader, FilesOfRun, OnDemand, WaveFiles};
use crate::base::cycles::Cycles;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Warning};
use crate::log::waiver::{Waiver, Waivers};
use crate::log::{
    BareUnit, FileGrowth, IndexUse, LogFile, LogIndex, LogRow, MergedIndex, MessageKey, WriterState, finished_end,
};
use crate::run::{FirstError, Run, run_of};
use crate::session::{Session, SessionError};
use crate::triage::TriageOptions;

/// How often followed files are polled.
pub const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);

impl Session {
    pub fn run_logs(&self) -> Option<Arc<RunLogs>> {
        let mut logs = RunLogs::of(self.run()?, &self.request.triage, self.wave_files().as_ref());
        logs.hints.cycles = self.cycle_reader();
        Some(logs.into())
    }

    /// The run's logs and sidecars, merged by time.
    pub fn log(&self, progress: &Progress) -> Result<&Arc<OpenLog>, SessionError> {
        let logs = self.run_logs().ok_or_else(|| SessionError::refusal("no run is open"))?;
        self.log.get_or_load(|| Ok(logs.open(None, progress)?))
    }

    /// The same session with a log that has grown since it was loaded. A log with other files than the run's is
    /// ignored.
    pub fn with_log(&self, log: Arc<OpenLog>) -> Session {
        let is_complete = self.run_logs().is_some_and(|logs| log.is_all_of(&logs));
        Session { log: if is_complete { OnDemand::loaded(log) } else { self.log.clone() }, ..self.clone() }
    }
}

#[derive(Clone)]
pub struct RunLogs {
    /// The logs, then the sidecars, then any files that appeared while the run was followed.
    pub files: Vec<PathBuf>,
    pub waivers: Arc<Waivers>,
    first_error: Option<FirstError>,
    hints: FilesOfRun,
}

#[derive(Clone)]
pub struct OpenLog {
    pub index: MergedIndex,
    logs: Arc<RunLogs>,
    files: Vec<LogFile>,
    /// Why some of the files that were asked for are not shown.
    left_out: Vec<Warning>,
    /// The files that a rerun has removed and not yet written again.
    missing: Vec<PathBuf>,
}

pub enum Growth {
    /// Nothing changed, so the spare copy is handed back.
    None(Option<Arc<OpenLog>>),
    Grown(Arc<OpenLog>),
    /// A rerun has overwritten a file.
    Restarted,
    /// The run has opened more files. These logs include them.
    Joined(Arc<RunLogs>),
}

/// Finds non-empty logs and sidecars that belong with `files` by name but are not among them.
fn newcomers(files: &[PathBuf]) -> Run {
    // A log leads to all of its sidecars, and a sidecar to all of its logs.
    let mut runs = [files.first(), files.last()].into_iter().flatten().map(|file| run_of(file));
    let mut found = runs.next().unwrap_or_default();
    for other in runs {
        found.logs.extend(other.logs);
        found.sidecars.extend(other.sidecars);
    }
    for own in [&mut found.logs, &mut found.sidecars] {
        let is_known = |file: &PathBuf| files.iter().any(|known| known.file_name() == file.file_name());
        own.retain(|file| !is_known(file) && file.metadata().is_ok_and(|file| file.len() > 0));
        own.sort();
        own.dedup();
    }
    found
}

impl RunLogs {
    /// `waves` are the waveforms being shown, which need not be the run's own.
    pub fn of(run: &Run, options: &TriageOptions, waves: Option<&WaveFiles>) -> RunLogs {
        let waves = waves.iter().map(|waves| waves.bad().clone()).collect();
        RunLogs {
            files: [&run.logs[..], &run.sidecars].concat(),
            waivers: options.reading.patterns.waivers.clone(),
            first_error: run.first_error.as_deref().cloned(),
            hints: FilesOfRun {
                given: options.reading.time_unit,
                sidecars: run.sidecars.clone(),
                waves,
                cycles: CycleReader::default(),
            },
        }
    }

    pub fn waiver(&self, row: &LogRow) -> Option<&Waiver> {
        let (id, comp) = (row.id.trim().as_bytes(), row.comp.as_bytes());
        let text = row.text.lines().next().unwrap_or_default().trim().as_bytes();
        self.waivers.find(&MessageKey { sev: row.sev.filter(|_| !row.continues)?, id, comp, text })
    }

    /// The same files after a rerun, to which the old first error does not apply.
    pub fn rerun(&self) -> RunLogs {
        RunLogs { first_error: None, ..self.clone() }
    }

    /// Opens `only` one of the files, or all of them merged. It fails only if none can be read.
    pub fn open(self: &Arc<Self>, only: Option<usize>, progress: &Progress) -> Result<OpenLog, InputError> {
        let paths = only.map_or(&self.files[..], |file| &self.files[file..=file]);
        let company = if paths.len() > 1 { IndexUse::Others } else { IndexUse::Alone };
        let missing = paths.iter().filter(|path| !path.exists()).cloned().collect();
        let (mut opened, mut failures) = (Vec::new(), Vec::new());
        for path in paths {
            let indexed = LogFile::open(path, Some(&self.hints), progress).and_then(|mut file| {
                let end = file.source.len();
                Ok((LogIndex::of_file(&mut file, end, company, &self.hints, progress)?, file))
            });
            match indexed {
                Ok(indexed) => opened.push(indexed),
                Err(failure) => failures.push((path, failure)),
            }
        }
        progress.check()?;
        if opened.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        let mut left_out: Vec<_> =
            failures.iter().map(|(path, why)| Warning::unreadable(path, why.to_string())).collect();
        // Bare numbers cannot be merged with times that have a unit, so the file with the first error decides which
        // stay.
        let timed = || opened.iter().filter(|(index, _)| index.time_span().is_some());
        let has_error = |index: &LogIndex| self.first_error.as_ref().is_some_and(|error| error.file == index.path());
        let deciding = timed().find(|(index, _)| has_error(index)).or(timed().next());
        let lacks_unit = deciding.map(|(_, file)| file.clock.lacks_unit());
        let clashes = |(index, file): &mut (LogIndex, LogFile)| {
            index.time_span().is_some() && Some(file.clock.lacks_unit()) != lacks_unit
        };
        for (index, _) in opened.extract_if(.., clashes) {
            let name = index.path().file_name().unwrap_or_default().display();
            left_out.push(format!("{name} is not merged in: that needs --time-unit").into());
        }
        let (indexes, files) = opened.into_iter().unzip();
        Ok(OpenLog { index: MergedIndex::new(indexes), logs: self.clone(), files, left_out, missing })
    }
}

impl OpenLog {
    /// The finest step of its times; `None` while they are bare numbers of no known unit.
    pub fn tick(&self) -> Option<Timescale> {
        self.files.iter().map(|file| file.clock.tick()).min().flatten()
    }

    /// The unit that bare times were read in, if there are any and that is known.
    pub fn bare_unit(&self) -> Option<BareUnit> {
        self.files.iter().find_map(|file| file.clock.bare_unit())
    }

    /// The cycles that placed its lines, if it gives cycles in place of times.
    pub fn cycles(&self) -> Option<&Arc<Cycles>> {
        self.files.iter().find_map(|file| file.clock.cycles.as_ref())
    }

    /// Where its times came from, if it gives cycles.
    pub fn cycle_note(&self) -> Option<String> {
        let note = self.files.iter().find_map(|file| file.clock.cycle_note())?;
        let outlasts_waveform =
            self.index.time_span().zip(self.cycles()).is_some_and(|((_, last), it)| last > it.end());
        Some(if outlasts_waveform { format!("{note}; those after the waveform's end are estimated") } else { note })
    }

    /// The row of the run's first error, if its file is among these.
    pub fn failure_row(&self) -> Option<u32> {
        let error = self.logs.first_error.as_ref()?;
        self.index.row_of_line(&error.file, error.line)
    }

    pub fn failure_time(&self) -> Option<Time> {
        match self.failure_row() {
            Some(row) => self.index.time(row),
            None => self.logs.first_error.as_ref()?.stamp?.absolute().filter(|_| self.tick().is_some()),
        }
    }

    /// What could not be read, and the unit in which bare times were read.
    pub fn notes(&self) -> Vec<String> {
        let unit = match self.tick() {
            Some(_) => self.bare_unit().map(|found| found.to_string()),
            None => self.cycles().is_none().then(|| "times have no unit: give --time-unit".to_owned()),
        };
        self.flaws().map(|flaw| flaw.text).chain(self.cycle_note()).chain(unit).collect()
    }

    /// What could not be read or merged.
    pub fn flaws(&self) -> impl Iterator<Item = Warning> {
        self.index.files().iter().flat_map(LogIndex::warnings).chain(self.left_out.clone())
    }

    /// Whether it has all the files of `logs`, and no others.
    pub fn is_all_of(&self, logs: &RunLogs) -> bool {
        self.index.files().iter().map(LogIndex::path).eq(&logs.files)
    }

    /// Returns a file that has been overwritten since it was indexed, if there is one.
    pub fn rewritten(&self, progress: &Progress) -> Option<&Path> {
        let is_rewritten = |file: &&LogFile| matches!(file.poll(None, progress), Ok(Some(FileGrowth::Restarted(_))));
        self.files.iter().find(is_rewritten).map(LogFile::path)
    }

    /// Looks for growth. The screen keeps drawing from `self` meanwhile, so the new state is made from `spare`, an
    /// earlier one: catching that up costs only what was appended, where a copy would cost the whole index.
    pub fn grown(&self, spare: Option<Arc<OpenLog>>, progress: &Progress) -> Result<Growth, InputError> {
        if self.missing.iter().any(|path| path.exists()) {
            return Ok(Growth::Restarted);
        }
        let Run { logs, sidecars, .. } = newcomers(&self.logs.files);
        if !logs.is_empty() || !sidecars.is_empty() {
            let mut more = RunLogs::clone(&self.logs);
            more.files.extend(logs.iter().chain(&sidecars).cloned());
            more.hints.sidecars.extend(sidecars);
            return Ok(Growth::Joined(more.into()));
        }
        let (mut files, mut has_grown) = (self.files.clone(), false);
        for file in &mut files {
            match file.poll(Some(&self.logs.hints), progress)? {
                Some(FileGrowth::Grown(grown)) => (*file, has_grown) = (grown, true),
                Some(FileGrowth::Restarted(_)) => return Ok(Growth::Restarted),
                None => {}
            }
        }
        if !has_grown {
            return Ok(Growth::None(spare));
        }
        let mut next = OpenLog { files, ..spare.map_or_else(|| self.clone(), Arc::unwrap_or_clone) };
        let caught_up = next.index.grow(|nth, index| {
            let file = &mut next.files[nth];
            let end = finished_end(&file.source, WriterState::Paused)?.max(self.index.files()[nth].end());
            index.catch_up(file, end, &self.logs.hints, progress)
        });
        match caught_up {
            Ok(()) => Ok(Growth::Grown(next.into())),
            // A rerun may have cut the file short meanwhile.
            Err(_) if next.rewritten(progress).is_some() => Ok(Growth::Restarted),
            Err(failure) => Err(failure),
        }
    }
}
