//! Which files are no runs, and that each of them is accounted for.

use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::Value;

use crate::support::{Scratch, seeded};
use crate::triage::{failing, passing, started, table, tree};

fn questa(clock: &str, words: &str) -> String {
    format!(
        "# vsim -c top\n# Start time: {clock} on Mar 01,2027\n# run -all\n# {words}\n# ** Note: $finish    : top.sv(9)\n"
    )
}

fn sorted(report: &Value) -> [Vec<String>; 2] {
    [table(&report["runs"], &["path", "verdict"]), table(&report["left_out"], &["path", "reason", "error_line"])]
}

#[test]
fn copies_backups_summaries_and_other_tools_logs_are_listed_and_are_no_runs() {
    let (first, last) = (questa("09:00:00", "TEST PASSED"), questa("09:00:05", "TEST PASSED"));
    let scratch = tree(&[
        ("n/log/load_chk.log", &first),
        ("n/log/wrap_chk.log", &last),
        ("n/log/wrap_chk.log.bak", &questa("08:00:00", "TEST FAILED")),
        ("n/log/table.log", "| load_chk | PASSED |\n| wrap_chk | PASSED |\n"),
        ("n/sim.log", &last),
        ("n/transcript", "# do run.do\n"),
        ("n/compile.log", "QuestaSim-64 vlog 2021.1 Compiler 2021.01\nErrors: 0, Warnings: 0\n"),
        ("n/place.log", "Cadence Innovus(TM) Implementation System.\n**ERROR: (IMPLF-1): no such site\n"),
        ("n/fw/make_image.log", "packing 3 sections\n"),
        ("n/work/@_opt/href.log", "BEGIN\n"),
    ]);
    let left_out = [
        "n/compile.log build null",
        "n/fw/make_image.log no-simulation null",
        "n/log/table.log summary null",
        "n/log/wrap_chk.log.bak backup 4",
        "n/place.log other-tool 2",
        "n/sim.log copy null",
        "n/transcript no-simulation null",
        "n/work/@_opt tool-folder null",
    ];
    assert_eq!(
        sorted(&scratch.json(&["triage", "n"])),
        [&["n/log/load_chk.log pass", "n/log/wrap_chk.log pass"][..], &left_out]
    );
    let report = scratch.run(&["triage", "n"]);
    assert_eq!((report.status, report.stdout.lines().next()), (0, Some("2 runs: 2 passed; 2 left out with errors")));
    assert!(report.stdout.contains("n/place.log:2") && report.stdout.contains("no such site"), "{}", report.stdout);
    assert_eq!(
        scratch.run(&["triage", "n", "--left-out"]).stdout.lines().filter(|row| row.starts_with("    n/")).count(),
        8
    );
}

#[test]
fn a_summarys_failure_that_no_log_shows_keeps_the_regression_red() {
    let log = questa("09:00:00", "at work");
    let scratch = tree(&[
        ("n/load_chk.log", &log),
        ("n/wrap_chk.log", &log),
        ("n/table.log", "load_chk PASSED\nwrap_chk FAILED\n"),
    ]);
    assert_eq!(
        sorted(&scratch.json(&["triage", "n"]))[0],
        ["n/load_chk.log pass", "n/table.log fail", "n/wrap_chk.log pass"]
    );
}

#[test]
fn a_simulation_under_its_tools_default_name_is_a_run_unless_it_repeats_one() {
    for (transcript, is_run) in [
        (questa("09:00:00", "TEST PASSED") + "# quit\n", false),
        (questa("07:30:00", "TEST PASSED"), true),
        (questa("09:00:00", "ERROR: word lost"), true),
    ] {
        let own = questa("09:00:00", "TEST PASSED");
        let scratch = tree(&[
            ("n/a/sim.log", &own),
            ("n/b/sim.log", &questa("09:00:09", "ERROR: late")),
            ("n/sim/transcript", &transcript),
        ]);
        assert_eq!(sorted(&scratch.json(&["triage", "n"]))[0].len(), 2 + usize::from(is_run), "{transcript}");
    }
}

