//! Finds the files of a regression, and decides which of them make a run.

pub mod companions;
pub mod find;
pub mod growing;
pub mod layout;
mod listing;
pub mod names;
mod siblings;
pub mod walk;
