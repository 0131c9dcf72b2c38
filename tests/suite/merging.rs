//! `dvlens log` over several files, with context, folding and following; and the merged index as its files grow.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use dvlens::io::{Progress, Source};
use dvlens::log::{
    ContextOptions, Filter, IndexUse, LogIndex, MatchCache, Matches, MergedIndex, Repeats, WriterState, finished_end,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, seeded};

/// Its times are bare picoseconds.
pub const LOG: &str = "\
UVM_INFO @ 0: reporter [RNTST] Running test small...
UVM_INFO drv.sv(4) @ 10000: uvm_test_top.sqr@@burst [DRV] sent addr=0x40 txn_id=7
UVM_INFO mon.sv(5) @ 12500: uvm_test_top.mon [POLL] busy 1
UVM_INFO mon.sv(5) @ 20000: uvm_test_top.mon [POLL] busy 2
UVM_INFO mon.sv(5) @ 30000: uvm_test_top.mon [POLL] busy 3
UVM_WARNING mon.sv(9) @ 40000: uvm_test_top.mon [SLOW] late
UVM_ERROR sb.sv(70) @ 50000: uvm_test_top.sb [CRC] wrong txn_id=7
  want 5
--- UVM Report Summary ---
";

pub const SIDECAR: &str = r#"{"ts":0,"sev":"INFO","id":"RNTST","comp":"reporter","msg":"Running test small...","verbosity":0}
{"ts":10,"sev":"INFO","id":"GEN","comp":"uvm_test_top.sqr","msg":"made","txn_id":7,"verbosity":300}
{"ts":10,"sev":"INFO","id":"DRV","comp":"uvm_test_top.sqr","msg":"sent addr=0x40 txn_id=7","txn_id":7,"verbosity":200}
{"ts":11,"kind":"metric","name":"depth","mtype":"gauge","value":1}
{"ts":13,"sev":"INFO","id":"POLL","comp":"uvm_test_top.mon","msg":"busy 1","verbosity":100}
{"ts":20,"sev":"INFO","id":"POLL","comp":"uvm_test_top.mon","msg":"busy 2","verbosity":100}
{"ts":30,"sev":"INFO","id":"POLL","comp":"uvm_test_top.mon","msg":"busy 3","verbosity":100}
{"ts":45,"sev":"INFO","id":"HOP","comp":"uvm_test_top.bus","msg":"moved","verbosity":"UVM_DEBUG","dut":{"state":"IDLE"}}
{"ts":50,"sev":"ERROR","id":"CRC","comp":"uvm_test_top.sb","msg":"wrong txn_id=7\n  want 5","phase":"main","seq":["burst","top"]}
"#;

pub fn small_run() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_aged("run/sim.log", LOG);
    scratch.write_aged("run/run.jsonl", SIDECAR);
    scratch
}

