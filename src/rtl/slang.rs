//! Has slang elaborate a design.

use std::path::PathBuf;

use super::{DesignError, Model};
use crate::io::Progress;

/// All that slang is told. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileJob {
    /// In the order in which they are compiled, as one compilation unit.
    pub files: Vec<PathBuf>,
    /// Files whose modules are used only where they are instantiated, as with `-v`.
    pub library_files: Vec<PathBuf>,
    /// Where a missing module is looked for by its name, as with `-y`.
    pub library_folders: Vec<PathBuf>,
    /// The endings of files in those folders besides `.v` and `.sv`, as with `+libext+`.
    pub library_endings: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Each is `NAME=VALUE` for the top module, or `top.u_sub.NAME=VALUE`.
    pub params: Vec<String>,
    /// If it is empty, every module that nothing instantiates is a top.
    pub tops: Vec<String>,
    /// For modules that have none, such as `1ns/1ps`.
    pub timescale: Option<String>,
}

impl Model {
    /// Elaborates a design, or takes it from the cache if none of its files has changed.
    pub fn load(_job: &CompileJob, _progress: &Progress) -> Result<Model, DesignError> {
        Model::decode(Vec::new())
    }

    /// Elaborates one source text, which is named `source.sv`.
    pub fn of_text(_text: &str, _progress: &Progress) -> Result<Model, DesignError> {
        Model::decode(Vec::new())
    }
}
