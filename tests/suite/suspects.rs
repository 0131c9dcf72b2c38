//! Which difference is named as the cause: aliases, drift, noise and the log, on dumps made here.

use std::fmt::Write;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::driver::{Screen, WIDE, request};
use crate::support::{Scratch, seeded};

/// A kind, a width and a path below `tb`.
type Var<'a> = (&'a str, u32, &'a str);
const X: u64 = u64::MAX;

/// A dump with a 10 ns clock, and the values of `vars` from each of its rising edges on.
fn dump(vars: &[Var], cycles: u64, values: impl Fn(u64) -> Vec<u64>) -> String {
    let mut text = "$timescale 1ns $end $scope module tb $end $var reg 1 c clk $end\n".to_owned();
    for (code, (kind, width, path)) in vars.iter().enumerate() {
        let (leaf, scopes) =
            path.rsplit_once('.').map_or((*path, vec![]), |(all, leaf)| (leaf, all.split('.').collect()));
        let enter: String = scopes.iter().map(|scope| format!("$scope module {scope} $end ")).collect();
        writeln!(text, "{enter}$var {kind} {width} n{code} {leaf} $end {}", "$upscope $end ".repeat(scopes.len()))
            .unwrap();
    }
    text += "$upscope $end $enddefinitions $end\n";
    for cycle in 0..cycles {
        writeln!(text, "#{}\n1c", cycle * 10).unwrap();
        for (code, value) in values(cycle).into_iter().enumerate() {
            writeln!(text, "b{} n{code}", if value == X { "x".to_owned() } else { format!("{value:b}") }).unwrap();
        }
        writeln!(text, "#{}\n0c", cycle * 10 + 5).unwrap();
    }
    text
}

/// Sixteen bits that look random.
fn data(stream: u64, cycle: u64) -> u64 {
    fastrand::Rng::with_seed(stream << 32 | cycle).u64(0x100..0x1_0000)
}

fn pair(good: &str, bad: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("good.vcd", good);
    scratch.write("bad.vcd", bad);
    scratch
}

fn diff(scratch: &Scratch, options: &[&str]) -> Value {
    scratch.json(&[&["diff", "good.vcd", "bad.vcd"], options].concat())
}

fn rows(list: &Value, fields: &[&str]) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>())
        .collect()
}

/// The bad run has four harmless differences, and a sum that goes wrong at cycle 120 and is read back at 180.
fn story() -> Scratch {
    let vars = [
        ("reg", 16, "dut.ticks_q"),
        ("reg", 8, "dut.mode_q"),
        ("wire", 8, "dut.idle"),
        ("wire", 16, "dut.sum"),
        ("reg", 16, "dut.sum_q"),
        ("reg", 16, "dut.rdata_q"),
        ("reg", 1, "error"),
    ];
    let run = |is_bad: bool| {
        dump(&vars, 200, move |cycle| {
            let sum = |cycle| if cycle == 120 { 0xbeef - u64::from(is_bad) * 0x100 } else { data(1, cycle) };
            vec![
                cycle * (1 + u64::from(is_bad)),
                if is_bad && cycle < 3 { X } else { 5 },
                if is_bad || cycle % 4 == 0 { 0 } else { X },
                sum(cycle),
                sum(cycle.saturating_sub(1)),
                if cycle == 180 { sum(120) } else { 0 },
                u64::from(is_bad && cycle > 185),
            ]
        })
    };
    let scratch = pair(&run(false), &run(true));
    scratch.write("bad.log", "UVM_ERROR sb.sv(9) @ 1810: env.sb [DATA] expected=0xbeef actual=0xbdef\n");
    scratch
}

