//! Writes the user's place and their unsaved edits aside, and offers those edits again after a dropped connection.

use std::path::PathBuf;

use super::choices::{Choice, Outcome};
use super::prompt::Purpose;
use super::{App, Overlay};
use crate::config;
use crate::replay::Plan;
use crate::session::{DraftFile, Edits};
use crate::tui::action::{Action, Recovery};
use crate::tui::jobs::{Loaded, Slot};

#[derive(Default)]
pub(super) struct Drafts {
    /// `None` while nothing is kept beyond this process.
    pub folder: Option<PathBuf>,
    /// What this screen has written there.
    written: Option<Edits>,
}

impl App {
    pub fn keep_edits_in(&mut self, state_folder: PathBuf) {
        self.drafts.folder = Some(state_folder);
    }

    /// A screen edits one file: the Replay screen its plan, and the main one the rules.
    fn draft_file(&self) -> Option<DraftFile> {
        let edited = if self.editor.is_some() { self.request.paths.first()? } else { &self.request.triage.rules.path };
        Some(DraftFile::of(edited, self.drafts.folder.as_ref()?))
    }

    fn unsaved_edits(&self) -> Option<Edits> {
        self.drafts.folder.as_ref()?;
        match (&self.editor, &self.overlay) {
            (Some(editor), _) => editor.has_unsaved_edits().then(|| Edits::Plan(editor.sheet.plan.clone())),
            (None, Some(Overlay::Rules(editor))) => editor.unsaved_text().map(Edits::Rules),
            (None, _) => None,
        }
    }

    /// Whether [`App::keep`] has anything to do.
    pub fn has_work_to_keep(&self) -> bool {
        self.memory.unsaved.is_some()
            || self.unsaved_edits() != self.drafts.written
            || self.above.iter().any(App::has_work_to_keep)
    }

    /// Starts to write the place and the unsaved edits, unless that is under way.
    pub fn keep(&mut self) {
        self.above.iter_mut().for_each(App::keep);
        if self.jobs.is_running(Slot::Keeping) {
            return;
        }
        let (places, edits) = (self.memory.unsaved.take(), self.unsaved_edits());
        let has_changed = std::mem::replace(&mut self.drafts.written, edits.clone()) != edits;
        let file = self.draft_file().filter(|_| has_changed);
        if places.is_some() || file.is_some() {
            self.jobs.start(Slot::Keeping, move |_| {
                file.map(|file| file.keep(edits)).transpose()?;
                places.map(|places| places.save()).transpose()?;
                Ok(Loaded::Kept)
            });
        }
    }

    /// False if none are waiting.
    pub(super) fn offer_lost_edits(&mut self) -> bool {
        if self.drafts.written.is_some() || !self.draft_file().is_some_and(|file| file.exists()) {
            return false;
        }
        let choice = |name: &str, description: &str, recovery| Choice {
            columns: [name, "", description].map(str::to_owned),
            outcome: Outcome::Act(Action::Recover(recovery)),
        };
        let choices = vec![
            choice("restore", "Go on with them, in place of what is there now", Recovery::Restore),
            choice("discard", "Forget them", Recovery::Discard),
        ];
        self.open_prompt(Purpose::Choose("Edits from last time were never saved".to_owned(), choices));
        true
    }

    pub(super) fn recover(&mut self, recovery: Recovery) -> anyhow::Result<()> {
        let Some(file) = self.draft_file() else { return Ok(()) };
        match (recovery, &mut self.editor) {
            (Recovery::Discard, Some(_)) => file.keep(None)?,
            (Recovery::Discard, None) => {
                file.keep(None)?;
                self.open_rule_editor(None).map_err(anyhow::Error::msg)?;
            }
            (Recovery::Restore, Some(editor)) => editor.restore(Plan::load(file.path())?, &mut self.jobs),
            (Recovery::Restore, None) => {
                self.open_rule_editor(Some(config::read(file.path())?)).map_err(anyhow::Error::msg)?
            }
        }
        // From here on the file follows the edits, and goes when they are saved or undone.
        self.drafts.written = self.unsaved_edits();
        Ok(())
    }
}
