//! The stops at a signal's driver, on the way to the origin of its value, and at its loads.

use std::ffi::OsString;

use super::reference::InReference;
use super::{DumpClock, InModel, Stop, StopReason, WantedName};
use crate::base::text::counted;
use crate::base::time::Time;
use crate::base::vector::Bit;
use crate::io::Progress;
use crate::rtl::drivers::{DriverOutcome, DriverStep, Operand, OriginKind, SignalValue, Site, SourceLine, Tracer};
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::rtl::listing::{NamedBits, Viewpoint, loop_block};
use crate::rtl::model::{ProcessKind, Variable};
use crate::session::{CommandLine, Session, SessionError, Side};
use crate::wave::split_path;

/// Of a longer way to an origin, the stops in the middle are left out.
const MOST_ORIGIN_STOPS: usize = 200;
const MOST_LOADS: usize = 500;

/// A signal's value at one time.
#[derive(Clone)]
pub struct SignalAt {
    pub name: String,
    pub time: Time,
    /// A name that was selected in the source is known to the bit.
    pub(super) bits: Option<InModel<NamedBits>>,
    /// The bit to follow where they have several drivers, counted from the lowest.
    pub(super) wrong_bit: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CursorRule {
    /// It goes to when the driver ran.
    Move,
    Stay,
    /// It stays, and a register that is not being assigned shows the conditions that hold it.
    StayAtHold,
}

pub struct SignalLoad {
    pub source: SourceLine,
    pub stop: Stop,
}

impl SignalAt {
    pub fn named(name: &str, time: Time) -> SignalAt {
        SignalAt { name: name.to_owned(), time, bits: None, wrong_bit: None }
    }
}

/// One question about the run.
struct Inquiry<'a, 'h> {
    session: &'a Session,
    history: &'a mut SignalHistory<'h>,
    clock: DumpClock,
    progress: &'a Progress,
}

impl Session {
    fn inquire<T>(
        &self,
        progress: &Progress,
        ask: impl FnOnce(&mut Inquiry) -> Result<T, SessionError>,
    ) -> Result<T, SessionError> {
        let clock = DumpClock::of(self, progress)?;
        self.with_history(progress, |history| ask(&mut Inquiry { session: self, history, clock, progress }))?
    }

    /// A testbench's net that the RTL lacks stands for the design's port of the same name.
    pub(super) fn bits_of(&self, signal: &SignalAt, progress: &Progress) -> Result<Part, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        if let Some(bits) = signal.bits.as_ref().and_then(|bits| bits.get(binding)) {
            return Ok(bits.part);
        }
        let (model, instance, (scope, leaf)) = (binding.model(), binding.root(), split_path(&signal.name));
        let is_around = scope.is_empty() || binding.scope().starts_with(&format!("{scope}."));
        let port = model.contents(instance).find(leaf).map(|var| Variable { instance, var });
        match binding.resolve(waves.wave(Side::Bad), &signal.name) {
            Ok(found) => Ok(Part { variable: found.variable, low: found.low, width: found.width }),
            Err(_) if let Some(port) = port.filter(|&port| is_around && model.var(port).port.is_some()) => {
                Ok(Part::whole(model, port))
            }
            Err(problem) => Err(problem.into()),
        }
    }

    pub fn driver_stop(&self, signal: &SignalAt, rule: CursorRule, progress: &Progress) -> Result<Stop, SessionError> {
        let part = self.bits_of(signal, progress)?;
        self.inquire(progress, |inquiry| {
            let tick = inquiry.clock.tick(signal.time)?;
            let bits = signal.bits.as_ref().and_then(|bits| bits.get(inquiry.history.binding));
            let earlier = bits.and_then(|bits| bits.given_by);
            match earlier.and_then(|site| Tracer::new(inquiry.history).step_within_run(site, site.time)) {
                Some(step) => {
                    inquiry.stop_at(step, tick, CursorRule::Stay, None).map(|stop| Stop { time: None, ..stop })
                }
                None if bits.is_some_and(|bits| !bits.has_history) => self.declaration_stop(signal, progress),
                None => {
                    let stop = inquiry.driver(part, tick, rule, signal.wrong_bit)?;
                    // The user is on the line that never ran already, so the next question is why it did not.
                    let is_there = stop.reason == StopReason::NeverAssigned && bits.is_some_and(|bits| bits.is_written);
                    if is_there { inquiry.driver(part, tick, CursorRule::StayAtHold, None) } else { Ok(stop) }
                }
            }
        })
    }

