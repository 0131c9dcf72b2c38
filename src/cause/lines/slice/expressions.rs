//! Passes what is needed of an expression on to the signals that it read, and counts the runs of each of its nodes.

use smallvec::SmallVec;

use super::operands::{Bearing, Operands, Wanted};
use super::sweep::{Sweep, WEAKEST};
use super::{Lead, Origin, OriginCause, Side, VALUE_CLASSES};
use crate::rtl::circuit::{Bits, Evaluator, Node, NodeId, Op, Picked, WordChange, chunks_of, ones};
use crate::rtl::model::BinaryOp::{Greater, GreaterOrEqual, Less, LessOrEqual};

impl Sweep<'_> {
    pub fn visit_all(&mut self, node: NodeId, lead: Lead, side: Side) {
        for (low, width) in chunks_of(0..self.circuit.logic.node(node).width.into()) {
            self.visit(Wanted { node, low, mask: ones(width) }, lead, side);
        }
    }

    pub fn visit(&mut self, mut wanted: Wanted, lead: Lead, side: Side) {
        if lead.weight < WEAKEST[side as usize] {
            return;
        }
        let logic = &self.circuit.logic;
        let (node, values) = (logic.node(wanted.node), self.machine.evaluator(logic));
        // Working out a wide value for each of its words would take long, and is needed only to follow an x.
        let is_cheap = node.width <= 64 || matches!(node.op, Op::Read(_)) || side == Side::Wrong && lead.is_direct;
        let value = if is_cheap { values.chunk(wanted.node, wanted.low) } else { Bits::known(1) };
        let has_unknown = value.unknown & wanted.mask != 0;
        if has_unknown {
            wanted.mask &= if side == Side::Right { !value.unknown } else { value.unknown };
            if wanted.mask == 0 {
                return;
            }
        }
        if let Some(site) = self.circuit.sites.of_node(wanted.node) {
            let class = if has_unknown { VALUE_CLASSES - 1 } else { class_of(values, node, value) };
            let tally = &mut self.evidence.tallies[site as usize];
            if side == Side::Right {
                tally.passes[class] += lead.weight;
            } else {
                tally.suspicion[class] = tally.suspicion[class].max(lead.weight * self.doubt);
            }
        }
        let (place, mut operands) = (values.place(wanted.node), Operands::of(values, wanted, side).found);
        let mut leads = SmallVec::<[Lead; 4]>::new();
        let stored = place.as_ref().map(|Picked { bits, value_low }| {
            let skipped = value_low.saturating_sub(wanted.low);
            let start = bits.start + wanted.low + skipped - value_low;
            (start, wanted.mask.unbounded_shr(skipped as u32) & ones(bits.end.saturating_sub(start)))
        });
        let stored = stored.filter(|&(_, mask)| mask != 0);
        let mut is_explained = stored.is_some() || matches!(node.op, Op::Unsupported);
        for (operand, bearing) in &mut operands {
            let unknown =
                if has_unknown && side == Side::Wrong { values.chunk(operand.node, operand.low).unknown } else { 0 };
            is_explained |= unknown & operand.mask != 0;
            let usual = match *bearing {
                Bearing::Copied => lead,
                Bearing::Computed(factor) => lead.through(factor),
                Bearing::Chooses(factor) => lead.through(factor * self.control()[side as usize]),
            };
            leads.push(match has_unknown && side == Side::Wrong {
                true if unknown & operand.mask != 0 => lead,
                true if !matches!(bearing, Bearing::Chooses(_)) => usual.through(0.1),
                _ => usual,
            });
        }
        if has_unknown && side == Side::Wrong && lead.is_direct && !is_explained {
            self.note_origin(OriginCause::MadeUnknown(wanted.node), lead);
        }
        if let Some((start, mask)) = stored {
            WordChange::each(start, u64::from(64 - mask.leading_zeros()), Bits::known(mask), |each| {
                self.read(each, lead, side)
            });
        }
        for ((operand, _), lead) in operands.into_iter().zip(leads) {
            self.visit(operand, lead, side);
        }
    }

    /// The levels of `marked` are the bits that were read.
    fn read(&mut self, marked: WordChange, lead: Lead, side: Side) {
        let (word, wiring, recording) = (marked.word as usize, &self.circuit.wiring, self.baseline.recording);
        let (net, mut mask) = (self.circuit.net_index(word as u64 * 64), marked.bits.level);
        let outside = mask & !wiring.driven[word];

        if outside != 0 && side == Side::Wrong && !self.circuit.nets[net as usize].is_local {
            let is_unknown = self.machine.store.0[word].unknown & outside != 0;
            self.note_origin(OriginCause::Outside { net, is_unknown }, lead);
        }
        let is_at_once = wiring.is_blocking[net as usize];
        if self.is_local
            && side == Side::Wrong
            && !(is_at_once && wiring.writers[net as usize].contains(&self.probe.block))
        {
            mask &= !recording.dumped[word];
        }
        if is_at_once {
            self.needs[side as usize].add(word, mask, lead);
        } else if mask != 0 {
            self.deferred.push((side, word, mask, lead));
        }
    }

    fn note_origin(&mut self, cause: OriginCause, lead: Lead) {
        self.evidence.note_origin(Origin {
            cause,
            weight: lead.weight,
            moment: self.moment,
            hop: lead.hop,
            is_direct: lead.is_direct,
        });
    }
}

/// Tells apart the kinds of known value at which faults tend to show: each value of a few bits, zero and negative
/// numbers, and comparisons of equal numbers or across the sign. One bit has an odd class if it is 1.
fn class_of(values: Evaluator, node: &Node, value: Bits) -> usize {
    match node.op {
        Op::Binary(Less | LessOrEqual | Greater | GreaterOrEqual, left, right) => {
            let differences = values.chunk(left, 0).differences(values.chunk(right, 0));
            let differ_in_sign = differences.unbounded_shr(values.logic.node(left).width - 1) != 0;
            value.level as usize + if differences == 0 { 2 } else { 4 * usize::from(differ_in_sign) }
        }
        _ if node.width <= 3 => value.level.min(6) as usize,
        _ => {
            usize::from(value.level != 0)
                + usize::from((8..=64).contains(&node.width) && value.level >> (node.width - 1) != 0)
        }
    }
}
