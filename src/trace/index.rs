//! A run's transactions: which stalled, which hops were slowest, and each one's hops.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ends;
use super::names::Names;
use super::scan::{Carrier, Mark, Marks, STAGE_SEPARATOR};
use super::text::{File, Reader};
use crate::input::{InputError, Progress, Source};
use crate::log::sidecar::torn_warning;
use crate::log::{self, Layout};
use crate::portable::time::{Time, Timescale};

const SLOWEST_KEPT: usize = 100;

/// One transaction of a [`Traces`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Txn(u32);

/// A component, and the id of the message that it printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pub comp: Arc<str>,
    pub id: Arc<str>,
}

#[derive(Clone, Debug)]
pub struct Hop {
    pub time: Time,
    pub stage: Stage,
    pub msg: String,
    pub file: Arc<Path>,
    /// From 1.
    pub line: u64,
}

#[derive(Clone, Debug)]
pub struct Transaction {
    pub txn: Txn,
    pub id: String,
    pub first: Time,
    pub last: Hop,
    pub hops: u32,
    pub stalled: bool,
}

/// Every hop from one stage to another.
#[derive(Clone, Debug)]
pub struct Leg {
    pub from: Stage,
    pub to: Stage,
    pub count: u64,
    pub mean: Time,
    pub longest: Time,
    /// The transaction that took longest, and when it set out.
    pub txn: Txn,
    pub start: Time,
}

#[derive(Default)]
struct LegTally {
    count: u64,
    total: u128,
    last_start: Time,
    longest: Option<(Time, Txn, Time)>,
}

/// The places of a transaction's first and last marks.
#[derive(Clone, Copy, Default)]
struct Journey {
    first: u32,
    last: u32,
    hops: u32,
    ended: bool,
}

/// Holds a few numbers for each hop. Messages stay in the files, so the calls that give them read.
#[derive(Default)]
pub struct Traces {
    /// Those that never reach a component where the others end, oldest first.
    pub stalled: Vec<Txn>,
    /// Longest first.
    pub slowest: Vec<Leg>,
    /// The components where transactions end.
    pub ends_at: Vec<Arc<str>>,
    /// The time of the last message.
    pub end: Time,
    /// What could not be read, and what was assumed.
    pub warnings: Vec<String>,
    files: Vec<File>,
    text_unit: Option<Timescale>,
    /// In time order.
    marks: Vec<Mark>,
    ids: Names,
    stages: Vec<Stage>,
    journeys: Vec<Journey>,
}

impl Traces {
    /// Uses the first of these that has any transaction: the sidecars' `txn_id`, ids that the logs mention, and ids
    /// that the sidecars' messages mention. `unit` is what the logs' bare times count.
    pub fn read(
        logs: &[PathBuf],
        sidecars: &[PathBuf],
        unit: Timescale,
        progress: &Progress,
    ) -> Result<Traces, InputError> {
        let mut traces = Traces { text_unit: Some(unit), ..Traces::default() };
        for (paths, carrier) in [(sidecars, Carrier::Field), (logs, Carrier::Mention), (sidecars, Carrier::Mention)] {
            let (mut found, mut base) = (Marks::default(), 0);
            traces.files.clear();
            for path in paths {
                let source = Source::open(path, progress)?;
                let layout = if paths == sidecars { Layout::Sidecar } else { Layout::of(&source)? };
                let carrier = if layout == Layout::Text { Carrier::Mention } else { carrier };
                let torn = found.scan(&source, layout, base, carrier, unit, progress)?;
                let damage = source.damage().map(|damage| format!("{}: {damage}", path.display()));
                let flaws: Vec<_> = damage
                    .into_iter()
                    .chain(torn_warning(&source, torn))
                    .filter(|flaw| !traces.warnings.contains(flaw))
                    .collect();
                traces.warnings.extend(flaws);
                let next = base + source.len() + 1;
                traces.files.push(File {
                    path: path.as_path().into(),
                    source,
                    layout,
                    base: std::mem::replace(&mut base, next),
                });
            }
            if !found.marks.is_empty() {
                traces.link(found);
                break;
            }
        }
        Ok(traces)
    }

