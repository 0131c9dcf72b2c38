//! Tries edits. Each is first probed on a few single runs of its block, and the promising ones are simulated until the
//! allowance of work is spent. The result does not depend on the number of threads.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::edits::{Edit, Patch, Scopes};
use super::slice::Probe;
use crate::io::{Cancelled, Progress};
use crate::rtl::circuit::{Baseline, Bits, Logic, Machine};

/// So many edits are simulated between two looks at the allowance.
const BATCH: usize = 32;
/// So many edits are probed in one walk through the run.
const PROBED_TOGETHER: usize = 1024;
/// What is left of an edit's promise for each right run that it changes, and if it changes no wrong one.
const PROMISE_PER_BROKEN_RUN: f32 = 0.15;
const PROMISE_IF_IDLE: f32 = 0.002;
/// Enough for the deepest logic that a circuit takes.
const STACK_BYTES: [usize; 2] = [1 << 20, 16 << 20];

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// From 0 to 1: how well the edited design fits all that is known.
    pub credit: f32,
    pub cures: bool,
    /// Whether it leaves the right values as they were.
    pub is_harmless: bool,
    pub work: u64,
}

pub trait Judge: Sync {
    /// Simulates edited logic, which runs only in `stretches` of the baseline.
    fn judge(&self, baseline: &Baseline, logic: &Logic, stretches: u64) -> Outcome;

    /// How likely an edit of an innocent line is to cure the failure.
    fn chance_of_a_cure(&self) -> f32;
}

/// Where the edits of one statement take effect.
pub struct Ground {
    /// Runs that led to the failure. With none, the edits are not probed.
    pub wrong: Vec<Arc<Probe>>,
    pub right: Vec<Arc<Probe>>,
    pub stretches: u64,
}

pub struct Trial {
    pub edit: Edit,
    /// How common a fault it would undo.
    pub prior: f32,
    pub ground: usize,
    /// The blame that it bears on.
    pub blame: usize,
    pub promise: f32,

    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy)]
pub struct Allowance {
    /// In statements run.
    pub work: u64,
    pub deadline: Instant,
}

pub struct Bench<'a> {
    pub baseline: &'a Baseline<'a>,
    pub scopes: &'a Scopes,
    pub grounds: &'a [Ground],
    pub judge: &'a dyn Judge,
    pub progress: &'a Progress,
}

