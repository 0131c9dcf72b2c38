//! Times in clock cycles: typed in any command, printed by a log, and shown on the screen with the markers.

use std::fmt::Write;

use dvlens::base::cycles::{Counter, Cycles, Numbering};
use dvlens::base::time::{Time, Timescale, TypedTime};
use dvlens::log::cycle_in;
use dvlens::session::Places;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::driver::{SMALL, Screen, WIDE, preferences, request};
use crate::support::{Scratch, seeded};

/// The clock rises every 10 ns from 5 ns on, but rests for 100 ns after its 20th edge.
fn edge(nth: u64) -> u64 {
    10 * nth - 5 + if nth > 20 { 100 } else { 0 }
}

/// A run of 40 edges, whose reset ends after the third. `counter` is 100 ahead of the edges. `data` is the number of
/// the last edge, plus 128 from `wrong_from` ns on.
fn dump(counter: &str, wrong_from: u64) -> String {
    let mut text = format!(
        "$timescale 1ns $end $scope module tb $end $var reg 1 c clk $end $var reg 1 r rst_n $end
         $var reg 32 n {counter} $end $scope module dut $end $var reg 8 d data $end $upscope $end $upscope $end
         $enddefinitions $end\n#0\n0c\n0r\nb1100100 n\nb0 d\n"
    );
    for nth in 1..=40 {
        let data = |time| nth + if time >= wrong_from { 128 } else { 0 };
        let (rise, fall) = (edge(nth), edge(nth) + 5);
        writeln!(text, "#{rise}\n1c\nb{:b} n\nb{:b} d", nth + 100, data(rise)).unwrap();
        writeln!(text, "#{fall}\n0c\n{}r\nb{:b} d", u8::from(nth >= 3), data(fall)).unwrap();
    }
    text
}

const LOG: &str = "dbglab: test=random seed=17 +max_cycle=9000
[cyc 5] write 11
cycle 22: write 12
read 13 @ cycle 25
FAIL test=random seed=17 cycle=30: read 9e, expected 1e
";

/// A failing run in `bad/` whose log gives only cycles, and `good.vcd`.
fn runs(counter: &str, wrong_from: u64) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("good.vcd", dump(counter, u64::MAX));
    scratch.write("bad/dump.vcd", dump(counter, wrong_from));
    scratch.write_aged("bad/sim.log", LOG);
    scratch
}

fn at(scratch: &Scratch, options: &[&str]) -> Value {
    scratch.json(&[&["wave", "good.vcd", "tb.dut.data"], options].concat())["at"].take()
}

#[test]
fn a_cycle_is_typed_as_logs_and_dvlens_print_it() {
    for text in ["1240cyc", "1240 CYC", "cycle 1,240", "Cycle=1240", "cyc1240", "1_240 cycles", "cycle #1240"] {
        assert_eq!(text.parse(), Ok(TypedTime::Cycle(1240)), "{text}");
    }
    for text in ["cyc", "1.5cyc", "cycle 4ns", "-3cyc", "99999999999999999999cyc", "3 bicycles"] {
        assert!(text.parse::<TypedTime>().is_err(), "{text}");
    }
}

#[test]
fn only_a_number_that_says_when_is_a_lines_cycle() {
    for line in ["cycle=7949: x", "at cycle 7949.", "@ cycle 7949", "[cyc 7949] x", "CYCLE: 7,949", "cycle_count=7949"]
    {
        assert_eq!(cycle_in(line.as_bytes()), Some(7949), "{line}");
    }
    assert_eq!(cycle_in(b"cyc=1 stb=1 in cycle 12, as in cycle 9"), Some(12));
    let others =
        "after 40 cycles|cycles=40|+cycle=40|max_cycle=40|duty cycle 50|cycle 10 ns|cycle 2.5|cycle=0x40|recycle 3";
    others.split('|').for_each(|line| assert_eq!(cycle_in(line.as_bytes()), None, "{line}"));
}

