//! Recordings replayed into the bare design, and exported testbenches, on real simulators.

use std::fs;

use serde_json::{Value, json};

use crate::support::Scratch;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/replay");
const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");
const QUICK_BUILD: &str = "VM_PARALLEL_BUILDS=0 OPT_FAST=-O0 OPT_GLOBAL=-O0";
/// As `shapes_tb.sv` drives these two.
const TIMINGS: [&str; 4] = ["--timing", "early=before", "--timing", "half_clk=late-edge"];
const SHAPES: [&str; 4] = ["--rtl", "shapes.sv", "--param", "WIDE=100"];

/// A folder with the fixtures in it.
fn bench() -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(FIXTURES).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path().join(entry.file_name())).unwrap();
    }
    scratch
}

/// Compiles and runs, and gives whether that ended well and what it printed.
pub fn simulate(scratch: &Scratch, simulator: &str, sources: &[&str]) -> (bool, String) {
    let mut build = scratch.command(if simulator == "icarus" { "iverilog" } else { "verilator" });
    match simulator {
        "icarus" => build.args(["-g2012", "-o", "sim"]),
        _ => build.args(["--binary", "--trace-vcd", "-Wno-fatal", "-o", "../sim", "-MAKEFLAGS", QUICK_BUILD]),
    };
    let built = build.args(sources).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = scratch.command(scratch.path().join("sim").to_str().unwrap()).output().unwrap();
    (ran.status.success(), String::from_utf8_lossy(&ran.stdout).into_owned())
}

fn record(scratch: &Scratch, simulator: &str, design: &str) -> String {
    assert!(simulate(scratch, simulator, &[&format!("{design}_tb.sv"), &format!("{design}.sv")]).0);
    let name = format!("{simulator}.vcd");
    fs::rename(scratch.path().join("recording.vcd"), scratch.path().join(&name)).unwrap();
    name
}

fn replay(scratch: &Scratch, recording: &str, options: &[&[&str]]) -> Value {
    scratch.json(&[&["replay", "run", recording], &options.concat()[..]].concat())
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn every_shape_of_clock_moves_between_icarus_and_verilator() {
    let scratch = bench();
    for recording in ["icarus", "verilator"].map(|simulator| record(&scratch, simulator, "shapes")) {
        for simulator in ["icarus", "verilator"] {
            let report = replay(&scratch, &recording, &[&SHAPES, &["--sim", simulator, "--out", simulator]]);
            assert_eq!(report["outcome"], "retimed", "{recording} on {simulator}: {report}");
            assert!(report["outputs"]["bits"].as_u64() > Some(40_000));
            let retimed = report["retimed"].as_array().unwrap().iter().map(|port| [&port["port"], &port["timing"]]);
            assert_eq!(json!(retimed.collect::<Vec<_>>()), json!([["early", "before"], ["half_clk", "late-edge"]]));
        }
    }
    let check = ["replay", "check", "icarus/replay.toml", "icarus/replay.vcd"];
    assert_eq!([&[][..], &TIMINGS].map(|given| scratch.run(&[&check, given].concat()).status), [1, 0]);
    // That plan is of Verilator's recording, which has 0 where Icarus starts with x.
    scratch.json(&[&["replay", "export", "icarus/replay.toml"], &TIMINGS[..]].concat());
    let passes = |define| simulate(&scratch, "icarus", &[define, "replay.sv", "shapes.sv"]).0;
    assert_eq!([passes("-DSOUND"), passes("-DBUG")], [true, false]);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_rtl_gives_roles_and_parameters() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "shapes");
    let plan = scratch.json(&["replay", "plan", &recording, "--rtl", "shapes.sv", "--rtl", "shapes_tb.sv"]);
    assert_eq!((&plan["design"]["dut"], &plan["design"]["params"]), (&json!("tb.u_shapes"), &json!(["WIDE=100"])));
    let roles = plan["port"].as_array().unwrap().iter().filter_map(|port| Some([&port["name"], port.get("role")?]));
    let expected =
        [["clk", "clock"], ["init_b", "reset-low"], ["beat", "clock"], ["burst_clk", "clock"], ["half_clk", "clock"]];
    assert_eq!(json!(roles.collect::<Vec<_>>()), json!(expected));
    assert_eq!(
        scratch.json(&["replay", "plan", &recording, "--rtl", "shapes.sv"])["design"]["params"],
        json!(["WIDE=100"])
    );
    let narrow = scratch.run(&["replay", "run", &recording, "--rtl", "shapes.sv", "--param", "WIDE=8"]);
    assert!(narrow.status == 2 && narrow.stderr.contains("port wide: its width is 8"), "{}", narrow.stderr);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn no_timing_hides_a_bug_and_a_given_one_is_kept() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "shapes");
    let buggy = replay(&scratch, &recording, &[&SHAPES, &TIMINGS, &["-D", "BUG"]]);
    assert_eq!((&buggy["outcome"], &buggy["departures"][0]["port"]), (&json!("non-equivalent"), &json!("plain")));
    assert_eq!(replay(&scratch, &recording, &[&SHAPES, &["-D", "BUG"]])["outcome"], "non-equivalent");
    let forced = replay(&scratch, &recording, &[&SHAPES, &TIMINGS[2..], &["--timing", "early=after"]]);
    assert_eq!((&forced["outcome"], &forced["departures"][0]["port"]), (&json!("non-equivalent"), &json!("early_sum")));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn inouts_x_z_and_reals_replay_on_icarus() {
    let scratch = bench();
    let (recording, design) = (record(&scratch, "icarus", "pads"), ["--rtl", "pads.sv"]);
    assert_eq!(replay(&scratch, &recording, &[&design])["outcome"], "equivalent");
    let wrong = replay(&scratch, &recording, &[&design, &["-D", "WRONG"]]);
    assert_eq!((&wrong["outcome"], &wrong["departures"][0]["port"]), (&json!("non-equivalent"), &json!("bus")));
}

