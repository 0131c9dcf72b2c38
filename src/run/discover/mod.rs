//! Finds the files of a regression, and decides which of them make a run.
//!
//! `walk` reads each folder that `listing` and `names` have sorted out. `layout` and `siblings` then group the files of
//! each folder, and `strays` weighs the doubtful groups against the whole tree. `missing` adds the jobs
//! that left no log. What is no run goes to `left_out`.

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
