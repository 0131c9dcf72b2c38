//! Transactions that are read from the handshakes in a waveform.

mod four_phase;
pub(super) mod handshakes;
pub(super) mod interfaces;
