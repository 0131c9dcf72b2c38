//! The Divergence pane's other face: the good and the bad run's transactions side by side.

mod state;
mod view;

pub use state::{Compared, Origin, Transactions};
