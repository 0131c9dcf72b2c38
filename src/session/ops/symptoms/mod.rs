//! Finds which of the design's signals were wrong at the failure.
//!
//! `wording` rates names against the message, `candidates` lists the signals, and `scene` reads their values. Each kind
//! of failure then has a file: `mismatch`, `assertion`, `hang`, `counts`, and `named` for the rest. `pointing` takes the user's word.

mod assertion;
mod candidates;
mod counts;
mod failure_time;
mod hang;
mod mismatch;
mod named;
mod pointing;
mod qualifiers;
mod scene;
mod values;
mod wording;

pub(super) use candidates::design_outputs;
pub use pointing::Expectation;
pub(super) use wording::names_in;

use crate::cause::lines::Symptom;
use crate::fingerprint::{self, FailureKind, PrintedPair};
use crate::io::Progress;
use crate::rtl::Binding;
use crate::run::{Run, Verdict};
use crate::session::{LogMessage, Session, SessionError, Side};
use crate::wave::{SignalId, Wave, is_clock_name};
use failure_time::FailureTick;
use scene::{Case, Scene, Sighting};
use wording::{NAMED, Wording};

/// A sighting that is this sure ends the search for a better one.
const CONVINCING: f32 = 0.6;
/// A run may go on for this share of its length after the waveform's last change, as an aborted simulator's does.
const UNDUMPED_SHARE: u64 = 50;

#[derive(Default)]
pub struct Symptoms {
    /// The surest comes first.
    pub symptoms: Vec<Symptom>,
    /// The tick of the failure in the failing run's waveform, if the log tells it.
    pub failure: Option<u64>,
    /// If the design gave what the message expects, a sentence that says so.
    pub checker_doubt: Option<String>,
    /// With no symptom, why none was found.
    pub problem: Option<String>,
}

/// A message, with what its run's verdict adds.
struct Complaint {
    message: LogMessage,
    id: String,
    kind: FailureKind,
}

#[derive(Default)]
struct Diagnosis {
    sightings: Vec<Sighting>,
    doubt: Option<String>,
    is_at_clock_edge: bool,
}

impl Complaint {
    fn of(run: &Run) -> Complaint {
        let (id, comp, headline) = run.cause();
        let context = run.error_context();
        let body = if context.assertion.is_none() { context.body.as_str() } else { "" };
        let error = run.first_error.as_deref();
        let message = LogMessage {
            text: format!("{headline}\n{body}"),
            comp: comp.to_owned(),
            source: error.and_then(|error| error.source.clone()),
            log: error.map(|error| error.file.clone()).unwrap_or_default(),
            ..LogMessage::default()
        };
        let kind = run.classification.as_ref().map(|classification| classification.evidence.kind);
        Complaint { message, id: id.to_owned(), kind: kind.unwrap_or_default() }
    }

    fn wording(&self) -> Wording {
        let (text, Complaint { message, id, kind }) = (self.message.prose(), self);
        let symptom = fingerprint::Symptom { kind: *kind, id, comp: &message.comp, text: &text, ..Default::default() };
        let mut wording = Wording::of(&symptom, &assertion::check_text(message).unwrap_or_default());
        wording.facts.is_hang |= matches!(kind, FailureKind::Hang | FailureKind::Terminated | FailureKind::Incomplete);
        wording.facts.is_hang |= wording.facts.pairs.is_empty() && wording.says("stuck starved starvation stalled");
        wording
    }
}

impl Diagnosis {
    fn confidence(&self) -> f32 {
        self.sightings.first().map_or(0.0, |first| first.confidence)
    }

    /// How well the time that was assumed bears out.
    fn merit(&self) -> f32 {
        self.confidence().max(0.3 * f32::from(self.doubt.is_some())) + 0.2 * f32::from(self.is_at_clock_edge)
    }
}

