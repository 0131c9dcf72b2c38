//! A triage as JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::{members, rerun, seeds};
use crate::fingerprint::{self, Kind};
use crate::log::Severity;
use crate::report::write_json;
use crate::run::{FirstError, LeftOut, Reason, Run, Verdict};
use crate::triage::{Bucket, Effect, History, Proposal, Relapse, Status, Triage};

/// How many runs are turned into text in parallel before any is written.
const RUNS_AT_ONCE: usize = 2048;
const RUNS_A_PIECE: usize = 128;
const USUAL_RUN_BYTES: usize = 768;

pub fn write(out: &mut impl Write, triage: &Triage) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        /// They are nearly all of the text, and are written into this list afterwards.
        runs: [(); 0],
        buckets: Vec<BucketJson<'a>>,
        fixed: Vec<BucketJson<'a>>,
        not_rerun: Vec<BucketJson<'a>>,
        dormant: Vec<BucketJson<'a>>,
        running: Vec<RunJson<'a>>,
        left_out: Vec<LeftOutJson<'a>>,
        proposals: Vec<ProposalJson>,
        history: Option<HistoryJson<'a>>,
        warnings: &'a [String],
        rule_warnings: &'a [String],
        rules_version: Option<u64>,
        fingerprint_version: u32,
    }
    let [buckets, fixed, not_rerun, dormant] = [&triage.buckets, &triage.fixed, &triage.not_rerun, &triage.dormant]
        .map(|buckets| buckets.iter().map(|bucket| BucketJson::of(bucket, triage)).collect());
    let report = Report {
        runs: [],
        buckets,
        fixed,
        not_rerun,
        dormant,
        running: triage.running.iter().map(|run| RunJson::of(run).without_bucket()).collect(),
        left_out: triage.left_out.iter().map(LeftOutJson::of).collect(),
        proposals: triage.proposals().into_iter().map(ProposalJson::of).collect(),
        history: triage.history.as_ref().map(HistoryJson::of),
        warnings: &triage.warnings,
        rule_warnings: &triage.rule_warnings,
        rules_version: triage.rules.version,
        fingerprint_version: fingerprint::VERSION,
    };
    let mut text = Vec::new();
    write_json(&mut text, &report)?;
    let (head, tail) = text.split_at(text.iter().position(|&byte| byte == b']').unwrap_or_default());
    out.write_all(head)?;
    write_runs(out, &triage.runs)?;
    out.write_all(tail)
}

pub fn write_bucket(out: &mut impl Write, triage: &Triage, bucket: &Bucket) -> io::Result<()> {
    #[derive(Serialize)]
    struct Member<'a> {
        #[serde(flatten)]
        run: RunJson<'a>,
        raw: &'a str,
        rerun: Option<String>,
    }
    #[derive(Serialize)]
    struct Report<'a> {
        #[serde(flatten)]
        bucket: BucketJson<'a>,
        proposals: Vec<ProposalJson>,
        runs: Vec<Member<'a>>,
    }
    let member = |run| Member { run: RunJson::of(run), raw: &run.clues().raw, rerun: triage.rerun_command(run) };
    let own = triage.proposals().into_iter().filter(|proposal| proposal.buckets.contains(&bucket.id));
    let (proposals, runs) = (own.map(ProposalJson::of).collect(), members(triage, bucket).map(member).collect());
    write_json(out, &Report { bucket: BucketJson::of(bucket, triage), proposals, runs })
}

/// The items of a list. Each piece is turned into text on a thread of its own.
fn write_runs(out: &mut impl Write, runs: &[Run]) -> io::Result<()> {
    let piece = |runs: &[Run]| {
        let mut text = Vec::with_capacity(runs.len() * USUAL_RUN_BYTES);
        for run in runs {
            text.push(b',');
            serde_json::to_writer(&mut text, &RunJson::of(run))?;
        }
        Ok(text)
    };
    let mut first_comma = 1;
    for runs in runs.chunks(RUNS_AT_ONCE) {
        for text in runs.par_chunks(RUNS_A_PIECE).map(piece).collect::<io::Result<Vec<_>>>()? {
            out.write_all(&text[std::mem::take(&mut first_comma)..])?;
        }
    }
    Ok(())
}

/// JSON cannot hold a name that is not UTF-8, and one such name must not lose the report.
fn lossy(path: &Path) -> Cow<'_, str> {
    path.to_str().map_or_else(|| path.to_string_lossy(), Cow::Borrowed)
}

fn all_lossy<S: Serializer>(paths: &[PathBuf], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(paths.iter().map(|path| lossy(path)))
}

#[derive(Serialize)]
pub(crate) struct RunJson<'a> {
    path: Cow<'a, str>,
    verdict: Verdict,
    test: Option<&'a str>,
    seed: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bench: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    possibly_running: bool,
    label: Option<&'a str>,
    bucket: Option<&'a str>,
    first_error: Option<ErrorJson<'a>>,
    good_run: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    waived: &'a BTreeMap<String, u64>,
    #[serde(serialize_with = "all_lossy")]
    logs: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy")]
    sidecars: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy")]
    waves: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy", skip_serializing_if = "<[_]>::is_empty")]
    results: &'a [PathBuf],
}

