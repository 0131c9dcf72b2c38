//! The Lines pane of the Source screen, and the keys that say what a value should be and try another.

use std::fmt::Write;

use dvlens::session::Request;
use dvlens::tui::{Charset, Preferences};
use insta::assert_snapshot;
use ratatui::layout::Size;
use serde_json::{Value, json};

use crate::driver::{SMALL, Screen, WIDE, preferences, request};
use crate::support::Scratch;

/// Line 7 should add.
const DESIGN: &str = "\
module alu(input clk, input wide, input [7:0] a, b, output reg [7:0] result);
  reg [7:0] next, stage;

  always @* begin
    next = a & b;
    if (wide)
      next = a - b;
  end

  always @(posedge clk) stage <= next;
  always @(posedge clk) result <= stage;
endmodule
";

/// Each cycle's `wide`, `a` and `b`, which change at 10n ns for the edge 5 ns later.
const INPUTS: [(u8, u8, u8); 9] = [
    (0, 0x0f, 0x3c),
    (0, 0x71, 0x13),
    (1, 0x21, 0x00),
    (0, 0xf0, 0x9a),
    (1, 0x47, 0x22),
    (0, 0x55, 0x0f),
    (0, 0x66, 0x33),
    (0, 0x01, 0x01),
    (0, 0x01, 0x01),
];

fn waveform() -> String {
    let nets = [("clk", 1), ("wide", 1), ("a", 8), ("b", 8), ("result", 8), ("next", 8), ("stage", 8)];
    let nets: String = nets.iter().map(|(name, width)| format!("$var wire {width} {name} {name} $end\n")).collect();
    let mut text = format!(
        "$timescale 1ns $end $scope module tb $end $scope module dut $end\n{nets}$upscope $end $upscope $end \
        $enddefinitions $end\n#0\nbx stage\nbx result\n"
    );
    let mut stage = "x".to_owned();
    for (cycle, (wide, a, b)) in INPUTS.into_iter().enumerate() {
        let next = if wide == 1 { a - b } else { a & b };
        writeln!(text, "#{}\nb0 clk\nb{wide} wide\nb{a:b} a\nb{b:b} b\nb{next:b} next", 10 * cycle).unwrap();
        writeln!(text, "#{}\nb1 clk\nb{next:b} stage\nb{stage} result", 10 * cycle + 5).unwrap();
        stage = format!("{next:b}");
    }
    text
}

fn failing_run(scratch: &Scratch) -> Request {
    scratch.write_aged("alu.v", DESIGN);
    scratch.write_aged("run/dump.vcd", waveform());
    let error = "UVM_ERROR sb.sv(2) @ 60 ns: uvm_test_top.sb [CHECK] result mismatch: expected 0x69, got 0x25\n";
    scratch.write_aged("run/sim.log", error);
    let mut request = request(&[scratch.path().join("run")]);
    request.waves.ranking.design.rtl = vec![scratch.path().join("alu.v")];
    request
}

fn without_log(scratch: &Scratch) -> Request {
    let waves = failing_run(scratch).waves;
    let dump = scratch.write("alone/dump.vcd", waveform());
    Request { waves, ..request(&[dump]) }
}

/// Without the header, which names the scratch folder.
fn picture(screen: &Screen) -> String {
    screen.text().split_once('\n').unwrap().1.to_owned()
}

fn run_copied(screen: &mut Screen, scratch: &Scratch) -> (String, Value) {
    let command = screen.press("Y").copied();
    let words = shlex::split(&command).unwrap();
    let found = scratch.json(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    (command, found)
}

/// Runs jobs one at a time until the screen shows `text`, and returns those that have not run.
fn run_until(screen: &mut Screen, text: &str) -> impl FnOnce(&mut Screen) + use<> {
    let (mut waiting, mut held) = (std::collections::VecDeque::new(), Vec::new());
    while !screen.text().contains(text) {
        waiting.extend(screen.app.take_jobs());
        let job = waiting.pop_front().unwrap_or_else(|| panic!("no {text:?} in\n{}", screen.text()));
        screen.app.finish(job.run()).unwrap();
    }
    held.extend(waiting.into_iter().chain(screen.app.take_jobs()));
    move |screen| {
        held.into_iter().for_each(|job| drop(screen.app.finish(job.run()).unwrap()));
        screen.finish_jobs();
    }
}

#[test]
fn one_key_lists_the_faulty_line_with_its_fix_and_shows_it_when_it_ran() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    let text = screen.press("S").text();
    assert!(text.contains(" Source ·") && !text.contains(" Lines"), "it takes no row until it is asked for");
    screen.press("s L");
    assert!(screen.selected("Lines").contains("alu.v:7  next = a - b;  fix not confirmed"), "{}", screen.text());
    screen.line("+ next = a + b;");
    assert!(screen.selected("Source").contains("next = a - b;"), "{}", screen.text());
    assert!(screen.text().contains("47") && screen.text().contains('●'), "{}", screen.text());
    assert_snapshot!("lines_small", picture(&screen));
    screen.app.resize(WIDE);
    screen.finish_jobs();
    assert_snapshot!("lines_wide", picture(&screen));
    assert_eq!(run_copied(&mut screen, &scratch).1["statements"][0]["line"], 7);
}

