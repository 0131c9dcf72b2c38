//! Reads the metric records of a run's sidecars into curves.

use std::ops::ControlFlow;
use std::path::PathBuf;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::Series;
use crate::base::time::Time;
use crate::io::{InputError, Progress, Source, Warning};
use crate::log::sidecar::{JsonValue, Record, flaws};
use crate::log::{self, FileSpan, Interner, Layout};

/// The limit on curves in one run. A histogram makes three.
pub const MOST_CURVES: usize = 20_000;

const PERCENTILES: [&str; 3] = ["p50", "p95", "p99"];

#[derive(Default)]
struct RawCurve {
    mtype: String,
    /// The file offset of its first sample.
    offset: u64,
    times: Vec<Time>,
    values: Vec<f64>,
}

/// Curves in the order of their first samples.
#[derive(Default)]
struct CurveSet {
    names: Interner,
    curves: Vec<RawCurve>,
    unusable: u64,
    torn: u64,
}

impl CurveSet {
    fn curve(&mut self, name: &[u8], offset: u64, mtype: impl FnOnce() -> String) -> &mut RawCurve {
        let index = self.names.number(name) as usize;
        if index == self.curves.len() {
            self.curves.push(RawCurve { mtype: mtype(), offset, ..RawCurve::default() });
        }
        &mut self.curves[index]
    }

    /// Parses only the lines that could be metrics, and a last line that is truncated.
    fn of(span: FileSpan) -> CurveSet {
        let (mut curves, mut record, mut name) = (CurveSet::default(), Record::default(), Vec::new());
        let (finder, mut rest) = (Finder::new(b"metric\""), span.raw);
        let cut_short = |rest: &[u8]| rest.last().is_some_and(|&last| last != b'\n').then(|| rest.len() - 1);
        while let Some(at) = finder.find(rest).or_else(|| cut_short(rest)) {
            let start = memrchr(b'\n', &rest[..at]).map_or(0, |end| end + 1);
            let offset = span.offset + (span.raw.len() - rest.len() + start) as u64;
            let end = memchr(b'\n', &rest[at..]).map_or(rest.len(), |end| at + end);
            let line = &rest[start..end];
            rest = &rest[end..];
            if !record.read(line, offset) {
                curves.torn += u64::from(!record.raw.is_empty());
            } else if record.get("kind").is_some_and(|kind| kind.0 == b"\"metric\"") {
                curves.add_record(&record, &mut name);
            }
        }
        curves
    }

    fn add_record(&mut self, record: &Record, scratch: &mut Vec<u8>) {
        let (Some(time), Some(name), Some(value)) = (record.time(), record.get("name"), record.get("value")) else {
            self.unusable += 1;
            return;
        };
        let mut push = |name: &[u8], value: Option<JsonValue>| {
            let curve = self.curve(name, record.offset, || record.text("mtype"));
            curve.times.push(time);
            curve
                .values
                .push(value.and_then(JsonValue::number).filter(|number| number.is_finite()).unwrap_or(f64::NAN));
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

pub fn read(sidecars: &[PathBuf], warnings: &mut Vec<Warning>, progress: &Progress) -> Result<Vec<Series>, InputError> {
    let mut all = CurveSet::default();
    for path in sidecars {
        let source = Source::open(path, progress)?;
        // This call refuses a file whose lines end in CR alone.
        Layout::of(&source)?;
        let (mut unusable, mut torn) = (0, 0);
        log::scan(&source, Layout::Sidecar, progress, CurveSet::of, |part| {
            (unusable, torn) = (unusable + part.unusable, torn + part.torn);
            for (name, more) in part.names.iter().zip(part.curves) {
                let curve = all.curve(name, more.offset, || more.mtype);
                curve.times.extend(more.times);
                curve.values.extend(more.values);
            }
            if all.curves.len() > MOST_CURVES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if let Some(excess) = all.curves.get(MOST_CURVES) {
            let problem =
                format!("more than the limit of {MOST_CURVES} curves; keep changing numbers out of metric names");
            return Err(source.refusal(excess.offset, problem));
        }
        let path = path.display();
        warnings.extend(flaws(&source, torn));
        if unusable > 0 {
            warnings.push(format!("{path}: skipped metric records with no ts, name or value: {unusable}").into());
        }
    }
    let series =
        |(name, curve): (&[u8], RawCurve)| Series::new(log::text(name), curve.mtype, curve.times, curve.values);
    Ok(all.names.iter().zip(all.curves).map(series).collect())
}
