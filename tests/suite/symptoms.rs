//! How an error's message becomes a wrong signal, its bits and its time.

use dvlens::cause::lines::SymptomKind;
use dvlens::io::Progress;
use dvlens::session::Session;

use crate::driver::request;
use crate::support::Scratch;

const RTL: &str = "`timescale 1ns/1ps
typedef enum logic [1:0] {IDLE, SEND, HALT} state_t;
typedef struct packed {logic [3:0] tag; logic [11:0] body;} reply_t;
module bridge (input clk, bus_ready, output logic bus_valid, trap, output logic [15:0] bus_addr,
    output logic [31:0] bus_wdata, output logic [3:0] bus_wstrb, output reply_t reply, output logic signed [7:0] gain);
  state_t state;
  a_quiet: assert property (@(posedge clk)
      trap |-> !bus_valid);
endmodule
";
const SIGNALS: [(&str, u32); 9] = [
    ("bus_valid", 1),
    ("bus_ready", 1),
    ("bus_addr", 16),
    ("bus_wdata", 32),
    ("bus_wstrb", 4),
    ("reply", 16),
    ("gain", 8),
    ("state", 2),
    ("trap", 1),
];
/// The values in hex from each rising edge on. Row `n` starts at 10n + 5 ns, and is sampled 10 ns later.
const CYCLES: [&str; 9] = [
    "0 0 0000 00000000 0 0000 00 0 0",
    "1 1 1234 cafe1234 f 0000 00 1 0",
    "0 0 1234 cafe1234 f 7abc 00 0 0",
    "1 1 1238 57575757 2 7abc fd 1 0",
    "0 0 1238 57575757 2 7abc fd 0 0",
    "1 0 123c xxxxxxxx f 7abc fd 1 0",
    "0 0 123c 00000000 f 7abc fd 0 0",
    "1 0 1240 00000000 f 7abc fd 1 0",
    "1 0 1244 00000000 f 7abc fd 2 1",
];

/// The last row holds until 400 ns. The testbench calls `gain` `level_seen`.
fn dump() -> String {
    let mut text = "$timescale 1ps $end $scope module tb $end $var wire 8 s6 level_seen $end\n".to_owned();
    text += "$var wire 32 n cycle $end $scope module dut $end $var wire 1 c clk $end\n";
    for (nth, (name, width)) in SIGNALS.iter().enumerate() {
        text += &format!("$var wire {width} s{nth} {name} $end\n");
    }
    text += "$upscope $end $upscope $end $enddefinitions $end\n#0\n0c\nb0 n\n";
    for cycle in 0..40 {
        text += &format!("#{}\n1c\nb{:b} n\n", cycle * 10_000 + 5000, cycle + 1);
        for (nth, hex) in CYCLES.get(cycle).into_iter().flat_map(|row| row.split(' ')).enumerate() {
            let bits = u32::from_str_radix(hex, 16).map_or("x".to_owned(), |value| format!("{value:b}"));
            text += &format!("b{bits} s{nth}\n");
        }
        text += &format!("#{}\n0c\n", cycle * 10_000 + 10_000);
    }
    text
}

/// A line for each symptom, as `NAME@TICK WHAT if QUALIFIERS`, or else the doubt or the problem.
fn symptoms_with(log: &str, expected: &[&str]) -> Vec<String> {
    let (scratch, progress) = (Scratch::new(), &Progress::default());
    scratch.write_aged("run/sim.log", format!("{log}\n"));
    scratch.write_aged("run/dump.vcd", dump());
    let mut request = request(&[scratch.path().join("run")]);
    request.waves.ranking.design.rtl = vec![scratch.write("bridge.sv", RTL)];
    request.waves.ranking.lines.expected = expected.iter().map(|text| text.to_string()).collect();
    let session = Session::open(&request, &request.paths[0], progress).unwrap();
    let found = match session.symptoms(progress) {
        Ok(found) => found,
        Err(problem) => return vec![problem.to_string()],
    };
    let binding = session.binding(progress).unwrap();
    let name = |part: dvlens::rtl::eval::Part| binding.name(part.variable, part.low, part.width).replace("tb.dut.", "");
    let described = found.symptoms.iter().map(|symptom| {
        let what = match &symptom.kind {
            SymptomKind::Wrong { expected: Some(value) } => dvlens::wave::Value::Bits(value.digits()).to_string(),
            SymptomKind::Wrong { expected: None } => "wrong".to_owned(),
            SymptomKind::Unknown => "unknown".to_owned(),
            SymptomKind::Stopped { since } => format!("since {since}"),
        };
        let levels = symptom.checked_when.iter().map(|&(part, level)| format!(" {}={}", name(part), u8::from(level)));
        format!("{}@{} {what}{}", name(symptom.part), symptom.time, levels.collect::<String>())
    });
    described.chain(found.checker_doubt).chain(found.problem).collect()
}

fn first(ns: u32, text: &str) -> String {
    symptoms_with(&format!("UVM_ERROR sb.sv(2) @ {ns} ns: env.sb [CHECK] {text}"), &[]).remove(0)
}

