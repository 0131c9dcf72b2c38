//! Finding a design in a waveform, and each dumped name in the design.

use serde_json::{Value, json};

use crate::support::Scratch;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/binding");

/// A VCD of one step. Each word is `scope{`, `}` or `name=bits`, and `~` stands for a space.
fn vcd(writer: &str, layout: &str) -> String {
    let (mut header, mut values) = (format!("$version {writer} $end $timescale 1ns $end\n"), String::new());
    for (id, word) in layout.split_whitespace().enumerate() {
        header += &match (word.strip_suffix('{'), word.split_once('=')) {
            (Some(scope), _) => format!("$scope module {scope} $end\n"),
            (_, Some((name, bits))) => {
                values += &format!("b{bits} s{id}\n");
                format!("$var wire {} s{id} {} $end\n", bits.len(), name.replace('~', " "))
            }
            _ => "$upscope $end\n".to_owned(),
        };
    }
    format!("{header}$enddefinitions $end\n#0\n{values}#10\n")
}

fn design_and_dump(rtl: &str, layout: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("design.sv", rtl);
    scratch.write("dump.wave", vcd("by hand", layout));
    scratch
}

fn summary(scratch: &Scratch, options: &[&str]) -> Value {
    scratch.json(&[&["rtl", "--rtl", "design.sv", "--wave", "dump.wave"], options].concat())
}

/// Each pair is a name below `tb.dut`, and its bits.
fn assert_values(scratch: &Scratch, at: &str, expected: &[(&str, &str)]) {
    let names: Vec<_> = expected.iter().map(|(name, _)| format!("tb.dut.{name}")).collect();
    let mut arguments = vec!["wave", "dump.wave", "--rtl", "design.sv", "--at", at];
    arguments.extend(names.iter().map(String::as_str));
    let values = &scratch.json(&arguments)["values"];
    for (name, (_, bits)) in names.iter().zip(expected) {
        assert_eq!(values[name], *bits, "{name}");
    }
}

const CORES: &str = "
    module core #(parameter ID = 0) (input clk, input [3:0] a); logic [3:0] q, r, s; endmodule
    module soc (input clk); logic [3:0] bus; for (genvar i = 0; i < 32; i++) begin : g core #(i) u_core(clk, bus); end endmodule
    module bench; logic clk; soc dut(clk); endmodule
    module spare (input clk); logic other; endmodule";
const CORE: &str = "clk=0 a=0000 q=0001 r=0010 s=0011";

#[test]
fn the_design_is_found_whatever_part_of_it_was_dumped() {
    let cases = [
        (
            format!("TOP{{ bench{{ clk=0 dut{{ clk=0 bus=0000 g[0]{{ u_core{{ {CORE} }} }} }} }} }}"),
            "TOP.bench",
            "bench",
        ),
        (format!("tb{{ clk=0 seed=1 chip{{ clk=0 bus=0000 g[0]{{ u_core{{ {CORE} }} }} }} }}"), "tb.chip", "soc"),
        (format!("bench{{ dut{{ g[17]{{ u_core{{ {CORE} }} }} }} }}"), "bench", "bench"),
        (format!("TOP{{ clk=0 a=0000 core{{ {CORE} }} }}"), "TOP.core", "core"),
        (format!("other{{ clk=0 a=0000 done=0 unit{{ {CORE} }} }}"), "other.unit", "core"),
        ("tb.unit.clk=0 tb.unit.a=0000 tb.unit.q=0001".to_owned(), "tb.unit", "core"),
        (CORE.to_owned(), "", "core"),
    ];
    for (layout, dut, module) in cases {
        let found = summary(&design_and_dump(CORES, &layout), &[]);
        assert_eq!([&found["dut"], &found["dut_module"], &found["unbound"]], [&json!(dut), &json!(module), &json!([])]);
        assert_eq!(
            [&found["top"], &found["other_tops"], &found["instances"]],
            [&json!("bench"), &json!(["spare"]), &json!(35)]
        );
    }
}

#[test]
fn one_dumped_core_is_the_instance_with_its_path() {
    let scratch = design_and_dump(CORES, &format!("tb{{ dut{{ g[17]{{ u_core{{ {CORE} }} }} }} }}"));
    assert_values(&scratch, "0", &[("g[17].u_core.ID[4:0]", "10001"), ("g[3].u_core.ID[4:0]", "00011")]);
}

