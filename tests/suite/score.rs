//! `dvlens score`: its figures, labels as people save them, and the quality of the default buckets.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::triage::{failing, passing, table, tree};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const LABELS: &str = "run,label\na/1,lane\na/2,lane\na/3,tag\na/4,lane\na/5,PASS\n";

fn night() -> Scratch {
    let logs =
        [failing("a", 1, "X"), failing("a", 2, "X"), failing("a", 3, "X"), failing("a", 4, "Y"), passing("a", 5)];
    let scratch = Scratch::new();
    logs.iter().zip(1..).for_each(|(log, seed)| scratch.write_aged(&format!("out/n/a/{seed}/sim.log"), log));
    scratch
}

fn score(scratch: &Scratch, labels: &str) -> Value {
    scratch.write("labels.csv", labels);
    scratch.json(&["score", "out/n", "--labels", "labels.csv"])
}

#[test]
fn the_figures_and_the_worst_splits_are_those_worked_out_by_hand() {
    let scratch = night();
    let report = score(&scratch, &LABELS.replace("a/4,lane", "a/4,tag").replace("a/2,lane", "a/2,crc"));
    assert_eq!([&report["purity"], &report["inverse_purity"], &report["f_measure"]], [0.5, 0.75, 0.6]);
    assert_eq!(table(&report["under_split"], &["misplaced"]), ["2"]);
    assert_eq!(table(&report["over_split"], &["name", "misplaced"]), ["tag 1"]);
    let status = |min| scratch.run(&["score", "out/n", "--labels", "labels.csv", "--min", min]).status;
    assert_eq!(["0.6", "0.61", "60"].map(status), [0, 1, 2]);
    scratch.write("rules.yaml", "rules:\n- match: {}\n  fingerprint: '{{ seed }}'\n");
    assert_eq!(scratch.json(&["score", "out/n", "--labels", "labels.csv", "--rules", "rules.yaml"])["purity"], 1.0);
}

#[test]
fn labels_read_alike_however_they_are_saved() {
    let scratch = night();
    let clean = score(&scratch, LABELS);
    assert_eq!([&clean["scored"], &clean["bugs"]], [4, 2]);
    let forms = [
        format!("\u{feff}{}", LABELS.replace('\n', "\r\n")),
        format!("Friday's labels;;\n\n{};;\n", LABELS.replace(',', ";")),
        LABELS.replace(',', "\t").replace("run\tlabel", "Run Path\tBug ID"),
        LABELS.replace("run,label\n", "").replace("PASS", ""),
        LABELS.replace("a/", "out\\n\\a\\").replace("2,lane", "2, LANE "),
        LABELS.replace("a/", &format!("{}/out/n/a/", scratch.path().display())),
        LABELS.replace("a/1", "./a/1/").replace("a/2", "\"a/2/sim.log\""),
        LABELS.replace("run,", "Test,Seed,").replace("a/", "a,"),
    ];
    for form in forms {
        assert_eq!(score(&scratch, &form), clean, "{form}");
    }
}

#[test]
fn labels_and_runs_that_do_not_meet_are_reported() {
    let report = score(&night(), "run,label\r\na/1,lane\r\na/2,pass\r\n\r\na/9,lane\r\na/5,tag\r\na/4,tag\r\n");
    assert_eq!(report["unmatched_labels"], json!(["labels.csv:5: a/9"]));
    assert_eq!(report["unlabelled_failures"], json!(["out/n/a/3"]));
    assert_eq!(report["wrong_verdicts"].as_array().unwrap().len(), 2);
    assert_eq!(report["f_measure"], 0.5);
}

#[test]
fn a_labels_file_that_cannot_be_trusted_is_refused_with_its_line() {
    let wrong = [
        ("run,label\na/1,lane\na/1,tag\n", ":3: a/1 has another label on line 2"),
        ("run,label\na/1,lane, upper\n", ":2: more cells"),
        ("run,label\na/1,\"lane\na/2,tag\n", ":2: this label runs on"),
        ("run,label\nb/1,lane\n", ":2: no label names a failure"),
        ("where,who,what\na/1,me,lane\n", ":1: found no header"),
        ("", ":1: found no header"),
    ];
    for (labels, problem) in wrong {
        let scratch = tree(&[("n/a/1/sim.log", &failing("a", 1, "X")), ("labels.csv", labels)]);
        let outcome = scratch.run(&["score", "n", "--labels", "labels.csv"]);
        assert!(outcome.status == 2 && outcome.stderr.contains(problem), "{labels}: {}", outcome.stderr);
    }
}

#[test]
fn every_truncation_of_a_labels_file_is_read_or_refused() {
    let (scratch, text) = (Scratch::new(), "sep=;\r\nRun;Label\r\n\"é/1\";\"a \"\"b\"\"\"\r\n\r\né/2;ß\r\n".as_bytes());
    let count =
        |length| dvlens::triage::score::read_labels(&scratch.write("l.csv", &text[..length])).map(|all| all.len());
    assert_eq!((0..=text.len()).filter_map(|length| count(length).ok()).max(), Some(2));
}

fn assert_quality(scratch: &Scratch, tree: &str, labels: &str, floor: f64) {
    let report = scratch.json(&["score", tree, "--labels", labels]);
    for list in ["wrong_verdicts", "unmatched_labels", "unlabelled_failures"] {
        assert_eq!(report[list], json!([]), "{list}");
    }
    let figure = |name: &str| report[name].as_f64().unwrap();
    assert!(figure("f_measure") >= floor && figure("buckets") <= 2.0 * figure("bugs"), "{report}");
}

/// The credit leak has two: it blocks another sequence in each testbench.
#[test]
fn the_samples_have_a_bucket_for_each_bug() {
    assert_quality(&Scratch::new(), &format!("{ROOT}/samples/nights"), &format!("{ROOT}/samples/labels.csv"), 0.94);
}

#[test]
#[ignore = "needs Icarus"]
fn the_planted_benches_score_above_their_floors_on_icarus() {
    for (bench, floor) in [("switch", 0.88), ("cache", 0.78)] {
        let scratch = Scratch::new();
        assert!(
            scratch.command(&format!("{ROOT}/tests/planted/generate")).args([bench, "."]).status().unwrap().success()
        );
        assert_quality(&scratch, "runs", "labels.csv", floor);
    }
}
