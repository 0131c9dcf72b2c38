//! Summarises a failing run: what its evidence shows, in order of time, and what evidence is missing.
//!
//! `messages` picks the log lines that matter, `flow` looks at curves and transactions, `signals` at waveforms, and `lines`
//! at the RTL. `words` puts the result into sentences. If one kind of evidence cannot be read, the others are still used.

mod finding;
mod flow;
mod json;
pub mod lines;
mod messages;
mod signals;
pub mod words;

use std::fmt;
use std::sync::Arc;

pub use finding::{Finding, QuotedLine, Relevance, SignalRole};
pub(crate) use json::ExplanationReport;
pub use lines::LineEvidence;
pub use signals::WaveEvidence;

use crate::base::time::{Stamp, Time};
use crate::cause::Suspect;
use crate::cause::lines::SearchEffort;
use crate::fingerprint::FailureKind;
use crate::io::{Concern, Progress, Warning};
use crate::metrics::Metrics;
use crate::run::{Run, Verdict};
use crate::session::{Reruns, RunPair, Session, SessionError};
use crate::triage::{Bucket, Triage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventTime {
    /// It is a number of no known unit, held as nanoseconds, and cannot be compared with times that have one.
    pub is_bare: bool,
    pub time: Time,
}

impl EventTime {
    fn at(time: Time) -> EventTime {
        EventTime { is_bare: false, time }
    }

    /// False where the two cannot be compared.
    fn is_after(self, other: Option<EventTime>) -> bool {
        other.is_some_and(|other| other.is_bare == self.is_bare && self.time > other.time)
    }
}

impl fmt::Display for EventTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.time.text(self.is_bare))
    }
}

pub struct Event {
    pub when: Option<EventTime>,
    pub finding: Finding,
}

/// A kind of evidence that a run can lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EvidenceKind {
    /// A file that is there could not be read, or not all of it.
    Readable,
    TimeUnit,
    GoodRun,
    Waveform,
    Rtl,
    Metrics,
    Transactions,
}

#[derive(PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct MissingEvidence {
    pub what: EvidenceKind,
    /// How to get it.
    pub advice: String,
}

#[derive(Default)]
pub struct Explanation {
    /// The regression that the run is in.
    pub triage: Arc<Triage>,
    pub run: Run,
    pub events: Vec<Event>,
    pub curves: Option<Arc<Metrics>>,
    pub causes: Option<WaveEvidence>,
    /// The search for the faulty line, if there is RTL and a waveform.
    pub lines: Option<LineEvidence>,
    /// What was compared with the good run and is the same.
    pub ruled_out: Vec<String>,
    /// Where a cause was looked for and not found, which does not prove that there is none.
    pub inconclusive: Vec<String>,
    /// The missing evidence with advice on getting it, the most important first.
    pub missing: Vec<MissingEvidence>,
    /// Why what is shown may mislead.
    pub caveats: Vec<String>,
    /// What dvlens inferred because the user did not give it, such as the unit of bare times.
    pub assumed: Vec<String>,
    /// How to get a pair of waveforms.
    pub reruns: Reruns,
    /// The problems with the run's own files that it reports.
    reported: Vec<Concern>,
}

/// A sort key that puts the run with the most evidence first.
pub fn missing_evidence(run: &Run) -> impl Ord + use<> {
    let reference_lacks_waves = run.reference_run.as_ref().is_none_or(|reference_run| reference_run.waves.is_empty());
    (run.waves.is_empty(), reference_lacks_waves, run.reference_run.is_none(), run.sidecars.is_empty())
}

/// Among the bucket's runs with the most evidence, returns the one that fails soonest.
pub fn clearest_run<'a>(triage: &'a Triage, bucket: &'a Bucket) -> Option<&'a Run> {
    triage.members(bucket).min_by_key(|run| missing_evidence(run))
}

/// The run to look at first: the clearest of the largest bucket, or else a job that has failed and is still running.
pub fn main_failure(triage: &Triage) -> Option<&Run> {
    match triage.buckets.first() {
        Some(bucket) => clearest_run(triage, bucket),
        None => triage.running.iter().find(|job| job.verdict == Verdict::Fail),
    }
}

impl Session {
    /// The quick explanation, which tries no edits.
    pub fn explain(&self, progress: &Progress) -> Result<Explanation, SessionError> {
        self.explain_with(SearchEffort::SliceOnly, progress)
    }

    /// This waits for the thread pool, so it must not be called from inside it.
    pub fn explain_with(&self, effort: SearchEffort, progress: &Progress) -> Result<Explanation, SessionError> {
        let mut found = match self.wave_files().filter(|_| self.run().is_none()) {
            // The user says what is wrong in a waveform that has no log.
            Some(files) if !self.request.waves.ranking.lines.expected.is_empty() => {
                let (path, waves) = (files.bad().clone(), vec![files.bad().clone()]);
                Explanation {
                    run: Run { path, waves, verdict: Verdict::Fail, ..Run::default() },
                    ..Explanation::default()
                }
            }
            _ => self.explain_run(progress)?,
        };
        self.explain_lines(&mut found, effort, progress)?;
        found.missing.sort_by_key(|missing| missing.what);
        Ok(found)
    }

