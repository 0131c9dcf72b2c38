//! Every command beside a closed pipe and a full disk, and what is left behind when one is killed.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use rayon::prelude::*;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, Scratch};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");

/// Each command that prints, and its exit status.
const PRINTING: &[(&str, i32)] = &[
    ("--help", 0),
    ("--version", 0),
    ("triage BAD", 1),
    ("explain BAD/sim.log", 1),
    ("score BAD --labels labels.csv", 0),
    ("reduce BAD", 1),
    ("log BAD", 0),
    ("log BAD/sim.log", 0),
    ("log BAD/sim.log --count", 0),
    ("log BAD/sim.log --follow", 0),
    ("noise BAD", 0),
    ("metrics BAD", 0),
    ("trace BAD", 0),
    ("trace BAD --txn 1195", 0),
    ("wave a.vcd", 0),
    ("rtl --rtl dut.sv", 0),
    ("drivers a.vcd dut.in_ready_o --rtl dut.sv", 0),
    ("diff a.vcd b.vcd", 1),
    ("diff a.vcd b.vcd --handshakes", 1),
    ("diff GOOD/sim.log BAD/sim.log", 1),
    ("handshakes a.vcd", 0),
    ("handshakes a.vcd --list", 0),
    ("replay plan a.vcd", 0),
    ("replay check a.vcd a.vcd", 0),
    ("sim flags icarus", 0),
    ("completions bash", 0),
];

/// Each command that writes a file or a folder, which is named last.
const WRITING: &[&str] = &[
    "demo --export",
    "triage BAD --markdown",
    "triage BAD --junit",
    "triage BAD --html",
    "triage BAD --plots",
    "reduce BAD -o",
    "metrics BAD --plot",
    "trace BAD --txn 1195 --perfetto",
    "wave a.vcd --gtkwave",
    "wave a.vcd --surfer",
    "replay plan a.vcd -o",
    "replay export a.vcd --module dut -o",
    "sim export",
    "man",
];

/// These need a terminal or a simulator.
const LEFT_OUT: [&str; 4] = ["replay edit", "replay inject", "replay run", "replay shrink"];

fn inputs() -> Scratch {
    let scratch = Scratch::new();
    for (name, night) in [("GOOD", "yesterday"), ("BAD", "tonight")] {
        for file in ["sim.log", "run.jsonl.gz"] {
            let content = std::fs::read(format!("{SAMPLES}/nights/{night}/job_parity/207/{file}")).unwrap();
            scratch.write_aged(&format!("{name}/{file}"), content);
        }
    }
    let header = "$timescale 1ns $end $scope module dut $end $var wire 1 c clk $end $var wire 1 v in_valid_i $end
$var wire 1 r in_ready_o $end $upscope $end $enddefinitions $end\n";
    for (name, ready) in [("a.vcd", 1), ("b.vcd", 0)] {
        let cycle = |nth: u32| format!("#{nth}0\n0c\n{}v\n{ready}r\n#{nth}5\n1c\n", nth % 2);
        scratch.write(name, header.to_owned() + &(0..20).map(cycle).collect::<String>());
    }
    scratch.write("dut.sv", "module dut(input clk, in_valid_i, output in_ready_o); assign in_ready_o = 1; endmodule\n");
    scratch.write("labels.csv", "path,bug\nBAD,leak\n");
    scratch
}

fn status_and_stderr(scratch: &Scratch, words: &str, stdout: impl Into<Stdio>) -> (Option<i32>, String) {
    let output = scratch.command(BINARY).args(words.split(' ')).stdout(stdout).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// In each form that it prints.
fn printing() -> Vec<(String, i32)> {
    let both =
        PRINTING.iter().flat_map(|&(words, status)| ["", " --json"].map(|form| (format!("{words}{form}"), status)));
    both.chain([("metrics BAD --csv".to_owned(), 0)]).collect()
}

#[test]
fn the_tables_hold_every_command() {
    let scratch = Scratch::new();
    let listed: Vec<&str> = PRINTING.iter().map(|row| row.0).chain(WRITING.iter().copied()).chain(LEFT_OUT).collect();
    for group in ["", "replay ", "sim "] {
        let help = scratch.run(&format!("{group}--help").split(' ').collect::<Vec<_>>()).stdout;
        let rows = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
        for name in rows.filter_map(|row| row[2..].split(' ').next()).filter(|name| !["", "help"].contains(name)) {
            assert!(listed.iter().any(|words| words.starts_with(&format!("{group}{name}"))), "{group}{name}");
        }
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    let scratch = inputs();
    printing().par_iter().for_each(|(words, wanted)| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let (status, stderr) = status_and_stderr(&scratch, words, writer);
        assert!(status == Some(*wanted) && !stderr.contains("pipe"), "{words}: {status:?} {stderr}");
    });
}

#[test]
fn output_that_cannot_be_written_exits_2() {
    let scratch = inputs();
    printing().par_iter().for_each(|(words, _)| {
        let (status, stderr) = status_and_stderr(&scratch, words, File::create("/dev/full").unwrap());
        assert!(status == Some(2) && stderr.contains("cannot write the output"), "{words}: {status:?} {stderr}");
    });
}

#[test]
fn a_file_that_cannot_be_written_exits_2_and_is_named() {
    let scratch = inputs();
    std::os::unix::fs::symlink("/dev/full", scratch.path().join("full.svg")).unwrap();
    WRITING.par_iter().for_each(|words| {
        let (status, stderr) = status_and_stderr(&scratch, &format!("{words} full.svg"), Stdio::null());
        assert!(status == Some(2) && stderr.contains("full.svg"), "{words}: {status:?} {stderr}");
    });
}

#[test]
fn following_ends_when_the_reader_leaves_though_the_log_is_silent() {
    let scratch = Scratch::new();
    scratch.write("sim.log", "one\n");
    let mut child = scratch.command(BINARY).args(["log", "-f", "sim.log"]).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "one");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_pipe_is_read_once_or_refused_and_never_waited_on_again() {
    let scratch = inputs();
    let piped = |words: &str| {
        let script = format!("cat BAD/run.jsonl.gz | dvlens {words} /dev/stdin 2>&1");
        String::from_utf8(scratch.command("sh").args(["-c", &script]).output().unwrap().stdout).unwrap()
    };
    assert_eq!(piped("log --count"), scratch.run(&["log", "--count", "BAD/run.jsonl.gz"]).stdout);
    for command in ["noise", "metrics", "trace"] {
        assert!(piped(command).contains("a pipe can be read only once"), "{command}");
    }
}

#[test]
fn a_spool_has_no_name_and_so_outlives_no_signal() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let scratch = Scratch::new();
        let mut command = scratch.command(BINARY);
        command.args(["log", "/dev/stdin"]).env("TMPDIR", scratch.path()).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut child = command.spawn().unwrap();
        // Once this is written, more has been read than is held in memory.
        child.stdin.as_mut().unwrap().write_all(&vec![b'x'; 18 << 20]).unwrap();
        let open = std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().map(|entry| entry.unwrap().path());
        let spools = open.filter(|link| link.read_link().unwrap().parent() == Some(scratch.path()));
        assert_eq!(spools.map(|link| link.metadata().unwrap().nlink()).collect::<Vec<_>>(), [0]);
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 0);
    }
}
