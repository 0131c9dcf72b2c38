//! The run of the unedited circuit, held to the waveform at every moment. Edited runs start from its checkpoints.

use std::ops::{ControlFlow, Range};

use super::simulate::{Checkpoint, RunLog};
use super::{Bits, Circuit, Correction, InputTiming, LogEntry, Logic, Recording, Simulator, Store};
use crate::io::{Cancelled, Progress};

/// The run is cut into at most this many stretches, so that a set of them fits one word.
const CHECKPOINTS: usize = 64;
const CHECKPOINT_BYTES: usize = 64 << 20;
/// The two timings of the inputs are compared on this many moments.
const MOMENTS_TO_TIME_INPUTS: usize = 2000;

pub struct Baseline<'a> {
    pub circuit: &'a Circuit<'a>,
    pub recording: &'a Recording,
    early: Vec<u64>,
    /// In order of time.
    pub corrections: Vec<Correction>,
    pub log: RunLog,
    /// The state after the last moment.
    pub last: Store,
    /// The state before each stretch.
    checkpoints: Vec<Checkpoint>,
    stretch_length: usize,
    /// How many statements one run of an edited block may take.
    pub most_steps: u64,
}

impl InputTiming {
    /// The one under which the circuit contradicts the waveform less.
    pub fn of(circuit: &Circuit, recording: &Recording) -> InputTiming {
        let contradictions = |timing: InputTiming| {
            let (early, start) = (timing.early_bits(circuit, recording), Checkpoint::blank(circuit, recording));
            let mut simulator = Simulator::new(circuit, &circuit.logic, recording, &early, &start);
            let (mut recorded, mut corrections) = (simulator.start_matching(), Vec::new());
            for moment in 0..recording.times.len().min(MOMENTS_TO_TIME_INPUTS) {
                simulator.advance(moment);
                simulator.match_recording(moment, &mut recorded, &mut corrections);
            }
            corrections.iter().filter(|each| each.moment > 0).count()
        };
        let usual = contradictions(InputTiming::AfterTheEdge);
        let races = usual > 0 && contradictions(InputTiming::BeforeTheEdge) < usual;
        if races { InputTiming::BeforeTheEdge } else { InputTiming::AfterTheEdge }
    }
}

impl Simulator<'_> {
    /// Prepares for [`Simulator::match_recording`], between two moments at which the state is the waveform's.
    pub fn start_matching(&mut self) -> Store {
        self.changed = Some(Vec::new());
        self.store().clone()
    }
}

impl<'a> Baseline<'a> {
    /// `see` is shown the state at the end of each moment.
    pub fn run(
        circuit: &'a Circuit<'a>,
        recording: &'a Recording,
        timing: InputTiming,
        progress: &Progress,
        mut see: impl FnMut(usize, &Store),
    ) -> Result<Baseline<'a>, Cancelled> {
        let (early, start) = (timing.early_bits(circuit, recording), Checkpoint::blank(circuit, recording));
        let count = (CHECKPOINT_BYTES / (circuit.word_count() * size_of::<Bits>()).max(1)).clamp(1, CHECKPOINTS);
        let stretch_length = recording.times.len().div_ceil(count).max(1);
        let mut simulator = Simulator::new(circuit, &circuit.logic, recording, &early, &start);
        simulator.log = Some(RunLog::default());
        let (mut recorded, mut corrections, mut checkpoints) = (simulator.start_matching(), Vec::new(), Vec::new());
        for moment in 0..recording.times.len() {
            progress.check()?;
            if moment % stretch_length == 0 {
                checkpoints.push(simulator.checkpoint());
            }
            simulator.advance(moment);
            simulator.match_recording(moment, &mut recorded, &mut corrections);
            simulator.note_settled(moment);
            see(moment, simulator.store());
        }
        let (log, last) = (simulator.log.take().unwrap_or_default(), simulator.store().clone());
        let most_steps = 4 * simulator.machine.longest_run + 100;
        Ok(Baseline { circuit, recording, early, corrections, log, last, checkpoints, stretch_length, most_steps })
    }

    /// The corrections that show the RTL not to be what was simulated.
    pub fn contradictions(&self) -> impl Iterator<Item = &Correction> {
        self.corrected_signals().filter(|each| each.contradicted() != 0)
    }

    /// The corrections in which the waveform has an X or a Z where the RTL gives a 0 or a 1.
    pub fn unexplained_unknowns(&self) -> impl Iterator<Item = &Correction> {
        self.corrected_signals().filter(|each| each.recorded.bits.unknown & !each.computed.unknown != 0)
    }

    /// The corrections after the first moment. The index of a loop is left out, as it may never be dumped again.
    fn corrected_signals(&self) -> impl Iterator<Item = &Correction> {
        let is_signal =
            |each: &&Correction| !self.circuit.is_loop_index(self.circuit.net_at(u64::from(each.recorded.word) * 64));
        self.corrections.iter().filter(|each| each.moment > 0).filter(is_signal)
    }

    /// The tick from which the log has all that ran.
    pub fn first_logged_time(&self) -> Option<u64> {
        self.log.entries.iter().find_map(|entry| match entry.0 {
            LogEntry::Settled(moment) => Some(self.recording.times[moment as usize]),
            _ => None,
        })
    }

    pub fn stretch_of(&self, moment: usize) -> usize {
        moment / self.stretch_length
    }

    pub fn moments_of(&self, stretch: usize) -> Range<usize> {
        stretch * self.stretch_length..((stretch + 1) * self.stretch_length).min(self.recording.times.len())
    }

    pub fn corrections_in(&self, moments: Range<usize>) -> &[Correction] {
        let position = |moment: usize| self.corrections.partition_point(|each| (each.moment as usize) < moment);
        &self.corrections[position(moments.start)..position(moments.end)]
    }

    /// A simulator of `logic` that is about to run the first moment of a stretch.
    pub fn resume<'b>(&'b self, logic: &'b Logic, stretch: usize) -> Simulator<'b> {
        let mut simulator =
            Simulator::new(self.circuit, logic, self.recording, &self.early, &self.checkpoints[stretch]);
        simulator.machine.most_steps = self.most_steps;
        simulator
    }

    /// Runs a moment, taking from the waveform what the unedited run took from it.
    pub fn follow(&self, simulator: &mut Simulator, moment: usize) {
        simulator.advance(moment);
        for correction in self.corrections_in(moment..moment + 1) {
            simulator.repeat(correction);
        }
    }

    /// Runs edited logic. A stretch is skipped if it starts in the unedited run's state and `stretches`, one bit for each,
    /// says that the edit does not run in it. `run` is given the others. Returns how many statements ran.
    pub fn run_edited(
        &self,
        logic: &Logic,
        stretches: u64,
        mut run: impl FnMut(&mut Simulator, Range<usize>) -> ControlFlow<()>,
    ) -> u64 {
        let (mut simulator, mut has_departed) = (self.resume(logic, 0), false);
        for (stretch, checkpoint) in self.checkpoints.iter().enumerate() {
            has_departed = has_departed && !simulator.is_at(checkpoint);
            if !has_departed {
                if stretches >> stretch & 1 == 0 {
                    continue;
                }
                simulator.restore(checkpoint);
            }
            has_departed = true;
            if run(&mut simulator, self.moments_of(stretch)).is_break() {
                break;
            }
        }
        simulator.machine.work
    }
}
