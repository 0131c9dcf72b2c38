//! Departures, change points and diagnoses, on a model of a port whose faults are planted at a known time.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Scratch;

const SAMPLES: u64 = 60;
const LULL: Range<u64> = 12..22;
const FAULT: u64 = 30;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Deadlock,
    Drops,
    Slow,
    Crawl,
    /// The job is killed while the port is idle.
    KilledInLull,
}

/// Sample `n` is taken at `n` microseconds; `per` of them make one record.
fn sidecar(fault: Fault, seed: u64, per: u64) -> String {
    let (mut rng, mut text) = (Rng::with_seed(seed), String::new());
    let (host, mut lost, mut done) = (100 * rng.u64(1..8), 0, 0);
    let end = match fault {
        Fault::Deadlock | Fault::Crawl => FAULT + 6,
        Fault::KilledInLull => LULL.end - 1,
        _ => SAMPLES,
    };
    for sample in 1..=end {
        let has = |planted| fault == planted && sample >= FAULT;
        let is_busy = !LULL.contains(&sample) && sample < SAMPLES - 2;
        let asked = (0..100).filter(|_| is_busy && rng.u8(..100) < 20).count() as u64;
        let unanswered = if has(Fault::Deadlock) { asked } else { asked / 4 * u64::from(has(Fault::Drops)) };
        (lost, done) = (lost + unanswered, done + asked - unanswered);
        if sample % per != 0 {
            continue;
        }
        let (busy, wait) = (rng.u64(..5) * u64::from(is_busy), rng.u64(90..110) * (1 + u64::from(has(Fault::Slow))));
        let waits = if done == 0 {
            json!({"n": 0})
        } else {
            json!({"p50": wait, "p95": wait + 9, "p99": wait + 20, "n": done})
        };
        // One slow sample is the host's doing.
        let speed = host * rng.u64(90..110) / if has(Fault::Crawl) || sample == 8 { 20 } else { 1 };
        for (name, mtype, value) in [
            ("replies", "counter", json!(std::mem::take(&mut done))),
            ("wait", "histogram", waits),
            ("free", "gauge", json!(if has(Fault::Deadlock) { 0 } else { 8 - busy })),
            ("held", "gauge", json!(busy * u64::from(!has(Fault::Deadlock)) + lost)),
            ("sim_rate", "gauge", json!(speed)),
        ] {
            writeln!(
                text,
                "{}",
                json!({"ts": sample * 1000, "kind": "metric", "name": name, "mtype": mtype, "value": value})
            )
            .unwrap();
        }
    }
    text
}

fn with_passing(runs: u64, per: u64) -> Scratch {
    let scratch = Scratch::new();
    (0..runs)
        .for_each(|seed| scratch.write_aged(&format!("good/port/{seed}/run.jsonl"), sidecar(Fault::None, seed, per)));
    scratch
}

fn judge(scratch: &Scratch, fault: Fault, seed: u64, options: &[&str]) -> Value {
    let run = format!("bad/port/{seed}");
    scratch.write_aged(&format!("{run}/run.jsonl"), sidecar(fault, seed, 1));
    scratch.json(&[&["metrics", &run], options].concat())
}

fn is_at_the_fault(ns: &Value) -> bool {
    ns.as_u64().is_some_and(|ns| (FAULT - 1..=FAULT + 2).contains(&(ns / 1000)))
}

const BASELINE: &[&str] = &["--baseline", "good"];
const FAULTS: [(Fault, &str, &[&str]); 4] = [
    (Fault::Deadlock, "hang", &["replies", "free", "held"]),
    (Fault::Drops, "none", &["held", "replies"]),
    (Fault::Slow, "none", &["wait.p50", "wait.p95", "wait.p99"]),
    (Fault::Crawl, "simulator-slowdown", &["sim_rate"]),
];

