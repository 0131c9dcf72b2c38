//! An explanation as JSON.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::words::{Entry, Topic, entries, time_text};
use crate::metrics::Diagnosis;
use crate::report::triage::json::{BucketJson, RunJson};
use crate::report::{Ns, suspects, write_json};
use crate::session::Reruns;
use crate::session::explain::{Explanation, Finding, Relevance};

const SUSPECTS: usize = 12;

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    running: bool,
    shortfall: Option<&'a str>,
    bucket_details: Option<BucketJson<'a>>,
    story: Vec<Step<'a>>,
    diagnosis: Option<Diagnosis>,
    timescale: Option<String>,
    suspects: Value,
    drifts: Value,
    ruled_out: &'a [String],
    inconclusive: &'a [String],
    missing: Vec<Value>,
    notes: Vec<&'a String>,
    rerun: Option<String>,
    rerun_with_waves: Option<&'a Reruns>,
}

#[derive(Serialize)]
struct Step<'a> {
    kind: &'static str,
    ts: Option<Ns>,
    time: Option<String>,
    text: &'a str,
    details: Vec<&'a str>,
    #[serde(flatten)]
    own: Value,
}

pub fn write(out: &mut impl Write, told: &Explanation) -> io::Result<()> {
    let entries = entries(told);
    let story = entries.iter().filter_map(|entry| {
        let Entry { topic: Topic::Event(nth), texts, .. } = entry else { return None };
        let (event, mut texts) = (&told.events[*nth], texts.iter().map(|text| &*text.1));
        let (kind, own) = fields(told, &event.finding)?;
        let (ts, time) = (event.when.filter(|when| !when.is_bare), event.when.map(|when| time_text(Some(when))));
        Some(Step { kind, ts: ts.map(|when| Ns(when.time)), time, text: texts.next()?, details: texts.collect(), own })
    });
    let pair = told.causes.as_ref().and_then(|causes| Some((causes, causes.pair()?)));
    let mut ranked = pair.map_or_else(
        || json!({"suspects": [], "drifts": []}),
        |(causes, pair)| suspects::json(pair, &causes.ranking, causes.accused().len().min(SUSPECTS)),
    );
    let report = Report {
        run: if told.is_running() { RunJson::of(&told.run).without_bucket() } else { RunJson::of(&told.run) },
        running: told.is_running(),
        shortfall: told.run.shortfall.as_deref(),
        bucket_details: told.bucket().map(|bucket| BucketJson::of(bucket, &told.triage)),
        story: story.collect(),
        diagnosis: told.curves.as_ref().map(|curves| curves.diagnosis),
        timescale: pair.and_then(|(_, pair)| pair.timescale()).map(|timescale| timescale.to_string()),
        suspects: ranked["suspects"].take(),
        drifts: ranked["drifts"].take(),
        ruled_out: &told.ruled_out,
        inconclusive: &told.inconclusive,
        missing: told.missing.iter().map(|(what, advice)| json!({"what": what, "advice": advice})).collect(),
        notes: told.caveats.iter().chain(&told.assumed).collect(),
        rerun: told.rerun(),
        rerun_with_waves: told.rerun().map(|_| &told.reruns),
    };
    write_json(out, &report)
}

/// A finding's kind, and the fields that only that kind has.
fn fields(told: &Explanation, finding: &Finding) -> Option<(&'static str, Value)> {
    let suspect = || told.causes.as_ref()?.accused().first();
    Some(match finding {
        Finding::Suspect => ("suspect", json!({"signal": suspect()?.signal})),
        Finding::Onset => ("onset", json!({"signal": suspect()?.signal})),
        Finding::Step(nth) => ("chain", json!({"signal": suspect()?.chain[*nth].signal})),
        Finding::Drift => ("drift", json!({})),
        Finding::Wrong(wrong) => {
            let side = |side: &Option<crate::txn::Side>, file: &std::path::Path| {
                side.as_ref().map(|side| json!({"file": file.to_string_lossy(), "line": side.line, "text": side.text}))
            };
            let (good, bad) = (side(&wrong.row.good, &wrong.files[0]), side(&wrong.row.bad, &wrong.files[1]));
            ("wrong-transaction", json!({"stream": wrong.row.stream, "good": good, "bad": bad}))
        }
        Finding::Stuck(stuck) => {
            ("stuck-handshake", json!({"valid": stuck.valid, "ready": stuck.ready, "cycles": stuck.cycles}))
        }
        Finding::Bend => ("metric", json!({"name": told.curves.as_ref()?.series.first()?.name})),
        Finding::Stop => ("completions-stop", json!({"stuck_queue": told.curves.as_ref()?.stuck_queue})),
        Finding::Stall(stall) => (
            "stalled",
            json!({"txn": stall.oldest.id, "last_comp": *stall.oldest.last.stage.comp, "count": stall.count}),
        ),
        Finding::Message(why, quote) => {
            let why = match why {
                Relevance::Warning => "warning",
                Relevance::SameTransaction(_) => "same-transaction",
                Relevance::SameValue(_) => "same-value",
                Relevance::Last => "last",
                Relevance::LaterError(_) => "later-error",
            };
            ("message", json!({"why": why, "file": quote.file.to_string_lossy(), "line": quote.row.line}))
        }
        Finding::Failure => ("first-error", json!({})),
    })
}
