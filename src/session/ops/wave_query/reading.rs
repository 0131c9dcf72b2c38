//! Reads probes: their values at one time, or all their changes in one pass.

use std::ops::{ControlFlow, RangeInclusive};

use super::probes::{Probe, ProbeSource, Prober};
use crate::io::Progress;
use crate::session::SessionError;
use crate::wave::{Trace, Value};

impl Prober<'_> {
    pub fn values_at(&self, probes: &[Probe], tick: u64, progress: &Progress) -> Result<Vec<Value>, SessionError> {
        let signals: Vec<_> = probes.iter().flat_map(Probe::signals).collect();
        let dumped = self.wave.values_at(&signals, tick, progress)?;
        let (mut values, mut rest) = (Vec::new(), dumped.as_slice());
        for probe in probes {
            values.push(probe.value(rest.split_off(..probe.signals().len()).unwrap_or_default()));
        }
        Ok(values)
    }

    /// The changes of each probe. They cover at least `window`, and the change that is in force when it opens.
    pub fn traces(
        &self,
        probes: &[Probe],
        window: &RangeInclusive<u64>,
        progress: &Progress,
    ) -> Result<Vec<Trace>, SessionError> {
        let is_signal = |probe: &&Probe| matches!(probe.source, ProbeSource::Signal(_));
        let (signals, others): (Vec<_>, Vec<_>) = probes.iter().partition(is_signal);
        let signals: Vec<_> = signals.into_iter().flat_map(Probe::signals).collect();
        let mut derived: Vec<_> = others.iter().map(|probe| Trace::new(probe.width)).collect();
        let note = |time, values: &[Value]| {
            derived.iter_mut().zip(values).for_each(|(trace, value)| trace.note_value(time, value));
            ControlFlow::Continue(())
        };
        self.follow(&others, &(0..=*window.end()), progress, note)?;
        let (mut signals, mut derived) = (self.wave.traces(&signals, progress)?.into_iter(), derived.into_iter());
        Ok(probes.iter().filter_map(|probe| if is_signal(&probe) { signals.next() } else { derived.next() }).collect())
    }

    /// Calls `see` with the settled values of all `probes`: first for a time no later than the start of `window`, if they
    /// have values by then, and then for each time in it at which one may have changed.
    pub fn follow(
        &self,
        probes: &[&Probe],
        window: &RangeInclusive<u64>,
        progress: &Progress,
        mut see: impl FnMut(u64, &[Value]) -> ControlFlow<()> + Send,
    ) -> Result<(), SessionError> {
        let (mut signals, mut owners, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for (index, probe) in probes.iter().enumerate() {
            let start = signals.len();
            signals.extend(probe.signals());
            owners.resize(signals.len(), index);
            spans.push(start..signals.len());
        }
        let (mut dumped, mut values) =
            (vec![Value::NotRecorded; signals.len()], vec![Value::NotRecorded; probes.len()]);
        let mut settle = |time, changed: &mut Vec<usize>, dumped: &[Value]| {
            changed.sort_unstable();
            changed.dedup();
            for probe in changed.drain(..) {
                values[probe] = probes[probe].value(&dumped[spans[probe].clone()]);
            }
            see(time, &values)
        };
        let (mut now, mut changed) = (0, Vec::new());
        self.wave.watch_from(*window.start(), 0..0, &signals, 1, progress, |index, time, value| {
            if time != now && !changed.is_empty() {
                settle(now, &mut changed, &dumped)?;
            }
            if time > *window.end() {
                return ControlFlow::Break(());
            }
            (now, dumped[index]) = (time, value.to_value(self.wave.width(signals[index])));
            changed.push(owners[index]);
            ControlFlow::Continue(())
        })?;
        if !changed.is_empty() {
            _ = settle(now, &mut changed, &dumped);
        }
        Ok(())
    }
}
