//! Comparing two logs or sidecars, transaction by transaction.

use dvlens::io::{Progress, Source};
use dvlens::txn::{Counts, Log, LogDiff, LogDiffOptions, compare};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Scratch, seeded};

const OPENING: &str = "UVM_INFO @ 0 ns: reporter [RNTST] Running test dma...\n";
const CLOSING: &str = "--- UVM Report Summary ---\nUVM_FATAL :    0\n";

fn message(time: usize, stream: usize, text: &str) -> String {
    format!("UVM_INFO mon.sv(7) @ {time} ns: env.mon{stream} [BUS] {text}\n")
}

fn compared(good: &str, bad: &str, options: &LogDiffOptions) -> LogDiff {
    let logs = [good, bad].map(|text| Log { source: Source::from_bytes("sim.log", text), unit: None });
    compare(&logs, options, &Progress::default()).unwrap()
}

fn is_equal(good: &str, bad: &str) -> bool {
    compared(good, bad, &LogDiffOptions::default()).equal
}

fn untimed() -> LogDiffOptions {
    LogDiffOptions { ignore_time: true, ..LogDiffOptions::default() }
}

#[test]
fn the_command_gives_the_first_wrong_transaction_with_its_lines_and_times() {
    let scratch = Scratch::new();
    scratch.write(
        "good.log",
        [message(10, 0, "a"), message(10, 1, "b"), message(20, 0, "c"), message(30, 1, "d")].concat(),
    );
    let bad = [message(10, 1, "b"), message(10, 0, "a"), message(15, 2, "new"), message(25, 0, "C")].concat();
    scratch.write("bad.log", bad.replace("UVM_INFO", "\x1b[1mUVM_INFO\x1b[0m").replace('\n', "\r\n"));
    let diff = |options: &[&str]| scratch.json(&[&["diff", "good.log", "bad.log"], options].concat());

    let all = diff(&[]);
    assert_eq!(json!([all["equal"], all["changed"], all["missing"], all["extra"]]), json!([false, 1, 1, 1]));
    assert_eq!(all["first_wrong"]["bad"]["text"], "new");
    let side =
        |line: u64, ts: u64, text: &str| json!({"line": line, "ts": ts, "time": format!("{ts} ns"), "text": text});
    let changed =
        json!({"kind": "changed", "stream": "env.mon0 [BUS]", "good": side(3, 20, "c"), "bad": side(4, 25, "C")});
    assert_eq!(diff(&["--comp", "*mon0"])["first_wrong"], changed);
    assert_eq!(diff(&["--to", "12ns"])["equal"], true);
    assert_eq!(scratch.run(&["diff", "good.log", "bad.log"]).status, 1);
    assert_eq!(scratch.run(&["diff", "good.log", "bad.log", "--edge", "rising"]).status, 2);
}

