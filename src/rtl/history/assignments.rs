//! Finds the assignment that each bit last got its value from.

use std::cmp::Reverse;
use std::rc::Rc;

use super::SignalHistory;
use super::runs::ProcessRun;
use super::same_tick::Sampling;
use crate::base::vector::{Bit, Vector};
use crate::rtl::Binding;
use crate::rtl::eval::{self, Evaluated, Part, Unknown, WriteId, operators};
use crate::rtl::model::{Access, BodyKind, Delay, InstanceId, ProcessKind, ProcessRef, VarKind, Variable};
use crate::wave::Direction;

/// What gave some bits their value.
#[derive(Clone)]
pub enum Giver {
    Write(Rc<ProcessRun>, WriteId),
    /// The value in the declaration of a variable or a parameter.
    Declaration,
    /// Nothing has assigned the variable so far, or nothing drives the net.
    Nothing,
    /// It is an input of a top module.
    Outside,
}

#[derive(Clone)]
pub struct Assigned {
    pub part: Part,
    pub value: Evaluated,
    /// When the value took effect.
    pub time: u64,
    pub giver: Giver,
}

#[derive(Default)]
pub struct Assignments {
    /// They cover all bits, and overlap only on a net with several drivers.
    pub all: Vec<Assigned>,
    /// The latest run of each process that has left some of the bits as they were.
    pub holding: Vec<Rc<ProcessRun>>,
    /// Why they cannot be trusted, if so.
    pub doubt: Option<Unknown>,
    /// Whether the doubt is that the waveform has another value.
    pub is_contradicted: bool,
    /// Whether the inputs were taken to change before the clock edge of the same tick, as the waveform requires.
    pub is_racing: bool,
    pub(super) since: u64,
}

