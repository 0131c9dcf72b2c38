//! Triage at farm scale: a million records, and a year of nights.

use std::fs;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;

use crate::Lab;
use crate::race::Runner;
use crate::regression::complaint;

const RECORDS: u64 = 1_000_000;
const FILES: u64 = 100;
const NIGHTS: u64 = 365;
const RUNS_A_NIGHT: u64 = 10_000;

/// Writes each run as its job would, and returns how many failed.
fn write_records(out: &mut impl Write, seeds: std::ops::Range<u64>, one_in: u32, rng: &mut Rng) -> io::Result<u64> {
    let mut failures = 0;
    for seed in seeds {
        let test = format!("traffic{}_test", seed % 40);
        let path = format!("/farm/nightly/{test}/{seed}");
        writeln!(out, "{}", json!({"dvlens_records": 1, "dvlens": "0.1.0", "runs": 1, "folder": path}))?;
        let mut run = json!({
            "path": path, "verdict": "pass", "test": test, "seed": seed.to_string(), "revision": rng.u32(..), "logs": ["sim.log"]
        });
        if rng.u32(..one_in) == 0 {
            let (msg, ns) = (complaint(rng), rng.u64(..900_000));
            let (id, comp) =
                (format!("CHECK_{}", rng.u8(..5)), format!("uvm_test_top.env.agent[{}].monitor", rng.u8(..4)));
            run["verdict"] = "fail".into();
            run["error"] = json!({
                "file": "sim.log", "line": rng.u16(..), "offset": rng.u32(..), "role": "report", "sev": "error", "id": id,
                "comp": comp, "msg": msg, "time": format!("{ns} ns"), "time_fs": ns * 1_000_000, "source": ["monitor.sv", 88],
                "raw": format!("UVM_ERROR monitor.sv(88) @ {ns} ns: {comp} [{id}] {msg}"), "echoes": [complaint(rng)],
                "fields": {"last_seq": "burst_seq", "last_kinds": ["READ", "WRITE", "READ"]}
            });
            failures += 1;
        }
        writeln!(out, "{run}")?;
    }
    Ok(failures)
}

/// The hits of all buckets, over every night that the report covers.
fn read_hits(printed: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct Bucket {
        hits: u64,
        trend: Option<Vec<u64>>,
    }
    #[derive(Deserialize)]
    struct Report {
        buckets: Vec<Bucket>,
        fixed: Vec<Bucket>,
        not_rerun: Vec<Bucket>,
        dormant: Vec<Bucket>,
    }
    let Report { buckets, fixed, not_rerun, dormant } = serde_json::from_str(printed).ok()?;
    let all = [buckets, fixed, not_rerun, dormant].into_iter().flatten();
    Some(all.map(|bucket| bucket.trend.map_or(bucket.hits, |trend| trend.iter().sum())).sum())
}

/// Every other run fails.
pub fn a_million(lab: &Lab) -> Result<Vec<String>> {
    let (mut rng, each, mut failures) = (lab.rng(), lab.scaled(RECORDS / FILES), 0);
    fs::create_dir(lab.folder.join("records"))?;
    for file in 0..FILES {
        let name = format!("records/{file}.dvlens.jsonl");
        failures += lab.generate(&name, |out| write_records(out, file * each..(file + 1) * each, 2, &mut rng))?;
    }
    let command = lab.dvlens(&["triage", "records", "--json"])?;
    Runner { name: "dvlens", command, read_answer: read_hits }.alone(lab, &failures, Some(10.0))
}

/// One run in ten fails.
pub fn a_year(lab: &Lab) -> Result<Vec<String>> {
    let (mut rng, mut failures) = (lab.rng(), 0);
    fs::create_dir(lab.folder.join("history"))?;
    for night in 0..=lab.scaled(NIGHTS) {
        let seeds = night * RUNS_A_NIGHT..(night + 1) * RUNS_A_NIGHT;
        failures += lab.generate("tonight.dvlens.jsonl", |out| write_records(out, seeds, 10, &mut rng))?;
        // Each is recorded by itself, so that making the year does not read it 365 times.
        let name = night.to_string();
        let line = lab.dvlens(&["triage", "tonight.dvlens.jsonl", "--history", "one", "--record", "--night", &name])?;
        let status = Command::new(&line[0]).args(&line[1..]).current_dir(lab.folder).stdout(Stdio::null()).status()?;
        ensure!(status.code() == Some(1), "recording ended with {status}");
        fs::rename(lab.folder.join("one").join(&name), lab.folder.join("history").join(&name))?;
    }
    let command = lab.dvlens(&["triage", "tonight.dvlens.jsonl", "--history", "history", "--json"])?;
    Runner { name: "dvlens", command, read_answer: read_hits }.alone(lab, &failures, Some(10.0))
}
