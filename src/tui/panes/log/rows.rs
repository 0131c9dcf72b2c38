//! The pane's list: the rows that pass the filter, under a first line that is reserved for the severity strip.

use crate::log::{Fold, Selection};
use crate::tui::prelude::*;

/// With fewer lines than this, the strip scrolls away with the rows.
const STICKY_HEIGHT: usize = 4;

/// A position counts the list's lines, of which the first is the strip. A row is a row of the index.
#[derive(Default)]
pub struct LogRows {
    pub list: List,
    /// `None` when there is no filter.
    selection: Option<Selection>,
    /// The first visible position in the last frame.
    top: usize,
    /// Whether a particular row has been selected since then. It must stay selected.
    has_jumped: bool,
}

impl LogRows {
    /// Shows `selection`, or else `all` rows, from the same scroll position.
    pub fn replace(&mut self, selection: Option<Selection>, all: usize) {
        let count = selection.as_ref().map_or(all, |selection| selection.rows.len());
        self.list.set_len(count + usize::from(count > 0));
        self.selection = selection;
    }

    /// How many rows pass, if there is a filter.
    pub fn passing(&self) -> Option<usize> {
        Some(self.selection.as_ref()?.rows.len())
    }

    pub fn at(&self, position: usize) -> u32 {
        let nth = position.saturating_sub(1);
        self.selection.as_ref().map_or(nth as u32, |selection| selection.rows[nth])
    }

    /// The visible rows, and `extra` more on each side.
    pub fn around(&self, extra: usize) -> impl Iterator<Item = u32> {
        self.list.around(extra).filter(|&position| position > 0).map(|position| self.at(position))
    }

    pub fn selected(&self) -> Option<u32> {
        self.list.selected().map(|position| self.at(position))
    }

    pub fn is_at_end(&self) -> bool {
        self.list.selected().is_none_or(|position| position + 1 == self.list.len())
    }

    /// Selects `row`, or the nearest above it that passes the filter.
    pub fn select(&mut self, row: u32) {
        let through = self.selection.as_ref().map(|selection| selection.rows.partition_point(|&each| each <= row));
        self.list.jump_to(through.unwrap_or(row as usize + 1).max(1));
        self.has_jumped = true;
    }

    /// Scrolls so that `count` rows after the selected one show too, as far as that leaves it below the strip.
    pub fn reveal_below(&mut self, count: usize) {
        self.list.reveal_below(count.min(self.list.visible().len().saturating_sub(2)));
        self.has_jumped = true;
    }

    pub fn has_context(&self) -> bool {
        self.selection.as_ref().is_some_and(|selection| !selection.context.is_empty())
    }

    pub fn is_context(&self, row: u32) -> bool {
        self.selection.as_ref().is_some_and(|selection| selection.context.binary_search(&row).is_ok())
    }

    pub fn fold(&self, row: u32) -> Option<Fold> {
        let folds = &self.selection.as_ref()?.folds;
        Some(folds[folds.binary_search_by_key(&row, |fold| fold.row).ok()?])
    }

    /// The nearest of `candidates` on that side of `from` which passes the filter.
    fn nearest(&self, candidates: &[u32], mut from: i64, direction: TimeDirection) -> Option<u32> {
        let Some(Selection { rows: passing, .. }) = &self.selection else {
            return direction.nearest(candidates, from, |&row| row.into()).copied();
        };
        let back_one = if direction == Forward { -1 } else { 1 };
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

    /// The next of the sorted `candidates` from the selected row, wrapping around at either end.
    pub fn step_through(&self, candidates: &[u32], direction: TimeDirection) -> Option<u32> {
        let far_end = if direction == Forward { -1 } else { i64::MAX };
        let next = self.nearest(candidates, self.selected()?.into(), direction);
        next.or_else(|| self.nearest(candidates, far_end, direction))
    }

    /// Whether the strip is drawn on this line, in place of whichever row has scrolled under it.
    pub fn is_strip(&self, position: usize) -> bool {
        let visible = self.list.visible();
        position == 0 || position == visible.start && visible.len() >= STICKY_HEIGHT
    }

    /// Keeps the selection out from under the strip, and keeps paging from skipping the row that it covers.
    pub fn clear_the_strip(&mut self) {
        let (Some(selected), visible) = (self.list.selected(), self.list.visible()) else { return };
        if visible.is_empty() {
            return self.list.select(selected.max(1));
        }
        let is_sticky = visible.len() >= STICKY_HEIGHT;
        let shift = match visible.start as isize - self.top as isize {
            _ if selected == visible.start && is_sticky => -1,
            // With one line, the first row takes it.
            _ if selected == 0 && visible.len() == 1 => 1,
            paged if paged.unsigned_abs() == visible.len() && is_sticky && !self.has_jumped && !self.is_at_end() => {
                -paged.signum()
            }
            _ => 0,
        };
        self.list.scroll(shift);
        let shown = self.list.visible();
        self.list.select(
            selected.min(shown.end.saturating_sub(1)).max(shown.start + usize::from(self.is_strip(shown.start))),
        );
        (self.top, self.has_jumped) = (shown.start, false);
    }
}