    /// Whether the transactions come from a text log.
    pub fn is_from_text(&self) -> bool {
        self.files.iter().any(|file| file.layout == Layout::Text)
    }

    /// What a bare number counts in the files that they come from.
    pub fn unit(&self) -> Timescale {
        self.text_unit.filter(|_| self.is_from_text()).unwrap_or(Timescale::NANOSECOND)
    }

    fn link(&mut self, Marks { mut marks, txns, stages, end }: Marks) {
        if !marks.is_sorted_by_key(|mark| mark.time) {
            marks.sort_unstable_by_key(|mark| (mark.time, mark.offset));
        }
        let stage = |name: &[u8]| {
            let mut parts = name.splitn(2, |&byte| byte == STAGE_SEPARATOR).map(|part| Arc::from(log::text(part)));
            Stage { comp: parts.next().unwrap_or_default(), id: parts.next().unwrap_or_default() }
        };
        let stages: Vec<Stage> = stages.iter().map(stage).collect();
        let (mut journeys, mut oldest_first) = (vec![Journey::default(); txns.len()], Vec::with_capacity(txns.len()));
        let mut legs = FxHashMap::<(u32, u32), LegTally>::default();
        for (mark, place) in marks.iter().zip(0..) {
            let journey = &mut journeys[mark.txn as usize];
            if journey.hops == 0 {
                journey.first = place;
                oldest_first.push(Txn(mark.txn));
            } else {
                let before = marks[journey.last as usize];
                let (leg, took) =
                    (legs.entry((before.stage, mark.stage)).or_default(), { mark.time }.saturating_sub(before.time));
                (leg.count, leg.total, leg.last_start) =
                    (leg.count + 1, leg.total.saturating_add(took.0), leg.last_start.max(before.time));
                if leg.longest.is_none_or(|longest| took > longest.0) {
                    leg.longest = Some((took, Txn(mark.txn), before.time));
                }
            }
            (journey.last, journey.hops) = (place, journey.hops + 1);
        }

        let outline = |journey: &Journey| {
            let last = marks[journey.last as usize];
            (marks[journey.first as usize].stage, last.stage, last.time)
        };
        let moves = legs.iter().map(|(&pair, leg)| (pair, leg.count, leg.last_start));
        let is_end = ends::find(&stages, moves, journeys.iter().map(outline));
        marks.iter().for_each(|mark| journeys[mark.txn as usize].ended |= is_end[mark.stage as usize]);
        oldest_first.retain(|txn| !journeys[txn.0 as usize].ended);
        self.ends_at = stages.iter().zip(is_end).filter(|end| end.1).map(|(stage, _)| stage.comp.clone()).collect();
        self.ends_at.sort();
        self.ends_at.dedup();

        let mut legs: Vec<_> = legs.into_iter().filter_map(|(pair, leg)| Some((leg.longest?, pair, leg))).collect();
        legs.sort_unstable_by_key(|&((longest, _, start), pair, _)| (Reverse(longest), start, pair));
        let slowest = legs.into_iter().take(SLOWEST_KEPT).map(
            |((longest, txn, start), (from, to), LegTally { count, total, .. })| {
                let [from, to] = [from, to].map(|stage| stages[stage as usize].clone());
                Leg { from, to, count, mean: rounded(total / u128::from(count)), longest, txn, start }
            },
        );
        self.slowest = slowest.collect();
        (self.stalled, self.end, self.marks, self.ids, self.stages, self.journeys) =
            (oldest_first, end, marks, txns, stages, journeys);
    }

    pub fn len(&self) -> usize {
        self.journeys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.journeys.is_empty()
    }

    pub fn find(&self, id: &str) -> Option<Txn> {
        self.ids.iter().position(|known| known == id.trim().as_bytes()).map(|number| Txn(number as u32))
    }

