//! Curves from the metric records of sidecars.

mod read;
mod series;

pub use read::Metrics;
pub use series::{Series, short_number};