#[test]
fn noise_is_ignored_and_data_that_looks_like_it_is_not() {
    let agree = |[good, bad]: [&str; 2]| is_equal(&format!("{good}\nend\n"), &format!("{bad}\nend\n"));
    for noise in [
        ["started 2027-01-01T09:15:00Z", "started 2027-01-02T23:01:44Z"],
        ["Fri Jan  1 09:15:00 2027", "Sat Jan  2 10:00:00 2027"],
        ["[09:15:00] write 5", "[11:16:09] write 5"],
        [
            "# End time: 09:15:00 on Jan 01,2027, Elapsed time: 0:00:04",
            "# End time: 10:15:00 on Jan 02,2027, Elapsed time: 0:00:09",
        ],
        [
            "CPU Time:      0.310 seconds;       Data structure size:   0.2Mb",
            "CPU Time:      9.1 seconds;       Data structure size:   1.2Mb",
        ],
        ["2027-01-01 09:15:00,120 INFO write 5", "2027-01-02 11:00:07,004 INFO write 5"],
        ["Simulation finished at 09:15:00", "Simulation finished at 11:00:07"],
        ["job runs on host farm12", "job runs on host farm7"],
        ["reading /proj/a/night1/boot.hex", "reading /proj/b/night2/boot.hex"],
        ["checked at ../a/sb.sv:12 ok", "checked at tb/sb.sv:14 ok"],
        ["UVM_INFO a/mon.sv(7) @ 1 us: m [A] x", "UVM_INFO b/mon.sv(9) @ 1000 ns: m [A] x"],
    ] {
        assert!(agree(noise), "{noise:?}");
    }
    for data in [
        ["mac 00:11:22:33:44:55", "mac 00:11:23:33:44:55"],
        ["reading /proj/boot.hex", "reading /proj/test.hex"],
        ["beat 1/4 of 2.5", "beat 2/4 of 2.5"],
        ["at /tb/dut/lane0/q", "at /tb/dut/lane1/q"],
        ["Command: READ", "Command: WRITE"],
        ["Command: READ addr=4, len=1", "Command: READ addr=8, len=1"],
        ["bytes 10:20:30", "bytes 10:20:31"],
        ["10:20:30", "10:20:31"],
        ["rtc reads 2027-01-01 09:15:00", "rtc reads 2027-01-01 09:15:01"],
        ["alarm set for 2027-01-01", "alarm set for 2027-01-02"],
        ["test write on host port0", "test write on host port1"],
        ["loaded tests/add/prog.hex", "loaded tests/sub/prog.hex"],
        ["stall on host port1", "stall on host port2"],
        ["dhcp offer hostname=a", "dhcp offer hostname=b"],
        ["req.v:0 req.d:4", "req.v:1 req.d:4"],
        ["drop at /tb/lane0/pkt.len", "drop at /tb/lane1/pkt.len"],
        [
            "# KERNEL: Error: Assertion FAILED at time: 90ns (9 clk), a.sv(2), scope: tb, start-time: 70ns (7 clk)",
            "# KERNEL: Error: Assertion FAILED at time: 90ns (9 clk), a.sv(2), scope: tb, start-time: 80ns (8 clk)",
        ],
        ["Loading add.hex", "Loading sub.hex"],
        ["Process ID: 3", "Process ID: 4"],
        ["tb.v:9: $finish called at 100 (1ns)", "tb.v:9: $finish called at 900 (1ns)"],
        ["Host: write", "Host: read"],
        ["Start time: 100 ns, id 4", "Start time: 200 ns, id 4"],
        ["// data 4", "// data 5"],
        ["UVM_INFO @ 1 ns: m [A] x\n  data 4", "UVM_INFO @ 1 ns: m [A] x\n  data 5"],
        ["UVM_INFO @ 1 ns: m [A] x", "UVM_WARNING @ 1 ns: m [A] x"],
    ] {
        assert!(!agree(data), "{data:?}");
    }
}

#[test]
fn time_is_ignored_only_when_asked() {
    for [good, bad] in [
        ["   488 dma WR 1cc0\n", "   491 dma WR 1cc0\n"],
        ["[40 ns] done after 20 ns\n", "[70 ns] done after 50 ns\n"],
        ["{\"ts\":1,\"sev\":\"INFO\",\"msg\":\"a\"}\n", "{\"ts\":2,\"sev\":\"INFO\",\"msg\":\"a\"}\n"],
    ] {
        assert!(!is_equal(good, bad) && compared(good, bad, &untimed()).equal, "{good}");
    }
    assert!(!compared("00001000 ff\n", "00001004 ff\n", &untimed()).equal);
}

#[test]
fn a_sidecar_is_compared_by_its_fields_in_any_order_and_without_the_simulators_speed() {
    let good = "{\"run\":\"a\",\"ts\":1,\"sev\":\"INFO\",\"msg\":\"m\",\"addr\":4}\n{\"ts\":2,\"kind\":\"metric\",\"name\":\"sim_rate\",\"value\":7}\n";
    let same = "{\"ts\": 1.0, \"addr\": 4, \"msg\": \"m\", \"sev\": \"INFO\", \"run\": \"b\"}\n";
    assert!(is_equal(good, same));
    let diff = compared(good, &same.replace('4', "5"), &LogDiffOptions::default());
    assert_eq!(diff.rows[diff.first_wrong.unwrap()].bad.as_ref().unwrap().text, "m addr=5");
}

