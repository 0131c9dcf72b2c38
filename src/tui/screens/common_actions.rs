//! The actions that every screen has.

use crate::tui::overlays::{Popup, palette};
use crate::tui::panes::log::smart_regex;
use crate::tui::prelude::*;

const LEAP_COLUMNS: u128 = 10;

#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Action])] = &[
    ("General", &[
        action("help", "List the keys", |s| s.cx.show(Popup::help(s.kind, &s.cx))),
        action("quit", "Quit", |s| s.cx.emit(Effect::Quit)),
        action("command", "Run an action, go to a time or cycle, or mark FROM..TO", |s| s.cx.show(palette(s.kind, &s.cx))),
        action("next-pane", "Focus the next pane", |s| s.cycle_focus(Forward)),
        action("previous-pane", "Focus the previous pane", |s| s.cycle_focus(Back)),
        action("maximise", "Give the pane the whole screen, or undo that", Screen::toggle_maximised),
        action("open", "Open the selected row", Screen::show_details),
        action("back", "Go back, or clear the search, filter and mark", Screen::back),
        action("details", "Show the details of the selected row", Screen::show_details),
        action("search", "Search the pane by regex", Screen::ask_for_pattern),
        action("next-match", "Go to the next match", |s| s.go_to_match(Forward)),
        action("previous-match", "Go to the previous match", |s| s.go_to_match(Back)),
    ]),
    ("Rows", &[
        action("up", "Select the row above", |s| s.apply(Motion::Up)),
        action("down", "Select the row below", |s| s.apply(Motion::Down)),
        action("page-up", "Go up a page", |s| s.apply(Motion::PageUp)),
        action("page-down", "Go down a page", |s| s.apply(Motion::PageDown)),
        action("top", "Select the first row", |s| s.apply(Motion::Top)),
        action("bottom", "Select the last row", |s| s.apply(Motion::Bottom)),
    ]),
    ("Timeline", &[
        action("step-back", "Move the cursor back one column", |s| s.on_timeline(|t| t.step(Back, 1))),
        action("step-forward", "Move the cursor forward one column", |s| s.on_timeline(|t| t.step(Forward, 1))),
        action("leap-back", "Move the cursor back ten columns", |s| s.on_timeline(|t| t.step(Back, LEAP_COLUMNS))),
        action("leap-forward", "Move the cursor forward ten columns",
            |s| s.on_timeline(|t| t.step(Forward, LEAP_COLUMNS))),
        action("previous-cycle", "Go to the clock's previous rising edge", |s| s.step_cycle(Back)),
        action("next-cycle", "Go to the clock's next rising edge", |s| s.step_cycle(Forward)),
        action("toggle-cycles", "Show cycles on the ruler, or time", Screen::toggle_cycles),
        action("zoom-in", "Zoom in on the cursor", |s| s.on_timeline(Timeline::zoom_in)),
        action("zoom-out", "Zoom out", |s| s.on_timeline(Timeline::zoom_out)),
        action("zoom-to-fit", "Fit the marked window, or the whole run", |s| s.on_timeline(Timeline::zoom_to_fit)),
        action("pan-back", "Show earlier times", |s| s.on_timeline(|t| t.pan(Back))),
        action("pan-forward", "Show later times", |s| s.on_timeline(|t| t.pan(Forward))),
        action("mark", "Start or end a time window", |s| s.on_timeline(Timeline::mark)),
        action("clear-mark", "Clear the marked window", |s| s.on_timeline(|t| _ = t.clear_mark())),
    ]),
    ("Markers", &[
        prompting("marker", "Name the cursor's time, or rename its marker", Screen::ask_marker),
        action("next-marker", "Go to the next marker", |s| s.step_marker(Forward)),
        action("previous-marker", "Go to the previous marker", |s| s.step_marker(Back)),
        prompting("markers", "List the markers, with their distances", Screen::list_markers),
        action("remove-marker", "Remove the marker at the cursor, or choose one", Screen::remove_marker),
    ]),
    ("Outside dvlens", &[
        action("copy", "Copy the selected row", Screen::copy_row),
        action("copy-command", "Copy the command that prints this pane", Screen::copy_command),
        action("toggle-mouse", "Give the mouse to the terminal, or take it back", |s| s.cx.emit(Effect::ToggleMouse)),
        action("stop-loading", "Cancel whatever is loading or running", Screen::stop_loading),
        action("redraw", "Draw the screen again", |s| s.cx.emit(Effect::Redraw)),
        action("suspend", "Go to the shell; fg comes back", |s| s.cx.emit(Effect::Suspend)),
    ]),
];

