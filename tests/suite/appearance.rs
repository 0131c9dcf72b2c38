//! The screen uses its room well, offers only what works, and keeps what matters in sight.

use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, nightly, request};
use crate::support::Scratch;

const GOOD: &str = "samples/nights/yesterday/dma_frames/101/dump.vcd.gz";
const BAD: &str = "samples/nights/tonight/dma_frames/101/dump.vcd.gz";

fn hints(screen: &Screen) -> String {
    screen.text().lines().last().unwrap().to_owned()
}

fn on_log(text: &str, size: Size) -> (Scratch, Screen) {
    let scratch = Scratch::new();
    scratch.write_aged("sim.log", text);
    let screen = Screen::open(request(&[scratch.path().join("sim.log")]), size);
    (scratch, screen)
}

fn column_of(line: &str, glyph: char) -> usize {
    line.chars().rev().skip_while(|&each| each != glyph).count()
}

#[test]
fn a_wide_terminal_has_the_log_beside_the_buckets_and_its_strip_in_line_with_the_plots() {
    let mut screen = Screen::open(nightly(), WIDE);
    assert!(screen.line(" Buckets ·").contains("┬─ Log ·"), "{}", screen.text());
    screen.line("samples/nights/tonight/dma_frames/101");
    screen.enter(":", "30us");
    let cursor = column_of(&screen.line("good   bad"), '▼');
    assert_eq!(column_of(&screen.line("severity"), '│'), cursor, "{}", screen.text());
    assert_eq!(column_of(&screen.line("throughput"), '│'), cursor);
    assert!(!Screen::open(nightly(), SMALL).text().contains('┬'));
}

#[test]
fn panes_that_have_no_part_in_a_pair_of_waveforms_are_left_out() {
    let mut screen = Screen::open(request(&[GOOD, BAD]), SMALL);
    assert!(!["Buckets", "Metrics", "Log"].iter().any(|pane| screen.text().contains(pane)), "{}", screen.text());
    screen.press("4").line("━ Log · no run");
}

#[test]
fn empty_panes_share_one_line_and_no_row_is_blank_while_the_log_has_more() {
    let info = |time| format!("UVM_INFO a.sv(1) @ {time}ns: top [ID] step\n");
    let (_scratch, screen) = on_log(&(1..100).map(info).collect::<String>(), SMALL);
    assert!(screen.line("Divergence · no waveform").contains("Metrics ·"), "{}", screen.text());
    assert!(screen.text().lines().all(|line| !line.is_empty()), "{}", screen.text());
}

#[test]
fn hints_offer_only_what_works() {
    let mut screen = Screen::open(nightly(), WIDE);
    assert!(!hints(&screen).contains("back") && hints(&screen).contains("explain"));
    assert!(hints(screen.press("enter")).contains("esc back"));
    let passed = hints(screen.press("esc").enter("/", "passed"));
    assert!(!["explain", "rule", "merge", "owner"].iter().any(|hint| passed.contains(hint)), "{passed}");
    let pair = hints(&Screen::open(request(&[GOOD, BAD]), WIDE));
    assert!(pair.contains("path") && !pair.contains("explain") && !pair.contains("tab pane"), "{pair}");
    let (_scratch, plain) = on_log("no time, no error\n", WIDE);
    assert!(!["error", "mark"].iter().any(|hint| hints(&plain).contains(hint)), "{}", hints(&plain));
}

#[test]
fn the_cursor_is_where_the_selected_signal_differs() {
    let mut screen = Screen::open(nightly(), SMALL);
    let failure = screen.cursor();
    assert!(screen.press("3").selected("Divergence").contains("5a5a5a5a ≠ xxxxxxxx"), "{}", screen.text());
    assert_eq!(screen.press("4").cursor(), failure, "merely passing through the pane loses the failure");
    screen.press("3");
    for _ in 0..7 {
        assert!(screen.press("down").selected("Divergence").contains('≠'), "{}", screen.text());
    }
    let chosen = screen.enter(":", "20us").cursor();
    assert_eq!(screen.press("4 3 enter down down").cursor(), chosen);
}

