//! Comparing two VCDs: what counts as equal, how names are matched, and the `diff` command.

use dvlens::compare::Pair;
use dvlens::io::{Progress, Source};
use dvlens::wave::{Wave, WaveError};
use serde_json::{Value, json};

use crate::support::Scratch;
use crate::waves::{COUNTER, dump};

const BUS: &str = "$var wire 4 ! bus [3:0] $end";

fn scratch(good: &str, bad: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("good.vcd", good);
    scratch.write("bad.vcd", bad);
    scratch
}

fn diff(good: &str, bad: &str, options: &[&str]) -> Value {
    let outcome = scratch(good, bad).run(&[&["diff", "good.vcd", "bad.vcd", "--json"], options].concat());
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(outcome.status, if report["equal"] == true { 0 } else { 1 });
    report
}

/// Blocks this small put most of a short file in the part that is skipped.
fn is_equal(good: &str, bad: &str) -> Result<bool, WaveError> {
    let progress = &Progress::default();
    let open = |text| Wave::with_block_size(Source::from_bytes("run.vcd", text), 8, progress);
    Ok(Pair::new(open(good)?, open(bad)?, None)?.compare(progress)?.equal)
}

fn many_steps(times: std::ops::Range<u64>) -> String {
    times.map(|time| format!("#{time}\nb{:b} !\n", time % 16)).collect()
}

#[test]
fn a_file_cut_at_any_byte_is_not_equal_to_the_whole() {
    for length in 0..COUNTER.len() {
        let loses_only_the_line_feed = length == COUNTER.len() - 1;
        assert_eq!(is_equal(COUNTER, &COUNTER[..length]).unwrap_or(false), loses_only_the_line_feed, "{length}");
    }
}

#[test]
fn files_that_are_broken_alike_are_not_equal() {
    let with = |fault: &str| dump(BUS, &format!("{}{fault}\n{}", many_steps(0..20), many_steps(20..60)));
    assert!(is_equal(&with(""), &with("")).unwrap());
    for fault in ["garbage", "\0\0\0\0", "1?", "#3", "#70", "$comment"] {
        assert!(is_equal(&with(fault), &with(fault)).is_err(), "{fault}");
    }
    let cut = with("") + "b1";
    assert!(!is_equal(&cut, &cut).unwrap());
}

#[test]
fn the_same_bytes_under_other_names_differ() {
    let vars = |first, second| format!("$var wire 4 ! {first} $end $var wire 4 % {second} $end");
    let changes = format!("#0 b1 ! b0 % {} #50 b0 ! #51 #52 #53 #54 #55 #56 #57 #58 #59", many_steps(1..40));
    assert!(!is_equal(&dump(&vars("a", "b"), &changes), &dump(&vars("b", "a"), &changes)).unwrap());
}

#[test]
fn an_id_that_looks_like_a_command_hides_nothing() {
    let with = |last| {
        dump(&format!("{BUS} $var wire 4 $comment d $end"), &format!("b1 $comment\n{}{last}", many_steps(0..40)))
    };
    assert!(is_equal(&with("b1 !"), &with("b01 !")).unwrap());
    assert!(!is_equal(&with("b1 !"), &with("b0 !")).unwrap());
}

#[test]
fn runs_with_no_differing_value_say_why_they_are_not_equal() {
    let good = dump(BUS, "#0 b1 ! #10");
    for (bad, field, expected) in [
        (dump(BUS, "#0 b1 ! #20 b0 !"), "end_time", json!({"good": 10, "bad": 20})),
        (dump("$var wire 8 ! bus $end", "#0 b1 ! #10"), "resized", json!([{"signal": "tb.bus", "good": 4, "bad": 8}])),
        (dump(&format!("{BUS} $var wire 1 a more $end"), "#0 b1 ! #10"), "only_in_bad", json!(["tb.more"])),
        (dump(BUS, "#0 b1 ! #4 $dumpoff bx ! $end #10"), "unrecorded", json!([{"signal": "tb.bus", "first": 4}])),
        (format!("{good}b1"), "truncated", json!({"good": false, "bad": true})),
        (
            good.replace("$timescale 1ns $end", ""),
            "notes",
            json!(["bad.vcd has no timescale, and is read as 1ns like the other file."]),
        ),
    ] {
        let report = diff(&good, &bad, &[]);
        assert_eq!([&report["equal"], &report["differences"], &report[field]], [&json!(false), &json!([]), &expected]);
    }
}

