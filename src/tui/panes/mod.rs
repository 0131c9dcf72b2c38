//! The panes. Each owns its state, its actions and its jobs, and shares the rest through its screen's [`Context`].

pub mod buckets;
pub mod chain;
pub mod divergence;
pub mod hierarchy;
pub mod lines;
pub mod log;
pub mod mapping;
pub mod metrics;
pub mod outcome;
pub mod roles;
pub mod signals;
pub mod source;
pub mod traces;
pub mod transactions;
pub mod waves;

use std::any::Any;

use super::prelude::*;
use super::widgets::plot::Plot;

/// What a screen needs to know to hold a pane.
pub struct PaneKind {
    /// Its title. Users' files hold it too, so it never changes: saved places as it is, and keymaps in lower case.
    ///
    /// A second pane with the same name is an alternate view, which takes the place of the first while it is open.
    pub name: &'static str,
    /// Called at each update until it returns the pane. It never does for an alternate view, which an action opens.
    pub open: fn(&mut Context) -> Option<Box<dyn Pane>>,
    pub actions: &'static [Action],
    /// As many as fit are shown, in this order.
    pub hints: &'static [Hint],
    /// Its share of the rows of a tall screen.
    pub weight: u32,
    pub focused_weight: u32,
}

/// Labelled facts about a row. Those with no text are not shown.
pub type Details = Vec<(&'static str, String)>;

/// A pane is a list of rows under a title. Nothing here may wait for a file.
pub trait Pane: Any {
    fn list(&self) -> &List;

    fn list_mut(&mut self) -> &mut List;

    /// Takes the results of its jobs, and follows the context. Called after every event and finished job.
    fn update(&mut self, cx: &mut Context) -> ActionResult;

    /// What follows the name in its title. An empty pane says how to get something to show.
    fn summary(&self, timeline: &Timeline) -> Vec<String>;

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, view: &RowView);

    /// The row as it is copied and searched.
    fn text(&self, row: usize) -> String;

    fn details(&self, row: usize, timeline: &Timeline) -> Details;

    /// The dotted name of the selected signal, with any selects and fields. It need not be dumped.
    fn signal(&self) -> Option<String> {
        None
    }

    /// The arguments of the dvlens command that prints what the pane shows.
    fn command(&self, _cx: &Context) -> Option<Vec<OsString>> {
        None
    }

    /// Another run has been selected, or the same one is to be read again.
    fn run_changed(&mut self, _cx: &mut Context) {}

    /// Whether it is still reading the run, apart from the rows that have come into view.
    fn is_loading(&self) -> bool {
        false
    }

    fn selection_moved(&mut self, _cx: &mut Context) {}

    /// Called at each layout, before its list is fitted to its rows.
    fn set_width(&mut self, _width: u16) {}

    /// Starts to read what the visible rows need. Called after each layout.
    fn request_visible(&mut self, _jobs: &mut Jobs) {}

    /// Whether it follows files that are still being written.
    fn is_following(&self) -> bool {
        false
    }

    fn look_for_growth(&mut self, _cx: &mut Context) {}

    /// Whether its rows run along the timeline.
    fn has_plot(&self) -> bool {
        false
    }

    /// Whether this one row does, in a pane that has no plot.
    fn is_time_strip(&self, _row: usize, _timeline: &Timeline) -> bool {
        false
    }

    /// Whether a line of headings, or the ruler, stands above its rows.
    fn has_headings(&self) -> bool {
        self.has_plot()
    }

    fn draw_headings(&self, _out: &mut LineWriter, _columns: Columns) {}

    fn ruler_marks(&self) -> Vec<Time> {
        Vec::new()
    }

    /// A sentence below the rows.
    fn caption(&self, _timeline: &Timeline) -> Option<String> {
        None
    }

    /// How many rows it needs without the focus, if not all.
    fn rows_when_unfocused(&self) -> Option<usize> {
        None
    }

    /// False if it has no part in what was opened, as the Log has none in a pair of waveforms. It is then left out.
    fn applies(&self, _cx: &Context) -> bool {
        true
    }

    /// A few facts about the selected row, for any lines that its list leaves empty. It is called at each frame.
    fn preview(&self) -> Details {
        Vec::new()
    }

    /// Whether `action` would work here and now. The hints leave it out if not.
    fn offers(&self, _action: &str, _cx: &Context) -> bool {
        true
    }

    /// For an alternate view that has the focus, why `action` of the pane that it hides must not run.
    fn refusal(&self, _action: &str, _cx: &Context) -> Option<String> {
        None
    }

    /// A hint for the selected row, which comes before all others.
    fn urgent_hint(&self) -> Option<Hint> {
        None
    }
}

/// Implements [`Pane::list`] and [`Pane::list_mut`] for a pane that keeps its list in the given field.
macro_rules! list_in {
    ($($field:ident).+) => {
        fn list(&self) -> &List {
            &self.$($field).+
        }

        fn list_mut(&mut self) -> &mut List {
            &mut self.$($field).+
        }
    };
}
pub(super) use list_in;

/// What a pane needs to draw one row.
pub struct RowView<'a> {
    pub theme: &'a Theme,
    pub timeline: &'a Timeline,
    pub columns: Columns,
    /// The column of the screen from which `columns` are measured.
    pub left: u16,
    /// How the row is highlighted, if it is the selected one.
    pub selection: Option<Role>,
}

impl RowView<'_> {
    pub fn writer<'a>(&'a self, frame: &'a mut Buffer, line: Rect) -> LineWriter<'a> {
        LineWriter::new(frame, self.theme, line)
    }

    /// A writer that has drawn the selection mark, and highlights a selected row.
    pub fn row_writer<'a>(&'a self, frame: &'a mut Buffer, line: Rect) -> LineWriter<'a> {
        let mut out = self.writer(frame, line);
        out.mark_selection(self.selection);
        out
    }

    /// The same for the part of a row before its plot, which keeps its own colours.
    pub fn label_writer<'a>(&'a self, frame: &'a mut Buffer, line: Rect) -> LineWriter<'a> {
        self.row_writer(frame, Rect { width: self.columns.plot_start() - 1, ..line })
    }

    /// Writes `text` after the plot, where a wide screen has room.
    pub fn note(&self, frame: &mut Buffer, line: Rect, text: &str) {
        let start = self.left + self.columns.plot_start() + self.columns.plot + 1;
        self.writer(frame, line).skip(start.saturating_sub(line.x)).put(text, Role::Faint);
    }

    pub fn plot(&self) -> Plot<'_> {
        Plot::new(self.columns, self.theme, self.timeline).at(self.left)
    }
}

/// Data that a pane has, is waiting for, or cannot get.
#[derive(Default)]
pub enum Load<T> {
    #[default]
    Waiting,
    /// Why there is none, and what to do about it.
    Missing(String),
    Ready(T),
}

impl<T> From<ActionResult<T>> for Load<T> {
    fn from(result: ActionResult<T>) -> Load<T> {
        result.map_or_else(Load::Missing, Load::Ready)
    }
}

impl<T> Load<T> {
    pub fn ready(&self) -> Option<&T> {
        if let Load::Ready(data) = self { Some(data) } else { None }
    }

    fn summary(&self, of_data: impl FnOnce(&T) -> Vec<String>) -> Vec<String> {
        match self {
            Load::Waiting => Vec::new(),
            Load::Missing(why) => vec![why.clone()],
            Load::Ready(data) => of_data(data),
        }
    }
}
