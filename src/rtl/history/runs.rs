//! Finds when a process was triggered, and runs it on the values that it saw then.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::slice::Slice;
use super::{Sample, SignalHistory};
use crate::base::time::Time;
use crate::base::vector::{Bit, Vector};
use crate::rtl::eval::{self, Decision, Evaluated, Execution, Part, Unknown, Values, operators};
use crate::rtl::model::{Delay, ExprId, InstanceId, ProcessKind, ProcessRef, Trigger, TriggerEdge, Variable};

/// To tell whether inputs race with the clock, this many registers are checked at this many of their changes.
const REGISTERS_CHECKED: usize = 16;
const CHANGES_CHECKED: usize = 8;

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

/// What a process sees of signals that change in the tick that triggers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sampling {
    /// A clock edge sees old values, and a sensitivity list is taken at its word.
    Standard,
    /// The testbench changed the inputs just before the edge, as a C++ harness often does. An incomplete sensitivity
    /// list is taken as `@*`, as Verilator takes it. A block missed the first values of its signals, at time 0.
    Racing,
}

#[derive(Default)]
pub(super) struct Racing {
    usual: Option<Sampling>,
    seen_at_edge: FxHashMap<(Part, u64), Evaluated>,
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

struct RunValues<'a, 'b> {
    history: &'b mut SignalHistory<'a>,
    slice: &'b Slice,
    time: u64,
    /// If a clock edge triggered the run, how it samples, and its clocks and asynchronous resets.
    edge: Option<(Sampling, Vec<Variable>)>,
    sampled: FxHashMap<Variable, u64>,
    since: u64,
    not_needed: Unknown,
}

impl RunValues<'_, '_> {
    fn at(&mut self, part: Part, time: u64) -> Evaluated {
        if !self.slice.reads.contains(&part.variable) {
            // A known value is cheaper than an unknown one, for which both arms of a branch run.
            let is_at_hand = self.history.is_dumped(part) && part.width > 0;
            return if is_at_hand { self.history.sample(part, time).value } else { Err(self.not_needed.clone()) };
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
        match &self.edge {
            Some((sampling, triggers)) if !triggers.contains(&part.variable) => {
                let is_racing = *sampling == Sampling::Racing && self.slice.reads.contains(&part.variable);
                let old = self.at(part, self.time.saturating_sub(1));
                if !is_racing {
                    return old;
                }
                let seen = self.history.seen_at_racing_edge(part, self.time);
                if seen == old {
                    return old;
                }
                self.sampled.remove(&part.variable);
                self.at(part, self.time).and(seen)
            }
            _ => self.at(part, self.time),
        }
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
    pub(super) fn ticks(&self, delay: Delay) -> Option<u64> {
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
        let triggers = model.process(process).triggers.iter().flat_map(|trigger| {
            let named = |expr| eval::constant_part(model, process.instance, expr);
            let operands = model.contents(process.instance).expr(trigger.signal).kind.operands();
            [trigger.signal].into_iter().chain(operands).filter_map(named).map(|part| part.variable)
        });
        let edge = self.is_clocked(process).then(|| (sampling, triggers.collect()));
        let not_needed = Unknown::new("it has no effect on the signal in question", None);
        let sampled = FxHashMap::default();
        let mut values = RunValues { history: self, slice: &slice, time, edge, sampled, since: 0, not_needed };
        let execution = eval::run_process(model, process, &mut values);
        let RunValues { sampled, since, .. } = values;
        ProcessRun { process, time, execution, sampled, since, slice }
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

    /// The value that the old state and the new inputs give.
    fn seen_at_racing_edge(&mut self, part: Part, time: u64) -> Evaluated {
        let old = self.sample(part, time.saturating_sub(1)).value;
        // Entering the old value first ends any loop.
        if let Some(known) = self.racing.seen_at_edge.get(&(part, time)) {
            return known.clone();
        }
        self.racing.seen_at_edge.insert((part, time), old.clone());
        let (model, mut seen) = (self.model, old.clone());
        let mut writers = self.writers_of(part);
        writers.retain(|&it| !matches!(model.process(it).kind, ProcessKind::Initial | ProcessKind::FreeRunning));
        if writers.is_empty() {
            seen = self.sample(part, time).value;
        } else if !writers.iter().any(|&writer| self.is_clocked(writer)) {
            for writer in writers {
                let slice = self.slices.of(model, writer, part.variable);
                let mut read = |input: Part| match slice.reads.contains(&input.variable) {
                    true => stacker::maybe_grow(256 << 10, 8 << 20, || self.seen_at_racing_edge(input, time)),
                    false => Err(Unknown::new("it has no effect on the signal in question", None)),
                };
                let execution = eval::run_process(model, writer, &mut read);
                let mut kept = |gap: Part| {
                    seen.clone().map(|bits| operators::slice(&bits, (gap.low - part.low) as i64, gap.width as u32))
                };
                seen = execution.final_value(part, &mut kept);
            }
        }
        self.racing.seen_at_edge.insert((part, time), seen.clone());
        seen
    }

    /// How undumped logic samples. It races only if a dumped register near it can be explained in no other way.
    pub(super) fn usual_sampling(&mut self, undumped: Part, time: u64) -> Sampling {
        if self.racing.usual.is_none() && self.writers_of(undumped).iter().any(|&writer| self.is_clocked(writer)) {
            self.racing.usual = Some(Sampling::Standard);
            let instances = self.model.ancestry(undumped.variable.instance).filter(|&it| self.binding.is_dumped(it));
            let variables = instances.flat_map(|instance| {
                (0..self.model.contents(instance).vars.len() as u32).map(move |var| Variable { instance, var })
            });
            let mut registers: Vec<_> = variables.map(|variable| Part::whole(self.model, variable)).collect();
            registers.retain(|&part| {
                part.width > 0 && self.is_dumped(part) && self.writers_of(part).iter().any(|&it| self.is_clocked(it))
            });
            if registers.into_iter().take(REGISTERS_CHECKED).any(|register| self.shows_race(register, time)) {
                self.racing.usual = Some(Sampling::Racing);
            }
            self.worked_out.clear();
        }
        self.racing.usual.unwrap_or(Sampling::Standard)
    }

    fn shows_race(&mut self, register: Part, mut time: u64) -> bool {
        for _ in 0..CHANGES_CHECKED {
            let (changed, Some(_)) = self.last_change(register, time) else { break };
            if self.is_racing_change(register, changed) {
                return true;
            }
            time = changed - 1;
        }
        false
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
