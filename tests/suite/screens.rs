//! The screen as state and frames, on the samples, with jobs run in step.

use crossterm::event::{Event, MouseButton, MouseEventKind};
use dvlens::session::Request;
use dvlens::tui::{Charset, Effect, Key, Keymap, Preferences, Theme};
use insta::assert_snapshot;
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, nightly, preferences, request};
use crate::support::Scratch;

const GOOD: &str = "samples/nights/yesterday/dma_frames/101/dump.vcd.gz";
const BAD: &str = "samples/nights/tonight/dma_frames/101/dump.vcd.gz";

#[test]
fn the_first_frame_needs_no_file() {
    assert_snapshot!(Screen::unloaded(request(&["nowhere"]), preferences("default", None), SMALL).text());
}

#[test]
fn a_nightly_opens_on_its_largest_failure_with_every_pane_filled() {
    assert_snapshot!("nightly_wide", Screen::open(nightly(), WIDE).text());
    assert_snapshot!("nightly_small", Screen::open(nightly(), SMALL).text());
}

#[test]
fn the_focused_pane_takes_most_of_a_small_screen() {
    let mut screen = Screen::open(nightly(), SMALL);
    assert_snapshot!("runs_small", screen.press("enter").text());
    assert_snapshot!("metrics_small", screen.press("esc down tab").text());
    assert_snapshot!("divergence_small", screen.press("1 up 3 enter").text());
    assert_snapshot!("log_small", screen.press("tab").text());
    assert_snapshot!("log_alone_small", screen.press("z").text());
}

#[test]
fn help_palette_picker_and_details_float_over_the_panes() {
    let mut screen = Screen::open(nightly(), SMALL);
    assert_snapshot!("help", screen.press("?").text());
    assert_snapshot!("palette", screen.press("esc : z o o m").text());
    assert_snapshot!("picker", screen.press("esc a c r e d").text());
    assert_snapshot!("details", screen.press("esc i").text());
}

#[test]
fn a_lone_waveform_and_a_pair_open_without_a_run() {
    assert_snapshot!("lone", Screen::open(request(&[BAD]), Size::new(120, 20)).press("esc + + + + + + + +").text());
    assert_snapshot!("pair", Screen::open(request(&[GOOD, BAD]), Size::new(120, 20)).press("enter").text());
}

#[test]
fn ascii_frames_still_show_x_and_differences() {
    let ascii = Preferences { charset: Charset::Ascii, ..preferences("default", None) };
    let text = Screen::with(nightly(), ascii, SMALL).press("3 enter").text();
    assert!(text.is_ascii() && text.matches('?').count() == 1, "a glyph has no stand-in:\n{text}");
    assert_snapshot!(text);
}

const PAIR_HEADER: &str = "$timescale 1ns $end $scope module tb $end $var wire 1 ! clk $end $var wire 8 \" data $end \
    $var wire 1 # valid $end $upscope $end $enddefinitions $end\n";

/// Two runs whose `data` differs over 200..300 ns and 600..700 ns, and whose `valid` differs from 800 ns on.
pub fn small_nights(scratch: &Scratch) -> Request {
    let dump = |first: &str, second: &str, valid: &str| {
        format!(
            "{PAIR_HEADER}#0\n0!\nb0 \"\n0#\n#100\n1!\n#200\nb{first} \"\n#300\nb11 \"\n#600\nb{second} \"\n#700\nb0 \"\n#800\n{valid}#\n#1000\n0!\n"
        )
    };
    let start = "UVM_INFO @ 0: reporter [RNTST] Running test small...\nUVM_INFO @ 0: reporter [CFG] seed=7\n";
    let traffic: String =
        (1..9).map(|n| format!("UVM_INFO tb/mon.sv(4{n}) @ {n}00: uvm_test_top.mon [MON] beat {n}\n")).collect();
    let errors = "UVM_WARNING @ 850: uvm_test_top.sb [SLOW] late\nUVM_ERROR tb/sb.sv(9) @ 900: uvm_test_top.sb [SB] wrong\n  second line\nUVM_ERROR @ 950: uvm_test_top.sb [SB] again\n";
    let end = "--- UVM Report Summary ---\nTEST PASSED\n";
    scratch.write("good/small/7/sim.log", format!("{start}{traffic}{end}"));
    scratch.write("good/small/7/dump.vcd", dump("1", "1", "1"));
    scratch.write_aged("bad/small/7/sim.log", format!("{start}{traffic}{errors}"));
    scratch.write("bad/small/7/dump.vcd", dump("x", "10", "z"));
    let mut request = request(&[scratch.path().join("bad")]);
    request.triage.baseline = Some(scratch.path().join("good"));
    request
}

