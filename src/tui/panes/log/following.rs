//! Follows a run that is still being written.

use super::filtering::SearchResult;
use super::{LogPane, NAME};
use crate::log::{MatchCache, Matches, Selection};
use crate::session::{Growth, OpenLog};
use crate::tui::prelude::*;

#[derive(Default)]
pub(super) struct Following {
    /// The state before the one that is shown. The next one is made from it, which saves a copy.
    spare: Option<Arc<OpenLog>>,
}

/// What one poll of the files found, with the state that the job borrowed.
pub struct PollResult {
    growth: Growth,
    grades: MatchCache,
    matches: Matches,
    /// The results of the filter and the search on the grown files.
    selection: Option<Selection>,
    found: Option<Vec<u32>>,
}

impl LogPane {
    pub fn start_following(&mut self) {
        self.following = Some(Following::default()).filter(|_| !self.is_missing());
        self.select_row(u32::MAX);
        self.wanted_row = None;
    }

    pub(super) fn toggle_following(&mut self, cx: &mut Context) -> ActionResult {
        if self.is_following() {
            discard(self.following.take());
            self.tasks.polling.cancel();
        } else {
            self.start_following();
            self.selection_moved(cx);
        }
        Ok(())
    }

    /// Looks for growth, unless another job is working on the rows.
    pub(super) fn poll(&mut self, jobs: &mut Jobs) {
        let is_busy =
            self.tasks.polling.is_pending() || self.tasks.filtering.is_pending() || self.tasks.searching.is_pending();
        let active_filter = self.active_filter();
        let (Some(following), Some(open), false) = (&mut self.following, self.open.ready().cloned(), is_busy) else {
            return;
        };
        let (spare, mut grades) = (following.spare.take(), std::mem::take(&mut self.grades));
        let mut matches = self.found.as_mut().map(|found| std::mem::take(&mut found.matches)).unwrap_or_default();
        let pattern = self.pattern.clone().filter(|_| self.found.is_some());
        self.tasks.polling = jobs.start(JobKind::QUIET, move |progress| {
            let (growth, mut selection, mut found) = (open.grown(spare, progress)?, None, None);
            if let Growth::Grown(next) = &growth {
                selection = active_filter
                    .map(|(filter, shaping)| grades.select(&next.index, &filter, shaping, progress))
                    .transpose()?;
                found = pattern.map(|pattern| matches.search(&next.index, &pattern, progress)).transpose()?;
            }
            Ok(PollResult { growth, grades, matches, selection, found })
        });
    }

    pub(super) fn take_growth(&mut self, cx: &mut Context) -> ActionResult {
        let Some(result) = self.tasks.polling.take() else { return Ok(()) };
        if result.is_err() {
            discard(self.following.take());
        }
        let PollResult { growth, grades, matches, selection, found } =
            result.map_err(|why| format!("stopped following: {why}"))?;
        self.grades = grades;
        self.found = self.found.take().map(|before| SearchResult { rows: found.unwrap_or(before.rows), matches });
        match growth {
            Growth::None(spare) => self.following = Some(Following { spare }),
            Growth::Restarted => {
                self.logs = self.logs.as_ref().map(|logs| logs.rerun().into());
                self.forget_bookmarks();
                self.read_again(self.only, &mut cx.jobs);
                cx.timeline = Timeline::default();
                cx.tell("the run has started again; reload updates the other panes");
            }
            Growth::Joined(logs) => {
                self.logs = Some(logs);
                self.read_again(self.only, &mut cx.jobs);
            }
            Growth::Grown(next) => self.show_grown(next, selection, cx),
        }
        Ok(())
    }

    fn show_grown(&mut self, next: Arc<OpenLog>, selection: Option<Selection>, cx: &mut Context) {
        let was_at_end = self.rows.is_at_end();
        let place = self.rows.selected().filter(|_| !was_at_end).and_then(|row| self.file_line(row));
        self.following = Some(Following { spare: self.open_log() });
        self.rows.replace(selection, next.index.len());
        (self.open, self.wanted_row) = (Load::Ready(next), None);
        self.rows.select(place.and_then(|place| self.row_of(&place)).unwrap_or(u32::MAX));
        // The last rows may have changed, or moved.
        self.requested.clear();
        if let Some((end, unit)) = self.clock() {
            cx.timeline.extend_to(end, unit);
        }
        match self.selected_time().filter(|_| was_at_end && self.shares_axis(&cx.timeline)) {
            Some(_) if cx.focus == NAME && cx.timeline.moved() => self.selection_moved(cx),
            // This leaves alone a cursor that the user is placing from another pane.
            Some(time) => cx.timeline.suggest(time),
            None => {}
        }
    }
}
