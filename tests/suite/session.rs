//! The session behind the commands and the screen: what it loads, and its requests and results as JSON.

use std::path::Path;
use std::sync::Arc;

use dvlens::compare::Edge;
use dvlens::io::Progress;
use dvlens::session::{FilePairs, RankOptions, Request, Session, WaveFiles};
use serde_json::{Value, from_value, json, to_value};

use crate::driver::{Screen, WIDE, request};
use crate::support::Scratch;
use crate::waves::dump;

const NIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights");

fn sample(run: &str) -> Session {
    let mut request = Request::default();
    request.triage.baseline = Some(format!("{NIGHTS}/yesterday").into());
    Session::open(&request, Path::new(&format!("{NIGHTS}/tonight/{run}")), &Progress::default()).unwrap()
}

/// A handshake that transfers in every cycle. Its data is `late` at the falling edge at 25 ns, and at no rising edge.
fn two_dumps() -> Scratch {
    let scratch = Scratch::new();
    let vars = "$var wire 1 c clk $end $var wire 1 v in_valid $end $var wire 1 r in_ready $end \
                $scope module dut $end $var wire 1 q busy $end $upscope $end $var wire 8 d in_data $end";
    for (name, late) in [("good.vcd", "1"), ("bad.vcd", "11")] {
        let changes =
            format!("#0 0c 1v 1r 0q b1 d #10 1c #15 0c #20 1c #22 b{late} d #25 0c #27 b1 d #30 1c #35 0c #40 1c");
        scratch.write(name, dump(vars, &changes));
    }
    scratch
}

fn session_of_pair(scratch: &Scratch, request: &Request) -> Session {
    let files = FilePairs::one(["good.vcd", "bad.vcd"].map(|name| scratch.path().join(name)));
    Session::new(request).with_waves(Some(WaveFiles::Pairs(files)))
}

#[test]
fn threads_that_ask_at_once_share_one_ranking() {
    let session = sample("dma_frames/101");
    let rank = || session.clone().ranking(&Progress::default()).unwrap().clone();
    let (one, other) = std::thread::scope(|threads| {
        let other = threads.spawn(rank);
        (rank(), other.join().unwrap())
    });
    assert!(Arc::ptr_eq(&one, &other) && one.ranking.accused > 0);
    let explanation = session.explain(&Progress::default()).unwrap();
    assert!(Arc::ptr_eq(&explanation.causes.unwrap().ranking, &one.ranking));
}

#[test]
fn ranking_again_keeps_the_waveforms_open() {
    let (scratch, progress) = (two_dumps(), Progress::default());
    let session = session_of_pair(&scratch, &Request::default());
    let (waves, first) = (session.waves(&progress).unwrap(), session.ranking(&progress).unwrap());
    let again = session.reranked(Default::default());
    assert!(Arc::ptr_eq(waves, again.waves(&progress).unwrap()));
    assert!(!Arc::ptr_eq(first, again.ranking(&progress).unwrap()));
}

#[test]
fn the_rtl_stays_bound_after_ranking() {
    let (mut options, progress) = (RankOptions::default(), Progress::default());
    let sources = std::fs::read_dir(format!("{NIGHTS}/../rtl")).unwrap();
    options.design.rtl = sources.map(|entry| entry.unwrap().path()).collect();
    let session = sample("dma_frames/101").reranked(options.clone());
    assert!(session.ranking(&progress).unwrap().ranking.suspects[0].source.is_some());
    // Loading it again would fail.
    let cancelled = Progress::default();
    cancelled.cancel();
    let rtl = session.reranked(options).binding(&cancelled).unwrap().clone();
    assert!(Arc::ptr_eq(&rtl, session.binding(&cancelled).unwrap()));
    assert_eq!(rtl.model().body(rtl.root()).module, "soc");
}

