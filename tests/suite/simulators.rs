//! The sample SoC on real simulators: the stored nights are reproducible, and dvlens reads live runs rightly.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::Scratch;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");
const ALL_BUGS: [&str; 6] =
    ["BUG_NO_RESET", "BUG_CREDIT_LEAK", "BUG_BYTE_LANE", "BUG_DOUBLE_GRANT", "BUG_WRONG_TAG", "BUG_SHORT_LEN"];

#[derive(Clone, Copy)]
enum Simulator {
    Icarus,
    Verilator,
}

#[derive(Clone, Copy)]
enum Design {
    Sound,
    Buggy,
}

use Design::{Buggy, Sound};
use Simulator::{Icarus, Verilator};

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Compiles each simulation once for all the tests.
fn program(simulator: Simulator, design: Design) -> &'static Path {
    static BUILT: [[OnceLock<PathBuf>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    BUILT[simulator as usize][design as usize].get_or_init(|| {
        let tool = ["icarus", "verilator"][simulator as usize];
        let (name, bugs) = [("sound", &[][..]), ("buggy", &ALL_BUGS)][design as usize];
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("soc-{tool}-{name}"));
        succeed(Command::new(format!("{SAMPLES}/build")).arg(tool).arg(&path).args(bugs));
        path
    })
}

/// Leaves a log and a waveform in `folder`, whose name gives away neither test nor seed.
fn simulate(scratch: &Scratch, folder: &str, program: &Path, test: &str, seed: &str) {
    let log = scratch.write(&format!("{folder}/sim.log"), "");
    let out = File::create(&log).unwrap();
    let mut command = Command::new(program);
    command.args([format!("+test={test}"), format!("+seed={seed}"), "+dump=dump.vcd".into()]);
    // The status is not looked at: Verilator aborts on a failed assertion.
    command.current_dir(log.parent().unwrap()).stderr(out.try_clone().unwrap()).stdout(out).status().unwrap();
}

/// Every file under `folder`, decompressed, by its path from `root`.
fn texts(root: &Path, folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(texts(root, &path));
            continue;
        }
        let (mut file, mut text) = (File::open(&path).unwrap(), String::new());
        match path.extension() {
            Some(extension) if extension == "gz" => GzDecoder::new(file).read_to_string(&mut text).unwrap(),
            _ => file.read_to_string(&mut text).unwrap(),
        };
        found.insert(path.strip_prefix(root).unwrap().to_owned(), text);
    }
    found
}

#[test]
#[ignore = "needs Icarus"]
fn stored_nights_are_what_icarus_gives() {
    let scratch = Scratch::new();
    succeed(Command::new(format!("{SAMPLES}/regenerate")).arg(scratch.path()));

    let [stored, fresh] = [Path::new(SAMPLES), scratch.path()].map(|root| {
        let mut files = texts(root, &root.join("nights"));
        files.retain(|path, _| !path.to_string_lossy().contains("/soc_"));
        files.insert("labels.csv".into(), fs::read_to_string(root.join("labels.csv")).unwrap());
        files
    });
    let stale: Vec<_> =
        stored.keys().chain(fresh.keys()).filter(|path| stored.get(*path) != fresh.get(*path)).collect();
    assert!(stale.is_empty(), "run samples/regenerate; these differ: {stale:?}");
}

#[test]
fn no_bucket_of_the_stored_nights_mixes_two_planted_bugs() {
    let [tonight, yesterday] = ["tonight", "yesterday"].map(|night| format!("{SAMPLES}/nights/{night}"));
    let report = Scratch::new().json(&["triage", &tonight, "--baseline", &yesterday]);
    let labels = fs::read_to_string(format!("{SAMPLES}/labels.csv")).unwrap();
    let labels: Vec<_> = labels.lines().filter_map(|line| line.strip_prefix("tonight/")?.split_once(',')).collect();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), labels.len());

    let mut label_of_bucket = BTreeMap::new();
    for (name, label) in labels {
        let (test, seed) = name.split_once('/').unwrap();
        let run = runs.iter().find(|run| run["test"] == test && run["seed"] == seed).expect(name);
        let verdict = match label {
            "PASS" => "pass",
            "KILLED" => "incomplete",
            _ => "fail",
        };
        assert_eq!(run["verdict"], verdict, "{name}");
        assert_eq!(*label_of_bucket.entry(run["bucket"].to_string()).or_insert(label), label, "{name}");
    }
    for bucket in report["buckets"].as_array().unwrap() {
        let known = matches!(label_of_bucket[&bucket["id"].to_string()], "BUG_DOUBLE_GRANT" | "BUG_WRONG_TAG");
        assert_eq!(bucket["status"], if known { "known" } else { "new" }, "{bucket}");
    }
    assert_eq!(label_of_bucket[&report["buckets"][0]["id"].to_string()], "BUG_NO_RESET");
    assert_eq!(report["fixed"].as_array().unwrap().len(), 1);
}

