//! Which files are shown, which row is selected, and the text of the rows near the view.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::bytes::Regex;

use super::bookmarks::Bookmark;
use super::filtering::{Detour, Found};
use super::live::Live;
use super::query::Query;
use super::rows::Rows;
use crate::base::time::{Time, Timescale};
use crate::log::{Grades, Repeats, Row, Spot};
use crate::session::{OpenLog, RunLogs};
use crate::tui::editor::Place;
use crate::tui::jobs::{Jobs, Loaded, Slot, discard};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::pen::columns;

const READ_AHEAD: usize = 150;
const SIDEWAYS_STEP: u128 = 20;

/// How the user likes to see logs, which lasts from run to run.
#[derive(Clone, Default)]
pub(super) struct Habits {
    pub query: Query,
    pub repeats: Repeats,
    pub raw: bool,
    pub expanded: bool,
    pub bookmarks: Vec<Bookmark>,
}

/// A line, named so that it is found again whichever files are shown.
pub type FileLine = (PathBuf, u64);

#[derive(Default)]
pub struct Log {
    pub(super) habits: Habits,
    pub(super) logs: Option<Arc<RunLogs>>,
    /// The one file that is shown; `None` for all of them, merged.
    pub(super) only: Option<usize>,
    pub(super) open: Load<Arc<OpenLog>>,
    pub(super) window: Option<RangeInclusive<Time>>,
    pub(super) rows: Rows,
    /// What the filter has found so far, unless a job has it.
    pub(super) grades: Grades,
    /// The row to select when the filter has changed, in place of the one that is selected now.
    pub(super) goal: Option<u32>,
    pub(super) detour: Option<Detour>,
    pub(super) live: Option<Live>,
    pub(super) page: HashMap<u32, Row>,
    /// That of the longest time so far, so that the columns hold still.
    pub(super) time_width: u16,
    pub(super) requested: Vec<u32>,
    pub(super) pattern: Option<Regex>,
    /// `None` until the search has ended.
    pub(super) found: Option<Found>,
    pub(super) sideways: usize,
}

impl Log {
    pub fn show(&mut self, logs: Option<RunLogs>, jobs: &mut Jobs) {
        if let Some(detour) = self.detour.take() {
            self.habits.query = detour.query;
        }
        (self.logs, self.window) = (logs.map(Arc::new), None);
        self.stop_live(jobs);
        self.read_files(None, jobs);
    }

    pub(super) fn read_files(&mut self, only: Option<usize>, jobs: &mut Jobs) {
        let kept = Log {
            habits: self.habits.clone(),
            logs: self.logs.clone(),
            only,
            window: self.window.take(),
            detour: self.detour.take(),
            live: self.live.as_ref().map(|_| Live::default()),
            ..Log::default()
        };
        discard(std::mem::replace(self, kept));
        for slot in [Slot::LogFilter, Slot::LogSearch, Slot::LogPage, Slot::LogFollow] {
            jobs.cancel(slot);
        }
        let Some(logs) = self.logs.clone().filter(|logs| !logs.files.is_empty()) else {
            return self.unreadable("no run".to_owned());
        };
        jobs.start(Slot::Log, move |progress| Ok(Loaded::Log(logs.open(only, progress)?.into())));
    }

    /// Goes through the files one at a time, and then back to all of them.
    pub fn next_file(&mut self, jobs: &mut Jobs) -> Result<(), String> {
        let count = self.logs.as_ref().map(|logs| logs.files.len()).filter(|&count| count > 1);
        let count = count.ok_or("this run has no other log or sidecar")?;
        self.read_files(Some(self.only.map_or(0, |file| file + 1)).filter(|&file| file < count), jobs);
        Ok(())
    }

    pub fn unreadable(&mut self, why: String) {
        (self.open, self.live) = (Load::Missing(why), None);
    }

