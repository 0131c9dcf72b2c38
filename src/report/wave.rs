//! What `dvlens wave` prints.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::write_lines;
use crate::base::text::printable;
use crate::base::time::{grouped, time_text};
use crate::session::json::LazyRows;
use crate::session::wording::value_text;
use crate::session::{CycleValues, WaveReport, shared_scope};
use crate::wave::{Radix, Value};

const WIDEST_NAME_COLUMN: usize = 64;

pub fn write_text(out: &mut impl Write, report: &WaveReport, radix: Radix) -> io::Result<()> {
    let time = |tick| time_text(report.wave().timescale(), tick);
    let labelled = |value: &Value, label: Option<&String>| match label {
        Some(label) => format!("{}  {}", value_text(value, radix), printable(label)),
        None => value_text(value, radix),
    };
    if let Some(signals) = &report.signals {
        return signals.try_for_each(|signal| match signal.width {
            0 => writeln!(out, "{:>5}  {}", "-", printable(&signal.name)),
            width => writeln!(out, "{width:>5}  {}", printable(&signal.name)),
        });
    }
    if report.at.is_some() {
        let widths = report.values.0.iter().map(|(name, _)| printable(name).width());
        let (column, mut labels) =
            (widths.max().unwrap_or(0).min(WIDEST_NAME_COLUMN), report.labels.0.iter().peekable());
        return report.values.0.iter().try_for_each(|(name, value)| {
            let label = labels.next_if(|(labelled, _)| labelled == name).map(|(_, label)| label);
            writeln!(out, "{:column$}  {}", printable(name), labelled(value, label))
        });
    }
    if let Some(cycles) = &report.cycles {
        let cells = |row: CycleValues| {
            let label = |name: &String| row.labels.0.iter().find(|(own, _)| own == name).map(|(_, label)| label);
            let values = row.values.0.iter().map(|(name, value)| match label(name) {
                Some(label) => printable(label).into_owned(),
                None => value_text(value, radix),
            });
            [row.cycle.map_or("?".to_owned(), |cycle| grouped(&cycle)), time(row.time)]
                .into_iter()
                .chain(values)
                .collect()
        };
        return write_cycles(out, cycles, cells);
    }
    if let Some(matches) = &report.matches {
        let undecided = report.undecided.as_deref().unwrap_or_default();
        if matches.is_empty() && undecided.is_empty() {
            return writeln!(out, "The expression is never true.");
        }
        for (heading, intervals) in
            [(None, &matches[..]), (Some("It is unknown, because an operand has no value:"), undecided)]
        {
            write_lines(out, heading.filter(|_| !intervals.is_empty()))?;
            intervals.iter().try_for_each(|each| writeln!(out, "{:>18}  to  {}", time(each.from), time(each.to)))?;
        }
        return Ok(());
    }
    if let Some(changes) = &report.changes {
        return changes.0.iter().try_for_each(|(name, changes)| {
            write_lines(out, [name])?;
            changes.try_for_each(|change| {
                writeln!(out, "{:>18}  {}", time(change.time), labelled(&change.value, change.label.as_ref()))
            })
        });
    }
    let facts = [
        ("file", Some(report.wave().path().display().to_string())),
        ("format", Some(report.format.to_uppercase())),
        ("writer", report.writer.clone()),
        ("timescale", Some(report.timescale.as_deref().unwrap_or("none declared").to_owned())),
        ("signals", Some(format!("{} ({} declared)", grouped(&report.signal_count), grouped(&report.vars)))),
        ("ends at", Some(time(report.end_time) + if report.truncated { ", cut short" } else { "" })),
    ];
    write_lines(out, facts.into_iter().filter_map(|(name, fact)| Some(format!("{name:10} {}", fact?))))
}

/// A run may have millions of cycles, so they are made once to measure the columns and once more to be written.
fn write_cycles(
    out: &mut impl Write,
    cycles: &LazyRows<CycleValues>,
    cells: impl Fn(CycleValues) -> Vec<String>,
) -> io::Result<()> {
    let Some(first) = cycles.batch(0)?.into_iter().next() else {
        return writeln!(out, "The waveform has ended by then.");
    };
    let names = || first.values.0.iter().map(|(name, _)| name.as_str());
    // An expression is in no scope.
    let scope = shared_scope(names().filter(|name| name.contains('.') && !name.contains(' ')));
    let short = names().map(|name| printable(name.strip_prefix(&scope).unwrap_or(name)).into_owned());
    let headings: Vec<_> = ["cycle", "time"].map(str::to_owned).into_iter().chain(short).collect();
    let mut widths: Vec<_> = headings.iter().map(|heading| heading.width()).collect();
    cycles.try_for_each(|row| {
        widths.iter_mut().zip(cells(row)).for_each(|(width, cell)| *width = cell.width().max(*width));
        Ok(())
    })?;
    let mut write = |cells: Vec<String>| {
        let padded: Vec<_> =
            cells.iter().zip(&widths).map(|(cell, width)| " ".repeat(width - cell.width()) + cell).collect();
        writeln!(out, "{}", padded.join("  "))
    };
    write(headings)?;
    cycles.try_for_each(|row| write(cells(row)))
}
