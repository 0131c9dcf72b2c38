//! The files that look like logs but are not runs, each with the reason.

use std::path::PathBuf;

use super::names::FileKind;
use crate::fingerprint::headline;
use crate::run::verdict::evidence::FileEvidence;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Skipped,
    Summary,
    Console,
    Backup,
    Copy,
    Build,
    OtherTool,
    NoSimulation,
    ToolFolder,
}

impl Reason {
    pub fn sentence(self) -> &'static str {
        match self {
            Reason::Skipped => "the framework skipped this test",
            Reason::Summary => "it is a summary of other runs",
            Reason::Console => "it is a console or job log that repeats other runs",
            Reason::Backup => "it is a backup or an earlier attempt",
            Reason::Copy => "it is a copy of all or part of another log",
            Reason::Build => "it is a build log with no simulation in it",
            Reason::OtherTool => "it is the log of a tool that does not simulate",
            Reason::NoSimulation => "nothing in it comes from a simulation",
            Reason::ToolFolder => "it is a tool's own folder, and was not read",
        }
    }

    /// The reason for leaving out a file that holds no simulation.
    pub(in crate::run) fn of_unsimulated(file: &FileEvidence) -> Reason {
        match file.kind {
            _ if file.built => Reason::Build,
            FileKind::BuildLog => Reason::Build,
            FileKind::JobOutput | FileKind::Transcript if file.shows_simulation() || file.shows_a_problem() => {
                Reason::Console
            }
            _ => Reason::NoSimulation,
        }
    }

    pub(in crate::run) fn needs_no_reading(self) -> bool {
        matches!(self, Reason::ToolFolder | Reason::Copy)
    }
}

#[derive(Clone, Debug)]
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: Reason,
    /// The name of the test, if it was skipped.
    pub test: Option<String>,
    /// The line number and text of its first error, unless a run reports the same error.
    pub error: Option<(u64, String)>,
}

impl LeftOut {
    /// Whether the file reports a failed run, which may be a run that left no log.
    pub fn reports_a_failed_run(&self) -> bool {
        self.error.is_some() && matches!(self.reason, Reason::Summary | Reason::Console)
    }

    pub(in crate::run) fn of(file: &FileEvidence, reason: Reason) -> LeftOut {
        let error = file.any_failure().or(file.kill.as_deref()).filter(|_| reason != Reason::Copy);
        let error = error.map(|error| (error.line, headline(&error.msg).to_owned()));
        LeftOut { path: file.path.clone(), reason, test: None, error }
    }
}