    /// The next stop of a path that has `passed` these values.
    ///
    /// A register that is loaded with its own value would be met at every cycle. So the second time, this goes to where
    /// it got that value.
    pub fn next_driver_stop(
        &self,
        signal: &SignalAt,
        rule: CursorRule,
        passed: &[SignalValue],
        progress: &Progress,
    ) -> Result<Stop, SessionError> {
        let stop = self.driver_stop(signal, rule, progress)?;
        let is_met_again = |(held, _): &(SignalValue, Time)| {
            passed.iter().rev().skip(1).any(|earlier| (&earlier.signal, &earlier.value) == (&held.signal, &held.value))
        };
        let site = stop.viewpoint.as_ref().and_then(|viewpoint| viewpoint.item.anchor);
        let is_in_loop = rule == CursorRule::Move
            && stop.reason == StopReason::Driver
            && stop.subject.as_ref().is_some_and(is_met_again);
        let Some(site) = site.filter(|_| is_in_loop) else { return Ok(stop) };
        self.inquire(progress, |inquiry| {
            let is_register = site.process.is_some_and(|process| inquiry.history.is_clocked(process));
            match inquiry.history.last_change(site.part, site.time) {
                (changed, Some(_)) if is_register && changed < site.time => {
                    let earlier = inquiry.driver(site.part, changed, rule, signal.wrong_bit)?;
                    let remark = format!("From here on it only kept its value. {}", earlier.remark);
                    Ok(Stop { remark: remark.trim_end().to_owned(), ..earlier })
                }
                _ => Ok(stop),
            }
        })
    }

    /// A stop for each signal that the value came through. The last is its origin.
    pub fn origin_stops(&self, signal: &SignalAt, progress: &Progress) -> Result<Vec<Stop>, SessionError> {
        let (part, binding) = (self.bits_of(signal, progress)?, self.binding(progress)?);
        if signal.bits.as_ref().and_then(|bits| bits.get(binding)).is_some_and(|bits| !bits.has_history) {
            return Ok(vec![self.driver_stop(signal, CursorRule::Move, progress)?]);
        }
        self.inquire(progress, |inquiry| {
            let tick = inquiry.clock.tick(signal.time)?;
            let (path, origin) = Tracer::new(inquiry.history).origin(part, tick);
            let left_out = MOST_ORIGIN_STOPS / 2..path.len().saturating_sub(MOST_ORIGIN_STOPS / 2);
            let mut stops = Vec::new();
            for (_, step) in path[..path.len() - 1].iter().enumerate().filter(|(at, _)| !left_out.contains(at)) {
                let time = Some(inquiry.clock.time(step.site.time));
                let subject = Some((step.held.clone(), inquiry.clock.time(step.asked_at)));
                let wanted = Some(step.operand.map_or(WantedName::Written(step.site.part), WantedName::Expr));
                stops.push(Stop { reason: StopReason::Driver, subject, time, wanted, ..inquiry.stop_on(step.site)? });
            }
            let mut last = inquiry.driver(origin.step.site.part, origin.step.asked_at, CursorRule::Move, None)?;
            if last.reason == StopReason::Driver {
                last.reason = if origin.kind == OriginKind::Unknown { StopReason::Driver } else { StopReason::Origin };
                last.remark = match origin.kind {
                    OriginKind::Conflict => "This driver conflicts with another on the same net.".to_owned(),
                    OriginKind::NeverAssigned | OriginKind::Unchanged => {
                        "It has had no other value since time 0.".to_owned()
                    }
                    OriginKind::Unknown => {
                        format!("It cannot be followed further: {}.", origin.why.unwrap_or_default())
                    }
                    _ => last.remark,
                };
            }
            if !left_out.is_empty() {
                last.remark += &format!(" The trace leaves out {} in the middle.", counted(left_out.len(), "step"));
            }
            stops.push(last);
            Ok(stops)
        })
    }

    /// The lines that read the signal, also through ports, and how many more there are.
    pub fn loads(&self, signal: &SignalAt, progress: &Progress) -> Result<(Vec<SignalLoad>, usize), SessionError> {
        let part = self.bits_of(signal, progress)?;
        self.inquire(progress, |inquiry| {
            let tick = inquiry.clock.tick(signal.time)?;
            let mut readers = Tracer::new(inquiry.history).readers(part);
            readers.sort_by_key(|(access, _)| (access.process.instance, access.at));
            readers.dedup_by_key(|(access, _)| (access.process.instance, access.at));
            let (binding, value) = (inquiry.history.binding, inquiry.history.sample(part, tick).value);
            let (model, mut loads) = (binding.model(), Vec::new());
            for &(access, bits) in readers.iter().take(MOST_LOADS) {
                let (instance, contents) = (access.process.instance, model.contents(access.process.instance));
                let block = self.source_cache.index(model, instance).block_of(access.process.process).to_owned();
                let at = contents.expr(contents.name_within(access.expr)).at;
                let stop = Stop::in_rtl(binding, Viewpoint { block, ..Viewpoint::of(instance) }, at)?;
                let value =
                    if bits.width == part.width { value.clone() } else { inquiry.history.sample(bits, tick).value };
                let subject = Some((SignalValue::of(inquiry.history, bits, &value), signal.time));
                let text = self.source_cache.file(model, &stop.file).map(|file| file.text(at.line).trim().to_owned());
                let source = SourceLine { file: stop.file.clone(), line: at.line, text: text.unwrap_or_default() };
                let wanted = Some(WantedName::Expr(access.expr));
                loads.push(SignalLoad { source, stop: Stop { reason: StopReason::Load, subject, wanted, ..stop } });
            }
            Ok((loads, readers.len().saturating_sub(MOST_LOADS)))
        })
    }