#[test]
fn each_fault_departs_when_it_was_planted_and_is_named() {
    for runs in [3, 30] {
        let scratch = with_passing(runs, 1);
        for (fault, diagnosis, leaders) in FAULTS {
            let report = judge(&scratch, fault, 100, BASELINE);
            assert_eq!((&report["diagnosis"], &report["passing_runs"]), (&json!(diagnosis), &json!(runs)));
            assert!(is_at_the_fault(&report["departure_ns"]), "{}", report["summary"]);
            assert!(leaders.iter().any(|name| report["series"][0]["name"] == *name), "{}", report["summary"]);
        }
    }
}

#[test]
fn a_run_is_slow_only_if_its_own_speed_falls_and_it_has_not_hung() {
    let diagnosis = |passing: &[(usize, u32)], failing: &[(usize, u32)], more: &str| {
        let speeds = |stretches: &[(usize, u32)]| -> String {
            let samples = stretches.iter().flat_map(|&(count, speed)| vec![speed; count]).zip(1..);
            let record = |(speed, us): (u32, u64)| json!({"ts": us * 1000, "kind": "metric", "name": "sim_rate", "mtype": "gauge", "value": speed});
            samples.map(|sample| format!("{}\n", record(sample))).collect()
        };
        let scratch = Scratch::new();
        (0..3).for_each(|seed| scratch.write_aged(&format!("good/port/{seed}/run.jsonl"), speeds(passing)));
        scratch.write_aged("bad/port/9/run.jsonl", speeds(failing) + more);
        scratch.json(&["metrics", "bad/port/9", "--baseline", "good"])["diagnosis"].take()
    };
    let draining = [(20, 10), (3, 300)];
    assert_eq!(diagnosis(&draining, &[(36, 10)], ""), "none");
    assert_eq!(diagnosis(&[(14, 300), (6, 10), (3, 300)], &[(14, 300), (22, 10)], ""), "none");
    assert_eq!(diagnosis(&draining, &[(12, 10), (24, 1)], ""), "simulator-slowdown");
    let deadlock = sidecar(Fault::Deadlock, 1, 1);
    let deadlock: String = deadlock.split_inclusive('\n').filter(|line| !line.contains("sim_rate")).collect();
    assert_eq!(diagnosis(&[(36, 300)], &[(30, 300), (6, 10)], &deadlock), "hang");
}

#[test]
fn without_a_baseline_change_points_come_from_a_curves_own_history() {
    let scratch = Scratch::new();
    for (fault, diagnosis, _) in FAULTS {
        let report = judge(&scratch, fault, 100, &[]);
        assert_eq!((&report["diagnosis"], &report["departure_ns"]), (&json!(diagnosis), &Value::Null));
        assert!(is_at_the_fault(&report["series"][0]["bend_ns"]), "{}", report["summary"]);
    }
}

#[test]
fn without_a_baseline_one_silent_sample_shows_a_hang_if_a_queue_piles_up() {
    let diagnosis = |last_levels: [u64; 2]| {
        let samples = (0..20).map(|nth| (40, 3 + nth % 4)).chain([(4, last_levels[0]), (0, last_levels[1])]);
        let records = samples.zip(1..).map(|((done, held), us)| {
            let record = |name, mtype, value| json!({"ts": us * 1000, "kind": "metric", "name": name, "mtype": mtype, "value": value});
            format!("{}\n{}\n", record("done", "counter", done), record("held", "gauge", held))
        });
        let scratch = Scratch::new();
        scratch.write_aged("run.jsonl", records.collect::<String>());
        scratch.json(&["metrics", "run.jsonl"])["diagnosis"].clone()
    };
    assert_eq!(diagnosis([40, 80]), "hang");
    assert_eq!(diagnosis([5, 16]), "none", "a pool that fills as the run drains");
}

#[test]
fn a_hang_says_when_completions_stopped_and_which_queue_is_stuck() {
    let report = judge(&with_passing(4, 1), Fault::Deadlock, 100, BASELINE);
    assert_eq!((&report["stopped_ns"], &report["stuck_queue"]), (&json!(29_000), &json!("held")));
    let summary = report["summary"].as_str().unwrap();
    assert!(
        summary.contains("(replies) stopped by 29,000 ns") && summary.contains("held stopped draining"),
        "{summary}"
    );
}

