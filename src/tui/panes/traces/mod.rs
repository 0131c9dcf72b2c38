//! The Metrics pane's other face: stalled and slow transactions, each of which opens into its waterfall.

mod state;
mod view;

pub use state::{Listing, Traces};