#[test]
fn a_cancelled_load_does_not_spoil_the_next() {
    let (session, cancelled) = (sample("dma_frames/101"), Progress::default());
    cancelled.cancel();
    assert!(session.waves(&cancelled).is_err());
    assert!(session.waves(&Progress::default()).unwrap().comparison.is_some());
}

fn printed(words: &[&str]) -> Value {
    let Value::Object(mut fields) = Scratch::new().json(words) else { unreachable!() };
    fields.remove("json_version");
    Value::Object(fields)
}

#[test]
fn a_request_in_json_gives_the_result_that_the_command_prints() {
    let (session, progress) = (sample("job_parity/207"), &Progress::default());
    let [run, baseline] = ["tonight/job_parity/207", "yesterday"].map(|path| format!("{NIGHTS}/{path}"));
    let traced = session.trace(&from_value(json!({"from": "1us", "top": 300})).unwrap(), progress).unwrap();
    assert_eq!(to_value(traced).unwrap(), printed(&["trace", &run, "--from", "1us", "--top", "300"]));
    let values = session.query_wave(&from_value(json!({"at": "2us"})).unwrap(), progress).unwrap();
    assert_eq!(to_value(values).unwrap(), printed(&["wave", &format!("{run}/dump.vcd.gz"), "--at", "2us"]));
    let request = from_value(json!({"ignore_time": true, "filter": {"sev": "error"}})).unwrap();
    let options = ["diff", &run, "--baseline", &baseline, "--transactions", "--ignore-time", "--sev", "error"];
    assert_eq!(to_value(session.diff_transactions(&request, progress).unwrap()).unwrap(), printed(&options));
    assert_eq!(
        to_value(session.explain(progress).unwrap()).unwrap(),
        printed(&["explain", &run, "--baseline", &baseline])
    );
}

#[test]
fn a_request_on_a_regression_gives_the_result_that_the_command_prints() {
    let (night, progress, scratch) = (format!("{NIGHTS}/tonight"), &Progress::default(), Scratch::new());
    let session = Session::of_paths(&[night.clone().into()], Default::default(), Default::default());
    let triage = session.triage(&from_value(json!({"suspects": "usual"})).unwrap(), progress).unwrap();
    assert_eq!(to_value(triage).unwrap(), printed(&["triage", &night]));
    let noise = session.noise(&from_value(json!({"by": "bytes", "top": 2})).unwrap(), progress).unwrap();
    assert_eq!(to_value(noise).unwrap(), printed(&["noise", &night, "--by", "bytes", "--top", "2"]));
    let labels = scratch.write("labels.csv", "run,label\ndma_frames/101,padding\njob_parity/207,parity\n");
    let score = session.score(&from_value(json!({"labels": labels})).unwrap(), progress, |_| {}).unwrap();
    assert_eq!(to_value(score).unwrap(), printed(&["score", &night, "--labels", labels.to_str().unwrap()]));
}

#[test]
fn handshakes_are_compared_on_the_sessions_edge_and_in_its_window() {
    let scratch = two_dumps();
    let compare = |edge, [from, to]: [Option<&str>; 2]| {
        let mut request = Request::default();
        let policy = &mut request.waves.policy;
        (policy.edge, policy.from, policy.to) =
            (edge, from.map(|at| at.parse().unwrap()), to.map(|at| at.parse().unwrap()));
        let by_handshake = from_value(json!({"source": "handshakes"})).unwrap();
        session_of_pair(&scratch, &request).diff_transactions(&by_handshake, &Progress::default()).unwrap()
    };
    assert_eq!(compare(None, [None; 2]).counts.changed, 0);
    assert_eq!(compare(Some(Edge::Falling), [None; 2]).counts.changed, 1);
    assert_eq!(compare(Some(Edge::Falling), [None, Some("20ns")]).counts.changed, 0);
    let late = compare(Some(Edge::Falling), [Some("30ns"), None]);
    assert_eq!(late.counts.changed, 0);
    assert_eq!(late.command[3..], ["--handshakes", "--edge=falling", "--from=30ns"]);
}

