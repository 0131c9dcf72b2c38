//! The log commands on input that is oversized, truncated or oddly written, and on any number of threads.

use std::fmt::Write;
use std::os::unix::fs::FileExt;

use dvlens::io::ALWAYS_UNPACKED_MIB;
use dvlens::log::LONGEST_LINE_MIB;
use dvlens::log::waiver::MOST_WAIVERS;
use dvlens::metrics::MOST_CURVES;
use rayon::prelude::*;
use serde_json::json;

use crate::support::{Outcome, Scratch};

fn run(scratch: &Scratch, words: &str) -> Outcome {
    scratch.run(&words.split(' ').collect::<Vec<_>>())
}

fn assert_refused(scratch: &Scratch, words: &str, cause: &str) {
    let outcome = run(scratch, words);
    assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{words}: {} {}", outcome.status, outcome.stderr);
}

/// Two lines, and a third that is a hole of `length` bytes.
fn write_holed(scratch: &Scratch, name: &str, line: &str, length: u64) {
    let file = std::fs::File::options().write(true).open(scratch.write(name, line.repeat(2))).unwrap();
    file.write_all_at(format!("\n{line}").as_bytes(), 2 * line.len() as u64 + length).unwrap();
}

#[test]
fn a_line_past_the_limit_is_refused_by_its_number() {
    let (scratch, limit) = (Scratch::new(), LONGEST_LINE_MIB << 20);
    write_holed(&scratch, "run.jsonl", "{\"ts\":1,\"sev\":\"INFO\"}\n", limit);
    assert_eq!(run(&scratch, "log run.jsonl --count").stdout, "3\n");
    write_holed(&scratch, "run.jsonl", "{\"ts\":1,\"sev\":\"INFO\"}\n", limit + 1);
    for command in ["log", "noise", "metrics", "trace"] {
        assert_refused(&scratch, &format!("{command} run.jsonl"), "run.jsonl:3: this line is longer than the limit");
    }
    write_holed(&scratch, "big/sim.log", "UVM_INFO @ 1 ns: env [M] text\n", 2 << 30);
    for command in ["log", "log --follow", "log --fold"] {
        assert_refused(&scratch, &format!("{command} big/sim.log"), "sim.log:3: this line is longer than the limit");
    }
}

/// A zstd frame with `start`, and then blocks that each repeat one byte 128 Ki times, up to a terabyte.
fn endless(start: &str) -> Vec<u8> {
    let (size, blocks) = (start.len() as u32, [0x02, 0x00, 0x10, b'x'].repeat(4096 * 8 * ALWAYS_UNPACKED_MIB as usize));
    [&[0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38], &(size << 3).to_le_bytes()[..3], start.as_bytes(), &blocks[..]].concat()
}

#[test]
fn a_small_file_that_unpacks_without_end_is_refused_but_triage_finds_its_first_error() {
    let scratch = Scratch::new();
    scratch.write_aged("sim.log.zst", endless("UVM_ERROR @ 5 ns: env [CRC] bad\n"));
    let cause = "sim.log.zst: unpacks to more than the limit of 1000 times its size";
    assert_refused(&scratch, "log sim.log.zst", cause);
    let report = scratch.json(&["triage", "sim.log.zst"]);
    assert_eq!([&report["runs"][0]["verdict"], &report["runs"][0]["first_error"]["id"]], ["fail", "CRC"]);
    assert!(report["warnings"][0].as_str().unwrap().contains(cause), "{report}");
}

#[test]
fn too_many_curves_or_waivers_are_refused_at_the_first_one_over() {
    let scratch = Scratch::new();
    let metric = |nth| format!("{{\"ts\":1,\"kind\":\"metric\",\"name\":\"m{nth}\",\"value\":1}}\n");
    scratch.write("run.jsonl", (0..MOST_CURVES + 5).map(metric).collect::<String>());
    assert_refused(&scratch, "metrics run.jsonl", &format!("run.jsonl:{}: more than the limit", MOST_CURVES + 1));
    scratch.write("waivers", "drop id=NOTE reason=why\n".repeat(MOST_WAIVERS + 5));
    assert_refused(&scratch, "noise . --waivers waivers", &format!("waivers:{}: more than the", MOST_WAIVERS + 1));
}

#[test]
fn json_may_nest_to_any_depth() {
    let (scratch, nest) = (Scratch::new(), "[".repeat(200_000) + &"]".repeat(200_000));
    let message = format!("{{\"ts\":1,\"sev\":\"INFO\",\"txn_id\":1,\"deep\":[{nest},7]}}\n");
    let metric = format!("{{\"ts\":1,\"kind\":\"metric\",\"name\":\"m\",\"value\":{{\"x\":{nest},\"p50\":4}}}}\n");
    scratch.write("run.jsonl", message + &metric);
    assert_eq!(run(&scratch, "log run.jsonl --field deep=7 --count").stdout, "1\n");
    assert_eq!(run(&scratch, "metrics run.jsonl --name m.p50 --csv").stdout, "ts,m.p50\n1,4\n");
    assert_eq!(scratch.json(&["trace", "run.jsonl"])["transactions"], 1);
    assert_eq!(run(&scratch, "diff run.jsonl run.jsonl").status, 0);
}

#[test]
fn a_lone_message_among_plain_lines_is_not_split_where_the_file_must_be_cut() {
    let (scratch, filler) = (Scratch::new(), "z".repeat(1023) + "\n");
    let before = filler.repeat(8191) + &filler[10..];
    let message = "ERROR: tb.v:3: it went wrong\n       Time: 50 Scope: tb\n";
    scratch.write("sim.log", before + message + &filler.repeat(1100));
    assert_eq!(run(&scratch, "log sim.log --comp tb").stdout, message);
}

