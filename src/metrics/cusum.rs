//! Cumulative-sum (CUSUM) tests, which tell a lasting change from a deviation of a sample or two.
//!
//! They work on scores: how many standard deviations each sample lies from what was expected, with NaN for a gap.

use std::ops::Range;

use super::min_max::present;
use super::{Series, Slope};

/// Scores are clipped to this, so that one outlier cannot decide a test.
const CLIP: f64 = 4.0;
/// The onset is the latest sample whose log-likelihood is within this margin of the best. That keeps a curve that only
/// drifts from ranking ahead of the one that broke.
const ONSET_MARGIN: f64 = 3.0;

/// For the test against a curve's own history: the samples needed, the deviation allowed per sample, and the sum that
/// marks a change point.
const MIN_HISTORY: usize = 8;
const HISTORY_ALLOWANCE: f64 = 1.5;
const HISTORY_THRESHOLD: f64 = 8.0;

/// The index of the sample at which a change begins, and its direction.
pub type ChangeIndex = (usize, Slope);

/// A square-root scale, on which a busy period is about as noisy as a quiet one.
pub struct NoiseScale {
    factor: f64,
    /// Integer metrics can move by a whole step, even if they were constant in the runs seen so far.
    min_deviation: f64,
}

impl NoiseScale {
    pub fn of(series: &Series) -> NoiseScale {
        let is_whole = series.recorded_values().iter().all(|&value| value.is_nan() || value == value as i64 as f64);
        NoiseScale { factor: series.count_per_value(), min_deviation: if is_whole { 0.3 } else { 1e-9 } }
    }

    pub fn apply(&self, value: f64) -> f64 {
        (value * self.factor).abs().sqrt().copysign(value)
    }

    /// A difference below 5% is never significant, however steady the curve. The square root halves that figure.
    pub fn score(&self, value: f64, mean: f64, variance: f64) -> f64 {
        let deviation = variance.max(0.0).sqrt().max(self.min_deviation).max(0.025 * mean.abs());
        ((value - mean) / deviation).clamp(-CLIP, CLIP)
    }
}

/// The accumulated excess in one direction since the sum was last zero.
struct Cusum {
    slope: Slope,
    total: f64,
    since: usize,
}

impl Cusum {
    fn both() -> [Cusum; 2] {
        [Slope::Up, Slope::Down].map(|slope| Cusum { slope, total: 0.0, since: 0 })
    }

    fn along(&self, score: f64) -> f64 {
        if self.slope == Slope::Up { score } else { -score }
    }

    fn add(&mut self, at: usize, score: f64, allowance: f64) {
        if self.total == 0.0 {
            self.since = at;
        }
        self.total = (self.total + self.along(score) - allowance).max(0.0);
    }

    /// The sum starts at the first deviation, which is often chance. This finds the onset again, using the size of the
    /// change.
    fn onset(&self, scores: &[f64], excursion: Range<usize>) -> ChangeIndex {
        let scored: Vec<_> = excursion.filter_map(|at| Some((at, self.along(present(scores[at])?)))).collect();
        let later = &scored[scored.len() / 2..];
        let shift = later.iter().map(|(_, score)| score).sum::<f64>() / later.len() as f64;
        let mut likelihood = 0.0;
        let backwards = scored.iter().rev().map(|&(at, score)| {
            likelihood += shift * (score - shift / 2.0);
            (at, likelihood)
        });
        let backwards: Vec<_> = backwards.collect();
        let best = backwards.iter().map(|onset| onset.1).fold(f64::MIN, f64::max);
        (backwards.iter().find(|onset| onset.1 >= best - ONSET_MARGIN).map_or(self.since, |onset| onset.0), self.slope)
    }
}

fn scored(scores: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    scores.iter().copied().enumerate().filter(|(_, score)| !score.is_nan())
}

/// The highest value that either sum reaches.
pub fn highest_sum(scores: &[f64], allowance: f64) -> f64 {
    let mut sums = Cusum::both();
    scored(scores).fold(0.0, |highest, (at, score)| {
        sums.iter_mut().for_each(|sum| sum.add(at, score, allowance));
        highest.max(sums[0].total).max(sums[1].total)
    })
}

/// The first change that takes a sum past `threshold`.
pub fn first_change(scores: &[f64], allowance: f64, threshold: f64) -> Option<ChangeIndex> {
    let mut sums = Cusum::both();
    scored(scores).find_map(|(at, score)| {
        sums.iter_mut().for_each(|sum| sum.add(at, score, allowance));
        sums.iter().find(|sum| sum.total > threshold).map(|sum| sum.onset(scores, sum.since..at + 1))
    })
}

/// A change whose sum is past `threshold` when the curve ends.
pub fn final_change(scores: &[f64], allowance: f64, threshold: f64) -> Option<ChangeIndex> {
    let mut sums = Cusum::both();
    scored(scores).for_each(|(at, score)| sums.iter_mut().for_each(|sum| sum.add(at, score, allowance)));
    sums.iter().find(|sum| sum.total > threshold).map(|sum| sum.onset(scores, sum.since..scores.len()))
}

/// Finds where a curve departs from its own history and does not return. A temporary lull does not count.
pub fn lasting_change(series: &Series) -> Option<ChangeIndex> {
    let scale = NoiseScale::of(series);
    let values: Vec<f64> = series.values().iter().map(|&value| scale.apply(value)).collect();
    let (first, slope) = change_from_start(&values, &scale)?;
    // If a longer steady period follows, the first change was only the end of start-up.
    let later = change_from_start(&values[first..], &scale).filter(|later| later.0 > first.max(2 * MIN_HISTORY));
    Some(later.map_or((first, slope), |(at, slope)| (first + at, slope)))
}

/// The history is every sample before the current excursion, except those in earlier long excursions.
fn change_from_start(values: &[f64], scale: &NoiseScale) -> Option<ChangeIndex> {
    let (mut sums, mut scores) = (Cusum::both(), vec![f64::NAN; values.len()]);
    let (mut count, mut mean, mut squares) = (0.0, 0.0, 0.0);
    let (mut history_end, mut alarm) = (0, None);
    for (at, value) in scored(values) {
        if count >= MIN_HISTORY as f64 {
            scores[at] = scale.score(value, mean, squares / (count - 1.0) * (1.0 + 1.0 / count));
            for sum in &mut sums {
                sum.add(at, scores[at], HISTORY_ALLOWANCE);
                // The cap lets a sum fall soon after a long lull ends.
                sum.total = sum.total.min(1.5 * HISTORY_THRESHOLD);
            }
        }
        if sums.iter().any(|sum| sum.total > HISTORY_THRESHOLD) {
            history_end = at + 1;
            alarm = alarm
                .filter(|&alarm| sums.iter().any(|sum| sum.total > HISTORY_THRESHOLD && sum.since <= alarm))
                .or(Some(at));
        } else if sums.iter().all(|sum| sum.total == 0.0) {
            for (_, value) in scored(&values[std::mem::replace(&mut history_end, at + 1)..=at]) {
                count += 1.0;
                let step = value - mean;
                mean += step / count;
                squares += step * (value - mean);
            }
        }
    }
    let sum = sums.iter().find(|sum| sum.total > HISTORY_THRESHOLD)?;
    Some(sum.onset(&scores, sum.since..alarm?.max(sum.since) + 1))
}
