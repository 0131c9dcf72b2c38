//! One trace on one line, and values cut to fit a column.

pub use crate::base::long_values::clip_pair;
use crate::session::RunTrace;
use crate::tui::prelude::*;
use crate::wave::{Colour, Radix, Trace, Value, ValueFormat};

/// A cut value needs this many columns to say anything.
const SHORTEST_CUT_NAME: usize = 2;
const SHORTEST_CUT_NUMBER: usize = 4;

/// A trace, and what is needed to draw it. That costs a few binary searches a column, however many changes are on view.
pub struct Waveform<'a> {
    pub trace: &'a Trace,
    pub scale: Timescale,
    /// The dump's last tick.
    pub end: u64,
    /// When it becomes x, if that is known. It keeps a brief x in sight among many changes.
    pub unknown_starts: &'a [u64],
}

impl<'a> From<&'a RunTrace> for Waveform<'a> {
    fn from(RunTrace { trace, scale, end, unknown_starts }: &'a RunTrace) -> Waveform<'a> {
        Waveform { trace, scale: *scale, end: *end, unknown_starts }
    }
}

impl<'a> Waveform<'a> {
    pub fn new(trace: &'a Trace, scale: Timescale, end: u64) -> Waveform<'a> {
        Waveform { trace, scale, end, unknown_starts: &[] }
    }

    /// How many changes come before each column that the dump reaches, and before the end of the last.
    pub fn changes_before_columns(&self, axis: Axis) -> Vec<usize> {
        let (mut counts, mut passed) = (Vec::with_capacity(usize::from(axis.columns) + 1), 0);
        for start in (0..=axis.columns).map(|column| axis.times(column).start) {
            passed += self.before(&self.trace.times()[passed..], start);
            counts.push(passed);
            if start > self.scale.time(self.end) {
                break;
            }
        }
        counts
    }

    fn before(&self, ticks: &[u64], time: Time) -> usize {
        ticks.partition_point(|&tick| self.scale.time(tick) < time)
    }

    pub fn becomes_unknown(&self, times: Range<Time>) -> bool {
        self.before(self.unknown_starts, times.start) < self.before(self.unknown_starts, times.end)
    }

    pub fn strip(&self, axis: Axis, role: Role, format: &ValueFormat) -> Strip {
        let edges = self.changes_before_columns(axis);
        let mut strip = Vec::with_capacity(axis.columns.into());
        while let [before, after, ..] = edges[strip.len()..] {
            let Some(value) = after.checked_sub(1).map(|index| self.trace.value(index)) else {
                strip.push(BLANK);
                continue;
            };
            let role = value_role(&value, format.colour(&value).map_or(role, colour_role));
            // The first value does not count as a change.
            match after - before.max(1) {
                0 => {
                    let steady = edges[strip.len() + 1..].iter().take_while(|&&edge| edge == after).count();
                    strip.extend(level(&value, steady, format).map(|glyph| (glyph, role)));
                }
                1 => strip.push((edge(&value), role)),
                _ if !self.unknown_starts.is_empty() && self.becomes_unknown(axis.times(strip.len() as u16)) => {
                    strip.push(('x', Role::Unknown))
                }
                // A busy stretch says least, so it is the quietest, unless the user has coloured it.
                _ if matches!(role, Role::Good | Role::Bad) => strip.push(('▒', Role::Faint)),
                _ => strip.push(('▒', role)),
            }
        }
        strip.resize(axis.columns.into(), BLANK);
        strip
    }
}

/// How much of a column lies in some intervals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cover {
    None,
    Part,
    Whole,
}

pub fn cover(intervals: &[Range<u64>], scale: Timescale, times: Range<Time>) -> Cover {
    let next = intervals.get(intervals.partition_point(|interval| scale.time(interval.end) <= times.start));
    match next.map(|interval| scale.time(interval.start)..scale.time(interval.end)) {
        Some(span) if span.start <= times.start && span.end >= times.end => Cover::Whole,
        Some(span) if span.start < times.end => Cover::Part,
        _ => Cover::None,
    }
}

/// Marks the columns in which the runs differ, in a way that also shows without colour.
pub fn mark_differences(strip: &mut Strip, intervals: &[Range<u64>], scale: Timescale, axis: Axis) {
    if intervals.is_empty() {
        return;
    }
    for (column, (glyph, role)) in (0..).zip(strip) {
        if cover(intervals, scale, axis.times(column)) == Cover::None || matches!(role, Role::Unknown | Role::Floating)
        {
            continue;
        }
        *role = Role::Differs;
        *glyph = match *glyph {
            '═' => '≠',
            '▔' => '▀',
            '▁' => '▂',
            other => other,
        };
    }
}

pub fn colour_role(colour: Colour) -> Role {
    match colour {
        Colour::Red => Role::WaveRed,
        Colour::Orange => Role::WaveOrange,
        Colour::Yellow => Role::WaveYellow,
        Colour::Green => Role::WaveGreen,
        Colour::Blue => Role::WaveBlue,
        Colour::Indigo => Role::WaveIndigo,
        Colour::Violet => Role::WaveViolet,
    }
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
fn level(value: &Value, width: usize, format: &ValueFormat) -> impl Iterator<Item = char> + use<> {
    let (text, fill) = match single_bit(value) {
        _ if *value == Value::NotRecorded => (String::new(), ' '),
        Some('1') => (String::new(), '▔'),
        Some('0') => (String::new(), '▁'),
        Some(other) => (String::new(), other),
        None => (fitted(value, width, format), Some(edge(value)).filter(|&glyph| glyph != '╳').unwrap_or('═')),
    };
    let mut glyphs: Vec<char> = text.chars().collect();
    glyphs.resize(width, fill);
    glyphs.into_iter()
}

/// A name keeps its start. Digits lose their leading zeros first, and then keep their end.
fn fitted(value: &Value, width: usize, format: &ValueFormat) -> String {
    let full = printable(&format.text(value)).replace(|c: char| !c.is_ascii(), "?");
    let is_name = format.label(value).is_some() || matches!(value, Value::Text(_));
    let is_digits = !is_name
        && value.bit_string().is_some()
        && matches!(format.radix.unwrap_or_default(), Radix::Hex | Radix::Binary | Radix::Octal);
    let zeros = full.len() - full.trim_start_matches('0').len();
    let short = &full[zeros.min(full.len().saturating_sub(1))..];
    match width {
        _ if full.len() <= width => full,
        _ if is_digits && short.len() <= width => short.to_owned(),
        SHORTEST_CUT_NAME.. if is_name => clip_end(&full, width as u16).into_owned(),
        SHORTEST_CUT_NUMBER.. if is_digits => clip_start(&full, width as u16).into_owned(),
        _ => String::new(),
    }
}
