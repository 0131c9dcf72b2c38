//! Keeps a copy of the user's unsaved edits, so that a dropped connection does not lose them.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::io::replace_privately;
use crate::replay::Plan;

/// A folder beside the saved places. Each file in it is a whole plan or rules file, with its own version number.
const FOLDER: &str = "unsaved";

#[derive(Clone, PartialEq)]
pub enum Edits {
    Plan(Arc<Plan>),
    Rules(String),
}

/// The file that holds the unsaved edits to one other file.
#[derive(Clone, PartialEq)]
pub struct DraftFile(PathBuf);

impl DraftFile {
    /// `edited` is a rules file, a plan, or the recording that a plan was inferred from.
    pub fn of(edited: &Path, state_folder: &Path) -> DraftFile {
        let whole = std::path::absolute(edited).unwrap_or_else(|_| edited.to_owned());
        let name = sha1_smol::Sha1::from(whole.as_os_str().as_bytes()).digest().to_string();
        DraftFile(state_folder.join(FOLDER).join(name))
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// With no edits, the file is removed.
    pub fn keep(&self, edits: Option<Edits>) -> io::Result<()> {
        let text = match edits {
            Some(Edits::Plan(plan)) => plan.text_at(&self.0).map_err(io::Error::other)?,
            Some(Edits::Rules(text)) => text,
            None => return if self.exists() { std::fs::remove_file(&self.0) } else { Ok(()) },
        };
        replace_privately(&self.0, text.as_bytes())
    }
}
