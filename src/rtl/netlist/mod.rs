//! A part of the design as a flat list of assignments, each with the conditions under which it runs.
//!
//! It answers what a signal depends on, in any run and with many values unknown. `statements` and `expressions` lower
//! the model's processes, and only those that are asked for. `values` evaluates the result, and `influence` finds what
//! one input controls.

mod expressions;
mod influence;
mod statements;
mod values;

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub use influence::Influence;
pub use values::{MAX_EVALUATED_WIDTH, NodeValues, Operation};

use super::Model;
use super::eval::Part;
use super::model::{InstanceId, Place, ProcessRef, Variable};
use crate::base::vector::Vector;
use crate::io::{Cancelled, Progress};
use statements::Lowering;

/// Beyond this size, a netlist is not extended by more logic that merely feeds what was asked for.
const MAX_FEEDING_NODES: usize = 1_000_000;

pub type NodeId = u32;

pub struct Netlist<'a> {
    pub model: &'a Model,
    nodes: Vec<Node>,
    /// Those of one process are together, in the order written. Initial values are left out.
    assignments: FxHashMap<Variable, Vec<Assignment>>,
    /// The clock of each clocked process.
    clocks: Vec<Part>,
    connected_to_black_box: FxHashSet<Variable>,
}

/// A name with the selects after it, such as `words[at].valid`.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    /// What the selects leave, up to the first that is not constant.
    pub within: Part,
    /// How far above the lowest of those bits it starts, unless it is all of them.
    pub position: Option<NodeId>,
    pub width: u64,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub process: ProcessRef,
    pub target: Reference,
    /// The conjunction of the conditions around the assignment.
    pub guard: Option<NodeId>,
    pub value: NodeId,
    /// The signals at whose edges it runs. Without any, the target follows its operands at once.
    pub edges: Option<NodeId>,
    pub delay_fs: u64,
    /// Whether the earlier assignments of its process no longer matter to its target once it has run.
    pub replaces_earlier: bool,
    pub at: Place,
}

/// Which of a variable's values is read at a time step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadTime {
    /// The value that it settles to.
    Now,
    /// The value that a clock edge samples.
    Before,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub width: u64,
    pub kind: NodeKind,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Constant(Vector),
    Read(Reference, ReadTime),
    Apply(Operation, Vec<NodeId>),
}

impl<'a> Netlist<'a> {
    fn empty(model: &'a Model) -> Netlist<'a> {
        let (nodes, assignments, clocks, connected_to_black_box) = Default::default();
        Netlist { model, nodes, assignments, clocks, connected_to_black_box }
    }

    /// The assignments of `wanted`, and of what those read for as long as `goes_on` says so, nearest first.
    pub fn feeding(
        model: &'a Model,
        wanted: impl IntoIterator<Item = Variable>,
        goes_on: impl Fn(Variable) -> bool,
        progress: &Progress,
    ) -> Result<Netlist<'a>, Cancelled> {
        let (mut netlist, mut lowered, mut seen) = (Netlist::empty(model), FxHashSet::default(), FxHashSet::default());
        let mut pending: VecDeque<_> = wanted.into_iter().filter(|&variable| seen.insert(variable)).collect();
        let (mut wanted_left, mut visited) = (pending.len(), FxHashSet::default());
        while let Some(variable) = pending.pop_front() {
            progress.check()?;
            if wanted_left == 0 && netlist.nodes.len() > MAX_FEEDING_NODES {
                break;
            }
            wanted_left = wanted_left.saturating_sub(1);
            for access in model.accesses(variable) {
                if access.is_write && lowered.insert(access.process) {
                    Lowering::run(&mut netlist, access.process);
                }
            }
            let operands = netlist.assignments(variable).iter().flat_map(|each| each.operands().chain(each.edges));
            let read = netlist.new_reads(operands, &mut visited).into_iter().map(|(read, _)| read.within.variable);
            pending.extend(read.filter(|&variable| seen.insert(variable) && goes_on(variable)));
        }
        Ok(netlist)
    }

