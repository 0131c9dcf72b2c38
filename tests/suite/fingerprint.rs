//! What does and does not change a failure's bucket.

use dvlens::fingerprint::{FailureKind, Fingerprint, Symptom, VERSION, common_wording, component};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{Scratch, seeded};

fn seen_by(id: &str, comp: &str, text: &str) -> Fingerprint {
    Fingerprint::of(&Symptom { id, comp: &component(comp, &[]), text, test: Some("soak_test"), ..Symptom::default() })
}

fn of(text: &str) -> String {
    seen_by("SB", "uvm_test_top.env.sb", text).text
}

/// The one run in a folder with these files, and its bucket.
fn triaged(files: &[(&str, &str)]) -> (Value, Value) {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write_aged(&format!("run/{name}"), text);
    }
    let report = scratch.json(&["triage", "run"]);
    (report["runs"][0].clone(), report["buckets"][0].clone())
}

/// Users' merges name bucket ids, so a change to any of these must raise the version and be told in the changelog.
#[test]
fn these_fingerprints_are_frozen() {
    assert_eq!(VERSION, 1);
    let fingerprints = [
        of("beat 3 at 0x40: expected 'hffff8a10, got 'h00008a10"),
        of("Lane 3 parity: want 1f got 07 (tag=9) after 12.5 ns"),
        of("got 2c, want 2d"),
        of("watchdog: blocked in copy_seq for 100 us"),
    ];
    let frozen = [
        "value|env|bits 31:16 inverted",
        "SB|env.sb|Lane 3 parity: want * got *(tag=*) after *",
        "SB|env.sb|got *, want *|off by bit 0",
        "hang|env|copy_seq",
    ];
    assert_eq!(fingerprints, frozen);
}

