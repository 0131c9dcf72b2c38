//! A run's curves beside those of the passing runs, and whether it hung.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::base::time::Time;
use crate::io::Progress;
use crate::metrics::{CurveSource, Diagnosis, Metrics, Series, Slope};
use crate::session::json::Ns;
use crate::session::{Session, SessionError};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricsRequest {
    /// The curves to report, in this order. With none, all are reported.
    pub names: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct MetricsReport<'a> {
    diagnosis: Diagnosis,
    /// The finding in a sentence.
    pub summary: &'a str,
    /// When the first curve leaves the range of the passing runs.
    departure_ns: Option<Ns>,
    /// The last sample with a completion, if completions stopped too soon.
    stopped_ns: Option<Ns>,
    /// The gauge that stopped draining.
    stuck_queue: Option<&'a str>,
    /// How many passing runs make the band.
    pub passing_runs: usize,
    pub source: CurveSource,
    series: Vec<Curve<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Curve<'a> {
    name: &'a str,
    mtype: &'a str,
    unit: &'a str,
    /// The change point, at which the curve leaves the passing runs or its own earlier range.
    bend_ns: Option<Ns>,
    bend: Option<Slope>,
    departure_ns: Option<Ns>,
    /// Each sample as `[ts, value]`. An empty sample's value is null.
    #[serde(serialize_with = "points")]
    #[schemars(with = "Vec<Vec<Option<f64>>>")]
    points: &'a Series,
    /// For a counter, each sample as a rate in `unit`.
    #[serde(serialize_with = "rates")]
    #[schemars(with = "Option<Vec<Option<f64>>>")]
    rates: &'a Series,
    /// The passing runs' `[low, high]` at each sample, in `unit`; null where none has a value.
    #[serde(serialize_with = "band")]
    #[schemars(with = "Option<Vec<Option<Vec<Option<f64>>>>>")]
    band: &'a Series,
}

fn points<S: Serializer>(series: &Series, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(series.recorded().map(|(time, value)| (Ns(time), value)))
}

fn rates<S: Serializer>(series: &Series, to: S) -> Result<S::Ok, S::Error> {
    if series.unit.is_empty() { to.serialize_none() } else { to.collect_seq(series.samples().map(|(_, rate)| rate)) }
}

fn band<S: Serializer>(series: &Series, to: S) -> Result<S::Ok, S::Error> {
    let ranges = (0..series.times().len()).map(|nth| series.band_at(nth));
    if series.has_band() { to.collect_seq(ranges) } else { to.serialize_none() }
}

impl Session {
    pub fn metrics(&self, request: &MetricsRequest, progress: &Progress) -> Result<MetricsReport<'_>, SessionError> {
        let (metrics, names) = (self.curves(progress)?, &request.names);
        if metrics.series.is_empty() {
            let path = self.required_run()?.path.display();
            return Err(SessionError::refusal(format!(
                "{path}: this run has no metric records, and no messages with a time"
            )));
        }
        if let Some(name) = names.iter().find(|name| !metrics.series.iter().any(|series| series.is_called(name))) {
            let similarity = |known: &str| strsim::jaro_winkler(&known.to_lowercase(), &name.to_lowercase());
            let known = metrics.series.iter().map(|series| &*series.name);
            let nearest = known.max_by(|one, other| similarity(one).total_cmp(&similarity(other))).unwrap_or_default();
            return Err(SessionError::refusal(format!("no curve is called {name}; the nearest is {nearest}")));
        }
        let mut report = MetricsReport::of(metrics);
        let position = |curve: &Curve| names.iter().position(|name| curve.points.is_called(name));
        report.series.retain(|curve| names.is_empty() || position(curve).is_some());
        report.series.sort_by_key(position);
        Ok(report)
    }
}

impl<'a> MetricsReport<'a> {
    pub fn of(metrics: &'a Metrics) -> MetricsReport<'a> {
        let curves = metrics.series.iter().map(|series| Curve {
            name: &series.name,
            mtype: &series.mtype,
            unit: series.unit,
            bend_ns: series.change_point.map(|change_point| Ns(change_point.time)),
            bend: series.change_point.map(|change_point| change_point.slope),
            departure_ns: series.departure().map(Ns),
            points: series,
            rates: series,
            band: series,
        });
        MetricsReport {
            diagnosis: metrics.diagnosis,
            summary: &metrics.summary,
            departure_ns: metrics.departure.map(Ns),
            stopped_ns: metrics.stopped.map(Ns),
            stuck_queue: metrics.stuck_queue.as_deref(),
            passing_runs: metrics.passing_runs,
            source: metrics.origin,
            series: curves.collect(),
        }
    }

    pub fn series(&self) -> impl ExactSizeIterator<Item = &'a Series> {
        self.series.iter().map(|curve| curve.points)
    }

    /// The time of the last sample of any curve.
    pub fn end(&self) -> Option<Time> {
        self.series().filter_map(|series| series.times().last().copied()).max()
    }
}