    fn explain_run(&self, progress: &Progress) -> Result<Explanation, SessionError> {
        let (run, triage) = (self.required_run()?, &self.triage);
        let reruns = Reruns::of(run, triage);
        let mut found = Explanation { triage: triage.clone(), run: run.clone(), reruns, ..Explanation::default() };
        if never_simulated(run) {
            found.add(own_time(run), Finding::Failure {});
        } else if run.verdict != Verdict::Pass {
            let mut in_waves = Explanation::default();
            std::thread::scope(|threads| {
                threads.spawn(|| in_waves.causes = signals::look(self, run, &mut in_waves, progress));
                let failure = messages::look(self, run, &mut found, progress);
                found.curves = flow::look_at_curves(self, run, failure, &mut found, progress);
                flow::look_for_stalls(self, failure, &mut found, progress);
                match self.pair() {
                    Some(pair) => flow::look_for_wrong(self, pair, failure, &mut found, progress),
                    None => found.note_missing(EvidenceKind::GoodRun, how_to_get_a_reference(run, triage)),
                }
            });
            found.caveats.extend(self.pair().into_iter().flat_map(RunPair::warnings).chain(in_waves.caveats));
            found.events.splice(0..0, in_waves.events);
            found.ruled_out.splice(0..0, in_waves.ruled_out);
            found.inconclusive.splice(0..0, in_waves.inconclusive);
            found.missing.extend(in_waves.missing);
            found.assumed.extend(in_waves.assumed);
            found.causes = in_waves.causes;
            // The lines that merely come before an error are of use only while there is nothing better.
            if run.first_error.is_some() && found.suspect().is_some() {
                found.events.retain(|event| !matches!(event.finding, Finding::Message { why: Relevance::Last, .. }));
            }
        }
        progress.check()?;
        // The log's lines are in order already. They go after other events that have the same time.
        let is_logged = |event: &Event| matches!(event.finding, Finding::Message { .. } | Finding::Failure {});
        // A line has no time if it comes before all that have one. If no line has a time, the log goes last.
        let log_has_times = found.events.iter().any(|event| is_logged(event) && event.when.is_some());
        found.events.sort_by_key(|event| (event.when.is_none() && !log_has_times, event.when, is_logged(event)));
        Ok(found)
    }
}

impl Explanation {
    fn add(&mut self, when: impl Into<Option<EventTime>>, finding: Finding) {
        self.events.push(Event { when: when.into(), finding });
    }

    fn note_missing(&mut self, what: EvidenceKind, advice: impl Into<String>) {
        let entry = MissingEvidence { what, advice: advice.into() };
        if !self.missing.contains(&entry) {
            self.missing.push(entry);
        }
    }

    pub fn is_missing(&self, what: EvidenceKind) -> bool {
        self.missing.iter().any(|missing| missing.what == what)
    }

    fn readable<T>(&mut self, read: Result<T, impl ToString>) -> Option<T> {
        read.map_err(|problem| self.note_missing(EvidenceKind::Readable, problem.to_string())).ok()
    }

    /// The likeliest cause in the waveforms.
    pub fn suspect(&self) -> Option<&Suspect> {
        self.causes.as_ref()?.accused().first()
    }

    /// Whether it already reports what `warning` is about.
    pub fn covers(&self, warning: &Warning) -> bool {
        warning.concern != Concern::Other && self.reported.contains(&warning.concern)
    }

    /// `None` for a run that passed or is still running.
    pub fn bucket(&self) -> Option<&Bucket> {
        let id = self.run.bucket().filter(|_| !self.is_running())?;
        self.triage.buckets.iter().find(|bucket| bucket.id == id)
    }

    pub fn is_running(&self) -> bool {
        self.triage.running.iter().any(|job| job.path == self.run.path && job.test == self.run.test)
    }

    /// The user's own rerun command, or else a guess at one that dumps a waveform.
    pub fn rerun(&self) -> Option<String> {
        self.triage.rerun_command(&self.run).or_else(|| self.was_simulated().then(|| self.reruns.bad.clone()))
    }

    /// Whether a simulation ran, and its log does not show a pass.
    fn was_simulated(&self) -> bool {
        self.run.verdict != Verdict::Pass && !never_simulated(&self.run) && self.run.main_file().is_some()
    }

    fn may_hang(&self) -> bool {
        may_hang(&self.run)
    }

    /// The faulty lines, if there is an answer to lead with.
    pub fn answered(&self) -> Option<&LineEvidence> {
        self.lines.as_ref().filter(|lines| lines.has_answer())
    }

    pub fn time_of(&self, topic: words::Topic) -> Option<EventTime> {
        match (topic, &self.lines) {
            (words::Topic::Event(nth), _) => self.events[nth].when,
            (words::Topic::Hop(nth), Some(lines)) => Some(lines.when(lines.path()[nth].time)),
            _ => None,
        }
    }
}

fn kind_of(run: &Run) -> Option<FailureKind> {
    run.classification.as_ref().map(|classification| classification.evidence.kind)
}

fn may_hang(run: &Run) -> bool {
    matches!(
        kind_of(run),
        Some(FailureKind::Hang | FailureKind::Killed | FailureKind::Terminated | FailureKind::Incomplete)
    )
}

fn never_simulated(run: &Run) -> bool {
    matches!(kind_of(run), Some(FailureKind::Compile | FailureKind::Licence | FailureKind::Host))
}

/// When the run failed, according to the first error's own timestamp.
fn own_time(run: &Run) -> Option<EventTime> {
    let is_bare = matches!(run.first_error.as_ref()?.stamp?, Stamp::Bare(_)) && run.time_unit.is_none();
    Some(EventTime { is_bare, time: run.failure_time()? })
}

fn how_to_get_a_reference(run: &Run, triage: &Triage) -> &'static str {
    match (&triage.baseline, run.passed_in_baseline) {
        (None, _) => "a good run to compare with: name an earlier regression with --baseline",
        (_, Some(false)) => "a good run: this seed fails in the baseline too, so name an older one",
        _ => "a good run: the baseline has none of this seed, so run it on that build",
    }
}
