//! Undoes a run block by block. Each block is run once more, and its statements pass on what later values needed of them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::guards::arm_bit;
use super::operands::{Bearing, Operands, Wanted};
use super::{Evidence, Guards, Hold, Hop, Lead, Needs, Origin, OriginCause, Probe, Side, Sighting, class_of_arm};
use crate::cause::lines::responses::Response;
use crate::cause::lines::tuned;
use crate::io::{Cancelled, Progress};
use crate::rtl::circuit::{
    Action, ActionId, Baseline, Bits, BlockId, BlockKind, Circuit, LogEntry, Machine, NO_PARENT, NodeId, Op, Picked,
    Ran, Store, WordChange, ones, words_under,
};
use crate::rtl::model::BinaryOp;

/// A lead that is weaker than this is dropped.
const WEAKEST: [f32; 2] = [0.02, 0.002];
/// A probe leaves out a net with more words than this.
const MOST_PROBED_WORDS: u64 = 256;
/// After this many hops, paths to the failure are no longer recorded.
const MOST_HOPS: usize = 2 << 20;

/// Says which values were right and which were wrong.
pub trait Seeds {
    /// Adds the values of a moment, which is given in its settled state, to the needs of each side.
    fn add(&self, moment: usize, store: &Store, needs: &mut [Needs; 2]);

    /// The inputs that depend on outputs.
    fn responses(&self) -> &[Response] {
        &[]
    }

    /// Whether each dumped value was checked, so that a wrong one can come only from its own block's run.
    fn checks_every_value(&self) -> bool;

    /// From 0 to 1: how likely a wrong decision is to have caused the failure, beside a wrong calculation.
    fn suspicion_of_control(&self) -> f32;
}

/// How much of a lead is left after each kind of step, for each side.
struct Factors {
    per_register: f32,
    control: [f32; 2],
    outer_control: [f32; 2],
    hold: [f32; 2],
    /// What is left of the suspicion on a run that surely led to a right value too.
    cleared: f32,
}

struct Sweep<'a> {
    baseline: &'a Baseline<'a>,
    circuit: &'a Circuit<'a>,
    guards: &'a Guards,
    factors: Factors,
    is_local: bool,
    machine: Machine<'a>,
    needs: [Needs<'a>; 2],
    /// What was read of registers. That is needed from before their last non-blocking writes.
    deferred: Vec<(Side, usize, u64, Lead)>,
    evidence: Evidence,
    moment: u32,
    /// The run that is being gone through. Its probe is shared once a statement keeps it.
    probe: Probe,
    shared_probe: Option<Arc<Probe>>,
    /// For each decision on the tape, what the statements that it let run have led to.
    controlled: Vec<[Lead; 2]>,
    /// The share of its suspicion that the statement keeps, given that it may have led to right values too.
    doubt: f32,
}

pub fn sweep(
    baseline: &Baseline,
    guards: &Guards,
    seeds: &dyn Seeds,
    progress: &Progress,
) -> Result<Evidence, Cancelled> {
    let (circuit, log, control) = (baseline.circuit, &baseline.log, seeds.suspicion_of_control());
    let mut sweep = Sweep {
        baseline,
        circuit,
        guards,
        factors: Factors {
            per_register: tuned("reg", 0.97),
            control: [tuned("rctl", 0.9), tuned("ctl", 0.7) * control],
            outer_control: [1.0, tuned("outer", 0.85)],
            hold: [tuned("rhold", 0.5), tuned("hold", 0.4) * control],
            cleared: tuned("cleared", 0.005),
        },
        is_local: seeds.checks_every_value(),
        machine: Machine::new(circuit.model, baseline.last.clone()),
        needs: [Needs::new(circuit), Needs::new(circuit)],
        deferred: Vec::new(),
        evidence: Evidence::new(circuit),
        moment: 0,
        probe: Probe { block: 0, position: 0, words: Vec::new(), is_incomplete: false },
        shared_probe: None,
        controlled: Vec::new(),
        doubt: 1.0,
    };
    let mut undone_to = log.old_values.len();
    for &(entry, position) in log.entries.iter().rev() {
        for &(word, old) in log.old_values[position as usize..undone_to].iter().rev() {
            sweep.machine.store.0[word as usize] = old;
        }
        undone_to = position as usize;
        match entry {
            LogEntry::Run(block) => sweep.block(block, position),
            LogEntry::Commit => sweep.add_deferred(),
            LogEntry::Settled(moment) => {
                progress.check()?;
                sweep.through_testbench(seeds.responses(), moment as usize + 1);
                sweep.add_deferred();
                sweep.moment = moment;
                seeds.add(moment as usize, &sweep.machine.store, &mut sweep.needs);
                sweep.settled_logic(position);
            }
        }
    }
    sweep.add_deferred();
    sweep.note_what_is_left();
    Ok(sweep.evidence)
}