#[test]
fn the_cause_comes_before_earlier_differences_and_none_is_dropped() {
    let report = diff(&story(), &["--log", "bad.log"]);
    let expected = json!([
        ["tb.dut.sum", "open"],
        ["tb.dut.sum_q", "follows"],
        ["tb.dut.rdata_q", "follows"],
        ["tb.dut.mode_q", "healed"],
        ["tb.dut.ticks_q", "noise"],
        ["tb.dut.idle", "noise"],
        ["tb.error", "later"],
    ]);
    assert_eq!(rows(&report["suspects"], &["signal", "standing"]), expected);
    let chain = json!([["tb.dut.sum", 1200], ["tb.dut.sum_q", 1210], ["tb.dut.rdata_q", 1800]]);
    assert_eq!(rows(&report["suspects"][0]["chain"], &["signal", "time"]), chain);
    assert_eq!([&report["failure_time"], &report["ranked_by"]], [&json!(1810), &json!("intervals")]);
}

#[test]
fn the_text_report_leads_with_the_suspects_and_the_chain() {
    let stdout = story().run(&["diff", "good.vcd", "bad.vcd", "--log", "bad.log"]).stdout;
    let (lead, _) = stdout.split_once("\nDifferences").unwrap();
    insta::assert_snapshot!(lead);
}

#[test]
fn a_log_without_a_usable_time_says_so() {
    let scratch = story();
    assert_eq!(diff(&scratch, &["--log", "bad.log", "--time-unit", "100ps"])["failure_time"], 181);
    assert_eq!(diff(&scratch, &["--log", "bad.log", "--at", "1.5us"])["failure_time"], 1500);
    scratch.write("plain.log", "TEST FAILED\n");
    let report = diff(&scratch, &["--log", "plain.log"]);
    assert!(report["failure_time"].is_null() && report["notes"].to_string().contains("gives no time"), "{report}");
}

#[test]
fn nets_that_part_together_are_a_tie() {
    let vars = [("wire", 16, "a"), ("wire", 16, "b"), ("reg", 16, "c")];
    let run = |flip: u64| {
        dump(&vars, 60, |at| {
            (0..).zip([40, 40, 41]).map(|(net, hit)| data(net, at) ^ (flip * u64::from(at == hit))).collect()
        })
    };
    let scratch = pair(&run(0), &run(1));
    let report = diff(&scratch, &["--at", "420"]);
    assert_eq!(rows(&report["suspects"], &["rank"]), json!([[1], [1], [3]]));
    assert!(scratch.run(&["diff", "good.vcd", "bad.vcd"]).stdout.contains("  =1  tb.a "));
}

#[test]
fn an_ignore_file_demotes_however_it_is_written() {
    let scratch = story();
    let spellings = [
        "tb.dut.sum",
        "\u{feff}# Known noise\r\n\r\n  tb.dut.sum  // the adder\r\n",
        "/tb/dut/sum",
        "\"tb.dut.sum[15:0]\",other;more",
        "TB.DUT.SUM\r",
        "sum",
        "*.d?t.*um",
    ];
    for spelling in spellings {
        scratch.write("noise.txt", spelling);
        let suspects = diff(&scratch, &["--log", "bad.log", "--ignore-file", "noise.txt"])["suspects"].take();
        let standings = rows(&suspects, &["signal", "standing"]);
        assert_eq!([&standings[0][0], &standings[6]], [&json!("tb.dut.sum_q"), &json!(["tb.dut.sum", "dismissed"])]);
    }
}

#[test]
fn a_dismissed_name_matches_itself_alone() {
    let scratch = Scratch::new();
    let path = scratch.write("noise.txt", "# Ours\r\ntb.old");
    let names = ["tb.mem[3]", "tb.g[1].\\a,b*", "tb.a#2"];
    names.iter().for_each(|name| dvlens::cause::dismiss(&path, name).unwrap());
    assert!(std::fs::read_to_string(&path).unwrap().starts_with("# Ours\r\ntb.old\r\ntb.mem[3]\r\n"));
    let list = dvlens::cause::IgnoreList::load(&path).unwrap();
    assert!(names.iter().chain(&["tb.old"]).all(|name| list.matches(name)));
    assert!(!["tb.mem3", "tb.mem[4]", "tb.g[1].\\a,bcd", "tb.a", "tb.older"].iter().any(|name| list.matches(name)));
}

