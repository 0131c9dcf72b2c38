//! What `dvlens trace` prints.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::metrics::Glyphs;
use super::{Ns, write_table};
use crate::input::Progress;
use crate::portable::text::{counted, printable};
use crate::portable::time::{Time, grouped};
use crate::trace::{Hop, Leg, Stage, Traces, Transaction, Txn};

const WATERFALL_COLUMNS: usize = 24;

/// What to show of a run's transactions.
pub struct Overview<'a> {
    pub traces: &'a Traces,
    /// Those under way in the window, if one was given.
    pub in_window: Option<&'a [Txn]>,
    /// The most rows of each list.
    pub top: usize,
}

fn first<T>(items: &[T], most: usize) -> &[T] {
    &items[..items.len().min(most)]
}

/// Reads each transaction's message only as it is written.
struct Listed<'a>(&'a Traces, &'a [Txn]);

impl Serialize for Listed<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            txn: &'a str,
            stalled: bool,
            hops: u32,
            first_ns: Ns,
            last_ns: Ns,
            last_comp: &'a str,
            last_id: &'a str,
            last_msg: &'a str,
            file: Cow<'a, str>,
            line: u64,
        }
        let mut list = to.serialize_seq(None)?;
        for found in self.0.describe(self.1, &Progress::default()) {
            let Transaction { id, first, last, hops, stalled, .. } = &found.map_err(S::Error::custom)?;
            list.serialize_element(&Row {
                txn: id,
                stalled: *stalled,
                hops: *hops,
                first_ns: Ns(*first),
                last_ns: Ns(last.time),
                last_comp: &last.stage.comp,
                last_id: &last.stage.id,
                last_msg: &last.msg,
                file: last.file.to_string_lossy(),
                line: last.line,
            })?;
        }
        list.end()
    }
}

impl Overview<'_> {
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a> {
            transactions: usize,
            ends_at: Vec<&'a str>,
            stalled_count: usize,
            stalled: Listed<'a>,
            slowest: Vec<Slow<'a>>,
            in_window: Option<Listed<'a>>,
        }
        #[derive(Serialize)]
        struct Slow<'a> {
            from_comp: &'a str,
            from_id: &'a str,
            to_comp: &'a str,
            to_id: &'a str,
            count: u64,
            mean_ns: Ns,
            longest_ns: Ns,
            txn: String,
            start_ns: Ns,
        }
        let Overview { traces, in_window, top } = *self;
        let slowest = first(&traces.slowest, top).iter().map(|leg| Slow {
            from_comp: &leg.from.comp,
            from_id: &leg.from.id,
            to_comp: &leg.to.comp,
            to_id: &leg.to.id,
            count: leg.count,
            mean_ns: Ns(leg.mean),
            longest_ns: Ns(leg.longest),
            txn: traces.id(leg.txn),
            start_ns: Ns(leg.start),
        });
        let report = Report {
            transactions: traces.len(),
            ends_at: traces.ends_at.iter().map(|comp| &**comp).collect(),
            stalled_count: traces.stalled.len(),
            stalled: Listed(traces, first(&traces.stalled, top)),
            slowest: slowest.collect(),
            in_window: in_window.map(|txns| Listed(traces, first(txns, top))),
        };
        super::write_json(out, &report)
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let traces = self.traces;
        if traces.is_empty() {
            return writeln!(out, "No transactions: no record has a txn_id, and no message names one as in txn=17.");
        }
        write!(out, "{}, {} stalled.", counted(traces.len(), "transaction"), grouped(&traces.stalled.len()))?;
        match &traces.ends_at[..] {
            [only] if !only.is_empty() => writeln!(out, " They end at {}.", printable(only)),
            [_] => writeln!(out),
            several => writeln!(out, " They end at {}.", counted(several.len(), "component")),
        }?;
        match self.in_window {
            Some([]) => writeln!(out, "None is under way in that window."),
            Some(txns) => self.write_list(out, "Under way in the window, stalled ones first", txns),
            None => {
                self.write_list(out, "Stalled, oldest first", &traces.stalled).and_then(|()| self.write_slowest(out))
            }
        }
    }

    fn write_list(&self, out: &mut impl Write, heading: &str, txns: &[Txn]) -> io::Result<()> {
        if txns.is_empty() {
            return Ok(());
        }
        let row = |Transaction { id, first, last, stalled, .. }| {
            let took = if stalled { "stalled".to_owned() } else { last.time.saturating_sub(first).to_string() };
            [id, first.to_string(), last.time.to_string(), took, stage_in_words(&last.stage), last.msg]
        };
        let (shown, progress) = (first(txns, self.top), Progress::default());
        let rows: Result<Vec<_>, _> = self.traces.describe(shown, &progress).map(|found| found.map(row)).collect();
        writeln!(out, "\n{heading}")?;
        write_table(
            out,
            ["txn", ">began", ">last seen", ">took", "last hop", "message"],
            rows.map_err(io::Error::other)?,
        )?;
        match txns.len() - shown.len() {
            0 => Ok(()),
            more => writeln!(out, "and {} more; --top shows them", grouped(&more)),
        }
    }

    fn write_slowest(&self, out: &mut impl Write) -> io::Result<()> {
        let legs = first(&self.traces.slowest, self.top);
        if legs.is_empty() {
            return Ok(());
        }
        let row = |leg: &Leg| {
            let [longest, mean] = [leg.longest, leg.mean].map(|time| time.to_string());
            [
                longest,
                self.traces.id(leg.txn),
                mean,
                grouped(&leg.count),
                stage_in_words(&leg.from),
                stage_in_words(&leg.to),
            ]
        };
        writeln!(out, "\nSlowest hops")?;
        write_table(out, [">longest", "txn", ">mean", ">count", "from", "to"], legs.iter().map(row))
    }
}

