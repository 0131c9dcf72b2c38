//! One step back from a value: the line to go to, and the operands there that are worth following, best first.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::active::{Active, Focus, highest_bit};
use super::dataflow::{Following, Source};
use super::{DriverOutcome, SignalValue, Tracer};
use crate::rtl::eval::{Decision, Execution, Part, StepId, Write, WriteId};
use crate::rtl::history::{Giver, ProcessRun};
use crate::rtl::model::{ExprId, ExprKind, Model, Place, ProcessRef, VarKind};
use crate::wave::{is_clock_name, is_reset_name, split_path};

/// A line that assigns some bits, or that declares them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub part: Part,
    pub at: Place,
    /// `None` for a declaration.
    pub process: Option<ProcessRef>,
    pub time: u64,
    /// How many times the same run wrote these bits on this line before, in a loop.
    pub(super) pass: usize,
}

pub struct DriverStep {
    /// With no driver, it is a line that could have assigned the bits, or else their declaration.
    pub site: Site,
    pub held: SignalValue,
    pub outcome: DriverOutcome,
    pub why: Option<String>,
    pub operands: Vec<Operand>,
    /// The process that has run since and left the value alone, and what the conditions read that made it do so.
    pub holding: Option<(ProcessRef, Vec<Operand>)>,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub expr: ExprId,
    /// Of a copied value, only the bits that were copied.
    pub part: Part,
    /// The time of the value that was read.
    pub time: u64,
    pub is_unknown: bool,
    /// Of a copied value, the bit that is being followed, by its number within the variable.
    pub bit: Option<u64>,
}

impl Site {
    pub fn of_write(run: &ProcessRun, id: WriteId) -> Site {
        let write = &run.execution.writes[id];
        let pass = run.execution.writes[..id].iter().filter(|it| (it.at, it.part) == (write.at, write.part)).count();
        Site { part: write.part, at: write.at, process: Some(run.process), time: run.time, pass }
    }

    pub fn of_declaration(model: &Model, part: Part, time: u64) -> Site {
        Site { part, at: model.var(part.variable).at, process: None, time, pass: 0 }
    }

    /// The same write in another run of the process.
    pub fn write_in(&self, execution: &Execution) -> Option<WriteId> {
        let is_same = |write: &Write| write.at == self.at && write.part.overlap(self.part).is_some();
        (0..execution.writes.len()).filter(|&id| is_same(&execution.writes[id])).take(self.pass + 1).last()
    }
}

impl Tracer<'_, '_> {
    /// Where the bits have several drivers, it follows an X, or else `wrong_bit`, or else the bit that last changed.
    pub fn driver_step(&mut self, part: Part, time: u64, wrong_bit: Option<u64>) -> DriverStep {
        let value = self.history.sample(part, time).value;
        let unknown_bit = value.as_ref().ok().and_then(|value| highest_bit(value, |_, bit| !bit.is_known()));
        let focus = match unknown_bit.or(wrong_bit) {
            Some(bit) => Focus { part, bit: part.low + bit },
            None if part.width == 1 => Focus { part, bit: part.low },
            None => Focus::on_change(part, &value, self.history.last_change(part, time).1.as_ref()),
        };
        let active = self.active(focus, time, &mut Vec::new());
        let (part, (outcome, doubt)) = (active.assigned.part, active.outcome());
        let holding = active.holding.first().map(|run| {
            let guards = run.execution.decisions.iter().rev().filter(|decision| run.is_guarded_by(decision));
            (run.process, self.ranked(run, conditions(guards).collect(), part, None))
        });
        let (site, operands) = match (&active.assigned.giver, outcome) {
            (Giver::Write(run, write), DriverOutcome::Assigned) => {
                (Site { part, ..Site::of_write(run, *write) }, self.operands(run, *write, active.focus()))
            }
            _ => (self.site_without_driver(&active), Vec::new()),
        };
        let value = self.history.sample(part, time).value;
        let (held, why) = (self.signal_value(part, &value), doubt.map(|doubt| self.explained(&doubt)));
        DriverStep { site, held, outcome, why, operands, holding }
    }

    /// The step to a blocking assignment that a later statement of the same run read. `None` if that run is not known.
    pub fn step_within_run(&mut self, site: Site, time: u64) -> Option<DriverStep> {
        let run = self.history.latest_run(site.process?, time)?;
        let write = site.write_in(&run.execution)?;
        let value = &run.execution.writes[write].value;
        let bit = value.as_ref().ok().and_then(|value| highest_bit(value, |_, bit| !bit.is_known())).unwrap_or(0);
        let part = run.execution.writes[write].part;
        let operands = self.operands(&run, write, Focus { part, bit: part.low + bit });
        let held = self.signal_value(part, value);
        Some(DriverStep { site, held, outcome: DriverOutcome::Assigned, why: None, operands, holding: None })
    }

