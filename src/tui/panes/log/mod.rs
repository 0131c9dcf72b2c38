//! Log: the run's messages. It follows the cursor, and shows only the marked window.

mod bookmarks;
mod details;
mod filtering;
mod following;
mod legibility;
mod query;
mod rows;
mod strip;
mod view;

use std::collections::HashMap;

use regex::bytes::Regex;

use crate::base::cycles::Cycles;
use crate::log::{FileRow, LogRow, MatchCache, Repeats};
use crate::session::{OpenLog, RunLogs};
use crate::tui::prelude::*;
use bookmarks::LogBookmark;
use filtering::{BeforeTransaction, FilterResult, SearchResult};
use following::{Following, PollResult};
use query::TypedFilter;
pub use query::smart_regex;
use rows::LogRows;

pub const NAME: &str = "Log";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<LogPane>::default()),
    actions: &[
        action("focus-log", "Focus Log", |s| s.focus(NAME)),
        action("next-error", "Go to the next error", |s| s.with_value(LogPane::go_to_error, Forward)),
        action("previous-error", "Go to the previous error", |s| s.with_value(LogPane::go_to_error, Back)),
        action("go-to-failure", "Go to the run's first error", |s| s.with(LogPane::go_to_failure)),
        action("filter", "Filter by sev: id: comp: txn: FIELD: context: and a regex", |s| s.with(LogPane::ask_filter)),
        action("severity", "Show warnings and worse, errors, or all", |s| s.with(LogPane::cycle_severity)),
        action("fold-repeats", "Fold messages that differ only in numbers", |s| s.with(LogPane::toggle_folding)),
        action("show-transaction", "Show only this message's transaction", |s| s.with(LogPane::show_own_transaction)),
        action("scroll-left", "Scroll the messages left", |s| s.panes.get().map(|log| LogPane::scroll(log, Back))),
        action("scroll-right", "Scroll the messages right", |s| s.panes.get().map(|log| LogPane::scroll(log, Forward))),
        action("raw-lines", "Show lines as written, or in columns",
            |s| s.panes.get().map(|log: &mut LogPane| log.settings.raw ^= true)),
        action("show-fields", "Show each record's fields after its message",
            |s| s.panes.get().map(|log: &mut LogPane| log.settings.shows_fields ^= true)),
        action("next-file", "Show the run's files one at a time, or merged", |s| s.with(LogPane::next_file)),
        action("follow", "Follow the files as they grow, or stop", |s| s.with(LogPane::toggle_following)),
        action("bookmark", "Set or clear a bookmark", |s| s.panes.get::<LogPane>()?.toggle_bookmark()),
        prompting("bookmarks", "List the bookmarks", |s| s.with(LogPane::choose_bookmark)),
        action("next-bookmark", "Go to the next bookmark", |s| s.with_value(LogPane::go_to_bookmark, Forward)),
        action("previous-bookmark", "Go to the previous bookmark", |s| s.with_value(LogPane::go_to_bookmark, Back)),
        action("edit-source", "Open the source line that printed or assigned this in $EDITOR",
            |s| s.with(LogPane::edit_source)),
        action("edit-log", "Open the log at this line in $EDITOR",
            |s| s.with(|log: &mut LogPane, cx| cx.emit(Effect::Edit(log.own_location()?)))),
        when_focused("next-match", |s| s.with_value(LogPane::go_to_match, Forward)),
        when_focused("previous-match", |s| s.with_value(LogPane::go_to_match, Back)),
    ],
    hints: &[
        ("search", "search"), ("edit-source", "source"), ("next-error", "error"), ("mark", "mark"),
        ("filter", "filter"), ("severity", "severity"), ("fold-repeats", "fold"), ("copy", "copy"),
    ],
    weight: 4,
    focused_weight: 4,
};

const READ_AHEAD: usize = 150;
const SIDEWAYS_STEP: u128 = 20;

