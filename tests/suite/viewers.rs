//! The files that open a waveform in GTKWave and Surfer.

use std::fs;

use dvlens::compare::Pair;
use dvlens::io::Progress;
use dvlens::report::export::viewer::Viewer;

use crate::support::Scratch;
use crate::wave_formats::shell;
use crate::waves::{COUNTER, dump};

const VARS: &str = "\
$var reg 1 a clk $end
$var reg 8 b count [0:7] $end
$var wire 8 c mem[2] [7:0] $end
$var wire 8 d bare $end
$var wire 1 e split [1] $end
$var wire 1 f split [0] $end
$var wire 1 g flag [0] $end
$var wire 1 h lone [3] $end
$var integer 32 i number [31:0] $end
$var real 64 j level $end";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("run.vcd", dump(VARS, "#0\n0a\n#500\n1a").replace("1ns", "10ps"));
    scratch
}

fn text(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path().join(name)).unwrap().replace(scratch.path().to_str().unwrap(), "HERE")
}

#[test]
#[ignore = "needs GTKWave and Xvfb"]
fn gtkwave_under_xvfb_shows_the_signals_and_the_cursor() {
    let scratch = scratch();
    shell(&scratch, "vcd2fst run.vcd run.fst");
    let ask = r#"puts "shown [gtkwave::getDisplayedSignals]at [gtkwave::getMarker] [gtkwave::getTimeDimension]s""#;
    scratch.write("ask.tcl", format!("{ask}\ngtkwave::/File/Quit\n"));
    for file in ["run.vcd", "run.fst"] {
        assert_eq!(scratch.run(&["wave", file, "--at", "2ns", "--gtkwave", "view.gtkw"]).status, 0);
        let printed = shell(&scratch, "HOME=$PWD timeout 120 xvfb-run -a gtkwave -S ask.tcl view.gtkw");
        let expected = "shown tb.clk tb.count[0:7] tb.mem[2][7:0] tb.bare[7:0] tb.split[1:0] tb.flag[0] tb.lone[3] \
                        tb.number tb.level at 2000 ps";
        assert!(printed.contains(expected), "{file}: {printed}");
    }
}

#[test]
fn surfer_gets_the_dump_the_cursor_and_its_own_form_of_each_name() {
    let scratch = scratch();
    scratch.run(&[
        "wave",
        "run.vcd",
        "tb.count",
        "tb.mem[2]",
        "tb.flag",
        "tb.lone[3]",
        "--from",
        "2ns",
        "--surfer",
        "view.sucl",
    ]);
    let expected = "load_file HERE/run.vcd\ncursor_set 200\nvariable_add tb.count\nvariable_add tb.mem.[2]\n\
                    variable_add tb.flag[0]\nvariable_add tb.lone[3]\n";
    assert_eq!(text(&scratch, "view.sucl"), expected);
}

#[test]
fn a_name_or_path_that_would_be_a_command_is_left_out() {
    let scratch = Scratch::new();
    scratch.write("a;exit\n.vcd", "$var wire 1 a ^1 filter;exit $end $var wire 1 b fine $end #0 0a\n");
    let outcome = scratch.run(&["wave", "a;exit\n.vcd", "--gtkwave", "view.gtkw", "--surfer", "view.sucl"]);
    assert_eq!((outcome.status, outcome.stderr.matches("^1 filter;exit is left out").count()), (0, 2));
    for written in ["view.gtkw", "view.sucl"].map(|name| text(&scratch, name)) {
        assert!(written.ends_with("fine\n") && !written.contains("exit"), "{written}");
    }
}

#[test]
fn gtkwave_is_not_given_a_path_that_it_would_pass_to_a_shell() {
    let scratch = Scratch::new();
    for (name, is_named) in [("a $(b).vcd", true), ("a.vcd.gz", true), ("a$(b).vcd.gz", false)] {
        scratch.write(name, COUNTER);
        scratch.json(&["wave", name, "--gtkwave", "view.gtkw"]);
        assert_eq!(text(&scratch, "view.gtkw").contains("[dumpfile]"), is_named, "{name}");
    }
}

#[test]
fn a_waveform_is_never_overwritten() {
    let scratch = scratch();
    let outcome = scratch.run(&["wave", "run.vcd", "--gtkwave", "run.vcd"]);
    assert!(outcome.status == 2 && text(&scratch, "run.vcd").contains("$var"), "{}", outcome.stderr);
}

#[test]
fn a_pair_gives_a_file_for_each_dump_in_its_own_names_and_ticks() {
    let scratch = Scratch::new();
    let good = scratch.write("good.vcd", COUNTER.replace("module tb", "module top"));
    let bad = scratch.write("bad.vcd", COUNTER.replace("1ns", "1ps"));
    let pair = Pair::open(&good, &bad, &Default::default(), &Progress::default()).unwrap();
    let ids = [pair.find("tb.count").unwrap()];
    Viewer::Surfer.export_pair(&pair, &ids, Some(3000), &scratch.path().join("view.sucl")).unwrap();
    assert_eq!(text(&scratch, "view.good.sucl"), "load_file HERE/good.vcd\ncursor_set 3\nvariable_add top.count\n");
    assert_eq!(text(&scratch, "view.bad.sucl"), "load_file HERE/bad.vcd\ncursor_set 3000\nvariable_add tb.count\n");
}

#[test]
fn diff_shows_its_suspects_in_a_radix_and_in_each_run() {
    let scratch = Scratch::new();
    for (name, late) in [("good.vcd", "b11111110"), ("bad.vcd", "b11111101")] {
        scratch.write(name, dump("$var reg 8 b count [7:0] $end", &format!("#0\nb0 b\n#50\n{late} b\n#90")));
    }
    let printed = scratch.run(&["diff", "good.vcd", "bad.vcd", "--radix", "signed", "--gtkwave", "view.gtkw"]).stdout;
    assert!(printed.contains("good -2  bad -3"), "{printed}");
    for run in ["good", "bad"] {
        let saved = text(&scratch, &format!("view.{run}.gtkw"));
        assert!([&format!("{run}.vcd"), "tb.count[7:0]", " 50\n"].iter().all(|part| saved.contains(part)), "{saved}");
    }
}