impl SignalHistory<'_> {
    /// The assignments behind the value at `time`, checked against the waveform if it has that value.
    pub fn assignments(&mut self, part: Part, time: u64) -> Assignments {
        let sampling = self.usual_sampling(part, time);
        if self.is_dumped(part) {
            self.checked_assignments(part, time, sampling)
        } else {
            self.search(part, time, sampling)
        }
    }

    /// Tries the other sampling if the `usual` one does not give the dumped value.
    pub(super) fn checked_assignments(&mut self, part: Part, time: u64, usual: Sampling) -> Assignments {
        let mut found = Assignments { is_racing: usual == Sampling::Racing, ..self.search(part, time, usual) };
        // A write at an unknown time may have happened. If the values agree, it did no harm.
        let other_cause = found.doubt.take();
        let (Ok(computed), Ok(dumped)) = (combined(part, &found.all), self.sample(part, time).value) else {
            return found;
        };
        if self.agrees(&computed, &dumped) {
            return found;
        }
        let other = self.search(part, time, if found.is_racing { Sampling::Standard } else { Sampling::Racing });
        if combined(part, &other.all).is_ok_and(|computed| self.agrees(&computed, &dumped)) {
            return Assignments { doubt: None, is_racing: !found.is_racing, ..other };
        }
        // A class or a Python testbench can drive what the RTL does not, and anything can drive an outermost inout.
        let is_inout = self.model.var(part.variable).port == Some(Direction::Inout);
        let is_undriven = self.writers_of(part).is_empty() && self.missing_logic(part).is_none();
        if is_undriven || is_inout && part.variable.instance == self.binding.root() {
            let all = vec![Assigned { part, value: Ok(dumped), time: 0, giver: Giver::Outside }];
            return Assignments { all, ..Assignments::default() };
        }
        if other_cause.is_some() {
            return Assignments { doubt: other_cause, ..found };
        }
        let why = format!(
            "is {} by the RTL and {} in the waveform; it may be forced, or the RTL may not be what was simulated",
            computed.digits(),
            dumped.digits()
        );
        Assignments { doubt: Some(self.unknown(part, &why)), is_contradicted: true, ..found }
    }

    /// The processes that can write any of these bits.
    pub fn writers_of(&mut self, part: Part) -> Vec<ProcessRef> {
        let (model, variable) = (self.model, part.variable);
        let all = self.writers.entry(variable).or_insert_with(|| {
            let accesses = model.accesses(variable).into_iter();
            let writes =
                accesses.filter(|access| access.is_write && was_simulated(self.binding, access.process.instance));
            let part_of = |access: Access| {
                Some((access.process, eval::constant_part(model, access.process.instance, access.expr)?))
            };
            writes.filter_map(part_of).collect()
        });
        let mut found: Vec<_> = all.iter().filter(|(_, own)| own.overlap(part).is_some()).map(|own| own.0).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    pub(super) fn search(&mut self, part: Part, time: u64, sampling: Sampling) -> Assignments {
        let mut found = Assignments::default();
        let mut possible = Vec::new();
        for process in self.writers_of(part) {
            match self.model.process(process).kind {
                ProcessKind::Final | ProcessKind::Assertion => {}
                ProcessKind::Initial => self.search_initial(process, part, time, &mut found, &mut possible),
                ProcessKind::FreeRunning => {
                    let doubt = self.driven_by(part, process, "a block with its own delays or waits");
                    found.doubt = Some(doubt.clone());
                    possible.push(Assigned { part, value: Err(doubt), time: 0, giver: Giver::Nothing });
                }
                ProcessKind::BlackBox { child } => {
                    let box_name =
                        self.model.children(process.instance).nth(child as usize).map(|it| self.model.body(it));
                    let what = format!("the black box {}", box_name.map_or("", |body| &body.module));
                    let value = Err(self.driven_by(part, process, &what));
                    possible.push(Assigned { part, value, time: 0, giver: Giver::Nothing });
                }
                _ => self.search_process(process, part, time, sampling, &mut found),
            }
        }
        let var = self.model.var(part.variable);
        let is_net = matches!(var.kind, VarKind::Wire | VarKind::SpecialNet);
        let mut candidates = std::mem::take(&mut found.all);
        // Of two that take effect at once, the one of an initial block is the earlier.
        candidates.sort_by_key(|assigned| Reverse((assigned.time, !self.is_initial(assigned))));
        if !is_net && self.writers_of(part).len() > 1 {
            found.doubt = self.order_rival_writes(&mut candidates, time).or(found.doubt);
        }
        let mut gaps = vec![part];
        for assigned in candidates {
            let kept = claim(&mut gaps, assigned.part);
            found
                .all
                .extend(if is_net { vec![assigned.part] } else { kept }.into_iter().map(|it| assigned.narrowed(it)));
        }
        found.doubt = self.missing_logic(part).or(found.doubt).or_else(|| self.open_to_classes(part));
        for gap in gaps {
            let unassigned = self.unassigned(gap);
            let guess = possible.iter().find(|it| it.part.overlap(gap).is_some());
            found.all.push(match guess.filter(|_| !matches!(unassigned.giver, Giver::Outside)) {
                Some(guess) => Assigned { part: gap, ..guess.clone() },
                None => unassigned,
            });
        }
        found.since = found.all.iter().map(|assigned| assigned.time).fold(found.since, u64::max);
        found
    }

    /// Why the model may lack some of what drives these bits.
    fn missing_logic(&self, part: Part) -> Option<Unknown> {
        let (model, instance, var) = (self.model, part.variable.instance, self.model.var(part.variable));
        if var.kind == VarKind::SpecialNet {
            return Some(self.unknown(part, "is a net with its own resolution, such as a wand, a tri1 or a supply"));
        }
        if var.is_constant() || var.port == Some(Direction::Input) {
            return None;
        }
        if model.body(instance).kind == BodyKind::BlackBox {
            return Some(self.unknown(part, &format!("is driven by the black box {}", model.body(instance).module)));
        }
        let error = model.error_within(instance)?;
        let why = format!("{} may be driven by code that does not compile: {}", self.name(part), error.message);
        Some(Unknown::new(why, Some(error.at)))
    }

    /// The model has no classes, and they reach these variables through a virtual interface or by their package's name.
    fn open_to_classes(&mut self, part: Part) -> Option<Unknown> {
        let (model, var) = (self.model, self.model.var(part.variable));
        let is_open = matches!(model.body(part.variable.instance).kind, BodyKind::Interface | BodyKind::Package)
            && !var.is_constant()
            && self.writers_of(part).iter().all(|&writer| model.process(writer).kind == ProcessKind::Initial);
        is_open.then(|| self.unknown(part, "has no driver in the RTL, so the testbench may drive it"))
    }

    pub(super) fn is_initial(&self, assigned: &Assigned) -> bool {
        matches!(&assigned.giver, Giver::Write(run, _) if self.model.process(run.process).kind == ProcessKind::Initial)
    }

    fn driven_by(&self, part: Part, process: ProcessRef, what: &str) -> Unknown {
        Unknown::new(format!("{} may be driven by {what}", self.name(part)), Some(self.model.process(process).at))
    }

    fn unassigned(&mut self, part: Part) -> Assigned {
        let (model, variable) = (self.model, part.variable);
        let (var, width) = (model.var(variable), part.width as u32);
        let is_input = var.port.is_some_and(|direction| direction != Direction::Output);
        let (giver, value) = if is_input && variable.instance == self.binding.root() {
            (Giver::Outside, Err(self.unknown(part, "is an input of the design")))
        } else if let Some(initial) = var.initial {
            let whole = eval::evaluate(model, variable.instance, initial, &mut |read| self.sample(read, 0).value);
            (Giver::Declaration, whole.map(|whole| operators::slice(&whole, part.low as i64, width)))
        } else if var.kind == VarKind::Variable && self.is_dumped(part) && self.sample(part, 0).value.is_ok() {
            // A simulator can start a variable at any value.
            (Giver::Nothing, self.sample(part, 0).value)
        } else if var.kind == VarKind::Variable {
            let is_four_state = model.type_of(variable).is_four_state || self.is_two_state;
            (Giver::Nothing, Ok(if is_four_state { Vector::unknown(width) } else { Vector::number(width, 0) }))
        } else {
            (Giver::Nothing, Ok(Vector::filled(width, [0, u32::MAX])))
        };
        Assigned { part, value, time: 0, giver }
    }

    /// An initial block runs once. What it writes at a time that is not known goes to `possible`.
    fn search_initial(
        &mut self,
        process: ProcessRef,
        part: Part,
        time: u64,
        found: &mut Assignments,
        possible: &mut Vec<Assigned>,
    ) {
        let run = self.initial_run(process, part.variable);
        let mut writes = run.execution.writes.iter().filter(|write| write.part.overlap(part).is_some());
        match writes.rfind(|write| !write.is_certain || write.delay == Delay::Unknown) {
            None => self.collect(&run, time, &mut vec![part], &mut found.all),
            Some(write) => {
                let doubt = self.driven_by(part, process, "an initial block that dvlens cannot follow");
                let doubt = write.value.clone().err().filter(|_| write.delay == Delay::None).unwrap_or(doubt);
                found.doubt = found.doubt.take().or((write.delay != Delay::None).then(|| doubt.clone()));
                possible.push(Assigned { part, value: Err(doubt), time: 0, giver: Giver::Nothing });
            }
        }
    }

    fn initial_run(&mut self, process: ProcessRef, variable: Variable) -> Rc<ProcessRun> {
        if let Some(run) = self.initial_runs.get(&(process, variable)) {
            return run.clone();
        }
        let run = Rc::new(self.run(process, variable, 0, Sampling::Standard));
        self.initial_runs.insert((process, variable), run.clone());
        run
    }

    /// Runs a process at earlier and earlier times, until it has assigned all of the bits that it can.
    fn search_process(
        &mut self,
        process: ProcessRef,
        part: Part,
        time: u64,
        sampling: Sampling,
        found: &mut Assignments,
    ) {
        let (is_clocked, mut rest) = (self.is_clocked(process), vec![part]);
        let has_triggers = !self.model.process(process).triggers.is_empty();
        let is_procedural = has_triggers || self.model.process(process).kind == ProcessKind::Combinational;
        let waits = self.waits_for_trigger(process, sampling);
        let own = self.writers[&part.variable].iter().filter(|(writer, _)| *writer == process);
        let mut gaps: Vec<_> = own.flat_map(|&(_, own)| claim(&mut rest, own)).collect();
        let (mut limit, mut is_latest) = (Some(time), true);
        let mut inertia = (self.model.process(process).kind == ProcessKind::Continuous).then(Inertia::default);
        while let Some(before) = limit.filter(|_| !gaps.is_empty() && self.is_working()) {
            let start = match if waits { self.last_trigger(process, before) } else { Ok(Some(before)) } {
                Ok(Some(start)) => start,
                Ok(None) => break,
                Err(unknown) => {
                    let lost =
                        |part| Assigned { part, value: Err(unknown.clone()), time: before, giver: Giver::Nothing };
                    return found.all.extend(gaps.into_iter().map(lost));
                }
            };
            let mut run = self.run(process, part.variable, start, sampling);
            // A combinational process ran when one of its inputs last changed.
            let is_repeated = is_clocked && run.since < start;
            if !waits {
                run.time = run.since;
            }
            if sampling == Sampling::Racing && run.time == 0 && is_procedural {
                break;
            }
            let run = Rc::new(run);
            let due_by =
                inertia.as_mut().and_then(|inertia| inertia.next_change(&run)).map_or(time, |next| next.min(time));
            self.collect(&run, due_by, &mut gaps, &mut found.all);
            if std::mem::take(&mut is_latest) && !gaps.is_empty() {
                found.holding.push(run.clone());
            }
            // Earlier edges with the same inputs did the same, unless a write was only skipped for its delay.
            let is_delayed =
                run.execution.writes.iter().any(|write| write.delay != Delay::None && !self.is_due(&run, write, time));
            limit = if is_repeated && !is_delayed { Some(run.since) } else { run.time.checked_sub(1) };
            // Until its first delay has passed, a continuous assignment drives x.
            if inertia.is_some() && is_delayed && limit.is_none() {
                let unknown = |part: Part| Ok(Vector::unknown(part.width as u32));
                found.all.extend(gaps.drain(..).map(|part| Assigned {
                    part,
                    value: unknown(part),
                    time: 0,
                    giver: Giver::Nothing,
                }));
            }
        }
    }

    fn is_due(&self, run: &ProcessRun, write: &eval::Write, time: u64) -> bool {
        run.time.saturating_add(self.ticks(write.delay).unwrap_or(0)) <= time
    }

    /// Takes from `gaps` the bits that the run has written by `time`.
    fn collect(&self, run: &Rc<ProcessRun>, time: u64, gaps: &mut Vec<Part>, found: &mut Vec<Assigned>) {
        let is_wanted = |write: &eval::Write| gaps.iter().any(|gap| gap.overlap(write.part).is_some());
        let mut writes: Vec<_> = run.execution.writes.iter().enumerate().collect();
        writes.retain(|(_, write)| is_wanted(write) && self.is_due(run, write, time));
        writes.sort_by_key(|(_, write)| (self.ticks(write.delay), !write.is_blocking));
        for (id, write) in writes.into_iter().rev() {
            let (delay, giver) = (self.ticks(write.delay), Giver::Write(run.clone(), id));
            let untimed = || Unknown::new("the assignment has a delay that dvlens cannot work out", Some(write.at));
            let value = write.value.clone().and_then(|value| delay.map(|_| value).ok_or_else(untimed));
            let whole = Assigned { part: write.part, value, time: run.time + delay.unwrap_or(0), giver };
            found.extend(claim(gaps, write.part).into_iter().map(|kept| whole.narrowed(kept)));
        }
    }
}

