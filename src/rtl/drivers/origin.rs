//! Follows an X, or a value that was only copied, back through logic, registers and memories to where it began.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::active::{Focus, highest_bit};
use super::dataflow::{Following, Source};
use super::{DriverOutcome, SignalValue, Site, SourceLine, Tracer};
use crate::base::time::grouped;
use crate::base::vector::Bit;
use crate::rtl::eval::{Evaluated, Part, Step, WriteId, operators};
use crate::rtl::history::{Giver, ProcessRun};
use crate::rtl::model::{ExprId, VarKind};

pub const MAX_PATH_STEPS: usize = 100_000;

/// A signal that the value passed through.
#[derive(Clone, Serialize, JsonSchema)]
pub struct PathStep {
    #[serde(flatten)]
    pub held: SignalValue,
    /// When it got the value.
    pub time: u64,
    /// The assignment that gave it, or else the signal's declaration.
    #[serde(flatten)]
    pub source: SourceLine,
    #[serde(skip)]
    pub site: Site,
    /// The time that the step was asked about.
    #[serde(skip)]
    pub asked_at: u64,
    /// The name on that line from which the value came.
    #[serde(skip)]
    pub operand: Option<ExprId>,
}

#[derive(Serialize, JsonSchema)]
pub struct Origin {
    #[serde(flatten)]
    pub step: PathStep,
    pub kind: OriginKind,
    /// With the kind `unknown`, why the value could not be followed further.
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OriginKind {
    /// The assignment computes the value or has it as a constant. An X arises there from operands that have none.
    Computed,
    /// It is the value in the signal's declaration.
    Declared,
    /// Nothing has given the variable a value, or nothing drives the net.
    NeverAssigned,
    /// The register has had this value since time 0, and keeps loading it from itself.
    Unchanged,
    /// Several assignments drive the net to different levels.
    Conflict,
    Input,
    Unknown,
}

struct Trail {
    following: Following,
    steps: Vec<PathStep>,
    /// For each bit on the way, where in `steps` it was last met, and at what time.
    met: FxHashMap<Part, (usize, u64)>,
}

impl Tracer<'_, '_> {
    /// The path starts at the signal's own driver, and ends with the origin.
    pub fn origin(&mut self, part: Part, time: u64) -> (Vec<PathStep>, Origin) {
        let value = self.history.sample(part, time).value.ok();
        let bit_where = |test: fn(Bit) -> bool| highest_bit(value.as_ref()?, |_, bit| test(bit));
        let (following, bit) = match bit_where(|bit| !bit.is_known()) {
            Some(bit) => (Following::UnknownBit, bit),
            None => (Following::Copy, bit_where(|bit| bit == Bit::One).unwrap_or(0)),
        };
        let mut trail = Trail { following, steps: Vec::new(), met: FxHashMap::default() };
        let mut next = (Focus { part, bit: part.low + bit }, time);
        let (kind, why) = loop {
            if trail.steps.len() == MAX_PATH_STEPS {
                break (
                    OriginKind::Unknown,
                    Some(format!("the path is longer than {} steps", grouped(&MAX_PATH_STEPS))),
                );
            }
            match self.step_back(&mut trail, next) {
                Ok(earlier) => next = earlier,
                Err(end) => break end,
            }
        };
        let step = trail.steps.last().expect("each step back adds to the path").clone();
        (trail.steps, Origin { step, kind, why })
    }