#[test]
fn a_sidecars_field_is_noise_only_if_its_record_shows_that_it_is_about_the_job() {
    let record = |fields: &str| format!("{{\"ts\":1,\"sev\":\"INFO\",{fields}}}\n");
    for (fields, is_noise) in [
        (r#""hostname":"farm@","pid":471@"#, true),
        (r#""file":"night@/sb.sv","line":1@"#, true),
        (r#""wall_ms":@"#, true),
        (r#""pid":@"#, false),
        (r#""hostname":"printer@""#, false),
        (r#""file":"rf0","line":@"#, false),
        (r#""wallet":@"#, false),
        (r#""cpu_time":@"#, false),
    ] {
        let [good, bad] = ["1", "2"].map(|digit| record(&fields.replace('@', digit)));
        assert_eq!(is_equal(&good, &bad), is_noise, "{fields}");
    }
    let masks = vec![regex::bytes::Regex::new("pid=.*").unwrap()];
    assert!(
        compared(&record(r#""pid":1"#), &record(r#""pid":2"#), &LogDiffOptions { masks, ..LogDiffOptions::default() })
            .equal
    );
}

#[test]
fn records_that_are_no_messages_count_too() {
    for other in [
        r#"{"ts":2,"kind":"packet","data":@}"#,
        r#"{"ts":2,"kind":"metric","name":"depth","value":@}"#,
        r#"{"ts":2,"kind":"end","verdict":"@"}"#,
        r#"{"ts":"cycle @","sev":"INFO"}"#,
    ] {
        let [good, bad] =
            ["1", "2"].map(|digit| format!("{{\"ts\":1,\"sev\":\"INFO\"}}\n{}\n", other.replace('@', digit)));
        assert!(is_equal(&good, &good) && !is_equal(&good, &bad), "{other}");
    }
}

#[test]
fn the_report_says_what_was_masked() {
    let scratch = Scratch::new();
    scratch.write("good.log", "[09:15:00] write 5\n[09:15:01] write 6\n");
    scratch.write("bad.log", "[11:16:09] write 5\n[11:16:09] write 6\n");
    let masked = &scratch.json(&["diff", "good.log", "bad.log"])["files"]["good"]["masked"];
    assert_eq!(masked, &json!([{"kind": "wall-clock", "count": 2, "example": "[09:15:00]"}]));
    assert!(scratch.run(&["diff", "good.log", "bad.log"]).stdout.contains("2 wall-clock times (`[11:16:09]`)"));
    assert!(!scratch.run(&["diff", "good.log", "bad.log", "--keep-noise"]).stdout.contains("Masked"));
}

#[test]
fn values_that_change_places_between_fields_are_a_difference() {
    let record = |addr: u32, data: u32| format!("{}\n", json!({"ts": 1, "sev": "INFO", "addr": addr, "data": data}));
    assert!((1..30).all(|value| !is_equal(&record(value, 77), &record(77, value))));
}

#[test]
fn a_log_cut_at_any_byte_is_not_equal_even_to_itself() {
    let log = format!("{OPENING}{}{CLOSING}", message(10, 0, "a"));
    let sidecar =
        "{\"ts\":0,\"kind\":\"run\"}\n{\"ts\":1,\"sev\":\"INFO\",\"msg\":\"a\"}\n{\"ts\":1,\"kind\":\"end\"}\n";
    for whole in [log.as_str(), sidecar] {
        for length in 0..=whole.len() {
            assert_eq!(
                is_equal(&whole[..length], &whole[..length]),
                length + 1 >= whole.len(),
                "{:?}",
                &whole[..length]
            );
        }
    }
}

#[test]
fn a_long_shared_start_keeps_line_numbers_and_hides_no_torn_line() {
    let record = |nth: usize| format!("{{\"ts\":{nth},\"sev\":\"INFO\",\"msg\":\"beat {nth} {:80}\"}}\n", "");
    let good: String = (1..=15_000).map(record).collect();
    let diff = compared(&good, &good.replace("beat 14990 ", "beat wrong "), &LogDiffOptions::default());
    let wrong = diff.rows[diff.first_wrong.unwrap()].bad.as_ref().unwrap();
    assert_eq!((wrong.line, wrong.text.as_str(), diff.rows.len()), (14_990, "beat wrong", 5));
    assert!(diff.shared_lines > 0);
    let torn = good.replacen("{\"ts\":9,", "{\"ts\"", 1);
    assert!(is_equal(&good, &good) && !is_equal(&torn, &torn));
}

#[test]
fn a_stream_that_only_one_run_has_does_not_upset_the_others_when_room_runs_out() {
    let good: String = (0..3000).map(|nth| message(nth, 0, &nth.to_string())).collect();
    let bad: String = (0..3000).map(|nth| message(nth, 0, &nth.to_string()) + &message(nth, 1, "debug")).collect();
    let diff = compared(&good, &bad, &LogDiffOptions { waiting_limit: Some(100), ..untimed() });
    assert_eq!(diff.counts, Counts { changed: 0, missing: 0, extra: 3000 });
    assert!(diff.rows.len() < 1000);
}

#[test]
fn a_stream_is_found_again_after_a_long_gap() {
    let log = |gap: std::ops::Range<usize>| -> String {
        (0..4000).filter(|nth| !gap.contains(nth)).map(|nth| message(nth, 0, &nth.to_string())).collect()
    };
    let (whole, gapped) = (log(0..0), log(100..2100));
    assert_eq!(compared(&whole, &gapped, &untimed()).counts, Counts { missing: 2000, ..Counts::default() });
    assert_eq!(compared(&gapped, &whole, &untimed()).counts, Counts { extra: 2000, ..Counts::default() });
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Each transaction is kept, changed, dropped or followed by an extra one, and the streams are interleaved anew.
    #[test]
    fn planted_faults_are_found_however_streams_interleave(
        plan in prop::collection::vec((0usize..3, 0u8..40), 1..400),
        ignore_time: bool,
        seed: u64,
    ) {
        let (mut good, mut streams) = (String::new(), [const { Vec::new() }; 3]);
        let (mut planted, mut rested, mut first) = (Counts::default(), [true; 3], None);
        for (nth, &(stream, fate)) in plan.iter().enumerate() {
            let line = |text: &str| message(10 * nth + 10, stream, &format!("{text} {nth}"));
            good += &line("beat");
            // Faults that touch could be read in more than one way.
            let fate = if rested[stream] { fate } else { u8::MAX };
            rested[stream] = fate > 2;
            first = first.or((fate <= 2).then_some(nth));
            let (count, lines) = match fate {
                0 => (&mut planted.changed, vec![line("wrong")]),
                1 => (&mut planted.missing, vec![]),
                2 => (&mut planted.extra, vec![line("extra"), line("beat")]),
                _ => (&mut 0, vec![line("beat")]),
            };
            *count += 1;
            streams[stream].extend(lines);
        }
        let mut turns: Vec<_> = (0..3).flat_map(|stream| vec![stream; streams[stream].len()]).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut turns);
        let bad: String = turns.into_iter().map(|stream| streams[stream].remove(0)).collect();

        let diff = compared(&good, &bad, &LogDiffOptions { ignore_time, ..LogDiffOptions::default() });
        prop_assert_eq!((diff.counts, diff.equal), (planted, first.is_none()));
        let time = diff.first_wrong.and_then(|first| diff.rows[first].time());
        prop_assert_eq!(time.map(|time| time.ns_decimal()), first.map(|nth| (10 * nth + 10).to_string()));
        prop_assert!(diff.rows.is_sorted_by_key(|row| row.time()));
        for row in &diff.rows {
            for (side, log) in [(&row.good, &good), (&row.bad, &bad)] {
                prop_assert!(side.iter().all(|side| log.lines().nth(side.line as usize - 1).unwrap().ends_with(&side.text)));
            }
        }
    }

    #[test]
    fn repetitive_logs_are_equal_only_if_they_are_and_every_transaction_is_accounted_for(
        logs in [prop::collection::vec(0u8..3, 1..150), prop::collection::vec(0u8..3, 1..150)],
        waiting_limit in prop::option::of(4usize..100),
    ) {
        let [good, bad] = logs.each_ref().map(|log| log.iter().map(|kind| format!("op{kind}\n")).collect::<String>());
        let options = LogDiffOptions { waiting_limit, ..LogDiffOptions::default() };
        let LogDiff { equal, counts, .. } = compared(&good, &bad, &options);
        prop_assert_eq!(equal, good == bad);
        prop_assert_eq!(logs[0].len() as u64 - counts.missing, logs[1].len() as u64 - counts.extra);
        prop_assert!(compared(&good, &good, &options).equal);
    }
}
