//! The netlist of guarded assignments, and the ranking that follows it through each kind of logic.

use dvlens::base::vector::Vector;
use dvlens::io::Progress;
use dvlens::rtl::Model;
use dvlens::rtl::eval::{self, Part, operators};
use dvlens::rtl::model::{ProcessRef, Variable};
use dvlens::rtl::netlist::{Netlist, NodeValues};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::replay_on_icarus_and_verilator::simulate;
use crate::support::{Scratch, seeded};

fn model(text: &str) -> Model {
    let model = Model::of_text(text, &Progress::default()).unwrap();
    assert!(model.errors.is_empty(), "{:?}", model.errors);
    model
}

/// `path` starts below the top module.
fn find(model: &Model, path: &str) -> Part {
    let (mut names, top) = (path.split('.'), model.tops().next().unwrap());
    let leaf = names.next_back().unwrap();
    let instance = names.fold(top, |outer, name| model.step(outer, name).unwrap());
    Part::whole(model, Variable { instance, var: model.contents(instance).find(leaf).unwrap() })
}

/// The fan-in of the bits `low..low + width` of a variable, in a netlist that holds only that variable.
fn fan_in(model: &Model, path: &str, low: u64, width: u64) -> Vec<String> {
    let bits = Part { low, width, ..find(model, path) };
    let netlist = Netlist::feeding(model, [bits.variable], |_| false, &Progress::default()).unwrap();
    let name = |Part { variable, low, width }| {
        format!("{}.{}:{low}+{width}", model.path(variable.instance), model.var(variable).name)
    };
    let mut names: Vec<_> = netlist.fan_in(bits).into_iter().map(|(read, _)| name(read.within)).collect();
    names.dedup();
    names
}

#[test]
fn the_fan_in_goes_through_interfaces_functions_tasks_and_packages() {
    let model = model(
        "package knobs; logic mask; endpackage
        interface link; logic v; endinterface
        module sender (input logic clk, a, b, link l);
          function automatic logic both(logic x); return x & b & knobs::mask; endfunction
          always_ff @(posedge clk) l.v <= both(a);
        endmodule
        module top (input logic clk, a, b, output logic y);
          link l ();
          sender u (.*);
          task automatic invert(input logic x, output logic r); r = !x; endtask
          always_comb invert(l.v, y);
        endmodule",
    );
    assert_eq!(fan_in(&model, "y", 0, 1), ["top.l.v:0+1"]);
    assert_eq!(fan_in(&model, "l.v", 0, 1), ["top.u.a:0+1", "top.u.b:0+1", "knobs.mask:0+1"]);
}

#[test]
fn a_short_loop_is_unrolled_and_a_branch_that_a_parameter_rules_out_is_dropped() {
    let model = model(
        "module top #(FAST = 0) (input logic [3:0] a[4], input logic [3:0] b, input logic go, output logic [3:0] y[4]);
          always_comb
            for (int i = 0; i < 4; i++)
              if (FAST && go) y[i] = b;
              else y[i] = a[3 - i];
        endmodule",
    );
    assert_eq!(fan_in(&model, "y", 4, 4), ["top.a:8+4"]);
}

#[test]
fn only_what_feeds_the_wanted_signals_is_lowered() {
    let model = model(
        "module lane (input logic a, output logic y); assign y = !a; endmodule
        module top (input logic a, output logic y, z); lane u (a, y), v (a, z); endmodule",
    );
    let netlist = Netlist::feeding(&model, [find(&model, "y").variable], |_| true, &Progress::default()).unwrap();
    assert_eq!(["u.y", "u.a", "v.y"].map(|path| netlist.assignments(find(&model, path).variable).len()), [1, 1, 0]);
}

#[test]
fn very_deep_logic_keeps_its_fan_in() {
    let (sum, chain) = (" + a".repeat(900), "if (a == 1) z = 0; else ".repeat(400));
    let model = model(&format!(
        "module top (input logic [7:0] a, b, output logic [7:0] y, z);
           assign y = b{sum}; always_comb {chain} z = b;
         endmodule"
    ));
    for output in ["y", "z"] {
        assert!(fan_in(&model, output, 0, 8).contains(&"top.b:0+8".to_owned()));
    }
}

