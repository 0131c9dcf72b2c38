//! Files for other programs to show: waveform viewers, Perfetto and picture viewers.

pub(crate) mod perfetto;
pub(crate) mod plot;
pub mod viewer;
