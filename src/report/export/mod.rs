//! Files for other programs to show: waveform viewers, Perfetto and picture viewers.

pub mod perfetto;
pub mod plot;
pub mod viewer;