const EXPRESSIONS: [&str; 14] = [
    "a + b",
    "a === b",
    "a ==? b",
    "a ==? 4'b1?0?",
    "a inside {b, [2:5], 4'b11??}",
    "a[0] ? b : ~b",
    "{a[1:0], b[3:2]}",
    "{2{a[1:0]}} ^ b",
    "a[b[1:0]]",
    "a[b[0] +: 2]",
    "a[b[0] + 2 -: 2]",
    "rising[b[0] +: 2]",
    "rising[b[0] + 2 -: 3]",
    "$signed(a[2:0]) >>> b[0]",
];

proptest! {
    #![proptest_config(seeded(256))]

    /// A bit that the netlist claims to know must be what the interpreter gives for any values of the unknown bits.
    #[test]
    fn the_netlist_knows_only_what_is_certain(given in "[01x]{12}|[01]{12}", fill in "[01]{12}") {
        static MODEL: std::sync::LazyLock<Model> = std::sync::LazyLock::new(|| {
            let nets = EXPRESSIONS.iter().enumerate().map(|(at, text)| format!("wire [3:0] y{at} = {text};"));
            model(&format!("module top (input [3:0] a, b, input [0:3] rising); {} endmodule", nets.collect::<String>()))
        });
        let (model, top) = (&*MODEL, MODEL.tops().next().unwrap());
        let filled: String = given.chars().zip(fill.chars()).map(|(own, fill)| if own == 'x' { fill } else { own }).collect();
        let read = |digits: &str, bits: Part| {
            let port = model.contents(top).ports.iter().position(|&var| var == bits.variable.var).unwrap();
            operators::slice(&Vector::of_digits(&digits.as_bytes()[4 * port..][..4]), bits.low as i64, bits.width as u32)
        };
        let netlist = Netlist::within(model, &[top], &Progress::default()).unwrap();
        for (index, text) in EXPRESSIONS.iter().enumerate() {
            let target = find(model, &format!("y{index}"));
            let assignment = &netlist.assignments(target.variable)[0];
            let claimed = NodeValues::default().of(&netlist, assignment.value, &|bits, _| Some(read(&given, bits))).digits();
            let process: ProcessRef = assignment.process;
            let mut inputs = |bits| Ok(read(&filled, bits));
            let real = eval::run_process(model, process, &mut inputs).final_value(target, &mut inputs).unwrap().digits();
            let agrees = claimed.chars().zip(real.chars()).all(|(claimed, real)| claimed == real || claimed == 'x' && given != filled);
            prop_assert!(agrees, "{} with {}: {} is not {}", text, given, claimed, real);
        }
    }
}

