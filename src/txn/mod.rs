//! Transactions: their timeline in one run, their differences between two runs, and their recovery from a waveform.
//!
//! Arrays of two hold the reference run's item first and the failing run's second.

mod diff;
mod protocol;
pub mod timeline;

pub(crate) use diff::masks::{Masked, NoiseKind};
pub use diff::{Counts, DiffRow, DiffSide, Hunk, Log, LogDiff, LogDiffOptions, Summary, TxnError, compare};
pub(crate) use protocol::handshakes::{
    Activity, FinalState, Handshakes, Sampling, Transfer, compare_handshakes, transfers,
};
pub(crate) use protocol::interfaces::{Interface, find as find_interfaces, undirected};

const GOOD: usize = 0;
const BAD: usize = 1;
