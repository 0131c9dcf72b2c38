//! The history folder: courses over nights, old nights under new rules, several writers and killed ones.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::triage::{failing, passing, table};

/// Writes a night from runs such as `dma:CRC` or `dma:`, which passes. Seeds count up from 1.
fn write_night(scratch: &Scratch, folder: &str, runs: &str) {
    for (run, seed) in runs.split_whitespace().zip(1..) {
        let (test, id) = run.split_once(':').unwrap();
        let log = if id.is_empty() { passing(test, seed) } else { failing(test, seed, id) };
        let written = scratch.write(&format!("{folder}/{test}/{seed}/sim.log"), log);
        // The file system's clock is too coarse to tell these nights apart.
        std::fs::File::open(written).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
    }
}

/// Records each as `n1`, `n2` and so on, and gives the last one's report.
fn record_nights(scratch: &Scratch, nights: &[&str]) -> Value {
    let record = |(runs, number): (&&str, u32)| {
        let name = format!("n{number}");
        write_night(scratch, &name, runs);
        scratch.json(&["triage", &name, "--history", "h", "--record", "--night", &name])
    };
    nights.iter().zip(1..).map(record).collect::<Vec<_>>().pop().unwrap()
}

/// The nights as a later regression sees them.
fn nights(scratch: &Scratch) -> Vec<String> {
    write_night(scratch, "later", "other:");
    let report = scratch.json(&["triage", "later", "--history", "h"]);
    assert_eq!(report["warnings"], json!([]));
    table(&report["history"]["nights"], &["name", "runs", "failures"])
}

fn start(scratch: &Scratch, folder: &str, night: &str) -> Child {
    let args = ["triage", folder, "--history", "h", "--record", "--night", night];
    scratch.command("dvlens").args(args).stdout(Stdio::null()).spawn().unwrap()
}

#[test]
fn each_bucket_shows_its_course() {
    let scratch = Scratch::new();
    let report = record_nights(
        &scratch,
        &[
            "a:STAYS b:BACK c:GROWS d:ONCE e:PAUSE f: g:",
            "a:STAYS b:     c:      d:     f:      g:",
            "a:STAYS b:     c:GROWS d:     f:MENDED g:SKIPPED",
            "a:STAYS a:STAYS a:STAYS a:STAYS f: a:STAYS c:GROWS c:GROWS c:GROWS b:BACK b:BACK e:PAUSE d:FRESH",
        ],
    );
    let fields = ["fingerprint", "status", "trend", "first_seen", "last_seen", "fixed_on", "relapse", "needs_rerun"];
    let rows = |list: &str| {
        let mut rows: Vec<_> =
            table(&report[list], &fields).iter().map(|row| row.replace("|env.sb|got *", "")).collect();
        rows.sort();
        rows
    };
    let tonight = [
        "BACK known [1,0,0,2] n1 n4 n2 returned false",
        "FRESH new [0,0,0,1] n4 n4 null null true",
        "GROWS known [1,0,1,3] n1 n4 n2 growing false",
        "PAUSE known [1,0,0,1] n1 n4 null null false",
        "STAYS known [1,1,1,5] n1 n4 null null false",
    ];
    assert_eq!(rows("buckets"), tonight);
    assert_eq!(rows("fixed"), ["MENDED null [0,0,1,0] n3 n3 n4 null false"]);
    assert_eq!(rows("not_rerun"), ["SKIPPED null [0,0,1,0] n3 n3 null null false"]);
    assert_eq!(rows("dormant"), ["ONCE null [1,0,0,0] n1 n1 n2 null false"]);
    assert_eq!(report["dormant"][0]["one_hit"], true);
    assert_eq!([&report["buckets"][1]["share"], &report["buckets"][1]["cumulative_share"]], [3.0 / 12.0, 8.0 / 12.0]);

    let text = scratch.run(&["triage", "n4", "--history", "h"]).stdout;
    for wanted in
        ["5 buckets; 1 new; 1 returned; 1 fixed", "▃·▃█  first seen n1  growing after a fix on n2", "rerun it"]
    {
        assert!(text.contains(wanted), "{wanted} in {text}");
    }
}

#[test]
fn old_nights_are_bucketed_again_under_todays_rules() {
    let scratch = Scratch::new();
    let plain = record_nights(&scratch, &["a:CRC_RX a:CRC_RX", "a:CRC_TX"]);
    assert_eq!(table(&plain["buckets"], &["status", "trend"]), ["new [0,1]"]);
    let rules =
        scratch.write("rules.yaml", "version: 2\nrules:\n- match: {id: 'CRC_*', path: 'n*'}\n  fingerprint: crc\n");
    let ruled = scratch.json(&["triage", "n2", "--history", "h", "--rules", "rules.yaml"]);
    assert_eq!(table(&ruled["buckets"], &["status", "trend"]), ["known [2,1]"]);
    assert_eq!(ruled["fixed"], json!([]));

    let options = dvlens::triage::TriageOptions { history: Some(scratch.path().join("h")), ..Default::default() };
    let mut triage = dvlens::triage::triage(&[scratch.path().join("n2")], &options, &Default::default()).unwrap();
    let text = "rules:\n- match: {id: 'CRC_*'}\n  fingerprint: crc\n".to_owned();
    triage.regroup(dvlens::rules::Rules::parse(&rules, text).unwrap().into()).unwrap();
    assert_eq!(triage.buckets[0].past.as_ref().unwrap().hits, [2, 1]);
}

