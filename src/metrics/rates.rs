//! Curves for a run with no metric records: how often it prints, in all, by severity and by message id.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::Series;
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source};
use crate::log::sidecar::flaws;
use crate::log::{self, Hit, Interner, Layout, Severity, Span};

const TOTALS: [&str; 3] = ["messages", "warnings", "errors"];
const SHOWN_IDS: usize = 12;
/// Ids past these count only in the totals.
const COUNTED_IDS: usize = 1000;
/// The run's length is not known in advance, so bins widen tenfold whenever it outgrows this many.
const FINE_BINS: u128 = 2000;
const MOST_SAMPLES: usize = 100;
/// Fewer than this in a sample would show chance, not a rate.
const MESSAGES_PER_SAMPLE: usize = 4;

/// The messages of one span: each one's time and severity, and its id's number.
#[derive(Default)]
struct Part {
    ids: Interner,
    messages: Vec<(Time, Severity, usize)>,
    torn: u64,
}

impl Part {
    fn of(span: Span, unit: Timescale) -> Part {
        let mut part = Part::default();
        let end = span.each_message(unit, |hit, time, _| {
            let id = match hit {
                Hit::Text(entry) => entry.message.as_ref().map_or(&b""[..], |message| message.id.trim_ascii()).into(),
                Hit::Record(record) => record.bytes("id"),
            };
            let id = part.ids.number(&id) as usize;
            part.messages.extend(time.map(|time| (time, hit.severity().unwrap_or(Severity::Info), id)));
        });
        Part { torn: end.torn, ..part }
    }
}

/// Counts by name and time. A bin holds the time of its own end, as a counter's sample does.
pub struct Rates {
    width: u128,
    places: FxHashMap<String, usize>,
    bins: Vec<Vec<u64>>,
    end: Time,
}

fn merged(bins: &[u64], factor: usize) -> Vec<u64> {
    bins.chunks(factor).map(|chunk| chunk.iter().sum()).collect()
}

impl Rates {
    pub fn read(
        files: &[PathBuf],
        unit: Timescale,
        warnings: &mut Vec<String>,
        progress: &Progress,
    ) -> Result<Rates, InputError> {
        let places = TOTALS.into_iter().map(str::to_owned).zip(0..).collect();
        let mut rates = Rates { width: 1, places, bins: vec![Vec::new(); TOTALS.len()], end: Time::ZERO };
        for path in files {
            let source = Source::open(path, progress)?;
            let layout = Layout::of(&source)?;
            let (work, mut torn) = (|span: Span| Part::of(span, unit), 0);
            log::scan(&source, layout, progress, work, |part| {
                torn += part.torn;
                rates.add(part);
                ControlFlow::Continue(())
            })?;
            warnings.extend(flaws(&source, torn));
        }
        Ok(rates)
    }

    fn add(&mut self, part: Part) {
        self.end = part.messages.iter().map(|message| message.0).fold(self.end, Time::max);
        while self.end.0 / self.width >= FINE_BINS {
            self.width *= 10;
            self.bins.iter_mut().for_each(|bins| *bins = merged(bins, 10));
        }
        let mut places = vec![None; part.ids.len()];
        for (number, id) in part.ids.iter().enumerate().filter(|(_, id)| !id.is_empty()) {
            let name = format!("[{}]", log::text(id));
            if self.places.len() < COUNTED_IDS && !self.places.contains_key(&name) {
                self.places.insert(name.clone(), self.bins.len());
                self.bins.push(Vec::new());
            }
            places[number] = self.places.get(&name).copied();
        }
        for (time, sev, id) in part.messages {
            let bin = (time.0.saturating_sub(1) / self.width) as usize;
            let by_severity = (sev > Severity::Info).then_some(if sev == Severity::Warning { 1 } else { 2 });
            for place in [Some(0), by_severity, places[id]].into_iter().flatten() {
                let bins = &mut self.bins[place];
                bins.resize(bins.len().max(bin + 1), 0);
                bins[bin] += 1;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.end == Time::ZERO
    }

    /// In samples of a curve, each of which takes the room of three bins.
    pub fn size(&self) -> usize {
        self.bins.iter().map(Vec::len).sum::<usize>() / 3
    }

    fn total(&self, name: &str) -> u64 {
        self.places.get(name).map_or(0, |&place| self.bins[place].iter().sum())
    }

    /// The totals, and the commonest ids that recur.
    pub fn telling(&self) -> Vec<Series> {
        let recurs = |name: &&str| !TOTALS.contains(name) && self.total(name) >= MESSAGES_PER_SAMPLE as u64;
        let mut ids: Vec<&str> = self.places.keys().map(String::as_str).filter(recurs).collect();
        ids.sort_by_cached_key(|&name| (Reverse(self.total(name)), name));
        let names = TOTALS.into_iter().filter(|name| self.total(name) > 0).chain(ids.into_iter().take(SHOWN_IDS));
        let most = (self.total(TOTALS[0]) as usize / MESSAGES_PER_SAMPLE).clamp(10, MOST_SAMPLES);
        let factor = [1, 2, 5, 10, 20, 50, 100].into_iter().find(|factor| self.bins[0].len() <= most * factor);
        names.filter(|_| !self.is_empty()).map(|name| self.series(name, factor.unwrap_or(200))).collect()
    }

    /// At the finest step there is. What was never printed has a rate of zero.
    pub fn named(&self, name: &str) -> Series {
        self.series(name, 1)
    }

    fn series(&self, name: &str, factor: usize) -> Series {
        let mut bins = self.places.get(name).map(|&place| self.bins[place].clone()).unwrap_or_default();
        bins.resize(self.bins[0].len(), 0);
        let counts = merged(&bins, factor);
        let times = (1..=counts.len()).map(|nth| Time(self.width.saturating_mul((nth * factor) as u128))).collect();
        Series::new(
            name.to_owned(),
            "counter".to_owned(),
            times,
            counts.into_iter().map(|count| count as f64).collect(),
        )
    }
}
