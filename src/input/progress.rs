//! How far slow work has come, and the request to drop it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Shared between a piece of work and whoever waits for it. Amounts are usually bytes.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
    has_groups: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl Progress {
    /// Programs get process groups of their own, so that all that they start can be ended. No signal from the
    /// terminal reaches those, so the caller must cancel the work on one.
    pub fn with_groups() -> Progress {
        Progress { has_groups: true, ..Progress::default() }
    }

    /// Starts a program for [`Progress::wait_for`].
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        if self.has_groups { command.process_group(0) } else { command }.spawn()
    }

    /// Announces more work.
    pub fn expect(&self, amount: u64) {
        self.total.fetch_add(amount, Relaxed);
    }

    /// Counts work as done; the error tells the worker to stop.
    pub fn advance(&self, amount: u64) -> Result<(), Cancelled> {
        self.done.fetch_add(amount, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// Waits for a program, and kills it if the work is dropped.
    pub fn wait_for(
        &self,
        child: &mut Child,
        mut meanwhile: impl FnMut(),
    ) -> Result<io::Result<ExitStatus>, Cancelled> {
        loop {
            if let Some(ended) = child.try_wait().transpose() {
                return Ok(ended);
            }
            self.check().inspect_err(|_| {
                kill_process_group(Pid::from_child(child), Signal::KILL).ok();
                child.kill().and_then(|()| child.wait()).ok();
            })?;
            meanwhile();
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// `None` until some work has been announced.
    pub fn percent(&self) -> Option<u64> {
        (self.done.load(Relaxed) * 100).checked_div(self.total.load(Relaxed)).map(|percent| percent.min(100))
    }
}
