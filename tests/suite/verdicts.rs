//! One log at a time: what each tool's lines mean for the verdict, the first error, the test and the seed.

use std::collections::HashSet;
use std::io::Write;

use dvlens::io::Progress;
use dvlens::run::{Run, Verdict, template};
use dvlens::triage::{TriageOptions, triage};

use crate::support::Scratch;

pub const UVM_START: &str = "UVM_INFO @ 0: reporter [RNTST] Running test lane_test...\n";
pub const UVM_CLEAN_END: &str = "\n--- UVM Report Summary ---\n\n** Report counts by severity\nUVM_INFO :    9\nUVM_WARNING :    1\nUVM_ERROR :    0\nUVM_FATAL :    0\n";
pub const FINISH: &str = "bench.sv:90: $finish called at 5000 (1ps)\n";

/// Writes a file that is old enough not to be watched for growth.
pub fn write_old(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) -> std::path::PathBuf {
    let path = scratch.write(name, content);
    std::fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    path
}

pub fn judge(log: impl AsRef<[u8]>) -> Run {
    let scratch = Scratch::new();
    let log = write_old(&scratch, "sim.log", log);
    let runs = triage(std::slice::from_ref(&log), &TriageOptions::default(), &Progress::default()).unwrap().runs;
    dvlens::run::only_run(&log, runs.iter()).unwrap().clone()
}

