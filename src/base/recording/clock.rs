//! A periodic stretch of a clock, and the `$comment`s that stand for its edges in a recording.
//!
//! `$comment dvlens clock ID from TIME value BIT period TICKS high TICKS $end` gives the first edge that is left out,
//! and `$comment dvlens clock ID until TIME $end` the first that did not come. Each is written before any later time,
//! so a recording that is cut short anywhere is still right.

use std::fmt;

/// The first words of a recording. The number is the version of what its comments mean.
pub const RECORDING_MARK: &str = "$comment dvlens recording 1 $end";
pub const CLOCK_COMMENT: &str = "$comment dvlens clock ";
/// The recorder writes a time at least once in this many edges of a clock, so a longer gap is damage.
pub const MAX_UNWRITTEN_EDGES: u32 = 1 << 14;

/// The next edge of a clock, and how it goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub next: u64,
    pub rises: bool,
    pub high: u64,
    pub low: u64,
}

impl Stretch {
    pub fn advance(&mut self) {
        self.next = self.next.saturating_add(if self.rises { self.high } else { self.low });
        self.rises = !self.rises;
    }

    /// From the words that [`Stretch`] displays as.
    pub fn parse(words: &[&str]) -> Option<Stretch> {
        let ["from", next, "value", value @ ("0" | "1"), "period", period, "high", high] = words else { return None };
        let high = high.parse().ok()?;
        let low = period.parse::<u64>().ok()?.checked_sub(high)?;
        (high > 0 && low > 0).then_some(Stretch { next: next.parse().ok()?, rises: *value == "1", high, low })
    }
}

impl fmt::Display for Stretch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stretch { next, rises, high, low } = *self;
        write!(f, "from {next} value {} period {} high {high}", u8::from(rises), high + low)
    }
}