#[test]
fn the_user_chooses_among_instances_and_is_told_of_a_wrong_choice() {
    let scratch = design_and_dump(CORES, &format!("tb{{ one{{ {CORE} }} two{{ {CORE} }} else{{ x=0 y=0 z=0 }} }}"));
    assert_eq!(summary(&scratch, &["--module", "core"])["dut"], "tb.one");
    assert_eq!(summary(&scratch, &["--dut", "two"])["dut"], "tb.two");
    let wrong = scratch.run(&["rtl", "--rtl", "design.sv", "--wave", "dump.wave", "--dut", "tb.else"]);
    assert_eq!(wrong.status, 2);
    assert!(wrong.stderr.contains("no signal under tb.else is in the design"), "{}", wrong.stderr);
}

#[test]
fn a_missing_name_or_another_width_is_unbound() {
    let scratch = design_and_dump(CORES, "tb{ clk=0 a=0000 q=0001 r=00010 extra=0 sub{ s=0011 } }");
    assert_eq!(summary(&scratch, &[])["unbound"], json!(["tb.r", "tb.extra", "tb.sub.s"]));
    let text = scratch.run(&["rtl", "--rtl", "design.sv", "--wave", "dump.wave"]);
    assert_eq!(text.status, 1);
    assert!(text.stdout.contains("3 bound, 3 unbound") && text.stdout.contains("\n  tb.sub.s\n"), "{}", text.stdout);
}

#[test]
fn errors_black_boxes_and_skipped_files_are_listed() {
    let scratch = Scratch::new();
    scratch.write("design.sv", "module top;\n  vendor_ram u_ram();\n  wire a = missing;\nendmodule\n");
    scratch.write("model.cpp", "");
    scratch.write("files.f", "design.sv model.cpp");
    let found = scratch.json(&["rtl", "-f", "files.f"]);
    assert_eq!([&found["black_boxes"], &found["errors"][0]["line"]], [&json!(["vendor_ram"]), &json!(3)]);
    assert!(found["skipped"][0]["entry"].as_str().unwrap().ends_with("model.cpp"));
    assert_eq!(found.get("dut"), None);
    assert_eq!(scratch.run(&["rtl", "-f", "files.f"]).status, 1);
    assert_eq!(scratch.run(&["rtl"]).status, 2);
}

#[test]
fn the_spellings_of_other_simulators_bind() {
    let rtl = "
        interface bus_if; logic [1:0] data; modport sink (input data); clocking cb @(data); input data; endclocking endinterface
        module user (bus_if.sink port); endmodule
        module top;
          typedef struct packed {logic [1:0] hi, lo;} pair_t;
          pair_t scoped, dotted, row[2];
          logic [1:0][2:0] wide;
          logic [1:0] words[-1:0], bits;
          genvar i;
          for (i = 0; i < 2; i++) begin : g logic [1:0] v; end
          if (1) begin logic [1:0] twin; end
          if (1) begin logic [1:0] twin; end
          if (1) begin logic [1:0] lone; end
          bus_if bus();
          user u(bus);
        endmodule";
    let layout =
        "tb{ dut{ scoped{ hi=01 lo=10 } dotted.hi=11 dotted.lo=00 row{ [0]{ hi=00 lo=01 } } row[1].hi=10 row[1].lo=11
        wide~[1:0][2:0]=101010 words(-1)=01 words(0)=10 bits~[1]=1 bits~[0]=0 i=00 g(1){ v=01 } genblk3{ twin=01 }
        genblk4{ twin=10 } lone=11 bus{ sink{ data=10 } cb{ data=10 } } u{ port{ data=10 } } } }";
    let scratch = design_and_dump(rtl, layout);
    let found = summary(&scratch, &[]);
    assert_eq!([&found["errors"], &found["unbound"], &found["bound"]], [&json!([]), &json!([]), &json!(17)]);
    let expected = [
        ("scoped", "0110"),
        ("dotted", "1100"),
        ("dotted[2:1]", "10"),
        ("row", "00011011"),
        ("wide[1]", "101"),
        ("words", "0110"),
        ("bits[1]", "1"),
        ("g[1].v", "01"),
        ("genblk2.twin", "01"),
        ("genblk4.twin[1]", "1"),
        ("genblk4.lone", "11"),
        ("bus.data", "10"),
    ];
    assert_values(&scratch, "0", &expected);
}

