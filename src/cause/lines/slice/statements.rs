//! Passes what is needed of an assignment's target, or of a decision's arms, on to the expressions that it read.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::guards::arm_bit;
use super::operands::Wanted;
use super::sweep::{Sweep, WEAKEST};
use super::{Hold, Hop, Lead, Probe, Side, Sighting, class_of_arm};
use crate::rtl::circuit::{Action, ActionId, Bits, NodeId, Op, Picked, Ran, ones, words_under};

/// What is left of a lead to the failure after each register, since a near cause is likelier than a far one.
const THROUGH_REGISTER: f32 = 0.97;
/// What is left of a lead, on each side, at each further decision around a statement.
const OUTER_CONTROL: [f32; 2] = [1.0, 0.85];
/// See [`clearing`].
const SURELY_RIGHT: f32 = 0.4;
const DOUBTFUL_CLEARING: f32 = 0.05;
/// After this many hops, paths to the failure are no longer recorded.
const MOST_HOPS: usize = 1 << 20;

impl Sweep<'_> {
    /// Returns what the decisions around it lead to through it.
    pub fn assignment(&mut self, ran: &Ran, targets: &[NodeId], value: NodeId) -> [Lead; 2] {
        let logic = &self.circuit.logic;
        let (mut wanted, mut strongest) = (<[SmallVec<[(Wanted, Lead); 2]>; 2]>::default(), [Lead::default(); 2]);
        let (mut cleared, mut wrong_bits, mut low) = (0f32, None, u64::from(logic.node(value).width));
        for &target in targets {
            low -= u64::from(logic.node(target).width);
            let Some(Picked { bits, value_low }) = self.machine.evaluator(logic).place(target) else { continue };
            for (word, mask) in words_under(bits.clone()) {
                let taken = [0, 1].map(|side| self.needs[side].take(word, mask));
                let first = (word as u64 * 64).max(bits.start);
                if taken[0].0 & taken[1].0 != 0 {
                    cleared = cleared.max(clearing(taken[0].1, taken[1].1));
                }
                if taken[1].1.weight > strongest[1].weight {
                    let shown = if bits.end - bits.start <= 64 {
                        bits.clone()
                    } else {
                        first..first + u64::from(mask.count_ones())
                    };
                    wrong_bits = Some((low + value_low + shown.start - bits.start, shown));
                }
                for (side, (mask, lead)) in taken.into_iter().enumerate().filter(|(_, taken)| taken.0 != 0) {
                    let (low, mask) = (low + value_low + first - bits.start, mask >> (first % 64));
                    strongest[side].keep_stronger(lead);
                    match &mut wanted[side][..] {
                        [] if logic.node(value).width <= 64 => {
                            wanted[side].push((Wanted { node: value, low: 0, mask: mask << low }, lead))
                        }
                        [(all, own)] if logic.node(value).width <= 64 => {
                            all.mask |= mask << low;
                            own.keep_stronger(lead);
                        }
                        _ => wanted[side].push((Wanted { node: value, low, mask }, lead)),
                    }
                }
            }
        }
        self.doubt = self.doubt_given(cleared);
        if let Some((value_low, bits)) = wrong_bits {
            let held = self.machine.evaluator(logic).chunk(value, value_low).masked(ones(bits.end - bits.start));
            strongest[1].hop = self.hop(ran.action, bits, held, strongest[1].hop);
            let is_register =
                !self.circuit.wiring.is_blocking[self.circuit.net_index(self.first_bit(targets)) as usize];
            let factor = if is_register && held.unknown == 0 { THROUGH_REGISTER } else { 1.0 };
            for (_, lead) in &mut wanted[1] {
                (lead.hop, lead.weight) = (strongest[1].hop, lead.weight * factor);
            }
        }
        self.note_run(ran, strongest);
        for (side, wanted) in [Side::Right, Side::Wrong].into_iter().zip(wanted) {
            wanted.into_iter().for_each(|(wanted, lead)| self.visit(wanted, lead, side));
        }
        for &target in targets {
            self.target(ran, target, strongest);
        }
        [0, 1].map(|side| strongest[side].through(self.control()[side]))
    }

    fn first_bit(&self, targets: &[NodeId]) -> u64 {
        targets.iter().find_map(|&target| self.circuit.logic.node(target).stored_bits()).map_or(0, |bits| bits.start)
    }

    /// An index matters to the word that it picks, and a little to each word that it might have picked.
    fn target(&mut self, ran: &Ran, target: NodeId, leads: [Lead; 2]) {
        let node = self.circuit.logic.node(target);
        let (Op::Select(select), Some(bits)) = (&node.op, node.stored_bits()) else { return };
        for (side, lead) in [Side::Right, Side::Wrong].into_iter().zip(leads) {
            let mut lead = lead.through(self.control()[side as usize]);
            let missed = self.needs[side as usize].of_bits(&bits).through(0.25 * self.hold()[side as usize]);
            if side == Side::Wrong && missed.weight > lead.weight {
                (lead, self.doubt) = (missed, self.doubt_given(leads[0].weight));
                self.note_run(ran, [Lead::default(), missed]);
            }
            select.indices().for_each(|index| self.visit_all(index, lead, side));
        }
    }

    fn hop(&mut self, action: ActionId, bits: Range<u64>, value: Bits, next: Option<u32>) -> Option<u32> {
        let hops = &mut self.evidence.hops;
        if hops.len() >= MOST_HOPS || self.circuit.net_at(bits.start).is_local {
            return next;
        }
        hops.push(Hop { action, bits, value, moment: self.moment, next });
        Some(hops.len() as u32 - 1)
    }

    /// `controlled` is what the statements of its arm have led to.
    pub fn decision(&mut self, ran: &Ran, controlled: [Lead; 2]) -> [Lead; 2] {
        let (mut leads, mut held_bits, mut held_arms) = (controlled, None, 0);
        let is_reset = self.guards.is_reset(ran.action, ran.arm);
        for guarded in self.guards.of_decision(ran.action) {
            let is_guarded = guarded.arms & !arm_bit(ran.arm) != 0;
            if !is_guarded && !is_reset {
                continue;
            }
            let [right, wrong] = [0, 1].map(|side| self.needs[side].of_bits(&guarded.bits));
            let is_memory = !self.circuit.model.type_of(self.circuit.net_at(guarded.bits.start).variable).is_packed();
            let share = if is_memory && guarded.bits.end - guarded.bits.start > 64 { 0.25 } else { 1.0 };
            if wrong.weight > WEAKEST[1] && guarded.arms & arm_bit(ran.arm) == 0 && !is_memory {
                self.note_hold(ran, &guarded.bits, wrong, right.weight);
            }
            if is_guarded {
                leads[0].keep_stronger(right.through(share * self.hold()[0]));
                let wrong = wrong.through(share * self.hold()[1]);
                held_arms |= if wrong.weight > WEAKEST[1] { guarded.arms } else { 0 };
                if wrong.weight > leads[1].weight {
                    (leads[1], held_bits) = (wrong, Some(&guarded.bits));
                }
            }
        }
        if let Some(bits) = held_bits.filter(|bits| bits.end - bits.start <= 64 && leads[1].weight > WEAKEST[1]) {
            leads[1].hop = self.hop(
                ran.action,
                bits.clone(),
                self.machine.store.read(bits.start, bits.end - bits.start),
                leads[1].hop,
            );
        }
        self.doubt = self.doubt_given(leads[0].weight);
        self.note_run(ran, leads);
        for (side, lead) in [Side::Right, Side::Wrong].into_iter().zip(leads) {
            if lead.weight >= WEAKEST[side as usize] {
                self.tested(ran, lead, side, held_arms);
            }
        }
        [0, 1].map(|side| controlled[side].through(OUTER_CONTROL[side]))
    }

    /// `held_arms` are those that would have assigned something that led to the failure.
    fn tested(&mut self, ran: &Ran, lead: Lead, side: Side, held_arms: u64) {
        let logic = &self.circuit.logic;
        match *logic.action(ran.action) {
            Action::If { condition, .. } => self.visit_all(condition, lead, side),
            Action::Case { kind, subject, ref labels, .. } => {
                let values = self.machine.evaluator(logic);
                let matched = values.matching_label(kind, subject, labels);
                if matched.is_none() && side == Side::Right {
                    self.evidence.right_defaults.insert((ran.action, values.chunk(subject, 0)));
                }
                self.visit_all(subject, lead.through(if matched.is_some() { 1.0 } else { 0.6 }), side);
                for (position, &(label, arm)) in
                    labels.iter().enumerate().take(matched.map_or(usize::MAX, |last| last + 1))
                {
                    let factor = match side {
                        _ if Some(position) == matched => 1.0,
                        _ if logic.node(subject).is_constant() => 0.7,
                        Side::Wrong if held_arms & arm_bit(arm) != 0 || matched.is_none() => 0.3,
                        _ => continue,
                    };
                    self.visit_all(label, lead.through(factor), side);
                }
            }
            _ => {}
        }
    }

    fn note_hold(&mut self, ran: &Ran, bits: &Range<u64>, wrong: Lead, right: f32) {
        let (key, suspicion) =
            ((ran.action, ran.arm, self.circuit.net_index(bits.start)), wrong.weight * self.doubt_given(right));
        if bits.end - bits.start > 64
            || self.evidence.holds.get(&key).is_some_and(|known| known.sighting.suspicion >= suspicion)
        {
            return;
        }
        let hop =
            self.hop(ran.action, bits.clone(), self.machine.store.read(bits.start, bits.end - bits.start), wrong.hop);
        let sighting = self.sighting(ran, suspicion, hop);
        self.evidence.holds.insert(key, Hold { sighting, bits: bits.clone() });
    }

    fn note_run(&mut self, ran: &Ran, [right, wrong]: [Lead; 2]) {
        let Some(site) = self.circuit.sites.of_action(ran.action).map(|site| site as usize) else { return };
        if right.weight >= WEAKEST[0] {
            self.evidence.tallies[site].passes[class_of_arm(ran.arm)] += right.weight;
            let draw = (self.probe.position.wrapping_add(1).wrapping_mul(0x9e37_79b9) >> 8) as f32
                / (right.weight * right.weight);
            let Sweep { evidence, probe, shared_probe, .. } = self;
            evidence.statements[site].right_runs += u32::from(wrong.weight * self.doubt < 0.1);
            evidence.statements[site].offer_check(ran.arm, draw, || shared(probe, shared_probe));
        }
        let suspicion = wrong.weight * self.doubt;
        if wrong.weight >= WEAKEST[1] {
            let known = &mut self.evidence.tallies[site].suspicion[class_of_arm(ran.arm)];
            *known = known.max(suspicion);
            if self.evidence.statements[site].wants_sighting(suspicion, self.probe.position) {
                let sighting = self.sighting(ran, suspicion, wrong.hop);
                self.evidence.statements[site].add_sighting(sighting);
            }
        }
    }

    fn sighting(&mut self, ran: &Ran, suspicion: f32, hop: Option<u32>) -> Sighting {
        let (logic, values) = (&self.circuit.logic, self.machine.evaluator(&self.circuit.logic));
        let nodes = logic.nodes_within(logic.roots(ran.action)).into_iter();
        let shown = nodes.filter(|&node| !logic.node(node).is_constant() && logic.node(node).width <= 256);
        let values =
            shown.map(|node| (node, values.vector(node), values.place(node).map(|picked| picked.bits))).collect();
        let probe = shared(&self.probe, &mut self.shared_probe);
        Sighting { action: ran.action, suspicion, moment: self.moment, arm: ran.arm, hop, probe, values }
    }
}

/// How far a right value clears a run that also led to the failure. The very value that failed may well have gone to an
/// output that nobody checks, or into a calculation that hid its fault, so only a checked copy of it clears it.
fn clearing(right: Lead, wrong: Lead) -> f32 {
    let is_checked_copy = right.is_direct && right.weight >= SURELY_RIGHT;
    if wrong.is_direct && !is_checked_copy { DOUBTFUL_CLEARING * right.weight } else { right.weight }
}

fn shared(probe: &Probe, shared: &mut Option<Arc<Probe>>) -> Arc<Probe> {
    shared.get_or_insert_with(|| Arc::new(Probe { words: probe.words.clone(), ..*probe })).clone()
}
