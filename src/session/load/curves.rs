//! A run's curves and transactions, on the run's clock and beside the passing runs of its test.

use std::sync::Arc;

use rayon::prelude::*;

use super::{CycleReader, FilesOfRun};
use crate::base::time::Timescale;
use crate::io::{Concern, InputError, Progress, Source, Warning, is_same_file};
use crate::log::{LogClock, TimeReading};
use crate::metrics::{CurveSource, Metrics, RunFiles};
use crate::run::{Run, Verdict};
use crate::session::{Session, SessionError};
use crate::triage::Triage;
use crate::txn::timeline::{Detail, Traces};

/// More runs would cost time and memory without changing the band.
const MOST_PASSING_RUNS: usize = 100;
const NO_UNIT: &str = "the log's times have no unit and are shown as ns; give --time-unit";

impl Session {
    /// The run's metrics or message rates, beside those of the passing runs of its test.
    pub fn curves(&self, progress: &Progress) -> Result<&Arc<Metrics>, SessionError> {
        let (run, unit) = (self.required_run()?, self.request.triage.reading.time_unit);
        self.curves.get_or_load(|| Ok(read_curves(run, &passing_runs(run, &self.triage), unit, progress)?))
    }

    pub fn traces(&self, detail: Detail, progress: &Progress) -> Result<&Arc<Traces>, SessionError> {
        let has_every_hop = matches!(detail, Detail::EveryHop) || self.every_hop.get().is_some();
        let traces = if has_every_hop { &self.every_hop } else { &self.last_hops };
        traces.get_or_load(|| {
            let run = self.required_run()?;
            let given = self.request.triage.reading.time_unit;
            let (unit, unit_note) = time_unit_of(run, given, progress)?;
            let clock = self.main_log_clock(progress)?;
            let times = TimeReading { unit, cycles: clock.cycles.as_deref() };
            let mut traces = Traces::read(&run.logs, &run.sidecars, times, detail, progress)?;
            let concern = if clock.lacks_unit() { Concern::MissingUnit } else { Concern::AssumedUnit };
            let note = clock.cycle_note().map(|text| Warning { text, concern }).or(unit_note);
            traces.warnings.extend(note.filter(|_| traces.is_from_text()));
            Ok(traces)
        })
    }

    /// How the run's first log gives its times. A run that has only sidecars has the default.
    pub(in crate::session) fn main_log_clock(&self, progress: &Progress) -> Result<LogClock, SessionError> {
        let run = self.required_run()?;
        let Some(log) = run.logs.first() else { return Ok(LogClock::default()) };
        let (given, sidecars) = (self.request.triage.reading.time_unit, run.sidecars.clone());
        let waves = self.wave_files().iter().map(|files| files.bad().clone()).collect();
        let hints = FilesOfRun { given, sidecars, waves, cycles: self.cycle_reader() };
        Ok(LogClock::of(&Source::open(log, progress)?, &hints, progress)?)
    }
}

/// The baseline's passing runs of one test.
#[derive(Default)]
pub struct PassingRuns {
    pub files: Vec<RunFiles>,
    /// It is set if there are none, or if their test is uncertain.
    warning: Option<String>,
}

fn read_curves(
    run: &Run,
    passing: &PassingRuns,
    unit: Option<Timescale>,
    progress: &Progress,
) -> Result<Metrics, InputError> {
    let (unit, unit_note) = time_unit_of(run, unit, progress)?;
    let mut metrics = Metrics::read(&RunFiles::new(&run.logs, &run.sidecars), &passing.files, unit, progress)?;
    metrics.warnings.extend(unit_note.filter(|_| metrics.origin == CurveSource::LogMessages));
    metrics.warnings.extend(passing.warning.clone().map(Warning::from));
    Ok(metrics)
}

