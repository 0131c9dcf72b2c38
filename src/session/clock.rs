//! The unit of times that a log prints as bare numbers, and where that knowledge comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::base::time::{Time, Timescale};
use crate::io::{self, Progress, Source};
use crate::log::LogIndex;
use crate::wave::Wave;

/// How much of a log and of its sidecar is searched for messages that both hold.
const HEAD_BYTES: u64 = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BareUnit {
    pub unit: Timescale,
    origin: &'static str,
}

/// What can tell the unit, the most trusted first.
#[derive(Clone, Default)]
pub struct UnitClues {
    pub given: Option<Timescale>,
    pub sidecars: Vec<PathBuf>,
    pub waves: Vec<PathBuf>,
}

impl BareUnit {
    /// `stated` is the precision that the log itself gives. The sidecar comes before that and before the waveform,
    /// because it shows what the numbers count even under a `$timeformat`. Clues that cannot be read tell nothing;
    /// their own readers report them.
    pub fn find(log: &Path, stated: Option<Timescale>, clues: &UnitClues, progress: &Progress) -> Option<BareUnit> {
        let from = |origin, unit: Option<Timescale>| unit.map(|unit| BareUnit { unit, origin });
        // A timescale is not worth running a converter for.
        let timescale =
            |wave: &PathBuf| Wave::from_source(Source::open(wave, progress).ok()?, progress).ok()?.timescale();
        from("your setting", clues.given)
            .or_else(|| from("the sidecar", clues.sidecars.iter().find_map(|sidecar| measured(log, sidecar, progress))))
            .or_else(|| from("the log's stated precision", stated))
            .or_else(|| clues.waves.iter().find_map(timescale).map(BareUnit::of_waveform))
    }

    pub fn of_waveform(unit: Timescale) -> BareUnit {
        BareUnit { unit, origin: "the waveform" }
    }
}

impl fmt::Display for BareUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bare times count {}, from {}", self.unit, self.origin)
    }
}

/// The power of ten that turns the log's number into the sidecar's time for nearly all messages that both hold.
fn measured(log: &Path, sidecar: &Path, progress: &Progress) -> Option<Timescale> {
    let (printed, recorded) = (first_times(log, progress)?, first_times(sidecar, progress)?);
    let both = printed.iter().filter_map(|(message, &number)| Some((number, *recorded.get(message)?)));
    let pairs: Vec<(Time, Time)> = both.filter(|&(number, _)| number > Time::ZERO).collect();
    let nominal = Timescale::NANOSECOND.time(1).0;
    // Either side may have rounded.
    let agrees = |unit: u128, &(number, time): &(Time, Time)| {
        (number.0.saturating_mul(unit) / nominal).abs_diff(time.0) < unit.max(nominal).min(time.0 / 2)
    };
    let fits = |&unit: &u128| pairs.iter().filter(|pair| agrees(unit, pair)).count() * 4 > pairs.len() * 3;
    Timescale::new(Time((0..=15).map(|power| 10u128.pow(power)).find(fits)?))
}

/// When each message near the start of a file first appears, with bare numbers taken as nanoseconds.
fn first_times(path: &Path, progress: &Progress) -> Option<FxHashMap<(String, String), Time>> {
    let head = Source::from_bytes(path, io::head(path, HEAD_BYTES).ok()?);
    let index = LogIndex::of(head, Some(Timescale::NANOSECOND), progress).ok()?;
    let rows = index.read(&(0..index.len() as u32).rev().collect::<Vec<_>>()).ok()?;
    let messages = rows.into_iter().filter(|row| row.sev.is_some() && !row.continues);
    // A log has a row for each line of a message, and a sidecar one for all.
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    Some(messages.filter_map(|row| Some(((row.id, first_line(&row.text)), row.time?))).collect())
}
