//! Metrics: a sparkline for each of the run's curves, any of which opens into a chart.

mod chart;
mod state;
mod view;

pub use state::Metrics;
