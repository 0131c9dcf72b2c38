//! The evidence of a run, with a file for each kind. Each adds its loaders to [`Session`](super::Session).

mod curves;
mod cycles;
mod design;
mod file_pairs;
mod logs;
mod on_demand;
mod ranking;
mod reload;
mod run_pair;
mod unit_hints;
mod waves;

pub(crate) use curves::each_with_curves;
pub(super) use curves::passing_runs;
pub(super) use cycles::CycleReader;
pub use cycles::ResolvedTimes;
pub use file_pairs::FilePairs;
pub(crate) use file_pairs::{Agreement, OtherFiles};
pub(crate) use logs::{FOLLOW_INTERVAL, Growth, OpenLog, RunLogs};
pub(super) use on_demand::OnDemand;
pub use ranking::{RankOptions, Ranked};
pub(crate) use reload::{DumpNews, DumpStamps};
pub(crate) use run_pair::{RunPair, stimulus};
pub(super) use unit_hints::{FilesBesideLog, FilesOfRun};
pub use waves::WaveFiles;
pub(crate) use waves::{Lanes, OpenWaves, Side, WaveOptions, Waves, shared_scope};
