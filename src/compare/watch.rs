//! Tracks one signal's values in both runs, and reports which of its differences count under the policy.

use std::ops::Range;

use super::differences::Mark;
use super::{BAD, GOOD, Terms, Verdict};
use crate::wave::{Cell, Packed};

/// A time at which a signal is compared.
#[derive(Clone, Copy, Default)]
pub struct Instant {
    pub time: u64,
    /// The clock's latest edge, up to and including `time`. An edge sees the values of the tick before it.
    pub edge: u64,
    pub cycle: Option<u64>,
}

impl Instant {
    pub fn mark(self) -> Mark {
        Mark { time: self.time, cycle: self.cycle }
    }
}

#[derive(Clone, Default)]
pub struct Watch {
    phase: Phase,
    /// Where the latest difference starts, and the values there.
    pub start: Instant,
    cells: [Cell; 2],
    spill: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Agrees,
    /// The values differ, but no edge has sampled them yet. The start moves with them, so that sampled values are
    /// reported.
    Unseen,
    Seen,
}

impl Watch {
    #[inline]
    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn start_values(&self) -> [Packed<'_>; 2] {
        self.cells.map(|cell| cell.view(&self.spill))
    }

    /// Takes the values from `now` on, and returns a difference that counts if one ends here.
    #[inline]
    pub fn note(&mut self, terms: &Terms, now: Instant, verdict: Verdict, values: [Packed; 2]) -> Option<Range<u64>> {
        self.catch_up(now);
        match (verdict, self.phase) {
            (Verdict::Same, phase) => {
                self.phase = Phase::Agrees;
                let span = self.start.time..now.time;
                return (phase == Phase::Seen && span.end - span.start >= terms.tolerance).then_some(span);
            }
            (Verdict::Differs, Phase::Unseen) if values == self.start_values() => {}
            (Verdict::Differs, Phase::Agrees | Phase::Unseen) => {
                self.spill.clear();
                self.cells = [values[GOOD].store(&mut self.spill), values[BAD].store(&mut self.spill)];
                self.start = now;
                self.phase = if terms.sampling.is_some() { Phase::Unseen } else { Phase::Seen };
            }
            // A clock edge samples nothing while dumping is off.
            (_, Phase::Unseen) => self.phase = Phase::Agrees,
            _ => {}
        }
        None
    }

    /// Returns the difference that is open when the comparison ends. Its length is unknown, so no tolerance applies.
    pub fn finish(&mut self, end: Instant) -> Option<Range<u64>> {
        self.catch_up(end);
        (self.phase == Phase::Seen).then_some(self.start.time..end.time)
    }

    #[inline]
    fn catch_up(&mut self, now: Instant) {
        if self.phase == Phase::Unseen && now.edge > self.start.time {
            self.phase = Phase::Seen;
        }
    }
}
