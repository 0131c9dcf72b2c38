//! The Replay screen, driven by its keys.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, MouseButton, MouseEventKind};
use dvlens::replay::{Link, Plan, PortRole, Timing};
use dvlens::rtl::DesignOptions;
use dvlens::session::planning::{Inferred, MOST_SIGNALS, parse_link, tick};
use dvlens::tui::{Effect, Key, Opening};
use proptest::prelude::*;
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, nightly};
use crate::support::{Scratch, seeded};

const RECORDING: &str = "samples/nights/tonight/dma_copy/305/dump.vcd.gz";

fn opened(path: impl AsRef<Path>, out: Option<PathBuf>, size: Size) -> Screen {
    Screen::replay(Opening { path: path.as_ref().to_owned(), design: DesignOptions::default(), out }, size)
}

/// The RAM of the sample, with an input that was not recorded and one of the wrong width.
fn faulty_plan(scratch: &Scratch) -> PathBuf {
    let port = |name: &str, direction: &str, width: u32, more: &str| {
        let drive = direction == "input";
        format!(
            "[[port]]\nname = '{name}'\ndirection = '{direction}'\nwidth = {width}\nmatched = 'rtl'\ndrive = {drive}\n{more}\n"
        )
    };
    let ports = [
        port(
            "clk",
            "input",
            1,
            "recorded = 'tb.dut.clk'\nrole = 'clock'\nevidence = 'period 10 ns'\ntarget = 'tb.clk'",
        ),
        port("rst_n", "input", 1, "recorded = 'tb.dut.rst_n'\nrole = 'reset-low'"),
        port("scan", "input", 1, ""),
        port("host_addr", "input", 11, "recorded = 'tb.dut.addr'"),
        port("host_rdata", "output", 32, "recorded = 'tb.dut.host_rdata'"),
    ];
    let recording = std::path::absolute(RECORDING).unwrap();
    let heading =
        format!("version = 1\nrecording = '{}'\n[design]\nmodule = 'soc'\ndut = 'tb.dut'\n", recording.display());
    scratch.write("plan.toml", heading + &ports.concat())
}

fn without_header(screen: &Screen) -> String {
    screen.text().split_once('\n').unwrap().1.to_owned()
}

/// Saves to where the screen was told to.
fn saved(screen: &mut Screen, path: &Path) -> Plan {
    screen.press("s");
    Plan::load(path).unwrap()
}

fn driven(plan: &Plan) -> Vec<&str> {
    plan.driven().map(|(_, port)| port.name.as_str()).collect()
}

fn links(typed: &[&str]) -> Vec<Link> {
    typed.iter().map(|link| parse_link(link, Err("no clock".to_owned())).unwrap()).collect()
}

#[test]
fn a_waveform_alone_opens_on_the_picker_with_the_guessed_inputs_ticked() {
    insta::assert_snapshot!("guessed_small", opened(RECORDING, None, SMALL).text());
}

#[test]
fn a_chain_is_marked_typed_reordered_and_drawn() {
    let scratch = Scratch::new();
    let out = scratch.path().join("out.toml");
    let mut screen = opened(RECORDING, Some(out.clone()), SMALL);
    screen.enter("/", "dut.host_?????").press("A 4").enter(":", "1us").press("v").enter(":", "2us").press("v");
    screen.enter("a", "idle 30").enter("a", "Random 50, seed 7").press("K").enter(":", "6us..7us");
    let chain = ["reset", "1us..2us", "random 50 seed 7", "6us..7us", "idle 30"];
    assert_eq!(saved(&mut screen, &out).chain, links(&chain));
    insta::assert_snapshot!("chain_small", screen.press("ctrl-l").text());
    screen.app.resize(WIDE);
    screen.finish_jobs();
    insta::assert_snapshot!("chain_wide", screen.text());

    screen.enter("enter", "6us..6500ns").press("up x");
    assert_eq!(saved(&mut screen, &out).chain, links(&["reset", "1us..2us", "6us..6500ns", "idle 30"]));
    assert_eq!(saved(screen.press("u u"), &out).chain, links(&chain));
    assert!(screen.enter("a", "idle").text().contains("type 4us..5us"));
    assert!(screen.press("esc").enter("a", "9us..10us").line(" plays  ").contains("there is no window from 9,000 ns"));
}

