//! Transactions: which stall, their waterfalls, and the export to Perfetto.

use std::collections::HashMap;

use dvlens::base::time::Timescale;
use dvlens::io::Progress;
use dvlens::metrics::{Metrics, RunFiles};
use dvlens::txn::timeline::{Detail, Traces};
use serde_json::{Value, json};

use crate::support::Scratch;

const LEAK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights/tonight/job_parity/207");
const WHOLE: &str = "seq:NEW drv:SEND sb:OK";

/// Transaction `n` starts at `100 n` ns, and takes 10 ns over each of its route's `comp:ID` hops.
fn hops(routes: &[(usize, &str)]) -> Vec<(usize, usize, String, String)> {
    let routes = routes.iter().flat_map(|&(count, route)| vec![route; count]).enumerate();
    let each = routes.flat_map(|(txn, route)| route.split(' ').enumerate().map(move |(nth, hop)| (txn, nth, hop)));
    let hop = |(txn, nth, hop): (usize, usize, &str)| {
        let (comp, id) = hop.split_once(':').unwrap();
        (100 * txn + 10 * nth, txn, comp.to_owned(), id.to_owned())
    };
    each.map(hop).collect()
}

fn sidecar(routes: &[(usize, &str)]) -> String {
    let record = |(ts, txn, comp, id)| json!({"ts": ts, "sev": "INFO", "id": id, "comp": comp, "msg": format!("at {ts}"), "txn_id": txn});
    hops(routes).into_iter().map(|hop| format!("{}\n", record(hop))).collect()
}

fn ids(list: &Value) -> Vec<usize> {
    list.as_array().unwrap().iter().map(|txn| txn["txn"].as_str().unwrap().parse().unwrap()).collect()
}

fn ask(name: &str, content: &str, options: &[&str]) -> Value {
    let scratch = Scratch::new();
    scratch.write(name, content);
    scratch.json(&[&["trace", name], options].concat())
}

fn stalled(routes: &[(usize, &str)]) -> Vec<usize> {
    ids(&ask("run.jsonl", &sidecar(routes), &[])["stalled"])
}

#[test]
fn a_transaction_stalls_if_it_never_gets_where_the_others_end() {
    assert_eq!(stalled(&[(5, WHOLE), (1, "seq:NEW drv:SEND"), (5, WHOLE), (1, "seq:NEW")]), [5, 11]);
    assert_eq!(stalled(&[(3, WHOLE), (40, "seq:NEW drv:SEND drv:WAIT")]).len(), 40, "however many pile up");
    assert_eq!(stalled(&[(40, WHOLE), (1, "seq:NEW drv:SEND watchdog:LATE")]), [40], "a report of it is no end");
    let expected = "seq:NEW sb:EXPECT drv:SEND";
    assert_eq!(stalled(&[(9, &format!("{expected} sb:OK")), (1, expected)]), [9], "nor is an early visit");
    assert_eq!(stalled(&[(9, "tb:NEW tb:DONE"), (1, "tb:NEW")]), [9], "with one component for all");
}

#[test]
fn an_end_counts_though_other_hops_follow_it_among_any_number_of_stages() {
    for before in [0, 40] {
        let detour: String = (0..before).map(|nth| format!("hub:H{nth} ")).collect();
        let (whole, lost) = (format!("seq:NEW {detour}sb:OK"), format!("seq:NEW {detour}drv:SEND"));
        assert_eq!(stalled(&[(30, &whole), (1, &format!("{whole} cov:SEEN")), (1, &lost), (9, &whole)]), [31]);
    }
}

#[test]
fn each_use_of_a_bus_tag_is_a_transaction() {
    let tagged = |(ts, txn, comp, id)| json!({"ts": ts, "sev": "INFO", "id": id, "comp": comp, "txn_id": txn % 4});
    let sidecar: String = hops(&[(21, WHOLE), (1, "seq:NEW drv:SEND"), (2, WHOLE)])
        .into_iter()
        .map(|hop| format!("{}\n", tagged(hop)))
        .collect();
    let report = ask("run.jsonl", &sidecar, &[]);
    assert_eq!(json!([ids(&report["stalled"]), report["stalled"][0]["last_comp"]]), json!([[1], "drv"]));
    assert_eq!(ask("run.jsonl", &sidecar, &["--txn", "1"])["hops"].as_array().unwrap().len(), 2);
    let retried = "seq:NEW arb:BUSY seq:NEW arb:BUSY seq:NEW";
    assert_eq!(stalled(&[(9, &format!("{retried} sb:OK")), (1, retried)]), [9], "a retry is no new transaction");
}

