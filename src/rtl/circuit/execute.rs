//! Runs the statements of one block.

use super::{Action, ActionId, Bits, Evaluator, Logic, NodeId, Picked, Store, WordChange, chunks_of};
use crate::rtl::eval::{MAX_STEPS, operators};
use crate::rtl::model::{CaseKind, Model};

pub const NO_PARENT: u32 = u32::MAX;

/// An assignment or a decision that ran.
#[derive(Clone, Copy)]
pub struct Ran {
    pub action: ActionId,
    /// How long [`Machine::journal`] was before it.
    pub journal_length: u32,
    /// The position on the tape of the decision that let it run.
    pub parent: u32,
    /// The arm that a decision took.
    pub arm: u32,
}

#[derive(Clone)]
pub struct Machine<'a> {
    model: &'a Model,
    pub store: Store,
    /// Each word that has been changed, with the value that it had before.
    pub journal: Vec<(u32, Bits)>,
    /// The writes that have not taken effect, each with its delay.
    pub scheduled: Vec<(u64, WordChange)>,
    /// What the last block ran, if that is wanted.
    pub tape: Option<Vec<Ran>>,
    /// How many statements have run.
    pub work: u64,
    /// How many a block may run. An edit can make a loop endless, so it is worth setting this no higher than needed.
    pub most_steps: u64,
    /// How many the longest run has taken.
    pub longest_run: u64,
    /// The work at which the block is taken to loop for ever.
    work_limit: u64,
    waited: u64,
    parent: u32,
}

impl<'a> Machine<'a> {
    pub fn new(model: &'a Model, store: Store) -> Machine<'a> {
        let (journal, scheduled) = Default::default();
        Machine {
            model,
            store,
            journal,
            scheduled,
            tape: None,
            work: 0,
            most_steps: MAX_STEPS,
            longest_run: 0,
            work_limit: 0,
            waited: 0,
            parent: NO_PARENT,
        }
    }

    #[inline]
    pub fn evaluator<'b>(&'b self, logic: &'b Logic) -> Evaluator<'b> {
        Evaluator { model: self.model, logic, store: &self.store }
    }

    /// Returns false if a loop did not end.
    pub fn run(&mut self, logic: &Logic, body: ActionId) -> bool {
        (self.waited, self.parent, self.work_limit) = (0, NO_PARENT, self.work + self.most_steps);
        if let Some(tape) = &mut self.tape {
            tape.clear();
        }
        self.execute(logic, body);
        self.longest_run = self.longest_run.max(self.work + self.most_steps - self.work_limit);
        self.work < self.work_limit
    }

    #[inline]
    pub fn write(&mut self, change: WordChange) {
        if let Some(old) = self.store.apply(change) {
            self.journal.push((change.word, old));
        }
    }

    /// Takes back the changes after the first `length` of the journal.
    pub fn undo_to(&mut self, length: usize) {
        for (word, old) in self.journal.drain(length..).rev() {
            self.store.0[word as usize] = old;
        }
    }

    /// Gives the label that control is leaving for, if any.
    fn execute(&mut self, logic: &Logic, id: ActionId) -> Option<u32> {
        self.work += 1;
        match *logic.action(id) {
            Action::Sequence(ref inner) => inner.iter().find_map(|&inner| self.execute(logic, inner)),
            Action::Assign { ref targets, value, is_blocking, delay } => {
                self.note(id, 0);
                self.assign(logic, targets, value, is_blocking, delay);
                None
            }
            Action::If { condition, arms, can_leave } => {
                let arm = usize::from(self.evaluator(logic).truth(condition) != Some(true));
                self.take(logic, id, arm, arms[arm], can_leave)
            }
            Action::Case { kind, subject, ref labels, ref arms, can_leave } => {
                let matching = self.evaluator(logic).matching_label(kind, subject, labels);
                let arm = matching.map_or(arms.len() - 1, |position| labels[position].1 as usize);
                self.take(logic, id, arm, arms[arm], can_leave)
            }
            Action::Forever(body) => loop {
                let leaving = self.execute(logic, body);
                if leaving.is_some() || self.work >= self.work_limit {
                    break leaving;
                }
            },
            Action::Labelled { label, body } => {
                let outer = self.parent;
                let leaving = self.execute(logic, body);
                self.parent = outer;
                leaving.filter(|&leaving| leaving != label)
            }
            Action::Leave { label } => Some(label),
            Action::Wait(ticks) => {
                self.waited = self.waited.saturating_add(ticks);
                None
            }
        }
    }

    #[inline]
    fn note(&mut self, action: ActionId, arm: usize) -> u32 {
        let Some(tape) = &mut self.tape else { return NO_PARENT };
        tape.push(Ran { action, journal_length: self.journal.len() as u32, parent: self.parent, arm: arm as u32 });
        tape.len() as u32 - 1
    }

    #[inline]
    fn take(&mut self, logic: &Logic, decision: ActionId, arm: usize, body: ActionId, can_leave: bool) -> Option<u32> {
        let outer = self.parent;
        self.parent = self.note(decision, arm);
        let leaving = self.execute(logic, body);
        // Whatever follows a jump that was not taken runs only because of that.
        if !can_leave {
            self.parent = outer;
        }
        leaving
    }

    #[inline]
    fn assign(&mut self, logic: &Logic, targets: &[NodeId], value: NodeId, is_blocking: bool, delay: u64) {
        let due = self.waited.saturating_add(delay);
        if is_blocking {
            self.waited = due;
        }
        let width = logic.node(value).width;
        let wide = (width > 64).then(|| self.evaluator(logic).vector(value));
        let narrow = if width > 64 { Bits::default() } else { self.evaluator(logic).bits(value) };
        let mut low = u64::from(width);
        for &target in targets {
            low -= u64::from(logic.node(target).width);
            let Some(Picked { bits, value_low }) = self.evaluator(logic).place(target) else { continue };
            let mut write =
                |change| if is_blocking && due == 0 { self.write(change) } else { self.scheduled.push((due, change)) };
            let Some(wide) = &wide else {
                let value = narrow.map(|plane| plane >> (low + value_low));
                WordChange::each(bits.start, bits.end - bits.start, value, write);
                continue;
            };
            for (bit, count) in chunks_of(bits.clone()) {
                WordChange::each(bit, count, Bits::of_vector(wide, low + value_low + bit - bits.start), &mut write);
            }
        }
    }
}

impl Evaluator<'_> {
    /// The position of the first label that matches.
    pub fn matching_label(&self, kind: CaseKind, subject: NodeId, labels: &[(NodeId, u32)]) -> Option<usize> {
        if self.logic.node(subject).width > 64 {
            let subject = self.vector(subject);
            return labels.iter().position(|label| operators::case_matches(kind, &subject, &self.vector(label.0)));
        }
        let subject = self.bits(subject);
        let floating = |value: Bits| value.unknown & !value.level;
        labels.iter().position(|label| {
            let label = self.bits(label.0);
            let ignored = match kind {
                CaseKind::Exact | CaseKind::Inside => 0,
                CaseKind::Casex => subject.unknown | label.unknown,
                CaseKind::Casez => floating(subject) | floating(label),
            };
            subject.differences(label) & !ignored == 0
        })
    }
}
