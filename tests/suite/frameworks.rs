//! Frameworks' results, in forms that no test here can have the real tool write, and when they are cut or disagree.

use crate::support::Scratch;
use crate::triage::{failing, passing, started, table, tree};
use crate::verdicts::UVM_CLEAN_END;

fn runs(scratch: &Scratch) -> Vec<String> {
    table(&scratch.json(&["triage", "."])["runs"], &["test", "verdict"])
}

const REPORT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="nightly" tests="4" failures="1">
<testcase name="a_1"/>
<testcase name="a_2"/>
<testcase name="a_3"><failure message="the image differs"/></testcase>
<testcase name="a_4"/>
<testcase name="lost"><error message="no licence"/></testcase>
<testcase name="later"><skipped/></testcase>
<testcase name="printed"><system-out>ERROR: no ack</system-out></testcase>
</testsuite></testsuites>
"#;

#[test]
fn a_report_decides_each_run_once_and_a_log_can_still_fail_it() {
    let scratch = tree(&[
        ("reports/junit.xml", REPORT),
        ("a/1/sim.log", &passing("a", 1)),
        ("a/2/sim.log", &failing("a", 2, "CRC")),
        ("a/3/sim.log", &passing("a", 3)),
        ("a/4/sim.log", &started("a", 4)),
        ("ip/component.xml", "<component/>"),
    ]);
    assert_eq!(runs(&scratch), ["a pass", "a fail", "a fail", "a incomplete", "lost fail", "printed fail"]);
    let report = scratch.json(&["triage", ".", "--junit", "ours.xml"]);
    assert_eq!(table(&report["left_out"], &["test", "reason"]), ["later skipped"]);
    assert_eq!(
        (&report["runs"][2]["first_error"]["line"], &report["runs"][2]["results"][0]),
        (&5.into(), &"./reports/junit.xml".into())
    );
    assert_eq!(runs(&scratch).len(), 6, "dvlens's own report is no run");
}

