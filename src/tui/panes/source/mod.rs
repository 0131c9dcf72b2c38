//! Source: the RTL, with the value of each name at the cursor.

use crate::tui::prelude::*;

pub const NAME: &str = "Source";

#[rustfmt::skip]
pub const PANE: PaneKind = PaneKind {
    name: NAME,
    open: |_| Some(Box::<SourcePane>::default()),
    actions: &[
        action("focus-source", "Focus Source", |s| s.focus(NAME)),
    ],
    hints: &[],
    weight: 5,
    focused_weight: 6,
};

#[derive(Default)]
pub struct SourcePane {
    list: List,
}

impl Pane for SourcePane {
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
