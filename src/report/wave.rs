//! What `dvlens wave` prints, and how waveform times and values are written in any report.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

use crate::base::text::printable;
use crate::base::time::grouped;
pub use crate::base::time::time_text;
use crate::wave::{Radix, SignalId, Trace, Value, Wave};

pub struct Report<'a> {
    pub wave: &'a Wave,
    pub answer: Answer,
    /// Of the text report. JSON always has bits.
    pub radix: Radix,
}

pub enum Answer {
    Summary,
    Names(Vec<SignalId>),
    Values { at: u64, values: Vec<(SignalId, Value)> },
    Changes { window: RangeInclusive<u64>, traces: Vec<(SignalId, Trace)> },
}

/// A sentence on where and why the file stops, if it is cut.
pub fn cut_notice(wave: &Wave) -> Option<String> {
    wave.truncation().map(|cut| {
        let (time, offset) = (time_text(wave.timescale(), cut.time), grouped(&cut.offset));
        format!("{} is cut short at {time}, after {offset} bytes: {}", wave.path().display(), cut.cause)
    })
}

/// Bits as a string, a real as a number, and not recorded as null.
pub(super) struct JsonValue<V>(pub V);

impl<V: std::borrow::Borrow<Value>> Serialize for JsonValue<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.borrow() {
            Value::Bits(text) | Value::Text(text) => serializer.serialize_str(text),
            Value::Real(number) if number.is_finite() => serializer.serialize_f64(*number),
            // JSON has no number for these, and null would say "not recorded".
            Value::Real(number) => serializer.collect_str(number),
            Value::NotRecorded => serializer.serialize_none(),
        }
    }
}

/// A JSON array that is written as it is made.
pub(super) struct List<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Likewise a JSON object.
pub(super) struct Object<I>(pub I);

impl<V: Serialize, I: Iterator<Item = (String, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

impl Report<'_> {
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Json<'a, Signals, Values, Changes> {
            format: &'a str,
            writer: Option<&'a str>,
            timescale: Option<String>,
            vars: usize,
            signal_count: usize,
            end_time: u64,
            truncated: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            signals: Option<Signals>,
            #[serde(skip_serializing_if = "Option::is_none")]
            at: Option<u64>,
            values: Values,
            #[serde(skip_serializing_if = "Option::is_none")]
            changes: Option<Changes>,
        }
        #[derive(Serialize)]
        struct Signal {
            name: String,
            width: u32,
        }
        #[derive(Serialize)]
        struct Change {
            time: u64,
            value: JsonValue<Value>,
        }

        let wave = self.wave;
        let (mut signals, mut at, mut values, mut changes) = (None, None, &[][..], None);
        match &self.answer {
            Answer::Summary => {}
            Answer::Names(ids) => {
                signals = Some(List(ids.iter().map(|&id| Signal { name: wave.name(id), width: wave.width(id) })));
            }
            Answer::Values { at: tick, values: read } => (at, values) = (Some(*tick), read),
            Answer::Changes { window, traces } => {
                changes = Some(Object(traces.iter().map(|(id, trace)| {
                    let change = |(time, value)| Change { time, value: JsonValue(value) };
                    (wave.name(*id), List(changes_within(trace, window).map(change)))
                })));
            }
        }
        let json = Json {
            format: wave.format(),
            writer: wave.writer(),
            timescale: wave.timescale().map(|timescale| timescale.to_string()),
            vars: wave.declaration_count(),
            signal_count: wave.signal_count(),
            end_time: wave.end_time(),
            truncated: wave.truncation().is_some(),
            signals,
            at,
            values: Object(values.iter().map(|(id, value)| (wave.name(*id), JsonValue(value)))),
            changes,
        };
        super::write_json(out, &json)
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let wave = self.wave;
        let name = |id: SignalId| printable(&wave.name(id)).into_owned();
        match &self.answer {
            Answer::Summary => self.write_summary(out),
            Answer::Names(ids) => ids.iter().try_for_each(|&id| match wave.width(id) {
                0 => writeln!(out, "{:>5}  {}", "-", name(id)),
                width => writeln!(out, "{width:>5}  {}", name(id)),
            }),
            Answer::Values { values, .. } => {
                let names: Vec<_> = values.iter().map(|(id, _)| name(*id)).collect();
                let column = names.iter().map(|name| name.width()).max().unwrap_or(0).min(64);
                let mut rows = names.iter().zip(values);
                rows.try_for_each(|(name, (_, value))| {
                    writeln!(out, "{name:column$}  {}", value_text(value, self.radix))
                })
            }
            Answer::Changes { window, traces } => traces.iter().try_for_each(|(id, trace)| {
                writeln!(out, "{}", name(*id))?;
                changes_within(trace, window).try_for_each(|(time, value)| {
                    writeln!(out, "{:>18}  {}", time_text(wave.timescale(), time), value_text(&value, self.radix))
                })
            }),
        }
    }

    fn write_summary(&self, out: &mut impl Write) -> io::Result<()> {
        let wave = self.wave;
        let timescale = wave.timescale().map_or("none declared".to_owned(), |timescale| timescale.to_string());
        let cut = if wave.truncation().is_some() { ", cut short" } else { "" };
        writeln!(out, "file       {}", printable(&wave.path().display().to_string()))?;
        writeln!(out, "format     {}", wave.format().to_uppercase())?;
        if let Some(writer) = wave.writer() {
            writeln!(out, "writer     {}", printable(writer))?;
        }
        writeln!(out, "timescale  {timescale}")?;
        writeln!(
            out,
            "signals    {} ({} declared)",
            grouped(&wave.signal_count()),
            grouped(&wave.declaration_count())
        )?;
        writeln!(out, "ends at    {}{cut}", time_text(wave.timescale(), wave.end_time()))
    }
}

pub(super) fn value_text(value: &Value, radix: Radix) -> String {
    match value {
        Value::NotRecorded => "not recorded".to_owned(),
        value => printable(&value.show(radix)).into_owned(),
    }
}

/// The changes in `window`, led by the one that is in force when it opens.
fn changes_within(trace: &Trace, window: &RangeInclusive<u64>) -> impl Iterator<Item = (u64, Value)> + Clone {
    let end = trace.index_at(*window.end()).map_or(0, |last| last + 1);
    (trace.index_at(*window.start()).unwrap_or(0)..end).map(|index| (trace.times()[index], trace.value(index)))
}