/// These last from one run to the next.
#[derive(Clone, Default)]
struct LogSettings {
    query: TypedFilter,
    repeats: Repeats,
    raw: bool,
    shows_fields: bool,
    bookmarks: Vec<LogBookmark>,
}

/// A line, named so that it is found again whichever files are shown.
pub type FileLine = (PathBuf, u64);

#[derive(Default)]
pub struct LogPane {
    settings: LogSettings,
    logs: Option<Arc<RunLogs>>,
    /// The one file that is shown; `None` for all of them, merged.
    only: Option<usize>,
    open: Load<Arc<OpenLog>>,
    window: Option<RangeInclusive<Time>>,
    rows: LogRows,
    /// What the filter has found so far, unless a job has it.
    grades: MatchCache,
    /// The row to select when the filter has changed, in place of the selected one.
    wanted_row: Option<u32>,
    before_transaction: Option<BeforeTransaction>,
    following: Option<Following>,
    page: HashMap<u32, LogRow>,
    /// The width of the longest time so far, so that the columns hold still.
    time_width: u16,
    requested: Vec<u32>,
    pattern: Option<Regex>,
    /// `None` until the search has ended.
    found: Option<SearchResult>,
    sideways: usize,
    /// Set by a jump to an error, until the selection moves: all the lines of its message are kept in view.
    reveals_message: bool,
    /// What the times are shown in, if the ruler counts cycles.
    cycles: Option<Arc<Cycles>>,
    /// The cursor as this pane last saw or moved it.
    followed: Option<Time>,
    tasks: LogTasks,
}

#[derive(Default)]
struct LogTasks {
    reading: Task<Arc<OpenLog>>,
    filtering: Task<FilterResult>,
    searching: Task<SearchResult>,
    paging: Task<Vec<(u32, LogRow)>>,
    polling: Task<PollResult>,
}

impl LogPane {
    /// Keeps only what does not depend on the files that are shown.
    fn reset(&mut self, only: Option<usize>) {
        // The jobs must stop here, and not when the other thread drops them.
        self.tasks = LogTasks::default();
        let kept = LogPane {
            settings: self.settings.clone(),
            logs: self.logs.clone(),
            only,
            window: self.window.take(),
            before_transaction: self.before_transaction.take(),
            following: self.following.as_ref().map(|_| Following::default()),
            ..LogPane::default()
        };
        discard(std::mem::replace(self, kept));
    }

    fn open_run(&mut self, cx: &mut Context) {
        if let Some(before) = self.before_transaction.take() {
            self.settings.query = before.query;
        }
        let session = cx.session.clone();
        self.reset(None);
        (self.logs, self.window, self.following) =
            (session.run_logs().filter(|logs| !logs.files.is_empty()), None, None);
        if self.logs.is_some() {
            let kind = JobKind::reading(NAME);
            self.tasks.reading = cx.jobs.start(kind, move |progress| Ok(session.log(progress)?.clone()));
        } else {
            self.open = Load::Missing("no run".to_owned());
        }
    }

    fn read_again(&mut self, only: Option<usize>, jobs: &mut Jobs) {
        let Some(logs) = self.logs.clone() else { return };
        self.reset(only);
        self.tasks.reading = jobs.start(JobKind::reading(NAME), move |progress| Ok(logs.open(only, progress)?.into()));
    }

    /// Goes through the files one at a time, and then back to all of them.
    fn next_file(&mut self, cx: &mut Context) -> ActionResult {
        let count = self.logs.as_ref().map(|logs| logs.files.len()).filter(|&count| count > 1);
        let count = count.ok_or("this run has no other log or sidecar")?;
        self.read_again(Some(self.only.map_or(0, |file| file + 1)).filter(|&file| file < count), &mut cx.jobs);
        Ok(())
    }

