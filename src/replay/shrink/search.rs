//! Decides the order in which reductions are tried, and when to give up. It depends neither on time nor on the job
//! count.

use rustc_hash::FxHashSet;

use super::bench::{Bench, Trial};
use super::candidate::{Candidate, Change};
use super::changes::{self, MOST_FIELDS, Spells};
use super::failure::Failure;
use super::{Stage, Status, race};
use crate::io::Progress;
use crate::replay::ReplayError;

/// A stage is abandoned after this many simulated cycles without progress, but not before this many trials.
const PATIENCE_CYCLES: usize = 100_000;
const PATIENCE_TRIALS: usize = 64;
/// What it costs to start a trial, in cycles.
const START_CYCLES: usize = 200;
/// Nobody reads a longer run, so its values are left as they are.
const MOST_HELD_CYCLES: usize = 10_000;
const MOST_CLEARED_CYCLES: usize = 64;

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    wanted: &'a Failure,
    progress: &'a Progress,
    tell: &'a mut dyn FnMut(&Status),
    pub best: Trial,
    pub status: Status,
    tried: FxHashSet<Candidate>,
    /// The number of trials in this stage since it last made progress.
    misses: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        bench: &'a Bench<'a>,
        wanted: &'a Failure,
        whole: Trial,
        status: Status,
        progress: &'a Progress,
        tell: &'a mut dyn FnMut(&Status),
    ) -> Search<'a> {
        Search { bench, wanted, progress, tell, best: whole, status, tried: FxHashSet::default(), misses: 0 }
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

    pub fn begin(&mut self, stage: Stage) {
        (self.status.stage, self.misses) = (stage, 0);
        (self.tell)(&self.status);
    }

    /// The time that a log gives may be in any unit, so the end of the recording is tried too.
    fn guess(&mut self) -> Result<(), ReplayError> {
        self.begin(Stage::Guessing);
        let ends = self.best.failing_cycle.into_iter().chain(self.best.candidate.kept().next_back());
        let guesses = ends.flat_map(|last| changes::guesses(&self.best.candidate, last, self.bench.cycles));
        self.first(&guesses.collect::<Vec<_>>())?;
        self.cut_tail()
    }

    fn cut_tail(&mut self) -> Result<(), ReplayError> {
        let cut = self.best.failing_cycle.map(|cycle| Change::Drop(cycle + 1..usize::MAX));
        self.first(cut.as_slice()).map(drop)
    }

    fn drop_cycles(&mut self) -> Result<(), ReplayError> {
        self.begin(Stage::Dropping);
        self.each(&changes::whole_spans(&self.best.candidate))?;
        self.misses = 0;
        for size in changes::sizes(self.best.candidate.length()) {
            if size == 1 || size < self.best.candidate.length() {
                self.each(&changes::cuts(&self.best.candidate, size, self.bench.cycles))?;
            }
        }
        Ok(())
    }

    fn spells(&self) -> Result<Spells<'_>, ReplayError> {
        let (best, cycles) = (&self.best.candidate, self.bench.cycles);
        Ok(Spells { best, cycles, spells: best.spells(cycles)? })
    }

    fn hold_inputs(&mut self) -> Result<(), ReplayError> {
        if self.best.candidate.length() > MOST_HELD_CYCLES {
            return Ok(());
        }
        self.begin(Stage::Holding);
        self.each(&self.spells()?.always_at_rest())?;
        self.each(&self.spells()?.always_as_last())?;
        changes::sizes(self.spells()?.most()).try_for_each(|size| self.each(&self.spells()?.at_rest(size)))
    }

    fn simplify_values(&mut self) -> Result<(), ReplayError> {
        if self.best.candidate.length() > MOST_CLEARED_CYCLES {
            return Ok(());
        }
        self.begin(Stage::Simplifying);
        for fields in (1..=MOST_FIELDS.ilog2()).map(|power| 1 << power) {
            (0..fields).rev().try_for_each(|field| self.each(&self.spells()?.cleared(field, fields)))?;
        }
        Ok(())
    }

    /// Applies each of the reductions with which the failure still occurs.
    fn each(&mut self, mut changes: &[Change]) -> Result<(), ReplayError> {
        while let Some(made) = self.first(changes)? {
            self.cut_tail()?;
            changes = &changes[made + 1..];
        }
        Ok(())
    }

    /// Applies the first of the reductions with which the failure still occurs, and returns its index.
    fn first(&mut self, changes: &[Change]) -> Result<Option<usize>, ReplayError> {
        let Search { bench, wanted, progress, .. } = *self;
        let (best, before) = (&self.best.candidate, self.status.trials);
        let patience = PATIENCE_TRIALS.max(PATIENCE_CYCLES / (best.length() + START_CYCLES));
        let allowed = patience.saturating_sub(self.misses).min(bench.options.most_trials.saturating_sub(before));
        let mut listed = FxHashSet::default();
        let is_new = |(_, it): &(usize, Candidate)| it != best && !self.tried.contains(it) && listed.insert(it.clone());
        let list: Vec<_> = changes.iter().map(|it| best.with(it)).enumerate().filter(is_new).take(allowed).collect();
        let attempt = |index: usize, stop: &Progress| bench.attempt(&list[index].1, wanted, stop);
        let found = race::first(list.len(), bench.options.jobs, progress, attempt, |missed| {
            self.status.trials = before + missed;
            (self.tell)(&self.status);
        })?;
        let Some((index, trial)) = found else {
            self.misses += list.len();
            self.tried.extend(list.into_iter().map(|(_, candidate)| candidate));
            return Ok(None);
        };
        let made = list[index].0;
        self.tried.extend(list.into_iter().take(index + 1).map(|(_, candidate)| candidate));
        (self.best, self.misses, self.status.trials) = (trial, 0, before + index + 1);
        self.status.best = Some(bench.keep(&self.best)?);
        (self.tell)(&self.status);
        Ok(Some(made))
    }
}