#[test]
fn only_the_latest_attempt_of_a_dvsim_job_is_a_run() {
    let scratch = tree(&[
        ("n/0.a.5/20270301_010203/run.log", &failing("a", 5, "CRC")),
        ("n/0.a.5/latest/run.log", &passing("a", 5)),
    ]);
    assert_eq!(
        sorted(&scratch.json(&["triage", "n"])),
        [["n/0.a.5 pass"], ["n/0.a.5/20270301_010203/run.log backup 3"]]
    );
}

#[test]
fn logs_are_found_under_a_second_extension_and_as_a_benchs_text_files() {
    let scratch = tree(&[
        ("n/iss/sort.log.iss", &failing("fw", 1, "PC")),
        ("n/plain/add.txt", "All 4 tests passed\n"),
        ("n/plain/sub.txt", "ERROR: 3 - 1 gave 4\n"),
        ("n/plain/vectors.txt", "00 01\n"),
    ]);
    assert_eq!(
        sorted(&scratch.json(&["triage", "n"])),
        [&["n/iss fail", "n/plain/add.txt pass", "n/plain/sub.txt fail"][..], &[]]
    );
}

#[test]
fn a_job_folder_with_no_log_is_incomplete() {
    let scratch = tree(&[("n/a/1/sim.log", &passing("a", 1)), ("n/a/2/dump.vcd", ""), ("n/rtl/top.sv", "")]);
    ["n/b/3", "n/coverage"].iter().for_each(|folder| std::fs::create_dir_all(scratch.path().join(folder)).unwrap());
    let runs = table(&scratch.json(&["triage", "n"])["runs"], &["path", "test", "seed", "label"]);
    assert_eq!(
        runs,
        ["n/a/1 a 1 null", "n/a/2 a 2 INCOMPLETE||the job left no log", "n/b/3 b 3 INCOMPLETE||the job left no log"]
    );
}

#[test]
fn a_job_that_got_no_further_than_its_script_or_its_build_is_incomplete() {
    for (name, text) in [("run.sh", "./simv\n"), ("compile.log", "Compiling\n")] {
        let (done, cut) = (format!("n/add/{name}"), format!("n/mul/{name}"));
        let scratch = tree(&[("n/add/sim.log", "TEST PASSED\n"), (&done, text), (&cut, text)]);
        let runs = table(&scratch.json(&["triage", "n"])["runs"], &["path", "verdict"]);
        assert_eq!(runs, ["n/add pass", "n/mul incomplete"], "{name}");
    }
}

#[test]
fn a_case_outside_any_suite_is_a_run_too() {
    let report = r#"<testsuites><testsuite><testcase name="b"/></testsuite><testcase name="a"><failure/></testcase></testsuites>"#;
    let runs = table(&tree(&[("n/r.xml", report)]).json(&["triage", "n"])["runs"], &["test", "verdict"]);
    assert_eq!(runs, ["a fail", "b pass"]);
}

#[test]
fn a_failure_that_only_a_summary_or_a_job_log_knows_of_is_no_green_night() {
    let cancelled = "slurmstepd: error: *** JOB 12 ON n1 CANCELLED AT 2027-01-01T00:00:00 DUE TO TIME LIMIT ***\n";
    for (name, text, status) in [
        ("n/summary.txt", "add PASS\nsub PASS\nmul FAIL\n", 1),
        ("n/slurm-12.out", cancelled, 1),
        ("n/summary.txt", "add PASS\nsub PASS\n", 0),
    ] {
        let scratch = tree(&[("n/add/sim.log", "TEST PASSED\n"), ("n/sub/sim.log", "TEST PASSED\n"), (name, text)]);
        assert_eq!(scratch.run(&["triage", "n"]).status, status, "{text}");
    }
}

