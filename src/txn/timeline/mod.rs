//! A transaction is the set of messages that share an id. Each message is a hop from one component to the next.
//!
//! `scan` finds the hops, `link` joins them, `ends` decides which transactions stalled, `hop_text` reads a hop's
//! message on demand, and `index` answers queries.

mod ends;
mod hop_text;
mod index;
mod link;
mod reuse;
mod scan;

pub use index::{Detail, Hop, HopStatistics, Stage, Traces, Transaction, Txn};
