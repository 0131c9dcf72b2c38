//! Buckets: the failures by cause, and the runs of each.

mod state;
mod view;

pub use state::Buckets;
pub use view::run_name;