#[test]
fn a_plain_bench_that_hung_or_failed_is_a_run_whatever_its_log_is_called() {
    let passed = "start\nTEST PASSED\n";
    for (passing, other, text) in [
        ("n/fifo.log", "n/uart.log", "start\n"),
        ("n/fifo.out", "n/uart.out", "start\n"),
        ("n/dma.log", "n/dma_burst.log", "start\n"),
        ("n/fifo/stdout.log", "n/uart/stdout.log", "start\n"),
        ("n/fifo.log", "n/merge_sort.log", "ERROR: data mismatch\n"),
        ("n/fifo.log", "n/turbo.log", "TEST FAILED\ntb.v:3: $finish called at 9 (1s)\n"),
        ("n/fifo/sim.log", "n/gate/sim.log", "Yosys 0.33\nERROR: data mismatch\n"),
        ("n/fifo/sim.log", "n/flash_backup/sim.log", "TEST FAILED\n"),
        ("n/fifo/sim.log", "n/regress.log", "fifo PASSED\nuart FAILED\n"),
    ] {
        let scratch = tree(&[(passing, passed), (other, text)]);
        let verdicts = table(&scratch.json(&["triage", "n"])["runs"], &["verdict"]);
        assert_eq!((verdicts.len(), verdicts.iter().filter(|verdict| *verdict == "pass").count()), (2, 1), "{other}");
    }
    let with_status = tree(&[
        ("r/sim.log", "tb.v:3: $finish called at 9 (1s)\n"),
        ("r/status", "FAILED\n"),
        ("r/cpu_trace.log", "0 nop\n"),
    ]);
    assert_eq!(table(&with_status.json(&["triage", "r"])["runs"], &["verdict"]), ["fail"]);
}