#[test]
fn one_cursor_scrubs_every_pane() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    assert_eq!(screen.cursor(), "900 ns");
    assert!(screen.line(" Log ·").contains("1ns, from the waveform"));

    // The z that is still there at the failure comes first.
    assert!(screen.press("3").selected("Divergence").contains("1 ≠ z"));
    assert_eq!(screen.press("down").enter(":", "0ns").press("n").cursor(), "200 ns");
    assert!(screen.selected("Divergence").contains("01 ≠ xx"));
    assert!(screen.selected("Log").contains("beat 2"));
    assert_eq!(screen.press(".").cursor(), "300 ns");
    assert!(screen.selected("Divergence").contains("03 = 03"));
    assert_eq!(screen.press("n").cursor(), "600 ns");
    assert_eq!(screen.press("d").cursor(), "800 ns");
    assert!(screen.selected("Divergence").contains("1 ≠ z"));
    assert_eq!(screen.press("left").cursor(), "780 ns");
    assert_eq!(screen.enter(":", "0.45us").cursor(), "450 ns");
    assert!(screen.selected("Log").contains("beat 4"));
    assert_eq!(screen.press("4 down").cursor(), "500 ns");
    assert_eq!(screen.press("e e").cursor(), "950 ns");
    assert_eq!(screen.press("!").cursor(), "900 ns");
}

#[test]
fn the_mouse_scrubs_and_marks() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    let text = screen.text();
    let (row, ruler) = text.lines().enumerate().find(|(_, line)| line.contains("│200 ns")).unwrap();
    let column = |label: &str| ruler[..ruler.find(label).unwrap()].chars().count() as u16;
    let (row, from, to) = (row as u16, column("│200 ns"), column("│400 ns"));
    assert_eq!(screen.mouse(MouseEventKind::Down(MouseButton::Left), from, row + 1).cursor(), "200 ns");
    assert_eq!(screen.mouse(MouseEventKind::Drag(MouseButton::Left), to, row + 1).cursor(), "400 ns");
    screen.mouse(MouseEventKind::Down(MouseButton::Right), to, row);
    screen.mouse(MouseEventKind::Drag(MouseButton::Right), from, row).mouse(
        MouseEventKind::Up(MouseButton::Right),
        from,
        row,
    );
    assert!(screen.line(" Log ·").contains("200 ns → 400 ns · 3 of 14 lines"));
}

#[test]
fn the_log_is_cut_filtered_and_searched() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    assert!(screen.press("s").line(" Log ·").contains("sev:warning · 4 of 14 lines"));
    assert!(screen.press("s").line(" Log ·").contains("sev:error · 3 of 14 lines"));
    assert!(screen.press("s").enter("f", "id:MON BEAT|beat [2-6]").line(" Log ·").contains("5 of 14 lines"));
    assert!(screen.enter("/", "beat [1358]").selected("Log").contains("beat 3"), "hidden matches are passed over");
    assert!(screen.press("n").selected("Log").contains("beat 5"));
    assert!(screen.press("v up up v").line(" Log ·").contains("300 ns → 500 ns"));
    assert!(screen.line(" Log ·").contains("3 of 14 lines"));
    assert!(screen.press("esc esc esc").line(" Log ·").contains("sim.log · 14 lines"));
    assert!(screen.enter("/", "beat (").text().contains("not a regex: unclosed group"));
}

#[test]
fn a_copied_command_prints_what_the_pane_shows() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    let output = |screen: &mut Screen, pane: &str| {
        let words = shlex::split(&screen.press(pane).press("Y").copied()).unwrap();
        scratch.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).stdout
    };
    let lines = output(screen.enter(":", "300..600").enter("f", "BEAT|beat [4-9]"), "4");
    assert_eq!(lines.lines().map(|line| line.rsplit(' ').next().unwrap()).collect::<Vec<_>>(), ["4", "5", "6"]);
    assert!(output(&mut screen, "3").contains("data"));
    assert!(output(&mut screen, "1").contains("wrong"));
}

#[test]
fn any_signal_can_be_added_and_removed() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    assert!(screen.enter("a", "clk").selected("Divergence").contains("clk"));
    assert!(screen.line("├ good").contains("▁╱▔"));
    assert!(!screen.press("x").text().contains("clk"));
    assert!(screen.enter("a", "nothing like it").text().contains("no signal matches"));
}

#[test]
fn a_message_is_copied_whole_and_its_source_is_offered_to_the_editor() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    assert!(screen.press("down y").copied().ends_with("[SB] wrong\n  second line"));
    let Some(Effect::Edit(place)) = screen.press("o").effects.pop() else { panic!("no editor") };
    assert_eq!((place.file.to_str(), place.line), (Some("tb/sb.sv"), 9));
}

