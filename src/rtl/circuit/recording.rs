//! The changes that a waveform has of a circuit's nets, within a window of time that bounds their number.

use std::ops::{ControlFlow, Range};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bits, BlockKind, Circuit, NetIndex, Store, WordChange, words_under};
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::rtl::Binding;
use crate::wave::{SignalId, Wave, WaveError, is_clock_name};

/// Guesses that choose where reading starts: how much of a file one change takes, if every signal were wanted.
const VCD_BYTES_PER_CHANGE: u64 = 24;
const FST_BYTES_PER_CHANGE: u64 = 3;
/// A moment counts as at least this many changes, since it takes time and memory even if only the clock changes.
const CHANGES_PER_MOMENT: usize = 12;
/// The search for a clock's input passes at most this many nets.
const MAX_CLOCK_TREE_NETS: usize = 64;

#[derive(Clone, Copy)]
pub struct RecordingWindow {
    /// The tick that matters most. The changes before it are kept first, the latest of them above all.
    pub focus: u64,
    /// The last tick that is of use.
    pub end: u64,
    pub most_changes: usize,
    /// How many moments after the focus are of use.
    pub moments_after: usize,
}

/// A *moment* is a tick at which something changes. The first holds every value.
pub struct Recording {
    pub times: Vec<u64>,
    /// Where the changes of each moment start.
    starts: Vec<usize>,
    changes: Vec<WordChange>,
    /// For each word, the bits that the waveform has.
    pub dumped: Vec<u64>,
    /// The clocks that come from outside the circuit, the busiest first.
    pub clocks: Vec<NetIndex>,
    /// Whether it goes on to the end of its window.
    pub is_whole: bool,
}

impl Recording {
    /// `signal_in` gives the signal of `wave` for one of the waveform that `binding` was made for.
    pub fn read(
        circuit: &Circuit,
        binding: &Binding,
        wave: &Wave,
        signal_in: impl Fn(SignalId) -> Option<SignalId>,
        window: RecordingWindow,
        progress: &Progress,
    ) -> Result<Recording, WaveError> {
        let (mut signals, mut places) = (Vec::new(), Vec::new());
        let mut dumped = vec![0; circuit.word_count()];
        for net in circuit.nets.iter().filter(|net| !net.is_local) {
            for piece in binding.pieces(net.variable) {
                let Some(signal) = signal_in(piece.signal) else { continue };
                let bit = net.bits.start + piece.low;
                signals.push(signal);
                places.push((bit, piece.width));
                for (word, mask) in words_under(bit..bit + piece.width) {
                    dumped[word] |= mask;
                }
            }
        }
        let mut recording = Recording {
            times: Vec::new(),
            starts: Vec::new(),
            changes: Vec::new(),
            dumped,
            clocks: Vec::new(),
            is_whole: true,
        };
        let (start, mut digits, mut moments_after) = (estimated_start(wave, signals.len(), window), Vec::new(), 0);
        wave.watch_from(start, 0..0, &signals, 1, progress, |index, time, value| {
            if recording.times.last() != Some(&time) {
                let size = recording.changes.len().max(recording.times.len() * CHANGES_PER_MOMENT);
                moments_after += usize::from(time > window.focus);
                // The focus may come just as the window is full, so a little room is kept for what follows it.
                let is_full = moments_after > window.moments_after || size > window.most_changes / 4 * 5;
                if time > window.end || is_full && time > window.focus {
                    recording.is_whole = time > window.end;
                    return ControlFlow::Break(());
                }
                if size > window.most_changes && time <= window.focus {
                    recording.forget_older_half();
                }
                recording.times.push(time);
                recording.starts.push(recording.changes.len());
            }
            let ((bit, width), add) = (places[index], |change| recording.changes.push(change));
            match value.short_bits().filter(|_| width <= 64) {
                Some(level) => WordChange::each(bit, width, Bits::known(level), add),
                None => {
                    digits.clear();
                    value.write_digits(width as u32, &mut digits);
                    WordChange::each_of_vector(bit, &Vector::of_digits(&digits[digits.len() - width as usize..]), add);
                }
            }
            ControlFlow::Continue(())
        })?;
        recording.clocks = recording.find_clocks(circuit);
        Ok(recording)
    }

    /// Whether it opens with the simulation, so that initial values hold.
    pub fn is_from_the_start(&self) -> bool {
        self.times.first() == Some(&0)
    }

    pub fn changes_at(&self, moment: usize) -> &[WordChange] {
        &self.changes[self.starts[moment]..self.starts.get(moment + 1).copied().unwrap_or(self.changes.len())]
    }

    /// The last moment at or before `time`.
    pub fn moment_at(&self, time: u64) -> Option<usize> {
        self.times.partition_point(|&own| own <= time).checked_sub(1)
    }

    /// Whether any bit of these words that is not `driven` ever changes.
    pub fn changes_undriven(&self, words: Range<usize>, driven: &[u64]) -> bool {
        let mut first = FxHashMap::default();
        let mut own = self.changes.iter().filter(|change| words.contains(&(change.word as usize)));
        own.any(|change| {
            let change = change.within(!driven[change.word as usize]);
            *first.entry((change.word, change.mask)).or_insert(change.bits) != change.bits
        })
    }

