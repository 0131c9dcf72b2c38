//! Keeps a replay from overwriting an input, a user's own file, or the files of another running replay.
//!
//! The inputs cannot all be listed, because only a compiler knows what the RTL includes. So a file is replaced only by
//! one of the same kind.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{Plan, ReplayError, export, inject, plan};
use crate::base::lock;
use crate::config;
use crate::io::{OverwriteError, head, refuse_input};
use crate::rtl::DesignOptions;

/// What is about to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplayOutput {
    /// A plan whose name the user gave. It may replace any plan.
    Plan,
    /// A plan with a fixed name. It must not replace a plan that was written by hand.
    ResultingPlan,
    Testbench,
    /// The data file of a long testbench.
    Values,
    Injector,
    /// Like a simulator's own dump, it replaces any VCD but an input.
    Recording,
}

#[derive(Default)]
pub struct Guard {
    inputs: Vec<PathBuf>,
}

/// An exclusive lock on a folder, which is released when it is dropped.
pub struct FolderLock {
    pub path: PathBuf,
    pub file: File,
}

impl ReplayOutput {
    fn may_replace(self, old: &Path) -> bool {
        let starts = |mark: &str| {
            let head = head(old, 256).unwrap_or_default();
            String::from_utf8_lossy(&head).trim_start_matches('\u{feff}').trim_start().starts_with(mark)
        };
        let table = || config::read(old).ok()?.parse::<toml::Table>().ok();
        match self {
            _ if !has_content(old) => true,
            ReplayOutput::Plan => starts(plan::HEADING) || table().is_some_and(|table| table.contains_key("recording")),
            ReplayOutput::ResultingPlan => starts(plan::HEADING),
            ReplayOutput::Testbench => starts(export::HEADING),
            ReplayOutput::Values => starts(export::WAIT_ROW),
            ReplayOutput::Injector => starts(inject::HEADING),
            ReplayOutput::Recording => starts("$"),
        }
    }
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0)
}

impl Guard {
    pub fn of(plan: &Plan) -> Guard {
        let DesignOptions { rtl, file_lists, .. } = &plan.design;
        Guard { inputs: rtl.iter().chain(file_lists).chain([&plan.recording]).cloned().collect() }
    }

    pub fn with(mut self, input: &Path) -> Guard {
        self.inputs.push(input.to_owned());
        self
    }

    pub(crate) fn allow(&self, path: &Path, output: ReplayOutput) -> Result<(), ReplayError> {
        refuse_input(path, &self.inputs)?;
        if output.may_replace(path) { Ok(()) } else { Err(OverwriteError::NotOurs(path.to_owned()).into()) }
    }

    /// Locks `folder` for the job `name`, which writes `files` there. Logs and waveforms do not say who wrote them, so
    /// they are replaced only where that job has run before.
    pub(crate) fn claim(&self, folder: &Path, name: &str, files: &[PathBuf]) -> Result<FolderLock, ReplayError> {
        let (path, plan) = (folder.join(format!(".{name}.lock")), folder.join(format!("{name}.toml")));
        let has_run_here = path.exists() || has_content(&plan) && ReplayOutput::ResultingPlan.may_replace(&plan);
        for file in files {
            refuse_input(file, &self.inputs)?;
            if !has_run_here && has_content(file) {
                return Err(OverwriteError::NotOurs(file.clone()).into());
            }
        }
        let file = fs::create_dir_all(folder).and_then(|()| lock::create(&path)).map_err(ReplayError::at(folder))?;
        Ok(FolderLock { path, file })
    }
}

/// Removes an old output, so that it is not mistaken for this run's and a link in its place is not written through.
pub fn remove_stale(path: &Path) -> Result<(), ReplayError> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(ReplayError::at(path)(cause)),
        _ => Ok(()),
    }
}