impl Sweep<'_> {
    fn add_deferred(&mut self) {
        for (side, word, mask, lead) in self.deferred.drain(..) {
            self.needs[side as usize].add(word, mask, lead);
        }
    }

    /// What was needed of data that arrived at `moment` is needed of the address before it.
    fn through_testbench(&mut self, responses: &[Response], moment: usize) {
        let recording = self.baseline.recording;
        for together in responses.chunk_by(|a, b| a.data == b.data).filter(|_| moment < recording.times.len()) {
            let data = &self.circuit.nets[together[0].data as usize];
            if !recording.changes_at(moment).iter().any(|change| data.words().contains(&(change.word as usize))) {
                continue;
            }
            for (needs, factor) in self.needs.iter_mut().zip([tuned("rresp", 0.8), tuned("resp", 0.7)]) {
                let lead = needs.of_bits(&data.bits).through(factor);
                data.words().for_each(|word| _ = needs.take(word, u64::MAX));
                for (word, mask) in
                    together.iter().flat_map(|each| words_under(each.address.clone())).filter(|_| lead.weight > 0.0)
                {
                    needs.add(word, mask, lead);
                }
            }
        }
    }

    /// Combinational logic depends on what its inputs are now, even if they were last assigned the values that they had
    /// already, and so did not wake it. So it is gone through at each moment that needs it, the last block first.
    fn settled_logic(&mut self, position: u32) {
        let (wiring, mut pending, mut last) = (&self.circuit.wiring, BTreeSet::new(), BlockId::MAX);
        loop {
            for net in self.needs.iter_mut().flat_map(|needs| needs.fresh.drain(..)) {
                let writers = wiring.writers[net as usize].iter();
                pending.extend(writers.filter(|&&block| block < last && wiring.follows_inputs[block as usize]));
            }
            let Some(block) = pending.pop_last() else { return };
            last = block;
            self.prepare_probe(block, position);
            if !self.probe.words.is_empty() || self.has_large_target(block) {
                self.block(block, position);
            }
        }
    }

    fn note_what_is_left(&mut self) {
        if self.baseline.first_logged_time() != Some(0) {
            return;
        }
        for (index, net) in (0..).zip(&self.circuit.nets).filter(|(_, net)| !net.is_local) {
            for word in net.words() {
                let (wrong, store) = (&self.needs[Side::Wrong as usize], &self.machine.store);
                let (_, lead) = wrong.of_word(word, store.0[word].unknown);
                if lead.is_direct {
                    let cause = OriginCause::NeverAssigned(index);
                    self.evidence.note_origin(Origin {
                        cause,
                        weight: lead.weight,
                        moment: 0,
                        hop: lead.hop,
                        is_direct: true,
                    });
                }
            }
        }
    }

    fn block(&mut self, id: BlockId, position: u32) {
        let (circuit, block) = (self.circuit, self.circuit.logic.block(id));
        self.prepare_probe(id, position);
        self.machine.tape.get_or_insert_default();
        self.machine.run(&circuit.logic, block.body);
        self.machine.scheduled.clear();
        let tape = self.machine.tape.take().unwrap_or_default();
        let stretch = 1 << self.baseline.stretch_of(self.moment as usize);
        for site in tape.iter().filter_map(|ran| circuit.sites.of_action(ran.action)) {
            self.evidence.statements[site as usize].stretches |= stretch;
        }
        if !self.probe.words.is_empty() || self.probe.is_incomplete || self.has_large_target(id) {
            self.controlled.clear();
            self.controlled.resize(tape.len(), Default::default());
            let mut overall = [Lead::default(); 2];
            for (position, ran) in tape.iter().enumerate().rev() {
                self.machine.undo_to(ran.journal_length as usize);
                let passed_up = match circuit.logic.action(ran.action) {
                    &Action::Assign { ref targets, value, .. } => self.assignment(ran, targets, value),
                    _ => self.decision(ran, self.controlled[position]),
                };
                let above =
                    if ran.parent == NO_PARENT { &mut overall } else { &mut self.controlled[ran.parent as usize] };
                above.iter_mut().zip(passed_up).for_each(|(own, lead)| own.keep_stronger(lead));
            }
            self.machine.undo_to(0);
            if block.kind != BlockKind::Clocked {
                self.note_latches(id, &tape);
            }
            if block.kind == BlockKind::Clocked && overall[Side::Wrong as usize].weight > 0.0 {
                self.triggers(id, overall);
            }
        }
        self.machine.undo_to(0);
        self.machine.tape = Some(tape);
        if self.is_local {
            let dumped = &self.baseline.recording.dumped;
            for &(word, _) in &self.probe.words {
                self.needs[Side::Wrong as usize].take(word as usize, dumped[word as usize]);
            }
        }
    }

    fn note_latches(&mut self, block: BlockId, tape: &[Ran]) {
        let (circuit, wrong) = (self.circuit, &self.needs[Side::Wrong as usize]);
        for &(word, masks) in
            self.probe.words.iter().filter(|(word, masks)| wrong.of_word(*word as usize, masks[1]).0 != 0)
        {
            let net = circuit.net_index(u64::from(word) * 64);
            let mut targets = tape.iter().flat_map(|ran| circuit.logic.action(ran.action).targets());
            let is_assigned = targets.any(|&target| {
                circuit.logic.node(target).stored_bits().is_some_and(|bits| circuit.net_index(bits.start) == net)
            });
            if !is_assigned && masks[1] != 0 && circuit.wiring.writers[net as usize] == [block] {
                self.evidence.latches.insert((block, net));
            }
        }
    }

    fn has_large_target(&self, block: BlockId) -> bool {
        self.circuit.wiring.targets[block as usize].iter().any(|bits| bits.end - bits.start > MOST_PROBED_WORDS * 64)
    }

    fn prepare_probe(&mut self, block: BlockId, position: u32) {
        self.shared_probe = None;
        let Sweep { probe, needs, .. } = self;
        (probe.block, probe.position, probe.is_incomplete) = (block, position, false);
        probe.words.clear();
        for bits in &self.circuit.wiring.targets[block as usize] {
            if bits.end - bits.start > MOST_PROBED_WORDS * 64 {
                probe.is_incomplete |= needs[Side::Wrong as usize].of_bits(bits).weight > 0.0;
                continue;
            }
            for (word, mask) in words_under(bits.clone()) {
                let masks = [0, 1].map(|side| needs[side].of_word(word, mask).0);
                if masks != [0, 0] {
                    probe.words.push((word as u32, masks));
                }
            }
        }
    }

    /// A gated or divided clock decides whether a register loads, as a condition does.
    fn triggers(&mut self, block: BlockId, leads: [Lead; 2]) {
        self.doubt = self.doubt_given(leads[Side::Right as usize].weight);
        for trigger in self.circuit.logic.block(block).triggers.iter() {
            for (side, lead) in [Side::Right, Side::Wrong].into_iter().zip(leads) {
                self.visit(Wanted { node: trigger.signal, low: 0, mask: 1 }, lead.through(0.2), side);
            }
        }
    }

    fn doubt_given(&self, right: f32) -> f32 {
        self.factors.cleared.powf(right)
    }

    /// Returns what the decisions around it lead to through it.
    fn assignment(&mut self, ran: &Ran, targets: &[NodeId], value: NodeId) -> [Lead; 2] {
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
                    cleared = cleared.max(taken[0].1.weight);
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
            let factor = if is_register && held.unknown == 0 { self.factors.per_register } else { 1.0 };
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
        [0, 1].map(|side| strongest[side].through(self.factors.control[side]))
    }

    fn first_bit(&self, targets: &[NodeId]) -> u64 {
        targets.iter().find_map(|&target| self.circuit.logic.node(target).stored_bits()).map_or(0, |bits| bits.start)
    }

    /// An index matters to the word that it picks, and a little to each word that it might have picked.
    fn target(&mut self, ran: &Ran, target: NodeId, leads: [Lead; 2]) {
        let node = self.circuit.logic.node(target);
        let (Op::Select(select), Some(bits)) = (&node.op, node.stored_bits()) else { return };
        for (side, lead) in [Side::Right, Side::Wrong].into_iter().zip(leads) {
            let mut lead = lead.through(self.factors.control[side as usize]);
            let missed = self.needs[side as usize].of_bits(&bits).through(0.25 * self.factors.hold[side as usize]);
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
    fn decision(&mut self, ran: &Ran, controlled: [Lead; 2]) -> [Lead; 2] {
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
                leads[0].keep_stronger(right.through(share * self.factors.hold[0]));
                let wrong = wrong.through(share * self.factors.hold[1]);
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
        [0, 1].map(|side| controlled[side].through(self.factors.outer_control[side]))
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

    fn visit_all(&mut self, node: NodeId, lead: Lead, side: Side) {
        for (low, width) in crate::rtl::circuit::chunks_of(0..self.circuit.logic.node(node).width.into()) {
            self.visit(Wanted { node, low, mask: ones(width) }, lead, side);
        }
    }

    fn visit(&mut self, mut wanted: Wanted, lead: Lead, side: Side) {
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
            let is_negative = (8..=64).contains(&node.width) && value.level >> (node.width - 1) != 0;
            let class = match node.op {
                _ if has_unknown => 7,
                Op::Binary(
                    BinaryOp::Less | BinaryOp::LessOrEqual | BinaryOp::Greater | BinaryOp::GreaterOrEqual,
                    left,
                    right,
                ) => {
                    let differences = values.chunk(left, 0).differences(values.chunk(right, 0));
                    let differ_in_sign = differences.unbounded_shr(logic.node(left).width - 1) != 0;
                    value.level as usize + if differences == 0 { 2 } else { 4 * usize::from(differ_in_sign) }
                }
                _ if node.width <= 3 => value.level.min(6) as usize,
                _ => usize::from(value.level != 0) + usize::from(is_negative),
            };
            let tally = &mut self.evidence.tallies[site as usize];
            if side == Side::Right {
                tally.passes[class] += lead.weight;
            } else {
                tally.suspicion[class] = tally.suspicion[class].max(lead.weight * self.doubt);
                tally.total[class] += lead.weight * self.doubt;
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
                Bearing::Chooses(factor) => lead.through(factor * self.factors.control[side as usize]),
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

fn shared(probe: &Probe, shared: &mut Option<Arc<Probe>>) -> Arc<Probe> {
    shared.get_or_insert_with(|| Arc::new(Probe { words: probe.words.clone(), ..*probe })).clone()
}