#[test]
fn a_passing_pair_teaches_what_is_noise() {
    let vars = [("reg", 8, "spare"), ("reg", 8, "copy"), ("reg", 8, "cause")];
    let run = |wrong: [u64; 3]| {
        dump(&vars, 100, |at| (1..).zip(wrong).map(|(net, cycle)| 50 * net + u64::from(at == cycle)).collect())
    };
    let scratch = pair(&run([X; 3]), &run([20, 21, 60]));
    scratch.write("pass.vcd", run([70, 71, X]));
    assert_eq!(diff(&scratch, &[])["suspects"][0]["signal"], "tb.spare");
    let suspects = diff(&scratch, &["--noise", "good.vcd", "pass.vcd"])["suspects"].take();
    assert_eq!(
        rows(&suspects, &["signal", "standing"]),
        json!([["tb.cause", "open"], ["tb.spare", "noise"], ["tb.copy", "noise"]])
    );
}

#[test]
fn names_fold_only_if_they_are_alike_throughout_and_connected() {
    let vars = [
        ("reg", 16, "dut.regs.dst_q"),
        ("wire", 16, "dut.dst"),
        ("wire", 16, "dut.dma.to"),
        ("wire", 16, "dut.almost"),
        ("wire", 16, "far.away.inner.twin"),
        ("reg", 1, "dut.a.error"),
        ("wire", 1, "dut.error"),
        ("wire", 1, "dut.b.overflow"),
    ];
    let run = |fault: u64| {
        dump(&vars, 40, |at| {
            let (dst, flag) = (data(1, at) ^ if at == 9 { fault } else { 0 }, fault * u64::from(at > 20));
            vec![dst, dst, dst, if at == 30 { 0 } else { dst }, dst, flag, flag, flag]
        })
    };
    let expected = json!([
        ["tb.dut.almost", []],
        ["tb.dut.regs.dst_q", ["tb.dut.dma.to", "tb.dut.dst"]],
        ["tb.far.away.inner.twin", []],
        ["tb.dut.a.error", ["tb.dut.error"]],
        ["tb.dut.b.overflow", []],
    ]);
    assert_eq!(rows(&diff(&pair(&run(0), &run(1)), &[])["differences"], &["signal", "aliases"]), expected);
}

#[test]
fn inputs_that_part_first_are_warned_of() {
    let warns = |kinds: [&str; 2]| {
        let run = |seed| dump(&[(kinds[0], 16, "din"), (kinds[1], 16, "dut.din")], 20, |at| vec![data(seed, at); 2]);
        diff(&pair(&run(1), &run(2)), &[])["notes"].to_string().contains("The inputs part before anything inside does")
    };
    assert!(warns(["reg", "wire"]) && !warns(["wire", "reg"]));
}

const PIPE: [Var; 5] = [("reg", 16, "a"), ("reg", 16, "b"), ("reg", 16, "c"), ("reg", 16, "d"), ("reg", 16, "timer")];

/// A run that at each cycle of `stalls` waits for a while, and whose `c` is wrong at step `fault`.
fn stalling(stalls: &[(u64, u64)], fault: u64) -> String {
    dump(&PIPE, 400, |cycle| {
        let step = stalls.iter().fold(cycle, |step, &(at, wait)| step - wait.min(step.saturating_sub(at - 1)));
        vec![data(1, step), data(2, step), data(3, step) ^ u64::from(step == fault), data(4, step), cycle]
    })
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn each_slip_is_reported_and_the_fault_behind_them_is_found(first in 1..20u64, second in 1..20u64, at in 20..80u64) {
        let scratch = pair(&stalling(&[(at + 100, second)], X), &stalling(&[(at, first)], 300));
        let report = diff(&scratch, &["--at", &((301 + first) * 10).to_string()]);
        let drifts = json!([[at * 10, first], [(at + 100 + first) * 10, -(second as i64)]]);
        prop_assert_eq!(rows(&report["drifts"], &["time", "cycles"]), drifts);
        let suspects = rows(&report["suspects"], &["signal", "standing", "time"]);
        let leading = &suspects.as_array().unwrap()[..3];
        prop_assert!(leading.iter().any(|row| row[1] == "drift"), "{}", suspects);
        prop_assert!(leading.iter().any(|row| row[0] == "tb.c"), "{}", suspects);
    }
}

