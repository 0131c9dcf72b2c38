//! Finds an event's causes in the RTL: the differing signals that its assignments read, on the branches that were
//! taken.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::backtrace::{Cause, CauseKind};
use super::binding::PairBinding;
use super::mismatch_events::{self, EventId, EventTable, MismatchKind};
use super::without_rtl::TimingHeuristic;
use super::{DriverSource, FanInSignal};
use crate::compare::MatchId;
use crate::rtl::{Assignment, AssignmentTiming, Bits, Design, Expr, ExprId, Op, Read, ReadTime, VarElement, VarId};
use crate::wave::split_path;

/// A deeper expression is not evaluated, and counts as depending on all that it reads.
const MAX_DEPTH: usize = 200;
/// At how many clock edges a write to undumped state is looked for, within one event and in all.
const EDGES_PER_EVENT: usize = 64;
const EDGES_PER_STORE: usize = 20_000;
/// How many edges before a read are searched as well, if the state is fed by other undumped state.
const EDGES_LOOKED_BACK: u64 = 16;
const CAUSES_PER_WRITE: usize = 8;
/// How much it adds to the depth to go through undumped state.
const STORE_DEPTH: usize = 16;
/// The probability that a drift explains an event which its fan-in does not.
const DRIFT_SHARE: f32 = 0.7;
const MAX_FAN_IN_SHOWN: usize = 8;

/// A time at which the runs wrote differently to a register or memory that is not dumped.
struct WrongWrite {
    time: u64,
    /// The elements that either run wrote. `None` stands for an unknown element, or a variable that is not an array.
    elements: Vec<Option<u128>>,
    causes: Vec<EventId>,
}

/// A register or memory that is not dumped.
struct UndumpedState {
    /// The wrong writes that a dumped difference causes directly, in time order.
    writes: Vec<Rc<WrongWrite>>,
    /// Such state can also go wrong at a time when no dumped signal differs.
    is_fed_by_stores: bool,
}

/// An entry is `None` where both runs wrote the same.
type WritesByTime = FxHashMap<(VarId, u64), Option<Rc<WrongWrite>>>;

pub struct FanInTracer<'a> {
    binding: &'a PairBinding<'a>,
    design: &'a Design,
    table: &'a EventTable<'a>,
    /// The variable of each net. It is `None` if the net is outside the design or the testbench drives it.
    sources: Vec<Option<VarElement>>,
    stores: RefCell<FxHashMap<VarId, Rc<UndumpedState>>>,
    writes: RefCell<WritesByTime>,
}