#[test]
fn bare_times_with_no_unit_are_shown_bare() {
    let scratch = Scratch::new();
    let log = scratch.write("sim.log", "UVM_INFO @ 10: t [A] up\nUVM_ERROR @ 4100: t [B] down\n");
    let mut screen = Screen::open(request(&[log]), WIDE);
    assert_eq!(screen.cursor(), "4,100");
    assert!(screen.line(" Log ·").contains("--time-unit"));
    assert!(screen.enter(":", "2ns").text().contains("these times have no unit"));
}

#[test]
fn evidence_that_cannot_be_read_is_named_in_its_pane() {
    let scratch = Scratch::new();
    let request = small_nights(&scratch);
    scratch.write("bad/small/7/dump.vcd", format!("{PAIR_HEADER}#0\n0!\n#5\nbogus\n#6\n1!\n"));
    let screen = Screen::open(request, Size::new(200, 40));
    assert!(screen.line(" Divergence ·").contains("dump.vcd:"));
    assert!(screen.selected("Log").contains("wrong"));
}

#[test]
fn a_sidecar_of_a_later_version_is_refused_in_its_pane() {
    let scratch = Scratch::new();
    let records = "{\"ts\":0,\"kind\":\"run\",\"sidecar_version\":2}\n{\"ts\":1,\"sev\":\"INFO\",\"msg\":\"hello\"}\n";
    scratch.write_aged("run/run.jsonl", records);
    let screen = Screen::open(request(&[&scratch.path().join("run")]), Size::new(240, 40));
    assert!(screen.line(" Log ·").contains("version 2") && !screen.text().contains("hello"), "{}", screen.text());
}

#[test]
fn a_reference_waveform_that_cannot_be_read_leaves_the_runs_own_waveform() {
    let scratch = Scratch::new();
    let request = small_nights(&scratch);
    scratch.write("good/small/7/dump.vcd", "$scope module tb $end $var wire");
    let mut screen = Screen::open(request, Size::new(200, 40));
    let title = screen.line(" Divergence ·");
    assert!(title.contains("one waveform, 3 signals · not compared: ") && title.contains("good/small/7"), "{title}");
    assert!(screen.line("valid").contains("zzz") && screen.press("W").text().contains("unread"));
}

#[test]
fn the_explanation_reads_no_waveform_that_the_panes_have_ranked() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), SMALL);
    std::fs::remove_file(scratch.path().join("good/small/7/dump.vcd")).unwrap();
    assert!(screen.press("W").line(" suspect ").contains("tb."), "{}", screen.text());
}

#[test]
fn after_a_change_to_the_rules_the_explanation_is_new_and_reads_no_waveform_again() {
    let scratch = Scratch::new();
    let mut request = small_nights(&scratch);
    request.triage.rules = dvlens::rules::Rules::load(&scratch.write("rules.yaml", "version: 1\n")).unwrap().into();
    let mut screen = Screen::open(request, WIDE);
    assert!(screen.press("W").line("│ bucket ").contains("no owner"));
    std::fs::remove_file(scratch.path().join("good/small/7/dump.vcd")).unwrap();
    assert!(screen.press("esc 1").enter("@", "dma team").press("W").line("│ bucket ").contains("dma team"));
    assert!(screen.line(" suspect ").contains("tb."), "{}", screen.text());
}

#[test]
fn a_log_that_is_written_anew_is_not_shown_by_its_old_index() {
    let scratch = Scratch::new();
    let log = |word: &str| (0..999).map(|n| format!("UVM_INFO @ {n} ns: env [ID] {word}\n")).collect::<String>();
    scratch.write_aged("sim.log", log("old"));
    let mut screen = Screen::open(request(&[scratch.path().join("sim.log")]), SMALL);
    scratch.write_aged("sim.log", log("newer"));
    assert!(screen.press("home").text().contains("sim.log has been rewritten") && !screen.text().contains("newer"));
    assert!(screen.press("ctrl-r").text().contains("[ID] newer"));
}

#[test]
fn no_name_turns_a_copied_command_into_another() {
    let scratch = Scratch::new();
    let dump = "$var wire 1 ! --json $end $enddefinitions $end\n#0\n1!\n#5\n0!\n";
    let mut screen = Screen::open(request(&[scratch.write("it's $(here).vcd", dump)]), SMALL);
    let printed = scratch.command("sh").args(["-c", &screen.press("Y").copied()]).output().unwrap();
    assert!(printed.status.success() && printed.stdout.starts_with(b"--json"), "{printed:?}");

    let mut screen = Screen::open(request(&[scratch.write("two\nlines.vcd", dump)]), Size::new(200, 24));
    assert!(screen.press("Y").text().contains("cannot be pasted") && screen.effects.is_empty());
    assert_eq!(
        Request::new(&["-night".into()], Default::default(), Default::default()).paths[0].to_str(),
        Some("./-night")
    );
}

