//! Trees with something wrong in them: one bad run never stops a triage, and never goes unreported.

use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use dvlens::run::DEEPEST_FOLDER;
use serde_json::Value;

use crate::support::Scratch;
use crate::triage::{failing, passing, table, tree};

fn link(scratch: &Scratch, name: &str, target: &str) {
    let path = scratch.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

fn verdicts(report: &Value) -> Vec<String> {
    table(&report["runs"], &["path", "verdict"])
}

/// The path that each warning starts with.
fn warned(report: &Value) -> Vec<&str> {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap().split(':').next().unwrap())
        .collect()
}

#[test]
fn a_broken_link_that_may_have_been_a_run_is_reported() {
    let scratch = tree(&[("n/a/1/sim.log", &passing("a", 1))]);
    link(&scratch, "n/a/1/libdpi.so.1", "gone");
    link(&scratch, "n/a/2", "gone");
    link(&scratch, "n/a/3", "3");
    link(&scratch, "n/a/4/sim.log", "gone");
    link(&scratch, "n/a/5/sim.txt", "gone");
    link(&scratch, "n/a/latest", "gone");
    link(&scratch, "n/b", "gone");
    let report = scratch.json(&["triage", "n"]);
    assert_eq!(
        verdicts(&report),
        ["n/a/1 pass", "n/a/2 incomplete", "n/a/3 incomplete", "n/a/4 incomplete", "n/a/5 incomplete"]
    );
    assert_eq!(warned(&report), ["n/b", "n/a/2", "n/a/3", "n/a/4/sim.log", "n/a/5/sim.txt"]);
    assert_eq!(verdicts(&scratch.json(&["triage", "n/a/1", "n/a/2"])), ["n/a/1 pass", "n/a/2 incomplete"]);
    assert_eq!(scratch.run(&["triage", "n/a/2"]).status, 2);
}

#[test]
fn each_run_counts_once_however_many_links_lead_to_it() {
    let scratch = tree(&[("n/a/1/sim.log", &failing("a", 1, "CRC")), ("n/.store/x/sim.log", &failing("a", 2, "CRC"))]);
    link(&scratch, "n/a/1/up", "../..");
    link(&scratch, "n/a/2", "../.store/x");
    link(&scratch, "n/failed/a_1.log", "../a/1/sim.log");
    link(&scratch, "n/again", "a");
    // Every way through these would take years.
    for seed in 0..20 {
        scratch.write_aged(&format!("far/{seed}/sim.log"), passing("b", seed));
        (0..20).for_each(|other| link(&scratch, &format!("far/{seed}/to_{other}"), &format!("../{other}")));
    }
    link(&scratch, "n/b/0", "../../far/0");
    link(&scratch, "n/c/0", "../../far/0");
    let found = verdicts(&scratch.json(&["triage", "n"]));
    assert_eq!(found[..3], ["n/a/1 fail", "n/a/2 fail", "n/b/0/sim.log pass"]);
    assert_eq!(found.len(), 22);
}

#[test]
fn a_pipe_or_a_device_with_a_logs_name_is_reported_and_never_read() {
    let scratch =
        tree(&[("n/a/1/sim.log", &passing("a", 1)), ("n/a/2/note", ""), ("n/a/3/note", ""), ("h/old/note", "")]);
    let pipes = ["n/a/1/trace.jsonl", "n/a/2/sim.log", "n/a/3/run.dvlens.jsonl", "h/old/1.night.dvlens.jsonl.gz"];
    assert!(scratch.command("mkfifo").args(pipes).status().unwrap().success());
    link(&scratch, "n/a/4/sim.log", "/dev/zero");
    let report = scratch.json(&["triage", "n", "--history", "h"]);
    assert_eq!(verdicts(&report), ["n/a/1 pass", "n/a/2 incomplete", "n/a/4 incomplete", "n/a/3 incomplete"]);
    assert_eq!(warned(&report), [pipes[0], pipes[1], "n/a/4/sim.log", pipes[2]]);
    assert_eq!(scratch.run(&["triage", "n/a/1/sim.log"]).status, 0);
}

