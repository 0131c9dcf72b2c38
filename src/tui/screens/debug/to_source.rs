//! The ways from the Debug screen into the Source screen.

use crate::session::WaveFiles;
use crate::tui::panes::divergence::{self, DivergencePane};
use crate::tui::panes::log::{self, LogPane};
use crate::tui::prelude::*;
use crate::tui::screens::source::{self, Opening};

/// A pane that has neither a signal nor a message stands for the failure, until the user moves the cursor.
pub fn open(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    if cx.session.run().is_none() && cx.session.wave_files().is_none() {
        return Err("no run is selected".to_owned());
    }
    if cx.focus == divergence::NAME && cx.jobs.is_reading() && panes.get::<DivergencePane>()?.waves().is_none() {
        return Err("the waveforms are still being read".to_owned());
    }
    let signal = panes.shown(cx.focus).and_then(|(_, pane)| pane.signal());
    let is_at_message =
        cx.focus == log::NAME || !cx.timeline.moved() || cx.timeline.failure == Some(cx.timeline.cursor());
    let log = panes.get::<LogPane>()?;
    let opening = match signal {
        Some(name) => Opening::Signal(name),
        None if !is_at_message || log.is_missing() => Opening::Design,
        None => log.selected_message(&cx.timeline)?.map_or(Opening::Design, |message| Opening::Message(message.into())),
    };
    source::open(opening, cx)
}

/// Asks for the RTL first, if none has been named.
pub fn open_lines(Screen { cx, .. }: &mut Screen) -> ActionResult {
    if cx.session.wave_files().is_none() {
        return Err(cx.session.wave_advice().pop().unwrap_or("no run is selected".to_owned()));
    }
    if cx.session.design_options().names_rtl() {
        return source::open(Opening::Lines(None), cx);
    }
    divergence::ask_for_rtl(cx, |Screen { cx, .. }| match cx.session.design_options().names_rtl() {
        true => source::open(Opening::Lines(None), cx),
        false => Ok(()),
    })
}

/// With only a waveform there is no failure to show, so the user starts in its hierarchy. A signal list that was
/// named is shown at once too.
pub fn open_lone_waveform(cx: &mut Context) -> ActionResult {
    let is_lone = cx.session.run().is_none() && matches!(cx.session.wave_files(), Some(WaveFiles::Lone(_)));
    let has_list = cx.request.waves.signal_list.is_some() && cx.session.wave_files().is_some();
    if is_lone && cx.request.paths.len() == 1 || has_list { source::open(Opening::Design, cx) } else { Ok(()) }
}
