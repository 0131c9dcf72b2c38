//! Narrows the rows by filter, window, folding and transaction, and searches them.

use std::ops::RangeInclusive;

use regex::bytes::Regex;

use super::query::Query;
use super::state::{FileLine, Log};
use crate::base::time::Time;
use crate::log::{Filter, Grades, Matches, Repeats, Row, Selection, Shaping};
use crate::tui::jobs::{Jobs, Loaded, Slot, discard};
use crate::tui::timeline::Direction;

/// What a filter keeps, and what it needs to carry on when the files grow.
pub struct Sifted {
    pub(super) selection: Selection,
    pub(super) grades: Grades,
}

/// The same for a search.
pub struct Found {
    pub(super) rows: Vec<u32>,
    pub(super) matches: Matches,
}

/// The filter and the place to come back to from a transaction.
pub(super) struct Detour {
    pub query: Query,
    place: Option<FileLine>,
}

impl Log {
    pub fn filter_text(&self) -> String {
        self.habits.query.text()
    }

    pub fn set_filter(&mut self, typed: &str, jobs: &mut Jobs) -> Result<(), String> {
        let query = Query::parse(typed);
        query.compile(self.habits.repeats)?;
        self.habits.query = query;
        self.refilter(jobs);
        Ok(())
    }

    /// Comes back from a transaction, or else drops the filter. False if there was neither.
    pub fn clear_filter(&mut self, jobs: &mut Jobs) -> bool {
        self.leave_transaction(jobs) || !self.filter_text().is_empty() && self.set_filter("", jobs).is_ok()
    }

    /// Drops whatever could hide the line.
    pub fn go_to_line(&mut self, line: &FileLine, jobs: &mut Jobs) -> Result<(), String> {
        let row = self.row_of(line).ok_or("that file is not on view in Log")?;
        self.cut_to(None, jobs);
        while self.clear_filter(jobs) {}
        self.select_row(row);
        Ok(())
    }

    pub fn cycle_severity(&mut self, jobs: &mut Jobs) {
        self.habits.query.cycle_severity();
        self.refilter(jobs);
    }

    pub fn toggle_folding(&mut self, jobs: &mut Jobs) {
        self.habits.repeats = if self.habits.repeats == Repeats::Shown { Repeats::Folded } else { Repeats::Shown };
        self.refilter(jobs);
    }

    pub fn cut_to(&mut self, window: Option<RangeInclusive<Time>>, jobs: &mut Jobs) {
        if self.window != window {
            self.window = window;
            self.refilter(jobs);
        }
    }

    /// The transaction that the selected message is about.
    pub fn selected_transaction(&self) -> Option<String> {
        self.message(self.rows.selected()?).into_iter().find_map(Row::transaction)
    }

    /// Shows all the messages of one transaction, whatever the window, until [`Log::leave_transaction`].
    pub fn show_transaction(&mut self, id: &str, jobs: &mut Jobs) {
        let place = self.goal.or(self.rows.selected()).and_then(|row| self.file_line(row));
        let query = std::mem::replace(&mut self.habits.query, Query::of_transaction(id));
        self.detour.get_or_insert(Detour { query, place });
        self.refilter(jobs);
    }

    /// Restores the filter and the place from before [`Log::show_transaction`]. False if no transaction was shown.
    pub fn leave_transaction(&mut self, jobs: &mut Jobs) -> bool {
        let Some(Detour { query, place }) = self.detour.take() else { return false };
        (self.habits.query, self.goal) = (query, place.and_then(|place| self.row_of(&place)));
        self.refilter(jobs);
        true
    }

    /// The window that the rows are cut to.
    pub(super) fn cut(&self) -> Option<&RangeInclusive<Time>> {
        self.window.as_ref().filter(|_| self.detour.is_none())
    }

    /// `None` if every row is shown.
    pub(super) fn narrowing(&self) -> Option<(Filter, Shaping)> {
        let (filter, shaping) = self.habits.query.compile(self.habits.repeats).ok()?;
        let (from, to) = self.cut().cloned().map(RangeInclusive::into_inner).unzip();
        let filter = Filter { from, to, ..filter };
        (!filter.is_empty() || shaping.repeats == Repeats::Folded).then_some((filter, shaping))
    }

    pub(super) fn refilter(&mut self, jobs: &mut Jobs) {
        let Some(open) = self.open.ready().cloned() else { return };
        jobs.cancel(Slot::LogFollow);
        let Some((filter, shaping)) = self.narrowing() else {
            jobs.cancel(Slot::LogFilter);
            return self.filtered(None);
        };
        jobs.start(Slot::LogFilter, move |progress| {
            let mut grades = Grades::default();
            Ok(Loaded::LogFilter(Sifted { selection: grades.select(&open.index, &filter, shaping, progress)?, grades }))
        });
    }

    /// Stays on the same row, or at the end of a log that is followed.
    pub fn filtered(&mut self, sifted: Option<Sifted>) {
        let Some(open) = self.open.ready() else { return };
        let end = Some(u32::MAX).filter(|_| self.live.is_some() && self.rows.is_at_end());
        let place = self.goal.take().or(end).or(self.rows.selected()).unwrap_or_default();
        let (selection, grades) = sifted.map(|sifted| (sifted.selection, sifted.grades)).unzip();
        discard((std::mem::take(&mut self.rows), std::mem::replace(&mut self.grades, grades.unwrap_or_default())));
        self.rows.replace(selection, open.index.len());
        self.rows.select(place);
        // With nothing to select, the place is kept for the next filter.
        self.goal = Some(place).filter(|&place| self.rows.selected().is_none() && place != u32::MAX);
    }

    /// The first call for a pattern starts the search; call again when it has ended.
    pub fn go_to_match(&mut self, pattern: &Regex, direction: Direction, jobs: &mut Jobs) -> Result<(), String> {
        let open = self.open.ready().ok_or("no log is open")?.clone();
        match &self.found {
            Some(found) => self.select_row(self.rows.step_through(&found.rows, direction).ok_or("no line matches")?),
            None if jobs.is_running(Slot::LogSearch) => {}
            None => {
                let pattern = self.pattern.insert(pattern.clone()).clone();
                jobs.cancel(Slot::LogFollow);
                jobs.start(Slot::LogSearch, move |progress| {
                    let mut matches = Matches::default();
                    Ok(Loaded::LogSearch(Found { rows: matches.search(&open.index, &pattern, progress)?, matches }))
                });
            }
        }
        Ok(())
    }

    pub fn searched(&mut self, found: Found) {
        self.found = Some(found);
    }

    pub fn clear_search(&mut self, jobs: &mut Jobs) {
        (self.pattern, self.found) = (None, None);
        jobs.cancel(Slot::LogSearch);
        jobs.cancel(Slot::LogFollow);
    }
}
