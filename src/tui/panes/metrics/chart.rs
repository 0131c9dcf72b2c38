//! A curve as strips: one for its sparkline, or several for its chart, with the passing runs' band behind it.

use super::CHART_LINES;
use crate::metrics::Series;
use crate::tui::prelude::*;

/// There is no full block, because it would touch the curve above.
const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
const CHANGE_POINT: (char, Role) = ('◆', Role::Warning);

/// Once it has left the passing band, a curve takes the colour of a difference.
fn role(series: &Series, axis: Axis, column: u16) -> Role {
    if series.departure().is_some_and(|time| time < axis.times(column).end) { Role::Differs } else { Role::Curve }
}

fn change_point_column(series: &Series, axis: Axis) -> Option<u16> {
    axis.column(series.change_point?.time)
}

/// Each column shows its highest sample, so spikes survive.
pub fn sparkline(series: &Series, axis: Axis) -> Strip {
    let cell = |column| match series.peak(axis.times(column)).map(|value| series.level(value, LEVELS.len())) {
        _ if change_point_column(series, axis) == Some(column) => CHANGE_POINT,
        None => BLANK,
        Some(0) => (LEVELS[0], Role::Rule),
        Some(level) => (LEVELS[level], role(series, axis, column)),
    };
    (0..axis.columns).map(cell).collect()
}

/// The values at the bottom and at the top of the chart.
pub fn scale(series: &Series) -> (f64, f64) {
    let (low, high) = series.extent_with_band().unwrap_or_default();
    let low = low.min(0.0);
    (low, if high > low { high } else { low + 1.0 })
}

/// One line of the chart, counted from the top. Half blocks double its resolution.
pub fn line(series: &Series, axis: Axis, line: usize) -> Strip {
    let (floor, ceiling) = scale(series);
    let half = |value: f64| ((value - floor) / (ceiling - floor) * (2 * CHART_LINES - 1) as f64).round() as usize;
    let lower = 2 * (CHART_LINES - 1 - line);
    let covers =
        |range: Option<(f64, f64)>, at: usize| range.is_some_and(|(low, high)| (half(low)..=half(high)).contains(&at));
    let cell = |column| {
        let times = axis.times(column);
        let (curve, band) = (series.range(times.clone()), series.band(times));
        match (covers(curve, lower + 1), covers(curve, lower)) {
            (true, true) => ('█', role(series, axis, column)),
            (true, false) => ('▀', role(series, axis, column)),
            (false, true) => ('▄', role(series, axis, column)),
            _ if change_point_column(series, axis) == Some(column) => ('┊', CHANGE_POINT.1),
            _ if covers(band, lower) || covers(band, lower + 1) => ('░', Role::Rule),
            _ => BLANK,
        }
    };
    (0..axis.columns).map(cell).collect()
}
