//! Compares a run's curves with its passing runs, or else with their own history, and gives a diagnosis.

use rayon::prelude::*;

use super::baseline::{self, BandDeparture, PassingCurve};
use super::hang::{self, CompletionStop};
use super::message_rates::MessageRates;
use super::series::SeriesKind;
use super::slowdown::{self, Slowdown};
use super::{ChangePoint, RunFiles, Series, Slope, cusum, read, short_number};
use crate::base::text::counted;
use crate::base::time::{Time, Timescale};
use crate::io::{Concern, InputError, Progress, Warning};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Diagnosis {
    Hang,
    SimulatorSlowdown,
    #[default]
    None,
}

/// What the curves were made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CurveSource {
    #[default]
    MetricRecords,
    LogMessages,
    SidecarMessages,
}

#[derive(Default)]
pub struct Metrics {
    /// The curves with a change point, earliest first, and then the rest in the order they were first recorded.
    pub series: Vec<Series>,
    pub origin: CurveSource,
    /// How many passing runs make the band.
    pub passing_runs: usize,
    /// When the first curve leaves the passing runs.
    pub departure: Option<Time>,
    pub diagnosis: Diagnosis,
    /// The time of the last completion, if completions stopped too early.
    pub stopped: Option<Time>,
    /// The gauge that stopped draining in a hang.
    pub stuck_queue: Option<String>,
    /// The finding in a sentence.
    pub summary: String,
    /// Warnings about unreadable data and about assumptions.
    pub warnings: Vec<Warning>,
}

impl Metrics {
    /// `unit` is the unit of the logs' bare times.
    pub fn read(
        run: &RunFiles,
        passing: &[RunFiles],
        unit: Timescale,
        progress: &Progress,
    ) -> Result<Metrics, InputError> {
        let mut metrics = Metrics::default();
        metrics.series = read::read(&run.sidecars, &mut metrics.warnings, progress)?;
        for (origin, files) in [(CurveSource::LogMessages, &run.logs), (CurveSource::SidecarMessages, &run.sidecars)] {
            if metrics.series.is_empty() {
                metrics.series = MessageRates::read(files, unit, &mut metrics.warnings, progress)?.main_series();
                metrics.origin = origin;
            }
        }
        let runs: Vec<_> = passing.par_iter().map(|run| run.beside(&metrics, unit, progress)).collect();
        progress.check()?;
        let mut by_series: Vec<Vec<PassingCurve>> = metrics.series.iter().map(|_| Vec::new()).collect();
        for run in runs {
            match run {
                Ok(curves) => {
                    metrics.passing_runs += usize::from(curves.iter().any(Option::is_some));
                    by_series.iter_mut().zip(curves).for_each(|(runs, curve)| runs.extend(curve));
                }
                Err(error) => metrics.warnings.push(format!("a passing run was left out of the band: {error}").into()),
            }
        }
        if metrics.passing_runs == 0 && !passing.is_empty() && !metrics.series.is_empty() {
            metrics.warnings.push("no passing run of the baseline has these curves".to_owned().into());
        }
        metrics.warnings.sort();
        metrics.warnings.dedup();
        metrics.diagnose(&by_series);
        Ok(metrics)
    }

    fn diagnose(&mut self, passing: &[Vec<PassingCurve>]) {
        let likely: Vec<_> =
            self.series.par_iter_mut().zip(passing).map(|(series, runs)| find_change_point(series, runs)).collect();
        let sim_rate = self.series.iter_mut().zip(passing).find(|(series, _)| series.kind == SeriesKind::SimRate);
        let slowdown = sim_rate.and_then(|(series, runs)| {
            let Slowdown { at, factor } = slowdown::find(series, runs)?;
            series.change_point = Some(series.change_point_at((at, Slope::Down)));
            Some((series.times()[at], factor))
        });
        // When a message stops appearing, that does not show that the work stopped.
        let stop = hang::find(&self.series, passing).filter(|_| self.origin == CurveSource::MetricRecords);
        self.stopped = stop.as_ref().map(|stop| stop.time);
        let diagnosed = match (slowdown, stop) {
            // A hung design may also spin, and then the slow simulator is only a symptom.
            (_, Some(stop)) if stop.queue.is_some() => Some(self.diagnose_stop(&stop)),
            (Some((time, factor)), _) => {
                self.diagnosis = Diagnosis::SimulatorSlowdown;
                Some(format!("The simulator is struggling: from {time} it runs {factor:.0} times slower than before."))
            }
            (None, stop) => stop.map(|stop| self.diagnose_stop(&stop)),
        };
        if self.diagnosis != Diagnosis::SimulatorSlowdown
            && self.series.iter().any(|series| series.change_point.is_some())
        {
            self.series
                .iter_mut()
                .zip(likely)
                .for_each(|(series, likely)| series.change_point = series.change_point.or(likely));
        }
        self.series.sort_by_key(|series| {
            (series.change_point.is_none(), series.change_point.map(|change_point| change_point.time))
        });
        self.departure = self.series.iter().filter_map(Series::departure).min();
        self.summary = diagnosed.unwrap_or_else(|| self.describe_first_change(Time::to_string));
    }

