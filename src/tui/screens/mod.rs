//! A screen is a set of panes that share a [`Context`], and a [`Controller`] for the work that spans several panes.

mod autosave;
mod common_actions;
pub mod comparison;
mod cycle_loader;
pub mod debug;
mod layout;
mod mouse;
mod pane_set;
pub mod replay;
pub mod source;
mod time_actions;
mod view;

use std::any::Any;

use crossterm::event::{Event, KeyEventKind, KeyModifiers};

use super::prelude::*;
use super::timeline::Marker;
pub use autosave::Autosave;
pub use layout::Columns;
pub use pane_set::PaneSet;
pub use view::{Footer, draw_footer};

pub const SCREENS: [&ScreenKind; 4] = [&debug::SCREEN, &replay::SCREEN, &comparison::SCREEN, &source::SCREEN];

/// Every action of every screen. One that several screens have comes several times.
pub fn specs() -> impl Iterator<Item = &'static Action> {
    SCREENS.into_iter().flat_map(ScreenKind::actions)
}

pub struct ScreenKind {
    /// The heading of its own actions in the help.
    pub name: &'static str,
    /// The keymap section that applies to all of its panes, if it has one.
    pub keymap_section: Option<&'static str>,
    /// The first word of the header.
    title: &'static str,
    panes: &'static [&'static PaneKind],
    actions: &'static [Action],
    /// They come before those of the focused pane.
    hints: &'static [Hint],
    arrange: fn(Rect, &[layout::Demand]) -> Vec<Rect>,
    columns: fn(u16) -> Columns,
    /// Whether it is kept when the user goes back, so that opening it again resumes it.
    pub(super) is_resumed: bool,
}

impl ScreenKind {
    pub fn pane_names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.panes.iter().map(|pane| pane.name).collect();
        names.dedup();
        names
    }

    /// Its actions under their headings, in the order of the help.
    pub fn groups(&self) -> Vec<(&'static str, Vec<&'static Action>)> {
        let (general, common) = common_actions::GROUPS.split_at(1);
        let own =
            [(self.name, self.actions)].into_iter().chain(self.panes.iter().map(|pane| (pane.name, pane.actions)));
        let mut groups: Vec<(&str, Vec<&Action>)> = Vec::new();
        for (heading, actions) in general.iter().copied().chain(own).chain(common.iter().copied()) {
            let declared = actions.iter().filter(|action| action.help.is_some());
            match groups.last_mut().filter(|(last, _)| *last == heading) {
                Some((_, listed)) => listed.extend(declared),
                None => groups.push((heading, declared.collect())),
            }
        }
        groups
    }

    pub fn actions(&self) -> impl Iterator<Item = &'static Action> + use<> {
        self.groups().into_iter().flat_map(|(_, actions)| actions)
    }
}

/// A screen's own state and behaviour.
pub trait Controller: Any {
    /// What the header shows after the paths.
    fn heading(&self, cx: &Context) -> String;