#[test]
fn a_sidecar_is_known_by_its_content_whatever_its_name() {
    let scratch = Scratch::new();
    scratch.write("metrics.txt", "{\"ts\":5,\"kind\":\"metric\",\"name\":\"depth\",\"value\":2}\n");
    assert_eq!(run(&scratch, "metrics metrics.txt --csv").stdout, "ts,depth\n5,2\n");
}

#[test]
fn what_fwrite_leaves_unquoted_or_padded_is_read_and_printed_as_json() {
    let scratch = Scratch::new();
    let line = r#"{"ts":1,"sev":"  ERROR","msg":"top.\wire[0] ","a\q":nan,"b":00ff,"c":[x],"d":-1.5,"e":"\n"}"#;
    scratch.write_aged("run.jsonl", format!("{line}\n"));
    let mended = json!({"ts": 1, "sev": "  ERROR", "msg": r"top.\wire[0] ", r"a\q": "nan", "b": "00ff", "c": "[x]", "d": -1.5, "e": "\n"});
    assert_eq!(scratch.json(&["log", "run.jsonl", "--sev", "error"]), mended);
    assert_eq!(scratch.json(&["triage", "run.jsonl"])["runs"][0]["verdict"], "fail");
}

#[test]
fn results_are_the_same_on_any_number_of_threads() {
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let (mut log, mut sidecar, padding) = (String::new(), String::new(), "x".repeat(400));
    for ts in 0..4000 {
        let (stage, txn, sev) = (rng.u8(..3), ts / 3, if rng.u8(..50) == 0 { "ERROR" } else { "INFO" });
        let (id, comp, msg) = (format!("ID{stage}"), format!("env.c{stage}"), format!("txn={txn} {padding}"));
        writeln!(log, "UVM_{sev} a.sv(1) @ {ts} ns: {comp} [{id}] {msg}{}", "\n  more".repeat(rng.usize(..3))).unwrap();
        let record = json!({"ts": ts, "sev": sev, "id": id, "comp": comp, "msg": msg, "txn_id": txn});
        let metric = json!({"ts": ts, "kind": "metric", "name": id, "mtype": "gauge", "value": rng.u8(..)});
        writeln!(sidecar, "{record}\n{metric}").unwrap();
    }
    scratch.write_aged("other.log", log.replace("txn=77", "txn=7"));
    scratch.write_aged("run/sim.log", log);
    scratch.write_aged("run/run.jsonl", sidecar);
    let commands = [
        "log run --sev error -C 1",
        "log other.log --from 900 --id ID1",
        "noise run",
        "metrics run",
        "trace run",
        "diff run/sim.log other.log",
    ];
    commands.par_iter().for_each(|words| {
        let [one, two, seven] = [1, 2, 7].map(|jobs| run(&scratch, &format!("{words} --json --jobs {jobs}")).stdout);
        assert!(one.len() > 500 && one == two && one == seven, "{words}");
    });
}

#[test]
fn odd_text_stays_text_in_every_report_and_warning() {
    let odd = "=a\u{1b}[2J\u{9b}1m\u{202e}\u{200f}\u{7}<b>\"'`";
    let (scratch, file) = (Scratch::new(), format!("{odd}.jsonl"));
    let record =
        |ts: u8| json!({"ts": ts, "sev": "WARNING", "id": odd, "comp": odd, "msg": odd, "txn_id": odd, odd: ts});
    let metric = json!({"ts": 2, "kind": "metric", "name": odd, "mtype": odd, "value": 1});
    scratch.write_aged(&file, format!("{}\n{}\n{metric}\n{{\"torn", record(1), record(2)));
    scratch.write_aged("good/run.jsonl", format!("{}\n", record(3)));
    let commands: [&[&str]; 9] = [
        &["log"],
        &["noise"],
        &["metrics"],
        &["metrics", "--csv"],
        &["metrics", "--name", "other"],
        &["trace", "--perfetto", "trace.json"],
        &["trace", "--txn", odd],
        &["diff", "good/run.jsonl"],
        &["log", "--sev"],
    ];
    for words in commands {
        // The parser of the command line leaves escapes in where it thinks that colours are wanted.
        let output = scratch.command("dvlens").args(words).arg(&file).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let is_inert = ["\u{1b}[2J", "\u{9b}", "\u{202e}", "\u{200f}", "\u{7}"].iter().all(|part| !text.contains(part));
        assert!(is_inert && text.contains("<b>"), "{words:?}: {text:?}");
    }
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(scratch.path().join("trace.json")).unwrap()).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["args"]["msg"] == odd));
}

#[test]
fn the_disk_cache_evicts_the_least_recently_used_entry() {
    use dvlens::io::{CacheLimit, DiskCache};
    for limit in [CacheLimit::Entries(2), CacheLimit::Bytes(8)] {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::open(&folder.path().join("cache"), limit).unwrap();
        let entries = ["used", "unused", "new"].map(|key| cache.entry(key, "txt"));
        for (seconds, entry) in (0..).zip(&entries[..2]) {
            cache.store(entry, b"four").unwrap();
            let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            std::fs::File::open(entry).unwrap().set_modified(long_ago).unwrap();
        }
        assert!(cache.touch(&entries[0]));
        cache.store(&entries[2], b"four").unwrap();
        assert_eq!(entries.map(|entry| entry.exists()), [true, false, true]);
    }
}