#[test]
fn enter_goes_into_the_source_and_escape_comes_back_the_same_way() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    screen.type_ahead("L down enter").finish_jobs();
    let title = screen.line(" Lines ·");
    assert!(title.starts_with('─') && screen.line(" Source ·").starts_with('━'), "{}", screen.text());
    screen.line("Suspect ");
    screen.press("esc");
    assert!(screen.line(" Lines ·").starts_with('━'), "{}", screen.text());
    screen.press("esc").line(" Log ·");
}

#[test]
fn the_first_list_does_not_wait_for_the_edits_and_the_selection_outlasts_them() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    let finish = run_until(screen.type_ahead("L"), "trying edits");
    assert!(screen.text().contains("alu.v:7") && !screen.text().contains("a + b"), "{}", screen.text());
    let place = |screen: &Screen| {
        screen.selected("Lines").split(' ').find(|word| word.starts_with("alu.v")).unwrap().to_owned()
    };
    let chosen = place(screen.type_ahead("end"));
    finish(&mut screen);
    screen.line("edits tried");
    assert_eq!(place(&screen), chosen);
}

#[test]
fn the_explanation_does_not_wait_for_the_edits_and_leads_to_the_list() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), WIDE);
    let finish = run_until(screen.type_ahead("W"), "Explanation · trying edits");
    assert!(screen.text().contains("alu.v:") && !screen.text().contains("a + b"), "{}", screen.text());
    finish(&mut screen);
    screen.line("+ next = a + b;");
    assert!(screen.press("enter").selected("Lines").contains("alu.v:7"), "{}", screen.text());
}

#[test]
fn the_path_to_the_failure_can_be_walked_and_added_to_the_waves() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    let (at_line, mut steps) = (screen.press("L").cursor(), Vec::new());
    while !screen.press("c").text().contains("the end of the path") {
        steps.push(screen.selected("Source"));
        assert!(steps.len() < 5, "{}", screen.text());
    }
    assert!(steps.last().unwrap().contains("result <= stage") && steps.len() > 1, "{steps:?}");
    assert_eq!(screen.press("esc").cursor(), at_line);
    screen.press("a 3").line("path from alu.v:7");
    assert!(screen.text().lines().any(|line| line.trim_start().starts_with("▸result")), "{}", screen.text());
}

#[test]
fn a_typed_value_starts_the_search_in_a_waveform_that_has_no_log() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(without_log(&scratch), SMALL);
    screen.press("L").line("E says what its value should be");
    screen.enter(":", "58ns").enter("f", "result").enter("E", "0x1234").line("is no value of 8 bits");
    screen.press("1").enter("E", "0x69");
    assert!(screen.selected("Lines").contains("alu.v:7"), "{}", screen.text());
    let (command, found) = run_copied(&mut screen, &scratch);
    assert!(command.contains("--expect=tb.dut.result=0x69@58ns"), "{command}");
    assert_eq!(found["statements"][0]["line"], 7);
}

#[test]
fn another_value_is_drawn_below_the_recording_and_a_command_prints_the_same() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    screen.press("S").enter(":", "42ns").enter("f", "dut.next").enter("I", "0x69");
    screen.line("what if next = 0x69 at 42 ns · cures the failure");
    assert_snapshot!("what_if_small", picture(&screen));
    let (_, found) = run_copied(&mut screen, &scratch);
    let result = &found["changed"][2];
    assert_eq!(found["cures"], true);
    assert_eq!(
        json!([result["signal"], result["first"], result["recorded"], result["value"], result["healed"]]),
        json!(["tb.dut.result", 55, "00100101", "01101001", 65])
    );
    assert_eq!(screen.press("down down n").cursor(), "55 ns");
    screen.press("x").line("this acts on your own rows");
    screen.press("home").enter("I", "0x11").line("does not cure the failure");
    assert!(!screen.press("esc").text().contains("what if next"), "{}", screen.text());

    let words = "drivers run/dump.vcd tb.dut.next --at 42ns --what-if 0x69 --rtl alu.v --log run/sim.log";
    assert_snapshot!("what_if_as_text", scratch.run(&words.split(' ').collect::<Vec<_>>()).stdout);
}

#[test]
fn no_simulator_runs_until_the_user_has_agreed() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    screen.press("L").type_ahead("R").line("Confirm the fix of alu.v:7");
    assert!(!screen.type_ahead("down enter").app.is_busy());
    screen.type_ahead("R enter").line("simulating");
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_confirms_the_selected_fix_and_leaves_the_file_alone() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(failing_run(&scratch), SMALL);
    assert!(screen.press("L R enter").selected("Lines").contains("fix confirmed"), "{}", screen.text());
    assert_eq!(std::fs::read_to_string(scratch.path().join("alu.v")).unwrap(), DESIGN);
}

#[test]
fn an_ascii_terminal_and_the_smallest_one_show_the_list_too() {
    let scratch = Scratch::new();
    let ascii = Preferences { charset: Charset::Ascii, ..preferences("default", None) };
    let mut screen = Screen::with(failing_run(&scratch), ascii, SMALL);
    assert!(screen.press("L").text().is_ascii() && screen.text().contains(" o 6 "), "{}", screen.text());
    screen.app.resize(Size::new(40, 10));
    screen.finish_jobs();
    screen.line("alu.v:7  next");
    screen.press("down end c a I 1 enter down esc");
}