impl<'a> RunJson<'a> {
    /// A job that is still running is in none yet.
    pub fn without_bucket(self) -> RunJson<'a> {
        RunJson { bucket: None, ..self }
    }

    pub fn of(run: &Run) -> RunJson<'_> {
        RunJson {
            path: lossy(&run.path),
            verdict: run.verdict,
            waived: &run.waived,
            test: run.test.as_deref(),
            seed: run.seed.as_deref(),
            label: run.place.as_ref().map(|place| place.label.as_str()),
            bucket: run.bucket(),
            first_error: run.first_error.as_deref().map(ErrorJson::of),
            good_run: run.twin.as_ref().map(|twin| lossy(&twin.path)),
            logs: &run.logs,
            sidecars: &run.sidecars,
            waves: &run.waves,
            results: &run.results,
            bench: run.setup().bench.as_deref(),
            possibly_running: run.may_be_running,
        }
    }
}

#[derive(Serialize)]
struct ErrorJson<'a> {
    file: Cow<'a, str>,
    line: u64,
    sev: Option<Severity>,
    id: Option<&'a str>,
    comp: Option<&'a str>,
    msg: &'a str,
    time: Option<&'a str>,
}

impl ErrorJson<'_> {
    fn of(error: &FirstError) -> ErrorJson<'_> {
        let FirstError { file, line, sev, id, comp, msg, time, .. } = error;
        ErrorJson {
            file: lossy(file),
            line: *line,
            sev: *sev,
            id: id.as_deref(),
            comp: comp.as_deref(),
            msg,
            time: time.as_deref(),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct BucketJson<'a> {
    id: &'a str,
    title: &'a str,
    fingerprint: &'a str,
    kind: Kind,
    infrastructure: bool,
    hits: usize,
    share: f64,
    cumulative_share: f64,
    status: Option<Status>,
    seeds: Vec<&'a str>,
    rerun: Option<String>,
    owner: Option<&'a str>,
    merged: &'a [String],
    why: Vec<String>,
    one_hit: bool,
    needs_rerun: bool,
    first_seen: Option<&'a str>,
    last_seen: Option<&'a str>,
    trend: Option<&'a [usize]>,
    fixed_on: Option<&'a str>,
    relapse: Option<Relapse>,
    unproven: Option<&'a str>,
}

impl<'a> BucketJson<'a> {
    pub fn of(bucket: &'a Bucket, triage: &'a Triage) -> BucketJson<'a> {
        let past = bucket.past.as_ref();
        BucketJson {
            id: &bucket.id,
            title: &bucket.title,
            fingerprint: &bucket.fingerprint,
            kind: bucket.kind,
            infrastructure: bucket.kind.is_infrastructure(),
            hits: bucket.runs.len(),
            share: bucket.share,
            cumulative_share: bucket.cumulative_share,
            status: bucket.status,
            seeds: seeds(triage, bucket),
            rerun: rerun(triage, bucket),
            owner: bucket.owner.as_deref(),
            merged: &bucket.merged,
            why: triage.why(bucket),
            one_hit: bucket.is_one_hit(),
            needs_rerun: bucket.needs_rerun(),
            first_seen: past.map(|past| &*past.first_seen),
            last_seen: past.map(|past| &*past.last_seen),
            trend: past.map(|past| &*past.hits),
            fixed_on: past.and_then(|past| past.fixed_on.as_deref()),
            relapse: past.and_then(|past| past.relapse),
            unproven: bucket.unproven.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct LeftOutJson<'a> {
    path: Cow<'a, str>,
    reason: Reason,
    why: &'static str,
    test: Option<&'a str>,
    error_line: Option<u64>,
    error: Option<&'a str>,
}

impl LeftOutJson<'_> {
    fn of(LeftOut { path, reason, test, error }: &LeftOut) -> LeftOutJson<'_> {
        let (error_line, error) = error.as_ref().map(|(line, text)| (*line, text.as_str())).unzip();
        LeftOutJson {
            path: lossy(path),
            reason: *reason,
            why: reason.sentence(),
            test: test.as_deref(),
            error_line,
            error,
        }
    }
}

#[derive(Serialize)]
struct ProposalJson {
    effect: Effect,
    buckets: Vec<String>,
    why: String,
}

impl ProposalJson {
    fn of(Proposal { effect, buckets, why, .. }: Proposal) -> ProposalJson {
        ProposalJson { effect, buckets, why }
    }
}

#[derive(Serialize)]
struct HistoryJson<'a> {
    tonight: &'a str,
    nights: Vec<NightJson<'a>>,
}

#[derive(Serialize)]
struct NightJson<'a> {
    name: &'a str,
    date: &'a str,
    runs: usize,
    failures: usize,
    rules_version: Option<u64>,
}

impl HistoryJson<'_> {
    fn of(history: &History) -> HistoryJson<'_> {
        let nights = history.nights.iter().map(|night| NightJson {
            name: &night.name,
            date: &night.date,
            runs: night.runs,
            failures: night.failures,
            rules_version: night.rules_version,
        });
        HistoryJson { tonight: &history.tonight, nights: nights.collect() }
    }
}
