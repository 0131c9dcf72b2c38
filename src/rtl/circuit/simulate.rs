//! Schedules the blocks of a circuit, one recorded moment at a time.
//!
//! Within a moment the clocks change first. Combinational logic then settles, the clocked blocks run, and their writes
//! take effect together with the other inputs, until nothing is left to do.

use super::{Bits, BlockId, BlockKind, Circuit, Logic, Machine, Recording, Store, WordChange, words_under};
use crate::rtl::model::{TriggerEdge, VarKind};

/// A moment that needs this many runs for each block is taken to oscillate.
const MAX_RUNS_PER_BLOCK: usize = 32;
/// So is one in which clocked blocks trigger one another this many times.
const MAX_ROUNDS: usize = 200;
/// Waking and scheduling a block costs about as much as this many statements.
const WORK_PER_RUN: u64 = 3;
/// After this many rounds of corrections in one moment, the rest are made at once.
const MAX_CORRECTION_ROUNDS: usize = 64;
/// When the log holds more old values than this, its older half is dropped.
const MAX_LOGGED_CHANGES: usize = 4 << 20;

/// When the inputs that change in the tick of a clock edge do so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputTiming {
    AfterTheEdge,
    /// As a C++ harness or a blocking assignment may do it.
    BeforeTheEdge,
}

/// Bits that the circuit worked out differently from the waveform, and that were set as the waveform has them.
#[derive(Clone, Copy, Debug)]
pub struct Correction {
    pub moment: u32,
    pub recorded: WordChange,
    pub computed: Bits,
}

#[derive(Clone, Copy)]
pub enum LogEntry {
    Run(BlockId),
    /// The non-blocking writes take effect.
    Commit,
    /// The moment with this number is over.
    Settled(u32),
}

/// All that a simulation did, so that it can be gone through backwards.
#[derive(Default)]
pub struct RunLog {
    /// Each comes with the length that `old_values` had.
    pub entries: Vec<(LogEntry, u32)>,
    pub old_values: Vec<(u32, Bits)>,
}

/// The state between two moments.
#[derive(Clone, PartialEq)]
pub struct Checkpoint {
    pub(super) store: Store,
    /// The writes that wait for a later tick, in the order made.
    delayed: Vec<(u64, WordChange)>,
}

/// A set of blocks, from which the lowest is taken first.
struct BlockSet {
    words: Vec<u64>,
    lowest: usize,
}

pub struct Simulator<'a> {
    circuit: &'a Circuit<'a>,
    logic: &'a Logic,
    recording: &'a Recording,
    /// For each word, the input bits that change before the clocked blocks run.
    early: &'a [u64],
    pub machine: Machine<'a>,
    delayed: Vec<(u64, WordChange)>,
    woken: BlockSet,
    /// The clocked blocks whose triggers may have changed.
    alerted: BlockSet,
    /// For each word, the last batch of changes in which it was seen.
    seen: Vec<u32>,
    batch: u32,
    /// The words that have changed since the caller last cleared this, if that is wanted.
    pub changed: Option<Vec<u32>>,
    pub(super) log: Option<RunLog>,
    /// Whether logic has oscillated or looped for ever.
    pub is_stuck: bool,
}

impl BlockSet {
    fn new(blocks: usize) -> BlockSet {
        BlockSet { words: vec![0; blocks.div_ceil(64)], lowest: usize::MAX }
    }

    #[inline]
    fn add(&mut self, block: BlockId) {
        self.words[block as usize / 64] |= 1 << (block % 64);
        self.lowest = self.lowest.min(block as usize / 64);
    }

    #[inline]
    fn take(&mut self) -> Option<BlockId> {
        while *self.words.get(self.lowest)? == 0 {
            self.lowest += 1;
        }
        let word = &mut self.words[self.lowest];
        let bit = word.trailing_zeros();
        *word &= *word - 1;
        Some(self.lowest as BlockId * 64 + bit)
    }
}

