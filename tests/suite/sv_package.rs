//! `dvlens_pkg` in a testbench without UVM, on Icarus and Verilator.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::uvm_bench::{Run, SIDECAR, command, pick};

/// `NS` is a nanosecond in the module's unit.
const BENCH: &str = r#"
module top;
  import dvlens_pkg::*;
  string text;
  initial begin
    dvlens_log(DVLENS_INFO, "EARLY", "top", "before the start");
    dvlens_describe_run(dvlens_number_field("lanes", 4));
    dvlens_start("smoke", "17");
    dvlens_set_phase("main");
    dvlens_enter_sequence("outer");
    dvlens_enter_sequence("gone");
    dvlens_leave_sequence();
    dvlens_enter_sequence("inner");
    #(1.25 * `NS);
    for (int i = 0; i < 200; i++) begin
      dvlens_note_kind($sformatf("K%0d", i));
      dvlens_observe("latency", (i * 37) % 200);
      if (i < 2) dvlens_observe("other", 2.5 - i);
      dvlens_hop($sformatf("%0d", i), "top.driver", "SENT");
      if (i != 150) dvlens_hop($sformatf("%0d", i), "top.checker", "DONE");
    end
    repeat (2) begin
      #(1000 * `NS);
      dvlens_counter("done", 199);
      dvlens_gauge("depth", 0.5);
      dvlens_histogram("latency");
      dvlens_histogram("other");
      dvlens_sim_rate();
    end
    if ($value$plusargs("error=%s", text)) begin
      dvlens_log(DVLENS_ERROR, "BAD", "top.checker", text, "7", 0, dvlens_object_field("dut", dvlens_text_field("fsm", "IDLE")));
      dvlens_log(DVLENS_ERROR, "ECHO", "top.checker", "again");
    end
    if ($test$plusargs("give_up")) $fatal(1, "given up");
    dvlens_end();
    $finish;
  end
endmodule
"#;

fn build(timescale: &str, ns: &str, compile: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("top.sv", format!("`timescale {timescale}\n`define NS {ns}\n{BENCH}"));
    let output = scratch.command("sh").args(["-ec", compile]).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    scratch
}

fn simulate(built: &Scratch, plusargs: &[&str]) -> Run {
    let scratch = Scratch::new();
    let mut simulation = command(&scratch, &built.path().join("sim"));
    simulation.args(plusargs);
    Run::of(scratch, simulation)
}

fn writes_every_kind_of_record(built: &Scratch) {
    let run = simulate(built, &[SIDECAR]);
    let records = run.records();
    assert_eq!(
        pick(&records[0], "kind sidecar_version run test seed lanes"),
        json!(["run", 1, "smoke.17", "smoke", "17", 4])
    );
    assert_eq!(pick(&records[1], "run ts id"), json!(["smoke.17", 0, "EARLY"]));
    assert_eq!(pick(records.last().unwrap(), "kind ts verdict"), json!(["end", 2001.25, "pass"]));
    let percentiles = json!({"p50": 100, "p95": 190, "p99": 198, "n": 200});
    assert_eq!(run.samples("latency"), (vec![1001.25, 2001.25], vec![percentiles, json!({"n": 0})]));
    assert_eq!(pick(&run.samples("other").1[0], "p99 n"), json!([2.5, 2]));
    assert_eq!([&run.samples("done").1[0], &run.samples("depth").1[0]], [&json!(199), &json!(0.5)]);
    assert!(run.samples("sim_rate").1[1].as_f64().unwrap() > 0.0);
    assert_eq!(pick(&run.judged(&[]), "verdict test seed"), json!(["pass", "smoke", "17"]));
    assert_eq!(pick(&run.scratch.json(&["trace", "run"])["stalled"][0], "txn last_comp"), json!(["150", "top.driver"]));

    let text = "\"a\\b\"\t\u{1} é\n%d";
    let failed = simulate(built, &[SIDECAR, &format!("+error={text}"), "+give_up"]);
    let kinds: Value = (195..200).map(|number| format!("K{number}")).collect();
    let expected = json!([text, "7", "main", ["inner", "outer"], kinds, "17", {"fsm": "IDLE"}]);
    assert_eq!(pick(&failed.failure(), "msg txn_id phase seq last_kinds seed dut"), expected);
    assert_eq!(failed.records().pop().unwrap()["id"], "ECHO");
    assert_eq!(simulate(built, &[SIDECAR, "+error=x"]).only("kind", "end")["verdict"], "fail");

    let off = simulate(built, &[]);
    assert!(off.succeeded && off.console() == run.console() && !off.scratch.path().join("run/run.jsonl").exists());
    let refused = simulate(built, &["+DVLENS_SIDECAR=absent/run.jsonl"]);
    assert!(!refused.succeeded && refused.log.contains("cannot write \"absent/run.jsonl\""), "{}", refused.log);
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_writes_the_records_under_any_timescale() {
    for (timescale, ns) in [("1ns/1ps", "1"), ("1fs/1fs", "1e6"), ("10us/10ps", "1e-4")] {
        writes_every_kind_of_record(&build(timescale, ns, "iverilog -o sim $(dvlens sim flags icarus) top.sv"));
    }
}

#[test]
#[ignore = "needs Verilator"]
fn verilator_writes_the_records_with_no_warning() {
    let compile = "verilator --binary -o ../sim -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0' --top-module top \
        $(dvlens sim flags verilator) top.sv";
    writes_every_kind_of_record(&build("10ps/10ps", "100", compile));
}
