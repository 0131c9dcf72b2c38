//! Plays the inputs of a recorded waveform into a design, and checks its outputs.
//!
//! A [`Plan`] says which signals are the design's ports, and which windows to play. The ports are copied once from the
//! waveform into a [`RecordedPorts`]. A [`Script`] is those values cut and joined as the plan says. The script gives the tape
//! that the plug-in plays, the exported testbench, and the values that [`check`] expects.

mod check;
mod export;
mod guard;
pub mod inject;
pub mod limits;
mod plan;
mod run;
pub mod shrink;
mod simulate;
mod stimulus;
pub mod verilog;

use std::io;
use std::path::{Path, PathBuf};

pub use check::check;
pub(crate) use check::sampling::{SamplingEdges, SettledValues};
pub use check::verdict::Outcome;
pub(crate) use check::verdict::{ComparedCounts, Doubt, PortMismatch, ReplayVerdict, ReportedError};
pub(crate) use export::{Checking, export};
pub(crate) use guard::{FolderLock, Guard, ReplayOutput, remove_stale};
pub(crate) use plan::instance::PlanRtl;
pub(crate) use plan::interfaces::InterfacePort;
pub(crate) use plan::{MatchedBy, Port};
pub use plan::{Plan, PortRole, Timing};
pub(crate) use run::{Replayed, first_error, run};
pub(crate) use simulate::probed::{InnerName, Preset, ProbedBuild, ProbedJob, Probing};
pub(crate) use simulate::{Confinement, Dump, Simulation};
pub use stimulus::chain::Link;
pub(crate) use stimulus::chain::Patch;
pub use stimulus::recorded_ports::RecordedPorts;
pub(crate) use stimulus::script::{CopiedSpan, LinkSpan};
pub use stimulus::script::{LogicStates, Script, TargetSimulation};

use crate::config::ConfigError;
use crate::io::{Cancelled, OverwriteError};
use crate::sim::KitError;
use crate::wave::WaveError;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Wave(#[from] WaveError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Kit(#[from] KitError),
    /// What the plan asks for cannot be done with this recording.
    #[error("{0}")]
    Plan(String),
    #[error("{0}")]
    Simulator(String),
    #[error(transparent)]
    Overwrite(#[from] OverwriteError),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder with room")]
    Spool(#[from] io::Error),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl ReplayError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> ReplayError {
        move |cause| ReplayError::File { path: path.to_owned(), cause }
    }
}
