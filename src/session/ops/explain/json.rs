//! Serialises an explanation, with what it borrows from its triage and its ranking.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::words::{ExplanationEntry, Topic, entries};
use super::{Event, Explanation, Finding, MissingEvidence};
use crate::cause::Suspect;
use crate::compare::Drift;
use crate::metrics::Diagnosis;
use crate::session::json::Ns;
use crate::session::{BucketReport, Reruns, RunReport};

const MOST_SUSPECTS: usize = 12;

#[derive(Serialize, JsonSchema)]
pub struct ExplanationReport<'a> {
    #[serde(flatten)]
    run: RunReport<'a>,
    /// Whether the job is still writing.
    running: bool,
    /// Why a run with no error is incomplete.
    shortfall: Option<&'a str>,
    /// Its `hits` count only the runs that were named.
    bucket_details: Option<BucketReport<'a>>,
    /// What happened, in order of time.
    story: Vec<ExplanationEvent<'a>>,
    /// Null if the run has no curves.
    diagnosis: Option<Diagnosis>,
    timescale: Option<String>,
    /// Only those that may be the cause, up to 12.
    suspects: &'a [Suspect],
    /// The lines of RTL that may be at fault, the likeliest first, up to 12.
    statements: &'a [crate::cause::lines::FaultyLine],
    /// A sentence for each symptom that the search for them started from.
    symptoms: &'a [String],
    drifts: &'a [Drift],
    /// What was compared with the good run and is the same.
    ruled_out: &'a [String],
    /// Where a cause was looked for and none was found.
    inconclusive: &'a [String],
    missing: &'a [MissingEvidence],
    notes: Vec<&'a String>,
    /// The command that repeats the run.
    rerun: Option<String>,
    rerun_with_waves: Option<&'a Reruns>,
}

#[derive(Serialize, JsonSchema)]
struct ExplanationEvent<'a> {
    #[schemars(extend("enum" = [
        "suspect", "onset", "chain", "drift", "wrong-transaction", "stuck-handshake", "metric", "completions-stop",
        "stalled", "message", "first-error",
    ]))]
    kind: &'static str,
    /// Null if the time or its unit is not known.
    ts: Option<Ns>,
    /// As the text report shows it.
    time: Option<String>,
    text: String,
    details: Vec<String>,
    #[serde(flatten)]
    finding: &'a Finding,
}

impl Serialize for Explanation {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        ExplanationReport::of(self).serialize(to)
    }
}

impl<'a> ExplanationReport<'a> {
    fn of(explanation: &'a Explanation) -> ExplanationReport<'a> {
        let Explanation { run, causes, triage, .. } = explanation;
        let event = |ExplanationEntry { topic, texts, .. }| {
            let Topic::Event(nth) = topic else { return None };
            let Event { when, finding } = &explanation.events[nth];
            let mut texts = texts.into_iter().map(|(_, text)| text);
            let ts = when.filter(|when| !when.is_bare).map(|when| Ns(when.time));
            let time = when.map(|when| when.to_string());
            Some(ExplanationEvent {
                kind: finding.kind(),
                ts,
                time,
                text: texts.next()?,
                details: texts.collect(),
                finding,
            })
        };
        let suspects = causes.as_ref().map_or(&[][..], |causes| causes.accused());
        let running = explanation.is_running();
        ExplanationReport {
            run: if running { RunReport::of(run).without_bucket() } else { RunReport::of(run) },
            running,
            shortfall: run.shortfall.as_deref(),
            bucket_details: explanation.bucket().map(|bucket| BucketReport::of(bucket, triage)),
            story: entries(explanation).into_iter().filter_map(event).collect(),
            diagnosis: explanation.curves.as_ref().map(|curves| curves.diagnosis),
            timescale: causes.as_ref().and_then(|causes| Some(causes.pair()?.timescale()?.to_string())),
            suspects: &suspects[..suspects.len().min(MOST_SUSPECTS)],
            statements: explanation
                .lines
                .as_ref()
                .map_or(&[], |lines| &lines.statements[..lines.statements.len().min(MOST_SUSPECTS)]),
            symptoms: explanation.lines.as_ref().map_or(&[], |lines| &lines.symptoms),
            drifts: causes.as_ref().map_or(&[], |causes| &causes.ranking.drifts.0),
            ruled_out: &explanation.ruled_out,
            inconclusive: &explanation.inconclusive,
            missing: &explanation.missing,
            notes: explanation.caveats.iter().chain(&explanation.assumed).collect(),
            rerun: explanation.rerun(),
            rerun_with_waves: explanation.rerun().map(|_| &explanation.reruns),
        }
    }
}
