//! Replays whose values match without proving the design equivalent, on every path to a verdict.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::testbench::{Ran, shell};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const QUICK_BUILD: &str = "-MAKEFLAGS 'VM_PARALLEL_BUILDS=0 OPT_FAST=-O0 OPT_GLOBAL=-O0'";

/// A folder with the fixtures, in which `stage_tb.sv` is built as `icarus` and has dumped `plain.vcd`.
fn stage() -> Scratch {
    let scratch = Scratch::new();
    shell(&scratch, &format!("cp {TESTS}/doubts/* {TESTS}/replay/*.sv .")).assert(0, "");
    build(&scratch, "icarus", "", "stage");
    shell(&scratch, "./icarus +dump=plain.vcd").assert(0, "");
    scratch
}

/// Builds the testbench of `design` with the recorder, as a program that is named after the simulator.
fn build(scratch: &Scratch, simulator: &str, options: &str, design: &str) {
    let compile = match simulator {
        "icarus" => "iverilog -o icarus".to_owned(),
        _ => format!("verilator --binary --assert --trace-vcd -Wno-fatal {QUICK_BUILD} -o ../verilator"),
    };
    let files = format!("$(dvlens sim flags {simulator}) {options} {design}_tb.sv {design}.sv");
    shell(scratch, &format!("dvlens replay inject -- {files}; {compile} {files} w2s_inject.sv")).assert(0, "");
}

/// The report of a command of `dvlens replay`, whose exit status must be 0 just for `equivalent`.
#[track_caller]
fn replay(scratch: &Scratch, arguments: &str) -> Value {
    let ran = scratch.run(&Vec::from_iter(["replay", "--json"].into_iter().chain(arguments.split_whitespace())));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{arguments}: {}", ran.stderr));
    assert_eq!(ran.status, i32::from(report["outcome"] != "equivalent"), "{arguments}: {report}");
    report
}

#[track_caller]
fn assert_outcome(scratch: &Scratch, arguments: &str, outcome: &str, field: &str, value: Value) {
    let report = replay(scratch, arguments);
    assert_eq!((&report["outcome"], &report[field]), (&json!(outcome), &value), "{arguments}: {report}");
}

