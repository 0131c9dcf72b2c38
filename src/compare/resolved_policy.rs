//! A policy resolved for one pair: its times are in ticks, and its clock and reset are signals.

use std::ops::ControlFlow;

use super::{BAD, Edge, Offset, Pair, Policy, Unknowns, Until, ValueMatch};
use crate::base::cycles::{CycleEnd, Cycles};
use crate::base::time::{Stamp, Timescale, TypedTime};
use crate::base::vector::Bit;
use crate::io::Progress;
use crate::wave::{CycleOptions, CycleSignal, Packed, PackedKind, SignalId, Value, WaveError};

/// Times are in the pair's ticks, on the bad run's clock. The default is the exact comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ResolvedPolicy {
    pub common_only: bool,
    /// The bad run's clock, and the edge on which to sample.
    pub sampling: Option<(SignalId, Edge)>,
    pub tolerance: u64,
    /// It is positive when the bad run is late.
    pub offset: i64,
    pub from: u64,
    pub to: Option<u64>,
    pub epsilon: f64,
    pub unknowns: Unknowns,
    pub unknowns_until: Option<u64>,
}

impl ResolvedPolicy {
    /// Whether values are compared in any way but exactly and throughout.
    pub(crate) fn is_lenient(&self) -> bool {
        *self != ResolvedPolicy { common_only: self.common_only, ..ResolvedPolicy::default() }
    }

    /// Moves a time of the good run by the offset. A time that would be negative becomes zero.
    #[inline]
    pub(super) fn shifted(&self, time: u64) -> u64 {
        if time == u64::MAX { time } else { time.saturating_add_signed(self.offset) }
    }

    /// The next time after `time` at which every signal must be compared, even if none changes.
    #[inline]
    pub(super) fn next_full_check(&self, time: u64) -> u64 {
        let checks = [self.from, self.unknowns_until.unwrap_or(0)];
        checks.into_iter().filter(|&review| review > time).min().unwrap_or(u64::MAX)
    }

    #[inline]
    pub(super) fn value_match(&self, [good, bad]: [Packed; 2], time: u64) -> ValueMatch {
        match ValueMatch::of(good, bad) {
            ValueMatch::Differs if self.excuses(good, bad, time) => ValueMatch::Same,
            value_match => value_match,
        }
    }

    #[inline]
    fn excuses(&self, good: Packed, bad: Packed, time: u64) -> bool {
        let may_be_unknown =
            |value: Packed| matches!(value.kind, PackedKind::AllX | PackedKind::AllZ | PackedKind::Digits);
        if may_be_unknown(good) || may_be_unknown(bad) {
            return self.unknowns != Unknowns::Differs
                && self.unknowns_until.is_none_or(|until| time < until)
                && self.unknowns.excuses(&good.to_value(0), &bad.to_value(0));
        }
        (good.kind, bad.kind) == (PackedKind::Real, PackedKind::Real)
            && matches!((good.to_value(0), bad.to_value(0)), (Value::Real(a), Value::Real(b)) if (a - b).abs() <= self.epsilon)
    }
}

impl Unknowns {
    /// Whether two vectors match in every bit under this rule. The shorter is extended as in a VCD.
    pub(crate) fn excuses(self, good: &Value, bad: &Value) -> bool {
        let (Some(good), Some(bad)) = (good.bit_string(), bad.bit_string()) else { return false };
        let is_unknown = |digit: u8| digit != b'?' && !Bit::of_digit(digit).is_known();
        let is_excused = |ours: u8, theirs: u8| match self {
            Unknowns::Differs => false,
            Unknowns::Zero => is_unknown(ours) && (theirs == b'0' || is_unknown(theirs)),
            Unknowns::Any => is_unknown(ours) && theirs != b'?',
        };
        let mut bits = from_the_right(good).zip(from_the_right(bad)).take(good.len().max(bad.len()));
        bits.all(|(good, bad)| good == bad || is_excused(good, bad) || is_excused(bad, good))
    }
}

fn from_the_right(digits: &str) -> impl Iterator<Item = u8> {
    let padding = digits.bytes().next().filter(|&first| first != b'1').unwrap_or(b'0');
    digits.bytes().rev().chain(std::iter::repeat(padding))
}

