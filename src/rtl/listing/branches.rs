//! Works out which statements one run of a process reached, and what each of its names read.

use rustc_hash::FxHashMap;

use crate::rtl::eval::{Decision, Execution, Outcome, Step, StepId, Write, WriteId};
use crate::rtl::history::ProcessRun;
use crate::rtl::model::{Contents, ExprId, ExprKind, Model, StatementId, StatementKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It did not run, or is not compiled.
    Dead,
    /// Nothing is known of it, or it is only a test that failed.
    #[default]
    Neither,
    Ran,
}

pub(super) struct ShownRun {
    pub run: ProcessRun,
    reached: FxHashMap<StatementId, Reach>,
    /// Of an expression that a loop evaluates many times, the step in the pass that is shown.
    steps: FxHashMap<ExprId, StepId>,
    /// That pass ends at this step.
    last_step: StepId,
}

impl ShownRun {
    /// A loop shows the pass that made `anchor`, or else its last.
    pub fn new(model: &Model, run: ProcessRun, anchor: Option<WriteId>) -> ShownRun {
        let (contents, execution) = (model.contents(run.process.instance), &run.execution);
        let last_step = anchor.and_then(|write| last_step_of(&execution.writes[write])).unwrap_or(StepId::MAX);
        let mut steps = FxHashMap::default();
        for (id, step) in execution.steps.iter().enumerate() {
            let shown = steps.entry(step.expr).or_insert(id);
            if id <= last_step {
                *shown = id;
            }
        }
        let reached = reached(contents, model.process(run.process).body, execution, &steps);
        ShownRun { run, reached, steps, last_step }
    }

    pub fn reach(&self, statement: StatementId) -> Reach {
        self.reached.get(&statement).copied().unwrap_or_default()
    }

    /// An `if` has run only if its condition held, and a `case` or a loop leaves the mark to the lines in it.
    pub fn mark(&self, contents: &Contents, statement: StatementId) -> Reach {
        let own = self.reach(statement);
        match contents.statement(statement).kind {
            StatementKind::If { then, .. } => own.min(self.reach(then).max(Reach::Neither)),
            StatementKind::Expr(_) | StatementKind::Block { .. } | StatementKind::Observe { .. } => own,
            _ => own.min(Reach::Neither),
        }
    }

    pub fn step(&self, expr: ExprId) -> Option<&Step> {
        self.steps.get(&expr).map(|&step| &self.run.execution.steps[step])
    }

    /// Of the writes that pass `test`, the one in the pass that is shown.
    pub fn write(&self, test: impl Fn(&Write) -> bool) -> Option<&Write> {
        let mut writes = self.run.execution.writes.iter().filter(|write| write.is_certain && test(write));
        writes.clone().rfind(|write| last_step_of(write) <= Some(self.last_step)).or_else(|| writes.next())
    }
}

fn last_step_of(write: &Write) -> Option<StepId> {
    write.source.iter().chain(&write.indices).copied().max()
}

fn reached(
    contents: &Contents,
    body: StatementId,
    execution: &Execution,
    steps: &FxHashMap<ExprId, StepId>,
) -> FxHashMap<StatementId, Reach> {
    let mut decisions = FxHashMap::<StatementId, Vec<&Decision>>::default();
    for decision in &execution.decisions {
        decisions.entry(decision.statement).or_default().push(decision);
    }
    let mut assigned = FxHashMap::<ExprId, bool>::default();
    for (source, write) in execution.writes.iter().filter_map(|write| Some((write.source?, write))) {
        *assigned.entry(execution.steps[source].expr).or_default() |= write.is_certain;
    }
    let is_shown = |decision: &Decision| {
        decision.tested.first().is_none_or(|step| steps.get(&execution.steps[*step].expr) == Some(step))
    };
    let by_certainty = |is_certain| if is_certain { Reach::Ran } else { Reach::Neither };
    // After a jump, a statement that leaves no record of its own may have been skipped.
    let (mut found, mut pending, mut has_jumped) = (FxHashMap::default(), vec![(body, Reach::Ran, Reach::Ran)], false);
    // `most` keeps the mark from an arm that ran only in another pass of a loop than the one that is shown.
    while let Some((id, around, most)) = pending.pop() {
        let (kind, decided) = (&contents.statement(id).kind, decisions.get(&id).map_or(&[][..], Vec::as_slice));
        let arm = |outcome: Outcome| {
            let takes = |decision: &&Decision| match decision.outcome {
                Outcome::Unknown => Reach::Neither,
                taken if taken == outcome => by_certainty(decision.is_certain && is_shown(decision)),
                _ => Reach::Dead,
            };
            decided.iter().map(takes).max().unwrap_or(Reach::Dead)
        };
        let own = match *kind {
            StatementKind::If { .. } | StatementKind::Case { .. } => {
                decided.iter().map(|decision| by_certainty(decision.is_certain)).max().unwrap_or(Reach::Dead)
            }
            StatementKind::Expr(expr) if let ExprKind::Assign { value, .. } = contents.expr(expr).kind => {
                let evaluated = if steps.contains_key(&value) { Reach::Neither } else { Reach::Dead };
                assigned.get(&value).map_or(evaluated, |&is_certain| by_certainty(is_certain))
            }
            _ if has_jumped => around.min(Reach::Neither),
            _ => around,
        };
        let own = own.min(most);
        found.insert(id, own);
        let inner = kind.parts().1.into_iter().enumerate().rev();
        pending.extend(inner.map(|(position, inner)| {
            let outcome = match kind {
                StatementKind::If { .. } if position == 0 => Outcome::True,
                StatementKind::If { .. } => Outcome::False,
                StatementKind::Case { items, .. } if position < items.len() => Outcome::Item(position),
                StatementKind::Case { .. } => Outcome::Default,
                StatementKind::Block { .. } => return (inner, own, most),
                _ => return (inner, own.min(Reach::Neither), most),
            };
            (inner, arm(outcome), arm(outcome).min(most))
        }));
        let is_jump = matches!(kind, StatementKind::Break | StatementKind::Continue | StatementKind::Disable { .. });
        has_jumped |= is_jump && own != Reach::Dead;
    }
    found
}
