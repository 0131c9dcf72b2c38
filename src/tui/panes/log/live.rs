//! Follows a run that is still being written.

use std::sync::Arc;

use super::filtering::Found;
use super::state::Log;
use crate::log::{Grades, Matches, Selection};
use crate::session::{Growth, OpenLog};
use crate::tui::jobs::{Jobs, Loaded, Slot, discard};
use crate::tui::panes::Load;

#[derive(Default)]
pub(super) struct Live {
    /// The state before the one on view, from which the next is made.
    spare: Option<Arc<OpenLog>>,
}

/// What one look at the files found, with all that was lent to it.
pub struct Update {
    growth: Growth,
    grades: Grades,
    matches: Matches,
    /// What the filter and the search make of the grown files.
    selection: Option<Selection>,
    found: Option<Vec<u32>>,
}

impl Log {
    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub fn go_live(&mut self) {
        self.live = Some(Live::default()).filter(|_| !self.is_missing());
        self.select_row(u32::MAX);
        self.goal = None;
    }

    pub fn stop_live(&mut self, jobs: &mut Jobs) {
        discard(self.live.take());
        jobs.cancel(Slot::LogFollow);
    }

    /// Looks for growth, unless the rows are being worked on.
    pub fn look_for_growth(&mut self, jobs: &mut Jobs) {
        let is_busy = jobs.is_any_running(&[Slot::LogFollow, Slot::LogFilter, Slot::LogSearch]);
        let narrowing = self.narrowing();
        let (Some(live), Some(open), false) = (&mut self.live, self.open.ready().cloned(), is_busy) else { return };
        let (spare, mut grades) = (live.spare.take(), std::mem::take(&mut self.grades));
        let mut matches = self.found.as_mut().map(|found| std::mem::take(&mut found.matches)).unwrap_or_default();
        let pattern = self.pattern.clone().filter(|_| self.found.is_some());
        jobs.start(Slot::LogFollow, move |progress| {
            let (growth, mut selection, mut found) = (open.grown(spare, progress)?, None, None);
            if let Growth::Grown(next) = &growth {
                selection = narrowing
                    .map(|(filter, shaping)| grades.select(&next.index, &filter, shaping, progress))
                    .transpose()?;
                found = pattern.map(|pattern| matches.search(&next.index, &pattern, progress)).transpose()?;
            }
            Ok(Loaded::LogFollow(Box::new(Update { growth, grades, matches, selection, found })))
        });
    }

    /// Takes in an update, and says what it was.
    pub fn updated(&mut self, update: Update, jobs: &mut Jobs) -> News {
        let Update { growth, grades, matches, selection, found } = update;
        self.grades = grades;
        self.found = self.found.take().map(|before| Found { rows: found.unwrap_or(before.rows), matches });
        match growth {
            Growth::None(spare) => {
                self.live = Some(Live { spare });
                News::None
            }
            Growth::Restarted => {
                self.logs = self.logs.as_ref().map(|logs| logs.rerun().into());
                self.forget_bookmarks();
                self.read_files(self.only, jobs);
                News::Rerun
            }
            Growth::Joined(logs) => {
                self.logs = Some(logs);
                self.read_files(self.only, jobs);
                News::None
            }
            Growth::Grown(next) => {
                let was_at_end = self.rows.is_at_end();
                let place = self.rows.selected().filter(|_| !was_at_end).and_then(|row| self.file_line(row));
                let before = self.open.ready().cloned();
                self.rows.replace(selection, next.index.len());
                (self.open, self.live, self.goal) = (Load::Ready(next), Some(Live { spare: before }), None);
                self.rows.select(place.and_then(|place| self.row_of(&place)).unwrap_or(u32::MAX));
                // The last rows may have changed, or moved.
                self.requested.clear();
                if was_at_end { News::GrownInView } else { News::Grown }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum News {
    None,
    Grown,
    /// The selection has moved on to the new end.
    GrownInView,
    Rerun,
}
