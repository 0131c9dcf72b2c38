//! The actions that search for the faulty line, lead from it into the source and the waves, and try another value.

use super::steps::{Arrival, lacks_rtl, name_rtl, selected_signal};
use super::{Opening, SourceScreen};
use crate::io::Progress;
use crate::session::{SessionError, SignalAt, Stop, WhatIfRequest};
use crate::tui::panes::divergence::ask_for_rtl;
use crate::tui::panes::lines::{self, LinesPane, Selection};
use crate::tui::panes::source::SourcePane;
use crate::tui::panes::waves::{self, WavesPane, what_if};
use crate::tui::prelude::*;
use crate::wave::split_path;

const VALUE_FORMS: &str = "such as 1, 0x69 or 4'b10x1";

pub fn show_lines(screen: &mut Screen) -> ActionResult {
    screen.control(|own: &mut SourceScreen, panes, cx| {
        if lacks_rtl(cx) {
            own.opening = Opening::Lines(None);
            return ask_for_rtl(cx, |_| Ok(()));
        }
        panes.get::<LinesPane>()?.show(cx);
        Ok(())
    })
}

fn stop_at(selection: &Selection, session: &Session, progress: &Progress) -> Result<Stop, SessionError> {
    match selection {
        Selection::Line(line) => session.faulty_line_stop(line, progress),
        Selection::Hop(hop) => session.path_hop_stop(hop, progress),
    }
}

pub fn enter_line(screen: &mut Screen) -> ActionResult {
    screen.control(|own: &mut SourceScreen, panes, cx| {
        let selection = panes.get::<LinesPane>()?.selection()?;
        own.start(panes, cx, move |session, progress| {
            stop_at(&selection, session, progress).map(Box::new).map(Arrival::FromLines)
        })
    })
}

fn add(names: Vec<String>, heading: &str, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
    panes.close_alternate(waves::NAME)?;
    panes.get::<WavesPane>()?.add(&names, Some(heading), cx);
    Ok(())
}

pub fn add_path(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    let line = panes.get::<LinesPane>()?.line()?;
    line.path.first().ok_or("no path is known from this line to the failure")?;
    let (names, heading) = (line.path.iter().map(|hop| hop.held.signal.clone()), format!("path from {}", line.source));
    add(names.collect(), &heading, panes, cx)
}

pub fn add_values(Screen { panes, cx, .. }: &mut Screen) -> ActionResult {
    let line = panes.get::<LinesPane>()?.line()?;
    line.values.first().ok_or("this line reads no signal")?;
    let (names, heading) = (line.values.iter().map(|held| held.signal.clone()), line.source.to_string());
    add(names.collect(), &heading, panes, cx)
}

/// Asks for a value of the selected signal, or first for the RTL.
fn ask_value(
    screen: &mut Screen,
    label: &'static str,
    more_advice: &str,
    accept: fn(&SignalAt, &str, &mut Screen) -> ActionResult,
) -> ActionResult {
    if lacks_rtl(&screen.cx) {
        return name_rtl(screen);
    }
    let signal = selected_signal(screen)?;
    let (leaf, time) = (split_path(&signal.name).1, screen.cx.timeline.show(signal.time));
    let advice = format!("{leaf} at {time}, {more_advice}");
    screen.cx.show(Prompt::new(label, &advice, move |screen, typed| accept(&signal, typed, screen)))
}

pub fn ask_expected(screen: &mut Screen) -> ActionResult {
    let can_return = screen.panes.get::<LinesPane>()?.is_from_expectation() && screen.cx.session.run().is_some();
    let advice = if can_return { "or nothing to start from the error again" } else { VALUE_FORMS };
    ask_value(screen, "should be: ", advice, |signal, typed, screen| {
        let (pane, cx) = (screen.panes.get::<LinesPane>()?, &mut screen.cx);
        if typed.is_empty() && !pane.is_from_expectation() {
            return Err(format!("type a value, {VALUE_FORMS}"));
        }
        let expected = format!("{}={typed}@{}", signal.name, cx.timeline.argument(signal.time));
        pane.search((!typed.is_empty()).then_some(expected), cx);
        Ok(())
    })
}

pub fn ask_what_if(screen: &mut Screen) -> ActionResult {
    ask_value(screen, "what if it were: ", VALUE_FORMS, |signal, typed, Screen { panes, cx, .. }| {
        let value = Some(typed.to_owned()).filter(|it| !it.is_empty()).ok_or(format!("type a value, {VALUE_FORMS}"))?;
        let request = WhatIfRequest { signal: signal.name.clone(), value, time: signal.time };
        let session = panes.get::<LinesPane>()?.session(cx);
        what_if::show(session, request, panes, cx);
        Ok(())
    })
}

impl SourceScreen {
    /// Marks the ranked lines in the source, and shows the selected one while the list has the focus.
    pub(super) fn follow_lines(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let ranked = panes.get::<LinesPane>()?.result().cloned();
        panes.get::<SourcePane>()?.ranked = ranked;
        if cx.focus == lines::NAME
            && !self.stepping.is_pending()
            && let Some(selection) = panes.get::<LinesPane>()?.take_move()
        {
            self.start(panes, cx, move |session, progress| {
                stop_at(&selection, session, progress).map(|stop| Arrival::Preview(Some(stop)))
            })?;
        }
        Ok(())
    }
}
