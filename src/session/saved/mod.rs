//! What the screen keeps from one start to the next: the user's place in each run, unsaved edits and `dvlens.toml`.

mod drafts;
mod places;
mod project;

pub(crate) use drafts::{DraftFile, Edits};
pub use places::Places;
pub(crate) use places::{Bookmark, SavedPlace, Unsaved};
pub(crate) use project::{Project, RunFolders};
