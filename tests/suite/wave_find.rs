//! `dvlens wave` on slices, enums and undumped words, and its search for the times at which an expression is true.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Scratch, seeded};

const RTL: &str = "
    package mail; typedef enum logic [1:0] {IDLE, FILL, SEND} state_t; localparam HIGH = 6; endpackage
    module box import mail::*; (input clk, input signed [3:0] data);
      localparam TOP = 3;
      state_t state;
      logic [3:0] shelf[2], lost;
      always_ff @(posedge clk) shelf[state == SEND] <= data;
      vendor_cell u_cell(lost);
    endmodule";
const DUMP: &str = "$timescale 1ns $end $scope module tb $end $scope module dut $end
    $var wire 1 c clk $end $var wire 4 d data [3:0] $end $var reg 2 s state [1:0] $end
    $upscope $end $upscope $end $enddefinitions $end
    #0 0c bx d b0 s #5 b11 d #10 1c #15 0c b1111 d b10 s #20 1c #25 0c b111 d b11 s #30 1c #40\n";

fn mailbox() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("box.sv", RTL);
    scratch.write("dump.vcd", DUMP);
    scratch
}

fn matches(scratch: &Scratch, expression: &str, options: &[&str]) -> Vec<(u64, u64)> {
    let found = scratch.json(&[&["wave", "dump.vcd", "--find", expression], options].concat());
    let interval = |each: &Value| (each["from"].as_u64().unwrap(), each["to"].as_u64().unwrap());
    found["matches"].as_array().unwrap().iter().map(interval).collect()
}

#[test]
fn a_slice_needs_no_rtl_and_changes_only_with_its_own_bits() {
    let changes = &mailbox().json(&["wave", "dump.vcd", "tb.dut.data[2:1]", "--from", "7ns"])["changes"];
    assert_eq!(changes["tb.dut.data[2:1]"], json!([{"time": 5, "value": "01"}, {"time": 15, "value": "11"}]));
}

#[test]
fn enum_values_have_their_names_unless_they_are_no_member() {
    let scratch = mailbox();
    let changes = scratch.run(&["wave", "dump.vcd", "--rtl", "box.sv", "tb.dut.state"]).stdout;
    let lines: Vec<_> = changes.lines().map(str::trim).collect();
    assert_eq!(lines, ["tb.dut.state", "0 ns  0  IDLE", "15 ns  2  SEND", "25 ns  3"]);
    let all = ["wave", "dump.vcd", "--rtl", "box.sv", "--at", "15ns"];
    assert_eq!(scratch.json(&all)["labels"], json!({"tb.dut.state": "SEND"}));
    assert!(scratch.run(&all).stdout.ends_with("tb.dut.data   f\ntb.dut.state  2  SEND\n"));
}

#[test]
fn an_undumped_word_is_worked_out_or_said_to_be_unknown() {
    let scratch = mailbox();
    let changes =
        &scratch.json(&["wave", "dump.vcd", "--rtl", "box.sv", "tb.dut.shelf[0]", "--from", "22ns"])["changes"];
    assert_eq!(changes["tb.dut.shelf[0]"], json!([{"time": 10, "value": "0011"}, {"time": 30, "value": "0111"}]));
    let lost = scratch.run(&["wave", "dump.vcd", "--rtl", "box.sv", "tb.dut.lost", "--at", "20ns"]);
    assert_eq!(lost.stdout, "tb.dut.lost  not recorded\n");
    assert!(lost.stderr.contains("the value of tb.dut.lost at 20 ns is unknown"), "{}", lost.stderr);
    assert_eq!(matches(&scratch, "lost === 'x", &["--rtl", "box.sv"]), []);
}