impl Checkpoint {
    /// Before anything has run.
    pub(super) fn blank(circuit: &Circuit, recording: &Recording) -> Checkpoint {
        let mut store = Store(vec![Bits::X; circuit.word_count()]);
        for net in &circuit.nets {
            let (var, ty) = (circuit.model.var(net.variable), circuit.model.type_of(net.variable));
            let value = match var.kind {
                _ if recording.is_from_the_start() && (circuit.is_two_state || !ty.is_four_state) => Bits::default(),
                VarKind::Wire if !net.has_driver => Bits::Z,
                _ => Bits::X,
            };
            for (word, mask) in words_under(net.bits.clone()) {
                store.0[word] = value.masked(mask);
            }
        }
        Checkpoint { store, delayed: Vec::new() }
    }
}

impl InputTiming {
    pub(super) fn early_bits(self, circuit: &Circuit, recording: &Recording) -> Vec<u64> {
        let mut early = vec![0; circuit.word_count()];
        for (index, net) in (0..).zip(&circuit.nets) {
            if recording.clocks.contains(&index) || self == InputTiming::BeforeTheEdge && !net.has_driver {
                early[net.words()].fill(u64::MAX);
            }
        }
        early
    }
}

impl<'a> Simulator<'a> {
    pub(super) fn new(
        circuit: &'a Circuit<'a>,
        logic: &'a Logic,
        recording: &'a Recording,
        early: &'a [u64],
        start: &Checkpoint,
    ) -> Simulator<'a> {
        Simulator {
            circuit,
            logic,
            recording,
            early,
            machine: Machine::new(circuit.model, start.store.clone()),
            delayed: start.delayed.clone(),
            woken: BlockSet::new(logic.blocks.len()),
            alerted: BlockSet::new(logic.blocks.len()),
            seen: vec![0; circuit.word_count()],
            batch: 0,
            changed: None,
            log: None,
            is_stuck: false,
        }
    }

    pub fn store(&self) -> &Store {
        &self.machine.store
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { store: self.machine.store.clone(), delayed: self.delayed.clone() }
    }

    pub(super) fn is_at(&self, checkpoint: &Checkpoint) -> bool {
        self.machine.store == checkpoint.store && self.delayed == checkpoint.delayed
    }

    pub(super) fn restore(&mut self, checkpoint: &Checkpoint) {
        self.machine.store.0.copy_from_slice(&checkpoint.store.0);
        self.delayed.clone_from(&checkpoint.delayed);
    }

    /// Applies the inputs of a moment, and runs all that follows from them.
    pub fn advance(&mut self, moment: usize) {
        let time = self.recording.times[moment];
        if moment == 0 {
            return self.start(time);
        }
        while let Some(due) = self.delayed.iter().map(|write| write.0).min().filter(|&due| due < time) {
            self.finish_tick(due);
        }
        let mut has_early_input = false;
        for &change in self.recording.changes_at(moment) {
            let input = change.within(!self.circuit.wiring.driven[change.word as usize]);
            if input.mask & self.early[change.word as usize] != 0 {
                self.machine.write(input);
                has_early_input = true;
            } else if input.mask != 0 {
                self.delayed.push((time, input));
            }
        }
        if has_early_input {
            self.wake_readers(None);
        }
        self.finish_tick(time);
    }

    fn start(&mut self, time: u64) {
        let is_from_the_start = self.recording.is_from_the_start();
        for (id, block) in (0..).zip(&self.logic.blocks) {
            match block.kind {
                BlockKind::Initial if is_from_the_start => self.run(id, time),
                BlockKind::Listed if is_from_the_start => {}
                BlockKind::Continuous | BlockKind::Combinational | BlockKind::Listed => self.woken.add(id),
                BlockKind::Initial | BlockKind::Clocked => {}
            }
        }
        for &change in self.recording.changes_at(0) {
            let computed = if is_from_the_start { self.circuit.wiring.driven[change.word as usize] } else { 0 };
            self.machine.write(change.within(!computed));
        }
        self.wake_readers(None);
        // With four states a signal is x before its first value, so that value is an edge.
        if self.circuit.is_two_state || !is_from_the_start {
            self.settle(time);
            for block in 0..self.logic.blocks.len() as BlockId {
                self.is_triggered(block);
            }
            self.wake_readers(None);
        }
        self.finish_tick(time);
    }

    /// Sets some bits between two moments, and runs what follows from that.
    pub fn deposit(&mut self, changes: impl IntoIterator<Item = WordChange>, time: u64) {
        for change in changes {
            self.machine.write(change);
        }
        self.wake_readers(None);
        self.finish_tick(time);
    }

    /// Runs a combinational block although none of its inputs has changed.
    pub fn rerun(&mut self, block: BlockId, time: u64) {
        self.woken.add(block);
        self.finish_tick(time);
    }

    fn finish_tick(&mut self, time: u64) {
        let mut triggered = Vec::new();
        for _ in 0..MAX_ROUNDS {
            self.settle(time);
            while let Some(block) = self.alerted.take() {
                triggered.extend(self.is_triggered(block).then_some(block));
            }
            self.wake_readers(None);
            if !triggered.is_empty() {
                for block in triggered.drain(..) {
                    self.run(block, time);
                }
            } else if !self.commit(time) {
                return;
            }
        }
        self.is_stuck = true;
        self.delayed.retain(|write| write.0 > time);
    }

    fn settle(&mut self, time: u64) {
        let mut runs_left = MAX_RUNS_PER_BLOCK * self.logic.blocks.len() + MAX_ROUNDS;
        while let Some(block) = self.woken.take() {
            self.is_stuck |= runs_left == 0;
            if runs_left > 0 {
                runs_left -= 1;
                self.run(block, time);
            }
        }
    }

    /// Returns whether any write was due.
    fn commit(&mut self, time: u64) -> bool {
        let before = self.delayed.len();
        let machine = &mut self.machine;
        self.delayed.retain(|&(due, change)| {
            if due <= time {
                machine.write(change);
            }
            due > time
        });
        let has_written = self.delayed.len() < before;
        if has_written {
            self.note(LogEntry::Commit);
            self.wake_readers(None);
        }
        has_written
    }

    #[inline]
    fn run(&mut self, id: BlockId, time: u64) {
        let block = self.logic.block(id);
        self.note(LogEntry::Run(id));
        self.machine.work += WORK_PER_RUN;
        self.is_stuck |= !self.machine.run(self.logic, block.body);
        let scheduled = self.machine.scheduled.drain(..);
        self.delayed.extend(scheduled.map(|(delay, change)| (time.saturating_add(delay), change)));
        self.wake_readers((block.kind != BlockKind::Continuous).then_some(id));
    }

    /// Compares the triggers' levels with those that it remembers, and remembers the new ones.
    fn is_triggered(&mut self, id: BlockId) -> bool {
        let (word, values) = (self.circuit.trigger_word(id), self.machine.evaluator(self.logic));
        let (old, mut new, mut is_triggered) = (values.store.0[word], Bits::default(), false);
        let height = |level: Bits| if level.unknown & 1 == 1 { 1 } else { (level.level & 1) * 2 };
        for (position, trigger) in (0..64).zip(self.logic.block(id).triggers.iter()) {
            let level = values.chunk(trigger.signal, 0).masked(1);
            new = new.with(level.map(|plane| plane << position));
            let (from, to) = (height(old.map(|plane| plane >> position)), height(level));
            let has_edge = match trigger.edge {
                TriggerEdge::Rising => from < to,
                TriggerEdge::Falling => from > to,
                TriggerEdge::Either | TriggerEdge::AnyChange => from != to,
            };
            is_triggered |= has_edge && trigger.only_if.is_none_or(|guard| values.truth(guard) == Some(true));
        }
        self.machine.store.0[word] = new;
        is_triggered
    }

    /// Empties the journal. A word that has come back to its old value wakes nothing.
    #[inline]
    fn wake_readers(&mut self, except: Option<BlockId>) {
        if self.machine.journal.is_empty() {
            return;
        }
        self.batch = self.batch.wrapping_add(1);
        let (wiring, logic) = (&self.circuit.wiring, self.logic);
        for (word, old) in self.machine.journal.drain(..) {
            let differences = old.differences(self.machine.store.0[word as usize]);
            if std::mem::replace(&mut self.seen[word as usize], self.batch) == self.batch || differences == 0 {
                continue;
            }
            if let Some(log) = &mut self.log {
                log.old_values.push((word, old));
            }
            if let Some(changed) = &mut self.changed {
                changed.push(word);
            }
            let mut wake = |block: BlockId| match logic.block(block).kind {
                BlockKind::Clocked => self.alerted.add(block),
                _ if Some(block) == except => {}
                _ => self.woken.add(block),
            };
            for &(block, mask) in &wiring.word_readers[word as usize] {
                if mask & differences != 0 {
                    wake(block);
                }
            }
            let net = self.circuit.net_index(u64::from(word) * 64);
            wiring.net_readers[net as usize].iter().copied().for_each(&mut wake);
            logic.added_reads.iter().filter(|read| read.0 == net).for_each(|read| wake(read.1));
        }
    }

    #[inline]
    fn note(&mut self, entry: LogEntry) {
        if let Some(log) = &mut self.log {
            log.entries.push((entry, log.old_values.len() as u32));
        }
    }

    pub(super) fn note_settled(&mut self, moment: usize) {
        self.note(LogEntry::Settled(moment as u32));
        if let Some(log) =
            self.log.as_mut().filter(|log| log.old_values.len().max(log.entries.len()) > MAX_LOGGED_CHANGES)
        {
            let dropped = log.entries.drain(..log.entries.len() / 2).next_back().map_or(0, |entry| entry.1);
            log.old_values.drain(..dropped as usize);
            for entry in &mut log.entries {
                entry.1 -= dropped;
            }
        }
    }

    /// Sets whatever the circuit has worked out differently as the waveform has it, which `recorded` follows. Registers
    /// are corrected before the logic behind them, so each correction is of a value whose inputs were right.
    pub fn match_recording(&mut self, moment: usize, recorded: &mut Store, corrections: &mut Vec<Correction>) {
        let (recording, circuit) = (self.recording, self.circuit);
        let mut words = self.changed.replace(Vec::new()).unwrap_or_default();
        for &change in recording.changes_at(moment) {
            recorded.apply(change);
            words.push(change.word);
        }
        let stage = |word: u32| {
            let last = *circuit.wiring.writers[circuit.net_index(u64::from(word) * 64) as usize].last()?;
            (circuit.logic.block(last).kind != BlockKind::Clocked).then_some(last)
        };
        for round in 1..=MAX_CORRECTION_ROUNDS {
            let store = &self.machine.store;
            let wrong = |word: u32| {
                store.0[word as usize].differences(recorded.0[word as usize]) & recording.dumped[word as usize]
            };
            words.retain(|&word| wrong(word) != 0);
            words.sort_unstable();
            words.dedup();
            let Some(first_stage) = words.iter().map(|&word| stage(word)).min() else { break };
            let made = corrections.len();
            for &word in words.iter().filter(|&&word| round == MAX_CORRECTION_ROUNDS || stage(word) == first_stage) {
                let (mask, computed) = (wrong(word), store.0[word as usize]);
                let recorded = WordChange { word, mask, bits: recorded.0[word as usize].masked(mask) };
                corrections.push(Correction { moment: moment as u32, recorded, computed: computed.masked(mask) });
            }
            self.deposit(corrections[made..].iter().map(|correction| correction.recorded), recording.times[moment]);
            words.extend(self.changed.iter_mut().flat_map(|changed| changed.drain(..)));
        }
        words.clear();
        self.changed = Some(words);
    }

    /// Makes a correction of the unedited run again, if the same value was worked out here.
    pub fn repeat(&mut self, correction: &Correction) {
        let Correction { moment, recorded, computed } = *correction;
        if self.machine.store.0[recorded.word as usize].masked(recorded.mask) == computed {
            self.deposit([recorded], self.recording.times[moment as usize]);
        }
    }
}

impl Correction {
    /// The bits that are 0 on one side and 1 on the other.
    pub fn contradicted(&self) -> u64 {
        self.recorded.mask & !self.recorded.bits.unknown & !self.computed.unknown
    }
}
