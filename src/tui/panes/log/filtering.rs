//! Narrows the rows by filter, window, folding and transaction, and searches them.

use super::query::TypedFilter;
use super::{FileLine, LogPane, NAME};
use crate::log::{ContextOptions, Filter, LogRow, MatchCache, Matches, Repeats, Selection};
use crate::tui::prelude::*;

/// What a filter keeps, and what it needs to continue when the files grow.
pub struct FilterResult {
    pub(super) selection: Selection,
    pub(super) grades: MatchCache,
}

/// The same for a search.
pub struct SearchResult {
    pub(super) rows: Vec<u32>,
    pub(super) matches: Matches,
}

/// The filter and the line to return to after showing a transaction.
pub(super) struct BeforeTransaction {
    pub query: TypedFilter,
    place: Option<FileLine>,
}

impl LogPane {
    pub(super) fn ask_filter(&mut self, cx: &mut Context) -> ActionResult {
        let advice = "sev:error id:SCB* comp:*.mon txn:12 FIELD:glob context:2 and a regex";
        let prompt = Prompt::new("filter: ", advice, |screen, typed| {
            screen.panes.get::<LogPane>()?.set_filter(typed, &mut screen.cx.jobs)?;
            screen.focus(NAME)
        });
        cx.show(prompt.with_text(&self.settings.query.text()))
    }

    fn set_filter(&mut self, typed: &str, jobs: &mut Jobs) -> ActionResult {
        let query = TypedFilter::parse(typed);
        query.compile(self.settings.repeats)?;
        self.settings.query = query;
        self.refilter(jobs);
        Ok(())
    }

    /// Returns from a transaction, or else clears the filter. False if there was neither.
    pub fn clear_filter(&mut self, jobs: &mut Jobs) -> bool {
        self.leave_transaction(jobs) || !self.settings.query.text().is_empty() && self.set_filter("", jobs).is_ok()
    }

    /// Clears whatever could hide the line.
    pub fn go_to_line(&mut self, line: &FileLine, cx: &mut Context) -> ActionResult {
        let row = self.row_of(line).ok_or("Log is not showing that file")?;
        self.cut_to(None, &mut cx.jobs);
        while self.clear_filter(&mut cx.jobs) {}
        self.select_row(row);
        self.followed = Some(cx.timeline.cursor());
        Ok(())
    }

    pub(super) fn cycle_severity(&mut self, cx: &mut Context) -> ActionResult {
        self.settings.query.cycle_severity();
        self.refilter(&mut cx.jobs);
        Ok(())
    }

    pub(super) fn toggle_folding(&mut self, cx: &mut Context) -> ActionResult {
        self.settings.repeats = if self.settings.repeats == Repeats::Shown { Repeats::Folded } else { Repeats::Shown };
        self.refilter(&mut cx.jobs);
        Ok(())
    }

    pub(super) fn cut_to(&mut self, window: Option<RangeInclusive<Time>>, jobs: &mut Jobs) {
        if self.window != window {
            self.window = window;
            self.refilter(jobs);
        }
    }

    pub(super) fn show_own_transaction(&mut self, cx: &mut Context) -> ActionResult {
        let id = self.rows.selected().and_then(|row| self.message(row).into_iter().find_map(LogRow::transaction));
        self.show_transaction(&id.ok_or("this message names no transaction")?, &mut cx.jobs);
        Ok(())
    }

    /// Shows all the messages of one transaction, whatever the window, until [`LogPane::leave_transaction`].
    pub fn show_transaction(&mut self, id: &str, jobs: &mut Jobs) {
        let place = self.wanted_row.or(self.rows.selected()).and_then(|row| self.file_line(row));
        let query = std::mem::replace(&mut self.settings.query, TypedFilter::of_transaction(id));
        self.before_transaction.get_or_insert(BeforeTransaction { query, place });
        self.refilter(jobs);
    }

    /// Restores the filter and the place from before [`LogPane::show_transaction`]. False if no transaction was shown.
    pub fn leave_transaction(&mut self, jobs: &mut Jobs) -> bool {
        let Some(BeforeTransaction { query, place }) = self.before_transaction.take() else { return false };
        (self.settings.query, self.wanted_row) = (query, place.and_then(|place| self.row_of(&place)));
        self.refilter(jobs);
        true
    }

