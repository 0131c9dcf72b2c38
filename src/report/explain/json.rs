//! An explanation as JSON.

use std::borrow::Cow;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::words::{ExplanationEntry, Topic, entries};
use crate::cause::Suspect;
use crate::compare::Drift;
use crate::metrics::Diagnosis;
use crate::report::triage::json::{BucketReport, RunReport};
use crate::session::Reruns;
use crate::session::explain::{EvidenceKind, Explanation, Finding, Relevance};
use crate::session::json::Ns;
use crate::txn::DiffSide;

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
    drifts: &'a [Drift],
    /// What was compared with the good run and is the same.
    ruled_out: &'a [String],
    /// Where a cause was looked for and none was found.
    inconclusive: &'a [String],
    missing: Vec<MissingEvidence<'a>>,
    notes: Vec<&'a String>,
    /// The command that repeats the run.
    rerun: Option<String>,
    rerun_with_waves: Option<&'a Reruns>,
}

#[derive(Serialize, JsonSchema)]
struct MissingEvidence<'a> {
    what: EvidenceKind,
    /// How to get it.
    advice: &'a str,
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
    fields: EventFields<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum EventFields<'a> {
    /// For `suspect`, `onset` and `chain`.
    Signal {
        signal: &'a str,
    },
    /// For `wrong-transaction`.
    Wrong {
        stream: &'a str,
        good: Option<QuotedLine<'a>>,
        bad: Option<QuotedLine<'a>>,
    },
    /// For `stuck-handshake`.
    Stuck {
        valid: &'a str,
        ready: &'a str,
        cycles: u64,
    },
    /// For `metric`.
    Metric {
        name: &'a str,
    },
    /// For `completions-stop`.
    Stop {
        stuck_queue: Option<&'a str>,
    },
    /// For `stalled`: the oldest transaction that never ends, and how many there are.
    Stall {
        txn: &'a str,
        last_comp: &'a str,
        count: usize,
    },
    /// For `message`.
    Message {
        #[schemars(extend("enum" = ["warning", "same-transaction", "same-value", "last", "later-error"]))]
        why: &'static str,
        file: Cow<'a, str>,
        line: u64,
    },
    None {},
}

#[derive(Serialize, JsonSchema)]
struct QuotedLine<'a> {
    file: Cow<'a, str>,
    line: u64,
    text: &'a str,
}

impl<'a> ExplanationReport<'a> {
    pub fn of(explanation: &'a Explanation) -> ExplanationReport<'a> {
        let Explanation { run, causes, triage, .. } = explanation;
        let event = |ExplanationEntry { topic, texts, .. }| {
            let Topic::Event(nth) = topic else { return None };
            let (event, mut texts) = (&explanation.events[nth], texts.into_iter().map(|(_, text)| text));
            let (kind, fields) = kind_and_fields(explanation, &event.finding)?;
            let ts = event.when.filter(|when| !when.is_bare).map(|when| Ns(when.time));
            let time = event.when.map(|when| when.to_string());
            Some(ExplanationEvent { kind, ts, time, text: texts.next()?, details: texts.collect(), fields })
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
            drifts: causes.as_ref().map_or(&[], |causes| &causes.ranking.drifts.0),
            ruled_out: &explanation.ruled_out,
            inconclusive: &explanation.inconclusive,
            missing: explanation.missing.iter().map(|(what, advice)| MissingEvidence { what: *what, advice }).collect(),
            notes: explanation.caveats.iter().chain(&explanation.assumed).collect(),
            rerun: explanation.rerun(),
            rerun_with_waves: explanation.rerun().map(|_| &explanation.reruns),
        }
    }
}

fn kind_and_fields<'a>(explanation: &'a Explanation, finding: &'a Finding) -> Option<(&'static str, EventFields<'a>)> {
    let (suspect, curves) = (|| explanation.causes.as_ref()?.accused().first(), explanation.curves.as_ref());
    let quote = |side: &'a Option<DiffSide>, file: &'a Path| {
        side.as_ref().map(|side| QuotedLine { file: file.to_string_lossy(), line: side.line, text: &side.text })
    };
    Some(match finding {
        Finding::Suspect => ("suspect", EventFields::Signal { signal: &suspect()?.signal }),
        Finding::Onset => ("onset", EventFields::Signal { signal: &suspect()?.signal }),
        Finding::Step(nth) => ("chain", EventFields::Signal { signal: &suspect()?.chain[*nth].signal }),
        Finding::Drift => ("drift", EventFields::None {}),
        Finding::Wrong(wrong) => {
            let (good, bad) = (quote(&wrong.row.good, &wrong.files[0]), quote(&wrong.row.bad, &wrong.files[1]));
            ("wrong-transaction", EventFields::Wrong { stream: &wrong.row.stream, good, bad })
        }
        Finding::Stuck(stuck) => {
            ("stuck-handshake", EventFields::Stuck { valid: &stuck.valid, ready: &stuck.ready, cycles: stuck.cycles })
        }
        Finding::ChangePoint => ("metric", EventFields::Metric { name: &curves?.series.first()?.name }),
        Finding::Stop => ("completions-stop", EventFields::Stop { stuck_queue: curves?.stuck_queue.as_deref() }),
        Finding::Stall(stall) => {
            let (txn, last_comp) = (&stall.oldest.id, &stall.oldest.last.stage.comp);
            ("stalled", EventFields::Stall { txn, last_comp, count: stall.count })
        }
        Finding::Message(why, quote) => {
            let why = match why {
                Relevance::Warning => "warning",
                Relevance::SameTransaction(_) => "same-transaction",
                Relevance::SameValue(_) => "same-value",
                Relevance::Last => "last",
                Relevance::LaterError(_) => "later-error",
            };
            ("message", EventFields::Message { why, file: quote.file.to_string_lossy(), line: quote.row.line })
        }
        Finding::Failure => ("first-error", EventFields::None {}),
    })
}