    /// Called after every event and finished job, once the panes have been updated.
    fn update(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult;

    /// Undoes one step, or leaves the screen.
    fn back(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult;

    /// Called after the panes have been told of another run.
    fn run_changed(&mut self, _panes: &mut PaneSet, _cx: &mut Context) -> ActionResult {
        Ok(())
    }

    /// Whether `action` would work here and now. The hints leave it out if not.
    fn offers(&self, _action: &str, _panes: &PaneSet, _cx: &Context) -> bool {
        true
    }

    /// Called on a hidden screen's controller, when that screen is resumed in place of the one that `new` is for.
    fn resume_as(&mut self, _new: Box<dyn Controller>) {}

    fn open_over(&mut self, _below: &Context, _cx: &mut Context) {}

    fn return_from(&mut self, _above: &Context, _cx: &mut Context) {}

    /// Asks what to do with unsaved work. False if quitting loses nothing.
    fn ask_before_quitting(&mut self, _cx: &mut Context) -> bool {
        false
    }
}

pub struct Screen {
    pub kind: &'static ScreenKind,
    pub panes: PaneSet,
    pub cx: Context,
    controller: Box<dyn Controller>,
    /// The start of a key sequence.
    pressed: Vec<Key>,
    /// An action that is tried again until the files that it needs are read.
    postponed: Option<&'static Action>,
    drag: Option<mouse::Drag>,
    cycles: cycle_loader::CycleLoader,
    /// The markers as they were at the last update.
    seen_markers: Vec<Marker>,
}

impl Screen {
    fn new(kind: &'static ScreenKind, controller: impl Controller, mut cx: Context) -> Screen {
        let panes = PaneSet::new(kind.panes, &mut cx);
        let (pressed, postponed, drag, cycles, seen_markers) = Default::default();
        Screen { kind, panes, cx, controller: Box::new(controller), pressed, postponed, drag, cycles, seen_markers }
    }

    /// Runs `act` on the pane of type `P`.
    pub fn with<P: Pane, T>(&mut self, act: impl FnOnce(&mut P, &mut Context) -> ActionResult<T>) -> ActionResult<T> {
        act(self.panes.get()?, &mut self.cx)
    }

    /// The same, for a method that takes one more argument, such as a direction.
    pub fn with_value<P: Pane, V>(
        &mut self,
        act: fn(&mut P, V, &mut Context) -> ActionResult,
        value: V,
    ) -> ActionResult {
        act(self.panes.get()?, value, &mut self.cx)
    }

    /// Runs `act` on the screen's controller.
    pub fn control<C: Controller, T>(
        &mut self,
        act: impl FnOnce(&mut C, &mut PaneSet, &mut Context) -> ActionResult<T>,
    ) -> ActionResult<T> {
        let controller: &mut dyn Any = self.controller.as_mut();
        act(controller.downcast_mut().ok_or("that does not work on this screen")?, &mut self.panes, &mut self.cx)
    }

    pub fn focus(&mut self, pane: &'static str) -> ActionResult {
        self.cx.focus = pane;
        Ok(())
    }

    /// The focused pane's table is searched first, then the screen's, and then all that the screen declares.
    fn find_action(&self, name: &str) -> Option<&'static Action> {
        let focused = self.panes.shown(self.cx.focus).into_iter().flat_map(|(kind, _)| kind.actions);
        focused.chain(self.kind.actions).chain(self.kind.actions()).find(|action| action.name == name)
    }

    pub fn run(&mut self, name: &str) -> ActionResult {
        let action = self.find_action(name).ok_or(format!("{name} does not work on this screen"))?;
        if let Some(why) = self.panes.shown(self.cx.focus).and_then(|(_, pane)| pane.refusal(name, &self.cx)) {
            return Err(why);
        }
        let result = (action.run)(self);
        if result.is_err() && action.takes_keys && self.cx.jobs.is_reading() {
            self.postponed = Some(action);
            self.cx.tell(format!("waiting for the files to be read; {} stops that", self.cx.key_for("stop-loading")));
            return Ok(());
        }
        result
    }

    /// Adds `key` to the sequence that is being typed, and looks that up.
    pub fn look_up(&mut self, key: Key) -> Lookup {
        self.pressed.push(key);
        let found = self.cx.preferences.keymap.lookup(self.cx.focus, &self.pressed);
        if found != Lookup::NeedsMoreKeys {
            self.pressed.clear();
        }
        found
    }

    /// Whether `event` acts on a result that has not arrived yet.
    pub fn must_wait(&self, event: &Event) -> bool {
        self.postponed.is_some()
            || matches!((event, &self.cx.overlay), (Event::Key(key), Some(overlay)) if overlay.must_wait((*key).into()))
    }

    /// Gives up a postponed action if `event` quits or stops loading, and cannot be text for its prompt. Returns
    /// whether it did.
    pub fn cancel_postponed(&mut self, event: &Event) -> bool {
        let Some(key) = event.as_key_event().filter(|key| key.modifiers.contains(KeyModifiers::CONTROL)) else {
            return false;
        };
        let found = self.cx.preferences.keymap.lookup(self.cx.focus, &[key.into()]);
        matches!(found, Lookup::Action("quit" | "stop-loading")) && self.postponed.take().is_some()
    }

    pub fn handle(&mut self, event: Event) {
        let result = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key.into()),
            Event::Mouse(mouse) if self.cx.overlay.is_some() => self.in_overlay(|it, screen| it.point(mouse, screen)),
            Event::Mouse(mouse) => self.point(mouse),
            // Pasted text is never taken for keys.
            Event::Paste(text) => self.in_overlay(|overlay, _| {
                overlay.paste(&text);
                Ok(AfterKey::Stay)
            }),
            _ => Ok(()),
        };
        self.cx.report(result);
        self.update();
    }

    fn press(&mut self, key: Key) -> ActionResult {
        self.cx.message = None;
        if self.cx.overlay.is_some() {
            return self.in_overlay(|overlay, screen| overlay.press(key, screen));
        }
        match self.look_up(key) {
            Lookup::Action(name) => self.run(name),
            Lookup::NeedsMoreKeys | Lookup::Unbound => Ok(()),
        }
    }

    /// An error leaves the overlay open, so that the user can correct the mistake.
    fn in_overlay(
        &mut self,
        act: impl FnOnce(&mut dyn Overlay, &mut Screen) -> ActionResult<AfterKey>,
    ) -> ActionResult {
        let Some(mut overlay) = self.cx.overlay.take() else { return Ok(()) };
        let result = act(overlay.as_mut(), self);
        if result == Ok(AfterKey::Close) || self.cx.overlay.is_some() {
            overlay.closed(self);
        } else {
            self.cx.overlay = Some(overlay);
        }
        result.map(drop)
    }

    /// Takes in the results of jobs, brings all derived state up to date, and requests what has come into view.
    pub fn update(&mut self) {
        // In the second round each pane sees what the later ones, and the controller, changed in the first.
        for _ in 0..2 {
            self.panes.update(&mut self.cx);
            if std::mem::take(&mut self.cx.run_has_changed) {
                self.cx.timeline = self.cx.timeline.for_another_run();
                self.cycles.run_changed(&self.cx);
                self.panes.run_changed(&mut self.cx);
                let result = self.controller.run_changed(&mut self.panes, &mut self.cx);
                self.cx.report(result);
            }
            self.cycles.update(&mut self.cx);
            self.cx.timeline.columns = self.columns().plot;
            let result = self.controller.update(&mut self.panes, &mut self.cx);
            self.cx.report(result);
        }
        if let Some(action) = self.postponed.take() {
            self.cx.message = None;
            let result = self.run(action.name);
            self.cx.report(result);
            if self.postponed.is_none() {
                // The panes have yet to see what it did.
                return self.update();
            }
        }
        self.in_overlay(|overlay, screen| Ok(overlay.update(screen))).ok();
        self.cx.check_autosave();
        self.panes.lay_out(self.kind.arrange, &mut self.cx);
        self.cx.timeline.columns = self.columns().plot;
        self.seen_markers = self.cx.timeline.markers.by_use();
    }

    /// A screen above may have changed the markers, which this one saves.
    pub fn follow_markers(&mut self) {
        if self.seen_markers != self.cx.timeline.markers.by_use() {
            self.update();
        }
    }

    /// The area from which every plot of the screen takes its columns, so that their cursors line up.
    fn plot_area(&self) -> Rect {
        let has_plot = |name| self.panes.shown(name).is_some_and(|(_, pane)| pane.has_plot());
        let mut areas = self.panes.areas().iter().filter(|(name, areas)| has_plot(name) && !areas.body.is_empty());
        areas.next().map_or(self.cx.size.into(), |(_, areas)| areas.whole)
    }

    fn columns(&self) -> Columns {
        (self.kind.columns)(self.plot_area().width)
    }

    pub fn resumed_as(mut self, new: Screen) -> Screen {
        self.controller.resume_as(new.controller);
        self
    }

    pub fn open_over(&mut self, below: &Context) {
        (self.cx.size, self.cx.has_screen_below) = (below.size, true);
        self.cx.autosave.folder.clone_from(&below.autosave.folder);
        self.controller.open_over(below, &mut self.cx);
        self.update();
        if !self.cx.has_own_times {
            self.cx.timeline.markers = below.timeline.markers.clone();
        }
        self.cx.timeline.is_in_cycles = below.timeline.is_in_cycles;
        self.update();
    }

    pub fn return_from(&mut self, above: &Context) {
        self.controller.return_from(above, &mut self.cx);
        self.cx.timeline.is_in_cycles = above.timeline.is_in_cycles;
        self.update();
    }

    pub fn ask_before_quitting(&mut self) -> bool {
        self.controller.ask_before_quitting(&mut self.cx)
    }

    pub fn has_work(&self) -> bool {
        self.cx.jobs.is_busy() || self.cx.needs_autosave() || self.cx.plan.as_ref().is_some_and(|plan| plan.has_work())
    }

    /// Whether this hidden screen is resumed in place of opening `new`. One that has no work in it gives way to
    /// other design options.
    pub fn can_stand_for(&self, new: &Screen) -> bool {
        let (own, other) = (&self.cx.request, &new.cx.request);
        let has_same_design = own.waves.ranking.design == other.waves.ranking.design;
        self.kind.name == new.kind.name && own.paths == other.paths && (has_same_design || self.has_work())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hint_and_override_names_an_action_and_no_screen_declares_one_twice() {
        for screen in SCREENS {
            let hints = screen.panes.iter().flat_map(|pane| pane.hints).chain(screen.hints).map(|hint| hint.0);
            let entries = screen.panes.iter().flat_map(|pane| pane.actions).chain(screen.actions);
            for name in hints.chain(entries.map(|action| action.name)) {
                assert!(specs().any(|action| action.name == name), "{name}");
                assert!(screen.actions().filter(|action| action.name == name).count() <= 1, "{name}");
            }
        }
    }
}
