//! Gathers the metric records of a run's sidecars into curves.

use std::ops::ControlFlow;
use std::path::PathBuf;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::Series;
use crate::base::time::Time;
use crate::io::{InputError, Progress, Source};
use crate::log::sidecar::{Record, Value, flaws};
use crate::log::{self, Interner, Layout, Span};

/// The most curves in one run. A histogram makes three.
pub const MOST_CURVES: usize = 20_000;

const PERCENTILES: [&str; 3] = ["p50", "p95", "p99"];

#[derive(Default)]
struct Curve {
    mtype: String,
    /// Of its first sample in the file.
    offset: u64,
    times: Vec<Time>,
    values: Vec<f64>,
}

/// Curves in the order of their first samples.
#[derive(Default)]
struct Gathered {
    names: Interner,
    curves: Vec<Curve>,
    unusable: u64,
    torn: u64,
}

impl Gathered {
    fn curve(&mut self, name: &[u8], offset: u64, mtype: impl FnOnce() -> String) -> &mut Curve {
        let index = self.names.number(name) as usize;
        if index == self.curves.len() {
            self.curves.push(Curve { mtype: mtype(), offset, ..Curve::default() });
        }
        &mut self.curves[index]
    }

    /// Reads only the lines that could be metrics, and a last one that was cut short.
    fn of(span: Span) -> Gathered {
        let (mut gathered, mut record, mut name) = (Gathered::default(), Record::default(), Vec::new());
        let (finder, mut rest) = (Finder::new(b"metric\""), span.raw);
        let cut_short = |rest: &[u8]| rest.last().is_some_and(|&last| last != b'\n').then(|| rest.len() - 1);
        while let Some(at) = finder.find(rest).or_else(|| cut_short(rest)) {
            let start = memrchr(b'\n', &rest[..at]).map_or(0, |end| end + 1);
            let offset = span.offset + (span.raw.len() - rest.len() + start) as u64;
            let end = memchr(b'\n', &rest[at..]).map_or(rest.len(), |end| at + end);
            let line = &rest[start..end];
            rest = &rest[end..];
            if !record.read(line, offset) {
                gathered.torn += u64::from(!record.raw.is_empty());
            } else if record.get("kind").is_some_and(|kind| kind.0 == b"\"metric\"") {
                gathered.take(&record, &mut name);
            }
        }
        gathered
    }

    fn take(&mut self, record: &Record, scratch: &mut Vec<u8>) {
        let (Some(time), Some(name), Some(value)) = (record.time(), record.get("name"), record.get("value")) else {
            self.unusable += 1;
            return;
        };
        let mut push = |name: &[u8], value: Option<Value>| {
            let curve = self.curve(name, record.offset, || record.text("mtype"));
            curve.times.push(time);
            curve.values.push(value.and_then(Value::number).filter(|number| number.is_finite()).unwrap_or(f64::NAN));
        };
        if !value.0.starts_with(b"{") {
            return push(&name.bytes(), Some(value));
        }
        for percentile in PERCENTILES.map(str::as_bytes) {
            scratch.clear();
            [&name.bytes(), &b"."[..], percentile].iter().for_each(|part| scratch.extend_from_slice(part));
            push(scratch, value.fields().find(|(key, _)| *key == percentile).map(|(_, value)| value));
        }
    }
}

pub fn read(sidecars: &[PathBuf], warnings: &mut Vec<String>, progress: &Progress) -> Result<Vec<Series>, InputError> {
    let mut all = Gathered::default();
    for path in sidecars {
        let source = Source::open(path, progress)?;
        // It refuses lines that end in CR alone.
        Layout::of(&source)?;
        let (mut unusable, mut torn) = (0, 0);
        log::scan(&source, Layout::Sidecar, progress, Gathered::of, |part| {
            (unusable, torn) = (unusable + part.unusable, torn + part.torn);
            for (name, more) in part.names.iter().zip(part.curves) {
                let curve = all.curve(name, more.offset, || more.mtype);
                curve.times.extend(more.times);
                curve.values.extend(more.values);
            }
            if all.curves.len() > MOST_CURVES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if let Some(excess) = all.curves.get(MOST_CURVES) {
            let problem = format!("more than the limit of {MOST_CURVES} curves; keep numbers out of metrics' names");
            return Err(source.refusal(excess.offset, problem));
        }
        let path = path.display();
        warnings.extend(flaws(&source, torn));
        warnings
            .extend((unusable > 0).then(|| format!("{path}: metric records with no ts, name or value: {unusable}")));
    }
    let series = |(name, curve): (&[u8], Curve)| Series::new(log::text(name), curve.mtype, curve.times, curve.values);
    Ok(all.names.iter().zip(all.curves).map(series).collect())
}