#[test]
fn a_gated_clock_counts_its_real_edges_from_the_first_or_from_reset() {
    let scratch = runs("seq", 0);
    assert_eq!(["1cyc", "20cyc", "cycle 21"].map(|cycle| at(&scratch, &["--at", cycle])), [5, 195, 305]);
    for reset in ["reset", "tb.rst_n"] {
        assert_eq!(at(&scratch, &["--at", "1cyc", "--cycle", reset]), edge(4));
    }
    let told = scratch.run(&["wave", "good.vcd", "--at", "21cyc"]).stderr;
    assert!(told.contains("cycle 21 starts at 305 ns, counted from the first rising edge of tb.clk"), "{told}");
    let window = scratch.json(&["wave", "good.vcd", "tb.clk", "--from", "20cyc", "--to", "21cyc"]);
    let times: Vec<_> = window["changes"]["tb.clk"].as_array().unwrap().iter().map(|it| it["time"].clone()).collect();
    assert_eq!(times, [195, 200, 305, 310]);
}

#[test]
fn the_testbenchs_counter_numbers_the_cycles_if_it_is_named_or_has_a_telling_name() {
    assert_eq!(at(&runs("seq", 0), &["--at", "121cyc", "--cycle", "tb.seq"]), 305);
    assert_eq!(at(&runs("cycle_cnt", 0), &["--at", "121cyc"]), 305);
    assert_eq!(at(&runs("cycle_cnt", 0), &["--at", "21cyc", "--clock", "tb.clk"]), 305);
    let from_minus_one = Scratch::new();
    from_minus_one.write("good.vcd", dump("cycle", 0).replacen("b1100100 n", &format!("b{:b} n", u32::MAX), 1));
    assert_eq!(at(&from_minus_one, &["--at", "121cyc"]), 305);
}

#[test]
fn a_cycle_that_cannot_be_found_is_refused_with_the_reason() {
    let scratch = runs("seq", 0);
    scratch.write("still.vcd", "$var reg 1 ! a $end $enddefinitions $end\n#0\n0!\n#9\n1!\n");
    for (arguments, reason) in [
        ("wave good.vcd --at 41cyc", "no cycle 41: it has cycles 0 to 40"),
        ("wave good.vcd --at 5cyc --cycle tb.seq", "it has cycles 100 to 140, counted by tb.seq"),
        ("wave good.vcd --at 5cyc --cycle tb.clk", "give it to --clock"),
        ("wave good.vcd --at 5cyc --cycle tb.sek", "tb.seq"),
        ("wave good.vcd --at 5ns --cycle tb.seq", "apply to a time in cycles"),
        ("wave still.vcd --at 5cyc", "no clock found"),
    ] {
        let outcome = scratch.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(outcome.status == 2 && outcome.stderr.contains(reason), "{arguments}: {}", outcome.stderr);
    }
}

#[test]
fn a_clock_with_no_telling_name_is_found_by_its_period() {
    let scratch = Scratch::new();
    scratch.write("good.vcd", dump("seq", 0).replace(" clk ", " phi "));
    assert_eq!(at(&scratch, &["--at", "21cyc"]), 305);
}

#[test]
fn a_comparison_takes_cycles_for_its_window_its_failure_and_its_lengths() {
    let scratch = runs("seq", edge(25));
    let diff = |options: &[&str]| scratch.json(&[&["diff", "good.vcd", "bad/dump.vcd"], options].concat());
    assert_eq!(diff(&["--to", "24cyc"])["equal"], true);
    let report = diff(&["--from", "21cyc", "--to", "25cyc", "--at", "25cyc", "--tolerance", "0cyc"]);
    assert_eq!([&report["policy"]["from"], &report["policy"]["to"], &report["at"]], [305, 354, 345]);
    assert_eq!(report["differences"][0]["first_cycle"], 25);
    assert_eq!(diff(&["--cycle", "reset"])["differences"][0]["first_cycle"], 22);
    assert_eq!(diff(&["--offset", "2cyc"])["policy"]["offset"], 20);
}

#[test]
fn a_fragment_is_cut_in_cycles() {
    let recording = std::path::absolute("samples/nights/tonight/dma_copy/305/dump.vcd.gz").unwrap();
    let plan =
        Scratch::new().json(&["replay", "plan", recording.to_str().unwrap(), "--from", "31cyc", "--to", "32cyc"]);
    assert_eq!(
        plan["chain"].as_array().unwrap().last().unwrap(),
        &json!({"kind": "window", "from": "305 ns", "to": "324 ns"})
    );
}

