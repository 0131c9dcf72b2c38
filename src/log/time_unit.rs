//! Works out the unit of the times that a log prints as bare numbers, and records where that answer came from.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cycle_numbers::CycleTally;
use super::dialect::leading_time;
use super::line::{content, lines, recognise, uncoloured};
use super::{Layout, Line, LogIndex, RunEvent};
use crate::base::cycles::Cycles;
use crate::base::time::{Stamp, Time, Timescale};
use crate::io::{self, InputError, Progress, Source};

/// Build output can fill this many bytes before the simulator prints anything.
pub(super) const HEAD_BYTES: usize = 1 << 20;
/// DSim prints its precision at the end of the log.
pub(super) const TAIL_BYTES: usize = 2 << 10;
/// This many timestamps are enough to show how a log prints them.
const ENOUGH_TIMES: usize = 50;
/// How much of a log and of its sidecar is searched for messages that are in both.
const MATCHED_BYTES: u64 = 512 << 10;

/// Evidence from outside the log. Files are asked for only when the log has bare times and no unit was given.
pub trait UnitHints {
    /// From `--time-unit` or the settings.
    fn given(&self) -> Option<Timescale>;

    fn sidecars(&self, _log: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn waveform_timescale(&self, _log: &Path, _: &Progress) -> Option<Timescale> {
        None
    }

    /// It is asked only for a log that gives cycles in place of times. The error says why there are none.
    fn cycles(&self, _log: &Path, _: &Progress) -> Result<Arc<Cycles>, String> {
        Err("there is no waveform to count cycles in".to_owned())
    }
}

/// For a log with no related files.
impl UnitHints for Option<Timescale> {
    fn given(&self) -> Option<Timescale> {
        *self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitOrigin {
    Setting,
    Sidecar,
    StatedPrecision,
    Waveform,
}

/// The unit of a log's bare times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BareUnit {
    pub unit: Timescale,
    pub origin: UnitOrigin,
}

impl BareUnit {
    /// `stated` is the precision that the log prints. The sidecar ranks above it and above the waveform, because it
    /// gives the right unit even under a `$timeformat`. Unreadable files are skipped; their own readers report them.
    pub fn find(log: &Path, stated: Option<Timescale>, hints: &dyn UnitHints, progress: &Progress) -> Option<BareUnit> {
        let from = |origin, unit: Option<Timescale>| unit.map(|unit| BareUnit { unit, origin });
        // A pipe cannot be read twice, and has no files beside it.
        let file = Some(log).filter(|log| log.is_file());
        let measured = || hints.sidecars(file?).iter().find_map(|sidecar| measure(log, sidecar, progress));
        from(UnitOrigin::Setting, hints.given())
            .or_else(|| from(UnitOrigin::Sidecar, measured()))
            .or_else(|| from(UnitOrigin::StatedPrecision, stated))
            .or_else(|| from(UnitOrigin::Waveform, hints.waveform_timescale(file?, progress)))
    }
}

impl fmt::Display for BareUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = match self.origin {
            UnitOrigin::Setting => "your setting",
            UnitOrigin::Sidecar => "the sidecar",
            UnitOrigin::StatedPrecision => "the log's stated precision",
            UnitOrigin::Waveform => "the waveform",
        };
        write!(f, "bare times count {}, from {origin}", self.unit)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} prints times without a unit; give it with --time-unit, such as --time-unit 1ps", .0.display())]
pub struct MissingUnit(pub PathBuf);

/// How what a log prints becomes times.
#[derive(Clone, Copy)]
pub struct TimeReading<'a> {
    /// The unit of bare times.
    pub unit: Timescale,
    /// It places the lines that have a cycle and no time.
    pub cycles: Option<&'a Cycles>,
}

impl<'a> TimeReading<'a> {
    /// Bare times with no known unit are read as nanoseconds.
    pub fn new(unit: Option<Timescale>, cycles: Option<&'a Cycles>) -> TimeReading<'a> {
        TimeReading { unit: unit.unwrap_or(Timescale::NANOSECOND), cycles }
    }
}

impl From<Timescale> for TimeReading<'_> {
    fn from(unit: Timescale) -> Self {
        TimeReading { unit, cycles: None }
    }
}

