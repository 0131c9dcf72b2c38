//! Finding the faulty line, on the samples and on a small design into which each test puts one bug.

use serde_json::{Value, json};

use crate::replay_on_icarus_and_verilator::simulate;
use crate::support::Scratch;

const UNIT: &str = "`timescale 1ns/1ps
module scale(input [7:0] plain, input twice, output [7:0] scaled);
  function automatic [7:0] doubled(input [7:0] value);
    if (value[7]) return 8'hff;
    return value << 1;
  endfunction
  assign scaled = twice ? doubled(plain) : plain;
endmodule
module unit(input clk, rst_n, go, input [1:0] op, input [7:0] data, output reg [7:0] result, output done);
  localparam IDLE = 2'd0,
             LOAD = 2'd1,
             STORE = 2'd2;
  reg [1:0] state, next, slot;
  reg [7:0] held;
  reg [7:0] total;
  reg [7:0] shelf[0:3];
  wire [7:0] scaled;
  scale u_scale(.plain(held), .twice(op[0]),
                .scaled(scaled));
  assign done = state == STORE;
  always @(state or go) begin
    next = state;
    case (state)
      IDLE: if (go) next = LOAD;
      LOAD: next = STORE;
      STORE: next = IDLE;
    endcase
  end
  always @(posedge clk)
    if (!rst_n) begin
      state <= IDLE;
      slot <= 0;
      held <= 0;
      total <= 0;
      result <= 0;
      for (int i = 0; i < 4; i++) shelf[i] <= 0;
    end else begin
      state <= next;
      if (state == IDLE && go) held <= data;
      if (state == LOAD) total <= total + scaled;
      if (state == STORE) begin
        shelf[slot] <= total;
        result <= shelf[slot];
        slot <= slot + 1;
      end
    end
