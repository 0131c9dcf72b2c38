//! Gives a name its value: the one at the cursor, and the one that its process last saw.

use std::ops::Range;
use std::rc::Rc;

use super::branches::ShownRun;
use super::index::{Mention, inner_port};
use super::lister::Lister;
use super::{ListedName, Meaning, NamedBits, Reach, Reading, TimedValue};
use crate::rtl::drivers::{SignalValue, Site};
use crate::rtl::eval::{self, Evaluated, Part, Unknown, Write, operators};
use crate::rtl::model::{ExprKind, ProcessKind, ProcessRef, StatementKind, TypeShape, VarKind};
use crate::wave::split_path;

/// A wider value, such as a memory, is shown only by the word.
const WIDEST_SHOWN: u64 = 4096;

impl Lister<'_, '_> {
    /// The process's last run, if it is of a kind that has runs to show.
    pub fn run_of(&mut self, id: u32) -> Option<Rc<ShownRun>> {
        if let Some(known) = self.runs.get(&id) {
            return known.clone();
        }
        let process = ProcessRef { instance: self.view.instance, process: id };
        let kind = self.model.process(process).kind;
        let has_runs = matches!(kind, ProcessKind::Combinational | ProcessKind::Triggered | ProcessKind::Continuous);
        let run = has_runs.then(|| self.history.latest_run(process, self.time)).flatten().map(|run| {
            let anchor = self.view.anchor.filter(|site| site.process == Some(process));
            let write = anchor.and_then(|site| site.write_in(&run.execution));
            Rc::new(ShownRun::new(self.model, run, write))
        });
        self.runs.entry(id).or_insert(run).clone()
    }

    /// A name that is in no expression.
    pub fn sampled(&mut self, span: Range<usize>, part: Part, is_valued: bool) -> ListedName {
        let bits = self.named_bits(part, None);
        let is_valued = is_valued && self.model.var(part.variable).kind != VarKind::Local;
        let reading = is_valued.then(|| self.reading(part, self.time.checked_sub(1))).flatten();
        ListedName { span, path: self.history.name(part), meaning: Meaning::Signal(bits), is_dead: false, reading }
    }

    fn named_bits(&self, part: Part, mention: Option<&Mention>) -> NamedBits {
        let var = self.model.var(part.variable);
        let port = mention.and_then(|mention| inner_port(self.contents, mention.process?));
        NamedBits {
            part,
            expr: mention.map(|mention| mention.expr),
            time: self.time,
            given_by: None,
            is_exact: true,
            port: port.and_then(|port| self.model.variable(self.view.instance, port)),
            is_written: mention.is_some_and(|mention| mention.is_written),
            has_history: !var.is_constant() && var.kind != VarKind::Local,
        }
    }

    pub fn mentioned(&mut self, span: Range<usize>, mention: &Mention) -> Option<ListedName> {
        let (model, instance) = (self.model, self.view.instance);
        let variable = model.variable(instance, self.contents.name_within(mention.expr))?;
        let widest = eval::constant_part(model, instance, mention.expr).unwrap_or(Part::whole(model, variable));
        // A function has values within the run that the user came to it from.
        let caller = self.view.anchor.and_then(|site| site.process).filter(|it| it.instance == instance);
        let process = mention.process.or(caller.map(|caller| caller.process)).filter(|_| mention.statement.is_some());
        let shown = process.and_then(|process| self.run_of(process));
        let shown = shown.as_deref();
        let step = shown.and_then(|shown| shown.step(mention.expr)).filter(|_| !mention.is_written);
        let write = shown.filter(|_| mention.is_written).and_then(|shown| self.write_of(shown, mention, widest));

        let seen_at = shown.filter(|shown| self.history.is_clocked(shown.run.process)).map(|shown| match step {
            Some(_) => shown.run.time_of_read(variable),
            None => shown.run.time.saturating_sub(1),
        });
        let evaluated = (step.is_none() && write.is_none()).then(|| {
            let time = seen_at.unwrap_or(self.time);
            eval::evaluate_step(model, instance, mention.expr, &mut |part: Part| match part == widest {
                // Only the indices are needed here, and the whole may be a memory.
                true => Err(Unknown::new("it is read later", None)),
                false => self.history.sample(part, time).value,
            })
        });
        let found = step.or(evaluated.as_ref());
        let read = found.and_then(|step| step.read.as_ref());
        let part = write.map(|write| write.part).or(read.map(|read| read.part));
        let mut bits = self.named_bits(part.unwrap_or(widest), Some(mention));
        bits.is_exact = part.is_some();
        bits.time = seen_at.filter(|_| !mention.is_written).unwrap_or(self.time);
        if let Some((shown, &id)) = shown.zip(read.filter(|_| step.is_some()).and_then(|it| it.from_writes.last())) {
            bits.given_by = Some(Site::of_write(&shown.run, id));
        }

        let is_local = model.var(variable).kind == VarKind::Local;
        let own_value = write.map(|write| &write.value).or(step.map(|step| &step.value));
        // A later assignment of the same run has replaced this one's value, which no waveform has.
        let is_replaced = shown.zip(write).is_some_and(|(shown, write)| {
            let mut later = shown.run.execution.writes.iter().rev().take_while(|other| !std::ptr::eq(*other, write));
            write.is_blocking && later.any(|other| other.is_certain && other.part.overlap(write.part).is_some())
        });
        let mut reading = match (part, found) {
            (Some(part), _) if is_local || is_replaced || bits.given_by.is_some() => {
                own_value.map(|it| self.within_run(part, it))
            }
            (Some(part), _) => self.reading(part, seen_at.or(self.time.checked_sub(1))),
            // Its index is x, out of range or unknown.
            (None, Some(found)) if found.value.is_ok() || step.is_some() => Some(self.within_run(widest, &found.value)),
            (None, _) => None,
        };
        if let Some(reading) = &mut reading {
            reading.is_state =
                variable.instance == instance && model.var(variable).is_constant() && self.index.is_state(variable.var);
        }
        let is_dead = shown.is_some_and(|shown| self.is_dead(shown, mention, model.var(variable).is_constant()));
        Some(ListedName { span, path: self.history.name(bits.part), meaning: Meaning::Signal(bits), is_dead, reading })
    }

