//! What a replay may write and must leave alone, and how it ends its simulator. A script stands in for that.

use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::replay::{counting, dump};
use crate::shrink_on_icarus_and_verilator::{is_running, read, script, wait_until};
use crate::support::{BINARY, Scratch};

const RTL: &str = "`include \"widths.svh\"\nmodule block; endmodule\n";
/// Gives the recording back as the replay's waveform.
const ECHO: &str = "for word; do case $word in +dvlens_dump=*) cp recording.vcd \"${word#*=}\";; esac; done";

/// A plan whose RTL is named by a nested list. `vvp` is the script that runs in place of a simulation.
fn project(vvp: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("recording.vcd", dump("Icarus", 3000, counting));
    for (name, text) in [("all.f", "-f inner.f"), ("inner.f", "block.sv"), ("block.sv", RTL), ("widths.svh", "// 8")] {
        scratch.write(name, text);
    }
    assert_eq!(scratch.run(&["replay", "plan", "recording.vcd", "--out", "plan.toml"]).status, 0);
    let design = "[design]\nmodule = 'block'\nfile_lists = ['all.f']";
    scratch.write("plan.toml", read(&scratch, "plan.toml").replace("[design]", design));
    script(&scratch, "bin/iverilog", "exit 0");
    script(&scratch, "bin/vvp", vvp);
    scratch
}

/// Runs a line of shell in which `dvlens` is this build, and the simulators are the scripts.
fn command(scratch: &Scratch, line: &str) -> Command {
    let mut command = scratch.command("sh");
    command.args(["-c", &format!("PATH=~/bin:$PATH; exec {}", line.replace("dvlens", BINARY))]);
    command
}

#[track_caller]
fn assert_ends(scratch: &Scratch, arguments: &str, status: i32, message: &str) {
    let output = command(scratch, &format!("dvlens replay {arguments}")).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(status) && said.contains(message), "{arguments}: {said}");
}

#[test]
fn no_command_replaces_an_input_or_a_file_that_one_includes() {
    let scratch = project(ECHO);
    symlink("widths.svh", scratch.path().join("link")).unwrap();
    for file in ["recording.vcd", "all.f", "inner.f", "block.sv", "widths.svh", "link"] {
        let before = read(&scratch, file);
        for command in ["plan plan.toml --out", "export plan.toml --out", "plan plan.toml --instance tb.dut --inject"] {
            assert_ends(&scratch, &format!("{command} {file}"), 2, "choose another place");
        }
        assert_eq!(read(&scratch, file), before);
    }
    assert_ends(&scratch, "export plan.toml --out plan.toml", 2, "plan.toml, which dvlens did not create");
    scratch.write("long.sv.data", "mine");
    assert_ends(&scratch, "export plan.toml --out long.sv", 2, "long.sv.data, which dvlens did not create");
}

#[test]
fn each_command_replaces_what_it_wrote_before() {
    let scratch = project(ECHO);
    for _ in 0..2 {
        assert_ends(&scratch, "plan plan.toml --out plan.toml", 0, "block at dut");
        assert_ends(&scratch, "export plan.toml", 0, "replay.sv and replay.sv.data");
        assert_ends(&scratch, "run plan.toml --out .", 0, "equivalent: every");
    }
    std::fs::remove_file(scratch.path().join(".replay.lock")).unwrap();
    assert_ends(&scratch, "run replay.toml --out .", 0, "equivalent: every");
}