    /// `None` while it may be out of date.
    pub fn at_hand(&self) -> Option<Arc<OpenLog>> {
        self.open.ready().filter(|_| !self.is_live()).cloned()
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.open, Load::Missing(_))
    }

    /// Selects the first error, or the end of a log that has none or is followed.
    pub fn loaded(&mut self, open: Arc<OpenLog>, jobs: &mut Jobs) {
        self.rows.replace(None, open.index.len());
        self.rows.select(open.failure_row().filter(|_| !self.is_live()).unwrap_or(u32::MAX));
        self.open = Load::Ready(open);
        self.refilter(jobs);
    }

    /// The last time in the log and the unit of its times; `None` if it has no times.
    pub fn clock(&self) -> Option<(Time, Option<Timescale>)> {
        let open = self.open.ready()?;
        open.index.time_span().map(|(_, end)| (end, open.tick()))
    }

    pub fn has_unit(&self) -> Option<bool> {
        self.clock().map(|(_, unit)| unit.is_some())
    }

    pub fn failure_time(&self) -> Option<Time> {
        self.open.ready()?.failure_time()
    }

    /// Selects `row`, or the nearest above it that passes the filter, and aims at it if another filter is on its way.
    pub(super) fn select_row(&mut self, row: u32) {
        self.rows.select(row);
        self.goal = self.goal.map(|_| row);
    }

    pub fn selected_time(&self) -> Option<Time> {
        self.open.ready()?.index.time(self.rows.selected()?)
    }

    pub fn follow(&mut self, time: Time) {
        let Some(open) = self.open.ready() else { return };
        let failure = open.failure_row().filter(|_| open.failure_time() == Some(time));
        self.select_row(failure.unwrap_or_else(|| open.index.rows_through(time).saturating_sub(1)));
    }

    pub fn go_to_failure(&mut self) -> Result<(), String> {
        self.select_row(self.open.ready().and_then(|open| open.failure_row()).ok_or("this log has no first error")?);
        Ok(())
    }

    /// Goes round at either end, like a search.
    pub fn go_to_error(&mut self, direction: Direction) -> Result<(), String> {
        let errors = self.open.ready().map_or(&[][..], |open| open.index.errors());
        self.select_row(self.rows.step_through(errors, direction).ok_or("no error among these lines")?);
        Ok(())
    }

    pub fn request_visible(&mut self, jobs: &mut Jobs) {
        self.rows.clear_the_strip();
        let Some(open) = self.open.ready().cloned() else { return };
        if self.rows.around(READ_AHEAD / 3).all(|row| self.requested.binary_search(&row).is_ok()) {
            return;
        }
        let wanted: Vec<u32> = self.rows.around(READ_AHEAD).collect();
        self.requested.clone_from(&wanted);
        let is_live = self.live.is_some();
        jobs.start(Slot::LogPage, move |progress| {
            if !is_live && let Some(file) = open.rewritten(progress) {
                anyhow::bail!(
                    "{} has been written anew; reload reads it",
                    file.file_name().unwrap_or_default().display()
                );
            }
            match wanted.into_iter().map(|row| anyhow::Ok((row, open.index.read(row)?))).collect::<Result<_, _>>() {
                // A rerun has cut the file short, which the next look at it will show.
                Err(_) if is_live => Ok(Loaded::LogPage(Vec::new())),
                rows => rows.map(Loaded::LogPage),
            }
        });
    }

    pub fn page_loaded(&mut self, rows: Vec<(u32, Row)>) {
        let times = rows.iter().filter_map(|(_, row)| row.time).chain(self.clock().map(|(end, _)| end));
        self.time_width = times.map(|time| columns(&self.time_text(time))).fold(self.time_width, u16::max);
        self.page = rows.into_iter().collect();
    }

    pub fn toggle_raw(&mut self) {
        self.habits.raw = !self.habits.raw;
    }

    pub fn toggle_fields(&mut self) {
        self.habits.expanded = !self.habits.expanded;
    }

    pub fn scroll_sideways(&mut self, direction: Direction) {
        self.sideways = direction.shift(self.sideways as u128, SIDEWAYS_STEP) as usize;
    }

    pub(super) fn path(&self, row: u32) -> Option<&Path> {
        let index = &self.open.ready()?.index;
        Some(index.files()[index.spot(row).file as usize].path())
    }

    pub(super) fn file_line(&self, row: u32) -> Option<FileLine> {
        let index = &self.open.ready()?.index;
        let Spot { file, row } = index.spot(row);
        let file = &index.files()[file as usize];
        Some((file.path().to_owned(), file.line_of_row(row as usize)))
    }

    pub(super) fn row_of(&self, (path, line): &FileLine) -> Option<u32> {
        self.open.ready()?.index.row_of_line(path, *line)
    }

    /// The first row of the message that `row` is in, as far as the page shows.
    pub(super) fn first_row(&self, row: u32) -> u32 {
        (0..=row).rev().find(|row| !self.page.get(row).is_some_and(|row| row.continues)).unwrap_or(0)
    }

    /// The rows of the message that `row` is in, as far as they are on the page.
    pub(super) fn message(&self, row: u32) -> Vec<&Row> {
        let first = self.first_row(row);
        let later = (first + 1..).map_while(|row| self.page.get(&row).filter(|row| row.continues));
        self.page.get(&first).into_iter().chain(later).collect()
    }

    pub fn own_place(&self) -> Result<Place, String> {
        let (log, line) = self.rows.selected().and_then(|row| self.file_line(row)).ok_or("no log line is selected")?;
        Ok(Place { file: log.file_name().unwrap_or_default().into(), line, log })
    }

    pub fn source_place(&self) -> Result<Place, String> {
        let own = self.own_place()?;
        let rows = self.message(self.rows.selected().unwrap_or(0));
        let (file, line) = rows.iter().find_map(|row| row.source.clone()).ok_or("this message names no source line")?;
        Ok(Place { file: file.into(), line: line.into(), ..own })
    }
}
