//! Transactions: the messages that share an id, as hops from one component to the next.
//!
//! `scan` finds the hops, `index` keeps a few numbers for each, `ends` decides which transactions stalled, and `text`
//! fetches a hop's words from its file when they are wanted.

mod ends;
mod index;
mod names;
mod scan;
mod text;

pub use index::{Hop, Leg, Stage, Traces, Transaction, Txn};