#[test]
fn a_whole_project_gives_only_its_simulations() {
    let xrun = "TOOL:\txrun\t23.03: Started on Mar 01, 2027 at 09:00:00 UTC\n";
    let scratch = tree(&[
        ("p/xrun.log", &format!("{xrun}Simulation complete via $finish(1) at time 9 NS + 0\n")),
        ("p/vcs.log", "Error-[SE] Syntax error\n"),
        ("p/rtl/xrun.log", &format!("{xrun}xrun: *E,FILEMIS: Cannot find the provided file a.sv.\n")),
        ("p/synth/flow.log", "ABC: Error: The network is combinational.\n"),
        ("p/gpu/profile.log", "==ERROR== no permission\n"),
        ("p/fpga/vivado.log", "Time resolution is 1 ps\n$finish called at time : 9 ns\n"),
        ("p/fpga/top.sim/sim_1/behav/xsim/simulate.log", "Time resolution is 1 ps\nstarted\n"),
        ("p/fpga/top.runs/synth_1/job.id.log", "1\n"),
        ("p/tests/results.xml", r#"<testsuite><testcase name="a"/></testsuite>"#),
        ("p/seeds/1/sim.log", &passing("a", 1)),
    ]);
    std::fs::create_dir(scratch.path().join("p/seeds/2")).unwrap();
    let wanted = [
        "p/vcs.log fail",
        "p/xrun.log pass",
        "p/fpga/top.sim/sim_1/behav/xsim incomplete",
        "p/rtl fail",
        "p/seeds/1 pass",
        "p/seeds/2 incomplete",
        "p/tests/results.xml pass",
    ];
    let mut found = sorted(&scratch.json(&["triage", "p"]))[0].clone();
    found.sort_by_key(|run| wanted.iter().position(|wanted| wanted == run));
    assert_eq!(found, wanted);
}

#[test]
fn another_files_noise_neither_fails_a_simulation_nor_hides_its_error() {
    for (words, wanted) in [("TEST PASSED", "null"), ("ERROR: word lost", "||word lost")] {
        let scratch = tree(&[
            ("r/run.log", &questa("09:00:00", words)),
            ("r/setup.log", "/bin/sh: 1: ./env.sh: not found\n"),
            ("r/compile.log", "** Error: (vlib-35) Failed to create directory \"work\".\nErrors: 0, Warnings: 0\n"),
        ]);
        assert_eq!(table(&scratch.json(&["triage", "r"])["runs"], &["label"]), [wanted]);
    }
}

#[test]
fn what_kept_the_simulator_from_starting_is_the_farms_fault() {
    for (log, wanted) in [
        ("Makefile.sim:9: *** Unable to locate command >vvp<.  Stop.\nError: step failed with code 2.\n", "host true"),
        (
            "Cannot connect to the license server.\nThe connection failed.\n Failed to obtain license...\n",
            "licence true",
        ),
        ("# vsim top\n# ** Fatal: (SIGINT) Compile interrupted.\n# Error loading design\n", "killed true"),
    ] {
        assert_eq!(
            table(&tree(&[("sim.log", log)]).json(&["triage", "."])["buckets"], &["kind", "infrastructure"]),
            [wanted]
        );
    }
}

#[test]
fn an_unfinished_log_of_the_last_minutes_is_incomplete_and_possibly_running() {
    let scratch = tree(&[("n/a/1/sim.log", &started("a", 1))]);
    let minutes_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(240);
    std::fs::File::open(scratch.write("n/a/2/sim.log", started("a", 2))).unwrap().set_modified(minutes_ago).unwrap();
    assert_eq!(
        table(&scratch.json(&["triage", "n"])["runs"], &["verdict", "possibly_running"]),
        ["incomplete null", "incomplete true"]
    );
    assert!(scratch.run(&["triage", "n"]).stdout.contains("seed 2  (possibly still running)"));
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_log_is_in_a_run_or_is_listed(files in prop::collection::vec((0..7usize, 0..11usize, 0..9usize), 1..9)) {
        let folders = ["", "logs/", "a/", "a/1/", "a/2/", "b/sim/", "backup/"];
        let names = ["sim.log", "a_1.log", "b.log", "transcript", "xrun.log", "compile.log", "slurm-4.out", "regress.log", "sim.log.bak", "novas.log", "synth.log"];
        let contents = [
            passing("a", 1), failing("a", 2, "CRC"), started("b", 3), questa("09:00:00", "TEST PASSED"), "ERROR: no ack\n".into(),
            "TEST FAILED\n".into(), "Error-[SE] Syntax error\n".into(), "Killed\n".into(), "sh: 1: x: not found\n".into(),
        ];
        let (scratch, mut written) = (Scratch::new(), BTreeSet::from(["n/z/9/sim.log".to_owned()]));
        scratch.write_aged("n/z/9/sim.log", passing("z", 9));
        for (folder, name, content) in files {
            let path = format!("n/{}{}", folders[folder], names[name]);
            scratch.write_aged(&path, &contents[content]);
            written.insert(path);
        }
        let report = scratch.json(&["triage", "n"]);
        let in_runs = report["runs"].as_array().unwrap().iter().flat_map(|run| run["logs"].as_array().unwrap());
        let mut listed: Vec<_> = in_runs.map(|log| log.as_str().unwrap().to_owned()).chain(table(&report["left_out"], &["path"])).collect();
        listed.sort();
        prop_assert_eq!(listed, Vec::from_iter(written));
    }
}

#[test]
fn a_night_that_is_named_by_a_number_is_sorted_as_any_other() {
    let (first, last) = (questa("09:00:00", "TEST PASSED"), questa("09:00:05", "TEST PASSED"));
    let scratch = tree(&[
        ("0102/log/load_chk.log", &first),
        ("0102/log/wrap_chk.log", &last),
        ("0102/sim.log", &last),
        ("0102/table.log", "| load_chk | PASSED |\n| wrap_chk | PASSED |\n"),
    ]);
    let [runs, left_out] = sorted(&scratch.json(&["triage", "0102"]));
    assert_eq!(runs, ["0102/log/load_chk.log pass", "0102/log/wrap_chk.log pass"]);
    assert_eq!(left_out, ["0102/sim.log copy null", "0102/table.log summary null"]);
}

#[test]
fn a_trace_of_instructions_is_no_run() {
    let trace = "  130 ns  00000080  addi x1, x0, 1\n  140 ns  00000084  jal x0, 8\n";
    let scratch = tree(&[("n/hello/sim.log", &passing("hello", 1)), ("n/traces/trace_core_0.log", trace)]);
    assert_eq!(table(&scratch.json(&["triage", "n"])["runs"], &["test", "verdict"]), ["hello pass"]);
}

#[test]
fn a_capture_of_xsims_output_and_its_own_log_are_one_run() {
    let output = |top: &str, line: &str| format!("# xsim {{{top}}} -runall\n{line}\n$finish called at time : 9 ns\n");
    let scratch = tree(&[
        ("x/simulate.log", &output("tb_arbiter", "ERROR: no grant")),
        ("x/captured.log", &output("tb_bus", "all done")),
        ("x/xsim.log", &format!("# Start of session at: Tue Oct 14 16:50:55 2025\n{}", output("tb_bus", "all done"))),
    ]);
    let [runs, left_out] = sorted(&scratch.json(&["triage", "x"]));
    assert_eq!(runs, ["x/captured.log pass", "x/simulate.log fail"]);
    assert_eq!(left_out, ["x/xsim.log console null"]);
}
