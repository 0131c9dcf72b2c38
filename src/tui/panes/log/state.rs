//! Which file is shown, which of its rows pass the filter, and the text of those near the view.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use regex::bytes::Regex;

use super::query::Query;
use crate::log::Row;
use crate::portable::time::{Time, Timescale};
use crate::tui::editor::Place;
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::timeline::Direction;
use crate::tui::widgets::list::List;
use crate::workbench::{OpenLog, RunLogs};

const READ_AHEAD: usize = 150;
const SIDEWAYS_STEP: u128 = 20;

/// How the user likes to see logs, which lasts from run to run.
#[derive(Clone, Default)]
pub(super) struct Habits {
    pub query: Query,
    pub raw: bool,
}

#[derive(Default)]
pub struct Log {
    pub(super) habits: Habits,
    pub(super) logs: Option<Arc<RunLogs>>,
    pub(super) file: usize,
    pub(super) open: Load<Arc<OpenLog>>,
    pub(super) window: Option<RangeInclusive<Time>>,
    /// The rows that pass the filter; `None` when there is no filter.
    pub(super) passing: Option<Vec<u32>>,
    /// The row to select again when the filter changes, even if it is hidden now.
    place: u32,
    pub(super) list: List,
    pub(super) page: HashMap<u32, Row>,
    requested: Vec<u32>,
    pub(super) pattern: Option<Regex>,
    /// `None` until the search has ended.
    pub(super) matches: Option<Vec<u32>>,
    pub(super) sideways: usize,
}

impl Log {
    pub fn show(&mut self, logs: Option<RunLogs>, jobs: &mut Jobs) {
        *self = Log { habits: self.habits.clone(), logs: logs.map(Arc::new), ..Log::default() };
        self.read_file(self.logs.as_ref().map_or(0, |logs| logs.most_telling()), jobs);
    }

    fn read_file(&mut self, file: usize, jobs: &mut Jobs) {
        *self = Log {
            habits: self.habits.clone(),
            logs: self.logs.take(),
            window: self.window.take(),
            file,
            ..Log::default()
        };
        for slot in [Slot::LogFilter, Slot::LogSearch, Slot::LogPage] {
            jobs.cancel(slot);
        }
        match self.logs.clone().filter(|logs| file < logs.files.len()) {
            Some(logs) => jobs.start(Slot::Log, move |progress| Ok(Loaded::Log(logs.open(file, progress)?.into()))),
            None => self.unreadable("no run".to_owned()),
        }
    }

    pub fn next_file(&mut self, jobs: &mut Jobs) -> Result<(), String> {
        let count = self.logs.as_ref().map(|logs| logs.files.len()).filter(|&count| count > 1);
        self.read_file((self.file + 1) % count.ok_or("this run has no other log or sidecar")?, jobs);
        Ok(())
    }

