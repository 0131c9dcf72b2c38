//! What went wrong in a trial: the first error of its log, or the first output to differ from the good build's.

use std::path::Path;

use crate::base::time::{Stamp, Time};
use crate::fingerprint::{FailureKind, Fingerprint, Symptom, headline};
use crate::io::Progress;
use crate::replay::check::{self, check};
use crate::replay::{Plan, RecordedPorts, ReplayError, Script};
use crate::run::{RunError, Verdict};
use crate::triage::{self};
use crate::wave::{Direction, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Checker {
    /// An error in the log, from the design or from the user's testbench.
    Log,
    /// The good build's outputs.
    Outputs,
}

#[derive(Clone, Debug)]
pub struct TargetFailure {
    pub checker: Checker,
    pub bucket: String,
    pub fingerprint: String,
    pub message: String,
    /// The file and line that reported it.
    pub source: Option<(String, u32)>,
    pub(super) scope: String,
    pub(super) stamp: Option<Stamp>,
}

/// How a simulation ended.
pub enum TrialEnding {
    Passed,
    Failed(TargetFailure),
    /// The simulation shows nothing about the design, for this reason.
    Broken(String),
}

impl TargetFailure {
    /// Two assertions without a message can share a fingerprint, but not a line.
    pub(super) fn is_like(&self, other: &TargetFailure) -> bool {
        (self.checker, &self.fingerprint, &self.source) == (other.checker, &other.fingerprint, &other.source)
    }
}

/// Triage's verdict on the logs in `folder`.
pub fn of_logs(
    folder: &Path,
    options: &triage::TriageOptions,
    progress: &Progress,
) -> Result<TrialEnding, ReplayError> {
    let runs = match triage::ended_runs(folder, options, progress) {
        Ok(runs) => runs,
        Err(RunError::Cancelled(cancelled)) => return Err(cancelled.into()),
        Err(RunError::NoRuns { .. }) => Vec::new(),
        Err(other) => return Ok(TrialEnding::Broken(other.to_string())),
    };
    let worst = runs.iter().min_by_key(|run| (run.verdict != Verdict::Fail, run.verdict == Verdict::Pass));
    let Some(run) = worst else { return Ok(TrialEnding::Broken("it left no log".into())) };
    let Some(classification) = &run.classification else { return Ok(TrialEnding::Passed) };
    let message = headline(run.cause().2).to_owned();
    let is_of_replay = run.cause().0 == "W2S" || ["W2S: ", "dvlens: "].iter().any(|start| message.starts_with(start));
    let is_of_design =
        matches!(classification.evidence.kind, FailureKind::Check | FailureKind::Assertion | FailureKind::Hang)
            && !is_of_replay;
    let Some(error) = run.first_error.as_ref().filter(|_| is_of_design) else {
        return Ok(TrialEnding::Broken(message));
    };
    Ok(TrialEnding::Failed(TargetFailure {
        checker: Checker::Log,
        bucket: classification.bucket.clone(),
        fingerprint: classification.fingerprint.clone(),
        message,
        source: error.source.clone(),
        scope: run.cause().1.to_owned(),
        stamp: error.stamp.map(|stamp| run.time_unit.map_or(stamp, |unit| Stamp::Absolute(stamp.resolve(unit)))),
    }))
}

/// The waveform of a trial on the good build, as a recording to check other trials against.
pub struct GoodOutputs {
    plan: Plan,
    ports: RecordedPorts,
}

impl GoodOutputs {
    /// `played` is the plan that produced `wave` from `recording`.
    pub fn read(
        played: &Plan,
        recording: &RecordedPorts,
        wave: &Path,
        progress: &Progress,
    ) -> Result<GoodOutputs, ReplayError> {
        let (mut plan, mut wave) = (played.clone(), Wave::open(wave, progress)?);
        let signals = check::find(&plan.ports, &wave, None)?;
        let mut ports = RecordedPorts::copy(&plan.ports, &signals, &mut wave, progress)?;
        ports.source.leaves_unknowns_open = true;
        plan.chain.clear();
        for ((port, signal), timing) in plan.ports.iter_mut().zip(signals).zip(played.timings(recording)) {
            port.timing = Some(timing);
            port.first_edge = Some(port.starts_with_edge(recording));
            port.recorded = signal.map(|signal| wave.name(signal));
            port.hold.take_if(|_| signal.is_some());
            port.patches.clear();
        }
        Ok(GoodOutputs { plan, ports })
    }

    pub fn script(&self, progress: &Progress) -> Result<Script<'_>, ReplayError> {
        Script::new(&self.plan, &self.ports, progress)
    }

    pub fn difference(&self, wave: &Path, progress: &Progress) -> Result<Option<TargetFailure>, ReplayError> {
        let verdict = check(&self.script(progress)?, &mut Wave::open(wave, progress)?, None, progress)?;
        let first = verdict.departures.into_iter().find(|each| each.direction != Direction::Input);
        Ok(first.map(|first| of_output(&first.port, &first.got.to_string(), &first.expected.to_string(), first.time)))
    }
}

/// The fingerprint has the output and how its value is wrong, so that one bug is not traded for another.
fn of_output(port: &str, got: &str, expected: &str, time: Time) -> TargetFailure {
    let text = &format!("is {got}, expected {expected}");
    let shape = Fingerprint::of(&Symptom { text, ..Symptom::default() }).shape;
    let shape = shape.map(|shape| shape.to_string()).unwrap_or_default();
    let unknown: String = got.chars().map(|digit| if "xz".contains(digit) { digit } else { '.' }).collect();
    let fingerprint = format!("output|{port}|{shape}|{unknown}");
    TargetFailure {
        checker: Checker::Outputs,
        bucket: crate::run::id_of(&fingerprint),
        fingerprint,
        message: format!("{port} is {got}, and {expected} on the good build"),
        source: None,
        scope: String::new(),
        stamp: Some(Stamp::Absolute(time)),
    }
}
