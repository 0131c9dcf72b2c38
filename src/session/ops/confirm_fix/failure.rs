//! What an edit has to cure, and the recordings that show it.

use std::sync::Arc;

use crate::base::time::Timescale;
use crate::base::vector::Vector;
use crate::cause::lines::{Symptom, SymptomKind};
use crate::io::Progress;
use crate::replay::{InnerName, Plan, Probing, RecordedPorts, ReplayError};
use crate::rtl::eval::Part;
use crate::rtl::model::InstanceId;
use crate::rtl::{Binding, DesignOptions};
use crate::session::replaying::DraftPlan;
use crate::session::{Session, SessionError, Side, Waves};
use crate::wave::Wave;

/// Times are ticks of the failing run's waveform.
pub struct Failure {
    pub binding: Arc<Binding>,
    waves: Arc<Waves>,
    design: DesignOptions,
    /// Each with the value that the recording has, if that is known.
    symptoms: Vec<(Symptom, Option<Vector>)>,
    time: u64,
}

/// The failing run's inputs and outputs, and the symptoms that lie within the replayed instance.
pub struct Recording {
    pub plan: Plan,
    pub ports: RecordedPorts,
    pub instance: InstanceId,
    /// The surest comes first.
    pub symptoms: Vec<ProbedSymptom>,
    pub probing: Probing,
    pub reference: Option<RecordedPorts>,
    /// `None` if the waveform's times are bare numbers.
    pub timescale: Option<Timescale>,
    /// The tick at which the failure was reported.
    pub failure: u64,
    /// The last tick that matters.
    pub until: u64,
}

pub struct ProbedSymptom {
    pub name: String,
    pub time: u64,
    pub kind: SymptomKind,
    pub confidence: f32,
    pub recorded: Option<Vector>,
    /// Its channel in a replay.
    pub channel: usize,
    /// The channels that say when the checker looks at it, each with its level then.
    pub checked_when: Vec<(usize, bool)>,
    /// The ports that carry it.
    pub ports: Vec<usize>,
}

impl Failure {
    pub fn of(session: &Session, progress: &Progress) -> Result<Failure, SessionError> {
        let (binding, waves) = (session.binding(progress)?.clone(), session.bound_waves(progress)?);
        let found = session.symptoms(progress)?;
        let symptoms = session.with_history(progress, |history| {
            let valued = |symptom: &Symptom| (symptom.clone(), history.sample(symptom.part, symptom.time).value.ok());
            found.symptoms.iter().map(valued).collect::<Vec<_>>()
        })?;
        let of_pair = match waves.pair() {
            Some(_) => session.waves(progress)?.failure.time,
            None => None,
        };
        let end = waves.wave(Side::Bad).end_time();
        let time = found.failure.or(of_pair).or(symptoms.first().map(|(first, _)| first.time)).unwrap_or(end).min(end);
        let mut design = session.design_options().clone();
        design.params.extend(binding.dumped_params().iter().cloned());
        if !binding.rivals().is_empty() {
            design.dut = Some(binding.scope().to_owned());
        }
        Ok(Failure { binding, waves, design, symptoms, time })
    }

    pub fn wave(&self) -> &Wave {
        self.waves.wave(Side::Bad)
    }

