//! What the members of the tree are, and their values at one time.

use super::{MemberOrigin, NameTree};
use crate::base::time::Time;
use crate::base::vector::Vector;
use crate::compare::{Alignment, MatchId, Track};
use crate::io::Progress;
use crate::rtl::eval::Part;
use crate::rtl::model::{ProcessKind, TriggerEdge, Type, TypeShape, Variable};
use crate::session::{Session, SessionError};
use crate::wave::Value;

pub struct MemberValue {
    /// [`Value::NotRecorded`] if it is unknown.
    pub value: Value,
    /// The name of the enum member.
    pub label: Option<String>,
    /// Why it is unknown.
    pub doubt: Option<String>,
}

impl MemberValue {
    pub fn unknown(why: impl Into<String>) -> MemberValue {
        MemberValue { value: Value::NotRecorded, label: None, doubt: Some(why.into()) }
    }

    pub fn text(&self) -> String {
        self.label.clone().unwrap_or_else(|| self.value.to_string())
    }
}

impl NameTree {
    fn variable(&self, member: u32) -> Option<Variable> {
        match self.member(member).origin {
            MemberOrigin::Dumped(signal) => Some(self.binding.as_ref()?.part_of(signal)?.0),
            MemberOrigin::Undumped(variable) => Some(variable),
        }
    }

    fn rtl_type(&self, member: u32) -> Option<&Type> {
        Some(match self.member(member).origin {
            MemberOrigin::Dumped(signal) => {
                self.binding.as_ref()?.part_of(signal).map(|part| self.model().ty(part.3))?
            }
            MemberOrigin::Undumped(variable) => self.model().type_of(variable),
        })
    }

    /// In bits. It is 0 for what has no fixed size, and for a real in the waveform.
    pub fn width(&self, member: u32) -> u64 {
        match self.member(member).origin {
            MemberOrigin::Dumped(signal) => self.wave().width(signal).into(),
            MemberOrigin::Undumped(variable) => self.model().type_of(variable).width,
        }
    }

    /// What an undumped member is if it has no single value to show, such as `256 words`.
    pub fn aggregate(&self, member: u32) -> Option<String> {
        let MemberOrigin::Undumped(variable) = self.member(member).origin else { return None };
        match self.model().type_of(variable).shape {
            TypeShape::Array { left, right, is_packed: false, .. } => {
                Some(crate::base::text::counted(left.abs_diff(right) as usize + 1, "word"))
            }
            TypeShape::Struct { is_packed: false, .. } => Some("struct".to_owned()),
            TypeShape::Other => Some("not dumped".to_owned()),
            _ => None,
        }
    }

    /// The file and the line that declare it.
    pub fn declaration(&self, member: u32) -> Option<String> {
        let at = self.variable(member).map(|variable| self.model().var(variable).at)?;
        Some(format!("{}:{}", self.model().file(at).display(), at.line))
    }

    /// Whether a process assigns it on a clock edge, if the RTL has it. This walks the module's logic the first time.
    pub fn is_register(&self, member: u32) -> Option<bool> {
        let (variable, model) = (self.variable(member)?, self.model());
        let mut writers = model.accesses(variable).into_iter().filter(|access| access.is_write);
        Some(writers.any(|access| {
            let process = model.process(access.process);
            process.kind == ProcessKind::Triggered
                && process.triggers.iter().any(|it| it.edge != TriggerEdge::AnyChange)
        }))
    }

    fn labelled(&self, member: u32, value: Value) -> MemberValue {
        let in_rtl = || self.rtl_type(member)?.label(&Vector::of_digits(value.bit_string()?.as_bytes()));
        let in_dump = || self.wave().hierarchy().enum_table(self.dumped_signal(member)?)?.label(&value);
        let label = in_rtl().or_else(in_dump).map(str::to_owned);
        let doubt = (value == Value::NotRecorded).then(|| "it was not being dumped at that time".to_owned());
        MemberValue { value, label, doubt }
    }

    /// The waveform's own tick, unless it has ended by then.
    fn tick(&self, time: Time) -> Option<u64> {
        let tick = self.wave().timescale().unwrap_or(self.waves.scale()).ticks(time);
        (tick <= self.wave().end_time()).then_some(tick)
    }

