//! Finds the clock on whose edges the differences start.

use std::cmp::Reverse;

use super::{BAD, Comparison, Pair};
use crate::io::Progress;
use crate::wave::{PeriodicSignal, SignalId, WaveError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MainClock {
    /// The clock's signal in the bad run.
    pub signal: SignalId,
    /// The period, in ticks.
    pub period: u64,
}

impl Pair {
    pub(crate) fn named_clock(&self) -> Option<SignalId> {
        self.named_clock
    }

    /// The named clock, or else the likeliest signal that toggles regularly. Returns `None` if that has no period.
    pub(crate) fn main_clock(
        &self,
        comparison: &Comparison,
        progress: &Progress,
    ) -> Result<Option<MainClock>, WaveError> {
        let periodic = self.bad().periodic_signals(self.named_clock, self.scales[BAD], progress)?;
        let likeliest = periodic.into_iter().min_by_key(|&PeriodicSignal { signal, has_clock_name, rise, period }| {
            let on_edge = comparison.differences.iter().filter(|each| each.first.abs_diff(rise) % period == 0).count();
            (Reverse((has_clock_name, on_edge)), period, signal)
        });
        Ok(likeliest.map(|PeriodicSignal { signal, period, .. }| MainClock { signal, period }))
    }
}
