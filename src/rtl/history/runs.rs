//! Finds when a process was triggered, and runs it on the values that it saw then.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::same_tick::Sampling;
use super::slice::Slice;
use super::{Sample, SignalHistory};
use crate::base::time::Time;
use crate::base::vector::{Bit, Vector};
use crate::rtl::eval::{self, Decision, Evaluated, Execution, Part, Unknown, Values, operators};
use crate::rtl::model::{Delay, ExprId, InstanceId, ProcessRef, Trigger, TriggerEdge, Variable};

/// One run of a process, made to find one variable's value.
pub struct ProcessRun {
    pub process: ProcessRef,
    pub time: u64,
    pub execution: Execution,
    /// The time of the value that it saw of each variable, if that is not its own time.
    sampled: FxHashMap<Variable, u64>,
    /// Nothing that can affect the variable has changed from this time up to the run.
    pub(super) since: u64,
    slice: Rc<Slice>,
}

impl ProcessRun {
    pub fn time_of_read(&self, variable: Variable) -> u64 {
        self.sampled.get(&variable).copied().unwrap_or(self.time)
    }

    /// Whether any arm of the decision assigns the variable that the run was made for.
    pub fn is_guarded_by(&self, decision: &Decision) -> bool {
        self.slice.around_writes.contains(&decision.statement)
    }
}

struct ClockEdge<'a> {
    instance: InstanceId,
    sampling: Sampling,
    round: u32,
    /// The clocks and asynchronous resets.
    triggers: Vec<(&'a Trigger, Part)>,
}

struct RunValues<'a, 'b> {
    history: &'b mut SignalHistory<'a>,
    slice: &'b Slice,
    time: u64,
    edge: Option<ClockEdge<'a>>,
    sampled: FxHashMap<Variable, u64>,
    since: u64,
}

impl RunValues<'_, '_> {
    fn at(&mut self, part: Part, time: u64) -> Evaluated {
        if !self.slice.reads.contains(&part.variable) {
            // A known value is cheaper than an unknown one, for which both arms of a branch run.
            let is_at_hand = self.history.is_dumped(part) && part.width > 0;
            return if is_at_hand {
                self.history.sample(part, time).value
            } else {
                Err(self.history.not_needed.clone())
            };
        }
        let Sample { value, since } = self.history.sample(part, time);
        self.since = self.since.max(since);
        if time != self.time {
            self.sampled.insert(part.variable, time);
        }
        value
    }
}

impl Values for RunValues<'_, '_> {
    fn read(&mut self, part: Part) -> Evaluated {
        let Some(edge) = &self.edge else { return self.at(part, self.time) };
        let (history, time) = (&mut *self.history, self.time);
        let is_needed = self.slice.reads.contains(&part.variable);
        let mut is_ordered = is_needed && (edge.sampling == Sampling::Racing || edge.round > 0);
        let round = edge.round;
        if let Some(&(trigger, _)) = edge.triggers.iter().find(|(_, own)| own.overlap(part) == Some(part)) {
            if time == 0 || history.has_event(edge.instance, trigger, time) {
                return self.at(part, time);
            }
            let is_released = is_needed && history.sample(part, time).value != history.sample(part, time - 1).value;
            is_ordered |= is_released && history.is_released_before_edge(edge.instance, time);
        }
        let old = self.at(part, time.saturating_sub(1));
        if !is_ordered {
            return old;
        }
        let seen = self.history.seen_in_round(part, time, round);
        if seen != old {
            self.since = time;
            self.sampled.remove(&part.variable);
        }
        seen
    }

    fn read_after(&mut self, part: Part, delay_fs: u64) -> Evaluated {
        let ticks = self.history.ticks(Delay::Femtoseconds(delay_fs)).unwrap_or(0);
        // What it reads later says nothing about whether an earlier run would do the same.
        let value = self.at(part, self.time + ticks);
        self.since = self.time;
        value
    }
}

