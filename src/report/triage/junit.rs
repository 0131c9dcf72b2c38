//! A triage as JUnit XML: a suite for each test, and a case for each run.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};
use rustc_hash::FxHashMap;

use super::{location, raw_lines, remarks};
use crate::report::printable_in_xml;
use crate::run::{Run, Verdict};
use crate::triage::{Bucket, Triage};

fn failure(triage: &Triage, run: &Run, bucket: &Bucket) -> TestCaseStatus {
    let is_no_finding = bucket.kind.is_infrastructure() || run.verdict == Verdict::Incomplete;
    let mut status =
        TestCaseStatus::non_success(if is_no_finding { NonSuccessKind::Error } else { NonSuccessKind::Failure });
    let mut lines = vec![location(run)];
    lines.extend(raw_lines(run).map(str::to_owned));
    lines.extend(bucket.owner.iter().map(|owner| format!("owner: {owner}")));
    lines.extend(triage.rerun_command(run).map(|command| format!("rerun: {command}")));
    lines.extend(remarks(bucket));
    status.set_type(&bucket.id).set_message(printable_in_xml(&format!("{} {}", bucket.id, bucket.title)));
    status.set_description(lines.iter().map(|line| printable_in_xml(line)).collect::<Vec<_>>().join("\n"));
    status
}

pub fn render(triage: &Triage) -> Result<String, SerializeError> {
    let buckets: FxHashMap<&str, &Bucket> = triage.buckets.iter().map(|bucket| (&*bucket.id, bucket)).collect();
    let ended = triage.runs.iter().map(|run| match run.bucket().and_then(|id| buckets.get(id)) {
        Some(bucket) => (run, failure(triage, run, bucket)),
        None => (run, TestCaseStatus::success()),
    });
    let running = triage.running.iter().map(|run| {
        let mut status = match run.verdict {
            Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::skipped(),
        };
        status.set_message("still running");
        (run, status)
    });
    let mut by_test = BTreeMap::<_, Vec<_>>::new();
    ended
        .chain(running)
        .for_each(|case| by_test.entry(case.0.test.as_deref().unwrap_or("unnamed")).or_default().push(case));
    let mut report = Report::new("dvlens");
    for (test, cases) in by_test {
        let (mut suite, mut uses) = (TestSuite::new(printable_in_xml(test)), FxHashMap::<_, usize>::default());
        cases.iter().for_each(|(run, _)| *uses.entry(&run.seed).or_default() += 1);
        for (run, status) in cases {
            // CI follows a case by its name from night to night, and folds two of one name into one.
            let name = match &run.seed {
                Some(seed) if uses[&run.seed] == 1 => format!("seed {seed}"),
                _ => run.path.display().to_string(),
            };
            let mut case = TestCase::new(printable_in_xml(&name), status);
            case.set_classname(printable_in_xml(test));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    report.to_string()
}
