//! Transactions and curves in the JSON trace format that Perfetto and Chrome read.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::base::time::Time;
use crate::io::Progress;
use crate::log::sender_text;
use crate::metrics::Metrics;
use crate::txn::timeline::{Traces, Txn};

const TRANSACTIONS: u32 = 1;
const METRICS: u32 = 2;

struct EventWriter<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> EventWriter<W> {
    /// `rest` is an object with the event's other fields.
    fn write(&mut self, phase: char, process: u32, time: Time, rest: &Value) -> io::Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        // The format counts microseconds.
        let ts = Time(time.0 / 1000).ns_decimal();
        write!(
            self.out,
            r#"{separator}{{"ph":"{phase}","pid":{process},"tid":{process},"ts":{ts},{}"#,
            &rest.to_string()[1..]
        )
    }

    /// Transactions overlap, so they are async events, which nest by their id.
    fn write_async(&mut self, phase: char, time: Time, id: &str, name: &str, args: Value) -> io::Result<()> {
        self.write(phase, TRANSACTIONS, time, &json!({"cat": "txn", "id2": {"local": id}, "name": name, "args": args}))
    }
}

/// A transaction whose slices have begun.
struct OpenSlice {
    name: String,
    hop: String,
    hops_to_come: u32,
}

/// Each transaction is a slice named after its first hop, and holds a slice for the wait after each hop. `only`
/// limits the transactions.
pub fn write(
    out: impl Write,
    traces: &Traces,
    only: Option<&[Txn]>,
    metrics: &Metrics,
    progress: &Progress,
) -> io::Result<()> {
    let mut events = EventWriter { out, separator: "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" };
    for (process, name) in [(TRANSACTIONS, "Transactions"), (METRICS, "Metrics")] {
        events.write('M', process, Time::ZERO, &json!({"name": "process_name", "args": {"name": name}}))?;
    }
    let only: Option<FxHashSet<Txn>> = only.map(|txns| txns.iter().copied().collect());
    let mut open = FxHashMap::<Txn, OpenSlice>::default();
    for found in traces.all_hops(|txn| only.as_ref().is_none_or(|only| only.contains(&txn)), progress) {
        let (txn, hop) = found.map_err(io::Error::other)?;
        let (id, stage, stalled) =
            (traces.id(txn), sender_text(&hop.stage.comp, &hop.stage.id), traces.is_stalled(txn));
        let (name, hops_to_come) = match open.remove(&txn) {
            Some(before) => {
                events.write_async('e', hop.time, &id, &before.hop, json!({}))?;
                (before.name, before.hops_to_come - 1)
            }
            None => {
                let name = format!("{} {stage}", if stalled { "stalled, from" } else { "from" });
                events.write_async('b', hop.time, &id, &name, json!({"txn": id, "stalled": stalled}))?;
                (name, traces.hop_count(txn) - 1)
            }
        };
        let place = format!("{}:{}", hop.file.display(), hop.line);
        events.write_async('b', hop.time, &id, &stage, json!({"msg": hop.msg, "line": place}))?;
        if hops_to_come > 0 {
            open.insert(txn, OpenSlice { name, hop: stage, hops_to_come });
            continue;
        }
        for name in [stage, name] {
            events.write_async('e', *traces.lifetime(txn).end(), &id, &name, json!({}))?;
        }
    }
    for series in &metrics.series {
        let key = if series.unit.is_empty() { "value" } else { series.unit };
        for (time, value) in series.samples().filter(|(_, value)| value.is_some()) {
            events.write('C', METRICS, time, &json!({"name": series.name, "args": {key: value}}))?;
        }
    }
    writeln!(events.out, "\n]}}")
}