/// A continuous assignment drops a delayed value if it computes another before the delay has passed.
#[derive(Default)]
struct Inertia {
    later: Option<Rc<ProcessRun>>,
    next_change: Option<u64>,
}

impl Inertia {
    /// When the assignment next computed another value than in `run`. Runs are given latest first.
    fn next_change(&mut self, run: &Rc<ProcessRun>) -> Option<u64> {
        if let Some(later) = self.later.replace(run.clone()) {
            let [own, theirs] = [run, &later].map(|run| run.execution.writes.iter().map(|write| &write.value));
            if !own.eq(theirs) {
                self.next_change = Some(later.time);
            }
        }
        self.next_change
    }
}

impl Assigned {
    /// `part` lies within its own.
    pub fn narrowed(&self, part: Part) -> Assigned {
        let slice = |value: &Vector| operators::slice(value, (part.low - self.part.low) as i64, part.width as u32);
        let value = self.value.as_ref().map(slice).map_err(Unknown::clone);
        Assigned { part, value, time: self.time, giver: self.giver.clone() }
    }

    /// Whether it leaves bit number `bit` of the variable to a net's other drivers.
    pub fn floats(&self, bit: u64) -> bool {
        self.value.as_ref().is_ok_and(|value| Bit::at(value.words(), (bit - self.part.low) as usize) == Bit::Floating)
    }
}

