//! What the screen keeps from one start to the next: the user's place in each run, and unsaved edits.

mod drafts;
mod places;

pub(crate) use drafts::{DraftFile, Edits};
pub use places::Places;
pub(crate) use places::{Bookmark, SavedPlace, Unsaved};
