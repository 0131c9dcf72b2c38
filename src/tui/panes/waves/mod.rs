//! Waves: the signals that the user has chosen, along the timeline or in a table by clock cycle.
//!
//! `outline` holds the rows by name, and `store` what has been read for them, so the rows outlast any one waveform.

mod adding;
mod analog;
mod details;
mod drawing;
mod editing;
mod files;
mod outline;
mod seeking;
mod store;
mod table;
mod view;
pub mod what_if;

use crate::report::export::viewer::Viewer;
use crate::session::signal_list::ListRow;
use crate::session::{RowContent, RowTraces};
use crate::tui::prelude::*;
use crate::wave::ValueFormat;
use adding::Arrival;
use files::Remembering;
pub use files::write_for_viewer;
use outline::{Line, Outline, RowId};
use seeking::{Seek, Seeker};
use store::RowStore;
use table::CycleTable;

pub const NAME: &str = "Waves";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<WavesPane>::default()),
    actions: &[
        action("focus-waves", "Focus Waves", |s| s.focus(NAME)),
        action("add-signal", "Add a signal, slice, word, scope or glob by name", |s| s.with(WavesPane::ask_name)),
        action("add-expression", "Add a row that an expression computes", |s| s.with(WavesPane::ask_expression)),
        action("remove-signal", "Remove the row", |s| s.with(WavesPane::remove)),
        action("remove-all-rows", "Remove every row", |s| s.with(WavesPane::remove_all)),
        action("undo-rows", "Undo a change to the rows", |s| s.with_value(WavesPane::undo, Back)),
        action("redo-rows", "Redo a change to the rows", |s| s.with_value(WavesPane::undo, Forward)),
        action("tick-row", "Tick the row, to change or search several at once", |s| s.with(WavesPane::tick)),
        action("move-row-up", "Move the row up", |s| s.with_value(WavesPane::shift, Back)),
        action("move-row-down", "Move the row down", |s| s.with_value(WavesPane::shift, Forward)),
        action("group-rows", "Put the row, or the ticked ones, in a new group", |s| s.with(WavesPane::ask_group)),
        action("ungroup-rows", "Dissolve the group and keep its rows", |s| s.with(WavesPane::ungroup)),
        action("rename-row", "Rename the row or the group", |s| s.with(WavesPane::ask_label)),
        action("radix", "Show the row in hex, binary, decimal or ASCII", |s| s.with(WavesPane::cycle_radix)),
        action("choose-format", "Choose a radix, float, fixed point or mapping file", |s| s.with(WavesPane::ask_format)),
        action("colour-row", "Give the row the next colour", |s| s.with(WavesPane::cycle_colour)),
        action("analog", "Plot the row's value, then taller, then not", |s| s.with(WavesPane::cycle_analog)),
        action("show-reference", "Draw the reference run below the row", |s| s.with(WavesPane::toggle_reference)),
        prompting("next-edge", "Go to the row's next change", |s| seeking::go(s, Seek::Edge, Forward)),
        prompting("previous-edge", "Go to the row's previous change", |s| seeking::go(s, Seek::Edge, Back)),
        prompting("next-unknown", "Go to the row's next x", |s| seeking::go(s, Seek::Unknown, Forward)),
        prompting("previous-unknown", "Go to the row's previous x", |s| seeking::go(s, Seek::Unknown, Back)),
        prompting("next-difference", "Go to the row's next difference", |s| seeking::go(s, Seek::Difference, Forward)),
        prompting("previous-difference", "Go to the row's previous difference",
            |s| seeking::go(s, Seek::Difference, Back)),
        action("find-value", "Go to where the row next takes a typed value", seeking::ask_value),
        prompting("find-same-value", "Go to where the row next has this value again", seeking::find_same_value),
        action("find-expression", "Go to where an expression next becomes true", seeking::ask_expression),
        prompting("cycle-table", "Show the rows as a table by clock cycle, or as waves", |s| s.with(WavesPane::toggle_table)),
        prompting("save-signals", "Save the rows as a signal list", |s| s.with(WavesPane::ask_to_save)),
        prompting("load-signals", "Load a signal list or a GTKWave save file", |s| s.with(WavesPane::ask_to_load)),
        action("export-gtkwave", "Write the rows' signals and the cursor for GTKWave",
            |s| s.with_value(WavesPane::export, Viewer::GtkWave)),
        action("export-surfer", "Write the rows' signals and the cursor for Surfer",
            |s| s.with_value(WavesPane::export, Viewer::Surfer)),
        when_focused("open", |s| if s.with(WavesPane::open_selected)? { Ok(()) } else { s.show_details() }),
        when_focused("back", |s| if s.with(WavesPane::step_out)? { Ok(()) } else { s.back() }),
        when_focused("step-back", |s| s.with_value(WavesPane::step, Back)),
        when_focused("step-forward", |s| s.with_value(WavesPane::step, Forward)),
        Action { takes_keys: true, ..when_focused("next-match", |s| s.with_value(WavesPane::repeat_seek, Forward)) },
        Action { takes_keys: true, ..when_focused("previous-match", |s| s.with_value(WavesPane::repeat_seek, Back)) },
    ],
    hints: &[
        ("add-signal", "add"), ("open", "open"), ("next-edge", "edge"), ("next-unknown", "next x"), ("radix", "radix"),
        ("remove-signal", "remove"), ("cycle-table", "table"), ("zoom-in", "zoom"), ("find-value", "value"),
        ("add-expression", "expression"), ("show-reference", "reference"), ("analog", "analog"),
        ("group-rows", "group"), ("load-signals", "load"), ("save-signals", "save"),
    ],
    weight: 3,
    focused_weight: 5,
};

