//! One curve, and what it holds at a time or over a stretch.

use std::ops::Range;

use crate::portable::time::Time;

/// Samples per stored peak, so that a sparkline's cost hardly grows with the run's length.
const BLOCK: usize = 128;

pub struct Series {
    pub name: String,
    /// `counter`, `gauge` or `histogram`, as the sidecar says.
    pub mtype: String,
    times: Vec<Time>,
    /// NaN for a sample with no value, which `f64::max` passes over.
    values: Vec<f64>,
    block_peaks: Vec<f64>,
    lowest: f64,
}

fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NAN, f64::max)
}

fn present(value: f64) -> Option<f64> {
    Some(value).filter(|value| !value.is_nan())
}

impl Series {
    pub fn new(name: String, mtype: String, mut samples: Vec<(Time, Option<f64>)>) -> Series {
        samples.sort_by_key(|&(time, _)| time);
        let (times, values): (_, Vec<f64>) =
            samples.into_iter().map(|(time, value)| (time, value.unwrap_or(f64::NAN))).unzip();
        let block_peaks = values.chunks(BLOCK).map(highest).collect();
        let lowest = values.iter().copied().fold(f64::NAN, f64::min);
        Series { name, mtype, times, values, block_peaks, lowest }
    }

    pub fn times(&self) -> &[Time] {
        &self.times
    }

    pub fn samples(&self) -> impl Iterator<Item = (Time, Option<f64>)> {
        self.times.iter().zip(&self.values).map(|(&time, &value)| (time, present(value)))
    }

    /// The lowest and the highest value.
    pub fn extent(&self) -> Option<(f64, f64)> {
        present(self.lowest).zip(present(highest(&self.block_peaks)))
    }

    /// The last sample at or before `time`.
    pub fn value_at(&self, time: Time) -> Option<f64> {
        present(self.values[self.times.partition_point(|&sampled| sampled <= time).checked_sub(1)?])
    }

    /// The highest sample within `times`; between two samples, the earlier one.
    pub fn peak(&self, times: Range<Time>) -> Option<f64> {
        let [start, end] = [times.start, times.end].map(|time| self.times.partition_point(|&sampled| sampled < time));
        if start == end {
            return self.value_at(times.start).filter(|_| end < self.times.len());
        }
        let blocks = start.div_ceil(BLOCK)..end / BLOCK;
        present(match blocks.is_empty() {
            true => highest(&self.values[start..end]),
            false => highest(&self.values[start..blocks.start * BLOCK])
                .max(highest(&self.values[blocks.end * BLOCK..end]))
                .max(highest(&self.block_peaks[blocks])),
        })
    }
}

/// At most eight characters, for a column.
pub fn short_number(value: f64) -> String {
    match value.abs() {
        size if size >= 1e7 || (size < 1e-3 && size > 0.0) => format!("{value:.1e}"),
        size => {
            let places = (3 - size.log10().floor().max(-2.0) as i32).max(0);
            let scale = 10f64.powi(places);
            ((value * scale).round() / scale).to_string()
        }
    }
}