/// A test and seed that hit a bug, with the id (none for an assertion) and some words of the first error.
const FAILURES: [(&str, &str, Option<&str>, &str); 6] = [
    ("dma_frames", "101", Some("RAM_DATA"), "expected 'h5a5a5a5a"),
    ("job_parity", "207", Some("WATCHDOG"), "jobs pending"),
    ("dma_copy", "305", Some("DMA_BEAT"), "should carry"),
    ("contention", "412", None, "both masters hold the grant"),
    ("job_backlog", "617", Some("REPLY_ORDER"), "but the oldest has"),
    ("reg_access", "719", Some("REG_MIRROR"), "register LEN"),
];

fn triage_judges_live_runs(simulator: Simulator) {
    for (test, seed, id, words) in FAILURES {
        let scratch = Scratch::new();
        let [good, bad] = [("good", Sound, "pass"), ("bad", Buggy, "fail")].map(|(folder, design, verdict)| {
            simulate(&scratch, folder, program(simulator, design), test, seed);
            let runs = scratch.json(&["triage", folder])["runs"].take();
            let judged: Vec<_> =
                runs.as_array().unwrap().iter().map(|r| [&r["verdict"], &r["test"], &r["seed"]]).collect();
            assert_eq!(json!(judged), json!([[verdict, test, seed]]));
            runs[0]["first_error"].clone()
        });
        assert_eq!(good, Value::Null, "{test}");
        assert!(bad["msg"].as_str().unwrap().contains(words), "{test}: {bad}");
        assert!(id.is_none_or(|id| bad["id"] == id), "{test}: {bad}");

        let log = fs::read_to_string(scratch.path().join("bad/sim.log")).unwrap();
        assert_eq!(bad["line"], log.lines().position(|line| line.contains(words)).unwrap() + 1, "{test}");
    }
}

#[test]
#[ignore = "needs Icarus"]
fn triage_judges_live_icarus_runs() {
    triage_judges_live_runs(Icarus);
}

#[test]
#[ignore = "needs Verilator"]
fn triage_judges_live_verilator_runs() {
    triage_judges_live_runs(Verilator);
}

/// The difference that `diff` reports for one signal, between a sound run and a run of `design`.
fn difference(simulators: [Simulator; 2], design: Design, (test, seed): (&str, &str), signal: &str) -> Option<Value> {
    let scratch = Scratch::new();
    simulate(&scratch, "good", program(simulators[0], Sound), test, seed);
    simulate(&scratch, "bad", program(simulators[1], design), test, seed);
    let report = scratch.json(&["diff", "good/dump.vcd", "bad/dump.vcd"]);
    let names_it =
        |row: &&Value| row["signal"] == signal || row["aliases"].as_array().unwrap().contains(&json!(signal));
    report["differences"].as_array().unwrap().iter().find(names_it).cloned()
}

fn bits(value: &Value) -> u32 {
    u32::from_str_radix(value.as_str().unwrap(), 2).unwrap()
}

fn diff_finds_the_planted_registers(simulators: [Simulator; 2]) {
    let pad = |design| difference(simulators, design, ("dma_frames", "101"), "tb.dut.u_dma.pad_q");
    let credits = |design| difference(simulators, design, ("job_parity", "207"), "tb.dut.u_responder.credits_q");

    // The pad word stays wrong until the test writes it, long after reset.
    let unreset = pad(Buggy).unwrap();
    assert!(unreset["first"].as_u64().unwrap() <= 15 && unreset["healed"].as_u64().unwrap() > 5_000, "{unreset}");
    let leak = credits(Buggy).unwrap();
    if let [Icarus, Icarus] | [Verilator, Verilator] = simulators {
        assert_eq!(bits(&unreset["good"]), 0x5a5a_5a5a);
        assert_eq!(unreset["bad"], ["x", "0"][simulators[1] as usize].repeat(32));
        assert_eq!(bits(&leak["good"]), bits(&leak["bad"]) + 1);
    }
    assert_eq!(leak["healed"], Value::Null);

    // On a sound design, simulators disagree only before reset, where one has x and the other 0.
    for row in [pad(Sound), credits(Sound)].into_iter().flatten() {
        assert!(row["healed"].as_u64().unwrap() <= 15, "{row}");
    }
}

#[test]
#[ignore = "needs Icarus"]
fn diff_finds_the_planted_registers_on_icarus() {
    diff_finds_the_planted_registers([Icarus, Icarus]);
}