    /// Adds the driver of `focus` to the trail. Returns what that read, or how the trail ends.
    fn step_back(
        &mut self,
        trail: &mut Trail,
        (focus, mut time): (Focus, u64),
    ) -> Result<(Focus, u64), (OriginKind, Option<String>)> {
        let followed = if trail.following == Following::UnknownBit { focus.single_bit() } else { focus.part };
        // A register that keeps its own value would be met at every cycle, so go straight to when it got that value.
        if let Some(&(position, later)) = trail.met.get(&followed)
            && let (changed, before) = self.history.last_change(followed, later)
            && changed <= time
        {
            if before.is_none() || later == changed {
                trail.steps.truncate(position);
                self.add_declaration(trail, focus.part, changed);
                return Err(match (before, trail.following) {
                    (Some(_), _) => (OriginKind::Unknown, Some("the value goes round a loop of logic".to_owned())),
                    (None, Following::UnknownBit) => (OriginKind::NeverAssigned, None),
                    (None, _) => (OriginKind::Unchanged, None),
                });
            }
            trail.steps.truncate(position);
            trail.met.retain(|_, &mut (met_at, _)| met_at < position);
            time = changed;
        }
        trail.met.insert(followed, (trail.steps.len(), time));

        let mut others = Vec::new();
        let active = self.active(focus, time, &mut others);
        let (part, (outcome, doubt)) = (active.assigned.part, active.outcome());
        let (Giver::Write(run, write), DriverOutcome::Assigned) = (&active.assigned.giver, outcome) else {
            self.add_declaration(trail, part, time);
            let kind = match outcome {
                DriverOutcome::Declared => OriginKind::Declared,
                DriverOutcome::NeverAssigned => OriginKind::NeverAssigned,
                DriverOutcome::Input => OriginKind::Input,
                DriverOutcome::Assigned | DriverOutcome::Unknown => OriginKind::Unknown,
            };
            return Err((kind, doubt.map(|doubt| self.explained(&doubt))));
        };
        let is_clocked = self.history.is_clocked(run.process);
        let given_at = if is_clocked { active.assigned.time } else { self.history.last_change(part, time).0 };
        let value = active.assigned.value.clone().or_else(|_| self.history.sample(part, time).value);
        let (held, place) = (self.signal_value(part, &value), run.execution.writes[*write].at);
        let site = Site { part, ..Site::of_write(run, *write) };
        trail.steps.push(PathStep {
            held,
            time: given_at,
            source: self.source_line(place),
            site,
            asked_at: time,
            operand: None,
        });
        let own_bit = active.assigned.narrowed(active.focus().single_bit()).value;
        if trail.following == Following::UnknownBit && own_bit.is_ok_and(|bit| bit.is_known()) {
            return Err((OriginKind::Conflict, None));
        }
        if trail.following == Following::Copy && part.width < focus.part.width && !others.is_empty() {
            return Err((OriginKind::Unknown, Some("other bits of the value come from elsewhere".to_owned())));
        }
        self.within_run(trail, run, *write, active.focus())
    }

    /// Follows the bits through the assignments of one run, to a signal that it read.
    fn within_run(
        &mut self,
        trail: &mut Trail,
        run: &ProcessRun,
        mut write: WriteId,
        mut focus: Focus,
    ) -> Result<(Focus, u64), (OriginKind, Option<String>)> {
        let bits_of = |write: WriteId, part: Part| -> Evaluated {
            let write = &run.execution.writes[write];
            Ok(operators::slice(&write.value.clone()?, (part.low - write.part.low) as i64, part.width as u32))
        };
        loop {
            let value = bits_of(write, focus.part);
            let source = self.source(run, write, focus, trail.following);
            let (Source::Signal(next) | Source::Earlier(_, next)) = source else {
                let why = value.err().map(|unknown| self.explained(&unknown));
                return Err((if why.is_some() { OriginKind::Unknown } else { OriginKind::Computed }, why));
            };
            let (steps, own) = (&run.execution.steps, &run.execution.writes[write]);
            if let Some(step) = trail.steps.last_mut().filter(|step| step.operand.is_none()) {
                let reads_next =
                    |step: &&Step| step.read.as_ref().is_some_and(|it| it.part.overlap(next.single_bit()).is_some());
                step.operand =
                    own.source.and_then(|source| steps[..=source].iter().rfind(reads_next)).map(|read| read.expr);
            }
            if trail.following == Following::Copy && !keeps_every_one(&value, focus, next) {
                return Err((OriginKind::Computed, None));
            }
            let Source::Earlier(earlier, _) = source else { return Ok((next, run.time_of_read(next.part.variable))) };
            (write, focus) = (earlier, next);
            if self.history.model.var(focus.part.variable).kind != VarKind::Local {
                let held = self.signal_value(focus.part, &bits_of(write, focus.part));
                let source = self.source_line(run.execution.writes[write].at);
                let site = Site { part: focus.part, ..Site::of_write(run, write) };
                trail.steps.push(PathStep { held, time: run.time, source, site, asked_at: run.time, operand: None });
            }
        }
    }

    fn add_declaration(&mut self, trail: &mut Trail, part: Part, asked_at: u64) {
        let value = self.history.sample(part, asked_at).value;
        let (held, time) = (self.signal_value(part, &value), self.history.last_change(part, asked_at).0);
        let site = Site::of_declaration(self.history.model, part, asked_at);
        trail.steps.push(PathStep { held, time, source: self.source_line(site.at), site, asked_at, operand: None });
    }
}

/// Whether `source` has all of the value at `focus` but for zeros around it.
fn keeps_every_one(value: &Evaluated, focus: Focus, source: Focus) -> bool {
    let Ok(value) = value else { return source.part.width == focus.part.width };
    let low = (focus.bit - focus.part.low) as i64 - (source.bit - source.part.low) as i64;
    operators::count(&operators::slice(value, low, source.part.width as u32), Bit::One)
        == operators::count(value, Bit::One)
}