#[test]
fn records_out_of_order_give_the_same_report() {
    let forwards = sidecar(&[(5, WHOLE), (1, "seq:NEW drv:SEND"), (5, WHOLE), (1, "seq:NEW")]);
    let backwards: String = forwards.split_inclusive('\n').rev().collect();
    let [forwards, backwards] = [forwards, backwards].map(|text| ask("run.jsonl", &text, &[]));
    let message_key = |report: &Value| (ids(&report["stalled"]), report["slowest"].clone());
    assert_eq!(message_key(&forwards), message_key(&backwards));
}

#[test]
fn other_ways_to_end_are_no_stalls() {
    let routes = [
        (50, WHOLE),
        (1, "seq:NEW drv:SEND sb:WRONG"),
        (1, "ral:SET bus:DONE"),
        (2, "seq:NEW drv:SEND sb:OK cov:HIT"),
        (50, WHOLE),
    ];
    assert_eq!(stalled(&routes), [0; 0]);
}

#[test]
fn hops_are_put_in_time_order_across_files_and_spans() {
    let (scratch, all) = (Scratch::new(), sidecar(&[(6000, WHOLE), (1, "seq:NEW drv:SEND"), (10, WHOLE)]));
    let (early, late): (Vec<_>, Vec<_>) = all.split_inclusive('\n').partition(|line| line.contains("NEW"));
    scratch.write_aged("run/a.jsonl", late.concat());
    scratch.write_aged("run/b.jsonl", format!("\u{feff}{}{{\"ts\":", early.concat().replace('\n', "\r\n")));
    let last = json!({"txn": "6000", "stalled": true, "hops": 2, "first_ns": 600_000, "last_ns": 600_010, "last_comp": "drv",
        "last_id": "SEND", "last_msg": "at 600010", "file": "run/a.jsonl", "line": 12_001});
    assert_eq!(scratch.json(&["trace", "run"])["stalled"], json!([last]));
    let first =
        json!({"ts": 600_000, "comp": "seq", "id": "NEW", "msg": "at 600000", "file": "run/b.jsonl", "line": 6001});
    assert_eq!(scratch.json(&["trace", "run", "--txn", "6000"])["hops"][0], first);
    assert!(scratch.run(&["trace", "run"]).stderr.contains("skipped 1 line"));
}

