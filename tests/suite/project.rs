//! `dvlens.toml`, and the design that a log's compile command offers where there is none.

use std::path::Path;

use serde_json::{Value, json};

use crate::driver::{Screen, WIDE, request};
use crate::support::{BINARY, Outcome, Scratch};
use crate::triage::{failing, passing};

const CORE: &str = "`include \"width.svh\"\nmodule core #(parameter LANES = 1) (input logic [`WIDTH-1:0] a);\n\
                    for (genvar i = 0; i < LANES; i++) begin : g `LANE u (); end\nendmodule\n";

/// A checkout that has all that `project` may name, and a failing night.
pub fn checkout(project: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("dvlens.toml", project);
    scratch.write("rtl/core.sv", CORE);
    scratch.write("rtl/other.sv", "module other; endmodule\n");
    scratch.write("inc/width.svh", "`define WIDTH 8\n");
    scratch.write("dv/files.f", "lane.sv\n");
    scratch.write("dv/lane.sv", "module lane; endmodule\n");
    scratch.write("dv/rules.yaml", "version: 7\n");
    std::fs::create_dir_all(scratch.path().join("nights/history")).unwrap();
    for (night, log) in [("good", passing("smoke", 1)), ("bad", failing("smoke", 1, "CRC"))] {
        scratch.write_aged(&format!("nights/{night}/1/sim.log"), log);
    }
    scratch
}

fn run_in(scratch: &Scratch, folder: &str, line: &str) -> Outcome {
    let output =
        scratch.command(BINARY).current_dir(scratch.path().join(folder)).args(line.split(' ')).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code().unwrap(), stdout, stderr }
}

fn json_in(scratch: &Scratch, folder: &str, line: &str) -> Value {
    let outcome = run_in(scratch, folder, &format!("{line} --json"));
    serde_json::from_str(&outcome.stdout).expect(&outcome.stderr)
}

fn complete() -> Scratch {
    checkout(include_str!("../fixtures/config/dvlens-format-1.toml"))
}

#[test]
fn it_is_found_from_below_and_its_paths_lead_from_its_own_folder() {
    let scratch = complete();
    let report = json_in(&scratch, "nights", "triage bad");
    assert_eq!([&report["rules_version"], &report["buckets"][0]["status"]], [&json!(7), &json!("new")]);
    assert_eq!(json_in(&scratch, "nights/bad", "rtl")["instances"], 4);
    // The option that it requires comes from the file.
    assert_eq!(run_in(&scratch, "nights", "triage bad --record --night one").status, 1);
    assert!(scratch.path().join("nights/history").read_dir().unwrap().next().is_some());
}

#[test]
fn nights_that_are_not_there_yet_cost_a_warning_and_no_night_is_its_own_baseline() {
    let scratch = checkout("baseline = 'nights/bad'\nhistory = 'nights/new'");
    let outcome = run_in(&scratch, "", "triage nights/bad");
    assert!(outcome.status == 1 && outcome.stderr.contains("history is not used"), "{}", outcome.stderr);
    assert_eq!(json_in(&scratch, "", "triage nights/bad")["buckets"][0]["status"], Value::Null);
    assert_eq!(run_in(&scratch, "", "triage nights/bad --record").stderr, "");
    assert!(scratch.path().join("nights/new").is_dir());
}

#[test]
fn typed_options_override_it() {
    let scratch = complete();
    let design = |options: &str| {
        let summary = json_in(&scratch, "", &format!("rtl {options}"));
        format!("{} {}", summary["top"].as_str().unwrap(), summary["instances"])
    };
    assert_eq!(design("--param LANES=5"), "core 6");
    assert_eq!(design("--module core -D LANE=other"), "core 4");
    assert_eq!(design("--module lane"), "lane 1");
    assert_eq!(design("--rtl rtl/other.sv"), "other 1");
    let other_tops = |dut: &str| json_in(&scratch, "", &format!("rtl --dut {dut}"))["other_tops"].take();
    assert_eq!([other_tops("tb.dut"), other_tops("tb.spare")], [json!([]), json!(["other"])]);
    scratch.write("own.yaml", "version: 9\nrerun: again {{ seed }}\n");
    let report = json_in(&scratch, "", "triage nights/bad --rules own.yaml");
    assert_eq!([&report["rules_version"], &report["buckets"][0]["rerun"]], [&json!(9), &json!("again 1")]);
    assert_eq!(json_in(&scratch, "", "triage nights/bad --no-project")["rules_version"], Value::Null);
    // A second run rules a baseline out, and a design that was not typed is no cause for a warning.
    let outcome = run_in(&scratch, "", "diff nights/good/1 nights/bad/1");
    assert!(outcome.status == 1 && !outcome.stderr.contains("design"), "{}", outcome.stderr);
}

#[test]
fn one_in_a_regression_is_passed_over_even_from_inside() {
    let scratch = complete();
    for planted in ["nights/bad/dvlens.toml", "nights/bad/1/dvlens.toml"] {
        scratch.write(planted, "rerun = 'planted'\n");
    }
    for (folder, line) in
        [("nights/bad", "triage ."), ("nights/bad/1", "triage .."), ("nights/bad/1", "triage ../../bad")]
    {
        let outcome = run_in(&scratch, folder, &format!("{line} --json"));
        assert!(outcome.stdout.contains("make TEST=smoke") && !outcome.stdout.contains("planted"), "{line}");
        assert!(outcome.stderr.contains("dvlens.toml is not used, because it is in"), "{}", outcome.stderr);
    }
    std::fs::remove_file(scratch.path().join("nights/bad/dvlens.toml")).unwrap();
    assert_eq!(json_in(&scratch, "nights/bad/1", "explain sim.log")["rerun"], "make TEST=smoke SEED=1");
    assert_eq!(json_in(&scratch, "nights/bad/1", "explain sim.log --project dvlens.toml")["rerun"], "planted");
    scratch.write("nights/good/dvlens.toml", "rerun = 'planted'\nbaseline = '.'\n");
    assert!(!run_in(&scratch, "nights/good", "triage ../bad --json").stdout.contains("planted"));
}

