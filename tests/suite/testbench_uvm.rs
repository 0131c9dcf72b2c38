//! Recording and replay in the sample UVM testbench, which is built once, with a bug in its RAM.

use std::sync::OnceLock;

use crate::support::Scratch;
use crate::testbench::{Ran, builds, shell};
use crate::uvm_bench::{ROOT, assert_slang_elaborates};

fn program() -> String {
    static BUILT: OnceLock<Ran> = OnceLock::new();
    let program = builds().join(format!("uvm{}", std::env::var("UVM_YEAR").unwrap_or_default())).display().to_string();
    let build = format!(
        "mkdir -p $KIT; XDG_CACHE_HOME=$KIT W2S_TEST=phased_pkg::phased_test \
         {ROOT}/samples/uvm/build {program} BUG_BYTE_LANE $FIXTURES/phased_test.sv"
    );
    BUILT.get_or_init(|| shell(&Scratch::new(), &build)).assert(0, "");
    program
}

fn run(scratch: &Scratch, test: &str, seed: u32, plusargs: &str) -> Ran {
    shell(scratch, &format!("timeout 300 {} +UVM_TESTNAME={test} +verilator+seed+{seed} {plusargs}", program()))
}

/// What the monitors and the scoreboard report, with the times.
fn traffic(ran: &Ran) -> Vec<&str> {
    ran.log.lines().filter(|line| line.contains("uvm_test_top.env.")).collect()
}

#[test]
#[ignore = "needs UVM"]
fn uvm_records_a_seed_unchanged_and_its_scoreboard_sees_the_replay() {
    for style in ["", "+phased"] {
        let scratch = Scratch::new();
        let original = run(&scratch, "phased_test", 5, style);
        original.assert(0, "[CHECKED] 200 transactions");
        let recorded = run(&scratch, "w2s_test", 5, &format!("{style} +W2S_RECORD=rec.vcd"));
        assert_eq!(traffic(&recorded), traffic(&original));
        assert_ne!(traffic(&run(&scratch, "w2s_test", 6, style)), traffic(&original));

        let replayed = run(&scratch, "w2s_test", 6, &format!("{style} +W2S_REPLAY=rec.vcd +DVLENS_SIDECAR=run.jsonl"));
        replayed.assert(0, "[W2S] equivalent: every output");
        assert_eq!(traffic(&replayed), traffic(&original));
        ["UVM_WARNING :    0", "UVM_ERROR :    0"].iter().for_each(|count| replayed.assert(0, count));
        // A sequence starts the trace of each item that it is granted.
        let sidecar = std::fs::read_to_string(scratch.path().join("run.jsonl")).unwrap();
        assert!(sidecar.contains(r#""id":"OBSERVE""#) && !sidecar.contains(r#""id":"START""#));
        assert!(sidecar.contains(r#""verdict":"pass""#) && !sidecar.contains("first_error"));

        let fragment = run(
            &scratch,
            "w2s_test",
            6,
            &format!("{style} +W2S_REPLAY=rec.vcd +W2S_FRAGMENT=8us..9us,idle:99 +W2S_INPUTS_ONLY"),
        );
        fragment.assert(0, "[W2S] inputs-delivered: ");
        assert!((2..40).contains(&traffic(&fragment).len()), "{}", fragment.log);
    }
}

#[test]
#[ignore = "needs UVM"]
fn uvm_finds_a_planted_bug_in_what_another_testbench_and_simulator_dumped() {
    let replay = format!("+W2S_REPLAY={ROOT}/samples/nights/yesterday/dma_copy/305/dump.vcd.gz");
    let stopped = run(&Scratch::new(), "w2s_test", 1, &replay);
    stopped.assert(1, "scoreboard [RAM_DATA] read of 'h04ee");
    stopped.assert(1, "W2S: non-equivalent: host_rdata first differs");
    let to_the_end = run(&Scratch::new(), "w2s_test", 1, &format!("{replay} +UVM_MAX_QUIT_COUNT=999,NO"));
    to_the_end.assert(1, "uvm_test_top [W2S] non-equivalent: host_rdata first differs");
    assert!(!to_the_end.log.contains("The replay stops"));
}

#[test]
#[ignore = "needs UVM and slang"]
fn slang_elaborates_the_file_for_a_uvm_testbench() {
    let test = "../tests/fixtures/testbench/phased_test.sv -DW2S_TEST=phased_pkg::phased_test";
    assert_slang_elaborates(&format!("{test} {}.w2s.sv", program()));
}
