//! The Hierarchy pane, and how it follows a waveform that grows or is written again.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use crossterm::event::Event;
use dvlens::io::{Progress, Source};
use dvlens::session::Request;
use dvlens::wave::{Value, Wave};
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, request};
use crate::fst_writer::{self, Packing, Step, Variable};
use crate::support::Scratch;

const RTL: &str = "tests/fixtures/hierarchy/pump.sv";

/// `doubled`, `history`, the parameter and the lanes are not dumped.
fn header() -> String {
    let words: String = (0..8).map(|word| format!("$var reg 8 w{word} words[{word}] [7:0] $end\n")).collect();
    format!(
        "$timescale 1ns $end $scope module tb $end $var reg 1 ! clk $end $scope module dut $end
         $var wire 1 b busy $end $var wire 1 ! clk $end $var wire 8 d data [7:0] $end $var wire 1 g go $end
         $var reg 8 l level [7:0] $end $var reg 2 s state [1:0] $end {words} $upscope $end $upscope $end
         $enddefinitions $end\n#0\n0!\n1g\n0b\nb0 s\nb0 d\nbx l\n"
    )
}

/// Cycle n has its edge at 10n ns, after which `level` is `first + n`.
fn cycles(first: u8, numbers: std::ops::RangeInclusive<u8>) -> String {
    let mut text = String::new();
    for number in numbers {
        let (level, edge) = (first + number, 10 * u32::from(number));
        writeln!(
            text,
            "#{}\n0!\nb{level:b} d\n#{edge}\n1!\n1b\nb1 s\nb{level:b} l\nb{level:b} w{}",
            edge - 5,
            level % 8
        )
        .unwrap();
    }
    text
}

fn with_rtl(paths: &[&Path]) -> Request {
    let mut request = request(paths);
    request.waves.ranking.design.rtl = vec![RTL.into()];
    request
}

/// The pane has the whole screen, with the cursor at 30 ns.
fn opened(request: Request, size: Size) -> Screen {
    let mut screen = Screen::open(request, size);
    if !screen.text().contains(" Hierarchy") {
        screen.press("s");
    }
    screen.press("1 z").enter(":", "30");
    screen
}

fn dump(scratch: &Scratch) -> PathBuf {
    scratch.write("dump.vcd", header() + &cycles(0x10, 1..=9))
}

/// The pane's title and rows.
fn pane(screen: &Screen) -> String {
    let text = screen.text();
    let lines: Vec<_> = text.lines().skip_while(|line| !line.contains(" Hierarchy")).collect();
    lines[..lines.len() - 1].join("\n").trim_end().to_owned()
}

/// The words of the first row that has this one.
fn row(screen: &Screen, name: &str) -> String {
    let pane = pane(screen);
    let mut rows =
        pane.lines().skip(1).map(|line| line.split(['▶', ' ']).filter(|word| !word.is_empty()).collect::<Vec<_>>());
    rows.find(|words| words.contains(&name)).unwrap_or_else(|| panic!("no {name} in\n{pane}")).join(" ")
}

fn selected(screen: &mut Screen) -> String {
    screen.press("y").copied()
}

/// Looks at the files until the screen is as expected. After a slow reload, some looks are skipped.
fn follow(screen: &mut Screen, is_there: impl Fn(&mut Screen) -> bool) {
    for _ in 0..1000 {
        screen.app.look_for_growth();
        screen.finish_jobs();
        if is_there(screen) {
            return;
        }
    }
    panic!("it stays at\n{}", screen.text());
}

fn follow_until(screen: &mut Screen, text: &str) {
    follow(screen, |screen| screen.text().contains(text));
}

fn append(path: &Path, text: impl AsRef<[u8]>) {
    std::fs::File::options().append(true).open(path).unwrap().write_all(text.as_ref()).unwrap();
}

#[test]
fn a_waveform_alone_opens_with_the_dut_unfolded_and_values_at_the_cursor() {
    let scratch = Scratch::new();
    let mut screen = opened(request(&[dump(&scratch)]), SMALL);
    insta::assert_snapshot!("waveform_alone_small", pane(&screen));
    assert_eq!(selected(&mut screen), "tb.dut");
    assert_eq!(row(screen.enter(":", "2"), "level"), "var level [7:0] xx");
}

