//! The Replay screen's panes, and the editor that keeps them on one plan.

mod action;
mod chain;
mod command;
mod editor;
mod mapping;
mod outcome;
mod roles;
mod running;
mod signals;

pub use action::{Edit, GROUPS};
pub use editor::{Editor, News, Opening, window};