pub fn append(path: &Path, text: &str) {
    std::fs::OpenOptions::new().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

fn log(scratch: &Scratch, words: &str) -> crate::support::Outcome {
    scratch.run(&["log"].into_iter().chain(words.split_whitespace()).collect::<Vec<_>>())
}

fn records(scratch: &Scratch, words: &str) -> Vec<Value> {
    let outcome = log(scratch, &format!("{words} --json"));
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ids(scratch: &Scratch, words: &str) -> String {
    records(scratch, words).iter().filter_map(|record| record["id"].as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_runs_files_are_merged_by_time_with_each_message_once() {
    let scratch = small_run();
    for paths in ["run", "run/run.jsonl run/sim.log", "run run/sim.log"] {
        assert_eq!(ids(&scratch, paths), "RNTST GEN DRV POLL POLL POLL SLOW HOP CRC", "{paths}");
    }
    let outcome = log(&scratch, "run --txn 7");
    assert!(outcome.stderr.contains("1ps, from the sidecar"), "{}", outcome.stderr);
    let lines: Vec<_> = outcome.stdout.lines().collect();
    assert_eq!(lines[0], "INFO @ 10 ns: uvm_test_top.sqr [GEN] made  txn_id=7  verbosity=300");
    assert_eq!(lines[1..], [1, 6, 7].map(|line| LOG.lines().nth(line).unwrap()));
    assert_eq!(log(&scratch, "run --count").stdout, "9\n");
    let worst = records(&scratch, "run --sev warning");
    assert_eq!(
        [&worst[0]["log_file"], &worst[0]["line"], &worst[1]["phase"]],
        [&json!("run/sim.log"), &json!(6), &json!("main")]
    );
}

#[test]
fn a_record_decides_for_its_line_in_the_log() {
    let scratch = small_run();
    let cases = [
        ("run --verbosity low", "RNTST POLL POLL POLL SLOW CRC"),
        ("run --verbosity 300 --from 10ns --to 45ns --id ???", "GEN DRV"),
        ("run --field phase=m* --grep sb.sv", "CRC"),
        ("run --field seq=top", "CRC"),
        ("run --field dut.state=IDLE", "HOP"),
        ("run --field addr=0x4? --field txn_id=7", "DRV"),
        ("run/sim.log --field addr=0x40", "DRV"),
        ("run/sim.log --field addr=0x4", ""),
        ("run --from 40000", "SLOW HOP CRC"),
    ];
    for (words, wanted) in cases {
        assert_eq!(ids(&scratch, words), wanted, "{words}");
    }
}

#[test]
fn verbosity_is_read_from_a_log_that_prints_it_and_its_absence_is_reported() {
    let scratch = small_run();
    scratch.write("shown.log", "UVM_INFO(UVM_HIGH) @ 1 ns: a [A] x\nUVM_INFO(150) @ 2 ns: a [B] y\n");
    assert_eq!(ids(&scratch, "shown.log --verbosity UVM_MEDIUM"), "B");
    assert!(
        log(&scratch, "run/sim.log --verbosity low")
            .stderr
            .contains("--verbosity left nothing out, because only a sidecar records each message's verbosity")
    );
}

#[test]
fn bare_times_are_not_merged_with_others_on_a_guess() {
    let scratch = Scratch::new();
    scratch.write("a.log", "UVM_INFO @ 3000: a [A] x\n");
    scratch.write("b.log", "UVM_INFO @ 5 ns: b [B] y\n");
    assert!(log(&scratch, "a.log b.log").stderr.contains("a.log prints times without a unit"));
    assert_eq!(
        [ids(&scratch, "a.log b.log --time-unit ps"), ids(&scratch, "a.log b.log --time-unit ns")],
        ["A B", "B A"]
    );
}

#[test]
fn context_and_folding_count_whole_messages() {
    let scratch = small_run();
    assert_eq!(ids(&scratch, "run --id SLOW -C 1"), "POLL SLOW HOP");
    assert_eq!(ids(&scratch, "run --id HOP -C 1 -B 0"), "HOP CRC");
    assert_eq!(log(&scratch, "run --id SLOW -C 3 --count").stdout, "1\n");
    let starts: Vec<_> =
        log(&scratch, "run/sim.log --txn 7 -B 1").stdout.lines().map(|line| line[..2].to_owned()).collect();
    assert_eq!(starts, ["UV", "UV", "--", "UV", "UV", "  "]);
    assert!(log(&scratch, "run --fold").stdout.contains("busy 1\n    ... 2 repeats\nUVM_WARNING"));
    let folded = records(&scratch, "run --id SLOW -B 3 --fold");
    assert_eq!((folded.len(), &folded[0]["repeats"], &folded[0]["is_context"]), (2, &json!(2), &json!(true)));
}

#[test]
fn a_record_joined_to_a_truncated_one_is_counted_whatever_the_filter() {
    let scratch = Scratch::new();
    scratch.write(
        "run.jsonl",
        format!("{SIDECAR}{{\"ts\":60,\"sev\":\"INFO\",\"ms{{\"ts\":61,\"sev\":\"ERROR\"}}\n{SIDECAR}"),
    );
    for words in ["--sev error", "--id CRC", "--id CRC --fold"] {
        let outcome = log(&scratch, &format!("run.jsonl --count {words} --verbosity debug"));
        assert!(outcome.stdout == "2\n" && outcome.stderr.contains("skipped 1 line"), "{}", outcome.stderr);
        assert!(log(&scratch, &format!("run.jsonl {words}")).stderr.contains("skipped 1 line"), "{words}");
    }
}

#[test]
fn lines_that_end_in_carriage_returns_alone_are_refused_by_name() {
    let scratch = Scratch::new();
    scratch.write("sim.log", LOG.replace('\n', "\r"));
    let outcome = log(&scratch, "sim.log");
    assert!(outcome.status == 2 && outcome.stderr.contains("CR alone"), "{}", outcome.stderr);
    scratch.write("run.jsonl", SIDECAR.replace('\n', "\r"));
    assert_eq!(scratch.run(&["triage", "."]).stderr.matches("CR alone").count(), 2);
    assert!(["metrics", "trace"].iter().all(|command| scratch.run(&[command, "."]).status == 2));
    scratch.write("sim.log", format!("{}\n{LOG}", "compiling 50%\r".repeat(3000)));
    assert_eq!(log(&scratch, "sim.log --sev error --count").stdout, "1\n");
}

#[test]
fn long_files_merge_across_spans() {
    let (scratch, mut text, mut sidecar) = (Scratch::new(), String::new(), String::new());
    for nth in 0..30_000 {
        let ns = nth / 7;
        text += &if nth % 3 > 0 { format!("UVM_INFO a.sv(1) @ {ns} ns: env [M] n={nth}\n") } else { String::new() };
        sidecar +=
            &format!("{}\n", json!({"ts": ns, "sev": "INFO", "id": "M", "comp": "env", "msg": format!("n={nth}")}));
    }
    scratch.write("sim.log", text);
    scratch.write("run.jsonl", sidecar);
    let listing = log(&scratch, "sim.log run.jsonl").stdout;
    assert!(listing.lines().map(|line| line.rsplit('=').next().unwrap().parse::<u32>().unwrap()).eq(0..30_000));
}

struct Follower(Child, Receiver<String>);

impl Follower {
    fn start(scratch: &Scratch, words: &str) -> Follower {
        let mut command = Command::new(BINARY);
        command.args(["log", "--follow"]).args(words.split(' ')).current_dir(scratch.path());
        command.env("HOME", scratch.path()).env_remove("XDG_CONFIG_HOME");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (out, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || out.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Follower(child, lines)
    }

    fn expect(&self, endings: &[&str]) {
        for ending in endings {
            let line = self.1.recv_timeout(Duration::from_secs(30)).expect(ending);
            assert!(line.ends_with(ending), "{line:?} should end in {ending:?}");
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn message_line(ns: u32, text: &str) -> String {
    format!("UVM_INFO @ {ns} ns: env [M] {text}\n")
}

#[test]
fn following_goes_through_growth_truncation_and_replacement() {
    let scratch = Scratch::new();
    let path = scratch.write("sim.log", message_line(1, "one") + "UVM_INFO @ 2 ns: env [M] tw");
    let follower = Follower::start(&scratch, "sim.log");
    follower.expect(&["one"]);
    append(&path, "o\n");
    follower.expect(&["[M] two"]);
    scratch.write("sim.log", message_line(1, "cut"));
    follower.expect(&["cut"]);
    scratch.write("sim.log", message_line(1, "a rerun that is already longer"));
    follower.expect(&["[M] a rerun that is already longer"]);
    let new = scratch.write("new", message_line(1, "a rerun that is already longer") + &message_line(2, "replaced"));
    append(&path, &message_line(2, "last words"));
    std::fs::rename(new, &path).unwrap();
    follower.expect(&["last words", "longer", "replaced"]);
}

#[test]
fn following_shows_a_message_once_though_its_copies_are_flushed_apart() {
    let scratch = Scratch::new();
    let record =
        |ns: u32, msg: &str| format!("{}\n", json!({"ts": ns, "sev": "INFO", "id": "M", "comp": "env", "msg": msg}));
    let (text, sidecar) = (scratch.write("sim.log", message_line(1, "one")), scratch.write("run.jsonl", ""));
    let follower = Follower::start(&scratch, "sim.log run.jsonl");
    follower.expect(&["one"]);
    append(&sidecar, &(record(1, "one") + &record(2, "two")));
    follower.expect(&["two"]);
    append(&text, &(message_line(2, "two") + &message_line(3, "three")));
    follower.expect(&["three"]);
}

#[test]
fn following_a_folder_takes_in_a_sidecar_that_is_opened_later() {
    let scratch = Scratch::new();
    let text = scratch.write("run/sim.log", "UVM_INFO @ 1000: env [M] one\n");
    let follower = Follower::start(&scratch, "run");
    follower.expect(&["one"]);
    let record =
        |ns: u32, msg: &str| format!("{}\n", json!({"ts": ns, "sev": "INFO", "id": "M", "comp": "env", "msg": msg}));
    scratch.write("run/run.jsonl", record(1, "one") + &record(2, "quiet"));
    follower.expect(&["quiet"]);
    append(&text, "UVM_INFO @ 3000: env [M] three\n");
    follower.expect(&["three"]);
}

#[test]
fn following_a_folder_takes_in_a_second_log() {
    let scratch = Scratch::new();
    scratch.write_aged("run/sim.log", message_line(1, "one"));
    let follower = Follower::start(&scratch, "run");
    follower.expect(&["one"]);
    scratch.write_aged("run/bus.log", message_line(2, "two"));
    follower.expect(&["two"]);
}

fn whole_lines(name: &str, text: &str) -> (Arc<Source>, u64) {
    let source = Source::from_bytes(name, text);
    let end = finished_end(&source, WriterState::Paused).unwrap();
    (source.into(), end)
}

/// A log and a sidecar of the same messages, each of which is in either or both.
fn two_files(messages: &[(u8, u8, u8)]) -> [String; 2] {
    let (mut text, mut sidecar, mut ns) = ("starting\n".to_owned(), "{\"ts\":0,\"kind\":\"run\"}\n".to_owned(), 0);
    for &(step, kind, files) in messages {
        ns += u32::from(step);
        let (sev, msg) =
            [("INFO", "a 1"), ("INFO", "a 2"), ("ERROR", "b\n  more\n\n  yet more"), ("WARNING", "c")][kind as usize];
        match files {
            0 => text += &format!("** Error: late\n   Time: {ns} ns  Iteration: 0\n"),
            1 => {}
            _ => text += &format!("UVM_{sev} @ {ns} ns: env [M] {msg}\n"),
        }
        if files % 2 == 1 {
            sidecar += &format!("{}\n", json!({"ts": ns, "sev": sev, "id": "M", "comp": "env", "msg": msg}));
        }
    }
    [text, sidecar]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_index_that_grew_equals_one_built_at_once(
        messages in prop::collection::vec((0u8..2, 0u8..4, 0u8..4), 1..30),
        steps in prop::collection::vec([0usize..150, 0usize..150], 1..12),
    ) {
        let (texts, progress) = (two_files(&messages), &Progress::default());
        let open = |text: &str| LogIndex::among(IndexUse::Others, Source::from_bytes("f", text).into(), text.len() as u64, None, progress).unwrap();
        let (filter, pattern) = (Filter { grep: "a|yet".parse().ok(), ..Filter::default() }, "more|late".parse().unwrap());
        let shaping = ContextOptions { before: 1, after: 0, repeats: Repeats::Folded };
        let state = |index: &MergedIndex, grades: &mut MatchCache, matches: &mut Matches| {
            let rows: Vec<_> = (0..index.len() as u32).map(|row| index.read(row).unwrap()).collect();
            let kept = grades.select(index, &filter, shaping, progress).unwrap();
            (rows, index.errors().to_vec(), kept.rows, kept.folds, matches.search(index, &pattern, progress).unwrap())
        };
        let mut lengths = [0, 1].map(|file| texts[file].len().min(22 + steps[0][file]));
        let mut index = MergedIndex::new([0, 1].map(|file| open(&texts[file][..lengths[file]])).into());
        let (mut grades, mut matches) = Default::default();
        for step in steps.iter().chain([&[1 << 20; 2]]) {
            state(&index, &mut grades, &mut matches);
            lengths = [0, 1].map(|file| texts[file].len().min(lengths[file] + step[file]));
            index.grow(|file, own| {
                let (source, end) = whole_lines("f", &texts[file][..lengths[file]]);
                own.grow(source, end, progress)
            }).unwrap();
        }
        let at_once = MergedIndex::new(texts.iter().map(|text| open(text)).collect());
        prop_assert_eq!(state(&index, &mut grades, &mut matches), state(&at_once, &mut MatchCache::default(), &mut Matches::default()));
    }
}

#[test]
fn an_index_of_an_empty_file_catches_up_with_the_large_sidecar_that_it_becomes() {
    use dvlens::log::{FileGrowth, LogFile};
    let (scratch, progress, hints) = (Scratch::new(), &dvlens::io::Progress::default(), &None);
    scratch.write("run.jsonl", "");
    let mut file = LogFile::open(&scratch.path().join("run.jsonl"), Some(hints), progress).unwrap();
    let mut index = LogIndex::of_file(&mut file, 0, IndexUse::Alone, hints, progress).unwrap();
    // The index misses the first of the two polls, as the screen's spare copy does.
    for count in [10_000, 10_001] {
        let records = "{\"ts\":5,\"sev\":\"INFO\",\"msg\":\"hello\"}\n".repeat(count);
        std::fs::write(file.path(), records).unwrap();
        let Some(FileGrowth::Grown(grown)) = file.poll(Some(hints), progress).unwrap() else { panic!("it has grown") };
        file = grown;
    }
    let end = file.source.len();
    index.catch_up(&mut file, end, hints, progress).unwrap();
    assert_eq!(index.read(&[10_000]).unwrap()[0].text, "hello");
}
