//! A sidecar of transactions and metrics with known contents, and the races to sum up its curves and find its stalls.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use crate::race::{Race, Runner};
use crate::{Lab, words};

const SIDECAR: &str = "run.jsonl";
const BYTES: u64 = 400_000_000;
const GAUGES: usize = 10;
/// Each message id, with the component that reports it.
const HOPS: [(&str, &str); 5] = [
    ("ITEM", "cpu.sequencer"),
    ("DRIVE", "cpu.driver"),
    ("GRANT", "fabric"),
    ("SEEN", "cpu.monitor"),
    ("MATCH", "scoreboard"),
];

#[derive(Default)]
struct Planted {
    /// Oldest first.
    stalled: Vec<String>,
    /// Each curve's highest value.
    peaks: BTreeMap<String, u64>,
}

fn generate(lab: &Lab) -> Result<Planted> {
    let (mut rng, mut planted) = (lab.rng(), Planted::default());
    lab.generate(SIDECAR, |out| {
        // Each transaction under way, with its next hop and the hop that it never makes.
        let mut open: Vec<(u64, usize, usize)> = Vec::new();
        let (mut written, mut time_ns, mut next_txn, mut next_sample, mut text) = (0, 0, 0, 1000, Vec::new());
        while written < lab.scaled(BYTES) || !open.is_empty() {
            text.clear();
            time_ns += rng.u64(1..20);
            let start = format!(r#"{{"run":"soak.1","ts":{time_ns}"#);
            let mut at = rng.usize(..open.len().max(1));
            if open.len() < 12 && written < lab.scaled(BYTES) {
                let is_lost = rng.u32(..500) == 0;
                planted.stalled.extend(is_lost.then(|| format!("t{next_txn}")));
                at = open.len();
                open.push((next_txn, 0, if is_lost { 3 } else { HOPS.len() }));
                next_txn += 1;
            }
            let (txn, hop, end) = open[at];
            let ((id, comp), addr, data) = (HOPS[hop], rng.u32(..), rng.u64(..));
            write!(text, r#"{start},"sev":"INFO","id":"{id}","comp":"uvm_test_top.env.{comp}","#)?;
            writeln!(
                text,
                r#""msg":"write addr=0x{addr:08x} data=0x{data:016x}","txn_id":"t{txn}","verbosity":300}}"#
            )?;
            open[at].1 += 1;
            if hop + 1 == end {
                open.swap_remove(at);
            }
            for gauge in 0..if time_ns >= next_sample { GAUGES } else { 0 } {
                let (name, value) = (format!("depth{gauge}"), rng.u64(..20 + gauge as u64));
                writeln!(text, r#"{start},"kind":"metric","name":"{name}","mtype":"gauge","value":{value}}}"#)?;
                let peak = planted.peaks.entry(name).or_default();
                *peak = value.max(*peak);
            }
            next_sample = (time_ns / 1000 + 1) * 1000;
            out.write_all(&text)?;
            written += text.len() as u64;
        }
        Ok(())
    })?;
    Ok(planted)
}

fn duckdb<T>(columns: &str, select: &str, read_answer: fn(&str) -> Option<T>) -> Runner<T> {
    let query =
        format!("with records as (from read_ndjson('{SIDECAR}', columns = {{ts: 'BIGINT', {columns}}})) {select}");
    Runner { name: "duckdb", command: words(&["duckdb", "-csv", "-noheader", "-c", &query]), read_answer }
}

/// From the rows that start with a curve's name, where its highest value comes before its last.
fn read_peaks(printed: &str) -> Option<BTreeMap<String, u64>> {
    let rows = printed.lines().filter(|line| line.starts_with("depth")).map(|line| line.split([' ', ',']));
    let peak = |mut cells: std::str::Split<_>| {
        Some((cells.next()?.to_owned(), cells.filter_map(|cell| cell.parse().ok()).nth(1)?))
    };
    rows.filter(|cells| !cells.clone().any(|cell| cell == "bends")).map(peak).collect()
}

/// Both give each curve's lowest, highest and last value. dvlens also draws it and looks for its bend.
pub fn race_on_metrics(lab: &Lab) -> Result<Vec<String>> {
    let select =
        "select name, min(value), max(value), arg_max(value, ts) from records where kind = 'metric' group by name";
    Race {
        ours: Runner { name: "dvlens", command: lab.dvlens(&["metrics", SIDECAR])?, read_answer: read_peaks },
        peer: duckdb("kind: 'VARCHAR', name: 'VARCHAR', value: 'BIGINT'", select, read_peaks),
        answer: generate(lab)?.peaks,
        target_ratio: 3.0,
        target_mib: Some(512),
    }
    .run(lab)
}

/// Both list the stalled transactions with their last hop. duckdb is told where transactions end, which dvlens must find
/// out, and is spared the slowest hops.
pub fn race_on_trace(lab: &Lab) -> Result<Vec<String>> {
    let select = "select txn_id, min(ts), max(ts), arg_max(comp, ts), arg_max(msg, ts) from records \
        where txn_id is not null group by txn_id having not bool_or(comp = 'uvm_test_top.env.scoreboard') order by min(ts)";
    let from_json = |printed: &str| {
        let report: serde_json::Value = serde_json::from_str(printed).ok()?;
        report["stalled"].as_array()?.iter().map(|stalled| Some(stalled["txn"].as_str()?.to_owned())).collect()
    };
    let from_csv = |printed: &str| printed.lines().map(|row| Some(row.split_once(',')?.0.to_owned())).collect();
    Race {
        ours: Runner { name: "dvlens", command: lab.dvlens(&["trace", SIDECAR, "--json"])?, read_answer: from_json },
        peer: duckdb("txn_id: 'VARCHAR', comp: 'VARCHAR', msg: 'VARCHAR'", select, from_csv),
        answer: generate(lab)?.stalled,
        target_ratio: 3.0,
        target_mib: Some(512),
    }
    .run(lab)
}
