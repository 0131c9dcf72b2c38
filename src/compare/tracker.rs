//! Tracks one signal's values in both runs, and reports which of its differences count under the policy.

use std::ops::Range;

use super::differences::TimeAndCycle;
use super::{BAD, GOOD, ResolvedPolicy, ValueMatch};
use crate::wave::{Cell, Packed};

/// A time at which a signal is compared.
#[derive(Clone, Copy, Default)]
pub struct SampleTime {
    pub time: u64,
    /// The clock's latest edge, up to and including `time`. An edge sees the values of the tick before it.
    pub edge: u64,
    pub cycle: Option<u64>,
}

impl SampleTime {
    pub fn when(self) -> TimeAndCycle {
        TimeAndCycle { time: self.time, cycle: self.cycle }
    }
}

#[derive(Clone, Default)]
pub struct DifferenceTracker {
    phase: TrackerPhase,
    /// Where the latest difference starts, and the values there.
    pub start: SampleTime,
    cells: [Cell; 2],
    spill: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TrackerPhase {
    #[default]
    Agrees,
    /// The values differ, but no edge has sampled them yet. The start moves with them, so that sampled values are
    /// reported.
    Unseen,
    Seen,
}

impl DifferenceTracker {
    #[inline]
    pub fn phase(&self) -> TrackerPhase {
        self.phase
    }

    pub fn start_values(&self) -> [Packed<'_>; 2] {
        self.cells.map(|cell| cell.view(&self.spill))
    }

    /// Takes the values from `now` on, and returns a difference that counts if one ends here.
    #[inline]
    pub fn note(
        &mut self,
        terms: &ResolvedPolicy,
        now: SampleTime,
        value_match: ValueMatch,
        values: [Packed; 2],
    ) -> Option<Range<u64>> {
        self.catch_up(now);
        match (value_match, self.phase) {
            (ValueMatch::Same, phase) => {
                self.phase = TrackerPhase::Agrees;
                let span = self.start.time..now.time;
                return (phase == TrackerPhase::Seen && span.end - span.start >= terms.tolerance).then_some(span);
            }
            (ValueMatch::Differs, TrackerPhase::Unseen) if values == self.start_values() => {}
            (ValueMatch::Differs, TrackerPhase::Agrees | TrackerPhase::Unseen) => {
                self.spill.clear();
                self.cells = [values[GOOD].store(&mut self.spill), values[BAD].store(&mut self.spill)];
                self.start = now;
                self.phase = if terms.sampling.is_some() { TrackerPhase::Unseen } else { TrackerPhase::Seen };
            }
            // A clock edge samples nothing while dumping is off.
            (_, TrackerPhase::Unseen) => self.phase = TrackerPhase::Agrees,
            _ => {}
        }
        None
    }

    /// Returns the difference that is open when the comparison ends. Its length is unknown, so no tolerance applies.
    pub fn finish(&mut self, end: SampleTime) -> Option<Range<u64>> {
        self.catch_up(end);
        (self.phase == TrackerPhase::Seen).then_some(self.start.time..end.time)
    }

    #[inline]
    fn catch_up(&mut self, now: SampleTime) {
        if self.phase == TrackerPhase::Unseen && now.edge > self.start.time {
            self.phase = TrackerPhase::Seen;
        }
    }
}
