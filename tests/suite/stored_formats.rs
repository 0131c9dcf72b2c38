//! Whole files that simulations wrote or were given with an earlier dvlens, which must go on meaning the same.

use dvlens::base::recording::tape::{self, TapeReader};
use serde_json::json;

use crate::support::Scratch;
use crate::uvm_bench::pick;

fn with_copy(name: &str) -> (Scratch, Vec<u8>) {
    let stored = std::fs::read(format!("{}/tests/fixtures/replay/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let scratch = Scratch::new();
    scratch.write_aged(name, &stored);
    (scratch, stored)
}

#[test]
fn a_recording_of_version_1_has_its_clocks_directions_and_values() {
    let (scratch, _) = with_copy("version-1.vcd");
    let value = |port: &str, time: &str| {
        let name = format!("system_tb.sys.u_mixer.{port}");
        scratch.json(&["wave", "version-1.vcd", &name, "--at", time])["values"][&name].take()
    };
    // Both clocks are comments here, and the slow one rests from 602 ns to 922 ns.
    assert_eq!(["1004", "1005", "1010"].map(|time| value("clk", time)), ["0", "1", "0"]);
    assert_eq!(["592", "612", "921", "922", "1342"].map(|time| value("slow_clk", time)), ["1", "0", "0", "1", "0"]);
    assert_eq!(value("sum", "1354"), format!("{:b}", 0xe2ad));
    let plan = scratch.json(&["replay", "plan", "version-1.vcd"]);
    let ports = plan["port"].as_array().unwrap();
    assert_eq!(ports.iter().filter(|port| port["direction"] == "input").count(), 8);
    assert_eq!(pick(&ports[9], "name direction width matched"), json!(["seen", "output", 8, "waveform"]));
}

/// A built simulation keeps its plug-in, and is given tapes by whichever dvlens is on its PATH.
#[test]
fn a_tape_of_version_1_has_the_inputs_of_that_recording() {
    let (_, bytes) = with_copy("version-1.tape");
    tape::verify(&bytes[..], bytes.len() as u64).unwrap();
    let (header, mut reader) = TapeReader::open(&bytes[..]).unwrap();
    let channels: Vec<_> = header.channels.iter().map(|each| format!("{}:{}", each.name, each.width)).collect();
    assert_eq!(channels.join(" "), "clk:1 slow_clk:1 rst_n:1 valid:1 data:8 mode:4 key:4 enable:1");
    let mut rises = 0;
    while reader.advance().unwrap() {
        rises += usize::from(reader.changed.contains(&0) && reader.values[0].level() == Some(true));
    }
    assert_eq!((header.tick.to_string().as_str(), reader.time, rises), ("1ns", 1355, 136));
    assert_eq!(reader.values[4].digits(), "11111101");
}

#[test]
fn a_sidecar_of_version_1_has_its_failure_metrics_and_transactions() {
    let (scratch, _) = with_copy("version-1.jsonl");
    let [triage, metrics, trace] = ["triage", "metrics", "trace"].map(|job| scratch.json(&[job, "version-1.jsonl"]));
    assert_eq!(pick(&triage["runs"][0], "verdict test seed"), json!(["fail", "smoke", "17"]));
    let error = json!([13, "DATA", "top.checker", "got 0x12, expected 0x13", "1047.5"]);
    assert_eq!(pick(&triage["runs"][0]["first_error"], "line id comp msg time"), error);
    let last = |name: &str| {
        metrics["series"].as_array().unwrap().iter().find(|series| series["name"] == name).unwrap()["points"][0].clone()
    };
    assert_eq!(["done", "depth", "latency.p50"].map(last), [3.0, 0.5, 7.5].map(|value| json!([1047.5, value])));
    assert_eq!(pick(&trace["stalled"][0], "txn last_comp"), json!(["2", "top.driver"]));
}

#[test]
fn a_project_file_of_version_1_has_its_design_rules_baseline_history_and_reruns() {
    let scratch = crate::project::checkout(include_str!("../fixtures/config/dvlens-format-1.toml"));
    assert_eq!(pick(&scratch.json(&["rtl"]), "top instances errors black_boxes"), json!(["core", 4, [], []]));
    let report = scratch.json(&["triage", "nights/bad", "--record"]);
    assert_eq!(report["rules_version"], 7);
    assert_eq!(pick(&report["buckets"][0], "status rerun"), json!(["new", "make TEST=smoke SEED=1"]));
    assert!(scratch.path().join("nights/history").read_dir().unwrap().next().is_some());
    let reruns = ["make -C ../good TEST=smoke SEED=1 WAVES=1", "make TEST=smoke SEED=1 WAVES=1"];
    assert_eq!(pick(&scratch.json(&["explain", "nights/bad"])["rerun_with_waves"], "good bad"), json!(reruns));
}
