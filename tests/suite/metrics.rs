use dvlens::base::time::Time;
use dvlens::metrics::{Series, short_number};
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
    let recorded = |nth: usize| json!(["name", "mtype", "points"].map(|key| &series[nth][key]));
    assert_eq!(recorded(0), json!(["depth", "gauge", [[1000, -1.0], [2000.5, 3.0]]]));
    assert_eq!(recorded(3), json!(["lat.p99", "histogram", [[1000, 4.5], [2000, null]]]));
    let outcome = scratch.run(&["metrics", "run"]);
    assert!(outcome.stderr.contains("skipped 1 line") && outcome.stderr.contains("no ts, name or value: 1"));
    let row: Vec<_> = outcome.stdout.lines().nth(3).unwrap().split_whitespace().collect();
    assert_eq!([row[0], row[2], row[3], row[4]], ["depth", "-1", "3", "3"]);
}

#[test]
fn metrics_needs_one_run_with_something_to_draw() {
    let scratch = Scratch::new();
    scratch.write("night/a/sim.log", "TEST PASSED\n");
    scratch.write("night/b/sim.log", "TEST PASSED\n");
    for (path, cause) in [("night/a", "no metric records"), ("night", "2 runs")] {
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
    #![proptest_config(seeded(40))]

    #[test]
    fn a_stretch_keeps_its_lowest_and_highest_sample(seed: u64, start in 0..40_000usize, count in prop_oneof![1..400usize, 1..40_000usize]) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let values: Vec<Option<i32>> = (0..40_000).map(|_| rng.bool().then(|| rng.i32(..))).collect();
        let levels = values.iter().map(|value| value.map_or(f64::NAN, f64::from)).collect();
        let series = Series::new(String::new(), String::new(), (0..40_000).map(Time).collect(), levels);
        let within = || values.iter().skip(start).take(count).flatten().map(|&value| f64::from(value));
        let expected = within().reduce(f64::min).zip(within().reduce(f64::max));
        prop_assert_eq!(series.range(Time(start as u128)..Time((start + count) as u128)), expected);
    }
}
