//! Passing runs laid over one curve's samples: their band, and where the curve leaves them.

use super::Series;
use super::cusum::{self, Change, Scale};
use super::hang::last_completion;
use super::levels::{Levels, present};
use super::series::Kind;
use crate::base::time::Time;

/// Deviations are pooled over neighbouring samples until about this many on each side go into one.
const POOLED: usize = 30;
/// The least sums that count: about four samples far out, and two.
const SURE: f64 = 12.0;
const LIKELY: f64 = 5.0;

/// One passing run, as far as it bears on one curve.
pub struct Passing {
    /// Its value at each of the curve's samples, in the curve's unit; NaN for a gap, and past its end.
    pub values: Vec<f64>,
    /// For a counter, how much more it counts once the curve has stopped.
    pub count_after_stop: f64,
    pub last_value: f64,
}

impl Passing {
    /// The two need not be sampled alike.
    pub fn beside(own: &Series, other: &Series) -> Passing {
        let last_value = other.values().last().copied().unwrap_or(f64::NAN);
        if own.kind != Kind::Counter {
            return Passing {
                values: own.times().iter().map(|&time| nearest(other, time)).collect(),
                count_after_stop: 0.0,
                last_value,
            };
        }
        let tally = Tally::of(other);
        let rate = |at| {
            let interval = own.interval(at);
            own.rate(at, tally.until(interval.end) - tally.until(interval.start))
        };
        let stop = last_completion(own).map_or(Time::ZERO, |at| own.times()[at]);
        let count_after_stop = present(tally.sums[other.times().len()] - tally.until(stop)).unwrap_or(0.0);
        Passing { values: (0..own.times().len()).map(rate).collect(), count_after_stop, last_value }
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
struct Tally<'a> {
    series: &'a Series,
    /// Before each sample, and after the last.
    sums: Vec<f64>,
}

impl Tally<'_> {
    fn of(series: &Series) -> Tally<'_> {
        Tally {
            series,
            sums: running_sums(series.recorded_values().iter().map(|&count| present(count).unwrap_or(0.0))),
        }
    }

    /// NaN past the last sample.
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
pub fn band(samples: usize, runs: &[Passing]) -> [Levels; 2] {
    [f64::min, f64::max].map(|pick| {
        Levels::new((0..samples).map(|at| runs.iter().map(|run| run.values[at]).fold(f64::NAN, pick)).collect())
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

/// Scores `values` against `runs` others.
fn scores(values: &[f64], others: &[Moments], runs: usize, scale: &Scale) -> Vec<f64> {
    // The mean's own step counts as one more deviation, which is all there is with one run or with identical ones.
    let spread = running_sums(others.iter().enumerate().map(|(at, here)| {
        let step = here.mean() - others[at.saturating_sub(1)].mean();
        present(here.squares - here.sum * here.mean()).unwrap_or(0.0) + present(step * step / 2.0).unwrap_or(0.0)
    }));
    let counts = running_sums(others.iter().map(|here| here.count));
    let variance = |start: usize, end: usize| (spread[end] - spread[start]) / (counts[end] - counts[start]);
    let (reach, least) = (POOLED.div_ceil(runs), variance(0, others.len()) / 16.0);
    let score = |(at, (&value, here)): (usize, (&f64, &Moments))| {
        // The few runs that last longest do not speak for the rest.
        if here.count * 4.0 < runs as f64 {
            return f64::NAN;
        }
        let nearby = variance(at.saturating_sub(reach), others.len().min(at + reach + 1));
        scale.score(value, here.mean(), nearby.max(least) * (1.0 + 1.0 / here.count))
    };
    values.iter().zip(others).enumerate().map(score).collect()
}

pub enum Departure {
    Sure(Change),
    /// Too brief to accuse a run by itself, as when latency climbs just before there is nothing left to measure.
    Likely(Change),
}

/// Healthy runs stray too, so the curve must stray much further than any passing run does from the others. The fewer
/// they are, the wider that margin.
pub fn departure(series: &Series, runs: &[Passing]) -> Option<Departure> {
    let scale = Scale::of(series);
    let scaled = |values: &[f64]| values.iter().map(|&value| scale.apply(value)).collect::<Vec<_>>();
    let with = |moments: &[Moments], values: &[f64], weight| {
        moments.iter().zip(values).map(|(here, &value)| here.with(value, weight)).collect::<Vec<_>>()
    };
    let none = vec![Moments::default(); series.times().len()];
    let all = runs.iter().fold(none, |moments, run| with(&moments, &scaled(&run.values), 1.0));
    let scarcity = 1.0 / runs.len() as f64;
    let allowance = 0.75 + scarcity;
    let strayed = runs.iter().filter(|_| runs.len() > 1).map(|run| {
        let values = scaled(&run.values);
        cusum::highest_sum(&scores(&values, &with(&all, &values, -1.0), runs.len() - 1, &scale), allowance)
    });
    let (strayed, own) = (strayed.fold(0.0, f64::max), scores(&scaled(series.values()), &all, runs.len(), &scale));
    let sure = (strayed * (2.0 + 2.0 * scarcity)).max(SURE * (1.0 + scarcity));
    let likely = || cusum::final_change(&own, allowance, strayed.max(LIKELY)).map(Departure::Likely);
    cusum::first_change(&own, allowance, sure).map(Departure::Sure).or_else(likely)
}