#[test]
#[ignore = "needs Icarus"]
fn an_evcd_says_who_drives_an_inout_on_icarus() {
    let scratch = Scratch::new();
    scratch.write(
        "pad.sv",
        "module pad(input send, inout line, output heard);
          `ifndef SILENT assign line = send ? 1'b1 : 1'bz; `endif
          assign heard = send ? 1'b0 : line;
        endmodule",
    );
    scratch.write(
        "pad.evcd",
        "$timescale 1ns $end $scope module pad $end $var port 1 <0 send $end $var port 1 <1 line $end
$var port 1 <2 heard $end $upscope $end $enddefinitions $end
#0\npD 6 0 <0\npD 6 0 <1\npL 6 0 <2\n#10\npU 0 6 <1\npH 0 6 <2\n#20\npU 0 6 <0\npH 0 6 <1\npL 6 0 <2\n#30\n",
    );
    let design = ["--rtl", "pad.sv", "--module", "pad"];
    assert_eq!(replay(&scratch, "pad.evcd", &[&design])["outcome"], "equivalent");
    let silent = &replay(&scratch, "pad.evcd", &[&design, &["-D", "SILENT"]])["departures"][0];
    assert_eq!((&silent["port"], &silent["time_ns"], &silent["replayed"]), (&json!("line"), &json!(20), &json!("z")));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_exported_testbench_checks_by_itself_on_icarus_and_verilator() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "shapes");
    assert_eq!(replay(&scratch, &recording, &[&SHAPES, &TIMINGS])["outcome"], "equivalent");
    let long = scratch.json(&["replay", "export", "replay/replay.toml", "--out", "long.sv"]);
    let short = scratch.json(&["replay", "export", "replay/replay.toml", "--to", "600ns", "--out", "short.sv"]);
    assert_eq!((&long["files"], &short["files"]), (&json!(["long.sv", "long.sv.data"]), &json!(["short.sv"])));
    for (simulator, testbench) in
        ["icarus", "verilator"].into_iter().flat_map(|each| [(each, "long.sv"), (each, "short.sv")])
    {
        let (passed, log) = simulate(&scratch, simulator, &[testbench, "shapes.sv"]);
        assert!(passed && log.contains("OUTPUTS MATCH: 10 outputs"), "{testbench} on {simulator}: {log}");
    }
    for testbench in ["long.sv", "short.sv"] {
        let (passed, log) = simulate(&scratch, "icarus", &["-DBUG", testbench, "shapes.sv"]);
        assert!(!passed && log.contains("and should be"), "{testbench}: {log}");
    }
    let data = fs::read(scratch.path().join("long.sv.data")).unwrap();
    scratch.write("long.sv.data", &data[..data.len() / 2]);
    assert!(!simulate(&scratch, "icarus", &["long.sv", "shapes.sv"]).0);
}