    pub fn unreadable(&mut self, why: String) {
        self.open = Load::Missing(why);
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.open, Load::Missing(_))
    }

    /// Selects the first error, or the end of a log that has none.
    pub fn loaded(&mut self, open: Arc<OpenLog>, jobs: &mut Jobs) {
        self.list = List::new(open.index.len());
        self.list.jump_to(open.failure_row.unwrap_or(usize::MAX));
        self.open = Load::Ready(open);
        self.refilter(jobs);
    }

    /// The last time in the log and the unit of its times; `None` if it has no times.
    pub fn clock(&self) -> Option<(Time, Option<Timescale>)> {
        let open = self.open.ready()?;
        open.index.time_span().map(|(_, end)| (end, open.tick))
    }

    pub fn has_unit(&self) -> Option<bool> {
        self.clock().map(|(_, unit)| unit.is_some())
    }

    pub fn failure_time(&self) -> Option<Time> {
        self.open.ready()?.failure_time
    }

    pub(super) fn row(&self, position: usize) -> u32 {
        self.passing.as_ref().map_or(position as u32, |rows| rows[position])
    }

    fn selected_row(&self) -> Option<u32> {
        self.list.selected().map(|position| self.row(position))
    }

    /// Selects `row`, or the nearest above it that passes the filter.
    fn select_row(&mut self, row: u32) {
        let passing = self.passing.as_ref();
        self.list
            .jump_to(passing.map_or(row as usize, |rows| rows.partition_point(|&each| each <= row).saturating_sub(1)));
        self.place = row;
    }

    pub fn selected_time(&self) -> Option<Time> {
        self.open.ready()?.index.time(self.selected_row()? as usize)
    }

    pub fn follow(&mut self, time: Time) {
        let Some(open) = self.open.ready() else { return };
        let failure = open.failure_row.filter(|_| open.failure_time == Some(time));
        self.select_row(failure.unwrap_or_else(|| open.index.row_at(time)) as u32);
    }

    pub fn go_to_failure(&mut self) -> Result<(), String> {
        let row = self.open.ready().and_then(|open| open.failure_row).ok_or("this log has no first error")?;
        self.select_row(row as u32);
        Ok(())
    }

    /// The nearest of `candidates` on that side of `from` which passes the filter.
    fn nearest_shown(&self, candidates: &[u32], mut from: i64, direction: Direction) -> Option<u32> {
        let Some(passing) = &self.passing else {
            return direction.nearest(candidates, from, |&row| row.into()).copied();
        };
        let back_one = if direction == Direction::Forward { -1 } else { 1 };
        // Each list skips ahead to the other, so long stretches of either cost one binary search.
        loop {
            let candidate = *direction.nearest(candidates, from, |&row| row.into())?;
            let shown = *direction.nearest(passing, i64::from(candidate) + back_one, |&row| row.into())?;
            if shown == candidate {
                return Some(shown);
            }
            from = i64::from(shown) + back_one;
        }
    }

    fn step_through(&self, candidates: &[u32], direction: Direction) -> Option<u32> {
        let far_end = if direction == Direction::Forward { -1 } else { i64::MAX };
        let next = self.nearest_shown(candidates, self.selected_row()?.into(), direction);
        next.or_else(|| self.nearest_shown(candidates, far_end, direction))
    }

    /// Goes round at either end, like a search.
    pub fn go_to_error(&mut self, direction: Direction) -> Result<(), String> {
        let errors = self.open.ready().map_or(&[][..], |open| open.index.errors());
        self.select_row(self.step_through(errors, direction).ok_or("no error among these lines")?);
        Ok(())
    }

    /// The first call for a pattern starts the search; call again when it has ended.
    pub fn go_to_match(&mut self, pattern: &Regex, direction: Direction, jobs: &mut Jobs) -> Result<(), String> {
        let open = self.open.ready().ok_or("no log is open")?.clone();
        match &self.matches {
            Some(matches) => self.select_row(self.step_through(matches, direction).ok_or("no line matches")?),
            None if jobs.slots().contains(&Slot::LogSearch) => {}
            None => {
                let pattern = self.pattern.insert(pattern.clone()).clone();
                jobs.start(Slot::LogSearch, move |progress| {
                    Ok(Loaded::LogSearch(open.index.search(&pattern, progress)?))
                });
            }
        }
        Ok(())
    }

    pub fn searched(&mut self, matches: Vec<u32>) {
        self.matches = Some(matches);
    }

    pub fn clear_search(&mut self, jobs: &mut Jobs) {
        (self.pattern, self.matches) = (None, None);
        jobs.cancel(Slot::LogSearch);
    }

    pub fn filter_text(&self) -> String {
        self.habits.query.text()
    }

    pub fn set_filter(&mut self, typed: &str, jobs: &mut Jobs) -> Result<(), String> {
        let query = Query::parse(typed);
        query.filter()?;
        self.habits.query = query;
        self.refilter(jobs);
        Ok(())
    }

    /// False if there was none.
    pub fn clear_filter(&mut self, jobs: &mut Jobs) -> bool {
        !self.filter_text().is_empty() && self.set_filter("", jobs).is_ok()
    }

    pub fn cycle_severity(&mut self, jobs: &mut Jobs) {
        self.habits.query.cycle_severity();
        self.refilter(jobs);
    }

    pub fn cut_to(&mut self, window: Option<RangeInclusive<Time>>, jobs: &mut Jobs) {
        if self.window != window {
            self.window = window;
            self.refilter(jobs);
        }
    }

    fn refilter(&mut self, jobs: &mut Jobs) {
        let (Some(open), Ok(filter)) = (self.open.ready().cloned(), self.habits.query.filter()) else { return };
        if self.window.is_none() && self.filter_text().is_empty() {
            jobs.cancel(Slot::LogFilter);
            return self.filtered(None);
        }
        let window = self.window.clone();
        jobs.start(Slot::LogFilter, move |progress| Ok(Loaded::LogFilter(open.select(filter, window, progress)?)));
    }

    pub fn filtered(&mut self, passing: Option<Vec<u32>>) {
        let Some(open) = self.open.ready() else { return };
        let (place, all) = (self.selected_row().unwrap_or(self.place), open.index.len());
        self.list = List::new(passing.as_ref().map_or(all, Vec::len));
        self.passing = passing;
        self.select_row(place);
    }

    pub fn request_visible(&mut self, jobs: &mut Jobs) {
        let Some(open) = self.open.ready().cloned() else { return };
        let rows = |extra| self.list.around(extra).map(|position| self.row(position));
        if rows(READ_AHEAD / 3).all(|row| self.requested.binary_search(&row).is_ok()) {
            return;
        }
        let wanted: Vec<u32> = rows(READ_AHEAD).collect();
        self.requested.clone_from(&wanted);
        jobs.start(Slot::LogPage, move |_| {
            let rows = open.index.read(&wanted)?;
            Ok(Loaded::LogPage(wanted.into_iter().zip(rows).collect()))
        });
    }

    pub fn page_loaded(&mut self, rows: Vec<(u32, Row)>) {
        self.page = rows.into_iter().collect();
    }

    pub fn toggle_raw(&mut self) {
        self.habits.raw = !self.habits.raw;
    }

    pub fn scroll_sideways(&mut self, direction: Direction) {
        self.sideways = direction.shift(self.sideways as u128, SIDEWAYS_STEP) as usize;
    }

    pub(super) fn path(&self) -> Option<&PathBuf> {
        self.logs.as_ref()?.files.get(self.file)
    }

    /// The rows of the message at `position`, as far as they are on the page.
    pub(super) fn message(&self, position: usize) -> Vec<&Row> {
        let continues = |row: &u32| self.page.get(row).is_some_and(|row| row.continues);
        let first = (0..=self.row(position)).rev().find(|row| !continues(row)).unwrap_or(0);
        [first].into_iter().chain((first + 1..).take_while(continues)).filter_map(|row| self.page.get(&row)).collect()
    }

    pub fn own_place(&self) -> Result<Place, String> {
        let row = self.selected_row().and_then(|row| self.page.get(&row));
        let (log, row) = self.path().zip(row).ok_or("no log line is selected")?;
        Ok(Place { file: log.file_name().unwrap_or_default().into(), line: row.line, log: log.clone() })
    }

    pub fn source_place(&self) -> Result<Place, String> {
        let own = self.own_place()?;
        let rows = self.message(self.list.selected().unwrap_or(0));
        let (file, line) = rows.iter().find_map(|row| row.source.clone()).ok_or("this message names no source line")?;
        Ok(Place { file: file.into(), line: line.into(), ..own })
    }
}
