//! The options that say what counts as a difference. `wave_model` checks their effect against a model.

use serde_json::{Value, json};

use crate::support::{Outcome, Scratch};
use crate::waves::dump;

const VARS: &str = "$var wire 1 c clk $end $var wire 1 r rst_n $end $var wire 4 d data $end";

fn run(good: &str, bad: &str, options: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("good.vcd", good);
    scratch.write("bad.vcd", bad);
    scratch.run(&["diff", "good.vcd", "bad.vcd"].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>())
}

fn report(good: &str, bad: &str, options: &str) -> Value {
    let outcome = run(good, bad, &format!("{options} --json"));
    serde_json::from_str(&outcome.stdout).expect(&outcome.stderr)
}

#[test]
fn a_glitch_counts_by_default_and_the_report_names_the_policy_that_excuses_it() {
    let with = |glitch| dump(VARS, &format!("#0 0c 1r b0 d #10 1c {glitch} #20 0c #30 1c #40"));
    let (good, bad) = (with(""), with("#12 b1 d #14 b0 d"));
    for options in ["", "--clock tb.clk", "--tolerance 2ns", "--from 13ns"] {
        assert_eq!(run(&good, &bad, options).status, 1, "{options}");
    }
    for (options, policy) in [
        ("--edge rising", "values just before each rising edge of tb.clk"),
        ("--tolerance 3ns", "differences shorter than 3 ns do not count"),
        ("--to 11ns", "up to 11 ns"),
    ] {
        let Outcome { status, stdout, .. } = run(&good, &bad, options);
        assert!(status == 0 && stdout.starts_with("Equal under the policy") && stdout.contains(policy), "{stdout}");
        assert_eq!(report(&good, &bad, options)["policy"]["exact"], false);
    }
}

#[test]
fn an_offset_works_both_ways() {
    let [early, late] = ["#0 0c 1r b0 d #10 b1 d #20", "#0 0c 1r b0 d #15 b1 d #25"].map(|changes| dump(VARS, changes));
    assert_eq!(run(&early, &late, "--offset 5ns").status, 0);
    assert_eq!(run(&late, &early, "--offset -5ns").status, 0);
    assert_eq!(run(&late, &early, "--offset 5ns").status, 1);
}

#[test]
fn x_can_be_excused_before_reset_only_and_two_simulators_are_told_so() {
    let with = |writer: &str, first: &str, later: &str| {
        format!(
            "$version {writer} $end {}",
            dump(VARS, &format!("#0 0c 0r b{first} d #5 b0 d #10 1r #20 b{later} d #30"))
        )
    };
    let (good, bad) = (with("Verilator 5", "0", "0"), with("Icarus 13", "x", "x"));
    assert!(run(&good, &bad, "").stdout.contains("--x-until reset"));
    assert!(!run(&with("Icarus 12", "0", "0"), &bad, "").stdout.contains("--x-until"));
    for until in ["reset", "tb.rst_n", "10ns"] {
        let report = report(&good, &bad, &format!("--x-until {until}"));
        assert_eq!([&report["policy"]["x_until"], &report["differences"][0]["first"]], [10, 20]);
    }
    assert_eq!(run(&good, &bad, "--x zero").status, 0);
    let one = with("Verilator 5", "0", "1");
    assert_eq!(["--x zero", "--x any"].map(|options| run(&one, &bad, options).status), [1, 0]);
}

#[test]
fn a_policy_that_would_compare_nothing_is_refused() {
    let wave = dump(VARS, "#0 0c 1r b0 d #10");
    for (options, cause) in [
        ("--edge rising", "has no rising edge"),
        ("--edge both --clock tb.data", "one bit"),
        ("--from 11ns", "leave no time"),
        ("--from 5 --to 4", "leave no time"),
        ("--offset -20ns", "leave no time"),
        ("--offset 500ps", "whole number"),
        ("--x-until reset", "never goes from 0 to 1"),
        ("--map tb.nowhere=tb", "has no scope tb.nowhere"),
        ("--ignore-time", "need two logs"),
    ] {
        let Outcome { status, stderr, .. } = run(&wave, &wave, options);
        assert!(status == 2 && stderr.contains(cause), "{options}: {stderr}");
    }
}

#[test]
fn maps_pair_scopes_and_signals_and_the_rest_matches_by_itself() {
    let with = |[first, second, leaf]: [&str; 3]| {
        let scope = |name, id| format!("$scope module {name} $end $var wire 1 {id} q $end $upscope $end");
        dump(
            &format!("$var wire 1 c clk $end $var wire 1 s {leaf} $end {} {}", scope(first, "a"), scope(second, "b")),
            "#0 0c 0s 0a 1b #5",
        )
    };
    let (good, bad) = (with(["u0", "u1", "old"]), with(["u1", "u0", "new"]));
    let swapped = "--map tb.u0=tb.u1 --map tb.u1=tb.u0";
    let scopes_only = report(&good, &bad, swapped);
    assert_eq!(
        json!([scopes_only["equal"], scopes_only["differences"], scopes_only["only_in_bad"]]),
        json!([false, [], ["tb.new"]])
    );
    assert_eq!(run(&good, &bad, &format!("{swapped} --map tb.old=tb.new")).status, 0);
    assert_eq!(run(&good, &bad, &format!("{swapped} --common")).status, 0);
    assert_eq!(run(&good, &bad, "--common").status, 1);
}
