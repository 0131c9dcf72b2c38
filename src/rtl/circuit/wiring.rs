//! What each block of a circuit reads and writes, and so what wakes it and in which order blocks run.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Action, ActionId, BlockId, BlockKind, Circuit, NetIndex, NodeId, words_under};

/// A read of more words than this wakes its block at any change of its net.
const MOST_WATCHED_WORDS: u64 = 64;

#[derive(Default)]
pub struct Wiring {
    /// For each word, the blocks that it wakes and the bits that do so.
    pub(super) word_readers: Vec<Vec<(BlockId, u64)>>,
    pub(super) net_readers: Vec<Vec<BlockId>>,
    /// For each word, the bits that the circuit's logic assigns. The others come from the waveform.
    pub driven: Vec<u64>,
    /// For each net, the blocks that assign it, in order. Initial blocks are left out.
    pub writers: Vec<Vec<BlockId>>,
    /// For each net, whether any assignment of it takes effect before the next clocked blocks run.
    pub is_blocking: Vec<bool>,
    /// For each block, the bits that it can assign.
    pub targets: Vec<Vec<Range<u64>>>,
    /// For each block, whether it runs whenever anything that it reads changes.
    pub follows_inputs: Vec<bool>,
    /// The block of each action.
    pub block_of: Vec<Option<BlockId>>,
    /// The action that reads or assigns each node.
    pub action_of: Vec<Option<ActionId>>,
}

impl Wiring {
    pub(super) fn connect(circuit: &mut Circuit) {
        let order = running_order(circuit);
        circuit.logic.blocks = order.into_iter().map(|block| circuit.logic.block(block).clone()).collect();
        let (logic, nets, words) = (&circuit.logic, circuit.nets.len(), circuit.word_count());
        let mut wiring = Wiring {
            word_readers: vec![Vec::new(); words],
            net_readers: vec![Vec::new(); nets],
            driven: vec![0; words],
            writers: vec![Vec::new(); nets],
            is_blocking: vec![false; nets],
            targets: Vec::new(),
            follows_inputs: Vec::new(),
            block_of: vec![None; logic.actions.len()],
            action_of: vec![None; logic.nodes.len()],
        };
        for (id, block) in (0..).zip(&logic.blocks) {
            let (mut targets, mut set_at_once) = (Vec::new(), FxHashSet::default());
            for action in logic.actions_within(block.body) {
                wiring.block_of[action as usize] = Some(id);
                let assigned = logic.action(action).targets();
                for node in logic.nodes_within(logic.roots(action)).into_iter().chain(assigned.iter().copied()) {
                    wiring.action_of[node as usize] = Some(action);
                }
                for bits in stored_bits(circuit, assigned) {
                    if matches!(logic.action(action), Action::Assign { is_blocking: true, delay: 0, .. }) {
                        set_at_once.insert(circuit.net_index(bits.start));
                    }
                    targets.push(bits);
                }
            }
            let targets = distinct(targets);
            if block.kind != BlockKind::Initial {
                for bits in &targets {
                    wiring.note_writer(id, circuit.net_index(bits.start), bits);
                }
                for net in targets.iter().map(|bits| circuit.net_index(bits.start)) {
                    wiring.is_blocking[net as usize] |= block.kind != BlockKind::Clocked || set_at_once.contains(&net);
                }
            }
            let mut reads = match block.kind {
                BlockKind::Initial => Vec::new(),
                BlockKind::Listed | BlockKind::Clocked => logic.trigger_reads(id),
                BlockKind::Continuous | BlockKind::Combinational => logic.reads_within(block.body),
            };
            // A block's own variables, such as the index of a loop, do not wake it.
            let is_own = |read: &Range<u64>| {
                set_at_once.contains(&circuit.net_index(read.start))
                    && targets.iter().any(|own| own.start <= read.start && read.end <= own.end)
            };
            reads.retain(|read| {
                !(circuit.net_at(read.start).is_local || block.kind == BlockKind::Combinational && is_own(read))
            });
            let is_listed = |read: &Range<u64>| reads.iter().any(|own| own.start <= read.start && read.end <= own.end);
            let is_seen = |read: &Range<u64>| is_listed(read) || is_own(read) || circuit.net_at(read.start).is_local;
            wiring.follows_inputs.push(match block.kind {
                BlockKind::Listed => logic.reads_within(block.body).iter().all(is_seen),
                kind => matches!(kind, BlockKind::Continuous | BlockKind::Combinational),
            });
            for read in distinct(reads) {
                wiring.note_reader(id, circuit.net_index(read.start), read);
            }
            wiring.targets.push(targets);
        }
        circuit.wiring = wiring;
    }

