//! What `dvlens trace` prints.

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::metrics::Glyphs;
use super::{Ns, write_table};
use crate::base::text::{counted, printable};
use crate::base::time::{Time, grouped};
use crate::io::Progress;
use crate::log::borrowed_text;
use crate::txn::timeline::{Hop, Leg, Stage, Traces, Transaction, Txn};

const WATERFALL_COLUMNS: usize = 24;
const ROWS_PER_TASK: usize = 200;
const TASKS_PER_BATCH: usize = 32;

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

/// Writes `report` with each of `lists` as one more field. A list may have millions of rows, which all threads read
/// and render, a batch at a time.
fn write_json_with(
    out: &mut impl Write,
    report: &impl Serialize,
    traces: &Traces,
    lists: &[(&str, Option<&[Txn]>)],
) -> io::Result<()> {
    let mut head = Vec::new();
    super::write_json(&mut head, report)?;
    out.write_all(head.strip_suffix(b"}\n").unwrap_or_default())?;
    for (name, txns) in lists {
        write!(out, ",\"{name}\":{}", if txns.is_some() { "[" } else { "null" })?;
        let Some(txns) = txns else { continue };
        let mut leading_comma = 1;
        for batch in txns.chunks(ROWS_PER_TASK * TASKS_PER_BATCH) {
            for rows in batch.par_chunks(ROWS_PER_TASK).map(|txns| json_rows(traces, txns)).collect::<Vec<_>>() {
                out.write_all(&rows?[std::mem::take(&mut leading_comma)..])?;
            }
        }
        out.write_all(b"]")?;
    }
    out.write_all(b"}\n")
}

/// With a comma before each.
fn json_rows(traces: &Traces, txns: &[Txn]) -> io::Result<Vec<u8>> {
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
    let mut rows = Vec::new();
    for found in traces.describe(txns, &Progress::default()) {
        let Transaction { id, first, last, hops, stalled, .. } = &found.map_err(io::Error::other)?;
        let row = Row {
            txn: id,
            stalled: *stalled,
            hops: *hops,
            first_ns: Ns(*first),
            last_ns: Ns(last.time),
            last_comp: &last.stage.comp,
            last_id: &last.stage.id,
            last_msg: &last.msg,
            file: borrowed_text(last.file.as_os_str().as_encoded_bytes()),
            line: last.line,
        };
        rows.push(b',');
        serde_json::to_writer(&mut rows, &row)?;
    }
    Ok(rows)
}

impl Overview<'_> {
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a> {
            transactions: usize,
            ends_at: Vec<&'a str>,
            stalled_count: usize,
            slowest: Vec<Slow<'a>>,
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
            slowest: slowest.collect(),
        };
        let [stalled, in_window] = [Some(&*traces.stalled), in_window].map(|txns| txns.map(|txns| first(txns, top)));
        write_json_with(out, &report, traces, &[("stalled", stalled), ("in_window", in_window)])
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
    struct Report<'a> {
        txn: String,
        hops: Vec<Row<'a>>,
    }
    #[derive(Serialize)]
    struct Row<'a> {
        ts: Ns,
        comp: &'a str,
        id: &'a str,
        msg: &'a str,
        file: Cow<'a, str>,
        line: u64,
    }
    let hops = hops.iter().map(|Hop { time, stage, msg, file, line }| Row {
        ts: Ns(*time),
        comp: &stage.comp,
        id: &stage.id,
        msg,
        file: file.to_string_lossy(),
        line: *line,
    });
    let stalled = &[txn][..usize::from(traces.is_stalled(txn))];
    write_json_with(out, &Report { txn: traces.id(txn), hops: hops.collect() }, traces, &[("stalled", Some(stalled))])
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
