//! The suspect's waveform in plain ASCII, with a column for each time at which a drawn signal changes.

use crate::base::text::printable;
use crate::compare::Track;
use crate::report::fit::{clip_start, columns};
use crate::session::explain::Explanation;
use crate::session::explain::words::time_text;
use crate::session::wording::value_text;
use crate::wave::{Radix, Trace, Value};

/// How many changes lead up to the suspect's time, and how many are drawn in all.
const BEFORE: usize = 2;
const MOST_COLUMNS: usize = 8;
const WIDEST_NAME: u16 = 18;

/// As many signals as fit, or no lines at all.
pub fn sketch(explanation: &Explanation, width: usize, height: usize) -> Vec<String> {
    let Some((causes, suspect)) = explanation.causes.as_ref().zip(explanation.suspect()) else { return Vec::new() };
    let tracks = &causes.tracks[..causes.tracks.len().min(height.saturating_sub(1) / 2)];
    let leaf =
        |name: &str| clip_start(&printable(name.rsplit('.').next().unwrap_or(name)), WIDEST_NAME).replace('…', "~");
    let name_width = tracks.iter().map(|(name, _)| columns(&leaf(name))).max().unwrap_or(0).into();
    let mut rows: Vec<(String, Option<&Trace>)> = vec![(" ".repeat(name_width + 6), None)];
    for (name, Track { good, bad, .. }) in tracks {
        rows.extend([
            (format!("{:name_width$} good ", leaf(name)), Some(good)),
            (format!("{:name_width$} bad  ", ""), Some(bad)),
        ]);
    }
    let end = causes.pair().map_or(0, |pair| pair.compared_until());
    let mut ticks: Vec<u64> = vec![suspect.time];
    for times in rows.iter().filter_map(|row| Some(row.1?.times())) {
        let at = times.partition_point(|&tick| tick < suspect.time);
        ticks.extend(times[at.saturating_sub(BEFORE)..].iter().take(MOST_COLUMNS).filter(|&&tick| tick <= end));
    }
    ticks.sort_unstable();
    ticks.dedup();
    let first = ticks.partition_point(|&tick| tick < suspect.time).saturating_sub(BEFORE);
    let (mut before, mut shows_suspect) = (None, false);
    for &tick in ticks[first..].iter().take(MOST_COLUMNS) {
        let cell = |trace: Option<&Trace>| match trace {
            None => (
                format!("{}{} ", if tick == suspect.time { "v " } else { "" }, time_text(Some(causes.when(tick)))),
                ' ',
            ),
            Some(trace) => cell(before.map(|before| trace.value_at(before)), &trace.value_at(tick)),
        };
        let cells: Vec<(String, char)> = rows.iter().map(|row| cell(row.1)).collect();
        let cell_width = cells.iter().map(|cell| cell.0.len()).max().unwrap_or(0);
        if rows[0].0.len() + cell_width > width {
            break;
        }
        for ((line, _), (text, fill)) in rows.iter_mut().zip(cells) {
            line.extend(text.chars().chain(std::iter::repeat(fill)).take(cell_width));
        }
        (before, shows_suspect) = (Some(tick), shows_suspect || tick == suspect.time);
    }
    rows.into_iter().filter(|_| shows_suspect && !tracks.is_empty()).map(|row| row.0.trim_end().to_owned()).collect()
}

/// How a column starts, and what fills the rest of it.
fn cell(before: Option<Value>, value: &Value) -> (String, char) {
    let is_steady = before.as_ref() == Some(value);
    let edge = |glyph: &str| if is_steady || before.is_none() { String::new() } else { glyph.to_owned() };
    match value.bit_string() {
        Some("0") => (edge("\\"), '_'),
        Some("1") => (edge("/"), '-'),
        Some(bit) if bit.len() == 1 => (String::new(), bit.chars().next().unwrap_or('x')),
        _ if is_steady => (String::new(), '='),
        _ => (format!("{}{}=", edge("|"), value_text(value, Radix::Hex).replace(|c: char| !c.is_ascii(), "?")), '='),
    }
}