impl<'a> FanInTracer<'a> {
    pub fn new(binding: &'a PairBinding<'a>, table: &'a EventTable<'a>) -> FanInTracer<'a> {
        let differences = table.nets.iter().map(|net| net.difference);
        let sources = differences.map(|each| binding.source(each).filter(|_| !binding.is_input(each))).collect();
        let (stores, writes) = Default::default();
        FanInTracer { binding, design: binding.rtl.design(), table, sources, stores, writes }
    }

    pub fn knows(&self, net: usize) -> bool {
        self.sources[net].is_some()
    }

    /// Whether the net belongs to the testbench or is driven by it.
    pub fn is_outside(&self, net: usize) -> bool {
        !self.knows(net) && !self.binding.lacks(self.table.nets[net].difference)
    }

    pub fn module(&self, net: usize) -> Option<&str> {
        Some(&self.design.var(self.sources[net]?.0).module)
    }

    /// The name of an undumped variable within its module.
    pub fn leaf(&self, var: VarId) -> &str {
        split_path(&self.design.var(var).path).1
    }

    /// Returns `None` if the RTL does not drive the net, and an empty list if nothing in its fan-in differs.
    pub fn causes(&self, id: EventId, heuristic: &TimingHeuristic) -> Option<Vec<Cause>> {
        let event = &self.table.events[id];
        let (var, element) = self.sources[event.net]?;
        let mut step = Evaluation::new(self, event.start);
        if !step.collect_for_variable((var, element), 0) && self.design.var(var).is_clocked() {
            step.found.extend(self.table.continued(id).map(|earlier| (earlier, CauseKind::Held)));
        }
        // A known value in the good run cannot have come from a signal that is X there.
        let could_cause = |&(cause, _): &(EventId, CauseKind)| {
            cause != id
                && (self.table.events[cause].kind != MismatchKind::GoodUnknown
                    || event.kind == MismatchKind::GoodUnknown)
        };
        step.found.retain(could_cause);
        let is_unknown = |&(cause, _): &(EventId, CauseKind)| self.table.events[cause].kind == MismatchKind::BadUnknown;
        if event.kind == MismatchKind::BadUnknown && step.found.iter().any(is_unknown) {
            step.found.retain(is_unknown);
        }
        step.found.sort_unstable_by_key(|&(cause, _)| cause);
        step.found.dedup_by_key(|&mut (cause, _)| cause);
        if !step.found.is_empty() {
            return Some(self.shared_out(step.found, event.start, 1.0));
        }
        // Realigning skips some cycles of one run, and so the writes made in them.
        let drift = self.table.alignment.0.iter().rev().find(|drift| drift.rejoined <= event.start);
        let drift = drift.filter(|drift| step.reads_store || event.start - drift.rejoined <= self.table.period);
        let drift_starters = drift
            .iter()
            .flat_map(|drift| self.table.drift_starters(drift))
            .map(|starter| (starter, CauseKind::Precedes));
        // A word that is wrong without a wrong write may have had its value on another net earlier.
        Some(match heuristic.same_values(id).filter(|_| step.reads_store) {
            Some(earlier) => vec![earlier],
            None => self.shared_out(drift_starters.collect(), event.start, DRIFT_SHARE),
        })
    }

    /// Shares `whole` among the causes. A signal that always differs is the least likely to matter.
    fn shared_out(&self, found: Vec<(EventId, CauseKind)>, time: u64, whole: f32) -> Vec<Cause> {
        let weight = |event| 0.1 + self.table.surprise(event, time);
        let total: f32 = found.iter().map(|&(event, _)| weight(event)).sum();
        found.into_iter().map(|(event, link)| Cause { event, link, share: whole * weight(event) / total }).collect()
    }

    /// The assignment that ran in the bad run. If none did, it is the one that ran in the good run, or may have run.
    pub fn source(&self, id: EventId) -> Option<DriverSource> {
        let event = &self.table.events[id];
        let (var, _) = self.sources[event.net]?;
        let mut step = Evaluation::new(self, event.start);
        let likelihood = |assignment: &&Assignment| {
            let [good, bad] = step.runs(assignment, 0);
            (bad != Some(false), good != Some(false))
        };
        let assignment = self.design.var(var).assignments.iter().max_by_key(likelihood);
        let place = assignment.map_or(self.design.var(var).declared, |assignment| assignment.place)?;
        let mut seen = FxHashSet::default();
        let reads = self.design.reads(assignment.into_iter().flat_map(Assignment::operands));
        let drivers = reads.into_iter().filter_map(|read| {
            let id = step.signal(read, 1, 0).filter(|&id| seen.insert(id))?;
            let [good, bad] =
                mismatch_events::values(&self.table.tracks[*self.table.track_of.get(&id)?], step.time_of(read)?);
            Some(FanInSignal { id, signal: self.table.pair.name(id), good, bad })
        });
        let drivers = drivers.take(MAX_FAN_IN_SHOWN).collect();
        Some(DriverSource { file: self.design.files[place.file as usize].clone(), line: place.line, drivers })
    }

    /// The latest wrong write by `time` that a read of one of `elements` can see.
    fn wrong_write(
        &self,
        var: VarId,
        elements: [Option<u128>; 2],
        step: u64,
        time: u64,
        depth: usize,
    ) -> Option<Rc<WrongWrite>> {
        let hits = |written: &Option<u128>| written.is_none() || elements.contains(&None) || elements.contains(written);
        let store = self.store(var, depth);
        let edges = (0..EDGES_LOOKED_BACK).map_while(|back| step.checked_sub(back.checked_mul(self.table.period)?));
        let recent = edges
            .filter(|&edge| edge <= time && store.is_fed_by_stores)
            .filter_map(|edge| self.write_at(var, edge, depth));
        let earlier = store.writes[..store.writes.partition_point(|write| write.time <= time)].iter().rev().cloned();
        recent.chain(earlier).find(|write| write.elements.iter().any(hits))
    }

    fn store(&self, var: VarId, depth: usize) -> Rc<UndumpedState> {
        if let Some(known) = self.stores.borrow().get(&var) {
            return known.clone();
        }
        let (table, (dumped, hidden)) = (self.table, self.binding.rtl.dumped_fan_in(vec![var]));
        let is_fed_by_stores = hidden.into_iter().any(|inner| self.design.var(inner).is_clocked());
        // This placeholder ends the recursion for state that feeds itself.
        self.stores.borrow_mut().insert(var, Rc::new(UndumpedState { writes: Vec::new(), is_fed_by_stores }));
        let nets =
            dumped.iter().filter_map(|&signal| table.nets.get(*table.track_of.get(&table.pair.match_of(signal)?)?));
        let events = nets.flat_map(|net| &table.events[net.events.clone()]);
        let edges = events.filter(|event| event.kind != MismatchKind::GoodUnknown).flat_map(|event| {
            (event.start..event.end).step_by(table.period as usize).skip(1).take(EDGES_PER_EVENT).chain([event.end])
        });
        let times = edges.collect::<BTreeSet<_>>().into_iter().take(EDGES_PER_STORE);
        let store = Rc::new(UndumpedState {
            writes: times.filter_map(|time| self.write_at(var, time, depth)).collect(),
            is_fed_by_stores,
        });
        self.stores.borrow_mut().insert(var, store.clone());
        store
    }

    fn write_at(&self, var: VarId, time: u64, depth: usize) -> Option<Rc<WrongWrite>> {
        match self.writes.borrow_mut().entry((var, time)) {
            Entry::Occupied(known) => return known.get().clone(),
            Entry::Vacant(new) => new.insert(None),
        };
        let mut step = Evaluation::new(self, time);
        step.collect_for_variable((var, None), depth);
        let causes: BTreeSet<_> = step.found.into_iter().map(|(cause, _)| cause).collect();
        // State that feeds itself accumulates causes, so only the latest are kept.
        let mut causes: Vec<_> = causes.into_iter().collect();
        causes.sort_by_key(|&cause| Reverse(self.table.events[cause].start));
        causes.truncate(CAUSES_PER_WRITE);
        let write = (!causes.is_empty()).then(|| Rc::new(WrongWrite { time, elements: step.written, causes }));
        self.writes.borrow_mut().insert((var, time), write.clone());
        write
    }
}