impl Session {
    pub fn symptoms(&self, progress: &Progress) -> Result<Symptoms, SessionError> {
        let (binding, waves) = (self.binding(progress)?, self.bound_waves(progress)?);
        let (ticks, end) = (self.failure_ticks(progress)?, waves.wave(Side::Bad).end_time());
        let failure = ticks.first().filter(|first| first.is_timed).map(|first| first.tick);
        let expected = &self.request.waves.ranking.lines.expected;
        if !expected.is_empty() {
            let pointed = expected.iter().map(|typed| self.pointed_symptom(typed, failure, progress));
            let symptoms = pointed.collect::<Result<Vec<_>, _>>()?;
            let failure = symptoms.iter().map(|symptom| symptom.time).max().max(failure);
            return Ok(Symptoms { symptoms, failure, ..Symptoms::default() });
        }
        let without = |problem: String| Ok(Symptoms { failure, problem: Some(problem), ..Symptoms::default() });
        let Some(run) = self.run().filter(|run| run.verdict != Verdict::Pass) else {
            return without(
                "No log has an error to start from; --expect SIGNAL=VALUE@TIME says what is wrong.".to_owned(),
            );
        };
        let complaint = Complaint::of(run);
        let (wording, mut best) = (complaint.wording(), None::<(FailureTick, Diagnosis)>);
        for at in ticks {
            let case = self.case(&waves, Some(binding), &wording, at);
            if at.tick > end + end / UNDUMPED_SHARE + 1 && !wording.facts.is_hang {
                let [end, failure] = [end, at.tick].map(|tick| case.time_text(tick));
                return without(format!("The waveform ends at {end}, before the failure at {failure}."));
            }
            let found = self.diagnose(case, &complaint, progress)?;
            if best.as_ref().is_none_or(|(_, best)| found.merit() > best.merit() + 0.1) {
                best = Some((at, found));
            }
        }
        let Some((at, Diagnosis { sightings, doubt, .. })) = best else { return Ok(Symptoms::default()) };
        let symptom = |Sighting { part, time, kind, checked_when, confidence, basis, .. }| {
            Some(Symptom { part: part?, time, kind, checked_when, confidence, basis })
        };
        let symptoms: Vec<_> = sightings.into_iter().filter_map(symptom).collect();
        let problem = (symptoms.is_empty() && doubt.is_none()).then(|| {
            match wording.facts.is_hang {
                true => {
                    "No handshake is stuck and no output or state has stopped; --expect says what should have happened."
                }
                false => {
                    "No signal has a name or a value that the error gives; --expect SIGNAL=VALUE says what is wrong."
                }
            }
            .to_owned()
        });
        Ok(Symptoms { symptoms, failure: at.is_timed.then_some(at.tick), checker_doubt: doubt, problem })
    }

    /// The signal that any message is most likely about, with or without RTL.
    pub(super) fn sighting_of(
        &self,
        message: &LogMessage,
        binding: Option<&Binding>,
        tick: u64,
        progress: &Progress,
    ) -> Result<Option<Sighting>, SessionError> {
        let is_first_error = |run: &&Run| {
            run.first_error.as_ref().is_some_and(|it| !it.msg.is_empty() && message.text.contains(&it.msg))
        };
        let own = || Complaint { message: message.clone(), id: String::new(), kind: FailureKind::Check };
        let complaint = self.run().filter(is_first_error).map_or_else(own, Complaint::of);
        let (waves, wording) = (self.bound_waves(progress)?, complaint.wording());
        let case = self.case(&waves, binding, &wording, FailureTick { tick, is_timed: true });
        let mut found = self.diagnose(case, &complaint, progress)?;
        if found.doubt.is_some() {
            found.sightings = Scene::read(
                case,
                candidates::candidates(case.wave, binding, &wording, progress)?,
                case.window_start(),
                progress,
            )?
            .named_sightings();
        }
        Ok(found.sightings.into_iter().next())
    }

