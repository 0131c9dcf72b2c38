//! Reduces each log and sidecar to what it says about its run.

mod ending;
pub mod error_context;
pub mod evidence;
pub mod judge;
pub mod later;
mod sidecar;
pub mod text;
pub mod waivers;
