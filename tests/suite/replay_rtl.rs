//! Plans that are inferred from the RTL, which needs no simulator.

use serde_json::{Value, json};

use crate::support::Scratch;

const STAGE: &str = "module stage (input logic clk, input logic [3:0] d, output logic [3:0] q);
  always @(posedge clk) q <= d;
endmodule
";

/// A recording in which each of these scopes of `tb` has the ports of the stage.
fn recorded(scopes: &[&str], rtl: &str) -> Scratch {
    let ports = "$var wire 1 ! clk $end $var wire 4 \" d $end $var wire 4 # q $end";
    let scopes: String =
        scopes.iter().map(|name| format!("$scope module {name} $end {ports} $upscope $end\n")).collect();
    let header = format!("$timescale 1ns $end $scope module tb $end\n{scopes}$upscope $end $enddefinitions $end");
    let scratch = Scratch::new();
    scratch.write("rec.vcd", format!("{header}\n#0\n0!\nb1 \"\nb0 #\n#5\n1!\nb1 #\n#10\n0!\n"));
    scratch.write("rtl.sv", rtl);
    scratch
}

const PLAN: [&str; 5] = ["replay", "plan", "rec.vcd", "--rtl", "rtl.sv"];

fn column(plan: &Value, key: &str) -> Value {
    plan["port"].as_array().unwrap().iter().map(|port| port[key].clone()).collect()
}

#[test]
fn of_equal_instances_only_one_that_is_named_like_a_dut_is_taken_unasked() {
    assert_eq!(recorded(&["golden", "u_dut"], STAGE).json(&PLAN)["design"]["dut"], "tb.u_dut");
    let in_bench = format!("{STAGE} module tb; stage left (), right (); endmodule");
    for rtl in [STAGE, &in_bench] {
        let unclear = recorded(&["left", "right"], rtl).run(&PLAN);
        assert!(unclear.stderr.contains("name one with --dut: tb.left, tb.right"), "{}", unclear.stderr);
    }
}

#[test]
fn an_error_in_the_module_makes_the_ports_a_guess_and_one_elsewhere_is_a_note() {
    let broken = recorded(&["dut"], &STAGE.replace("q);", "q, `MORE_PORTS);"));
    assert!(broken.run(&PLAN).stderr.contains("from the waveform instead, because the design does not compile"));
    assert_eq!(column(&broken.json(&PLAN), "matched"), json!(["guess", "guess", "guess"]));

    let elsewhere = recorded(&["dut"], &format!("{STAGE} module tb; stage dut (); initial missing = 1; endmodule"));
    let stderr = elsewhere.run(&PLAN).stderr;
    assert!(stderr.contains("1 error outside the replayed module") && stderr.contains("rtl.sv:4:"), "{stderr}");
    assert_eq!(column(&elsewhere.json(&PLAN), "matched"), json!(["rtl", "rtl", "rtl"]));
}

#[test]
fn a_port_of_another_width_is_found_and_reported() {
    let narrow = recorded(&["dut"], &STAGE.replace("3:0", "1:0")).run(&PLAN);
    assert!(narrow.stderr.contains("port d: its width is 2, but that of tb.dut.d is 4"), "{}", narrow.stderr);
}

#[test]
fn an_inner_instance_keeps_parameters_of_every_type() {
    let header =
        "stage #(string NAME = \"\", real GAIN = 0, int TAPS[2] = '{0, 0}, bit [4:0] MASK = 0, type T = bit) (";
    let bench = "module tb;
        typedef enum logic signed [1:0] {OFF, ON} mode_t;
        stage #(\"a b\", 1.5, '{7, -1}, 19, mode_t) dut ();
      endmodule";
    let plan = recorded(&["dut"], &(STAGE.replace("stage (", header) + bench)).json(&PLAN);
    assert_eq!(plan["design"]["params"], json!(["NAME=\"a b\"", "GAIN=1.5e0", "TAPS='{7,-1}", "MASK=5'h13"]));
    assert_eq!(plan["type_params"], json!(["T=logic signed [1:0]"]));
}

#[test]
fn a_type_in_a_plan_cannot_be_code() {
    let scratch = recorded(&["dut"], STAGE);
    scratch.json(&[&PLAN[..], &["-o", "plan.toml"]].concat());
    let plan = std::fs::read_to_string(scratch.path().join("plan.toml")).unwrap();
    for ty in ["bit a; initial $finish; typedef bit", "bit a; typedef bit", "struct {"] {
        scratch.write("plan.toml", format!("type_params = [\"T={ty}\"]\n{plan}"));
        let refused = scratch.run(&["replay", "export", "plan.toml"]);
        assert!(refused.status == 2 && refused.stderr.contains("must be NAME=TYPE"), "{}", refused.stderr);
    }
}
