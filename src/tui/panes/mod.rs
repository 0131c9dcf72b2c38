//! The main screen's panes. They share the timeline and the selected run through the app, and never call each other.

pub mod buckets;
pub mod divergence;
pub mod lanes;
pub mod log;
pub mod metrics;
pub mod traces;
pub mod transactions;

use std::ffi::OsString;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::layout::Columns;
use super::theme::{Role, Theme};
use super::timeline::Timeline;
use super::widgets::list::List;
use super::widgets::pen::Pen;
use super::widgets::plot::Plot;
use crate::base::time::Time;

/// From the top of the main screen down, and then of the Replay screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PaneId {
    Buckets,
    Metrics,
    Divergence,
    Log,
    Signals,
    Roles,
    Mapping,
    Chain,
    Outcome,
}

impl PaneId {
    pub const ALL: [PaneId; 4] = [PaneId::Buckets, PaneId::Metrics, PaneId::Divergence, PaneId::Log];
    pub const REPLAY: [PaneId; 5] = [PaneId::Signals, PaneId::Roles, PaneId::Mapping, PaneId::Chain, PaneId::Outcome];
    pub const EVERY: [PaneId; 9] = {
        let ([a, b, c, d], [e, f, g, h, i]) = (PaneId::ALL, PaneId::REPLAY);
        [a, b, c, d, e, f, g, h, i]
    };

    pub fn is_on_replay(self) -> bool {
        PaneId::REPLAY.contains(&self)
    }
}

pub trait Pane {
    fn list(&self) -> &List;

    fn list_mut(&mut self) -> &mut List;

    /// Whether its rows run along the timeline.
    fn has_plot(&self) -> bool {
        false
    }

    /// Whether a line of labels, or the ruler, stands above its rows.
    fn has_headings(&self) -> bool {
        self.has_plot()
    }

    /// Times that its ruler marks.
    fn marks(&self) -> Vec<Time> {
        Vec::new()
    }

    /// A sentence below the rows.
    fn caption(&self, _timeline: &Timeline) -> Option<String> {
        None
    }

    /// What follows the pane's name in its title; for an empty pane, how to get its evidence.
    fn summary(&self, timeline: &Timeline) -> Vec<String>;

    /// Labels for the columns to the left of the ruler.
    fn draw_headings(&self, _pen: &mut Pen, _columns: Columns) {}

    fn draw_row(&self, row: usize, frame: &mut Buffer, line: Rect, look: &Look);

    /// The row as it is copied and searched.
    fn text(&self, row: usize) -> String;

    /// Named facts about the row.
    fn details(&self, row: usize, timeline: &Timeline) -> Vec<(&'static str, String)>;

    /// The arguments of the dvlens command that prints what the pane shows.
    fn command(&self, _timeline: &Timeline) -> Option<Vec<OsString>> {
        None
    }
}

/// What a row needs to draw itself.
pub struct Look<'a> {
    pub theme: &'a Theme,
    pub timeline: &'a Timeline,
    pub columns: Columns,
    /// How the row is highlighted, if it is the selected one.
    pub selection: Option<Role>,
}

impl Look<'_> {
    /// A pen that has drawn the selection mark, and highlights a selected row.
    pub fn row_pen<'a>(&'a self, frame: &'a mut Buffer, line: Rect) -> Pen<'a> {
        let mut pen = self.pen(frame, line);
        pen.mark_selection(self.selection);
        pen
    }

    /// The same, for a row that ends in a plot, which keeps its own colours.
    pub fn label_pen<'a>(&'a self, frame: &'a mut Buffer, line: Rect) -> Pen<'a> {
        self.row_pen(frame, Rect { width: self.columns.plot_start() - 1, ..line })
    }

    pub fn pen<'a>(&'a self, frame: &'a mut Buffer, line: Rect) -> Pen<'a> {
        Pen::new(frame, self.theme, line)
    }

    pub fn note(&self, frame: &mut Buffer, line: Rect, text: &str) {
        self.pen(frame, line).skip(self.columns.plot_start() + self.columns.plot + 1).put(text, Role::Faint);
    }

    pub fn plot(&self) -> Plot<'_> {
        Plot::new(self.columns, self.theme, self.timeline)
    }
}

/// Evidence that a pane has, is waiting for, or cannot get.
#[derive(Default)]
pub enum Load<T> {
    #[default]
    Waiting,
    /// Why there is none, and what to do about it.
    Missing(String),
    Ready(T),
}

impl<T> Load<T> {
    pub fn ready(&self) -> Option<&T> {
        match self {
            Load::Ready(evidence) => Some(evidence),
            _ => None,
        }
    }

    fn summary(&self, of_evidence: impl FnOnce(&T) -> Vec<String>) -> Vec<String> {
        match self {
            Load::Waiting => Vec::new(),
            Load::Missing(why) => vec![why.clone()],
            Load::Ready(evidence) => of_evidence(evidence),
        }
    }
}
