//! Reading the RTL: the cache, and causes found through drivers on live runs.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch};

/// `spare_q` differs from the start, and is a driver of `sum` on a branch that is never taken.
const CORE: &str = r#"`include "width.svh"
module lane #(parameter W = 1) (input logic clk, input logic [W-1:0] in, output logic [W-1:0] out);
  logic [W-1:0] words[16], stage_q;
  logic [3:0] at_q = 0;
  always @(posedge clk) begin
    words[at_q] <= in;
    stage_q <= words[4'(at_q + 4'd1)];
    at_q <= at_q + 1;
  end
  assign out = stage_q;
endmodule

module core #(parameter LANES = 0) (input logic clk, debug, input logic [`WIDTH-1:0] a, output logic [`WIDTH-1:0] y);
  logic [`WIDTH-1:0] sum, spare_q = `SPARE;
  always @(posedge clk) spare_q <= spare_q + 1;
  always @* begin
    if (debug) sum = spare_q;
    else sum = a + (a == `TRIGGER);
  end
  for (genvar i = 0; i < LANES; i++) begin : g
    lane #(`WIDTH) u_lane (.clk, .in(sum), .out(y));
  end
endmodule
"#;

const BENCH: &str = r#"`timescale 1ns/1ns
module tb;
  logic clk = 0;
  logic [15:0] a = `START;
  wire [15:0] y;
  always #5 clk = !clk;
  always @(posedge clk) a <= a + 1;
  core #(1) dut (.clk, .debug(1'b0), .a, .y);
  initial begin $dumpfile(`DUMP); $dumpvars(0, tb); #900 $finish; end
endmodule
"#;

/// Leaves `good.vcd`, `bad.vcd` and `other.vcd`, which has other stimulus.
fn simulated() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("core.sv", CORE);
    scratch.write("tb.sv", BENCH);
    scratch.write("inc/width.svh", "`define WIDTH 16\n");
    scratch.write("core.f", "+incdir+inc\n+define+SPARE=9\ncore.sv\n");
    for (name, spare, trigger, start) in [("good", 0, 0, 1000), ("bad", 9, 1040, 1000), ("other", 0, 0, 2000)] {
        let defines = format!("-DSPARE={spare} -DTRIGGER={trigger} -DSTART={start} -DDUMP=\"{name}.vcd\"");
        let mut build = scratch.command("iverilog");
        assert!(
            build
                .args("-g2012 -Iinc -o sim tb.sv core.sv".split(' ').chain(defines.split(' ')))
                .status()
                .unwrap()
                .success()
        );
        assert!(scratch.command("vvp").arg("sim").output().unwrap().status.success());
    }
    scratch
}

fn with_rtl(scratch: &Scratch, bad: &str, options: &[&str]) -> Value {
    let design = ["-f", "core.f", "--define", "TRIGGER=1040", "--param", "LANES=1"];
    scratch.json(&[&["diff", "good.vcd", bad], &design[..], options].concat())
}

#[test]
#[ignore = "needs Icarus"]
fn an_icarus_run_is_traced_through_the_branch_taken_and_an_undumped_memory() {
    let scratch = simulated();
    let report = with_rtl(&scratch, "bad.vcd", &["--at", "560ns"]);
    let cause = &report["suspects"][0];
    assert_eq!([&report["ranked_by"], &cause["signal"], &cause["module"]], ["rtl", "tb.dut.sum", "core"], "{report}");
    assert_eq!([&cause["source"]["line"], &cause["aliases"]], [&json!(18), &json!(["tb.dut.g[0].u_lane.in"])]);
    assert!(Path::new(cause["source"]["file"].as_str().unwrap()).ends_with("core.sv"));
    let operand = format!("{:016b}", 1040);
    assert_eq!(cause["source"]["drivers"][0], json!({"signal": "tb.dut.a", "good": operand, "bad": operand}));
    let last = &cause["chain"][1];
    assert_eq!(last["signal"], "tb.dut.g[0].u_lane.stage_q");
    assert_eq!(last["note"], "through words, which is not dumped; wrong at the failure");
    assert_eq!(report["notes"], json!(["Found module core at tb.dut."]));

    let notes = |options| with_rtl(&scratch, "other.vcd", options)["notes"].to_string();
    assert!(notes(&[]).contains("The inputs part before anything inside does: tb.a at 0 ns"));
    assert!(notes(&["--dut", "tb.cpu"]).contains("no signal under tb.cpu is in the design"));

    scratch.write("core.sv", CORE.replace("spare_q", "other_q").replace("module core", "module the__core"));
    let notes = with_rtl(&scratch, "bad.vcd", &[])["notes"].to_string();
    assert!(
        notes.contains("module the__core") && notes.contains("lacks 1 differing signal, such as tb.dut.spare_q"),
        "{notes}"
    );
}

#[test]
#[ignore = "needs Icarus"]
fn the_rtl_of_an_icarus_pair_is_read_again_only_when_a_file_changes_and_an_error_in_it_is_named() {
    let scratch = simulated();
    let entry = || {
        assert_eq!(with_rtl(&scratch, "bad.vcd", &[])["ranked_by"], "rtl");
        let mut entries = std::fs::read_dir(scratch.path().join(".cache/dvlens/designs")).unwrap();
        entries.next().unwrap().unwrap().metadata().unwrap()
    };
    let [first, second] = [entry(), entry()];
    // A hit renews the date of the entry, and only a new elaboration replaces the file.
    assert_eq!((first.ino(), first.permissions().mode() & 0o077), (second.ino(), 0));

    scratch.write("inc/width.svh", "`define WIDTH ]\n");
    let mut command = scratch.command(BINARY);
    let output =
        command.args("diff good.vcd bad.vcd -f core.f --define TRIGGER=1040 --param LANES=1".split(' ')).output();
    let stdout = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(stdout.contains("some of its logic may be missing") && stdout.contains("core.sv:13"), "{stdout}");
    assert!(stdout.contains("\nSuspects\n"));
}