    /// All the assignments that `outermost` and the instances inside them hold.
    pub fn within(model: &'a Model, outermost: &[InstanceId], progress: &Progress) -> Result<Netlist<'a>, Cancelled> {
        let (mut netlist, mut pending, mut seen) = (Netlist::empty(model), outermost.to_vec(), FxHashSet::default());
        while let Some(instance) = pending.pop() {
            progress.check()?;
            if seen.insert(instance) {
                for process in 0..model.contents(instance).processes.len() as u32 {
                    Lowering::run(&mut netlist, ProcessRef { instance, process });
                }
                pending.extend(model.children(instance));
            }
        }
        Ok(netlist)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn assignments(&self, variable: Variable) -> &[Assignment] {
        self.assignments.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// The assignments that can write any of `bits`.
    pub fn assignments_to(&self, bits: Part) -> impl DoubleEndedIterator<Item = &Assignment> {
        self.assignments(bits.variable).iter().filter(move |each| each.target.within.overlap(bits).is_some())
    }

    pub fn is_clocked(&self, bits: Part) -> bool {
        self.assignments_to(bits).any(|assignment| assignment.edges.is_some())
    }

    /// Whether only a module that is missing or encrypted can drive it.
    pub fn comes_from_black_box(&self, bits: Part) -> bool {
        self.connected_to_black_box.contains(&bits.variable) && self.assignments_to(bits).next().is_none()
    }

    /// Everything that `roots` read, in the order written.
    pub fn reads(&self, roots: impl DoubleEndedIterator<Item = NodeId>) -> Vec<(Reference, ReadTime)> {
        self.new_reads(roots, &mut FxHashSet::default())
    }

    /// Like [`Netlist::reads`], but skips the nodes that were `visited` before.
    pub fn new_reads(
        &self,
        roots: impl DoubleEndedIterator<Item = NodeId>,
        visited: &mut FxHashSet<NodeId>,
    ) -> Vec<(Reference, ReadTime)> {
        let (mut pending, mut reads): (Vec<_>, _) = (roots.rev().collect(), Vec::new());
        while let Some(id) = pending.pop() {
            if visited.insert(id) {
                if let NodeKind::Read(reference, when) = self.node(id).kind {
                    reads.push((reference, when));
                }
                pending.extend(self.node(id).operands().iter().rev());
            }
        }
        reads
    }

    /// Everything that any assignment to `bits` reads, apart from its clock.
    pub fn fan_in(&self, bits: Part) -> Vec<(Reference, ReadTime)> {
        self.reads(self.assignments_to(bits).flat_map(Assignment::operands))
    }

    /// `bits`, what they are a copy of, what that is a copy of, and so on.
    pub fn with_originals(&self, bits: Part) -> impl Iterator<Item = Part> {
        // Copies can form a loop.
        const LONGEST: usize = 256;
        let original = |&bits: &Part| {
            let mut assignments = self.assignments_to(bits);
            self.copied_by(assignments.next().filter(|_| assignments.next().is_none())?, bits)
        };
        std::iter::successors(Some(bits), original).take(LONGEST)
    }

    /// The bits for which `assignment` makes `bits` only another name, as a port or a plain `assign` does.
    pub fn copied_by(&self, assignment: &Assignment, bits: Part) -> Option<Part> {
        let Assignment { target, guard: None, edges: None, delay_fs: 0, value, .. } = *assignment else { return None };
        let is_covered = target.within.overlap(bits) == Some(bits) && self.node(value).width == target.width;
        if !is_covered || target.position.is_some() {
            return None;
        }
        let (mut id, mut range) = (value, bits.relative_to(target.within));
        loop {
            match &self.node(id).kind {
                &NodeKind::Read(Reference { within, position: None, .. }, ReadTime::Now) => {
                    return Some(within.inner(range));
                }
                NodeKind::Apply(Operation::Concat | Operation::Resize { .. } | Operation::Select, _) => {
                    let [(operand, inner)] = <[_; 1]>::try_from(self.operand_bits(id, range)).ok()?;
                    let is_within = inner.end - inner.start == bits.width;
                    (id, range) = is_within.then_some((operand, inner))?;
                }
                _ => return None,
            }
        }
    }

    /// The bits of each operand that the bits `range` of a node's value can depend on.
    pub fn operand_bits(&self, id: NodeId, range: Range<u64>) -> Vec<(NodeId, Range<u64>)> {
        let (node, width) = (self.node(id), |operand| self.node(operand).width);
        let whole = |&operand: &NodeId| (operand, 0..width(operand));
        let NodeKind::Apply(operation, operands) = &node.kind else {
            return node.operands().iter().map(whole).collect();
        };
        let mut all: Vec<_> = match (operation, &operands[..]) {
            (Operation::Concat, parts) => {
                let mut low = node.width;
                let of_part = |&part: &NodeId| {
                    low = low.saturating_sub(width(part));
                    (part, range.start.saturating_sub(low)..range.end.saturating_sub(low).min(width(part)))
                };
                parts.iter().map(of_part).collect()
            }
            (Operation::Resize { extends_sign }, &[from]) if !extends_sign || range.end <= width(from) => {
                vec![(from, range.start..range.end.min(width(from)))]
            }
            (Operation::Select, &[from, position]) if let Some(low) = self.number(position) => {
                vec![(from, low + range.start..(low + range.end).min(width(from)))]
            }
            (Operation::Choose, [condition, yes, no]) => vec![whole(condition), (*yes, range.clone()), (*no, range)],
            (operation, _) if operation.is_bitwise() => operands.iter().map(|&each| (each, range.clone())).collect(),
            _ => operands.iter().map(whole).collect(),
        };
        all.retain(|(_, range)| !range.is_empty());
        all
    }
}

impl ReadTime {
    /// The time whose value a process reads if it runs at `time`.
    pub fn at(self, time: u64) -> Option<u64> {
        time.checked_sub(u64::from(self == ReadTime::Before))
    }
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        match &self.kind {
            NodeKind::Constant(_) => &[],
            NodeKind::Read(reference, _) => reference.position.as_slice(),
            NodeKind::Apply(_, operands) => operands,
        }
    }
}

impl Assignment {
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        [Some(self.value), self.target.position, self.guard].into_iter().flatten()
    }
}

impl Reference {
    /// A variable with no fixed size counts as one bit.
    pub fn whole(model: &Model, variable: Variable) -> Reference {
        let width = model.type_of(variable).width.max(1);
        Reference { within: Part { variable, low: 0, width }, position: None, width }
    }
}
