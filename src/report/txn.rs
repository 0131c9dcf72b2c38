//! What `dvlens diff` prints for two logs, and for the handshakes of two waveforms.

use std::io::{self, Write};

use serde::Serialize;

use super::diff::Sides;
use super::handshakes::{self, Table};
use super::pairing::{self, Context};
use crate::base::text::{counted, printable};
use crate::base::time::{Time, grouped};
use crate::txn::{Counts, Hunk, LogDiff, NoiseKind, Options, Row, Side, Summary};

/// Wrong rows of one hunk in the text report.
const SHOWN_ROWS: usize = 4;

pub struct Report<'a> {
    pub diff: &'a LogDiff,
    pub options: &'a Options,
    pub handshakes: Option<Table<'a, 2>>,
    pub context: Context<'a>,
}

#[derive(Serialize)]
struct Json<'a> {
    equal: bool,
    #[serde(flatten)]
    context: pairing::Json<'a>,
    files: Sides<JsonFile<'a>>,
    #[serde(flatten)]
    counts: Counts,
    first_wrong: Option<JsonRow<'a>>,
    shared_lines: u64,
    hunk_count: u64,
    hunks: Vec<JsonHunk<'a>>,
    #[serde(flatten)]
    handshakes: Option<handshakes::Json<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct JsonFile<'a> {
    path: String,
    transactions: u64,
    fault: Option<&'a str>,
    masked: Vec<JsonMasked<'a>>,
}

#[derive(Serialize)]
struct JsonMasked<'a> {
    kind: NoiseKind,
    count: u64,
    example: &'a str,
}

#[derive(Serialize)]
struct JsonHunk<'a> {
    stream: &'a str,
    #[serde(flatten)]
    counts: Counts,
    rows: Vec<JsonRow<'a>>,
}

#[derive(Serialize)]
struct JsonRow<'a> {
    kind: &'static str,
    stream: &'a str,
    good: Option<JsonSide<'a>>,
    bad: Option<JsonSide<'a>>,
}

#[derive(Serialize)]
struct JsonSide<'a> {
    line: u64,
    ts: Option<serde_json::Number>,
    time: Option<String>,
    text: &'a str,
}

fn kind(row: &Row) -> &'static str {
    match (&row.good, &row.bad) {
        (_, None) => "missing",
        (None, _) => "extra",
        _ if row.changed => "changed",
        _ => "same",
    }
}

fn time_text(log: &Summary, time: Time) -> String {
    if log.is_unitless { grouped(&time.ns_decimal()) } else { time.to_string() }
}

fn tally(counts: Counts) -> String {
    let kinds = [(counts.changed, "changed"), (counts.missing, "missing"), (counts.extra, "extra")];
    let present =
        kinds.into_iter().filter(|kind| kind.0 > 0).map(|(count, word)| format!("{} {word}", grouped(&count)));
    present.collect::<Vec<_>>().join(", ")
}

/// Each kind of noise that either log had, with an example. `--keep-noise` compares it too.
fn masked_note(diff: &LogDiff) -> Option<String> {
    let describe = |kind: NoiseKind| {
        let found = diff.logs.iter().flat_map(|log| log.masked.kinds()).filter(|found| found.0 == kind);
        let (_, count, example) = found.max_by_key(|found| found.1)?;
        let noun = match kind {
            NoiseKind::WallClock => "wall-clock time",
            NoiseKind::Host => "host name",
            NoiseKind::Folder => "folder",
            NoiseKind::SourceLine => "source location",
            NoiseKind::ToolLine => "simulator's own line",
            NoiseKind::JobField => "job field",
        };
        Some(format!("{} (`{example}`)", counted(count as usize, noun)))
    };
    let kinds: Vec<_> = NoiseKind::ALL.into_iter().filter_map(describe).collect();
    (!kinds.is_empty()).then(|| format!("Masked, unless you add --keep-noise: {}.", kinds.join(", ")))
}

/// What was left out, and what else the reader must know.
pub fn notes(diff: &LogDiff, options: &Options) -> Vec<String> {
    let left_out = [
        (options.ignore_time, "simulation time"),
        (!options.masks.is_empty(), "what --mask matches"),
        (!options.filter.is_empty(), "what the filters turn down"),
    ];
    let left_out: Vec<_> = left_out.into_iter().filter_map(|(applies, what)| applies.then_some(what)).collect();
    let mut notes = diff.doubts.clone();
    notes.extend((!left_out.is_empty()).then(|| format!("Not compared: {}.", left_out.join("; "))));
    notes.extend(masked_note(diff));
    if let [Some(good), Some(bad)] = diff.logs.each_ref().map(|log| log.end.map(|end| time_text(log, end)))
        && good != bad
        && !diff.equal
    {
        notes.push(format!("The good run's transactions end at {good} and the bad run's at {bad}."));
    }
    for (word, log) in ["good", "bad"].into_iter().zip(&diff.logs) {
        notes.extend(log.fault.as_ref().map(|fault| format!("The {word} file is not whole: {fault}.")));
    }
    let first = diff.first_wrong.map(|first| &diff.rows[first]);
    if let Some(Row { good: Some(good), bad: Some(bad), .. }) = first
        && good.text == bad.text
        && !options.ignore_time
    {
        notes.push("The first differs only in its time; --ignore-time looks past that.".to_owned());
    }
    notes
}

