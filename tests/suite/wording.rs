//! A testbench's own words: which lines fail a run, which leave it undecided, and which end it.

use dvlens::log::{Statement, statement_in};
use dvlens::run::Verdict;
use proptest::prelude::*;

use crate::support::{Scratch, seeded};
use crate::triage::table;
use crate::verdicts::{FINISH, UVM_CLEAN_END, UVM_START, judge};

const FAILURES: &str = r#"
TEST FAILED
** TEST FAILED **
FAIL test=dma seed=3
[FAIL] lane
sendingERROR: no ack
[SCO]: Data Mis-match
INFO: tick ERROR: rtl/fifo.sv:28: overflow
Test 0 failed
Result: FAIL
[TB] Simulation FAILED with 3 errors
263	***TEST_FAILED***
uart_test: FAILED
Some tests failed!
[2 TEST(S) FAILED]
4100: [checker] Outcome: TEST FAILED
[env] no reply..TEST FAILED..giving up
Observer: Timeout, Test LED (GL) Failed
7   rotate    ✗ FAIL (code=2)
❌ lane 2
1 0 0 FAIL
a=1 b=1 sum=0 FAIL
FAIL addr=0 data=1
FAIL: 0 + 1 gave 2
FAIL: 0, expected 1
Failed to read the boot image
failed comparison of mosi
check of bank 3 failed
The design did not pass
26 passed, 1 failed
PASS: 41  FAIL: 3
PASS 41 FAIL 3
41 PASS 3 FAIL
passed=7 failed=1
Failed 2 of 9 tests
3/20 tests failed
Errors: 3
FAILED: 2
Number of failed vectors : 12
fail_count = 2
There are 17 errors
finished with 2 errors
Simulation finished with errors
Mismatches: 7 in 90 samples
ERROR: 0 != 1
[50] ERROR: no ack
                  70 ERROR: wrong level
                   0 ERROR: wrong level
error: wrong level
Error! the strobe must not change
Error at address 12
Error reading the vectors
ERROR level is too high
*** ERROR *** wrong level
<ERROR> wrong level
[ERR] wrong level
sending frame 4 ... ERROR: chk.sv:8: no echo
tb.mem.check: at time 910.0 ps ERROR: tRAS violation
   CHK_FATAL : one_hot : two bits are set : time 30
Data error at word 7
Parity error: expected 1, got 0
Read value is wrong, expected 3 but got 4
ERROR: the flag did not rise as expected
ValueError: the image is short
Traceback (most recent call last):
Data mismatch
Read is bad! Must be 3, you got 4
Mismatch Detected!
MISMATCH @ 40: exp=1 act=0
word 7 does not match the model
TIMEOUT
Timeout!
Timeout waiting for ready
Simulation timed out
[watchdog] Time out, no progress
Watchdog expired
测试失败
Test 3: Data mismatch
Expected value does not match actual value
Verify failed at 0x10
Zero flag mismatch
Divide by zero test failed
Test completed successfully with 3 errors
Write OK, read mismatch at 0x10
FAIL[add]: 3 != 4
Data-mismatch at 0x10
Test failed.See above
Test("add") FAILED
Timeout of 1000 cycles reached
Watchdog timer expired
Not all tests passed
numFailed: 2
TRACE mismatch at pc 100
add    signed    mismatch
HIT BAD TRAP
not ok 3 - sum
[INFO] dma_copy FAILED
"#;

const UNDECIDED: &str = r#"
Parity error detected
Bus error
Expected 7 but was 8
Expected value 12, actual value 13
CRC errors: 3
resp=ERROR
error_count = 2
Unexpected response on channel 2
setup violation on D
rx timeout
Bad!
word 7: expected 12, got 13
FAILED TESTS:
Case 2: read error
No response timeout
Injected error not detected
Error code 5 returned by DUT
errorCount: 3
9/10 tests passed
0 passed, 0 failed
TEST SKIPPED
expected 8'h12 got 8'h13
exp_data=12 act_data=13
Cannot open the golden file
Files a.txt and b.txt differ
[INFO] Simulation finished with 3 errors
"#;

const HARMLESS: &str = r#"
0 clk=0 DONE=x ERROR=x
| Send a short frame (wrong number of bytes)
Unable to lock WLF file "vsim.wlf". errno 11
0 failed
12 passed, 0 failed
Tests: 0 failed
Total 0 tests failed
FAIL: 0
FAILED TESTS = 0
Tests failed: 0 / 9
Failed  0 :
Failed 0 of 4 tests
PASS=9 FAIL=0
PASS 9 FAIL 0
9 PASS 0 FAIL
checks=9 passes=9 fails=0 -> PASS
Mismatches: 0 in 90 samples
Total mismatches = 0
error count: 0
Errors: none
0 error(s), 0 warning(s)
	errors: 0, warnings: 0
