//! Finds the clock on whose edges the differences start.

use std::cmp::Reverse;

use super::{BAD, Comparison, ExcerptRange, Pair};
use crate::io::Progress;
use crate::wave::{CANDIDATE_CHANGES, CLOCK_CANDIDATES, SignalId, WaveError, is_clock_name, regular_period};

/// Only the start of the bad run is read.
const REACH: ExcerptRange =
    ExcerptRange { start: 0, witnesses: 0, anchor: 0, end: u64::MAX, changes: CANDIDATE_CHANGES };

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
        let has_name = |signal: &SignalId| is_clock_name(self.bad().hierarchy().leaf(*signal));
        let signals =
            self.named_clock.map_or_else(|| self.bad().clock_candidates(CLOCK_CANDIDATES), |named| vec![named]);
        let (traces, _) = self.bounded_traces(BAD, &signals, 0..0, REACH, progress)?;
        let regular = signals.into_iter().zip(&traces).filter_map(|(signal, trace)| {
            let (rise, period) = regular_period(trace)?;
            let on_edge = comparison.differences.iter().filter(|each| each.first.abs_diff(rise) % period == 0).count();
            Some((Reverse((has_name(&signal), on_edge)), period, signal))
        });
        Ok(regular.min().map(|(_, period, signal)| MainClock { signal, period }))
    }
}
