//! The files that triage writes or reads back: links, permissions, a full disk, other writers, and stored formats.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use dvlens::config::LARGEST_FILE_MIB;
use dvlens::rules::{RuleChange, Rules};
use serde_json::json;

use crate::support::{BINARY, Scratch};
use crate::triage::{failing, passing, table, tree};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/config");
const SETTINGS: &str = ".config/dvlens/settings.toml";
const OLD_REPORT: &str = "## 1 run: 1 passed\n";

fn night() -> Scratch {
    tree(&[("n/a/1/sim.log", &failing("a", 1, "CRC")), ("n/a/2/sim.log", &passing("a", 2))])
}

fn text(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path().join(name)).unwrap()
}

fn drafts(scratch: &Scratch) -> String {
    String::from_utf8(scratch.command("find").args([".", "-name", ".dvlens-*"]).output().unwrap().stdout).unwrap()
}

#[test]
fn a_link_is_followed_and_permissions_are_kept() {
    let scratch = night();
    let (old, mode) = (scratch.write("web/old.md", OLD_REPORT), |path: &std::path::Path| {
        path.metadata().unwrap().permissions().mode() & 0o777
    });
    fs::set_permissions(&old, Permissions::from_mode(0o640)).unwrap();
    for name in ["old.md", "new.md"] {
        symlink(format!("web/{name}"), scratch.path().join(name)).unwrap();
        scratch.run(&["triage", "n", "--markdown", name]);
        assert!(scratch.path().join(name).is_symlink() && text(&scratch, name).starts_with("## 2 runs"));
    }
    assert_eq!(mode(&old), 0o640);
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let scratch = night();
    fs::set_permissions(scratch.write("out/kept.md", OLD_REPORT), Permissions::from_mode(0o444)).unwrap();
    fs::set_permissions(scratch.path().join("out"), Permissions::from_mode(0o777)).unwrap();
    let status =
        |name| scratch.unprivileged().args(["triage", "n", "--markdown", name]).output().unwrap().status.code();
    assert_eq!([status("out/kept.md"), status("out/new.md")], [Some(2), Some(1)]);
    assert_eq!((&*text(&scratch, "out/kept.md"), &*drafts(&scratch)), (OLD_REPORT, ""));
}

#[test]
fn a_report_to_stdout_is_added_to_the_file_that_it_goes_to() {
    let scratch = night();
    scratch.write("summary.md", "earlier\n");
    scratch.command("sh").args(["-c", "dvlens triage n --markdown /dev/stdout >>summary.md"]).status().unwrap();
    assert!(text(&scratch, "summary.md").starts_with("earlier\n## 2 runs"));
}

#[test]
fn a_full_disk_leaves_the_old_file_and_no_draft() {
    let scratch = night();
    let outputs = ["--html old", "--junit old", "--markdown old", "--history h --record"];
    for command in outputs.map(|option| format!("triage n {option}")).into_iter().chain(["reduce n --out old".into()]) {
        scratch.write("old", "");
        if command.ends_with("old") {
            scratch.run(&command.split(' ').collect::<Vec<_>>());
        }
        let old = text(&scratch, "old");
        let script = format!("trap '' XFSZ; ulimit -f 0; exec {BINARY} {command}");
        let output = scratch.command("sh").args(["-c", &script]).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains("File too large"), "{command}");
        assert_eq!((output.status.code(), &*text(&scratch, "old"), &*drafts(&scratch)), (Some(2), &*old, ""));
    }
    assert_eq!(scratch.json(&["triage", "n", "--history", "h"])["history"]["nights"], json!([]));
}