#[test]
fn parameters_and_the_simulators_macro_come_from_the_dump() {
    let rtl = "module top #(parameter logic [3:0] W = 2, NEXT = W + 1) (input clk);
          logic [W-1:0] a; logic [NEXT-1:0] b;
          `ifdef VERILATOR logic fast; `endif
        endmodule";
    let layout = "tb{ W=0101 NEXT=0011 clk=0 a=00000 b=000 fast=0 }";
    let scratch = design_and_dump(rtl, layout);
    let found = summary(&scratch, &[]);
    assert_eq!([&found["dumped_params"], &found["unbound"]], [&json!(["W=4'h5", "NEXT=4'h3"]), &json!(["tb.fast"])]);
    scratch.write("dump.wave", vcd("Generated by VerilatedVcd", layout));
    assert_eq!(summary(&scratch, &[])["unbound"], json!([]));
    assert_eq!(summary(&scratch, &["--param", "W=4"])["unbound"], json!(["tb.a"]));
}

#[test]
fn a_name_that_selects_nothing_gets_its_reason() {
    let rtl = "module top; struct packed {logic [1:0] hi, lo;} pair; logic [7:4] a; logic b; endmodule";
    let scratch = design_and_dump(rtl, "tb{ pair=0000 a~[7:4]=0000 b=0 }");
    let cases = [
        ("tb.pair.mid", "it has no field mid; its fields are hi, lo"),
        ("tb.a[3]", "[3] is outside [7:4]"),
        ("tb.a[4:7]", "runs the other way"),
        ("tb.a[7:6][7]", "cannot follow a slice"),
        ("tb.a[n]", "must hold decimal numbers"),
        ("tb.b.c", "it is no struct"),
        ("tb.pain", "tb.pair"),
    ];
    for (name, reason) in cases {
        let refused = scratch.run(&["wave", "dump.wave", "--rtl", "design.sv", name]);
        assert!(refused.status == 2 && refused.stderr.contains(reason), "{name}: {}", refused.stderr);
    }
}