/// Exports a testbench from `source`, and runs it on Icarus with `rtl`.
fn exported(scratch: &Scratch, source: &str, rtl: &str) -> Ran {
    shell(scratch, &format!("dvlens replay export {source}; iverilog -g2012 -s replay replay.sv {rtl}; vvp a.out"))
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_timing_that_the_search_found_is_no_match_until_the_user_gives_it() {
    let scratch = stage();
    assert_outcome(&scratch, "run plain.vcd --rtl stage.sv", "equivalent", "cycles_compared", json!(200));
    let found = json!([{ "port": "load", "timing": "before", "first_edge": null }]);
    // The plan that the first leaves must not pass the search's timing off as the user's.
    for command in [
        "run plain.vcd --rtl stage.sv -D LATE_LOAD",
        "run replay/replay.toml",
        "check replay/replay.toml replay/replay.vcd",
    ] {
        assert_outcome(&scratch, command, "retimed", "retimed", found.clone());
    }
    let late = "-DLATE_LOAD stage.sv";
    exported(&scratch, "replay/replay.toml", late).assert(1, "INCONCLUSIVE: a search had to choose the timing");
    exported(&scratch, "replay/replay.toml --timing load=before", late)
        .assert(0, "3 outputs as expected in 200 cycles");
    assert_outcome(&scratch, "run replay/replay.toml --timing load=before", "equivalent", "retimed", json!([]));
    build(&scratch, "icarus", "-DLATE_LOAD", "stage");
    shell(&scratch, "./icarus +W2S_REPLAY=replay/replay.toml").assert(1, "W2S: retimed: ");

    let shrink = "shrink plain.vcd --rtl stage.sv -D LATE_LOAD -D ASSERTS --good-undefine ASSERTS --trials 4";
    assert_outcome(&scratch, shrink, "retimed", "confirmed", json!(false));
    assert_outcome(&scratch, &format!("{shrink} --timing load=before"), "equivalent", "confirmed", json!(true));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_edge_at_time_zero_is_a_doubt_only_if_it_changes_a_known_value() {
    let scratch = Scratch::new();
    scratch.write(
        "count.sv",
        "module count(input clk, input [1:0] in, output reg [1:0] copy, output reg [3:0] ticks = 0);
          always @(posedge clk) begin copy <= 2; `ifdef COUNTS ticks <= ticks + 1; `endif end
        endmodule",
    );
    scratch.write(
        "tb.sv",
        r#"module tb; reg clk; count dut(clk, 2'd1, , );
          initial begin $dumpfile("dump.vcd"); $dumpvars; #0 clk = 1; repeat (40) #5 clk = !clk; #1 $finish; end
        endmodule"#,
    );
    for (define, outcome) in [("-DSTILL", "equivalent"), ("-DCOUNTS", "retimed")] {
        shell(&scratch, &format!("iverilog -g2012 {define} tb.sv count.sv; vvp a.out")).assert(0, "");
        assert_eq!(replay(&scratch, &format!("run dump.vcd --rtl count.sv {define}"))["outcome"], outcome);
    }
    assert_eq!(replay(&scratch, "run dump.vcd --rtl count.sv -DCOUNTS --first-edge clk=true")["outcome"], "equivalent");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_recorder_notes_the_order_within_an_instant_on_icarus_and_verilator() {
    let scratch = stage();
    build(&scratch, "verilator", "", "stage");
    for simulator in ["icarus", "verilator"] {
        // After the edge, before it, and by a blocking assignment that the edge wakes, which races only on Icarus.
        for order in 0..if simulator == "icarus" { 2 } else { 3 } {
            shell(&scratch, &format!("./{simulator} +order={order} +W2S_RECORD=own.vcd")).assert(0, "");
            assert_outcome(&scratch, "run own.vcd --rtl stage.sv", "equivalent", "retimed", json!([]));
            assert_outcome(&scratch, "run own.vcd --rtl stage.sv -D LATE_LOAD", "non-equivalent", "retimed", json!([]));
            shell(&scratch, "./icarus +W2S_REPLAY=own.vcd").assert(0, "W2S: equivalent: ");
        }
    }
    shell(&scratch, "./icarus +order=2 +W2S_RECORD=own.vcd; grep 'note racing clk.* load' own.vcd").assert(0, "");

    for simulator in ["icarus", "verilator"] {
        build(&scratch, simulator, "", "shapes");
        shell(&scratch, &format!("./{simulator} +W2S_RECORD=own.vcd")).assert(0, "");
        assert_outcome(&scratch, "run own.vcd --rtl shapes.sv --param WIDE=100", "equivalent", "retimed", json!([]));
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_port_that_one_side_lacks_is_named() {
    let (scratch, lacking) = (stage(), "equivalent-missing-signals");
    shell(&scratch, "./icarus +W2S_RECORD=own.vcd").assert(0, "");
    for recording in ["own.vcd", "plain.vcd"] {
        let run = format!("run {recording} --rtl stage.sv");
        assert_outcome(&scratch, &format!("{run} -D NO_PARITY"), lacking, "missing", json!(["parity"]));
        exported(&scratch, "replay/replay.toml", "-DNO_PARITY stage.sv").assert(1, "not compared: parity");
        assert_outcome(&scratch, &format!("{run} -D BUSY"), lacking, "missing", json!(["busy"]));
    }
    scratch.json(&["replay", "plan", "plain.vcd", "--rtl", "stage.sv", "--out", "plan.toml"]);
    for simulator in ["icarus", "verilator"] {
        assert_outcome(
            &scratch,
            &format!("run plan.toml -D BUSY --sim {simulator}"),
            lacking,
            "missing",
            json!(["busy"]),
        );
    }
    // With no RTL, the check also compares the signals that it cannot tell from ports.
    assert_outcome(&scratch, "check plain.vcd plain.vcd", "equivalent", "missing", json!([]));

    build(&scratch, "icarus", "-DINVERTS", "stage");
    shell(&scratch, "./icarus +W2S_REPLAY=own.vcd").assert(1, "W2S: non-equivalent: ");
    build(&scratch, "icarus", "-DGAIN", "stage");
    shell(&scratch, "./icarus +W2S_RECORD=real.vcd; ./icarus +W2S_REPLAY=real.vcd").assert(
        1,
        "W2S: equivalent-missing-signals: these ports are missing on one side, so they were not compared: gain",
    );
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_output_that_only_floats_on_one_side_was_never_compared() {
    let (scratch, lacking) = (stage(), "equivalent-missing-signals");
    build(&scratch, "icarus", "-DFLOATS", "stage");
    shell(&scratch, "./icarus +dump=floats.vcd; sed 's/Icarus Verilog/Verilator/' plain.vcd >two_state.vcd")
        .assert(0, "");
    assert_outcome(&scratch, "run floats.vcd --rtl stage.sv -D FLOATS", "equivalent", "never_compared", json!([]));
    let on_verilator = "run floats.vcd --rtl stage.sv -D FLOATS --sim verilator";
    assert_outcome(&scratch, on_verilator, "equivalent", "never_compared", json!([]));
    for command in ["run floats.vcd --rtl stage.sv --sim verilator", "run two_state.vcd --rtl stage.sv -D FLOATS"] {
        assert_outcome(&scratch, command, lacking, "never_compared", json!(["fault"]));
        exported(&scratch, "replay/replay.toml", "-DFLOATS stage.sv").assert(1, "not compared: fault");
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_inout_that_the_design_never_drove_is_named() {
    let scratch = stage();
    shell(&scratch, "iverilog -g2012 pads_tb.sv pads.sv; vvp a.out").assert(0, "");
    let run = "run recording.vcd --rtl pads.sv";
    assert_outcome(&scratch, run, "equivalent", "undriven_inouts", json!([]));
    exported(&scratch, "replay/replay.toml", "pads.sv").assert(0, "OUTPUTS MATCH");
    exported(&scratch, "replay/replay.toml", "-DSILENT pads.sv").assert(1, "INCONCLUSIVE: the design never drove bus");
    for command in [&format!("{run} -D SILENT"), "check replay/replay.toml replay/replay.vcd"] {
        assert_outcome(&scratch, command, "inout-not-driven", "undriven_inouts", json!(["bus"]));
    }
    assert_eq!(replay(&scratch, &format!("{run} -D SILENT --input-only bus"))["outcome"], "equivalent");
    assert_outcome(&scratch, "check replay/replay.toml recording.vcd", "equivalent", "unchecked_inouts", json!([]));
    assert_outcome(
        &scratch,
        "check recording.vcd recording.vcd --rtl pads.sv",
        "inout-unchecked",
        "unchecked_inouts",
        json!(["bus"]),
    );
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_assertion_that_fires_decides_the_outcome_on_icarus_and_verilator() {
    let scratch = stage();
    for simulator in ["icarus", "verilator"] {
        let run = format!("run plain.vcd --rtl stage.sv -D ASSERTS --sim {simulator}");
        for command in [&run, "check replay/replay.toml replay/replay.vcd"] {
            let report = replay(&scratch, command);
            assert_eq!(report["outcome"], "assertions-failed", "{report}");
            assert!(report["first_error"].as_str().unwrap().contains("stage.sv:"), "{report}");
            assert!(!report["first_error"].as_str().unwrap().starts_with(' '), "{report}");
        }
        assert_eq!(replay(&scratch, &format!("{run} --ignore stage.sv"))["outcome"], "equivalent");

        build(&scratch, simulator, "-DASSERTS", "stage");
        for limit in ["", "+verilator+error+limit+1000"] {
            let ran = shell(&scratch, &format!("./{simulator} +W2S_REPLAY=plain.vcd +W2S_OUT=out {limit}"));
            ran.assert(1, "W2S: assertions-failed: ");
            assert_eq!(replay(&scratch, "check out/replay.toml out/replay.vcd")["outcome"], "assertions-failed");
        }
    }
}

const LATCH: &str = r#"module latch(input clk, input [3:0] d, output reg [3:0] q = 0, inout [3:0] pad
`ifdef FULL_IS_INPUT
  , input full);
`elsif FULL_IS_INTERNAL
  ); reg full = 0;
`elsif FULL_IS_GONE
  );
`else
  , output reg full = 0);
`endif
  reg seen = 0;
  always @(posedge clk) begin q <= d; seen <= d[0]; end
  // The top bit always floats.
`ifdef ONE_PAD
  assign pad[0] = q[0];
`else
  assign pad[2:0] = q[2:0];
`endif
`ifdef FULL_AT_END
  always @(posedge clk) if (d == 12) full <= 1;
`endif
`ifdef WRITES
  integer file;
  initial begin file = $fopen("plain.vcd", "w"); $fdisplay(file, "notes"); $fclose(file); end
`endif
endmodule
"#;

/// A folder with `latch.sv`, its dump `plain.vcd` and its recording `own.vcd`. Both end in a step that changes `q`.
fn latch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("latch.sv", LATCH);
    scratch.write(
        "latch_tb.sv",
        r#"module tb; reg clk = 0; reg [3:0] d = 0; wire [3:0] q, pad; wire full;
          latch dut(.clk(clk), .d(d), .q(q), .pad(pad), .full(full));
          wire seen = dut.seen;
          always #5 clk = !clk;
          always @(posedge clk) d <= d + 1;
          initial begin $dumpfile("plain.vcd"); $dumpvars; wait (q == 12); #0 $finish; end
        endmodule"#,
    );
    build(&scratch, "icarus", "", "latch");
    shell(&scratch, "./icarus +W2S_RECORD=own.vcd; ./icarus").assert(0, "");
    scratch
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_rtl_cannot_write_over_its_recording_on_icarus_or_verilator() {
    let scratch = latch();
    shell(&scratch, "cp plain.vcd kept").assert(0, "");
    for simulator in ["icarus", "verilator"] {
        replay(&scratch, &format!("run plain.vcd --rtl latch.sv -D WRITES --sim {simulator}"));
        shell(
            &scratch,
            "cmp kept plain.vcd && grep notes w2s_dump_plain.vcd && rm w2s_dump_* && cat replay/replay.log",
        )
        .assert(0, "w2s_dump_plain.vcd instead");
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_output_that_is_no_longer_one_or_has_no_row_is_named() {
    let scratch = latch();
    for (recording, change) in
        [("own", "FULL_IS_INPUT"), ("plain", "FULL_IS_INPUT"), ("plain", "FULL_IS_INTERNAL"), ("plain", "FULL_IS_GONE")]
    {
        let run = format!("run {recording}.vcd --rtl latch.sv");
        assert_outcome(&scratch, &run, "equivalent", "missing", json!([]));
        let changed = format!("{run} -D {change}");
        assert_outcome(&scratch, &changed, "equivalent-missing-signals", "missing", json!(["full"]));
    }
    scratch.json(&["replay", "plan", "plain.vcd", "--rtl", "latch.sv", "-DFULL_IS_GONE", "--out", "plan.toml"]);
    shell(&scratch, "sed -i '/^left_out/d; /^defines/d' plan.toml").assert(0, "");
    exported(&scratch, "plan.toml", "latch.sv")
        .assert(1, "INCONCLUSIVE: these ports are missing on one side, so they were not compared: full");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_design_must_drive_every_bit_of_an_inout_that_does_not_float() {
    let scratch = latch();
    let run = "run plain.vcd --rtl latch.sv -D ONE_PAD";
    assert_outcome(&scratch, run, "inout-not-driven", "undriven_inouts", json!(["pad"]));
    exported(&scratch, "replay/replay.toml", "latch.sv").assert(0, "OUTPUTS MATCH");
    exported(&scratch, "replay/replay.toml", "-DONE_PAD latch.sv").assert(1, "the design never drove pad");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_missing_log_or_a_difference_in_the_last_step_is_a_doubt() {
    let scratch = latch();
    shell(&scratch, "dvlens replay run plain.vcd --rtl latch.sv -D FULL_AT_END")
        .assert(1, "partly-compared: these outputs are not as recorded in the last time step: full");
    shell(&scratch, "dvlens replay run plain.vcd --rtl latch.sv; mv replay/replay.log moved.log").assert(0, "");
    let check = "dvlens replay check replay/replay.toml replay/replay.vcd";
    shell(&scratch, check).assert(1, "partly-compared: the replay's log was not found");
    shell(&scratch, &format!("{check} --log moved.log")).assert(0, "equivalent: ");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_testbench_cannot_dump_over_its_recording_on_icarus_or_verilator() {
    let scratch = stage();
    let prepare = "cp plain.vcd kept; ln -s plain.vcd link.vcd; echo REPLAY=plain.vcd >config
                   dvlens replay plan plain.vcd --rtl stage.sv --out plan.toml";
    shell(&scratch, prepare).assert(0, "");
    let survives = |command: &str| shell(&scratch, &format!("{command} || true; cmp kept plain.vcd"));
    for simulator in ["icarus", "verilator"] {
        build(&scratch, simulator, "-DINVERTS", "stage");
        for (plusargs, said) in [
            ("+W2S_REPLAY=plain.vcd +dump=plain.vcd", "W2S: non-equivalent: "),
            ("+W2S_REPLAY=plan.toml +dump=link.vcd", "writes w2s_dump_link.vcd instead"),
            ("+W2S_CONFIG=config +dump=$PWD/plain.vcd", "W2S: non-equivalent: "),
            ("+W2S_REPLAY=plan.toml +W2S_SKIP=none +dump=plain.vcd", "no input is named none"),
            ("+W2S_REPLAY=plan.toml +W2S_SKIP=none +W2S_FALLBACK=original +ends +dump=plain.vcd", "original test runs"),
        ] {
            survives(&format!("./{simulator} {plusargs}")).assert(0, said);
        }
        assert_eq!(scratch.json(&["wave", "w2s_dump_plain.vcd"])["end_time"], 2002);
        shell(&scratch, &format!("./{simulator} +W2S_RECORD=own.vcd +dump=own.vcd")).assert(0, "w2s_dump_own.vcd");
        assert_eq!(scratch.json(&["wave", "own.vcd"])["vars"], 7);
    }
    let without_recorder = "iverilog $(dvlens sim flags icarus) stage_tb.sv stage.sv -DINVERTS";
    survives(&format!("{without_recorder}; vvp a.out +W2S_REPLAY=plain.vcd +ends +dump=plain.vcd"))
        .assert(0, "the module w2s_inject is not in this simulation");
}
