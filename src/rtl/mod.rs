//! The RTL's assignments and ports, as Verilator elaborates them.
//!
//! `options` and `sources` gather the files, and `verilator` has them parsed and caches the result. `hierarchy`,
//! `statements` and `expressions` flatten the syntax tree into a `netlist`, and `bind` finds that in a waveform.
//! `wiring` follows the inputs of one instance out into its testbench.

pub mod binding;
mod design;
pub mod drivers;
pub mod eval;
mod expressions;
mod hierarchy;
pub mod history;
mod influence;
mod logic;
pub mod model;
pub mod netlist;
mod options;
mod slang;
mod sources;
mod statements;
mod tree;
mod verilator;
mod wiring;

pub use binding::Binding;
pub use design::Design;
pub(crate) use design::{
    Assignment, AssignmentTiming, Expr, ExprId, Read, ReadTime, SourceLine, Var, VarId, VarShape, array_element,
};
pub use hierarchy::MAX_VARS;
pub use logic::{Bits, Op};
pub use model::Model;
pub use options::DesignOptions;
pub(crate) use options::setting_name;
pub use slang::{CompileJob, serve_or_allow_children};
pub(crate) use sources::paths::{expand_path, without_detours};
pub use sources::{MAX_FOLDER_ENTRIES, MAX_NESTING, SkipKind, SkippedEntry, Sources};
pub use verilator::MAX_TREE_MIB;
pub(crate) use wiring::{BitSlice, DutChoice, WiredPort, Wiring, spelled_path};

use crate::io::Cancelled;
use crate::wave::{Direction, WaveError};

#[derive(Debug, thiserror::Error)]
pub enum DesignError {
    #[error("Verilator could not be started ({0}); put it on PATH")]
    NoVerilator(std::io::Error),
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
