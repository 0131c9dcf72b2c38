//! Metrics: a sparkline for each curve in the run's sidecars.

mod state;
mod view;

pub use state::Metrics;
