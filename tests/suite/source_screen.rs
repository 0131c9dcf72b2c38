//! The Source screen: the ways into it, the values in the source, and the path from an error to its line.

use std::path::Path;
use std::time::SystemTime;

use dvlens::rtl::DesignOptions;
use dvlens::session::Request;
use dvlens::tui::{Charset, Effect, Preferences};
use insta::assert_snapshot;
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, preferences, request};
use crate::support::Scratch;

const TALL: Size = Size::new(100, 130);
const LANES: [&str; 4] = ["lanes.sv", "lanes_defs.svh", "lanes_parity.svh", "lanes.vcd"];
const DEFINES: &str = "BUG_DOUBLE_GRANT BUG_WRONG_TAG BUG_NO_RESET BUG_CREDIT_LEAK BUG_BYTE_LANE";

/// The samples as `dvlens demo` opens them. They are outside any checkout, so that no line has a commit.
fn demo(scratch: &Scratch, size: Size) -> Screen {
    assert_eq!(scratch.run(&["demo", "--export", "."]).status, 0);
    age(&scratch.path().join("rtl"));
    let mut request = request(&[scratch.path().join("nights/tonight")]);
    request.triage.baseline = Some(scratch.path().join("nights/yesterday"));
    let defines = DEFINES.split(' ').map(str::to_owned).collect();
    request.waves.ranking.design =
        DesignOptions { rtl: vec![scratch.path().join("rtl")], defines, ..Default::default() };
    Screen::open(request, size)
}

