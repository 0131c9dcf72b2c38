//! Reduces each log and sidecar to what it says about its run.

pub mod clues;
mod ending;
pub mod evidence;
pub mod ruling;
mod sidecar;
mod text;
