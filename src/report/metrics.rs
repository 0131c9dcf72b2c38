//! What `dvlens metrics` prints.

use std::io::{self, Write};
use std::ops::Range;

use super::write_table;
use crate::base::text::printable;
use crate::base::time::Time;
use crate::metrics::{CurveSource, Series, Slope, short_number};
use crate::session::MetricsReport;

const SPARKLINE_COLUMNS: usize = 40;

/// The characters that text reports draw with.
#[derive(Clone, Copy)]
pub struct Glyphs {
    levels: [char; 7],
    pub(super) bar: char,
    pub(super) waiting: char,
}

impl Glyphs {
    pub const UNICODE: Glyphs =
        Glyphs { levels: ['▁', '▂', '▃', '▄', '▅', '▆', '▇'], bar: '━', waiting: '╌' };
    pub const ASCII: Glyphs = Glyphs { levels: ['_', '.', ':', '-', '=', '+', '#'], bar: '=', waiting: '.' };
}

/// `count` equal stretches that cover every sample up to `end`.
pub(super) fn columns(end: Time, count: usize) -> impl Iterator<Item = Range<Time>> {
    let edge = move |nth: usize| Time((end.0 as f64 * nth as f64 / count as f64) as u128);
    (0..count).map(move |nth| edge(nth)..if nth + 1 == count { Time(end.0.saturating_add(1)) } else { edge(nth + 1) })
}

/// A column for each curve and a row for each time, with the values as they were recorded.
pub fn write_csv(out: &mut impl Write, metrics: &MetricsReport) -> io::Result<()> {
    // A spreadsheet would run a name that starts like a formula.
    let as_text = |series: &Series| {
        let guard = if series.name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        format!("{guard}{}", printable(&series.name))
    };
    let mut header = csv::Writer::from_writer(&mut *out);
    header.write_record(["ts".to_owned()].into_iter().chain(metrics.series().map(as_text)))?;
    header.flush()?;
    drop(header);
    let mut curves: Vec<_> = metrics.series().map(|series| series.recorded().peekable()).collect();
    while let Some(time) = curves.iter_mut().filter_map(|curve| Some(curve.peek()?.0)).min() {
        write!(out, "{}", time.ns_decimal())?;
        for curve in &mut curves {
            match curve.next_if(|sample| sample.0 == time) {
                Some((_, Some(value))) => write!(out, ",{value}"),
                _ => write!(out, ","),
            }?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_text(out: &mut impl Write, metrics: &MetricsReport, glyphs: Glyphs) -> io::Result<()> {
    writeln!(out, "{}", printable(metrics.summary))?;
    let Some(end) = metrics.end() else { return Ok(()) };
    if metrics.source != CurveSource::MetricRecords {
        writeln!(out, "The run has no metric records, so these are its message rates.")?;
    }
    let row = |series: &Series| {
        let (lowest, highest) = series.extent().unzip();
        let last = series.times().last().and_then(|&until| series.value_at(until));
        let [lowest, highest, last] = [lowest, highest, last].map(|value| value.map_or("-".to_owned(), short_number));
        [
            series.name.clone(),
            series.unit.to_owned(),
            sparkline(series, end, glyphs),
            lowest,
            highest,
            last,
            change_point_text(series),
        ]
    };
    writeln!(out)?;
    let headings = ["metric", "unit", &format!("0 to {end}"), ">lowest", ">highest", ">last", "change point"];
    write_table(out, headings, metrics.series().map(row))
}

pub(super) fn change_point_text(series: &Series) -> String {
    let Some(change_point) = series.change_point else { return String::new() };
    let how = match (change_point.slope, series.has_band()) {
        (Slope::Up, true) => "above the band from",
        (Slope::Down, true) => "below the band from",
        (Slope::Up, false) => "up at",
        (Slope::Down, false) => "down at",
    };
    format!("{how} {}", change_point.time)
}

fn sparkline(series: &Series, end: Time, glyphs: Glyphs) -> String {
    let cell = |times| series.peak(times).map_or(' ', |peak| glyphs.levels[series.level(peak, glyphs.levels.len())]);
    columns(end, SPARKLINE_COLUMNS).map(cell).collect()
}
