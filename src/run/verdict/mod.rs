//! Reads each log and sidecar for what it says about its run, and judges the run.

mod ending;
pub mod error_context;
pub mod evidence;
pub mod judge;
pub mod later_errors;
mod sidecar;
pub mod text;
pub mod waivers;