#[test]
#[ignore = "needs Verilator"]
fn diff_finds_the_planted_registers_on_verilator() {
    diff_finds_the_planted_registers([Verilator, Verilator]);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn diff_finds_the_planted_registers_between_icarus_and_verilator() {
    diff_finds_the_planted_registers([Icarus, Verilator]);
    diff_finds_the_planted_registers([Verilator, Icarus]);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_sound_design_is_equal_on_icarus_and_verilator_under_the_right_policy() {
    let scratch = Scratch::new();
    simulate(&scratch, "icarus", program(Icarus, Sound), "job_parity", "207");
    simulate(&scratch, "verilator", program(Verilator, Sound), "job_parity", "207");
    simulate(&scratch, "leaking", program(Verilator, Buggy), "job_parity", "207");
    let diff = |bad: &str, options: &[&str]| scratch.json(&[&["diff", "icarus", bad], options].concat());

    let exact = diff("verilator", &[]);
    assert!(exact["equal"] == false && exact["notes"].to_string().contains("--x-until reset"), "{}", exact["notes"]);
    for options in [
        &["--x", "any", "--common"][..],
        &["--x", "zero", "--from", "40ns", "--common"],
        &["--handshakes"],
        &["--transactions"],
    ] {
        let report = diff("verilator", options);
        assert_eq!(report["equal"], true, "{options:?}: {}", report["notes"]);
        assert_eq!(diff("leaking", options)["equal"], false, "{options:?}");
    }
}

/// The signal that each of `ALL_BUGS` assigns wrongly, and its assignment's file.
const CAUSES: [(&str, &str); 6] = [
    ("u_dma.pad_q", "soc_dma.sv"),
    ("u_responder.give_back", "soc_responder.sv"),
    ("u_ram.stored", "soc_ram.sv"),
    ("u_bus.host_ready", "soc_bus.sv"),
    ("u_responder.reply_tag", "soc_responder.sv"),
    ("u_regs.len_q", "soc_regs.sv"),
];

/// Plants each bug alone, checks that its signal is the first suspect, and returns those suspects.
fn first_suspects(options: impl Fn(&str) -> Vec<String>) -> Vec<Value> {
    let first = |((bug, (test, seed, ..)), (cause, _)): ((&str, (&str, &str, _, _)), (&str, _))| {
        let scratch = Scratch::new();
        let buggy = scratch.path().join("buggy");
        succeed(Command::new(format!("{SAMPLES}/build")).arg("icarus").arg(&buggy).arg(bug));
        simulate(&scratch, "good", program(Icarus, Sound), test, seed);
        simulate(&scratch, "bad", &buggy, test, seed);
        let options = options(bug);
        let command = ["diff", "good/dump.vcd", "bad/dump.vcd", "--log", "bad/sim.log"].into_iter();
        let suspect =
            scratch.json(&command.chain(options.iter().map(String::as_str)).collect::<Vec<_>>())["suspects"][0].take();
        let name = json!(format!("tb.dut.{cause}"));
        assert!(
            suspect["signal"] == name || suspect["aliases"].as_array().unwrap().contains(&name),
            "{bug}: {suspect}"
        );
        suspect
    };
    ALL_BUGS.into_iter().zip(FAILURES).zip(CAUSES).map(first).collect()
}

#[test]
#[ignore = "needs Icarus"]
fn each_planted_bug_is_the_first_suspect_on_icarus() {
    assert_eq!(first_suspects(|_| Vec::new())[0]["standing"], "unknown");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn each_planted_bug_is_found_in_the_rtl_with_icarus_and_verilator() {
    let rtl =
        |bug: &str| vec![format!("--rtl={SAMPLES}/rtl/soc.sv"), format!("--include={SAMPLES}/rtl"), format!("-D{bug}")];
    for (suspect, (cause, file)) in first_suspects(rtl).into_iter().zip(CAUSES) {
        assert_eq!(suspect["signal"], format!("tb.dut.{cause}"));
        let source = &suspect["source"];
        assert_eq!(source["file"], format!("{SAMPLES}/rtl/{file}"));
        let text = fs::read_to_string(source["file"].as_str().unwrap()).unwrap();
        let line = text.lines().nth(source["line"].as_u64().unwrap() as usize - 1).unwrap();
        // The register without a reset was never assigned, so its line is its declaration.
        let has_run = cause != "u_dma.pad_q";
        assert!(line.contains(cause.split_once('.').unwrap().1) && line.contains("= ") == has_run, "{line}");
        assert_eq!(source["ran_at"].is_u64(), has_run, "{suspect}");
    }
}
