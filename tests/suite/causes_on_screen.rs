//! From a symptom to its cause on the screen: the drill-down, suspects and their propagation paths, and transactions.

use dvlens::compare::{Edge, Policy};
use insta::assert_snapshot;
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, nightly, request};
use crate::support::Scratch;

const LEAK: [&str; 2] = ["samples/nights/yesterday/job_parity/207", "samples/nights/tonight/job_parity/207"];

fn hang(size: Size) -> Screen {
    let mut screen = Screen::open(nightly(), size);
    screen.enter("/", "Hang").press("esc");
    screen
}

#[test]
fn one_key_walks_from_the_hang_to_the_line_that_explains_it_and_one_walks_back() {
    let mut screen = hang(WIDE);
    let mut frames = Vec::new();
    for step in 1..=5 {
        frames.push((screen.cursor(), screen.line("━ ").split(" ·").next().unwrap().to_owned()));
        screen.press("space").line(&format!("{step}/5"));
        if step == 4 {
            assert!(screen.selected("Log").contains("credits=0"), "{}", screen.text());
            assert_snapshot!("drill_down_lines", screen.text());
        }
    }
    for (cursor, pane) in frames.into_iter().rev() {
        assert_eq!(screen.press("esc").cursor(), cursor);
        assert!(screen.line("━ ").starts_with(&pane));
    }
}

#[test]
fn a_curve_opens_into_a_chart_with_the_passing_runs_behind_it() {
    assert_snapshot!("chart", hang(SMALL).press("2 enter").text());
}

#[test]
fn a_propagation_path_moves_the_cursor_towards_the_failure_and_back() {
    let mut screen = Screen::open(nightly(), WIDE);
    let list = screen.press("3").selected("Divergence");
    let start = screen.press("c").cursor();
    screen.line("step 1 of");
    assert_snapshot!("propagation_path", screen.press("c").text());
    assert_ne!(screen.press("c c c c c c c c c c c c c c c c").cursor(), start);
    screen.line("the path ends here");
    assert_eq!(screen.press("C C C C C C C C C C C C C C C C C").cursor(), start);
    assert_eq!(screen.press("esc").selected("Divergence"), list);
}

#[test]
fn a_dismissed_signal_is_saved_and_ranked_last() {
    let scratch = Scratch::new();
    let mut request = nightly();
    request.waves.ranking.ignore_file = Some(scratch.path().join("noise"));
    let mut screen = Screen::open(request, WIDE);
    let first = screen.press("3 y").copied();
    assert_ne!(screen.press("X y").copied(), first);
    assert!(std::fs::read_to_string(scratch.path().join("noise")).unwrap().contains(&first));
    assert_eq!(screen.press("end y").copied(), first);
    assert!(screen.selected("Divergence").contains("dismissed"));
}

#[test]
fn two_run_folders_show_their_logs_and_handshakes_side_by_side() {
    let mut screen = Screen::open(request(&LEAK), Size::new(160, 30));
    assert_snapshot!("transactions_of_logs", screen.press("3 t").text());
    assert_snapshot!("transactions_of_handshakes", screen.press("t").text());
    screen.press("t").line("suspect");
}

/// Each run transfers a word at every clock edge. They differ at the rising edges at 30 and 70 ns, and at no falling edge.
#[test]
fn the_handshake_view_honours_the_edge_and_the_window() {
    let scratch = Scratch::new();
    let dump = |wrong: &[u32]| {
        let signals = [("1 !", "clk"), ("1 v", "in_valid"), ("1 r", "in_ready"), ("8 d", "in_data")];
        let declared = signals.map(|(code, name)| format!("$var wire {code} {name} $end")).join(" ");
        let cycle = |at: u32| {
            let data = at + u32::from(wrong.contains(&at));
            format!("#{}\nb{data:b} d\n#{at}\n1!\n#{}\nb{at:b} d\n#{}\n0!\n", at - 2, at + 2, at + 5)
        };
        let cycles: String = (10..100).step_by(10).map(cycle).collect();
        format!(
            "$timescale 1ns $end $scope module t $end {declared} $upscope $end $enddefinitions $end\n#0\n0!\n1v\n1r\nb0 d\n{cycles}"
        )
    };
    let files = [scratch.write("good.vcd", dump(&[])), scratch.write("bad.vcd", dump(&[30, 70]))];
    let at = |time: &str| Some(time.parse().unwrap());
    for (policy, found, option) in [
        (Policy::default(), "2 changed", "--handshakes"),
        (Policy { from: at("50ns"), ..Policy::default() }, "1 changed", "--from=50ns"),
        (Policy { to: at("50ns"), ..Policy::default() }, "1 changed", "--to=50ns"),
        (Policy { edge: Some(Edge::Falling), ..Policy::default() }, "equal in 9 transactions", "--edge=falling"),
    ] {
        let mut request = request(&files);
        request.waves.policy = policy;
        let mut screen = Screen::open(request, WIDE);
        assert!(screen.press("t").line("handshakes, good").contains(found), "{option}:\n{}", screen.text());
        assert!(screen.press("Y").copied().contains(option));
    }
}

#[test]
fn a_signal_is_shown_in_the_chosen_radix() {
    let scratch = Scratch::new();
    let vcd = "$timescale 1ns $end $scope module t $end $var wire 8 ! v $end $upscope $end $enddefinitions $end\n#0\nb11000001 !\n#9\n";
    let mut screen = Screen::open(request(&[scratch.write("a.vcd", vcd)]), WIDE);
    screen.press("esc");
    for shown in ["c1", "1100", "-63", "193"] {
        assert!(screen.selected("Divergence").contains(shown), "{}", screen.text());
        screen.press("#");
    }
}

/// Two runs print the same line, and another register goes wrong in each.
#[test]
fn waveforms_take_two_hangs_with_one_text_apart() {
    let scratch = Scratch::new();
    let head = "$timescale 1ns $end $scope module t $end $var wire 1 ! a $end $var wire 1 \" b $end $upscope $end $enddefinitions $end\n#0\n0!\n0\"\n";
    for (seed, wrong) in [(1, "1!"), (2, "1\"")] {
        let start = format!("+UVM_TESTNAME=smoke +ntb_random_seed={seed}\n");
        scratch.write_aged(&format!("good/{seed}/sim.log"), format!("{start}TEST PASSED\n"));
        scratch.write_aged(&format!("good/{seed}/dump.vcd"), format!("{head}#90\n"));
        let error = "UVM_FATAL @ 90 ns: uvm_test_top [TIMEOUT] watchdog expired\n";
        scratch.write_aged(&format!("bad/{seed}/sim.log"), format!("{start}{error}"));
        scratch.write_aged(&format!("bad/{seed}/dump.vcd"), format!("{head}#40\n{wrong}\n#90\n"));
    }
    let rules = scratch.write("rules.yaml", "version: 1\n");
    let mut request = request(&[scratch.path().join("bad")]);
    request.triage.baseline = Some(scratch.path().join("good"));
    request.triage.rules = dvlens::rules::Rules::load(&rules).unwrap().into();
    let buckets = || {
        let report = scratch.json(&["triage", "bad", "--baseline", "good", "--rules", "rules.yaml"]);
        report["buckets"].as_array().unwrap().len()
    };
    assert_eq!(buckets(), 1);
    let mut screen = Screen::open(request, WIDE);
    screen.press("p").line("t.a in 1, t.b in 1");
    screen.press("enter").line("2 buckets");
    assert_eq!(buckets(), 2);
}
