//! Simulates a part of the design again, forwards, from the inputs that a waveform recorded.
//!
//! `eval` and `history` answer one question at a time, and say what they cannot know. This is for running thousands of
//! edited designs instead, so it is compiled for speed, and whatever it cannot work out is taken from the waveform.
//!
//! `gather` chooses the processes, which `lower_statements` and `lower_expressions` turn into `logic`, and `wiring`
//! says what wakes each. `evaluate` and `execute` run that logic on a `bits` store. `simulate` schedules it along a
//! `recording`, and `baseline` is the unedited run, held to the waveform.

mod baseline;
mod bits;
mod evaluate;
mod execute;
mod gather;
mod logic;
mod lower_expressions;
mod lower_statements;
mod recording;
mod simulate;
mod sites;
mod wiring;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use baseline::Baseline;
pub use bits::{Bits, Store, WordChange, chunks_of, ones, words_under};
pub use evaluate::{Evaluator, Picked};
pub use execute::{Machine, NO_PARENT, Ran};
pub use gather::Reach;
pub use logic::{
    Action, ActionId, Block, BlockId, BlockKind, EdgeTrigger, Logic, Node, NodeId, Op, Select, SelectBase,
};
pub use recording::{Recording, RecordingWindow};
pub use simulate::{Correction, InputTiming, LogEntry, RunLog, Simulator};
pub use sites::{CodeSite, SiteId, Sites};
pub use wiring::Wiring;

use super::eval::Part;
use super::model::{InstanceId, Model, Variable};

pub type NetIndex = u32;

/// The storage of one variable.
#[derive(Clone, Debug)]
pub struct Net {
    pub variable: Variable,
    /// Its bits in the store. They start a word.
    pub bits: Range<u64>,
    /// Whether it lives only while a process runs.
    pub is_local: bool,
    /// Whether anything in the RTL assigns it, within the circuit or not.
    pub has_driver: bool,
    /// Whether it is where a testbench would drive the design: an outermost input, or part of an interface or a package.
    pub is_input: bool,
    /// How many places in the RTL read it. An output counts as one.
    pub readers: usize,
}

pub struct Circuit<'a> {
    pub model: &'a Model,
    pub logic: Logic,
    pub nets: Vec<Net>,
    pub sites: Sites,
    pub wiring: Wiring,
    /// The net that owns each word of the store. The words that remember clock levels come after them.
    net_of_word: Vec<NetIndex>,
    by_variable: FxHashMap<Variable, NetIndex>,
    /// Whether the simulator had only 0 and 1.
    pub is_two_state: bool,
    /// Whether logic was left out because of its size.
    pub is_cut_short: bool,
    /// The outermost instance, if it has no ports and holds the design.
    pub testbench: Option<InstanceId>,
}

impl Net {
    pub fn width(&self) -> u64 {
        self.bits.end - self.bits.start
    }

    pub fn words(&self) -> Range<usize> {
        (self.bits.start / 64) as usize..self.bits.end.div_ceil(64) as usize
    }
}

impl Circuit<'_> {
    pub fn word_count(&self) -> usize {
        self.net_of_word.len() + self.logic.blocks.len()
    }

    pub fn net_index(&self, bit: u64) -> NetIndex {
        self.net_of_word[(bit / 64) as usize]
    }

    pub fn net_at(&self, bit: u64) -> &Net {
        &self.nets[self.net_index(bit) as usize]
    }

    /// It is `None` for a word that remembers clock levels.
    pub fn net_of_word(&self, word: usize) -> Option<NetIndex> {
        self.net_of_word.get(word).copied()
    }

    pub fn find(&self, variable: Variable) -> Option<NetIndex> {
        self.by_variable.get(&variable).copied()
    }

    /// Where the store has these bits.
    pub fn bits_of(&self, part: Part) -> Option<Range<u64>> {
        let start = self.nets[self.find(part.variable)? as usize].bits.start + part.low;
        Some(start..start + part.width)
    }

    /// The inverse of [`Circuit::bits_of`].
    pub fn part_of(&self, bits: &Range<u64>) -> Part {
        let net = self.net_at(bits.start);
        Part { variable: net.variable, low: bits.start - net.bits.start, width: bits.end - bits.start }
    }

    /// The name without its instance and its generate blocks.
    pub fn leaf_name(&self, net: NetIndex) -> &str {
        crate::wave::split_path(&self.model.var(self.nets[net as usize].variable).name).1
    }

    /// An `integer`, which synthesisable code keeps for loops.
    pub fn is_loop_index(&self, net: &Net) -> bool {
        net.width() == 32 && self.model.type_of(net.variable).is_signed
    }

    /// The word in which a clocked block remembers the levels of its triggers.
    fn trigger_word(&self, block: BlockId) -> usize {
        self.net_of_word.len() + block as usize
    }
}
