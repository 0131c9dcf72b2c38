//! Curves as CSV, SVG and PNG.

use resvg::tiny_skia::Pixmap;
use resvg::usvg::roxmltree::Document;
use serde_json::json;

use crate::support::{BINARY, Scratch};

const NIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights");

fn read(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path().join(name)).unwrap()
}

/// A name, a type, and each time with its value.
type Curve<'a> = (&'a str, &'a str, &'a [(u64, f64)]);

fn with_curves(curves: &[Curve]) -> Scratch {
    let records = curves.iter().flat_map(|(name, mtype, samples)| {
        samples.iter().map(move |(ts, value)| {
            format!("{}\n", json!({"ts": ts, "kind": "metric", "name": name, "mtype": mtype, "value": value}))
        })
    });
    let scratch = Scratch::new();
    scratch.write("run.jsonl", records.collect::<String>());
    scratch
}

#[test]
fn csv_has_recorded_values_and_json_has_rates_too() {
    let scratch =
        with_curves(&[("done", "counter", &[(500, 4.0), (1000, 6.0), (2000, 6.0)]), ("level", "gauge", &[(700, 0.5)])]);
    let csv = scratch.run(&["metrics", "run.jsonl", "--csv", "--name", "level", "--name", "done"]).stdout;
    assert_eq!(csv, "ts,level,done\n500,,4\n700,0.5,\n1000,,6\n2000,,6\n");
    assert_eq!(scratch.json(&["metrics", "run.jsonl"])["series"][0]["rates"], json!([8.0, 12.0, 6.0]));
    let outcome = scratch.run(&["metrics", "run.jsonl", "--name", "Levl"]);
    assert!(outcome.status == 2 && outcome.stderr.contains("the nearest is level"), "{}", outcome.stderr);
}

#[test]
fn names_stay_text_in_csv_svg_and_the_terminal() {
    let scratch = with_curves(&[("=SUM(1,\"2\")</text><script>&\x1b[2J\u{ffff}", "gauge", &[(1, -1e308), (2, 1e308)])]);
    let csv = scratch.run(&["metrics", "run.jsonl", "--csv", "--plot", "a.svg"]).stdout;
    assert!(csv.starts_with("ts,\"'=SUM(1,\"\"2\"\")</text>") && !csv.contains('\x1b'), "{csv}");
    let svg = read(&scratch, "a.svg");
    let picture = Document::parse(&svg).unwrap();
    assert!(picture.descendants().any(|node| node.text().is_some_and(|text| text.contains("</text><script>&"))));
    assert!(!svg.contains("NaN") && !scratch.run(&["metrics", "run.jsonl"]).stdout.contains('\x1b'));
}

#[test]
fn sparklines_keep_a_spike_and_follow_the_locale() {
    let samples: Vec<_> = (1..=4000).map(|ts| (ts, if ts == 2050 { 90.0 } else { 0.0 })).collect();
    let scratch = with_curves(&[("level", "gauge", &samples)]);
    for (locale, spike) in [("C", "__#__"), ("en_GB.UTF-8", "▁▁▇▁▁")] {
        let output = scratch.command(BINARY).args(["metrics", "run.jsonl"]).env("LC_ALL", locale).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains(spike) && text.is_ascii() == spike.is_ascii(), "{text}");
    }
}

#[test]
fn a_plot_has_a_band_a_curve_and_a_bend_for_each_panel() {
    let (scratch, run, baseline) =
        (Scratch::new(), format!("{NIGHTS}/tonight/job_parity/207"), format!("{NIGHTS}/yesterday"));
    let plot = |file| scratch.run(&["metrics", &run, "--baseline", &baseline, "--name", "latency_ns", "--plot", file]);
    assert_eq!([plot("a.svg").status, plot("a.PNG").status, plot("a.pdf").status], [0, 0, 2]);
    let svg = read(&scratch, "a.svg");
    assert_eq!(["band", "curve", "bend"].map(|class| svg.matches(&format!("class=\"{class}\"")).count()), [3; 3]);
    let png = Pixmap::load_png(scratch.path().join("a.PNG")).unwrap();
    let title = &png.pixels()[..png.width() as usize * 45];
    assert!(title.iter().filter(|pixel| pixel.red() < 100).count() > 500, "the built-in font draws the title");
}

#[test]
fn triage_plots_each_failing_run_and_its_report_shows_them() {
    let (scratch, night, baseline) =
        (Scratch::new(), format!("{NIGHTS}/tonight/job_parity"), format!("{NIGHTS}/yesterday"));
    let report = scratch.json(&["triage", &night, "--baseline", &baseline, "--plots", "out/plots", "--html", "a.html"]);
    let failing = report["runs"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|run| Some((run["bucket"].as_str()?, run["seed"].as_str()?)));
    let mut expected: Vec<_> = failing.map(|(bucket, seed)| format!("{bucket}-job_parity-{seed}.png")).collect();
    let files = std::fs::read_dir(scratch.path().join("out/plots")).unwrap();
    let mut written: Vec<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    [&mut expected, &mut written].into_iter().for_each(|names| names.sort());
    assert!(written.len() > 1 && written == expected, "{written:?}");
    let page = read(&scratch, "a.html");
    assert!(page.matches("<svg").count() == 3 && page.contains("Hang: completions") && page.contains("class=\"band\""));
}
