//! What `dvlens diff` prints.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::compared_runs::{write_reruns, write_runs};
use super::{explain, suspects, write_lines};
use crate::base::text::{counted, printable};
use crate::base::time::{grouped, time_text};
use crate::compare::{ResolvedPolicy, StateAtFailure};
use crate::session::WaveDiff;
use crate::session::wording::side_by_side;
use crate::wave::{Radix, Value};

/// Two values that are longer than this together go on a line each.
const VALUES_ON_ONE_LINE: usize = 40;
/// More faulty lines than this would push the suspects off the screen. JSON has the rest.
const MOST_LINES: usize = 3;

/// Lists stop after `top` rows, except for the intervals that were asked for by name.
pub fn write_text(out: &mut impl Write, diff: &WaveDiff, radix: Radix, top: usize) -> io::Result<()> {
    let time = |tick| time_text(diff.pair.timescale(), tick);
    write_runs(out, &diff.runs)?;
    writeln!(out, "{}", headline(diff))?;
    write_lines(out, &diff.notes)?;
    if let Some(search) = diff.lines.as_ref().filter(|_| top > 0) {
        let timescale = diff.pair.bad().timescale().or(diff.pair.timescale());
        explain::lines::write_text(out, search, timescale, top.min(MOST_LINES))?;
    }
    suspects::write_text(out, diff.pair, diff.ranking, radix, top)?;
    write_differences(out, diff, radix, top)?;
    write_list(out, "Only in the good run", diff.only_in_good, top, String::clone)?;
    write_list(out, "Only in the bad run", diff.only_in_bad, top, String::clone)?;
    write_list(out, "Different widths", &diff.resized, top, |row| {
        format!("{}  good {}, bad {}", row.signal, row.good, row.bad)
    })?;
    write_list(out, "Missing from one run for part of the time", &diff.unrecorded, top, |row| {
        format!("{}  from {}", row.signal, time(row.first))
    })?;
    write_list(out, "Recorded in neither run", &diff.never_recorded, top, String::clone)?;
    for (name, intervals) in diff.intervals.iter().flat_map(|by_name| &by_name.0) {
        writeln!(out, "\n{} differs in {}", printable(name), counted(intervals.len(), "interval"))?;
        intervals.try_for_each(|interval| {
            let end = interval.healed.map_or("the end".to_owned(), time);
            let [good, bad] = side_by_side([&interval.good, &interval.bad], radix);
            writeln!(out, "{:>16} to {end:<14}  good {good}  bad {bad}", time(interval.first))
        })?;
    }
    write_reruns(out, &diff.runs)
}

fn headline(&WaveDiff { equal, pair, comparison, differences, .. }: &WaveDiff) -> String {
    let (gaps, time) = (&comparison.gaps, |tick| time_text(pair.timescale(), tick));
    let mut compared = counted(pair.signal_count() - gaps.valueless.len(), "signal");
    if gaps.recorded_from > pair.terms().from {
        compared += &format!(" from {}", time(gaps.recorded_from));
    }
    let until = time(comparison.compared_until);
    match differences {
        [] if equal && *pair.terms() != ResolvedPolicy::default() => {
            format!("Equal under the policy below: {compared} up to {until}.")
        }
        [] if equal => format!("Equal: {compared} up to {until}."),
        [] if pair.signal_count() == 0 => "Not equal: there is no signal to compare.".to_owned(),
        [] if gaps.is_total => "Not equal: no value was recorded, so nothing was compared.".to_owned(),
        [] => format!("Not equal, but no value differs in {compared} up to {until}."),
        [first, ..] => {
            let (count, first) = (counted(differences.len(), "difference"), time(first.first));
            format!("{count}, the first at {first}. Compared {compared} up to {until}.")
        }
    }
}

fn write_differences(out: &mut impl Write, diff: &WaveDiff, radix: Radix, top: usize) -> io::Result<()> {
    let time = |tick, cycle: Option<u64>| {
        let cycle = cycle.map(|cycle| format!(", cycle {}", grouped(&cycle)));
        time_text(diff.pair.timescale(), tick) + &cycle.unwrap_or_default()
    };
    let times: Vec<_> = diff.differences.iter().take(top).map(|row| time(row.first, row.first_cycle)).collect();
    let column = times.iter().map(|time| time.width()).max().unwrap_or(0);
    if !diff.differences.is_empty() {
        writeln!(out, "\nDifferences")?;
    }
    for (difference, first) in diff.differences.iter().zip(&times) {
        let aliases = match difference.aliases.len() {
            0 => String::new(),
            count => format!(" (+{})", counted(count, "name")),
        };
        writeln!(out, "{first:>column$}  {}{aliases}", printable(&difference.signal))?;
        let end = match difference.healed {
            Some(tick) => format!("matches again at {}", time(tick, difference.healed_cycle)),
            None => "differs to the end".to_owned(),
        };
        write_values(out, radix, column + 4, [&difference.good, &difference.bad], &end)?;
        if let Some((moment, at)) = difference.at.as_ref().zip(diff.at) {
            let state = match moment.standing {
                StateAtFailure::Later => "not yet different",
                StateAtFailure::Open => "OPEN",
                StateAtFailure::Healed => "agrees",
            };
            write_values(
                out,
                radix,
                column + 4,
                [&moment.good, &moment.bad],
                &format!("{state} at {}", time(at, None)),
            )?;
        }
    }
    write_rest(out, diff.differences.len(), top)
}

fn write_values(
    out: &mut impl Write,
    radix: Radix,
    indent: usize,
    values: [&Value; 2],
    remark: &str,
) -> io::Result<()> {
    let [good, bad] = side_by_side(values, radix);
    if good.len() + bad.len() <= VALUES_ON_ONE_LINE {
        return writeln!(out, "{:indent$}good {good}  bad {bad}  {remark}", "");
    }
    writeln!(out, "{0:indent$}good {good}\n{0:indent$}bad  {bad}\n{0:indent$}{remark}", "")
}

fn write_list<T>(
    out: &mut impl Write,
    title: &str,
    rows: &[T],
    top: usize,
    text: impl Fn(&T) -> String,
) -> io::Result<()> {
    if !rows.is_empty() {
        writeln!(out, "\n{title}: {}", grouped(&rows.len()))?;
    }
    for row in rows.iter().take(top) {
        writeln!(out, "  {}", printable(&text(row)))?;
    }
    write_rest(out, rows.len(), top)
}

pub(super) fn write_rest(out: &mut impl Write, count: usize, top: usize) -> io::Result<()> {
    if count > top {
        writeln!(out, "  ... {} more (--top {count} shows all)", grouped(&(count - top)))?;
    }
    Ok(())
}