/// `root` is wrong for one cycle of the bad run. `logic` must pass that on to `acc`.
fn ranked(simulator: &str, outside: &str, logic: &str, dumped: &str) -> Value {
    let scratch = Scratch::new();
    let design = format!(
        "`timescale 1ns/1ps
        module dut (input logic clk, input logic [7:0] flip);
          logic [7:0] cyc = 0, root = 0, acc = 0, last = 0;
          always @(posedge clk) cyc <= cyc + 1;
          always @(posedge clk) root <= cyc ^ (cyc == 5 && $test$plusargs(\"bad\") ? flip : 8'h00);
          always @(posedge clk) last <= acc + 3;
          {logic}
        endmodule"
    );
    scratch.write("dut.sv", format!("{outside} {design}"));
    scratch.write(
        "tb.sv",
        format!(
            "module tb; logic clk = 0; always #5 clk = !clk; dut dut (.clk, .flip(8'h40));
               initial begin $dumpfile(\"good.vcd\"); $dumpvars({dumped}); #200 $finish; end
             endmodule"
        ),
    );
    let options: &[&str] = if simulator == "icarus" { &[] } else { &["--trace-structs"] };
    assert!(simulate(&scratch, simulator, &[options, &["dut.sv", "tb.sv"]].concat()).0);
    let path = |name| scratch.path().join(name);
    std::fs::rename(path("good.vcd"), path("kept.vcd")).unwrap();
    assert!(scratch.command(path("sim").to_str().unwrap()).arg("+bad").output().unwrap().status.success());
    scratch.json(&["diff", "kept.vcd", "good.vcd", "--rtl", "dut.sv", "--at", "150ns", "--top", "99"])
}

fn assert_one_cause(report: &Value) {
    let suspects = report["suspects"].as_array().unwrap();
    let is_accused = |suspect: &&Value| suspect["standing"] != "follows";
    let accused: Vec<_> = suspects.iter().filter(is_accused).map(|suspect| &suspect["signal"]).collect();
    assert_eq!(json!([report["ranked_by"], accused]), json!(["rtl", ["tb.dut.root"]]), "{report}");
    let last = suspects[0]["chain"].as_array().unwrap().last().unwrap();
    assert!(last["note"].as_str().unwrap().ends_with("wrong at the failure"), "{report:#}");
    assert!(suspects.iter().any(|suspect| suspect["signal"] == "tb.dut.last"), "{report:#}");
}

#[test]
#[ignore = "needs Icarus"]
fn a_difference_on_icarus_is_followed_through_each_kind_of_logic_dumped_or_not() {
    let gate = "logic open; always @* if (!clk) open = !root[6]; wire gated = clk & open;";
    let cases = [
        ("", "always @(posedge clk) acc <= #1 acc + root;"),
        ("", "logic [7:0] late = 0; always @(posedge clk) begin late <= #2 root; acc <= #1 acc + late; end"),
        ("", &format!("{gate} always @(posedge gated) acc <= acc + 1;")),
        ("", "wire n, m; nand (n, root[6], 1'b1); not #1 (m, n); always @(posedge clk) acc <= acc + m;"),
        ("", r"logic [7:0] \a.b/c = 0; always @(posedge clk) begin \a.b/c <= root; acc <= acc + \a.b/c ; end"),
        ("", "logic [7:0] t; always_comb begin t = root; t = t + cyc; end always @(posedge clk) acc <= acc + t;"),
        ("", "logic [7:0] t; always @(posedge clk) begin t = root + 1; acc <= acc + t; end"),
        (
            "",
            "logic [7:0] m[2][4]; always @(posedge clk) begin m[1][cyc[1:0]] <= root; if (cyc > 4) acc <= acc + m[1][2'(cyc + 1)]; end",
        ),
        (
            "",
            "logic [7:0] t; always_comb for (int i = 0; i < 8; i++) t[i] = root[7 - i]; always @(posedge clk) acc <= acc + t;",
        ),
        (
            "",
            "function automatic [7:0] more(input [7:0] to); return to + root; endfunction always @(posedge clk) acc <= more(acc);",
        ),
        (
            "typedef struct packed { logic [7:0] a, b; } two_t;",
            "two_t two = 0; always @(posedge clk) begin two.a <= cyc; two.b <= root; acc <= acc + two.b; end",
        ),
    ];
    for (outside, logic) in cases {
        for dumped in ["0, tb", "0, dut.clk, dut.cyc, dut.root, dut.acc, dut.last"] {
            println!("{logic} with {dumped}");
            assert_one_cause(&ranked("icarus", outside, logic, dumped));
        }
    }
}

#[test]
#[ignore = "needs Verilator"]
fn a_difference_on_verilator_is_followed_through_members_an_interface_and_a_package() {
    let outside = "package shared; logic [7:0] seen = 0; typedef struct packed { logic [7:0] a, b; } two_t; endpackage
        interface link; shared::two_t two = 0; endinterface
        module taker (input logic clk, link l); always @(posedge clk) shared::seen <= l.two.b; endmodule";
    let logic = "link l (); taker u (.clk, .l);
        always @(posedge clk) begin l.two <= '{cyc, root}; acc <= acc + shared::seen + l.two.a; end";
    assert_one_cause(&ranked("verilator", outside, logic, "0, tb"));
}

#[test]
#[ignore = "needs Icarus"]
fn on_icarus_the_line_is_that_of_the_assignment_that_wrote_the_differing_bits() {
    let logic = "always @(posedge clk) begin
          if (cyc > 100) acc[7:4] <= 0;
          else acc[7:4] <= acc[7:4] + root[7:4];
          acc[3:0] <= cyc[3:0];
        end";
    let report = ranked("icarus", "", logic, "0, tb");
    let acc = report["suspects"].as_array().unwrap().iter().find(|suspect| suspect["signal"] == "tb.dut.acc");
    assert_eq!(acc.unwrap()["source"]["line"], 9, "{report:#}");
}
