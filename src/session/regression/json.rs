//! A triage, a bucket and a run as they are serialised.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::fingerprint::{self, FailureKind};
use crate::log::borrowed_text;
use crate::run::{FirstError, LeftOut, LeftOutReason, Run, Verdict};
use crate::session::json::{LazyRows, lossy};
use crate::triage::{Bucket, BucketStatus, History, Proposal, Relapse, Triage};

#[derive(Serialize, JsonSchema)]
pub struct TriageReport<'a> {
    /// In the order of the paths given, and by name under each.
    pub runs: LazyRows<'a, RunReport<'a>>,
    /// Tonight's buckets, the largest first.
    buckets: Vec<BucketReport<'a>>,
    /// Buckets that tonight's runs show to be fixed.
    fixed: Vec<BucketReport<'a>>,
    /// Buckets that were not seen tonight, but are not shown to be fixed.
    not_rerun: Vec<BucketReport<'a>>,
    /// The history's other buckets, the latest first.
    dormant: Vec<BucketReport<'a>>,
    /// Jobs that are still writing, with their verdicts so far.
    running: Vec<RunReport<'a>>,
    left_out: Vec<LeftOutFile<'a>>,
    proposals: Vec<Proposal>,
    history: Option<&'a History>,
    /// What could not be read.
    warnings: Vec<&'a str>,
    /// The entries of the rules file that match nothing.
    rule_warnings: &'a [String],
    rules_version: Option<u64>,
    /// The version of the default fingerprint.
    fingerprint_version: u32,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub struct RunReport<'a> {
    /// Its folder, or its log. Tests that share a log have the same path.
    #[serde(serialize_with = "lossy")]
    path: &'a Path,
    verdict: Verdict,
    test: Option<&'a str>,
    seed: Option<&'a str>,
    /// The top module or the module of tests, if a file names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    bench: Option<&'a str>,
    /// True for an incomplete run whose log was written in the last 15 minutes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    possibly_running: bool,
    /// The first error's id, component and masked text.
    label: Option<&'a str>,
    /// The bucket's id. It is null for a pass, and for a job that is still running.
    bucket: Option<&'a str>,
    /// For an incomplete run, the line that shows it was killed, with the id `KILLED`, or its `UNDECIDED` line.
    first_error: Option<&'a FirstError>,
    /// The path of its reference run in the baseline.
    good_run: Option<Cow<'a, str>>,
    /// How many messages each waiver excused.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    waived: &'a BTreeMap<String, u64>,
    #[serde(serialize_with = "all_lossy")]
    logs: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy")]
    sidecars: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy")]
    waves: &'a [PathBuf],
    /// The result files of a test framework that report it.
    #[serde(serialize_with = "all_lossy", skip_serializing_if = "<[_]>::is_empty")]
    results: &'a [PathBuf],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Bucket")]
pub struct BucketReport<'a> {
    id: &'a str,
    title: &'a str,
    fingerprint: &'a str,
    kind: FailureKind,
    /// True for `licence` and `host`, and for `killed` unless a time limit or a bare signal ended the run.
    infrastructure: bool,
    /// How many runs it has.
    hits: usize,
    /// Its share of the runs that did not pass.
    share: f64,
    /// That share together with those of the buckets before it.
    cumulative_share: f64,
    /// Null if there is no baseline or history.
    status: Option<BucketStatus>,
    /// Up to three, the shortest failure first.
    seeds: Vec<&'a str>,
    /// The command that repeats it.
    rerun: Option<String>,
    owner: Option<&'a str>,
    /// The ids of the buckets that were merged into it.
    merged: &'a [String],
    /// Why its runs are together.
    why: Vec<String>,
    /// Whether only one run has ever hit it.
    one_hit: bool,
    /// Whether it has one hit and is new.
    needs_rerun: bool,
    /// The name of a night in the history, as are `last_seen` and `fixed_on`.
    first_seen: Option<&'a str>,
    last_seen: Option<&'a str>,
    /// Its hits on every night, with tonight last.
    trend: Option<&'a [usize]>,
    fixed_on: Option<&'a str>,
    relapse: Option<Relapse>,
    /// In `not_rerun`, why it does not count as fixed.
    unproven: Option<&'a str>,
}

/// A file or folder that looks like a log but is not a run.
#[derive(Serialize, JsonSchema)]
struct LeftOutFile<'a> {
    path: Cow<'a, str>,
    reason: LeftOutReason,
    /// The reason as a sentence.
    why: &'static str,
    /// The test that was skipped.
    test: Option<&'a str>,
    error_line: Option<u64>,
    /// The text of its first error.
    error: Option<&'a str>,
}