endmodule
";
/// It compares `result` with that of the sound design in every cycle. `shelf` is not dumped.
const BENCH: &str = "`timescale 1ns/1ps
module tb;
  reg clk = 0, rst_n = 0, go = 0;
  reg [1:0] op = 0;
  reg [7:0] data = 0;
  reg [31:0] noise = 7;
  wire [7:0] result, expected;
  wire done;
  unit dut(.*);
  sound_unit model(.clk, .rst_n, .go, .op, .data, .result(expected), .done());
  always #5 clk = !clk;
  always @(posedge clk) begin
    noise <= noise * 1664525 + 1013904223;
    {go, op, data} <= noise[31:21];
    if ($time > 20) rst_n <= 1;
    if (rst_n && result !== expected) $display(\"UVM_ERROR @ %0d ns: sb [SB] result is 0x%h, expected 0x%h\", $time, result, expected);
  end
  initial begin
    $dumpfile(\"dump.vcd\");
    $dumpvars(0, dut);
    #6000 $finish;
  end
endmodule
";

/// A folder with `good.vcd`, and with `bad.vcd` and `bad.log` of the design in `unit.sv`, which has `new` for `old`.
fn planted(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::new();
    assert_eq!(UNIT.matches(old).count(), 1, "{old}");
    scratch.write("tb.sv", BENCH);
    scratch.write(
        "sound.sv",
        UNIT.replace("module unit", "module sound_unit").replace(" scale(", " sound(").replace("  scale ", "  sound "),
    );
    for (name, design) in [("good", UNIT.to_owned()), ("bad", UNIT.replace(old, new))] {
        scratch.write("unit.sv", design);
        let (_, log) = simulate(&scratch, "icarus", &["tb.sv", "sound.sv", "unit.sv"]);
        assert_eq!(log.contains("UVM_ERROR"), name == "bad", "{log}");
        scratch.write_aged("bad.log", log);
        std::fs::rename(scratch.path().join("dump.vcd"), scratch.path().join(format!("{name}.vcd"))).unwrap();
    }
    scratch
}

fn explain(scratch: &Scratch, words: &str) -> Value {
    scratch.json(&format!("explain bad.log {words} --rtl unit.sv").split(' ').collect::<Vec<_>>())
}

/// The trimmed text of the first line, its kind, and its fix.
fn first(told: &Value) -> Value {
    let first = &told["statements"][0];
    let fix = first["fix"]["after"]
        .as_array()
        .map(|lines| lines.iter().map(|line| line.as_str().unwrap().trim()).collect::<Vec<_>>().join(" "));
    json!([first["text"], first["kind"], fix])
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_a_wrong_operator_is_found_behind_an_undumped_memory_and_a_simulator_confirms_its_fix() {
    let scratch = planted("total + scaled", "total ^ scaled");
    for dumps in ["bad.vcd", "good.vcd bad.vcd"] {
        let told = explain(&scratch, &format!("{dumps} --confirm icarus"));
        let lines = ["if (state == LOAD) total <= total ^ scaled;", "if (state == LOAD) total <= total + scaled;"];
        assert_eq!(first(&told), json!([lines[0], "assignment", lines[1]]), "{dumps}");
        assert_eq!(json!([told["conclusion"], told["statements"][0]["confirmed"]]), json!(["line", true]), "{dumps}");
    }
    let path = explain(&scratch, "bad.vcd")["statements"][0]["path"].to_string();
    assert!(path.contains("tb.dut.shelf[") && path.contains("tb.dut.result"), "{path}");
    assert_eq!(std::fs::read_to_string(scratch.path().join("unit.sv")).unwrap(), UNIT.replace("total + ", "total ^ "));
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_each_kind_of_fault_is_named_with_a_reference_run() {
    for (old, new, text, kind, fix) in [
        ("8'hff", "8'hfe", "if (value[7]) return 8'hfe;", "assignment", Some("if (value[7]) return 8'hff;")),
        (
            "IDLE && go",
            "IDLE && go && op[1]",
            "if (state == IDLE && go && op[1]) held <= data;",
            "condition",
            Some("if (state == IDLE && go) held <= data;"),
        ),
        ("(state or go)", "(state)", "always @(state) begin", "sensitivity-list", Some("always @(*) begin")),
        (
            ".twice(op[0])",
            ".twice(op[1])",
            "scale u_scale(.plain(held), .twice(op[1]),",
            "port-connection",
            Some("scale u_scale(.plain(held), .twice(op[0]),"),
        ),
        ("      LOAD: next = STORE;\n", "", "IDLE: if (go) next = LOAD;", "missing-assignment", None),
    ] {
        let found = first(&explain(&planted(old, new), "good.vcd bad.vcd"));
        assert_eq!(json!([found[0], found[1]]), json!([text, kind]), "{new}");
        assert!(fix.is_none() || found[2] == json!(fix), "{found}");
    }
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_an_x_goes_to_its_origin() {
    for (old, new, text, kind, signal) in [
        ("      total <= 0;\n", "", "held <= 0;", "missing-reset", "tb.dut.total"),
        (".scaled(scaled)", ".scaled()", ".scaled());", "port-connection", "tb.dut.scaled"),
        ("8'hff", "8'hxx", "if (value[7]) return 8'hxx;", "assignment", "tb.dut.u_scale.scaled"),
    ] {
        let told = explain(&planted(old, new), "bad.vcd");
        assert_eq!(
            json!([first(&told)[0], first(&told)[1], told["suspects"][0]["signal"]]),
            json!([text, kind, signal])
        );
    }
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_a_fix_keeps_the_bytes_around_it_and_rtl_that_was_not_simulated_is_said_to_be_so() {
    let scratch = planted("      total <= 0;\n", "");
    let faulty = UNIT.replace("      total <= 0;\n", "");
    scratch.write("unit.sv", format!("// caf\u{e9}\r\n{}", faulty.replace('\n', "\r\n")));
    let told = explain(&scratch, "bad.vcd --confirm icarus");
    assert_eq!(told["statements"][0]["fix"]["after"], json!(["      held <= 0;", "      total <= 8'h0;"]));
    assert_eq!(told["statements"][0]["confirmed"], true);
    assert!(!told["notes"].to_string().contains("may not be what was simulated"));
    for other_rtl in [&faulty.replace("slot + 1", "slot + 3"), UNIT] {
        scratch.write("unit.sv", other_rtl);
        assert!(explain(&scratch, "bad.vcd")["notes"].to_string().contains("may not be what was simulated"));
    }
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_the_missing_reset_of_an_enum_is_written_with_a_member_and_the_bench_is_not_blamed() {
    let (scratch, unit) = (
        Scratch::new(),
        "`timescale 1ns/1ps
module unit(input clk, rst, hold, output busy);
  typedef enum logic {IDLE, BUSY} state_t;
  state_t state;
  always @(posedge clk)
    if (rst) begin
    end else if (!hold && state == IDLE) state <= BUSY;
  assign busy = state == BUSY;
endmodule
",
    );
    scratch.write("unit.sv", unit);
    scratch.write(
        "tb.sv",
        "`timescale 1ns/1ps
module tb;
  logic clk = 0, rst = 1, hold = 0;
  wire busy;
  unit dut(.*);
  always #5 clk = !clk;
  initial begin $dumpfile(\"bad.vcd\"); $dumpvars; #20 rst = 0; #40 $finish; end
endmodule
",
    );
    assert!(simulate(&scratch, "icarus", &["tb.sv", "unit.sv"]).0);
    scratch.write_aged("bad.log", "UVM_ERROR @ 45 ns: sb [SB] busy is 'hx, expected 'h1\n");
    let told = explain(&scratch, "bad.vcd --rtl tb.sv");
    assert_eq!(first(&told), json!(["if (rst) begin", "missing-reset", "if (rst) begin state <= IDLE;"]));
    assert!(
        told["statements"].as_array().unwrap()[..2]
            .iter()
            .all(|line| line["file"].as_str().unwrap().ends_with("unit.sv"))
    );
}

#[test]
fn an_x_from_outside_blames_the_input() {
    let scratch = Scratch::new();
    scratch.write(
        "unit.sv",
        "module unit(input clk, input [3:0] d, output reg [3:0] q);\n  always @(posedge clk) q <= d;\nendmodule\n",
    );
    let header = "$timescale 1ns $end $scope module dut $end $var wire 1 c clk $end $var wire 4 d d $end $var reg 4 q q $end \
        $upscope $end $enddefinitions $end\n";
    scratch.write_aged(
        "bad.vcd",
        format!("{header}#0\n0c\nb1 d\nbx q\n#5\n1c\nb1 q\n#10\n0c\nbx d\n#15\n1c\nbx q\n#20\n0c\n#25\n1c\n"),
    );
    scratch.write_aged("bad.log", "UVM_ERROR @ 25 ns: sb [SB] q is 'hx, expected 'h2\n");
    let told = explain(&scratch, "bad.vcd");
    assert_eq!(told["conclusion"], "inputs");
    assert!(told["answer"].as_str().unwrap().contains("comes in on dut.d at 15 ns"), "{}", told["answer"]);
}

#[test]
fn the_samples_missing_reset_is_found_with_and_without_a_reference_run() {
    let (scratch, samples) = (Scratch::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/samples"));
    let (run, rtl, baseline) =
        ["nights/tonight/dma_frames/101", "rtl", "nights/yesterday"].map(|path| format!("{samples}/{path}")).into();
    let defines = ["BUG_DOUBLE_GRANT", "BUG_WRONG_TAG", "BUG_NO_RESET", "BUG_CREDIT_LEAK", "BUG_BYTE_LANE"]
        .map(|name| ["-D", name]);
    for reference in [&[][..], &["--baseline", &baseline]] {
        let told = scratch.json(
            &[&["explain", &run, "--rtl", &rtl, "--search-time", "1s"], defines.as_flattened(), reference].concat(),
        );
        assert_eq!(told["statements"][0]["kind"], "missing-reset", "{}", told["statements"][0]);
    }
}
