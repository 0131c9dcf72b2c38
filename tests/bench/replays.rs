//! A recording from Icarus with a bug near its end, to replay and to shrink.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::Lab;
use crate::race::Runner;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/shrink");
const BUG: &str = "-DBUG_LIMIT";
const CYCLES: u64 = 25_000;

/// Gives the words that replay it with `command`.
fn record(lab: &Lab, command: &str) -> Result<Vec<String>> {
    let [bench, design] = ["tb", "spooler"].map(|name| format!("{FIXTURES}/{name}.sv"));
    let late = format!("+late={}", lab.scaled(CYCLES) + lab.rng().u64(..100));
    for line in [&["iverilog", "-g2012", "-o", "sim", BUG, &bench, &design][..], &["vvp", "sim", &late]] {
        ensure!(Command::new(line[0]).args(&line[1..]).current_dir(lab.folder).output()?.status.code() < Some(2));
    }
    // Each lap has a new home, and so starts with no build.
    let script = r#"exec "$@" --out "$HOME/out""#;
    let ours = lab.dvlens(&["replay", command, "dump.vcd", "--rtl", &design, BUG, "--sim", "icarus", "--json"])?;
    Ok([crate::words(&["sh", "-c", script, "sh"]), ours].concat())
}

pub fn replay(lab: &Lab) -> Result<Vec<String>> {
    let read_answer = |printed: &str| Some(serde_json::from_str::<Value>(printed).ok()?["outcome"].take());
    Runner { name: "dvlens", command: record(lab, "run")?, read_answer }.alone(lab, &"equivalent".into(), None)
}

pub fn shrink(lab: &Lab) -> Result<Vec<String>> {
    let is_a_hundred_times_shorter = |printed: &str| {
        let report: Value = serde_json::from_str(printed).ok()?;
        Some(
            report["repro_fails"] == true
                && report["cycles_after"].as_u64()? * 100 <= report["cycles_before"].as_u64()?,
        )
    };
    let command = record(lab, "shrink")?;
    Runner { name: "dvlens", command, read_answer: is_a_hundred_times_shorter }.alone(lab, &true, Some(60.0))
}
