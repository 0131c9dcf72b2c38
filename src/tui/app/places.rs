//! Takes the user back to where they were in a run, and notes where they go.

use std::path::PathBuf;

use super::App;
use crate::base::time::Time;
use crate::session::{Places, Unsaved, Whereabouts};
use crate::tui::jobs::Slot;
use crate::tui::panes::PaneId;

#[derive(Default)]
pub(super) struct Memory {
    places: Places,
    pub unsaved: Option<Unsaved>,
    /// The run on view.
    pub run: Option<PathBuf>,
    /// Its place as last noted. `None` until it has loaded, and the place that it had is restored.
    noted: Option<Whereabouts>,
}

impl App {
    pub fn remember(&mut self, places: Places) {
        self.memory.places = places;
    }

    /// Before any run is shown.
    pub(super) fn select_latest_run(&mut self) {
        let Some(triage) = self.buckets.triage().cloned().filter(|_| self.memory.run.is_none()) else { return };
        let runs = triage.runs.iter().chain(&triage.running).map(|run| run.path.as_path());
        self.memory.places.latest(runs).into_iter().for_each(|run| _ = self.buckets.select(|other| other.path == run));
    }

    /// The panes come back only at the start: later the user is moving through the buckets.
    pub(super) fn arrive(&mut self) {
        let waves = self.named_waves.as_ref().map(|files| files.bad());
        let run = self.buckets.selected_run().map(|run| &run.path).or(waves).cloned();
        let place = run.as_ref().and_then(|run| self.memory.places.of(run));
        if let Some(place) = place.filter(|_| self.memory.run.is_none()) {
            self.focus = PaneId::ALL.into_iter().find(|pane| format!("{pane:?}") == place.pane).unwrap_or(self.focus);
            self.maximised = place.maximised;
        }
        let marks = place.map_or(&[][..], |place| &place.bookmarks);
        self.log.set_bookmarks(marks, |file| self.memory.places.absolute(file));
        (self.memory.run, self.memory.noted) = (run, None);
    }

    pub(super) fn keep_place(&mut self) {
        let Some(run) = self.memory.run.clone().filter(|_| !self.focus.is_on_replay()) else { return };
        let mut place = self.memory.places.of(&run).cloned().unwrap_or_default();
        if self.memory.noted.is_none() {
            if self.jobs.is_any_running(&[Slot::Log, Slot::Metrics, Slot::Waves, Slot::Ranking]) {
                return;
            }
            self.restore(&place);
        }
        (place.pane, place.maximised) = (format!("{:?}", self.focus), self.maximised);
        place.bookmarks = self.log.own_bookmarks(|file| self.memory.places.absolute(file));
        // Files that could not be read this time cost neither the cursor nor the signals.
        if !self.timeline.is_empty() {
            place.cursor = self.timeline.moved().then(|| self.timeline.cursor().0);
        }
        place.window = self.timeline.window().map(|window| [window.start().0, window.end().0]);
        place.signals = self.divergence.added_names().unwrap_or(place.signals);
        if self.memory.noted.as_ref() != Some(&place) {
            self.memory.places.note(&run, place.clone(), &mut self.memory.unsaved);
            self.memory.noted = Some(place);
        }
    }

    /// What the user did while the run was loading stands.
    fn restore(&mut self, place: &Whereabouts) {
        self.divergence.add_again(&place.signals);
        if let Some([from, to]) = place.window.filter(|_| self.timeline.window().is_none()) {
            self.timeline.set_window(Time(from), Time(to));
        }
        if let Some(cursor) = place.cursor.filter(|_| !self.timeline.moved()) {
            self.timeline.move_to(Time(cursor));
            if self.log_shares_clock() {
                self.log.follow(self.timeline.cursor());
            }
        }
    }
}