impl SignalHistory<'_> {
    pub fn ticks(&self, delay: Delay) -> Option<u64> {
        match (delay, self.model.precision_fs.and(self.wave.timescale())) {
            (Delay::None, _) => Some(0),
            (Delay::Femtoseconds(delay), Some(tick)) => Some(tick.ticks(Time(delay.into()))),
            (Delay::Femtoseconds(ticks), None) => Some(ticks),
            (Delay::Unknown, _) => None,
        }
    }

    pub fn is_clocked(&self, process: ProcessRef) -> bool {
        self.model.process(process).triggers.iter().any(|trigger| trigger.edge != TriggerEdge::AnyChange)
    }

    /// Whether the process runs only at its events, and not whenever something that it reads changes.
    pub(super) fn waits_for_trigger(&self, process: ProcessRef, sampling: Sampling) -> bool {
        self.is_clocked(process) || sampling == Sampling::Standard && !self.model.process(process).triggers.is_empty()
    }

    pub(super) fn run(&mut self, process: ProcessRef, wanted: Variable, time: u64, sampling: Sampling) -> ProcessRun {
        let slice = self.slices.of(self.model, process, wanted);
        self.run_slice(process, slice, time, sampling)
    }

    pub(super) fn run_slice(
        &mut self,
        process: ProcessRef,
        slice: Rc<Slice>,
        time: u64,
        sampling: Sampling,
    ) -> ProcessRun {
        let model = self.model;
        let edge = self.is_clocked(process).then(|| {
            let (instance, mut triggers) = (process.instance, Vec::new());
            for trigger in &model.process(process).triggers {
                triggers.extend(self.parts_of_trigger(instance, trigger).iter().map(|&part| (trigger, part)));
            }
            ClockEdge { instance, sampling, round: self.round_of(process, time), triggers }
        });
        let sampled = FxHashMap::default();
        let mut values = RunValues { history: self, slice: &slice, time, edge, sampled, since: 0 };
        let execution = eval::run_process(model, process, &mut values);
        let RunValues { sampled, since, .. } = values;
        ProcessRun { process, time, execution, sampled, since, slice }
    }

    /// The signal of a trigger, or the operands of its expression.
    pub(super) fn parts_of_trigger(&mut self, instance: InstanceId, trigger: &Trigger) -> Rc<[Part]> {
        let model = self.model;
        let named = |expr| eval::constant_part(model, instance, expr);
        let find = || match named(trigger.signal) {
            Some(part) => Rc::from([part]),
            None => {
                model.contents(instance).expr(trigger.signal).kind.operands().into_iter().filter_map(named).collect()
            }
        };
        self.trigger_parts.entry((instance, trigger.signal)).or_insert_with(find).clone()
    }

    /// Whether the trigger's edge may have occurred at `time`, which is not 0.
    pub(super) fn has_event(&mut self, instance: InstanceId, trigger: &Trigger, time: u64) -> bool {
        match [time - 1, time].map(|time| self.evaluate(instance, trigger.signal, time)) {
            [Ok((old, _)), Ok((new, _))] => is_event(trigger.edge, &old, &new),
            _ => true,
        }
    }

    /// The last time up to `time` at which one of the process's events occurred.
    pub(super) fn last_trigger(&mut self, process: ProcessRef, time: u64) -> Result<Option<u64>, Unknown> {
        let mut latest = None;
        for trigger in &self.model.process(process).triggers {
            latest = self.last_event(process.instance, trigger, latest, time)?.or(latest);
        }
        // A level-sensitive block first runs when its signals get their first values.
        Ok(latest.or((!self.is_clocked(process)).then_some(0)))
    }

    fn last_event(
        &mut self,
        instance: InstanceId,
        trigger: &Trigger,
        after: Option<u64>,
        time: u64,
    ) -> Result<Option<u64>, Unknown> {
        let (mut new, mut since) = self.evaluate(instance, trigger.signal, time)?;
        while since > after.unwrap_or(0) && self.is_working() {
            let (old, earlier) = self.evaluate(instance, trigger.signal, since - 1)?;
            if is_event(trigger.edge, &old, &new) {
                let guard = trigger.only_if.map(|guard| self.evaluate(instance, guard, since - 1)).transpose()?;
                if guard.is_none_or(|(guard, _)| operators::truth(&guard) == Some(true)) {
                    return Ok(Some(since));
                }
            }
            (new, since) = (old, earlier);
        }
        // A four-state signal is x before its first value, so a reset that starts low has a falling edge.
        let starts_with_edge = !self.is_two_state && is_event(trigger.edge, &Vector::unknown(new.width()), &new);
        Ok((after.is_none() && starts_with_edge && trigger.only_if.is_none()).then_some(0))
    }

    /// The value of an expression, and a time from which it has not changed.
    fn evaluate(&mut self, instance: InstanceId, expr: ExprId, time: u64) -> Result<(Vector, u64), Unknown> {
        let (model, mut since) = (self.model, 0);
        let value = eval::evaluate(model, instance, expr, &mut |part| {
            let sample = self.sample(part, time);
            since = since.max(sample.since);
            sample.value
        })?;
        Ok((value, since))
    }
}

fn is_event(edge: TriggerEdge, old: &Vector, new: &Vector) -> bool {
    let height = |value: &Vector| match Bit::at(value.words(), 0) {
        Bit::Zero => 0,
        Bit::Floating | Bit::Unknown => 1,
        Bit::One => 2,
    };
    match edge {
        TriggerEdge::AnyChange => old != new,
        TriggerEdge::Rising => height(old) < height(new),
        TriggerEdge::Falling => height(old) > height(new),
        TriggerEdge::Either => height(old) != height(new),
    }
}
