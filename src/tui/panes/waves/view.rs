//! What the screen asks of the pane. Its rows are lines of waves, or the cycles of the table while that is shown.

use super::{NAME, WavesPane};
use crate::tui::prelude::*;

/// Rows are read this many lines beyond the view, and kept this many.
const READ_AHEAD: usize = 16;
const KEPT: usize = 160;

impl Pane for WavesPane {
    fn list(&self) -> &List {
        self.table.as_ref().map_or(&self.list, |table| &table.list)
    }

    fn list_mut(&mut self) -> &mut List {
        self.table.as_mut().map_or(&mut self.list, |table| &mut table.list)
    }

    fn run_changed(&mut self, cx: &mut Context) {
        self.follow_dump(cx);
        self.store.open(cx);
        let add = cx.key_for(if cx.focus == NAME { "add-signal" } else { "add-to-waves" });
        let load = cx.key_for("load-signals");
        self.advice = format!("{add} adds a signal or a scope; {load} loads a list or a .gtkw");
    }

    fn update(&mut self, cx: &mut Context) -> ActionResult {
        if self.store.update(cx) {
            self.seeker.forget_results();
        }
        self.take_arrivals(cx);
        self.follow_cursor(cx);
        self.remember(cx)
    }

    fn is_loading(&self) -> bool {
        self.store.is_opening()
    }

    fn selection_moved(&mut self, cx: &mut Context) {
        match &self.table {
            Some(table) => table.move_cursor(&mut cx.timeline),
            None => self.settle_selection(),
        }
    }

    fn set_width(&mut self, width: u16) {
        self.width = width;
    }

    fn request_visible(&mut self, jobs: &mut Jobs) {
        let near = |extra: usize| {
            // The table's columns run on from the selected one, wherever the waves were scrolled to.
            let selected = self.list.selected().unwrap_or(0);
            let columns = selected.saturating_sub(3 * extra)..self.lines.len().min(selected + 3 * extra);
            let lines = if self.table.is_some() { columns } else { self.list.around(extra) };
            self.lines[lines].iter().map(|line| &self.outline.rows[line.row].listed)
        };
        let wanted: Vec<_> = near(READ_AHEAD).chain(&self.seeker.needed).collect();
        self.store.request(&wanted, near(KEPT), jobs);
    }

    fn has_plot(&self) -> bool {
        self.table.is_none()
    }

    fn has_headings(&self) -> bool {
        true
    }

    fn draw_headings(&self, out: &mut LineWriter, columns: Columns) {
        match &self.table {
            Some(table) => self.draw_table_headings(table, out),
            None => {
                let heading = if self.is_pair() { "good ≠ bad" } else { "value" };
                out.skip(2).put("signal", Role::Faint).right(
                    heading,
                    columns.plot_start().saturating_sub(9),
                    Role::Faint,
                );
            }
        }
    }

    fn summary(&self, timeline: &Timeline) -> Vec<String> {
        self.title(timeline)
    }

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView) {
        match &self.table {
            Some(table) => self.draw_cycle(table, row, frame, line, view),
            None => self.draw_line(&self.lines[row], frame, line, view),
        }
    }

    fn text(&self, row: usize) -> String {
        match &self.table {
            Some(table) => self.cycle_text(table, row),
            None => self.full_name(self.lines[row].row).to_owned(),
        }
    }

    fn signal(&self) -> Option<String> {
        Some(self.row(self.selected().ok()?).signal_name()?.to_owned())
    }

    fn details(&self, row: usize, timeline: &Timeline) -> Details {
        let at = self.table.as_ref().map_or(timeline.cursor(), |table| table.sample_time(row));
        self.selected().map(|index| self.describe(index, at, timeline)).unwrap_or_default()
    }

    fn offers(&self, action: &str, cx: &Context) -> bool {
        let (selected, shows_waves) = (self.selected().ok(), self.table.is_none());
        let traces = selected.and_then(|index| self.traces(index));
        match action {
            "add-signal" | "add-expression" | "load-signals" => self.store.basis.ready().is_some(),
            "open" => selected.is_some_and(|index| self.outline.has_inner_rows(index) || self.has_members(index)),
            "next-edge" | "find-value" => traces.is_some(),
            "next-unknown" => traces.is_some_and(|traces| !traces.bad.unknown_starts.is_empty()),
            "radix" => traces.is_some_and(|traces| traces.bad.trace.width() > 1),
            "analog" => shows_waves && traces.is_some_and(|traces| traces.bad.trace.width() != 1),
            "show-reference" => shows_waves && traces.is_some_and(|traces| !traces.differences.is_empty()),
            "cycle-table" => selected.is_some() && cx.timeline.cycles().is_some(),
            "zoom-in" | "group-rows" | "remove-signal" | "save-signals" => shows_waves && selected.is_some(),
            _ => true,
        }
    }

    fn command(&self, cx: &Context) -> Option<Vec<OsString>> {
        self.arguments(cx)
    }
}
