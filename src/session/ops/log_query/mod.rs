//! Filters or counts the messages of logs and sidecars, merged by time.
//!
//! The result is a stream, since it may be as large as the logs. It needs no index, and so no `Session`.

mod follow;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::time::{Stamp, Timescale, TypedTime};
use crate::io::Progress;
use crate::log::sidecar::flaws;
use crate::log::{
    BareUnit, ContextOptions, Excerpt, Filter, Hit, Layout, LogClock, LogFile, MessageCopies, MissingUnit, Position,
    QueryCounts, ShownMessage, UnitHints,
};
use crate::session::error::check_window;
use crate::session::json::parsed;
use crate::session::{CycleReader, FilesBesideLog, ResolvedTimes, SessionError, single_run};
use crate::wave::CycleOptions;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogRequest {
    /// A folder stands for the logs and sidecars of its run.
    pub paths: Vec<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub from: Option<TypedTime>,
    #[serde(deserialize_with = "parsed")]
    pub to: Option<TypedTime>,
    pub filter: Filter,
    #[serde(skip)]
    pub shaping: ContextOptions,
    #[serde(deserialize_with = "parsed")]
    pub time_unit: Option<Timescale>,
    pub cycles: CycleOptions,
    /// Asks only for the number of messages.
    pub count: bool,
    /// Whether the caller converts times to nanoseconds, and so needs their unit.
    pub needs_unit: bool,
}

pub enum LogEvent<'a> {
    /// A match that has no context, with the number of its first line, as the caller rendered it.
    Match(u64, &'a [u8]),
    /// A match or its context, with its file if there are several.
    Shown(&'a ShownMessage<MessageCopies>, Option<&'a Path>),
    UnitFound(BareUnit),
    Notice(String),
    Warning(String),
    /// All that the followed files hold has been passed on. The caller waits a while before it returns.
    CaughtUp,
}

/// `render` turns a hit into text on any thread, given how its file prints times. `emit` is called in order.
pub struct LogListing<'a, Render, Emit> {
    request: &'a LogRequest,
    files: Vec<LogFile>,
    positions: Vec<Position>,
    cycles: CycleReader,
    /// The request's bounds, with any cycles turned into times.
    window: [Option<Stamp>; 2],
    render: Render,
    emit: Emit,
}