impl Screen {
    fn on_timeline(&mut self, change: fn(&mut Timeline)) -> ActionResult {
        change(&mut self.cx.timeline);
        Ok(())
    }

    fn toggle_maximised(&mut self) -> ActionResult {
        self.cx.maximised = !self.cx.maximised;
        Ok(())
    }

    fn stop_loading(&mut self) -> ActionResult {
        self.cx.jobs.stop_for_user();
        Ok(())
    }

    pub fn apply(&mut self, motion: Motion) -> ActionResult {
        self.move_selection(self.cx.focus, |list| list.apply(motion))
    }

    pub(super) fn move_selection(&mut self, pane: &str, change: impl FnOnce(&mut List)) -> ActionResult {
        let pane = self.panes.shown_mut(pane)?;
        change(pane.list_mut());
        pane.selection_moved(&mut self.cx);
        Ok(())
    }

    /// The focused pane and its selected row.
    fn selection(&self) -> ActionResult<(&dyn Pane, usize)> {
        let selection = self.panes.shown(self.cx.focus).and_then(|(_, pane)| Some((pane, pane.list().selected()?)));
        Ok(selection.ok_or("this pane is empty")?)
    }

    pub(super) fn is_in_use(&self, name: &str) -> bool {
        let has_content = |pane: &dyn Pane| pane.list().len() > 0 || pane.command(&self.cx).is_some();
        self.cx.jobs.activity(name).is_some() || self.panes.shown(name).is_some_and(|(_, pane)| has_content(pane))
    }

    /// Skips the panes that have nothing to show.
    fn cycle_focus(&mut self, direction: TimeDirection) -> ActionResult {
        let (names, cx) = (self.kind.pane_names(), &self.cx);
        let here = names.iter().position(|&name| name == cx.focus).unwrap_or(0);
        let next = direction.round(here, names.len()).map(|at| names[at]).find(|name| self.is_in_use(name));
        self.focus(next.unwrap_or(self.cx.focus))
    }

    /// Undoes one thing, starting with the most short-lived.
    pub fn back(&mut self) -> ActionResult {
        let cx = &mut self.cx;
        let is_undone = cx.timeline.is_marking() && cx.timeline.clear_mark()
            || cx.search.take().is_some()
            || std::mem::take(&mut cx.maximised);
        if is_undone { Ok(()) } else { self.controller.back(&mut self.panes, cx) }
    }

    pub fn show_details(&mut self) -> ActionResult {
        let (pane, row) = self.selection()?;
        self.cx.show(Popup::details(pane.details(row, &self.cx.timeline)))
    }

    fn copy_row(&mut self) -> ActionResult {
        let (pane, row) = self.selection()?;
        self.cx.copy(&pane.text(row))
    }

    fn copy_command(&mut self) -> ActionResult {
        let words = match self.panes.shown_mut(self.cx.focus)?.command(&self.cx) {
            Some(words) => words,
            None => self.cx.plan.as_ref().ok_or("this pane is empty")?.command()?,
        };
        self.cx.copy_command(&words)
    }

    fn ask_for_pattern(&mut self) -> ActionResult {
        self.cx.show(Prompt::new("/", "a regex; empty repeats the last search", |screen, typed| {
            if !typed.is_empty() {
                screen.cx.search = Some(smart_regex(typed)?);
            }
            let result = screen.run("next-match");
            screen.cx.report(result);
            Ok(())
        }))
    }

    /// Wraps around at either end.
    fn go_to_match(&mut self, direction: TimeDirection) -> ActionResult {
        let (pattern, (pane, from)) = (self.cx.pattern()?, self.selection()?);
        let row = direction.round(from, pane.list().len()).find(|&row| pattern.is_match(pane.text(row).as_bytes()));
        let row = row.ok_or(format!("no row matches {pattern}"))?;
        self.move_selection(self.cx.focus, |list| list.jump_to(row))
    }
}
