//! The value of any bits of the design at any time of one run, and the assignments that gave it.
//!
//! What the waveform has is read from it (`dumped`). Anything else is worked out by running the processes that drive it
//! (`runs`), backwards in time until each bit has its last assignment (`assignments`). `slice` keeps that to what
//! matters for those bits, and `same_tick` orders the changes at one clock edge.

mod assignments;
mod dumped;
mod latest;
mod runs;
mod same_tick;
mod slice;
mod verify;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use assignments::{Assigned, Assignments, Giver};
pub use dumped::TraceStore;
pub use runs::ProcessRun;
pub use verify::{CHANGES_VERIFIED, Unverified, Verification};

use super::eval::{Evaluated, Part, Unknown, operators};
use super::model::{ExprId, InstanceId, Model, ProcessRef, Variable};
use super::{Binding, eval};
use crate::base::time::grouped;
use crate::base::vector::Vector;
use crate::io::Progress;
use crate::wave::{Wave, WaveError};

/// How many undumped values may wait for one another, as when a counter is worked out cycle by cycle.
pub const MAX_UNDUMPED_DEPTH: usize = 20_000;

/// A value, and a time from which it is known not to have changed. It may have been the same before.
#[derive(Clone, Debug)]
pub struct Sample {
    pub value: Evaluated,
    pub since: u64,
}

/// Times are the waveform's ticks, and a value at a time is the one that it has settled to.
pub struct SignalHistory<'a> {
    pub binding: &'a Binding,
    pub model: &'a Model,
    wave: &'a Wave,
    traces: &'a TraceStore,
    progress: &'a Progress,
    /// The first failure to read the waveform. Every value after it is unknown.
    failure: Option<WaveError>,
    is_two_state: bool,
    /// Each worked-out sample, by the latest time at which it is known to hold.
    worked_out: FxHashMap<Part, BTreeMap<u64, Sample>>,
    /// What is being worked out further up the stack.
    waiting: FxHashSet<(Part, u64)>,
    writers: FxHashMap<Variable, Rc<[(ProcessRef, Part)]>>,
    initial_runs: FxHashMap<(ProcessRef, Variable), Rc<ProcessRun>>,
    trigger_parts: FxHashMap<(InstanceId, ExprId), Rc<[Part]>>,
    /// Stands for a value that a run reads and that cannot matter.
    not_needed: Unknown,
    slices: slice::Slices,
    same_tick: same_tick::SameTick,
    /// While it is set, what is not dumped is unknown. It then tells whether any such value was asked for.
    pub skipped_undumped: Option<bool>,
}

