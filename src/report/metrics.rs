//! What `dvlens metrics` prints.

use std::io::{self, Write};

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::metrics::{Metrics, Series, short_number};
use crate::portable::text::printable;

pub fn write_json(out: &mut impl Write, metrics: &Metrics) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        series: Vec<Curve<'a>>,
    }
    #[derive(Serialize)]
    struct Curve<'a> {
        name: &'a str,
        mtype: &'a str,
        #[serde(serialize_with = "points")]
        points: &'a Series,
    }
    let series = metrics.series.iter().map(|series| Curve { name: &series.name, mtype: &series.mtype, points: series });
    super::write_json(out, &Report { series: series.collect() })
}

/// Times are written digit for digit, since a float would round a long run's picoseconds.
fn points<S: Serializer>(series: &Series, serializer: S) -> Result<S::Ok, S::Error> {
    let points = series.samples().map(|(time, value)| Ok((RawValue::from_string(time.ns_decimal())?, value)));
    points.collect::<serde_json::Result<Vec<_>>>().map_err(S::Error::custom)?.serialize(serializer)
}

pub fn write_text(out: &mut impl Write, metrics: &Metrics) -> io::Result<()> {
    if metrics.series.is_empty() {
        return writeln!(out, "no metric records");
    }
    let width = metrics.series.iter().map(|series| printable(&series.name).chars().count()).fold(6, usize::max);
    let mut row = |[name, mtype, samples, lowest, highest, last, until]: [&str; 7]| {
        writeln!(out, "{name:width$}  {mtype:9}  {samples:>8}  {lowest:>8}  {highest:>8}  {last:>8}  {until}")
    };
    row(["metric", "type", "samples", "lowest", "highest", "last", "at"])?;
    for series in &metrics.series {
        let until = series.times().last().copied().unwrap_or_default();
        let (lowest, highest) = series.extent().unzip();
        let [lowest, highest, last] =
            [lowest, highest, series.value_at(until)].map(|value| value.map_or("-".to_owned(), short_number));
        let samples = series.times().len().to_string();
        row([
            &printable(&series.name),
            &printable(&series.mtype),
            &samples,
            &lowest,
            &highest,
            &last,
            &until.to_string(),
        ])?;
    }
    Ok(())
}
