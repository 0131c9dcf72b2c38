//! Finds the files of a regression, and decides which of them make a run.
//!
//! `walk` reads the files that `listing` and `names` select. `layout` and `siblings` group each folder's files into
//! runs, and `strays` checks the doubtful groups against the whole tree. `missing` adds the jobs that left no log. Any
//! log that is not a run goes to `left_out`.

pub mod companions;
mod copies;
pub mod find;
pub mod growing;
pub mod layout;
pub mod left_out;
mod listing;
mod missing;
pub mod names;
pub mod other_tools;
mod siblings;
mod strays;
pub mod walk;
