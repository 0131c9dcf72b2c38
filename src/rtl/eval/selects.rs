//! Reads and writes names with selects, such as `lanes[i].data[7:0]`, touching only the selected bits.

use std::ops::Range;

use smallvec::smallvec;

use super::run::{Flow, Run, checked_width, unsupported, with_stack};
use super::segments::compose;
use super::{Evaluated, Indexing, Part, Read, StepId, StepIds, Unknown, Write, field_offset, operators, typed};
use crate::base::vector::{Bit, Vector};
use crate::rtl::model::{Delay, ExprId, ExprKind, Place, SliceKind, Type, TypeShape, Var, VarId, VarKind, Variable};

/// The bits that a chain of selects picks.
#[derive(Clone)]
pub(super) struct Selection<'a> {
    base: Base<'a>,
    ty: &'a Type,
    /// Where the lowest selected bit is, or would be, in the base.
    low: i64,
    /// The selected bits of the base that are in range. After an unknown index, they are all that it might select.
    in_range: Range<i64>,
    unknown_index: Option<Unknown>,
    operands: StepIds,
}

#[derive(Clone, Copy)]
enum Base<'a> {
    Variable(Variable, &'a Var),
    Value(StepId),
}

/// Where and when an assignment happens.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub at: Place,
    pub is_blocking: bool,
    pub delay: Delay,
}

/// What an assignment writes: the bits of a step's value, from bit number `low` upwards.
#[derive(Clone, Copy)]
struct Source<'v> {
    step: Option<StepId>,
    value: &'v Evaluated,
    low: u64,
}

impl Timing {
    pub fn at_once(at: Place) -> Timing {
        Timing { at, is_blocking: true, delay: Delay::None }
    }
}

impl<'a> Selection<'a> {
    fn all(base: Base<'a>, ty: &'a Type) -> Selection<'a> {
        Selection { base, ty, low: 0, in_range: 0..ty.width as i64, unknown_index: None, operands: StepIds::new() }
    }

    pub fn part(&self) -> Option<Part> {
        let Base::Variable(variable, _) = self.base else { return None };
        let Range { start, end } = self.in_range;
        (start < end).then(|| Part { variable, low: start as u64, width: (end - start) as u64 })
    }

    /// Selects a value of type `ty` at `offset`, which is `None` for an index with an x.
    fn narrow(&mut self, offset: Result<Option<i64>, Unknown>, ty: &'a Type) {
        self.ty = ty;
        match offset {
            Ok(None) => self.in_range = 0..0,
            _ if self.unknown_index.is_some() => {}
            Ok(Some(offset)) => {
                self.low += offset;
                self.in_range = self.in_range.start.max(self.low)..self.in_range.end.min(self.low + ty.width as i64);
            }
            Err(unknown) => self.unknown_index = Some(unknown),
        }
    }
}