/// The RTL may have wrappers around the design that the simulation did not use.
fn was_simulated(binding: &Binding, instance: InstanceId) -> bool {
    let (model, root) = (binding.model(), binding.root());
    model.ancestry(instance).any(|outer| outer == root)
        || binding.is_dumped(instance) && !model.ancestry(root).any(|outer| outer == instance)
}

/// Removes the bits of `part` from `gaps`, and returns those that were there.
fn claim(gaps: &mut Vec<Part>, part: Part) -> Vec<Part> {
    let (mut claimed, mut left) = (Vec::new(), Vec::new());
    for gap in gaps.drain(..) {
        let Some(shared) = gap.overlap(part) else {
            left.push(gap);
            continue;
        };
        claimed.push(shared);
        let sides = [(gap.low, shared.low), (shared.end(), gap.end())].into_iter().filter(|(low, end)| low < end);
        left.extend(sides.map(|(low, end)| Part { low, width: end - low, ..gap }));
    }
    *gaps = left;
    claimed
}

/// The value that the assignments give together. Where they overlap they resolve as on a wire.
pub(super) fn combined(part: Part, all: &[Assigned]) -> Evaluated {
    if let [only] = all {
        return only.value.clone();
    }
    let mut digits = vec![b'z'; part.width as usize];
    for assigned in all {
        let value = assigned.value.as_ref().map_err(Unknown::clone)?;
        let first = (part.end() - assigned.part.end()) as usize;
        for (digit, own) in digits[first..].iter_mut().zip(value.digits().bytes()).filter(|&(_, own)| own != b'z') {
            *digit = if *digit == b'z' || *digit == own { own } else { b'x' };
        }
    }
    Ok(Vector::of_digits(&digits))
}
