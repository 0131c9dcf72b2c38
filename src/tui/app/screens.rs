//! Screens that open over another: Replay over the main screen, and a replay's comparison over that.
//!
//! Each is a whole [`App`] with its own jobs, so going back loses nothing, and work goes on while it is hidden.

use std::rc::Rc;

use crossterm::event::Event;

use super::{App, Effect, Preferences};
use crate::base::time::Time;
use crate::session::{Request, Side};
use crate::tui::jobs::{Finished, Slot};
use crate::tui::panes::PaneId;
use crate::tui::replay::{Editor, Opening};

/// Where a screen stands among the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The program was started on it.
    First,
    Shown,
    Hidden,
}

/// Where a replay's comparison opens, and what its header says of the two sides.
#[derive(Clone)]
pub struct Landing {
    pub legend: String,
    pub signal: Option<String>,
    pub time: Time,
}

impl App {
    /// The Replay screen alone.
    pub fn replay(opening: Opening, preferences: Preferences) -> App {
        App::on_plan(opening, Rc::new(preferences))
    }

    fn on_plan(opening: Opening, preferences: Rc<Preferences>) -> App {
        let mut app = App::empty(Request { paths: vec![opening.path.clone()], ..Request::default() }, preferences);
        app.focus = PaneId::Signals;
        Editor::open(opening, &mut app.jobs);
        app
    }

    /// Whether the Replay screen has saved its plan, and if so whether that has no faults.
    pub fn saved_whole_plan(&self) -> Option<bool> {
        self.editor.as_ref()?.saved_whole
    }

    pub(super) fn panes(&self) -> &'static [PaneId] {
        match self.standing {
            _ if self.focus.is_on_replay() => &PaneId::REPLAY,
            Standing::First => &PaneId::ALL,
            Standing::Shown | Standing::Hidden => &[PaneId::Divergence],
        }
    }

    /// The screen that is shown over this one.
    pub(super) fn cover_screen(&self) -> Option<&App> {
        self.above.iter().find(|screen| screen.standing == Standing::Shown)
    }

    pub(super) fn cover_screen_mut(&mut self) -> Option<&mut App> {
        self.above.iter_mut().find(|screen| screen.standing == Standing::Shown)
    }

    fn raise(&mut self, mut screen: App) {
        screen.standing = Standing::Shown;
        screen.drafts.folder.clone_from(&self.drafts.folder);
        screen.resize(self.size);
        self.above.push(screen);
    }

    /// On the current run's waveform, as it was left if it has been open before.
    pub(super) fn open_replay(&mut self) -> Result<(), String> {
        if self.go_back() {
            return Ok(());
        }
        let loaded = self.divergence.waves().map(|waves| waves.wave(Side::Bad).path());
        let named = self.named_waves.as_ref().map(|files| files.bad());
        let path = named.or(self.buckets.selected_run().and_then(|run| run.waves.first())).map(|path| path.as_path());
        let path = loaded.or(path).ok_or("this run has no waveform to replay")?.to_owned();
        if self.timeline.is_marking() {
            self.timeline.mark();
        }
        let known = self.above.iter().position(|screen| screen.request.paths == [path.as_path()]);
        let mut screen = known.map(|at| self.above.remove(at)).unwrap_or_else(|| {
            // The RTL that was named for another run serves this one too.
            let named = self.above.last().and_then(|last| last.editor.as_ref()).map(|editor| &editor.design);
            let design = named.filter(|named| named.names_rtl()).unwrap_or(&self.request.waves.ranking.design).clone();
            App::on_plan(Opening { path, design, out: None }, self.preferences.clone())
        });
        self.close_idle_screens();
        let triage = &mut screen.request.triage;
        (triage.rules, triage.reading.patterns) =
            (self.request.triage.rules.clone(), self.request.triage.reading.patterns.clone());
        screen.timeline = self.timeline.clone();
        screen.take_over_window();
        self.raise(screen);
        Ok(())
    }

    /// Each holds a recording open, so only those with work in them are kept.
    pub(super) fn close_idle_screens(&mut self) {
        let is_worked_on = |screen: &App| screen.editor.as_ref().is_some_and(|editor| editor.is_worked_on());
        self.above.retain(|screen| screen.is_busy() || screen.has_work_to_keep() || is_worked_on(screen));
    }

    pub(super) fn open_comparison(&mut self, request: Request, landing: Landing) {
        let mut screen = App::empty(request, self.preferences.clone());
        screen.landing = Some(landing);
        screen.read_subject();
        self.raise(screen);
    }

    pub(super) fn land(&mut self) {
        let Some(Landing { signal, time, .. }) = self.landing.clone().filter(|_| !self.timeline.moved()) else {
            return;
        };
        if let Some(signal) = self.divergence.waves().zip(signal).and_then(|(waves, name)| waves.find(&name)) {
            self.divergence.add(signal);
        }
        self.timeline.suggest(time);
    }

    /// False if there is no screen under this one.
    pub(super) fn go_back(&mut self) -> bool {
        let can = self.standing == Standing::Shown;
        if can {
            self.standing = Standing::Hidden;
        }
        can
    }

    /// Gives the event to the screen that is shown over this one.
    pub(super) fn hand_up(&mut self, event: Event) -> Option<Effect> {
        let screen = self.cover_screen_mut()?;
        let effect = screen.handle(event);
        match (screen.standing, screen.timeline.cursor()) {
            // A comparison has no work of the user's in it, and runs on the replay's clock.
            (Standing::Hidden, _) if screen.landing.is_some() => {
                self.above.drain(..).for_each(|mut old| old.shut_down())
            }
            (Standing::Hidden, cursor) => self.go_to(cursor),
            _ => {}
        }
        effect
    }

    fn awaits(&self, finished: &Finished) -> bool {
        self.jobs.awaits(finished) || self.above.iter().any(|screen| screen.awaits(finished))
    }

    /// A screen that has nothing to show is closed.
    pub(super) fn finish_above(&mut self, finished: Finished) -> Option<Effect> {
        let at = self.above.iter().position(|screen| screen.awaits(&finished))?;
        self.above[at].finish(finished).unwrap_or_else(|error| {
            self.above.remove(at);
            self.tell(format!("{error:#}"));
            None
        })
    }

    /// Ends the handling of an event or a result. The wish to quit waits until no plan would be lost.
    pub(super) fn conclude(&mut self, effect: Option<Effect>) -> Option<Effect> {
        let effect = effect.filter(|effect| *effect != Effect::Quit || !self.ask_before_quitting());
        self.settle();
        effect
    }

    /// Brings up a screen whose plan would be lost, and asks about that. False if there is none.
    fn ask_before_quitting(&mut self) -> bool {
        let asks = self.ask_about_plan();
        let asker = if asks { None } else { self.above.iter_mut().position(App::ask_before_quitting) };
        if asks || asker.is_some() {
            for (at, screen) in self.above.iter_mut().enumerate() {
                screen.standing = if Some(at) == asker { Standing::Shown } else { Standing::Hidden };
            }
            self.resize(self.size);
        }
        asks || asker.is_some()
    }

    /// Cancels all work. The app stays busy until it has saved, and its programs have been ended.
    pub fn shut_down(&mut self) {
        self.above.iter_mut().for_each(App::shut_down);
        // What is cancelled here says nothing of where the user was.
        self.memory.run = None;
        for slot in self.jobs.slots() {
            match slot {
                _ if slot.is_saving() => {}
                Slot::Simulation | Slot::Shrinking | Slot::Inference => self.jobs.interrupt(slot),
                _ => self.jobs.cancel(slot),
            }
        }
    }
}