impl Report<'_> {
    pub fn is_equal(&self) -> bool {
        self.diff.equal && self.context.doubts().is_empty()
    }

    fn notes(&self) -> Vec<String> {
        let own = self.handshakes.iter().flat_map(Table::findings);
        own.chain(self.context.notes()).chain(notes(self.diff, self.options)).collect()
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let diff = self.diff;
        let row = |at: usize| {
            let row = &diff.rows[at];
            let [good, bad] = [(&row.good, &diff.logs[0]), (&row.bad, &diff.logs[1])].map(|(side, log)| {
                side.as_ref().map(|side| JsonSide {
                    line: side.line,
                    ts: side.time.filter(|_| !log.is_unitless).and_then(|time| time.ns_decimal().parse().ok()),
                    time: side.time.map(|time| time_text(log, time)),
                    text: &side.text,
                })
            });
            JsonRow { kind: kind(row), stream: &row.stream, good, bad }
        };
        let hunk = |hunk: &Hunk| JsonHunk {
            stream: &diff.rows[hunk.rows[0]].stream,
            counts: hunk.counts,
            rows: hunk.rows.iter().copied().map(row).collect(),
        };
        let files = diff.logs.each_ref().map(|log| JsonFile {
            path: log.path.display().to_string(),
            transactions: log.transactions,
            fault: log.fault.as_deref(),
            masked: log.masked.kinds().map(|(kind, count, example)| JsonMasked { kind, count, example }).collect(),
        });
        let json = Json {
            equal: self.is_equal(),
            context: self.context.json(),
            files: files.into(),
            counts: diff.counts,
            first_wrong: diff.first_wrong.map(row),
            shared_lines: diff.shared_lines,
            hunk_count: diff.hunk_count,
            hunks: diff.hunks.iter().map(hunk).collect(),
            handshakes: self.handshakes.as_ref().map(Table::json),
            notes: self.notes(),
        };
        super::write_json(out, &json)
    }

    pub fn write_text(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        self.context.write_runs(out)?;
        writeln!(out, "{}", printable(&self.headline()))?;
        self.notes().iter().try_for_each(|note| writeln!(out, "{}", printable(note)))?;
        self.handshakes.iter().try_for_each(|table| table.write_rows(out))?;
        self.diff.hunks.iter().take(top).try_for_each(|hunk| self.write_hunk(out, hunk))?;
        let rest = self.diff.hunk_count as usize - self.diff.hunks.len().min(top);
        if rest > 0 {
            writeln!(out, "\n... {}", counted(rest, "more hunk"))?;
        }
        self.context.write_reruns(out)
    }

    fn headline(&self) -> String {
        let diff = self.diff;
        let [good, bad] = diff.logs.each_ref().map(|log| log.transactions as usize);
        let Some(first) = diff.first_wrong.map(|first| &diff.rows[first]) else {
            return match counted(bad, "transaction") {
                all if self.is_equal() => format!("Equal: {all}."),
                _ if bad == 0 => "Not equal: there is no transaction to compare.".to_owned(),
                all => format!("Not equal, but none of {all} differs."),
            };
        };
        let time = first.time().map(|time| format!(" at {}", time_text(&diff.logs[1], time))).unwrap_or_default();
        let among = if diff.shared_lines == 0 {
            format!(", of {} good and {} bad", grouped(&good), grouped(&bad))
        } else {
            String::new()
        };
        format!("The first wrong transaction is {}{time}. In all {}{among}.", kind(first), tally(diff.counts))
    }

    fn write_hunk(&self, out: &mut impl Write, hunk: &Hunk) -> io::Result<()> {
        let rows: Vec<_> = hunk.rows.iter().map(|&at| &self.diff.rows[at]).collect();
        let stream = Some(rows[0].stream.as_str()).filter(|stream| !stream.is_empty()).unwrap_or("plain lines");
        writeln!(out, "\n{}: {}", printable(stream), tally(hunk.counts))?;
        let lead = rows.iter().take_while(|row| !row.is_wrong()).count();
        if let Some(before) = rows[..lead].last().and_then(|row| row.bad.as_ref()) {
            self.write_side(out, "  both", 1, before)?;
        }
        for row in rows.iter().filter(|row| row.is_wrong()).take(SHOWN_ROWS) {
            row.good.iter().try_for_each(|side| self.write_side(out, "- good", 0, side))?;
            row.bad.iter().try_for_each(|side| self.write_side(out, "+ bad ", 1, side))?;
        }
        match hunk.counts.total().saturating_sub(SHOWN_ROWS as u64) {
            0 => Ok(()),
            rest => writeln!(out, "  ... {} more", grouped(&rest)),
        }
    }

    fn write_side(&self, out: &mut impl Write, label: &str, log: usize, side: &Side) -> io::Result<()> {
        let line = if self.handshakes.is_none() { format!("  line {:<7}", side.line) } else { String::new() };
        let time = side.time.map(|time| format!("{:>14}", time_text(&self.diff.logs[log], time))).unwrap_or_default();
        writeln!(out, "{label}{line}{time}  {}", printable(&side.text))
    }
}
