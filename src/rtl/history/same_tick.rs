//! Works out what a clocked process sees of the signals that change in the very tick that triggers it.
//!
//! A waveform keeps only the value that each signal settles to. Within the tick, the first clocks rise in round 0, and
//! the registers that they load change in round 1. A clock that comes from such a register rises in round 1, so it sees
//! their new values.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Assigned, Giver, SignalHistory};
use crate::rtl::eval::{self, Evaluated, Part, Unknown, operators};
use crate::rtl::model::{InstanceId, ProcessKind, ProcessRef, Variable};

/// To tell whether inputs race with the clock, this many registers are checked at this many of their changes.
const REGISTERS_CHECKED: usize = 16;
const CHANGES_CHECKED: usize = 8;
/// The search for a clock's sources passes at most this many signals, nearest first, since a gate's enable leads anywhere.
const MAX_CLOCK_TREE_SIGNALS: usize = 64;

/// What a process sees of inputs that change in the tick that triggers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sampling {
    /// A clock edge sees old values, and a sensitivity list is taken at its word.
    Standard,
    /// The testbench changed the inputs just before the edge, as a C++ harness often does. An incomplete sensitivity
    /// list is taken as `@*`, as Verilator takes it. A block missed the first values of its signals, at time 0.
    Racing,
}

/// Where the edges of a clock can come from, behind its ports, gates and multiplexers.
#[derive(Default)]
struct ClockSources {
    inputs: Vec<Part>,
    registers: Vec<(ProcessRef, Variable)>,
}

/// What has been worked out so far.
#[derive(Default)]
pub(super) struct SameTick {
    usual: Option<Sampling>,
    racing_registers: FxHashMap<Part, bool>,
    racing_releases: FxHashMap<u64, bool>,
    seen_in_round: FxHashMap<(Part, u64, u32), Evaluated>,
    clock_sources: FxHashMap<Part, Rc<ClockSources>>,
    /// The processes whose clocks come from no register, so that they always run in round 0.
    in_first_round: FxHashSet<ProcessRef>,
    /// The processes whose round is being worked out further up the stack.
    asking: Vec<ProcessRef>,
}

