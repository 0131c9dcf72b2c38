//! A run's curves, judged against its passing runs or else against their own past.

use rayon::prelude::*;

use super::hang::{self, Stop};
use super::passing::{self, Departure, Passing};
use super::rates::Rates;
use super::series::Kind;
use super::slowdown::{self, Slowdown};
use super::{Bend, RunFiles, Series, Slope, cusum, read, short_number};
use crate::base::text::counted;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress};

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
pub enum Origin {
    #[default]
    MetricRecords,
    LogMessages,
    SidecarMessages,
}

#[derive(Default)]
pub struct Metrics {
    /// Those that bend, earliest first, and then the rest as they were first recorded.
    pub series: Vec<Series>,
    pub origin: Origin,
    /// How many passing runs make the band.
    pub passing_runs: usize,
    /// When the first curve leaves the passing runs.
    pub departure: Option<Time>,
    pub diagnosis: Diagnosis,
    /// The last sample with a completion, if they stopped too soon.
    pub stopped: Option<Time>,
    /// The gauge that stopped draining in a hang.
    pub stuck_queue: Option<String>,
    /// The finding in a sentence.
    pub summary: String,
    /// What could not be read, and what was assumed.
    pub warnings: Vec<String>,
}

impl Metrics {
    /// `unit` is what the logs' bare times count.
    pub fn read(
        run: &RunFiles,
        passing: &[RunFiles],
        unit: Timescale,
        progress: &Progress,
    ) -> Result<Metrics, InputError> {
        let mut metrics = Metrics::default();
        metrics.series = read::read(&run.sidecars, &mut metrics.warnings, progress)?;
        for (origin, files) in [(Origin::LogMessages, &run.logs), (Origin::SidecarMessages, &run.sidecars)] {
            if metrics.series.is_empty() {
                metrics.series = Rates::read(files, unit, &mut metrics.warnings, progress)?.telling();
                metrics.origin = origin;
            }
        }
        let runs: Vec<_> = passing.par_iter().map(|run| run.beside(&metrics, unit, progress)).collect();
        progress.check()?;
        let mut by_series: Vec<Vec<Passing>> = metrics.series.iter().map(|_| Vec::new()).collect();
        for run in runs {
            match run {
                Ok(curves) => {
                    metrics.passing_runs += usize::from(curves.iter().any(Option::is_some));
                    by_series.iter_mut().zip(curves).for_each(|(runs, curve)| runs.extend(curve));
                }
                Err(error) => metrics.warnings.push(format!("left out of the band: {error}")),
            }
        }
        if metrics.passing_runs == 0 && !passing.is_empty() && !metrics.series.is_empty() {
            metrics.warnings.push("no passing run of the baseline has these curves".to_owned());
        }
        metrics.warnings.sort();
        metrics.warnings.dedup();
        metrics.judge(&by_series);
        Ok(metrics)
    }

    fn judge(&mut self, passing: &[Vec<Passing>]) {
        let likely: Vec<_> = self.series.par_iter_mut().zip(passing).map(|(series, runs)| mark(series, runs)).collect();
        let sim_rate = self.series.iter_mut().zip(passing).find(|(series, _)| series.kind == Kind::SimRate);
        let slowdown = sim_rate.and_then(|(series, runs)| {
            let Slowdown { at, factor } = slowdown::find(series, runs)?;
            series.bend = Some(series.bend_at((at, Slope::Down)));
            Some((series.times()[at], factor))
        });
        // A message that stops is no sign that work did.
        let stop = hang::find(&self.series, passing).filter(|_| self.origin == Origin::MetricRecords);
        self.stopped = stop.as_ref().map(|stop| stop.time);
        let diagnosed = match (slowdown, stop) {
            // A design that has hung may also spin, and then the slow simulator is only a symptom.
            (_, Some(stop)) if stop.queue.is_some() => Some(self.mark_stop(&stop)),
            (Some((time, factor)), _) => {
                self.diagnosis = Diagnosis::SimulatorSlowdown;
                Some(format!("The simulator is struggling: from {time} it runs {factor:.0} times slower than before."))
            }
            (None, stop) => stop.map(|stop| self.mark_stop(&stop)),
        };
        if self.diagnosis != Diagnosis::SimulatorSlowdown && self.series.iter().any(|series| series.bend.is_some()) {
            self.series.iter_mut().zip(likely).for_each(|(series, likely)| series.bend = series.bend.or(likely));
        }
        self.series.sort_by_key(|series| (series.bend.is_none(), series.bend.map(|bend| bend.time)));
        self.departure = self.series.iter().filter_map(Series::departure).min();
        self.summary = diagnosed.unwrap_or_else(|| self.first_bend_in_words());
    }

    fn mark_stop(&mut self, &Stop { counter, time, queue }: &Stop) -> String {
        let name = &self.series[counter].name;
        let others = if self.series[counter].has_band() { " while passing runs still complete" } else { "" };
        let stopped = format!("completions ({name}) stopped by {time}{others}");
        let Some(queue) = queue else { return format!("No gauge shows work pending, but {stopped}.") };
        let level = self.series[queue].values().last().copied().map(short_number).unwrap_or_default();
        (self.diagnosis, self.stuck_queue) = (Diagnosis::Hang, Some(self.series[queue].name.clone()));
        // A watchdog may end the run before the sums have had their say.
        for (at, slope) in [(counter, Slope::Down), (queue, Slope::Up)] {
            let bend = &mut self.series[at].bend;
            *bend = bend.filter(|bend| bend.time <= time).or(Some(Bend { time, slope }));
        }
        format!("Hang: {stopped}, and {} stopped draining and ends at {level}.", self.series[queue].name)
    }

    fn first_bend_in_words(&self) -> String {
        let runs = counted(self.passing_runs, "passing run");
        let Some(first) = self.series.first() else {
            return "There are no metric records and no messages with a time.".to_owned();
        };
        let name = &first.name;
        match first.bend.map(|bend| (bend.time, bend.slope)) {
            Some((time, Slope::Up)) if first.has_band() => format!("{name} rises above the {runs} at {time}."),
            Some((time, Slope::Down)) if first.has_band() => format!("{name} falls below the {runs} at {time}."),
            Some((time, Slope::Up)) => format!("{name} bends first, upwards at {time}."),
            Some((time, Slope::Down)) => format!("{name} bends first, downwards at {time}."),
            None if self.passing_runs > 0 => format!("No curve leaves the {runs}."),
            None => "No curve bends.".to_owned(),
        }
    }

    /// When the last sample was taken.
    pub fn end(&self) -> Option<Time> {
        self.series.iter().filter_map(|series| series.times().last().copied()).max()
    }
}

/// Gives a curve its band and its bend. Returns a bend that counts only if another curve shows that the run is ill.
fn mark(series: &mut Series, runs: &[Passing]) -> Option<Bend> {
    series.band = (!runs.is_empty()).then(|| passing::band(series.times().len(), runs));
    let departure = match series.kind {
        Kind::SimRate => None,
        _ if runs.is_empty() => cusum::lasting_change(series).map(Departure::Sure),
        _ => passing::departure(series, runs),
    };
    match departure? {
        Departure::Sure(change) => series.bend = Some(series.bend_at(change)),
        Departure::Likely(change) => return Some(series.bend_at(change)),
    }
    None
}
