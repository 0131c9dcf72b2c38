//! The operations. Each has a file with its request, its result and the method of [`Session`](super::Session) that
//! carries it out.
//!
//! A result serialises to what `--json` prints, and the comments on its fields are the text of `docs/json.md`. Fields
//! that serde skips are there for the text report and the screen.

mod compared_runs;
mod confirm_fix;
mod design_summary;
mod diff_transactions;
mod diff_waves;
mod drivers;
mod echoed_design;
pub(crate) mod explain;
mod faulty_lines;
mod handshakes;
mod log_query;
mod metrics;
mod name_tree;
mod recent_changes;
mod rerun;
mod signal_search;
mod source;
mod symptoms;
mod trace;
mod wave_query;

pub(crate) use compared_runs::{ComparedRuns, RunsNamed};
pub use confirm_fix::{Confirmation, FixOutcome, SimulatorChoice};
pub use design_summary::{DesignRequest, DesignSummary};
pub use diff_transactions::{TransactionDiff, TransactionRequest, TransactionSource};
pub(crate) use diff_waves::comparison_notes;
pub use diff_waves::{WaveDiff, WaveDiffRequest};
pub use drivers::{DriversReport, DriversRequest};
pub use echoed_design::EchoedDesign;
pub use faulty_lines::{LineOptions, WhatIfRequest};
pub use handshakes::{HandshakeReport, HandshakeRequest};
pub(crate) use log_query::{LogEvent, LogListing, LogRequest};
pub use metrics::{MetricsReport, MetricsRequest};
pub use name_tree::MOST_UNDUMPED_NAMES;
pub(crate) use name_tree::{MemberKind, MemberValue, NameTree, TreeNode};
pub use recent_changes::{ChangedLine, CommitSummary, RecentChanges};
pub(crate) use rerun::Reruns;
pub(crate) use signal_search::{Picked, SearchedNames};
pub(super) use source::SourceCache;
pub use source::{
    Blame, CursorRule, Landing, LineCommit, LogMessage, PageEffort, SignalAt, SignalLoad, SourcePage, Stop, StopReason,
    locate_source,
};
pub use symptoms::Expectation;
pub(crate) use trace::{TraceOverview, TransactionSummary, Waterfall};
pub use trace::{TraceReport, TraceRequest};
pub(crate) use wave_query::cut_notice;
pub(crate) use wave_query::{Awaited, EnumNames, RowBasis, RowContent, RowTraces, RunTrace, TypedName, Undumped};
pub use wave_query::{ChangedSignal, CycleValues, RowSource, WaveReport, WaveRequest, WhatIfReport};
pub(super) use wave_query::{split_range, with_names};
