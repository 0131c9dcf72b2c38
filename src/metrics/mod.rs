//! A run's curves, where they bend, and what that says about the run.
//!
//! `read` and `rates` make each `series`, `passing` lays earlier runs beside it, `cusum` finds where it leaves them or
//! its own past, `hang` and `slowdown` diagnose, and `judge` puts that together.

mod cusum;
mod files;
mod hang;
mod judge;
mod levels;
mod passing;
mod rates;
mod read;
mod series;
mod slowdown;

pub use files::RunFiles;
pub use judge::{Diagnosis, Metrics, Origin};
pub use read::MOST_CURVES;
pub use series::{Bend, Series, Slope, short_number};
