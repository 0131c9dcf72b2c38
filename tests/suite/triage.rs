//! Whole trees: which files make a run, buckets, baselines, settings and jobs that are still running.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::verdicts::{UVM_CLEAN_END, write_old};

pub fn started(test: &str, seed: u32) -> String {
    format!("Command: simv +ntb_random_seed={seed}\nUVM_INFO @ 0: reporter [RNTST] Running test {test}...\n")
}

pub fn passing(test: &str, seed: u32) -> String {
    started(test, seed) + UVM_CLEAN_END
}

pub fn failing(test: &str, seed: u32, id: &str) -> String {
    format!("{}UVM_ERROR sb.sv(7) @ 900 ns: env.sb [{id}] got {}\n", started(test, seed), 100 + seed)
}

pub fn tree(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, content) in files {
        write_old(&scratch, name, content);
    }
    scratch
}

/// The given fields of each item, on a line.
pub fn table(items: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |item: &Value| fields.iter().map(|field| cell(&item[field])).collect::<Vec<_>>().join(" ");
    items.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn clutter_makes_no_extra_runs() {
    let scratch = tree(&[
        ("n/regression.log", "PASS test=a seed=1\nFAIL test=a seed=2\n"),
        ("n/build/compile.log", "Parsing design file 'a.sv'\n"),
        ("n/a/1/sim.log", &passing("a", 1)),
        ("n/a/1/slurm-81.out", &passing("a", 1)),
        ("n/a/1/transcript", &passing("a", 1)),
        ("n/a/1/compile.log", "Parsing design file 'a.sv'\n"),
        ("n/a/1/trace_core_0.log", "00000080 addi\n"),
        ("n/a/1/sim.out", "#! /usr/bin/vvp\nTEST FAILED\n"),
        ("n/a/1/memory.out", "\0\x01\nERROR: in the image\n"),
        ("n/a/1/novas_dump.log", "Error: no licence\n"),
        ("n/a/1/verdiLog/compiler.log", "Error: no licence\n"),
        ("n/a/1/simv.daidir/x.log", "Error: stale\n"),
        ("n/a/1/xsim_77.backup.log", &failing("a", 1, "OLD")),
        ("n/a/1/sim.log.bak", &failing("a", 1, "OLD")),
        ("n/a/1/notes.txt", "TEST FAILED\n"),
        ("n/a/2/logs/run.log", &failing("a", 2, "CRC")),
        ("n/a/2/waves/dump.vcd", ""),
        ("n/a/3/sim.log", &started("a", 3)),
        (
            "n/a/3/job.o812",
            "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.\nExited with exit code 130.\n",
        ),
        ("n/b/4/compile.log", "Error-[SE] Syntax error\n"),
        ("n/b/5/sim.log", ""),
    ]);
    symlink("..", scratch.path().join("n/a/up")).unwrap();
    symlink("1", scratch.path().join("n/a/latest")).unwrap();
    symlink("sim.log", scratch.path().join("n/a/1/last.log")).unwrap();
    std::fs::create_dir(scratch.path().join("n/b/6")).unwrap();
    symlink("gone", scratch.path().join("n/b/6/sim.log")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(scratch.path().join("n/a/1/pipe.log")).status().unwrap().success()
    );
    let report = scratch.json(&["triage", "n"]);
    let wanted = [
        "n/a/1 pass a 1 null",
        "n/a/2 fail a 2 CRC|env.sb|got <N>",
        "n/a/3 incomplete a 3 KILLED|LSF|TERM_MEMLIMIT",
        "n/b/4 fail b 4 SE||Syntax error",
        "n/b/5 incomplete b 5 INCOMPLETE||the log stops before the run ends",
        "n/b/6 incomplete b 6 INCOMPLETE||a file could not be read to its end",
    ];
    assert_eq!(table(&report["runs"], &["path", "verdict", "test", "seed", "label"]), wanted);
    assert_eq!(report["runs"][1]["waves"], json!(["n/a/2/waves/dump.vcd"]));
    assert!(report["warnings"][1].as_str().unwrap().starts_with("n/b/6/sim.log: "));
}

#[test]
fn whole_logs_side_by_side_are_separate_runs_with_their_own_files() {
    let scratch = tree(&[
        ("n/logs/dma_1.log", "TEST PASSED\n"),
        ("n/logs/dma_12.log", "TEST FAILED\n"),
        ("n/logs/dma_13.log", ""),
        ("n/logs/dma_1.metrics.jsonl", r#"{"ts":5,"kind":"metric","name":"depth","value":1}"#),
        ("n/waves/dma_1.vcd", ""),
        ("n/waves/dma_12.vcd", ""),
    ]);
    let fields = ["path", "verdict", "test", "seed", "sidecars", "waves"];
    let wanted = [
        r#"n/logs/dma_1.log pass dma 1 ["n/logs/dma_1.metrics.jsonl"] ["n/waves/dma_1.vcd"]"#,
        r#"n/logs/dma_12.log fail dma 12 [] ["n/waves/dma_12.vcd"]"#,
        "n/logs/dma_13.log incomplete dma 13 [] []",
    ];
    assert_eq!(table(&scratch.json(&["triage", "n"])["runs"], &fields), wanted);
    assert_eq!(
        table(&scratch.json(&["triage", "n/logs/dma_1.log", "n/logs/dma_12.log"])["runs"], &fields),
        wanted[..2]
    );
    assert_eq!(scratch.json(&["triage", "n", "n/logs/dma_1.log"])["runs"].as_array().unwrap().len(), 3);
    let named = dvlens::run::run_of(&scratch.path().join("n/logs/dma_12.log"));
    assert_eq!(named.waves, [scratch.path().join("n/waves/dma_12.vcd")]);
}

#[test]
fn the_earliest_error_across_a_runs_files_wins() {
    let record =
        |ts: u32, id: &str| json!({"run": "a.1", "ts": ts, "sev": "ERROR", "id": id, "msg": "m"}).to_string() + "\n";
    let scratch = tree(&[
        ("r/sim.log", &(started("a", 1) + "UVM_ERROR @ 900000: env [LOG] m\n")),
        ("r/a.jsonl", &record(2000, "LATE")),
        ("r/b.jsonl", &(record(3000, "LATER") + &record(1000, "EARLY"))),
    ]);
    let first = |unit| scratch.json(&["triage", "r", "--time-unit", unit])["runs"][0]["first_error"]["id"].clone();
    assert_eq!([first("1ns"), first("1ps")], ["EARLY", "LOG"]);
}

#[test]
fn a_sidecar_that_ends_incomplete_overrules_a_clean_log() {
    for verdict in ["pass", "incomplete"] {
        let scratch = Scratch::new();
        scratch.write_aged("run/sim.log", "TEST PASSED\n");
        scratch.write_aged(
            "run/run.jsonl",
            format!("{}\n", json!({"run": "a", "ts": 9, "kind": "end", "verdict": verdict})),
        );
        assert_eq!(scratch.json(&["triage", "run"])["runs"][0]["verdict"], verdict);
    }
}

#[test]
fn sidecars_alone_need_an_end_record_and_are_told_apart_by_their_run() {
    let end =
        |run: &str, verdict: &str| json!({"run": run, "ts": 9, "kind": "end", "verdict": verdict}).to_string() + "\n";
    let scratch = tree(&[
        ("n/a.jsonl", &end("dma.1", "pass")),
        ("n/b.jsonl", &end("dma.2", "fail")),
        ("n/c.jsonl", r#"{"run":"dma.3","ts":1,"sev":"INFO","msg":"m"}"#),
        ("n/d.jsonl", &(r#"{"run":"dma.4","ts":1,"sev":"ERROR","ms"#.to_owned() + "\n" + &end("dma.4", "pass"))),
        ("n/other.jsonl", r#"{"prompt":"not a sidecar"}"#),
    ]);
    let runs = table(&scratch.json(&["triage", "n"])["runs"], &["test", "seed", "verdict"]);
    assert_eq!(runs, ["dma 1 pass", "dma 2 fail", "dma 3 incomplete", "dma 4 incomplete"]);
}

#[test]
fn a_path_names_the_test_and_seed_when_the_log_does_not() {
    for path in ["dma/17/sim.log", "dma.17.log", "dma_seed17/run.log", "0.dma.17/latest/run.log", "dma/seed_17/dma.log"]
    {
        let report = tree(&[(path, "TEST PASSED\n")]).json(&["triage", "."]);
        assert_eq!(table(&report["runs"], &["test", "seed"]), ["dma 17"], "{path}");
    }
}

#[test]
fn a_baseline_gives_new_known_fixed_and_twins() {
    let scratch = tree(&[
        ("old/a/1/sim.log", &failing("a", 1, "STAYS")),
        ("old/a/2/sim.log", &passing("a", 2)),
        ("old/b/3/sim.log", &failing("b", 3, "MENDED")),
        ("old/c/4/sim.log", &failing("c", 4, "SKIPPED")),
        ("new/a/2/sim.log", &failing("a", 2, "FRESH")),
        ("new/a/5/sim.log", &failing("a", 5, "STAYS")),
        ("new/a/6/sim.log", &failing("a", 6, "STAYS")),
        ("new/b/3/sim.log", &passing("b", 3)),
    ]);
    let report = scratch.json(&["triage", "new", "--baseline", "old"]);
    let buckets = table(&report["buckets"], &["title", "hits", "status", "seeds"]);
    assert_eq!(buckets, [r#"STAYS: got * 2 known ["5","6"]"#, r#"FRESH: got 102 1 new ["2"]"#]);
    assert_eq!(report["buckets"][0]["id"], sha1_smol::Sha1::from("STAYS|env.sb|got *").digest().to_string()[..8]);
    assert_eq!(table(&report["fixed"], &["title"]), ["MENDED: got 103"]);
    assert_eq!(table(&report["not_rerun"], &["title"]), ["SKIPPED: got 104"]);
    assert_eq!(table(&report["runs"], &["good_run"]), ["old/a/2", "null", "null", "null"]);
    let text = scratch.run(&["triage", "new", "--baseline", "old"]);
    assert_eq!(
        (text.status, text.stdout.lines().next()),
        (1, Some("4 runs: 1 passed, 3 failed; 2 buckets; 1 new; 1 fixed"))
    );
}

#[test]
fn the_exit_status_tells_green_from_nothing_found() {
    let scratch = tree(&[("ok/sim.log", "TEST PASSED\n"), ("none/readme.md", ""), ("none/dump.vcd", "")]);
    let statuses = ["ok", "none", "none/dump.vcd", "missing"].map(|path| scratch.run(&["triage", path]).status);
    assert_eq!(statuses, [0, 2, 2, 2]);
}

#[test]
fn patterns_come_from_options_and_settings() {
    let counted = failing("a", 1, "KNOWN") + &UVM_CLEAN_END.replace("UVM_ERROR :    0", "UVM_ERROR :    1");
    let scratch = tree(&[("known.log", &counted), ("own.log", "oops\nall good\n")]);
    let status = |args: &[&str]| scratch.run(&[&["triage"], args].concat()).status;
    assert_eq!([status(&["known.log"]), status(&["known.log", "--ignore", "KNOWN"])], [1, 0]);
    assert_eq!([status(&["own.log"]), status(&["own.log", "--pass", "^all good$"])], [1, 0]);
    scratch.write(".config/dvlens/settings.toml", "pass = ['^all good$']\n");
    assert_eq!(
        [status(&["own.log"]), status(&["own.log", "--fail", "oops"]), status(&["own.log", "--pass", ".*"])],
        [0, 1, 2]
    );
    for wrong in ["theme = 'dark'\npas = []\n", "\nfail = ['(']\n", "\ntime_unit = 'soon'\n"] {
        scratch.write(".config/dvlens/settings.toml", wrong);
        assert!(scratch.run(&["triage", "own.log"]).stderr.contains("settings.toml:2: "), "{wrong}");
    }
}

#[test]
fn a_log_that_grows_is_running_and_one_that_does_not_is_incomplete() {
    let scratch = Scratch::new();
    scratch.write("n/dead/sim.log", started("a", 1));
    let mut live =
        std::fs::File::options().append(true).open(scratch.write("n/live/sim.log", started("a", 2))).unwrap();
    let done = AtomicBool::new(false);
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                live.write_all(b"UVM_INFO a.sv(1) @ 5: env [TICK] alive\n").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        });
        let outcome = scratch.run(&["triage", "n", "--json"]);
        done.store(true, Ordering::Relaxed);
        outcome
    });
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(table(&report["runs"], &["path", "verdict"]), ["n/dead incomplete"]);
    assert_eq!(table(&report["running"], &["path", "bucket"]), ["n/live null"]);
    assert_eq!(table(&report["buckets"], &["hits"]), ["1"]);
}

#[test]
fn a_logs_escape_codes_never_reach_the_report() {
    let report = tree(&[("sim.log", "ERROR: a.sv:1: \x1b]0;title\x07bad \u{9b}2J\x08\n")]).run(&["triage", "."]).stdout;
    assert!(report.contains("bad") && !report.contains(|c: char| c.is_control() && c != '\n'), "{report:?}");
}