#[test]
fn a_recorded_night_is_not_compared_with_itself_or_with_later_ones() {
    let scratch = Scratch::new();
    record_nights(&scratch, &["a:OLD", "a:OLD b:FRESH", "a:OLD b:FRESH"]);
    for args in [&["n2"][..], &["n2/b"], &["n2", "--record"], &["n2", "--night", "n2"]] {
        let report = scratch.json(&[&["triage", "--history", "h"], args].concat());
        assert!(table(&report["buckets"], &["status", "trend"]).contains(&"new [0,1]".to_owned()), "{args:?}");
    }
    assert_eq!(nights(&scratch), ["n1 1 1", "n2 2 2", "n3 2 2"]);
}

#[test]
fn a_folder_that_is_used_every_night_gives_a_night_each_time() {
    let scratch = Scratch::new();
    for name in ["one", "two"] {
        write_night(&scratch, "out", "a:CRC a:");
        scratch.run(&["triage", ".", "--history", "h", "--record", "--night", name]);
    }
    write_night(&scratch, "out", "a:CRC a:");
    assert_eq!(table(&scratch.json(&["triage", ".", "--history", "h"])["buckets"], &["trend"]), ["[1,1,1]"]);
}

#[test]
fn nights_are_in_order_of_the_dates_in_their_names_and_else_of_the_clock() {
    let scratch = Scratch::new();
    for name in [&[][..], &["--night", "2020-03-02"], &["--night", "nightly_20200301"]] {
        write_night(&scratch, "out", "a:");
        scratch.run(&[&["triage", "out", "--history", "h", "--record"], name].concat());
    }
    let found = nights(&scratch);
    assert_eq!(found[..2], ["nightly_20200301 1 0", "2020-03-02 1 0"]);
    assert!(found[2][..10].parse::<chrono::NaiveDate>().is_ok() && found[2][..4] > *"2020", "{found:?}");
}

#[test]
fn a_baseline_decides_what_is_new_and_the_history_still_gives_the_trend() {
    let scratch = Scratch::new();
    record_nights(&scratch, &["a:CRC", "a:CRC"]);
    write_night(&scratch, "good", "a:");
    let status = |baseline| {
        table(
            &scratch.json(&["triage", "n2", "--history", "h", "--baseline", baseline])["buckets"],
            &["status", "trend"],
        )
    };
    assert_eq!([status("good"), status("h/n1")], [["new [1,1]"], ["known [1,1]"]]);
}

#[test]
fn recording_again_replaces_what_was_repeated_and_keeps_the_rest() {
    let scratch = Scratch::new();
    scratch.write("n1/c/9/run.dvlens.jsonl", "");
    record_nights(&scratch, &["a:CRC a: b:CRC"]);
    assert_eq!(nights(&scratch), ["n1 4 3"]);
    write_night(&scratch, "n1", "a:");
    scratch.write("n1/c/9/sim.log", passing("c_test", 9));
    scratch.run(&["reduce", "n1/a", "n1/c", "--out", "again.dvlens.jsonl"]);
    start(&scratch, "again.dvlens.jsonl", "n1").wait().unwrap();
    assert_eq!(nights(&scratch), ["n1 4 1"]);
}

#[test]
fn writers_at_once_neither_lose_runs_nor_count_them_twice() {
    let scratch = Scratch::new();
    let shards: Vec<_> = (0..6).map(|shard| format!("n/config{shard}")).collect();
    shards.iter().for_each(|shard| write_night(&scratch, shard, "a: a: a:CRC b:"));
    let writers: Vec<_> = shards.iter().chain(&shards[..3]).map(|shard| start(&scratch, shard, "n")).collect();
    for mut writer in writers {
        assert_eq!(writer.wait().unwrap().code(), Some(1));
    }
    assert_eq!(nights(&scratch), ["n 24 6"]);
}

#[test]
fn a_killed_writer_leaves_all_of_its_night_or_none() {
    let scratch = Scratch::new();
    write_night(&scratch, "n", &"a: a:CRC ".repeat(50));
    let mut killed = 0;
    for attempt in 0..12 {
        let name = format!("try{attempt}");
        let mut writer = start(&scratch, "n", &name);
        // Its folder is made just before it writes, and the first entry there is the file that it is writing.
        let entries = || scratch.path().join("h").join(&name).read_dir().map(Iterator::count).ok();
        while entries() < Some(attempt % 2) && writer.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        writer.kill().unwrap();
        killed += usize::from(writer.wait().unwrap().code().is_none());
    }
    assert!(killed > 0);
    start(&scratch, "n", "try0").wait().unwrap();
    let found = nights(&scratch);
    assert!(
        found.contains(&"try0 100 50".to_owned()) && found.iter().all(|night| night.ends_with(" 100 50")),
        "{found:?}"
    );
}

#[test]
fn a_damaged_night_is_reported_and_misuse_is_refused() {
    let scratch = Scratch::new();
    record_nights(&scratch, &["a:CRC", "a:CRC"]);
    let file = scratch.path().join("h/n1").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&file, &std::fs::read(&file).unwrap()[..40]).unwrap();
    assert!(scratch.run(&["triage", "n2", "--history", "h"]).stderr.contains("warning: h/n1/"));
    for args in [&["--history", "typo"][..], &["--record"], &["--history", "h", "--record", "--night", "../up"]] {
        assert_eq!(scratch.run(&[&["triage", "n2"], args].concat()).status, 2, "{args:?}");
    }
}