    /// The signals that the statement on a line read and wrote, and those that its conditions read.
    pub fn fan_in_names(&self, signal: &SignalAt, progress: &Progress) -> Result<Vec<String>, SessionError> {
        let part = self.bits_of(signal, progress)?;
        self.inquire(progress, |inquiry| {
            let tick = inquiry.clock.tick(signal.time)?;
            let found = Tracer::new(inquiry.history).drivers(part, tick);
            let mut names = vec![found.subject.signal];
            for name in found.fan_in.into_iter().map(|input| input.read.signal) {
                names.extend((!names.contains(&name)).then_some(name));
            }
            Ok(names)
        })
    }

    /// The signal's first change after `from`, or its last before.
    pub fn nearest_change(
        &self,
        signal: &SignalAt,
        from: Time,
        is_later: bool,
        progress: &Progress,
    ) -> Result<Option<Time>, SessionError> {
        let part = self.bits_of(signal, progress)?;
        self.inquire(progress, |Inquiry { history, clock, .. }| {
            let found = match from.0.checked_sub(1) {
                _ if is_later => history.next_change(part, clock.tick(from)?, clock.end()),
                Some(before) => Some(history.last_change(part, clock.tick(Time(before))?))
                    .filter(|it| it.1.is_some())
                    .map(|it| it.0),
                None => None,
            };
            Ok(found.map(|tick| clock.time(tick)))
        })
    }

    /// `at` is a time as a command takes it.
    pub fn drivers_command(&self, signal: &str, at: &str, is_origin: bool) -> Option<Vec<OsString>> {
        let line = CommandLine::new("drivers").words([self.wave_files()?.bad()]).words([signal]).option("at", [at]);
        Some(line.flag("origin", is_origin).words(self.design_options().arguments()).0)
    }
}

impl Inquiry<'_, '_> {
    fn stop_on(&self, site: Site) -> Result<Stop, SessionError> {
        let (binding, variable) = (self.history.binding, site.part.variable);
        let viewpoint = match site.process {
            Some(process) => {
                let index = self.session.source_cache.index(binding.model(), process.instance);
                let block = index.block_of(process.process).to_owned();
                Viewpoint { instance: process.instance, block, anchor: Some(site), cause: None }
            }
            None => {
                let block = loop_block(split_path(&binding.model().var(variable).name).0).to_owned();
                Viewpoint { block, ..Viewpoint::of(variable.instance) }
            }
        };
        let start =
            site.process.map(|process| binding.model().process(process).at).filter(|at| at.file == site.at.file);
        let (wanted, block_start) = (Some(WantedName::Written(site.part)), start.map(|at| at.line));
        Ok(Stop { wanted, block_start, ..Stop::in_rtl(binding, viewpoint, site.at)? })
    }

    fn reference(&mut self, asked: &[(Part, u64)]) -> Result<Vec<InReference>, SessionError> {
        self.session.bits_in_reference(self.history, asked, self.progress)
    }

    fn driver(
        &mut self,
        part: Part,
        tick: u64,
        mut rule: CursorRule,
        suspect_bit: Option<u64>,
    ) -> Result<Stop, SessionError> {
        let (good, own) =
            (self.reference(&[(part, tick)])?.remove(0).differing(), self.history.sample(part, tick).value);
        let wrong_bit = good.zip(own.ok()).and_then(|(good, own)| {
            (0..part.width).rev().find(|&bit| Bit::at(good.words(), bit as usize) != Bit::at(own.words(), bit as usize))
        });
        let step = Tracer::new(self.history).driver_step(
            part,
            tick,
            wrong_bit.or(suspect_bit.filter(|&bit| bit < part.width)),
        );
        // The reference run has changed since, so the question is why this one has not.
        if wrong_bit.is_some()
            && rule == CursorRule::Move
            && self.reference(&[(part, step.site.time)])? == [InReference::Same]
        {
            rule = CursorRule::StayAtHold;
        }
        self.stop_at(step, tick, rule, wrong_bit)
    }