#[test]
fn the_order_spacing_and_escapes_of_a_records_fields_do_not_matter() {
    let content = r#"{"run":"r","ts":1,"sev":"INFO","id":"NEW","comp":"a/b","msg":"\"txn_id\":9","txn_id":1}
{"run":"r","ts":2,"sev":"INFO","id":"OK","comp":"sb","msg":"","extra":{"txn_id":8},"txn_id":"1"}
{"txn_id": 2, "msg": "last", "comp": "a\/b", "id": "NEW", "ts": 3}
{"run":"r","ts":4,"sev":"INFO","id":"NEW","comp":"a/b","msg":"cut{"run":"r","ts":5,"txn_id":3}
{"run":"r","ts":6,"sev":"INFO","id":"NOTE","comp":"a/b","msg":"","txn_id":null}
"#;
    let report = ask("run.jsonl", content, &[]);
    assert_eq!(
        json!([report["transactions"], ids(&report["stalled"]), report["stalled"][0]["last_comp"]]),
        json!([2, [2], "a/b"])
    );
}

#[test]
fn a_text_log_gives_the_same_transactions_by_their_mentions() {
    let labels = ["txn=", "transaction #", "TXN_ID: "];
    let line = |(nth, (ts, txn, comp, id)): (usize, _)| {
        format!(
            "\x1b[32mUVM_INFO\x1b[0m a.sv(1) @ {ts} ns: {comp} [{id}] transaction moved, {}{txn}.\n",
            labels[nth % 3]
        )
    };
    let log: String = hops(&[(3, WHOLE), (1, "seq:NEW drv:SEND")]).into_iter().enumerate().map(line).collect();
    let report = ask("sim.log", &log, &[]);
    let stalled = ["txn", "last_ns", "last_comp", "last_msg", "line"].map(|key| &report["stalled"][0][key]);
    assert_eq!(
        json!([report["transactions"], stalled]),
        json!([4, ["3", 310, "drv", "transaction moved, transaction #3.", 11]])
    );
}

#[test]
fn a_window_lists_stalled_transactions_and_then_the_longest() {
    let content =
        sidecar(&[(1, WHOLE), (1, "seq:NEW"), (1, WHOLE), (1, "seq:NEW drv:SEND drv:AGAIN sb:OK"), (2, WHOLE)]);
    assert_eq!(ids(&ask("run.jsonl", &content, &["--from", "220ns", "--to", "0.3us"])["in_window"]), [1, 3, 2]);
}

#[test]
fn the_slowest_hop_comes_first_with_its_transaction() {
    let content = sidecar(&[(4, WHOLE)]).replace("\"ts\":220", "\"ts\":260");
    let slowest = ["from_comp", "to_comp", "count", "mean_ns", "longest_ns", "txn", "start_ns"];
    let report = ask("run.jsonl", &content, &[]);
    assert_eq!(json!(slowest.map(|key| &report["slowest"][0][key])), json!(["drv", "sb", 4, 20, 50, "2", 210]));
}

#[test]
fn the_credit_leak_leads_from_its_first_bend_to_the_responder() {
    let scratch = Scratch::new();
    let change_point = scratch.json(&["metrics", LEAK])["series"][0]["bend_ns"].to_string();
    let oldest = &scratch.json(&["trace", LEAK, "--from", &change_point])["in_window"][0];
    let waterfall = scratch.run(&["trace", LEAK, "--txn", oldest["txn"].as_str().unwrap()]).stdout;
    let last = waterfall.lines().last().unwrap();
    assert!(["never", "responder", "credits=0"].iter().all(|word| last.contains(word)), "{waterfall}");
    let missing = scratch.run(&["trace", LEAK, "--txn", "99999"]);
    assert!(missing.status == 2 && missing.stderr.contains("no transaction has the id 99999"));
}

#[test]
fn perfetto_gets_nested_slices_for_every_transaction_and_the_curves_as_counters() {
    let scratch = Scratch::new();
    let report = scratch.json(&["trace", LEAK, "--perfetto", "out.json"]);
    let trace: Value = serde_json::from_slice(&std::fs::read(scratch.path().join("out.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let mut open = HashMap::<&Value, Vec<&Value>>::new();
    for event in events.iter().filter(|event| event["cat"] == "txn") {
        let stack = open.entry(&event["id2"]).or_default();
        match event["ph"] == "b" {
            true => stack.push(event),
            false => {
                assert!(
                    stack.pop().is_some_and(
                        |begun| begun["name"] == event["name"] && begun["ts"].as_f64() <= event["ts"].as_f64()
                    )
                )
            }
        }
    }
    assert!(open.len() == report["transactions"] && open.values().all(Vec::is_empty));
    assert_eq!(events.iter().filter(|event| event["args"]["stalled"] == true).count(), report["stalled_count"]);
    let depth = events.iter().rfind(|event| event["ph"] == "C" && event["name"] == "queue_depth").unwrap();
    assert_eq!(json!([depth["ts"], depth["args"]["value"]]), json!([35, 98.0]));
}

#[test]
fn a_sidecar_cut_anywhere_keeps_its_whole_lines() {
    let metric = r#"{"ts":400,"kind":"metric","name":"wait","mtype":"histogram","value":{"p50":1,"n":1}}"#;
    let (scratch, progress) = (Scratch::new(), Progress::default());
    let whole = format!("{}{metric}\n{metric}\n", sidecar(&[(2, WHOLE)]));
    for cut in (0..=whole.len()).map(|length| &whole[..length]) {
        let paths = [scratch.write("run.jsonl", cut)];
        let has = |word: &str| {
            cut.lines().filter(|line| line.contains(word) && serde_json::from_str::<Value>(line).is_ok()).count()
        };
        assert_eq!(
            Traces::read(&[], &paths, Timescale::NANOSECOND.into(), Detail::LastHop, &progress).unwrap().len(),
            has("NEW")
        );
        let metrics = Metrics::read(&RunFiles::new(&[], &paths), &[], Timescale::NANOSECOND, &progress).unwrap();
        let median = metrics.series.iter().find(|series| series.name == "wait.p50");
        assert_eq!(median.map_or(0, |series| series.times().len()), has("metric"));
    }
}