No errors found
No parity errors or mismatches
finished without any errors
The check did not fail
error-free transfer
ERROR: 0
Error: 0.002
Max error = 3
Mean squared error: 0.25
Error Analysis:
TIMEOUT = 1000
timeout value is 50
[10] level=1 error=0
[10] level=1 error=1
[10] level=1 error_irq=1
running test error_irq_test
Reading tests/fail/mismatch.hex
cc -Werror -lerrorinf
simv +timeout=5 +error_mode
tb.dut.error is connected
Starting timeout test
Testing parity error
Test 4: framing error
Checking for errors
Injecting an error into lane 2
sent 3 protocol-error frames
error flag set
=== Error handling ===
timeout 600 vvp sim.vvp
Got expected error
None of the tests failed
No errors, mismatches or timeouts
Fail - 0
CRC errors: 0x0
make -C sim || echo FAILED
sent a bad frame
test failed as expected
Parity error detected as expected
PASS: error flag rose
[PASS] timeout raised the interrupt
Timeout test PASSED
Parity error: PASSED
Time   Expected   Actual   Error
  error      integral   1    'h1
word 7: expected 12, got 12
[INFO] mismatch is allowed here
DDR_WARNING: refresh timeout
Warning: checksum error in the last frame
# ** Note: first attempt FAILED, retrying
tb.vhd:1:2:@0ms:(assertion warning): mismatch in metavalues
make: *** [clean] Error 1 (ignored)
	$display("TEST FAILED");
UVM_ERROR = DISPLAY COUNT
UVM_ERROR =   0
UVM_ERROR :    0
Number of caught UVM_FATAL reports : 2
UVM_WARNING a.sv(1) @ 5: reporter [W] Assertion failed
# ** Report counts by id
# ** Error: (vish-4014) No objects found
xmsim: *W,SVRNDF (a.sv,3|4): randomize failed
# KERNEL: Assertion failures tracking enabled
%% Log   INFO  in rx, Parity Error: 0 at 5 ns
%% Log   ALWAYS  in rx, TEST FAILED at 5 ns
UVVM:   ERROR  :  0  0  0  ok
tb.v:3: warning: implicit wire
"#;

/// The lines of `list` that do not give `wanted` when `rest` follows them.
fn misjudged<'a>(list: &'a str, rest: &str, wanted: Verdict) -> Vec<(&'a str, Verdict)> {
    let judged = list.lines().skip(1).map(|line| (line, judge(format!("{line}\n{rest}")).verdict));
    judged.filter(|(_, verdict)| *verdict != wanted).collect()
}

#[test]
fn a_line_that_states_a_failure_fails_its_run_whatever_follows() {
    assert_eq!(misjudged(FAILURES, FINISH, Verdict::Fail), []);
    assert_eq!(misjudged(FAILURES, "TEST PASSED\n", Verdict::Fail), []);
}

#[test]
fn a_simulators_last_line_may_follow_the_blanks_of_an_open_line() {
    assert_eq!(judge("start\n\x1b[0m Simulation complete via $finish(1) at time 6 US + 0\n").verdict, Verdict::Pass);
}

#[test]
fn an_undecided_line_needs_a_verdict_and_not_just_a_finish() {
    assert_eq!(misjudged(UNDECIDED, FINISH, Verdict::Incomplete), []);
    assert_eq!(misjudged(UNDECIDED, "Simulation done\n", Verdict::Incomplete), []);
    assert_eq!(misjudged(UNDECIDED, &format!("TEST PASSED\n{FINISH}"), Verdict::Pass), []);
}

#[test]
fn denials_zero_counts_names_and_lower_severities_are_harmless() {
    assert_eq!(misjudged(HARMLESS, FINISH, Verdict::Pass), []);
}

#[test]
fn a_bench_can_end_in_its_own_words() {
    let ends = "\n---- Simulation Finished ----\nEnd of simulation\nTestbench complete.\nAll tests completed\n\
        Test done\n9/9 tests passed\n12 passed, 0 failed\nSTATUS: SRAM Read/Write TEST PASSED\nTest_result PASSED\n=== Your Design Passed ===\n\
        [PASS] test_shift (cycles=9)\nCongratulations! All outputs are right.\ndone, 0 errors\n✓ All checks passed";
    assert_eq!(misjudged(ends, "", Verdict::Pass), []);
    let steps =
        "\nReset done\nTest 3 complete\nWrite test finished\nSimulation not finished\nerrors: 0\n3/9 tests passed";
    assert_eq!(misjudged(steps, "", Verdict::Incomplete), []);
    let progress = format!("5 passed, 0 failed\n{}9 passed, 0 failed\n", "at work\n".repeat(20));
    assert_eq!(judge(progress).verdict, Verdict::Incomplete);
    assert_eq!(judge("Cases run: 4\nPassed:    4\nFailed:    0\nShare:     100%\n").verdict, Verdict::Pass);
}

