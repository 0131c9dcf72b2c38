//! Saves the user's place and a draft of their unsaved edits, and offers the draft again after a dropped connection.

use crate::session::{DraftFile, Edits, Places, Unsaved};
use crate::tui::action::Handler;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Autosave {
    /// Where drafts go. With `None`, none are written.
    pub folder: Option<PathBuf>,
    pub places: Places,
    pub unsaved_places: Option<Unsaved>,
    /// The draft that this screen has written.
    written: Option<Edits>,
    writing: Task<()>,
}

impl Context {
    /// A screen edits one file: the Replay screen its plan, and the Debug screen the rules.
    fn draft_file(&self) -> Option<DraftFile> {
        let edited = if self.plan.is_some() { self.request.paths.first()? } else { &self.request.triage.rules.path };
        Some(DraftFile::of(edited, self.autosave.folder.as_ref()?))
    }

    fn unsaved_edits(&self) -> Option<Edits> {
        self.autosave.folder.as_ref()?;
        match &self.plan {
            Some(editor) => editor.has_unsaved_edits().then(|| Edits::Plan(editor.open_plan.plan.clone())),
            None => self.overlay.as_ref()?.unsaved_edits(),
        }
    }

    pub fn needs_autosave(&self) -> bool {
        self.autosave.unsaved_places.is_some() || self.unsaved_edits() != self.autosave.written
    }

    pub fn start_autosave(&mut self) {
        if self.autosave.writing.is_pending() || !self.needs_autosave() {
            return;
        }
        let (places, edits) = (self.autosave.unsaved_places.take(), self.unsaved_edits());
        let has_changed = std::mem::replace(&mut self.autosave.written, edits.clone()) != edits;
        let file = self.draft_file().filter(|_| has_changed);
        self.autosave.writing = self.jobs.start(JobKind::QUIET.on_stop(OnStop::Finish), move |_| {
            file.map(|file| file.keep(edits)).transpose()?;
            Ok(places.map_or(Ok(()), Unsaved::save)?)
        });
    }

    pub(super) fn check_autosave(&mut self) {
        if let Some(Err(why)) = self.autosave.writing.take() {
            self.autosave.places = Places::default();
            self.tell(format!("your place and unsaved edits could not be saved: {why}"));
        }
    }

    /// Offers the draft that an earlier dvlens left. False if there is none.
    pub fn offer_draft(&mut self, restore: fn(&mut Screen, &Path) -> ActionResult, after_discarding: Handler) -> bool {
        let Some(file) = self.draft_file().filter(|file| self.autosave.written.is_none() && file.exists()) else {
            return false;
        };
        let path = file.path().to_owned();
        let restoring = Choice::new("restore", "", "Continue with them, in place of what is there", move |screen| {
            restore(screen, &path)?;
            // From here on the draft follows the edits, and is deleted when they are saved or undone.
            screen.cx.autosave.written = screen.cx.unsaved_edits();
            Ok(())
        });
        let discarding = Choice::new("discard", "", "Delete them", move |screen| {
            file.keep(None).map_err(|error| error.to_string())?;
            after_discarding(screen)
        });
        self.choose("Edits from last time were never saved", vec![restoring, discarding]).is_ok()
    }
}
