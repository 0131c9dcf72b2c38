//! Pieces that several panes draw with.

pub mod list;
pub mod pen;
pub mod plot;
pub mod waveform;