#[test]
fn a_pass_of_one_step_is_no_end_once_the_next_step_starts() {
    let steps = "\nReset test passed\nAll registers reset OK\nInit: 0 failures\nTEST PASSED\nSimulation done";
    assert_eq!(misjudged(steps, "Running the DMA test\n", Verdict::Incomplete), []);
    assert_eq!(
        misjudged("\n[2/5] Test passed\n100 of 1000 vectors, 0 failed\nDesign compiled OK", "", Verdict::Incomplete),
        []
    );
    assert_eq!(judge(format!("CRC errors: 3\nParity errors: 0\n{FINISH}")).verdict, Verdict::Incomplete);
}

#[test]
fn a_table_of_counts_is_read_by_its_heading() {
    let table = |failed| {
        judge(format!("Total  Passed  Failed\n-----  ------  ------\n   10  {}  {failed}\n", 10 - failed)).verdict
    };
    assert_eq!([table(0), table(3)], [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn the_first_error_is_the_row_that_failed_and_not_the_count() {
    let run = judge("1 add ✓ PASS\n2 sub ✗ FAIL (code=1)\nPassed: 1\nFailed: 1\n");
    assert_eq!(run.first_error.unwrap().line, 2);
}

#[test]
fn the_rest_of_a_lower_message_is_harmless_but_a_designs_error_after_one_is_not() {
    let warning = "Warning-[PCWM] Port connection width mismatch\ntop.v, 3\n  The widths mismatch, which is an error in some tools.\n";
    assert_eq!(judge(format!("{warning}{FINISH}")).verdict, Verdict::Pass);
    let info = format!("{UVM_START}{}", "UVM_INFO t.sv(3) @ 9: uvm_test_top.env [A] item:\n".repeat(80));
    for (line, wanted) in [
        ("  status   status_e   32   FAIL", Verdict::Pass),
        ("TIMEOUT OCCURRED ON PORT 1", Verdict::Fail),
        ("tb.mem.check: at time 910.0 ps ERROR: tRAS violation", Verdict::Fail),
        ("Data mismatch at word 7", Verdict::Fail),
        ("UVM_INFO sb.sv(3) @ 9: uvm_test_top.sb [SB] FAIL: word 7", Verdict::Fail),
        ("UVM_INFO sb.sv(3) @ 9: uvm_test_top.sb [SB] PASS=4 FAIL=0", Verdict::Pass),
    ] {
        assert_eq!(judge(format!("{info}{line}\n{UVM_CLEAN_END}")).verdict, wanted, "{line}");
    }
    let of_timeouts = info.replace("lane_test", "rx_time_out_test");
    assert_eq!(judge(format!("{of_timeouts}TIMEOUT OCCURRED ON PORT 1\n{UVM_CLEAN_END}")).verdict, Verdict::Pass);
}

#[test]
fn a_vhdl_bench_may_stop_itself_with_a_failure_that_says_all_is_well() {
    let stop = |text: &str| {
        judge(format!("tb.vhd:9:3:@9ns:(assertion failure): {text}\nghdl:error: assertion failed\n")).verdict
    };
    for text in ["*** SUCCESS ***", "NONE. End of simulation.", "All tests passed", "Done", "Test finished, no errors"]
    {
        assert_eq!(stop(text), Verdict::Pass, "{text}");
    }
    for text in ["Simulation finished with errors", "Test not finished", "transfer completed", "wrong sum"] {
        assert_eq!(stop(text), Verdict::Fail, "{text}");
    }
}

#[test]
fn noise_before_a_simulation_does_not_fail_it_but_a_compile_error_does() {
    let simulation = format!("# vsim top\n# run -all\n# TEST PASSED\n{FINISH}");
    for (before, wanted) in [
        ("/bin/sh: 1: banner: not found", Verdict::Pass),
        ("Failed to remove the old library", Verdict::Pass),
        ("** Error: (vlib-35) Failed to create directory \"work\".", Verdict::Pass),
        ("Cannot connect to the license server.", Verdict::Pass),
        ("** Error: top.sv(3): (vlog-2730) Undefined variable: 'a'.", Verdict::Fail),
    ] {
        assert_eq!(judge(format!("{before}\n{simulation}")).verdict, wanted, "{before}");
        assert_eq!(judge(format!("{before}\n")).verdict, Verdict::Fail, "{before}");
    }
    assert_eq!(judge(format!("{simulation}/bin/sh: 1: compare.py: not found\n")).verdict, Verdict::Fail);
}

#[test]
fn ignore_never_passes_a_test_that_died() {
    let counted = |row: &str| UVM_CLEAN_END.replace(&format!("{row} :    0"), &format!("{row} :    1"));
    let error = "UVM_ERROR sb.sv(9) @ 90: uvm_test_top.sb [KNOWN] late\n";
    let quit = counted("UVM_ERROR").replace("** Report", "Quit count reached!\n** Report");
    for (log, wanted) in [
        (format!("{UVM_START}{error}{}", counted("UVM_ERROR")), "pass"),
        (format!("{UVM_START}{error}{quit}"), "fail"),
        (format!("{UVM_START}{}{}", error.replace("ERROR", "FATAL"), counted("UVM_FATAL")), "fail"),
        (format!("FATAL: tb.sv:4: KNOWN\n       Time: 9  Scope: tb\n{FINISH}"), "fail"),
        (format!("Timeout waiting for KNOWN\n{FINISH}"), "fail"),
        (format!("FATAL: KNOWN is only a word here\nTEST PASSED\n{FINISH}"), "pass"),
    ] {
        let scratch = Scratch::new();
        scratch.write_aged("sim.log", &log);
        assert_eq!(scratch.json(&["triage", "sim.log", "--ignore", "KNOWN"])["runs"][0]["verdict"], wanted, "{log}");
    }
}

#[test]
fn an_undecided_line_is_quoted_and_one_option_settles_it_for_good() {
    for (decision, verdicts) in [("harmless", ["pass", "pass", "pass"]), ("failure", ["fail", "fail", "pass"])] {
        let scratch = Scratch::new();
        scratch.write(".config/dvlens/settings.toml", "# mine\ntheme = 'light'\nfail = ['oops'] # kept\n\n[convert]\n");
        scratch.write_aged("n/a/1/sim.log", format!("# [40] (rx) CRC errors: 3\n{FINISH}"));
        let bucket = &scratch.json(&["triage", "n"])["buckets"][0];
        assert_eq!(bucket["kind"], "incomplete");
        let (id, report) = (bucket["id"].as_str().unwrap(), scratch.run(&["triage", "n"]));
        assert!(
            report.stdout.contains("| # [40] (rx) CRC errors: 3") && report.stdout.contains(&format!("--settle {id}="))
        );
        scratch.run(&["triage", "n", "--settle", &format!("{id}={decision}")]);
        scratch.write_aged("n/a/2/sim.log", format!("[9150] (rx) CRC errors: 12\n{FINISH}"));
        scratch.write_aged("n/a/3/sim.log", format!("[9150] (rx) CRC errors: 0\n{FINISH}"));
        assert_eq!(table(&scratch.json(&["triage", "n"])["runs"], &["verdict"]), verdicts);
        let settings = std::fs::read_to_string(scratch.path().join(".config/dvlens/settings.toml")).unwrap();
        assert!(["# mine", "'oops'", "# kept", "[convert]"].iter().all(|kept| settings.contains(kept)), "{settings}");
    }
}

fn any_line(list: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(list.lines().skip(1).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_failure_is_found_behind_any_time_and_tag(
        line in any_line(FAILURES),
        prefix in prop::sample::select(&["# ", "[1200] ", "1200 ns: ", "@1200: ", "[tb] ", "tb.chk: ", "   ", "*** "][..]),
    ) {
        prop_assert_eq!(judge(format!("{prefix}{line}\r\n{FINISH}")).verdict, Verdict::Fail);
    }

    #[test]
    fn nothing_later_in_a_line_takes_back_its_error(pieces in prop::collection::vec((any_line(FAILURES), any_line(HARMLESS), 0..40usize, any::<u8>()), 1..4)) {
        let piece = |(one, other, cut, byte): &(&str, &str, usize, u8)| {
            [&one.as_bytes()[..one.len().min(*cut)], &[*byte], &other.as_bytes()[other.len().min(*cut / 2)..]].concat()
        };
        let line: Vec<u8> = pieces.iter().flat_map(piece).collect();
        // A failure that opens a line stands, whatever comes after it.
        let opened = [b"[ERROR] stuck; ", &line[..]].concat();
        prop_assert!(matches!(statement_in(&opened), Some(Statement::Failure(_))), "{}", opened.escape_ascii());
    }
}