/// Each log, the line of its first error, its label, and its time.
pub const FAILURES: &[(&str, u64, &str, &str)] = &[
    (
        "UVM_ERROR C:\\my tb\\s.sv(9) @ 12.500 ns: uvm_test_top.a[2].sqr@@top.rd [Bad Data] lane 3 @ port [x]\n",
        1,
        "Bad Data|uvm_test_top.a[*].sqr@@top.rd|lane 3 @ port [x]",
        "12.500 ns",
    ),
    ("UVM_FATAL(UVM_NONE) @ 0: reporter [NOCOMP] \n-----\nnothing built\n", 1, "NOCOMP|reporter|nothing built", "0"),
    ("UVM_ERROR @ 7.5 us: (sb.sv:20) [uvm_test_top.sb] Check failed\n", 1, "|uvm_test_top.sb|Check failed", "7.5 us"),
    ("UVM_ERROR [40ns] sb: own layout\n", 1, "||[40ns] sb: own layout", ""),
    ("UVM_INFO t.sv(1) @ 90: uvm_test_top [END] ** TEST FAILED **\n", 1, "END|uvm_test_top|** TEST FAILED **", "90"),
    ("UVM_ERROR :    2\n", 1, "||UVM_ERROR : 2", ""),
    (
        "Warning-[W] Mismatch\n\nError-[CNST-CIF] Constraints inconsistency failure\nitem.sv, 31\n  No solution.\n",
        3,
        "CNST-CIF||Constraints inconsistency failure",
        "",
    ),
    (
        "\"q.sv\", 5: tb.q.a_room: started at 30ns failed at 40ns\n\tOffending '(!full)'\nError: \"q.sv\", 5: tb.q.a_room: at time 40 ns\nfull\n",
        1,
        "a_room|tb.q.a_room|Offending '(!full)'",
        "40ns",
    ),
    ("Fatal: \"tb.sv\", 12: tb.chk: at time 340 ns\nno credit\n", 1, "|tb.chk|no credit", "340 ns"),
    (
        "An unexpected termination has occurred in ./simv due to a signal\n",
        1,
        "||An unexpected termination has occurred",
        "",
    ),
    (
        "xmsim: *E,TCLERR: no such probe\nxmsim: *E,ASRTST (./q.sv,5): (time 40 NS) Assertion tb.q.a_room has failed (2 cycles, starting 30 NS)\n",
        2,
        "a_room|tb.q.a_room|assertion failed",
        "40 NS",
    ),
    ("xmsim: *E,ERRSEV (./q.sv,5): (time 40 NS).\ntb.q\nno room\n", 1, "ERRSEV|tb.q|no room", "40 NS"),
    (
        "ncsim: *E,TRNULLID: NULL pointer dereference.\n     File: ./d.sv, line = 2, pos = 1\n    Scope: lib.drv::run\n     Time: 7 FS + 0\n",
        1,
        "TRNULLID|lib.drv::run|NULL pointer dereference.",
        "7 FS",
    ),
    (
        "xrun: *E,ELBERR: Error (*E) during elaboration\nxmelab: *F,CUMSTS: No timescale.\n",
        2,
        "CUMSTS||No timescale.",
        "",
    ),
    (
        "# ** Error: Unable to lock WLF file\n# ** Error: Assertion error.\n#    Time: 25 ns Started: 19 ns  Scope: tb.a_gnt File: tb.sv Line: 2\n",
        2,
        "a_gnt|tb.a_gnt|Assertion error.",
        "25 ns",
    ),
    ("** Error (suppressible): tb.sv(36): (vlog-7027) No such name\n", 1, "vlog-7027||No such name", ""),
    (
        "** Error: ** while parsing file included at top.sv(8)\n** at pkg.sv(6): (vlog-2730) Undefined variable\n",
        1,
        "vlog-2730||Undefined variable",
        "",
    ),
    (
        "# ** Failure: no ack\n#    Time: 5 ns  Iteration: 0  Process: /tb/main File: tb.vhd\n",
        1,
        "|/tb/main|no ack",
        "5 ns",
    ),
    ("# vsim top\n# ** Note: $finish    : tb.sv(5)\n# Errors: 1, Warnings: 0\n", 3, "||Errors: 1, Warnings: 0", ""),
    (
        "Error Analysis: none\nError: Assertion violation\nTime: 45 ps  Iteration: 0  Process: /tb/a  Scope: tb.a_idle  File: /w/tb.v Line: 4\n",
        2,
        "a_idle|tb.a_idle|Assertion violation",
        "45 ps",
    ),
    ("Error: 7\nTime: 45 ps  Iteration: 0  Process: /tb/a  Scope: tb  File: /w/tb.v Line: 4\n", 1, "|tb|7", "45 ps"),
    (
        "ERROR: [VRFC 10-2991] 'rows' is not declared [/w/tb.sv:56]\nERROR: [XSIM 43-3322] failed\n",
        1,
        "VRFC 10-2991||'rows' is not declared",
        "",
    ),
    ("FATAL_ERROR: The kernel stopped. Process will terminate.\n", 1, "||The kernel stopped", ""),
    (
        "# ASSERT: Error: ASRT_0005 tb.sv(33): Assertion \"a_ack\" FAILED at time: 55ns, scope: tb, start-time: 5ns\n",
        1,
        "a_ack|tb|Assertion \"a_ack\" FAILED",
        "55ns",
    ),
    (
        "# RUNTIME: Fatal Error: RUNTIME_0029 env.sv (7): Null pointer access.\n",
        1,
        "RUNTIME_0029||Null pointer access.",
        "",
    ),
    (
        "# EXECUTION:: ERROR  : bad length\n# EXECUTION:: Time: 10 ns,  Iteration: 0,  Instance: /tb,  Process: main.\n",
        1,
        "|/tb|bad length",
        "10 ns",
    ),
    (
        "=E:[UndefIdentifier]:\n    These names are not declared:\n    mon.sv:5:9   foo\n",
        1,
        "UndefIdentifier||These names are not declared:",
        "",
    ),
    ("=F:[UsageMeter (2026-03-04 10:00:00 +0000)] no lease\n", 1, "UsageMeter||no lease", ""),
    (
        "[700] %Fatal: tb.sv:4: Assertion failed in TOP.tb.a_room.unnamedblk1: full\n%Error: tb.sv:4: Verilog $stop\n",
        1,
        "a_room|tb.a_room.unnamedblk1|full",
        "700",
    ),
    (
        "%Error-PINMISSING: top.v:2:14: Cell has a missing pin\n%Error: Exiting due to 1 error(s)\n",
        1,
        "PINMISSING||Cell has a missing pin",
        "",
    ),
    ("ERROR: tb.sv:4: \nsaid later\n       Time: 750  Scope: tb.chk\n", 1, "|tb.chk|said later", "750"),
    ("top.v:7: syntax error\n", 1, "||syntax error", ""),
    ("tb.vhd:6:3:@20ns:(report error): bad parity\nsimulation finished @40ns\n", 1, "||bad parity", "20ns"),
    ("tb.vhd:6:3: no declaration for \"clk\"\nghdl:error: compilation error\n", 1, "||no declaration for \"clk\"", ""),
    ("** Fatal: 45ns+1: Assertion Error: out of range\n", 1, "||out of range", "45ns"),
    (
        "    9.00ns INFO     cocotb.regression                  add failed\n                                                       Traceback (most recent call last):\n                                                       ValueError: no\n",
        1,
        "|add|ValueError: no",
        "9.00ns",
    ),
    (
        "    9.00ns ERROR    cocotb.regression                  Test Failed: add (result was AssertionError)\n",
        1,
        "|add|Test Failed: add (result was AssertionError)",
        "9.00ns",
    ),
    (
        "ERROR: results.xml was not written by the simulation!\n",
        1,
        "||ERROR: results.xml was not written by the simulation!",
        "",
    ),
    (
        "%%     90 ns    Alert  ERROR     in rx,   late\n%% DONE  FAILED  Tb\n%% DONE  PASSED  Tb2\n",
        1,
        "|rx|late",
        "90 ns",
    ),
    (
        "UVVM: ***  TB_ERROR #1  ***\nUVVM:            65 ns   seq\nUVVM:                    no grant\nUVVM:\n",
        1,
        "|seq|no grant",
        "65 ns",
    ),
    ("Starting lib.tb_x.a\nfail (P=0 S=0 F=1 T=1) lib.tb_x.a\n", 2, "||fail (P=0 S=0 F=1 T=1) lib.tb_x.a", ""),
    ("run.sh: line 3:  4711 Segmentation fault      (core dumped) ./simv +seed=5\n", 1, "||Segmentation fault", ""),
    ("/bin/sh: 1: vsim: not found\nmake: *** [Makefile:3: run] Error 127\n", 1, "||vsim: not found", ""),
    (
        "[120] FAIL: lane 2 is stuck\nFATAL: tb.sv:9: TEST FAILED\n       Time: 900  Scope: tb\n",
        1,
        "||FAIL: lane 2 is stuck",
        "120",
    ),
    ("TEST FAILED\nERROR: tb.sv:9: the cause\n", 2, "||the cause", ""),
];

