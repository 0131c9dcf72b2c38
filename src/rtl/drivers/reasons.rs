//! Lists the conditions that chose an assignment or kept another from running, and the values that were read.

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::active::Active;
use super::{SignalValue, SourceLine, Tracer};
use crate::rtl::eval::{Decision, Outcome, Part, StepId, WriteId, operators};
use crate::rtl::history::{Giver, ProcessRun};
use crate::rtl::model::{ExprKind, Place, VarKind};

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct Condition {
    /// Where the condition of an `if` or a `?:` is, or the subject of a `case`.
    #[serde(flatten)]
    pub source: SourceLine,
    pub role: ConditionRole,
    pub taken: Branch,
    /// The case label that matched.
    pub case_label: Option<SourceLine>,
    /// When it was tested.
    pub time: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ConditionRole {
    /// It led to the assignment, or to the value that this gave.
    Chose,
    /// It has since kept another assignment from running.
    Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Branch {
    True,
    /// The condition of an `if` was 0, x or z.
    False,
    /// The condition of a `?:` was x or z, which merges both arms.
    Both,
    CaseItem,
    /// No case label matched.
    Default,
}

#[derive(Serialize, JsonSchema)]
pub struct FanIn {
    #[serde(flatten)]
    pub read: SignalValue,
    /// The time of the run that read it. A clock edge reads the value from just before.
    pub time: u64,
    /// Whether only a condition read it.
    pub is_condition: bool,
}

#[derive(Default)]
struct Reasons {
    conditions: Vec<Condition>,
    fan_in: Vec<FanIn>,
    listed: FxHashSet<(Part, u64)>,
}

impl Tracer<'_, '_> {
    pub(super) fn reasons(&mut self, active: &Active) -> (Vec<Condition>, Vec<FanIn>) {
        let (mut reasons, mut own_run) = (Reasons::default(), None);
        if let Giver::Write(run, write) = &active.assigned.giver {
            self.add_assignment(run, *write, &mut reasons);
            own_run = Some((run.process, run.time));
        }
        for run in active.holding.iter().filter(|run| own_run != Some((run.process, run.time))) {
            for decision in run.execution.decisions.iter().rev().filter(|decision| run.is_guarded_by(decision)) {
                self.add_decision(run, decision, ConditionRole::Held, &mut reasons);
            }
        }
        (reasons.conditions, reasons.fan_in)
    }

    fn add_assignment(&mut self, run: &ProcessRun, write: WriteId, reasons: &mut Reasons) {
        let (decisions, write) = (&run.execution.decisions, &run.execution.writes[write]);
        self.add_reads(run, write.source.iter().chain(&write.indices).copied().collect(), false, reasons);
        let around: Vec<_> = std::iter::successors(write.decision, |&inner| decisions[inner].parent).collect();
        for &decision in &around {
            self.add_decision(run, &decisions[decision], ConditionRole::Chose, reasons);
        }
        let is_later = |decision: &&Decision| decision.tested.first().copied() > write.source;
        for decision in decisions.iter().rev().filter(is_later).filter(|decision| run.is_guarded_by(decision)) {
            self.add_decision(run, decision, ConditionRole::Held, reasons);
        }
    }

    fn add_decision(&mut self, run: &ProcessRun, decision: &Decision, role: ConditionRole, reasons: &mut Reasons) {
        let taken = match decision.outcome {
            _ if !decision.is_certain => return,
            Outcome::True => Branch::True,
            Outcome::False => Branch::False,
            Outcome::Item(_) => Branch::CaseItem,
            Outcome::Default => Branch::Default,
            Outcome::Unknown => return,
        };
        self.add_condition(run, (decision.at, decision.label_at), role, taken, reasons);
        self.add_reads(run, decision.tested.to_vec(), true, reasons);
    }

    fn add_condition(
        &mut self,
        run: &ProcessRun,
        (at, label_at): (Place, Option<Place>),
        role: ConditionRole,
        taken: Branch,
        reasons: &mut Reasons,
    ) {
        let case_label = label_at.map(|place| self.source_line(place));
        let condition = Condition { source: self.source_line(at), role, taken, case_label, time: run.time };
        // A loop tests the same condition many times.
        if !reasons.conditions.contains(&condition) {
            reasons.conditions.push(condition);
        }
    }

    /// Lists the signals that `steps` read, looking through local variables and functions.
    fn add_reads(&mut self, run: &ProcessRun, mut steps: Vec<StepId>, is_condition: bool, reasons: &mut Reasons) {
        let (model, execution, mut seen) = (self.history.model, &run.execution, FxHashSet::default());
        let contents = model.contents(run.process.instance);
        steps.reverse();
        while let Some(id) = steps.pop() {
            let step = &execution.steps[id];
            if !seen.insert(id) {
                continue;
            }
            steps.extend(step.operands.iter().rev());
            if let ExprKind::Conditional { condition, .. } = contents.expr(step.expr).kind
                && let Some(Ok(tested)) = step.operands.first().map(|&first| &execution.steps[first].value)
                && !is_condition
            {
                let taken =
                    operators::truth(tested).map_or(Branch::Both, |it| if it { Branch::True } else { Branch::False });
                self.add_condition(run, (contents.expr(condition).at, None), ConditionRole::Chose, taken, reasons);
            }
            let Some(read) = &step.read else { continue };
            let var = model.var(read.part.variable);
            if var.kind == VarKind::Local {
                for write in read.from_writes.iter().map(|&write| &execution.writes[write]) {
                    let around = std::iter::successors(write.decision, |&inner| execution.decisions[inner].parent);
                    steps.extend(around.flat_map(|decision| &execution.decisions[decision].tested));
                    steps.extend(write.source);
                }
            } else if !var.is_constant() && reasons.listed.insert((read.part, run.time)) {
                let own_bits = |value| operators::slice(value, read.value_low as i64, read.part.width as u32);
                let value = step.value.as_ref().map(own_bits).map_err(Clone::clone);
                reasons.fan_in.push(FanIn { read: self.signal_value(read.part, &value), time: run.time, is_condition });
            }
        }
    }
}
