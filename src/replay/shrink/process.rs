//! Runs a program in a process group of its own, so that nothing that it starts outlives it.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::input::Progress;
use crate::replay::ReplayError;
use crate::replay::simulation::redirect;

/// A launcher needs a moment to take its job off the farm.
const GRACE: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

struct Group(Child);

/// `None` if it ran out of time.
pub fn run(
    mut command: Command,
    log: &Path,
    limit: Duration,
    progress: &Progress,
) -> Result<Option<ExitStatus>, ReplayError> {
    let failed = &redirect(&mut command, log)?;
    let (mut group, start) = (Group(command.process_group(0).spawn().map_err(failed)?), Instant::now());
    while start.elapsed() < limit {
        if let Some(status) = group.0.try_wait().map_err(failed)? {
            return Ok(Some(status));
        }
        progress.check()?;
        pause(start);
    }
    Ok(None)
}

/// Most trials take milliseconds, and a few take minutes.
fn pause(start: Instant) {
    std::thread::sleep((start.elapsed() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
}

impl Drop for Group {
    fn drop(&mut self) {
        let (group, start) = (Pid::from_child(&self.0), Instant::now());
        kill_process_group(group, Signal::TERM).ok();
        while self.0.try_wait().is_ok() && test_kill_process_group(group).is_ok() {
            if start.elapsed() > GRACE {
                kill_process_group(group, Signal::KILL).ok();
                break;
            }
            pause(start);
        }
        self.0.wait().ok();
    }
}
