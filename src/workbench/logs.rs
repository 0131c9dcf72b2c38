//! A run's logs and sidecars, opened for browsing on the run's clock.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::{BareUnit, UnitClues, WaveFiles};
use crate::input::{InputError, Progress, Source};
use crate::log::{Filter, Layout, LogIndex, Survey};
use crate::portable::time::{Time, Timescale};
use crate::triage::{FirstError, Run};

pub struct RunLogs {
    /// Logs, then sidecars.
    pub files: Vec<PathBuf>,
    first_error: Option<FirstError>,
    clues: UnitClues,
}

pub struct OpenLog {
    pub index: LogIndex,
    /// The unit that its bare times were read in, if it has any and that is known.
    pub bare_unit: Option<Timescale>,
    /// The finest step of its times; `None` while they are bare numbers of no known unit.
    pub tick: Option<Timescale>,
    /// The row of the run's first error, if that is in this file.
    pub failure_row: Option<usize>,
    pub failure_time: Option<Time>,
    pub notes: Vec<String>,
}

impl RunLogs {
    /// `waves` are those being shown, which need not be the run's own.
    pub fn of(run: &Run, time_unit: Option<Timescale>, waves: Option<&WaveFiles>) -> RunLogs {
        let waves = waves.iter().map(|waves| waves.bad().clone()).collect();
        RunLogs {
            files: [&run.logs[..], &run.sidecars].concat(),
            first_error: run.first_error.clone(),
            clues: UnitClues { given: time_unit, sidecars: run.sidecars.clone(), waves },
        }
    }

    /// The file with the first error, or else the main log.
    pub fn most_telling(&self) -> usize {
        self.files
            .iter()
            .position(|file| self.first_error.as_ref().is_some_and(|error| error.file == *file))
            .unwrap_or(0)
    }

    pub fn open(&self, file: usize, progress: &Progress) -> Result<OpenLog, InputError> {
        let path = &self.files[file];
        let source = Source::open(path, progress)?;
        let survey = if Layout::of(&source)? == Layout::Text { Survey::of(&source)? } else { Survey::default() };
        let find_unit = || BareUnit::find(path, survey.precision, &self.clues, progress);
        let mut found = if survey.has_bare_times || self.clues.given.is_some() { find_unit() } else { None };
        let mut index = LogIndex::of(source, found.map(|found| found.unit), progress)?;
        if index.has_bare_times() && !survey.has_bare_times && found.is_none() {
            // The survey sees only the start, and the first bare time came after that.
            found = find_unit();
            if let Some(found) = found.filter(|found| index.unit() != Some(found.unit)) {
                index = LogIndex::build(path, Some(found.unit), progress)?;
            }
        }
        let found = found.filter(|_| index.has_bare_times());
        let bare_unit = found.map(|found| found.unit);
        let mut notes = index.warnings();
        let tick = match (index.has_bare_times(), found) {
            (false, _) => {
                Some(survey.printed_unit.map_or(Timescale::NANOSECOND, |unit| unit.min(Timescale::NANOSECOND)))
            }
            (true, Some(found)) => {
                notes.push(found.to_string());
                bare_unit
            }
            (true, None) => {
                notes.push("times have no unit: give --time-unit".to_owned());
                None
            }
        };
        let error = self.first_error.as_ref();
        let failure_row = error.filter(|error| error.file == *path).map(|error| index.row_of_line(error.line));
        let failure_time = match failure_row {
            Some(row) => index.time(row),
            None => error.and_then(|error| error.stamp?.absolute()).filter(|_| tick.is_some()),
        };
        Ok(OpenLog { index, bare_unit, tick, failure_row, failure_time, notes })
    }
}

impl OpenLog {
    pub fn select(
        &self,
        filter: Filter,
        window: Option<RangeInclusive<Time>>,
        progress: &Progress,
    ) -> Result<Vec<u32>, InputError> {
        let (from, to) = window.map(RangeInclusive::into_inner).unzip();
        self.index.select(&Filter { from, to, ..filter }, progress)
    }
}
