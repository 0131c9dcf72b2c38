//! A triage as the morning's report and as JSON.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::log::Severity;
use crate::portable::text::printable;
use crate::portable::time::grouped;
use crate::triage::{Bucket, FirstError, Run, Status, Triage, Verdict};

/// How many runs are shown to stand for a bucket.
const EXAMPLES: usize = 3;

fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(&number), if number == 1 { "" } else { "s" })
}

/// Such as `2,400 runs: 2,210 passed, 188 failed, 2 incomplete; 9 buckets, 3 new`.
pub fn summary(triage: &Triage) -> String {
    let mut text = format!("{}: {} passed", count(triage.runs.len(), "run"), grouped(&triage.count(Verdict::Pass)));
    let mut add = |number: usize, what: &str| {
        if number > 0 {
            text += &format!(", {} {what}", grouped(&number));
        }
    };
    add(triage.count(Verdict::Fail), "failed");
    add(triage.count(Verdict::Incomplete), "incomplete");
    if !triage.buckets.is_empty() {
        text += &format!("; {}", count(triage.buckets.len(), "bucket"));
    }
    let new = triage.buckets.iter().filter(|bucket| bucket.status == Some(Status::New)).count();
    for (number, what) in [(new, "new"), (triage.fixed.len(), "fixed"), (triage.running.len(), "still running")] {
        if number > 0 {
            text += &format!("; {} {what}", grouped(&number));
        }
    }
    text
}

pub fn write_text(out: &mut impl Write, triage: &Triage) -> io::Result<()> {
    let mut line = |text: String| writeln!(out, "{}", printable(&text));
    line(summary(triage))?;
    for bucket in &triage.buckets {
        let status = match bucket.status {
            Some(Status::New) => "NEW    ",
            Some(Status::Known) => "known  ",
            None => "",
        };
        line(String::new())?;
        line(format!("{status}{}  {}  {}", bucket.id, count(bucket.runs.len(), "run"), bucket.title))?;
        let runs = || bucket.runs.iter().map(|&at| &triage.runs[at]);
        if let Some(error) = runs().next().and_then(|run| run.first_error.as_ref()).filter(|error| error.sev.is_some())
        {
            line(format!("    {}", quote(error)))?;
        }
        runs().take(EXAMPLES).try_for_each(|run| line(format!("    {}", whereabouts(run))))?;
        if bucket.runs.len() > EXAMPLES {
            line(format!("    and {} more", grouped(&(bucket.runs.len() - EXAMPLES))))?;
        }
    }
    let named = |bucket: &Bucket| format!("{}  {}", bucket.id, bucket.title);
    let sections: [(&str, Vec<String>); 3] = [
        ("Fixed since the baseline", triage.fixed.iter().map(named).collect()),
        ("In the baseline, but not all their tests ran again", triage.not_rerun.iter().map(named).collect()),
        ("Still running", triage.running.iter().map(whereabouts).collect()),
    ];
    for (heading, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
        line(String::new())?;
        line(format!("{heading}:"))?;
        rows.iter().try_for_each(|row| line(format!("    {row}")))?;
    }
    Ok(())
}

fn quote(error: &FirstError) -> String {
    let time = error.time.as_ref().map(|time| format!("@ {time}"));
    let parts = [error.sev.map(|sev| sev.to_string()), time, error.comp.clone()];
    format!(
        "{}: {}",
        parts.into_iter().flatten().collect::<Vec<_>>().join(" "),
        error.msg.lines().next().unwrap_or_default()
    )
}

fn whereabouts(run: &Run) -> String {
    let place = match &run.first_error {
        Some(error) => format!("{}:{}", error.file.display(), error.line),
        None => run.logs.first().unwrap_or(&run.path).display().to_string(),
    };
    let seed = run.seed.as_ref().map(|seed| format!("seed {seed}"));
    let twin = run.twin.as_ref().map(|twin| format!("(passed in {})", twin.path.display()));
    [Some(place), run.test.clone(), seed, twin].into_iter().flatten().collect::<Vec<_>>().join("  ")
}

pub fn write_json(out: &mut impl Write, triage: &Triage) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        runs: Vec<RunJson<'a>>,
        buckets: Vec<BucketJson<'a>>,
        fixed: Vec<GoneJson<'a>>,
        not_rerun: Vec<GoneJson<'a>>,
        running: Vec<RunJson<'a>>,
        warnings: &'a [String],
        rules_version: Option<u64>,
    }
    let report = Report {
        runs: triage.runs.iter().map(RunJson::of).collect(),
        buckets: triage.buckets.iter().map(|bucket| BucketJson::of(bucket, &triage.runs)).collect(),
        fixed: triage.fixed.iter().map(GoneJson::of).collect(),
        not_rerun: triage.not_rerun.iter().map(GoneJson::of).collect(),
        running: triage.running.iter().map(|run| RunJson { bucket: None, ..RunJson::of(run) }).collect(),
        warnings: &triage.warnings,
        rules_version: triage.rules.version,
    };
    super::write_json(out, &report)
}

/// JSON cannot hold a name that is not UTF-8, and one such name must not lose the report.
fn lossy(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}

fn all_lossy<S: serde::Serializer>(paths: &[PathBuf], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(paths.iter().map(|path| lossy(path)))
}

#[derive(Serialize)]
struct RunJson<'a> {
    path: Cow<'a, str>,
    verdict: Verdict,
    test: Option<&'a str>,
    seed: Option<&'a str>,
    label: Option<&'a str>,
    bucket: Option<&'a str>,
    first_error: Option<ErrorJson<'a>>,
    good_run: Option<Cow<'a, str>>,
    #[serde(serialize_with = "all_lossy")]
    logs: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy")]
    sidecars: &'a [PathBuf],
    #[serde(serialize_with = "all_lossy")]
    waves: &'a [PathBuf],
}

impl RunJson<'_> {
    fn of(run: &Run) -> RunJson<'_> {
        RunJson {
            path: lossy(&run.path),
            verdict: run.verdict,
            test: run.test.as_deref(),
            seed: run.seed.as_deref(),
            label: run.place.as_ref().map(|place| place.label.as_str()),
            bucket: run.bucket(),
            first_error: run.first_error.as_ref().map(ErrorJson::of),
            good_run: run.twin.as_ref().map(|twin| lossy(&twin.path)),
            logs: &run.logs,
            sidecars: &run.sidecars,
            waves: &run.waves,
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
struct BucketJson<'a> {
    id: &'a str,
    title: &'a str,
    fingerprint: &'a str,
    hits: usize,
    status: Option<Status>,
    seeds: Vec<&'a str>,
    owner: Option<&'a str>,
}

impl<'a> BucketJson<'a> {
    fn of(bucket: &'a Bucket, runs: &'a [Run]) -> BucketJson<'a> {
        let Bucket { id, title, fingerprint, status, owner, runs: members, .. } = bucket;
        let seeds = members.iter().filter_map(|&at| runs[at].seed.as_deref()).take(EXAMPLES).collect();
        BucketJson { id, title, fingerprint, hits: members.len(), status: *status, seeds, owner: owner.as_deref() }
    }
}

#[derive(Serialize)]
struct GoneJson<'a> {
    id: &'a str,
    title: &'a str,
}

impl GoneJson<'_> {
    fn of(bucket: &Bucket) -> GoneJson<'_> {
        GoneJson { id: &bucket.id, title: &bucket.title }
    }
}
