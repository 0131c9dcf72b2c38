//! Turns the evidence of a sweep into suspicion on lines.
//!
//! A fault that has run rightly n times and then wrongly is about n times rarer than one that shows at once. So each
//! expression gets the suspicion of its surest run, divided by its right runs, and a line gets the sum over its
//! expressions: the more a line computes, the more of it can be wrong.

use std::ops::Range;

use super::edits::{SourceFiles, neighbour_in_arm};
use super::slice::{Evidence, Guards, Origin, OriginCause, Sighting, Tally};
use super::{FaultKind, tuned};
use crate::rtl::circuit::{Action, ActionId, Bits, BlockId, BlockKind, Circuit, NetIndex, NodeId, Op};
use crate::rtl::model::{BinaryOp, Place};

/// What the place where an x began gets, beside about 1 for a line that has never run rightly.
const ORIGIN_OF_UNKNOWN: f32 = 30.0;

/// One reason to suspect a line.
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
    /// A parameter that it names.
    Named(NodeId),
    /// An arm did not assign these bits.
    Held(Range<u64>),
    /// A `case` has no item for its subject's value.
    NoItem,
    MadeUnknown(NodeId),
    NeverAssigned {
        net: NetIndex,
        hop: Option<u32>,
    },
    /// The bits of this net are too few for a value.
    TooNarrow(NetIndex),
    Triggered,
}

pub struct Blamer<'a> {
    pub circuit: &'a Circuit<'a>,
    pub evidence: &'a Evidence,
    pub guards: &'a Guards,
}

/// How much of an expression can be written wrongly.
fn fallibility(circuit: &Circuit, node: NodeId) -> f32 {
    match circuit.logic.node(node).op {
        Op::Constant(_) | Op::WideConstant(_) => tuned("pconst", 0.6),
        Op::Read(_) if circuit.sites.strides.contains_key(&node) => tuned("pslice", 1.0),
        Op::Read(_) => tuned("pread", 0.4),
        Op::Binary(BinaryOp::LogicalAnd | BinaryOp::LogicalOr, ..) => tuned("plogic", 1.0),
        Op::Resize { .. } => 0.3,
        Op::Unsupported => 0.0,
        _ => 1.0,
    }
}

fn rarity(passes: f32) -> f32 {
    (1.0 + passes).powf(-tuned("pow", 1.0))
}

impl Tally {
    /// Its score as a whole, and that of the kind of value that stands out most.
    fn scores(&self) -> [f32; 2] {
        let of_class = (0..4).map(|class| self.suspicion[class] * rarity(self.passes[class])).fold(0.0, f32::max);
        [self.most_suspicion() * rarity(self.all_passes()), of_class]
    }
}