#[test]
fn the_screen_lays_the_good_run_over_a_late_one_until_asked_not_to() {
    let scratch = pair(&stalling(&[], X), &stalling(&[(50, 3)], 300));
    let mut screen = Screen::open(request(&["good.vcd", "bad.vcd"].map(|name| scratch.path().join(name))), WIDE);
    // The line that gives the selected row's reason has a sign too.
    let signs = |screen: &Screen| screen.text().lines().filter(|row| row.contains('≠') && !row.contains(": ")).count();
    screen.line("3 cycles late from 500 ns, realigned");
    assert_eq!(signs(screen.enter(":", "2000ns")), 0);
    assert_eq!(signs(screen.enter(":", "3030ns")), 1);
    assert_eq!(signs(screen.press("S")), 4);
}

#[test]
fn counters_that_lag_while_the_rest_keeps_step_are_no_drift() {
    let run = |lag: u64| {
        dump(&PIPE, 200, |at| {
            let count = at - if at > 50 { lag } else { 0 };
            vec![count, count * 2, data(1, at), data(2, at), data(3, at)]
        })
    };
    assert_eq!(diff(&pair(&run(0), &run(3)), &[])["drifts"], json!([]));
}

#[test]
fn a_clock_is_found_without_a_name_and_can_be_given() {
    let [good, bad] = [stalling(&[], X), stalling(&[(50, 4)], X)].map(|text| text.replace(" clk ", " phi "));
    let scratch = pair(&good, &bad);
    for options in [&[][..], &["--clock", "tb.phi"]] {
        let report = diff(&scratch, options);
        assert_eq!(
            [&report["clock"], &report["drifts"][0]["cycles"]],
            [&json!({"signal": "tb.phi", "period": 10}), &json!(4)]
        );
    }
    assert_eq!(scratch.run(&["diff", "good.vcd", "bad.vcd", "--clock", "tb.none"]).status, 2);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn an_excerpt_keeps_to_its_budget_and_holds_the_true_values_around_its_anchors(
        start in 0..300u64,
        early in 300..2000u64,
        changes in 60..400usize,
    ) {
        use dvlens::compare::{ExcerptRange, Pair, Policy};
        let (scratch, progress) = (pair(&stalling(&[], X), &stalling(&[], 350)), Default::default());
        let [good, bad] = ["good.vcd", "bad.vcd"].map(|name| scratch.path().join(name));
        let pair = Pair::open(&good, &bad, &Policy::default(), &progress).unwrap();
        let ids = ["tb.a", "tb.c"].map(|name| pair.find(name).unwrap());
        let range = ExcerptRange { start, end: u64::MAX, witnesses: 0, anchors: &[early, 3500], changes };
        let excerpt = pair.excerpt(&ids, &[], range, &progress).unwrap();
        let is_kept = |time: &u64| excerpt.omitted.at(*time).is_none();
        prop_assert!(!excerpt.span().all(|time| is_kept(&time)));
        prop_assert!([early - 20, early + 20, 3480, 3520].iter().all(is_kept), "{:?}", excerpt.omitted);
        for (part, whole) in excerpt.tracks.iter().zip(pair.tracks(&ids, &progress).unwrap()) {
            prop_assert!(part.bad.times().len() <= changes / 2 + 6 && part.intervals == whole.intervals);
            let mut kept = excerpt.span().filter(is_kept);
            prop_assert!(kept.all(|time| part.bad.value_at(time) == whole.bad.value_at(time)));
        }
    }
}

