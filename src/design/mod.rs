//! What the RTL says about drivers and ports, as Verilator elaborates it.
//!
//! `sources` gathers the files, `verilator` has them parsed and caches the outcome, and `hierarchy`, `statements` and
//! `expressions` flatten its tree into a `netlist`.

mod expressions;
mod hierarchy;
mod logic;
mod netlist;
mod sources;
mod statements;
mod tree;
mod verilator;

use std::path::PathBuf;

pub use logic::{Bits, Op};
pub use netlist::{Assignment, Design, Direction, Expr, ExprId, Place, Read, Timing, Var, VarId, When};
pub use sources::Sources;

use crate::input::Cancelled;

/// The RTL as the user named it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DesignOptions {
    pub rtl: Vec<PathBuf>,
    pub file_lists: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// `NAME=VALUE`, for the top module.
    pub params: Vec<String>,
    pub module: Option<String>,
    /// The top module's instance in the waveform.
    pub dut: Option<String>,
}

impl DesignOptions {
    pub fn names_rtl(&self) -> bool {
        !self.rtl.is_empty() || !self.file_lists.is_empty()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DesignError {
    #[error("Verilator could not be started ({0}); put it on PATH")]
    NoVerilator(std::io::Error),
    #[error("Verilator rejects the design: {0}")]
    Rejected(String),
    #[error("Verilator's output cannot be used: {0}")]
    Unusable(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