#[test]
fn a_result_for_a_run_that_was_left_is_dropped() {
    let mut screen = Screen::open(nightly(), WIDE);
    let first = screen.text();
    screen.app.handle(Event::Key("down".parse::<Key>().unwrap().into()));
    let stale: Vec<_> = screen.app.take_jobs().into_iter().map(|job| job.run()).collect();
    screen.press("up");
    for finished in stale {
        screen.app.finish(finished).unwrap();
    }
    assert_eq!(screen.text(), first);
}

#[test]
fn keys_that_are_typed_ahead_wait_for_the_pickers_search() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(small_nights(&scratch), WIDE);
    screen.type_ahead("a c l k enter : 2 0 0 enter").finish_jobs();
    assert!(screen.selected("Divergence").contains("clk") && screen.cursor() == "200 ns", "{}", screen.text());
}

#[test]
fn text_for_a_prompt_that_waits_for_its_files_is_not_taken_for_commands() {
    let loading = || Screen::unloaded(nightly(), preferences("default", None), WIDE);
    let mut screen = loading();
    screen.type_ahead("a p a d _ q enter").finish_jobs();
    assert!(screen.effects.is_empty() && screen.selected("Divergence").contains("pad_q"), "{}", screen.text());

    let mut screen = loading();
    screen.type_ahead("r D q . s v").finish_jobs();
    assert!(screen.effects.is_empty() && screen.text().contains("design: q.sv"), "{}", screen.text());

    assert_eq!(loading().type_ahead("a q ctrl-c").effects, [Effect::Quit]);
}

#[test]
fn the_key_that_settles_a_line_waits_for_the_runs_to_be_read() {
    let scratch = Scratch::new();
    scratch.write_aged("n/a/1/sim.log", "[40] (rx) CRC errors: 3\ntb.sv:9: $finish called at 90 (1ns)\n");
    let night = request(&[scratch.path().join("n").to_str().unwrap()]);
    let mut screen = Screen::unloaded(night, preferences("default", None), WIDE);
    screen.type_ahead("S").finish_jobs();
    assert!(screen.text().contains("A line like this fails its run from now on"), "{}", screen.text());
}

#[test]
fn ctrl_l_redraws_from_a_prompt_and_from_the_rule_editor() {
    let mut screen = Screen::open(nightly(), SMALL);
    assert!(
        screen.press(": ctrl-l").text().contains("Commands") && screen.press("esc R ctrl-l").text().contains("Preview")
    );
    assert_eq!(screen.effects, [Effect::Redraw, Effect::Redraw]);
}

#[test]
fn built_in_keymaps_and_themes_load() {
    let at_bottom = Screen::open(nightly(), SMALL).press("end").text();
    assert_eq!(Screen::with(nightly(), preferences("vim", None), SMALL).press("G g g G").text(), at_bottom);
    assert_eq!(
        Screen::with(nightly(), preferences("emacs", None), SMALL).press("alt-> ctrl-x ctrl-c").effects,
        [Effect::Quit]
    );
    for theme in ["dark", "light", "mono", "colour-blind"] {
        Theme::load(theme, None).unwrap();
    }
}

#[test]
fn files_in_the_config_folder_patch_the_built_in_ones() {
    let config = Scratch::new();
    config.write(
        "keymaps/default.toml",
        "\u{feff}[global]\r\n\r\nq = \"none\"\r\n\"Ctrl+Q\" = \"Quit\"\r\nctrl-c = \"none\"\r\n",
    );
    config.write("keymaps/mine.toml", "inherits = \"vim\"\n[log]\n\"g  e\" = \"next_error\"\n");
    config.write("themes/dark.toml", "[styles]\nheader = \"Black on #ffcc00, bold\"\n");
    let mut screen = Screen::with(nightly(), preferences("mine", Some(config.path())), SMALL);
    assert!(screen.line("help").contains("ctrl-q quit"));
    assert_eq!(screen.press("q ctrl-q Z Z").effects, [Effect::Quit, Effect::Quit]);
    assert_eq!(screen.app.frame()[(0, 0)].bg, ratatui::style::Color::Rgb(0xff, 0xcc, 0));
}

