//! Traces that are worked out from other traces: those of fields and slices, and of expressions.

use std::sync::Arc;

use super::condition::{Condition, Purpose};
use super::probes::{Probe, ProbeSource};
use crate::io::Progress;
use crate::session::SessionError;
use crate::wave::{Cell, Trace, Value};

/// How many changes pass between two looks at whether the work was cancelled.
const CHANGES_PER_CHECK: usize = 4096;

/// The changes of a dumped probe, given those of its [`Probe::signals`].
pub fn of_probe(probe: &Probe, signals: &[&Arc<Trace>], progress: &Progress) -> Result<Arc<Trace>, SessionError> {
    match (&probe.source, signals) {
        (ProbeSource::Signal(_), &[whole]) => Ok(whole.clone()),
        (ProbeSource::Slices(slices), &[whole]) if (1..=u64::BITS).contains(&whole.width()) => {
            // Opening a busy bus makes a row for each bit, so these avoid making text of each value.
            let (mut trace, mask) = (Trace::new(probe.width), u64::MAX >> (u64::BITS - probe.width.min(u64::BITS)));
            for (index, &time) in whole.times().iter().enumerate() {
                match whole.packed(Some(index)).number() {
                    Some(number) => {
                        trace.note(time, Cell::number(number.unbounded_shr(slices[0].low as u32) & mask).view(&[]))
                    }
                    None => trace.note_value(time, &probe.value(&[whole.value(index)])),
                }
            }
            Ok(trace.into())
        }
        _ => {
            let signals: Vec<&Trace> = signals.iter().map(|signal| &***signal).collect();
            combined(&signals, probe.width, progress, |values| Ok(probe.value(values))).map(Arc::new)
        }
    }
}

/// The changes of an expression, given those of its operands.
pub fn of_expression(condition: &Condition, operands: &[&Trace], progress: &Progress) -> Result<Trace, SessionError> {
    let value = |values: &[Value]| condition.value(values).map_err(|unknown| Purpose::Value.unevaluated(&unknown));
    combined(operands, condition.width(), progress, value)
}

/// Calls `combine` at time 0, and at each time at which one of `inputs` changes.
fn combined(
    inputs: &[&Trace],
    width: u32,
    progress: &Progress,
    combine: impl Fn(&[Value]) -> Result<Value, SessionError>,
) -> Result<Trace, SessionError> {
    let (mut values, mut passed) = (vec![Value::NotRecorded; inputs.len()], vec![0; inputs.len()]);
    let (mut trace, mut next, mut steps) = (Trace::new(width), Some(0), 0usize);
    while let Some(now) = next {
        for (at, input) in inputs.iter().enumerate() {
            if input.times().get(passed[at]) == Some(&now) {
                values[at] = input.value(passed[at]);
                passed[at] += 1;
            }
        }
        trace.note_value(now, &combine(&values)?);
        next = inputs.iter().zip(&passed).filter_map(|(input, &passed)| input.times().get(passed).copied()).min();
        steps += 1;
        if steps.is_multiple_of(CHANGES_PER_CHECK) {
            progress.check()?;
        }
    }
    Ok(trace)
}
