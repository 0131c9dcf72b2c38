//! Failures shrunk on real simulators. Verilator gives the ports, and Icarus runs the trials unless a test says so.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use dvlens::io::Progress;
use dvlens::replay::shrink::{self, ShrinkEnd, ShrinkOptions, ShrinkProgress};
use dvlens::rtl::DesignOptions;
use dvlens::session::replaying::DraftPlan;
use dvlens::sim::Simulator;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::farm::Slurm;
use crate::replay_on_icarus_and_verilator::simulate;
use crate::support::{BINARY, Scratch};
use crate::testbench::shell;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SHRINK: [&str; 3] = ["replay", "shrink", "dump.vcd"];
const LIMIT: [&str; 4] = ["--rtl", "spooler.sv", "-D", "BUG_LIMIT"];
const CLIP: [&str; 4] = ["--rtl", "spooler.sv", "-D", "BUG_CLIP"];
const OVERFLOW: &str = "the queue overflowed";

/// A folder with the fixtures, and the `dump.vcd` and `sim.log` of a run of these sources.
fn recorded(simulator: &str, sources: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(format!("{ROOT}/tests/fixtures/shrink")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path().join(entry.file_name())).unwrap();
    }
    scratch.write_aged("sim.log", simulate(&scratch, simulator, sources).1);
    scratch
}

fn spooler(bug: &str) -> Scratch {
    recorded("icarus", &[&format!("-D{bug}"), "tb.sv", "spooler.sv"])
}

fn shrink(scratch: &Scratch, options: &[&[&str]]) -> Value {
    scratch.json(&[&SHRINK, &options.concat()[..]].concat())
}

/// What `repro.sv` prints with only the RTL.
fn repro(scratch: &Scratch, simulator: &str, rtl: &[&str]) -> String {
    simulate(scratch, simulator, &[&["repro/repro.sv"], rtl].concat()).1
}

pub fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path().join(name)).unwrap_or_default()
}

pub fn script(scratch: &Scratch, name: &str, text: &str) {
    fs::set_permissions(scratch.write(name, format!("#!/bin/sh\n{text}\n")), Permissions::from_mode(0o700)).unwrap();
}

fn bucket_of_log(scratch: &Scratch) -> Value {
    scratch.json(&["triage", "sim.log"])["runs"][0]["bucket"].clone()
}

