//! What `dvlens metrics` prints.

use std::io::{self, Write};
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::{Ns, write_table};
use crate::base::text::printable;
use crate::base::time::Time;
use crate::metrics::{Diagnosis, Metrics, Origin, Series, Slope, short_number};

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

pub fn write_json(out: &mut impl Write, metrics: &Metrics) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        diagnosis: Diagnosis,
        summary: &'a str,
        departure_ns: Option<Ns>,
        stopped_ns: Option<Ns>,
        stuck_queue: Option<&'a str>,
        passing_runs: usize,
        source: Origin,
        series: Vec<Curve<'a>>,
    }
    #[derive(Serialize)]
    struct Curve<'a> {
        name: &'a str,
        mtype: &'a str,
        unit: &'a str,
        bend_ns: Option<Ns>,
        bend: Option<Slope>,
        departure_ns: Option<Ns>,
        points: Column<'a>,
        rates: Option<Column<'a>>,
        band: Option<Column<'a>>,
    }
    let series = metrics.series.iter().map(|series| Curve {
        name: &series.name,
        mtype: &series.mtype,
        unit: series.unit,
        bend_ns: series.bend.map(|bend| Ns(bend.time)),
        bend: series.bend.map(|bend| bend.slope),
        departure_ns: series.departure().map(Ns),
        points: Column::Points(series),
        rates: (!series.unit.is_empty()).then_some(Column::Rates(series)),
        band: series.has_band().then_some(Column::Band(series)),
    });
    let report = Report {
        diagnosis: metrics.diagnosis,
        summary: &metrics.summary,
        departure_ns: metrics.departure.map(Ns),
        stopped_ns: metrics.stopped.map(Ns),
        stuck_queue: metrics.stuck_queue.as_deref(),
        passing_runs: metrics.passing_runs,
        source: metrics.origin,
        series: series.collect(),
    };
    super::write_json(out, &report)
}

/// A list with an item for each sample.
enum Column<'a> {
    Points(&'a Series),
    Rates(&'a Series),
    Band(&'a Series),
}

impl Serialize for Column<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Column::Points(series) => to.collect_seq(series.recorded().map(|(time, value)| (Ns(time), value))),
            Column::Rates(series) => to.collect_seq(series.samples().map(|(_, rate)| rate)),
            Column::Band(series) => to.collect_seq((0..series.times().len()).map(|nth| series.band_at(nth))),
        }
    }
}

/// A column for each curve and a row for each time, with the values as they were recorded.
pub fn write_csv(out: &mut impl Write, metrics: &Metrics) -> io::Result<()> {
    // A spreadsheet would run a name that starts like a formula.
    let as_text = |series: &Series| {
        let guard = if series.name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        format!("{guard}{}", printable(&series.name))
    };
    let mut header = csv::Writer::from_writer(&mut *out);
    header.write_record(["ts".to_owned()].into_iter().chain(metrics.series.iter().map(as_text)))?;
    header.flush()?;
    drop(header);
    let mut curves: Vec<_> = metrics.series.iter().map(|series| series.recorded().peekable()).collect();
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

pub fn write_text(out: &mut impl Write, metrics: &Metrics, glyphs: Glyphs) -> io::Result<()> {
    writeln!(out, "{}", printable(&metrics.summary))?;
    let Some(end) = metrics.end() else { return Ok(()) };
    if metrics.origin != Origin::MetricRecords {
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
            bend_in_words(series),
        ]
    };
    writeln!(out)?;
    let headings = ["metric", "unit", &format!("0 to {end}"), ">lowest", ">highest", ">last", "bend"];
    write_table(out, headings, metrics.series.iter().map(row))
}

pub(super) fn bend_in_words(series: &Series) -> String {
    let Some(bend) = series.bend else { return String::new() };
    let how = match (bend.slope, series.has_band()) {
        (Slope::Up, true) => "above the band from",
        (Slope::Down, true) => "below the band from",
        (Slope::Up, false) => "up at",
        (Slope::Down, false) => "down at",
    };
    format!("{how} {}", bend.time)
}

fn sparkline(series: &Series, end: Time, glyphs: Glyphs) -> String {
    let cell = |times| series.peak(times).map_or(' ', |peak| glyphs.levels[series.level(peak, glyphs.levels.len())]);
    columns(end, SPARKLINE_COLUMNS).map(cell).collect()
}
