//! Real cocotb 1.9 and 2, pytest and VUnit run the benches in `tests/frameworks`, and triage must count as they do.

use crate::support::Scratch;
use crate::triage::table;

/// The variables that name a Python environment with each version of cocotb.
const COCOTB: [(&str, &str); 2] = [("COCOTB_1_ENV", ""), ("COCOTB_2_ENV", "adder_tests.")];

/// Runs `script` in a copy of one of the benches, with a Python environment first on the path.
fn after(bench: &str, environment: &str, script: &str) -> Scratch {
    let (scratch, programs) = (Scratch::new(), std::env::var(environment).expect("tests/run sets this"));
    for file in std::fs::read_dir(format!("tests/frameworks/{bench}")).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), scratch.path().join(file.file_name())).unwrap();
    }
    let script = format!("PATH=\"$0/bin:$PATH\"; {script}");
    scratch.command("sh").args(["-c", &script, &programs]).output().unwrap();
    scratch
}

/// Sorted, since each kind of file has its own order.
fn runs(scratch: &Scratch, path: &str) -> Vec<String> {
    let mut runs = table(&scratch.json(&["triage", path])["runs"], &["test", "verdict"]);
    runs.sort();
    runs
}

fn remove(scratch: &Scratch, name: &str) {
    assert!(scratch.command("rm").args(["-r", name]).status().unwrap().success());
}

#[test]
#[ignore = "needs cocotb and Icarus"]
fn each_test_of_cocotb_on_icarus_is_one_run_by_its_log_its_results_or_both() {
    for (environment, prefix) in COCOTB {
        let scratch = after("cocotb", environment, "make >sim.log 2>&1");
        let wanted = |verdicts: [&str; 5]| -> Vec<String> {
            let tests = ["carries", "design_complains", "fails_as_expected", "last", "wrong_sum"];
            tests.iter().zip(verdicts).map(|(test, verdict)| format!("{prefix}{test} {verdict}")).collect()
        };
        // Under cocotb 1.9 the design's error comes out after the summary, where it could be any test's.
        let by_log = wanted(if prefix.is_empty() { ["fail"; 5] } else { ["pass", "fail", "pass", "pass", "fail"] });
        let by_results = wanted(["pass", "pass", "pass", "pass", "fail"]);
        assert_eq!(
            [runs(&scratch, "."), runs(&scratch, "sim.log"), runs(&scratch, "results.xml")],
            [by_log.clone(), by_log, by_results.clone()]
        );
        let report = scratch.json(&["triage", ".", "--ignore", "operand 77"]);
        let failed: Vec<_> = report["runs"].as_array().unwrap().iter().filter(|run| run["verdict"] == "fail").collect();
        assert_eq!(
            (failed.len(), &failed[0]["bench"], &failed[0]["first_error"]["msg"]),
            (1, &"adder_tests".into(), &"AssertionError: assert 3 == 4".into())
        );
        assert_eq!(scratch.run(&["explain", "sim.log"]).status, 1);
        remove(&scratch, "sim.log");
        assert_eq!(runs(&scratch, "."), by_results);
    }
}

#[test]
#[ignore = "needs cocotb and Icarus"]
fn the_test_in_which_cocotb_on_icarus_dies_does_not_pass() {
    for (environment, prefix) in COCOTB {
        let found = runs(&after("cocotb", environment, "DIE=1 make >sim.log 2>&1"), ".");
        assert_eq!([&found[0], &found[3]], [&format!("{prefix}carries pass"), &format!("{prefix}last fail")]);
    }
}

#[test]
#[ignore = "needs cocotb and Icarus"]
fn each_pytest_case_of_cocotb_on_icarus_is_one_run_at_any_verbosity() {
    let wanted = ["test_width[12] fail", "test_width[4] pass", "test_width[8] pass"];
    for (environment, _) in COCOTB {
        for options in ["--junitxml junit.xml", "-q", "-v", "-v -s", "-s", "-v -n 2", "-rA --color=yes"] {
            let scratch = after("cocotb", environment, &format!("pytest {options} >pytest.log 2>&1"));
            assert_eq!(runs(&scratch, "."), wanted, "{environment} {options}");
            let report = scratch.json(&["triage", "."]);
            assert!(
                report["buckets"][0]["title"].as_str().unwrap().contains("AssertionError"),
                "{environment} {options}: {report}"
            );
            remove(&scratch, "sim_build");
            let mut verdicts = table(&scratch.json(&["triage", "."])["runs"], &["verdict"]);
            verdicts.sort();
            assert_eq!(verdicts, ["fail", "pass", "pass"], "{environment} {options}");
        }
    }
}

#[test]
#[ignore = "needs VUnit and GHDL"]
fn each_test_of_vunit_is_one_run_by_its_folders_its_console_its_report_or_all() {
    let scratch = after("vunit", "COCOTB_2_ENV", "python run.py -x report.xml >run.log 2>&1");
    let wanted = [
        "lib.tb_apart.counts up pass",
        "lib.tb_apart.hangs fail",
        "lib.tb_apart.leaves_early fail",
        "lib.tb_apart.wrong_count fail",
        "lib.tb_together.first pass",
        "lib.tb_together.second fail",
    ];
    for path in [".", "vunit_out", "run.log", "report.xml"] {
        assert_eq!(runs(&scratch, path), wanted, "{path}");
        let labels = table(&scratch.json(&["triage", path])["runs"], &["test", "label"]);
        assert!(labels.contains(&"lib.tb_together.second |check|level - Got 3. Expected 4.".to_owned()), "{labels:?}");
    }
}
