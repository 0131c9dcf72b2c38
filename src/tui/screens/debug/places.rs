//! Takes the user back to where they were in a run, and records where they go.

use super::SCREEN;
use crate::session::SavedPlace;
use crate::tui::panes::divergence::DivergencePane;
use crate::tui::panes::log::LogPane;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct PlaceTracker {
    /// The path of the run that is shown, or of its waveform if there is no run.
    run: Option<PathBuf>,
    /// Its place as last recorded. `None` until it has loaded and its old place is restored.
    recorded: Option<SavedPlace>,
}

impl PlaceTracker {
    /// The focus is restored only for the first run, because later the user is moving through the buckets.
    pub fn arrive(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        let run = cx.session.run().map(|run| run.path.clone()).or_else(|| Some(cx.session.wave_files()?.bad().clone()));
        let places = &cx.autosave.places;
        let place = run.as_ref().and_then(|run| places.of(run));
        if let Some(place) = place.filter(|_| self.run.is_none()) {
            cx.focus = SCREEN.pane_names().into_iter().find(|name| *name == place.pane).unwrap_or(cx.focus);
            cx.maximised = place.maximised;
        }
        let bookmarks = place.map_or(&[][..], |place| &place.bookmarks);
        panes.get::<LogPane>()?.set_bookmarks(bookmarks, |file| places.absolute(file));
        *self = PlaceTracker { run, recorded: None };
        Ok(())
    }

    pub fn update(&mut self, panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
        // Loading that was cancelled at exit says nothing about where the user was.
        let is_ready = !cx.is_closing && (self.recorded.is_some() || !panes.any(Pane::is_loading));
        let Some(run) = self.run.as_ref().filter(|_| is_ready) else { return Ok(()) };
        let (autosave, timeline) = (&mut cx.autosave, &mut cx.timeline);
        let mut place = autosave.places.of(run).cloned().unwrap_or_default();
        if self.recorded.is_none() {
            restore(&place, panes.get()?, timeline);
        }
        (place.pane, place.maximised) = (cx.focus.to_owned(), cx.maximised);
        place.bookmarks = panes.get::<LogPane>()?.stored_bookmarks(|file| autosave.places.absolute(file));
        // The cursor and the signals are not forgotten because a file could not be read this time.
        if !timeline.is_empty() {
            place.cursor = timeline.moved().then(|| timeline.cursor().0);
        }
        place.window = timeline.window().map(|window| [window.start().0, window.end().0]);
        place.markers = timeline.markers.by_use().into_iter().map(|marker| (marker.name, marker.time.0)).collect();
        place.signals = panes.get::<DivergencePane>()?.added_names().unwrap_or(place.signals);
        if self.recorded.as_ref() != Some(&place) {
            autosave.places.note(run, place.clone(), &mut autosave.unsaved_places);
            self.recorded = Some(place);
        }
        Ok(())
    }
}

/// Keeps whatever the user did while the run was loading.
fn restore(place: &SavedPlace, divergence: &mut DivergencePane, timeline: &mut Timeline) {
    place.signals.iter().for_each(|name| divergence.add_by_name(name));
    for (name, time) in &place.markers {
        if timeline.markers.named(name).is_none() {
            timeline.markers.set(name, Time(*time)).ok();
        }
    }
    if let Some([from, to]) = place.window.filter(|_| timeline.window().is_none()) {
        timeline.set_window(Time(from), Time(to));
    }
    if let Some(cursor) = place.cursor.filter(|_| !timeline.moved()) {
        timeline.move_to(Time(cursor));
    }
}