#[test]
fn a_later_writer_removes_the_drafts_of_killed_ones_and_nothing_else() {
    let scratch = night();
    // The limit's signal kills it in the middle of its write.
    for option in ["--html r.html", "--history h --record --night killed"] {
        let script = format!("ulimit -c 0; ulimit -f 0; exec {BINARY} triage n {option}");
        assert_eq!(scratch.command("sh").args(["-c", &script]).output().unwrap().status.code(), None);
    }
    let write = || scratch.json(&["triage", "n", "--html", "r.html", "--history", "h", "--record", "--night", "next"]);
    assert_eq!(write()["warnings"], json!([]));
    let fresh = drafts(&scratch);
    assert_eq!(fresh.lines().count(), 2);
    fresh.lines().for_each(|draft| scratch.write_aged(draft, ""));
    scratch.write_aged(".dvlens-config", "");
    write();
    assert_eq!(drafts(&scratch), "./.dvlens-config\n");
}

#[test]
fn no_report_is_written_over_an_input_or_another_report() {
    let scratch = night();
    for (name, content) in
        [("rules.yaml", "version: 1\n"), ("waivers", "\n"), (SETTINGS, "\n"), ("old/1/sim.log", "TEST PASSED\n")]
    {
        scratch.write_aged(name, content);
    }
    scratch.run(&["reduce", "n/a/1", "--out", "n/one.dvlens.jsonl"]);
    symlink("n/a/2/sim.log", scratch.path().join("link.html")).unwrap();
    let args = [
        "triage",
        "n",
        "--rules",
        "rules.yaml",
        "--waivers",
        "waivers",
        "--baseline",
        "old",
        "--history",
        "h",
        "--record",
    ];
    for out in ["rules.yaml", "waivers", SETTINGS, "old/1/sim.log", "n/one.dvlens.jsonl", "link.html", "./r.md"] {
        let outcome = scratch.run(&[&args[..], &["--markdown", "r.md", "--html", out]].concat());
        assert!(outcome.status == 2 && outcome.stderr.contains(out), "{out}: {}", outcome.stderr);
        assert!(!scratch.path().join("r.md").exists() && !scratch.path().join("h").exists());
    }
    assert_eq!(scratch.run(&["reduce", "n", "--waivers", "waivers", "--out", "waivers"]).status, 2);
}

const SAMPLE_RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights/tonight/job_parity/207");
const EARLIER_OUTPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/outputs");
/// Each command that writes to the name that follows it, with such a name. `RUN` stands for a sample run.
const OUTPUTS: [(&str, &str); 9] = [
    ("triage n --html", "report.html"),
    ("triage n --markdown", "report.md"),
    ("triage n --junit", "report.xml"),
    ("reduce n --out", "records.jsonl"),
    ("metrics RUN --name credits --plot", "plot.svg"),
    ("metrics RUN --name credits --plot", "plot.png"),
    ("trace RUN --txn 1195 --perfetto", "trace.json"),
    ("wave RUN/dump.vcd.gz tb.dut.clk --at 5ns --gtkwave", "view.gtkw"),
    ("wave RUN/dump.vcd.gz tb.dut.clk --at 5ns --surfer", "view.sucl"),
];

/// Whether `command` wrote over a file that held `old`. If it did not, it must have said so and kept every byte.
fn replaces(scratch: &Scratch, (command, name): (&str, &str), old: &[u8]) -> bool {
    let path = scratch.write(name, old);
    let words: Vec<_> = command.split(' ').chain([name]).map(|word| word.replace("RUN", SAMPLE_RUN)).collect();
    let outcome = scratch.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
    if outcome.status == 2 {
        assert!(outcome.stderr.contains(name) && outcome.stderr.contains("would be lost"), "{}", outcome.stderr);
        assert_eq!(fs::read(path).unwrap(), old);
    }
    outcome.status < 2
}

#[test]
fn an_output_keeps_the_empty_log_of_a_job_that_died() {
    assert!(!replaces(&night(), (OUTPUTS[0].0, "sim.log"), b""));
}

