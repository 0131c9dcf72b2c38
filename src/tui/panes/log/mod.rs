//! Log: the run's messages, following the cursor and cut to the marked window.

mod bookmarks;
mod details;
mod filtering;
mod live;
mod query;
mod rows;
mod state;
mod strip;
mod view;

pub use filtering::{Found, Sifted};
pub use live::{News, Update};
pub use query::smart_regex;
pub use state::Log;
