//! All that one row of waves shows, in the form that lets it be drawn and searched without a pass over its changes.

use std::ops::Range;
use std::sync::Arc;

use crate::base::time::{Time, Timescale};
use crate::base::vector::Vector;
use crate::io::{Cancelled, Progress};
use crate::metrics::MinMaxTree;
use crate::wave::{EnumTable, PackedKind, Radix, Trace, Value, ValueFormat};

/// A row's changes in one run.
pub struct RunTrace {
    pub trace: Arc<Trace>,
    pub scale: Timescale,
    /// The run's last tick.
    pub end: u64,
    /// The ticks at which a bit becomes x, where none was.
    pub unknown_starts: Vec<u64>,
}

pub struct RowTraces {
    /// In the run being debugged.
    pub bad: RunTrace,
    /// In the reference run, if there is one and it has the row's signals.
    pub good: Option<RunTrace>,
    pub differences: Vec<Range<u64>>,
    pub labels: Option<Arc<EnumTable>>,
    pub is_signed: bool,
    /// What else the user should know, such as why a value is missing.
    pub notes: Vec<String>,
}

impl RunTrace {
    pub(super) fn new(trace: Arc<Trace>, scale: Timescale, end: u64) -> RunTrace {
        let (mut unknown_starts, mut was_unknown) = (Vec::new(), false);
        for (index, &time) in trace.times().iter().enumerate() {
            let kind = trace.packed(Some(index)).kind;
            let is_unknown = kind == PackedKind::AllX || kind == PackedKind::Digits && trace.value(index).has_x();
            if is_unknown && !was_unknown {
                unknown_starts.push(time);
            }
            was_unknown = is_unknown;
        }
        RunTrace { trace, scale, end, unknown_starts }
    }

    /// After the end of its dump a run has no value.
    pub fn value_at(&self, time: Time) -> Value {
        if time <= self.scale.time(self.end) { self.trace.value_at(self.scale.ticks(time)) } else { Value::NotRecorded }
    }

    /// When the value at `time` began, and when it gives way to another.
    pub fn span_at(&self, time: Time) -> Option<(Time, Option<Time>)> {
        let (index, times) = (self.trace.index_at(self.scale.ticks(time))?, self.trace.times());
        Some((self.scale.time(times[index]), times.get(index + 1).map(|&tick| self.scale.time(tick))))
    }

    /// The ticks at which it takes the `typed` value. That is a name, a number as `format` writes it, or a number with
    /// its base, such as `'h1f` or `0b101`.
    pub fn ticks_of(&self, typed: &str, format: &ValueFormat, progress: &Progress) -> Result<Vec<u64>, Cancelled> {
        let plain = |text: &str| text.trim_matches('"').replace('_', "").trim_start_matches('0').to_lowercase();
        let has_base = typed.contains('\'') || typed.len() > 2 && ["0x", "0b"].iter().any(|it| typed.starts_with(it));
        let exact = Vector::parse(typed, self.trace.width()).filter(|_| has_base && self.trace.width() > 0);
        let exact = exact.map(|bits| Value::Bits(bits.digits()));
        let (wanted, radix, mut ticks) = (plain(typed), format.radix.unwrap_or_default(), Vec::new());
        for (index, &tick) in self.trace.times().iter().enumerate() {
            progress.check()?;
            let value = self.trace.value(index);
            let member = format.labels.as_ref().and_then(|labels| labels.label(&value));
            let is_named =
                [format.label(&value), member].into_iter().flatten().any(|it| it.eq_ignore_ascii_case(typed));
            let is_real = matches!(value, Value::Real(_))
                || matches!(radix, Radix::Float | Radix::Bfloat | Radix::Fixed(_) | Radix::UnsignedFixed(_));
            let shown = value.show(radix);
            let is_written = match shown.parse::<f64>() {
                Ok(number) if is_real => typed.parse() == Ok(number),
                _ => plain(&shown) == wanted,
            };
            if is_named || is_written || exact.as_ref() == Some(&value) {
                ticks.push(tick);
            }
        }
        Ok(ticks)
    }
}

impl RowTraces {
    /// The radix in which it is a number, where the user has chosen `radix`.
    pub fn numeric_radix(&self, radix: Option<Radix>) -> Radix {
        radix.unwrap_or(if self.is_signed { Radix::Signed } else { Radix::Unsigned })
    }

    /// Each of its values as a number, for an analog row. One that is not a finite number leaves a gap.
    pub fn numbers(&self, radix: Option<Radix>) -> MinMaxTree {
        let (trace, radix) = (&self.bad.trace, self.numeric_radix(radix));
        let is_plain = matches!(radix, Radix::Hex | Radix::Binary | Radix::Octal | Radix::Unsigned);
        let number = |index| match trace.packed(Some(index)).number() {
            Some(number) if is_plain => number as f64,
            _ => trace.value(index).to_f64(radix).filter(|number| number.is_finite()).unwrap_or(f64::NAN),
        };
        MinMaxTree::new((0..trace.times().len()).map(number).collect())
    }

    pub fn differs_at(&self, time: Time) -> bool {
        let tick = self.bad.scale.ticks(time);
        let next = self.differences.get(self.differences.partition_point(|interval| interval.end <= tick));
        next.is_some_and(|interval| interval.start <= tick)
    }
}
