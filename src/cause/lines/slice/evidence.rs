//! What a sweep found out about each expression and statement. Copies of one piece of text share their entry.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::vector::Vector;
use crate::rtl::circuit::{ActionId, Bits, BlockId, Circuit, NetIndex, NodeId};

/// So many runs of a statement are kept for trying edits on: those nearest the failure, and some right ones of each arm.
const SIGHTINGS_KEPT: usize = 5;
const CHECKS_KEPT: usize = 6;
const ARMS_TOLD_APART: usize = 4;

pub const VALUE_CLASSES: usize = 8;

pub fn class_of_arm(arm: u32) -> usize {
    (arm as usize).min(VALUE_CLASSES - 1)
}

/// The runs of an expression are counted apart by the kind of value, and those of a decision by its arm.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The runs that led to right values, each counted by how surely it did.
    pub passes: [f32; VALUE_CLASSES],
    /// Of the runs that led to the failure and to nothing right, how surely the surest did.
    pub suspicion: [f32; VALUE_CLASSES],
}

/// One run of a block, with the bits that were needed after it.
pub struct Probe {
    pub block: BlockId,
    /// How many of the log's old values come before it.
    pub position: u32,
    /// Each word, with the bits that led to right values and those that led to the failure.
    pub words: Vec<(u32, [u64; 2])>,
    /// Whether bits that led to the failure are left out, since their net is too large.
    pub is_incomplete: bool,
}

/// A run of a statement that led to the failure.
#[derive(Clone)]
pub struct Sighting {
    pub action: ActionId,
    pub suspicion: f32,
    pub moment: u32,
    pub arm: u32,
    pub hop: Option<u32>,
    pub probe: Arc<Probe>,
    /// Each of its nodes that is not a constant, with its value and any stored bits that it read.
    pub values: Vec<(NodeId, Vector, Option<Range<u64>>)>,
}

#[derive(Default)]
pub struct StatementRuns {
    /// The most suspect comes first.
    pub sightings: Vec<Sighting>,
    /// Runs that led to right values, each with the number by which it was drawn.
    checks: [Vec<(f32, Arc<Probe>)>; ARMS_TOLD_APART],
    /// The stretches of the baseline in which it ran, one bit for each.
    pub stretches: u64,
    /// How many of its runs led to right values.
    pub right_runs: u32,
}

/// An arm that left alone some bits that led to the failure.
pub struct Hold {
    pub sighting: Sighting,
    pub bits: Range<u64>,
}

/// A value on its way to the failure.
#[derive(Clone)]
pub struct Hop {
    pub action: ActionId,
    pub bits: Range<u64>,
    pub value: Bits,
    pub moment: u32,
    pub next: Option<u32>,
}

/// Where a value that led to the failure began.
pub struct Origin {
    pub cause: OriginCause,
    pub weight: f32,
    pub moment: u32,
    pub hop: Option<u32>,
    pub is_direct: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum OriginCause {
    /// This expression gave an x although its operands had none.
    MadeUnknown(NodeId),
    NeverAssigned(NetIndex),
    /// It came from outside the circuit, with or without an x.
    Outside {
        net: NetIndex,
        is_unknown: bool,
    },
}

pub struct Evidence {
    /// By site.
    pub tallies: Vec<Tally>,
    pub statements: Vec<StatementRuns>,
    /// By decision, arm and net.
    pub holds: FxHashMap<(ActionId, u32, NetIndex), Hold>,
    /// The values for which a `case` had no item in runs that led to right values.
    pub right_defaults: rustc_hash::FxHashSet<(ActionId, Bits)>,
    /// The nets that a combinational block left alone, and that led to the failure.
    pub latches: rustc_hash::FxHashSet<(BlockId, NetIndex)>,
    pub hops: Vec<Hop>,
    pub origins: Vec<Origin>,
}

impl Tally {
    pub fn all_passes(&self) -> f32 {
        self.passes.iter().sum()
    }

    pub fn most_suspicion(&self) -> f32 {
        self.suspicion.into_iter().fold(0.0, f32::max)
    }
}

impl Sighting {
    pub fn value_of(&self, node: NodeId) -> Option<&Vector> {
        self.values.iter().find(|value| value.0 == node).map(|value| &value.1)
    }
}

impl StatementRuns {
    pub fn wants_sighting(&self, suspicion: f32, position: u32) -> bool {
        let is_in_same_run = |kept: &Sighting| kept.probe.position == position && kept.suspicion >= suspicion;
        self.sightings.get(SIGHTINGS_KEPT - 1).is_none_or(|last| suspicion > last.suspicion)
            && !self.sightings.iter().any(is_in_same_run)
    }

    pub fn add_sighting(&mut self, sighting: Sighting) {
        self.sightings.insert(self.sightings.partition_point(|kept| kept.suspicion >= sighting.suspicion), sighting);
        self.sightings.truncate(SIGHTINGS_KEPT);
    }

    /// Keeps the runs with the lowest `draw`.
    #[inline]
    pub fn offer_check(&mut self, arm: u32, draw: f32, probe: impl FnOnce() -> Arc<Probe>) {
        let kept = &mut self.checks[arm as usize % ARMS_TOLD_APART];
        if kept.get(CHECKS_KEPT - 1).is_none_or(|last| draw < last.0) && kept.iter().all(|each| each.0 != draw) {
            kept.insert(kept.partition_point(|each| each.0 < draw), (draw, probe()));
            kept.truncate(CHECKS_KEPT);
        }
    }

    pub fn checks(&self) -> impl Iterator<Item = &Arc<Probe>> {
        self.checks.iter().flatten().map(|check| &check.1)
    }
}

impl Evidence {
    pub fn new(circuit: &Circuit) -> Evidence {
        let sites = circuit.sites.all.len();
        let (holds, right_defaults, latches, hops, origins) = Default::default();
        let (tallies, statements) =
            (vec![Tally::default(); sites], (0..sites).map(|_| StatementRuns::default()).collect());
        Evidence { tallies, statements, holds, right_defaults, latches, hops, origins }
    }

    pub fn note_origin(&mut self, origin: Origin) {
        match self.origins.iter_mut().find(|known| known.cause == origin.cause) {
            Some(known) if known.weight < origin.weight => *known = origin,
            Some(_) => {}
            None => self.origins.push(origin),
        }
    }

    /// From `first` to the failure.
    pub fn path(&self, first: Option<u32>) -> impl Iterator<Item = &Hop> {
        let hop = |position: Option<u32>| Some(&self.hops[position? as usize]);
        std::iter::successors(hop(first), move |earlier| hop(earlier.next))
    }

    /// Counts the right runs of another simulation of the same circuit too.
    pub fn add_passes(&mut self, other: &Evidence, trust: f32) {
        for (own, theirs) in self.tallies.iter_mut().zip(&other.tallies) {
            for (own, theirs) in own.passes.iter_mut().zip(theirs.passes) {
                *own += trust * theirs;
            }
        }
        self.right_defaults.extend(&other.right_defaults);
    }
}