#[test]
fn without_a_terminal_a_pair_is_ranked_against_the_failure_in_the_log_beside_it() {
    let scratch = two_dumps();
    scratch.write_aged("bad.log", "UVM_ERROR @ 26 ns: env.sb [DATA] got 0x3\n");
    let printed = scratch.run(&["good.vcd", "bad.vcd", "bad.log"]).stdout;
    assert!(printed.contains("Suspects for the failure at 26 ns"), "{printed}");
    assert!(printed.ends_with(&scratch.run(&["diff", "good.vcd", "bad.vcd", "--log", "bad.log"]).stdout), "{printed}");
}

#[test]
fn without_a_terminal_a_lone_waveform_must_have_the_scope_that_is_named() {
    let statuses = ["/tb/dut", "/tb/nope"].map(|scope| two_dumps().run(&["bad.vcd", "--scope", scope]).status);
    assert_eq!(statuses, [0, 2]);
}

#[test]
fn the_scope_of_wave_may_be_written_with_slashes() {
    let listed = two_dumps().json(&["wave", "good.vcd", "--list", "--scope", "/tb/dut"]);
    assert_eq!(listed["signals"], json!([{"name": "tb.dut.busy", "width": 1}]));
}

#[test]
fn without_a_terminal_a_lone_waveform_shows_the_changes_in_its_window() {
    let scratch = two_dumps();
    let found = scratch.json(&["bad.vcd", "--from", "23ns", "--to", "28ns"]);
    let times = |signal: &str| {
        Vec::from_iter(found["changes"][signal].as_array().unwrap().iter().map(|it| it["time"].as_u64().unwrap()))
    };
    assert_eq!((times("tb.clk"), times("tb.in_data")), (vec![20, 25], vec![22, 27]));
    let in_scope = scratch.run(&["bad.vcd", "--from", "23ns", "--scope", "tb.dut"]).stdout;
    assert_eq!(in_scope, scratch.run(&["wave", "bad.vcd", "tb.dut.busy", "--from", "23ns"]).stdout);
    assert_eq!(scratch.run(&["bad.vcd", "--from", "28ns", "--to", "23ns"]).status, 2);
}

#[test]
fn a_message_rate_is_per_tick_if_the_logs_times_have_no_unit() {
    let rate_row = |unit: &str| {
        let scratch = Scratch::new();
        let beats: String = (1..=40).map(|time| format!("UVM_INFO @ {time}{unit}: env.mon [MON] beat\n")).collect();
        scratch.write_aged("sim.log", format!("{beats}UVM_ERROR @ 41{unit}: env.sb [SB] wrong\n"));
        Screen::open(request(&[scratch.path().join("sim.log")]), WIDE).press("2").line("▸messages")
    };
    let (bare, timed) = (rate_row(""), rate_row(" ns"));
    assert!(bare.contains("/tick") && !bare.contains("/ns"), "{bare}");
    assert!(timed.contains("/ns"), "{timed}");
}

#[test]
fn explain_reports_a_torn_sidecar_once() {
    let scratch = Scratch::new();
    let metric = |ts| format!(r#"{{"kind":"metric","ts":{ts},"name":"depth","mtype":"gauge","value":1}}"#);
    let error = r#"{"ts":30,"sev":"ERROR","id":"SB","comp":"env.sb","msg":"wrong"}"#;
    scratch.write_aged("run.jsonl", format!("{}\n{{\"ts\":1\n{}\n{error}\n", metric(10), metric(20)));
    let outcome = scratch.run(&["explain", "run.jsonl", "--full"]);
    let count = |text: &str| text.matches("skipped 1 line").count();
    assert_eq!((count(&outcome.stdout), count(&outcome.stderr)), (1, 0), "{}{}", outcome.stdout, outcome.stderr);
}