#[test]
fn a_drag_with_the_right_button_adds_a_window() {
    let mut screen = opened(RECORDING, None, SMALL);
    let row = screen.press("4").text().lines().position(|line| line.contains("whole recording")).unwrap() as u16;
    screen.mouse(MouseEventKind::Down(MouseButton::Right), 44, row);
    screen.mouse(MouseEventKind::Drag(MouseButton::Right), 56, row).mouse(
        MouseEventKind::Up(MouseButton::Right),
        56,
        row,
    );
    assert!(screen.selected("Chain").contains("2 2,000 ns to 4,000 ns"), "{}", screen.text());
}

#[test]
fn signals_are_ticked_by_name_glob_and_scope_and_export_needs_no_rtl() {
    let scratch = Scratch::new();
    let (out, bench) = (scratch.path().join("out.toml"), scratch.path().join("bench.sv"));
    let mut screen = opened(RECORDING, Some(out.clone()), SMALL);
    screen.press("/").send(Event::Paste("dut.rplyrdy".into())).press("tab enter");
    screen.enter("/", "DUT.job_????").press("A");
    assert_eq!(driven(&saved(&mut screen, &out)), ["clk", "rst_n", "reply_ready", "job_data"]);
    assert!(screen.press("A").text().contains("[ ] tb.dut.job_data"));

    screen.enter("/", "u_ram.stored").press("enter enter");
    assert!(screen.selected("Signals").contains("u_ram"));
    assert!(screen.press("space").text().contains("ticked 7 signals"));
    let plan = saved(&mut screen, &out);
    assert_eq!(plan.ports[0].recorded.as_deref(), Some("tb.dut.u_ram.clk"));

    screen.enter("e", bench.to_str().unwrap());
    assert!(std::fs::read_to_string(bench).unwrap().contains(".stored("));
}

#[test]
fn the_best_match_comes_first_among_more_than_are_scored_closely() {
    let lane = |at| format!("$scope module u_Ready_{at} $end $var wire 1 ! data_{at} $end $upscope $end\n");
    let deep = "$scope module u_far_away_and_late $end $var wire 1 ! READY $end $upscope $end";
    let lanes: String = (0..9000).map(lane).collect();
    let scratch = Scratch::new();
    let text = format!("$scope module tb $end {lanes} {deep} $upscope $end $enddefinitions $end\n#0\n0!\n#10\n");
    let mut screen = opened(scratch.write("wide.vcd", text), None, SMALL);
    assert!(screen.press("1 / r e a d y").selected("Signals").contains("late.READY"));
    assert!(screen.line("Signals ·").contains("9,001 of 9,001"));
    assert!(screen.press("space f a r").line("Signals ·").contains(" 1 of 9,001"));
    assert!(screen.press("backspace backspace backspace").line("Signals ·").contains("9,001 of 9,001"));
    assert!(screen.press("esc").line("Signals ·").contains("in tb"));
}

#[test]
fn another_instance_is_inferred_anew_and_keeps_the_chain() {
    let scratch = Scratch::new();
    let out = scratch.path().join("out.toml");
    let mut screen = opened(RECORDING, Some(out.clone()), SMALL);
    screen.enter("a", "idle 5").press("1").enter("/", "u_dma.clk").press("d");
    let plan = saved(&mut screen, &out);
    assert_eq!((plan.design.dut.as_deref(), plan.chain.len()), (Some("tb.dut.u_dma"), 2));
    assert!(plan.ports.iter().all(|port| port.recorded.as_ref().unwrap().starts_with("tb.dut.u_dma.")));
    assert_eq!(saved(screen.press("u"), &out).design.dut.as_deref(), Some("tb.dut"));
}

