//! Finds an event's causes in the RTL: the differing signals that its assignments read, on the branches that were
//! taken.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::backtrace::{Cause, CauseKind};
use super::binding::PairBinding;
use super::both_runs::{BAD, BothRuns, Moment, Overwriting};
use super::mismatch_events::{EventId, EventTable, MismatchKind};
use super::without_rtl::TimingHeuristic;
use crate::base::time::{Time, Timescale};
use crate::compare::distance_to;
use crate::rtl::eval::Part;
use crate::rtl::model::Variable;
use crate::rtl::netlist::{Assignment, Netlist, Reference};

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

/// A time at which the runs wrote differently to a register or memory that is not dumped.
pub struct WrongWrite {
    time: u64,
    /// The bits that either run wrote, or may have.
    written: Vec<Part>,
    pub causes: Vec<EventId>,
}

/// A register or memory that is not dumped.
struct UndumpedState {
    /// The wrong writes that a dumped difference causes directly, in time order.
    writes: Vec<Rc<WrongWrite>>,
    /// Such state can also go wrong at a time when no dumped signal differs.
    is_fed_by_stores: bool,
}

/// An entry is `None` where both runs wrote the same.
type WritesByTime = FxHashMap<(Variable, u64), Option<Rc<WrongWrite>>>;

pub struct FanInTracer<'a> {
    pub binding: &'a PairBinding<'a>,
    pub netlist: &'a Netlist<'a>,
    pub table: &'a EventTable<'a>,
    /// The bits of each net. They are `None` if the RTL does not say what drives it, or the testbench does that.
    sources: Vec<Option<Part>>,
    stores: RefCell<FxHashMap<Variable, Rc<UndumpedState>>>,
    writes: RefCell<WritesByTime>,
}

