//! A run's logs and sidecars, opened for browsing on the run's clock, and kept up with as they grow.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{BareUnit, UnitClues, WaveFiles};
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source};
use crate::log::waiver::{Waiver, Waivers};
use crate::log::{Change, Company, Gist, Layout, LogIndex, MergedIndex, Row, Survey, Tail, Writer, finished_end};
use crate::run::{FirstError, Run, run_of};
use crate::triage::Options;

/// How often followed files are looked at.
pub const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);
/// A file shorter than this may not yet have shown what kind it is, or how it writes times.
pub const YOUNG_LOG: u64 = 256 << 10;

#[derive(Clone)]
pub struct RunLogs {
    /// Logs, then sidecars, then those that came while it was followed.
    pub files: Vec<PathBuf>,
    pub waivers: Arc<Waivers>,
    first_error: Option<FirstError>,
    clues: UnitClues,
}

/// How one file writes times.
#[derive(Clone, Copy)]
struct Clock {
    /// The unit that its bare times were read in, if it has any and that is known.
    bare_unit: Option<BareUnit>,
    /// `None` while its times are bare numbers of no known unit.
    tick: Option<Timescale>,
}

#[derive(Clone)]
pub struct OpenLog {
    pub index: MergedIndex,
    logs: Arc<RunLogs>,
    tails: Vec<Tail>,
    clocks: Vec<Clock>,
    /// Why some of the files that were asked for are not shown.
    left_out: Vec<String>,
    /// Those that a rerun has removed and not yet written again.
    missing: Vec<PathBuf>,
}

pub enum Growth {
    /// With the spare copy, which was not needed.
    None(Option<Arc<OpenLog>>),
    Grown(Arc<OpenLog>),
    /// A rerun has written a file anew.
    Restarted,
    /// The run has opened more files, which these include.
    Joined(Arc<RunLogs>),
}

/// The logs and sidecars that go with `files` by name, are not among them, and have something in them.
pub fn newcomers(files: &[PathBuf]) -> Run {
    // One of each kind finds all of the other.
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
    /// `waves` are those being shown, which need not be the run's own.
    pub fn of(run: &Run, options: &Options, waves: Option<&WaveFiles>) -> RunLogs {
        let waves = waves.iter().map(|waves| waves.bad().clone()).collect();
        RunLogs {
            files: [&run.logs[..], &run.sidecars].concat(),
            waivers: options.reading.patterns.waivers.clone(),
            first_error: run.first_error.as_deref().cloned(),
            clues: UnitClues { given: options.reading.time_unit, sidecars: run.sidecars.clone(), waves },
        }
    }

    pub fn waiver(&self, row: &Row) -> Option<&Waiver> {
        let (id, comp) = (row.id.trim().as_bytes(), row.comp.as_bytes());
        let text = row.text.lines().next().unwrap_or_default().trim().as_bytes();
        self.waivers.find(&Gist { sev: row.sev.filter(|_| !row.continues)?, id, comp, text })
    }

    /// The same files after a rerun, of which the old verdict says nothing.
    pub fn rerun(&self) -> RunLogs {
        RunLogs { first_error: None, ..self.clone() }
    }

    /// Opens `only` one of the files, or all of them merged. It fails only if none can be read.
    pub fn open(self: &Arc<Self>, only: Option<usize>, progress: &Progress) -> Result<OpenLog, InputError> {
        let paths = only.map_or(&self.files[..], |file| &self.files[file..=file]);
        let company = if paths.len() > 1 { Company::Others } else { Company::Alone };
        let missing = paths.iter().filter(|path| !path.exists()).cloned().collect();
        let (mut opened, mut failures) = (Vec::new(), Vec::new());
        for path in paths {
            let indexed = Tail::open(path, progress).and_then(|(tail, source)| {
                let end = source.len();
                Ok((tail, self.index(source.into(), end, company, progress)?))
            });
            indexed.map_or_else(|failure| failures.push(failure), |file| opened.push(file));
        }
        progress.check()?;
        if opened.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0));
        }
        let mut left_out: Vec<String> = failures.iter().map(ToString::to_string).collect();
        // Bare numbers cannot be put in order with times that have a unit, so the most telling file picks a side.
        let timed = || opened.iter().map(|(_, file)| file).filter(|(index, _)| index.time_span().is_some());
        let has_error = |index: &LogIndex| self.first_error.as_ref().is_some_and(|error| error.file == index.path());
        let telling = timed().find(|(index, _)| has_error(index)).or(timed().next());
        let has_unit = telling.map(|(_, clock)| clock.tick.is_some());
        let clashes = |(_, (index, clock)): &mut (Tail, (LogIndex, Clock))| {
            index.time_span().is_some() && Some(clock.tick.is_some()) != has_unit
        };
        for (_, (index, _)) in opened.extract_if(.., clashes) {
            let name = index.path().file_name().unwrap_or_default().display();
            left_out.push(format!("{name} is not merged in: that needs --time-unit"));
        }
        let (tails, (files, clocks)): (_, (Vec<_>, _)) = opened.into_iter().unzip();
        Ok(OpenLog { index: MergedIndex::new(files), logs: self.clone(), tails, clocks, left_out, missing })
    }

    fn index(
        &self,
        source: Arc<Source>,
        end: u64,
        company: Company,
        progress: &Progress,
    ) -> Result<(LogIndex, Clock), InputError> {
        let survey = if Layout::of(&source)? == Layout::Text { Survey::of(&source)? } else { Survey::default() };
        let find_unit = || BareUnit::find(source.path(), survey.precision, &self.clues, progress);
        let build = |found: Option<BareUnit>| {
            LogIndex::among(company, source.clone(), end, found.map(|found| found.unit), progress)
        };
        let mut found = if survey.has_bare_times || self.clues.given.is_some() { find_unit() } else { None };
        let mut index = build(found)?;
        if index.has_bare_times() && !survey.has_bare_times && found.is_none() {
            // The survey sees only the start, and the first bare time came after that.
            found = find_unit();
            if found.is_some_and(|found| index.unit() != Some(found.unit)) {
                index = build(found)?;
            }
        }
        let bare_unit = found.filter(|_| index.has_bare_times());
        let finest = survey.printed_unit.map_or(Timescale::NANOSECOND, |unit| unit.min(Timescale::NANOSECOND));
        let tick = if index.has_bare_times() { bare_unit.map(|found| found.unit) } else { Some(finest) };
        Ok((index, Clock { bare_unit, tick }))
    }
}

