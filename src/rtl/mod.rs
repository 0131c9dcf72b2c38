//! What the RTL says about drivers and ports, as Verilator elaborates it.
//!
//! `sources` gathers the files, `verilator` has them parsed and caches the outcome, and `hierarchy`, `statements` and
//! `expressions` flatten its tree into a `netlist`. `wiring` follows the inputs of one instance out into its testbench.

mod expressions;
mod hierarchy;
mod influence;
mod logic;
mod netlist;
mod sources;
mod statements;
mod tree;
mod verilator;
mod wiring;

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use hierarchy::MAX_VARS;
pub use logic::{Bits, Op};
pub use netlist::{Assignment, Design, Direction, Expr, ExprId, Place, Read, Shape, Timing, Var, VarId, When};
pub use sources::{MAX_NESTING, Sources};
pub use verilator::MAX_TREE_MIB;
pub use wiring::{Piece, Wanted, WiredPort, Wiring, spelled_path};

use crate::io::Cancelled;

/// The RTL as the user named it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DesignOptions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rtl: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_lists: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include_folders: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defines: Vec<String>,
    /// `NAME=VALUE`, for the top module.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<String>,
    pub module: Option<String>,
    /// The top module's instance in the waveform.
    pub dut: Option<String>,
}

impl DesignOptions {
    /// Takes over what `given` has. Its sources replace all of these, and its defines likewise.
    pub fn amend(&mut self, given: &DesignOptions) {
        let DesignOptions { rtl, file_lists, include_folders, defines, params, module, .. } = given.clone();
        if given.names_rtl() {
            (self.rtl, self.file_lists) = (rtl, file_lists);
        }
        if !defines.is_empty() {
            self.defines = defines;
        }
        let name = |param: &str| param.split('=').next().map(str::to_owned);
        self.params.retain(|own| params.iter().all(|other| name(other) != name(own)));
        self.params.extend(params);
        self.include_folders.splice(..0, include_folders);
        self.module = module.or(self.module.take());
    }

    /// The arguments that give a command these options.
    pub fn arguments(&self) -> Vec<OsString> {
        let DesignOptions { rtl, file_lists, include_folders, defines, params, module, dut } = self;
        let mut words = Vec::new();
        let mut add = |option: &str, value: OsString| words.extend([option.into(), value]);
        for (option, paths) in [("--rtl", rtl), ("-f", file_lists), ("--include", include_folders)] {
            paths.iter().for_each(|path| add(option, path.into()));
        }
        let names = [("--module", module), ("--dut", dut)].map(|(option, name)| (option, name.as_slice()));
        for (option, texts) in [("--define", &defines[..]), ("--param", params)].into_iter().chain(names) {
            texts.iter().for_each(|text| add(option, text.into()));
        }
        words
    }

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
    #[error("{0}")]
    NoInstance(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