    fn case<'a>(
        &self,
        waves: &'a crate::session::Waves,
        binding: Option<&'a Binding>,
        wording: &'a Wording,
        at: FailureTick,
    ) -> Case<'a> {
        let wave = waves.wave(Side::Bad);
        let clock = match self.request.waves.policy.clock.as_deref() {
            Some(named) => wave.clock(Some(named)).ok(),
            None => binding.and_then(|binding| design_clock(wave, binding)).or_else(|| wave.clock(None).ok()),
        };
        let timescale = wave.timescale().or(waves.timescale());
        Case { wave, binding, timescale, clock, wording, tick: at.tick, is_timed: at.is_timed }
    }

    fn diagnose(&self, case: Case, complaint: &Complaint, progress: &Progress) -> Result<Diagnosis, SessionError> {
        let mut candidates = candidates::candidates(case.wave, case.binding, case.wording, progress)?;
        if case.wording.facts.is_hang {
            candidates.retain(|candidate| hang::shows_progress(candidate, case.binding));
            let scene = Scene::read(case, candidates, 0, progress)?;
            return Ok(Diagnosis {
                sightings: scene.hang_sightings(),
                doubt: None,
                is_at_clock_edge: scene.is_at_clock_edge(),
            });
        }
        let start = case.window_start();
        let scene = Scene::read(case, candidates.clone(), start, progress)?;
        let mut found = scene.by_value();
        // A scoreboard may compare what it saw long ago.
        if found.sightings.is_empty() && found.doubt.is_none() && start > 0 && !case.wording.facts.pairs.is_empty() {
            candidates.retain(|candidate| candidate.standing.is_port() || candidate.fit >= NAMED);
            found = Scene::read(case, candidates, 0, progress)?.by_value();
        }
        if found.confidence() < CONVINCING && found.doubt.is_none() {
            let operands = self.assertion_sightings(&case, &complaint.message, &complaint.id, progress)?;
            if !operands.is_empty() {
                found.sightings = operands;
            } else if found.sightings.is_empty() {
                found.sightings =
                    scene.count_sighting().map_or_else(|| scene.named_sightings(), |counted| vec![counted]);
            }
        }
        Ok(found)
    }
}

impl Scene<'_> {
    fn by_value(&self) -> Diagnosis {
        let wording = self.case.wording;
        let unknown =
            |subject, text: &str| PrintedPair { subject, actual: Some(text.to_owned()), ..PrintedPair::default() };
        let mut pairs = wording.facts.pairs.clone();
        if pairs.is_empty() {
            let has_x = |text: &str| {
                values::number(text, values::radixes(&[text])[0], 8 * text.len() as u32)
                    .is_some_and(|it| !it.is_known())
            };
            let with_x = wording.facts.values.iter().filter(|value| has_x(&value.text));
            pairs.extend(with_x.map(|value| unknown(Some(value.label.clone()), &value.text)));
        }
        let mut found = Diagnosis { is_at_clock_edge: self.is_at_clock_edge(), ..Diagnosis::default() };
        for pair in &pairs {
            let matches = self.matches(pair);
            match self.doubt(pair, &matches) {
                Some(doubt) => found.doubt = Some(doubt),
                None => found.sightings.extend(self.sightings(matches)),
            }
        }
        let is_compared = pairs.iter().any(|pair| pair.expected.is_some());
        if found.sightings.is_empty()
            && !is_compared
            && wording.says("unknown isunknown undefined x z xs xcheck xchk xprop floating")
        {
            found.sightings = self.sightings(self.matches(&unknown(None, "'bx")));
        }
        found.sightings.sort_by(|one, other| other.confidence.total_cmp(&one.confidence));
        let least = found.confidence() * 0.7;
        found.sightings.retain(|sighting| sighting.confidence >= least);
        found.doubt = found.doubt.filter(|_| found.sightings.is_empty());
        found
    }
}

/// The first clock among the variables of the design's top module.
fn design_clock(wave: &Wave, binding: &Binding) -> Option<SignalId> {
    let (instance, vars) = (binding.root(), &binding.model().contents(binding.root()).vars);
    let clocks = (0..).zip(vars).filter(|(_, var)| is_clock_name(&var.name));
    let pieces = clocks.flat_map(|(var, _)| binding.pieces(crate::rtl::model::Variable { instance, var }));
    pieces.map(|piece| piece.signal).find(|&signal| wave.width(signal) == 1)
}