    fn write_of<'r>(&self, shown: &'r ShownRun, mention: &Mention, widest: Part) -> Option<&'r Write> {
        let statement = mention.statement.filter(|&statement| shown.reach(statement) != Reach::Dead)?;
        let exprs = self.contents.statement(statement).kind.parts().0;
        let is_own = |write: &Write| {
            let source = write.source.map(|source| shown.run.execution.steps[source].expr);
            let gives = |&expr: &u32| matches!(self.contents.expr(expr).kind, ExprKind::Assign { value, .. } if Some(value) == source);
            write.part.overlap(widest).is_some() && exprs.iter().any(gives)
        };
        shown.write(is_own)
    }

    fn is_dead(&self, shown: &ShownRun, mention: &Mention, is_constant: bool) -> bool {
        let Some(statement) = mention.statement.filter(|_| mention.process.is_some()) else { return false };
        let is_assignment = matches!(self.contents.statement(statement).kind, StatementKind::Expr(_));
        match shown.reach(statement) {
            Reach::Dead => true,
            Reach::Ran => is_assignment && !is_constant && !mention.is_written && shown.step(mention.expr).is_none(),
            Reach::Neither => false,
        }
    }

    fn within_run(&self, part: Part, value: &Evaluated) -> Reading {
        let now = TimedValue { held: self.labelled(part, value), time: None, reference: None };
        Reading { now, before: None, is_integer: self.is_integer(part), is_state: false }
    }

    /// `None` for what has no value to show.
    fn reading(&mut self, part: Part, before: Option<u64>) -> Option<Reading> {
        let (model, var) = (self.model, self.model.var(part.variable));
        let ty = self.history.binding.type_of(part.variable, part.low, part.width).map(|ty| model.ty(ty));
        let is_memory = ty.is_some_and(|ty| matches!(ty.shape, TypeShape::Array { is_packed: false, .. }));
        if is_memory || !(1..=WIDEST_SHOWN).contains(&part.width) {
            return None;
        }
        if var.is_constant() {
            let value = operators::slice(model.parameter_value(part.variable)?, part.low as i64, part.width as u32);
            let reading = self.within_run(part, &Ok(value));
            return (reading.now.held.label.as_deref() != Some(split_path(&var.name).1)).then_some(reading);
        }
        let now = self.time;
        let mut at = |time| {
            let value = self.history.sample(part, time).value;
            TimedValue { held: self.labelled(part, &value), time: Some(time), reference: None }
        };
        let (now, before) = (at(now), before.map(at));
        Some(Reading { now, before, is_integer: self.is_integer(part), is_state: false })
    }

    fn is_integer(&self, part: Part) -> bool {
        let (var, ty) = (self.model.var(part.variable), self.model.type_of(part.variable));
        part.width == 32
            && ty.width == 32
            && (ty.is_signed && var.port.is_none() || var.is_constant() && !ty.is_four_state)
    }

    fn labelled(&self, part: Part, value: &Evaluated) -> SignalValue {
        self.index.labelled(self.history, self.view.instance, part, value)
    }
}
