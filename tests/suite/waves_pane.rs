//! The Waves pane, on a small mailbox whose waveform is written here.

use std::fmt::Write;

use dvlens::session::Request;
use dvlens::tui::Charset;
use insta::assert_snapshot;
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, nightly, preferences, request};
use crate::support::Scratch;

const RTL: &str = "
    package mail;
      typedef enum logic [1:0] {IDLE, FILL, SEND} state_t;
      typedef struct packed { logic [3:0] tag; state_t phase; } letter_t;
    endpackage
    interface link; logic req, ack; endinterface
    module sender (link port); endmodule
    module box import mail::*; (input clk, valid, input [7:0] data);
      state_t state;
      letter_t letter;
      logic [3:0] level;
      logic [31:0] gain;
      logic [7:0] shelf[2];
      always_ff @(posedge clk) if (valid) shelf[state == SEND] <= data;
      link wires();
      sender u_sender(wires);
    endmodule";

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Good,
    /// Its state is stuck at FILL from 85 ns to 125 ns, and its data is x for 1 ns at 142 ns.
    Bad,
}

/// Twenty cycles of 10 ns, with the first rising edge at 5 ns. `scopes` lead to the design.
pub fn dump(scopes: &[&str], build: Build) -> String {
    let mut text = "$timescale 1ns $end\n".to_owned();
    for scope in scopes {
        _ = writeln!(text, "$scope module {scope} $end $var wire 1 c clk $end");
    }
    text += "$var wire 1 v valid $end $var wire 8 d data [7:0] $end $var reg 2 s state [1:0] $end
        $var reg 6 l letter [5:0] $end $var reg 4 n level [3:0] $end $var reg 32 g gain [31:0] $end
        $scope interface wires $end $var reg 1 v req $end $var reg 1 a ack $end $upscope $end\n";
    text += &"$upscope $end ".repeat(scopes.len());
    _ = writeln!(text, "$enddefinitions $end #0 0c 0v 0a b0 d b0 s b0 l b0 n b{:b} g", 1.5f32.to_bits());
    for cycle in 0..20u32 {
        let (edge, state) = (10 * cycle + 5, cycle / 4 % 3);
        let state = if build == Build::Bad && (8..12).contains(&cycle) { 1 } else { state };
        let (valid, data, letter, level) = (cycle / 2 % 2, 0x18 * (cycle / 2), (cycle / 5) << 2 | state, cycle % 16);
        _ = writeln!(text, "#{edge} 1c {valid}v b{data:b} d b{state:b} s b{letter:b} l b{level:b} n #{} 0c", edge + 5);
        if build == Build::Bad && cycle == 13 {
            _ = writeln!(text, "#142 bx d #143 b{data:b} d");
        }
    }
    text
}

pub fn mailbox() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("box.sv", RTL);
    scratch.write("good.vcd", dump(&["tb", "dut"], Build::Good));
    scratch.write("bad.vcd", dump(&["tb", "dut"], Build::Bad));
    scratch
}

pub fn without_rtl(scratch: &Scratch, dumps: &[&str]) -> Request {
    request(&dumps.iter().map(|name| scratch.path().join(name)).collect::<Vec<_>>())
}

fn with_rtl(scratch: &Scratch, dumps: &[&str]) -> Request {
    let mut request = without_rtl(scratch, dumps);
    request.waves.ranking.design.rtl = vec![scratch.path().join("box.sv")];
    request
}

/// Goes to the Waves pane, and gives it the whole screen.
pub fn to_waves(screen: &mut Screen) {
    screen.finish_jobs();
    if screen.text().contains(" Divergence") {
        screen.press("3 s");
    }
    if screen.press("3").text().contains(" Hierarchy") {
        screen.press("z");
    }
}

pub fn waves(request: Request, size: Size, names: &[&str]) -> Screen {
    let has_list = request.waves.signal_list.is_some();
    let mut screen = Screen::open(request, size);
    to_waves(&mut screen);
    if !has_list && !rows(&screen).is_empty() {
        // The screen has opened on a suspect.
        screen.enter(":", "remove-all-rows");
    }
    names.iter().for_each(|name| _ = screen.enter("a", name));
    screen
}

