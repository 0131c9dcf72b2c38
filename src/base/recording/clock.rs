//! The periodic pattern of a clock, and the `$comment`s that replace its edges in a recording.
//!
//! `$comment dvlens clock ID from TIME value BIT period TICKS high TICKS $end` gives the first omitted edge, and
//! `$comment dvlens clock ID until TIME $end` the first edge that did not come. Each is written before any later time,
//! so a truncated recording is still correct.

use std::fmt;

/// A recording starts with this. The number is the version of its comments.
pub const RECORDING_MARK: &str = "$comment dvlens recording 1 $end";
pub const CLOCK_COMMENT: &str = "$comment dvlens clock ";
/// The recorder writes a time at least once in this many edges of a clock, so a longer gap is damage.
pub const MAX_UNWRITTEN_EDGES: u32 = 1 << 14;

/// The next edge of a clock, and how long the clock stays high and low.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockPattern {
    pub next: u64,
    pub rises: bool,
    pub high: u64,
    pub low: u64,
}

impl ClockPattern {
    pub fn advance(&mut self) {
        self.next = self.next.saturating_add(if self.rises { self.high } else { self.low });
        self.rises = !self.rises;
    }

    /// Reads the words that `Display` writes.
    pub fn parse(words: &[&str]) -> Option<ClockPattern> {
        let ["from", next, "value", value @ ("0" | "1"), "period", period, "high", high] = words else { return None };
        let high = high.parse().ok()?;
        let low = period.parse::<u64>().ok()?.checked_sub(high)?;
        (high > 0 && low > 0).then_some(ClockPattern { next: next.parse().ok()?, rises: *value == "1", high, low })
    }
}

impl fmt::Display for ClockPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ClockPattern { next, rises, high, low } = *self;
        write!(f, "from {next} value {} period {} high {high}", u8::from(rises), high + low)
    }
}
