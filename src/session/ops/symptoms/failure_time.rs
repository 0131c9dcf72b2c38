//! Places the first error in the failing run's waveform.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::cycles::CycleEnd;
use crate::base::time::{Stamp, Time, Timescale, TypedTime};
use crate::io::Progress;
use crate::log::UnitOrigin;
use crate::session::{Session, SessionError, Side};

/// A tick at which the error may have been printed.
#[derive(Clone, Copy, PartialEq)]
pub struct FailureTick {
    pub tick: u64,
    /// If not, it was printed at some time up to `tick`.
    pub is_timed: bool,
}

impl Session {
    /// A cycle stands for its last tick, when its values have settled.
    pub(super) fn typed_tick(&self, typed: TypedTime, progress: &Progress) -> Result<u64, SessionError> {
        let waves = self.bound_waves(progress)?;
        let stamp = match typed {
            TypedTime::Stamp(stamp) => stamp,
            TypedTime::Cycle(_) => {
                self.cycles(progress)?.instant(typed, CycleEnd::Last).map_err(SessionError::refusal)?
            }
        };
        let wave = waves.wave(Side::Bad);
        Ok(wave.tick_counting(wave.timescale().or(waves.timescale()), stamp)?)
    }

    /// The likeliest comes first. There are several where the log leaves the unit or the numbering of cycles open.
    pub(super) fn failure_ticks(&self, progress: &Progress) -> Result<Vec<FailureTick>, SessionError> {
        let timed = |tick| FailureTick { tick, is_timed: true };
        if let Some(at) = self.request.waves.at {
            return Ok(vec![timed(self.typed_tick(at, progress)?)]);
        }
        let waves = self.bound_waves(progress)?;
        let (wave, end) = (waves.wave(Side::Bad), waves.wave(Side::Bad).end_time());
        let (scale, unknown) = (wave.timescale().unwrap_or(waves.scale()), FailureTick { tick: end, is_timed: false });
        let Some((run, error)) = self.run().and_then(|run| Some((run, run.first_error.as_ref()?))) else {
            return Ok(vec![unknown]);
        };
        let in_nanoseconds = |time: Time| Timescale::NANOSECOND.ticks(time);
        let stamp = error.stamp.or_else(|| stamp_in(&error.msg));
        if let Some(Stamp::Absolute(time)) = stamp {
            // Without a `timescale a tick is dumped as a second, whatever unit the testbench prints after it.
            let is_nominal = scale.time(1) >= Time::from_ns(1_000_000_000) && time < scale.time(1);
            return Ok(vec![timed(if is_nominal { in_nanoseconds(time) } else { scale.ticks(time) })]);
        }
        let log = self.log(progress)?;
        Ok(match (stamp, log.cycles().zip(run.failure_cycle())) {
            (Some(bare), _) => {
                let known =
                    log.bare_unit().filter(|found| found.origin != UnitOrigin::Waveform).map(|found| found.unit);
                let known = known.filter(|_| wave.timescale().is_some());
                // `%t` prints the waveform's own ticks, and `$time` with `%d` the module's unit, which is mostly 1 ns.
                let [first, other] =
                    [known.unwrap_or(scale), Timescale::NANOSECOND].map(|unit| scale.ticks(bare.resolve(unit)));
                let other = (known.is_none() && other > first && other <= end).then_some(other);
                [first].into_iter().chain(other).map(timed).collect()
            }
            // A checker on the clock prints a cycle's number at the edge that ends it.
            (None, Some((cycles, number))) => {
                let last = cycles.end_of(number).map(|last| timed((scale.ticks(last) + 1).min(end)));
                last.into_iter().chain((cycles.is_guess() || last.is_none()).then_some(unknown)).collect()
            }
            (None, None) => vec![unknown],
        })
    }
}

/// A time within the text, as in `Error at 265 ns` or `(time=265)`. A bare number after `at` is as likely an address.
fn stamp_in(text: &str) -> Option<Stamp> {
    static BEFORE_TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)(?:(\btime\b|\bt=)|\bat\b|@)[ :=]*").expect("a valid pattern"));
    BEFORE_TIME.captures_iter(text).find_map(|found| {
        let rest = &text[found.get(0)?.end()..];
        let (stamp, length) = Stamp::parse_prefix(rest.as_bytes())?;
        let is_whole = !rest[length..].starts_with(char::is_alphanumeric);
        (is_whole && (found.get(1).is_some() || stamp.absolute().is_some())).then_some(stamp)
    })
}
