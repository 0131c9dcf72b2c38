//! One metric curve, and its values at a time or over a range.

use std::ops::Range;

use super::min_max::{MinMaxTree, median, present};
use crate::base::time::Time;

/// The only metric name with a fixed meaning: simulated time per unit of wall time.
const SIM_RATE: &str = "sim_rate";
/// Each is a thousand times the one before.
const RATE_UNITS: [&str; 4] = ["/ns", "/us", "/ms", "/s"];
const RATES_IN_TICKS: [&str; 4] = ["/tick", "/1k ticks", "/1M ticks", "/1G ticks"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Slope {
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangePoint {
    /// The time of the first sample that shows the change.
    pub time: Time,
    pub slope: Slope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SeriesKind {
    Counter,
    Gauge,
    Percentile,
    SimRate,
}

pub struct Series {
    pub name: String,
    /// `counter`, `gauge` or `histogram`, as the sidecar says.
    pub mtype: String,
    /// Such as `/us` for a counter, whose values are rates; otherwise empty.
    pub unit: &'static str,
    /// Where the curve leaves the band of the passing runs. Without passing runs, where it departs from its own history
    /// and does not return.
    pub change_point: Option<ChangePoint>,
    pub(super) kind: SeriesKind,
    times: Vec<Time>,
    /// The usual time between samples.
    pub(super) step: Time,
    tree: MinMaxTree,
    /// A counter's samples as written.
    counts: Option<Vec<f64>>,
    /// The period of `unit`, in femtoseconds.
    per: f64,
    /// The lowest and highest passing run at each of `times`.
    pub(super) band: Option<[MinMaxTree; 2]>,
}

impl Series {
    /// NaN stands for a gap.
    pub fn new(name: String, mtype: String, mut times: Vec<Time>, mut values: Vec<f64>) -> Series {
        if !times.is_sorted() {
            let mut samples: Vec<_> = times.into_iter().zip(values).collect();
            samples.sort_by_key(|&(time, _)| time);
            (times, values) = samples.into_iter().unzip();
        }
        let kind = match &*mtype.to_ascii_lowercase() {
            _ if name == SIM_RATE => SeriesKind::SimRate,
            "counter" => SeriesKind::Counter,
            "histogram" => SeriesKind::Percentile,
            _ => SeriesKind::Gauge,
        };
        let gaps = times.windows(2).step_by(times.len() / 1000 + 1).map(|pair| (pair[1].0 - pair[0].0) as f64);
        let step = median(gaps.filter(|&gap| gap > 0.0)).map(|gap| Time(gap as u128));
        let step = step.or(times.first().copied().filter(|&only| only > Time::ZERO)).unwrap_or(Time::from_ns(1));
        let (unit, per, tree) = ("", 1.0, MinMaxTree::new(Vec::new()));
        let mut series =
            Series { name, mtype, unit, change_point: None, kind, times, step, tree, counts: None, per, band: None };
        if kind == SeriesKind::Counter {
            let nanosecond = Time::from_ns(1).0 as f64;
            let power = ((step.0 as f64 / nanosecond).log10() / 3.0).round().clamp(0.0, 3.0);
            (series.unit, series.per) = (RATE_UNITS[power as usize], nanosecond * 1000f64.powf(power));
            let rates = values.iter().enumerate().map(|(at, &count)| series.rate(at, count)).collect();
            series.counts = Some(std::mem::replace(&mut values, rates));
        }
        series.tree = MinMaxTree::new(values);
        series
    }

    /// Its `unit`, for times that were bare numbers.
    pub fn unit_in_ticks(&self) -> &'static str {
        RATE_UNITS.iter().position(|unit| *unit == self.unit).map_or("", |power| RATES_IN_TICKS[power])
    }

    /// The interval that sample `at` covers.
    pub(super) fn interval(&self, at: usize) -> Range<Time> {
        let end = self.times[at];
        let before = at.checked_sub(1).map(|before| self.times[before]).filter(|&before| before < end);
        before.unwrap_or(end.saturating_sub(self.step))..end
    }

    /// Converts a `count` in the interval of sample `at` to a rate in `unit`.
    pub(super) fn rate(&self, at: usize, count: f64) -> f64 {
        let Range { start, end } = self.interval(at);
        count * self.per / (if start < end { end.0 - start.0 } else { self.step.0 }) as f64
    }

    /// The factor that converts a rate back to a count per usual interval.
    pub(super) fn count_per_value(&self) -> f64 {
        if self.kind == SeriesKind::Counter { self.step.0 as f64 / self.per } else { 1.0 }
    }

    pub(super) fn change_point_at(&self, (at, slope): (usize, Slope)) -> ChangePoint {
        ChangePoint { time: self.times[at], slope }
    }

    /// The plotted values, with NaN for gaps.
    pub(super) fn values(&self) -> &[f64] {
        &self.tree.values
    }

    pub(super) fn recorded_values(&self) -> &[f64] {
        self.counts.as_deref().unwrap_or(self.values())
    }

    pub fn times(&self) -> &[Time] {
        &self.times
    }

    pub fn samples(&self) -> impl Iterator<Item = (Time, Option<f64>)> {
        self.times.iter().zip(self.values()).map(|(&time, &value)| (time, present(value)))
    }

    /// The samples as the sidecar recorded them, so a counter gives counts and not rates.
    pub fn recorded(&self) -> impl Iterator<Item = (Time, Option<f64>)> {
        self.times.iter().zip(self.recorded_values()).map(|(&time, &value)| (time, present(value)))
    }

    /// Whether `name` is the curve's name, or the name of its histogram if it is a percentile.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name
            || self.kind == SeriesKind::Percentile && self.name.rsplit_once('.').is_some_and(|of| of.0 == name)
    }

    pub fn has_band(&self) -> bool {
        self.band.is_some()
    }

    /// When the curve leaves the band of the passing runs.
    pub fn departure(&self) -> Option<Time> {
        self.change_point.filter(|_| self.has_band()).map(|change_point| change_point.time)
    }

    /// The lowest and the highest value.
    pub fn extent(&self) -> Option<(f64, f64)> {
        self.tree.extent(0..self.times.len())
    }

    /// The lowest and the highest value of the curve and its band together.
    pub fn extent_with_band(&self) -> Option<(f64, f64)> {
        let all = [self.extent(), self.band_over(0..self.times.len())];
        all.into_iter().flatten().reduce(|own, band| (own.0.min(band.0), own.1.max(band.1)))
    }

    /// Which of a sparkline's `levels` shows `value`. The lowest level is reserved for the floor, so that a stopped
    /// curve looks different from a low one.
    pub fn level(&self, value: f64, levels: usize) -> usize {
        let (low, high) = self.extent().unwrap_or_default();
        let (floor, top) = (low.min(0.0), levels - 1);
        if value <= floor {
            0
        } else {
            (((value - floor) / (high - floor) * top as f64).round() as usize).clamp(1, top)
        }
    }

    /// The last sample at or before `time`.
    pub fn value_at(&self, time: Time) -> Option<f64> {
        present(self.values()[self.times.partition_point(|&sampled| sampled <= time).checked_sub(1)?])
    }

    /// The highest sample within `times`. If there is none, the sample just before.
    pub fn peak(&self, times: Range<Time>) -> Option<f64> {
        self.range(times).map(|(_, high)| high)
    }

    /// Like [`Series::peak`], but returns the lowest and the highest sample.
    pub fn range(&self, times: Range<Time>) -> Option<(f64, f64)> {
        self.tree.extent(self.indices(times))
    }

    /// Like [`Series::range`], for the band of the passing runs.
    pub fn band(&self, times: Range<Time>) -> Option<(f64, f64)> {
        self.band_over(self.indices(times))
    }

    /// The lowest and highest passing run at the `nth` sample.
    pub fn band_at(&self, nth: usize) -> Option<(f64, f64)> {
        self.band_over(nth..nth + 1)
    }

    fn band_over(&self, indices: Range<usize>) -> Option<(f64, f64)> {
        let [low, high] = self.band.as_ref()?;
        Some((low.extent(indices.clone())?.0, high.extent(indices)?.1))
    }

    fn indices(&self, times: Range<Time>) -> Range<usize> {
        let [start, end] = [times.start, times.end].map(|time| self.times.partition_point(|&sampled| sampled < time));
        if start >= end && end < self.times.len() { end.saturating_sub(1)..end } else { start.min(end)..end }
    }
}

/// Formats a value in at most eight characters, to fit a column.
pub fn short_number(value: f64) -> String {
    match value.abs() {
        size if size >= 1e7 || (size < 1e-3 && size > 0.0) => format!("{value:.1e}"),
        size => {
            let indices = (3 - size.log10().floor().max(-2.0) as i32).max(0);
            let scale = 10f64.powi(indices);
            ((value * scale).round() / scale).to_string()
        }
    }
}