impl<'a> FanInTracer<'a> {
    pub fn new(binding: &'a PairBinding<'a>, table: &'a EventTable<'a>) -> FanInTracer<'a> {
        let netlist = &binding.netlist;
        let source = |difference| {
            let (_, bits) = binding.source(difference).filter(|_| !binding.is_input(difference))?;
            (!netlist.with_originals(bits).any(|original| netlist.comes_from_black_box(original))).then_some(bits)
        };
        let sources = table.nets.iter().map(|net| source(net.difference)).collect();
        let (stores, writes) = Default::default();
        FanInTracer { binding, netlist, table, sources, stores, writes }
    }

    pub fn knows(&self, net: usize) -> bool {
        self.sources[net].is_some()
    }

    /// Whether the net belongs to the testbench or is driven by it.
    pub fn is_outside(&self, net: usize) -> bool {
        !self.knows(net) && self.binding.is_outside(self.table.nets[net].difference)
    }

    pub fn module(&self, net: usize) -> Option<&str> {
        Some(&self.netlist.model.body(self.sources[net]?.variable.instance).module)
    }

    /// The name of an undumped variable within its module.
    pub fn leaf(&self, variable: Variable) -> &str {
        &self.netlist.model.var(variable).name
    }

    /// When an assignment ran, if it changed its target at `time`.
    pub fn start_of(&self, assignment: &Assignment, time: u64) -> Option<u64> {
        let tick = self.table.pair.timescale().unwrap_or(Timescale::NANOSECOND);
        let delay = match self.netlist.model.precision_fs {
            Some(_) => Time(assignment.delay_fs.into()),
            // RTL with no timescale inherits its testbench's, whose unit is seldom below a nanosecond.
            None => tick.max(Timescale::NANOSECOND).time(assignment.delay_fs),
        };
        time.checked_sub(tick.ticks(delay))
    }

    /// The bits of the event's net, from the lowest that differs to the highest.
    pub fn differing_bits(&self, id: EventId) -> Option<Part> {
        let (bits, [good, bad]) = (self.sources[self.table.events[id].net]?, self.table.values(id));
        let [good, bad] = [&good, &bad].map(|value| value.bit_string().unwrap_or_default().bytes().rev());
        let differing = (0..bits.width).zip(good.zip(bad)).filter(|(_, (good, bad))| good != bad);
        let range =
            differing.fold(None, |range: Option<(u64, u64)>, (bit, _)| Some((range.map_or(bit, |it| it.0), bit)));
        Some(range.map_or(bits, |(low, high)| bits.inner(low..high + 1)))
    }

    /// Returns `None` if the RTL does not tell, and an empty list if nothing in its fan-in differs.
    pub fn causes(&self, id: EventId, heuristic: &TimingHeuristic) -> Option<Vec<Cause>> {
        let (event, bits) = (&self.table.events[id], self.differing_bits(id)?);
        let mut step = BothRuns::new(self);
        let overwriting = step.collect_for_bits(bits, Moment { time: event.start, depth: 0 });
        if step.found.is_empty() {
            step.found.extend(self.resized_operands(bits, event.start).map(|operand| (operand, CauseKind::Drives)));
        }
        if overwriting == Overwriting::Never || overwriting == Overwriting::Perhaps && self.netlist.is_clocked(bits) {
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
        if step.reads_unfollowed {
            return None;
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

    /// The events of operands whose width is not the same in both runs. The RTL has only one of the widths, so it may
    /// lack the very bits that differ.
    fn resized_operands(&self, bits: Part, time: u64) -> impl Iterator<Item = EventId> {
        let resized = self.table.pair.resized();
        let reads = if resized.is_empty() { Vec::new() } else { self.netlist.fan_in(bits) };
        reads.into_iter().flat_map(move |(read, when)| {
            let signals = self.netlist.with_originals(read.within).flat_map(|bits| self.binding.dumped(bits));
            let signals = signals.filter(move |(id, _)| resized.binary_search_by_key(id, |each| each.id).is_ok());
            signals.filter_map(move |(id, _)| self.table.read_at(id, when.at(time)?))
        })
    }

    /// Shares `whole` among the causes. A signal that always differs is the least likely to matter.
    fn shared_out(&self, found: Vec<(EventId, CauseKind)>, time: u64, whole: f32) -> Vec<Cause> {
        let weight = |event| 0.1 + self.table.surprise(event, time);
        let total: f32 = found.iter().map(|&(event, _)| weight(event)).sum();
        found.into_iter().map(|(event, link)| Cause { event, link, share: whole * weight(event) / total }).collect()
    }

    /// The latest wrong write by `time` to the bits that one of the runs `reads` at `step`.
    pub fn wrong_write(
        &self,
        reads: [Part; 2],
        Moment { time: step, depth }: Moment,
        time: u64,
    ) -> Option<Rc<WrongWrite>> {
        let (var, depth) = (reads[BAD].variable, depth + STORE_DEPTH);
        let hits = |written: &Part| reads.iter().any(|read| read.overlap(*written).is_some());
        let store = self.store(var, depth);
        let edges = (0..EDGES_LOOKED_BACK).map_while(|back| step.checked_sub(back.checked_mul(self.table.period)?));
        let recent = edges
            .filter(|&edge| edge <= time && store.is_fed_by_stores)
            .filter_map(|edge| self.write_at(var, edge, depth));
        let earlier = store.writes[..store.writes.partition_point(|write| write.time <= time)].iter().rev().cloned();
        recent.chain(earlier).find(|write| write.written.iter().any(hits))
    }

    fn store(&self, var: Variable, depth: usize) -> Rc<UndumpedState> {
        if let Some(known) = self.stores.borrow().get(&var) {
            return known.clone();
        }
        let (table, (dumped, hidden)) =
            (self.table, self.binding.dumped_fan_in([Reference::whole(self.netlist.model, var).within]));
        let is_fed_by_stores = hidden.into_iter().any(|inner| self.netlist.is_clocked(inner));
        // This placeholder ends the recursion for state that feeds itself.
        self.stores.borrow_mut().insert(var, Rc::new(UndumpedState { writes: Vec::new(), is_fed_by_stores }));
        let nets = dumped.iter().filter_map(|id| table.nets.get(*table.net_of.get(id)?));
        let events = nets.flat_map(|net| &table.events[net.events.clone()]);
        let edges = events.filter(|event| event.kind != MismatchKind::GoodUnknown).flat_map(|event| {
            (event.start..event.end).step_by(table.period as usize).skip(1).take(EDGES_PER_EVENT).chain([event.end])
        });
        let mut times = Vec::from_iter(edges.filter(|&edge| table.omitted.at(edge).is_none()).collect::<BTreeSet<_>>());
        times.sort_by_cached_key(|&time| distance_to(&table.anchors, time));
        times.truncate(EDGES_PER_STORE);
        times.sort_unstable();
        let store = Rc::new(UndumpedState {
            writes: times.into_iter().filter_map(|time| self.write_at(var, time, depth)).collect(),
            is_fed_by_stores,
        });
        self.stores.borrow_mut().insert(var, store.clone());
        store
    }

    fn write_at(&self, var: Variable, time: u64, depth: usize) -> Option<Rc<WrongWrite>> {
        match self.writes.borrow_mut().entry((var, time)) {
            Entry::Occupied(known) => return known.get().clone(),
            Entry::Vacant(new) => new.insert(None),
        };
        let mut step = BothRuns::new(self);
        step.collect_for_bits(Reference::whole(self.netlist.model, var).within, Moment { time, depth });
        let causes: BTreeSet<_> = step.found.into_iter().map(|(cause, _)| cause).collect();
        // State that feeds itself accumulates causes, so only the latest are kept.
        let mut causes: Vec<_> = causes.into_iter().collect();
        causes.sort_by_key(|&cause| Reverse(self.table.events[cause].start));
        causes.truncate(CAUSES_PER_WRITE);
        let write = (!causes.is_empty()).then(|| Rc::new(WrongWrite { time, written: step.written, causes }));
        self.writes.borrow_mut().insert((var, time), write.clone());
        write
    }
}