/// The values of a bus this wide soon fill the memory that the ranking may use.
const WIDE_BUS: u32 = 128_000;

#[test]
fn a_cause_long_before_the_failure_is_kept_when_noise_fills_the_memory() {
    let vars = [("reg", WIDE_BUS, "dut.ticks"), ("wire", 16, "dut.sum"), ("reg", 16, "dut.total_q")];
    let run = |is_bad: bool| {
        dump(&vars, 4000, move |cycle| {
            let sum = if cycle == 1500 { 0xbeef - u64::from(is_bad) * 0x100 } else { data(1, cycle) };
            let total = if cycle > 1500 { data(2, cycle / 100) ^ u64::from(is_bad) } else { 0 };
            vec![cycle * (1 + u64::from(is_bad)), sum, total]
        })
    };
    let scratch = pair(&run(false), &run(true));
    let expected = data(2, 39);
    scratch
        .write("bad.log", format!("UVM_ERROR @ 39900: sb [SUM] expected=0x{expected:x} actual=0x{:x}\n", expected ^ 1));
    let report = diff(&scratch, &["--log", "bad.log"]);
    assert!(report["notes"].to_string().contains("To limit memory, differences were followed within"), "{report}");
    let first = &report["suspects"][0];
    assert_eq!([&first["signal"], &first["time"]], [&json!("tb.dut.sum"), &json!(15000)]);
    assert!(first["why"].as_str().unwrap().contains("it leads to the failure"), "{first}");
}

#[test]
fn thousands_of_early_differences_do_not_crowd_out_a_late_cause() {
    let names: Vec<_> = (0..5200).map(|net| format!("n{net}")).chain(["sum", "sum_q"].map(str::to_owned)).collect();
    let vars: Vec<_> = names.iter().map(|name| ("reg", 16, name.as_str())).collect();
    let run = |is_bad: bool| {
        dump(&vars, 40, move |cycle| {
            let sum = |from| if is_bad && cycle >= from { 0xbdef } else { 0xbeef };
            (0..5200).map(|_| u64::from(is_bad)).chain([sum(36), sum(37)]).collect()
        })
    };
    let scratch = pair(&run(false), &run(true));
    scratch.write("bad.log", "UVM_ERROR @ 380: sb [DATA] expected=0xbeef actual=0xbdef\n");
    let report = diff(&scratch, &["--log", "bad.log"]);
    assert!(report["notes"].to_string().contains("5,000 signals of the 5,202 differences"), "{}", report["notes"]);
    assert_eq!(rows(&report["suspects"][0]["chain"], &["signal"]), json!([["tb.sum"], ["tb.sum_q"]]));
}

#[test]
fn registers_that_need_no_reset_do_not_hide_the_cause() {
    let vars = ["a_q", "b_q", "c_q", "d_q", "valid_q"].map(|name| ("reg", 8, name));
    let run = |is_bad: bool| {
        dump(&vars, 60, move |cycle| {
            let unreset = (0..4).map(|net| if is_bad && cycle < 9 { X } else { net });
            unreset.chain([u64::from(is_bad && cycle == 50)]).collect()
        })
    };
    assert_eq!(diff(&pair(&run(false), &run(true)), &["--at", "590"])["suspects"][0]["signal"], "tb.valid_q");
}

#[test]
fn of_nets_that_diverge_together_the_quiet_register_comes_first() {
    let vars = [("wire", 16, "a_sum"), ("reg", 16, "busy_next"), ("reg", 16, "state_q")];
    let run = |flip: u64| {
        dump(&vars, 60, |at| {
            [data(1, at), data(2, at), at / 20].map(|value| value ^ (flip * u64::from(at == 40))).into()
        })
    };
    let report = diff(&pair(&run(0), &run(1)), &["--at", "420"]);
    assert_eq!(rows(&report["suspects"], &["signal"]), json!([["tb.state_q"], ["tb.busy_next"], ["tb.a_sum"]]));
}

