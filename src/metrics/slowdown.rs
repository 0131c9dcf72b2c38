//! Whether the simulator's speed collapsed. Hosts differ, so a run is measured against its own earlier speed.

use super::Series;
use super::levels::median;
use super::passing::{Passing, running_sums};

/// A busy host can halve the speed; it takes the design or the bench to cut it by this much.
const COLLAPSE: f64 = 4.0;
/// A host stalls for a sample or two now and then.
const LASTING: usize = 3;

pub struct Slowdown {
    /// The first slow sample.
    pub at: usize,
    /// How many times slower.
    pub factor: f64,
}

/// A probe reports zero when the wall clock has not moved, which says nothing of the speed.
fn logarithms(values: &[f64]) -> Vec<f64> {
    values.iter().map(|&value| if value > 0.0 { value.ln() } else { f64::NAN }).collect()
}

pub fn find(sim_rate: &Series, runs: &[Passing]) -> Option<Slowdown> {
    // What the passing runs share, such as a heavy phase that slows them all, is taken out first.
    let shapes =
        runs.iter().map(|run| logarithms(&run.values)).filter_map(|run| Some((median(run.iter().copied())?, run)));
    let shapes: Vec<_> = shapes.collect();
    let mut usual = 0.0;
    let speeds = logarithms(sim_rate.values()).into_iter().enumerate().map(|(at, speed)| {
        usual = median(shapes.iter().map(|(level, run)| run[at] - level)).unwrap_or(usual);
        (at, speed - usual)
    });
    let (places, speeds): (Vec<usize>, Vec<f64>) = speeds.filter(|(_, speed)| !speed.is_nan()).unzip();

    let (sums, count) = (running_sums(speeds.iter().copied()), speeds.len());
    let fall = |split: usize| {
        let (before, after) = (split as f64, (count - split) as f64);
        (sums[split] / before - (sums[count] - sums[split]) / after) * (before * after).sqrt()
    };
    let split = (1..count).max_by(|&one, &other| fall(one).total_cmp(&fall(other)))?;
    // With nothing to compare, a short fast start is reset, before there is any traffic.
    let fast_enough = if runs.is_empty() { LASTING.max(count / 5) } else { LASTING };
    if split < fast_enough || count - split < LASTING {
        return None;
    }
    let level = |speeds: &[f64]| median(speeds.iter().copied());
    let factor = (level(&speeds[..split])? - level(&speeds[count - LASTING..])?).exp();
    (factor >= COLLAPSE).then(|| Slowdown { at: places[split], factor })
}