    fn take_results(&mut self, cx: &mut Context) -> ActionResult {
        match self.tasks.reading.take() {
            Some(Ok(open)) => self.show_log(open, cx),
            Some(Err(why)) => (self.open, self.following) = (Load::Missing(why), None),
            None => {}
        }
        if let Some(rows) = self.tasks.paging.take() {
            self.show_page(rows?);
        }
        self.take_filtered(cx)?;
        self.take_searched(cx)?;
        self.take_growth(cx)
    }

    pub fn open_log(&self) -> Option<Arc<OpenLog>> {
        self.open.ready().cloned()
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.open, Load::Missing(_))
    }

    /// Selects the first error, or the end of a log that has none or is followed.
    /// The cursor goes there too, unless the user has already moved it.
    fn show_log(&mut self, open: Arc<OpenLog>, cx: &mut Context) {
        self.rows.replace(None, open.index.len());
        self.rows.select(open.failure_row().filter(|_| !self.is_following()).unwrap_or(u32::MAX));
        (self.open, self.reveals_message) = (Load::Ready(open.clone()), true);
        self.refilter(&mut cx.jobs);
        let timeline = &mut cx.timeline;
        if let Some((end, unit)) = self.clock() {
            timeline.extend_to(end, unit);
        }
        if self.shares_axis(timeline) {
            timeline.failure = open.failure_time().or(timeline.failure);
            timeline.suggest(timeline.failure.or(self.selected_time()).unwrap_or_default());
            self.followed = (!timeline.moved()).then(|| timeline.cursor());
        }
    }

    /// The last time in the log and the unit of its times; `None` if it has no times.
    fn clock(&self) -> Option<(Time, Option<Timescale>)> {
        let open = self.open.ready()?;
        open.index.time_span().map(|(_, end)| (end, open.tick()))
    }

    /// Bare numbers cannot be lined up with times that have a unit.
    fn shares_axis(&self, timeline: &Timeline) -> bool {
        self.clock().is_some_and(|(_, unit)| unit.is_some() == timeline.has_unit())
    }

    /// Selects `row`, or the nearest above it that passes the filter, and remembers it for a filter that is still running.
    fn select_row(&mut self, row: u32) {
        self.rows.select(row);
        self.wanted_row = self.wanted_row.map(|_| row);
    }

    fn selected_time(&self) -> Option<Time> {
        self.open.ready()?.index.time(self.rows.selected()?)
    }

    fn go_to_row(&mut self, row: u32, cx: &mut Context) -> ActionResult {
        self.select_row(row);
        self.selection_moved(cx);
        Ok(())
    }

    fn follow_cursor(&mut self, timeline: &Timeline) {
        let (Some(open), cursor) = (self.open_log(), timeline.cursor()) else { return };
        if timeline.moved() && self.shares_axis(timeline) && self.followed.replace(cursor) != Some(cursor) {
            let failure = open.failure_row().filter(|_| open.failure_time() == Some(cursor));
            self.select_row(failure.unwrap_or_else(|| open.index.rows_through(cursor).saturating_sub(1)));
        }
    }

    fn go_to_failure(&mut self, cx: &mut Context) -> ActionResult {
        cx.timeline.move_to(cx.timeline.failure.unwrap_or(cx.timeline.cursor()));
        self.select_row(self.open.ready().and_then(|open| open.failure_row()).ok_or("this log has no first error")?);
        (self.followed, self.reveals_message) = (Some(cx.timeline.cursor()), true);
        Ok(())
    }

    /// Wraps around at either end, like a search.
    fn go_to_error(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let errors = self.open.ready().map_or(&[][..], |open| open.index.errors());
        self.go_to_row(self.rows.step_through(errors, direction).ok_or("none of these lines is an error")?, cx)?;
        self.reveals_message = true;
        Ok(())
    }

    fn request_page(&mut self, jobs: &mut Jobs) {
        if let Some(row) = self.rows.selected().filter(|_| self.reveals_message) {
            self.rows
                .reveal_below((row + 1..).take_while(|row| self.page.get(row).is_some_and(|it| it.continues)).count());
        }
        self.rows.clear_the_strip();
        let Some(open) = self.open.ready().cloned() else { return };
        if self.rows.around(READ_AHEAD / 3).all(|row| self.requested.binary_search(&row).is_ok()) {
            return;
        }
        let wanted: Vec<u32> = self.rows.around(READ_AHEAD).collect();
        self.requested.clone_from(&wanted);
        let is_following = self.following.is_some();
        self.tasks.paging = jobs.start(JobKind::QUIET, move |progress| {
            if !is_following && let Some(file) = open.rewritten(progress) {
                anyhow::bail!("{} has been rewritten; reload reads it", file.file_name().unwrap_or_default().display());
            }
            let rows = wanted.into_iter().map(|row| anyhow::Ok((row, open.index.read(row)?))).collect();
            match rows {
                // A rerun has truncated the file, which the next poll will find.
                Err(_) if is_following => Ok(Vec::new()),
                rows => rows,
            }
        });
    }

    fn show_page(&mut self, rows: Vec<(u32, LogRow)>) {
        self.page = legibility::unindented(rows).collect();
        self.widen_times();
    }

    fn widen_times(&mut self) {
        let times = self.page.values().filter_map(|row| row.time).chain(self.clock().map(|(end, _)| end));
        self.time_width = times.map(|time| columns(&self.time_text(time))).fold(self.time_width, u16::max);
    }

    fn follow_ruler(&mut self, timeline: &Timeline) {
        let cycles = timeline.ruler_cycles().filter(|_| self.shares_axis(timeline)).cloned();
        if std::mem::replace(&mut self.cycles, cycles).is_some() != self.cycles.is_some() {
            self.time_width = 0;
            self.widen_times();
        }
    }

    fn scroll(&mut self, direction: TimeDirection) {
        self.sideways = direction.shift(self.sideways as u128, SIDEWAYS_STEP) as usize;
    }

    fn path(&self, row: u32) -> Option<&Path> {
        let index = &self.open.ready()?.index;
        Some(index.files()[index.spot(row).file as usize].path())
    }

    fn file_line(&self, row: u32) -> Option<FileLine> {
        let index = &self.open.ready()?.index;
        let FileRow { file, row } = index.spot(row);
        let file = &index.files()[file as usize];
        Some((file.path().to_owned(), file.line_of_row(row as usize)))
    }

    fn row_of(&self, (path, line): &FileLine) -> Option<u32> {
        self.open.ready()?.index.row_of_line(path, *line)
    }

    /// The first row of the message that `row` is in, as far as the page shows.
    fn first_row(&self, row: u32) -> u32 {
        (0..=row).rev().find(|row| !self.page.get(row).is_some_and(|row| row.continues)).unwrap_or(0)
    }

    /// The rows of the message that `row` is in, as far as they are on the page.
    fn message(&self, row: u32) -> Vec<&LogRow> {
        let first = self.first_row(row);
        let later = (first + 1..).map_while(|row| self.page.get(&row).filter(|row| row.continues));
        self.page.get(&first).into_iter().chain(later).collect()
    }

    /// Whether the selected message names its source line, or has further lines, which may be a traceback.
    pub fn may_name_source(&self) -> bool {
        self.rows
            .selected()
            .is_some_and(|row| self.message(row).iter().any(|row| row.source.is_some() || row.continues))
    }

    fn own_location(&self) -> ActionResult<FileLocation> {
        let (log, line) = self.rows.selected().and_then(|row| self.file_line(row)).ok_or("no log line is selected")?;
        Ok(FileLocation { file: log.file_name().unwrap_or_default().into(), line, log })
    }

    fn edit_source(&mut self, cx: &mut Context) -> ActionResult {
        let own = self.own_location()?;
        let rows = self.message(self.rows.selected().unwrap_or(0));
        let (file, line) = rows.iter().find_map(|row| row.source.clone()).ok_or("this message names no source line")?;
        cx.emit(Effect::Edit(FileLocation { file: file.into(), line: line.into(), ..own }))
    }
}
