//! A UVM log and a sidecar with known contents, and the races to count messages in them.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use anyhow::Result;
use fastrand::Rng;

use crate::race::{Race, Runner};
use crate::{Lab, words};

pub const LOG: &str = "sim.log";
const SIDECAR: &str = "run.jsonl";
const BYTES: u64 = 400_000_000;
const WANTED_ID: &str = "NOC_FLIT";

/// Each id, with the component that reports it.
const SOURCES: [(&str, &str); 6] = [
    ("BUS_REQ", "cpu_agent.driver"),
    ("BUS_RSP", "cpu_agent.monitor"),
    (WANTED_ID, "noc_env.router_agent.monitor"),
    ("CACHE", "l2_env.predictor"),
    ("MATCH", "scoreboard"),
    ("SEQ", "cpu_agent.sequencer@@traffic_seq"),
];

pub struct Message {
    time_ns: u64,
    pub severity: &'static str,
    source: usize,
    txn: u64,
    pub text: String,
}

impl Message {
    /// An ordinary message, a little after `time_ns`, which it moves on.
    pub fn next(time_ns: &mut u64, rng: &mut Rng) -> Message {
        *time_ns += rng.u64(..10);
        let (addr, data) = (rng.u32(..), rng.u64(..));
        let text = match rng.u32(..200) {
            0 => format!("queue state:\n  head  0x{addr:08x}\n  depth {}", rng.u8(..32)),
            1..80 => format!("write addr=0x{addr:08x} data=0x{data:016x} len={}", rng.u8(1..17)),
            80..160 => format!("read of 'h{addr:x} came back after {} cycles", rng.u8(2..)),
            _ => format!("channel {} has {} credits", rng.u8(..4), rng.u8(..16)),
        };
        Message { time_ns: *time_ns, severity: "INFO", source: rng.usize(..SOURCES.len()), txn: *time_ns / 20, text }
    }

    pub fn write_as_text(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let Message { time_ns, severity, source, text, .. } = self;
        let ((id, comp), line) = (SOURCES[*source], 40 + 17 * source);
        writeln!(
            out,
            "UVM_{severity} tb/env/part{source}.sv({line}) @ {time_ns} ns: uvm_test_top.env.{comp} [{id}] {text}"
        )
    }

    /// One time in sixteen, a metric record comes with it.
    fn write_as_json(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let Message { time_ns, severity, source, txn, text } = self;
        let ((id, comp), text) = (SOURCES[*source], serde_json::to_string(text)?);
        let start = format!(r#"{{"run":"soak.1","ts":{time_ns}"#);
        if time_ns % 16 == 0 {
            writeln!(out, r#"{start},"kind":"metric","name":"depth{source}","mtype":"gauge","value":{}}}"#, txn % 9)?;
        }
        write!(out, r#"{start},"sev":"{severity}","id":"{id}","comp":"uvm_test_top.env.{comp}","#)?;
        writeln!(out, r#""msg":{text},"txn_id":"{txn}"}}"#)
    }
}

#[derive(Clone, Copy)]
pub enum Query {
    Severity,
    Id,
    Window,
}

/// About a hundredth of the run, near its middle.
fn window_ns(lab: &Lab) -> RangeInclusive<u64> {
    lab.scaled(5_000_000)..=lab.scaled(5_100_000)
}

/// Writes the file, and counts the messages that `query` should find.
fn generate(lab: &Lab, name: &str, write: fn(&Message, &mut Vec<u8>) -> io::Result<()>, query: Query) -> Result<u64> {
    let (mut rng, window) = (lab.rng(), window_ns(lab));
    lab.generate(name, |out| {
        let (mut written, mut time_ns, mut count, mut text) = (0, 0, 0, Vec::new());
        while written < lab.scaled(BYTES) {
            let mut message = Message::next(&mut time_ns, &mut rng);
            message.severity = match rng.u32(..10_000) {
                0..3 => "ERROR",
                3..30 => "WARNING",
                _ => "INFO",
            };
            count += u64::from(match query {
                Query::Severity => message.severity == "ERROR",
                Query::Id => SOURCES[message.source].0 == WANTED_ID,
                Query::Window => window.contains(&message.time_ns),
            });
            text.clear();
            write(&message, &mut text)?;
            out.write_all(&text)?;
            written += text.len() as u64;
        }
        Ok(count)
    })
}

pub fn generate_text(lab: &Lab, query: Query) -> Result<u64> {
    generate(lab, LOG, Message::write_as_text, query)
}

fn read_count(printed: &str) -> Option<u64> {
    printed.lines().last()?.trim().parse().ok()
}

fn ours(lab: &Lab, file: &str, query: Query) -> Result<Runner<u64>> {
    let (from, to) = (format!("{}ns", window_ns(lab).start()), format!("{}ns", window_ns(lab).end()));
    let filter: &[&str] = match query {
        Query::Severity => &["--sev", "error"],
        Query::Id => &["--id", WANTED_ID],
        Query::Window => &["--from", &from, "--to", &to],
    };
    let command = lab.dvlens(&[&["log", file, "--count"], filter].concat())?;
    Ok(Runner { name: "dvlens", command, read_answer: read_count })
}

pub fn race_on_text(lab: &Lab, query: Query) -> Result<Vec<String>> {
    let (from, to) = window_ns(lab).into_inner();
    let condition = match query {
        Query::Severity => "log_level >= 'error'".to_owned(),
        Query::Id => format!("id = '{WANTED_ID}'"),
        // lnav needs dates, so its format file reads our nanoseconds as milliseconds since 1970.
        Query::Window => format!("log_time_msecs between {from} and {to}"),
    };
    let formats = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/lnav");
    let select = format!(";select count(*) from uvm_log where {condition}");
    let command = words(&["lnav", "-n", "-I", formats, "-c", &select, LOG]);
    Race {
        ours: ours(lab, LOG, query)?,
        peer: Runner { name: "lnav", command, read_answer: read_count },
        answer: generate_text(lab, query)?,
        target_ratio: 5.0,
        target_mib: None,
    }
    .run(lab)
}

pub fn race_on_sidecar(lab: &Lab, query: Query) -> Result<Vec<String>> {
    let (from, to) = window_ns(lab).into_inner();
    let condition = match query {
        Query::Severity => "sev in ('ERROR', 'FATAL')".to_owned(),
        Query::Id => format!("id = '{WANTED_ID}'"),
        Query::Window => format!("sev is not null and ts between {from} and {to}"),
    };
    // Naming the columns spares duckdb from sampling the file for them.
    let table = format!("read_ndjson('{SIDECAR}', columns = {{ts: 'BIGINT', sev: 'VARCHAR', id: 'VARCHAR'}})");
    let command = words(&["duckdb", "-csv", "-c", &format!("select count(*) from {table} where {condition}")]);
    Race {
        ours: ours(lab, SIDECAR, query)?,
        peer: Runner { name: "duckdb", command, read_answer: read_count },
        answer: generate(lab, SIDECAR, Message::write_as_json, query)?,
        target_ratio: 3.0,
        target_mib: None,
    }
    .run(lab)
}