/// Only root can give a file away. Anyone else sees that a file of root's is trusted.
#[test]
fn one_of_another_user_is_passed_over_unless_that_is_root() {
    let scratch = complete();
    let file = scratch.path().join("dvlens.toml");
    let (status, note) = if std::os::unix::fs::chown(&file, Some(54321), None).is_ok() {
        (1, "it belongs to another user")
    } else {
        std::fs::remove_file(&file).unwrap();
        std::os::unix::fs::symlink("/etc/passwd", &file).unwrap();
        (2, "dvlens.toml:1:")
    };
    let outcome = run_in(&scratch, "", "triage nights/bad");
    assert!(outcome.status == status && outcome.stderr.contains(note), "{}", outcome.stderr);
}

#[test]
fn a_mistake_is_named_with_its_line_by_the_commands_that_read_it() {
    for (text, message) in [
        ("\nbaselin = 'x'", "dvlens.toml:2: unknown field `baselin`"),
        ("[design]\nrtl = []\ntop = 'x'", "dvlens.toml:3: unknown field `top`"),
        ("\n\nrerun = 'make {{ test'", "dvlens.toml:3: a {{ has no }}"),
        ("format = 2", "dvlens.toml:1: this file is in format 2"),
    ] {
        let scratch = checkout(text);
        let outcome = scratch.run(&["triage", "nights/bad"]);
        assert!(outcome.status == 2 && outcome.stderr.contains(message), "{}", outcome.stderr);
        assert_eq!(scratch.run(&["log", "nights/bad/1/sim.log"]).status, 0);
        assert_eq!(scratch.run(&["triage", "--help"]).status, 0);
    }
}

/// A pair of runs with waveforms, and a compile log above the failing one.
fn with_compile_log(log: &str) -> Scratch {
    let scratch = checkout("");
    for (night, value) in [("good", 0), ("bad", 1)] {
        let scope = "$scope module tb $end $scope module dut $end $var wire 8 ! a $end $upscope $end $upscope $end";
        let vcd = format!("$timescale 1ns $end {scope} $enddefinitions $end\n#0\nb0 !\n#800\nb{value} !\n#900\n");
        scratch.write_aged(&format!("nights/{night}/1/dump.vcd"), vcd);
    }
    scratch.write_aged("nights/bad/compile.log", log);
    scratch
}

#[test]
fn explain_names_the_sources_that_a_compile_log_echoes() {
    let advice = |log: &str| {
        let report = json_in(&with_compile_log(log), "nights/bad", "explain 1 --baseline ../good");
        report.to_string().split("faulty line: ").nth(1).unwrap().split('"').next().unwrap().to_owned()
    };
    let vcs = "Command: vcs -full64 -l comp.log -ntb_opts uvm \\\n../../rtl/core.sv +incdir+../../inc+gone -top core\n";
    let named =
        "add --rtl ../../rtl/core.sv --include ../../inc --module core, which the compile command in compile.log";
    assert!(advice(vcs).starts_with(named), "{}", advice(vcs));
    assert!(advice(&vcs.replace("-top", "gone.sv -top")).starts_with("add -f compile.log"));
    assert_eq!(advice("Command: vcs /elsewhere/core.sv\n"), "add --rtl or -f");
}

#[test]
fn the_screen_offers_the_echoed_design_and_writes_it_beside_the_comments() {
    let scratch = with_compile_log("xrun\n\t-access +rwc\n\t-f ../../dv/files.f\n\t\tlane.sv\n\t-define LANE=lane\n");
    let typed =
        "# Ours\nrerun = 'make' # as on the farm\n\n[design]\n# Old\ndefines = ['OLD'] # see the wiki\ndut = 'x'\n";
    let file = scratch.write("dvlens.toml", typed);
    let mut request = request(&[scratch.path().join("nights/bad/1")]);
    request.triage.baseline = Some(scratch.path().join("nights/good"));
    let mut screen = Screen::open(request, WIDE);
    assert!(screen.enter(":", "name-rtl").line("design: ").contains("dv/files.f --define 'LANE=lane'"));
    screen.press("enter");
    let save = |screen: &mut Screen, file: &Path| screen.enter("P", file.to_str().unwrap()).text();
    assert!(save(&mut screen, &file).contains("now has: design, baseline"), "{}", screen.text());
    let written = "# Ours\nrerun = 'make' # as on the farm\nbaseline = \"nights/good\"\n\n[design]\n# Old\n\
                   defines = [\"LANE=lane\"] # see the wiki\nfile_lists = [\"dv/files.f\"]\n";
    assert_eq!(std::fs::read_to_string(&file).unwrap(), written);
    assert_eq!(scratch.json(&["rtl"])["top"], "lane");

    assert!(save(&mut screen, &scratch.path().join("nights/good/1/dvlens.toml")).contains("cannot write"));
    assert!(save(&mut screen, &scratch.path().join("dv/lane.sv")).contains("lane.sv:1:"));
    assert!(!scratch.path().join("nights/good/1/dvlens.toml").exists());
}