/// How one log or sidecar prints times. The default is for a caller that reads no times.
#[derive(Clone, Debug, Default)]
pub struct LogClock {
    /// The precision that the simulator states.
    pub precision: Option<Timescale>,
    pub has_bare_times: bool,
    /// The unit of the first time that has one. A sidecar's is the nanosecond.
    pub printed_unit: Option<Timescale>,
    found: Option<BareUnit>,
    /// Set for a log that gives cycles in place of times.
    pub cycles: Option<Arc<Cycles>>,
    /// Why its cycles could not be found in a waveform.
    unplaced: Option<String>,
}

impl LogClock {
    /// Reads only the start and the end of the file.
    pub fn of(source: &Source, hints: &dyn UnitHints, progress: &Progress) -> Result<LogClock, InputError> {
        let mut clock = LogClock::default();
        if Layout::of(source)? == Layout::Sidecar {
            return Ok(LogClock { printed_unit: Some(Timescale::NANOSECOND), ..clock });
        }
        let mut bytes = Vec::new();
        let times = clock.sample(source.slice(0, HEAD_BYTES, &mut bytes)?);
        clock.sample(source.slice(source.len().saturating_sub(TAIL_BYTES as u64), TAIL_BYTES, &mut bytes)?);
        if clock.has_bare_times || hints.given().is_some() {
            clock.found = BareUnit::find(source.path(), clock.precision, hints, progress);
        }
        if times < ENOUGH_TIMES {
            clock.look_for_cycles(source, hints, progress)?;
        }
        Ok(clock)
    }

    fn look_for_cycles(
        &mut self,
        source: &Source,
        hints: &dyn UnitHints,
        progress: &Progress,
    ) -> Result<(), InputError> {
        let tally = CycleTally::of(source)?;
        if !tally.gives_cycles() {
            return Ok(());
        }
        match hints.cycles(source.path(), progress) {
            // Times with a unit and times without one cannot be put in order.
            Ok(cycles) if tally.timed > 0 && cycles.timescale().is_some() != self.tick().is_some() => {}
            Ok(cycles) => self.cycles = Some(cycles),
            Err(why) if tally.timed == 0 && tally.cycle_count() > 1 && hints.sidecars(source.path()).is_empty() => {
                (self.cycles, self.unplaced) = (Some(Cycles::as_printed().into()), Some(why));
            }
            Err(_) => {}
        }
        Ok(progress.check()?)
    }

    /// Where the times of a log that gives cycles came from.
    pub fn cycle_note(&self) -> Option<String> {
        let unplaced = self.unplaced.as_ref().map(|why| format!("times are cycle numbers, since {why}"));
        unplaced.or_else(|| Some(self.cycles.as_ref()?.placement()))
    }