fn age(folder: &Path) {
    for file in folder.read_dir().unwrap() {
        std::fs::File::open(file.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
}

/// A copy of the design and its waveform, and a log with `message` if that is not empty.
fn lanes(scratch: &Scratch, message: &str) -> Request {
    for name in LANES {
        scratch.write_aged(name, std::fs::read(Path::new("tests/fixtures/source").join(name)).unwrap());
    }
    let mut request = request(&[scratch.path().join("lanes.vcd")]);
    if !message.is_empty() {
        scratch.write_aged("run.log", format!("{message}\n"));
        request.paths.insert(0, scratch.path().join("run.log"));
    }
    request.waves.ranking.design.rtl = vec![scratch.path().join("lanes.sv")];
    request
}

fn error(ns: u32, text: &str) -> String {
    format!("UVM_ERROR sb.sv(2) @ {ns} ns: uvm_test_top.sb [CHECK] {text}")
}

/// The whole module at 45 ns, when the third word is written.
fn module(scratch: &Scratch) -> Screen {
    let mut screen = Screen::open(lanes(scratch, ""), TALL);
    screen.enter(":", "45ns").press("2 z");
    screen
}

/// Without the header, which names the scratch folder.
fn picture(screen: &Screen) -> String {
    screen.text().split_once('\n').unwrap().1.to_owned()
}

impl Screen {
    fn source_line(&self) -> String {
        self.selected("Source")
    }

    /// The words of the row below a line.
    fn values_under(&self, line: &str) -> String {
        let text = self.text();
        let below = text.lines().skip_while(|own| !own.contains(line)).nth(1).unwrap_or_else(|| panic!("{text}"));
        below.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn is_dim(&self, part: &str) -> bool {
        let text = self.text();
        let (row, line) = text.lines().enumerate().find(|(_, line)| line.contains(part)).unwrap();
        let column = line[..line.find(part).unwrap()].chars().count();
        let dead = include_str!("../../themes/dark.toml").lines().find_map(|line| line.strip_prefix("dead = "));
        self.app.frame()[(column as u16, row as u16)].fg == dead.unwrap().trim_matches('"').parse().unwrap()
    }

    fn go_to(&mut self, pattern: &str) -> &mut Screen {
        self.enter("/", pattern)
    }
}

#[test]
fn two_keys_lead_from_the_start_of_the_demo_to_the_register_that_is_never_reset() {
    let scratch = Scratch::new();
    let mut screen = demo(&scratch, SMALL);
    assert!(screen.selected("Buckets").contains("397febba"));
    screen.press("s O");
    assert!(screen.line(" Source ·").contains("soc_dma.sv · pad_q was never assigned"));
    assert!(screen.is_dim("pad_q <= 32'h5a5a_5a5a"), "the reset is not compiled");
    assert_snapshot!("source_origin_80x24", picture(&screen));
    screen.app.resize(WIDE);
    screen.finish_jobs();
    assert_snapshot!("source_origin_wide", picture(&screen));
}

#[test]
fn the_driver_key_alone_follows_an_x_through_a_memory_and_escape_retraces_each_step() {
    let scratch = Scratch::new();
    let mut screen = demo(&scratch, SMALL);
    let (at_failure, mut seen) = (screen.cursor(), Vec::new());
    assert_eq!(screen.press("s").cursor(), at_failure);
    while !screen.line(" Source ·").contains("never assigned") {
        seen.push((screen.cursor(), screen.source_line(), screen.line(" Trace ·")));
        assert!(seen.len() < 12, "{}", screen.text());
        screen.press("d");
    }
    screen.press("C");
    let path = screen.copied();
    assert!(path.contains("tb.dut.u_ram.words[478] = xx  soc_ram.sv:20") && path.ends_with("never assigned"), "{path}");
    for before in seen.into_iter().rev() {
        screen.press("esc");
        assert_eq!((screen.cursor(), screen.source_line(), screen.line(" Trace ·")), before);
    }
    screen.press("esc").line(" Buckets ·");
}

#[test]
fn keys_typed_ahead_act_on_the_step_before_them_and_the_cursor_comes_back() {
    let (one, other) = (Scratch::new(), Scratch::new());
    let (mut patient, mut hasty) = (demo(&one, SMALL), demo(&other, SMALL));
    patient.press("s d d d right left d");
    hasty.type_ahead("s d d d right left d").finish_jobs();
    assert_eq!((hasty.source_line(), hasty.cursor()), (patient.source_line(), patient.cursor()));
    let traced = hasty.cursor();
    assert!(traced.starts_with("4,505 ns"), "{traced}");
    assert_eq!(hasty.press("s").cursor(), traced);
    hasty.line(" Buckets ·");
}

#[test]
fn a_suspect_and_a_line_of_the_explanation_open_at_their_signal() {
    let scratch = Scratch::new();
    let mut screen = demo(&scratch, SMALL);
    let suspect = screen.press("3 y").copied();
    let leaf = suspect.rsplit('.').next().unwrap();
    assert!(screen.press("s").line(" Trace ·").contains(leaf), "{}", screen.text());
    // The explanation opens with the likeliest line.
    assert!(screen.press("s W s").line(" Waves ·").contains(leaf), "{}", screen.text());
    assert!(screen.line(" Lines ·").contains("soc_dma.sv:34"), "{}", screen.text());
}

#[test]
fn the_copied_command_prints_the_driver_that_is_shown() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(lanes(&scratch, &error(50, "picked is wrong")), SMALL);
    let command = screen.press("S d Y").copied();
    assert!(screen.source_line().contains("43 ✓"), "{}", screen.text());
    let words = shlex::split(&command).unwrap();
    let found = scratch.json(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((&found["signal"], &found["driver"]["line"]), (&"tb.dut.words[2]".into(), &43.into()));
    let Some(Effect::Edit(location)) = screen.press("o").effects.pop() else { panic!("no editor") };
    assert_eq!((location.file.ends_with("lanes.sv"), location.line), (true, 43));
}

#[test]
fn fields_members_words_macros_and_loops_show_their_own_values() {
    let scratch = Scratch::new();
    let screen = module(&scratch);
    assert_eq!(screen.values_under("words[bus.request.slot] <="), "00→a3 2 a3");
    assert!(screen.line("`FLOP(").ends_with("» clk rst_n"));
    assert_eq!(screen.values_under("`FLOP("), "1→2 2 0→1 1");
    assert_eq!(screen.values_under("assign picked"), "a2→a3 LOAD 00→a3 1→2 b1 c2");
    assert!(screen.line("total = 0;").ends_with("total=00"), "what this line gave, and not what the block left");
    assert!(screen.values_under("total = total +").starts_with("a3→46 73 30→d3"));
    assert_eq!(screen.values_under("assign y = a"), "22 endmodule", "another module has no values");
}

#[test]
fn a_branch_that_ran_is_marked_and_one_that_did_not_or_is_not_compiled_is_dim() {
    let scratch = Scratch::new();
    let mut screen = module(&scratch);
    assert!(screen.line("state_q <= LOAD").contains('✓') && !screen.line("state_q <= DONE").contains('✓'));
    assert!(screen.is_dim("<= DONE") && screen.is_dim("sums[0] ^") && !screen.is_dim("words[slot_q]"));
    screen.enter(":", "58ns");
    assert!(screen.line("state_q <= DONE").contains("LOAD→DONE") && screen.line("state_q <= DONE").contains('✓'));
    assert!(screen.is_dim("<= LOAD"));
    assert!(screen.line(" 47 ").ends_with("state_q <= IDLE;"), "it has no value");
}

#[test]
fn rtl_that_is_not_what_was_simulated_marks_no_branch_and_names_no_driver() {
    let scratch = Scratch::new();
    let request = lanes(&scratch, "");
    let text = std::fs::read_to_string(scratch.path().join("lanes.sv")).unwrap();
    scratch.write("lanes.sv", text.replace("if (bus.valid)", "if (!bus.valid)"));
    let mut screen = Screen::open(request, TALL);
    screen.enter(":", "45ns").press("2 z").line("newer than the dump");
    for arm in ["state_q <= LOAD", "state_q <= DONE"] {
        assert!(!screen.line(arm).contains('✓') && !screen.is_dim(arm), "{}", screen.text());
    }
    screen.go_to("state_q <= DONE").press("d").line("the driver of state_q is unknown");
}

#[test]
fn each_pass_of_a_generate_loop_has_its_own_values_and_instance() {
    let scratch = Scratch::new();
    let mut screen = module(&scratch);
    assert_eq!(screen.go_to("assign word").values_under("assign word"), "a1 a1 0");
    assert_eq!(screen.press("}").values_under("assign word"), "a2 a2 1");
    screen.line("tb.dut.g_lane[1]");
    screen.go_to("u_add").press("enter").line("tb.dut.g_lane[1].u_add");
    assert_eq!(screen.values_under("assign y"), "c2 a2 'd32");
    assert!(screen.go_to("y$").press("u").source_line().contains(".y(sums[n])"), "{}", screen.text());
    assert_eq!(screen.values_under(".y(sums[n])"), "c2 1");
    assert!(screen.press("enter").source_line().contains("output logic [7:0] y"));
}

#[test]
fn the_driver_of_a_sum_leads_through_each_pass_of_its_loop_and_into_the_right_lane() {
    let scratch = Scratch::new();
    let mut screen = module(&scratch);
    screen.go_to("total = total").press("right d");
    assert!(screen.values_under("total = total +").starts_with("73 b1 c2"), "{}", screen.text());
    screen.go_to(r"sums\[i").press("d").line("tb.dut.g_lane[1].u_add");
    assert!(screen.source_line().contains("assign y"));
}

#[test]
fn a_constant_leads_on_to_the_condition_that_chose_it() {
    let scratch = Scratch::new();
    let mut screen = module(&scratch);
    let line = screen.go_to("state_q <= LOAD").press("d").source_line();
    assert!(line.contains("state_q <= LOAD;  » ") && line.contains("valid"), "{line}");
    screen.press("d").line("valid is an input");
    assert_eq!(screen.source_line(), line);
}

#[test]
fn the_source_follows_the_selection_in_the_hierarchy() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(lanes(&scratch, ""), WIDE);
    assert!(screen.source_line().contains("module lanes"));
    assert!(screen.enter("f", "dut.state_q").source_line().contains("state_e state_q"));
    assert!(screen.press("1 up").source_line().contains("slot_q;"), "{}", screen.text());
}

/// `held` takes `d` at 15 ns, and its own value at each later edge.
fn holding_register(scratch: &Scratch) -> Screen {
    register_with(scratch, "wire next = en ? d : held;\n  always @(posedge clk) held <= next;")
}

fn register_with(scratch: &Scratch, logic: &str) -> Screen {
    let design = format!(
        "module top(input clk, en, d, output reg held, output reg gated);\n  {logic}\n  \
        always @(posedge clk)\n    if (en)\n      gated <= d;\nendmodule\n"
    );
    let names = ["clk", "en", "d", "held", "gated"].iter().zip('a'..);
    let names: String = names.map(|(name, id)| format!("$var wire 1 {id} {name} $end ")).collect();
    let idle: String = (2..9).map(|cycle| format!("#{cycle}0\n0a\n0b\n#{cycle}5\n1a\n")).collect();
    let changes = format!("#0\n0a\n1b\n0c\nxd\nxe\n#5\n1a\n0d\n0e\n#10\n0a\n1c\n#15\n1a\n1d\n1e\n{idle}");
    let dump =
        format!("$timescale 1ns $end $scope module top $end {names}$upscope $end $enddefinitions $end\n{changes}");
    let mut request = request(&[scratch.write("top.vcd", dump)]);
    request.waves.ranking.design.rtl = vec![scratch.write("top.v", design)];
    let mut screen = Screen::open(request, SMALL);
    screen.enter(":", "85ns").press("2");
    screen
}

#[test]
fn a_loop_marks_only_the_arm_of_the_pass_that_it_shows_and_a_negated_name_is_named() {
    let scratch = Scratch::new();
    let design = "module top(input [1:0] mask, input idle, output reg [3:0] sum);\n  always @* begin\n    sum = 0;\n    \
        if (!idle)\n      for (int i = 0; i < 2; i++)\n        if (mask[i])\n          sum = sum + 1;\n        else\n          \
        sum = sum + 4;\n  end\nendmodule\n";
    let dump = "$timescale 1ns $end $scope module top $end $var wire 2 m mask $end $var wire 1 i idle $end \
        $var reg 4 s sum $end $upscope $end $enddefinitions $end\n#0\nb10 m\n0i\nb101 s\n#9\n";
    let mut request = request(&[scratch.write("top.vcd", dump)]);
    request.waves.ranking.design.rtl = vec![scratch.write("top.sv", design)];
    let mut screen = Screen::open(request, TALL);
    screen.enter(":", "5ns").press("2 z");
    assert_eq!(["sum + 1", "sum + 4"].map(|arm| screen.line(arm).contains('✓')), [true, false], "{}", screen.text());
    assert!(screen.line("if (!idle)").contains("idle=0"), "{}", screen.text());
}

#[test]
fn a_message_that_names_line_zero_opens_at_the_first_line() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(lanes(&scratch, "ERROR: lanes.sv:0: bad"), WIDE);
    assert!(screen.press("4 S").source_line().contains("`include"), "{}", screen.text());
}

#[test]
fn a_register_that_reloads_its_own_value_is_not_followed_cycle_by_cycle() {
    let scratch = Scratch::new();
    let mut screen = holding_register(&scratch);
    assert_eq!(screen.go_to("held <=").press("d").cursor(), "85 ns");
    assert_eq!(screen.press("d d").cursor(), "15 ns");
    screen.line("driver of held at 15 ns");
}

#[test]
fn a_register_that_is_met_again_with_the_same_value_leads_to_where_it_got_that_value() {
    let scratch = Scratch::new();
    let mut screen = register_with(&scratch, "always @(posedge clk) held <= en ? d : held;");
    let mut cursors = vec![screen.go_to("held <=").press("d").cursor()];
    while !screen.text().contains("it only kept its value") && cursors.len() < 5 {
        cursors.push(screen.press("d").cursor());
    }
    assert_eq!(cursors, ["85 ns", "75 ns", "15 ns"], "{}", screen.text());
}

#[test]
fn logic_whose_inputs_never_changed_leaves_the_cursor_where_it_is() {
    let scratch = Scratch::new();
    let logic = "wire tied = 1'b1;\n  wire spare = !tied;\n  always @(posedge clk) held <= en ? d : held;";
    let mut screen = register_with(&scratch, logic);
    assert_eq!(screen.go_to("spare").press("d").cursor(), "85 ns");
    screen.line("has changed since time 0");
    assert_eq!(screen.press("d").cursor(), "85 ns");
    assert!(screen.source_line().contains("wire tied"), "{}", screen.text());
}

#[test]
fn a_register_that_is_not_enabled_leads_to_its_last_assignment_or_to_the_enable() {
    let scratch = Scratch::new();
    let mut screen = holding_register(&scratch);
    assert_eq!(screen.go_to("gated <=").press("d").cursor(), "15 ns");
    assert_eq!(screen.press("esc D").cursor(), "85 ns");
    assert!(screen.source_line().contains("gated <= d;  » en"), "{}", screen.text());
    screen.line("what holds gated");
}

#[test]
fn includes_macros_declarations_and_loads_are_one_key_away() {
    let scratch = Scratch::new();
    let mut screen = module(&scratch);
    assert_eq!(screen.go_to("lanes_parity").press("enter").values_under("assign parity"), "0→1 a3→46");
    assert!(screen.press("right g").source_line().contains("output logic [7:0] total"));
    screen.press("l").line("2 loads of tb.dut.total");
    assert!(screen.press("down enter").line(" Source ·").contains("load of total"));
    let mut screen = module(&scratch);
    assert!(screen.go_to("`FLOP").press("enter").source_line().contains("`define FLOP"));
}

#[test]
fn a_name_or_a_whole_fan_in_goes_to_the_waves_and_the_cursor_to_its_changes() {
    let scratch = Scratch::new();
    let mut screen = module(&scratch);
    assert!(screen.go_to("slot_q;").press(",").cursor().starts_with("35 ns"));
    assert!(screen.press(".").cursor().starts_with("45 ns"));
    screen.press(".").line("has no later change");
    let waves = screen.press("a").go_to(r"words\[bus").press("A 3").text();
    for name in ["slot_q", "lanes.sv:43", "words[2]", "data", "valid", "rst_n"] {
        assert!(waves.contains(name), "{name}\n{waves}");
    }
}

#[test]
fn a_message_leads_to_the_signal_that_it_names_or_prints_or_else_to_the_outputs() {
    for (ns, text, line) in [
        (50, "total mismatch: expected 0x47, got 0x46", "total = total"),
        (50, "tb.dut.g_lane[2].word is wrong", "assign word"),
        (50, "the read returned 'ha3", "assign picked"),
        (50, "see lanes.sv:49", "state_q <= DONE"),
        (50, "something went wrong", "output logic [7:0] total"),
    ] {
        let scratch = Scratch::new();
        let mut screen = Screen::open(lanes(&scratch, &error(ns, text)), SMALL);
        assert!(screen.press("S").source_line().contains(line), "{text}\n{}", screen.text());
        assert!(screen.cursor().starts_with("50 ns"));
    }
}

#[test]
fn a_value_that_a_monitor_sampled_before_the_edge_is_the_one_that_is_traced() {
    let scratch = Scratch::new();
    let mut screen = Screen::open(lanes(&scratch, &error(45, "picked: expected 0x00, got 0xa2")), SMALL);
    assert!(screen.press("S").cursor().starts_with("35 ns"), "{}", screen.text());
    scratch.write("sb.sv", "class sb;\n  `uvm_error(\"CHECK\", text)\n");
    assert!(screen.press("T").source_line().contains("`uvm_error"));
    screen.line("sb.sv · no values");
}

#[test]
fn a_traceback_opens_at_its_innermost_frame_with_no_waveform() {
    let scratch = Scratch::new();
    scratch.write("test_a.py", "async def test(dut):\n    await check(dut)\n");
    scratch.write("model.py", "\u{feff}def check(dut):\r\n\t# \x1b[2J\r\n\tassert dut.q == 1\r\n");
    let indent = " ".repeat(56);
    let frames = [("test_a.py", 2), ("model.py", 3)]
        .map(|(file, line)| format!("{indent}  File \"{file}\", line {line}, in f\n"));
    let head = "    40.00ns WARNING  cocotb.regression                  test failed";
    scratch.write_aged(
        "run.log",
        format!("{head}\n{indent}Traceback (most recent call last):\n{}{indent}AssertionError\n", frames.concat()),
    );
    let mut screen = Screen::open(request(&[scratch.path().join("run.log")]), SMALL);
    assert!(screen.press("home S").source_line().ends_with("    assert dut.q == 1"), "{}", screen.text());
    assert!(!screen.text().contains('\x1b'));
    assert!(screen.press("T down enter").source_line().contains("await check"));
}

#[test]
fn a_lone_waveform_opens_in_the_tree_and_asks_for_the_rtl_when_it_is_needed() {
    let scratch = Scratch::new();
    let mut request = lanes(&scratch, "");
    request.waves.ranking.design = DesignOptions::default();
    let mut screen = Screen::open(request, SMALL);
    screen.enter(":", "45ns").enter("f", "picked");
    assert_snapshot!("source_without_rtl", picture(&screen));
    screen.enter("d", scratch.path().join("lanes.sv").to_str().unwrap());
    assert!(screen.source_line().contains("assign picked"), "{}", screen.text());
    screen.press("esc").line("one waveform");
    assert!(screen.cursor().starts_with("45 ns"));
    screen.press("s r").line(" Replay ");
}

#[test]
fn an_ascii_terminal_and_the_smallest_one_show_the_same_path() {
    let scratch = Scratch::new();
    let ascii = Preferences { charset: Charset::Ascii, ..preferences("vim", None) };
    let mut screen = Screen::with(lanes(&scratch, &error(50, "picked is wrong")), ascii, SMALL);
    assert!(screen.press("S d").line("Trace").contains("picked < words[2]") && screen.text().is_ascii());
    for size in [Size::new(40, 10), Size::new(110, 10), Size::new(1, 1), WIDE] {
        screen.app.resize(size);
        screen.press("1 j 2 j l h G g g 3 4 2");
    }
    screen.line("picked < words[2]");
    screen.go_to("total = total").press("d").line("picked < words[2]; total");
}

#[test]
fn a_line_shows_its_last_commit_and_the_checkout_cannot_make_git_run_a_program() {
    let scratch = Scratch::new();
    let request = lanes(&scratch, "");
    let script = "git init -q && git add . && git -c user.name=Ada -c user.email=a@b commit -qm 'Add the lanes' \
        && echo '* filter=own diff=own' > .gitattributes && sed -i '1a // new' lanes.sv \
        && for key in core.fsmonitor core.pager filter.own.clean filter.own.process diff.own.textconv; \
        do git config $key \"touch $PWD/ran; cat\"; done";
    assert!(scratch.command("sh").args(["-c", script]).status().unwrap().success());
    let mut screen = Screen::open(request, WIDE);
    screen.press("2").go_to("assign picked").line("Ada: Add the lanes");
    screen.go_to("// new").line("this line is not committed");
    assert!(!scratch.path().join("ran").exists());
}