/// The name and the value of each line, as in `▸state IDLE`. They are indented as on the screen.
pub fn rows(screen: &Screen) -> Vec<String> {
    let text = screen.text();
    let mut lines = text.lines().skip_while(|line| !line.starts_with("  signal "));
    let Some(headings) = lines.next() else { return Vec::new() };
    let end = ["value", "≠ bad"].iter().find_map(|word| Some(headings[..headings.find(word)?].chars().count() + 5));
    let label = |line: &str| {
        let label: String = line.chars().take(end.unwrap()).skip(1).collect();
        let indent = label.len() - label.trim_start().len();
        " ".repeat(indent) + &label.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let all: Vec<_> = lines.map(label).collect();
    all[..all.len() - 1].iter().take_while(|label| !label.trim().is_empty()).cloned().collect()
}

pub fn footer(screen: &Screen) -> String {
    screen.text().lines().last().unwrap().trim().to_owned()
}

/// From the pane's title down, since the header has the scratch folder's name.
fn picture(screen: &Screen) -> String {
    screen.text().lines().skip(1).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_pair_shows_names_fields_plots_expressions_and_where_it_differs() {
    let scratch = mailbox();
    for (name, size) in [("small", SMALL), ("wide", WIDE)] {
        let mut screen = waves(with_rtl(&scratch, &["good.vcd", "bad.vcd"]), size, &["clk", "valid", "data"]);
        screen.enter("a", "state").press("R").enter("a", "letter").press("enter").enter("a", "level").press("~ ~");
        screen.enter("e", "valid && state == SEND").enter("a", "shelf").press("enter").enter("a", "wires");
        screen.enter(":", "100ns").enter("/", "letter$");
        assert_snapshot!(format!("waves_{name}"), picture(&screen));
        assert_snapshot!(format!("table_{name}"), picture(screen.press("t")));
    }
}

#[test]
fn an_ascii_terminal_still_tells_levels_and_differences_apart() {
    let (scratch, mut ascii) = (mailbox(), preferences("default", None));
    ascii.charset = Charset::Ascii;
    let mut screen = Screen::with(with_rtl(&scratch, &["good.vcd", "bad.vcd"]), ascii, SMALL);
    to_waves(&mut screen);
    screen
        .enter(":", "remove-all-rows")
        .enter("a", "state")
        .enter("a", "state[1]")
        .enter("a", "level")
        .press("~ home")
        .enter(":", "0ns");
    assert!(screen.line("+state  ").contains("FILL=====!!!!!!!!!"), "{}", screen.text());
    assert!(screen.line(" state[1]").contains("____.........."), "{}", screen.text());
    assert!(!screen.text().lines().rev().skip(1).any(|line| line.contains('?')), "{}", screen.text());
}

#[test]
fn without_the_rtl_a_bus_opens_into_bits_and_a_scope_into_its_signals() {
    let scratch = mailbox();
    let mut screen = waves(without_rtl(&scratch, &["bad.vcd"]), SMALL, &["state", "data[7:4]"]);
    screen.enter(":", "100ns").press("enter home enter");
    let bits =
        ["▾state 1", "  [1] 0", "  [0] 1", "▾data[7:4] 6", "  data[7] 0", "  data[6] 1", "  data[5] 1", "  data[4] 0"];
    assert_eq!(rows(&screen), bits);
    screen.press("x x").enter("a", "wires").enter("a", "*.g?in").enter("e", "{level, level} + 1'b1");
    assert_eq!(rows(&screen), ["▾tb.dut.wires", "  req 0", "  ack 0", "▸gain 3fc00000", " {level, level} + 1… 9a"]);
}

#[test]
fn an_interface_port_adds_the_interface_that_it_is_connected_to() {
    let scratch = mailbox();
    let screen = waves(with_rtl(&scratch, &["bad.vcd"]), SMALL, &["tb.dut.u_sender.port"]);
    assert_eq!(rows(&screen), ["▾tb.dut.u_sender.port", "  req 0", "  ack 0"]);
    assert!(screen.line(" Waves").contains("tb.dut.wires.req"));
}

#[test]
fn a_large_array_opens_into_ranges_with_or_without_the_rtl() {
    let scratch = Scratch::new();
    let words: String = (0..600).map(|word| format!("$var reg 2 w{word} mem[{word}] [1:0] $end\n")).collect();
    let values: String = (0..600).map(|word| format!("b{:b} w{word}\n", word % 4)).collect();
    let header = format!("$timescale 1ns $end $scope module box $end {words} $upscope $end $enddefinitions $end");
    scratch.write("dump.vcd", format!("{header} #0 {values} #10\n"));
    scratch.write("box.sv", "module box; logic [1:0] mem[600]; endmodule");
    for request in [without_rtl(&scratch, &["dump.vcd"]), with_rtl(&scratch, &["dump.vcd"])] {
        let mut screen = waves(request, SMALL, &["box"]);
        assert_eq!(rows(screen.press("enter")), ["▾box", " ▾mem", "  ▸[0:255]", "  ▸[256:511]", "  ▸[512:599]"]);
        assert!(rows(screen.press("end enter")).contains(&"   ▸mem[514] 2".to_owned()), "{}", screen.text());
    }
}

#[test]
fn rows_move_through_groups_and_every_change_can_be_undone() {
    let scratch = mailbox();
    let mut screen = waves(without_rtl(&scratch, &["bad.vcd"]), SMALL, &["valid", "state", "level", "gain"]);
    let names = |screen: &Screen| -> Vec<_> {
        rows(screen)
            .iter()
            .map(|row| row.trim_end_matches(|c: char| c.is_ascii_hexdigit()).trim_end().to_owned())
            .collect()
    };
    let start = names(&screen);
    screen.press("home space down space").enter("g", "two");
    assert_eq!(names(&screen), ["▾two", "  valid", " ▸level", "▸state", "▸gain"]);
    assert_eq!(names(screen.press("end K K K")), ["▾two", "  valid", " ▸gain", " ▸level", "▸state"]);
    assert_eq!(names(screen.press("K K")), ["▸gain", "▾two", "  valid", " ▸level", "▸state"]);
    assert_eq!(names(screen.press("down enter up J")), ["▸two", "▸gain", "▸state"]);
    assert_eq!(names(screen.press("home x")), ["▸gain", "▸state"]);
    assert_eq!(names(screen.press("u G")), [" valid", "▸level", "▸gain", "▸state"]);
    assert_eq!(names(screen.press("u u u u u u u u")), start);
    assert_eq!(names(screen.press("U"))[0], "▾two");
}

#[test]
fn a_value_is_shown_by_name_in_any_radix_or_by_a_mapping() {
    let scratch = mailbox();
    let mut screen = waves(with_rtl(&scratch, &["bad.vcd"]), WIDE, &["state"]);
    screen.enter(":", "50ns");
    let shown = [(); 7].map(|()| {
        let row = rows(&screen).remove(0);
        screen.press("#");
        row.replace("▸state ", "")
    });
    assert_eq!(shown, ["FILL", "1", "01", "1", "1", r#""\x01""#, "FILL"]);
    screen.enter("a", "gain").enter("F", "float").enter("a", "data").enter("F", "float");
    assert!(footer(&screen).contains("a float has 16, 32 or 64 bits"));
    screen.enter("F", "fixed").press("5 enter");
    assert_eq!(rows(&screen)[1..], ["▸gain 1.5", "▸data 1.5"]);
    let mapping = scratch.write("names.txt", "0x30 forty-eight\n");
    screen.enter("F", "mapping").send(crossterm::event::Event::Paste(mapping.display().to_string())).press("enter");
    assert_eq!(rows(&screen)[2], "▸data forty-eight");
}

#[test]
fn the_cursor_goes_to_edges_values_unknowns_differences_and_matches() {
    let scratch = mailbox();
    let mut screen = waves(with_rtl(&scratch, &["good.vcd", "bad.vcd"]), SMALL, &["data", "state"]);
    assert_eq!(screen.enter(":", "0ns").press("n").cursor(), "85 ns");
    assert_eq!([".", ",", ","].map(|key| screen.press(key).cursor()), ["125 ns", "45 ns", "0 ns"]);
    assert_eq!(screen.enter("@", "fill").cursor(), "45 ns");
    assert_eq!(
        [screen.press("n").cursor(), screen.press("N").cursor(), screen.press("*").cursor()],
        ["165 ns", "45 ns", "165 ns"]
    );
    assert_eq!(footer(screen.press("up X")), "no later x; N goes to the one at 142 ns");
    assert_eq!(screen.press("N").cursor(), "142 ns");
    assert_eq!(screen.enter(":", "0ns").enter("@", "'d72").cursor(), "65 ns");
    assert_eq!(screen.enter("&", "valid && state == FILL && data > 100").cursor(), "105 ns");
    assert!(footer(screen.enter("&", "valud")).contains("valud"));
    assert_eq!(screen.cursor(), "105 ns");
}

#[test]
fn keys_that_are_typed_ahead_of_a_search_wait_for_it() {
    let scratch = mailbox();
    let mut screen = waves(without_rtl(&scratch, &["bad.vcd"]), SMALL, &["state", "valid"]);
    screen.enter(":", "0ns").type_ahead("@ 1 enter n n up .").finish_jobs();
    assert_eq!(screen.cursor(), "125 ns");
}

#[test]
fn a_brief_x_stays_in_sight_among_many_changes() {
    let scratch = Scratch::new();
    let changes: String = (0..50_000)
        .map(|time| format!("#{time} {}a\n", if time == 30_001 { "x".into() } else { (time % 2).to_string() }))
        .collect();
    scratch.write("dump.vcd", format!("$timescale 1ns $end $var wire 1 a busy $end $enddefinitions $end\n{changes}"));
    let screen = waves(without_rtl(&scratch, &["dump.vcd"]), SMALL, &["busy"]);
    assert_eq!(screen.line("▶").matches("▒x▒").count(), 1);
}

#[test]
fn the_table_follows_the_cursor_and_its_command_prints_the_same_values() {
    let scratch = mailbox();
    let mut screen = waves(with_rtl(&scratch, &["bad.vcd"]), SMALL, &["state", "data"]);
    screen.enter("e", "level + 1'b1").enter(":", "47ns").press("t down");
    assert_eq!(screen.cursor(), "55 ns");
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(&screen.line("▶")), "▶ 6 55 ns FILL 30 6");
    assert_eq!(screen.press("left .").cursor(), "65 ns");
    let command = shlex::split(&screen.press("Y").copied()).unwrap();
    let printed = scratch.run(&command[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert!(
        printed.stdout.lines().any(|line| words(line) == "6 55 ns FILL 30 6"),
        "{}{}",
        printed.stdout,
        printed.stderr
    );
    let command = shlex::split(&screen.press("esc Y").copied()).unwrap();
    let report = scratch.json(&command[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(
        report["values"],
        serde_json::json!({"tb.dut.state": "01", "tb.dut.data": "01001000", "level + 1'b1": "0111"})
    );
}

#[test]
fn the_rows_come_back_with_the_waveform_and_outlast_a_rerun_that_lacks_one() {
    let scratch = mailbox();
    let open = || {
        let mut screen = Screen::unloaded(without_rtl(&scratch, &["bad.vcd"]), preferences("default", None), SMALL);
        screen.app.keep_edits_in(scratch.path().join("state"));
        to_waves(&mut screen);
        screen
    };
    open().enter("a", "gain").enter("F", "float").enter("a", "level").enter("g", "kept");
    assert_eq!(rows(&open()), ["▸gain 1.5", "▾kept", " ▸level 0"]);
    scratch.write("bad.vcd", dump(&["tb", "dut"], Build::Good).replace(" gain ", " boost "));
    assert!(open().line(" gain  ").contains("missing in this run"));
    scratch.write("bad.vcd", dump(&["tb", "dut"], Build::Good));
    assert_eq!(rows(&open())[0], "▸gain 1.5");
}

#[test]
fn a_reload_keeps_the_rows_and_shows_the_new_values() {
    let scratch = mailbox();
    let mut screen = waves(with_rtl(&scratch, &["bad.vcd"]), SMALL, &["letter"]);
    assert_eq!(rows(screen.press("enter end").enter(":", "100ns")), ["▾letter 05", " ▸.tag 1", " ▸.phase FILL"]);
    scratch.write("bad.vcd", dump(&["tb", "dut"], Build::Good));
    assert_eq!(rows(screen.press("ctrl-r")), ["▾letter 06", " ▸.tag 1", " ▸.phase SEND"]);
    assert!(screen.line("▶").contains(".phase"));
}

#[test]
fn the_next_run_of_a_night_starts_with_the_rows_of_the_last() {
    let mut screen = waves(nightly(), WIDE, &["tb.dut.u_dma.count_q"]);
    let first = screen.line("▶");
    screen.press("s 1 enter down");
    to_waves(&mut screen);
    assert!(screen.line("dvlens").contains("143") && screen.line("▸count_q") != first, "{}", screen.text());
}

#[test]
fn every_key_of_the_pane_works_at_any_size_with_any_rows() {
    let keys = "enter x u U space K J G # c ~ R X * n N . , t left right up down home end pagedown i esc + - y Y";
    let (scratch, keys, mut random) = (mailbox(), Vec::from_iter(keys.split(' ')), fastrand::Rng::with_seed(1));
    let mut screen = waves(with_rtl(&scratch, &["good.vcd", "bad.vcd"]), SMALL, &[]);
    for step in 0..400 {
        match step % 100 {
            0 => _ = screen.press("3").enter("a", "tb.dut").enter("g", "all"),
            50 => screen.app.resize(Size::new(random.u16(40..200), random.u16(10..50))),
            _ => {}
        }
        let key = keys[random.usize(..keys.len())];
        if screen.press(key).text().contains(" Details ") {
            screen.press("esc");
        }
        // Esc leaves the screen once it has nothing else to undo.
        if screen.text().contains(" Divergence") {
            to_waves(&mut screen);
        }
        assert!(screen.press("3").text().contains(" Waves"), "{}", screen.text());
    }
}

#[test]
fn the_divergence_pane_names_the_members_of_an_enum() {
    let scratch = mailbox();
    let mut screen = Screen::open(with_rtl(&scratch, &["good.vcd", "bad.vcd"]), WIDE);
    screen.press("3").enter("/", "state$").press("enter").enter(":", "100ns");
    assert!(screen.line("▶").contains("SEND ≠ FILL"), "{}", screen.text());
    assert!(screen.line("├ good").contains("╳SEND═"), "{}", screen.text());
    assert!(screen.press("#").line("▶").contains("2 ≠ 1"));
}
