//! The cycle numbers that some testbenches print in place of times.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line::{content, split_first, uncoloured};
use super::scan::entry::{Entry, each_entry};
use super::time_unit::{HEAD_BYTES, TAIL_BYTES};
use crate::base::time::{Stamp, Time};
use crate::io::{InputError, Source};

/// This many entries with a time or a cycle are enough to show which of the two a log gives.
const ENOUGH_ENTRIES: usize = 100;
/// After these words a cycle is a length, a limit or a setting.
const NOT_AN_INSTANT: [&str; 9] = ["duty", "per", "delta", "max", "min", "every", "each", "timeout", "bus"];

/// `cycle=7949`, `cycle 7949`, `Cycle #7,949`, `[cyc 7949]` or `cycle_count: 7949`.
static CYCLE: LazyLock<Regex> =
    LazyLock::new(|| super::pattern(r"(?i)\bcyc(?:le)?(?:_?(?:count|cnt|num|no))?[ \t]*[=:]?[ \t]*#?[ \t]*\d"));

/// The first cycle that `line` names.
pub fn cycle_in(line: &[u8]) -> Option<u64> {
    CYCLE.find_iter(line).find_map(|found| {
        let (before, (number, after)) = (&line[..found.start()], leading_number(&line[found.end() - 1..])?);
        let word_before = before.trim_ascii_end().rsplit(|byte| !byte.is_ascii_alphabetic()).next()?;
        // A plusarg or an option is a setting, and a name with a dot before it is a signal.
        let is_setting = matches!(before.last(), Some(b'+' | b'-' | b'.'))
            || NOT_AN_INSTANT.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(word_before));
        let goes_on = matches!(after, [b'.', b'0'..=b'9', ..] | [b'%' | b'\'' | b'_', ..])
            || after.first().is_some_and(u8::is_ascii_alphabetic)
            || matches!(Stamp::parse_prefix(&line[found.end() - 1..]), Some((Stamp::Absolute(_), _)));
        // Wishbone has a signal of this name.
        let is_bus_signal = number <= 1 && matches!(found.as_bytes()[3], b'=' | b':' | b' ') && !before.ends_with(b"[");
        (!is_setting && !goes_on && !is_bus_signal).then_some(number)
    })
}

/// Digits, which may be grouped in thousands, and what follows them.
fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = digits(text);
    let may_be_grouped = end <= 3;
    while may_be_grouped && text.get(end) == Some(&b',') && digits(&text[end + 1..]) == 3 {
        end += 4;
    }
    let add = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
    Some((text[..end].iter().filter(|byte| byte.is_ascii_digit()).try_fold(0, add)?, &text[end..]))
}

impl Entry<'_> {
    /// The cycle that its first line names.
    pub fn cycle(&self) -> Option<u64> {
        cycle_in(content(split_first(self.raw).0))
    }
}

/// What the first entries of a log say about when they were printed.
#[derive(Default)]
pub struct CycleTally {
    /// How many have a time.
    pub timed: usize,
    /// The cycles of those that have no time.
    cycles: Vec<u64>,
    has_time_before_cycle: bool,
}

impl CycleTally {
    pub fn of(source: &Source) -> Result<CycleTally, InputError> {
        let (mut bytes, mut scratch, mut tally) = (Vec::new(), Vec::new(), CycleTally::default());
        tally.add(uncoloured(source.slice(0, HEAD_BYTES, &mut bytes)?, &mut scratch));
        if source.len() > HEAD_BYTES as u64 {
            let tail = source.slice(source.len() - TAIL_BYTES as u64, TAIL_BYTES, &mut bytes)?;
            tally.add(uncoloured(tail, &mut scratch));
        }
        Ok(tally)
    }

    pub fn cycle_count(&self) -> usize {
        self.cycles.len()
    }

    /// Whether the cycles stand for times. A message may also count the cycles of a burst, so they must mostly rise, and
    /// only the closing lines may have times.
    pub fn gives_cycles(&self) -> bool {
        let falls = self.cycles.windows(2).filter(|pair| pair[1] < pair[0]).count();
        !self.cycles.is_empty() && !self.has_time_before_cycle && falls * 10 <= self.cycles.len()
    }

    fn add(&mut self, uncoloured: &[u8]) {
        let mut seen = 0;
        each_entry(uncoloured, |entry| {
            match entry.stamp() {
                // Zero is zero in any unit, and a start-up message has it in any log.
                Some(Stamp::Bare(0) | Stamp::Absolute(Time(0))) => {}
                Some(_) => (self.timed, seen) = (self.timed + 1, seen + 1),
                None if let Some(cycle) = entry.cycle() => {
                    self.cycles.push(cycle);
                    self.has_time_before_cycle |= self.timed > 0;
                    seen += 1;
                }
                None => {}
            }
            seen < ENOUGH_ENTRIES
        });
    }
}
