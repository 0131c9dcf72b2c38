//! Undoes a run block by block. Each block is run once more, and its statements pass on what later values needed of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::operands::Wanted;
use super::{Evidence, Guards, Lead, Needs, Origin, OriginCause, Probe, Side};
use crate::cause::lines::responses::Response;
use crate::io::{Cancelled, Progress};
use crate::rtl::circuit::{
    Action, Baseline, BlockId, BlockKind, Circuit, LogEntry, Machine, NO_PARENT, Ran, Store, words_under,
};

/// A lead that is weaker than this is dropped.
pub(super) const WEAKEST: [f32; 2] = [0.02, 0.002];
/// What is left of a lead, on the right and on the wrong side, after a decision that let its statement run, after one that
/// kept another statement from running, and on the way from read data to its address.
const CONTROL: [f32; 2] = [0.9, 0.7];
const HOLD: [f32; 2] = [0.5, 0.4];
const THROUGH_TESTBENCH: [f32; 2] = [0.8, 0.7];
/// What is left of the suspicion on a run that surely led to a right value too.
const CLEARED: f32 = 0.005;
/// A probe leaves out a net with more words than this.
const MOST_PROBED_WORDS: u64 = 256;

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

    /// How much likelier than usual a wrong decision is to have caused the failure, beside a wrong calculation.
    fn suspicion_of_control(&self) -> f32;
}

pub(super) struct Sweep<'a> {
    pub baseline: &'a Baseline<'a>,
    pub circuit: &'a Circuit<'a>,
    pub guards: &'a Guards,
    /// See [`Seeds::suspicion_of_control`].
    suspicion_of_control: f32,
    pub is_local: bool,
    pub machine: Machine<'a>,
    pub needs: [Needs<'a>; 2],
    /// What was read of registers. That is needed from before their last non-blocking writes.
    pub deferred: Vec<(Side, usize, u64, Lead)>,
    pub evidence: Evidence,
    pub moment: u32,
    /// The run that is being gone through. Its probe is shared once a statement keeps it.
    pub probe: Probe,
    pub shared_probe: Option<Arc<Probe>>,
    /// For each decision on the tape, what the statements that it let run have led to.
    pub controlled: Vec<[Lead; 2]>,
    /// The share of its suspicion that the statement keeps, given that it may have led to right values too.
    pub doubt: f32,
}

pub fn sweep(
    baseline: &Baseline,
    guards: &Guards,
    seeds: &dyn Seeds,
    progress: &Progress,
) -> Result<Evidence, Cancelled> {
    let (circuit, log) = (baseline.circuit, &baseline.log);
    let mut sweep = Sweep {
        baseline,
        circuit,
        guards,
        suspicion_of_control: seeds.suspicion_of_control(),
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
            for (needs, factor) in self.needs.iter_mut().zip(THROUGH_TESTBENCH) {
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

    pub fn control(&self) -> [f32; 2] {
        [CONTROL[0], CONTROL[1] * self.suspicion_of_control.min(1.0)]
    }

    pub fn hold(&self) -> [f32; 2] {
        [HOLD[0], HOLD[1] * self.suspicion_of_control]
    }

    pub fn doubt_given(&self, right: f32) -> f32 {
        CLEARED.powf(right)
    }
}