#[test]
fn a_log_that_gives_only_cycles_is_placed_by_its_waveform_and_says_that_this_is_a_guess() {
    let scratch = runs("seq", edge(25));
    let listed = scratch.run(&["log", "bad/sim.log", "--json"]);
    let records = listed.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let placed: Vec<_> = records.map(|record| json!([record["cycle"], record["ts"]])).collect();
    assert_eq!(json!(placed), json!([[null, null], [5, 45], [22, 315], [25, 345], [30, 395]]));
    assert!(listed.stderr.contains("a guess from cycles, counted from the first rising edge of tb.clk"));
    for window in [["--from", "300ns", "--to", "345ns"], ["--from", "6cyc", "--to", "25cyc"]] {
        let lines = scratch.run(&[&["log", "bad/sim.log"], &window[..]].concat()).stdout;
        assert_eq!(lines, "cycle 22: write 12\nread 13 @ cycle 25\n");
    }
    let from_reset = scratch.run(&["log", "bad", "--from", "420ns", "--cycle", "reset"]);
    assert!(from_reset.stdout.starts_with("FAIL") && from_reset.stderr.contains("from the release of tb.rst_n"));
}

#[test]
fn without_a_waveform_such_a_log_is_still_cut_by_cycle() {
    let scratch = Scratch::new();
    scratch.write("sim.log", LOG);
    assert_eq!(scratch.run(&["log", "sim.log", "--from", "23cyc", "--to", "29cyc"]).stdout, "read 13 @ cycle 25\n");
    assert!(scratch.run(&["log", "sim.log", "--json"]).stdout.contains(r#""ts":null,"cycle":30"#));
    let refused = scratch.run(&["log", "sim.log", "--from", "30ns"]);
    assert!(refused.status == 2 && refused.stderr.contains("there is no waveform"), "{}", refused.stderr);
    let mut screen = Screen::open(request(&[scratch.path().join("sim.log")]), SMALL);
    assert_eq!(screen.position(), "cycle 30");
    assert!(screen.enter(":", "23cyc").selected("Log").contains("cycle 22: write 12"));
}

#[test]
fn a_log_with_times_keeps_them_and_is_cut_by_the_cycles_of_its_waveform() {
    let scratch = runs("seq", 0);
    let error =
        |cycle, ns| format!("# ** Error: wrong in cycle {cycle}\n#    Time: {ns} ns  Iteration: 0  Instance: /tb\n");
    scratch.write("bad/sim.log", error(1, 195) + &error(2, 305) + &error(3, 315));
    let listed = scratch.run(&["log", "bad/sim.log", "--from", "21cyc", "--to", "21cyc"]);
    assert_eq!((listed.stdout, listed.stderr.contains("guess")), (error(2, 305), false));
}

#[test]
fn the_cycles_of_a_burst_are_not_taken_for_times() {
    let scratch = runs("count", 255);
    scratch.write_aged("bad/sim.log", "[400 ns] burst 2\nwrite cycle 2 of burst\nERROR: burst cycle 3 data mismatch\n");
    assert_eq!(scratch.run(&["log", "bad/sim.log", "--from", "300ns"]).stdout.lines().count(), 3);
    let compared = scratch.run(&["diff", "good.vcd", "bad/dump.vcd", "--log", "bad/sim.log"]);
    assert!(compared.stdout.contains("gives no time for its first error"), "{}", compared.stdout);

    scratch.write("alone/sim.log", "config: refresh cycle 64\ndone\n");
    assert_eq!(scratch.run(&["log", "alone/sim.log", "--to", "10ns"]).status, 0);
}

#[test]
fn each_runs_log_is_placed_by_its_own_waveform() {
    let scratch = runs("count", 255);
    scratch.write("slow/dump.vcd", dump("count", 255).replace("1ns", "10ns"));
    scratch.write_aged("slow/sim.log", LOG);
    let both = scratch
        .run(&["log", "bad/sim.log", "slow/sim.log", "--clock", "tb.clk", "--grep", "write 11", "--json"])
        .stdout;
    assert!(both.contains(r#""ts":45,"#) && both.contains(r#""ts":450,"#), "{both}");
}

#[test]
fn the_failure_of_such_a_log_is_where_diff_and_explain_look() {
    let scratch = runs("seq", edge(25));
    let report = scratch.json(&["diff", "good.vcd", "bad/dump.vcd", "--log", "bad/sim.log"]);
    assert_eq!(report["at"], 395);
    assert!(report["notes"].to_string().contains("fails in cycle 30, which starts at 395 ns"), "{}", report["notes"]);
    let explained = scratch.run(&["explain", "--full", "bad/sim.log", "good.vcd", "bad/dump.vcd"]).stdout;
    assert!(
        explained.contains("395 ns") && explained.contains("tb.dut.data") && explained.contains("a guess"),
        "{explained}"
    );

    scratch.write_aged("bad/sim.log", LOG.replace("=30", "=130"));
    let counted = scratch.json(&["diff", "good.vcd", "bad/dump.vcd", "--log", "bad/sim.log", "--cycle", "tb.seq"]);
    assert!(counted["at"] == 395 && !counted["notes"].to_string().contains("guess"), "{counted}");
    let unplaced = scratch.json(&["diff", "good.vcd", "bad/dump.vcd", "--log", "bad/sim.log"]);
    assert!(unplaced["at"].is_null() && unplaced["notes"].to_string().contains("no cycle 130"), "{unplaced}");
}

#[test]
fn a_difference_that_starts_late_in_the_failing_cycle_is_still_the_suspect() {
    let report = runs("seq", edge(30) + 5).json(&["diff", "good.vcd", "bad/dump.vcd", "--log", "bad/sim.log"]);
    assert_eq!((&report["at"], &report["suspects"][0]["signal"]), (&json!(400), &json!("tb.dut.data")));
}

#[test]
fn a_guess_that_puts_the_failure_before_every_difference_gives_way() {
    let report = runs("seq", edge(33)).json(&["diff", "good.vcd", "bad/dump.vcd", "--log", "bad/sim.log"]);
    assert_eq!((&report["at"], &report["suspects"][0]["signal"]), (&json!(500), &json!("tb.dut.data")));
    assert!(report["notes"].to_string().contains("Nothing differs that early"), "{}", report["notes"]);
}

#[test]
fn an_integer_of_the_testbench_that_counts_edges_from_reset_is_taken_for_its_counter() {
    let scratch = runs("n", 0);
    let recount = |line: &str| match line.strip_suffix(" n").map(|bits| u64::from_str_radix(&bits[1..], 2).unwrap()) {
        Some(value) => format!("b{:b} n\n", value.saturating_sub(103)),
        None => format!("{line}\n"),
    };
    scratch.write("bad/dump.vcd", dump("n", 0).lines().map(recount).collect::<String>());
    let listed = scratch.run(&["log", "bad/sim.log", "--json"]);
    assert!(listed.stdout.contains(r#""ts":425,"cycle":30"#), "{}", listed.stdout);
    assert!(listed.stderr.contains("a guess from cycles, counted by tb.n"), "{}", listed.stderr);
}

#[test]
fn two_such_logs_are_compared_within_a_window_of_cycles() {
    let scratch = Scratch::new();
    scratch.write("good.log", "cycle 1: a\ncycle 2: b\ncycle 3: c\n");
    scratch.write("bad.log", "cycle 1: a\ncycle 2: b\ncycle 3: d\n");
    let status = |bound, cycle| scratch.run(&["diff", "good.log", "bad.log", bound, cycle]).status;
    assert_eq!([status("--to", "2cyc"), status("--from", "3cyc")], [0, 1]);
}

fn screen_of(scratch: &Scratch) -> Screen {
    let paths = ["good.vcd", "bad/dump.vcd", "bad/sim.log"].map(|name| scratch.path().join(name));
    let mut screen = Screen::unloaded(request(&paths), preferences("default", None), WIDE);
    screen.app.remember(Places::open(&scratch.path().join("state")).unwrap());
    screen.finish_jobs();
    screen
}

#[test]
fn the_screen_opens_such_a_log_at_its_cycle_and_moves_by_cycles() {
    let scratch = runs("seq", edge(25));
    let mut screen = screen_of(&scratch);
    assert_eq!(screen.position(), "395 ns · cycle 30");
    screen.line("times are a guess from cycles");
    for (typed, cursor) in [
        ("cycle 19", "185 ns · cycle 19"),
        ("+2cyc", "305 ns · cycle 21"),
        ("-30ns", "275 ns · cycle 20"),
        ("-1cyc", "195 ns · cycle 20"),
        ("+99cyc", "495 ns · cycle 40"),
    ] {
        assert_eq!(screen.enter(":", typed).position(), cursor, "{typed}");
    }
    screen.press(")").line("the clock has no later edge");
    assert_eq!(screen.press("( (").position(), "475 ns · cycle 38");
    screen.enter(":", "77cyc").line("it has cycles 0 to 40");
    let ruler = screen.press("esc %").line("good   bad");
    assert!(ruler.contains("│10 cyc") && !ruler.contains(" ns"), "{ruler}");
    screen.line("30 cyc");
    assert_eq!(screen.enter(":", "20cyc").press("right").position(), "305 ns · cycle 21");
    screen.enter(":", "22cyc..25cyc").line("315 ns → 354 ns");
}

#[test]
fn markers_are_named_measured_from_visited_and_removed() {
    let scratch = runs("seq", edge(25));
    let mut screen = screen_of(&scratch);
    screen.press("3 '").line("there is no marker; m sets one");
    screen.enter(":", "10cyc").press("m enter").enter(":", "19cyc").enter("m", "req");
    assert_eq!(screen.position(), "185 ns · cycle 19 · Δ 90 ns (9 cyc) after A");
    assert_eq!(screen.enter(":", "21cyc").position(), "305 ns · cycle 21 · Δ 120 ns (2 cyc) after req");
    let ruler = screen.line("good   bad");
    assert!(ruler.contains("┊A") && ruler.contains("┊req"), "{ruler}");
    assert_eq!(screen.press("'").position(), "95 ns · cycle 10 · Δ 90 ns (9 cyc) before req");
    screen.press("`").line("185 ns · cycle 19 · 90 ns (9 cyc) later");
    assert!(screen.press("down enter").position().starts_with("185 ns"));
    screen.enter(":", "@a..@REQ").line("95 ns → 185 ns");
    assert!(!screen.press("V ctrl-k").line("good   bad").contains("┊A"));
    screen.press("' m backspace enter '").line("there is no marker");
}

#[test]
fn markers_are_on_every_screen_and_come_back_with_the_run() {
    let scratch = runs("seq", edge(25));
    let mut screen = screen_of(&scratch);
    screen.enter(":", "10cyc").enter("m", "below").enter(":", "30cyc").press("r");
    screen.line("┊below");
    screen.enter("b", "above").keep();
    let ruler = screen_of(&scratch).enter(":", "1cyc").line("good   bad");
    assert!(ruler.contains("┊below") && ruler.contains("above"), "{ruler}");
}

proptest! {
    #![proptest_config(seeded(200))]

    /// The edges are stored in even stretches, and must answer as the plain list does.
    #[test]
    fn any_clock_and_counter_answer_as_their_lists_do(
        steps in prop::collection::vec((prop_oneof![Just(4u64), 1..9u64], prop::option::weighted(0.2, prop::option::of(0..30u64))), 1..40),
    ) {
        let (mut tick, mut value) = (0, Some(0));
        let changes: Vec<(u64, Option<u64>)> = steps.iter().map(|&(gap, jump)| {
            (tick, value) = (tick + gap, jump.unwrap_or(value.map(|value| value + 1)));
            (tick, value)
        }).collect();
        let cycles = |numbering| {
            let clock = ("clk".to_owned(), changes.iter().map(|change| change.0).collect());
            Cycles::new(Some(Timescale::NANOSECOND), tick + 2, Some(clock), numbering)
        };
        let (plain, counted) = (cycles(Numbering::FromFirstEdge), cycles(Numbering::Counter(Counter::new("n".into(), changes.clone()))));
        for now in 0..=tick + 2 {
            let passed = changes.iter().take_while(|change| change.0 <= now);
            prop_assert_eq!(plain.number_at(Time::from_ns(now)), Some(passed.clone().count() as u64));
            prop_assert_eq!(counted.number_at(Time::from_ns(now)), passed.last().and_then(|change| change.1));
        }
        for number in 1..80 {
            let start = |change: &(u64, _)| Time::from_ns(change.0);
            prop_assert_eq!(plain.start_of(number), changes.get(number as usize - 1).map(start));
            prop_assert_eq!(counted.start_of(number), changes.iter().rfind(|change| change.1 == Some(number)).map(start));
        }
    }

    #[test]
    fn no_line_or_typed_time_upsets_the_readers(text in "(cyc|cycle|CYCLE|[ =:#,.@+é]|[0-9]{1,22}|ns){0,8}") {
        if let Some(number) = cycle_in(text.as_bytes()) {
            prop_assert!(text.replace(',', "").contains(&number.to_string()));
        }
        if let Ok(typed @ TypedTime::Cycle(_)) = text.parse::<TypedTime>() {
            prop_assert_eq!(typed.argument().parse(), Ok(typed));
        }
    }
}
