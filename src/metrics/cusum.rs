//! Cumulative-sum tests, which tell a lasting change from a curve that strays for a sample or two.
//!
//! They work on scores: how many standard deviations each sample lies from what was expected, with NaN for a gap.

use std::ops::Range;

use super::levels::present;
use super::{Series, Slope};

/// No one sample counts for more than this, however wild.
const CLIP: f64 = 4.0;
/// An onset is the latest sample whose log-likelihood is within this of the best, so that a curve which only drifts
/// is not put ahead of the one that broke.
const DOUBT: f64 = 3.0;

/// Against a curve's own past: the samples needed, the stray that each is allowed, and the sum that is a bend.
const PAST: usize = 8;
const PAST_ALLOWANCE: f64 = 1.5;
const PAST_THRESHOLD: f64 = 8.0;

/// The sample at which a change begins.
pub type Change = (usize, Slope);

/// Puts values on a scale where a busy stretch is about as noisy as a quiet one.
pub struct Scale {
    factor: f64,
    /// Whole numbers move in steps, even where the runs seen so far never did.
    least_deviation: f64,
}

impl Scale {
    pub fn of(series: &Series) -> Scale {
        let is_whole = series.recorded_values().iter().all(|&value| value.is_nan() || value == value as i64 as f64);
        Scale { factor: series.count_per_value(), least_deviation: if is_whole { 0.3 } else { 1e-9 } }
    }

    pub fn apply(&self, value: f64) -> f64 {
        (value * self.factor).abs().sqrt().copysign(value)
    }

    /// A difference of under 5% is never much, however steady the curve; the square root halves that.
    pub fn score(&self, value: f64, mean: f64, variance: f64) -> f64 {
        let deviation = variance.max(0.0).sqrt().max(self.least_deviation).max(0.025 * mean.abs());
        ((value - mean) / deviation).clamp(-CLIP, CLIP)
    }
}

/// The excess in one direction since the sum last stood at zero.
struct Sum {
    slope: Slope,
    total: f64,
    since: usize,
}

impl Sum {
    fn both() -> [Sum; 2] {
        [Slope::Up, Slope::Down].map(|slope| Sum { slope, total: 0.0, since: 0 })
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

    /// The sum starts at the first stray, often a chance one. This looks again, knowing how large the change is.
    fn onset(&self, scores: &[f64], excursion: Range<usize>) -> Change {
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
        (backwards.iter().find(|onset| onset.1 >= best - DOUBT).map_or(self.since, |onset| onset.0), self.slope)
    }
}

fn scored(scores: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    scores.iter().copied().enumerate().filter(|(_, score)| !score.is_nan())
}

/// The most that either sum comes to.
pub fn highest_sum(scores: &[f64], allowance: f64) -> f64 {
    let mut sums = Sum::both();
    scored(scores).fold(0.0, |highest, (at, score)| {
        sums.iter_mut().for_each(|sum| sum.add(at, score, allowance));
        highest.max(sums[0].total).max(sums[1].total)
    })
}

/// The first change that takes a sum past `threshold`.
pub fn first_change(scores: &[f64], allowance: f64, threshold: f64) -> Option<Change> {
    let mut sums = Sum::both();
    scored(scores).find_map(|(at, score)| {
        sums.iter_mut().for_each(|sum| sum.add(at, score, allowance));
        sums.iter().find(|sum| sum.total > threshold).map(|sum| sum.onset(scores, sum.since..at + 1))
    })
}

/// A change whose sum is past `threshold` when the curve ends.
pub fn final_change(scores: &[f64], allowance: f64, threshold: f64) -> Option<Change> {
    let mut sums = Sum::both();
    scored(scores).for_each(|(at, score)| sums.iter_mut().for_each(|sum| sum.add(at, score, allowance)));
    sums.iter().find(|sum| sum.total > threshold).map(|sum| sum.onset(scores, sum.since..scores.len()))
}

/// Where a curve leaves its own past and does not come back, which a lull does.
pub fn lasting_change(series: &Series) -> Option<Change> {
    let scale = Scale::of(series);
    let values: Vec<f64> = series.values().iter().map(|&value| scale.apply(value)).collect();
    let (first, slope) = change_from_start(&values, &scale)?;
    // If a longer steady stretch follows, the first change was only the end of start-up.
    let later = change_from_start(&values[first..], &scale).filter(|later| later.0 > first.max(2 * PAST));
    Some(later.map_or((first, slope), |(at, slope)| (first + at, slope)))
}

/// The past is every sample before the excursion in hand, apart from earlier excursions that were long.
fn change_from_start(values: &[f64], scale: &Scale) -> Option<Change> {
    let (mut sums, mut scores) = (Sum::both(), vec![f64::NAN; values.len()]);
    let (mut count, mut mean, mut squares) = (0.0, 0.0, 0.0);
    let (mut unlearnt, mut alarm) = (0, None);
    for (at, value) in scored(values) {
        if count >= PAST as f64 {
            scores[at] = scale.score(value, mean, squares / (count - 1.0) * (1.0 + 1.0 / count));
            for sum in &mut sums {
                sum.add(at, scores[at], PAST_ALLOWANCE);
                // The cap lets a sum fall soon after a long lull ends.
                sum.total = sum.total.min(1.5 * PAST_THRESHOLD);
            }
        }
        if sums.iter().any(|sum| sum.total > PAST_THRESHOLD) {
            unlearnt = at + 1;
            alarm = alarm
                .filter(|&alarm| sums.iter().any(|sum| sum.total > PAST_THRESHOLD && sum.since <= alarm))
                .or(Some(at));
        } else if sums.iter().all(|sum| sum.total == 0.0) {
            for (_, value) in scored(&values[std::mem::replace(&mut unlearnt, at + 1)..=at]) {
                count += 1.0;
                let step = value - mean;
                mean += step / count;
                squares += step * (value - mean);
            }
        }
    }
    let sum = sums.iter().find(|sum| sum.total > PAST_THRESHOLD)?;
    Some(sum.onset(&scores, sum.since..alarm?.max(sum.since) + 1))
}
