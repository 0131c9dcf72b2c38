//! What `dvlens wave` prints.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::write_lines;
use crate::base::text::printable;
use crate::base::time::{grouped, time_text};
use crate::session::WaveReport;
use crate::session::wording::value_text;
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
    if let Some(matches) = &report.matches {
        if matches.is_empty() {
            return writeln!(out, "The expression is never true.");
        }
        return matches.iter().try_for_each(|found| writeln!(out, "{:>18}  to  {}", time(found.from), time(found.to)));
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