pub fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_late_assertion_shrinks_a_hundredfold_and_keeps_its_register_write_and_bucket() {
    let scratch = spooler("BUG_LIMIT");
    scratch.write_aged("sim.log", scratch.command("vvp").args(["sim", "+late=20000"]).output().unwrap().stdout);
    let report = shrink(&scratch, &[&LIMIT]);
    assert_eq!(report["cycles_before"], 20_301);
    assert!(report["cycles_after"].as_u64() < Some(30) && report["trials"].as_u64() > Some(10), "{report}");
    let fields = ["outcome", "bucket", "confirmed", "repro_fails", "end"].map(|name| &report[name]);
    assert_eq!(json!(fields), json!(["equivalent", bucket_of_log(&scratch), false, true, "finished"]));
    for simulator in ["icarus", "verilator"] {
        assert!(repro(&scratch, simulator, &["-DBUG_LIMIT", "spooler.sv"]).contains(OVERFLOW), "{simulator}");
    }
    assert!(!repro(&scratch, "icarus", &["spooler.sv"]).contains("ERROR"));

    assert_eq!(scratch.json(&["replay", "run", "repro/repro.toml"])["outcome"], "assertions-failed");
    assert!(read(&scratch, "replay/replay.log").contains(OVERFLOW));
    assert_eq!(scratch.json(&["diff", "replay/replay.vcd", "repro/repro.vcd"])["equal"], true);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_fatal_assertion_that_ended_the_recording_shrinks_on_either_simulator() {
    let design = ["-DSTOPS", "-DBUG_LIMIT", "spooler.sv"];
    for (recorder, player) in [("verilator", "icarus"), ("icarus", "verilator")] {
        let scratch = recorded(recorder, &[&["tb.sv"], &design[..]].concat());
        let report = shrink(&scratch, &[&LIMIT, &["-DSTOPS", "--sim", player, "--trials", "60"]]);
        assert_eq!(json!([report["outcome"], report["repro_fails"]]), json!(["equivalent", true]), "{report}");
        assert!(report["cycles_after"].as_u64() < Some(100), "{report}");
        assert!(repro(&scratch, "icarus", &design).contains(OVERFLOW));
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_design_that_dumps_by_itself_leaves_its_recording_alone() {
    let scratch = spooler("BUG_LIMIT");
    let dumper = "initial begin $dumpfile(\"dump.vcd\"); $dumpvars; end\nendmodule";
    scratch.write("spooler.sv", read(&scratch, "spooler.sv").replacen("endmodule", dumper, 1));
    let recording = read(&scratch, "dump.vcd");
    for simulator in ["icarus", "verilator"] {
        let report = shrink(&scratch, &[&LIMIT, &["--sim", simulator, "--trials", "30"]]);
        assert_eq!(report["repro_fails"], true, "{report}");
        assert!(!recording.is_empty() && read(&scratch, "dump.vcd") == recording, "on {simulator}");
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_recording_that_stops_just_before_its_failing_edge_is_given_that_edge() {
    let scratch = recorded("icarus", &["-DSTOPS", "-DBUG_LIMIT", "tb.sv", "spooler.sv"]);
    scratch.write("dump.vcd", format!("{}\n", read(&scratch, "dump.vcd").rsplit_once("\n#").unwrap().0));
    let report = shrink(&scratch, &[&LIMIT, &["--trials=30"]]);
    assert!(report["repro_fails"] == true && report["cycles_after"].as_u64() < Some(200), "{report}");
    assert!(read(&scratch, "repro/repro.toml").contains("idle"));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_good_builds_outputs_check_a_design_that_asserts_nothing() {
    let scratch = spooler("BUG_CLIP");
    let alone = scratch.run(&[&SHRINK[..], &CLIP].concat());
    assert!(alone.status == 2 && alone.stderr.contains("--good-rtl"), "{}", alone.stderr);

    scratch.write("mended.sv", read(&scratch, "spooler.sv").replace("BUG_CLIP", "NEVER"));
    scratch.write("bad.f", "+define+BUG_CLIP\nspooler.sv\n");
    scratch.write("good.f", "spooler.sv\n");
    for good in [["--good-undefine", "BUG_CLIP"], ["--good-rtl", "mended.sv"], ["--good-file-list", "good.f"]] {
        let report = shrink(&scratch, &[&["-f", "bad.f"], &good]);
        assert_eq!(json!([report["confirmed"], report["checker"]]), json!([true, "outputs"]), "{report}");
        assert!(report["cycles_after"].as_u64() < Some(12), "{report}");
        assert!(repro(&scratch, "icarus", &["-DBUG_CLIP", "spooler.sv"]).contains("out_data is "));
        assert!(repro(&scratch, "icarus", &["spooler.sv"]).contains("OUTPUTS MATCH"));
    }
    let same = scratch.run(&[&SHRINK[..], &CLIP, &["--good-define", "OTHER"]].concat());
    assert!(same.status == 2 && same.stderr.contains("the same outputs"), "{}", same.stderr);
    assert!(scratch.path().join("repro/repro.sv").exists());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_candidate_must_pass_on_the_good_build() {
    let scratch = spooler("BUG_LIMIT");
    // This one also objects to a register write that follows the reset too closely.
    let strict = "int age = 0;\nalways @(posedge clk) begin\nage <= age + 1;\n\
                  if (reg_valid && reg_write && reg_addr == 1 && age < 50) $error(\"too soon\");\nend\nendmodule";
    scratch.write("strict.sv", read(&scratch, "spooler.sv").replace("BUG_LIMIT", "NEVER").replace("endmodule", strict));
    let report = shrink(&scratch, &[&LIMIT, &["--good-rtl", "strict.sv", "--trials", "80"]]);
    assert_eq!(json!([report["confirmed"], report["checker"]]), json!([true, "log"]), "{report}");
    assert!((Some(67)..Some(200)).contains(&report["cycles_after"].as_u64()), "{report}");
    assert!(!repro(&scratch, "icarus", &["strict.sv"]).contains("ERROR"));

    let no_better = scratch.run(&[&SHRINK[..], &LIMIT, &["--good-define", "OTHER"]].concat());
    assert!(no_better.status == 2 && no_better.stderr.contains("the good build does not pass"), "{}", no_better.stderr);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn reading_what_was_never_written_does_not_pass_for_the_failure() {
    let scratch = recorded("icarus", &["locker.sv"]);
    let report = shrink(&scratch, &[&["--rtl", "locker.sv", "--module", "locker"]]);
    assert!(report["cycles_after"].as_u64() < Some(16), "{report}");
    scratch.write("mended.sv", read(&scratch, "locker.sv").replace(" || mode_q && &data", ""));
    assert!(repro(&scratch, "icarus", &["-sreplay", "locker.sv"]).contains("bad parity"));
    assert!(!repro(&scratch, "icarus", &["-sreplay", "mended.sv"]).contains("bad parity"));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_recording_that_does_not_reproduce_stops_with_where_it_departs() {
    let scratch = spooler("BUG_LIMIT");
    let mended = scratch.run(&[&SHRINK[..], &["--rtl", "spooler.sv"]].concat());
    assert!(mended.status == 1 && mended.stdout.contains("where in_ready is 0 and not 1"), "{}", mended.stdout);

    let other = scratch.run(&[&SHRINK[..], &LIMIT, &["--bucket", "0123abcd"]].concat());
    assert!(other.status == 2 && other.stderr.contains(bucket_of_log(&scratch).as_str().unwrap()), "{}", other.stderr);

    let report = shrink(&scratch, &[&LIMIT, &["-DBUG_CLIP"]]);
    assert_eq!(json!([report["reproduced"], report["departure"]["port"]]), json!([false, "out_data"]), "{report}");
    assert!(!scratch.path().join("repro/repro.sv").exists());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_number_of_jobs_changes_nothing_and_a_plan_can_be_shrunk_further() {
    let scratch = spooler("BUG_LIMIT");
    let results = ["1", "5"].map(|jobs| {
        let report = shrink(&scratch, &[&LIMIT, &["-j", jobs, "--trials", "40", "--from", "0.5us", "--out", "ré pro"]]);
        (report, read(&scratch, "ré pro/repro.toml"), read(&scratch, "ré pro/repro.sv"))
    });
    assert_eq!(results[0], results[1]);
    let first = &results[0].0;
    assert_eq!(json!([first["trials"], first["end"]]), json!([40, "out-of-trials"]));
    let again = scratch.json(&["replay", "shrink", "ré pro/repro.toml"]);
    assert_eq!([&again["cycles_before"], &again["bucket"]], [&first["cycles_after"], &first["bucket"]]);
    assert!(again["cycles_after"].as_u64() < first["cycles_after"].as_u64(), "{again}");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_testbenchs_scoreboard_judges_the_trials_through_the_users_command() {
    let scratch = spooler("BUG_CLIP");
    let build = "dvlens replay inject -- tb.sv spooler.sv
        iverilog -o good $(dvlens sim flags icarus) tb.sv spooler.sv w2s_inject.sv
        iverilog -o 'bad sim' -DBUG_CLIP $(dvlens sim flags icarus) tb.sv spooler.sv w2s_inject.sv";
    shell(&scratch, build).assert(0, "w2s_inject.sv");
    script(
        &scratch,
        "good.sh",
        r#"vvp "$DVLENS_ORIGIN/good" "+W2S_REPLAY=$DVLENS_PLAN" "+W2S_OUT=$DVLENS_OUT" >my.log"#,
    );
    let (recording, out) = (read(&scratch, "dump.vcd"), "$(touch pwned); out");

    let commands = ["--command", "vvp 'bad sim'", "--good-command", "./good.sh", "--trials=40", "--out", out];
    let report = shrink(&scratch, &[&CLIP, &commands]);
    let fields = ["outcome", "bucket", "checker", "confirmed", "repro_fails"].map(|name| &report[name]);
    assert_eq!(json!(fields), json!(["equivalent", bucket_of_log(&scratch), "log", true, true]), "{report}");
    assert!(report["cycles_after"].as_u64() < Some(20), "{report}");
    assert!(simulate(&scratch, "icarus", &[&format!("{out}/repro.sv"), "spooler.sv"]).1.contains("OUTPUTS MATCH"));
    assert!(read(&scratch, "dump.vcd") == recording && !scratch.path().join("pwned").exists());

    // With no RTL, and an output that was not recorded.
    scratch.write("part.vcd", recording.replace(" reg_rdata ", " other "));
    let alone = scratch.json(&[&["replay", "shrink", "part.vcd"], &commands[..4], &["--trials=16"]].concat());
    assert_eq!([&alone["bucket"], &alone["repro_fails"]], [&report["bucket"], &Value::Null], "{alone}");
    assert!(alone["cycles_after"].as_u64() < Some(600), "{alone}");
    let mended = scratch.run(&[&SHRINK[..], &CLIP, &["--command", "vvp good"]].concat());
    assert!(mended.status == 1 && mended.stdout.contains("where out_data is"), "{}{}", mended.stdout, mended.stderr);
    let deaf = scratch.run(&[&SHRINK[..], &CLIP, &["--command", "sh -c 'vvp ~/bad?sim'"]].concat());
    assert!(deaf.status == 2 && deaf.stderr.contains("nothing was replayed"), "{}", deaf.stderr);
}

/// A launcher that runs its first simulation well, and does `then` after each later one.
fn launcher(scratch: &Scratch, then: &str) -> [&'static str; 2] {
    script(scratch, "launch", &format!("mkdir ~/first 2>/dev/null && exec \"$@\"\n\"$@\"\n{then}"));
    ["--launcher", "./launch"]
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_trial_that_crashes_or_runs_out_of_time_is_no_success() {
    for (then, trials) in [("kill -SEGV $$", "12"), ("sleep 500 & echo $! >>~/left; wait", "5")] {
        let scratch = spooler("BUG_LIMIT");
        let report =
            shrink(&scratch, &[&LIMIT, &launcher(&scratch, then), &["--timeout=3", "-j4", "--trials", trials]]);
        assert_eq!(report["cycles_after"], report["cycles_before"], "{report}");
        assert!(!read(&scratch, "left").lines().any(is_running));
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_signal_keeps_the_best_so_far_and_leaves_no_process() {
    for signal in [Signal::INT, Signal::TERM] {
        let scratch = spooler("BUG_LIMIT");
        let stall = "[ $(grep -c window ~/repro/repro.toml) -gt 1 ] || exit 0\n\
                     (trap '' TERM; exec sleep 500) & echo $! >>~/left; wait";
        let mut command = scratch.command(BINARY);
        command.args(SHRINK).args(LIMIT).args(launcher(&scratch, stall)).args(["--json", "-j1"]);
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        wait_until(|| read(&scratch, "left").ends_with('\n'));
        kill_process(Pid::from_child(&child), signal).unwrap();
        let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert!(report["end"] == "stopped" && report["cycles_after"].as_u64() < Some(600), "{report}");
        wait_until(|| !read(&scratch, "left").lines().any(is_running));
        assert!(repro(&scratch, "icarus", &["-DBUG_LIMIT", "spooler.sv"]).contains(OVERFLOW));
        let names = fs::read_dir(scratch.path().join("repro")).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!names.into_iter().any(|name| name.to_string_lossy().starts_with("dvlens-work")));
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_library_tells_each_gain_and_gives_the_best_when_cancelled() {
    let (scratch, progress, mut told) = (spooler("BUG_LIMIT"), &Progress::default(), Vec::new());
    let (rtl, defines) = (vec![scratch.path().join("spooler.sv")], vec!["BUG_LIMIT".to_owned()]);
    let design = DesignOptions { rtl, defines, ..DesignOptions::default() };
    let DraftPlan { plan, recorded_ports, .. } =
        DraftPlan::open(&scratch.path().join("dump.vcd"), &design, progress).unwrap();
    let tell = &mut |status: &ShrinkProgress| {
        told.extend(status.best.as_ref().map(|best| best.cycles));
        told.last().filter(|&&cycles| cycles < 100).iter().for_each(|_| progress.cancel());
    };
    let options = ShrinkOptions::new(Simulator::Icarus, scratch.path().join("repro"));
    let repro = shrink::shrink(&plan, &recorded_ports, &options, progress, tell).unwrap().repro.unwrap();
    assert!(told[0] == 1301 && told.is_sorted_by(|earlier, later| earlier >= later), "{told:?}");
    assert_eq!((repro.end, Some(&repro.best.cycles)), (ShrinkEnd::Stopped, told.last()));
}

#[test]
#[ignore = "needs Slurm, root, Icarus and Verilator"]
fn trials_run_through_slurm_on_a_node_that_has_no_sight_of_tmpdir() {
    let scratch = spooler("BUG_LIMIT");
    let slurm = Slurm::start(&scratch);
    let private = scratch.write("private/file", "").with_file_name("");
    script(&scratch, "node", "echo \"$SLURM_JOB_ID $*\" >>~/jobs\n[ ! -e ~/stall ] || exec sleep 500\nexec \"$@\"");
    let start = || {
        let mut command = slurm.command(BINARY);
        command.args(SHRINK).args(LIMIT).args(["--launcher", "srun --job-name=regression ./node", "-j4"]);
        command.args(["--trials=12", "--json", "--out", "a folder"]).env("TMPDIR", &private);
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    let report: Value = serde_json::from_slice(&start().wait_with_output().unwrap().stdout).unwrap();
    let here = shrink(&scratch, &[&LIMIT, &["--trials=12", "--out", "a folder"]]);
    assert!(report == here && report["cycles_after"].as_u64() < Some(600), "{report}");
    let jobs = read(&scratch, "jobs");
    let is_job = |line: &str| line.starts_with(|first: char| first.is_ascii_digit()) && !line.contains("/private");
    assert!(jobs.lines().count() >= 12 && jobs.lines().all(is_job), "{jobs}");

    scratch.write("stall", "");
    let mut child = start();
    slurm.wait_for("a trial", || read(&scratch, "jobs") != jobs);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    slurm.wait_for("the job to go", || slurm.output("squeue", &["--noheader"]).is_empty());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn the_readmes_sample_goes_from_its_bucket_to_a_short_repro() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(Path::new(ROOT).join("samples"), scratch.path().join("samples")).unwrap();
    let page = fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let commands =
        page.split("## From a bucket").nth(1).unwrap().split("```").nth(1).unwrap().strip_prefix("sh").unwrap();
    let output = scratch.command("sh").args(["-c", commands]).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    for words in [
        "dma_frames/101/sim.log",
        "suspect tb.dut.u_dma.pad_q",
        "\nconfirmed: 4,528 cycles shrunk to ",
        "host_rdata is xxxxxxxx at ",
    ] {
        assert!(said.contains(words), "{said}{}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(scratch.json(&["wave", "repro/repro.vcd"])["end_time"].as_u64() < Some(450), "{said}");
}