fn simulate(scratch: &Scratch, script: &str) {
    let output = scratch.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Simulates the fixtures with `script`, and checks the names that every simulator has.
fn every_kind_of_name_binds(script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("design.sv", std::fs::read(format!("{FIXTURES}/names.sv")).unwrap());
    scratch.write("tb.sv", std::fs::read(format!("{FIXTURES}/tb.sv")).unwrap());
    simulate(&scratch, script);
    let found = summary(&scratch, &[]);
    assert_eq!([&found["errors"], &found["unbound"], &found["dut"]], [&json!([]), &json!([]), &json!("tb.dut")]);
    assert_eq!(found["dumped_params"], json!(["LANES=2", "SEED=8'h03"]));
    let expected = [
        ("letter", "011011010"),
        ("letter.slot", "101"),
        ("either.halves[1]", "0011"),
        ("either", "00111100"),
        ("packed_pair[1]", "0010"),
        ("rising[0:1]", "10"),
        ("mem", "100010011010"),
        ("grid[1][2][3:0]", "0110"),
        ("grid[2][1][3:0]", "1001"),
        ("below[-1][3:2]", "11"),
        ("odd.name[0]", "1"),
        ("bus[3][1]", "1"),
        ("u.odd.y[1:0]", "11"),
        ("u_row[1].y[1:0]", "10"),
        ("g_lane[1].lane[2:0]", "101"),
        ("g_lane[1].u_leaf.a", "01"),
        ("genblk2[1].looped[1]", "1"),
        ("genblk3.twin[1:0]", "10"),
        ("genblk4.twin[1:0]", "11"),
        ("step.next[2:0]", "100"),
        ("link.data[3:0]", "1001"),
    ];
    assert_values(&scratch, "40ns", &expected);
    let labelled = scratch.json(&[
        "wave",
        "dump.wave",
        "--rtl",
        "design.sv",
        "--at",
        "10ns",
        "tb.dut.state",
        "tb.dut.letter.state",
    ]);
    assert_eq!(labelled["labels"], json!({"tb.dut.state": "BUSY", "tb.dut.letter.state": "BUSY"}));
    let expression = "state == BUSY && mem[count] > names_pkg::LIMIT && below[0] < 0 && level > 2.0";
    let found = scratch.json(&["wave", "dump.wave", "--rtl", "design.sv", "--find", expression]);
    assert_eq!(found["matches"], json!([{"from": 25, "to": 35}]));
    scratch
}

#[test]
#[ignore = "needs Icarus"]
fn every_kind_of_name_from_icarus_binds() {
    for format in ["-vcd", "-fst"] {
        every_kind_of_name_binds(&format!("iverilog -g2012 design.sv tb.sv; vvp a.out {format}"));
    }
}

#[test]
#[ignore = "needs Verilator"]
fn every_kind_of_name_from_verilator_binds() {
    let build =
        "verilator --binary -Wno-fatal --top-module tb design.sv tb.sv -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0'";
    let scratches = ["--trace-vcd", "--trace-fst --trace-structs"].map(|tracing| {
        let scratch = every_kind_of_name_binds(&format!("{build} {tracing}; obj_dir/Vtb"));
        let expected =
            [("loose.inner[1].slot", "010"), ("u_listener.link.data[3:2]", "11"), ("links[1].data[3:2]", "11")];
        assert_values(&scratch, "40ns", &expected);
        scratch
    });
    let without_rtl = |arguments: &[&str]| scratches[1].json(&[&["wave", "dump.wave"], arguments].concat());
    assert_eq!(without_rtl(&["tb.dut.state", "--to", "5ns"])["changes"]["tb.dut.state"][1]["label"], "BUSY");
    assert_eq!(
        without_rtl(&["--find", "tb.dut.state == BUSY", "--to", "20ns"])["matches"],
        json!([{"from": 5, "to": 15}])
    );
}

#[test]
#[ignore = "needs Icarus"]
fn the_module_names_in_an_fst_from_icarus_tell_lookalikes_apart() {
    let scratch = Scratch::new();
    scratch.write("design.sv", "module receiver; reg clk = 0, valid = 0, ready = 0; endmodule");
    let bench = "module sender; reg clk = 0, valid = 0, ready = 0; endmodule
        module tb; sender a(); receiver b(); sender c(); initial begin $dumpfile(\"dump.wave\"); $dumpvars; #1; end endmodule";
    scratch.write("tb.sv", bench);
    simulate(&scratch, "iverilog -g2012 design.sv tb.sv; vvp a.out -fst");
    assert_eq!(summary(&scratch, &[])["dut"], "tb.b");
}

#[test]
fn find_takes_an_enum_member_from_the_package_that_is_named() {
    let rtl = "package first; typedef enum logic [1:0] {IDLE, RUN} state_t; endpackage
               package second; typedef enum logic [1:0] {IDLE = 2} state_t; endpackage
               module dut(input clk); first::state_t state; endmodule";
    let scratch = design_and_dump(rtl, "dut{ clk=0 state=00 }");
    let find = |expression| scratch.run(&["wave", "dump.wave", "--rtl", "design.sv", "--find", expression]);
    assert!(find("state == first::IDLE").stdout.contains("0 ns  to  10 ns"));
    assert_eq!(find("state == second::IDLE").stdout, "The expression is never true.\n");
    assert_eq!([find("state == absent::IDLE").status, find("state == second::RUN").status], [2, 2]);
}

#[test]
fn find_does_not_say_never_of_an_operand_that_has_no_value() {
    let scratch = design_and_dump(
        "module dut(input clk, output y); wire hidden; absent u(hidden); endmodule",
        "dut{ clk=0 y=0 }",
    );
    let arguments = ["wave", "dump.wave", "--rtl", "design.sv", "--find", "hidden"];
    let found = scratch.run(&arguments);
    assert!(found.status == 1 && found.stdout.starts_with("It is unknown"), "{}", found.stdout);
    assert_eq!(scratch.json(&arguments)["undecided"], json!([{"from": 0, "to": 10}]));
}