#[test]
fn a_result_file_that_is_cut_empty_or_inconsistent_never_passes() {
    let whole = r#"<testsuites><testsuite name="s"><testcase name="a" status="passed"/></testsuite></testsuites>"#;
    let scratch = Scratch::new();
    (0..=whole.len()).for_each(|length| scratch.write_aged(&format!("cut{length:03}x/results.xml"), &whole[..length]));
    let verdicts = table(&scratch.json(&["triage", "."])["runs"], &["verdict"]);
    assert_eq!(verdicts, [vec!["incomplete"; whole.len()], vec!["pass"]].concat());
    for doubtful in
        ["<testsuites/>".into(), whole.replace("passed", "aborted"), whole.replace(r#"name="s""#, r#"errors="1""#)]
    {
        assert_eq!(tree(&[("results.xml", &doubtful)]).run(&["triage", "."]).status, 1, "{doubtful}");
    }
}

#[test]
fn each_done_line_of_osvvm_is_a_run() {
    let log = "%% Alert ERROR   in rx, provoked at 4 ns\n%% DONE  PASSED  TbInject  Passed: 2  at 9 ns\nsimulation stopped @9ns\n\
        %% Alert ERROR   in rx, late at 7 ns\n%% DONE  FAILED  TbBurst  Total Error(s) = 1\nsimulation stopped @8ns with status 1\n\
        %% DONE  PASSED  TbIdle  Passed: 1  at 2 ns\n";
    assert_eq!(runs(&tree(&[("all.log", log)])), ["TbInject pass", "TbBurst fail", "TbIdle pass"]);
    let cut = tree(&[("all.log", &format!("{log}%% Log   INFO  in rx, started at 0 ns\n"))]);
    assert!(runs(&cut)[3].ends_with(" incomplete"));
}

#[test]
fn each_uvm_test_in_a_transcript_is_a_run() {
    let log = [failing("first", 1, "CRC") + UVM_CLEAN_END, passing("second", 2), started("third", 3)]
        .map(|run| format!("# vsim top\n{run}"));
    let report = tree(&[("sim/transcript", &log.concat())]).json(&["triage", "sim"]);
    assert_eq!(
        table(&report["runs"], &["test", "seed", "verdict"]),
        ["first 1 fail", "second 2 pass", "third 3 incomplete"]
    );
}

#[test]
fn vunits_clean_stop_on_a_cadence_simulator_is_no_failure() {
    let folder = format!("test_output/lib.tb_rx.idles_{}", "5a".repeat(20));
    let log = "ASSERT/FAILURE (time 40 NS) from procedure @vunit_lib.vunit_stop_pkg:vunit_stop\nAssertion violation.\nAssertion at 40 NS + 1\n";
    let with = |log: &str| {
        tree(&[
            (&format!("{folder}/output.txt"), log),
            (&format!("{folder}/vunit_results"), "test_start:idles\r\ntest_suite_done\r\n"),
        ])
    };
    assert_eq!(runs(&with(log)), ["lib.tb_rx.idles pass"]);
    let error = "ASSERT/ERROR (time 9 NS) from process :rx (architecture lib.tb:sim)\nstop bit is low\n";
    assert_eq!(
        table(&with(&format!("{error}{log}")).json(&["triage", "."])["runs"], &["label"]),
        ["|:rx|stop bit is low"]
    );
}

#[test]
fn no_console_is_all_passes_when_it_is_cut() {
    let pytest = "==== test session starts ====\nt.py::test_a[1 2] PASSED [ 50%]\nt.py::TestB::test_a PASSED [100%]\n==== 2 passed in 1.50s ====";
    let vunit = "Starting lib.tb.a\npass (P=1 S=0 F=0 T=2) lib.tb.a (0.1 s)\nStarting lib.tb.b\npass (P=2 S=0 F=0 T=2) lib.tb.b (0.1 s)\nAll passed!";
    for (log, wanted) in [(pytest, ["test_a[1 2] pass", "test_a pass"]), (vunit, ["lib.tb.a pass", "lib.tb.b pass"])] {
        assert_eq!(runs(&tree(&[("sim.log", log)])), wanted);
        for length in 0..log.rfind('\n').unwrap() + 5 {
            assert_eq!(tree(&[("sim.log", &log[..length])]).run(&["triage", "."]).status, 1, "{:?}", &log[..length]);
        }
    }
}

#[test]
fn a_second_call_of_run_test_is_no_second_test() {
    let log = started("smoke", 1) + "UVM_INFO @ 0: reporter [RNTST] Running test ...\n" + UVM_CLEAN_END;
    assert_eq!(runs(&tree(&[("xrun.log", &log)])), ["smoke pass"]);
}

#[test]
fn cocotbs_table_gives_each_test_its_own_row_with_or_without_the_log_before_it() {
    let summary = "   ** TEST      STATUS  SIM TIME (ns) **\n   ** m.case    PASS   5.00 **\n   ** m.case    FAIL   5.00 **\n   \
        ** TESTS=2 PASS=1 FAIL=1 SKIP=0   10.00 **\n";
    let log = ["running case (1/2)", "case passed", "running case (2/2)", "case failed"]
        .map(|text| format!("  5.00ns INFO     cocotb.regression   {text}\n"));
    assert_eq!(runs(&tree(&[("sim.log", &(log.concat() + summary))])), ["case pass", "case fail"]);
    assert_eq!(runs(&tree(&[("outcome.txt", summary)])), ["m.case pass", "m.case fail"]);
}

#[test]
fn the_simulators_folder_in_a_vunit_test_is_no_run() {
    let folder = format!("test_output/lib.tb_rx.idles_{}", "5a".repeat(20));
    let scratch = tree(&[
        (&format!("{folder}/output.txt"), "# run -all\n"),
        (&format!("{folder}/vunit_results"), "test_start:idles\ntest_suite_done\n"),
        (&format!("{folder}/modelsim/transcript"), "# vsim -view vsim.wlf\n# ** Error: no such dataset\n"),
    ]);
    assert_eq!(runs(&scratch), ["lib.tb_rx.idles pass"]);
}