#[test]
fn roles_are_confirmed_changed_and_suggested_for_an_input_ticked_by_hand() {
    let scratch = Scratch::new();
    let out = scratch.path().join("out.toml");
    let mut screen = opened(RECORDING, Some(out.clone()), SMALL);
    screen.press("space up space 2");
    assert!(screen.line("period 10 ns").contains("clock?"), "{}", screen.text());
    screen.press("home space").enter("enter", "reset-high").enter("t", "before");
    insta::assert_snapshot!("roles_small", screen.text());
    let plan = saved(&mut screen, &out);
    let [clock, reset] = ["clk", "rst_n"].map(|name| plan.ports.iter().find(|port| port.name == name).unwrap());
    assert!(clock.role == PortRole::Clock && clock.evidence.as_ref().unwrap().starts_with("confirmed: period 10 ns"));
    assert_eq!((reset.role, reset.timing), (PortRole::ResetHigh, Some(Timing::Before)));
}

#[test]
fn faults_are_flagged_and_put_right_in_the_mapping() {
    let scratch = Scratch::new();
    let path = faulty_plan(&scratch);
    let mut screen = opened(&path, None, SMALL);
    insta::assert_snapshot!("faults_small", without_header(&screen));
    assert!(screen.press("s").text().contains("but port scan"));
    assert_eq!(screen.app.saved_whole_plan(), Some(false));

    assert!(screen.enter("=", "2").text().contains("not a number of 1 bit"));
    screen.press("backspace 0 enter f enter enter").enter("t", "tb.bus.addr");
    let plan = saved(&mut screen, &path);
    assert_eq!(screen.app.saved_whole_plan(), Some(true));
    assert_eq!(plan.ports[2].hold.as_deref(), Some("0"));
    let (recorded, target) = (plan.ports[3].recorded.as_deref(), plan.ports[3].target.as_deref());
    assert_eq!((recorded, target), (Some("tb.dut.host_addr"), Some("tb.bus.addr")));
    assert!(screen.press("down space").text().contains("host_rdata is an output"));
    assert!(screen.press("1").enter("/", "u_dma.pad_q").press("space").text().contains("not an input of soc"));
}

#[test]
fn quitting_asks_about_unsaved_edits_and_no_other_file_is_replaced_unasked() {
    let scratch = Scratch::new();
    let other = scratch.write("other.toml", "recording = 'mine'");
    let mut screen = opened(RECORDING, None, SMALL);
    assert!(screen.enter("a", "idle 5").press("q").text().contains("The plan is not saved"));
    assert!(screen.press("esc").effects.is_empty());
    screen.press("q enter").send(Event::Paste(other.display().to_string())).press("enter");
    assert_eq!((std::fs::read_to_string(&other).unwrap().as_str(), screen.effects.len()), ("recording = 'mine'", 0));
    assert_eq!(screen.press("enter").effects, [Effect::Quit]);
    assert_eq!(Plan::load(&other).unwrap().chain.len(), 2);

    let recording = scratch.write("copy.vcd.gz", std::fs::read(RECORDING).unwrap());
    let mut screen = opened(&recording, Some(recording.clone()), SMALL);
    assert!(screen.press("q enter").text().contains("would overwrite") && screen.effects.is_empty());
    assert_eq!(screen.enter("q", "discard").effects, [Effect::Quit]);
    assert_eq!(screen.app.saved_whole_plan(), None);
}

#[test]
fn the_marked_window_becomes_the_fragment_and_going_back_loses_nothing() {
    let mut screen = Screen::open(nightly(), SMALL);
    let main = screen.enter(":", "20us..21us").press("3 down").text();
    assert!(screen.press("r").selected("Chain").contains("2 20,000 ns to 21,000 ns"));
    assert_eq!(screen.press("esc").text(), main);
    assert!(screen.enter(":", "22us..23us").press("r").selected("Chain").contains("2 22,000 ns to 23,000 ns"));
    assert_eq!(screen.press("q").effects, [Effect::Quit]);

    screen.effects.clear();
    screen.enter("a", "idle 9").press("esc 1 down down r");
    assert!(!screen.text().contains("idle") && screen.line("Replay").contains("dump.vcd.gz"));
    let asked = screen.press("esc q").text();
    assert!(asked.contains("3 9 idle cycles") && asked.contains("not saved") && screen.effects.is_empty(), "{asked}");
}