#[test]
fn each_tools_first_error_is_found_however_the_log_was_saved() {
    for &(log, line, label, time) in FAILURES {
        let coloured: String = log.lines().map(|line| format!("\x1b[1;31m{line}\x1b[0m\r\n")).collect();
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(log.as_bytes()).unwrap();
        for saved in [
            log.into(),
            coloured.into_bytes(),
            packed.finish().unwrap(),
            format!("\u{feff}{log}TEST PASSED\n").into_bytes(),
        ] {
            let run = judge(saved);
            assert_eq!(run.verdict, Verdict::Fail, "{log}");
            let error = run.first_error.unwrap();
            assert_eq!(
                (error.line, run.classification.unwrap().label.clone(), error.time.unwrap_or_default()),
                (line, label.to_owned(), time.to_owned())
            );
        }
    }
}

#[test]
fn a_time_after_the_severity_is_the_errors_time() {
    let lines = [
        ("ERROR @ 55685 ns: no ack", Some("55685 ns")),
        ("[ERROR] at time 120 no ack", Some("120")),
        ("FATAL at 3us: no ack", Some("3us")),
        ("ERROR at 4096: wrong word", None),
    ];
    for (line, time) in lines {
        assert_eq!(judge(format!("{line}\n{FINISH}")).first_error.unwrap().time.as_deref(), time, "{line}");
    }
}