#[test]
fn an_output_replaces_its_own_kind_from_any_release_or_an_empty_file() {
    let scratch = night();
    for output @ (_, name) in OUTPUTS {
        assert!(replaces(&scratch, output, b""), "{name}");
        let fresh = fs::read(scratch.path().join(name)).unwrap();
        assert!(!fresh.is_empty() && replaces(&scratch, output, &fresh), "{name}");
        assert!(replaces(&scratch, output, &fs::read(format!("{EARLIER_OUTPUTS}/{name}")).unwrap()), "{name}");
    }
    assert_eq!([(); 2].map(|()| scratch.run(&["man", "pages"]).status), [0, 0]);
}

#[test]
fn an_output_replaces_no_other_file() {
    let scratch = night();
    let others: [&[u8]; 7] = [
        b"TEST PASSED\n",
        b"<?xml version=\"1.0\"?>\n<testsuites name=\"results\"></testsuites>\n",
        b"<!DOCTYPE html><html lang=\"en\"><head><title>Coverage</title>",
        b"## 3 ways to run the bench\n",
        b"{\"ts\":0,\"kind\":\"run\"}\n",
        b"[*]\n[*] GTKWave Analyzer\n[timestart] 0\n*-5.0 -1\n",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x02\x80\0\0\x01\xe0\x08\x06\0\0\0",
    ];
    for output @ (_, name) in OUTPUTS {
        let another_kind = if name == "report.md" { "report.html" } else { "report.md" };
        let another_kind = fs::read(format!("{EARLIER_OUTPUTS}/{another_kind}")).unwrap();
        for old in others.into_iter().chain([&another_kind[..]]) {
            assert!(!replaces(&scratch, output, old), "{name} over {}", String::from_utf8_lossy(old));
        }
    }
}

#[test]
fn a_forgotten_file_name_costs_no_log() {
    let scratch = night();
    let output = scratch.command("sh").args(["-c", "dvlens triage --html n/a/*/sim.log"]).output().unwrap();
    assert_eq!((output.status.code(), text(&scratch, "n/a/1/sim.log")), (Some(2), failing("a", 1, "CRC")));
}

#[test]
fn a_sidecar_of_a_later_version_is_refused_by_every_reader() {
    let header = |version| format!("{}\n", json!({"ts": 0, "kind": "run", "sidecar_version": version}));
    let message = format!("{}\n", json!({"ts": 1, "sev": "INFO", "id": "A", "msg": "\"sidecar_version\":2"}));
    let end = "{\"ts\":2,\"kind\":\"end\",\"verdict\":\"pass\"}\n";
    let simulation = |version| header(version) + &message.repeat(400) + end;
    let scratch = Scratch::new();
    scratch.write_aged("known/run.jsonl", simulation(1));
    assert_eq!(scratch.run(&["triage", "known"]).status, 0);
    for later in [simulation(2), simulation(1) + &simulation(2)] {
        scratch.write_aged("later/run.jsonl", later);
        for command in [&["log"][..], &["metrics"], &["trace"], &["noise"], &["diff", "known/run.jsonl"]] {
            let outcome = scratch.run(&[command, &["later/run.jsonl"]].concat());
            assert!(outcome.status == 2 && outcome.stderr.contains("version 2"), "{command:?}: {}", outcome.stderr);
        }
        for _with_a_passing_log in [false, true] {
            let report = scratch.json(&["triage", "later"]);
            assert!(report["runs"][0]["verdict"] == "incomplete" && report.to_string().contains("version 2"));
            scratch.write_aged("later/sim.log", "TEST PASSED\n");
        }
        fs::remove_file(scratch.path().join("later/sim.log")).unwrap();
    }
}

fn assign(rules: &Rules, id: usize) -> Result<Rules, String> {
    let change = RuleChange::Assign { id: format!("{id:08}"), owner: "dma".to_owned() };
    rules.draft(&rules.text_with(&change).unwrap()).unwrap().save().map_err(|error| error.to_string())
}

