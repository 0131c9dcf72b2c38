//! The RTL, as slang elaborates it.
//!
//! `options` and `sources` gather the files, and `slang` compiles them into a `model`. `binding` finds that in a
//! waveform, `eval` runs its processes, and `history` and `drivers` explain a signal's value. `circuit` simulates it again with edits. `netlist` says what depends
//! on what. `ports` lists the ports of one instance, and `wiring` follows its inputs out into its testbench.

pub mod binding;
pub mod circuit;
pub mod drivers;
pub mod eval;
pub mod history;
pub mod listing;
pub mod model;
pub mod netlist;
mod options;
pub(crate) mod ports;
mod slang;
mod sources;
mod wiring;

pub use binding::Binding;
pub use model::Model;
pub use options::DesignOptions;
pub(crate) use options::setting_name;
pub use slang::{CompileJob, serve_or_allow_children};
pub(crate) use sources::PrivateCopy;
pub(crate) use sources::paths::{expand_path, without_detours};
pub use sources::{MAX_FOLDER_ENTRIES, MAX_NESTING, SkipKind, SkippedEntry, Sources};
pub(crate) use wiring::{BitSlice, DutChoice, WiredPort, Wiring, spelled_path};

use crate::io::Cancelled;
use crate::wave::WaveError;

#[derive(Debug, thiserror::Error)]
pub enum DesignError {
    #[error("the design does not compile: {0}")]
    Rejected(String),
    #[error("the design cannot be loaded: {0}")]
    Unusable(String),
    #[error("{0}")]
    NoInstance(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    Wave(WaveError),
}

impl From<WaveError> for DesignError {
    fn from(error: WaveError) -> DesignError {
        match error {
            WaveError::Cancelled(cancelled) => cancelled.into(),
            error => DesignError::Wave(error),
        }
    }
}
