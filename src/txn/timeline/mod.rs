//! Transactions: the messages that share an id, as hops from one component to the next.
//!
//! `scan` finds the hops, `link` joins them, `index` answers for the run, `ends` decides which transactions stalled, and `text`
//! fetches a hop's words from its file when they are wanted.

mod ends;
mod index;
mod link;
mod reuse;
mod scan;
mod text;

pub use index::{Detail, Hop, Leg, Stage, Traces, Transaction, Txn};