#[test]
fn what_neither_run_recorded_is_not_equal() {
    let two = format!("{BUS} $var wire 1 a flag $end");
    let split = "$var wire 1 ! d [1] $end $var wire 1 a d [0] $end";
    let paused = format!("{}#50 $dumpoff bx ! $end #60 $dumpon b1 ! $end {}", many_steps(0..50), many_steps(61..99));
    for (vars, changes, field, expected, is_anything_compared) in [
        (BUS, "#0 #10", "never_recorded", json!(["tb.bus"]), false),
        (BUS, "#0 $dumpvars b1 ! $end $dumpoff bx ! $end #10", "never_recorded", json!(["tb.bus"]), false),
        ("$var event 1 ! ev $end", "#0 #10", "never_recorded", json!(["tb.ev"]), false),
        (&two, "#0 b1 ! #10", "never_recorded", json!(["tb.flag"]), true),
        (split, "#0 1! #10", "never_recorded", json!(["tb.d"]), false),
        (BUS, &paused, "dumping_off", json!([{"from": 50, "to": 60}]), true),
        (BUS, "#0 b1 ! #5 $dumpoff $end", "dumping_off", json!([{"from": 5, "to": null}]), true),
    ] {
        let run = dump(vars, changes);
        let report = diff(&run, &run, &[]);
        assert_eq!([&report["equal"], &report[field]], [&json!(false), &expected], "{changes}");
        assert!(!is_equal(&run, &run).unwrap(), "{changes}");
        assert_eq!(diff(&run, &run, &["--common"])["equal"], is_anything_compared, "{changes}");
        assert_eq!(scratch(&run, "").run(&["diff", "good.vcd", "good.vcd"]).status == 0, is_anything_compared);
    }
    let paused = dump(BUS, &paused);
    for (window, is_equal) in [(["--to", "49"], true), (["--from", "60"], true), (["--from", "59"], false)] {
        assert_eq!(diff(&paused, &paused, &window)["equal"], is_equal, "{window:?}");
    }
    let limited = dump(BUS, "#0 b1 ! #5 b0 ! $comment Dump file limit (90 bytes) exceeded. $end");
    assert_eq!(diff(&limited, &limited, &[])["truncated"]["bad"], true);
    let late = dump(BUS, "#30 $dumpvars b1 ! $end #40");
    let report = scratch(&late, &late).run(&["diff", "good.vcd", "bad.vcd"]).stdout;
    assert_eq!(report, "Equal: 1 signal from 30 ns up to 40 ns.\n");
}

#[test]
fn an_event_that_is_only_listed_does_not_fire() {
    let run = |changes| dump(&format!("{BUS} $var event 1 e ev $end"), changes);
    let quiet = run("#0 b1 ! #5 1e #9");
    for (listing, equal) in [
        ("#0 $dumpvars b1 ! 1e $end #5 1e #7 $dumpall b1 ! 1e $end #9", true),
        ("#0\n$dumpvars\nb1 !\n1e\n#5\n1e\n#9", true),
        ("#0 $dumpvars b1 ! 1e $end 1e #5 1e #9", false),
    ] {
        assert_eq!(is_equal(&quiet, &run(listing)).unwrap(), equal, "{listing}");
    }
}

#[test]
fn an_escaped_name_is_the_same_with_or_without_its_backslash() {
    let run = |mark: &str| {
        dump(&format!("$scope module {mark}u.x $end $var reg 4 ! {mark}mem[0] [3:0] $end $upscope $end"), "#0 b1 ! #5")
    };
    assert_eq!(diff(&run("\\"), &run(""), &[])["equal"], true);
    let scratch = scratch(&run("\\"), "");
    for typed in ["tb.u.x.mem[0]", "tb.\\u.x.\\mem[0]"] {
        assert_eq!(scratch.run(&["wave", "good.vcd", typed, "--at", "1", "--gtkwave", "view"]).status, 0, "{typed}");
    }
    assert!(std::fs::read_to_string(scratch.path().join("view")).unwrap().contains("tb.\\u.x.\\mem[0][3:0]"));
}

#[test]
fn times_are_compared_in_a_common_tick() {
    let good = dump(BUS, "#0 b0 ! #3 b1 ! #6").replace("1ns", "1000 ps");
    let bad = |time| dump(BUS, &format!("#0 b0 ! #{time} b1 ! #8")).replace("1ns", "750ps");
    assert_eq!(diff(&good, &bad(4), &[])["equal"], true);
    let report = diff(&good, &bad(5), &[]);
    let difference = &report["differences"][0];
    assert_eq!(
        [&report["timescale"], &difference["first"], &difference["healed"]],
        [&json!("250ps"), &json!(12), &json!(15)]
    );
}

#[test]
fn split_bits_line_up_with_a_whole_vector_by_their_numbers() {
    let whole = |range| dump(&format!("$var wire 2 ! d {range} $end"), "#0 b10 !");
    for order in [[0, 1], [1, 0]] {
        let vars = order.map(|bit| format!("$var wire 1 n{bit} d [{bit}] $end ")).concat();
        assert!(is_equal(&whole("[1:0]"), &dump(&vars, "#0 0n0 1n1")).unwrap());
        assert!(is_equal(&dump(&vars, "#0 1n0 0n1"), &whole("[0:1]")).unwrap());
        assert!(!is_equal(&whole("[1:0]"), &dump(&vars, "#0 1n0 0n1")).unwrap());
    }
}

