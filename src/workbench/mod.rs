//! Operations that the screen and the commands share.

mod clock;
mod curves;
mod demo;
mod drafts;
mod evidence;
pub mod explain;
mod file_pairs;
mod logs;
mod pairing;
mod picker;
mod pipes;
mod places;
pub mod planning;
mod ranking;
pub mod replaying;
mod request;
mod rerun;
pub mod tuning;
mod waves;

pub use clock::{BareUnit, UnitClues};
pub use curves::{RunRecords, each_with_curves};
pub use demo::{DEMO_BASELINE, DEMO_NIGHT, write_samples};
pub use drafts::{DraftFile, Edits};
pub use evidence::{Effort, EvidenceError, add_suspects, has_pairs_to_rank};
pub use file_pairs::{Agreement, FilePairs, OtherFiles};
pub use logs::{FOLLOW_INTERVAL, Growth, OpenLog, RunLogs, YOUNG_LOG, newcomers};
pub use pairing::{Pairing, RunPair, open_logs, stimulus};
pub use picker::Picked;
pub use pipes::copy_pipes;
pub use places::{Bookmark, Places, Unsaved, Whereabouts};
pub use ranking::{RankError, RankOptions, failure_of, rank, rank_run};
pub use request::{Opened, Request, RequestError, Subject, is_waveform, single_run};
pub use rerun::Reruns;
pub use tuning::{Revision, Saved, Sorted};
pub use waves::{Lanes, OpenWaves, Side, WaveFiles, WaveOptions, Waves};