    fn diagnose_stop(&mut self, &CompletionStop { counter, time, queue }: &CompletionStop) -> String {
        let name = &self.series[counter].name;
        let others = if self.series[counter].has_band() { " while passing runs still complete" } else { "" };
        let stopped = format!("completions ({name}) stopped by {time}{others}");
        let Some(queue) = queue else { return format!("No gauge shows work pending, but {stopped}.") };
        let level = self.series[queue].values().last().copied().map(short_number).unwrap_or_default();
        (self.diagnosis, self.stuck_queue) = (Diagnosis::Hang, Some(self.series[queue].name.clone()));
        // A watchdog may end the run before the CUSUM test reaches its threshold.
        for (at, slope) in [(counter, Slope::Down), (queue, Slope::Up)] {
            let change_point = &mut self.series[at].change_point;
            *change_point =
                change_point.filter(|change_point| change_point.time <= time).or(Some(ChangePoint { time, slope }));
        }
        format!("Hang: {stopped}, and {} stopped draining and ends at {level}.", self.series[queue].name)
    }

    /// The summary with its time as the log printed it, where that has no unit.
    pub fn summary_as_printed(&self) -> String {
        if self.lacks_time_unit() { self.describe_first_change(|time| time.text(true)) } else { self.summary.clone() }
    }

    fn describe_first_change(&self, show: fn(&Time) -> String) -> String {
        let runs = counted(self.passing_runs, "passing run");
        let Some(first) = self.series.first() else {
            return "There are no metric records and no messages with a time.".to_owned();
        };
        let name = &first.name;
        match first.change_point.map(|change_point| (show(&change_point.time), change_point.slope)) {
            Some((time, Slope::Up)) if first.has_band() => format!("{name} rises above the {runs} at {time}."),
            Some((time, Slope::Down)) if first.has_band() => format!("{name} falls below the {runs} at {time}."),
            Some((time, Slope::Up)) => format!("{name} is the first curve to change: it rises at {time}."),
            Some((time, Slope::Down)) => format!("{name} is the first curve to change: it falls at {time}."),
            None if self.passing_runs > 0 => format!("Every curve stays within the band of the {runs}."),
            None => "No curve has a change point.".to_owned(),
        }
    }

    /// Whether its times are a log's bare numbers, of no known unit.
    pub fn lacks_time_unit(&self) -> bool {
        self.warnings.iter().any(|warning| warning.concern == Concern::MissingUnit)
    }

    /// When the last sample was taken.
    pub fn end(&self) -> Option<Time> {
        self.series.iter().filter_map(|series| series.times().last().copied()).max()
    }
}

/// Sets a curve's band and change point. Returns a weaker change point, which counts only if another curve has one.
fn find_change_point(series: &mut Series, runs: &[PassingCurve]) -> Option<ChangePoint> {
    series.band = (!runs.is_empty()).then(|| baseline::band(series.times().len(), runs));
    let departure = match series.kind {
        SeriesKind::SimRate => None,
        _ if runs.is_empty() => cusum::lasting_change(series).map(BandDeparture::Sure),
        _ => baseline::departure(series, runs),
    };
    match departure? {
        BandDeparture::Sure(change) => series.change_point = Some(series.change_point_at(change)),
        BandDeparture::Likely(change) => return Some(series.change_point_at(change)),
    }
    None
}
