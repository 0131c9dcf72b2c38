//! Parts that several panes use.

pub mod line_writer;
pub mod list;
pub mod plot;
pub mod trace_cache;
pub mod waveform;
