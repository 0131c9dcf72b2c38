//! A run's metric curves, their change points, and the diagnosis that follows from them.
//!
//! `read` and `message_rates` build each `series`. `baseline` compares it with passing runs, and `cusum` finds its
//! change point. `hang` and `slowdown` each test one diagnosis, and `diagnose` combines them.

mod baseline;
mod cusum;
mod diagnose;
mod files;
mod hang;
mod message_rates;
mod min_max;
mod read;
mod series;
mod slowdown;

pub use diagnose::{CurveSource, Diagnosis, Metrics};
pub use files::RunFiles;
pub(crate) use min_max::MinMaxTree;
pub use read::MOST_CURVES;
pub use series::{ChangePoint, Series, Slope, short_number};
