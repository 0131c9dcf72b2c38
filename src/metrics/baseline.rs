//! Compares a curve with the same curve in passing runs: their band, and where the curve leaves it.

use super::Series;
use super::cusum::{self, ChangeIndex, NoiseScale};
use super::hang::last_completion;
use super::min_max::{MinMaxTree, present};
use super::series::SeriesKind;
use crate::base::time::Time;

/// The variance is pooled over neighbouring samples, until it has about this many values on each side.
const POOLED: usize = 30;
/// The minimum sums for a sure and for a likely departure: about four extreme samples, and about two.
const SURE: f64 = 12.0;
const LIKELY: f64 = 5.0;

/// One passing run's curve, resampled at the times of the curve under test.
pub struct PassingCurve {
    /// Its value at each of those times, in the tested curve's unit. NaN marks a gap, or a time past its end.
    pub values: Vec<f64>,
    /// For a counter, how much more it counts after the tested curve has stopped.
    pub count_after_stop: f64,
    pub last_value: f64,
}

impl PassingCurve {
    /// Resamples `other` at the times of `own`.
    pub fn beside(own: &Series, other: &Series) -> PassingCurve {
        let last_value = other.values().last().copied().unwrap_or(f64::NAN);
        if own.kind != SeriesKind::Counter {
            let values = own.times().iter().map(|&time| nearest(other, time)).collect();
            return PassingCurve { values, count_after_stop: 0.0, last_value };
        }
        let total = RunningTotal::of(other);
        let rate = |at| {
            let interval = own.interval(at);
            own.rate(at, total.until(interval.end) - total.until(interval.start))
        };
        let stop = last_completion(own).map_or(Time::ZERO, |at| own.times()[at]);
        let count_after_stop = present(total.sums[other.times().len()] - total.until(stop)).unwrap_or(0.0);
        PassingCurve { values: (0..own.times().len()).map(rate).collect(), count_after_stop, last_value }
    }
}

fn nearest(series: &Series, time: Time) -> f64 {
    let times = series.times();
    let after = times.partition_point(|&sampled| sampled < time);
    let around = after.saturating_sub(1)..times.len().min(after + 1);
    let at = around.min_by_key(|&at| times[at].0.abs_diff(time.0));
    at.filter(|&at| times[at].0.abs_diff(time.0) <= series.step.0 / 2).map_or(f64::NAN, |at| series.values()[at])
}

/// A counter's running total.
struct RunningTotal<'a> {
    series: &'a Series,
    /// The total before each sample, and after the last.
    sums: Vec<f64>,
}

impl RunningTotal<'_> {
    fn of(series: &Series) -> RunningTotal<'_> {
        let counts = series.recorded_values().iter().map(|&count| present(count).unwrap_or(0.0));
        RunningTotal { series, sums: running_sums(counts) }
    }

    /// The total up to `time`, or NaN past the last sample.
    fn until(&self, time: Time) -> f64 {
        let at = self.series.times().partition_point(|&sampled| sampled < time);
        let Some(after) = self.sums.get(at + 1) else { return f64::NAN };
        let interval = self.series.interval(at);
        let to_come = (interval.end.0 - time.0) as f64 / (interval.end.0 - interval.start.0).max(1) as f64;
        after - (after - self.sums[at]) * to_come.min(1.0)
    }
}

pub fn running_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sum = 0.0;
    let sums = values.map(|value| {
        sum += value;
        sum
    });
    [0.0].into_iter().chain(sums).collect()
}

/// The lowest and the highest run at each of `samples`.
pub fn band(samples: usize, runs: &[PassingCurve]) -> [MinMaxTree; 2] {
    [f64::min, f64::max].map(|pick| {
        MinMaxTree::new((0..samples).map(|at| runs.iter().map(|run| run.values[at]).fold(f64::NAN, pick)).collect())
    })
}

/// The passing runs' values at one sample.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    /// A weight of -1 takes the value out again.
    fn with(self, value: f64, weight: f64) -> Moments {
        let Moments { count, sum, squares } = self;
        present(value).map_or(self, |value| Moments {
            count: count + weight,
            sum: sum + weight * value,
            squares: squares + weight * value * value,
        })
    }

    fn mean(self) -> f64 {
        if self.count > 0.0 { self.sum / self.count } else { f64::NAN }
    }
}

/// Scores `values` against the moments of `runs` other runs.
fn scores(values: &[f64], others: &[Moments], runs: usize, scale: &NoiseScale) -> Vec<f64> {
    // The step of the mean counts as one more deviation. With one run, or identical runs, it is the only one.
    let spread = running_sums(others.iter().enumerate().map(|(at, here)| {
        let step = here.mean() - others[at.saturating_sub(1)].mean();
        present(here.squares - here.sum * here.mean()).unwrap_or(0.0) + present(step * step / 2.0).unwrap_or(0.0)
    }));
    let counts = running_sums(others.iter().map(|here| here.count));
    let variance = |start: usize, end: usize| (spread[end] - spread[start]) / (counts[end] - counts[start]);
    let (half_window, min_variance) = (POOLED.div_ceil(runs), variance(0, others.len()) / 16.0);
    let score = |(at, (&value, here)): (usize, (&f64, &Moments))| {
        // The few runs that last longest are not representative.
        if here.count * 4.0 < runs as f64 {
            return f64::NAN;
        }
        let nearby = variance(at.saturating_sub(half_window), others.len().min(at + half_window + 1));
        scale.score(value, here.mean(), nearby.max(min_variance) * (1.0 + 1.0 / here.count))
    };
    values.iter().zip(others).enumerate().map(score).collect()
}

pub enum BandDeparture {
    Sure(ChangeIndex),
    /// Too brief to count on its own, as when latency climbs just before the samples stop.
    Likely(ChangeIndex),
}

/// Passing runs deviate too, so the curve must deviate much further than any of them does from the others. The fewer
/// passing runs there are, the wider that margin is.
pub fn departure(series: &Series, runs: &[PassingCurve]) -> Option<BandDeparture> {
    let scale = NoiseScale::of(series);
    let scaled = |values: &[f64]| values.iter().map(|&value| scale.apply(value)).collect::<Vec<_>>();
    let with = |moments: &[Moments], values: &[f64], weight| {
        moments.iter().zip(values).map(|(here, &value)| here.with(value, weight)).collect::<Vec<_>>()
    };
    let none = vec![Moments::default(); series.times().len()];
    let all = runs.iter().fold(none, |moments, run| with(&moments, &scaled(&run.values), 1.0));
    let scarcity = 1.0 / runs.len() as f64;
    let allowance = 0.75 + scarcity;
    let worst_passing = runs.iter().filter(|_| runs.len() > 1).map(|run| {
        let values = scaled(&run.values);
        cusum::highest_sum(&scores(&values, &with(&all, &values, -1.0), runs.len() - 1, &scale), allowance)
    });
    let (worst_passing, own) =
        (worst_passing.fold(0.0, f64::max), scores(&scaled(series.values()), &all, runs.len(), &scale));
    let sure = (worst_passing * (2.0 + 2.0 * scarcity)).max(SURE * (1.0 + scarcity));
    let likely = || cusum::final_change(&own, allowance, worst_passing.max(LIKELY)).map(BandDeparture::Likely);
    cusum::first_change(&own, allowance, sure).map(BandDeparture::Sure).or_else(likely)
}