impl OpenLog {
    /// The finest step of its times; `None` while they are bare numbers of no known unit.
    pub fn tick(&self) -> Option<Timescale> {
        self.clocks.iter().map(|clock| clock.tick).min().flatten()
    }

    /// The unit that bare times were read in, if there are any and that is known.
    pub fn bare_unit(&self) -> Option<BareUnit> {
        self.clocks.iter().find_map(|clock| clock.bare_unit)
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

    /// What could not be read, and how bare times were.
    pub fn notes(&self) -> Vec<String> {
        let unit = match self.tick() {
            Some(_) => self.bare_unit().map(|found| found.to_string()),
            None => Some("times have no unit: give --time-unit".to_owned()),
        };
        self.flaws().chain(unit).collect()
    }

    /// What could not be read, or not be merged.
    pub fn flaws(&self) -> impl Iterator<Item = String> {
        self.index.files().iter().flat_map(LogIndex::warnings).chain(self.left_out.clone())
    }

    /// Whether it has all the files of `logs`, and no others.
    pub fn is_all_of(&self, logs: &RunLogs) -> bool {
        self.index.files().iter().map(LogIndex::path).eq(&logs.files)
    }

    /// A file that has been written anew, so that the index no longer fits it.
    pub fn rewritten(&self, progress: &Progress) -> Option<&Path> {
        let is_rewritten = |tail: &Tail| matches!(tail.clone().look(progress), Some(Change::Restarted(_)));
        Some(self.index.files()[self.tails.iter().position(is_rewritten)?].path())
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
            more.clues.sidecars.extend(sidecars);
            return Ok(Growth::Joined(more.into()));
        }
        let (mut tails, mut sources, mut has_grown) = (self.tails.clone(), Vec::new(), false);
        for (tail, file) in tails.iter_mut().zip(self.index.files()) {
            let change = tail.look(progress);
            has_grown |= change.is_some();
            sources.push(match change {
                None => file.source().clone(),
                Some(Change::Grown(source)) => source.into(),
                Some(Change::Restarted(_)) => return Ok(Growth::Restarted),
            });
        }
        if !has_grown {
            return Ok(Growth::None(spare));
        }
        let mut next = OpenLog { tails, ..spare.map_or_else(|| self.clone(), Arc::unwrap_or_clone) };
        let caught_up = next.index.grow(|file, index| {
            let (source, end) = (sources[file].clone(), finished_end(&sources[file], Writer::Paused)?);
            let end = end.max(self.index.files()[file].end());
            if index.end() >= YOUNG_LOG || index.end() == end {
                return index.grow(source, end, progress);
            }
            (*index, next.clocks[file]) = self.logs.index(source, end, index.company(), progress)?;
            Ok(0)
        });
        match caught_up {
            Ok(()) => Ok(Growth::Grown(next.into())),
            // A rerun may have cut the file short meanwhile.
            Err(_) if next.rewritten(progress).is_some() => Ok(Growth::Restarted),
            Err(failure) => Err(failure),
        }
    }
}
