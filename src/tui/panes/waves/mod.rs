//! Waves: the signals that the user has chosen, along the timeline.

use crate::tui::prelude::*;

pub const NAME: &str = "Waves";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<WavesPane>::default()),
    actions: &[
        action("focus-waves", "Focus Waves", |s| s.focus(NAME)),
    ],
    hints: &[],
    weight: 3,
    focused_weight: 5,
};

#[derive(Default)]
pub struct WavesPane {
    list: List,
}

impl WavesPane {
    /// Adds the signals that are not listed yet, under `group` if one is named. It may be called before the waveform
    /// is read.
    pub fn add(&mut self, _names: &[String], _group: Option<&str>, _cx: &mut Context) {}

    /// Adds the signals of a scope, as a group.
    pub fn add_scope(&mut self, _path: &str, _cx: &mut Context) {}
}

impl Pane for WavesPane {
    list_in!(list);

    fn update(&mut self, _: &mut Context) -> ActionResult {
        Ok(())
    }

    fn summary(&self, _: &Timeline) -> Vec<String> {
        Vec::new()
    }

    fn draw_row(&self, _: usize, _: &mut Buffer, _: Rect, _: &RowView) {}

    fn text(&self, _: usize) -> String {
        String::new()
    }

    fn details(&self, _: usize, _: &Timeline) -> Details {
        Vec::new()
    }
}
