//! Reading the RTL: the cache, and causes found through drivers on live runs.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use dvlens::rtl::{Bits, DesignOptions, Op, Sources};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, seeded};

proptest! {
    #![proptest_config(seeded(256))]

    /// Whatever an operator claims to know must hold for any values of the unknown bits.
    #[test]
    fn operators_know_only_what_is_certain(a in "[01x]{4}", b in "[01x]{4}", fills in any::<[u8; 2]>()) {
        let filled = |digits: &str, fill: u8| {
            digits.bytes().enumerate().fold(0u128, |all, (at, digit)| all << 1 | u128::from(if digit == b'x' { fill >> at & 1 } else { digit - b'0' }))
        };
        let (x, y) = (filled(&a, fills[0]), filled(&b, fills[1]));
        let cases = [
            (Op::And, 4, x & y), (Op::Or, 4, x | y), (Op::Xor, 4, x ^ y), (Op::Add, 4, (x + y) % 16),
            (Op::Subtract, 4, (16 + x - y) % 16), (Op::Equal, 1, (x == y).into()), (Op::Less, 1, (x < y).into()),
            (Op::Concat, 8, x << 4 | y),
        ];
        for (op, width, expected) in cases {
            let number = op.apply(width, &[Bits::of_digits(&a), Bits::of_digits(&b)]).number();
            prop_assert!(number.map_or(a.contains('x') || b.contains('x'), |number| number == expected), "{:?}", op);
        }
    }
}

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
#[ignore = "needs Icarus and Verilator"]
fn verilator_traces_an_icarus_run_through_the_branch_taken_and_an_undumped_memory() {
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
#[ignore = "needs Icarus and Verilator"]
fn verilator_runs_again_for_an_icarus_pair_only_when_a_file_that_it_read_changes() {
    let scratch = simulated();
    let entry = || {
        assert_eq!(with_rtl(&scratch, "bad.vcd", &[])["ranked_by"], "rtl");
        let mut entries = std::fs::read_dir(scratch.path().join(".cache/dvlens/designs")).unwrap();
        entries.next().unwrap().unwrap().metadata().unwrap()
    };
    let [first, second] = [entry(), entry()];
    // A hit renews the date of the entry, and only a new run of Verilator replaces the file.
    assert_eq!((first.ino(), first.permissions().mode() & 0o077), (second.ino(), 0));

    scratch.write("inc/width.svh", "`define WIDTH ]\n");
    let mut command = scratch.command(BINARY);
    let output =
        command.args("diff good.vcd bad.vcd -f core.f --define TRIGGER=1040 --param LANES=1".split(' ')).output();
    let stdout = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(stdout.contains("Verilator rejects the design: %Error") && stdout.contains("core.sv:13"), "{stdout}");
    assert!(stdout.contains("\nSuspects\n"));
}

#[test]
#[ignore = "needs Verilator"]
fn verilator_connects_drivers_through_interfaces_functions_and_tasks() {
    let scratch = Scratch::new();
    let text = "interface link; logic v; endinterface
        module sender (input logic clk, a, b, link l);
          function automatic logic both(logic x); return x & b; endfunction
          always_ff @(posedge clk) l.v <= both(a);
        endmodule
        module top (input logic clk, a, b, output logic y);
          link l ();
          sender u (.*);
          task automatic invert(input logic x, output logic r); r = !x; endtask
          always_comb invert(l.v, y);
        endmodule";
    let options = DesignOptions { rtl: vec![scratch.write("top.sv", text)], ..DesignOptions::default() };
    let design = dvlens::rtl::Design::elaborate(&Sources::gather(&options).unwrap(), &Default::default()).unwrap();
    let drivers = |path: &str| -> Vec<_> {
        let var = design.vars.iter().position(|var| var.path == path).unwrap();
        design.drivers(var as u32).iter().map(|read| design.var(read.var).path.as_str()).collect()
    };
    assert_eq!([drivers("top.y"), drivers("top.l.v")], [vec!["top.l.v"], vec!["top.u.a", "top.u.b"]]);
}