/// The bucket that `--bucket` names.
#[derive(Serialize, JsonSchema)]
pub struct BucketInFull<'a> {
    #[serde(flatten)]
    bucket: BucketReport<'a>,
    proposals: Vec<Proposal>,
    runs: Vec<BucketMember<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct BucketMember<'a> {
    #[serde(flatten)]
    run: RunReport<'a>,
    /// The lines of the first error.
    raw: &'a str,
    /// The command that repeats it.
    rerun: Option<String>,
}

/// The answer to `--bisect`.
#[derive(Serialize, JsonSchema)]
pub struct Bisection<'a> {
    pub id: &'a str,
    #[schemars(extend("enum" = ["present", "absent", "untestable"]))]
    pub presence: &'static str,
    pub why: &'a str,
}

fn all_lossy<S: Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|path| borrowed_text(path.as_os_str().as_encoded_bytes())))
}

impl Serialize for Triage {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        TriageReport::of(self).serialize(to)
    }
}

impl<'a> TriageReport<'a> {
    pub fn of(triage: &'a Triage) -> TriageReport<'a> {
        let buckets = |buckets: &'a [Bucket]| buckets.iter().map(|bucket| BucketReport::of(bucket, triage)).collect();
        let left_out = triage.left_out.iter().map(|LeftOut { path, reason, test, error }| {
            let (error_line, error) = error.as_ref().map(|(line, text)| (*line, text.as_str())).unzip();
            let (path, test) = (path.to_string_lossy(), test.as_deref());
            LeftOutFile { path, reason: *reason, why: reason.sentence(), test, error_line, error }
        });
        TriageReport {
            runs: LazyRows::new(triage.runs.len(), |nth| RunReport::of(&triage.runs[nth])),
            buckets: buckets(&triage.buckets),
            fixed: buckets(&triage.fixed),
            not_rerun: buckets(&triage.not_rerun),
            dormant: buckets(&triage.dormant),
            running: triage.running.iter().map(|run| RunReport::of(run).without_bucket()).collect(),
            left_out: left_out.collect(),
            proposals: triage.proposals(),
            history: triage.history.as_ref(),
            warnings: triage.warnings.iter().map(|warning| &*warning.text).collect(),
            rule_warnings: &triage.rule_warnings,
            rules_version: triage.rules.version,
            fingerprint_version: fingerprint::VERSION,
        }
    }
}

impl<'a> BucketInFull<'a> {
    pub fn of(bucket: &'a Bucket, triage: &'a Triage) -> BucketInFull<'a> {
        let member = |run| BucketMember {
            run: RunReport::of(run),
            raw: &run.error_context().raw,
            rerun: triage.rerun_command(run),
        };
        let (proposals, runs) = (triage.proposals_for(bucket), triage.members(bucket).map(member).collect());
        BucketInFull { bucket: BucketReport::of(bucket, triage), proposals, runs }
    }
}

impl<'a> RunReport<'a> {
    /// A job that is still running is in no bucket yet.
    pub fn without_bucket(self) -> RunReport<'a> {
        RunReport { bucket: None, ..self }
    }

    pub fn of(run: &Run) -> RunReport<'_> {
        RunReport {
            path: &run.path,
            verdict: run.verdict,
            waived: &run.waived,
            test: run.test.as_deref(),
            seed: run.seed.as_deref(),
            label: run.classification.as_ref().map(|classification| classification.label.as_str()),
            bucket: run.bucket(),
            first_error: run.first_error.as_deref(),
            good_run: run.reference_run.as_ref().map(|reference_run| reference_run.path.to_string_lossy()),
            logs: &run.logs,
            sidecars: &run.sidecars,
            waves: &run.waves,
            results: &run.results,
            bench: run.setup().bench.as_deref(),
            possibly_running: run.may_be_running,
        }
    }
}

impl<'a> BucketReport<'a> {
    pub fn of(bucket: &'a Bucket, triage: &'a Triage) -> BucketReport<'a> {
        let past = bucket.past.as_ref();
        BucketReport {
            id: &bucket.id,
            title: &bucket.title,
            fingerprint: &bucket.fingerprint,
            kind: bucket.kind,
            infrastructure: bucket.kind.is_infrastructure(),
            hits: bucket.runs.len(),
            share: bucket.share,
            cumulative_share: bucket.cumulative_share,
            status: bucket.status,
            seeds: triage.seeds(bucket),
            rerun: triage.shortest_rerun(bucket),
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
