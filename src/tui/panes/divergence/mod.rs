//! Divergence: where each signal differs between the good and the bad run, and their waveforms.

mod state;
mod view;

pub use state::Divergence;
