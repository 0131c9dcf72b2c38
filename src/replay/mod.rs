//! Plays the inputs of a recorded waveform into a design, and judges what comes out.
//!
//! A [`Plan`] says which signals are the design's ports, and which stretches to play. The ports are copied once from
//! the waveform to a [`Reel`]. A [`Script`] is that reel cut and joined as the plan says. From the script come the tape
//! that the plug-in plays, the exported testbench, and the values that [`check`] expects.

mod activity;
mod chain;
mod check;
mod export;
mod guard;
mod harness;
mod interfaces;
mod left_out;
pub mod limits;
mod locate;
mod parameters;
mod plan;
pub mod player;
mod ports;
mod process;
mod recorded_order;
mod reel;
mod roles;
mod run;
mod script;
pub mod shrink;
mod simulation;
pub mod testbench;
mod timing;
mod unknown_outputs;
mod verdict;
pub mod verilog;

use std::io;
use std::path::{Path, PathBuf};

pub use chain::{Link, Patch};
pub use check::check;
pub use export::{Checking, export};
pub use guard::{Claim, Guard, Output, remove_stale};
pub use interfaces::Interface;
pub use plan::{Fault, Matched, Plan, Port, Role, Timing};
pub use ports::Rtl;
pub use reel::Reel;
pub use run::{Replayed, first_error, run};
pub use script::{Script, Span, States, Stretch, Target};
pub use simulation::{Dump, Simulation};
pub use verdict::{CycleCount, Departure, Doubt, Outcome, ReportedError, Tally, Verdict};

use crate::config::ConfigError;
use crate::input::Cancelled;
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
    #[error("that would overwrite {}, which is an input; choose another place", .0.display())]
    IsInput(PathBuf),
    #[error("{} is not such a file as dvlens writes there, and is left alone; choose another place", .0.display())]
    NotOurs(PathBuf),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder with room")]
    Spool(#[from] io::Error),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl ReplayError {
    fn at(path: &Path) -> impl Fn(io::Error) -> ReplayError {
        move |cause| ReplayError::File { path: path.to_owned(), cause }
    }
}