impl<'a> SignalHistory<'a> {
    pub fn new(
        binding: &'a Binding,
        wave: &'a Wave,
        traces: &'a TraceStore,
        progress: &'a Progress,
    ) -> SignalHistory<'a> {
        let (model, is_two_state) = (&**binding.model(), wave.is_from_verilator());
        let (failure, worked_out, waiting, writers, initial_runs, slices, same_tick) = Default::default();
        SignalHistory {
            binding,
            model,
            wave,
            traces,
            progress,
            failure,
            is_two_state,
            worked_out,
            waiting,
            writers,
            initial_runs,
            trigger_parts: FxHashMap::default(),
            not_needed: Unknown::new("it has no effect on the signal in question", None),
            slices,
            same_tick,
            skipped_undumped: None,
        }
    }

    /// Fails if the waveform could not be read or the work was cancelled, which makes the answers so far useless.
    pub fn finish(self) -> Result<(), WaveError> {
        self.progress.check()?;
        self.failure.map_or(Ok(()), Err)
    }

    /// Whether the simulator had only 0 and 1.
    pub fn is_two_state(&self) -> bool {
        self.is_two_state
    }

    pub fn name(&self, part: Part) -> String {
        self.binding.name(part.variable, part.low, part.width)
    }

    pub fn sample(&mut self, part: Part, time: u64) -> Sample {
        if part.width == 0 || part.width > eval::MAX_VALUE_BITS {
            let why = if part.width == 0 { "has no fixed size" } else { "is too wide; name a part of it" };
            return Sample { value: Err(self.unknown(part, why)), since: 0 };
        }
        let runs = dumped::runs_of(self.binding, part);
        let mut sample_run = |(run, piece)| match piece {
            Some(piece) => self.dumped(run, piece, time),
            None => self.work_out(run, time),
        };
        if let [only] = runs[..] {
            return sample_run(only);
        }
        let samples: Vec<_> = runs.into_iter().map(sample_run).collect();
        let since = samples.iter().map(|sample| sample.since).max().unwrap_or(0);
        let values: Result<Vec<_>, _> = samples.into_iter().rev().map(|sample| sample.value).collect();
        Sample { value: values.map(|values| operators::concat(&values)), since }
    }

    /// The last time up to `time` at which the value changed, and the value before that. The latter is `None` if it has
    /// been the same from the start.
    pub fn last_change(&mut self, part: Part, time: u64) -> (u64, Option<Evaluated>) {
        let Sample { value, mut since } = self.sample(part, time);
        while since > 0 && self.is_working() {
            let earlier = self.sample(part, since - 1);
            if earlier.value != value {
                return (since, Some(earlier.value));
            }
            since = earlier.since;
        }
        (0, None)
    }

    /// The first time after `time`, and up to `end`, at which the value changes.
    pub fn next_change(&mut self, part: Part, mut time: u64, end: u64) -> Option<u64> {
        let (value, mut stride) = (self.sample(part, time).value, 1u64);
        while time < end && self.is_working() {
            let ahead = time.saturating_add(stride).min(end);
            match self.sample(part, ahead) {
                Sample { since, .. } if since <= time => (time, stride) = (ahead, stride.saturating_mul(2)),
                _ if ahead > time + 1 => stride = (ahead - time) / 2,
                later if later.value != value => return Some(ahead),
                _ => time = ahead,
            }
        }
        None
    }

    fn is_working(&self) -> bool {
        self.failure.is_none() && self.progress.check().is_ok()
    }

    fn unknown(&self, part: Part, why: &str) -> Unknown {
        Unknown::new(format!("{} {why}", self.name(part)), Some(self.model.var(part.variable).at))
    }

    fn work_out(&mut self, part: Part, time: u64) -> Sample {
        if let Some(has_skipped) = &mut self.skipped_undumped {
            *has_skipped = true;
            return Sample { value: Err(self.unknown(part, "is not dumped")), since: 0 };
        }
        let known = self.worked_out.get(&part).and_then(|samples| samples.range(time..).next());
        if let Some((_, sample)) = known.filter(|(_, sample)| sample.since <= time) {
            return sample.clone();
        }
        if self.waiting.len() >= MAX_UNDUMPED_DEPTH {
            let why =
                format!("is not dumped, and depends on more than {} earlier values", grouped(&MAX_UNDUMPED_DEPTH));
            return Sample { value: Err(self.unknown(part, &why)), since: 0 };
        }
        if !self.waiting.insert((part, time)) {
            return Sample { value: Err(self.unknown(part, "is not dumped, and depends on itself")), since: 0 };
        }
        let mut sample = stacker::maybe_grow(256 << 10, 8 << 20, || self.work_out_afresh(part, time));
        self.waiting.remove(&(part, time));
        if self.is_two_state && sample.value.as_ref().is_ok_and(|value| !value.is_known()) {
            sample.value = Err(self.unknown(part, "is not dumped, and is x or z, for which Verilator chose a value"));
        }
        self.worked_out.entry(part).or_default().insert(time, sample.clone());
        sample
    }

    fn work_out_afresh(&mut self, part: Part, time: u64) -> Sample {
        let sampling = self.usual_sampling(part, time);
        let assignments = self.search(part, time, sampling);
        let since = assignments.since;
        match assignments.doubt {
            Some(doubt) => Sample { value: Err(doubt), since },
            None => Sample { value: assignments::combined(part, &assignments.all), since },
        }
    }

    /// Whether a computed value is the dumped one. Verilator has its own value for an x or a z.
    fn agrees(&self, computed: &Vector, dumped: &Vector) -> bool {
        let mut words = computed.words().iter().zip(dumped.words());
        computed == dumped || self.is_two_state && words.all(|(own, theirs)| (own[0] ^ theirs[0]) & !own[1] == 0)
    }
}