#[test]
#[ignore = "needs Icarus"]
fn without_the_rtl_a_testbench_for_icarus_is_exported_from_the_waveform() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "shapes");
    scratch
        .json(&[&["replay", "export", &recording, "--module", "shapes", "--param", "WIDE=100"], &TIMINGS[..]].concat());
    let (passed, log) = simulate(&scratch, "icarus", &["replay.sv", "shapes.sv"]);
    // Every output matched to the end, but the waveform cannot tell the other signals from unconnected ports.
    assert!(
        !passed && log.contains("INCONCLUSIVE: these ports are missing on one side") && log.contains("rising"),
        "{log}"
    );
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_design_finds_its_memory_image_and_a_changed_parameter_is_no_match() {
    let scratch = Scratch::new();
    let rom = |step: u8| {
        format!(
            r#"module rom #(STEP = {step}) (input [1:0] address, output [7:0] word, input [3:0] lanes [1:0]);
              reg [7:0] words [0:3];
              initial $readmemh("rom.hex", words);
              assign word = words[address] + STEP + lanes[0] - lanes[1];
            endmodule"#
        )
    };
    scratch.write("rom.hex", "11 22 33 44");
    scratch.write("rom.sv", rom(1));
    scratch.write("changed.sv", rom(2));
    scratch.write(
        "rom_tb.sv",
        r#"module tb; reg [1:0] address = 0; logic [3:0] lanes [1:0] = '{3, 5}; rom dut(.address, .lanes, .word());
          initial begin $dumpfile("recording.vcd"); $dumpvars; repeat (8) #1 {address, lanes[1]} += 19; #1 $finish; end
        endmodule"#,
    );
    let recording = record(&scratch, "verilator", "rom");
    let options = ["--sim", "verilator", "--out", "my replay"];
    assert_eq!(replay(&scratch, &recording, &[&["--rtl", "rom.sv"], &options])["outcome"], "equivalent");
    let changed = scratch.run(&["replay", "run", &recording, "--rtl", "changed.sv"]);
    assert!(
        changed.status == 1 && changed.stderr.contains("other parameters than the RTL: STEP=1"),
        "{}",
        changed.stderr
    );
}

#[test]
#[ignore = "needs Verilator"]
fn a_port_that_is_an_interface_is_played_member_by_member() {
    let scratch = bench();
    let recording = record(&scratch, "verilator", "sink");
    let alone = scratch.run(&["replay", "plan", &recording, "--rtl", "sink.sv"]);
    assert!(alone.stderr.contains("add the file that instantiates it"), "{}", alone.stderr);
    let design = ["--rtl", "sink.sv", "--rtl", "sink_tb.sv", "--module", "sink", "--sim", "verilator"];
    let report = replay(&scratch, &recording, &[&design]);
    assert_eq!(report["outcome"], "equivalent", "{report}");
    let plan = scratch.json(&["replay", "plan", "replay/replay.toml"]);
    let driven = plan["port"].as_array().unwrap().iter().filter(|port| port["drive"] == true);
    let driven: Vec<_> = driven.map(|port| [&port["name"], &port["role"]]).collect();
    assert_eq!(
        json!(driven),
        json!([["rst", "reset-high"], ["bus.clk", "clock"], ["bus.valid", null], ["bus.data", null]])
    );
}