#[test]
fn the_copied_command_gives_the_same_plan() {
    let scratch = Scratch::new();
    let (recording, out) = (std::path::absolute(RECORDING).unwrap(), scratch.path().join("out.toml"));
    let mut screen = opened(recording, Some(out.clone()), SMALL);
    screen.enter("a", "1us..2us").press("2 down").enter("t", "last");
    let command = screen.press("y").copied().replace("replay export", "replay plan --out again.toml");
    assert!(scratch.command("sh").args(["-c", &command]).output().unwrap().status.success(), "{command}");
    assert!(screen.enter("a", "idle 3").press("y").text().contains("save it first"));
    assert_eq!(saved(screen.press("u"), &out), Plan::load(&scratch.path().join("again.toml")).unwrap());
    assert_eq!(screen.press("y").copied(), format!("dvlens replay export {}", out.display()));
}

#[test]
fn the_design_is_typed_as_for_a_command_or_a_simulator() {
    let typed = "samples/rtl/soc_r*.sv 'my files.f' +define+A+B=1 -DC -I inc --module=soc --param W=8 --dut tb.dut";
    let design = DesignOptions::from_line(typed).unwrap();
    assert_eq!(
        design.rtl,
        ["ram", "regs", "responder"].map(|name| PathBuf::from(format!("samples/rtl/soc_{name}.sv")))
    );
    assert_eq!((&design.defines.join(" ")[..], &design.file_lists[..]), ("A B=1 C", &["my files.f".into()][..]));
    assert_eq!(DesignOptions::from_line(&design.line()), Ok(design));
    for (typed, problem) in [("no/*.sv", "no file is named"), ("-D", "needs a value"), ("--fast", "is none of")] {
        assert!(DesignOptions::from_line(typed).unwrap_err().contains(problem));
    }
    let mut screen = opened(RECORDING, None, SMALL);
    assert!(screen.enter("r", "nowhere.sv").selected("Outcome").contains("no file is named nowhere.sv"));
}

#[test]
fn with_no_terminal_it_says_so() {
    let outcome = Scratch::new().run(&["replay", "edit", "any.vcd"]);
    assert!(outcome.status == 2 && outcome.stderr.contains("needs a terminal"));
}