    pub fn recording(&self, progress: &Progress) -> Result<Recording, ReplayError> {
        let DraftPlan { plan, wave, recorded_ports: ports, .. } =
            DraftPlan::infer(Wave::open(self.wave().path(), progress)?, &self.design, progress)?;
        plan.validate(&wave)?;
        if ports.source.start > 0 {
            let start = ports.tick().time(ports.source.start);
            return Err(ReplayError::Plan(format!(
                "the waveform starts at {start}, and a replay needs it from time 0"
            )));
        }
        let is_replayed = |&instance: &InstanceId| plan.design.dut.as_ref() == Some(&self.binding.path(instance));
        let instance = self.binding.model().instances().find(is_replayed).unwrap_or(self.binding.root());
        let (mut probing, signals) = (Probing::default(), plan.signals(self.wave()));
        let mut probe = |part: Part| {
            // Bits that no one select covers have the name of something wider.
            let name = self.binding.name(part.variable, part.low, part.width);
            let is_slice = name.rsplit('[').next().is_some_and(|select| select.contains(':'));
            if part.width > 1 && !is_slice && self.binding.type_of(part.variable, part.low, part.width).is_none() {
                return None;
            }
            probing.probes.push((self.inner_name(instance, part)?, part.width.try_into().ok()?));
            Some(plan.ports.len() + probing.probes.len() - 1)
        };
        let mut symptoms = Vec::new();
        for (Symptom { part, time, kind, checked_when, confidence, .. }, recorded) in &self.symptoms {
            let name = self.binding.name(part.variable, part.low, part.width);
            let Some(channel) = probe(*part) else {
                if symptoms.is_empty() && self.waves.pair().is_none() {
                    return Err(ReplayError::Plan(format!("a replay of the design alone cannot show {name}")));
                }
                continue;
            };
            let nets = |signal| self.wave().hierarchy().parts(signal);
            let carries = |&port: &usize| {
                let mut pieces = self.binding.pieces(part.variable).iter();
                pieces.any(|piece| signals[port].map(nets) == Some(nets(piece.signal)))
            };
            symptoms.push(ProbedSymptom {
                name: name.strip_prefix(&format!("{}.", self.binding.path(instance))).unwrap_or(&name).to_owned(),
                time: ports.end().min(*time),
                kind: kind.clone(),
                confidence: *confidence,
                recorded: recorded.clone(),
                channel,
                checked_when: checked_when.iter().filter_map(|&(part, level)| Some((probe(part)?, level))).collect(),
                ports: (0..plan.ports.len()).filter(carries).collect(),
            });
        }
        let reference = self.reference(&plan, progress)?;
        if symptoms.is_empty() && reference.is_none() {
            let why = "it is not known which signal was wrong; name it with --expect, or give a reference run";
            return Err(ReplayError::Plan(why.to_owned()));
        }
        let until = symptoms.iter().map(|symptom| symptom.time).fold(self.time, u64::max);
        Ok(Recording {
            plan,
            ports,
            instance,
            symptoms,
            probing,
            reference,
            timescale: wave.timescale(),
            failure: self.time,
            until,
        })
    }

    /// The name of `part` as seen from `instance`, if it is within that.
    pub fn inner_name(&self, instance: InstanceId, part: Part) -> Option<InnerName> {
        let (name, scope) = (self.binding.name(part.variable, part.low, part.width), self.binding.path(instance));
        InnerName::new(if scope.is_empty() { &name } else { name.strip_prefix(&scope)?.strip_prefix('.')? })
    }

    /// The same ports in the reference run, if there is one and it has them all from the start.
    fn reference(&self, plan: &Plan, progress: &Progress) -> Result<Option<RecordedPorts>, ReplayError> {
        let Some(pair) = self.waves.pair() else { return Ok(None) };
        let scope = plan.design.dut.as_deref().unwrap_or_default();
        let scope_in_good = |signal| {
            let [good, bad] = pair.signals(pair.match_of(signal)?);
            Some(pair.good().name(good).strip_suffix(pair.bad().name(bad).strip_prefix(scope)?)?.to_owned())
        };
        let Some(good_scope) = plan.signals(pair.bad()).into_iter().flatten().find_map(scope_in_good) else {
            return Ok(None);
        };
        let (mut plan, mut wave) = (plan.clone(), Wave::open(pair.good().path(), progress)?);
        for name in plan.ports.iter_mut().filter_map(|port| port.recorded.as_mut()) {
            if let Some(inner) = name.strip_prefix(scope) {
                *name = format!("{good_scope}{inner}");
            }
        }
        if plan.validate(&wave).is_err() {
            return Ok(None);
        }
        let ports = RecordedPorts::record(&plan, &mut wave, progress)?;
        Ok(Some(ports).filter(|ports| ports.source.start == 0 && ports.source.gaps.is_empty()))
    }
}
