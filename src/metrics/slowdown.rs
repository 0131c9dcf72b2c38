//! Detects a collapse of the simulator's speed. Hosts differ, so a run is compared with its own earlier speed.

use super::Series;
use super::baseline::{PassingCurve, running_sums};
use super::min_max::median;

/// A busy host can halve the speed, but only the design or the testbench slows it by this factor.
const COLLAPSE: f64 = 4.0;
/// A slowdown must last this many samples, because a host sometimes stalls for one or two.
const LASTING: usize = 3;

pub struct Slowdown {
    /// The first slow sample.
    pub at: usize,
    /// How many times slower.
    pub factor: f64,
}

/// The probe reports zero when the wall clock has not advanced, which says nothing about the speed.
fn logarithms(values: &[f64]) -> Vec<f64> {
    values.iter().map(|&value| if value > 0.0 { value.ln() } else { f64::NAN }).collect()
}

pub fn find(sim_rate: &Series, runs: &[PassingCurve]) -> Option<Slowdown> {
    // First remove what the passing runs have in common, such as a heavy phase that slows them all.
    let shapes =
        runs.iter().map(|run| logarithms(&run.values)).filter_map(|run| Some((median(run.iter().copied())?, run)));
    let shapes: Vec<_> = shapes.collect();
    let (mut indices, mut own, mut usual) = (Vec::new(), Vec::new(), Vec::new());
    for (at, speed) in logarithms(sim_rate.values()).into_iter().enumerate().filter(|(_, speed)| !speed.is_nan()) {
        let shape = median(shapes.iter().map(|(level, run)| run[at] - level));
        usual.push(shape.or(usual.last().copied()).unwrap_or(0.0));
        own.push(speed);
        indices.push(at);
    }
    let speeds: Vec<_> = own.iter().zip(&usual).map(|(own, usual)| own - usual).collect();

    let count = speeds.len();
    // Without passing runs, a short fast start is assumed to be the reset, before any traffic.
    let min_fast_samples = if runs.is_empty() { LASTING.max(count / 5) } else { LASTING };
    let splits = [&speeds, &own].into_iter().filter_map(|speeds| steepest_fall(speeds));
    splits.filter(|&split| split >= min_fast_samples && count - split >= LASTING).find_map(|split| {
        let level = |speeds: &[f64]| median(speeds.iter().copied());
        let (just_before, just_after, end) = (split - LASTING..split, split..split + LASTING, count - LASTING..count);
        let factor = (level(&own[..split])? - level(&own[end.clone()])?).exp();
        // A gradual fall is half done by the split.
        let falls_here = (level(&own[just_before])? - level(&own[end.clone()])?).exp() >= COLLAPSE.sqrt();
        // Passing runs can explain a fall but never create one: they speed up as they drain, and a hung run does not.
        let shared = (level(&usual[..split])? - level(&usual[just_after])?.min(level(&usual[end])?)).exp();
        (falls_here && factor / shared.max(1.0) >= COLLAPSE).then(|| Slowdown { at: indices[split], factor })
    })
}

/// The index that best splits `speeds` into a faster start and a slower rest.
fn steepest_fall(speeds: &[f64]) -> Option<usize> {
    let (sums, count) = (running_sums(speeds.iter().copied()), speeds.len());
    let fall = |split: usize| {
        let (before, after) = (split as f64, (count - split) as f64);
        (sums[split] / before - (sums[count] - sums[split]) / after) * (before * after).sqrt()
    };
    (1..count).max_by(|&one, &other| fall(one).total_cmp(&fall(other)))
}