#[test]
fn values_never_split_a_bug() {
    let same = [
        ["descriptor at 00af31c2 is bad: deadbeef", "descriptor at 7 is bad: 0"],
        ["tag ab is stale, code 0x3", "tag 4c is stale, code 0xf1"],
        ["pending: [1, 2, 3]", "pending: [40]"],
        ["bytes FF 0A 1B rejected", "bytes 00 AB rejected"],
        ["level=   7 of 8'd12 @ 12.500 ns", "level=1024 of 8'd9 @ 3 us"],
        ["sub wrote x12 on ch3_status", "sub wrote x4 on ch10_status"],
        [r#"was x"A5" at -3"#, r#"was x"00" at 17"#],
        ["cannot open /scratch/a/17/boot.hex in soak_test", "cannot open /nfs/night/dma/9/boot.hex in soak_test"],
    ];
    for [one, other] in same {
        assert_eq!(of(one), of(other));
    }
    let instances = ["uvm_test_top.env.agent[3].mon", "env.agent[12].mon"].map(|comp| seen_by("P", comp, "bad").text);
    assert_eq!(instances[0], instances[1]);
    assert_eq!(seen_by("drv_0", "env.agt0.drv_0", "stuck").text, seen_by("drv_1", "env.agt1.drv_1", "stuck").text);
}

#[test]
fn a_different_word_does() {
    let different = [
        ["queue 2 overflow", "queue 2 underflow"],
        ["lane 3 strobe", "lane 5 strobe"],
        ["bad step to L1", "bad step to L2"],
        ["in state=ACE", "in state=BAD"],
        ["ECC mismatch", "FEC mismatch"],
        ["channel A stalled", "channel B stalled"],
        ["X on rdata", "X on bresp"],
    ];
    for [one, other] in different {
        assert_ne!(of(one), of(other));
    }
    assert_ne!(seen_by("R3.1", "env.sb", "bad").text, seen_by("R4.1", "env.sb", "bad").text);
    assert_ne!(seen_by("ERR_41", "env.sb", "bad").text, seen_by("ERR_42", "env.sb", "bad").text);
    assert_ne!(seen_by("", "tb.dut.assert_1", "failed").text, seen_by("", "tb.dut.assert_2", "failed").text);
}

#[test]
fn each_shape_is_named_plainly() {
    let shapes = [
        ("expected 0x0000002c actual 0xxxxxxxxx", "unknown bits (X)"),
        ("valid=x while ready", "unknown bits (X)"),
        ("exp 'h12 got 'hzz", "floating bits (Z)"),
        ("expected -2771 got 62765", "bits 31:16 inverted"),
        ("exp ffffd8dc got 000058dc", "top bits not sign-filled"),
        ("exp 0xdfff70ee got 0xe00070ee", "off by bit 16"),
        ("want 12345678, got 78563412", "bytes out of order"),
        ("want 0x1234abcd, got 0x2469579a", "shifted by a bit"),
        ("want f95239a5, got f93939a5", "whole bytes wrong"),
        ("Actual: [6d 94 fc 00 ba b9 c7 f5] | Expected: [6d 94 fc 00 ba 99 c7 f5]", "off by bit 13"),
        ("frame differs\n  expected: 'h34009c4b\n  actual:   'h3400bc4b", "off by bit 13"),
    ];
    for (text, shape) in shapes {
        assert_eq!(of(text), format!("value|env|{shape}"), "{text}");
    }
    for shapeless in [
        "address mismatch: expected 0x1140 actual 0x1040",
        "PC diverged after 7 steps, dut 0x8000001c iss 0x80000024",
        "took 1280 cycles, model predicts 1024",
        "exp XXXXXX01 got XXXXXX17",
    ] {
        assert_eq!(seen_by("SB", "env.sb", shapeless).shape, None, "{shapeless}");
    }
}

#[test]
fn checkers_merge_only_within_one_environment() {
    let reads_x = |id, comp| seen_by(id, comp, "expected 'h1234 got 'hxxxx").text;
    assert_eq!(reads_x("SB", "uvm_test_top.dma_env.sb"), reads_x("XCHK", "uvm_test_top.dma_env.axi_agent[1].mon"));
    assert_ne!(reads_x("SB", "uvm_test_top.dma_env.sb"), reads_x("SB", "uvm_test_top.usb_env.sb"));
    assert_ne!(reads_x("SB", "env.dma.sb"), reads_x("SB", "env.usb.sb"));
    assert_eq!(reads_x("SB", "env.sb"), reads_x("XCHK", "env.sink.mon"));
    assert_ne!(reads_x("DMA", "reporter"), reads_x("USB", "reporter"));
    assert_ne!(seen_by("A", "env.a", "exp 2d got 2c").text, seen_by("B", "env.b", "exp 2d got 2c").text);
}

#[test]
fn hangs_group_by_what_was_blocked() {
    let hang = |id, text| {
        Some(seen_by(id, "env.watchdog", text)).filter(|found| found.kind == FailureKind::Hang).unwrap().text
    };
    assert_eq!(hang("WDOG", "No progress for 20 us, blocked in burst_seq"), hang("TIMEOUT", "burst_seq timed out"));
    assert_eq!(hang("A", "timeout waiting for awvalid after 10 cycles"), hang("B", "expired while waiting on awvalid"));
    assert_ne!(hang("A", "timeout waiting for awvalid"), hang("A", "timeout waiting for rlast"));
    assert_ne!(hang("A", "timeout\n st=Fill beat=3"), hang("A", "timeout\n st=Sweep beat=3"));
    assert_eq!(seen_by("RAL", "env.sb", "timeout register: expected 'h10 got 'h77").kind, FailureKind::Check);

    let timeout = "UVM_FATAL @ 900 ns: reporter [PH_TIMEOUT] Explicit timeout of 900 hit, indicating a probable testbench issue\n";
    let log = format!("UVM_INFO @ 5 ns: uvm_test_top.env.sqr@@top.fill_seq [GO] started\n{timeout}");
    assert_eq!(triaged(&[("sim.log", &log)]).1["title"], "Hang in fill_seq");
    let record = r#"{"ts":900,"sev":"FATAL","id":"PH_TIMEOUT","comp":"reporter","msg":"Explicit timeout","first_error":true,"seq":["copy_seq","top_vseq"]}"#;
    assert_eq!(triaged(&[("sim.log", &log), ("run.jsonl", record)]).1["title"], "Hang in copy_seq");
}

#[test]
fn an_assertion_beats_its_echo_and_an_echo_can_show_the_shape() {
    let echo = "UVM_ERROR @ 70 ns: uvm_test_top.env.sb [SB] beat lost\n";
    let assertion =
        |at| format!("\"bus.sv\", 9: tb.dut.a_stable: started at 60ns failed at {at}ns\n\tOffending '$stable(addr)'\n");
    let alone = triaged(&[("sim.log", &assertion(70))]).1;
    let (run, bucket) = triaged(&[("sim.log", &format!("{echo}{}", assertion(70)))]);
    assert_eq!((&bucket["id"], &run["first_error"]["line"]), (&alone["id"], &1.into()));
    assert_ne!(triaged(&[("sim.log", &format!("{echo}{}", assertion(90)))]).1["id"], alone["id"]);

    let crc = "UVM_ERROR @ 70 ns: uvm_test_top.env.mon [CRC] got 8570f2ef, wanted 360eb91a\n";
    let data = "UVM_ERROR @ 80 ns: uvm_test_top.env.sb [SB] exp 'h34009c4b got 'h3400bc4b\n";
    assert_eq!(triaged(&[("sim.log", &format!("{crc}{data}"))]).1["fingerprint"], "value|env|off by bit 13");
    assert_eq!(triaged(&[("sim.log", &format!("{echo}{data}"))]).1["fingerprint"], "SB|env.sb|beat lost");
}

#[test]
fn trouble_outside_the_design_has_buckets_of_its_own() {
    let cases = [
        ("%Error: rtl/a.v:2:14: syntax error, unexpected ';'\n", "compile|"),
        ("xmsim: *F,NOLICN: Unable to checkout license for the simulation.\n", "licence"),
        ("Segmentation fault (core dumped)\n", "crash|"),
        (
            "UVM_INFO @ 0: reporter [RNTST] Running test t...\nTERM_RUNLIMIT: job killed after reaching LSF run time limit.\n",
            "killed|",
        ),
        ("/bin/sh: line 1: xrun: command not found\n", "host|"),
    ];
    for (log, start) in cases {
        let fingerprint = &triaged(&[("sim.log", log)]).1["fingerprint"];
        assert!(fingerprint.as_str().unwrap().starts_with(start), "{fingerprint}");
    }
    let in_file =
        |file| triaged(&[("sim.log", &format!("%Error: {file}: syntax error, unexpected ';'\n"))]).1["id"].clone();
    assert_eq!(in_file("rtl/a.v:2:14"), in_file("rtl/a.v:90:1"));
    assert_ne!(in_file("rtl/a.v:2:14"), in_file("rtl/b.v:2:14"));
}

#[test]
fn a_title_keeps_what_all_messages_share() {
    let messages =
        [("a word at 0x40 came 3 late", None), ("a word at 0x40 came 11 late", None), ("something else", None)];
    assert_eq!(common_wording(&messages), "a word at 0x40 came * late");
}

fn worded(style: usize, expected: u32, actual: u32, address: u16) -> String {
    match style {
        0 => format!("txn 17 addr=0x{address:04x}: expected=0x{expected:08x} actual=0x{actual:08x}"),
        1 => format!("got {actual:08X} at {address:04X}, wanted {expected:08X} (id 4)"),
        2 => format!("Actual: {actual} | Expected: {expected} | time 1500 ns"),
        3 => format!("rd_data 32'b{actual:032b} != ref_data 32'b{expected:032b}"),
        4 => format!("Check failed a == b ({actual} [0x{actual:x}] vs {expected} [0x{expected:x}])"),
        5 => format!("Was x\"{actual:08X}\". Expected x\"{expected:08X}\"."),
        _ => format!("beat 2 should carry 'h{expected:x} but carries 'h{actual:x} txn_id=1146"),
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_stuck_bit_is_found_in_any_wording(bytes in prop::array::uniform4(0x2au8..0x7f), bit in 0..32u32, style in 0..7usize, address: u16) {
        let expected = u32::from_le_bytes(bytes);
        prop_assert_eq!(of(&worded(style, expected, expected ^ 1 << bit, address)), format!("value|env|off by bit {bit}"));
    }

    #[test]
    fn unrelated_values_show_no_shape(expected: u32, actual: u32, style in 0..7usize) {
        prop_assert_eq!(of(&worded(style, expected, actual, 0x1234)), of(&worded(style, 0x1357_9bdf, 0x7a31_e604, 0xbeef)));
    }

    #[test]
    fn any_text_has_a_fingerprint(text in "(0x|'h|8'|x\"|exp |got |[-.,:=/\\[\\]() \n\"']|[0-9a-fxzé界_]{1,9}|timeout |waiting )*") {
        prop_assert!(!seen_by(&text, &text, &text).text.is_empty());
        prop_assert_eq!(common_wording(&[(&text, None), (&text, None)]), text.split_whitespace().collect::<Vec<_>>().join(" "));
    }
}
