//! Builds curves for a run with no metric records: its message rate in total, by severity and by message id.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::Series;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source, Warning};
use crate::log::sidecar::flaws;
use crate::log::{self, FileSpan, Hit, Interner, Layout, Severity};

const TOTALS: [&str; 3] = ["messages", "warnings", "errors"];
const SHOWN_IDS: usize = 12;
/// Further ids count only in the totals.
const COUNTED_IDS: usize = 1000;
/// The run's length is not known in advance, so bins widen tenfold whenever it outgrows this many.
const FINE_BINS: u128 = 2000;
const MOST_SAMPLES: usize = 100;
/// With fewer messages per sample, a curve would show only noise.
const MESSAGES_PER_SAMPLE: usize = 4;

/// The messages of one span: each one's time and severity, and its id's number.
#[derive(Default)]
struct SpanMessages {
    ids: Interner,
    messages: Vec<(Time, Severity, usize)>,
    torn: u64,
}

impl SpanMessages {
    fn of(span: FileSpan, unit: Timescale) -> SpanMessages {
        let mut found = SpanMessages::default();
        let end = span.each_message(unit.into(), |hit, time, _| {
            let id = match hit {
                Hit::Text(entry) => entry.message.as_ref().map_or(&b""[..], |message| message.id.trim_ascii()).into(),
                Hit::Record(record) => record.bytes("id"),
            };
            let id = found.ids.number(&id) as usize;
            found.messages.extend(time.map(|time| (time, hit.severity().unwrap_or(Severity::Info), id)));
        });
        SpanMessages { torn: end.torn, ..found }
    }
}

/// Message counts by name and time bin. A bin includes its end time, as a counter's sample does.
pub struct MessageRates {
    width: u128,
    rows: FxHashMap<String, usize>,
    bins: Vec<Vec<u64>>,
    end: Time,
}

fn merged(bins: &[u64], factor: usize) -> Vec<u64> {
    bins.chunks(factor).map(|chunk| chunk.iter().sum()).collect()
}

impl MessageRates {
    pub fn read(
        files: &[PathBuf],
        unit: Timescale,
        warnings: &mut Vec<Warning>,
        progress: &Progress,
    ) -> Result<MessageRates, InputError> {
        let rows = TOTALS.into_iter().map(str::to_owned).zip(0..).collect();
        let mut rates = MessageRates { width: 1, rows, bins: vec![Vec::new(); TOTALS.len()], end: Time::ZERO };
        for path in files {
            let source = Source::open(path, progress)?;
            let layout = Layout::of(&source)?;
            let (work, mut torn) = (|span: FileSpan| SpanMessages::of(span, unit), 0);
            log::scan(&source, layout, progress, work, |found| {
                torn += found.torn;
                rates.add(found);
                ControlFlow::Continue(())
            })?;
            warnings.extend(flaws(&source, torn));
        }
        Ok(rates)
    }

    fn add(&mut self, found: SpanMessages) {
        self.end = found.messages.iter().map(|message| message.0).fold(self.end, Time::max);
        while self.end.0 / self.width >= FINE_BINS {
            self.width *= 10;
            self.bins.iter_mut().for_each(|bins| *bins = merged(bins, 10));
        }
        let mut rows = vec![None; found.ids.len()];
        for (number, id) in found.ids.iter().enumerate().filter(|(_, id)| !id.is_empty()) {
            let name = format!("[{}]", log::text(id));
            if self.rows.len() < COUNTED_IDS && !self.rows.contains_key(&name) {
                self.rows.insert(name.clone(), self.bins.len());
                self.bins.push(Vec::new());
            }
            rows[number] = self.rows.get(&name).copied();
        }
        for (time, sev, id) in found.messages {
            let bin = (time.0.saturating_sub(1) / self.width) as usize;
            let by_severity = (sev > Severity::Info).then_some(if sev == Severity::Warning { 1 } else { 2 });
            for row in [Some(0), by_severity, rows[id]].into_iter().flatten() {
                let bins = &mut self.bins[row];
                bins.resize(bins.len().max(bin + 1), 0);
                bins[bin] += 1;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.end == Time::ZERO
    }

    /// The memory used, measured in curve samples. One sample is as large as three bins.
    pub fn size(&self) -> usize {
        self.bins.iter().map(Vec::len).sum::<usize>() / 3
    }

    fn total(&self, name: &str) -> u64 {
        self.rows.get(name).map_or(0, |&row| self.bins[row].iter().sum())
    }

    /// The totals, and the commonest ids that recur.
    pub fn main_series(&self) -> Vec<Series> {
        let recurs = |name: &&str| !TOTALS.contains(name) && self.total(name) >= MESSAGES_PER_SAMPLE as u64;
        let mut ids: Vec<&str> = self.rows.keys().map(String::as_str).filter(recurs).collect();
        ids.sort_by_cached_key(|&name| (Reverse(self.total(name)), name));
        let names = TOTALS.into_iter().filter(|name| self.total(name) > 0).chain(ids.into_iter().take(SHOWN_IDS));
        let most = (self.total(TOTALS[0]) as usize / MESSAGES_PER_SAMPLE).clamp(10, MOST_SAMPLES);
        let factor = [1, 2, 5, 10, 20, 50, 100].into_iter().find(|factor| self.bins[0].len() <= most * factor);
        names.filter(|_| !self.is_empty()).map(|name| self.series(name, factor.unwrap_or(200))).collect()
    }

    /// The curve `name` at the finest resolution. An id that was never printed has a rate of zero.
    pub fn named(&self, name: &str) -> Series {
        self.series(name, 1)
    }

    fn series(&self, name: &str, factor: usize) -> Series {
        let mut bins = self.rows.get(name).map(|&row| self.bins[row].clone()).unwrap_or_default();
        bins.resize(self.bins[0].len(), 0);
        let counts = merged(&bins, factor);
        let times = (1..=counts.len()).map(|nth| Time(self.width.saturating_mul((nth * factor) as u128))).collect();
        let counts = counts.into_iter().map(|count| count as f64).collect();
        Series::new(name.to_owned(), "counter".to_owned(), times, counts)
    }
}
