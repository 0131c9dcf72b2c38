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
    let design = "module unit(input clk, input [3:0] d); wire [3:0] e = ~d; reg [3:0] q, either, memory[2];
                    always @(posedge clk) begin q <= e; memory[0] <= e; end
                    always @(posedge clk) if (d[0]) either <= d - 1;
                      else either <= d;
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
    // Both arms give the same value at the third edge, so only the other edges show which one ran.
    assert_eq!(drivers(&scratch, "either", 26)["driver"]["line"], 3);
}

/// Runs `bench` around `design` twice. What is worked out from the bench's own signals must be what the full dump has.
fn assert_worked_out_as_simulated(design: &str, bench: &str, signals: &[&str]) -> Scratch {
    let bench = format!(
        "module tb; reg clk = 0; always #5 clk = ~clk; {bench}
           initial begin $dumpfile(\"dump.vcd\"); $dumpvars($test$plusargs(\"ports_only\"), tb); #99 $finish; end
         endmodule"
    );
    let [partial, full] = ["+ports_only", ""].map(|plusarg| simulated(design, &bench, plusarg));
    assert!(!partial.json(&["wave", "dump.vcd", "--list", "."]).to_string().contains("tb.dut."));
    for signal in signals.iter().map(|signal| format!("tb.dut.{signal}")) {
        let worked_out = partial.json(&["wave", "dump.vcd", &signal, "--rtl", "unit.sv", "--rtl", "tb.sv"]);
        assert_eq!(worked_out["changes"], full.json(&["wave", "dump.vcd", &signal])["changes"]);
    }
    assert_all_agree(&verification(&full, &[]), 30);
    full
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_a_reset_that_ends_on_a_clock_edge_still_holds_at_that_edge() {
    let design = "module unit(input clk, rst_n); reg [3:0] count; reg flag;
                    always @(posedge clk or negedge rst_n) if (!rst_n) count <= 0; else count <= count + 1;
                    always @(posedge clk or negedge rst_n) if (!rst_n) flag <= 0;
                      else flag <= count[3];
                  endmodule";
    let bench = "reg rst_n = 1; initial #2 rst_n = 0; unit dut(.*);
                 always @(posedge clk) rst_n <= $time > 20 && $time != 65;";
    let scratch = assert_worked_out_as_simulated(design, bench, &["count"]);
    let found = scratch.json(&["drivers", "dump.vcd", "tb.dut.flag", "--at", "27", "--rtl", "unit.sv"]);
    assert_eq!(found["driver"]["line"], 3);
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_a_reset_that_ends_just_before_the_edge_is_known_from_a_dumped_register() {
    let design = "module unit(input clk, rst_n); reg [3:0] count, word[1];
                    always @(posedge clk or negedge rst_n) if (!rst_n) count <= 0; else count <= count + 1;
                    always @(posedge clk or negedge rst_n) if (!rst_n) word[0] <= 0; else word[0] <= word[0] + 1;
                  endmodule";
    let bench = "module tb; reg clk = 0, rst_n = 0; unit dut(.*);
                   initial begin $dumpfile(\"dump.vcd\"); $dumpvars;
                     repeat (30) begin #5 rst_n = $time > 20; #0 clk = 1; #5 clk = 0; end end
                 endmodule";
    let arguments = ["wave", "dump.vcd", "tb.dut.count", "tb.dut.word[0]", "--at", "150", "--rtl", "unit.sv"];
    let values = &simulated(design, bench, "").json(&arguments)["values"];
    assert_eq!([&values["tb.dut.count"], &values["tb.dut.word[0]"]], ["1101", "1101"]);
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_a_divided_clock_sees_the_registers_that_changed_with_it() {
    let design = "module unit(input clk, input [4:0] pins);
                    reg half = 0, quarter = 0; reg [3:0] fast = 0, slow = 0, slower, back, gated, from_pins;
                    reg open = 0; wire half_wire = half, gated_clk = clk & open;
                    always @(posedge clk) begin half <= ~half; fast <= fast + 1; back <= slow; end
                    always @(negedge clk) open <= fast[1];
                    always @(posedge half_wire) begin quarter <= ~quarter; slow <= slow + fast; end
                    always @(posedge quarter) slower <= slow ^ fast;
                    always @(posedge gated_clk) gated <= fast;
                    always @(posedge pins[4]) from_pins <= pins[3:0];
                  endmodule";
    let bench = "reg [3:0] n = 0; always @(posedge clk) n <= n + 1; wire [4:0] pins = {clk, n}; unit dut(.*);";
    assert_worked_out_as_simulated(design, bench, &["slow", "slower", "back", "gated", "from_pins"]);
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_of_two_writes_at_one_edge_only_the_waveform_shows_the_last() {
    let design = "module unit(input clk); reg [3:0] dumped, word[1]; wire [3:0] copy = dumped;
                    always @(posedge clk) begin dumped <= 1; word[0] <= 1; end
                    always @(posedge clk) begin dumped <= 2; word[0] <= 2; end
                  endmodule";
    let scratch = assert_worked_out_as_simulated(design, "unit dut(clk);", &[]);
    let driver = |signal| scratch.json(&["drivers", "dump.vcd", signal, "--rtl", "unit.sv"]);
    let dumped = driver("tb.dut.dumped");
    assert_eq!(dumped["driver"]["line"], if dumped["value"] == "0001" { 2 } else { 3 });
    assert_eq!(driver("tb.dut.word[0]")["outcome"], "unknown");
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_a_delayed_assignment_swallows_a_shorter_pulse() {
    let design = "module unit(input a, b); wire y; assign #3 y = a | b; endmodule";
    let bench = "reg a = 0, b = 0; unit dut(a, b);
                 initial begin #10 a = 1; #1 a = 0; #9 a = 1; #2 b = 1; a = 0; #2 b = 0; end";
    assert_worked_out_as_simulated(design, bench, &["y"]);
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_what_hidden_or_broken_code_may_drive_is_unknown() {
    let design = "module unit(input a, output reg y); reg r;
                    always @* begin y = 0; r = 0; DRIVER end
                  endmodule";
    let bench = "module tb; reg a = 0; wire y; unit dut(a, y);
                   initial begin $dumpfile(\"dump.vcd\"); $dumpvars(1, tb); #5 a = 1; #5; end
                 endmodule";
    let scratch = simulated(&design.replace("DRIVER", "y = a; r = a;"), bench, "");
    let encrypted = "module unit(input a, output reg y);\n`protected\nQUJD\n`endprotected\nendmodule";
    for (source, signal, why) in
        [(&*design.replace("DRIVER", "`VENDOR(r, a)"), "r", "does not compile"), (encrypted, "y", "black box")]
    {
        scratch.write("unit.sv", source);
        let signal = format!("tb.dut.{signal}");
        let found = scratch.json(&["drivers", "dump.vcd", &signal, "--rtl", "unit.sv", "--rtl", "tb.sv"]);
        assert_eq!(json!([found["outcome"], found["value"]]), json!(["unknown", null]), "{found}");
        assert!(found["why"].as_str().unwrap().contains(why), "{found}");
    }
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_an_origin_lies_beyond_an_unknown_select_and_may_be_a_value_that_never_changed() {
    let design = "module unit(input clk); reg select; reg [3:0] picked, held = 5;
                    always @(posedge clk) case (select) 0: picked <= 1; 1: picked <= 2; default: picked <= 'x; endcase
                    always @(posedge clk) held <= held[3] ? 0 : held;
                    always @(posedge clk) if (held[3]) select <= 0;
                  endmodule";
    let scratch = assert_worked_out_as_simulated(design, "unit dut(clk);", &["held"]);
    for (signal, origin, kind) in [("picked", "select", "never-assigned"), ("held", "held", "unchanged")] {
        let found = scratch.json(&["drivers", "dump.vcd", &format!("tb.dut.{signal}"), "--origin", "--rtl", "unit.sv"]);
        assert_eq!([&found["origin"]["signal"], &found["origin"]["kind"]], [&*format!("tb.dut.{origin}"), kind]);
    }
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_a_signal_that_should_have_changed_and_a_register_that_was_a_wire_are_reported() {
    let design = "module unit(input clk, input [3:0] n); wire irq = 0; wire [3:0] q = n; endmodule";
    let bench = "reg [3:0] n = 0; always @(posedge clk) n <= n + 1; unit dut(.*);";
    let scratch = assert_worked_out_as_simulated(design, bench, &[]);
    let edited = design
        .replace("= 0", "= n == 3")
        .replace("wire [3:0] q = n;", "reg [3:0] q = 0; always @(posedge clk) q <= n;");
    scratch.write("unit.sv", edited);
    let found = verification(&scratch, &[]);
    assert_eq!(
        [column(&found["mismatches"], "signal"), column(&found["races"], "signal")],
        [json!(["tb.dut.irq"]), json!(["tb.dut.q"])]
    );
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
