//! Transaction logs: where a good and a bad one part, and how a waveform's handshakes give one.
//!
//! `read` reduces each message to an `Item` of hashes, without its `noise`. `align` lines the items up, stream by
//! stream, `hunks` keeps the earliest stretches that differ, and `diff` fetches their text. Arrays of two hold the good
//! run's item first and the bad run's second.

mod diff;
mod protocol;
pub mod timeline;

pub use diff::masks::{Masked, NoiseKind};
pub use diff::{Counts, Hunk, Log, LogDiff, Options, Row, Side, Summary, TxnError, compare};
pub use protocol::handshakes::{Activity, Ending, Handshakes, Sampling, Transfer, compare_handshakes, transfers};
pub use protocol::interfaces::Interface;

const GOOD: usize = 0;
const BAD: usize = 1;
