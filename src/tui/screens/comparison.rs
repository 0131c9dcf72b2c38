//! The screen that compares a replay's waveform with its recording.

use super::layout;
use crate::session::{FilePairs, Request, WaveFiles};
use crate::tui::panes::divergence::{self, DivergencePane};
use crate::tui::panes::transactions;
use crate::tui::prelude::*;

#[rustfmt::skip]
pub const SCREEN: ScreenKind = ScreenKind {
    name: "Comparison",
    keymap_section: None,
    title: "dvlens",
    panes: &[&divergence::PANE, &transactions::PANE],
    actions: &[
        action("replay", "Go back to the Replay screen", |s| s.cx.navigate(Navigation::Back)),
        action("edit-source", "Open the line that assigned this in $EDITOR", |s| s.with(DivergencePane::edit_source)),
        action("reload", "Read both waveforms again", |s| read(&mut s.cx)),
    ],
    hints: &[],
    arrange: layout::stacked,
    columns: Columns::new,
    is_resumed: false,
};

pub struct ComparisonScreen {
    /// What the header says of the two sides.
    pub legend: String,
    /// The signal and the time to open at.
    pub signal: Option<String>,
    pub time: Time,
}

/// The paths of `request` are the recording and the replay's waveform.
pub fn open(request: Request, controller: ComparisonScreen, below: &mut Context) -> ActionResult {
    let mut cx = Context::new(request, below.preferences.clone(), divergence::NAME);
    cx.has_own_times = true;
    read(&mut cx)?;
    cx.tell(format!("times are those of the replay; {} goes back", cx.key_for("back")));
    below.navigate(Navigation::Open(Box::new(Screen::new(&SCREEN, controller, cx))))
}

fn read(cx: &mut Context) -> ActionResult {
    let paths = cx.request.paths.clone().try_into().or(Err("a comparison needs two waveforms"))?;
    cx.open_session(Session::new(&cx.request).with_waves(Some(WaveFiles::Pairs(FilePairs::one(paths)))));
    Ok(())
}

impl Controller for ComparisonScreen {
    fn heading(&self, _: &Context) -> String {
        self.legend.clone()
    }

    fn update(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        cx.timeline.suggest(self.time);
        // Ranking reorders the list, so the signal is selected after that.
        let pane = panes.get::<DivergencePane>()?;
        if let Some(name) = self.signal.take_if(|_| !pane.is_loading() && !cx.timeline.moved()) {
            pane.add_by_name(&name);
        }
        Ok(())
    }

    fn back(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let is_undone = panes.get::<DivergencePane>()?.leave_path() || panes.set_alternate(cx.focus, None);
        if is_undone || cx.timeline.clear_mark() { Ok(()) } else { cx.navigate(Navigation::Back) }
    }
}
