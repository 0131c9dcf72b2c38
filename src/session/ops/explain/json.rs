//! Serialises an explanation, with what it borrows from its triage and its ranking.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::lines::MOST_STATEMENTS;
use super::words::{ExplanationEntry, Topic, entries};
use super::{Event, Explanation, Finding, MissingEvidence};
use crate::cause::lines::{FaultyLine, LineConclusion, PathHop};
use crate::cause::{DriverSource, PropagationStep, Suspect, SuspectStanding};
use crate::compare::{Drift, MatchId};
use crate::metrics::Diagnosis;
use crate::session::json::Ns;
use crate::session::{BucketReport, Reruns, RunReport};
use crate::wave::Value;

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
    /// What the search for the faulty line concluded. It is `not-searched` without RTL or a waveform.
    conclusion: LineConclusion,
    /// The same as a sentence.
    answer: Option<&'a str>,
    /// Only those that may be the cause, up to 12. Without a reference run they are what the `statements` assign.
    suspects: Cow<'a, [Suspect]>,
    /// The lines of RTL that may be at fault, the likeliest first, up to 12.
    statements: Vec<FaultyLine>,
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
        let (lines, search) = (explanation.lines.as_ref(), explanation.lines.as_ref().map(|lines| &*lines.search));
        let timescale =
            causes.as_ref().and_then(|causes| causes.pair()?.timescale()).or(lines.and_then(|lines| lines.timescale));
        let statements = lines.map(|lines| lines.search.statements_in(lines.timescale, timescale, MOST_STATEMENTS));
        let statements = statements.unwrap_or_default();
        let running = explanation.is_running();
        ExplanationReport {
            run: if running { RunReport::of(run).without_bucket() } else { RunReport::of(run) },
            running,
            shortfall: run.shortfall.as_deref(),
            bucket_details: explanation.bucket().map(|bucket| BucketReport::of(bucket, triage)),
            story: entries(explanation).into_iter().filter_map(event).collect(),
            diagnosis: explanation.curves.as_ref().map(|curves| curves.diagnosis),
            timescale: timescale.map(|timescale| timescale.to_string()),
            conclusion: search.map(|search| search.conclusion).unwrap_or_default(),
            answer: search.map(|search| search.answer.as_str()).filter(|answer| !answer.is_empty()),
            suspects: if causes.is_some() {
                suspects[..suspects.len().min(MOST_SUSPECTS)].into()
            } else {
                suspects_of(&statements).into()
            },
            statements,
            symptoms: search.map_or(&[], |search| &search.symptoms),
            drifts: causes.as_ref().map_or(&[], |causes| &causes.ranking.drifts.0),
            ruled_out: &explanation.ruled_out,
            inconclusive: &explanation.inconclusive,
            missing: &explanation.missing,
            notes: explanation
                .caveats
                .iter()
                .chain(&explanation.assumed)
                .chain(search.into_iter().flat_map(|search| &search.notes))
                .collect(),
            rerun: explanation.rerun(),
            rerun_with_waves: explanation.rerun().map(|_| &explanation.reruns),
        }
    }
}

/// The signal at which each statement's path starts. There is no good value, and no match in a pair.
fn suspects_of(statements: &[FaultyLine]) -> Vec<Suspect> {
    let source = |hop: &PathHop| {
        Some(DriverSource {
            file: hop.source.file.clone(),
            line: hop.source.line,
            ran_at: Some(hop.time),
            drivers: Vec::new(),
        })
    };
    let step = |hop: &PathHop| PropagationStep {
        id: MatchId(0),
        signal: hop.held.signal.clone(),
        time: hop.time,
        good: Value::NotRecorded,
        bad: hop.held.value.clone(),
        note: String::new(),
        source: source(hop),
    };
    let mut suspects = Vec::<Suspect>::new();
    for (line, first) in statements.iter().filter_map(|line| Some((line, line.path.first()?))) {
        let PropagationStep { id, signal, time, good, bad, source, .. } = step(first);
        if suspects.iter().all(|known| known.signal != signal) {
            suspects.push(Suspect {
                id,
                signal,
                aliases: Vec::new(),
                rank: suspects.len() + 1,
                standing: if bad.has_x() { SuspectStanding::Unknown } else { SuspectStanding::Open },
                time,
                good,
                bad,
                why: line.why.clone(),
                module: line.scope.clone(),
                source,
                chain: line.path.iter().map(step).collect(),
            });
        }
    }
    suspects
}