    /// The level of a one-bit net at the end of a moment.
    pub fn level_at(&self, net: &Range<u64>, moment: usize) -> Option<bool> {
        let end = self.starts.get(moment + 1).copied().unwrap_or(self.changes.len());
        self.changes[..end].iter().rfind(|change| u64::from(change.word) == net.start / 64)?.bits.truth()
    }

    /// The moments at which a one-bit net goes to `level`.
    pub fn edges(&self, net: &Range<u64>, level: bool) -> impl Iterator<Item = usize> {
        let (word, mut was_there) = ((net.start / 64) as u32, true);
        (0..self.times.len()).filter(move |&moment| {
            let Some(change) = self.changes_at(moment).iter().rfind(|change| change.word == word) else { return false };
            let is_there = change.bits == Bits::known(level.into());
            !std::mem::replace(&mut was_there, is_there) && is_there
        })
    }

    /// Folds the earlier moments into the first that is kept.
    fn forget_older_half(&mut self) {
        let first = self.starts.partition_point(|&start| start <= self.changes.len() / 2).saturating_sub(1);
        let end = self.starts.get(first + 1).copied().unwrap_or(self.changes.len());
        let mut store = Store(vec![Bits::X; self.dumped.len()]);
        for &change in &self.changes[..end] {
            store.apply(change);
        }
        let words = (0..).zip(&self.dumped).zip(store.0).filter(|((_, mask), _)| **mask != 0);
        let opening: Vec<_> =
            words.map(|((word, &mask), bits)| WordChange { word, mask, bits: bits.masked(mask) }).collect();
        self.starts =
            [0].into_iter().chain(self.starts[first + 1..].iter().map(|start| start - end + opening.len())).collect();
        self.changes.splice(..end, opening);
        self.times.drain(..first);
    }

    /// The inputs that are named like clocks, and the busiest input behind each trigger that is not.
    fn find_clocks(&self, circuit: &Circuit) -> Vec<NetIndex> {
        let mut counts = vec![0usize; circuit.nets.len()];
        for change in &self.changes {
            counts[circuit.net_index(u64::from(change.word) * 64) as usize] += 1;
        }
        let is_input = |&net: &NetIndex| {
            circuit.wiring.writers[net as usize].is_empty() && circuit.nets[net as usize].width() == 1
        };
        let is_named = |&net: &NetIndex| is_clock_name(circuit.leaf_name(net));
        let mut clocks: Vec<_> = (0..circuit.nets.len() as NetIndex).filter(is_input).filter(is_named).collect();
        let mut asked = FxHashSet::default();
        for (id, block) in (0..).zip(&circuit.logic.blocks).filter(|(_, block)| block.kind == BlockKind::Clocked) {
            let mut triggers = circuit.logic.trigger_reads(id);
            if triggers.len() > 1 {
                // An asynchronous reset is read by its block, and a clock is not.
                let reads = circuit.logic.reads_within(block.body);
                triggers.retain(|trigger| !reads.contains(trigger));
            }
            for net in triggers.iter().map(|bits| circuit.net_index(bits.start)).filter(|&net| asked.insert(net)) {
                let inputs: Vec<_> = logic_behind(circuit, net).into_iter().filter(is_input).collect();
                if !inputs.iter().any(is_named) {
                    clocks.extend(inputs.into_iter().max_by_key(|&input| counts[input as usize]));
                }
            }
        }
        clocks.sort_by_key(|&clock| (std::cmp::Reverse(counts[clock as usize]), clock));
        clocks.dedup();
        clocks
    }
}

/// `net` and the nets that feed it through combinational logic, the nearest first.
fn logic_behind(circuit: &Circuit, net: NetIndex) -> Vec<NetIndex> {
    let (mut found, mut next) = (vec![net], 0);
    while next < found.len().min(MAX_CLOCK_TREE_NETS) {
        let writers = circuit.wiring.writers[found[next] as usize].iter().map(|&writer| circuit.logic.block(writer));
        for writer in writers.filter(|writer| writer.kind != BlockKind::Clocked) {
            for read in circuit.logic.reads_within(writer.body).iter().map(|bits| circuit.net_index(bits.start)) {
                found.extend((!found.contains(&read)).then_some(read));
            }
        }
        next += 1;
    }
    found
}

/// A tick early enough to fill the window, so that the start of a large file need not be read.
fn estimated_start(wave: &Wave, signals: usize, window: RecordingWindow) -> u64 {
    let bytes_per_change = if wave.fst().is_some() { FST_BYTES_PER_CHANGE } else { VCD_BYTES_PER_CHANGE };
    // A few signals out of many are read from further back, but only so far, since every byte must still be passed over.
    let reach = (wave.signal_count() / signals.max(1)).clamp(1, 4) as u128;
    let bytes = window.most_changes as u128 * u128::from(bytes_per_change) * reach;
    let ticks = u128::from(wave.end_time()) * bytes / u128::from(wave.size().max(1));
    window.focus.saturating_sub(ticks.try_into().unwrap_or(u64::MAX))
}