impl Bench<'_> {
    /// Returns whether the time ran out first.
    pub fn run(&self, trials: &mut [Trial], allowance: Allowance) -> Result<bool, Cancelled> {
        let by_promise = |a: &Trial, b: &Trial| b.promise.total_cmp(&a.promise);
        trials.sort_by_key(|trial| trial.ground);
        trials.par_chunks_mut(PROBED_TOGETHER.min(trials.len().div_ceil(4).max(1))).try_for_each(|trials| {
            if Instant::now() < allowance.deadline {
                with_stack(|| self.probe(trials));
            }
            self.progress.check()
        })?;
        trials.sort_by(by_promise);
        let (circuit, mut work) = (self.baseline.circuit, 0);
        let copies = std::sync::Mutex::new(Vec::<Logic>::new());
        let copies = || copies.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        self.progress.expect(trials.len() as u64);
        for batch in trials.chunks_mut(BATCH) {
            if work > allowance.work || Instant::now() > allowance.deadline {
                return Ok(work <= allowance.work);
            }
            batch.par_iter_mut().for_each(|trial| {
                let spare = copies().pop();
                let mut logic = spare.unwrap_or_else(|| circuit.logic.clone());
                let patch = Patch::new(circuit, self.scopes, &mut logic, trial.edit);
                let edited = &*patch.logic;
                let is_in_time = Instant::now() < allowance.deadline;
                trial.outcome = is_in_time.then(|| {
                    with_stack(|| self.judge.judge(self.baseline, edited, self.grounds[trial.ground].stretches))
                });
                drop(patch);
                copies().push(logic);
            });
            work += batch
                .iter()
                .filter_map(|trial| trial.outcome)
                .map(|outcome| outcome.work + circuit.word_count() as u64)
                .sum::<u64>();
            self.progress.advance(batch.len() as u64)?;
        }
        Ok(false)
    }

    /// An edit must change something that led to the failure, and had better change nothing that led to a right value.
    fn probe(&self, trials: &mut [Trial]) {
        let (mut logic, mut changes_wrong) = (self.baseline.circuit.logic.clone(), vec![false; trials.len()]);
        self.each_probe(
            trials,
            &mut logic,
            |ground| &ground.wrong,
            |index, probe, changes| {
                changes_wrong[index] = changes_wrong[index] || probe.is_incomplete || changes(1);
            },
        );
        let mut broken = vec![0u32; trials.len()];
        self.each_probe(
            trials,
            &mut logic,
            |ground| &ground.right,
            |index, _, changes| {
                broken[index] += u32::from(changes_wrong[index] && broken[index] < 3 && changes(0));
            },
        );
        for ((trial, changes_wrong), broken) in trials.iter_mut().zip(changes_wrong).zip(broken) {
            if !self.grounds[trial.ground].wrong.is_empty() {
                trial.promise *=
                    if changes_wrong { PROMISE_PER_BROKEN_RUN.powi(broken as i32) } else { PROMISE_IF_IDLE };
            }
        }
    }

    /// Goes backwards through the run. `visit` is given a trial's position, a probe, and a function that tells whether the
    /// edit changes any bits of one side there.
    fn each_probe(
        &self,
        trials: &[Trial],
        logic: &mut Logic,
        probes: impl Fn(&Ground) -> &Vec<Arc<Probe>>,
        mut visit: impl FnMut(usize, &Probe, &mut dyn FnMut(usize) -> bool),
    ) {
        let (baseline, circuit) = (self.baseline, self.baseline.circuit);
        let of_trial = |(index, trial): (usize, &Trial)| {
            probes(&self.grounds[trial.ground]).iter().map(move |probe| (probe, index))
        };
        let mut visits: Vec<_> = trials.iter().enumerate().flat_map(of_trial).collect();
        visits.sort_by_key(|(probe, _)| (std::cmp::Reverse(probe.position), probe.block));
        let (mut machine, mut undone_to) =
            (Machine::new(circuit.model, baseline.last.clone()), baseline.log.old_values.len());
        machine.most_steps = baseline.most_steps;
        let (mut unedited, mut edited) = (Vec::new(), Vec::new());
        for together in visits.chunk_by(|a, b| Arc::ptr_eq(a.0, b.0)) {
            let probe = together[0].0;
            for &(word, old) in baseline.log.old_values[probe.position as usize..undone_to].iter().rev() {
                machine.store.0[word as usize] = old;
            }
            undone_to = probe.position as usize;
            effect(&mut machine, &circuit.logic, probe, &mut unedited);
            for &(_, index) in together {
                visit(index, probe, &mut |side| {
                    effect(
                        &mut machine,
                        Patch::new(circuit, self.scopes, logic, trials[index].edit).logic,
                        probe,
                        &mut edited,
                    );
                    let mut words = probe.words.iter().zip(unedited.iter().zip(&edited));
                    words.any(|((_, masks), (&own, &other))| own.differences(other) & masks[side] != 0)
                });
            }
        }
    }
}

/// The probe's words after one run of its block, which is then taken back.
fn effect(machine: &mut Machine, logic: &Logic, probe: &Probe, words: &mut Vec<Bits>) {
    machine.run(logic, logic.block(probe.block).body);
    for position in 0..machine.scheduled.len() {
        machine.write(machine.scheduled[position].1);
    }
    machine.scheduled.clear();
    words.clear();
    words.extend(probe.words.iter().map(|&(word, _)| machine.store.0[word as usize]));
    machine.undo_to(0);
}

pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES[0], STACK_BYTES[1], work)
}