/// The source of the first suspect, where the bad build's `q` misses the value 9 that the good one loads at cycle 20.
fn source_of_missed_load(body: &str, bad: impl Fn(u64) -> u64) -> Value {
    let vars = [("wire", 1, "dut.clk"), ("wire", 8, "dut.n"), ("reg", 8, "dut.q")];
    let good = |cycle| if cycle < 20 { bad(cycle) } else { 9 };
    let scratch = pair(&dump(&vars, 30, |at| vec![1, at, good(at)]), &dump(&vars, 30, |at| vec![1, at, bad(at)]));
    scratch.write("dut.sv", format!("module dut(input clk, input [7:0] n, output reg [7:0] q);\n{body}\nendmodule"));
    let source = diff(&scratch, &["--rtl", "dut.sv", "--dut", "tb.dut"])["suspects"][0]["source"].take();
    if source.is_null() { source } else { json!([source["line"], source["ran_at"]]) }
}

#[test]
fn a_source_is_never_a_line_that_did_not_run() {
    let held = "always @(posedge clk)\n if (n == 4) q <= 5;\n else if (n == 99) q <= 9;";
    assert_eq!(source_of_missed_load(held, |at| if at < 5 { 0 } else { 5 }), json!([3, 50]));
    let never = "always @(posedge clk)\n if (n == 99) q <= 9;";
    assert_eq!(source_of_missed_load(never, |_| X), json!([1, null]));
    // The dump does not show `hidden`, so only the value tells which branch ran.
    let unseen = |other| {
        format!(
            "reg hidden; always @(posedge clk) begin\n hidden <= !hidden;\n if (hidden) q <= 7;\n else q <= {other};\nend"
        )
    };
    assert_eq!(source_of_missed_load(&unseen("9"), |at| if at < 20 { 0 } else { 7 }), json!([4, 200]));
    assert_eq!(source_of_missed_load(&unseen("7"), |at| if at < 20 { 0 } else { 7 }), Value::Null);
}

#[test]
fn a_source_that_lost_a_bit_comes_before_the_register_that_copies_it() {
    let run = |width: u32| {
        let vars = [("wire", 1, "dut.clk"), ("wire", 8, "dut.n"), ("wire", width, "dut.d"), ("reg", 8, "dut.q")];
        dump(&vars, 30, |at| vec![1, at, at % (1 << width), at.saturating_sub(1) % (1 << width)])
    };
    let scratch = pair(&run(8), &run(4));
    let body = "wire [3:0] d = n;\nalways @(posedge clk) q <= d;";
    scratch.write("dut.sv", format!("module dut(input clk, input [7:0] n, output reg [7:0] q);\n{body}\nendmodule"));
    let report = diff(&scratch, &["--rtl", "dut.sv", "--dut", "tb.dut", "--at", "200"]);
    assert_eq!(
        rows(&report["suspects"], &["signal", "standing"]),
        json!([["tb.dut.d", "open"], ["tb.dut.q", "follows"]])
    );
    assert_eq!(report["statements"][0]["line"], 2);
}

#[test]
fn a_cause_that_had_long_been_still_is_judged_though_the_start_of_a_large_file_is_skipped() {
    let run = |is_bad: bool| {
        let text = dump(&[("reg", 16, "still"), ("reg", 16, "copy"), ("reg", 16, "tied")], 4000, |cycle| {
            let still = |cycle| if cycle >= 3900 && is_bad { 0xbdef } else { 0xbeef };
            vec![still(cycle), still(cycle.saturating_sub(2)), 7]
        });
        // Only changes are kept, and rewrites of the clock make the file large.
        let mut seen = std::collections::HashSet::new();
        let lines = text.lines().filter(|line| !line.starts_with('b') || seen.insert(*line));
        lines.map(|line| format!("{line}\n").repeat(if line == "0c" { 400 } else { 1 })).collect::<String>()
    };
    let report = diff(&pair(&run(false), &run(true)), &["--at", "39500"]);
    assert_eq!(
        rows(&report["suspects"][0]["chain"], &["signal", "time"]),
        json!([["tb.still", 39000], ["tb.copy", 39020]])
    );
    assert!(report["suspects"][0]["why"].as_str().unwrap().contains("it leads to the failure"));
}

