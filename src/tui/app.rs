//! The stack of screens. Input goes to the top one, and jobs go on running in all of them.

use std::collections::VecDeque;

use crossterm::event::Event;

use super::jobs::{FinishedJob, Job};
use super::prelude::*;
use super::screens::{debug, replay, source};
use crate::session::{Places, Request};

/// What the event loop must do for the app.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Quit,
    Copy(String),
    Edit(FileLocation),
    Suspend,
    Redraw,
    ToggleMouse,
}

pub struct App {
    /// Never empty. The last one is shown.
    stack: Vec<Screen>,
    /// Screens that the user has left, and may come back to.
    hidden: Vec<Screen>,
    /// Input that waits for the result that it acts on.
    typed_ahead: VecDeque<Event>,
}

impl App {
    pub fn new(request: Request, preferences: Preferences) -> App {
        App::on(debug::screen(request, Rc::new(preferences)))
    }

    /// Opens the Replay screen alone.
    pub fn replay(opening: replay::Opening, preferences: Preferences) -> App {
        App::on(replay::screen(opening, Rc::new(preferences)))
    }

    fn on(screen: Screen) -> App {
        App { stack: vec![screen], hidden: Vec::new(), typed_ahead: VecDeque::new() }
    }

    fn top(&mut self) -> &mut Screen {
        let last = self.stack.len() - 1;
        &mut self.stack[last]
    }

    fn screens(&self) -> impl Iterator<Item = &Screen> {
        self.stack.iter().chain(&self.hidden)
    }

    fn screens_mut(&mut self) -> impl Iterator<Item = &mut Screen> {
        self.stack.iter_mut().chain(&mut self.hidden)
    }

    pub fn remember(&mut self, places: Places) {
        self.stack[0].cx.autosave.places = places;
    }

    pub fn keep_edits_in(&mut self, state_folder: PathBuf) {
        self.stack[0].cx.autosave.folder = Some(state_folder);
    }

    pub fn tell(&mut self, message: impl Into<String>) {
        self.top().cx.tell(message);
    }

    /// `None` if the Replay screen has not saved its plan, and otherwise whether that plan has no faults.
    pub fn saved_whole_plan(&self) -> Option<bool> {
        self.stack[0].cx.plan.as_ref()?.saved_without_faults
    }

    pub fn frame(&self) -> Buffer {
        self.stack[self.stack.len() - 1].frame()
    }

    pub fn handle(&mut self, event: Event) -> Vec<Effect> {
        match event {
            Event::Resize(width, height) => self.resize(Size::new(width, height)),
            event if self.top().cancel_postponed(&event) => self.typed_ahead = [event].into(),
            event => self.typed_ahead.push_back(event),
        }
        self.handle_input()
    }

    pub fn resize(&mut self, size: Size) {
        for screen in self.screens_mut() {
            screen.cx.size = size;
            screen.update();
        }
    }

    /// Fails when the first screen has nothing to show, which ends the program.
    pub fn finish(&mut self, finished: FinishedJob) -> anyhow::Result<Vec<Effect>> {
        finished.deliver();
        self.screens_mut().for_each(Screen::update);
        if let Some(Navigation::Fail(why)) = &self.stack[0].cx.navigation {
            anyhow::bail!("{why}");
        }
        self.hidden.retain(|screen| screen.cx.navigation.is_none());
        Ok(self.handle_input())
    }

    fn handle_input(&mut self) -> Vec<Effect> {
        let mut effects = self.serve_screens();
        while !effects.contains(&Effect::Quit)
            && let Some(event) = self.typed_ahead.pop_front()
        {
            if self.top().must_wait(&event) {
                self.typed_ahead.push_front(event);
                break;
            }
            self.top().handle(event);
            self.stack[0].follow_markers();
            effects.extend(self.serve_screens());
        }
        effects
    }

    /// Carries out what the screens have asked for, and returns what is left for the event loop.
    fn serve_screens(&mut self) -> Vec<Effect> {
        let mut effects: Vec<_> = self.screens_mut().flat_map(|screen| screen.cx.effects.drain(..)).collect();
        if let [.., below, top] = &mut self.stack[..] {
            source::share_timeline(top, below);
        }
        match self.top().cx.navigation.take() {
            Some(Navigation::Open(screen)) => self.open(*screen),
            Some(Navigation::Back) => self.go_back(),
            Some(Navigation::BackAndRun(action)) => {
                self.go_back();
                let screen = self.top();
                let result = screen.run(action);
                screen.cx.report(result);
                screen.update();
                effects.extend(self.serve_screens());
            }
            Some(Navigation::Fail(why)) if self.stack.len() > 1 => {
                self.stack.pop();
                self.tell(why);
            }
            _ => {}
        }
        effects.retain(|effect| *effect != Effect::Quit || !self.ask_before_quitting());
        effects
    }

    /// Resumes a hidden screen that is the same as `new`, if there is one.
    fn open(&mut self, new: Screen) {
        let known = self.hidden.iter().position(|old| old.can_stand_for(&new));
        let screen = match known {
            Some(at) => self.hidden.remove(at).resumed_as(new),
            None => new,
        };
        // Each hidden screen holds a waveform open, so only those with work in them are kept.
        self.hidden.retain(Screen::has_work);
        self.push(screen);
    }

    fn push(&mut self, mut screen: Screen) {
        screen.open_over(&self.top().cx);
        self.stack.push(screen);
    }

    fn go_back(&mut self) {
        if self.stack.len() > 1
            && let Some(left) = self.stack.pop()
        {
            self.top().return_from(&left.cx);
            self.hidden.extend(left.kind.is_resumed.then_some(left));
        }
    }

    /// Brings up a screen that would lose the user's work, and lets it ask about that. False if there is none.
    fn ask_before_quitting(&mut self) -> bool {
        if let Some(at) = self.stack.iter_mut().rposition(Screen::ask_before_quitting) {
            self.stack.truncate(at + 1);
        } else if let Some(at) = self.hidden.iter_mut().position(Screen::ask_before_quitting) {
            let asking = self.hidden.remove(at);
            (1..self.stack.len()).for_each(|_| self.go_back());
            self.stack.push(asking);
        } else {
            return false;
        }
        self.top().update();
        true
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        self.screens_mut().flat_map(|screen| screen.cx.jobs.queued.drain(..)).collect()
    }

    pub fn is_busy(&self) -> bool {
        self.screens().any(|screen| screen.cx.jobs.is_busy())
    }

    /// Whether [`App::look_for_growth`] should be called at intervals.
    pub fn is_following(&self) -> bool {
        self.screens().any(|screen| screen.panes.any(Pane::is_following))
    }

    pub fn look_for_growth(&mut self) {
        self.screens_mut().for_each(|screen| screen.panes.look_for_growth(&mut screen.cx));
    }

    /// Whether [`App::autosave`] has anything to write.
    pub fn needs_autosave(&self) -> bool {
        self.screens().any(|screen| screen.cx.needs_autosave())
    }

    pub fn autosave(&mut self) {
        self.screens_mut().for_each(|screen| screen.cx.start_autosave());
    }

    /// Stops all jobs. The app stays busy until its files are saved and its simulators have ended.
    pub fn shut_down(&mut self) {
        self.typed_ahead.clear();
        for screen in self.screens_mut() {
            screen.cx.is_closing = true;
            screen.cx.jobs.stop_all();
        }
    }
}
