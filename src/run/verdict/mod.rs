//! Reduces each log and sidecar to what it says about its run.

pub mod clues;
mod ending;
pub mod evidence;
pub mod judge;
pub mod later;
pub mod ruling;
mod sidecar;
pub mod text;