    /// The values of members that were dumped.
    pub fn dumped_values(
        &self,
        members: &[u32],
        time: Time,
        progress: &Progress,
    ) -> Result<Vec<MemberValue>, SessionError> {
        let Some(tick) = self.tick(time) else { return Ok(after_the_end(members)) };
        let signals: Vec<_> = members.iter().filter_map(|&member| self.dumped_signal(member)).collect();
        let values = self.wave().values_at(&signals, tick, progress)?;
        Ok(members.iter().zip(values).map(|(&member, value)| self.labelled(member, value)).collect())
    }
}

fn after_the_end(members: &[u32]) -> Vec<MemberValue> {
    members.iter().map(|_| MemberValue::unknown("the waveform ends before that time")).collect()
}

impl Session {
    /// The values of members that were not dumped, worked out from the RTL. `tree` is this session's.
    pub fn undumped_values(
        &self,
        tree: &NameTree,
        members: &[u32],
        time: Time,
        progress: &Progress,
    ) -> Result<Vec<MemberValue>, SessionError> {
        let Some(tick) = tree.tick(time) else { return Ok(after_the_end(members)) };
        self.with_history(progress, |history| {
            let value = |&member: &u32| {
                let Some(variable) = tree.variable(member) else { return MemberValue::unknown("it is not in the RTL") };
                let ty = tree.model().type_of(variable);
                let value = match history.sample(Part { variable, low: 0, width: ty.width }, tick).value {
                    Ok(bits) => Value::Bits(bits.digits()),
                    Err(unknown) => return MemberValue::unknown(&*unknown.reason),
                };
                let real = value.to_u64().filter(|_| matches!(ty.shape, TypeShape::Real));
                tree.labelled(member, real.map_or(value, |bits| Value::Real(f64::from_bits(bits))))
            };
            members.iter().map(value).collect()
        })
    }

    /// The values of scopes that hold the fields of a packed struct or array.
    pub fn packed_values(
        &self,
        tree: &NameTree,
        scopes: &[u32],
        time: Time,
        progress: &Progress,
    ) -> Result<Vec<MemberValue>, SessionError> {
        let Some(tick) = tree.tick(time) else { return Ok(after_the_end(scopes)) };
        self.with_history(progress, |history| {
            let value = |&scope: &u32| match tree.scope(scope).packed.map(|part| history.sample(part, tick).value) {
                Some(Ok(bits)) => MemberValue { value: Value::Bits(bits.digits()), label: None, doubt: None },
                Some(Err(unknown)) => MemberValue::unknown(&*unknown.reason),
                None => MemberValue::unknown("only the members of a scope have values"),
            };
            scopes.iter().map(value).collect()
        })
    }

    /// How the reference run is realigned. It is not, until the differences have been ranked.
    pub fn drifts(&self) -> &Alignment {
        static NONE: Alignment = Alignment(Vec::new());
        self.ranking.get().map_or(&NONE, |ranked| &ranked.ranking.drifts)
    }

    /// For each member, its value in the reference run if the two runs differ at `time`.
    pub fn reference_values(
        &self,
        tree: &NameTree,
        members: &[u32],
        time: Time,
        progress: &Progress,
    ) -> Result<Vec<Option<MemberValue>>, SessionError> {
        let pair = tree.waves.pair().ok_or_else(SessionError::no_pair)?;
        let ids: Vec<_> = members.iter().map(|&member| pair.match_of(tree.dumped_signal(member)?)).collect();
        let tracks = self.reference_tracks(&tree.waves, ids.iter().flatten().copied(), progress)?;
        let tick = tree.waves.scale().ticks(time);
        let reference = |(&member, id): (&u32, Option<MatchId>)| {
            let Track { good, intervals, .. } = &*tracks[&id?];
            let interval = intervals.get(intervals.partition_point(|interval| interval.end <= tick))?;
            interval.contains(&tick).then(|| tree.labelled(member, good.value_at(tick)))
        };
        Ok(members.iter().zip(ids).map(reference).collect())
    }
}