#[test]
fn a_folder_with_the_users_own_files_of_the_same_names_is_refused() {
    let scratch = project(ECHO);
    let by_run = ["replay.vcd", "replay.log", "replay.toml", "build/harness.sv"].map(|file| ("run", file));
    let by_shrink = ["repro.sv", "repro.toml", "repro.log", "build/bad/build.log"].map(|file| ("shrink", file));
    for (folder, (command, file)) in by_run.into_iter().chain(by_shrink).enumerate() {
        scratch.write(&format!("{folder}/{file}"), "mine");
        assert_ends(
            &scratch,
            &format!("{command} plan.toml --out {folder}"),
            2,
            &format!("{file}, which dvlens did not create"),
        );
        assert_eq!(read(&scratch, &format!("{folder}/{file}")), "mine");
    }
    assert_ends(&scratch, "run plan.toml", 0, "equivalent");
    scratch.write("again.toml", read(&scratch, "plan.toml").replace("recording.vcd", "replay/replay.vcd"));
    assert_ends(&scratch, "run again.toml", 2, "replay/replay.vcd, which is one of the files that dvlens reads");
}

#[test]
fn a_simulation_that_fails_is_not_judged_by_what_an_earlier_one_left() {
    let scratch = project(ECHO);
    for (program, text, message) in [
        ("vvp", "exit 0".to_owned(), "the simulation did not start"),
        ("vvp", format!("{ECHO}; kill -9 $$"), "the simulation was killed"),
        ("vvp", format!("ulimit -f 8; {}", ECHO.replace("cp ", "exec cp ")), "the simulation was killed"),
        ("iverilog", "exit 1".to_owned(), "does not compile"),
    ] {
        script(&scratch, "bin/vvp", ECHO);
        assert_ends(&scratch, "run plan.toml --to 1us", 0, "equivalent");
        script(&scratch, &format!("bin/{program}"), &text);
        assert_ends(&scratch, "run plan.toml --to 1us", 2, message);
    }
    assert_eq!(read(&scratch, "replay/replay.vcd"), "");
}

#[test]
fn text_that_a_compiler_would_read_as_its_own_is_refused() {
    let scratch = project(ECHO);
    scratch.write("a\"b.sv", RTL);
    for option in ["--define 'A=1\nI:/'", "--define ''", "--rtl 'a\"b.sv'"] {
        assert_ends(&scratch, &format!("run plan.toml {option}"), 2, "a compiler cannot take");
    }
}

/// A replay whose simulation has started a process of its own, and waits for the file `go`.
fn stalled(launcher: &str) -> (Scratch, Child) {
    let scratch = project(&format!("until [ -e go ]; do sleep 0.05; done & echo $! >left; wait; {ECHO}"));
    let line = format!("{launcher} dvlens replay run plan.toml");
    let child = command(&scratch, &line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| read(&scratch, "left").ends_with('\n'));
    (scratch, child)
}

#[test]
fn a_second_replay_into_a_folder_is_refused_and_nohup_keeps_the_first_going() {
    let (scratch, mut first) = stalled("nohup");
    kill_process(Pid::from_child(&first), Signal::HUP).unwrap();
    assert_ends(&scratch, "run plan.toml", 2, "replay: another simulation is writing there");
    scratch.write("go", "");
    assert!(first.wait().unwrap().success());
}

#[test]
fn a_signal_ends_the_simulation_and_what_it_started() {
    let (scratch, mut child) = stalled("");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(!is_running(read(&scratch, "left").trim()) && !scratch.path().join("replay/replay.tape").exists());
}

#[test]
fn kill_9_of_dvlens_ends_a_simulation_or_build_and_what_it_started_even_if_that_ignores_sigterm() {
    let stubborn = "(trap '' TERM; exec sleep 500) & echo $$ $! >left; wait";
    for program in ["vvp", "iverilog"] {
        let scratch = project(ECHO);
        script(&scratch, &format!("bin/{program}"), stubborn);
        let mut child = command(&scratch, "dvlens replay run plan.toml").spawn().unwrap();
        wait_until(|| read(&scratch, "left").ends_with('\n'));
        assert!(read(&scratch, "left").split_whitespace().all(is_running));
        child.kill().and_then(|()| child.wait()).unwrap();
        wait_until(|| !read(&scratch, "left").split_whitespace().any(is_running));
    }
}