fn with_rtl(scratch: &Scratch, define: &str) -> Screen {
    let mut screen = opened(RECORDING, None, SMALL);
    screen.enter("D", &format!("samples/rtl/*.sv {define}")).enter(":", "name-folder");
    screen.send(Event::Paste(scratch.path().display().to_string())).press("enter");
    screen
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_mismatch_on_icarus_or_verilator_opens_at_its_first_departure() {
    for run in ["r", "R"] {
        let scratch = Scratch::new();
        let mut screen = with_rtl(&scratch, "");
        assert!(screen.press(run).selected("Outcome").contains("non-equivalent: host_rdata first differs at 7,775 ns"));
        assert!(std::fs::read_to_string(scratch.path().join("replay.toml")).unwrap().contains(RECORDING));
        let row = screen.press("enter").selected("Divergence");
        assert!(row.contains("84a6a6d8 ≠ 848ea6d8") && screen.cursor() == "7,775 ns", "{}", screen.text());
        assert!(
            screen
                .press("esc")
                .enter("D", " -D BUG_BYTE_LANE")
                .press("r")
                .selected("Outcome")
                .starts_with("▶equivalent")
        );
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_fragment_on_icarus_is_lined_up_with_its_recording_and_verilator_finds_a_block() {
    let scratch = Scratch::new();
    let mut screen = with_rtl(&scratch, "-D BUG_BYTE_LANE");
    assert!(screen.enter("a", "800ns..2800ns").press("r").selected("Outcome").starts_with("▶fragment-differs: "));
    assert!(screen.press("enter").line("dvlens").contains("good: recording -740 ns · bad: replay"));
    assert!(screen.selected("Divergence").contains("9bb77ca1 ≠ xxxxxxxx"));
    assert!(screen.enter("a", "dut.host_addr").press("n").text().contains("this signal never differs"));

    screen.press("esc 4 x x 1").enter("/", "u_ram.clk").press("d r");
    assert!(screen.line("Replay").contains("soc_ram at tb.dut.u_ram"));
    assert!(screen.selected("Outcome").starts_with("▶equivalent: every output"), "{}", screen.text());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn shrinking_on_icarus_makes_the_chain_of_a_plan_from_verilator() {
    let scratch = Scratch::new();
    let mut screen = with_rtl(&scratch, "-D BUG_BYTE_LANE");
    assert!(screen.press("m enter").selected("Outcome").contains("not reproduced"));
    assert!(screen.enter("m", "-U BUG_BYTE_LANE").selected("Outcome").starts_with("▶confirmed"), "{}", screen.text());
    assert!(screen.press("y").copied().ends_with("--good-undefine BUG_BYTE_LANE"));
    let out = scratch.path().join("out.toml");
    screen.enter("s", out.to_str().unwrap());
    let plan = Plan::load(&out).unwrap();
    assert!(plan.chain.len() > 1 && plan.chain == Plan::load(&scratch.path().join("repro.toml")).unwrap().chain);
    assert!(screen.press("u").text().contains("the whole recording"));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn stopping_a_search_on_icarus_keeps_the_best_so_far_of_a_plan_from_verilator() {
    let scratch = Scratch::new();
    let mut screen = with_rtl(&scratch, "-D BUG_BYTE_LANE");
    let key = |name: &str| Event::Key(name.parse::<Key>().unwrap().into());
    screen.press("m").send(Event::Paste("-U BUG_BYTE_LANE".into())).app.handle(key("enter"));
    let job = screen.app.take_jobs().pop().unwrap();
    let search = std::thread::spawn(|| job.run());
    while !screen.text().contains(" ns; ") {
        assert!(!search.is_finished(), "no best so far was shown");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(screen.selected("Outcome").contains(": best "));
    screen.app.handle(key("ctrl-g"));
    screen.app.finish(search.join().unwrap()).unwrap();
    screen.finish_jobs();
    assert!(
        screen.line("Chain ·").contains("a fragment") && screen.text().contains("was stopped"),
        "{}",
        screen.text()
    );
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Saving, exporting and running are left out, since they would write into the current folder.
    #[test]
    fn no_keys_and_no_size_break_it(
        keys in prop::collection::vec(prop::sample::select(
            "up down end home enter enter enter esc tab 1 2 3 4 5 space space a A x d u v v > . + / t = p f K J i z y ? q c 界"
                .split(' ').collect::<Vec<_>>()), 60),
        (width, height) in (38..130u16, 9..40u16),
    ) {
        let scratch = Scratch::new();
        let mut screen = opened(faulty_plan(&scratch), None, Size::new(width, height));
        for key in keys {
            screen.send(Event::Key(key.parse::<Key>().unwrap().into()));
            prop_assert_eq!(screen.text().split('\n').count(), usize::from(height));
        }
    }
}

#[test]
fn ticking_more_signals_than_the_limit_is_refused() {
    let open_plan =
        Inferred::open(RECORDING.as_ref(), &DesignOptions::default(), &Default::default()).unwrap().open_plan;
    let signals = vec![open_plan.wave().signals().next().unwrap(); MOST_SIGNALS + 1];
    let refusal = tick(&mut Plan::clone(&open_plan.plan), open_plan.wave(), &signals).unwrap_err();
    assert!(refusal.contains("limit of 50,000 signals"), "{refusal}");
}
