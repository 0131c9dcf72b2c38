//! Decides the order in which reductions are tried, and when to give up. It depends neither on time nor on the job
//! count.

use rustc_hash::FxHashSet;

use super::builds::{Builds, FailingTrial};
use super::candidate::{Candidate, Reduction};
use super::failure::TargetFailure;
use super::reductions::{self, InputPulses, MAX_FIELDS};
use super::{ShrinkProgress, ShrinkStage, parallel};
use crate::io::Progress;
use crate::replay::ReplayError;

/// A stage is abandoned after this many simulated cycles without progress, but not before this many trials.
const PATIENCE_CYCLES: usize = 100_000;
const PATIENCE_TRIALS: usize = 64;
/// What it costs to start a trial, in cycles.
const START_CYCLES: usize = 200;
/// Nobody reads a longer run, so its values are left as they are.
const MAX_HELD_CYCLES: usize = 10_000;
const MAX_CLEARED_CYCLES: usize = 64;

pub struct ShrinkSearch<'a> {
    builds: &'a Builds<'a>,
    wanted: &'a TargetFailure,
    progress: &'a Progress,
    report: &'a mut dyn FnMut(&ShrinkProgress),
    pub best: FailingTrial,
    pub status: ShrinkProgress,
    tried: FxHashSet<Candidate>,
    /// The number of trials in this stage since it last made progress.
    misses: usize,
}

impl<'a> ShrinkSearch<'a> {
    pub fn new(
        builds: &'a Builds<'a>,
        wanted: &'a TargetFailure,
        whole: FailingTrial,
        status: ShrinkProgress,
        progress: &'a Progress,
        report: &'a mut dyn FnMut(&ShrinkProgress),
    ) -> ShrinkSearch<'a> {
        ShrinkSearch { builds, wanted, progress, report, best: whole, status, tried: FxHashSet::default(), misses: 0 }
    }

    pub fn run(&mut self) -> Result<(), ReplayError> {
        self.guess()?;
        loop {
            let before = self.best.candidate.clone();
            self.drop_cycles()?;
            self.hold_inputs()?;
            if self.best.candidate == before {
                return self.simplify_values();
            }
        }
    }

    pub fn begin(&mut self, stage: ShrinkStage) {
        (self.status.stage, self.misses) = (stage, 0);
        (self.report)(&self.status);
    }

    /// The time that a log gives may be in any unit, so the end of the recording is tried too.
    fn guess(&mut self) -> Result<(), ReplayError> {
        self.begin(ShrinkStage::Guessing);
        let ends = self.best.failing_cycle.into_iter().chain(self.best.candidate.kept().next_back());
        let guesses = ends.flat_map(|last| reductions::guesses(&self.best.candidate, last, self.builds.cycles));
        self.first(&guesses.collect::<Vec<_>>())?;
        self.cut_tail()
    }

    fn cut_tail(&mut self) -> Result<(), ReplayError> {
        let cut = self.best.failing_cycle.map(|cycle| Reduction::Drop(cycle + 1..usize::MAX));
        self.first(cut.as_slice()).map(drop)
    }

    fn drop_cycles(&mut self) -> Result<(), ReplayError> {
        self.begin(ShrinkStage::Dropping);
        self.each(&reductions::whole_spans(&self.best.candidate))?;
        self.misses = 0;
        for size in reductions::sizes(self.best.candidate.length()) {
            if size == 1 || size < self.best.candidate.length() {
                self.each(&reductions::cuts(&self.best.candidate, size, self.builds.cycles))?;
            }
        }
        Ok(())
    }

    fn pulses(&self) -> Result<InputPulses<'_>, ReplayError> {
        let (best, cycles) = (&self.best.candidate, self.builds.cycles);
        Ok(InputPulses { best, cycles, pulses: best.pulses(cycles)? })
    }

    fn hold_inputs(&mut self) -> Result<(), ReplayError> {
        if self.best.candidate.length() > MAX_HELD_CYCLES {
            return Ok(());
        }
        self.begin(ShrinkStage::Holding);
        self.each(&self.pulses()?.always_idle())?;
        self.each(&self.pulses()?.always_as_last())?;
        reductions::sizes(self.pulses()?.most()).try_for_each(|size| self.each(&self.pulses()?.idle(size)))
    }

    fn simplify_values(&mut self) -> Result<(), ReplayError> {
        if self.best.candidate.length() > MAX_CLEARED_CYCLES {
            return Ok(());
        }
        self.begin(ShrinkStage::Simplifying);
        for fields in (1..=MAX_FIELDS.ilog2()).map(|power| 1 << power) {
            (0..fields).rev().try_for_each(|field| self.each(&self.pulses()?.cleared(field, fields)))?;
        }
        Ok(())
    }

    /// Applies each of the reductions with which the failure still occurs.
    fn each(&mut self, mut reductions: &[Reduction]) -> Result<(), ReplayError> {
        while let Some(made) = self.first(reductions)? {
            self.cut_tail()?;
            reductions = &reductions[made + 1..];
        }
        Ok(())
    }

    /// Applies the first of the reductions with which the failure still occurs, and returns its index.
    fn first(&mut self, reductions: &[Reduction]) -> Result<Option<usize>, ReplayError> {
        let ShrinkSearch { builds, wanted, progress, .. } = *self;
        let (best, before) = (&self.best.candidate, self.status.trials);
        let patience = PATIENCE_TRIALS.max(PATIENCE_CYCLES / (best.length() + START_CYCLES));
        let allowed = patience.saturating_sub(self.misses).min(builds.options.most_trials.saturating_sub(before));
        let mut listed = FxHashSet::default();
        let is_new = |(_, it): &(usize, Candidate)| it != best && !self.tried.contains(it) && listed.insert(it.clone());
        let list: Vec<_> = reductions.iter().map(|it| best.with(it)).enumerate().filter(is_new).take(allowed).collect();
        let attempt = |index: usize, stop: &Progress| builds.attempt(&list[index].1, wanted, stop);
        let found = parallel::first(list.len(), builds.options.jobs, progress, attempt, |missed| {
            self.status.trials = before + missed;
            (self.report)(&self.status);
        })?;
        let Some((index, trial)) = found else {
            self.misses += list.len();
            self.tried.extend(list.into_iter().map(|(_, candidate)| candidate));
            return Ok(None);
        };
        let made = list[index].0;
        self.tried.extend(list.into_iter().take(index + 1).map(|(_, candidate)| candidate));
        (self.best, self.misses, self.status.trials) = (trial, 0, before + index + 1);
        self.status.best = Some(builds.keep(&self.best)?);
        (self.report)(&self.status);
        Ok(Some(made))
    }
}
