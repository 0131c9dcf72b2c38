//! Reads probes: their values at one time, or all their changes in one pass.

use std::ops::{ControlFlow, RangeInclusive};

use super::probes::{Probe, ProbeSource, Prober};
use crate::base::time::time_text;
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::rtl::eval::Part;
use crate::rtl::history::{SignalHistory, TraceStore};
use crate::wave::{Trace, Value, WaveError};

impl<'a> Prober<'a> {
    pub fn values_at(&mut self, probes: &[Probe], tick: u64, progress: &Progress) -> Result<Vec<Value>, WaveError> {
        let signals: Vec<_> = probes.iter().flat_map(Probe::signals).collect();
        let (dumped, traces) = (self.wave.values_at(&signals, tick, progress)?, TraceStore::default());
        let (mut values, mut rest) = (Vec::new(), dumped.as_slice());
        for probe in probes {
            values.push(match probe.source {
                ProbeSource::Undumped(part) => self.work_out(probe, part, tick..=tick, &traces, progress)?.remove(0).1,
                _ => probe.value(rest.split_off(..probe.signals().len()).unwrap_or_default()),
            });
        }
        Ok(values)
    }

    /// The changes of each probe. They cover at least `window`, and the change that is in force when it opens.
    pub fn traces(
        &mut self,
        probes: &[Probe],
        window: &RangeInclusive<u64>,
        progress: &Progress,
    ) -> Result<Vec<Trace>, WaveError> {
        let (wave, store) = (self.wave, TraceStore::default());
        let [start, end] = [window.start(), window.end()].map(|&time| time.min(wave.end_time()));
        let whole = probes.iter().filter(|probe| matches!(probe.source, ProbeSource::Signal(_)));
        let mut whole = wave.traces(&whole.flat_map(Probe::signals).collect::<Vec<_>>(), progress)?.into_iter();
        let sliced: Vec<_> = probes.iter().filter(|probe| matches!(probe.source, ProbeSource::Slices(_))).collect();
        let mut slices: Vec<_> = sliced.iter().map(|probe| Trace::new(probe.width)).collect();
        self.follow(&sliced, 0..=end, progress, |time, values| {
            slices.iter_mut().zip(values).for_each(|(trace, value)| trace.note_value(time, value));
            ControlFlow::Continue(())
        })?;
        let (mut slices, mut traces) = (slices.into_iter(), Vec::new());
        for probe in probes {
            match probe.source {
                ProbeSource::Signal(_) => traces.extend(whole.next()),
                ProbeSource::Slices(_) => traces.extend(slices.next()),
                ProbeSource::Undumped(part) => {
                    let (since, _) = self.history(&store, progress).last_change(part, start);
                    let mut trace = Trace::new(probe.width);
                    for (time, value) in self.work_out(probe, part, since..=end, &store, progress)?.iter().rev() {
                        trace.note_value(*time, value);
                    }
                    traces.push(trace);
                }
            }
        }
        Ok(traces)
    }

    /// Calls `see` with the settled values of all `probes`: first as they are when `window` opens, and then for each time
    /// in it at which one may have changed. Only the changes of what was not dumped are held in memory.
    pub fn follow(
        &mut self,
        probes: &[&Probe],
        window: RangeInclusive<u64>,
        progress: &Progress,
        see: impl FnMut(u64, &[Value]) -> ControlFlow<()> + Send,
    ) -> Result<(), WaveError> {
        let (mut signals, mut owners, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        let (mut undumped, traces) = (Vec::new(), TraceStore::default());
        for (index, probe) in probes.iter().enumerate() {
            let start = signals.len();
            signals.extend(probe.signals());
            owners.resize(signals.len(), index);
            spans.push(start..signals.len());
            if let ProbeSource::Undumped(part) = probe.source {
                let changes = self.work_out(probe, part, window.clone(), &traces, progress)?;
                undumped.extend(changes.into_iter().map(|(time, value)| (time, index, value)));
            }
        }
        undumped.sort_by_key(|&(time, ..)| std::cmp::Reverse(time));
        let mut steps = Steps { see, values: vec![Value::NotRecorded; probes.len()], now: None, undumped };
        let (mut dumped, mut flow) = (vec![Value::NotRecorded; signals.len()], ControlFlow::Continue(()));
        let wave = self.wave;
        wave.watch_from(*window.start(), 0..0, &signals, 1, progress, |index, time, value| {
            if time > *window.end() {
                return ControlFlow::Break(());
            }
            let (probe, time) = (owners[index], time.max(*window.start()));
            flow = steps.advance(time);
            dumped[index] = value.to_value(wave.width(signals[index]));
            steps.values[probe] = probes[probe].value(&dumped[spans[probe].clone()]);
            flow
        })?;
        if flow.is_continue() {
            _ = steps.advance(u64::MAX);
        }
        Ok(())
    }

    fn history<'h>(&self, traces: &'h TraceStore, progress: &'h Progress) -> SignalHistory<'h>
    where
        'a: 'h,
    {
        SignalHistory::new(self.binding.expect("only the RTL names what was not dumped"), self.wave, traces, progress)
    }

    /// The values of bits that were not dumped, latest first. What cannot be worked out has none, and gets a warning.
    fn work_out(
        &mut self,
        probe: &Probe,
        part: Part,
        window: RangeInclusive<u64>,
        traces: &TraceStore,
        progress: &Progress,
    ) -> Result<Vec<(u64, Value)>, WaveError> {
        let mut history = self.history(traces, progress);
        let (mut changes, mut doubt, mut time) = (Vec::new(), None, *window.end());
        loop {
            let sample = history.sample(part, time);
            let since = sample.since.max(*window.start());
            let value = match sample.value {
                Ok(bits) => value_of(&bits, probe.width),
                Err(unknown) => {
                    doubt.get_or_insert((time, unknown.reason));
                    Value::NotRecorded
                }
            };
            changes.pop_if(|(_, later)| *later == value);
            changes.push((since, value));
            if since == *window.start() || progress.check().is_err() {
                break;
            }
            time = since - 1;
        }
        history.finish()?;
        if let Some((time, reason)) = doubt {
            let time = time_text(self.wave.timescale(), time);
            self.warnings.push(format!("the value of {} at {time} is unknown: {reason}", probe.name));
        }
        Ok(changes)
    }
}

/// What the evaluator's `bits` stand for. A real has a `width` of 0.
pub fn value_of(bits: &Vector, width: u32) -> Value {
    let digits = bits.digits();
    let real = (width == 0).then(|| u64::from_str_radix(&digits, 2).ok()).flatten();
    real.map_or(Value::Bits(digits), |number| Value::Real(f64::from_bits(number)))
}

/// Gathers the changes of one time, and merges in those of what was not dumped.
struct Steps<F> {
    see: F,
    values: Vec<Value>,
    /// The time of the changes that `see` has not been told of.
    now: Option<u64>,
    /// The time, the probe and the value of each change that is still to come, latest first.
    undumped: Vec<(u64, usize, Value)>,
}

impl<F: FnMut(u64, &[Value]) -> ControlFlow<()>> Steps<F> {
    /// Reports every step before `time`, and starts that one.
    fn advance(&mut self, time: u64) -> ControlFlow<()> {
        while let Some((earlier, probe, value)) = self.undumped.pop_if(|change| change.0 <= time) {
            self.start(earlier)?;
            self.values[probe] = value;
        }
        self.start(time)
    }

    fn start(&mut self, time: u64) -> ControlFlow<()> {
        match self.now.replace(time) {
            Some(before) if before != time => (self.see)(before, &self.values),
            _ => ControlFlow::Continue(()),
        }
    }
}
