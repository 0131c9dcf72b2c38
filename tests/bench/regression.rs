//! A regression whose first errors are known, and the race to find them.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use crate::logs::{LOG, Message};
use crate::race::{Race, Runner};
use crate::{Lab, words};

const RUNS: u64 = 10_000;
const TREE: &str = "runs";

/// The line of the first error in each failing run's log.
type FirstErrors = BTreeMap<String, u64>;

pub fn complaint(rng: &mut Rng) -> String {
    let (addr, data) = (rng.u32(..), rng.u32(..));
    // The least of two draws makes some causes much more common than others.
    match rng.u8(..6).min(rng.u8(..6)) {
        0 => format!("data mismatch at 0x{addr:08x}: expected 0x{data:08x}, got 0x{:08x}", data ^ 0xff00),
        1 => format!("read of 'h{addr:x} returned xxxxxxxx"),
        2 => format!("response with id {} matches no request", rng.u8(..)),
        3 => format!("checksum of packet {} is {data:x}", rng.u16(..)),
        4 => format!("no grant within {} cycles", rng.u16(500..900)),
        _ => format!("queue {} overflowed", rng.u8(..8)),
    }
}

/// Writes a log of 200 kB on average. Every other one has an error somewhere, and a few more after it.
fn write_run(lab: &Lab, number: u64, mut rng: Rng) -> Result<Option<(String, u64)>> {
    let (test, seed) = (format!("traffic{}_test", number % 40), 1_000_000 + number);
    let messages = rng.u32(300..2_800);
    let first_error = rng.bool().then(|| rng.u32(..messages));

    let mut text = format!("UVM_INFO @ 0 ns: reporter [RNTST] Running test {test}...\n").into_bytes();
    let (mut time_ns, mut errors, mut first_line) = (0, 0, None);
    for index in 0..messages {
        let mut message = Message::next(&mut time_ns, &mut rng);
        if first_error.is_some_and(|first| index == first || (index > first && rng.u32(..300) == 0)) {
            first_line.get_or_insert_with(|| memchr::memchr_iter(b'\n', &text).count() as u64 + 1);
            (message.severity, message.text) = ("ERROR", complaint(&mut rng));
            errors += 1;
        }
        message.write_as_text(&mut text)?;
    }
    let counts =
        format!("UVM_INFO : {}\nUVM_WARNING : 0\nUVM_ERROR : {errors}\nUVM_FATAL : 0\n", messages + 1 - errors);
    text.extend(format!("\n--- UVM Report Summary ---\n\n** Report counts by severity\n{counts}").bytes());

    let run = format!("{TREE}/{test}/{seed}");
    fs::create_dir_all(lab.folder.join(&run))?;
    fs::write(lab.folder.join(&run).join(LOG), text)?;
    Ok(first_line.map(|line| (run, line)))
}

fn generate(lab: &Lab) -> Result<FirstErrors> {
    let mut rng = lab.rng();
    let runs: Vec<_> = (0..lab.scaled(RUNS)).map(|number| (number, rng.fork())).collect();
    let written: Result<Vec<_>> = runs.into_par_iter().map(|(number, rng)| write_run(lab, number, rng)).collect();
    ensure!(Command::new("sync").arg("-f").arg(lab.folder).status()?.success(), "cannot flush the regression");
    Ok(written?.into_iter().flatten().collect())
}

fn run_of(path: &str) -> String {
    path.trim_end_matches(LOG).trim_end_matches('/').to_owned()
}

fn read_ours(printed: &str) -> Option<FirstErrors> {
    let report: Value = serde_json::from_str(printed).ok()?;
    let failed = report["runs"].as_array()?.iter().filter(|run| run["verdict"] != "pass");
    failed.map(|run| Some((run_of(run["path"].as_str()?), run["first_error"]["line"].as_u64()?))).collect()
}

fn read_peers(printed: &str) -> Option<FirstErrors> {
    let row = |line: &str| {
        let mut fields = line.split(':');
        Some((run_of(fields.next()?), fields.next()?.parse().ok()?))
    };
    printed.lines().map(row).collect()
}

pub fn race(lab: &Lab) -> Result<Vec<String>> {
    // ripgrep only finds each first error, where dvlens also judges and groups the runs: it is a floor.
    let peer = words(&["rg", "--max-count=1", "--no-ignore", "--line-number", "^UVM_(ERROR|FATAL) [^:]", TREE]);
    Race {
        ours: Runner { name: "dvlens", command: lab.dvlens(&["triage", TREE, "--json"])?, read_answer: read_ours },
        peer: Runner { name: "rg -m1", command: peer, read_answer: read_peers },
        answer: generate(lab)?,
        target_ratio: 1.0 / 1.4,
        target_mib: Some(256),
    }
    .run(lab)
}