impl SignalHistory<'_> {
    /// The processes that write `part`, apart from those of a testbench.
    fn logic_behind(&mut self, part: Part) -> Vec<ProcessRef> {
        let mut writers = self.writers_of(part);
        writers.retain(|&it| !matches!(self.model.process(it).kind, ProcessKind::Initial | ProcessKind::FreeRunning));
        writers
    }

    fn clock_sources(&mut self, clock: Part) -> Rc<ClockSources> {
        if let Some(known) = self.same_tick.clock_sources.get(&clock) {
            return known.clone();
        }
        let (mut sources, mut seen, mut waiting) =
            (ClockSources::default(), FxHashSet::default(), VecDeque::from([clock]));
        while let Some(part) = waiting.pop_front().filter(|_| seen.len() < MAX_CLOCK_TREE_SIGNALS) {
            if self.model.var(part.variable).is_constant() || !seen.insert(part) {
                continue;
            }
            let writers = self.logic_behind(part);
            sources.inputs.extend(writers.is_empty().then_some(part));
            for writer in writers {
                if self.is_clocked(writer) {
                    sources.registers.push((writer, part.variable));
                } else {
                    let slice = self.slices.of(self.model, writer, part.variable);
                    waiting.extend(slice.reads.iter().map(|&read| Part::whole(self.model, read)));
                }
            }
        }
        // The real source may lie beyond the limit.
        if !waiting.is_empty() {
            sources.registers.clear();
        }
        self.same_tick.clock_sources.entry(clock).or_insert(Rc::new(sources)).clone()
    }

    /// The round in which the process is triggered at `time`.
    pub(super) fn round_of(&mut self, process: ProcessRef, time: u64) -> u32 {
        if time == 0 || self.same_tick.in_first_round.contains(&process) || self.same_tick.asking.contains(&process) {
            return 0;
        }
        let triggers = &self.model.process(process).triggers;
        let mut sources = Vec::new();
        for trigger in triggers {
            let parts = self.parts_of_trigger(process.instance, trigger);
            sources.extend(parts.iter().map(|&part| (trigger, self.clock_sources(part))));
        }
        if sources.iter().all(|(_, sources)| sources.registers.is_empty()) {
            self.same_tick.in_first_round.insert(process);
            return 0;
        }
        sources.retain(|(trigger, _)| self.has_event(process.instance, trigger, time));
        self.same_tick.asking.push(process);
        let round = sources.iter().map(|(_, sources)| self.round_of_clock(sources, time)).min();
        self.same_tick.asking.pop();
        round.unwrap_or(0)
    }

    fn round_of_clock(&mut self, sources: &ClockSources, time: u64) -> u32 {
        let mut may_change = |input: Part| {
            let now = self.sample(input, time).value;
            now.is_err() || now != self.sample(input, time - 1).value
        };
        if sources.registers.is_empty() || sources.inputs.iter().any(|&input| may_change(input)) {
            return 0;
        }
        let rounds =
            sources.registers.iter().filter_map(|&(writer, register)| self.round_of_load(writer, register, time));
        rounds.min().unwrap_or(0)
    }

    /// The round in which a register changes, if its process is triggered at `time`.
    fn round_of_load(&mut self, writer: ProcessRef, register: Variable, time: u64) -> Option<u32> {
        let triggers = &self.model.process(writer).triggers;
        let is_triggered = triggers.iter().any(|trigger| self.has_event(writer.instance, trigger, time));
        let is_non_blocking = self.slices.of(self.model, writer, register).is_non_blocking;
        is_triggered.then(|| self.round_of(writer, time) + u32::from(is_non_blocking))
    }

    /// The value that the new inputs give, with the registers that have changed by that round.
    pub(super) fn seen_in_round(&mut self, part: Part, time: u64, round: u32) -> Evaluated {
        let old = self.sample(part, time.saturating_sub(1)).value;
        if let Some(known) = self.same_tick.seen_in_round.get(&(part, time, round)) {
            return known.clone();
        }
        // Entering the old value first ends any loop.
        self.same_tick.seen_in_round.insert((part, time, round), old.clone());
        let (model, writers, mut seen) = (self.model, self.logic_behind(part), old);
        if writers.is_empty() {
            seen = self.sample(part, time).value;
        } else if let Some(&writer) = writers.iter().find(|&&writer| self.is_clocked(writer)) {
            // A blocking write races with the other processes of its round, which are taken to run first.
            let is_earlier = |history: &mut Self| {
                history.round_of_load(writer, part.variable, time).is_some() && history.round_of(writer, time) < round
            };
            if round > 0 && is_earlier(self) {
                seen = self.sample(part, time).value;
            }
        } else {
            for writer in writers {
                let slice = self.slices.of(model, writer, part.variable);
                let mut read = |input: Part| match slice.reads.contains(&input.variable) {
                    true => stacker::maybe_grow(256 << 10, 8 << 20, || self.seen_in_round(input, time, round)),
                    false => Err(self.not_needed.clone()),
                };
                let execution = eval::run_process(model, writer, &mut read);
                let mut kept = |gap: Part| {
                    seen.clone().map(|bits| operators::slice(&bits, (gap.low - part.low) as i64, gap.width as u32))
                };
                seen = execution.final_value(part, &mut kept);
            }
        }
        self.same_tick.seen_in_round.insert((part, time, round), seen.clone());
        seen
    }

    /// The dumped registers of an instance, and then of those around it.
    fn registers_around(&mut self, inner: InstanceId) -> Vec<Part> {
        let instances = self.model.ancestry(inner).filter(|&it| self.binding.is_dumped(it));
        let variables = instances.flat_map(|instance| {
            (0..self.model.contents(instance).vars.len() as u32).map(move |var| Variable { instance, var })
        });
        let mut registers: Vec<_> = variables.map(|variable| Part::whole(self.model, variable)).collect();
        registers.retain(|&part| part.width > 0 && self.is_dumped(part) && self.is_register(part));
        registers
    }

    fn is_register(&mut self, part: Part) -> bool {
        self.writers_of(part).iter().any(|&writer| self.is_clocked(writer))
    }

    /// How the logic behind `part` samples. It races only if a dumped register can be explained in no other way: `part`
    /// itself, or one near it if it is not dumped.
    pub(super) fn usual_sampling(&mut self, part: Part, time: u64) -> Sampling {
        if self.is_dumped(part) {
            let races = self.is_register(part) && self.shows_race(part, time);
            return if races { Sampling::Racing } else { Sampling::Standard };
        }
        if self.same_tick.usual.is_none() && self.is_register(part) {
            self.same_tick.usual = Some(Sampling::Standard);
            let registers = self.registers_around(part.variable.instance);
            if self.any_shows_race(registers.into_iter().map(|register| register.variable), time) {
                self.same_tick.usual = Some(Sampling::Racing);
                self.forget_worked_out();
            }
        }
        self.same_tick.usual.unwrap_or(Sampling::Standard)
    }

    pub(super) fn any_shows_race(&mut self, registers: impl Iterator<Item = Variable>, time: u64) -> bool {
        let whole = registers.map(|register| Part::whole(self.model, register));
        let dumped: Vec<_> =
            whole.filter(|&part| part.width > 0 && self.is_dumped(part)).take(REGISTERS_CHECKED).collect();
        dumped.into_iter().any(|register| self.shows_race(register, time))
    }

    fn shows_race(&mut self, register: Part, time: u64) -> bool {
        if let Some(&known) = self.same_tick.racing_registers.get(&register) {
            return known;
        }
        let mut races = false;
        for mut before in [time, self.wave.end_time()] {
            for _ in 0..CHANGES_CHECKED / 2 {
                let (changed, Some(_)) = self.last_change(register, before) else { break };
                races = races || self.checked_assignments(register, changed, Sampling::Standard).is_racing;
                before = changed - 1;
            }
        }
        self.same_tick.racing_registers.insert(register, races);
        races
    }

    /// Whether an asynchronous reset that ends in the tick of a clock edge ended before that edge. It did if a dumped
    /// register shows it.
    pub(super) fn is_released_before_edge(&mut self, instance: InstanceId, time: u64) -> bool {
        if let Some(&known) = self.same_tick.racing_releases.get(&time) {
            return known;
        }
        self.same_tick.racing_releases.insert(time, false);
        let mut registers = self.registers_around(instance);
        registers.retain(|&register| self.sample(register, time).value != self.sample(register, time - 1).value);
        registers.truncate(REGISTERS_CHECKED);
        let races = registers.iter().any(|&it| self.checked_assignments(it, time, Sampling::Standard).is_racing);
        if races {
            self.same_tick.racing_releases.insert(time, true);
            self.forget_worked_out();
        }
        races
    }

    /// Two processes that write the same bits at once may run in either order. This puts first the write that the
    /// waveform shows, or says that it cannot. `writes` are sorted, latest first.
    pub(super) fn order_rival_writes(&mut self, writes: &mut [Assigned], time: u64) -> Option<Unknown> {
        let process = |write: &Assigned| if let Giver::Write(run, _) = &write.giver { Some(run.process) } else { None };
        for first in 0..writes.len() {
            for second in first + 1..writes.len() {
                let (one, other) = (&writes[first], &writes[second]);
                if other.time != one.time || self.is_initial(other) {
                    break;
                }
                let Some(shared) = one.part.overlap(other.part).filter(|_| process(one) != process(other)) else {
                    continue;
                };
                let rival = other.narrowed(shared).value;
                let is_overwritten = writes[..first].iter().any(|later| later.part.overlap(shared) == Some(shared));
                if is_overwritten || one.narrowed(shared).value == rival {
                    continue;
                }
                if !self.is_dumped(shared) {
                    return Some(
                        self.unknown(shared, "is written by two blocks at once, and either may have run last"),
                    );
                }
                if self.sample(shared, time).value == rival {
                    writes.swap(first, second);
                }
            }
        }
        None
    }

    fn forget_worked_out(&mut self) {
        self.worked_out.clear();
        self.same_tick.seen_in_round.clear();
    }
}