#[test]
fn a_traceback_is_readable_at_80_columns() {
    let mut log: String = (1..40).map(|time| format!("{time:>6}.00ns INFO     cocotb.tb{:26}step\n", "")).collect();
    log += "   110.00ns ERROR    cocotb.regression                  test_sweep failed\n";
    let frame = format!("  File \"/{}tests/t_add.py\", line 17, in test_sweep", "a/long/way/down/".repeat(5));
    for line in ["Traceback (most recent call last):"].into_iter().chain([&*frame, "    assert got == a + 4"].repeat(6))
    {
        log += &format!("{:56}{line}\n", "");
    }
    log += &format!("{:56}AssertionError: sum mismatch\n", "");
    log += &"   120.00ns INFO     cocotb.tb                          later\n".repeat(30);
    let (_scratch, mut screen) = on_log(&log, SMALL);
    assert!(screen.line("Traceback").starts_with(" │ Traceback (most recent call last):"), "{}", screen.text());
    screen.line("down/tests/t_add.py\", line 17, in test_sweep");
    screen.line(" │ AssertionError: sum mismatch");
    screen.press("w").line(&format!("{:56}Traceback", ""));
}

#[test]
fn two_long_values_show_where_they_first_differ() {
    let [good, bad] = ["3", "7"].map(|digit| format!("{}9f{digit}a{}", "ab".repeat(20), "cd".repeat(10)));
    let (scratch, mut screen) =
        on_log(&format!("UVM_ERROR a.sv(1) @ 5ns: sb [CMP] expected 0x{good}, got 0x{bad}\n"), SMALL);
    assert!(screen.selected("Log").contains("expected 0x…9f3acdcdcd…, got 0x…9f7acdcdcd…"), "{}", screen.text());
    screen.press("i").line("first at digit 43 of 64");

    let dump = |name, hex: &str| {
        let bits: String = hex.chars().map(|digit| format!("{:04b}", digit.to_digit(16).unwrap())).collect();
        let header =
            "$timescale 1ns $end $scope module t $end $var reg 256 ! key $end $upscope $end $enddefinitions $end";
        scratch.write(name, format!("{header}\n#0\nb0 !\n#5\nb{bits} !\n#9\n"))
    };
    let screen = Screen::open(request(&[dump("good.vcd", &good), dump("bad.vcd", &bad)]), SMALL);
    assert!(screen.selected("Divergence").contains("…f3acdc… ≠ …f7acdc…"), "{}", screen.text());
    screen.line("(from bit 86 of 256)");
}

#[test]
fn the_help_starts_with_the_focused_pane_and_has_columns_where_they_fit() {
    let mut screen = Screen::open(nightly(), SMALL);
    let help = screen.press("4 ?").text();
    assert!(help.lines().find(|line| line.contains(" ───") && line.starts_with('│')).unwrap().starts_with("│ Log "));
    assert!(screen.line("Go to the next/previous error").contains("e / E") && help.contains("Quit"), "{help}");
    let wide = Screen::open(nightly(), Size::new(240, 60)).press("?").text();
    assert!(["Quit", "Go to the shell", "next/previous bookmark"].iter().all(|entry| wide.contains(entry)), "{wide}");
}

#[test]
fn the_metrics_of_a_log_with_bare_times_name_no_unit() {
    let times = (1..200).map(|step| step * 100).chain((0..2000).map(|step| 20_000 + step * 5));
    let log: String = times.map(|time| format!("UVM_INFO a.sv(1) @ {time}: top [ID] step\n")).collect();
    let (_scratch, mut screen) = on_log(&log, WIDE);
    let finding = screen.press("2 i").line("is the first curve to change");
    assert!(finding.contains("rises at") && !finding.contains(" ns"), "{finding}");
}
