//! Turns the evidence of a sweep into suspicion on lines.
//!
//! `statements` blames what is written, `omissions` what may be missing, and `oddities` knows the slips that a linter would
//! point out.

mod oddities;
mod omissions;
mod statements;

use std::ops::Range;

pub use oddities::{Oddities, Oddity};

use super::FaultKind;
use super::edits::SourceFiles;
use super::slice::{Evidence, Guards, Sighting};
use crate::rtl::circuit::{Action, ActionId, Baseline, BlockId, Circuit, NetIndex, NodeId};
use crate::rtl::model::Place;

/// One reason to suspect a line. A statement that led to the failure and has never run rightly scores about 1.
#[derive(Clone)]
pub struct Blame<'a> {
    pub at: Place,
    pub kind: FaultKind,
    pub score: f32,
    pub cause: Cause,
    pub sighting: Option<&'a Sighting>,
    pub block: BlockId,
}

#[derive(Clone)]
pub enum Cause {
    /// The statement as a whole.
    Ran,
    /// One of its expressions. `is_novel` tells that it never had such a value on the way to a right one.
    Computed {
        node: NodeId,
        is_novel: bool,
    },
    Odd(NodeId, Oddity),
    /// A parameter that it names.
    Named(NodeId),
    /// An arm did not assign these bits.
    Held(Range<u64>),
    /// A combinational block did not assign these bits.
    Latched(Range<u64>),
    /// A `case` has no item for its subject's value.
    NoItem,
    MadeUnknown(NodeId),
    /// The net was read before its first assignment, or has no driver at all.
    Unassigned {
        net: NetIndex,
        hop: Option<u32>,
        has_driver: bool,
    },
    /// This net has fewer bits than the other side of an assignment.
    TooNarrow(NetIndex),
    Triggered,
}

pub struct Blamer<'a> {
    pub circuit: &'a Circuit<'a>,
    baseline: &'a Baseline<'a>,
    pub evidence: &'a Evidence,
    guards: &'a Guards,
    pub oddities: Oddities,
}

/// A fault that has run rightly n times before it shows is about n times rarer than one that shows at once.
fn rarity(passes: f32) -> f32 {
    1.0 / (1.0 + passes)
}

impl<'a> Blamer<'a> {
    pub fn new(
        baseline: &'a Baseline<'a>,
        evidence: &'a Evidence,
        guards: &'a Guards,
        files: &mut SourceFiles,
    ) -> Blamer<'a> {
        let circuit = baseline.circuit;
        Blamer { circuit, baseline, evidence, guards, oddities: Oddities::find(circuit, evidence, guards, files) }
    }

    pub fn all(&self, files: &mut SourceFiles) -> Vec<Blame<'a>> {
        let mut blames = Vec::new();
        for runs in self.evidence.statements.iter().filter(|runs| !runs.sightings.is_empty()) {
            self.of_statement(&runs.sightings[0], &mut blames);
            blames.extend(self.of_missing_item(&runs.sightings, files));
        }
        blames.extend(self.of_holds(files));
        blames.extend(self.evidence.origins.iter().filter_map(|origin| self.of_origin(origin, files)));
        blames.retain(|blame| blame.at.line > 0);
        for blame in &mut blames {
            blame.score *= self.share_of(blame.block);
        }
        blames
    }

    /// The search is for a fault of the design, so the testbench's lines come last.
    pub fn share_of(&self, block: BlockId) -> f32 {
        if self.circuit.testbench == Some(self.circuit.logic.block(block).instance) { 0.01 } else { 1.0 }
    }

    fn place_of(&self, action: ActionId) -> Option<Place> {
        Some(self.circuit.sites.site(self.circuit.sites.of_action(action)?).at)
    }

    pub fn kind_of(&self, action: ActionId, block: BlockId) -> FaultKind {
        match self.circuit.logic.action(action) {
            _ if self.circuit.logic.block(block).is_connection => FaultKind::PortConnection,
            Action::Assign { .. } => FaultKind::Assignment,
            _ => FaultKind::Condition,
        }
    }

    /// Where the parameter that a node names gets its value.
    pub fn declaration_of(&self, node: NodeId) -> Option<Place> {
        let (model, name) = (self.circuit.model, *self.circuit.sites.named_constants.get(&node)?);
        let initial = model.contents(name.instance).expr(model.var(name).initial?);
        (initial.span.end > 0).then_some(initial.at)
    }
}