    pub fn id(&self, txn: Txn) -> String {
        log::text(self.ids.get(txn.0))
    }

    pub fn hop_count(&self, txn: Txn) -> u32 {
        self.journeys[txn.0 as usize].hops
    }

    pub fn is_stalled(&self, txn: Txn) -> bool {
        !self.journeys[txn.0 as usize].ended
    }

    /// From its first hop to its last, or to the end of the run if it stalled.
    pub fn lifetime(&self, txn: Txn) -> RangeInclusive<Time> {
        let journey = self.journeys[txn.0 as usize];
        let last = if journey.ended { self.marks[journey.last as usize].time } else { self.end };
        self.marks[journey.first as usize].time..=last
    }

    /// Those under way at some time in `window`: the stalled ones, oldest first, and then the rest, longest first.
    pub fn overlapping(&self, window: &RangeInclusive<Time>) -> Vec<Txn> {
        let overlaps = |&txn: &Txn| {
            let lifetime = self.lifetime(txn);
            lifetime.start() <= window.end() && window.start() <= lifetime.end()
        };
        let mut txns: Vec<Txn> = (0..self.len() as u32).map(Txn).filter(overlaps).collect();
        txns.sort_by_cached_key(|&txn| {
            let (first, last) = self.lifetime(txn).into_inner();
            (!self.is_stalled(txn), Reverse(last.saturating_sub(first)), self.journeys[txn.0 as usize].first)
        });
        txns
    }

    /// Each of `txns` with its last hop, read as it is asked for.
    pub fn describe<'a>(
        &'a self,
        txns: &'a [Txn],
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<Transaction, InputError>> + 'a {
        let mut reader = Reader::new(&self.files);
        txns.iter().map(move |&txn| {
            progress.check()?;
            let Journey { first, last, hops, ended } = self.journeys[txn.0 as usize];
            let (first, last) = (self.marks[first as usize].time, self.hop(self.marks[last as usize], &mut reader)?);
            Ok(Transaction { txn, id: self.id(txn), first, last, hops, stalled: !ended })
        })
    }

    /// One transaction's hops in time order, read as they are asked for.
    pub fn hops<'a>(&'a self, txn: Txn, progress: &'a Progress) -> impl Iterator<Item = Result<Hop, InputError>> + 'a {
        let Journey { first, last, .. } = self.journeys[txn.0 as usize];
        let own = self.hops_among(first as usize..=last as usize, move |other| other == txn, progress);
        own.map(|found| found.map(|(_, hop)| hop))
    }

    /// The hops of all the transactions that are `wanted`, in time order.
    pub fn all_hops<'a>(
        &'a self,
        wanted: impl Fn(Txn) -> bool + 'a,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<(Txn, Hop), InputError>> + 'a {
        self.hops_among(0..=usize::MAX, wanted, progress)
    }

    fn hops_among<'a>(
        &'a self,
        places: RangeInclusive<usize>,
        wanted: impl Fn(Txn) -> bool + 'a,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<(Txn, Hop), InputError>> + 'a {
        let mut reader = Reader::new(&self.files);
        let marks = self.marks.iter().take(places.end().saturating_add(1)).skip(*places.start());
        marks.filter(move |mark| wanted(Txn(mark.txn))).map(move |&mark| {
            progress.check()?;
            Ok((Txn(mark.txn), self.hop(mark, &mut reader)?))
        })
    }

    fn hop(&self, mark: Mark, reader: &mut Reader) -> Result<Hop, InputError> {
        let (msg, file) = reader.message(mark.offset)?;
        Ok(Hop {
            time: mark.time,
            stage: self.stages[mark.stage as usize].clone(),
            msg,
            file: file.path.clone(),
            line: mark.line.into(),
        })
    }
}

/// To three figures, which is all that a mean is good for.
fn rounded(femtoseconds: u128) -> Time {
    let step = 10u128.pow(femtoseconds.checked_ilog10().unwrap_or(0).saturating_sub(2));
    Time(femtoseconds.saturating_add(step / 2) / step * step)
}