#[test]
fn an_expression_means_what_it_does_in_the_rtl() {
    let scratch = mailbox();
    let cases: [(&str, &[(u64, u64)]); 10] = [
        ("data < 0", &[(15, 25)]),
        ("data != 3", &[(15, 40)]),
        ("data === 'x", &[(0, 5)]),
        ("data + 4'd1 == 4'd0", &[(15, 25)]),
        ("state inside {IDLE, mail::SEND} && data[TOP -: 2] == 0", &[(5, 15)]),
        ("data > HIGH || tb.dut.data[state]", &[(5, 40)]),
        ("shelf[1] == 4'hf && shelf[0] == 3", &[(20, 30)]),
        ("shelf[clk] == 3", &[(15, 20), (25, 30)]),
        ("$countones(data) == 3 // a comment", &[(25, 40)]),
        ("FILL", &[(0, 40)]),
    ];
    for (expression, expected) in cases {
        assert_eq!(matches(&scratch, expression, &["--rtl", "box.sv"]), expected, "{expression}");
    }
    assert_eq!(matches(&scratch, "data < 0", &["--scope", "dut"]), []);
    assert_eq!(matches(&scratch, "$signed(data) < 0", &["--scope", "dut"]), [(15, 25)]);
}

#[test]
fn a_faulty_expression_gets_its_reason() {
    let scratch = mailbox();
    let cases = [
        ("data ==", "is not valid: expected expression"),
        ("data = 3", "compare with =="),
        ("date == 3", "tb.dut.data"),
        ("state == SEND", "may need --rtl"),
        ("data[9]", "[9] is outside [3:0]"),
        ("$past(clk)", "cannot be evaluated"),
        ("1); `include \"box.sv\"", "one expression"),
        ("", "one expression"),
    ];
    for (expression, reason) in cases {
        let refused = scratch.run(&["wave", "dump.vcd", "--scope", "tb.dut", "--find", expression]);
        assert!(refused.status == 2 && refused.stderr.contains(reason), "{expression}: {}", refused.stderr);
    }
    let wide = scratch.run(&["wave", "dump.vcd", "--scope", "tb.dut", "--find", "clk", "--clock", "data"]);
    assert!(wide.stderr.contains("tb.dut.data cannot be a clock"), "{}", wide.stderr);
}

#[test]
fn rtl_that_is_broken_or_not_in_the_waveform_costs_only_a_warning() {
    let scratch = mailbox();
    for rtl in ["module other; logic p, q, r; endmodule", "wire ;"] {
        scratch.write("other.sv", rtl);
        let read = scratch.run(&["wave", "dump.vcd", "--rtl", "other.sv", "tb.dut.data", "--at", "5ns"]);
        assert_eq!((read.status, read.stdout.as_str()), (0, "tb.dut.data  3\n"));
        assert!(read.stderr.contains("the RTL is not used"), "{}", read.stderr);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Each step has the clock, and two numbers of which 4 stands for x.
    #[test]
    fn the_matches_are_those_of_a_search_tick_by_tick(
        steps in prop::collection::vec((0..2u8, 0..5u8, 0..5u8), 20..30),
        (from, to) in (0..8usize, 8..32usize),
        is_clocked: bool,
    ) {
        let bits = |number| if number == 4 { "x".to_owned() } else { format!("{number:b}") };
        let mut dump = "$timescale 1ns $end $var wire 1 c clk $end $var wire 2 a a $end $var wire 2 b b $end $enddefinitions $end\n".to_owned();
        for (time, &(clock, a, b)) in steps.iter().enumerate() {
            dump += &format!("#{time} {clock}c b{} a b{} b\n", bits(a), bits(b));
        }
        let holds = |time: usize| matches!(steps[time], (_, a @ 0..4, b @ 0..4) if a >= b);
        let (last, mut expected, mut since) = (to.min(steps.len() - 1), Vec::new(), None);
        for time in from..=last {
            let is_edge = time > 0 && steps[time - 1].0 < steps[time].0;
            match if is_clocked { is_edge.then(|| holds(time - 1)) } else { Some(holds(time)) } {
                Some(true) => _ = since.get_or_insert(time as u64),
                Some(false) => expected.extend(since.take().map(|since| (since, time as u64))),
                None => {}
            }
        }
        expected.extend(since.map(|since| (since, last as u64)));

        let (scratch, from, to) = (Scratch::new(), format!("{from}ns"), format!("{to}ns"));
        scratch.write("dump.vcd", dump);
        let options = ["--from", &from, "--to", &to, "--clock", "clk"];
        prop_assert_eq!(matches(&scratch, "a >= b", &options[..if is_clocked { 6 } else { 4 }]), expected);
    }
}