#[test]
fn the_rtl_adds_modules_directions_enum_names_and_what_was_not_dumped() {
    let scratch = Scratch::new();
    let path = dump(&scratch);
    insta::assert_snapshot!("with_rtl_small", pane(&opened(with_rtl(&[&path]), SMALL)));
    let mut screen = opened(with_rtl(&[&path]), WIDE);
    screen.enter("f", "lane[1].u_parity.odd").enter("f", "words[3]");
    insta::assert_snapshot!("with_rtl_wide", pane(&screen));
    assert_eq!(row(&screen, "state"), "reg state [1:0] FILL");
    assert_eq!(row(&screen, "doubled"), "net doubled 26");
    assert_eq!(row(&screen, "word"), "in word 14");
    assert_eq!(row(&screen, "words[4]"), "reg words[4] [7:0] ?");
    assert!(screen.press("down i").text().contains("unknown: it was not being dumped"), "{}", screen.text());
}

#[test]
fn a_difference_is_marked_while_it_lasts_and_on_the_scopes_around_it() {
    let scratch = Scratch::new();
    let good = scratch.write("good.vcd", header() + &cycles(0x10, 1..=9));
    let bad = scratch.write("bad.vcd", header() + &cycles(0x10, 1..=9).replace("b10011 l", "b11111 l"));
    let mut screen = opened(request(&[good, bad]), SMALL);
    assert_eq!(row(&screen, "level"), "var level [7:0] 1f ≠ 13");
    assert_eq!([row(&screen, "dut"), row(&screen, "data")], ["▾ dut ≠", "sig data [7:0] 13"]);
    assert_eq!(row(screen.enter(":", "40"), "level"), "var level [7:0] 14 ·");
    assert_eq!([row(screen.enter(":", "29"), "level"), row(&screen, "dut")], ["var level [7:0] 12", "▾ dut"]);
}

#[test]
fn scopes_fold_and_a_search_lists_matches_until_one_is_chosen() {
    let scratch = Scratch::new();
    let mut screen = opened(request(&[dump(&scratch)]), SMALL);
    assert!(!pane(screen.press("enter")).contains("level"));
    assert_eq!(selected(screen.press("enter down down down space")), "tb.dut");
    assert!(!pane(&screen).contains("level"));

    screen.press("f l v l");
    assert_eq!(row(&screen, "tb.dut.level"), "var tb.dut.level [7:0] 13");
    assert_eq!(selected(screen.press("esc")), "tb.dut");
    assert_eq!(selected(screen.press("f l v l enter")), "tb.dut.level");
    assert_eq!(row(&screen, "level"), "var level [7:0] 13");

    assert!(screen.enter("f", "*.words[?]").line(" Hierarchy").contains("8 of 18 match"), "{}", screen.text());
    assert_eq!(selected(screen.press("down enter")), "tb.dut.words[1]");
    assert!(screen.enter("f", "nothing").text().contains("no name matches"));
}

