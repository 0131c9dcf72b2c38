//! A triage in each of its forms, and the wording that they share.

pub mod html;
pub mod junit;
pub mod markdown;
pub mod text;

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::base::text::counted;
use crate::base::time::grouped;
use crate::run::{FirstError, LeftOut, LeftOutReason, Run, Verdict};
use crate::session::TriageReport;
use crate::triage::{Bucket, BucketStatus, EXAMPLES, Relapse, Trend, Triage, shortened};

/// How many nights a trend shows, with tonight.
const TREND_NIGHTS: usize = 14;
/// How many of the history's old buckets with a single hit are listed.
const OLD_ONE_HITS: usize = 10;

/// How many of the left-out files that have an error are listed.
const LEFT_OUT_ERRORS: usize = 5;

pub fn write_json(out: &mut impl Write, triage: &Triage) -> io::Result<()> {
    let mut report = TriageReport::of(triage);
    let runs = std::mem::take(&mut report.runs);
    super::json::write_with_rows(out, &report, [("runs", runs)])
}

/// Such as `2,400 runs: 2,210 passed, 188 failed, 2 incomplete; 9 buckets; 3 new`.
pub fn summary(triage: &Triage) -> String {
    let some = |(number, what): (usize, &str)| (number > 0).then(|| format!("{} {what}", grouped(&number)));
    let passed = format!("{}: {} passed", counted(triage.runs.len(), "run"), grouped(&triage.count(Verdict::Pass)));
    let others = [(triage.count(Verdict::Fail), "failed"), (triage.count(Verdict::Incomplete), "incomplete")];
    let mut parts =
        vec![[passed].into_iter().chain(others.into_iter().filter_map(some)).collect::<Vec<_>>().join(", ")];
    parts.extend((!triage.buckets.is_empty()).then(|| counted(triage.buckets.len(), "bucket")));
    let is_new = |bucket: &&Bucket| bucket.status == Some(BucketStatus::New) && !has_returned(bucket);
    let changes = [
        (triage.buckets.iter().filter(is_new).count(), "new"),
        (triage.buckets.iter().filter(|bucket| has_returned(bucket)).count(), "returned"),
        (triage.fixed.len(), "fixed"),
        (triage.running.len(), "still running"),
        (triage.runs.iter().filter(|run| run.may_be_running).count(), "possibly still running"),
        (triage.left_out.iter().filter(|file| file.error.is_some()).count(), "left out with errors"),
        (
            triage.runs.iter().filter(|run| run.verdict == Verdict::Pass && !run.waived.is_empty()).count(),
            "passed by waiver",
        ),
    ];
    parts.extend(changes.into_iter().filter_map(some));
    parts.join("; ")
}

fn has_returned(bucket: &Bucket) -> bool {
    bucket.past.as_ref().is_some_and(|past| past.relapse == Some(Relapse::Returned))
}

pub fn badge(bucket: &Bucket) -> &'static str {
    match bucket.status {
        _ if has_returned(bucket) => "BACK",
        Some(BucketStatus::New) => "NEW",
        Some(BucketStatus::Known) => "known",
        None => "",
    }
}

pub fn percent(share: f64) -> String {
    if share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

fn recent(past: &Trend) -> &[usize] {
    &past.hits[past.hits.len().saturating_sub(TREND_NIGHTS)..]
}

/// The last nights' hits, with a dot for a night that had none.
pub fn sparkline(past: &Trend) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let most = recent(past).iter().copied().max().unwrap_or_default().max(1);
    recent(past).iter().map(|hits| BARS[(hits * (BARS.len() - 1)).div_ceil(most)]).collect()
}

/// What there is to say about a bucket beyond its size, as short phrases.
pub fn remarks(bucket: &Bucket) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(bucket.kind.is_infrastructure().then(|| "infrastructure".to_owned()));
    if let Some(past) = &bucket.past {
        if past.hits.iter().sum::<usize>() > bucket.runs.len() {
            remarks.push(format!("first seen {}", past.first_seen));
        }
        remarks.extend(bucket.runs.is_empty().then(|| format!("last seen {}", past.last_seen)));
        remarks.extend(past.relapse.zip(past.fixed_on.as_ref()).map(|(relapse, night)| match relapse {
            Relapse::Returned => format!("returned after a fix on {night}"),
            Relapse::Growing => format!("growing after a fix on {night}"),
        }));
    }
    remarks.extend(bucket.unproven.clone());
    remarks.extend(bucket.needs_rerun().then(|| "new with one hit: rerun it".to_owned()));
    remarks
}

/// The lists of buckets that have no run tonight, with their headings.
fn absent_buckets(triage: &Triage) -> impl Iterator<Item = (&'static str, Vec<&Bucket>)> {
    let one_hits = triage.dormant.iter().filter(|bucket| bucket.is_one_hit()).take(OLD_ONE_HITS);
    let lists: [(_, Vec<_>); 3] = [
        ("Fixed", triage.fixed.iter().collect()),
        ("Not seen tonight", triage.not_rerun.iter().collect()),
        ("Recent buckets that were hit once and never again", one_hits.collect()),
    ];
    lists.into_iter().filter(|(_, buckets)| !buckets.is_empty())
}

fn quote(error: &FirstError) -> String {
    let time = error.time.as_ref().map(|time| format!("@ {time}"));
    let parts = [error.sev.map(|sev| sev.to_string()), time, error.comp.clone()];
    let headline = shortened(error.msg.lines().next().unwrap_or_default());
    format!("{}: {headline}", parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

/// Its first error as `file:line`, or else its log.
fn location(run: &Run) -> String {
    match &run.first_error {
        Some(error) => format!("{}:{}", error.file.display(), error.line),
        None => run.logs.first().or(run.results.first()).unwrap_or(&run.path).display().to_string(),
    }
}

fn run_summary(run: &Run) -> String {
    let seed = run.seed.as_ref().map(|seed| format!("seed {seed}"));
    let reference =
        run.reference_run.as_ref().map(|reference_run| format!("(passed in {})", reference_run.path.display()));
    let running = run.may_be_running.then(|| "(possibly still running)".to_owned());
    [Some(location(run)), run.test.clone(), seed, reference, running]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("  ")
}

/// One file that was left out, with the reason and its first error.
pub fn left_out_row(file: &LeftOut) -> String {
    let (path, why) = (file.path.display(), file.reason.sentence());
    match (&file.error, &file.test) {
        (Some((line, error)), _) => format!("{path}:{line}  {why}; it says: {}", shortened(error)),
        (_, Some(test)) => format!("{path}  {test}  {why}"),
        _ => format!("{path}  {why}"),
    }
}

/// The first few left-out files that have an error, and the others counted by their reason.
pub fn left_out_rows(triage: &Triage) -> Vec<String> {
    let (mut rows, mut others) = (Vec::new(), BTreeMap::<(bool, LeftOutReason), Vec<&LeftOut>>::new());
    for file in &triage.left_out {
        if file.error.is_some() && rows.len() < LEFT_OUT_ERRORS {
            rows.push(left_out_row(file));
        } else {
            others.entry((file.error.is_none(), file.reason)).or_default().push(file);
        }
    }
    rows.extend(others.into_values().map(|files| match files.len() - 1 {
        0 => left_out_row(files[0]),
        more => format!("{} (and {} more like it)", left_out_row(files[0]), grouped(&more)),
    }));
    rows
}

/// The lines that put a run in its bucket, as they stand in its file.
pub(super) fn raw_lines(run: &Run) -> std::str::Lines<'_> {
    if run.error_context().raw.is_empty() { run.cause().2.lines() } else { run.error_context().raw.lines() }
}
