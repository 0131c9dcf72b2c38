//! Filters or counts the messages of logs and sidecars, merged by time.
//!
//! The result is a stream, since it may be as large as the logs. It needs no index, and so no `Session`.

mod follow;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::time::{Stamp, Timescale};
use crate::io::Progress;
use crate::log::sidecar::flaws;
use crate::log::{
    BareUnit, ContextOptions, Excerpt, Filter, Hit, Layout, LogFile, MessageCopies, MissingUnit, Position, QueryCounts,
    ShownMessage, UnitHints,
};
use crate::session::error::check_window;
use crate::session::json::parsed;
use crate::session::{FilesBesideLog, SessionError, single_run};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogRequest {
    /// A folder stands for the logs and sidecars of its run.
    pub paths: Vec<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub from: Option<Stamp>,
    #[serde(deserialize_with = "parsed")]
    pub to: Option<Stamp>,
    pub filter: Filter,
    #[serde(skip)]
    pub shaping: ContextOptions,
    #[serde(deserialize_with = "parsed")]
    pub time_unit: Option<Timescale>,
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

/// `render` turns a hit into text on any thread, given the unit of bare times. `emit` is called in order.
pub struct LogListing<'a, Render, Emit> {
    request: &'a LogRequest,
    files: Vec<LogFile>,
    positions: Vec<Position>,
    render: Render,
    emit: Emit,
}

impl<'a, Render, Emit> LogListing<'a, Render, Emit>
where
    Render: Fn(&Hit, Option<Timescale>, &mut Vec<u8>) + Sync,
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
        let hints = request.hints(paths.clone());
        let hints = hints.as_ref().map(|hints| hints as &dyn UnitHints);
        let files = paths.iter().map(|path| LogFile::open(path, hints, progress)).collect::<Result<Vec<_>, _>>()?;
        for unit in files.iter().filter_map(|file| file.clock.bare_unit()) {
            _ = emit(LogEvent::UnitFound(unit));
        }
        Ok(LogListing { request, positions: vec![Position::default(); files.len()], files, render, emit })
    }

    /// Reads the files to their ends, and returns how many messages matched.
    pub fn read(mut self, progress: &Progress) -> Result<u64, SessionError> {
        let (request, filter) = (self.request, self.filter()?);
        let tallies = match &self.files[..] {
            // Without context or merging, the unwanted messages need hardly be read.
            [only] if request.shaping == ContextOptions::default() && filter.verbosity.is_none() => {
                let render = |hit: &Hit, out: &mut Vec<u8>| (self.render)(hit, only.clock.unit(), out);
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
        let LogListing { request, files, positions, render, emit } = self;
        let (files, render) = (&*files, &*render);
        let render = |file: usize, hit: &Hit, out: &mut Vec<u8>| {
            if !request.count {
                render(hit, files[file].clock.unit(), out);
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
                self.request.require_unit(file, &self.files)?;
            }
            flaws(&file.source, tally.torn).for_each(|flaw| _ = (self.emit)(LogEvent::Warning(flaw.text)));
        }
        Ok(())
    }

    fn filter(&self) -> Result<Filter, SessionError> {
        self.request.filter_for(&self.files)
    }
}

impl LogRequest {
    fn is_bounded(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// `None` if no time will be compared or converted, which saves looking for the unit.
    fn hints(&self, named: Vec<PathBuf>) -> Option<FilesBesideLog> {
        (self.is_bounded() || self.needs_unit || named.len() > 1)
            .then_some(FilesBesideLog { given: self.time_unit, named })
    }

    fn filter_for(&self, files: &[LogFile]) -> Result<Filter, SessionError> {
        let prints_times = |file: &&LogFile| {
            file.layout == Layout::Text && (file.clock.has_bare_times || file.clock.printed_unit.is_some())
        };
        let clock = files.iter().find(prints_times).or(files.first()).map(|file| file.clock).unwrap_or_default();
        let [from, to] = [self.from, self.to].map(|bound| bound.map(|bound| bound.resolve(clock.typed_unit())));
        check_window(from, to)?;
        files.iter().filter(|file| file.clock.has_bare_times).try_for_each(|bare| self.require_unit(bare, files))?;
        Ok(Filter { from, to, ..self.filter.clone() })
    }

    /// Bare times can be compared with each other whatever their unit is, but not with times that have a unit.
    fn require_unit(&self, bare: &LogFile, files: &[LogFile]) -> Result<(), MissingUnit> {
        let compares = self.is_bounded() || files.len() > 1;
        let mixes_units = [self.from, self.to].iter().any(|bound| matches!(bound, Some(Stamp::Absolute(_))))
            || compares && files.iter().any(|file| file.clock.printed_unit.is_some());
        if mixes_units && bare.clock.unit().is_none() { Err(MissingUnit(bare.path().to_owned())) } else { Ok(()) }
    }
}