    fn stop_at(
        &mut self,
        step: DriverStep,
        tick: u64,
        mut rule: CursorRule,
        wrong_bit: Option<u64>,
    ) -> Result<Stop, SessionError> {
        let DriverStep { site, held, outcome, why, mut operands, holding } = step;
        let (model, name) = (
            self.history.model,
            split_path(&self.history.name(Part::whole(self.history.model, site.part.variable))).1.to_owned(),
        );
        let mut stop = Stop { subject: Some((held, self.clock.time(tick))), ..self.stop_on(site)? };
        let declared = Tracer::new(self.history).source_line(model.var(site.part.variable).at);
        (stop.reason, stop.remark) = match outcome {
            DriverOutcome::Assigned => (StopReason::Driver, String::new()),
            DriverOutcome::Declared => (StopReason::Origin, format!("{name} has the value in its declaration.")),
            DriverOutcome::NeverAssigned if site.process.is_some() => (
                StopReason::NeverAssigned,
                format!("This line could have assigned {name} ({declared}), and nothing has."),
            ),
            DriverOutcome::NeverAssigned => (StopReason::NeverAssigned, "Nothing in the RTL assigns it.".to_owned()),
            DriverOutcome::Input => (StopReason::Input, "It comes from outside the RTL that was given.".to_owned()),
            DriverOutcome::Unknown => {
                (StopReason::UnknownDriver, format!("Its driver is unknown: {}.", why.unwrap_or_default()))
            }
        };
        // Logic whose inputs have never changed is as true now as at time 0, where the user would lose their place.
        let is_logic =
            |process| !self.history.is_clocked(process) && model.process(process).kind != ProcessKind::Initial;
        let is_constant = outcome == DriverOutcome::Assigned && site.time == 0 && tick > 0 && holding.is_none();
        if rule == CursorRule::Move && is_constant && site.process.is_some_and(is_logic) {
            (rule, stop.remark) = (CursorRule::Stay, "Nothing that it reads has changed since time 0.".to_owned());
        }
        let ran_at = if outcome == DriverOutcome::Assigned { site.time } else { tick };
        stop.time = Some(self.clock.time(if rule == CursorRule::Move { ran_at } else { tick }));
        match holding.filter(|(process, _)| Some(*process) == site.process && outcome != DriverOutcome::Unknown) {
            Some((_, guards)) if rule == CursorRule::StayAtHold => {
                if outcome == DriverOutcome::Assigned {
                    let since = self.clock.text(site.time);
                    (stop.reason, stop.remark) = (StopReason::Held, format!("This line last assigned it, at {since}."));
                }
                operands = guards;
            }
            // The operands had their values at another time, to which the next step from the target goes.
            Some(_) if rule == CursorRule::Stay => {
                if outcome == DriverOutcome::Assigned {
                    stop.remark = format!("This line last assigned it, at {}.", self.clock.text(site.time));
                }
                operands.clear();
            }
            _ => {}
        }
        let Some(process) = site.process.filter(|_| !operands.is_empty()) else { return Ok(stop) };
        let contents = model.contents(process.instance);
        let place = |operand: &Operand| contents.expr(contents.name_within(operand.expr)).at;
        let is_clocked = self.history.is_clocked(process);
        // Logic holds its value up to the time in question, which is the one to ask about next. Once the cursor has gone
        // back to when the logic ran, only a difference from the reference run leads forward again.
        let keeps_time = !is_clocked && (rule != CursorRule::Move || wrong_bit.is_some());
        for operand in &mut operands {
            if keeps_time && self.history.sample(operand.part, tick).since <= operand.time {
                operand.time = tick;
            }
        }
        let compared = self.reference(&operands.iter().map(|it| (it.part, it.time)).collect::<Vec<_>>())?;
        if wrong_bit.is_some() && compared.iter().all(|each| *each == InReference::Same) {
            stop.remark += " It differs from the reference run, though all that decided it is the same.";
        }
        let best = operands.iter().zip(&compared);
        if let Some((best, _)) = best.min_by_key(|(it, good)| (!matches!(good, InReference::Other(_)), !it.is_unknown))
        {
            stop.wanted = Some(WantedName::Expr(best.expr));
            if let Some(viewpoint) = stop.viewpoint.as_mut().filter(|_| place(best) != site.at) {
                viewpoint.item.cause = Some(best.expr);
            }
        }
        stop.remark = stop.remark.trim().to_owned();
        stop.leads = operands.into_iter().map(|operand| (operand, self.clock.time(operand.time))).collect();
        Ok(stop)
    }
}
