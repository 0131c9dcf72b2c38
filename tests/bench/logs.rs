//! A UVM log and a sidecar with known contents, and the jobs that read them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::RangeInclusive;

use anyhow::Result;
use fastrand::Rng;
use serde_json::Value;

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

fn lnav(select: &str) -> Vec<String> {
    words(&["lnav", "-n", "-I", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/lnav"), "-c", select, LOG])
}

pub fn race_on_text(lab: &Lab, query: Query) -> Result<Vec<String>> {
    let (from, to) = window_ns(lab).into_inner();
    let condition = match query {
        Query::Severity => "log_level >= 'error'".to_owned(),
        Query::Id => format!("id = '{WANTED_ID}'"),
        // lnav needs dates, so its format file reads our nanoseconds as milliseconds since 1970.
        Query::Window => format!("log_time_msecs between {from} and {to}"),
    };
    let command = lnav(&format!(";select count(*) from uvm_log where {condition}"));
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

fn count_of_wanted(report: &Value) -> Option<u64> {
    report["ids"].as_array()?.iter().filter(|id| id["name"] == WANTED_ID).map(|id| id["messages"].as_u64()).sum()
}

/// Both count the messages of each id. dvlens also counts lines and bytes, and by component.
pub fn race_on_noise(lab: &Lab) -> Result<Vec<String>> {
    let command = lnav(&format!(";select count(*) from uvm_log group by id order by id = '{WANTED_ID}'"));
    let read_answer = |printed: &str| count_of_wanted(&serde_json::from_str(printed).ok()?);
    Race {
        ours: Runner { name: "dvlens", command: lab.dvlens(&["noise", LOG, "--json"])?, read_answer },
        peer: Runner { name: "lnav", command, read_answer: read_count },
        answer: generate_text(lab, Query::Id)?,
        target_ratio: 2.0,
        target_mib: None,
    }
    .run(lab)
}

/// Both find the messages that are changed, which lie all through the log.
pub fn race_on_two_logs(lab: &Lab) -> Result<Vec<String>> {
    let with_changes = |message: &Message, out: &mut Vec<u8>| {
        let is_changed = message.severity == "ERROR";
        let text = if is_changed { message.text.replacen(' ', "_", 1) } else { message.text.clone() };
        Message { text, ..*message }.write_as_text(out)
    };
    let answer = generate_text(lab, Query::Severity)?;
    generate(lab, "bad.log", with_changes, Query::Severity)?;
    let from_json = |printed: &str| serde_json::from_str::<Value>(printed).ok()?["changed"].as_u64();
    let from_diff = |printed: &str| Some(printed.lines().filter(|line| line.starts_with('>')).count() as u64);
    Race {
        ours: Runner {
            name: "dvlens",
            command: lab.dvlens(&["diff", LOG, "bad.log", "--json"])?,
            read_answer: from_json,
        },
        peer: Runner { name: "GNU diff", command: words(&["diff", LOG, "bad.log"]), read_answer: from_diff },
        answer,
        target_ratio: 2.0,
        target_mib: None,
    }
    .run(lab)
}

pub fn explain(lab: &Lab) -> Result<Vec<String>> {
    generate_text(lab, Query::Severity)?;
    let mut lines = BufReader::new(File::open(lab.folder.join(LOG))?).lines().map_while(Result::ok);
    let first_error = lines.position(|line| line.starts_with("UVM_ERROR")).map_or(0, |index| index as u64 + 1);
    let read_answer = |printed: &str| serde_json::from_str::<Value>(printed).ok()?["first_error"]["line"].as_u64();
    Runner { name: "dvlens", command: lab.dvlens(&["explain", LOG, "--json"])?, read_answer }.alone(
        lab,
        &first_error,
        Some(1.0),
    )
}
