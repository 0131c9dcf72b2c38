//! Hierarchy: the design's scopes, and the signals in them.

use crate::tui::prelude::*;

pub const NAME: &str = "Hierarchy";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<HierarchyPane>::default()),
    actions: &[
        action("focus-hierarchy", "Focus Hierarchy", |s| s.focus(NAME)),
    ],
    hints: &[],
    weight: 3,
    focused_weight: 4,
};

#[derive(Default)]
pub struct HierarchyPane {
    list: List,
}

impl HierarchyPane {
    /// Opens the tree down to a scope or a signal, and selects it. It may be called before the waveform is read.
    pub fn reveal(&mut self, _path: &str, _cx: &mut Context) {}

    /// The selected row, if it is a scope.
    pub fn scope(&self) -> Option<String> {
        None
    }
}

impl Pane for HierarchyPane {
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