/// Returns the unit of the main log's bare times, and a note on its source unless the user has `given` it.
fn time_unit_of(
    run: &Run,
    given: Option<Timescale>,
    progress: &Progress,
) -> Result<(Timescale, Option<Warning>), InputError> {
    let (None, Some(log)) = (given, run.logs.first()) else {
        return Ok((given.unwrap_or(Timescale::NANOSECOND), None));
    };
    let hints =
        FilesOfRun { given, sidecars: run.sidecars.clone(), waves: run.waves.clone(), cycles: CycleReader::default() };
    let clock = LogClock::of(&Source::open(log, progress)?, &hints, progress)?;
    let note = match clock.has_bare_times && clock.unit().is_none() {
        true => Some(Warning { text: NO_UNIT.to_owned(), concern: Concern::MissingUnit }),
        false => clock.bare_unit().map(|found| Warning { text: found.to_string(), concern: Concern::AssumedUnit }),
    };
    Ok((clock.unit().or(clock.printed_unit).unwrap_or(Timescale::NANOSECOND), note))
}

/// Visits the `runs` that have curves, in parallel. Each test's passing runs are read once.
pub fn each_with_curves<T: Send>(
    triage: &Triage,
    runs: &[&Run],
    time_unit: Option<Timescale>,
    progress: &Progress,
    visit: impl Fn(&Run, &Metrics) -> T + Sync,
) -> Vec<Result<T, InputError>> {
    let (mut runs, mut results) = (runs.to_vec(), Vec::new());
    runs.sort_by_key(|run| &run.test);
    for same_test in runs.chunk_by(|one, other| one.test == other.test) {
        let passing = passing_runs(same_test[0], triage);
        let each = |&run: &&Run| {
            let curves = read_curves(run, &passing, time_unit, progress);
            curves.map(|metrics| (!metrics.series.is_empty()).then(|| visit(run, &metrics))).transpose()
        };
        // The first run is read alone, so that the others find the passing runs already loaded.
        results.extend(each(&same_test[0]));
        results.par_extend(same_test[1..].par_iter().filter_map(each));
    }
    results
}

pub fn passing_runs(run: &Run, triage: &Triage) -> PassingRuns {
    let Some(earlier) = &triage.baseline else { return PassingRuns::default() };
    // A sidecar need not have an end record, so one that has no log beside it and no error counts as a pass.
    let is_healthy = |other: &Run| {
        other.verdict == Verdict::Pass
            || other.logs.is_empty() && !other.sidecars.is_empty() && other.first_error.is_none()
    };
    // The file system is checked last, and only for a healthy run, since no other can be among the passing ones.
    let is_itself = |other: &Run| is_healthy(run) && other.seed == run.seed && is_same_file(&other.path, &run.path);
    let healthy = |fits: &dyn Fn(&Run) -> bool| -> Vec<&Run> {
        let all = earlier.iter().filter(|other| fits(other) && is_healthy(other) && !is_itself(other));
        all.take(MOST_PASSING_RUNS).collect()
    };
    let setup = run.setup().counterpart(earlier.iter().filter(|other| other.test == run.test).map(Run::setup));
    let found = |runs: Vec<&Run>, warning| PassingRuns {
        files: runs.iter().map(|run| RunFiles::new(&run.logs, &run.sidecars)).collect(),
        warning,
    };
    let same = healthy(&|other| other.test == run.test && Some(other.setup()) == setup);
    if !same.is_empty() {
        return found(same, None);
    }
    // A test name that was guessed from a path cannot prove that two runs are of different tests.
    let may_be_same = |other: &Run| {
        other.test == earlier[0].test && other.test != run.test && !(other.states_test && run.states_test)
    };
    let name = |run: &Run| run.test.clone().unwrap_or_else(|| "no known name".to_owned());
    let healthy = if earlier.iter().all(may_be_same) { healthy(&|_| true) } else { Vec::new() };
    let warning = match healthy.first() {
        Some(first) => format!("the baseline's only test, {}, is assumed to be this run's test", name(first)),
        None => format!("the baseline has no passing run of this test, {}", name(run)),
    };
    found(healthy, Some(warning))
}