    /// The window that the rows are cut to.
    pub(super) fn cut(&self) -> Option<&RangeInclusive<Time>> {
        self.window.as_ref().filter(|_| self.before_transaction.is_none())
    }

    /// `None` if every row is shown.
    pub(super) fn active_filter(&self) -> Option<(Filter, ContextOptions)> {
        let (filter, shaping) = self.settings.query.compile(self.settings.repeats).ok()?;
        let (from, to) = self.cut().cloned().map(RangeInclusive::into_inner).unzip();
        let filter = Filter { from, to, ..filter };
        (!filter.is_empty() || shaping.repeats == Repeats::Folded).then_some((filter, shaping))
    }

    pub(super) fn refilter(&mut self, jobs: &mut Jobs) {
        let Some(open) = self.open.ready().cloned() else { return };
        self.tasks.polling.cancel();
        self.tasks.filtering.cancel();
        let Some((filter, shaping)) = self.active_filter() else { return self.show_filtered(None) };
        self.tasks.filtering = jobs.start(JobKind::shown(NAME, "filtering"), move |progress| {
            let mut grades = MatchCache::default();
            Ok(FilterResult { selection: grades.select(&open.index, &filter, shaping, progress)?, grades })
        });
    }

    /// A filter that fails, or is cancelled, is cleared.
    pub(super) fn take_filtered(&mut self, cx: &mut Context) -> ActionResult {
        let Some(result) = self.tasks.filtering.take() else { return Ok(()) };
        if result.is_err() {
            cx.timeline.clear_mark();
            self.clear_filter(&mut cx.jobs);
        }
        self.show_filtered(Some(result?));
        Ok(())
    }

    /// Stays on the same row, or at the end of a log that is followed.
    fn show_filtered(&mut self, result: Option<FilterResult>) {
        let Some(open) = self.open.ready() else { return };
        let end = Some(u32::MAX).filter(|_| self.following.is_some() && self.rows.is_at_end());
        let place = self.wanted_row.take().or(end).or(self.rows.selected()).unwrap_or_default();
        let (selection, grades) = result.map(|result| (result.selection, result.grades)).unzip();
        discard((std::mem::take(&mut self.rows), std::mem::replace(&mut self.grades, grades.unwrap_or_default())));
        self.rows.replace(selection, open.index.len());
        self.rows.select(place);
        // With nothing to select, the place is kept for the next filter.
        self.wanted_row = Some(place).filter(|&place| self.rows.selected().is_none() && place != u32::MAX);
    }

    /// The first call for a pattern starts the search, which goes to its first match when it ends.
    pub(super) fn go_to_match(&mut self, direction: TimeDirection, cx: &mut Context) -> ActionResult {
        let (pattern, open) = (cx.pattern()?, self.open_log().ok_or("no log is open")?);
        self.drop_old_search(cx);
        if let Some(found) = &self.found {
            return self.go_to_row(self.rows.step_through(&found.rows, direction).ok_or("no line matches")?, cx);
        }
        if !self.tasks.searching.is_pending() {
            self.pattern = Some(pattern.clone());
            self.tasks.polling.cancel();
            self.tasks.searching = cx.jobs.start(JobKind::shown(NAME, "searching"), move |progress| {
                let mut matches = Matches::default();
                Ok(SearchResult { rows: matches.search(&open.index, &pattern, progress)?, matches })
            });
        }
        Ok(())
    }

    pub(super) fn take_searched(&mut self, cx: &mut Context) -> ActionResult {
        self.drop_old_search(cx);
        let Some(found) = self.tasks.searching.take() else { return Ok(()) };
        self.found = Some(found?);
        if cx.focus == NAME { self.go_to_match(Forward, cx) } else { Ok(()) }
    }

    fn drop_old_search(&mut self, cx: &Context) {
        if self.pattern.as_ref().is_some_and(|own| cx.search.as_ref().is_none_or(|new| new.as_str() != own.as_str())) {
            (self.pattern, self.found) = (None, None);
            self.tasks.searching.cancel();
            self.tasks.polling.cancel();
        }
    }
}