#[test]
fn a_drift_is_found_in_a_sample_of_many_signals() {
    let names: Vec<_> = (0..1500).map(|net| format!("n{net}")).collect();
    let vars: Vec<_> = names.iter().map(|name| ("reg", 16, name.as_str())).collect();
    let run = |wait: u64| {
        dump(&vars, 60, |cycle| (0..1500).map(|net| data(net, cycle - wait.min(cycle.saturating_sub(19)))).collect())
    };
    let report = diff(&pair(&run(0), &run(3)), &["--at", "590"]);
    assert_eq!(rows(&report["drifts"], &["time", "cycles"]), json!([[200, 3]]));
}

#[test]
fn a_large_file_is_ranked_like_a_small_one() {
    let scratch = story();
    let ranked = || [&[][..], &["--log", "bad.log"]].map(|options| diff(&scratch, options)["suspects"].take());
    let (small, bad) = (ranked(), std::fs::read_to_string(scratch.path().join("bad.vcd")).unwrap());
    scratch.write("bad.vcd", bad + &"0c\n".repeat(3 << 19));
    assert_eq!(ranked(), small);
}

#[test]
fn hundreds_of_differences_are_read_again_only_when_the_failure_is_known() {
    let names: Vec<_> = (0..401).map(|net| format!("n{net}")).collect();
    let vars: Vec<_> = names.iter().map(|name| ("reg", 16, name.as_str())).collect();
    let run = |flip: u64| dump(&vars, 10, |cycle| (0..401).map(|net| data(net, cycle) ^ flip).collect());
    let scratch = pair(&run(0), &run(1));
    assert_eq!(diff(&scratch, &[])["ranked_by"], "first-differences");
    assert_eq!(diff(&scratch, &["--at", "90"])["ranked_by"], "intervals");
    scratch.write("untimed.log", "ERROR: read bdef, expected beef\n");
    assert_eq!(diff(&scratch, &["--log", "untimed.log"])["ranked_by"], "intervals");
}

#[test]
fn with_rtl_that_does_not_fit_the_ranking_says_so_and_goes_on() {
    let scratch = story();
    scratch.write("dut.sv", "module dut; endmodule");
    let mut command = scratch.command(crate::support::BINARY);
    let output = command.args(["diff", "good.vcd", "bad.vcd", "--rtl", "dut.sv"]).env("PATH", "").output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(stdout.contains("Ranked without the RTL: no scope") && stdout.contains("   1  tb.dut.sum "), "{stdout}");
}

#[test]
fn the_report_is_the_same_on_any_number_of_threads() {
    let night = |name| format!("{}/samples/nights/{name}/dma_frames/101", env!("CARGO_MANIFEST_DIR"));
    let [one, two, seven] =
        ["1", "2", "7"].map(|jobs| Scratch::new().json(&["diff", &night("yesterday"), &night("tonight"), "-j", jobs]));
    assert!(one["suspects"][0]["chain"][0].is_object());
    assert_eq!([&two, &seven], [&one; 2]);
}

#[test]
fn data_that_is_x_now_and_then_does_not_clear_a_known_wrong_value() {
    let run = |is_bad: bool| {
        dump(&[("reg", 16, "dut.idle_q"), ("reg", 16, "dut.sum_q")], 200, |cycle| {
            let idle = if is_bad && [100, 150].contains(&cycle) { X } else { 7 };
            vec![idle, if is_bad && cycle > 150 { 0xbdef } else { 0xbeef }]
        })
    };
    let report = diff(&pair(&run(false), &run(true)), &["--at", "1990"]);
    let expected = json!([["tb.dut.idle_q", "unknown"], ["tb.dut.sum_q", "open"]]);
    assert_eq!(rows(&report["suspects"], &["signal", "standing"]), expected);
}
