//! Divergence: where each signal differs between the good and the bad run, which of them is to blame, and their
//! waveforms.

mod facts;
mod state;
mod strips;
mod suspects;
mod view;

pub use state::Divergence;
pub use suspects::Ranked;
