//! Learns in which order the inputs change within a time step, which their values alone do not show.
//!
//! A time step has rounds. A round ends when the processes that its edges woke have read their inputs, so a change in a
//! later round comes after those edges. The recorder does not know which inputs are clocks, so it relates every input
//! to every one-bit input.

use super::bench::RecordedPort;
use super::notes::{EdgeOrder, RecorderNote};
use crate::base::direction::Direction;

/// A point within a time step that the simulator reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundMarker {
    /// The processes that this round's edges woke start to run.
    Waking,
    /// Those processes have all read their inputs.
    RoundEnd,
}

/// A bit for each port.
type PortSet = Vec<u64>;

/// Most time steps repeat an earlier one. This many are cached, so that they are not analysed again.
const CACHED_STEPS: usize = 1024;

pub struct OrderLearner {
    ports: Vec<RecordedPort>,
    inputs: PortSet,
    one_bit_inputs: PortSet,
    /// The sets of inputs that changed in this time step, end to end. A round has one set before waking and one after.
    changed: Vec<u64>,
    phase: usize,
    /// For each one-bit input and each relation, the inputs that have been noted.
    noted: Vec<[PortSet; 3]>,
    /// Earlier values of `changed`, by their hashes.
    remembered: Vec<Vec<u64>>,
}

fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(index, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
    })
}

impl OrderLearner {
    pub fn new(ports: &[RecordedPort]) -> OrderLearner {
        let set_of = |is_member: &dyn Fn(&RecordedPort) -> bool| {
            let mut set = vec![0; ports.len() / 64 + 1];
            for (index, port) in ports.iter().enumerate() {
                set[index / 64] |= u64::from(is_member(port)) << (index % 64);
            }
            set
        };
        OrderLearner {
            ports: ports.to_vec(),
            inputs: set_of(&|port| port.direction == Direction::Input),
            one_bit_inputs: set_of(&RecordedPort::may_be_clock),
            changed: Vec::new(),
            phase: 0,
            noted: vec![Default::default(); ports.len()],
            remembered: vec![Vec::new(); CACHED_STEPS],
        }
    }

    #[inline]
    pub fn change(&mut self, port: usize) {
        let (words, bit) = (self.inputs.len(), self.inputs[port / 64] & 1 << (port % 64));
        if bit != 0 {
            self.changed.resize((self.phase + 1) * words, 0);
            self.changed[self.phase * words + port / 64] |= bit;
        }
    }

    pub fn pass(&mut self, marker: RoundMarker) {
        self.phase = (self.phase | 1) + usize::from(marker == RoundMarker::RoundEnd);
    }

    /// Discards this time step. That is needed for the first, in which every port gets its initial value.
    pub fn skip_step(&mut self) {
        self.changed.clear();
        self.phase = 0;
    }

    /// Returns the relations that this time step showed for the first time.
    pub fn end_step(&mut self) -> Vec<RecorderNote> {
        let hash = self.changed.iter().fold(1u64, |hash, &word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let earlier = &mut self.remembered[(hash >> 32) as usize % CACHED_STEPS];
        // No round ends if the simulation stops at this edge, or if its simulator reports none.
        let is_new = self.phase >= 2 && !earlier.iter().eq(&self.changed);
        if is_new {
            earlier.clone_from(&self.changed);
        }
        let notes = if is_new { self.new_relations() } else { Vec::new() };
        self.skip_step();
        notes
    }

    fn new_relations(&mut self) -> Vec<RecorderNote> {
        let (mut notes, words) = (Vec::new(), self.inputs.len());
        let phases = self.changed.chunks(words).enumerate();
        for (own_phase, own) in phases.clone() {
            for clock in members(own).filter(|port| self.one_bit_inputs[port / 64] >> (port % 64) & 1 == 1) {
                for (phase, others) in phases.clone() {
                    let relation = match phase / 2 {
                        round if round > own_phase / 2 => EdgeOrder::After,
                        round if round == own_phase / 2 && phase % 2 == 1 => EdgeOrder::Racing,
                        _ => EdgeOrder::Before,
                    };
                    let noted = &mut self.noted[clock][relation as usize];
                    noted.resize(words, 0);
                    noted[clock / 64] |= 1 << (clock % 64);
                    if others.iter().zip(&*noted).any(|(others, noted)| others & !noted != 0) {
                        let new: PortSet = others.iter().zip(&*noted).map(|(others, noted)| others & !noted).collect();
                        noted.iter_mut().zip(&new).for_each(|(noted, new)| *noted |= new);
                        let name = |port: usize| self.ports[port].name.clone();
                        notes.push(RecorderNote::Order {
                            relation,
                            clock: name(clock),
                            inputs: members(&new).map(name).collect(),
                        });
                    }
                }
            }
        }
        notes
    }
}