/// A value takes the room that its name leaves, so both columns can be narrow.
pub fn columns(width: u16) -> Columns {
    let mut columns = Columns { name: (width / 4).min(34), value: (width / 22).min(8), plot: 0 };
    columns.plot = width.saturating_sub(columns.plot_start() + 1);
    columns
}

#[derive(Default)]
pub struct WavesPane {
    outline: Outline,
    /// What the list counts: the rows that are not folded away, each with one or more lines.
    lines: Vec<Line>,
    /// It selects a row even while the table is shown, where that row is a column.
    list: List,
    /// The line that was selected before the last move.
    settled_line: usize,
    width: u16,
    store: RowStore,
    table: Option<CycleTable>,
    seeker: Seeker,
    /// Jobs that bring rows or a message. They go by names, so another waveform does not spoil them.
    arrivals: Vec<Task<Arrival>>,
    remembering: Remembering,
    /// What was typed last, so that a mistake can be corrected.
    typed_expression: String,
    list_name: String,
    /// What the title says while there are no rows.
    advice: String,
}

impl WavesPane {
    pub fn is_empty(&self) -> bool {
        self.outline.rows.is_empty()
    }

    fn row(&self, index: usize) -> &ListRow {
        &self.outline.rows[index].listed
    }

    /// The index of the selected row in the outline.
    fn selected(&self) -> ActionResult<usize> {
        Ok(self.lines[self.list.selected().ok_or("the Waves pane has no rows")?].row)
    }

    fn content(&self, index: usize) -> Option<&RowContent> {
        self.store.content(self.row(index).source()?)
    }

    fn traces(&self, index: usize) -> Option<&Arc<RowTraces>> {
        if let RowContent::Traces(traces) = self.content(index)? { Some(traces) } else { None }
    }

    fn format(&self, index: usize) -> ValueFormat {
        let (style, labels) = (&self.row(index).style, self.traces(index).and_then(|traces| traces.labels.clone()));
        let mapping = style.mapping.as_ref().and_then(|path| self.store.mapping(path)?.clone().ok());
        ValueFormat { radix: style.radix, labels, mapping }
    }

    /// Changes the rows as one step that can be undone. `change` returns the row to select, if not the same one.
    fn edit(&mut self, change: impl FnOnce(&mut Outline) -> ActionResult<Option<usize>>) -> ActionResult {
        let before = self.selected_id();
        let chosen = self.outline.edit(before, change)?;
        self.show_rows(chosen.map(|index| self.outline.rows[index].id).or(before));
        Ok(())
    }

    fn selected_id(&self) -> Option<RowId> {
        Some(self.outline.rows.get(self.selected().ok()?)?.id)
    }

    /// Lays the rows out again after they have changed. If `chosen` is gone, the selection stays on its line.
    fn show_rows(&mut self, chosen: Option<RowId>) {
        let chosen = chosen.and_then(|id| self.outline.position(id));
        if let Some(index) = chosen {
            self.outline.unfold_around(index);
        }
        self.lines = self.outline.lines();
        self.list.set_len(self.lines.len());
        let index = chosen.or(self.selected().ok());
        if let Some(line) = self.lines.iter().position(|line| Some(line.row) == index) {
            self.select_line(line);
        }
        self.remembering.has_changed = true;
    }

    /// `line` is the first of its row, whose other lines are brought into view too.
    fn select_line(&mut self, line: usize) {
        self.list.jump_to(line);
        let further = self.lines[line + 1..].iter().take_while(|next| next.row == self.lines[line].row);
        self.list.reveal_below(further.count());
        self.settled_line = line;
    }

    /// Only the first line of a row is ever selected. A step down from there goes on to the next row.
    fn settle_selection(&mut self) {
        let Some(line) = self.list.selected() else { return };
        let row = self.lines[line].row;
        let own = self.lines.partition_point(|it| it.row < row)..self.lines.partition_point(|it| it.row <= row);
        let steps_down = own.start == self.settled_line && line == own.start + 1 && own.end < self.lines.len();
        self.select_line(if steps_down { own.end } else { own.start });
    }

    /// Closes the table, or else clears the ticks. False if there is neither.
    fn step_out(&mut self, _: &mut Context) -> ActionResult<bool> {
        Ok(self.table.take().is_some() || self.outline.clear_ticks())
    }
}