#[test]
fn tops_that_differ_in_name_and_depth_are_matched_and_named() {
    let design = format!("{BUS} $scope module core $end $var wire 1 a go $end $upscope $end");
    let good = dump(&design, "#0 b0 ! 0a");
    let bad = dump(&format!("$var wire 1 c clk $end $scope module bench $end {design} $upscope $end"), "#0 b0 ! 1a");
    let report = diff(&good, &bad.replace("module tb", "module TOP"), &[]);
    assert_eq!(report["top_scopes"], json!({"good": "tb", "bad": "TOP.bench"}));
    assert_eq!(report["only_in_bad"], json!(["TOP.clk"]));
    assert_eq!(report["differences"][0]["signal"], "TOP.bench.core.go");
}

#[test]
fn aliases_are_the_same_net_in_both_runs() {
    let vars = |id| format!("$var wire 1 a port $end $var reg 1 a state_q $end $var wire 1 {id} copy $end");
    let report = diff(&dump(&vars("a"), "#0 0a"), &dump(&vars("b"), "#0 1a 1b"), &[]);
    let row = |signal, aliases| json!({"signal": signal, "aliases": aliases, "first": 0, "good": "0", "bad": "1", "healed": null});
    assert_eq!(report["differences"], json!([row("tb.copy", json!([])), row("tb.state_q", json!(["tb.port"]))]));
}

fn story() -> [String; 2] {
    let vars = "$var reg 8 c cycle $end $var reg 8 ! fill $end $var reg 2 % mode $end $var reg 1 e error $end";
    [
        dump(vars, "#0 b0 c b0 ! b0x % 0e #10 b1 c #20 b10 c b1 % #30 b11 c #40"),
        dump(vars, "#0 b0 c bx ! b1x % 0e #10 b1 c b0 ! #20 b10 c b1 % bx ! #30 b11 c 1e #40"),
    ]
}

#[test]
fn the_report_tells_the_differences_in_order() {
    let [good, bad] = story();
    let options = ["--cycle", "tb.cycle", "--at", "25ns", "--top", "2", "--intervals", "tb.fill"];
    let outcome = scratch(&good, &bad).run(&[&["diff", "good.vcd", "bad.vcd"][..], &options].concat());
    let expected = "
0 ns, cycle 0  tb.fill
                 good 00  bad xx  differs to the end
                 good 00  bad xx  OPEN at 25 ns
0 ns, cycle 0  tb.mode
                 good 'b0x  bad 'b1x  matches again at 20 ns, cycle 2
                 good 1  bad 1  agrees at 25 ns
  ... 1 more (--top 3 shows all)

tb.fill differs in 2 intervals
            0 ns to 10 ns           good 00  bad xx
           20 ns to the end         good 00  bad xx
";
    assert!(outcome.stdout.starts_with("3 differences, the first at 0 ns. Compared 4 signals up to 40 ns.\n"));
    assert_eq!((outcome.status, outcome.stdout.rsplit_once("\n\nDifferences").unwrap().1), (1, expected));
}

#[test]
fn json_has_every_difference_with_its_state_and_intervals() {
    let [good, bad] = story();
    let report = diff(&good, &bad, &["--at", "25", "--top", "1", "--intervals", "tb.mode", "--cycle", "tb.cycle"]);
    assert_eq!([0, 1, 2].map(|row| report["differences"][row]["at"]["state"].clone()), ["open", "healed", "later"]);
    assert_eq!(report["differences"][2]["first_cycle"], 3);
    assert_eq!(report["intervals"], json!({"tb.mode": [{"first": 0, "good": "0x", "bad": "1x", "healed": 20}]}));
}

#[test]
fn skipped_signals_are_counted_and_skipping_all_is_not_equal() {
    let [good, bad] = story();
    let report = diff(&good, &bad, &["--skip", "fill|mode|error"]);
    assert_eq!([&report["equal"], &report["skipped_signals"]], [&json!(true), &json!(3)]);
    assert_eq!(diff(&good, &good, &["--skip", "."])["equal"], false);
}

#[test]
fn a_file_that_changes_after_it_was_opened_is_never_equal() {
    let (whole, progress) = (crate::waves::COUNTER, &Progress::default());
    let grown = format!("{whole}#130\n1!\n");
    for content in [Some(&whole[..whole.len() - 10]), Some(&grown), Some(whole), None] {
        let scratch = Scratch::new();
        ["good.vcd", "bad.vcd"].iter().for_each(|name| scratch.write_aged(name, whole));
        let [good, bad] = ["good.vcd", "bad.vcd"].map(|name| scratch.path().join(name));
        let pair = Pair::open(&good, &bad, &Default::default(), progress).unwrap();
        content.map_or_else(|| std::fs::remove_file(&bad), |content| std::fs::write(&bad, content)).unwrap();
        let message = pair.compare(progress).unwrap_err().to_string();
        assert!(message.contains("bad.vcd: ") && message.contains("while it was being"), "{message}");
    }
}

#[test]
fn pipes_compare_like_files() {
    let scratch = Scratch::new();
    scratch.write("good.vcd", crate::waves::COUNTER);
    let status = |command| scratch.command("bash").args(["-c", command]).output().unwrap().status.code();
    assert_eq!(status("dvlens diff <(cat good.vcd) <(gzip <good.vcd)"), Some(0));
    assert_eq!(status("mkfifo bad; sed s/b11111/b1/ good.vcd >bad & dvlens diff good.vcd bad --at 10"), Some(1));
}