#[test]
fn of_several_writers_of_one_rules_file_one_wins_and_the_others_are_told() {
    let scratch = Scratch::new();
    let path = scratch.write("rules.yaml", "version: 1\n");
    let rules = &Rules::load(&path).unwrap();
    let saved: Vec<Rules> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..8).map(|id| scope.spawn(move || assign(rules, id))).collect();
        writers.into_iter().filter_map(|writer| writer.join().unwrap().ok()).collect()
    });
    assert_eq!(saved.iter().map(|rules| &rules.text).collect::<Vec<_>>(), [&text(&scratch, "rules.yaml")]);
}

#[test]
fn a_rules_file_in_latin_1_is_read_and_not_rewritten() {
    let rules = Scratch::new();
    let rules = Rules::load(&rules.write("rules.yaml", b"# f\xfcr alle\nversion: 1\n")).map(|read| assign(&read, 1));
    assert!(rules.unwrap().unwrap_err().contains("is not UTF-8"));
}

#[test]
fn settings_or_rules_that_cannot_be_read_whole_are_an_error() {
    let scratch = night();
    fs::File::create(scratch.path().join("huge")).unwrap().set_len((LARGEST_FILE_MIB << 20) + 1).unwrap();
    scratch.write("newer", "format: 2\nunheard_of: 1\n");
    scratch.write("cut", b"\x1f\x8b\x08\0\0\0\0\0\0\x03");
    for (rules, cause) in
        [("huge", "limit of 32 MiB"), ("newer", "newer:1: this file is in format 2"), ("cut", "cut short")]
    {
        let outcome = scratch.run(&["triage", "n", "--rules", rules]);
        assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
    let settings = scratch.write(SETTINGS, "format = 2\nunheard_of = 1\n");
    assert!(scratch.run(&["triage", "n"]).stderr.contains("settings.toml:1: this file is in format 2"));
    fs::remove_file(&settings).and_then(|()| symlink("gone", &settings)).unwrap();
    assert_eq!(scratch.run(&["triage", "n"]).status, 2);
}

/// These files stand for what users have written. Add others for a new format, and never change them.
#[test]
fn rules_and_settings_in_format_1_still_open() {
    let error = |comp, text| format!("UVM_ERROR @ 5: uvm_test_top.env.{comp} {text}\nBENCH OVER\n");
    let scratch = tree(&[
        ("n/link/1/sim.log", &error("link_vip[2].rx", "[LINK_CRC] bad in main_phase")),
        ("n/dma/2/sim.log", &error("sb", "[STALL] no grant")),
        ("n/dma/3/sim.log", &error("sb", "[X] unknown grant")),
        ("n/dma/4/sim.log", &error("sb", "[KNOWN_418] late")),
        ("n/dma/5/sim.log", "parity is off\n"),
    ]);
    scratch.write(SETTINGS, fs::read(format!("{FROZEN}/settings-format-1.toml")).unwrap());
    let report = scratch.json(&["triage", "n", "--rules", &format!("{FROZEN}/rules-format-1.yaml")]);
    assert_eq!((&report["rules_version"], &report["rule_warnings"]), (&json!(4), &json!([])));
    assert_eq!(table(&report["runs"], &["verdict"]), ["fail", "fail", "pass", "fail", "fail"]);
    let mut buckets = table(&report["buckets"], &["fingerprint", "hits", "title", "owner", "rerun"]);
    buckets.sort();
    let wanted = [
        "STALL|uvm_test_top.env.sb|no grant 2 Arbiter stalls fabric make TEST=dma SEED=2",
        "link-crc|env.link_vip[*] 1 Link CRC in main link make TEST=link SEED=1",
        "||parity is off 1 parity is off bench make TEST=dma SEED=5",
    ];
    assert_eq!(buckets, wanted);
    assert!(scratch.run(&["log", "n/dma/2/sim.log", "--json"]).stdout.contains("\"ts\":0.005"));
}