#[test]
fn a_mistake_in_a_keymap_or_theme_names_its_line() {
    let config = Scratch::new();
    let keymap = |text: &str| {
        config.write("keymaps/mine.toml", text);
        Keymap::load("mine", Some(config.path())).err().unwrap().to_string()
    };
    assert!(keymap("[global]\nq = \"quit\"\nw = \"qiut\"").contains("mine.toml:3: \"qiut\" is not an action"));
    assert!(keymap("[global]\n\"cntl-x\" = \"quit\"").contains("mine.toml:2: \"cntl-x\" is not a key"));
    assert!(keymap("[global]\n\" \" = \"quit\"").contains("mine.toml:2: name a key"));
    assert!(keymap("\n[globl]\n").contains("mine.toml:2: [globl] is not"));
    assert!(keymap("inherits = \"nano\"").contains("built in are default, emacs, vim"));
    config.write("keymaps/other.toml", "inherits = \"mine\"");
    assert!(keymap("inherits = \"other\"").contains("circle"));
    config.write("themes/dark.toml", "[styles]\n\nerror = \"rde\"");
    assert!(Theme::load("dark", Some(config.path())).err().unwrap().to_string().contains("dark.toml:3: \"rde\""));
}

fn with_rules(scratch: &Scratch, size: Size) -> Screen {
    let mut request = nightly();
    let path = scratch.write("rules.yaml", "# ours\nversion: 3\nrerun: ./run {{ test }} {{ seed }}\n");
    request.triage.rules = dvlens::rules::Rules::load(&path).unwrap().into();
    Screen::open(request, size)
}

#[test]
fn a_rule_is_edited_with_a_live_preview_and_undone() {
    let scratch = Scratch::new();
    let mut screen = with_rules(&scratch, Size::new(100, 30));
    let on_disk = || std::fs::read_to_string(scratch.path().join("rules.yaml")).unwrap();
    assert!(screen.press("down down R").text().contains("no bucket changes"));
    assert!(screen.press("left").send(Event::Paste("|{{ test".into())).text().contains("rules.yaml:6: a {{ has no }}"));
    assert!(screen.press("ctrl-s").text().contains("Preview") && !on_disk().contains("rules:"));
    screen.press("up down end left").send(Event::Paste(" }}".into())).press("ctrl-s");
    assert!(screen.line("saved").contains("rename"), "{}", screen.text());
    assert!(
        screen
            .press("u up R left")
            .send(Event::Paste("|{{ test }}".into()))
            .line("│ split")
            .contains("in 3: whole bytes wrong")
    );
    assert!(screen.press("esc").text().contains("this is not saved"));
    assert!(screen.press("ctrl-s").line("saved").contains("as version 6; split"));
    assert!(screen.text().contains("[dma_copy]") && screen.line(" Buckets ·").contains("9 buckets"));
    assert!(screen.press("u").line(" Buckets ·").contains("7 buckets"));
    assert_eq!(on_disk(), "# ours\nversion: 7\nrerun: ./run {{ test }} {{ seed }}\n");
    assert!(screen.press("u").text().contains("nothing to undo"));
}

#[test]
fn buckets_are_merged_unmerged_and_given_owners() {
    let scratch = Scratch::new();
    let mut screen = with_rules(&scratch, WIDE);
    assert_eq!(screen.press("c").copied(), "./run dma_frames 101");
    assert!(screen.enter("@", "dma team").selected("Buckets").ends_with("@dma team"));
    assert!(screen.press("down").enter("m", "unknown bits").press("enter").text().contains("a merge needs a reason"));
    let merged = screen.send(Event::Paste("one bug".into())).press("enter").selected("Buckets");
    assert!(merged.contains(" 13 ") && merged.ends_with("@dma team merged"), "{merged}");
    assert!(screen.press("i").line("merged into").ends_with('│') && screen.text().contains("one bug"));
    assert!(screen.press("esc U").selected("Buckets").contains("whole bytes wrong"));
}

#[test]
fn a_history_adds_each_buckets_trend() {
    let scratch = Scratch::new();
    let yesterday = std::path::absolute("samples/nights/yesterday").unwrap();
    let recorded =
        scratch.run(&["triage", yesterday.to_str().unwrap(), "--history", ".", "--record", "--night", "eve"]);
    assert_eq!(recorded.status, 1, "{}", recorded.stderr);
    let mut request = request(&["samples/nights/tonight"]);
    request.triage.history = Some(scratch.path().to_owned());
    let mut screen = Screen::open(request, WIDE);
    assert!(screen.selected("Buckets").starts_with("▶NEW    7 ·█  unknown bits"), "{}", screen.text());
    assert!(screen.press("down down down down i").text().contains("first seen eve"));
}
