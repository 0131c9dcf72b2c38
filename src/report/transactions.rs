//! What `dvlens diff` prints for two logs, and for the handshakes of two waveforms.

use std::io::{self, Write};

use super::compared_runs::{write_reruns, write_runs};
use super::{handshakes, write_lines};
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::session::TransactionDiff;
use crate::txn::{Counts, DiffRow, DiffSide};

/// How many wrong rows of each hunk are shown.
const SHOWN_ROWS: usize = 4;

pub fn write_text(out: &mut impl Write, diff: &TransactionDiff, top: usize) -> io::Result<()> {
    write_runs(out, &diff.runs)?;
    write_lines(out, [&headline(diff)].into_iter().chain(&diff.notes))?;
    if let Some(report) = &diff.handshakes {
        handshakes::write_rows(out, report)?;
    }
    for hunk in diff.hunks.iter().take(top) {
        let stream = if hunk.stream.is_empty() { "plain lines" } else { &hunk.stream };
        writeln!(out, "\n{}: {}", printable(stream), tally(hunk.counts).join(", "))?;
        write_rows(out, diff, &hunk.rows)?;
        if hunk.counts.total() > SHOWN_ROWS as u64 {
            writeln!(out, "  ... {} more", grouped(&(hunk.counts.total() - SHOWN_ROWS as u64)))?;
        }
    }
    let rest = diff.hunk_count as usize - diff.hunks.len().min(top);
    if rest > 0 {
        writeln!(out, "\n... {}", counted(rest, "more hunk"))?;
    }
    write_reruns(out, &diff.runs)
}

fn headline(diff: &TransactionDiff) -> String {
    let [good, bad] = diff.diff.logs.each_ref().map(|log| log.transactions as usize);
    let Some(first) = &diff.first_wrong else {
        return match counted(bad, "transaction") {
            all if diff.equal => format!("Equal: {all}."),
            _ if bad == 0 => "Not equal: there is no transaction to compare.".to_owned(),
            all => format!("Not equal, but none of {all} differs."),
        };
    };
    let time = first.time().map(|time| format!(" at {}", time.text(diff.diff.logs[1].is_unitless))).unwrap_or_default();
    let among = (diff.shared_lines == 0).then(|| format!(", of {} good and {} bad", grouped(&good), grouped(&bad)));
    format!(
        "The first wrong transaction is {}{time}. In all {}{}.",
        first.kind,
        tally(diff.counts).join(", "),
        among.unwrap_or_default()
    )
}

/// Such as `2 changed` and `1 missing`.
pub fn tally(counts: Counts) -> Vec<String> {
    let kinds = [(counts.changed, "changed"), (counts.missing, "missing"), (counts.extra, "extra")];
    kinds.into_iter().filter(|kind| kind.0 > 0).map(|(count, word)| format!("{} {word}", grouped(&count))).collect()
}

/// The first wrong rows, after the last row that both runs have before them.
fn write_rows(out: &mut impl Write, diff: &TransactionDiff, rows: &[DiffRow]) -> io::Result<()> {
    let mut write = |label: &str, side: &Option<DiffSide>| {
        let Some(DiffSide { line, time_text, text, .. }) = side else { return Ok(()) };
        let line = if diff.handshakes.is_none() { format!("  line {line:<7}") } else { String::new() };
        let time = time_text.as_ref().map(|time| format!("{time:>14}")).unwrap_or_default();
        writeln!(out, "{label}{line}{time}  {}", printable(text))
    };
    if let Some(before) = rows.iter().take_while(|row| !row.is_wrong()).last() {
        write("  both", &before.bad)?;
    }
    for row in rows.iter().filter(|row| row.is_wrong()).take(SHOWN_ROWS) {
        write("- good", &row.good)?;
        write("+ bad ", &row.bad)?;
    }
    Ok(())
}
