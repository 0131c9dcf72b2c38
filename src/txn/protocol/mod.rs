//! Transactions that are read from the handshakes in a waveform.

pub(super) mod four_phase;
pub(super) mod handshakes;
pub(super) mod interfaces;