pub(super) fn stage_in_words(Stage { comp, id }: &Stage) -> String {
    if id.is_empty() { comp.to_string() } else { format!("{comp} [{id}]").trim_start().to_owned() }
}

pub fn write_hops_json(out: &mut impl Write, traces: &Traces, txn: Txn, hops: &[Hop]) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a, T> {
        txn: String,
        stalled: Listed<'a>,
        hops: Vec<Row<T>>,
    }
    #[derive(Serialize)]
    struct Row<T> {
        ts: Ns,
        #[serde(flatten)]
        rest: T,
    }
    let hops = hops.iter().map(|Hop { time, stage, msg, file, line }| Row {
        ts: Ns(*time),
        rest: json!({"comp": *stage.comp, "id": *stage.id, "msg": msg, "file": file.to_string_lossy(), "line": line}),
    });
    let stalled = Listed(traces, &[txn][..usize::from(traces.is_stalled(txn))]);
    super::write_json(out, &Report { txn: traces.id(txn), stalled, hops: hops.collect() })
}

/// Each hop's bar lasts until the next hop.
pub fn write_waterfall(
    out: &mut impl Write,
    traces: &Traces,
    txn: Txn,
    hops: &[Hop],
    glyphs: Glyphs,
) -> io::Result<()> {
    let (start, end) = traces.lifetime(txn).into_inner();
    let (id, took) = (traces.id(txn), end.saturating_sub(start));
    match hops.last().filter(|_| traces.is_stalled(txn)) {
        Some(last) => {
            writeln!(out, "Transaction {} stalled at {}; the run ends at {end}.\n", printable(&id), last.time)
        }
        None => writeln!(out, "Transaction {} took {took}.\n", printable(&id)),
    }?;
    let column = |time: Time| {
        let share = time.saturating_sub(start).0 as f64 / took.0.max(1) as f64;
        (share * (WATERFALL_COLUMNS - 1) as f64).round() as usize
    };
    let row = |(nth, hop): (usize, &Hop)| {
        let (until, glyph, took) = match hops.get(nth + 1) {
            Some(next) => (next.time, glyphs.bar, next.time.saturating_sub(hop.time).to_string()),
            None if traces.is_stalled(txn) => (end, glyphs.waiting, "never".to_owned()),
            None => (end, glyphs.bar, String::new()),
        };
        let (from, to) = (column(hop.time), column(until));
        let bar = " ".repeat(from) + &glyph.to_string().repeat((to - from).max(1));
        let place = format!("{}:{}", hop.file.file_name().unwrap_or_default().to_string_lossy(), hop.line);
        [hop.time.to_string(), took, bar, place, stage_in_words(&hop.stage), hop.msg.clone()]
    };
    write_table(out, [">time", ">to next", "", "line", "hop", "message"], hops.iter().enumerate().map(row))
}
