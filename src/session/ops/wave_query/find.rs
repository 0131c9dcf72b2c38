//! Finds the times at which a condition holds.

use std::ops::{ControlFlow, RangeInclusive};

use schemars::JsonSchema;
use serde::Serialize;

use super::condition::{Condition, Purpose};
use super::probes::{Probe, Prober};
use crate::base::vector::Bit;
use crate::compare::Edge;
use crate::io::Progress;
use crate::session::SessionError;
use crate::wave::Value;

/// A time during which the expression is true.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct MatchedInterval {
    /// When it becomes true. With `--clock`, the first edge at which it is.
    pub from: u64,
    /// When it stops being true, or the search ends. With `--clock`, the first edge at which it is not.
    pub to: u64,
}

#[derive(Default)]
pub struct Found {
    pub matches: Vec<MatchedInterval>,
    /// The times at which it needs a value that is missing.
    pub undecided: Vec<MatchedInterval>,
}

#[derive(Default)]
struct Intervals {
    ended: Vec<MatchedInterval>,
    since: Option<u64>,
}

impl Intervals {
    fn note(&mut self, time: u64, is_within: bool) {
        if is_within {
            self.since.get_or_insert(time);
        } else if let Some(from) = self.since.take().filter(|&from| from < time) {
            self.ended.push(MatchedInterval { from, to: time });
        }
    }

    fn up_to(mut self, last: u64) -> Vec<MatchedInterval> {
        self.ended.extend(self.since.map(|from| MatchedInterval { from, to: last }));
        self.ended
    }
}

/// With a `clock`, the condition is sampled just before each of its rising edges. `window` lies within the waveform.
pub fn find(
    prober: &mut Prober,
    condition: &Condition,
    clock: Option<&Probe>,
    window: RangeInclusive<u64>,
    progress: &Progress,
) -> Result<Found, SessionError> {
    let (first, last) = (*window.start(), *window.end());
    let (mut matches, mut undecided) = (Intervals::default(), Intervals::default());
    let mut note = |time: u64, holds: Option<bool>| {
        matches.note(time, holds == Some(true));
        undecided.note(time, holds.is_none());
    };
    let probes: Vec<_> = condition.operands.iter().chain(clock).collect();
    // The values before this step, and whether they satisfy the condition, once that was needed.
    let (mut before, mut held) = (vec![Value::NotRecorded; probes.len()], None);
    let operands = ..condition.operands.len();
    if clock.is_none() {
        note(first, condition.holds(&before).map_err(|unknown| Purpose::Find.unevaluated(&unknown))?);
    }
    let mut problem = None;
    let step = |time: u64, values: &[Value]| {
        let has_changed = before[operands] != values[operands];
        let sampled = match clock {
            None => has_changed.then(|| condition.holds(values)),
            Some(_) if time >= first && Edge::Rising.is_between(level(before.last()), level(values.last())) => {
                Some(held.get_or_insert_with(|| condition.holds(&before)).clone())
            }
            Some(_) => None,
        };
        if has_changed {
            held = None;
        }
        before.clone_from_slice(values);
        match sampled {
            Some(Ok(holds)) => note(time.max(first), holds),
            Some(Err(unknown)) => problem = Some(unknown),
            None => {}
        }
        if problem.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    prober.follow(&probes, first.saturating_sub(1)..=last, progress, step)?;
    if let Some(unknown) = problem {
        return Err(Purpose::Find.unevaluated(&unknown));
    }
    Ok(Found { matches: matches.up_to(last), undecided: undecided.up_to(last) })
}

fn level(clock: Option<&Value>) -> Option<bool> {
    let bit = Bit::of_digit(clock?.bit_string()?.bytes().next_back()?);
    bit.is_known().then_some(bit == Bit::One)
}