#[test]
fn lulls_slow_hosts_and_few_passing_runs_raise_no_alarm() {
    for runs in [1, 2, 5, 30] {
        let scratch = with_passing(runs, 1);
        for (seed, fault) in (100..).zip([Fault::None; 8].into_iter().chain([Fault::KilledInLull])) {
            let report = judge(&scratch, fault, seed, BASELINE);
            assert!(report["departure_ns"].is_null() && report["diagnosis"] == "none", "{runs}: {}", report["summary"]);
        }
    }
}

#[test]
fn passing_runs_may_be_sampled_at_another_interval() {
    let report = judge(&with_passing(10, 2), Fault::None, 100, &[BASELINE, &["--name", "replies"]].concat());
    let [low, high] = [0, 1].map(|side| report["series"][0]["band"][40][side].as_f64().unwrap());
    assert!(10.0 < low && low < 20.0 && 20.0 < high && high < 30.0, "{low} to {high}");
    assert!(report["departure_ns"].is_null(), "{}", report["summary"]);
}

#[test]
fn the_band_holds_only_passing_runs_of_the_same_test_and_never_the_run_itself() {
    let scratch = with_passing(3, 1);
    scratch.write_aged("good/other/7/run.jsonl", sidecar(Fault::None, 7, 1));
    let error = r#"{"ts":60000,"sev":"ERROR","id":"LEFT","comp":"sb","msg":"replies are missing"}"#;
    scratch.write_aged("good/port/8/run.jsonl", sidecar(Fault::Drops, 8, 1) + error);
    assert_eq!(judge(&scratch, Fault::None, 100, BASELINE)["passing_runs"], 3);
    assert_eq!(scratch.json(&["metrics", "good/port/0", "--baseline", "good"])["passing_runs"], 2);
    scratch.write_aged("bad/new/1/run.jsonl", sidecar(Fault::None, 1, 1));
    let outcome = scratch.run(&["metrics", "bad/new/1", "--baseline", "good"]);
    assert!(outcome.stderr.contains("no passing run of this test, new"), "{}", outcome.stderr);
}

#[test]
fn a_text_log_has_a_change_point_where_a_message_stops() {
    let scratch = Scratch::new();
    let log = |last_reply: u64| {
        let line = |ns: u64, id: &str| format!("UVM_INFO a.sv(1) @ {ns}000: env [{id}] seen\n");
        let pair = |ns| line(ns, "ASK") + &if ns <= last_reply { line(ns, "REPLY") } else { String::new() };
        (1..=1000).map(|nth| pair(nth * 10)).collect::<String>() + "TEST PASSED\n"
    };
    scratch.write_aged("good/port/1/sim.log", log(10_000));
    scratch.write_aged("bad/port/2/sim.log", log(6000));
    for baseline in [&[][..], BASELINE] {
        let report =
            scratch.json(&[&["metrics", "bad/port/2", "--time-unit", "1ps", "--name", "[REPLY]"], baseline].concat());
        let replies = &report["series"][0];
        assert_eq!(
            json!([report["source"], replies["bend"], replies["bend_ns"]]),
            json!(["log-messages", "down", 6100])
        );
        assert_eq!(json!([replies["unit"], replies["rates"][0]]), json!(["/us", 100.0]));
    }
    assert!(scratch.run(&["metrics", "bad/port/2"]).stderr.contains("give --time-unit"));
}

#[test]
fn of_the_samples_only_the_credit_leak_hangs_and_no_passing_run_departs() {
    let (scratch, samples) = (Scratch::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights"));
    let triage = scratch.json(&["triage", &format!("{samples}/tonight")]);
    for run in triage["runs"].as_array().unwrap() {
        let report =
            scratch.json(&["metrics", run["path"].as_str().unwrap(), "--baseline", &format!("{samples}/yesterday")]);
        let hangs = run["first_error"]["id"].to_string().contains("WATCHDOG");
        assert_eq!(report["diagnosis"], if hangs { "hang" } else { "none" }, "{}", run["path"]);
        assert!(run["verdict"] != "pass" || report["departure_ns"].is_null(), "{}", run["path"]);
    }
}