#[test]
fn what_the_user_may_not_read_is_reported_and_no_pass() {
    let pass = passing("a", 1);
    let files = ["n/a/1/sim.log", "n/a/2/sim.log", "n/a/3/sim.log", "n/a/4/sim.log", "n/a/4/logs/agent.log"];
    let scratch = tree(&files.map(|name| (name, &*pass)));
    for night in ["first", "second"] {
        scratch.run(&["triage", "n/a/1", "--history", "h", "--record", "--night", night]);
    }
    let file = scratch.path().join("h/second").read_dir().unwrap().next().unwrap().unwrap().path();
    let closed = ["n/a/2/sim.log", "n/a/3", "n/a/4/logs", "h/first", file.to_str().unwrap()];
    let set_modes =
        |mode| closed.map(|name| fs::set_permissions(scratch.path().join(name), Permissions::from_mode(mode)).unwrap());
    set_modes(0);
    let output = scratch.unprivileged().args(["triage", "n", "--history", "h", "--json"]).output().unwrap();
    set_modes(0o700);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(verdicts(&report), ["n/a/1 pass", "n/a/2 incomplete", "n/a/3 incomplete", "n/a/4 incomplete"]);
    assert_eq!((&warned(&report)[..4], warned(&report).len()), (&closed[..4], 5));
}

#[test]
fn a_tree_past_the_limit_of_depth_is_reported() {
    let at = |depth: usize| format!("n/{}sim.log", "d/".repeat(depth));
    let within = tree(&[(&at(DEEPEST_FOLDER), &passing("a", 1))]);
    assert_eq!(within.run(&["triage", "n"]).status, 0);
    let past = tree(&[(&at(DEEPEST_FOLDER + 1), &passing("a", 1))]).run(&["triage", "n"]);
    assert!(past.status == 1 && past.stderr.contains("lies deeper than the limit of 64 folders"), "{}", past.stderr);
}

#[test]
fn a_name_that_is_not_utf8_is_judged_reported_and_recorded() {
    let scratch = tree(&[("n/odd/7/sim.log", "ERROR: no ack\n")]);
    let odd = scratch.path().join(std::ffi::OsStr::from_bytes(b"n/caf\xe9\x1b[2J"));
    fs::rename(scratch.path().join("n/odd"), odd).unwrap();
    assert_eq!(scratch.run(&["reduce", "n", "--out", "n/all.dvlens.jsonl"]).status, 1);
    let report = scratch.json(&["triage", "n", "--history", "h", "--record", "--junit", "j.xml", "--html", "r.html"]);
    assert_eq!(table(&report["runs"], &["test", "seed", "verdict"]), ["caf\u{fffd}\x1b[2J 7 fail"]);
    assert!(!scratch.run(&["triage", "n"]).stdout.contains('\x1b'));
}

#[test]
fn a_failure_above_passing_runs_is_not_taken_for_their_launcher() {
    let scratch = tree(&[("n/a/1/transcript", &failing("a", 1, "CRC")), ("n/a/1/retry/transcript", &passing("a", 1))]);
    assert_eq!(verdicts(&scratch.json(&["triage", "n"])), ["n/a/1/transcript fail", "n/a/1/retry pass"]);
}

#[test]
fn a_huge_line_keeps_the_line_numbers_and_the_report_short() {
    let huge = "x".repeat(3 << 20);
    let scratch = tree(&[("n/1/sim.log", &format!("UVM_INFO {huge}\nUVM_ERROR @ 5: sb [CRC] {}\n", &huge[..100_000]))]);
    assert_eq!(scratch.json(&["triage", "n"])["runs"][0]["first_error"]["line"], 2);
    assert!(scratch.run(&["triage", "n"]).stdout.len() < 2000);
}