#[test]
fn a_pass_needs_an_end() {
    let passes = [
        "** TEST PASSED **\n",
        "PASS: reg 1\nPASS test=dma seed=3\n",
        "Test 1 passed\nAll 2 tests passed!\n",
        "$finish at simulation time 90\n",
        "TEST PASSED\nxmsim: *W,RNQUIE: Simulation is complete.\n",
        "# RUNTIME: Info: RUNTIME_0068 tb.sv (9): $finish called.\n# VSIM: Simulation has finished. There are no more test vectors to simulate.\n",
        "# End time: 1\n# Errors: 4, Warnings: 0\n# vsim top\n# run -all\n# PASS dma\n# quit\n",
        "# vsim top\n# run -all\n# Break in Process main at tb.vhd line 40\n# quit -f\n",
        "# RUNTIME: Info: RUNTIME_0141 tb.vhd (40): stop called.\n",
        "# vsim top\n# run -all\n# ** Note: $finish    : tb.sv(5)\n# Simulation stop requested.\n",
        "=T:Simulation terminated by $finish at time 20 (tb.sv:8);\n",
        "** Note: 10ns+0: FINISH called\n",
        "Info: /OSCI/SystemC: Simulation stopped by user.\n",
        "tb.vhd:9:3:@9ns:(assertion failure): Simulation Finished\nghdl:error: assertion failed\n",
        "%% Alert ERROR   in rx, provoked at 4 ns\n%% DONE  PASSED  Tb\n",
        &format!("{UVM_START}$finish called from file \"/uvm/base/uvm_root.svh\", line 5.\n"),
        &format!("{UVM_START}Simulation complete via $finish(1) at time 9 NS + 4\n/u/uvm_root.svh:457     $finish;\n"),
    ];
    for log in passes {
        assert_eq!(judge(log).classification.map(|place| place.label.clone()), None, "{log}");
    }
    let goes_on = "[10] a\n[20] b\n[30] c\n";
    let unfinished = [
        "",
        "PASS: reg 1\n",
        "PASS a_test\nPASS b_test\n",
        "TEST PASSED: first check\nTEST PASSED",
        "xmsim: *W,RNQUIE: Simulation is complete.\n",
        "=T:Event queue exhausted - terminating run.\n",
        "# VSIM: Simulation has finished. There are no more test vectors to simulate.\nquit\n# VSIM: Simulation has finished.\n",
        "# vsim top\n# run -all\n# waiting for ack\n# quit\n",
        "# vsim top\n# run 10ns\n# quit\n",
        "# vsim top\n# run -all\n# Break key hit\n# quit\n",
        "Parsing design file 'a.sv'\n   V C S   S i m u l a t i o n   R e p o r t\nTime: 0 ps\n",
        &format!("TEST PASSED\n{goes_on}"),
        &format!("{FINISH}running test second\n"),
        &format!("{UVM_START}TEST PASSED\n{FINISH}"),
        &format!("UVM_INFO a.sv(1) @ 5: uvm_test_top.env [A] started quietly\n{FINISH}"),
        &format!("{UVM_START}{UVM_CLEAN_END}{UVM_START}"),
        &format!("{UVM_START}{UVM_START}{UVM_CLEAN_END}"),
    ];
    for log in unfinished {
        assert_eq!(judge(log).verdict, Verdict::Incomplete, "{log}");
    }
}

#[test]
fn no_truncation_of_a_run_passes_before_its_end() {
    let uvm = format!("{UVM_START}UVM_INFO t.sv(4) @ 50: uvm_test_top [T] TEST PASSED\n{UVM_CLEAN_END}");
    let cocotb = "  0.00ns INFO     cocotb.regression   running test_a (1/1)\n  5.00ns INFO     cocotb.regression   test_a passed\n                  ** TESTS=1 PASS=1 FAIL=0\n";
    for log in [&uvm, cocotb] {
        for length in 0..=log.len() {
            let wanted = if length >= log.trim_end().len() { Verdict::Pass } else { Verdict::Incomplete };
            assert_eq!(judge(&log[..length]).verdict, wanted, "{:?}", &log[..length]);
        }
    }
}

/// Each tool's clean run: up to where it first shows its end, and the rest.
const PASSES: &[(&str, &str)] = &[
    ("Compiler version V; Runtime version V\n[10] PASS: reg 1\n$finish called from file", " \"tb.sv\", line 9.\n"),
    ("xcelium> source /x/xmsimrc\nxcelium> run\n[10] ok\nSimulation complete via $finish", "(1) at time 90 NS + 0\n"),
    ("# vsim top\n# run -all\n# Test 1 passed\n# ** Note: $finish", "    : tb.sv(5)\n# Errors: 0, Warnings: 0\n"),
    ("# KERNEL: Kernel process initialization done.\n# RUNTIME: Info: RUNTIME_0068", " tb.sv (9): $finish called.\n"),
    ("## xsim {top}\nTime resolution is 1 ps\n$finish called at time", " : 90 ns : File \"tb.sv\" Line 9\n"),
    ("=N:Starting event scheduler...\n=T:Simulation terminated by $finish", " at time 20 (tb.sv:8);\n"),
    ("[10] check 1 passed\n- tb.sv:9: Verilog $finish", "\n"),
    ("VCD info: dumpfile a.vcd opened for output.\nPASS: reg 1\ntb.sv:9: $finish called", " at 90 (1ps)\n"),
    ("tb.vhd:6:3:@20ns:(report note): all sent\nsimulation finished @", "40ns\n"),
    ("** Note: 5ns+0: sent\n** Note: 10ns+0: FINISH called", "\n"),
    ("%%  5 ns  Log  PASSED  in rx, one\n%% DONE  PASSED", "  Tb\n"),
    ("Starting lib.tb_x.a\npass (P=1 S=0 F=0 T=1) lib.tb_x.a\n==== Summary ====\npass 1 of 1\nAll passed", "!\n"),
    ("PASS: reg 1\nTEST PASSED: reg 2\nTest 3 passed\nAll 3 tests passed\n", ""),
    (
        "{\"ts\":0,\"kind\":\"run\"}\n{\"ts\":5,\"sev\":\"INFO\",\"msg\":\"TEST PASSED\"}\n{\"ts\":9,\"kind\":\"end\",\"verdict\":\"pass\"}",
        "\n",
    ),
];

