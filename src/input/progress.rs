//! How far slow work has come, and the request to drop it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

/// A launcher needs a moment to take its job off the farm.
const GRACE: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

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

    /// Waits for a program, and ends it if the work is dropped. If it leads a process group, none of that is left.
    pub fn wait_for(&self, child: &mut Child, meanwhile: impl FnMut()) -> Result<io::Result<ExitStatus>, Cancelled> {
        self.wait_within(child, Duration::MAX, meanwhile)?.ok_or(Cancelled)
    }

    /// As [`Progress::wait_for`], and `None` if it had to be ended at `limit`.
    pub fn wait_within(
        &self,
        child: &mut Child,
        limit: Duration,
        mut meanwhile: impl FnMut(),
    ) -> Result<Option<io::Result<ExitStatus>>, Cancelled> {
        let (start, mut ended) = (Instant::now(), None);
        while ended.is_none() && start.elapsed() < limit && self.check().is_ok() {
            meanwhile();
            pause(start);
            ended = child.try_wait().transpose();
        }
        end(child);
        self.check().map(|()| ended)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// `None` until some work has been announced.
    pub fn percent(&self) -> Option<u64> {
        (self.done.load(Relaxed) * 100).checked_div(self.total.load(Relaxed)).map(|percent| percent.min(100))
    }
}

/// Most programs take milliseconds, and a few take minutes.
fn pause(start: Instant) {
    std::thread::sleep((start.elapsed() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
}

fn end(child: &mut Child) {
    let (group, start) = (Pid::from_child(child), Instant::now());
    kill_process_group(group, Signal::TERM).ok();
    while child.try_wait().is_ok() && test_kill_process_group(group).is_ok() {
        if start.elapsed() > GRACE {
            kill_process_group(group, Signal::KILL).ok();
            break;
        }
        pause(start);
    }
    child.kill().and_then(|()| child.wait()).ok();
}
