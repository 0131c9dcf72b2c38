//! Confirming an edit of the RTL on a real simulator.

use std::path::Path;
use std::time::{Duration, Instant};

use dvlens::cause::lines::Fix;
use dvlens::io::Progress;
use dvlens::session::FixOutcome::{self, Confirmed, Refuted, Unsure};
use dvlens::session::{Confirmation, FilePairs, Request, Session, SimulatorChoice, WaveFiles};
use dvlens::sim::Simulator;

use crate::replay_on_icarus_and_verilator::simulate;
use crate::support::Scratch;

/// `sum` should grow by `step` at a count of 5 too. `mem` is not dumped.
const ADDER: &str = "`timescale 1ns/1ps
module adder #(parameter LIMIT = 5) (input clk, rst, input [3:0] step, output reg [7:0] sum, output reg [3:0] count);
  reg [7:0] mem[0:1];
  always @(posedge clk) begin
    count <= rst ? 0 : count + 1;
    if (rst) sum <= 0;
    else if (count != LIMIT) sum <= sum + step;
    mem[0] <= sum;
  end
endmodule
";
/// Its clock rises at 5 ns, 15 ns and so on. The adder misses the step at 75 ns.
const BENCH: &str = "`timescale 1ns/1ps
module tb;
  reg clk = 0, rst = 1;
  reg [3:0] step = 3;
  wire [7:0] sum;
  wire [3:0] count;
  adder dut(.*);
  always #5 clk = !clk;
  initial begin
    $dumpfile(\"bad.vcd\");
    $dumpvars;
    #20 rst = 0;
    #100 $finish;
  end
endmodule
";
const WRONG_SUM: &str = "tb.dut.sum=18@84ns";

/// A folder with these files, in which `tb.sv` and `adder.sv` have been simulated.
fn recorded(files: &[(&str, &str)], options: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in [("tb.sv", BENCH), ("adder.sv", ADDER)].iter().chain(files) {
        scratch.write(name, text);
    }
    assert!(simulate(&scratch, "icarus", &[options, &["-grelative-include", "tb.sv", "adder.sv"]].concat()).0);
    scratch
}

fn request(scratch: &Scratch, expected: &[&str]) -> Request {
    let mut request = Request::default();
    request.waves.ranking.design.rtl = vec![scratch.path().join("adder.sv")];
    request.waves.ranking.lines.expected = expected.iter().map(|text| text.to_string()).collect();
    request
}

fn alone(scratch: &Scratch, request: &Request) -> Session {
    Session::new(request).with_waves(Some(WaveFiles::Lone(scratch.path().join("bad.vcd"))))
}

/// Replaces the first `old` in a file, within one line.
fn fix(file: &Path, old: &str, new: &str) -> Fix {
    let text = std::fs::read_to_string(file).unwrap();
    let (start, (index, line)) = text.find(old).zip(text.lines().enumerate().find(|it| it.1.contains(old))).unwrap();
    Fix {
        file: file.to_owned(),
        line: index as u32 + 1,
        before: vec![line.to_owned()],
        after: vec![line.replacen(old, new, 1)],
        replacements: vec![(start..start + old.len(), new.into())],
    }
}

fn confirm(session: &Session, fix: &Fix) -> Confirmation {
    let before = std::fs::read(&fix.file).unwrap();
    let result = session.confirm_fix(fix, SimulatorChoice::Fitting, &Progress::default()).unwrap();
    assert_eq!(std::fs::read(&fix.file).unwrap(), before);
    result
}

#[track_caller]
fn assert_shows(result: Confirmation, outcome: FixOutcome, words: &str) {
    assert!(result.outcome == outcome && result.sentence.contains(words), "{result:?}");
}

#[test]
fn a_file_that_has_changed_is_refused() {
    let scratch = Scratch::new();
    let edit = fix(&scratch.write("adder.sv", ADDER), "count != LIMIT", "1");
    // The second change moves the line's bytes, and leaves the line as it was.
    for changed in [ADDER.replace("!= LIMIT", "== LIMIT"), ADDER.replace("mem[0:1]", "mem[0:1023]"), String::new()] {
        scratch.write("adder.sv", changed);
        let result = Session::default().confirm_fix(&edit, SimulatorChoice::Fitting, &Progress::default());
        assert!(result.unwrap_err().to_string().contains("adder.sv: the file has changed since the design was loaded"));
    }
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_an_edit_must_give_the_expected_value_and_change_no_earlier_output() {
    let scratch = recorded(&[], &[]);
    let session = alone(&scratch, &request(&scratch, &[WRONG_SUM]));
    let tried = |old, new| confirm(&session, &fix(&scratch.path().join("adder.sv"), old, new));
    let shown = "Icarus confirms the edit: sum is 'h12 instead of 'h0f at the failure, and no earlier output changes.";
    assert_shows(tried("count != LIMIT", "1"), Confirmed, shown);
    assert_shows(tried("LIMIT = 5", "LIMIT = 15"), Confirmed, shown);
    assert_shows(tried("mem[0] <= sum", "mem[0] <= 0"), Refuted, "sum is still 'h0f");
    assert_shows(tried("sum + step;", "sum + step; else sum <= 1;"), Refuted, "sum becomes 'h01, which is wrong too");
    assert_shows(tried("sum <= 0", "sum <= 3"), Unsure, "but sum differs already at 15 ns");
    assert_shows(tried("sum + step", "sum +"), Unsure, "on Icarus, the design does not compile");
    assert_shows(tried("mem[0] <= sum", "if (count == 2) $finish"), Unsure, "the edited design stops at 45 ns");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_explain_runs_a_simulator_only_when_asked_and_leaves_nothing_behind() {
    let scratch = recorded(&[], &[]);
    scratch.write_aged("bad.log", "UVM_ERROR tb.sv(9) @ 85 ns: sb [SUM] sum mismatch: expected 0x12, got 0x0f\n");
    let temporary = scratch.path().join("tmp");
    std::fs::create_dir(&temporary).unwrap();
    let explain = |more: &[&str], path: Option<&str>| {
        let mut command = scratch.command(env!("CARGO_BIN_EXE_dvlens"));
        command.args(["explain", "bad.log", "bad.vcd", "--rtl", "adder.sv"]).args(more).env("TMPDIR", &temporary);
        let printed = String::from_utf8(command.envs(path.map(|path| ("PATH", path))).output().unwrap().stdout);
        printed.unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let first = |more| serde_json::from_str::<serde_json::Value>(&explain(more, None)).unwrap()["statements"][0].take();
    assert_eq!(first(&["--json"])["confirmed"], false);
    assert_eq!(first(&["--json", "--confirm"])["confirmed"], true);
    let (shown, lacking) = (explain(&["--confirm"], None), explain(&["--confirm", "icarus"], Some("/nonexistent")));
    assert!(shown.contains("Icarus confirms the edit: sum is 'h12 instead of 'h0f"), "{shown}");
    assert!(lacking.contains("No edit is confirmed: confirming needs Icarus (iverilog) on PATH."), "{lacking}");
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_the_symptom_may_be_an_undumped_word_or_a_signal_that_stopped() {
    let scratch = recorded(&[], &[]);
    let session = alone(&scratch, &request(&scratch, &["tb.dut.mem[0]=4@44ns"]));
    let edit = fix(&scratch.path().join("adder.sv"), "mem[0] <= sum", "mem[0] <= sum + 1");
    assert_shows(confirm(&session, &edit), Confirmed, "mem[0] is 'h04 instead of 'h03");

    let hanging = ADDER.replace("count + 1", "count + (count != 5)").replace("count != LIMIT", "count < LIMIT");
    let scratch = recorded(&[("adder.sv", &hanging), ("tb.sv", &BENCH.replace("#100", "#2000"))], &[]);
    scratch.write_aged("bad.log", "UVM_FATAL tb.sv(9) @ 2000 ns: reporter [TIMEOUT] timeout: count has stopped\n");
    let session = Session::open(&request(&scratch, &[]), &scratch.path().join("bad.log"), &Progress::default());
    let session = session.unwrap().with_waves(Some(WaveFiles::Lone(scratch.path().join("bad.vcd"))));
    let tried = |old, new| confirm(&session, &fix(&scratch.path().join("adder.sv"), old, new));
    assert_shows(tried("(count != 5)", "1"), Confirmed, "count moves again at 75 ns");
    assert_shows(tried("mem[0] <= sum", "mem[0] <= 0"), Refuted, "still does not move");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_wrong_data_may_wait_on_its_port_until_the_testbench_does_something() {
    let adder = ADDER.replace("count != LIMIT", "count < LIMIT");
    let busy = BENCH.replace("#100 $finish", "#70 step = 0;\n    #30 $finish");
    for (bench, outcome, words) in [(BENCH, Confirmed, "sum is 'h12"), (&busy, Unsure, "differs already at 85 ns")] {
        let scratch = recorded(&[("adder.sv", &adder), ("tb.sv", bench)], &[]);
        let edit = fix(&scratch.path().join("adder.sv"), "< LIMIT", "<= LIMIT");
        assert_shows(confirm(&alone(&scratch, &request(&scratch, &["sum=18@104ns"])), &edit), outcome, words);
    }
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_a_design_with_no_clock_and_a_waveform_with_no_timescale_are_replayed() {
    let scratch = Scratch::new();
    let text = "module adder(input [3:0] a, output reg [3:0] y);\n  always @* y = a == 2 ? 0 : a + 1;\nendmodule\n";
    let file = scratch.write("adder.sv", text);
    let vars = "$scope module dut $end $var wire 4 a a $end $var wire 4 y y $end $upscope $end $enddefinitions $end";
    scratch.write("bad.vcd", format!("{vars}\n#0\nb0 a\nb1 y\n#10\nb10 a\nb0 y\n#20\nb11 a\nb100 y\n#30\n"));
    let session = alone(&scratch, &request(&scratch, &["dut.y=3@15"]));
    assert_shows(confirm(&session, &fix(&file, "? 0", "? 3")), Confirmed, "y is 'h3 instead of 'h0");
    assert_shows(confirm(&session, &fix(&file, "== 2 ? 0", "== 0 ? 0")), Unsure, "y differs already at 10, so");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_an_input_that_the_faulty_design_ignores_races_with_the_clock_like_the_others() {
    let clock = "always begin #5 rst = $time < 20; step = $time / 10; clk = 1; #5 clk = 0; end";
    let bench = BENCH.replace("always #5 clk = !clk;", clock).replace("#20 rst = 0;", "");
    let scratch = recorded(&[("tb.sv", &bench), ("adder.sv", &ADDER.replace("sum + step", "0 * step"))], &[]);
    let edit = fix(&scratch.path().join("adder.sv"), "0 * step", "step");
    assert_shows(confirm(&alone(&scratch, &request(&scratch, &["sum=2@34ns"])), &edit), Confirmed, "sum is 'h02");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_rtl_that_does_not_fail_as_recorded_confirms_nothing() {
    let scratch = recorded(&[], &[]);
    let other = scratch.write("adder.sv", ADDER.replace("count + 1", "count + 2"));
    let result = confirm(&alone(&scratch, &request(&scratch, &[WRONG_SUM])), &fix(&other, "count != LIMIT", "1"));
    assert_shows(result, Unsure, "the unedited RTL does not replay as recorded: count is 2 and not 1 at 25 ns");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_a_reference_run_confirms_an_edit_that_changes_earlier_outputs() {
    // This testbench answers the outputs, so the two runs have different inputs after the fault.
    let bench =
        BENCH.replace("  initial begin", "  always @(negedge clk) if (!rst) step <= sum % 3 + 1;\n  initial begin");
    let good = recorded(&[("tb.sv", &bench), ("adder.sv", &ADDER.replace("count != LIMIT", "1"))], &[]);
    let scratch = recorded(&[("tb.sv", &bench)], &[]);
    let files = FilePairs::one([good.path().join("bad.vcd"), scratch.path().join("bad.vcd")]);
    let session = Session::new(&request(&scratch, &[])).with_waves(Some(WaveFiles::Pairs(files)));
    let tried = |old, new| confirm(&session, &fix(&scratch.path().join("adder.sv"), old, new));
    assert_shows(tried("count != LIMIT", "1"), Confirmed, "the reference run's inputs now give its outputs");
    assert_shows(tried("mem[0] <= sum", "mem[0] <= 0"), Refuted, "sum differs from the reference run at 85 ns");
    assert_shows(tried("LIMIT = 5", "LIMIT = 6"), Unsure, "sum differs from the reference run at 95 ns");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_the_edit_may_be_in_a_header_a_package_or_a_library() {
    let adder = "`include \"a/limit.svh\"\n`include \"b/limit.svh\"\n".to_owned()
        + &ADDER
            .replace("count != LIMIT", "count != `A + `B + limits::C + d")
            .replace("  reg [7:0] mem", "  wire [3:0] d;\n  part u_part(d);\n  reg [7:0] mem");
    let files = [
        ("adder.sv", adder.as_str()),
        ("a/limit.svh", "`define A 1\n"),
        ("b/limit.svh", "`define B 1\r\n"),
        ("limits.sv", "package limits;\n  localparam C = 1;\nendpackage\n"),
        ("lib/part.v", "module part(output [3:0] d);\n  assign d = 1 + 1;\nendmodule\n"),
        // A bench's file list has files that the design does not need, and that Icarus cannot compile.
        ("checks.sv", "package checks;\n  class base #(type T = int);\n  endclass\nendpackage\n"),
        ("files.f", "checks.sv\nlimits.sv\nadder.sv\ntb.sv\n-y lib\n"),
    ];
    let scratch = recorded(&files, &["-ylib", "limits.sv"]);
    let mut request = request(&scratch, &[WRONG_SUM]);
    let design = &mut request.waves.ranking.design;
    (design.rtl, design.file_lists) = (Vec::new(), vec![scratch.path().join("files.f")]);
    let session = alone(&scratch, &request);
    for file in ["a/limit.svh", "b/limit.svh", "limits.sv", "lib/part.v"] {
        assert_shows(confirm(&session, &fix(&scratch.path().join(file), "1", "9")), Confirmed, "sum is 'h12");
    }
    let in_bench = fix(&scratch.path().join("tb.sv"), "adder dut", "adder #(15) dut");
    assert_shows(confirm(&session, &in_bench), Unsure, "it is outside the module that can be replayed");
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_the_design_reads_its_memory_image_and_starts_as_the_testbench_set_it() {
    let start = "  initial $readmemh(\"rom.hex\", mem);\n  initial $fclose($fopen(\"trace.txt\", \"w\"));\n  always";
    let adder =
        ADDER.replace("  always", start).replace("sum + step", "sum + mem[1]").replace("rst ? 0 :", "rst ? count :");
    let bench = BENCH.replace("    $dumpvars;", "    $dumpvars;\n    dut.count = 0;");
    let scratch = recorded(&[("adder.sv", &adder), ("tb.sv", &bench), ("rom.hex", "00\n03\n")], &[]);
    let trace = scratch.write("trace.txt", "the user's");
    let edit = fix(&scratch.path().join("adder.sv"), "count != LIMIT", "1");
    assert_shows(confirm(&alone(&scratch, &request(&scratch, &[WRONG_SUM])), &edit), Confirmed, "sum is 'h12");
    assert_eq!(std::fs::read_to_string(trace).unwrap(), "the user's");
    assert!(!Path::new("trace.txt").exists());
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_an_edit_that_never_settles_is_ended_by_the_time_limit_or_by_the_user() {
    let scratch = recorded(&[], &[]);
    let session = alone(&scratch, &request(&scratch, &[WRONG_SUM]));
    let edit = fix(&scratch.path().join("adder.sv"), "mem[0] <= sum", "while (!rst) mem[0] = 0");
    let (progress, start) = (&Progress::default(), Instant::now());
    std::thread::scope(|scope| {
        let work = scope.spawn(|| session.confirm_fix(&edit, SimulatorChoice::Fitting, progress));
        std::thread::sleep(Duration::from_secs(2));
        progress.cancel();
        assert_eq!(work.join().unwrap().unwrap_err().to_string(), "cancelled");
    });
    assert!(start.elapsed() < Duration::from_secs(10));
    assert_shows(confirm(&session, &edit), Unsure, "on Icarus, the simulation did not end within");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn on_icarus_and_verilator_only_a_four_state_simulator_shows_that_an_x_is_gone() {
    let scratch = recorded(&[("adder.sv", &ADDER.replace("if (rst) sum <= 0", "if (rst) sum <= sum"))], &[]);
    scratch.write_aged("bad.log", "UVM_ERROR tb.sv(9) @ 25 ns: reporter [XCHECK] sum is unknown\n");
    let session = Session::open(&request(&scratch, &[]), &scratch.path().join("bad.log"), &Progress::default());
    let session = session.unwrap().with_waves(Some(WaveFiles::Lone(scratch.path().join("bad.vcd"))));
    let edit = fix(&scratch.path().join("adder.sv"), "sum <= sum;", "sum <= 0;");
    assert_shows(confirm(&session, &edit), Confirmed, "sum is 'h00 instead of 'hxx");
    let result = session.confirm_fix(&edit, SimulatorChoice::Named(Simulator::Verilator), &Progress::default());
    assert_shows(result.unwrap(), Unsure, "on Verilator, there is no x");
}

#[test]
#[ignore = "needs Verilator"]
fn a_waveform_from_verilator_is_replayed_on_verilator() {
    let scratch = Scratch::new();
    scratch.write("tb.sv", BENCH);
    let edit = fix(&scratch.write("adder.sv", ADDER), "count != LIMIT", "1");
    assert!(simulate(&scratch, "verilator", &["tb.sv", "adder.sv"]).0);
    let session = alone(&scratch, &request(&scratch, &["dut.sum=18@84ns"]));
    assert_shows(confirm(&session, &edit), Confirmed, "Verilator confirms the edit: sum is 'h12");
}
