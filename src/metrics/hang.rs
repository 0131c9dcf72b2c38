//! Detects completions that stop while work is pending. Curves are recognised by their behaviour, not by their names.

use rustc_hash::FxHashMap;

use super::Series;
use super::baseline::PassingCurve;
use super::min_max::{extremes, median, present};
use super::series::SeriesKind;
use crate::base::time::Time;

/// A silence is not chance if this many completions were due during it, at the run's own rate.
const MISSED: f64 = 6.0;
/// Passing runs are still completing if they have this many completions left, which is more than a few stragglers.
const STILL_TO_COME: f64 = 10.0;
/// Without passing runs, a silence this large a share of the run is longer than a normal drain at its end.
const LONG_SILENCE: f64 = 0.2;

pub struct CompletionStop {
    pub counter: usize,
    /// The counter's last sample with a completion.
    pub time: Time,
    /// The gauge that shows work pending, which makes the stop a hang.
    pub queue: Option<usize>,
}

pub fn last_completion(counter: &Series) -> Option<usize> {
    counter.values().iter().rposition(|&rate| rate > 0.0)
}

/// Finds a counter that stops too early, preferring one with a stuck queue and then the busiest. `passing` is parallel
/// to `series`.
pub fn find(series: &[Series], passing: &[Vec<PassingCurve>]) -> Option<CompletionStop> {
    let of_kind = |kind| (0..series.len()).filter(move |&at| series[at].kind == kind);
    // In a hang thousands of counters stop together, so the search through the gauges is cached by time.
    let mut stuck_since = FxHashMap::default();
    let stops = of_kind(SeriesKind::Counter).filter_map(|counter| {
        let (time, total) = early_stop(&series[counter], &passing[counter])?;
        let queue = *stuck_since.entry(time).or_insert_with(|| {
            let queues =
                of_kind(SeriesKind::Gauge).filter_map(|at| Some((at, backlog(&series[at], time, &passing[at])?)));
            queues.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(at, _)| at)
        });
        // With nothing pending and nothing to compare, a counter that stops has simply finished.
        (queue.is_some() || !passing[counter].is_empty()).then_some((CompletionStop { counter, time, queue }, total))
    });
    stops.max_by_key(|(stop, total)| (stop.queue.is_some(), *total as u64)).map(|(stop, _)| stop)
}

/// When the counter stopped, and its total, if it stopped too early.
fn early_stop(counter: &Series, runs: &[PassingCurve]) -> Option<(Time, f64)> {
    let counts = counter.recorded_values();
    let last = last_completion(counter).unwrap_or(0);
    let total: f64 = counts.iter().copied().filter_map(present).sum();
    let silent = counts[last + 1..].iter().filter(|&&count| count == 0.0).count() as f64;
    let usual = median(runs.iter().map(|run| run.values[last..].iter().copied().filter_map(present).sum()));
    let missed = match usual {
        // A counter that never counted has no rate of its own.
        Some(rates) if total == 0.0 => rates * counter.count_per_value(),
        _ => total / (last + 1) as f64 * silent,
    };
    let others_go_on = median(runs.iter().map(|run| run.count_after_stop)).is_none_or(|more| more >= STILL_TO_COME);
    (missed >= MISSED && others_go_on).then(|| (counter.times()[last], total))
}

/// How far above its idle level a gauge ends, if it is a queue that has not drained since `stop`.
fn backlog(gauge: &Series, stop: Time, runs: &[PassingCurve]) -> Option<f64> {
    let (before, after) = gauge.values().split_at(gauge.times().partition_point(|&time| time <= stop));
    let falls = |values: &[f64]| values.windows(2).any(|pair| pair[1] < pair[0]);
    let (&first, &last) = (after.first()?, after.last()?);
    // Coverage and memory use never fall either.
    let drains = falls(before)
        || median(before.iter().copied()).is_none_or(|usual| usual == 0.0)
        || runs.iter().any(|run| falls(&run.values));
    if falls(after) || !drains {
        return None;
    }
    // A passing run ends idle, which tells a full queue from a full pool of credits.
    let idle = median(runs.iter().map(|run| run.last_value)).or_else(|| {
        let is_long = after.len() as f64 >= LONG_SILENCE * gauge.times().len() as f64;
        let early = extremes(&before[..before.len().div_ceil(2)]).1;
        // A watchdog may allow only one more sample. The rise into that sample counts if the gauge was already rising.
        let piles_up = before.last().is_some_and(|&at_stop| at_stop > early && last - at_stop >= MISSED);
        (last > first || piles_up || is_long).then_some(early)
    })?;
    (last > idle).then_some(last - idle)
}