/// The design at one time, in both runs.
struct Evaluation<'a> {
    fan_in: &'a FanInTracer<'a>,
    time: u64,
    values: FxHashMap<ExprId, [Bits; 2]>,
    visited: FxHashSet<ExprId>,
    found: Vec<(EventId, CauseKind)>,
    /// The elements that clocked assignments wrote.
    written: Vec<Option<u128>>,
    /// Whether a register or memory that is not dumped was read.
    reads_store: bool,
}

impl<'a> Evaluation<'a> {
    fn new(fan_in: &'a FanInTracer<'a>, time: u64) -> Evaluation<'a> {
        let (values, visited) = Default::default();
        Evaluation { fan_in, time, values, visited, found: Vec::new(), written: Vec::new(), reads_store: false }
    }

    fn time_of(&self, read: Read) -> Option<u64> {
        self.time.checked_sub(u64::from(read.when == ReadTime::Before))
    }

    fn elements(&mut self, element: Option<ExprId>, depth: usize) -> [Option<u128>; 2] {
        element.map_or([None; 2], |index| self.value(index, depth + 1).map(Bits::number))
    }

    /// The dumped signal that one run reads.
    fn signal(&mut self, read: Read, side: usize, depth: usize) -> Option<MatchId> {
        match read.element {
            None => self.fan_in.binding.signal((read.var, None)),
            Some(_) => self.fan_in.binding.signal((read.var, Some(self.elements(read.element, depth)[side]?))),
        }
    }

    fn value(&mut self, id: ExprId, depth: usize) -> [Bits; 2] {
        if let Some(&known) = self.values.get(&id) {
            return known;
        }
        let table = self.fan_in.table;
        let value = match self.fan_in.design.expr(id) {
            _ if depth > MAX_DEPTH => return [Bits::UNKNOWN; 2],
            &Expr::Constant(bits) => [bits; 2],
            &Expr::Read(read) => [0, 1].map(|side| {
                let track = self.signal(read, side, depth).and_then(|id| table.track_of.get(&id));
                let Some((&track, time)) = track.zip(self.time_of(read)) else { return Bits::UNKNOWN };
                // Where a net has no event the comparison takes it as equal, whatever it holds.
                let is_good = side == 0 && table.open_at(track, time).is_some();
                let trace = if is_good { &table.tracks[track].good } else { &table.tracks[track].bad };
                trace.value_at(time).bit_string().map_or(Bits::UNKNOWN, Bits::of_digits)
            }),
            Expr::Apply { op: Op::Opaque, width, .. } => [Op::Opaque.apply(*width, &[]); 2],
            Expr::Apply { op, width, operands } => {
                let operands: Vec<_> = operands.iter().map(|&operand| self.value(operand, depth + 1)).collect();
                [0, 1].map(|side| op.apply(*width, &operands.iter().map(|both| both[side]).collect::<Vec<_>>()))
            }
        };
        self.values.insert(id, value);
        value
    }

    /// Whether each run executes it.
    fn runs(&mut self, assignment: &Assignment, depth: usize) -> [Option<bool>; 2] {
        assignment.guard.map_or([Some(true); 2], |guard| self.value(guard, depth + 1).map(Bits::truth))
    }

    /// Collects the events that make the assignments to a variable differ. Returns whether both runs surely overwrite
    /// it.
    fn collect_for_variable(&mut self, (var, element): VarElement, depth: usize) -> bool {
        let mut is_settled = [false; 2];
        for assignment in self.fan_in.design.var(var).assignments.iter().rev() {
            let (runs, elements) = (self.runs(assignment, depth), self.elements(assignment.element, depth));
            let misses = |side: usize| element.zip(elements[side]).is_some_and(|(wanted, written)| wanted != written);
            let active: Vec<_> =
                (0..2).filter(|&side| runs[side] != Some(false) && !is_settled[side] && !misses(side)).collect();
            if active.is_empty() {
                continue;
            }
            assignment.operands().for_each(|operand| self.collect_for_expr(operand, depth + 1));
            for side in active {
                self.written.extend((assignment.timing == AssignmentTiming::Clocked).then_some(elements[side]));
                let hits = assignment.element.is_none() || element.is_some() && element == elements[side];
                is_settled[side] = assignment.is_whole && hits && runs[side] == Some(true);
            }
        }
        is_settled == [true; 2]
    }

    /// Collects the events that make an expression differ.
    fn collect_for_expr(&mut self, id: ExprId, depth: usize) {
        let [good, bad] = self.value(id, depth);
        if good == bad && good.number().is_some() || !self.visited.insert(id) {
            return;
        }
        let design = self.fan_in.design;
        match design.expr(id) {
            Expr::Constant(_) => {}
            _ if depth > MAX_DEPTH => {
                design.reads([id].into_iter()).into_iter().for_each(|read| self.collect_for_read(read, depth))
            }
            &Expr::Read(read) => {
                if let Some(index) = read.element {
                    self.collect_for_expr(index, depth + 1);
                }
                self.collect_for_read(read, depth);
            }
            Expr::Apply { op: Op::Choose, operands, .. } if let &[condition, yes, no] = &operands[..] => {
                let taken = self.value(condition, depth + 1).map(Bits::truth);
                self.collect_for_expr(condition, depth + 1);
                for (branch, other) in [(yes, Some(false)), (no, Some(true))] {
                    if taken != [other; 2] {
                        self.collect_for_expr(branch, depth + 1);
                    }
                }
            }
            Expr::Apply { operands, .. } => {
                operands.iter().for_each(|&operand| self.collect_for_expr(operand, depth + 1))
            }
        }
    }

    fn collect_for_read(&mut self, read: Read, depth: usize) {
        let (fan_in, Some(time)) = (self.fan_in, self.time_of(read)) else { return };
        let elements = self.elements(read.element, depth);
        let element = elements[0].filter(|_| elements[0] == elements[1]);
        if let Some(id) = self.signal(read, 1, depth) {
            let event = fan_in.table.track_of.get(&id).and_then(|&net| fan_in.table.open_at(net, time));
            self.found.extend(event.map(|event| (event, CauseKind::Drives)));
            return;
        }
        if depth > MAX_DEPTH {
            return;
        }
        if fan_in.design.var(read.var).is_clocked() {
            self.reads_store = true;
            let latest = fan_in.wrong_write(read.var, elements, self.time, time, depth + STORE_DEPTH);
            self.found.extend(
                latest.iter().flat_map(|write| &write.causes).map(|&cause| (cause, CauseKind::Stored(read.var))),
            );
        } else if time == self.time {
            self.collect_for_variable((read.var, element), depth + 1);
        } else {
            let mut before = Evaluation::new(fan_in, time);
            before.collect_for_variable((read.var, element), depth + 1);
            self.found.append(&mut before.found);
            self.reads_store |= before.reads_store;
        }
    }
}