    fn site_without_driver(&mut self, active: &Active) -> Site {
        let (model, part) = (self.history.model, active.assigned.part);
        let (declaration, writers) = (Site::of_declaration(model, part, active.time), self.history.writers_of(part));
        let mut accesses = model.accesses(part.variable).into_iter();
        let candidate = accesses.find(|access| access.is_write && writers.contains(&access.process));
        match candidate.filter(|_| matches!(active.outcome().0, DriverOutcome::NeverAssigned | DriverOutcome::Unknown))
        {
            Some(access) => Site { at: access.at, process: Some(access.process), ..declaration },
            None => declaration,
        }
    }

    fn operands(&mut self, run: &ProcessRun, id: WriteId, focus: Focus) -> Vec<Operand> {
        let (decisions, write) = (&run.execution.decisions, &run.execution.writes[id]);
        let around = std::iter::successors(write.decision, |&inner| decisions[inner].parent).map(|it| &decisions[it]);
        let is_later = |decision: &&Decision| decision.tested.first().copied() > write.source;
        let later = decisions.iter().rev().filter(is_later).filter(|decision| run.is_guarded_by(decision));
        let own = write.source.map(|step| (step, 0)).into_iter().chain(write.indices.iter().map(|&step| (step, 1)));
        let source = [Following::UnknownBit, Following::Copy].into_iter().find_map(|following| {
            match self.source(run, id, focus, following) {
                Source::Signal(source) | Source::Earlier(_, source) => Some(source),
                Source::Here => None,
            }
        });
        self.ranked(run, own.chain(conditions(around.chain(later))).collect(), write.part, source)
    }

    /// The signals that mattered to `steps`, each of which comes with its distance from the assigned value.
    ///
    /// An X comes first, then the signal that was copied, then the nearest, and of those the one that changed last. The
    /// target's own old value, a clock and a reset seldom explain anything, so they come last.
    fn ranked(
        &mut self,
        run: &ProcessRun,
        mut steps: Vec<(StepId, usize)>,
        target: Part,
        source: Option<Focus>,
    ) -> Vec<Operand> {
        let (model, execution, instance) = (self.history.model, &run.execution, run.process.instance);
        let contents = model.contents(instance);
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        steps.reverse();
        while let Some((id, distance)) = steps.pop() {
            if !seen.insert(id) {
                continue;
            }
            let step = &execution.steps[id];
            let is_choice = matches!(contents.expr(step.expr).kind, ExprKind::Conditional { .. });
            let operands = execution.mattering(model, instance, id).into_iter().enumerate().rev();
            steps.extend(
                operands.map(|(at, it)| (it, distance + usize::from(step.read.is_some() || is_choice && at == 0))),
            );
            let Some(read) = &step.read else { continue };
            let var = model.var(read.part.variable);
            if var.kind == VarKind::Local {
                for write in read.from_writes.iter().map(|&write| &execution.writes[write]) {
                    let tested = write.decision.iter().flat_map(|&decision| &execution.decisions[decision].tested);
                    steps.extend(tested.map(|&step| (step, distance + 1)).chain(write.source.map(|it| (it, distance))));
                }
            } else if !var.is_constant() {
                let (copied, time) =
                    (source.and_then(|it| it.part.overlap(read.part)), run.time_of_read(read.part.variable));
                let is_unknown = step.value.as_ref().is_ok_and(|value| !value.is_known());
                let bit = copied.and(source).map(|source| source.bit);
                let leaf = split_path(&var.name).1;
                let is_dull = read.part == target && copied.is_none() && read.is_from_outside
                    || is_clock_name(leaf)
                    || is_reset_name(leaf);
                let since = if read.is_from_outside { self.history.sample(read.part, time).since } else { run.time };
                let rank = (!is_unknown, is_dull && !is_unknown, copied.is_none(), distance, Reverse(since));
                found.push((
                    rank,
                    Operand { expr: step.expr, part: copied.unwrap_or(read.part), time, is_unknown, bit },
                ));
            }
        }
        found.sort_by_key(|(rank, _)| *rank);
        found.into_iter().map(|(_, operand)| operand).collect()
    }
}

/// What each decision tested. They are further from the assigned value than any part of its expression, in this order.
fn conditions<'a>(decisions: impl Iterator<Item = &'a Decision>) -> impl Iterator<Item = (StepId, usize)> {
    let known = decisions.filter(|decision| decision.is_certain).zip(1..);
    known.flat_map(|(decision, nth)| decision.tested.iter().map(move |&step| (step, nth << 16)))
}
