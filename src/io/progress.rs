//! Reports the progress of slow work, and cancels it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Shared between a worker and the code that waits for it. Amounts are usually bytes.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl Progress {
    /// Adds to the total amount of work.
    pub fn expect(&self, amount: u64) {
        self.total.fetch_add(amount, Relaxed);
    }

    /// Counts work as done. An error tells the worker to stop.
    pub fn advance(&self, amount: u64) -> Result<(), Cancelled> {
        self.done.fetch_add(amount, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// `None` while the total is zero.
    pub fn percent(&self) -> Option<u64> {
        (self.done.load(Relaxed) * 100).checked_div(self.total.load(Relaxed)).map(|percent| percent.min(100))
    }
}