#[test]
fn a_named_signal_is_wrong_just_before_the_edge_in_any_radix() {
    for text in
        ["gain mismatch: expected 0x05, got 0xfd", "gain is -3, expected 5", "level_seen: exp=00000101 act=11111101"]
    {
        assert_eq!(first(65, text), "gain@64999 05", "{text}");
    }
    assert_eq!(first(55, "gain[7:4] = f, should be 3"), "gain[7:4]@54999 3");
    assert_eq!(first(25, "state is SEND, expected HALT"), "state@24999 2");
}

#[test]
fn an_unnamed_value_is_found_in_a_field_or_in_an_earlier_transfer() {
    assert_eq!(first(45, "miscompare: exp='hab0 act='habc"), "reply.body@44999 ab0");
    let qualifiers = "bus_valid=1 bus_ready=1 bus_wstrb[0]=1 bus_wstrb[1]=1 bus_wstrb[2]=1 bus_wstrb[3]=1";
    for text in [
        "store to 0x1234 wrote cafe1234, should be cafe0000",
        "expected addr=1234 data=cafe0000, got addr=1234 data=cafe1234",
    ] {
        assert_eq!(first(85, text), format!("bus_wdata@24999 cafe0000 {qualifiers}"), "{text}");
    }
}

#[test]
fn lanes_that_the_checker_masks_are_not_expected() {
    let found = first(45, "data mismatch at addr=0x1238: expected=0x00001100 actual=0x00005700");
    assert_eq!(found, "bus_wdata@44999 xxxx11xx bus_valid=1 bus_ready=1 bus_wstrb[1]=1");
}

#[test]
fn unknown_bits_are_wrong_only_against_an_expected_value() {
    assert!(first(65, "data: expected 0x12345678, got 0xxxxxxxxx").starts_with("bus_wdata@64999 12345678"));
    for text in ["unknown bits on bus, addr=0x123c data=0xxxxxxxxx", "X on the bus"] {
        assert!(first(65, text).starts_with("bus_wdata@64999 unknown"), "{text}");
    }
}

#[test]
fn a_broken_rule_gives_the_level_or_the_value_that_should_have_held() {
    assert_eq!(first(75, "valid dropped before ready, addr=0x123c"), "bus_valid@74999 1");
    assert_eq!(first(95, "address changed while waiting, was 0x1240 now 0x1244"), "bus_addr@94999 1240 bus_valid=1");
    assert_eq!(first(95, "core trapped"), "trap@94999 0");
    assert_eq!(first(25, "unexpected transaction 0xcafe1234"), "bus_valid@24999 0");
}

#[test]
fn a_count_that_is_off_leads_to_the_signal_that_was_high_so_often() {
    assert_eq!(first(85, "bus_valid pulses: expected 5, got 4"), "bus_valid@84999 wrong");
}

#[test]
fn an_assertion_gives_its_operands_by_its_line_or_its_label() {
    for log in [
        "[95000] %Error: bridge.sv:8: Assertion failed in tb.dut.a_quiet: 'assert' failed.",
        "UVM_ERROR @ 95 ns: reporter [a_quiet] failed",
    ] {
        assert_eq!(symptoms_with(log, &[]), ["bus_valid@94999 0", "trap@94999 0"], "{log}");
    }
}

#[test]
fn a_hang_is_at_the_side_of_the_handshake_that_never_came() {
    assert_eq!(first(395, "watchdog timeout"), "bus_ready@394999 since 75000");
}

#[test]
fn the_failure_is_placed_by_a_bare_time_a_cycle_or_a_time_in_the_text() {
    for start in ["[25000] ERROR:", "[25] ERROR:", "ERROR: cycle 2:", "*** Error at 25 ns:"] {
        let found = symptoms_with(&format!("{start} bus_addr mismatch: expected 0x1230, got 0x1234"), &[]);
        assert_eq!(found, ["bus_addr@24999 1230 bus_valid=1 bus_ready=1"], "{start}");
    }
    assert!(first(900, "gain is 1, expected 2").contains("ends at 400 ns, before the failure at 900 ns"));
}

#[test]
fn the_checker_is_doubted_when_the_design_gave_what_it_expects() {
    assert!(first(55, "gain mismatch: expected 0xfd, got 0x11").starts_with("The checker looks wrong"));
    assert!(first(55, "something is amiss").starts_with("No signal has a name or a value"));
}

#[test]
fn the_user_can_point_at_a_signal_a_field_or_a_state() {
    let pointed = |typed| symptoms_with("UVM_ERROR @ 55 ns: env [SB] wrong", &[typed]).remove(0);
    assert_eq!(pointed("gain=-2"), "gain@54999 fe");
    assert_eq!(pointed("dut.reply.tag = 'h3 @ 30ns"), "reply.tag@30000 3");
    assert_eq!(pointed("state=halt@2cyc"), "state@24999 2");
    for (typed, problem) in [
        ("gain=0xfd", "has that value"),
        ("gain=300", "no value of 8 bits"),
        ("gian=1", "Close names"),
        ("trap=1@1us", "ends at"),
    ] {
        assert!(pointed(typed).contains(problem), "{}", pointed(typed));
    }
}