#[test]
fn no_tools_clean_run_passes_when_cut_before_its_end() {
    for (to_end, rest) in PASSES {
        assert_eq!(judge(format!("{to_end}{rest}")).verdict, Verdict::Pass, "{to_end}");
        for length in 0..to_end.len() {
            assert_ne!(judge(&to_end[..length]).verdict, Verdict::Pass, "{:?}", &to_end[..length]);
        }
    }
}

#[test]
fn no_tools_failure_passes_wherever_it_is_cut() {
    let scratch = Scratch::new();
    // Cut after a `$finish` and before its only error, a log is that of a clean run.
    let logs = FAILURES.iter().filter(|(log, ..)| !log.contains("$finish"));
    let cuts = logs.flat_map(|(log, ..)| (0..log.len()).map(|length| &log[..length]));
    let files: Vec<_> = cuts.enumerate().map(|(at, cut)| write_old(&scratch, &format!("{at}.log"), cut)).collect();
    let runs = triage(&files, &TriageOptions::default(), &Progress::default()).unwrap().runs;
    let red: HashSet<_> = runs.iter().filter(|run| run.verdict != Verdict::Pass).map(|run| &run.path).collect();
    let passes = files.iter().filter(|file| !red.contains(file)).map(|file| std::fs::read_to_string(file).unwrap());
    assert_eq!(passes.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_file_with_several_simulations_passes_only_if_each_ended() {
    let record = |kind: &str, rest: &str| format!("{{\"ts\":0,\"kind\":\"{kind}\",{rest}}}\n");
    let [first, second] = [1, 2].map(|seed| record("run", &format!("\"seed\":{seed}")));
    let [pass, incomplete] = ["pass", "incomplete"].map(|verdict| record("end", &format!("\"verdict\":\"{verdict}\"")));
    let (vsim, dump) = ("# vsim top\n", "VCD info: dumpfile a.vcd opened for output.\n");
    let quiet_uvm = format!("{vsim}UVM_INFO a.sv(1) @ 5: uvm_test_top [A] at work\n");
    for (parts, wanted) in [
        (&[vsim, "[10] a\n", FINISH, vsim, "[10] a\n", FINISH][..], Verdict::Pass),
        (&[vsim, vsim, "[10] a\n", FINISH], Verdict::Pass),
        (&["[10] a\n", dump, "[20] b\n", FINISH], Verdict::Pass),
        (&[&first, &first, &pass, &second, &pass], Verdict::Pass),
        (&[vsim, "[10] a\n", vsim, "[10] a\n", FINISH], Verdict::Incomplete),
        (&[dump, "[10] a\n", dump, FINISH], Verdict::Incomplete),
        (&[vsim, "# run -all\n# quit\n", vsim, FINISH], Verdict::Incomplete),
        (&[&quiet_uvm, &quiet_uvm, UVM_CLEAN_END], Verdict::Incomplete),
        (&[&first, &second, &pass], Verdict::Incomplete),
        (&[&first, &incomplete, &first, &pass], Verdict::Incomplete),
        (&[&first, &pass, &second[..20]], Verdict::Incomplete),
        (&[&first, "{\"ts\":1,\"sev\":\"INFO\",\"m{\"ts\":2,\"sev\":\"ERROR\"}\n", &pass], Verdict::Incomplete),
    ] {
        assert_eq!(judge(parts.concat()).verdict, wanted, "{parts:?}");
    }
}

#[test]
fn a_summarys_row_for_an_id_is_no_verdict() {
    let log = format!("{UVM_START}{UVM_CLEAN_END}** Report counts by id\n[FAIL]     1\n[TEST FAILED]    12\n");
    assert_eq!(judge(&log).verdict, Verdict::Pass);
    assert_eq!(judge(format!("{log}\n[FAIL]     1\n")).verdict, Verdict::Fail);
}

#[test]
fn a_log_that_lost_a_block_is_no_pass() {
    let with_nuls = |count| judge(format!("[10] a\n{}[90] z\n{FINISH}", "\0".repeat(count))).verdict;
    assert_eq!([with_nuls(100), with_nuls(4096)], [Verdict::Pass, Verdict::Incomplete]);
}

#[test]
fn damaged_compression_is_never_a_pass() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(b"TEST PASSED\n").unwrap();
    let packed = packed.finish().unwrap();
    assert_eq!(judge(&packed).verdict, Verdict::Pass);
    assert_eq!(judge(&packed[..packed.len() - 3]).verdict, Verdict::Incomplete);
}

#[test]
fn a_kill_is_incomplete_under_its_own_label() {
    let kills = [
        (
            "TERM_RUNLIMIT: job killed after reaching LSF run time limit.\nExited with exit code 140.",
            "LSF|TERM_RUNLIMIT",
        ),
        (
            "slurmstepd: error: *** JOB 81 ON n4 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***",
            "Slurm|TIME LIMIT",
        ),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=81.batch.", "Slurm|OUT OF MEMORY"),
        ("failed 37 : qmaster enforced h_rt, h_cpu, or h_vmem limit", "Grid Engine|h_rt"),
        ("timeout: sending signal TERM to command 'simv'", "timeout|time limit"),
        ("run.sh: line 2: 4711 Killed   ./simv\nmake: *** [run] Error 137", "signal|Killed"),
    ];
    for (lines, label) in kills {
        let run = judge(format!("{UVM_START}{lines}\n"));
        assert_eq!(
            (run.verdict, run.classification.unwrap().label.clone()),
            (Verdict::Incomplete, format!("KILLED|{label}"))
        );
    }
}

#[test]
fn test_and_seed_come_from_the_tool_before_any_wording() {
    let long_seed = "9f".repeat(32);
    let traffic = "[5] a line of traffic\n".repeat(9000);
    let cases = [
        ("Command: simv +UVM_TESTNAME=a_test +ntb_random_seed=12\n".to_owned(), "a_test", "12"),
        (format!("# vsim -sv_seed random top\n# Sv_Seed = 77\n# {UVM_START}# seed is 5\n"), "lane_test", "77"),
        (format!("{UVM_START}SVSEED set randomly from command line: -41\n"), "lane_test", "-41"),
        (format!("{UVM_START}UVM_ERROR @ 1: r [E] e\n{traffic}  Random seed: {long_seed}\n"), "lane_test", &long_seed),
        ("Starting test sequence\ntestcase: burst, using random seed 0x1F\n".to_owned(), "burst", "0x1F"),
        (format!("{traffic}FAIL test=dma_copy seed=3\n"), "dma_copy", "3"),
    ];
    for (log, test, seed) in cases {
        let run = judge(log);
        assert_eq!((run.test.as_deref(), run.seed.as_deref()), (Some(test), Some(seed)));
    }
}

#[test]
fn a_template_masks_data_and_keeps_codes() {
    let masked = template("lane 4 of q[11] in  BUSY got 0x00ab_cdef not 'hffee txn: 90 seed=81 len 256 @ 77 ns");
    assert_eq!(masked, "lane 4 of q[*] in BUSY got <HEX> not <HEX> txn=<ID> seed=<SEED> len <N> @<T>");
}

#[test]
fn the_librarys_own_summary_table_states_no_failure_but_a_line_after_it_may() {
    let table = "UVM_INFO @ 9 ns: reporter [DVLENS/SUMMARY] UVM reports by id\n  |        1  info     TIMEOUT\n  \
                 |        2  warning  MISMATCH\n  | verdict: pass\n";
    let verdict = |after: &str| judge(format!("{UVM_START}{table}{after}{UVM_CLEAN_END}")).verdict;
    assert_eq!([verdict(""), verdict("dut: checksum FAILED\n")], [Verdict::Pass, Verdict::Fail]);
}
