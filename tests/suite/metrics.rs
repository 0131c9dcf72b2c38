use dvlens::metrics::{Series, short_number};
use dvlens::portable::time::Time;
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Scratch, seeded};

#[test]
fn sidecars_merge_into_curves_with_gaps() {
    let scratch = Scratch::new();
    scratch.write(
        "run/a.jsonl",
        r#"{"ts":2000.5,"kind":"metric","name":"depth","mtype":"gauge","value":3}
{"ts":1000,"kind":"metric","name":"lat","mtype":"histogram","value":{"p50":1,"p95":2,"p99":4.5,"n":9}}
{"ts":1500,"sev":"INFO","id":"A","comp":"env","msg":"\"kind\":\"metric\"","name":"no","value":1}
{"ts":2000,"kind":"metric","name":"lat","mtype":"histogram","value":{"n":0}}
{"ts":2500,"kind":"metric","mtype":"gauge","value":1}
{"ts":3000,"kind":"metric","name":"depth","mtype":"gauge","val"#,
    );
    scratch.write("run/b.jsonl", "\u{feff}{\"value\": -1, \"mtype\": \"gauge\", \"name\": \"depth\", \"kind\": \"metric\", \"ts\": 1000}\r\n\r\n");
    let series = &scratch.json(&["metrics", "run"])["series"];
    assert_eq!(series.as_array().unwrap().len(), 4);
    assert_eq!(series[0], json!({"name": "depth", "mtype": "gauge", "points": [[1000, -1.0], [2000.5, 3.0]]}));
    assert_eq!(series[3], json!({"name": "lat.p99", "mtype": "histogram", "points": [[1000, 4.5], [2000, null]]}));
    let outcome = scratch.run(&["metrics", "run"]);
    assert!(outcome.stderr.contains("skipped 1 line") && outcome.stderr.contains("no ts, name or value: 1"));
    let row: Vec<_> = outcome.stdout.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row, ["depth", "gauge", "2", "-1", "3", "3", "2,000.5", "ns"]);
}

#[test]
fn metrics_needs_one_run_with_a_sidecar() {
    let scratch = Scratch::new();
    scratch.write("night/a/sim.log", "TEST PASSED\n");
    scratch.write("night/b/sim.log", "TEST PASSED\n");
    for (path, cause) in [("night/a", "no sidecar"), ("night", "2 runs")] {
        let outcome = scratch.run(&["metrics", path]);
        assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[test]
fn numbers_are_short_and_keep_their_size() {
    let shown = [0.0, 8.0, 0.1 + 0.2, -12.3456, 4855.0, 9_999_999.0, 2.5e12, 0.00002].map(short_number);
    assert_eq!(shown, ["0", "8", "0.3", "-12.35", "4855", "9999999", "2.5e12", "2.0e-5"]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_stretch_keeps_its_highest_sample(values in prop::collection::vec(any::<Option<i16>>(), 700), start in 0..700usize, count in 1..700usize) {
        let samples = values.iter().zip(0..).map(|(value, at)| (Time(at), value.map(f64::from))).collect();
        let series = Series::new(String::new(), String::new(), samples);
        let expected = values.iter().skip(start).take(count).flatten().max().map(|&value| f64::from(value));
        prop_assert_eq!(series.peak(Time(start as u128)..Time((start + count) as u128)), expected);
    }
}
