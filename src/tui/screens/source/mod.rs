//! The Source screen, on which a wrong value is followed through the hierarchy, the RTL and the waves.

use super::layout;
use crate::tui::panes::hierarchy::{self, HierarchyPane};
use crate::tui::panes::source;
use crate::tui::panes::waves::{self, WavesPane};
use crate::tui::prelude::*;

#[rustfmt::skip]
pub const SCREEN: ScreenKind = ScreenKind {
    name: "Following a value",
    keymap_section: Some("debugger"),
    title: "dvlens",
    panes: &[&hierarchy::PANE, &source::PANE, &waves::PANE],
    actions: &[
        action("add-to-waves", "Add the selected signal or scope to the waves", add_to_waves),
    ],
    hints: &[],
    arrange: layout::stacked,
    columns: waves::columns,
    is_resumed: false,
};

#[derive(Default)]
struct SourceScreen {
    /// The signal to open at.
    signal: Option<String>,
    /// The timeline to go on with once the panes have been told of the run, which resets it.
    timeline: Timeline,
}

/// Opens the run of the screen below, on its cursor.
pub fn open(signal: Option<String>, below: &mut Context) -> ActionResult {
    let mut cx = Context::new(below.request.clone(), below.preferences.clone(), hierarchy::NAME);
    cx.open_session(Session::clone(&below.session));
    let controller = SourceScreen { signal, timeline: below.timeline.clone() };
    below.navigate(Navigation::Open(Box::new(Screen::new(&SCREEN, controller, cx))))
}

fn add_to_waves(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    if let Some(scope) = panes.get::<HierarchyPane>()?.scope().filter(|_| cx.focus == hierarchy::NAME) {
        panes.get::<WavesPane>()?.add_scope(&scope, cx);
        return Ok(());
    }
    let signal = panes.shown(cx.focus).and_then(|(_, pane)| pane.signal()).ok_or("no signal is selected")?;
    panes.get::<WavesPane>()?.add(&[signal], None, cx);
    Ok(())
}

impl Controller for SourceScreen {
    fn heading(&self, _: &Context) -> String {
        String::new()
    }

    fn run_changed(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        cx.timeline = self.timeline.clone();
        if let Some(signal) = self.signal.take() {
            panes.get::<HierarchyPane>()?.reveal(&signal, cx);
            panes.get::<WavesPane>()?.add(&[signal], None, cx);
        }
        Ok(())
    }

    fn update(&mut self, _: &mut PaneSet, cx: &mut Context) -> ActionResult {
        self.timeline = cx.timeline.clone();
        Ok(())
    }

    fn back(&mut self, _: &mut PaneSet, cx: &mut Context) -> ActionResult {
        if cx.timeline.clear_mark() { Ok(()) } else { cx.navigate(Navigation::Back) }
    }
}