#[test]
fn the_command_that_is_copied_prints_the_same_values() {
    let scratch = Scratch::new();
    let mut screen = opened(request(&[dump(&scratch)]), SMALL);
    let words = shlex::split(&screen.press("Y").copied()).unwrap();
    let printed = scratch.json(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(printed["values"]["tb.dut.level"], "00010011");
}

#[test]
fn every_row_of_a_large_scope_can_be_reached() {
    let scratch = Scratch::new();
    let lane =
        |at| format!("$scope module lane{at} $end $var wire 1 ! bit $end $upscope $end $var wire 1 ! net{at} $end\n");
    let lanes: String = (0..20_000).rev().map(lane).collect();
    let text = format!("$scope module dut $end {lanes} $upscope $end $enddefinitions $end\n#0\n1!\n#40\n");
    let mut screen = opened(request(&[scratch.write("wide.vcd", text)]), SMALL);
    assert_eq!(selected(screen.enter("f", "lane9999").press("down")), "dut.lane9999.bit");
    assert_eq!(selected(screen.press("down")), "dut.lane10000");
    assert_eq!(selected(screen.press("end")), "dut.net19999");
    assert_eq!(row(&screen, "net19999"), "sig net19999 1");
}

#[test]
fn a_growing_dump_is_followed_through_half_written_lines() {
    let scratch = Scratch::new();
    let path = dump(&scratch);
    let mut screen = opened(with_rtl(&[&path]), WIDE);
    screen.enter("f", "words[3]").enter("f", "dut.level");
    let before = pane(&screen).split_once('\n').unwrap().1.to_owned();

    let more = cycles(0x10, 10..=12);
    let (start, rest) = more.split_at(more.rfind("00 l").unwrap());
    append(&path, start);
    follow_until(&mut screen, "following");
    assert_eq!(pane(&screen).split_once('\n').unwrap().1, before);
    assert_eq!(row(screen.enter(":", "110"), "level"), "out level [7:0] 1b");

    append(&path, rest);
    screen.enter(":", "120");
    follow_until(&mut screen, " 38");
    assert_eq!([row(&screen, "level"), row(&screen, "doubled")], ["out level [7:0] 1c", "net doubled 38"]);
}

#[test]
fn a_rerun_replaces_every_value_and_keeps_the_place() {
    let scratch = Scratch::new();
    let path = dump(&scratch);
    let mut screen = opened(with_rtl(&[&path]), WIDE);
    screen.enter("f", "words[3]").enter("f", "doubled");

    // The simulator has emptied the file, and has not yet written all its names.
    std::fs::write(&path, &header()[..80]).unwrap();
    follow_until(&mut screen, "waiting for the new one");
    assert_eq!(row(screen.enter(":", "40"), "doubled"), "net doubled 28");

    // The new run has one more signal before all others, so every id means something else.
    let renumbered = header().replacen("$var", "$var reg 4 n new $end $var", 1);
    std::fs::write(&path, renumbered + &cycles(0x20, 1..=5)).unwrap();
    follow_until(&mut screen, "has been reloaded");
    assert_eq!([row(&screen, "doubled"), row(&screen, "words[3]")], ["net doubled 48", "reg words[3] [7:0] 23"]);
    assert_eq!(selected(&mut screen), "tb.dut.doubled");
    assert!(screen.cursor().starts_with("40 ns"), "{}", screen.text());
    assert!(screen.enter(":", "90").text().contains("the run ends at 50 ns"), "{}", screen.text());
}

#[test]
fn the_main_screen_has_the_rerun_that_the_source_screen_followed() {
    let scratch = Scratch::new();
    let path = scratch.write("dump.vcd", header() + &cycles(0x10, 1..=5));
    let mut screen = opened(request(&[&path]), WIDE);
    screen.enter(":", "40");
    std::fs::write(&path, header() + &cycles(0x20, 1..=6)).unwrap();
    follow_until(&mut screen, "has been reloaded");
    assert!(screen.press("s").line("level").contains("24"), "{}", screen.text());
    assert!(screen.text().contains("Divergence") && screen.cursor().starts_with("40 ns"), "{}", screen.text());
}

/// Opening it could run a converter.
#[test]
fn the_main_screen_does_not_open_a_waveform_that_the_source_screen_has_not_followed() {
    let scratch = Scratch::new();
    let path = dump(&scratch);
    let mut screen = opened(request(&[&path]), WIDE);
    screen.press("s s");
    std::fs::write(&path, header() + &cycles(0x20, 1..=12)).unwrap();
    assert!(screen.press("s").line("level").contains("13"), "{}", screen.text());
}

#[test]
fn a_longer_run_that_is_copied_over_a_finished_one_is_indexed_afresh() {
    let (scratch, progress) = (Scratch::new(), &Progress::default());
    let run = |length: u32, odd_one: u32| {
        let steps =
            (1..length).map(|step| format!("#{step}\nb1{:07b} l\n", (step + u32::from(step == odd_one) * 64) % 128));
        header() + &steps.collect::<String>()
    };
    let open = |path: &Path| Wave::with_block_size(Source::open(path, progress).unwrap(), 4096, progress).unwrap();
    scratch.write_aged("dump.vcd", run(40_000, 0));
    let path = scratch.path().join("dump.vcd");
    let earlier = open(&path);
    earlier.build_index(None, progress).unwrap();
    std::fs::write(&path, run(41_000, 6400)).unwrap();
    let later = open(&path);
    assert!(later.continues(&earlier), "the samples must not show the difference");
    later.build_index(Some(&earlier), progress).unwrap();
    let level = later.traces(&[later.find("tb.dut.level").unwrap()], progress).unwrap();
    assert_eq!(level[0].value_at(6400).to_string(), "c0");
}

#[test]
fn a_struct_that_is_dumped_field_by_field_has_its_whole_value_and_a_driver() {
    let scratch = Scratch::new();
    let design = "module top(input [7:0] raw);\n  typedef struct packed { logic [3:0] tag, body; } item_t;\n  \
        item_t item, pair[2];\n  assign item = raw;\n  assign pair = '{raw, ~raw};\nendmodule\n";
    let fields = |name: &str, [tag, body]: [char; 2]| {
        format!("$scope struct {name} $end $var wire 4 {tag} tag $end $var wire 4 {body} body $end $upscope $end")
    };
    let scopes = [fields("item", ['a', 'b']), fields("pair[0]", ['a', 'b']), fields("pair[1]", ['c', 'd'])].join(" ");
    let dump = format!(
        "$timescale 1ns $end $scope module top $end $var wire 8 r raw $end {scopes} $upscope $end \
        $enddefinitions $end\n#0\nb1011010 r\nb101 a\nb1010 b\nb1010 c\nb101 d\n#40\n"
    );
    let mut request = request(&[scratch.write("top.vcd", dump)]);
    request.waves.ranking.design.rtl = vec![scratch.write("top.sv", design)];
    let mut screen = opened(request, SMALL);
    assert_eq!([row(&screen, "item"), row(&screen, "pair[1]")], ["▸ item 5a", "▸ pair[1] a5"]);
    assert!(screen.press("down d").selected("Source").contains("assign item"), "{}", screen.text());
}

#[test]
fn the_main_screen_lists_a_large_lone_waveform_from_its_design_on() {
    let scratch = Scratch::new();
    let nets = |name: &str, count| {
        (0..count).map(|at| format!("$var wire 1 {name}{at} {name}{at} $end\n")).collect::<String>()
    };
    let dump = format!(
        "$scope module bench $end {} $scope module core $end {} $upscope $end $upscope $end $enddefinitions $end\n#0\n",
        nets("probe", 250),
        nets("state", 300)
    );
    let mut screen = Screen::open(request(&[scratch.write("dump.vcd", dump)]), SMALL);
    assert_eq!(selected(screen.press("s 3")), "bench.core.state0");
    assert_eq!(selected(screen.press("end")), "bench.core.state199");
}

#[test]
fn reload_reads_a_file_that_looks_unchanged_and_a_search_stays_listed() {
    let scratch = Scratch::new();
    let path = dump(&scratch);
    let mut screen = opened(request(&[&path]), SMALL);
    screen.enter("f", "*.l*");
    let modified = path.metadata().unwrap().modified().unwrap();
    std::fs::write(&path, header() + &cycles(0x11, 1..=9)).unwrap();
    std::fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(row(screen.press("ctrl-r"), "tb.dut.level"), "var tb.dut.level [7:0] 14");

    std::fs::remove_file(&path).unwrap();
    assert!(!pane(screen.press("ctrl-r")).contains("level"), "{}", screen.text());
    dump(&scratch);
    follow_until(&mut screen, " 13");
    assert_eq!(selected(&mut screen), "tb.dut.level");
}

#[test]
fn an_fst_is_followed_while_its_last_block_is_half_written() {
    let scratch = Scratch::new();
    let variables = [Variable { kind: fst_writer::REG, width: 8, name: "count".to_owned() }];
    let step = |number: u64| Step {
        time: 10 * number,
        starts_section: true,
        changes: vec![(0, Value::Bits(format!("{:08b}", 0xa0 + number)))],
        ..Step::default()
    };
    let file = |count| fst_writer::write(&variables, &(0..count).map(step).collect::<Vec<_>>(), Packing::Zlib);
    let ([running, closing], [shorter, _]) = (file(6), file(5));
    scratch.write("dump.fst.hier", fst_writer::hierarchy(&variables));
    let path = scratch.write("dump.fst", &running[..shorter.len() - 9]);
    let mut screen = opened(request(&[&path]), SMALL);
    assert_eq!(row(&screen, "count"), "var count a3");

    append(&path, &running[shorter.len() - 9..running.len() - 9]);
    follow_until(&mut screen, "following");
    assert_eq!(row(screen.enter(":", "50"), "count"), "var count a4");

    append(&path, [&running[running.len() - 9..], &closing].concat());
    follow(&mut screen, |screen| row(screen.enter(":", "50"), "count") == "var count a5");
}

#[test]
fn a_file_that_was_written_over_is_not_read_under_its_old_names() {
    let (scratch, progress) = (Scratch::new(), &Progress::default());
    let path = dump(&scratch);
    let [plain, indexed] = [(); 2].map(|()| Wave::open(&path, progress).unwrap());
    indexed.build_index(None, progress).unwrap();
    let level = [plain.find("tb.dut.level").unwrap()];
    append(&path, cycles(0x10, 10..=10));
    assert_eq!(plain.values_at(&level, 30, progress).unwrap()[0].to_string(), "13");

    // The rerun is longer, so its size alone looks like growth.
    std::fs::write(&path, header() + &cycles(0x11, 1..=12)).unwrap();
    assert!(!Wave::open(&path, progress).unwrap().continues(&plain));
    for problem in [plain.values_at(&level, 30, progress).err(), plain.traces(&level, progress).err()] {
        assert!(problem.unwrap().to_string().contains("rewritten"));
    }
    assert_eq!(indexed.traces(&level, progress).unwrap()[0].value_at(30).to_string(), "13");
}

#[test]
fn typing_goes_on_while_the_dump_is_reloaded() {
    let scratch = Scratch::new();
    let path = dump(&scratch);
    let mut screen = opened(request(&[&path]), SMALL);
    screen.press("f").send(Event::Paste("lev".into()));
    append(&path, cycles(0x10, 10..=11));
    follow_until(&mut screen, "following");
    assert_eq!(selected(screen.press("e l enter")), "tb.dut.level");
}
