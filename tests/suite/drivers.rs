//! `dvlens drivers` and `dvlens rtl --verify`, on waveforms that real simulators write.

use serde_json::{Value, json};

use crate::support::Scratch;

const UNIT: &str = include_str!("../fixtures/drivers/unit.sv");
const BENCH: &str = include_str!("../fixtures/drivers/tb.sv");

fn shell(scratch: &Scratch, script: &str) {
    let output = scratch.command("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

fn simulated(design: &str, bench: &str, plusarg: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("unit.sv", design);
    scratch.write("tb.sv", bench);
    shell(&scratch, &format!("iverilog -g2012 unit.sv tb.sv && vvp a.out {plusarg}"));
    scratch
}

/// The number of the line with this comment.
fn line(comment: &str) -> usize {
    1 + UNIT.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap()
}

fn drivers(scratch: &Scratch, signal: &str, ns: u32) -> Value {
    let (signal, at) = (format!("tb.dut.{signal}"), format!("{ns}ns"));
    scratch.json(&["drivers", "dump.vcd", &signal, "--at", &at, "--origin", "--rtl", "unit.sv", "--dut", "tb.dut"])
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

fn verification(scratch: &Scratch, options: &[&str]) -> Value {
    let arguments = [&["rtl", "--wave", "dump.vcd", "--verify", "--rtl", "unit.sv"], options].concat();
    scratch.json(&arguments)["verification"].take()
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_the_driver_is_the_assignment_that_ran_whether_or_not_the_signal_was_dumped() {
    let cases = [
        ("state", 4, "reset", 2, "00"),
        ("state", 30, "start", 25, "01"),
        ("state", 80, "finish", 35, "10"),
        ("gated", 60, "gated", 25, "00100001"),
        ("delayed", 36, "delayed", 25, "00100001"),
        ("delayed", 37, "delayed", 35, "00110010"),
        ("latched", 60, "latch", 30, "00110010"),
        ("picked", 55, "override", 50, "01010100"),
        ("picked", 65, "default", 60, "00010001"),
        ("memory[1]", 80, "first port", 35, "00110010"),
        ("memory[3]", 80, "second port", 55, "10101011"),
        ("copy", 56, "macro", 55, "00110010"),
        ("item.body", 60, "body", 35, "00110010"),
        ("item", 56, "tag", 55, "010000110010"),
        ("ones", 45, "call", 40, "00000011"),
    ];
    for plusarg in ["", "+ports_only"] {
        let scratch = simulated(UNIT, BENCH, plusarg);
        for (signal, ns, comment, ran_ns, value) in cases {
            let found = drivers(&scratch, signal, ns);
            let answer = json!([found["driver"]["line"], found["driver"]["ran_at"], found["value"]]);
            assert_eq!(answer, json!([line(comment), ran_ns * 1000, value]), "{signal} at {ns} {plusarg}: {found}");
        }
    }
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_conditions_say_what_chose_a_value_and_what_has_held_it() {
    let scratch = simulated(UNIT, BENCH, "");
    let state = drivers(&scratch, "state", 30);
    assert_eq!(state["label"], "BUSY");
    assert_eq!(column(&state["conditions"], "line"), json!([line("start"), line("case"), line("reset")]));
    assert_eq!(column(&state["fan_in"], "signal"), json!(["tb.dut.enable", "tb.dut.state", "tb.dut.rst_n"]));
    assert_eq!(state["fan_in"][1]["label"], "IDLE");

    let body = drivers(&scratch, "item.body", 60);
    assert_eq!(column(&body["conditions"], "role"), json!(["chose", "held"]));
    assert_eq!(column(&body["conditions"], "time"), json!([35_000, 55_000]));
    let picked = &drivers(&scratch, "picked", 65)["conditions"];
    assert_eq!(json!([column(picked, "line"), column(picked, "role")]), json!([[line("turn")], ["held"]]));
    assert_eq!(column(&drivers(&scratch, "ones", 45)["fan_in"], "signal"), json!(["tb.dut.data"]));
    assert_eq!(column(&drivers(&scratch, "item", 56)["other_drivers"], "line"), json!([line("body")]));
    assert_eq!(column(&drivers(&scratch, "word", 56)["loads"], "line"), json!([line("macro")]));
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_a_shared_bus_has_the_driver_that_does_not_float() {
    let scratch = simulated(UNIT, BENCH, "");
    assert_eq!(drivers(&scratch, "bus", 35)["driver"]["signal"], "tb.dut.right.pins");
    assert_eq!(drivers(&scratch, "right.pins", 55)["driver"]["signal"], "tb.dut.left.pins");
    let conflict = drivers(&scratch, "bus", 95);
    assert_eq!(
        json!([conflict["origin"]["kind"], column(&conflict["other_drivers"], "line")]),
        json!(["conflict", [line("pad")]])
    );
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_an_x_or_a_copy_is_followed_to_where_it_began() {
    let scratch = simulated(UNIT, BENCH, "");
    let origin = |signal, ns| {
        let origin = &drivers(&scratch, signal, ns)["origin"];
        json!([origin["signal"], origin["time"], origin["kind"]])
    };
    assert_eq!(origin("copy", 86), json!(["tb.dut.memory[2]", 0, "never-assigned"]));
    assert_eq!(origin("mixed", 95), json!(["tb.dut.drift", 0, "never-assigned"]));
    assert_eq!(origin("copy", 56), json!(["tb.dut.data", 30_000, "input"]));
    assert_eq!(origin("copy", 76), json!(["tb.dut.memory[3]", 55_000, "computed"]));
    let path = &drivers(&scratch, "copy", 56)["path"];
    assert_eq!(column(path, "signal"), json!(["tb.dut.copy", "tb.dut.word", "tb.dut.memory[1]", "tb.dut.data"]));
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_what_cannot_be_evaluated_or_is_contradicted_names_no_driver() {
    let scratch = simulated(UNIT, BENCH, "");
    let unknown = |edited: String, signal: &str, why: &str| {
        scratch.write("unit.sv", edited);
        let found = drivers(&scratch, signal, 56);
        assert_eq!(json!([found["outcome"], found["driver"]]), json!(["unknown", null]), "{found}");
        assert!(found["why"].as_str().unwrap().contains(why), "{found}");
        assert_eq!(scratch.run(&["drivers", "dump.vcd", &format!("tb.dut.{signal}"), "--rtl", "unit.sv"]).status, 1);
        found
    };
    let stale = unknown(UNIT.replace("gated <= data", "gated <= ~data"), "gated", "may not be what was simulated");
    assert_eq!(column(&stale["candidates"], "line"), json!([line("gated")]));
    assert_eq!(column(&verification(&scratch, &[])["mismatches"], "signal"), json!(["tb.dut.gated"]));
    unknown(UNIT.replace("if (turn)  //", "if ($vendor_says())  //"), "picked", "");
    unknown(UNIT.replace("assign ones = count(data);", "absent counter(data, ones);"), "ones", "the black box absent");
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_inputs_that_change_just_before_the_edge_are_seen_by_it() {
    let design = "module unit(input clk, input [3:0] d); wire [3:0] e = ~d; reg [3:0] q, memory[2];
                    always @(posedge clk) begin q <= e; memory[0] <= e; end
                  endmodule";
    let bench = "`timescale 1ns/1ns
                 module tb; reg clk = 0; reg [3:0] d = 0; unit dut(clk, d);
                   initial begin $dumpfile(\"dump.vcd\"); $dumpvars;
                     repeat (5) begin #5 d = d + 1; #0 clk = 1; #5 clk = 0; end end
                 endmodule";
    let scratch = simulated(design, bench, "");
    for signal in ["q", "memory[0]"] {
        let found = drivers(&scratch, signal, 26);
        assert_eq!(json!([found["value"], found["fan_in"][0]["value"]]), json!(["1100", "1100"]), "{found}");
    }
}

fn assert_all_agree(found: &Value, at_least: u64) {
    assert_eq!(json!([found["mismatches"], found["unknowns"]]), json!([[], []]));
    assert!(found["agreeing"].as_u64().unwrap() >= at_least, "{found}");
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_each_dumped_value_is_what_its_driver_computes() {
    assert_all_agree(&verification(&simulated(UNIT, BENCH, ""), &[]), 1500);
}

#[test]
#[ignore = "needs Verilator"]
fn verilator_each_dumped_value_is_what_its_driver_computes() {
    let scratch = Scratch::new();
    // Verilator has no x for two drivers that conflict.
    scratch.write("unit.sv", UNIT.replace("right (bus, write,", "right (bus, !turn,"));
    scratch.write("tb.sv", BENCH);
    shell(
        &scratch,
        "verilator --binary --trace --trace-structs -Wno-fatal -MAKEFLAGS OPT_FAST=-O0 --top-module tb unit.sv tb.sv && obj_dir/Vtb",
    );
    assert_all_agree(&verification(&scratch, &[]), 1500);
}
