//! Blames the statements that led to the failure.
//!
//! Each expression gets the suspicion of its surest run, lessened by its right runs. A line gets more for more
//! expressions, since the more it computes, the more of it can be wrong.

use super::{Blame, Blamer, Cause, Oddity, rarity};
use crate::cause::lines::FaultKind;
use crate::cause::lines::slice::{Sighting, Tally, VALUE_CLASSES};
use crate::rtl::circuit::{Action, NetIndex, NodeId, Op};
use crate::rtl::model::BinaryOp;

/// The fallibility of a statement apart from its expressions.
const WHOLE_STATEMENT: f32 = 0.25;
/// The share of an expression's score that goes to a parameter that it names, or to a declaration that is too narrow for it.
const PARAMETER: f32 = 0.15;
const DECLARATION: f32 = 4.0;

impl Tally {
    /// Its score as a whole, and that of the kind of value that stands out most.
    fn scores(&self) -> [f32; 2] {
        let of_class = (0..VALUE_CLASSES)
            .map(|class| self.suspicion[class].powi(2) * rarity(self.passes[class]))
            .fold(0.0, f32::max);
        [self.most_suspicion().powi(2) * rarity(self.all_passes()), of_class]
    }
}

impl<'a> Blamer<'a> {
    /// How much of an expression can be written wrongly, and how telling it is when it has a new kind of value.
    fn fallibility(&self, id: NodeId) -> (f32, f32) {
        let node = self.circuit.logic.node(id);
        let novelty = if node.width > 1 { 0.1 } else { 1.3 };
        match node.op {
            Op::Constant(_) | Op::WideConstant(_) => (0.4, 0.0),
            Op::Read(_) if self.circuit.sites.strides.contains_key(&id) => (0.5, 0.15),
            Op::Read(_) => (0.2, 0.15),
            Op::Binary(BinaryOp::LogicalAnd | BinaryOp::LogicalOr, ..) => (0.5, novelty),
            Op::Binary(..) if node.width == 1 && self.circuit.logic.node(node.operands()[0]).width > 1 => {
                (2.5, novelty)
            }
            Op::Resize { .. } => (0.4, novelty),
            Op::Unsupported => (0.0, 0.0),
            _ => (0.7, novelty),
        }
    }

    pub(super) fn of_statement(&self, sighting: &'a Sighting, blames: &mut Vec<Blame<'a>>) {
        let (logic, sites, block) = (&self.circuit.logic, &self.circuit.sites, sighting.probe.block);
        let Some(site) = sites.of_action(sighting.action) else { return };
        let kind = self.kind_of(sighting.action, block);
        let share = match kind {
            FaultKind::PortConnection => 0.15,
            FaultKind::Condition => 0.4,
            _ => 1.0,
        };
        let mut add =
            |at, kind, score, cause| blames.push(Blame { at, kind, score, cause, sighting: Some(sighting), block });
        add(
            sites.site(site).at,
            kind,
            share * WHOLE_STATEMENT * self.evidence.tallies[site as usize].scores()[0],
            Cause::Ran,
        );
        let is_case = matches!(logic.action(sighting.action), Action::Case { .. });
        for (position, root) in logic.roots(sighting.action).into_iter().enumerate() {
            let kind = if is_case && position > 0 { FaultKind::CaseLabel } else { kind };
            for node in logic.nodes_within([root]) {
                let Some(site) = sites.of_node(node) else { continue };
                let (tally, at) = (&self.evidence.tallies[site as usize], sites.site(site).at);
                let ([whole, of_class], (fallibility, novelty)) = (tally.scores(), self.fallibility(node));
                let score = share * fallibility * (whole + novelty * (of_class - whole));
                if score > 0.0 {
                    let is_new = |class: usize| tally.suspicion[class] > 0.0 && tally.passes[class] < 0.5;
                    let is_novel = logic.node(node).width == 1 && of_class > 3.0 * whole && (0..2).any(is_new);
                    add(at, kind, score, Cause::Computed { node, is_novel });
                    if let Some(at) = self.declaration_of(node) {
                        add(at, FaultKind::Parameter, PARAMETER * score, Cause::Named(node));
                    }
                }
                if let Some(oddity) = self.oddities.of(self.circuit, node) {
                    let score = oddity.weight()
                        * tally.most_suspicion().max(0.1 * sighting.suspicion)
                        * rarity(tally.all_passes()).sqrt();
                    match self.declaration_of(node).filter(|_| oddity == Oddity::RepeatedConstant) {
                        Some(declared) => add(declared, FaultKind::Parameter, score, Cause::Odd(node, oddity)),
                        None => add(at, kind, score, Cause::Odd(node, oddity)),
                    }
                    if let Some(net) = self.too_narrow(sighting, node, oddity) {
                        let declared = self.circuit.model.var(self.circuit.nets[net as usize].variable).at;
                        add(declared, FaultKind::Declaration, DECLARATION * score, Cause::TooNarrow(net));
                    }
                }
            }
        }
    }

    /// The net whose declaration may have too few bits: one that a select goes beyond, or the narrower side of an assignment.
    fn too_narrow(&self, sighting: &Sighting, node: NodeId, oddity: Oddity) -> Option<NetIndex> {
        let logic = &self.circuit.logic;
        if oddity != Oddity::OtherWidth {
            return logic
                .node(node)
                .stored_bits()
                .filter(|_| oddity == Oddity::OutOfRange)
                .map(|bits| self.circuit.net_index(bits.start));
        }
        let (source, &[target]) = (logic.unresized(node), logic.action(sighting.action).targets()) else {
            return None;
        };
        let narrower =
            logic.node([source, target].into_iter().min_by_key(|&node| logic.node(node).width)?).stored_bits()?;
        (self.circuit.net_at(narrower.start).bits == narrower).then(|| self.circuit.net_index(narrower.start))
    }
}
