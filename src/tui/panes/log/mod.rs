//! Log: the run's messages, following the cursor and cut to the marked window.

mod query;
mod state;
mod view;

pub use query::smart_regex;
pub use state::Log;