fn soc(scratch: &Scratch) -> [String; 3] {
    let files =
        fs::read_dir(format!("{SAMPLES}/rtl")).unwrap().map(|file| format!("{}\n", file.unwrap().path().display()));
    scratch.write("soc.f", files.collect::<String>());
    [format!("{SAMPLES}/nights/yesterday/dma_frames/101/dump.vcd.gz"), "-f".into(), "soc.f".into()]
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn one_block_of_the_soc_replays_alone_on_icarus_and_verilator() {
    let scratch = Scratch::new();
    let [recording, option, list] = soc(&scratch);
    for simulator in ["icarus", "verilator"] {
        let report = replay(&scratch, &recording, &[&[&option, &list, "--dut", "u_dma", "--sim", simulator]]);
        assert_eq!(
            (&report["outcome"], &report["retimed"]),
            (&json!("equivalent"), &json!([])),
            "{simulator}: {report}"
        );
    }
    let plan = scratch.json(&["replay", "plan", "replay/replay.toml"]);
    assert_eq!((&plan["design"]["module"], &plan["design"]["dut"]), (&json!("soc_dma"), &json!("tb.dut.u_dma")));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_fragment_whose_outputs_differ_says_so() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "shapes");
    let report = replay(&scratch, &recording, &[&SHAPES, &["--from", "2us", "--to", "2.2us"]]);
    assert_eq!((&report["outcome"], &report["fragment"]), (&json!("fragment-differs"), &json!(true)));
    assert_eq!(report["retimed"].as_array().unwrap().len(), 2);
    assert!(
        report["end_ns"].as_f64() < Some(300.0) && report["not_judged"][0]["recorded_time_ns"].as_f64() > Some(1990.0)
    );

    let plan = fs::read_to_string(scratch.path().join("replay/replay.toml")).unwrap();
    let more = "[[chain]]\nkind = \"idle\"\ncycles = 20\n[[chain]]\nkind = \"random\"\ncycles = 50\nseed = 3\n";
    scratch.write("replay/chained.toml", plan + more);
    let chained = replay(&scratch, "replay/chained.toml", &[&["--out", "chained"]]);
    assert_eq!(chained["outcome"], "fragment-differs");
    assert!(chained["end_ns"].as_f64() > report["end_ns"].as_f64().map(|end| end + 500.0));
    assert_eq!(scratch.run(&["replay", "check", "replay/chained.toml", "replay/replay.vcd"]).status, 1);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn odd_names_and_paths_stay_text_on_icarus_and_verilator() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "names");
    let (rtl, out) = ("--rtl=-a b;`touch made`#%.sv", "--out=-c $(touch made)");
    fs::rename(scratch.path().join("names.sv"), scratch.path().join(&rtl[6..])).unwrap();
    let design = [rtl, "--define=TEXT=$(touch made) `touch made`;"];
    let report = replay(&scratch, &recording, &[&design, &[out]]);
    assert_eq!([&report["outcome"], &report["outputs"]["ports"]], [&json!("equivalent"), &json!(3)], "{report}");
    let plan = format!("./{}/replay.toml", &out[6..]);
    scratch.json(&["replay", "export", &plan]);
    for simulator in ["icarus", "verilator"] {
        let (passed, log) = simulate(&scratch, simulator, &["replay.sv", &format!("./{}", &rtl[6..])]);
        assert!(passed && log.contains("OUTPUTS MATCH: 3 outputs"), "{log}");
    }
    assert_eq!(replay(&scratch, &plan, &[&["--sim", "verilator", "--param=P%s=1"]])["outcome"], "equivalent");
    assert!(!scratch.path().join("made").exists());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_damaged_tape_is_refused_before_time_advances() {
    let scratch = bench();
    let recording = record(&scratch, "icarus", "pads");
    replay(&scratch, &recording, &[&["--rtl", "pads.sv"]]);
    scratch.write("bad.tape", "dvltape1 and then nothing of use");
    let ran = scratch.command("vvp").args(["replay/build/simulation.vvp", "+dvlens_tape=bad.tape"]).output().unwrap();
    let (out, errors) = (String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    assert!(
        !ran.status.success() && errors.contains("bad.tape: it is damaged") && out.contains("Time: 0 "),
        "{out}{errors}"
    );
}

/// The stage's ports are typed by a parameter that its instantiation sets to a struct.
const TYPED: &str =
    "package kinds; typedef struct packed { logic v; logic [2:0] tag; logic [7:0] d; } req_t; endpackage
    module stage #(parameter type T = logic [3:0], parameter STEP = 0) (input logic clk, input T in, output T out = 0);
      always @(posedge clk) out <= in + STEP `ifdef BUG + (in == 111) `endif;
    endmodule";

#[test]
#[ignore = "needs Icarus"]
fn a_port_that_is_typed_by_a_parameter_replays_on_icarus() {
    let scratch = Scratch::new();
    scratch.write("stage.sv", TYPED);
    scratch.write(
        "tb.sv",
        r#"module tb; logic clk = 0; kinds::req_t in = 0; always #5 clk = !clk; always @(posedge clk) in <= in + 37;
          stage #(kinds::req_t, -3) u (.clk, .in, .out());
          initial begin $dumpfile("recording.vcd"); $dumpvars; #300 $finish; end
        endmodule"#,
    );
    assert!(simulate(&scratch, "icarus", &["stage.sv", "tb.sv"]).0);
    let plan =
        scratch.json(&["replay", "plan", "recording.vcd", "--rtl", "stage.sv", "--rtl", "tb.sv", "-o", "p.toml"]);
    let expected = json!([["T=struct packed { logic v; logic [2:0] tag; logic [7:0] d; }"], ["STEP=-3"]]);
    assert_eq!(json!([plan["type_params"], plan["design"]["params"]]), expected);
    assert_eq!(replay(&scratch, "p.toml", &[&["--rtl", "stage.sv"]])["outcome"], "equivalent");
    assert_eq!(replay(&scratch, "p.toml", &[&["--rtl", "stage.sv", "-D", "BUG"]])["outcome"], "non-equivalent");
}

#[test]
#[ignore = "needs Verilator"]
fn structs_dumped_by_member_and_arrays_of_several_dimensions_replay_on_verilator() {
    let scratch = Scratch::new();
    scratch.write(
        "grid.sv",
        "typedef struct packed { logic v; struct packed { logic [2:0] high, low; } d; } req_t;
        module grid (input logic clk, input req_t req, input req_t [1:0] both, input logic [3:0] cells[2:1][3],
                     input req_t queue[2], output req_t echo = 0, output logic [3:0] turned[3][1:2]);
          always @(posedge clk) if (req.v) echo <= {both[1].v, req.d.low, queue[1].d.high ^ both[0].d.low};
          always_comb foreach (turned[i, j]) turned[i][j] = cells[j][i] `ifdef BUG + 4'(i == 2 && j == 1) `endif;
        endmodule",
    );
    scratch.write(
        "tb.sv",
        r#"module tb; logic clk = 0; req_t req = 0, queue[2]; req_t [1:0] both = 0; logic [3:0] cells[2:1][3];
          grid dut (.*, .echo(), .turned());
          always #5 clk = !clk;
          always @(posedge clk) begin
            {req, both, queue[1]} <= 28'($urandom);
            foreach (cells[i, j]) cells[i][j] <= 4'($urandom);
          end
          initial begin $dumpfile("recording.vcd"); $dumpvars; #300 $finish; end
        endmodule"#,
    );
    assert!(simulate(&scratch, "verilator", &["--trace-structs", "grid.sv", "tb.sv"]).0);
    let plan = scratch.json(&["replay", "plan", "recording.vcd", "--rtl", "grid.sv", "-o", "p.toml"]);
    let req = &plan["port"][1];
    assert_eq!(json!([req["recorded"], req["members"]]), json!(["tb.dut.req", [".v", ".d.high", ".d.low"]]));
    let report = replay(&scratch, "p.toml", &[&["--sim", "verilator"]]);
    assert_eq!([&report["outcome"], &report["outputs"]["ports"]], [&json!("equivalent"), &json!(7)], "{report}");
    let buggy = replay(&scratch, "p.toml", &[&["--sim", "verilator", "-D", "BUG"]]);
    assert_eq!([&buggy["outcome"], &buggy["departures"][0]["port"]], ["non-equivalent", "turned[2][1]"]);
}

#[test]
#[ignore = "needs Icarus"]
fn first_values_that_an_initial_block_gave_wake_the_design() {
    let scratch = Scratch::new();
    let choice = "module choice(input [1:0] a, output reg [1:0] y);\n  always @(a) y = ~a;\nendmodule\n";
    let falling = "module falling(input clk, rst_n, input [1:0] a, output reg [1:0] y);
        always @(negedge clk) y <= rst_n ? a : 1;
        endmodule\n";
    for (module, text) in [("choice", choice), ("falling", falling)] {
        let bench = format!(
            "module tb; reg clk, rst_n; reg [1:0] a; wire [1:0] y; {module} dut(.*);
            initial begin $dumpfile(\"dump.vcd\"); $dumpvars; #0 rst_n = 0; a = 0; clk = 0; #22 rst_n = 1; #41 a = 2; end
            initial repeat (20) #5 clk = !clk;
            endmodule\n"
        );
        scratch.write("tb.sv", bench);
        scratch.write("design.sv", text);
        assert!(simulate(&scratch, "icarus", &["tb.sv", "design.sv"]).0);
        assert_eq!(replay(&scratch, "dump.vcd", &[&["--rtl", "design.sv"]])["outcome"], "equivalent", "{module}");
    }
}