    pub fn reading(&self) -> TimeReading<'_> {
        TimeReading::new(self.unit(), self.cycles.as_deref())
    }

    /// Updates the clock when a full read of `log` has met bare times that [`LogClock::of`] did not see.
    pub fn note_bare_times(&mut self, log: &Path, hints: &dyn UnitHints, progress: &Progress) {
        if !std::mem::replace(&mut self.has_bare_times, true) {
            self.found = BareUnit::find(log, self.precision, hints, progress);
        }
    }

    /// The unit in which to read bare times, if it is known.
    pub fn unit(&self) -> Option<Timescale> {
        self.found.map(|found| found.unit).or(self.precision)
    }

    /// The same with its origin, to show to the user. `None` if the log has no bare times.
    pub fn bare_unit(&self) -> Option<BareUnit> {
        self.found.filter(|_| self.has_bare_times)
    }

    pub fn lacks_unit(&self) -> bool {
        self.has_bare_times && self.unit().is_none() || self.cycles.as_ref().is_some_and(|it| it.timescale().is_none())
    }

    /// The unit of a bare number that the user types for this file, as in `--from 4100`.
    pub fn typed_unit(&self) -> Timescale {
        match &self.cycles {
            Some(cycles) if !self.has_bare_times => cycles.timescale(),
            _ => self.printed_unit.filter(|_| !self.has_bare_times).or(self.unit()),
        }
        .unwrap_or(Timescale::NANOSECOND)
    }

    /// Converts a time that the user typed. One with a unit cannot be compared with bare times of unknown unit.
    pub fn resolve(&self, typed: Stamp, log: &Path) -> Result<Time, MissingUnit> {
        match typed {
            Stamp::Absolute(_) if self.lacks_unit() => Err(MissingUnit(log.to_owned())),
            _ => Ok(typed.resolve(self.typed_unit())),
        }
    }

    /// The finest step of the file's times, or `None` if they are bare numbers of unknown unit.
    pub fn tick(&self) -> Option<Timescale> {
        let printed = self.printed_unit.map_or(Timescale::NANOSECOND, |unit| unit.min(Timescale::NANOSECOND));
        let own = if self.has_bare_times { self.unit() } else { Some(printed) };
        self.cycles.as_ref().map_or(own, |cycles| own.min(cycles.timescale()))
    }

    /// Returns how many times it saw.
    fn sample(&mut self, text: &[u8]) -> usize {
        let (mut scratch, mut times) = (Vec::new(), 0);
        for (_, line) in lines(text) {
            let line = content(uncoloured(line, &mut scratch));
            let found = recognise(line);
            if let Some(RunEvent::Precision(unit)) = found.and_then(|found| found.mark()) {
                self.precision = self.precision.or(super::text(unit).parse().ok());
            }
            let time = match found {
                Some(Line::Message(message)) => message.time,
                _ => leading_time(line).unwrap_or_default().0,
            };
            match Stamp::parse_prefix(time) {
                None => continue,
                Some((Stamp::Bare(1..), _)) => self.has_bare_times = true,
                Some((Stamp::Absolute(Time(1..)), _)) if self.printed_unit.is_none() => {
                    let unit = time.rsplit(u8::is_ascii_digit).next().unwrap_or_default();
                    self.printed_unit = super::text(unit).parse().ok();
                }
                // Zero is zero in any unit.
                Some(_) => {}
            }
            times += 1;
            if times == ENOUGH_TIMES {
                break;
            }
        }
        times
    }
}

/// Finds the power of ten that turns the log's number into the sidecar's time for most messages that are in both.
fn measure(log: &Path, sidecar: &Path, progress: &Progress) -> Option<Timescale> {
    let (printed, recorded) = (first_times(log, progress)?, first_times(sidecar, progress)?);
    let both = printed.iter().filter_map(|(message, &number)| Some((number, *recorded.get(message)?)));
    let pairs: Vec<(Time, Time)> = both.filter(|&(number, _)| number > Time::ZERO).collect();
    let nanosecond = Time::from_ns(1).0;
    // Either file may have rounded.
    let agrees = |unit: u128, &(number, time): &(Time, Time)| {
        (number.0.saturating_mul(unit) / nanosecond).abs_diff(time.0) < unit.max(nanosecond).min(time.0 / 2)
    };
    let fits = |&unit: &u128| pairs.iter().filter(|pair| agrees(unit, pair)).count() * 4 > pairs.len() * 3;
    Timescale::new(Time((0..=15).map(|power| 10u128.pow(power)).find(fits)?))
}

/// When each message near the start of a file first appears, by id and text. Bare numbers are read as nanoseconds.
fn first_times(path: &Path, progress: &Progress) -> Option<FxHashMap<(String, String), Time>> {
    let head = Source::from_bytes(path, io::head(path, MATCHED_BYTES).ok()?);
    let index = LogIndex::of(head, Some(Timescale::NANOSECOND), progress).ok()?;
    let rows = index.read(&(0..index.len() as u32).rev().collect::<Vec<_>>()).ok()?;
    let messages = rows.into_iter().filter(|row| row.sev.is_some() && !row.continues);
    // A log has a row for each line of a message, but a sidecar has one row for all of them.
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    Some(messages.filter_map(|row| Some(((row.id, first_line(&row.text)), row.time?))).collect())
}
