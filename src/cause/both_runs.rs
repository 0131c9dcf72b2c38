//! Evaluates the netlist in the good and the bad run, and collects the events that make a value differ between them.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::backtrace::CauseKind;
use super::binding::is_covered;
use super::fan_in::FanInTracer;
use super::mismatch_events::EventId;
use crate::base::vector::Vector;
use crate::rtl::eval::{Part, operators};
use crate::rtl::netlist::{
    Assignment, MAX_EVALUATED_WIDTH, NodeId, NodeKind, NodeValues, Operation, ReadTime, Reference,
};

pub const GOOD: usize = 0;
pub const BAD: usize = 1;
/// A deeper expression counts as depending on all that it reads.
const MAX_DEPTH: usize = 200;

/// A time step, and how deep the search is.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: u64,
    pub depth: usize,
}

/// Whether the assignments to some bits replace their old value in both runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overwriting {
    Surely,
    Perhaps,
    Never,
}

pub struct BothRuns<'a> {
    tracer: &'a FanInTracer<'a>,
    /// For each time, the values in each run.
    values: FxHashMap<u64, [NodeValues; 2]>,
    visited: FxHashSet<(NodeId, Range<u64>, u64)>,
    pub found: Vec<(EventId, CauseKind)>,
    /// The bits that clocked assignments wrote.
    pub written: Vec<Part>,
    /// Whether a register or memory that is not dumped was read.
    pub reads_store: bool,
    /// Whether a signal was read that may differ, and is not followed.
    pub reads_unfollowed: bool,
}

impl Moment {
    fn deeper(self) -> Moment {
        Moment { depth: self.depth + 1, ..self }
    }
}

/// The value of dumped bits in one run. Those that were not read from the waveform are x.
fn dumped_value(tracer: &FanInTracer, bits: Part, time: u64, side: usize) -> Option<Vector> {
    let (table, (bits, signals)) = (tracer.table, tracer.binding.dumped_original(bits)?);
    let digits = |id, held: Part| {
        let (value, wanted) = (table.traces_at(id, time)[side]?.value_at(time), held.overlap(bits)?);
        let digits = value.bit_string().filter(|digits| digits.len() as u64 == held.width)?.as_bytes();
        let digits = &digits[(held.end() - wanted.end()) as usize..][..wanted.width as usize];
        Some((Vector::of_digits(digits), (wanted.low - bits.low) as u32))
    };
    Some(operators::assemble(bits.width as u32, |words| {
        Vector::unknown(bits.width as u32).write_into(words, 0);
        for (value, low) in signals.into_iter().filter_map(|(id, held)| digits(id, held)) {
            value.write_into(words, low);
        }
    }))
}