impl Pair {
    pub(super) fn resolve_policy(&mut self, policy: &Policy, progress: &Progress) -> Result<(), WaveError> {
        let [clock, cycle] = [&policy.clock, &policy.cycle].map(|name| self.name_in_bad_run(name.as_deref()));
        self.cycle_options = CycleOptions { clock, cycle };
        let instant = |typed: Option<_>, end| typed.map(|typed| self.instant(typed, end, progress)).transpose();
        let length = |typed| self.in_time(typed, |cycles| cycles.length(typed), progress);
        let offset = match policy.offset {
            Some(Offset::Late(amount)) => self.whole_ticks(length(amount)?)?,
            Some(Offset::Early(amount)) => -self.whole_ticks(length(amount)?)?,
            None => 0,
        };
        let unknowns_until = match &policy.unknowns_until {
            Some(Until::Time(time)) => instant(Some(*time), CycleEnd::First)?,
            Some(Until::Reset(name)) => Some(self.release(name.as_deref(), progress)?),
            None => None,
        };
        let clock = || self.clock(policy.clock.as_deref());
        let named_clock = policy.clock.as_ref().map(|_| clock()).transpose()?;
        let unstated = if unknowns_until.is_some() { Unknowns::Zero } else { Unknowns::Differs };
        self.terms = ResolvedPolicy {
            common_only: policy.common_only,
            sampling: policy.edge.map(|edge| clock().map(|clock| (clock, edge))).transpose()?,
            tolerance: policy.tolerance.map_or(Ok(0), |typed| self.ticks(length(typed)?))?,
            offset,
            // A late run has nothing to be compared with until the good one starts.
            from: instant(policy.from, CycleEnd::First)?.unwrap_or(0).max(offset.max(0).unsigned_abs()),
            to: instant(policy.to, CycleEnd::Last)?,
            epsilon: policy.epsilon.unwrap_or(0.0),
            unknowns: policy.unknowns.unwrap_or(unstated),
            unknowns_until,
        };
        self.named_clock = named_clock;
        let starts_before_zero = self.end_times()[super::GOOD] == 0 && offset < 0;
        if self.terms.is_lenient() && (self.terms.from >= self.horizon() || starts_before_zero) {
            return Err(self.unusable("--from, --to and --offset leave no time that both runs cover".to_owned()));
        }
        Ok(())
    }

    pub(super) fn unusable(&self, cause: String) -> WaveError {
        WaveError::unusable(self.bad().path(), cause)
    }

    /// The last tick at or before a typed time.
    pub fn ticks(&self, stamp: Stamp) -> Result<u64, WaveError> {
        self.bad().tick_counting(self.timescale(), stamp)
    }

    /// The same for a time that may be a cycle.
    pub fn instant(&self, typed: TypedTime, end: CycleEnd, progress: &Progress) -> Result<u64, WaveError> {
        self.ticks(self.in_time(typed, |cycles| cycles.instant(typed, end), progress)?)
    }

    /// The clock is read only if a cycle was typed.
    fn in_time(
        &self,
        typed: TypedTime,
        convert: impl FnOnce(&Cycles) -> Result<Stamp, String>,
        progress: &Progress,
    ) -> Result<Stamp, WaveError> {
        typed.stamp().map_or_else(|| convert(self.cycles(progress)?).map_err(|why| self.unusable(why)), Ok)
    }

    /// The bad run's cycles, which are read once.
    pub(crate) fn cycles(&self, progress: &Progress) -> Result<&Cycles, WaveError> {
        if let Some(cycles) = self.cycles.get() {
            return Ok(cycles);
        }
        let cycles = self.bad().cycles(&self.cycle_options, progress)?.assuming(self.timescale());
        Ok(self.cycles.get_or_init(|| cycles))
    }

    /// The same, if something has needed them.
    pub(crate) fn cycles_in_use(&self) -> Option<&Cycles> {
        self.cycles.get()
    }

    /// What `--cycle` names in the bad run.
    pub(crate) fn cycle_signal(&self) -> Result<Option<CycleSignal>, WaveError> {
        self.cycle_options.cycle.as_deref().map(|name| self.bad().cycle_signal(name)).transpose()
    }

    fn whole_ticks(&self, amount: Stamp) -> Result<i64, WaveError> {
        let ticks = self.ticks(amount)?;
        let unit = amount.absolute().and(self.timescale()).unwrap_or(Timescale::NANOSECOND);
        let fits =
            unit.time(ticks) == amount.resolve(unit) && self.end_times()[super::GOOD].saturating_add(ticks) < u64::MAX;
        let refusal =
            || self.unusable("--offset is not a whole number of the files' ticks, or is too large".to_owned());
        i64::try_from(ticks).ok().filter(|_| fits).ok_or_else(refusal)
    }

    /// Like [`Wave::clock`](crate::wave::Wave::clock) in the bad run, but the name may be the good run's.
    pub(crate) fn clock(&self, named: Option<&str>) -> Result<SignalId, WaveError> {
        self.bad().clock(self.name_in_bad_run(named).as_deref())
    }

    fn name_in_bad_run(&self, typed: Option<&str>) -> Option<String> {
        let matched = self.bad().find(typed?).is_none().then(|| self.find(typed?)).flatten();
        matched.map(|id| self.name(id)).or(typed.map(str::to_owned))
    }

    /// When the bad run first leaves reset.
    fn release(&self, name: Option<&str>, progress: &Progress) -> Result<u64, WaveError> {
        let (wave, reset) = (self.bad(), self.bad().reset(self.name_in_bad_run(name).as_deref())?);
        let (active, mut released) = (wave.active_level(reset), None);
        wave.each_step(&[reset], progress, |step| {
            if (wave.level(step.before, reset), wave.level(step.after, reset)) != (Some(active), Some(!active)) {
                return ControlFlow::Continue(());
            }
            released = Some(step.time * self.scales[BAD]);
            ControlFlow::Break(())
        })?;
        released.ok_or_else(|| {
            let (name, from, to) = (wave.name(reset), u8::from(active), u8::from(!active));
            self.unusable(format!("{name} never goes from {from} to {to}; give --x-until a time"))
        })
    }
}
