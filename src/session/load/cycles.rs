//! The clock cycles of the run being debugged, and the times that are typed in cycles.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{OnDemand, Side};
use crate::base::cycles::{CycleEnd, Cycles};
use crate::base::time::{Stamp, TypedTime};
use crate::io::{Progress, Source};
use crate::log::LogClock;
use crate::session::{Session, SessionError};
use crate::wave::{CycleOptions, Portion, Wave};

/// Reads a waveform's cycles once, for a log that may turn out to need them. The default reads none.
#[derive(Clone, Default)]
pub struct CycleReader {
    options: Option<CycleOptions>,
    /// The waveform that `found` is of. The logs of other runs have others.
    file: Arc<OnceLock<PathBuf>>,
    found: OnDemand<Cycles>,
}

impl CycleReader {
    pub fn new(options: CycleOptions) -> CycleReader {
        CycleReader { options: Some(options), ..CycleReader::default() }
    }

    pub fn read(&self, file: Option<&PathBuf>, progress: &Progress) -> Result<Arc<Cycles>, SessionError> {
        let (file, options) = file.zip(self.options.as_ref()).ok_or_else(no_waveform)?;
        let read = || {
            // A converter is slow and may take a licence, so it runs only for a user who asks for cycles.
            let wave = match options.clock.is_some() || options.cycle.is_some() {
                true => Wave::open(file, progress)?,
                false => Wave::from_source(Source::open(file, progress)?, progress).map_err(|why| {
                    SessionError::refusal(format!("no converter is run without --clock or --cycle, and {why}"))
                })?,
            };
            Ok(wave.cycles(options, progress)?)
        };
        if self.file.get_or_init(|| file.clone()) == file {
            self.found.get_or_load(read).cloned()
        } else {
            read().map(Arc::new)
        }
    }
}

fn no_waveform() -> SessionError {
    SessionError::refusal("there is no waveform to count cycles in")
}

/// A time or a window as it was typed, with any cycles turned into times.
#[derive(Default)]
pub struct ResolvedTimes {
    pub at: Option<Stamp>,
    pub from: Option<Stamp>,
    pub to: Option<Stamp>,
    /// Where the cycles lie, and how they were numbered.
    pub note: Option<String>,
}

impl ResolvedTimes {
    /// `cycles` is called only if a cycle was typed.
    pub fn of(
        typed @ [at, from, to]: [Option<TypedTime>; 3],
        cycles: impl FnOnce() -> Result<Arc<Cycles>, SessionError>,
    ) -> Result<ResolvedTimes, SessionError> {
        let Some(first) = typed.iter().flatten().find_map(|typed| typed.cycle()) else {
            let [at, from, to] = typed.map(|typed| typed?.stamp());
            return Ok(ResolvedTimes { at, from, to, note: None });
        };
        let cycles = cycles()?;
        let instant = |typed: Option<TypedTime>, end| {
            typed.map(|typed| cycles.instant(typed, end)).transpose().map_err(SessionError::refusal)
        };
        Ok(ResolvedTimes {
            at: instant(at, CycleEnd::First)?,
            from: instant(from, CycleEnd::First)?,
            to: instant(to, CycleEnd::Last)?,
            note: cycles.start_note(first),
        })
    }

    /// The same for a window of a log. One that gives cycles has its own, which need not all be in the waveform.
    pub fn in_log(
        [from, to]: [Option<TypedTime>; 2],
        clock: &LogClock,
        cycles: impl FnOnce() -> Result<Arc<Cycles>, SessionError>,
    ) -> Result<ResolvedTimes, SessionError> {
        let Some(own) = &clock.cycles else { return ResolvedTimes::of([None, from, to], cycles) };
        let instant = |typed: TypedTime, end| match typed {
            TypedTime::Stamp(stamp) => stamp,
            TypedTime::Cycle(number) => own.stamp(own.time_of(number, end).unwrap_or_else(|_| own.estimate(number))),
        };
        let (from, to) = (from.map(|from| instant(from, CycleEnd::First)), to.map(|to| instant(to, CycleEnd::Last)));
        Ok(ResolvedTimes { from, to, ..ResolvedTimes::default() })
    }
}

impl Session {
    /// The same session, numbering its cycles as `options` say.
    pub fn with_cycle_options(mut self, options: CycleOptions) -> Session {
        (self.request.waves.policy.clock, self.request.waves.policy.cycle) = (options.clock, options.cycle);
        Session { cycles: OnDemand::default(), ..self }
    }

    /// The cycles of the bad run's waveform.
    pub fn cycles(&self, progress: &Progress) -> Result<&Arc<Cycles>, SessionError> {
        if let Some(cycles) = self.cycles.get() {
            return Ok(cycles);
        }
        self.wave_files().ok_or_else(no_waveform)?;
        let waves = match self.compared_waves.get() {
            Some(open) => open.waves.clone(),
            None => self.lone_wave(&Portion::default(), progress)?,
        };
        self.cycles.get_or_load(|| match waves.pair() {
            Some(pair) => Ok(pair.cycles(progress)?.clone()),
            None => Ok(waves.wave(Side::Bad).cycles(&self.request.waves.policy.cycle_options(), progress)?),
        })
    }

    /// Whether [`Session::cycles`] would have no file to open.
    pub fn has_open_waves(&self) -> bool {
        self.compared_waves.get().is_some() || self.lone_wave.get().is_some()
    }

    /// The cycle numbers that stand for the times of a run with no waveform, once its log has been read.
    pub fn cycles_of_log(&self) -> Result<Arc<Cycles>, String> {
        self.log.get().and_then(|log| log.cycles().cloned()).ok_or_else(|| no_waveform().to_string())
    }

    /// It shares the cycles with this session.
    pub(in crate::session) fn cycle_reader(&self) -> CycleReader {
        CycleReader { found: self.cycles.clone(), ..CycleReader::new(self.request.waves.policy.cycle_options()) }
    }

    /// Turns the cycles among a typed instant and the two ends of a window into times of the waveform.
    pub fn resolve_times(
        &self,
        typed: [Option<TypedTime>; 3],
        progress: &Progress,
    ) -> Result<ResolvedTimes, SessionError> {
        ResolvedTimes::of(typed, || self.cycles(progress).cloned())
    }
}