impl<'a, Render, Emit> LogListing<'a, Render, Emit>
where
    Render: Fn(&Hit, &LogClock, &mut Vec<u8>) + Sync,
    Emit: FnMut(LogEvent) -> ControlFlow<()>,
{
    pub fn open(
        request: &'a LogRequest,
        render: Render,
        mut emit: Emit,
        progress: &Progress,
    ) -> Result<Self, SessionError> {
        let mut paths = Vec::new();
        for path in &request.paths {
            let run = path.is_dir().then(|| single_run(path, progress)).transpose()?;
            for file in run.map_or_else(|| vec![path.clone()], |run| [run.logs, run.sidecars].concat()) {
                if !paths.contains(&file) {
                    paths.push(file);
                }
            }
        }
        let cycles = CycleReader::new(request.cycles.clone());
        let hints = request.hints(paths.clone(), &cycles);
        let hints = hints.as_ref().map(|hints| hints as &dyn UnitHints);
        let files = paths.iter().map(|path| LogFile::open(path, hints, progress)).collect::<Result<Vec<_>, _>>()?;
        for unit in files.iter().filter_map(|file| file.clock.bare_unit()) {
            _ = emit(LogEvent::UnitFound(unit));
        }
        let of_run = || {
            let (hints, log) = hints.zip(paths.first()).ok_or_else(|| SessionError::refusal("no log was named"))?;
            hints.cycles(log, progress).map_err(SessionError::refusal)
        };
        let ResolvedTimes { from, to, note, .. } =
            ResolvedTimes::in_log([request.from, request.to], &main_clock(&files), of_run)?;
        for note in files.iter().find_map(|file| file.clock.cycle_note()).into_iter().chain(note) {
            _ = emit(LogEvent::Notice(note));
        }
        let positions = vec![Position::default(); files.len()];
        Ok(LogListing { request, positions, files, cycles, window: [from, to], render, emit })
    }

    /// Reads the files to their ends, and returns how many messages matched.
    pub fn read(mut self, progress: &Progress) -> Result<u64, SessionError> {
        let (request, filter) = (self.request, self.filter()?);
        let tallies = match &self.files[..] {
            // Without context or merging, the unwanted messages need hardly be read.
            [only] if request.shaping == ContextOptions::default() && filter.verbosity.is_none() => {
                let render = |hit: &Hit, out: &mut Vec<u8>| (self.render)(hit, &only.clock, out);
                let emit = |lines: Range<u64>, rendered: &[u8]| (self.emit)(LogEvent::Match(lines.start, rendered));
                let query = only.query(&filter);
                vec![if request.count { query.count(progress) } else { query.run(progress, render, emit) }?]
            }
            files => {
                let ends: Vec<u64> = files.iter().map(|file| file.source.len()).collect();
                self.read_until(&ends, &mut Excerpt::once(request.shaping), &filter, progress)?
            }
        };
        self.review(&tallies)?;
        if filter.verbosity.is_some() && !tallies.iter().any(|tally| tally.met_verbosity) {
            let warning = "--verbosity left nothing out, because only a sidecar records each message's verbosity";
            _ = (self.emit)(LogEvent::Warning(warning.to_owned()));
        }
        Ok(tallies.iter().map(|tally| tally.messages).sum())
    }

    /// Reads from each file's position up to its entry in `ends`.
    fn read_until(
        &mut self,
        ends: &[u64],
        excerpt: &mut Excerpt,
        filter: &Filter,
        progress: &Progress,
    ) -> Result<Vec<QueryCounts>, SessionError> {
        let LogListing { request, files, positions, render, emit, .. } = self;
        let (files, render) = (&*files, &*render);
        let render = |file: usize, hit: &Hit, out: &mut Vec<u8>| {
            if !request.count {
                render(hit, &files[file].clock, out);
            }
        };
        let emit = |shown: ShownMessage<MessageCopies>| match request.count {
            true => ControlFlow::Continue(()),
            false => emit(LogEvent::Shown(&shown, (files.len() > 1).then(|| files[shown.message.record.file].path()))),
        };
        let parts = files.iter().zip(positions).zip(ends).map(|((file, at), &end)| (file.query(filter), at, end));
        Ok(excerpt.read(parts.collect(), progress, render, emit)?)
    }

    fn review(&mut self, tallies: &[QueryCounts]) -> Result<(), SessionError> {
        for (file, tally) in self.files.iter().zip(tallies) {
            if tally.met_bare_times {
                self.require_unit(file, &self.files)?;
            }
            flaws(&file.source, tally.torn).for_each(|flaw| _ = (self.emit)(LogEvent::Warning(flaw.text)));
        }
        Ok(())
    }

    fn filter(&self) -> Result<Filter, SessionError> {
        self.filter_for(&self.files)
    }

    fn filter_for(&self, files: &[LogFile]) -> Result<Filter, SessionError> {
        let unit = main_clock(files).typed_unit();
        let [from, to] = self.window.map(|bound| bound.map(|bound| bound.resolve(unit)));
        check_window(from, to)?;
        files.iter().filter(|file| file.clock.lacks_unit()).try_for_each(|bare| self.require_unit(bare, files))?;
        Ok(Filter { from, to, ..self.request.filter.clone() })
    }

    /// Bare times can be compared with each other whatever their unit is, but not with times that have a unit.
    fn require_unit(&self, bare: &LogFile, files: &[LogFile]) -> Result<(), SessionError> {
        let compares = self.request.is_bounded() || files.len() > 1;
        let mixes_units = self.window.iter().any(|bound| matches!(bound, Some(Stamp::Absolute(_))))
            || compares && files.iter().any(|file| file.clock.printed_unit.is_some());
        match bare.clock.cycle_note() {
            Some(note) if mixes_units && bare.clock.lacks_unit() => {
                Err(SessionError::refusal(format!("{}: {note}; give a cycle, such as 124cyc", bare.path().display())))
            }
            _ if mixes_units && bare.clock.unit().is_none() => Err(MissingUnit(bare.path().to_owned()).into()),
            _ => Ok(()),
        }
    }
}

/// The clock of the file in whose unit a bare number is typed.
fn main_clock(files: &[LogFile]) -> LogClock {
    let prints_times = |LogFile { layout, clock, .. }: &&LogFile| {
        *layout == Layout::Text && (clock.has_bare_times || clock.printed_unit.is_some() || clock.cycles.is_some())
    };
    files.iter().find(prints_times).or(files.first()).map(|file| file.clock.clone()).unwrap_or_default()
}

impl LogRequest {
    fn is_bounded(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// `None` if no time will be compared or converted, which saves looking for the unit.
    fn hints(&self, named: Vec<PathBuf>, cycles: &CycleReader) -> Option<FilesBesideLog> {
        (self.is_bounded() || self.needs_unit || named.len() > 1).then_some(FilesBesideLog {
            given: self.time_unit,
            named,
            cycles: cycles.clone(),
        })
    }
}
