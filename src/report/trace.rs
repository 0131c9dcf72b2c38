//! What `dvlens trace` prints.

use std::io::{self, Write};
use std::mem::take;

use super::metrics::Glyphs;
use super::{json, write_table};
use crate::base::text::{counted, printable};
use crate::base::time::{Time, grouped};
use crate::log::sender_text;
use crate::session::json::LazyRows;
use crate::session::wording::short_place;
use crate::session::{TraceOverview, TraceReport, TransactionSummary, Waterfall};

const WATERFALL_COLUMNS: usize = 24;

pub fn write_json(out: &mut impl Write, report: TraceReport) -> io::Result<()> {
    let TraceReport::Overview(mut overview) = report else { return json::write(out, &report) };
    let in_window = overview.in_window.as_mut().map(|rows| ("in_window", take(rows)));
    let lists = [("stalled", take(&mut overview.stalled))].into_iter().chain(in_window);
    json::write_with_rows(out, &overview, lists)
}

pub fn write_text(out: &mut impl Write, report: &TraceReport, glyphs: Glyphs) -> io::Result<()> {
    match report {
        TraceReport::Overview(overview) => write_overview(out, overview),
        TraceReport::Waterfall(waterfall) => write_waterfall(out, waterfall, glyphs),
    }
}

fn write_overview(out: &mut impl Write, overview: &TraceOverview) -> io::Result<()> {
    if overview.transactions == 0 {
        return writeln!(out, "No transactions: no record has a txn_id, and no message names one as in txn=17.");
    }
    write!(out, "{}, {} stalled.", counted(overview.transactions, "transaction"), grouped(&overview.stalled_count))?;
    match overview.ends_at[..] {
        [""] => writeln!(out),
        [only] => writeln!(out, " They end at {}.", printable(only)),
        _ => writeln!(out, " They end at {}.", counted(overview.ends_at.len(), "component")),
    }?;
    match overview.in_window.as_ref().zip(overview.selected.as_deref()) {
        Some((_, [])) => return writeln!(out, "No transaction is in flight in that window."),
        Some((rows, all)) => return write_list(out, "In flight in the window, stalled ones first", rows, all.len()),
        None => write_list(out, "Stalled, oldest first", &overview.stalled, overview.stalled_count)?,
    }
    if overview.slowest.is_empty() {
        return Ok(());
    }
    let rows = overview.slowest.iter().map(|hop| {
        let (from, to) = (sender_text(hop.from_comp, hop.from_id), sender_text(hop.to_comp, hop.to_id));
        [hop.longest_ns.0.to_string(), hop.txn.clone(), hop.mean_ns.0.to_string(), grouped(&hop.count), from, to]
    });
    writeln!(out, "\nSlowest hops")?;
    write_table(out, [">longest", "txn", ">mean", ">count", "from", "to"], rows)
}

fn write_list(
    out: &mut impl Write,
    heading: &str,
    shown: &LazyRows<TransactionSummary>,
    count: usize,
) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    let mut rows = Vec::new();
    shown.try_for_each(|row| {
        let (first, last, stage) = (row.first_ns.0, row.last_ns.0, sender_text(&row.last_comp, &row.last_id));
        let took = if row.stalled { "stalled".to_owned() } else { last.saturating_sub(first).to_string() };
        rows.push([row.txn, first.to_string(), last.to_string(), took, stage, row.last_msg]);
        Ok(())
    })?;
    writeln!(out, "\n{heading}")?;
    write_table(out, ["txn", ">began", ">last seen", ">took", "last hop", "message"], rows)?;
    match count - shown.len() {
        0 => Ok(()),
        more => writeln!(out, "and {} more; --top shows them", grouped(&more)),
    }
}

/// Each hop's bar lasts until the next hop.
fn write_waterfall(out: &mut impl Write, waterfall: &Waterfall, glyphs: Glyphs) -> io::Result<()> {
    let (hops, (start, end), is_stalled) = (&waterfall.hops, waterfall.lifetime, waterfall.stalled.len() > 0);
    let (id, took) = (printable(&waterfall.txn), end.saturating_sub(start));
    match hops.last().filter(|_| is_stalled) {
        Some(last) => writeln!(out, "Transaction {id} stalled at {}; the run ends at {end}.\n", last.ts.0),
        None => writeln!(out, "Transaction {id} took {took}.\n"),
    }?;
    let column = |time: Time| {
        let share = time.saturating_sub(start).0 as f64 / took.0.max(1) as f64;
        (share * (WATERFALL_COLUMNS - 1) as f64).round() as usize
    };
    let rows = hops.iter().enumerate().map(|(nth, hop)| {
        let (until, glyph, took) = match hops.get(nth + 1) {
            Some(next) => (next.ts.0, glyphs.bar, next.ts.0.saturating_sub(hop.ts.0).to_string()),
            None if is_stalled => (end, glyphs.waiting, "never".to_owned()),
            None => (end, glyphs.bar, String::new()),
        };
        let (from, to) = (column(hop.ts.0), column(until));
        let bar = " ".repeat(from) + &glyph.to_string().repeat((to - from).max(1));
        let place = short_place(&hop.file, hop.line);
        [hop.ts.0.to_string(), took, bar, place, sender_text(&hop.comp, &hop.id), hop.msg.clone()]
    });
    write_table(out, [">time", ">to next", "", "line", "hop", "message"], rows)
}