impl<'a> Run<'a> {
    pub fn select(&mut self, id: ExprId) -> Selection<'a> {
        if let Some((_, selection)) = self.compound_target.as_ref().filter(|target| target.0 == id) {
            return selection.clone();
        }
        let (expr, ty) = (self.contents.expr(id), self.type_of(id));
        let (of, index, kind) = match expr.kind {
            ExprKind::Var(var) => return self.select_var(var),
            ExprKind::Element { of, index } => (of, index, SliceKind::Upwards),
            ExprKind::Slice { of, kind, left, .. } => (of, left, kind),
            ExprKind::Member { of, field } => {
                let mut selection = with_stack(|| self.select(of));
                let offset = field_offset(self.model, selection.ty, field).map(Some);
                let offset = offset.ok_or_else(|| unsupported("a member of this type", expr.at));
                selection.narrow(offset, ty);
                return selection;
            }
            ExprKind::Outer { ref name, .. } => {
                let base = match self.model.variable(self.instance, id) {
                    Some(variable) => Base::Variable(variable, self.model.var(variable)),
                    None => {
                        let unknown = Unknown::new(format!("{name} is not in the loaded RTL"), Some(expr.at));
                        Base::Value(self.step(id, Err(unknown), StepIds::new(), None))
                    }
                };
                return Selection::all(base, ty);
            }
            _ => return Selection::all(Base::Value(self.expr(id)), ty),
        };
        let mut selection = with_stack(|| self.select(of));
        let index = self.index(index, &mut selection.operands);
        let offset = index.map(|index| Some(Indexing::new(self.model, selection.ty, kind, ty.width).offset(index?)));
        // slang gives an element of a signed array the range `[n:0]`, whatever the declaration says.
        let ty = match (&expr.kind, &selection.ty.shape) {
            (ExprKind::Element { .. }, &TypeShape::Array { element, .. }) => self.model.ty(element),
            _ => ty,
        };
        selection.narrow(checked_size(selection.ty, expr.at).and(offset), ty);
        selection
    }

    pub fn select_var(&self, var: VarId) -> Selection<'a> {
        let declared = self.contents.var(var);
        Selection::all(Base::Variable(Variable { instance: self.instance, var }, declared), self.model.ty(declared.ty))
    }

    fn index(&mut self, id: ExprId, operands: &mut StepIds) -> Result<Option<i64>, Unknown> {
        let is_signed = self.type_of(id).is_signed;
        Ok(operators::integer(self.literal_or_operand(id, operands)?, is_signed))
    }

    /// Gives the step in which `expr` reads the selection.
    pub fn read(&mut self, expr: ExprId, selection: &Selection) -> StepId {
        let (mut operands, mut read) = (selection.operands.clone(), None);
        if let Base::Value(step) = selection.base {
            operands.insert(0, step);
        }
        let value = self.selected_value(selection, self.contents.expr(expr).at, &mut read);
        self.step(expr, value, operands, read)
    }

    fn selected_value(&mut self, selection: &Selection, at: Place, read: &mut Option<Read>) -> Evaluated {
        let Selection { base, ty, low, ref in_range, .. } = *selection;
        let width = checked_width(ty.width, Some(at));
        if in_range.is_empty() {
            return width.and_then(|_| typed::default_value(self.model, ty));
        }
        if let Some(unknown) = &selection.unknown_index {
            return Err(unknown.clone());
        }
        let (value_low, found_width) = (in_range.start - low, in_range.end - in_range.start);
        let (mut value, base_type) = match base {
            Base::Value(step) => {
                let (whole, base_type) = self.typed_value(step)?;
                (operators::slice(whole, in_range.start, found_width as u32), base_type)
            }
            Base::Variable(variable, var) => {
                let part = Part { variable, low: in_range.start as u64, width: found_width as u64 };
                let empty = Read { part, value_low: value_low as u64, from_writes: Vec::new(), is_from_outside: false };
                (self.stored_value(var, read.insert(empty), at)?, self.model.ty(var.ty))
            }
        };
        if found_width as u64 != ty.width {
            value = operators::slice(&value, -value_low, width?);
        } else if !base_type.is_four_state {
            return Ok(value);
        }
        if !ty.is_four_state {
            value.clear_unknown_bits();
        }
        Ok(value)
    }

    fn stored_value(&mut self, var: &Var, read: &mut Read, at: Place) -> Evaluated {
        let part = read.part;
        let unknown = |problem: &str| Unknown::new(format!("{} {problem}", var.name), Some(at));
        if var.is_constant() {
            return match var.initial.map(|initial| &self.model.contents(part.variable.instance).expr(initial).kind) {
                Some(ExprKind::Constant(value)) => {
                    Ok(operators::slice(value, part.low as i64, checked_width(part.width, Some(at))?))
                }
                _ => Err(unknown("has a value that dvlens cannot evaluate")),
            };
        }
        if let Some(unknown) = self.blindness() {
            return Err(unknown.clone());
        }
        let segments = self.written.get(&(part.variable, self.frame_of(var)));
        let cover = segments.map_or_else(|| smallvec![(part, None)], |segments| segments.cover(part));
        self.work += cover.len() as u64 / 4;
        read.from_writes.extend(cover.iter().filter_map(|piece| piece.1));
        read.from_writes.sort_unstable();
        read.from_writes.dedup();
        compose(part, &cover, &self.execution.writes, |gap| {
            if var.kind == VarKind::Local {
                return Err(unknown("keeps its value from an earlier call"));
            }
            read.is_from_outside = true;
            if self.waited_fs == 0 { self.values.read(gap) } else { self.values.read_after(gap, self.waited_fs) }
        })
    }

    fn frame_of(&self, var: &Var) -> u32 {
        self.calls.last().filter(|_| var.kind == VarKind::Local).map_or(0, |call| call.frame)
    }

    /// Writes the value of `source` to a name, a concatenation or a stream.
    pub fn assign(&mut self, target: ExprId, source: StepId, timing: Timing) {
        self.assign_as(target, source, self.type_of(self.execution.steps[source].expr), timing);
    }

    /// Like [`Run::assign`], for a value of type `from`.
    pub fn assign_as(&mut self, target: ExprId, source: StepId, from: &Type, timing: Timing) {
        let value = self.value(source).and_then(|value| match self.contents.expr(target).kind {
            // A stream takes what it needs from the left.
            ExprKind::Stream { .. } => Ok(value.clone()),
            _ => typed::convert((value, from), self.type_of(target), from.is_signed, timing.at),
        });
        let low = value.as_ref().map_or(0, |value| u64::from(value.width()).saturating_sub(self.target_width(target)));
        self.spread(target, Source { step: Some(source), value: &value, low }, timing);
    }

    /// Notes that something that cannot be evaluated may have written each of `targets`.
    pub fn assign_unknown(&mut self, targets: &[ExprId], reason: &Unknown, at: Place) {
        self.blindly(reason, |run| {
            for &target in targets {
                run.spread(target, Source { step: None, value: &Err(reason.clone()), low: 0 }, Timing::at_once(at));
            }
            Flow::Next
        });
    }

    fn target_width(&self, target: ExprId) -> u64 {
        match &self.contents.expr(target).kind {
            ExprKind::Stream { parts, .. } => parts.iter().map(|&part| with_stack(|| self.target_width(part))).sum(),
            _ => self.type_of(target).width,
        }
    }

    fn spread(&mut self, target: ExprId, source: Source, timing: Timing) {
        let width = self.target_width(target);
        let own_bits = || {
            let value = source.value.as_ref().map_err(Unknown::clone)?;
            Ok(operators::slice(value, source.low as i64, checked_width(width, Some(timing.at))?))
        };
        match &self.contents.expr(target).kind {
            ExprKind::Concat(parts) | ExprKind::Stream { size: 0, parts } => self.spread_over(parts, source, timing),
            &ExprKind::Stream { size, ref parts } => {
                let value = own_bits().map(|value| typed::reverse_blocks(&value, size, typed::StreamRole::Target));
                let step = self.step(target, value.clone(), source.step.into_iter().collect(), None);
                self.spread_over(parts, Source { step: Some(step), value: &value, low: 0 }, timing);
            }
            &ExprKind::Convert { operand, .. } => {
                let step = self.step(target, own_bits(), source.step.into_iter().collect(), None);
                with_stack(|| self.assign(operand, step, timing));
            }
            ExprKind::Unsupported { what, reads, writes } => self.assign_unknown(
                if writes.is_empty() { reads } else { writes },
                &unsupported(what, timing.at),
                timing.at,
            ),
            _ => {
                let selection = self.select(target);
                self.write(selection, source, timing);
            }
        }
    }

    fn spread_over(&mut self, parts: &[ExprId], source: Source, timing: Timing) {
        let mut low = source.low + parts.iter().map(|&part| self.target_width(part)).sum::<u64>();
        for &part in parts {
            low -= self.target_width(part);
            with_stack(|| self.spread(part, Source { low, ..source }, timing));
        }
    }

    /// Writes a value of the selection's own type, at once.
    pub fn store(&mut self, selection: Selection, value: &Evaluated, step: Option<StepId>, at: Place) {
        self.write(selection, Source { step, value, low: 0 }, Timing::at_once(at));
    }

    fn write(&mut self, selection: Selection, source: Source, timing: Timing) {
        let (Some(part), Base::Variable(_, var)) = (selection.part(), selection.base) else { return };
        let source_low = source.low + (selection.in_range.start - selection.low) as u64;
        let bits = |value: &Vector| {
            let mut bits = operators::window(value, source_low as i64, part.width as u32, Bit::Zero);
            if !selection.ty.is_four_state {
                bits.clear_unknown_bits();
            }
            bits
        };
        let is_certain = self.doubts.is_empty() && selection.unknown_index.is_none();
        let value = match &selection.unknown_index {
            Some(unknown) => Err(unknown.clone()),
            None => source.value.as_ref().map(bits).map_err(Unknown::clone),
        };
        let id = self.execution.writes.len();
        if timing.is_blocking {
            self.written.entry((part.variable, self.frame_of(var))).or_default().insert(part, id);
        } else {
            self.scheduled.push(id);
        }
        self.count_work(&value);
        self.execution.writes.push(Write {
            part,
            value,
            at: timing.at,
            source: source.step,
            source_low,
            indices: selection.operands.into_vec(),
            is_blocking: timing.is_blocking,
            delay: self.due(timing.delay),
            is_certain,
            decision: self.decision,
        });
    }
}

/// A queue or a string has no bits to select from.
fn checked_size(ty: &Type, at: Place) -> Result<u32, Unknown> {
    checked_width(ty.width.min(1), Some(at))
}
