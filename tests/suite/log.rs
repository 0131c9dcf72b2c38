//! Queries and the index, over text logs and sidecars.

use dvlens::base::time::Time;
use dvlens::io::{InputError, Progress, Source};
use dvlens::log::sidecar::Record;
use dvlens::log::{ContextOptions, Filter, LogIndex, MatchCache, Matches, MergedIndex, Severity};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Scratch, seeded};

const LOG: &str = "\
# Loading work.top\r
# UVM_INFO drv.sv(14) @ 10 ns: env.port[3].drv [DRV] sent txn_id=7\r
# \x1b[33mUVM_WARNING\x1b[0m mon.sv(9) @ 20 ns: env.port[13].sqr@@burst [SLOW] txn_id=71 waits\r
# UVM_ERROR sb.sv(70) @ 30 ns: env.sb [CRC] wrong \"word\"\r
#   want 5\r
# ** Error: Assertion error.\r
#    Time: 40 ns Started: 30 ns  Scope: tb.a_gnt File: tb.sv Line: 25\r
# a plain line\r
# UVM_ERROR :    1\r
";

const SIDECAR: &str = r#"{"ts":0,"kind":"run","test":"a"}
{"ts": 1.5, "sev": "INFO", "id": "DRV", "comp": "env.drv", "msg": "say \"sev\":\"ERROR\"", "txn_id": 7}
{"ts":2,"kind":"metric","name":"depth","value":{"p50":1,"n":[2,"}"]}}
{"ts":3,"sev":"ERROR","id":"CRC","comp":"env.sb","ms{"ts":4,"sev":"INFO"}
{"msg":"two\nlines","id":"CRC","sev":"ERROR","ts":5,"comp":"env.sb","txn_id":"7"}
{"ts":6,"sev":"FATAL","id":"CU"#;

fn index(text: impl Into<Vec<u8>>) -> LogIndex {
    LogIndex::of(Source::from_bytes("sim.log", text), None, &Progress::default()).unwrap()
}

fn ask(content: &str, options: &str) -> crate::support::Outcome {
    let scratch = Scratch::new();
    scratch.write("file", content);
    scratch.run(&["log", "file"].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>())
}

fn count(content: &str, options: &str) -> u64 {
    let outcome = ask(content, &format!("{options} --count"));
    outcome.stdout.trim().parse().expect(&outcome.stderr)
}

#[test]
fn filters_count_messages_and_not_lines() {
    let cases = [
        ("", 4),
        ("--sev WARNING", 3),
        ("--sev error", 2),
        ("--from 20ns --to 0.03us", 2),
        ("--from 40", 1),
        ("--id C?C", 1),
        ("--comp env.port[3].drv", 1),
        ("--comp env.port[*].sqr", 1),
        ("--txn 7", 1),
        ("--grep want.5$", 1),
    ];
    for (options, wanted) in cases {
        assert_eq!(count(LOG, options), wanted, "{options}");
    }
}

#[test]
fn a_listing_shows_whole_messages_without_escapes() {
    assert_eq!(
        ask(LOG, "--id SLOW").stdout,
        "# UVM_WARNING mon.sv(9) @ 20 ns: env.port[13].sqr@@burst [SLOW] txn_id=71 waits\n"
    );
    assert_eq!(ask(LOG, "--from 40ns").stdout.lines().count(), 4);
    let record: Value = serde_json::from_str(&ask(LOG, "--id CRC --json").stdout).unwrap();
    let msg = "wrong \"word\"\n  want 5";
    assert_eq!(
        record,
        json!({"line": 4, "ts": 30, "time": "30 ns", "sev": "ERROR", "id": "CRC", "comp": "env.sb", "msg": msg})
    );
}

#[test]
fn a_torn_record_costs_its_own_line_and_is_counted() {
    let counts =
        ["", "--sev error", "--txn 7", "--from 1.5 --to 4", "--comp env.s*"].map(|options| count(SIDECAR, options));
    assert_eq!(counts, [2, 1, 2, 1, 1]);
    let listing = ask(SIDECAR, "--id CRC");
    assert_eq!(listing.stdout, "ERROR @ 5 ns: env.sb [CRC] two\\nlines  txn_id=7\n");
    assert!(listing.stderr.contains("skipped 2 lines"), "{}", listing.stderr);
}

#[test]
fn the_unit_of_bare_times_is_never_guessed() {
    let bare = "UVM_INFO @ 1000: a [A] one\nUVM_INFO @ 3000: a [A] two\n";
    let refused = ask(bare, "--from 2ns");
    assert!(refused.status == 2 && refused.stderr.contains("--time-unit"));
    assert_eq!(
        [
            count(bare, "--from 2000"),
            count(bare, "--from 2ns --time-unit 1ps"),
            count(bare, "--from 2ns --time-unit ns")
        ],
        [1, 1, 2]
    );
    let stated = ask(&format!("Time resolution is 1 ps\n{bare}"), "--from 2ns --count");
    assert!(stated.stdout == "1\n" && stated.stderr.contains("1ps"), "{}", stated.stderr);
}

#[test]
fn the_waveform_beside_a_log_gives_the_unit_of_its_bare_times() {
    let scratch = Scratch::new();
    scratch.write("sim.log", "UVM_INFO @ 1000: a [A] one\nUVM_INFO @ 3000: a [A] two\n");
    scratch.write("waves/dump.vcd", "$timescale 1ps $end\n$var wire 1 ! a $end\n$enddefinitions $end\n#0\n1!\n");
    let outcome = scratch.run(&["log", "sim.log", "--from", "2ns", "--count"]);
    assert!(outcome.stdout == "1\n" && outcome.stderr.contains("1ps, from the waveform"), "{}", outcome.stderr);
}

fn alone(index: &LogIndex) -> MergedIndex {
    MergedIndex::new(vec![index.clone()])
}

fn select(index: &LogIndex, filter: &Filter, progress: &Progress) -> Result<Vec<u32>, InputError> {
    Ok(MatchCache::default().select(&alone(index), filter, ContextOptions::default(), progress)?.rows)
}

#[test]
fn rows_inherit_from_their_message() {
    let index = index(LOG);
    let rows = index.read(&[0, 3, 4, 5, 7]).unwrap();
    let shapes: Vec<_> = rows.iter().map(|row| (row.sev, row.continues, row.time.map(Time::ns_decimal))).collect();
    let (error, at) = (Some(Severity::Error), |ns: &str| Some(ns.to_owned()));
    assert_eq!(
        shapes,
        [
            (None, false, None),
            (error, false, at("30")),
            (error, true, at("30")),
            (error, false, at("40")),
            (None, false, at("40"))
        ]
    );
    assert_eq!((&*rows[1].text, &*rows[2].text, &*rows[3].comp), ("wrong \"word\"", "  want 5", "tb.a_gnt"));
    assert_eq!([&rows[1].source, &rows[3].source], [&Some(("sb.sv".into(), 70)), &Some(("tb.sv".into(), 25))]);
    assert_eq!(
        (alone(&index).errors(), alone(&index).rows_through(Time::from_ns(39)), index.row_of_line(4)),
        (&[3, 5][..], 5, 3)
    );
}

#[test]
fn a_sidecars_rows_are_its_log_records() {
    let index = index(SIDECAR);
    let rows = index.read(&[0, 1]).unwrap();
    assert_eq!((index.len(), rows[0].line, rows[1].line, &*rows[1].text), (2, 2, 5, "two\nlines"));
    assert_eq!(
        Matches::default().search(&alone(&index), &"depth|lines".parse().unwrap(), &Progress::default()).unwrap(),
        [1]
    );
}

#[test]
fn a_stray_time_does_not_capture_the_cursor() {
    let index = index([10, 9000, 20, 30, 40, 50, 0].map(|time| format!("[{time}] x\n")).concat());
    assert_eq!([5, 25, 45].map(|ns| alone(&index).rows_through(Time::from_ns(ns))), [0, 3, 5]);
    assert_eq!(index.time_span(), Some((Time::ZERO, Time::from_ns(9000))));
}

#[test]
fn messages_stay_whole_and_times_carry_over_in_a_file_of_many_spans() {
    let (mut text, mut wanted, mut row) = (String::new(), Vec::new(), 0);
    for ns in 0..9000 {
        let lines = if ns % 1500 == 7 { 9000 } else { ns % 3 };
        text += &format!("UVM_INFO a.sv(1) @ {ns} ns: env [M{}] table\n", ns % 2);
        text += &"  a row of the table, padded out to fill the file sooner\n".repeat(lines as usize);
        text += "Note: this has no time\n";
        wanted.extend((ns % 2 == 1).then_some(row..=row + lines).into_iter().flatten());
        row += lines + 2;
    }
    let (index, progress) = (index(text.as_str()), Progress::default());
    assert_eq!(select(&index, &Filter { id: "M1".parse().ok(), ..Filter::default() }, &progress).unwrap(), wanted);
    assert_eq!(count(&text, "--from 1000ns --to 7999ns"), 14000);
    progress.cancel();
    assert!(select(&index, &Filter::default(), &progress).is_err());
}

fn reads_every_line(text: &[u8]) {
    let index = index(text);
    let rows: Vec<u32> = (0..index.len() as u32).collect();
    assert_eq!(select(&index, &Filter::default(), &Progress::default()).unwrap(), rows);
    assert_eq!(index.read(&rows).unwrap().len(), rows.len());
}

#[test]
fn every_truncation_can_be_read() {
    let tools = crate::verdicts::FAILURES.iter().map(|case| case.0);
    for text in [LOG, SIDECAR].into_iter().chain(tools) {
        (0..=text.len()).for_each(|length| reads_every_line(&text.as_bytes()[..length]));
    }
}

#[test]
fn a_count_agrees_with_the_listing_whatever_follows_a_records_head() {
    let head = r#"{"run":"r","ts":5,"sev":"INFO","id":"A","comp":"c","msg":"m""#;
    let tails = ["}", r#","kind":"metric"}"#, r#","kind":"read"}"#, r#","n":{"kind":"end"}}"#, ",}", r#"{"ts":6}"#];
    let mut text: String = tails.iter().map(|tail| format!("{head}{tail}\n")).collect();
    text += "{\"ts\":7,\"sev\":\"INFO\",\"comp\":\"c\"}\n{\"ts\":8,\"id\":\"A\",\"sev\":\"INFO\"}\n";
    let scratch = Scratch::new();
    scratch.write("run.jsonl", text);
    for (filter, wanted) in [("--id=A", 4), ("--comp=c", 4), ("--sev=info", 5)] {
        let [listed, counted] =
            [&[][..], &["--count"]].map(|more| scratch.run(&[&["log", "run.jsonl", filter], more].concat()));
        assert_eq!((listed.stdout.lines().count(), counted.stdout), (wanted, format!("{wanted}\n")), "{filter}");
        assert!(counted.stderr == listed.stderr && counted.stderr.contains("skipped 2"), "{}", counted.stderr);
    }
}

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![any::<i32>().prop_map(Value::from), "[a\"\\\\{}\\[,:é\n ]{0,70}".prop_map(Value::from)];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            inner.prop_map(|value| json!({"in": value}))
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn fields_agree_with_serde_json(values in prop::collection::vec(json_value(), 1..5)) {
        let line = Value::Object(values.iter().enumerate().map(|(at, value)| (format!("k{at}"), value.clone())).collect()).to_string();
        let mut record = Record::default();
        prop_assert!(record.read(line.as_bytes(), 0));
        let read: Vec<Value> = record.fields().iter().map(|field| serde_json::from_slice(field.1.0).unwrap()).collect();
        prop_assert_eq!(read, values);
        prop_assert!((0..line.len()).all(|length| !record.read(&line.as_bytes()[..length], 0)));
    }

    #[test]
    fn spliced_pieces_of_any_dialects_can_be_read(pieces in prop::collection::vec(any::<(usize, usize, usize)>(), 1..12)) {
        let cases = crate::verdicts::FAILURES;
        let piece = |&(case, start, length): &(usize, usize, usize)| {
            let text = if case % 9 == 0 { LOG } else { cases[case % cases.len()].0 }.as_bytes();
            text.iter().skip(start % 2 * (start % text.len())).take(length % 120).copied()
        };
        reads_every_line(&pieces.iter().flat_map(piece).collect::<Vec<u8>>());
    }
}