impl<'a> Blamer<'a> {
    pub fn all(&self, files: &mut SourceFiles) -> Vec<Blame<'a>> {
        let mut blames = Vec::new();
        for runs in self.evidence.statements.iter().filter(|runs| !runs.sightings.is_empty()) {
            self.of_statement(&runs.sightings, files, &mut blames);
        }
        let mut holds: Vec<_> = self.evidence.holds.iter().collect();
        holds.sort_by_key(|(key, _)| **key);
        for (&(decision, arm, net), hold) in holds {
            let Some(site) = self.circuit.sites.of_action(decision) else { continue };
            let (is_reset, passes) =
                (self.guards.is_reset(decision, arm), self.evidence.tallies[site as usize].passes[arm.min(3) as usize]);
            let is_unknown = self.evidence.origins.iter().any(|origin| origin.cause == OriginCause::NeverAssigned(net));
            let score = match is_reset {
                true if is_unknown => ORIGIN_OF_UNKNOWN * hold.sighting.suspicion,
                true => tuned("preset", 1.0) * hold.sighting.suspicion,
                false => tuned("phold", 0.15) * hold.sighting.suspicion * rarity(passes),
            };
            let kind = if is_reset { FaultKind::MissingReset } else { FaultKind::MissingAssignment };
            let (at, cause) = (self.place_in_arm(decision, arm, net, files), Cause::Held(hold.bits.clone()));
            blames.push(Blame {
                at,
                kind,
                score,
                cause,
                sighting: Some(&hold.sighting),
                block: hold.sighting.probe.block,
            });
        }
        blames.extend(self.evidence.origins.iter().filter_map(|origin| self.of_origin(origin)));
        blames.retain(|blame| blame.at.line > 0);
        blames
    }

    fn place_of(&self, action: ActionId) -> Option<Place> {
        Some(self.circuit.sites.site(self.circuit.sites.of_action(action)?).at)
    }

    /// Where an assignment of `net` would go.
    fn place_in_arm(&self, decision: ActionId, arm: u32, net: NetIndex, files: &mut SourceFiles) -> Place {
        let action = self.circuit.logic.action(decision);
        let place = match neighbour_in_arm(self.circuit, action.inner()[arm as usize], net) {
            Some((neighbour, true)) => files.last_line(self.circuit, neighbour).or(self.place_of(neighbour)),
            Some((neighbour, false)) => self.place_of(neighbour),
            None => self.place_of(action.inner()[arm as usize]).or_else(|| files.last_line(self.circuit, decision)),
        };
        place.or(self.place_of(decision)).unwrap_or(Place { file: 0, line: 0 })
    }

    pub fn kind_of(&self, action: ActionId, block: BlockId) -> FaultKind {
        match self.circuit.logic.action(action) {
            _ if self.circuit.logic.block(block).is_connection => FaultKind::PortConnection,
            Action::Assign { .. } => FaultKind::Assignment,
            _ => FaultKind::Condition,
        }
    }

    fn of_statement(&self, sightings: &'a [Sighting], files: &mut SourceFiles, blames: &mut Vec<Blame<'a>>) {
        let (circuit, first) = (self.circuit, &sightings[0]);
        let (logic, sites, block) = (&circuit.logic, &circuit.sites, first.probe.block);
        let Some(site) = sites.of_action(first.action) else { return };
        let (kind, own) = (self.kind_of(first.action, block), self.evidence.tallies[site as usize].scores());
        let share = if kind == FaultKind::PortConnection { tuned("pport", 0.15) } else { 1.0 };
        let mut add = |at, kind, score: f32, cause, sighting| {
            blames.push(Blame { at, kind, score: share * score, cause, sighting: Some(sighting), block })
        };
        add(sites.site(site).at, kind, tuned("pstmt", 0.6) * own[0], Cause::Ran, first);
        let is_case = matches!(logic.action(first.action), Action::Case { .. });
        for (position, root) in logic.roots(first.action).into_iter().enumerate() {
            let kind = if is_case && position > 0 { FaultKind::CaseLabel } else { kind };
            for node in logic.nodes_within([root]) {
                let Some(site) = sites.of_node(node) else { continue };
                let tally = &self.evidence.tallies[site as usize];
                let [whole, of_class] = tally.scores();
                let is_read = matches!(logic.node(node).op, Op::Read(_));
                let novelty = if logic.node(node).width > 1 {
                    tuned("nwide", 0.1)
                } else if is_read {
                    tuned("nread", 0.15)
                } else {
                    tuned("nbit", 0.5)
                };
                let score = fallibility(circuit, node) * (whole + novelty * (of_class - whole));
                if score > 0.0 {
                    let is_novel = logic.node(node).width == 1
                        && of_class > 3.0 * whole
                        && (0..4).any(|class| tally.suspicion[class] > 0.0 && tally.passes[class] < 0.5);
                    add(sites.site(site).at, kind, score, Cause::Computed { node, is_novel }, first);
                    if let Some(at) = self.declaration_of(node) {
                        add(at, FaultKind::Parameter, tuned("pparam", 0.15) * score, Cause::Named(node), first);
                    }
                }
            }
        }
        let action = logic.action(first.action);
        if let &Action::Case { subject, ref arms, .. } = action {
            let is_new = |each: &&Sighting| {
                let value =
                    each.value_of(subject).filter(|value| value.is_known()).map(|value| Bits::of_vector(value, 0));
                each.arm as usize + 1 == arms.len()
                    && value.is_some_and(|value| !self.evidence.right_defaults.contains(&(each.action, value)))
            };
            let default = arms.last().and_then(|&arm| self.default_line(first.action, arm, files));
            if let Some((sighting, at)) = sightings.iter().find(is_new).zip(default) {
                add(
                    at,
                    FaultKind::MissingAssignment,
                    tuned("pitem", 1.5) * sighting.suspicion,
                    Cause::NoItem,
                    sighting,
                );
            }
        }
        if let Some(net) = self.too_narrow(first) {
            add(
                circuit.model.var(circuit.nets[net as usize].variable).at,
                FaultKind::Declaration,
                tuned("pnarrow", 1.0) * own[0],
                Cause::TooNarrow(net),
                first,
            );
        }
    }

    fn default_line(&self, case: ActionId, default: ActionId, files: &mut SourceFiles) -> Option<Place> {
        match self.place_of(default) {
            Some(at) => files.line_with("default", self.place_of(case)?, at),
            None => files.last_line(self.circuit, case),
        }
    }

    /// Where the parameter that a node names gets its value.
    pub fn declaration_of(&self, node: NodeId) -> Option<Place> {
        let (model, name) = (self.circuit.model, *self.circuit.sites.named_constants.get(&node)?);
        let initial = model.contents(name.instance).expr(model.var(name).initial?);
        (initial.span.end > 0).then_some(initial.at)
    }

    /// The target of an assignment that copied a signal and dropped some ones of it.
    fn too_narrow(&self, sighting: &Sighting) -> Option<NetIndex> {
        let (logic, circuit) = (&self.circuit.logic, self.circuit);
        let &Action::Assign { ref targets, value, .. } = logic.action(sighting.action) else { return None };
        let (source, target) = (logic.unresized(value), logic.node(*targets.first()?).stored_bits()?);
        let whole = sighting.value_of(source).filter(|_| logic.node(source).stored_bits().is_some())?;
        let is_cut = Bits::of_vector(whole, logic.node(value).width.into()).level != 0;
        (is_cut && circuit.net_at(target.start).bits == target).then(|| circuit.net_index(target.start))
    }

    fn of_origin(&self, origin: &Origin) -> Option<Blame<'a>> {
        let (circuit, score) = (self.circuit, ORIGIN_OF_UNKNOWN * origin.weight);
        match origin.cause {
            OriginCause::MadeUnknown(node) => {
                let action = circuit.wiring.action_of[node as usize]?;
                let sighting = self.evidence.statements[circuit.sites.of_action(action)? as usize].sightings.first()?;
                let at =
                    circuit.sites.of_node(node).map(|site| circuit.sites.site(site).at).or(self.place_of(action))?;
                let (block, cause) = (sighting.probe.block, Cause::MadeUnknown(node));
                Some(Blame { at, kind: self.kind_of(action, block), score, cause, sighting: Some(sighting), block })
            }
            OriginCause::NeverAssigned(net) => {
                let own = &circuit.nets[net as usize];
                let writer = circuit.wiring.writers[net as usize].first().copied();
                // What drives it could not be simulated, so the x may be the circuit's own.
                if writer.is_none() && own.has_driver {
                    return None;
                }
                let is_held = |&(decision, arm, held): &(ActionId, u32, NetIndex)| {
                    held == net && self.guards.is_reset(decision, arm)
                };
                let is_register = writer.is_some_and(|writer| circuit.logic.block(writer).kind == BlockKind::Clocked);
                // A word of a memory needs no reset, so it is more likely the wrong word.
                let share =
                    if !circuit.model.type_of(own.variable).is_packed() || self.evidence.holds.keys().any(is_held) {
                        0.02
                    } else {
                        0.5
                    };
                let kind = if is_register { FaultKind::MissingReset } else { FaultKind::MissingAssignment };
                let (at, cause) = (circuit.model.var(own.variable).at, Cause::NeverAssigned { net, hop: origin.hop });
                let block = writer
                    .or_else(|| circuit.wiring.block_of[self.evidence.path(origin.hop).next()?.action as usize])?;
                Some(Blame { at, kind, score: share * score, cause, sighting: None, block })
            }
            OriginCause::Outside { .. } => None,
        }
    }
}
