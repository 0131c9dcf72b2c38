//! Runs a compiler or a simulation with its output in a log.

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::io::{ProcessGroup, Progress, head};
use crate::replay::{ReplayError, remove_stale};

const SHOWN_LINES: usize = 6;

/// Runs `command` with all its output in `log`. Returns `None` if it runs past `limit`.
pub fn run(
    mut command: Command,
    log: &Path,
    limit: Duration,
    progress: &Progress,
    meanwhile: impl FnMut(),
) -> Result<Option<ExitStatus>, ReplayError> {
    remove_stale(log)?;
    let file = File::create(log).map_err(ReplayError::at(log))?;
    command.stdin(Stdio::null()).stderr(file.try_clone().map_err(ReplayError::at(log))?).stdout(file);
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |cause| ReplayError::Simulator(format!("{program} could not be run ({cause}); put it on PATH"));
    let running = ProcessGroup::spawn(&mut command).map_err(failed)?;
    running.wait_within(limit, progress, meanwhile)?.transpose().map_err(failed)
}

/// The first errors of a log, or else its first lines.
pub fn error_excerpt(log: &Path) -> String {
    let text = String::from_utf8_lossy(&head(log, 1 << 20).unwrap_or_default()).into_owned();
    let first_error = text.lines().position(|line| line.to_ascii_lowercase().contains("error"));
    text.lines().skip(first_error.unwrap_or(0)).take(SHOWN_LINES).collect::<Vec<_>>().join("\n")
}