    fn note_writer(&mut self, block: BlockId, net: NetIndex, bits: &Range<u64>) {
        let writers = &mut self.writers[net as usize];
        if writers.last() != Some(&block) {
            writers.push(block);
        }
        for (word, mask) in words_under(bits.clone()) {
            self.driven[word] |= mask;
        }
    }

    fn note_reader(&mut self, block: BlockId, net: NetIndex, bits: Range<u64>) {
        if bits.end - bits.start > MOST_WATCHED_WORDS * 64 {
            return self.net_readers[net as usize].push(block);
        }
        for (word, mask) in words_under(bits) {
            match self.word_readers[word].last_mut() {
                Some((reader, known)) if *reader == block => *known |= mask,
                _ => self.word_readers[word].push((block, mask)),
            }
        }
    }
}

impl Circuit<'_> {
    /// The bits that a statement, with those inside it, can assign.
    pub fn targets_within(&self, root: ActionId) -> Vec<Range<u64>> {
        let actions = self.logic.actions_within(root).into_iter();
        distinct(actions.flat_map(|action| stored_bits(self, self.logic.action(action).targets())).collect())
    }
}

fn stored_bits<'a>(circuit: &'a Circuit, targets: &'a [NodeId]) -> impl Iterator<Item = Range<u64>> {
    targets.iter().filter_map(|&target| circuit.logic.node(target).stored_bits())
}

fn distinct(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| (range.start, range.end));
    ranges.dedup();
    ranges
}

/// Each combinational block comes after those that it reads, except in a loop. Clocked blocks keep the order of the source.
fn running_order(circuit: &Circuit) -> Vec<BlockId> {
    let logic = &circuit.logic;
    let mut blocks: Vec<BlockId> = (0..logic.blocks.len() as BlockId).collect();
    blocks.sort_by_key(|&block| (logic.block(block).instance, logic.block(block).at));
    let (mut order, level_sensitive): (Vec<_>, Vec<_>) =
        blocks.iter().partition(|&&block| matches!(logic.block(block).kind, BlockKind::Initial | BlockKind::Clocked));
    let mut writers = vec![Vec::new(); circuit.nets.len()];
    for &block in &level_sensitive {
        for bits in circuit.targets_within(logic.block(block).body) {
            writers[circuit.net_index(bits.start) as usize].push((block, bits));
        }
    }
    let mut is_met = vec![false; logic.blocks.len()];
    // Each entry tells whether the blocks that it reads have been placed.
    let mut pending: Vec<_> = level_sensitive.iter().rev().map(|&block| (block, false)).collect();
    while let Some((block, is_ready)) = pending.pop() {
        if is_ready {
            order.push(block);
        } else if !std::mem::replace(&mut is_met[block as usize], true) {
            pending.push((block, true));
            for read in distinct(logic.reads_within(logic.block(block).body)) {
                let writers = writers[circuit.net_index(read.start) as usize].iter();
                let feeding = writers.filter(|(writer, bits)| {
                    !is_met[*writer as usize] && bits.start < read.end && read.start < bits.end
                });
                pending.extend(feeding.map(|&(writer, _)| (writer, false)));
            }
        }
    }
    order
}
