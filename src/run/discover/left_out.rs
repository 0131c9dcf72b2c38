//! The files that look like logs but are not runs, each with the reason.

use std::path::PathBuf;

use super::names::FileKind;
use crate::fingerprint::headline;
use crate::run::verdict::evidence::FileEvidence;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LeftOutReason {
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

impl LeftOutReason {
    pub fn sentence(self) -> &'static str {
        match self {
            LeftOutReason::Skipped => "the framework skipped this test",
            LeftOutReason::Summary => "it is a summary of other runs",
            LeftOutReason::Console => "it is a console or job log that repeats other runs",
            LeftOutReason::Backup => "it is a backup or an earlier attempt",
            LeftOutReason::Copy => "it is a copy of all or part of another log",
            LeftOutReason::Build => "it is a build log with no simulation in it",
            LeftOutReason::OtherTool => "it is the log of a tool that does not simulate",
            LeftOutReason::NoSimulation => "nothing in it comes from a simulation",
            LeftOutReason::ToolFolder => "it is a tool's own folder, and was not read",
        }
    }

    /// The reason for leaving out a file that holds no simulation.
    pub(in crate::run) fn of_unsimulated(file: &FileEvidence) -> LeftOutReason {
        match file.kind {
            _ if file.built => LeftOutReason::Build,
            FileKind::BuildLog => LeftOutReason::Build,
            FileKind::JobOutput | FileKind::Transcript if file.shows_simulation() || file.shows_a_problem() => {
                LeftOutReason::Console
            }
            _ => LeftOutReason::NoSimulation,
        }
    }

    pub(in crate::run) fn needs_no_reading(self) -> bool {
        matches!(self, LeftOutReason::ToolFolder | LeftOutReason::Copy)
    }
}

#[derive(Clone, Debug)]
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: LeftOutReason,
    /// The name of the test, if it was skipped.
    pub test: Option<String>,
    /// The line number and text of its first error, unless a run reports the same error.
    pub error: Option<(u64, String)>,
}

impl LeftOut {
    /// Whether the file reports a failed run, which may be a run that left no log.
    pub fn reports_a_failed_run(&self) -> bool {
        self.error.is_some() && matches!(self.reason, LeftOutReason::Summary | LeftOutReason::Console)
    }

    pub(in crate::run) fn of(file: &FileEvidence, reason: LeftOutReason) -> LeftOut {
        let error = file.any_failure().or(file.kill.as_deref()).filter(|_| reason != LeftOutReason::Copy);
        let error = error.map(|error| (error.line, headline(&error.msg).to_owned()));
        LeftOut { path: file.path.clone(), reason, test: None, error }
    }
}
