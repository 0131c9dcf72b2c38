//! Blames what is not written: an assignment, a reset, a default, a case item or a connection. It also finds the line
//! where an x began.

use super::{Blame, Blamer, Cause, rarity};
use crate::cause::lines::FaultKind;
use crate::cause::lines::edits::{SourceFiles, neighbour_in_arm};
use crate::cause::lines::slice::{Origin, OriginCause, Sighting, class_of_arm};
use crate::rtl::circuit::{Action, ActionId, Bits, BlockKind, NetIndex, Op};
use crate::rtl::model::{InstanceId, Place};
use crate::wave::Direction;

/// The score of the place where an x began.
const ORIGIN_OF_UNKNOWN: f32 = 30.0;
/// The score of each kind of omission that surely led to the failure.
const MISSING_RESET: f32 = 1.5;
const MISSING_ASSIGNMENT: f32 = 0.13;
const MISSING_ITEM: f32 = 2.0;
const MISSING_DRIVER: f32 = 3.0;
const LATCH: f32 = 10.0;
/// The connections of an instance are looked for within this many lines of its name.
const LONGEST_INSTANTIATION: u32 = 500;

impl<'a> Blamer<'a> {
    pub(super) fn of_holds(&self, files: &mut SourceFiles) -> Vec<Blame<'a>> {
        let (mut holds, mut blames): (Vec<_>, _) = (self.evidence.holds.iter().collect(), Vec::new());
        holds.sort_by_key(|(key, _)| **key);
        for (&(decision, arm, net), hold) in holds {
            let (Some(site), sighting) = (self.circuit.sites.of_action(decision), &hold.sighting) else { continue };
            let (block, is_reset) = (sighting.probe.block, self.guards.is_reset(decision, arm));
            let is_unknown = self.evidence.origins.iter().any(|origin| origin.cause == OriginCause::NeverAssigned(net));
            let score = match is_reset {
                true if is_unknown => ORIGIN_OF_UNKNOWN,
                // A reset would most likely have given it the 0 that it had.
                true if self.evidence.path(sighting.hop).next().is_some_and(|hop| hop.value == Bits::default()) => 0.1,
                true => MISSING_RESET,
                false => MISSING_ASSIGNMENT * rarity(self.evidence.tallies[site as usize].passes[class_of_arm(arm)]),
            };
            let kind = if is_reset { FaultKind::MissingReset } else { FaultKind::MissingAssignment };
            let blame = |at, score: f32, cause| Blame {
                at,
                kind,
                score: score * sighting.suspicion,
                cause,
                sighting: Some(sighting),
                block,
            };
            let at = self
                .place_of_item(sighting, files)
                .or_else(|| self.place_in(self.circuit.logic.action(decision).inner()[arm as usize], net, files));
            let at = at.or_else(|| files.last_line(self.circuit, decision)).or(self.place_of(decision));
            blames.extend(at.map(|at| blame(at, score, Cause::Held(hold.bits.clone()))));
            let is_blamed = |known: &Blame| matches!(&known.cause, Cause::Latched(bits) if *bits == hold.bits);
            if self.evidence.latches.contains(&(block, net)) && !blames.iter().any(is_blamed) {
                let body = self.circuit.logic.block(block).body;
                let has_defaults = self
                    .circuit
                    .logic
                    .actions_within(body)
                    .get(1)
                    .is_some_and(|&first| !self.circuit.logic.action(first).is_decision());
                let at = self
                    .place_in(body, net, files)
                    .filter(|_| has_defaults && self.unmatched(sighting).is_none())
                    .or(at);
                blames.extend(at.map(|at| blame(at, LATCH, Cause::Latched(hold.bits.clone()))));
            }
        }
        blames
    }

    /// Where among some statements an assignment of `net` would go.
    fn place_in(&self, statements: ActionId, net: NetIndex, files: &mut SourceFiles) -> Option<Place> {
        match neighbour_in_arm(self.circuit, statements, net) {
            Some((neighbour, true)) => files.last_line(self.circuit, neighbour).or(self.place_of(neighbour)),
            Some((neighbour, false)) => self.place_of(neighbour),
            None => self.place_of(statements),
        }
    }

    /// The value for which a `case` had no item, if it had none.
    fn unmatched(&self, sighting: &Sighting) -> Option<Bits> {
        let &Action::Case { subject, ref arms, .. } = self.circuit.logic.action(sighting.action) else { return None };
        let value =
            sighting.value_of(subject).filter(|value| value.is_known() && sighting.arm as usize + 1 == arms.len());
        value.map(|value| Bits::of_vector(value, 0))
    }

    /// Where an item for the unmatched value would go: after the one with the next lower label.
    fn place_of_item(&self, sighting: &Sighting, files: &mut SourceFiles) -> Option<Place> {
        let (logic, value) = (&self.circuit.logic, self.unmatched(sighting)?);
        let Action::Case { labels, arms, .. } = logic.action(sighting.action) else { return None };
        let levels = labels.iter().filter_map(|&(label, arm)| {
            if let Op::Constant(own) = logic.node(label).op { Some((own.level, arm)) } else { None }
        });
        match levels.filter(|&(level, _)| level < value.level).max() {
            Some((_, arm)) => files.end_of_arm(self.circuit, arms[arm as usize]),
            None => Some(self.circuit.sites.site(self.circuit.sites.of_node(labels.first()?.0)?).at),
        }
    }

    pub(super) fn of_missing_item(&self, sightings: &'a [Sighting], files: &mut SourceFiles) -> Option<Blame<'a>> {
        let is_new = |each: &&Sighting| {
            self.unmatched(each).is_some_and(|value| !self.evidence.right_defaults.contains(&(each.action, value)))
        };
        let sighting = sightings.iter().find(is_new)?;
        let (at, score) = (self.place_of_item(sighting, files)?, MISSING_ITEM * sighting.suspicion);
        Some(Blame {
            at,
            kind: FaultKind::MissingAssignment,
            score,
            cause: Cause::NoItem,
            sighting: Some(sighting),
            block: sighting.probe.block,
        })
    }

    pub(super) fn of_origin(&self, origin: &Origin, files: &mut SourceFiles) -> Option<Blame<'a>> {
        let circuit = self.circuit;
        let (net, (at, kind), score, has_driver) = match origin.cause {
            OriginCause::MadeUnknown(node) => {
                let action = circuit.wiring.action_of[node as usize]?;
                let sighting = self.evidence.statements[circuit.sites.of_action(action)? as usize].sightings.first()?;
                let at =
                    circuit.sites.of_node(node).map(|site| circuit.sites.site(site).at).or(self.place_of(action))?;
                let (block, score) = (sighting.probe.block, ORIGIN_OF_UNKNOWN * origin.weight);
                return Some(Blame {
                    at,
                    kind: self.kind_of(action, block),
                    score,
                    cause: Cause::MadeUnknown(node),
                    sighting: Some(sighting),
                    block,
                });
            }
            OriginCause::NeverAssigned(net) if circuit.wiring.writers[net as usize].is_empty() => {
                let cause = OriginCause::Outside { net, is_unknown: true };
                // One that a statement read has its own origin already.
                let is_known = self.evidence.origins.iter().any(|other| other.cause == cause);
                return if is_known { None } else { self.of_origin(&Origin { cause, ..*origin }, files) };
            }
            OriginCause::NeverAssigned(net) => {
                let (variable, writer) =
                    (circuit.nets[net as usize].variable, *circuit.wiring.writers[net as usize].first()?);
                let is_in_reset = |&(decision, arm, held): &(ActionId, u32, NetIndex)| {
                    held == net && self.guards.is_reset(decision, arm)
                };
                // A word of a memory needs no reset, so it is more likely the wrong word.
                let is_elsewhere =
                    !circuit.model.type_of(variable).is_packed() || self.evidence.holds.keys().any(is_in_reset);
                let is_register = circuit.logic.block(writer).kind == BlockKind::Clocked;
                let kind = if is_register { FaultKind::MissingReset } else { FaultKind::MissingAssignment };
                (
                    net,
                    (circuit.model.var(variable).at, kind),
                    ORIGIN_OF_UNKNOWN * if is_elsewhere { 0.02 } else { 0.1 },
                    true,
                )
            }
            OriginCause::Outside { net, is_unknown } if self.is_undriven(net) => (
                net,
                self.place_of_driver(net, files)?,
                if is_unknown { ORIGIN_OF_UNKNOWN } else { MISSING_DRIVER },
                false,
            ),
            OriginCause::Outside { .. } => return None,
        };
        let reader = || circuit.wiring.block_of[self.evidence.path(origin.hop).next()?.action as usize];
        let block = circuit.wiring.writers[net as usize].first().copied().or_else(reader).or((!circuit
            .logic
            .blocks
            .is_empty())
        .then_some(0))?;
        Some(Blame {
            at,
            kind,
            score: score * origin.weight,
            cause: Cause::Unassigned { net, hop: origin.hop, has_driver },
            sighting: None,
            block,
        })
    }

    /// Whether the bits of a net that the circuit does not assign have no driver anywhere. A testbench may drive what the
    /// RTL does not, but then it changes.
    pub fn is_undriven(&self, index: NetIndex) -> bool {
        let (net, wiring) = (&self.circuit.nets[index as usize], &self.circuit.wiring);
        let is_outside = net.is_input
            || self.circuit.testbench == Some(net.variable.instance)
            || net.has_driver && wiring.writers[index as usize].is_empty();
        !is_outside && !self.baseline.recording.changes_undriven(net.words(), &wiring.driven)
    }

    /// A port that is left open, or else the assignment of the signal that is declared just before.
    fn place_of_driver(&self, index: NetIndex, files: &mut SourceFiles) -> Option<(Place, FaultKind)> {
        let (circuit, model, name) = (self.circuit, self.circuit.model, self.circuit.leaf_name(index));
        let (variable, declared) =
            (circuit.nets[index as usize].variable, model.var(circuit.nets[index as usize].variable));
        let mut open_port = |instance: InstanceId, port: &str| {
            files.open_port(model.instantiation(instance).at, LONGEST_INSTANTIATION, port)
        };
        let connection = if declared.port == Some(Direction::Input) {
            Some(open_port(variable.instance, name).unwrap_or(model.instantiation(variable.instance).at))
        } else {
            let width = model.type_of(variable).width;
            let outputs = model.children(variable.instance).flat_map(|child| {
                let ports =
                    model.contents(child).ports.iter().map(move |&port| (child, model.contents(child).var(port)));
                ports.filter(|(_, port)| port.port == Some(Direction::Output) && model.ty(port.ty).width == width)
            });
            let open = outputs.filter_map(|(child, port)| {
                Some((strsim::sorensen_dice(name, &port.name), open_port(child, &port.name)?))
            });
            open.filter(|open| open.0 > 0.3).max_by(|a, b| a.0.total_cmp(&b.0)).map(|open| open.1)
        };
        if let Some(at) = connection {
            return Some((at, FaultKind::PortConnection));
        }
        let earlier = (variable.var.saturating_sub(2)..variable.var)
            .rev()
            .map(|var| crate::rtl::model::Variable { var, ..variable });
        let last_write = |sibling| {
            model.accesses(sibling).into_iter().filter(|access| access.is_write).map(|access| access.at).max()
        };
        let beside =
            earlier.filter(|&sibling| strsim::sorensen_dice(name, &model.var(sibling).name) > 0.6).find_map(last_write);
        // With a value in its declaration and nothing like it assigned, it is a tie-off.
        Some((beside.or(declared.initial.is_none().then_some(declared.at))?, FaultKind::MissingAssignment))
    }
}
