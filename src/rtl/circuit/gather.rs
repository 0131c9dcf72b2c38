//! Chooses the processes that some signals depend on, and compiles them into a circuit.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lower_statements::Lowerer;
use super::{Circuit, Logic, Net, NetIndex, Sites, Wiring};
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::rtl::model::{BodyKind, InstanceId, VarKind, Variable};
use crate::wave::Direction;

/// Logic further from the signals than this many nodes reach is left out, and its values come from the waveform.
pub const MAX_NODES: usize = 1_000_000;
/// A memory that would take the store past this many words of 64 bits reads as x.
const MAX_WORDS: u64 = 2 << 20;
/// An edit may use a signal that the logic does not read, if it is at most this wide.
const WIDEST_SPARE: u64 = 128;

/// How far back from its signals a circuit goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Inputs,
    /// Only as far as other registers that are dumped.
    DumpedRegisters,
}

impl<'a> Circuit<'a> {
    pub fn gather(history: &mut SignalHistory<'a>, signals: &[Part], reach: Reach) -> Circuit<'a> {
        let (model, root) = (history.model, history.binding.root());
        let has_ports = !model.contents(root).ports.is_empty() || !model.body(root).interface_ports.is_empty();
        let mut circuit = Circuit {
            model: history.model,
            logic: Logic::default(),
            nets: Vec::new(),
            sites: Sites::default(),
            wiring: Wiring::default(),
            net_of_word: Vec::new(),
            by_variable: FxHashMap::default(),
            is_two_state: history.is_two_state(),
            is_cut_short: false,
            testbench: (!has_ports && model.children(root).next().is_some()).then_some(root),
        };
        let mut pending: VecDeque<_> =
            signals.iter().copied().filter(|part| circuit.net(part.variable).is_some()).collect();
        let (mut seen, mut lowered): (FxHashSet<_>, _) = (pending.iter().copied().collect(), FxHashSet::default());
        while let Some(part) = pending.pop_front() {
            let mut writers = history.writers_of(part);
            if reach == Reach::DumpedRegisters && !signals.contains(&part) && history.is_dumped(part) {
                writers.retain(|&writer| !history.is_clocked(writer));
            }
            for writer in writers.into_iter().filter(|&writer| lowered.insert(writer)) {
                circuit.is_cut_short |= circuit.logic.nodes.len() > MAX_NODES;
                let Some(block) =
                    (!circuit.is_cut_short).then(|| Lowerer::process(&mut circuit, history, writer)).flatten()
                else {
                    continue;
                };
                let body = circuit.logic.block(block).body;
                let reads = [circuit.logic.reads_within(body), circuit.logic.trigger_reads(block)].concat();
                let reads = reads.iter().filter(|bits| !circuit.net_at(bits.start).is_local);
                pending.extend(reads.map(|bits| circuit.part_of(bits)).filter(|&read| seen.insert(read)));
            }
        }
        for net in 0..circuit.nets.len() {
            Lowerer::initial_value(&mut circuit, history, net as NetIndex);
        }
        circuit.add_spare_nets(history);
        for net in circuit.nets.iter_mut().filter(|net| !net.is_local) {
            let (model, Variable { instance, .. }) = (history.model, net.variable);
            let is_inward = model.var(net.variable).port.is_some_and(|direction| direction != Direction::Output);
            let is_output = model.var(net.variable).port.is_some_and(|direction| direction != Direction::Input);
            net.has_driver = !history.writers_of(Part::whole(model, net.variable)).is_empty();
            net.is_input =
                is_inward && instance == history.binding.root() || model.body(instance).kind != BodyKind::Module;
            net.readers =
                model.accesses(net.variable).iter().filter(|access| !access.is_write).count() + usize::from(is_output);
        }
        Wiring::connect(&mut circuit);
        circuit
    }

    fn add_spare_nets(&mut self, history: &SignalHistory) {
        let mut instances: Vec<InstanceId> = self.logic.blocks.iter().map(|block| block.instance).collect();
        instances.sort_unstable();
        instances.dedup();
        for instance in instances {
            for var in 0..self.model.contents(instance).vars.len() as u32 {
                let part = Part::whole(self.model, Variable { instance, var });
                if part.width <= WIDEST_SPARE && !self.model.var(part.variable).is_constant() && history.is_dumped(part)
                {
                    self.net(part.variable);
                }
            }
        }
    }

    /// The bits of a variable, which gets its storage now if it has none. It is `None` if it cannot have any.
    pub(super) fn net(&mut self, variable: Variable) -> Option<Range<u64>> {
        if let Some(known) = self.find(variable) {
            return Some(self.nets[known as usize].bits.clone());
        }
        let bits = self.new_net(variable, self.model.var(variable).kind == VarKind::Local)?;
        self.by_variable.insert(variable, self.nets.len() as NetIndex - 1);
        Some(bits)
    }

    /// Storage for a variable that is kept apart from any other copy of it.
    pub(super) fn new_net(&mut self, variable: Variable, is_local: bool) -> Option<Range<u64>> {
        self.add_net(variable, self.model.type_of(variable).width, is_local)
    }

    pub(super) fn add_net(&mut self, variable: Variable, width: u64, is_local: bool) -> Option<Range<u64>> {
        let first = self.net_of_word.len() as u64;
        let end = first + width.div_ceil(64);
        if width == 0 || end > MAX_WORDS && width > WIDEST_SPARE {
            return None;
        }
        self.net_of_word.resize(end as usize, self.nets.len() as NetIndex);
        self.nets.push(Net {
            variable,
            bits: first * 64..first * 64 + width,
            is_local,
            has_driver: true,
            is_input: false,
            readers: 0,
        });
        Some(first * 64..first * 64 + width)
    }
}