impl<'a> BothRuns<'a> {
    pub fn new(tracer: &'a FanInTracer<'a>) -> BothRuns<'a> {
        let (values, visited, found, written) = Default::default();
        BothRuns { tracer, values, visited, found, written, reads_store: false, reads_unfollowed: false }
    }

    fn reader(&self, time: u64, side: usize) -> impl Fn(Part, ReadTime) -> Option<Vector> + use<'a> {
        let tracer = self.tracer;
        move |bits, when| dumped_value(tracer, bits, when.at(time)?, side)
    }

    fn value(&mut self, id: NodeId, time: u64, side: usize) -> &Vector {
        let read = self.reader(time, side);
        self.values.entry(time).or_default()[side].of(self.tracer.netlist, id, &read)
    }

    /// The bits that `reference` stands for in one run, if its indices are known.
    pub fn bits(&mut self, reference: Reference, time: u64, side: usize) -> Option<Part> {
        let read = self.reader(time, side);
        self.values.entry(time).or_default()[side].bits(self.tracer.netlist, reference, &read)
    }

    /// The bits that an assignment may change at `time` in one run, and whether it surely writes all of them.
    pub fn written_by(&mut self, assignment: &Assignment, time: u64, side: usize) -> Option<(Part, bool)> {
        let start = self.tracer.start_of(assignment, time)?;
        let runs = self.runs(assignment, start, side);
        let bits = (runs != Some(false)).then(|| self.bits(assignment.target, start, side))?;
        Some((bits.unwrap_or(assignment.target.within), bits.is_some() && runs == Some(true)))
    }

    /// Whether an assignment ran in the bad run and may have written any of `bits` at `time`, if that is known.
    pub fn has_run(&mut self, assignment: &Assignment, bits: Part, time: u64) -> Option<bool> {
        match self.written_by(assignment, time, BAD).and_then(|(written, _)| written.overlap(bits)) {
            Some(_) => self.runs(assignment, self.tracer.start_of(assignment, time)?, BAD),
            None => Some(false),
        }
    }

    fn runs(&mut self, assignment: &Assignment, start: u64, side: usize) -> Option<bool> {
        assignment.guard.map_or(Some(true), |guard| operators::truth(self.value(guard, start, side)))
    }

    /// Whether an assignment's value is surely not what `bits` hold at `time` in one run.
    pub fn is_contradicted(&mut self, assignment: &Assignment, bits: Part, time: u64, side: usize) -> bool {
        let mut compare = || {
            let start = self.tracer.start_of(assignment, time)?;
            let written = self.bits(assignment.target, start, side)?;
            let is_aligned = self.tracer.netlist.node(assignment.value).width == written.width;
            let hit = written.overlap(bits).filter(|_| is_aligned && written.width <= MAX_EVALUATED_WIDTH)?;
            let (low, held) = (hit.relative_to(written).start as i64, dumped_value(self.tracer, hit, time, side)?);
            let given = operators::slice(self.value(assignment.value, start, side), low, hit.width as u32);
            Some(given.is_known() && given != held)
        };
        compare() == Some(true)
    }

    /// Collects the events that make the assignments to `bits` differ.
    pub fn collect_for_bits(&mut self, bits: Part, at: Moment) -> Overwriting {
        let (netlist, mut overwriting, mut process) = (self.tracer.netlist, Overwriting::Never, None);
        // In each run, the bits that no later assignment of the process has surely replaced.
        let mut open = [None; 2];
        // Whether a later assignment may have read this one's value, and moved its bits.
        let mut is_reused = false;
        for assignment in netlist.assignments_to(bits).rev() {
            if process.replace(assignment.process) != Some(assignment.process) {
                (open, is_reused) = ([Some(bits); 2], false);
            }
            let Some(time) = self.tracer.start_of(assignment, at.time) else { continue };
            let start = Moment { time, ..at.deeper() };
            for side in [GOOD, BAD] {
                let Some(wanted) = open[side] else { continue };
                let Some((written, is_sure)) = self.written_by(assignment, at.time, side) else { continue };
                let Some(hit) = written.overlap(wanted) else { continue };
                let width = netlist.node(assignment.value).width;
                let is_aligned = !is_reused && written.width == width && assignment.target.width == width;
                self.collect_for_node(
                    assignment.value,
                    if is_aligned { hit.relative_to(written) } else { 0..width },
                    start,
                );
                for node in [assignment.target.position, assignment.guard, assignment.edges].into_iter().flatten() {
                    self.collect_for_node(node, 0..netlist.node(node).width, start);
                }
                self.written.extend(assignment.edges.map(|_| written));
                if is_sure && assignment.replaces_earlier {
                    open[side] = without(wanted, hit);
                }
                if overwriting != Overwriting::Surely {
                    overwriting = if open == [None; 2] { Overwriting::Surely } else { Overwriting::Perhaps };
                }
            }
            is_reused |= !assignment.replaces_earlier;
        }
        overwriting
    }

    /// Collects the events that make the bits `range` of a node's value differ.
    fn collect_for_node(&mut self, id: NodeId, range: Range<u64>, at: Moment) {
        let (netlist, node) = (self.tracer.netlist, self.tracer.netlist.node(id));
        if !self.visited.insert((id, range.clone(), at.time)) {
            return;
        }
        if node.width <= MAX_EVALUATED_WIDTH {
            let (low, width) = (range.start as i64, (range.end - range.start) as u32);
            let [good, bad] = [GOOD, BAD].map(|side| operators::slice(self.value(id, at.time, side), low, width));
            if good == bad && good.is_known() {
                return;
            }
        }
        let mut operands = netlist.operand_bits(id, range.clone());
        match &node.kind {
            _ if at.depth > MAX_DEPTH => {
                let reads = netlist.reads([id].into_iter());
                return reads.into_iter().for_each(|(read, when)| self.collect_for_read(read, when, 0..read.width, at));
            }
            &NodeKind::Read(read, when) => self.collect_for_read(read, when, range, at),
            NodeKind::Apply(Operation::Choose, arms) if let &[condition, yes, no] = &arms[..] => {
                let taken = [GOOD, BAD].map(|side| operators::truth(self.value(condition, at.time, side)));
                let is_skipped = |arm| arm == yes && taken == [Some(false); 2] || arm == no && taken == [Some(true); 2];
                operands.retain(|&(arm, _)| yes == no || !is_skipped(arm));
            }
            _ => {}
        }
        operands.into_iter().for_each(|(operand, range)| self.collect_for_node(operand, range, at.deeper()));
    }

    fn collect_for_read(&mut self, read: Reference, when: ReadTime, range: Range<u64>, at: Moment) {
        let (tracer, Some(time)) = (self.tracer, when.at(at.time)) else { return };
        let sides =
            [GOOD, BAD].map(|side| self.bits(read, at.time, side).map_or(read.within, |it| it.inner(range.clone())));
        let signals = tracer.binding.dumped(sides[BAD]);
        let events = signals.iter().filter_map(|&(id, _)| tracer.table.read_at(id, time));
        self.reads_unfollowed |= signals.iter().any(|&(id, _)| tracer.table.may_differ_unseen(id, time));
        self.found.extend(events.map(|event| (event, CauseKind::Drives)));
        if is_covered(sides[BAD], &signals) || at.depth > MAX_DEPTH {
            return;
        }
        let bits = if sides[GOOD] == sides[BAD] { sides[BAD] } else { read.within };
        if tracer.netlist.is_clocked(bits) {
            self.reads_store = true;
            let (latest, link) = (tracer.wrong_write(sides, at, time), CauseKind::Stored(bits.variable));
            self.found.extend(latest.iter().flat_map(|write| &write.causes).map(|&cause| (cause, link)));
        } else if self.collect_for_bits(bits, Moment { time, ..at.deeper() }) == Overwriting::Never && time > 0 {
            // A latch that has just closed, as in a clock gate.
            self.collect_for_bits(bits, Moment { time: time - 1, ..at.deeper() });
        }
    }
}

/// What is left of `bits` without `hit`. It is all of them if `hit` lies in their middle.
fn without(bits: Part, hit: Part) -> Option<Part> {
    match (hit.low == bits.low, hit.end() == bits.end()) {
        (true, true) => None,
        (true, false) => Some(bits.inner(hit.width..bits.width)),
        (false, true) => Some(bits.inner(0..bits.width - hit.width)),
        (false, false) => Some(bits),
    }
}
