//! One trace on one line, and values cut to fit a column.

use crate::tui::prelude::*;
use crate::wave::{Radix, Trace, Value};

/// Costs one binary search a column, however many changes are on view. `end` is the dump's last tick.
pub fn strip(trace: &Trace, end: u64, scale: Timescale, axis: Axis, role: Role, radix: Radix) -> Strip {
    let changes_before = |time: Time| trace.times().partition_point(|&tick| scale.time(tick) < time);
    let edges: Vec<usize> = (0..=axis.columns).map(|column| changes_before(axis.times(column).start)).collect();
    let dumped = (0..axis.columns).take_while(|&column| axis.times(column).start <= scale.time(end)).count();
    let mut strip = Vec::with_capacity(dumped);
    while strip.len() < dumped {
        let (before, after) = (edges[strip.len()], edges[strip.len() + 1]);
        let Some(value) = after.checked_sub(1).map(|index| trace.value(index)) else {
            strip.push(BLANK);
            continue;
        };
        let role = value_role(&value, role);
        // The first value does not count as a change.
        match after - before.max(1) {
            0 => {
                let steady = edges[strip.len() + 1..=dumped].iter().take_while(|&&edge| edge == after).count();
                strip.extend(level(&value, steady, radix).map(|glyph| (glyph, role)));
            }
            1 => strip.push((edge(&value), role)),
            _ => strip.push(('▒', role)),
        }
    }
    strip.resize(axis.columns.into(), BLANK);
    strip
}

pub fn value_role(value: &Value, otherwise: Role) -> Role {
    match value {
        _ if value.has_x() => Role::Unknown,
        _ if value.has_z() => Role::Floating,
        _ => otherwise,
    }
}

fn single_bit(value: &Value) -> Option<char> {
    value.bit_string().and_then(|bits| bits.parse().ok())
}

fn edge(to: &Value) -> char {
    match single_bit(to) {
        Some('1') => '╱',
        Some('0') => '╲',
        Some(other) => other,
        None if to.has_x() => 'x',
        None if to.has_z() => 'z',
        None => '╳',
    }
}

/// A value held for `width` columns. A bus shows its value where that fits, and x and z are always spelt out.
fn level(value: &Value, width: usize, radix: Radix) -> impl Iterator<Item = char> {
    let (text, fill) = match single_bit(value) {
        _ if *value == Value::NotRecorded => (String::new(), ' '),
        Some('1') => (String::new(), '▔'),
        Some('0') => (String::new(), '▁'),
        Some(other) => (String::new(), other),
        None => {
            let full = printable(&value.show(radix)).replace(|c: char| !c.is_ascii(), "?");
            let zeros = value.bit_string().map_or(0, |_| full.len() - full.trim_start_matches(['0', '_']).len());
            let short = &full[zeros.min(full.len().saturating_sub(1))..];
            let text = [full.as_str(), short].into_iter().find(|text| text.len() <= width).unwrap_or_default();
            (text.to_owned(), Some(edge(value)).filter(|&glyph| glyph != '╳').unwrap_or('═'))
        }
    };
    let mut glyphs: Vec<char> = text.chars().collect();
    glyphs.resize(width, fill);
    glyphs.into_iter()
}

/// Two values cut to `width` at the same place, which is where they first differ if they do.
pub fn clip_pair(texts: [String; 2], width: usize) -> [String; 2] {
    let [good, bad] = texts.map(|text| text.chars().collect::<Vec<_>>());
    let first_difference = good.iter().zip(&bad).position(|(good, bad)| good != bad).unwrap_or(usize::MAX);
    [good, bad].map(|text| {
        let start = first_difference.saturating_sub(1).min(text.len().saturating_sub(width));
        let mut shown: Vec<char> = text[start..].iter().copied().take(width).collect();
        if start + width < text.len() {
            shown[width - 1] = '…';
        }
        if start > 0 {
            shown[0] = '…';
        }
        shown.into_iter().collect()
    })
}
