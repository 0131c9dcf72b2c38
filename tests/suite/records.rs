//! Run records: they give the same buckets as logs, count once beside them, and never pass when torn.

use std::fs;

use dvlens::io::Progress;
use dvlens::run::Verdict;
use dvlens::triage::{TriageOptions, triage};
use serde_json::{Value, json};

use crate::support::{Outcome, Scratch};
use crate::triage::{failing, passing, started, table, tree};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/records");

fn night() -> Scratch {
    tree(&[("n/a/1/sim.log", &passing("a", 1)), ("n/a/2/sim.log", &failing("a", 2, "CRC"))])
}

fn reduce_in_place(scratch: &Scratch, run: &str) -> i32 {
    scratch.run(&["reduce", run, "--out", &format!("{run}/run.dvlens.jsonl")]).status
}

fn verdicts(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    let mut rows = table(&scratch.json(&[&["triage"], args].concat())["runs"], &["path", "verdict"]);
    rows.sort();
    rows
}

fn shell(scratch: &Scratch, script: &str) {
    assert!(scratch.command("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

#[test]
fn the_samples_records_give_the_same_report_as_their_logs() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["demo", "--export", "."]).status, 0);
    scratch.write("rules.yaml", "rules:\n- match: {id: RAM_DATA}\n  fingerprint: '{{ phase }}|{{ seq[0] }}|{{ last_kinds }}|{{ passed_in_baseline }}'\n");
    let report = |tonight, yesterday| {
        let mut report = scratch.json(&["triage", tonight, "--baseline", yesterday, "--rules", "rules.yaml"]);
        report["warnings"].take();
        report.to_string().replace("\"./", "\"")
    };
    let from_logs = report("nights/tonight", "nights/yesterday");
    assert_eq!(scratch.run(&["reduce", "nights/tonight", "--out", "tonight.dvlens.jsonl"]).status, 1);
    assert_eq!(scratch.run(&["reduce", "nights/yesterday", "--out", "any name.gz"]).status, 1);
    fs::remove_dir_all(scratch.path().join("nights")).unwrap();
    assert_eq!(report("tonight.dvlens.jsonl", "any name.gz"), from_logs);
    assert!(from_logs.contains(r#""status":"known""#) && from_logs.contains("|true"));
}

#[test]
fn a_run_counts_once_wherever_its_record_lies() {
    let once = |tree: &str| [format!("{tree}/a/1 pass"), format!("{tree}/a/2 fail")];
    let scratch = night();
    assert_eq!([reduce_in_place(&scratch, "n/a/1"), reduce_in_place(&scratch, "n/a/2")], [0, 1]);
    assert_eq!(verdicts(&scratch, &["n"]), once("n"));
    assert_eq!(verdicts(&scratch, &["n", "n/a/2/run.dvlens.jsonl", "n/a/1/sim.log"]), once("n"));
    shell(
        &scratch,
        "cp -r n copied; cp -a n kept; cp -a n packed; gzip -n packed/a/*/sim.log; cat n/a/*/*.jsonl >n/all.dvlens.jsonl",
    );
    for tree in ["copied", "kept", "packed"] {
        assert_eq!(verdicts(&scratch, &[tree]), once(tree));
    }
    assert_eq!(verdicts(&scratch, &["n"]).len(), 2);

    let apart = night();
    shell(
        &apart,
        "mkdir n/records; for seed in 1 2; do dvlens reduce n/a/$seed -o n/records/$seed.dvlens.jsonl || true; done",
    );
    assert_eq!(verdicts(&apart, &["n"]).len(), 2);
    shell(&apart, "mv n moved");
    assert_eq!(verdicts(&apart, &["moved"]).len(), 2);
}

#[test]
fn what_a_job_leaves_after_deleting_its_log_is_no_second_run() {
    let scratch = night();
    reduce_in_place(&scratch, "n/a/1");
    scratch.write_aged("n/run.log", "submitted 2 jobs\n");
    shell(&scratch, "rm -r n/a/1/sim.log n/a/2; echo 'Successfully completed.' | tee n/a/1/job.o77 >n/a/1/cleanup.log");
    assert_eq!(verdicts(&scratch, &["n"]), ["n/a/1 pass"]);
}

#[test]
fn a_record_never_hides_what_the_logs_have_said_since() {
    for (file, text) in [("sim.log", failing("a", 1, "LATE")), ("check.log", "ERROR: image differs\n".to_owned())] {
        let scratch = night();
        reduce_in_place(&scratch, "n/a/1");
        scratch.write(&format!("n/a/1/{file}"), text);
        assert_eq!(verdicts(&scratch, &["n/a/1"]), ["n/a/1 fail"], "{file}");
        assert_eq!(reduce_in_place(&scratch, "n/a/1"), 1);
    }
}

#[test]
fn a_record_keeps_its_own_patterns_and_new_ones_need_the_log() {
    let scratch = tree(&[("r/sim.log", "oops\nall good\n")]);
    scratch.run(&["reduce", "r", "--pass", "all good", "--out", "r/run.dvlens.jsonl"]);
    assert_eq!(verdicts(&scratch, &["r"]), ["r pass"]);
    assert_eq!(verdicts(&scratch, &["r", "--fail", "oops"]), ["r fail"]);
    assert!(scratch.run(&["triage", "r/run.dvlens.jsonl", "--fail", "oops"]).stderr.contains("cannot change a record"));
}

#[test]
fn jobs_that_use_one_scratch_folder_in_turn_are_all_counted() {
    let scratch = Scratch::new();
    for (job, log) in [passing("a", 1), failing("a", 1, "CRC"), passing("a", 2)].iter().enumerate() {
        scratch.write("work/sim.log", log);
        scratch.write(&format!("all/{job}.dvlens.jsonl"), scratch.run(&["reduce", "work"]).stdout);
    }
    let report = scratch.json(&["triage", "all"]);
    assert_eq!(table(&report["runs"], &["seed", "verdict"]), ["1 pass", "1 fail", "2 pass"]);
}

#[test]
fn every_truncation_of_a_record_is_reported_and_no_pass() {
    let scratch = tree(&[("n/a/1/sim.log", &passing("a", 1)), ("n/a/2/sim.log", &passing("a", 2))]);
    let whole = scratch.run(&["reduce", "n"]).stdout;
    for length in 0..=whole.len() {
        let path = scratch.write("cut.dvlens.jsonl", &whole[..length]);
        let found = triage(&[path], &TriageOptions::default(), &Progress::default()).unwrap();
        let is_torn = length < whole.trim_end().len();
        assert_eq!(
            (found.count(Verdict::Incomplete), found.warnings.len()),
            (is_torn.into(), is_torn.into()),
            "{length}"
        );
    }
}

#[test]
fn an_empty_record_stands_for_a_job_that_never_ran_unless_a_log_explains_it() {
    let killed =
        started("a", 2) + "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2027-01-01T00:00:00 DUE TO TIME LIMIT ***\n";
    let scratch = tree(&[("n/a/1/run.dvlens.jsonl", ""), ("n/a/2/run.dvlens.jsonl", ""), ("n/a/2/sim.log", &killed)]);
    let report = scratch.json(&["triage", "n"]);
    assert_eq!(table(&report["runs"], &["path", "seed", "verdict"]), ["n/a/2 2 incomplete", "n/a/1 1 incomplete"]);
    assert_eq!(report["warnings"][0], "n/a/1/run.dvlens.jsonl: the record is empty");
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let scratch = tree(&[("n/run.dvlens.jsonl", "{\"dvlens_records\":2,\"dvlens\":\"9.1.0\",\"runs\":{}}\n")]);
    // Found in a tree, it is one more run that could not be read.
    for (path, status) in [("n/run.dvlens.jsonl", 2), ("n", 1)] {
        let Outcome { stderr, status: found, .. } = scratch.run(&["triage", path]);
        assert!(stderr.contains("n/run.dvlens.jsonl:1: dvlens 9.1.0 wrote this in record format 2"), "{stderr}");
        assert_eq!(found, status);
    }
}

#[test]
fn a_record_with_its_keys_sorted_reads_the_same() {
    let (scratch, frozen) = (Scratch::new(), format!("{FROZEN}/format-1.dvlens.jsonl"));
    let sorted = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        line.sort_all_objects();
        line.to_string()
    };
    let lines: Vec<_> = std::fs::read_to_string(&frozen).unwrap().lines().map(sorted).collect();
    scratch.write("sorted.dvlens.jsonl", lines.join("\r\n"));
    assert_eq!(scratch.json(&["triage", "sorted.dvlens.jsonl"]), scratch.json(&["triage", &frozen]));
}

#[test]
fn reduce_writes_over_no_log_and_takes_no_record() {
    let scratch = night();
    assert_eq!(scratch.run(&["reduce", "n/a/1", "--out", "n/a/1/sim.log"]).status, 2);
    assert_eq!(reduce_in_place(&scratch, "n/a/1"), 0);
    assert!(scratch.run(&["reduce", "n/a/1/run.dvlens.jsonl"]).stderr.contains("is a record already"));
}

/// These files stand for what users have stored. Add others for a new format, and never change them.
#[test]
fn records_and_a_history_in_format_1_still_open() {
    let scratch = Scratch::new();
    let fields = "{{ id }}|{{ comp }}|{{ phase }}|{{ seq[1] }}|{{ file }}|{{ kind }}";
    scratch.write("rules.yaml", format!("rules:\n- match: {{}}\n  fingerprint: '{fields}'\n"));
    let (farm, history) = (format!("{FROZEN}/format-1.dvlens.jsonl"), format!("{FROZEN}/format-1-history"));
    let report = scratch.json(&["triage", &farm, "--history", &history, "--rules", "rules.yaml"]);
    assert_eq!(report["warnings"], json!([]));
    let runs = table(&report["runs"], &["path", "verdict", "test", "seed", "waves"]);
    let wanted = [
        r#"/farm/dma/1 pass dma 1 ["/farm/dma/1/dump.vcd"]"#,
        "/farm/dma/2 fail dma 2 []",
        "/farm/bus_3.log fail bus 3 []",
        "/farm/bus/4 incomplete bus 4 []",
    ];
    assert_eq!(runs, wanted);
    let error = json!({
        "file": "/farm/dma/2/run.jsonl", "line": 9, "sev": "ERROR", "id": "CRC", "comp": "env.sb",
        "msg": "expected 0x12 got 0x13", "time": "900"
    });
    assert_eq!(report["runs"][1]["first_error"], error);
    let mut buckets = table(&report["buckets"], &["fingerprint", "status", "trend"]);
    buckets.sort();
    let wanted = [
        "CRC|env.sb|run|top_seq||check known [1,1]",
        "INCOMPLETE|||||incomplete new [0,1]",
        "a_grant|tb.bus|||sb.sv|assertion new [0,1]",
    ];
    assert_eq!(buckets, wanted);
    let night: Value = json!({"name": "first", "date": "2027-01-01", "runs": 3, "failures": 1, "rules_version": 7});
    assert_eq!(report["history"]["nights"], json!([night]));
}
