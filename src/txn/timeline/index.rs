//! A run's transactions: which stalled, which hops were slowest, and each one's hops.

use std::cmp::Reverse;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::hop_text::{HopFile, HopReader};
use super::link::{LegStats, Links, TxnState};
use super::scan::TxnIdSource::{Field, Mention};
use super::scan::{HopNames, PackedHop};
use super::{ends, reuse};
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source, Warning};
use crate::log::sidecar::flaws;
use crate::log::{self, Interner, Layout, TimeReading};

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
pub struct HopStatistics {
    pub from: Stage,
    pub to: Stage,
    pub count: u64,
    pub mean: Time,
    pub longest: Time,
    /// The slowest transaction on this leg, and when it started the leg.
    pub txn: Txn,
    pub start: Time,
}

/// How much is kept of each transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Enough for everything but [`Traces::hops`] and [`Traces::all_hops`], in a fraction of the memory.
    LastHop,
    EveryHop,
}

/// The transactions of one run. Message texts stay on disk, so the methods that return them read the files.
#[derive(Default)]
pub struct Traces {
    /// The transactions that never reach a component where the others end, oldest first.
    pub stalled: Vec<Txn>,
    /// Longest first.
    pub slowest: Vec<HopStatistics>,
    /// The components where transactions end.
    pub ends_at: Vec<Arc<str>>,
    /// The time of the last message.
    pub end: Time,
    /// Warnings about unreadable data and about assumptions.
    pub warnings: Vec<Warning>,
    files: Vec<HopFile>,
    text_unit: Option<Timescale>,
    /// In time order. Empty unless every hop is kept.
    hops: Vec<PackedHop>,
    ids: Interner,
    /// Each transaction's index in `ids`. Empty unless ids are reused.
    reused_ids: Vec<u32>,
    stages: Vec<Stage>,
    txns: Vec<TxnState>,
    /// Whether each transaction completed.
    ended: Vec<bool>,
}

fn stages_of(names: &HopNames) -> Vec<Stage> {
    let stage = |name: &[u8]| {
        let mut parts = name.splitn(2, |&byte| byte == Interner::SEPARATOR).map(|part| Arc::from(log::text(part)));
        Stage { comp: parts.next().unwrap_or_default(), id: parts.next().unwrap_or_default() }
    };
    names.stages.iter().map(stage).collect()
}

impl Traces {
    /// Uses the first of these sources that has any transaction: the sidecars' `txn_id`, ids in the logs' text, and ids
    /// in the sidecars' message text. `times` is for the logs.
    pub fn read(
        logs: &[PathBuf],
        sidecars: &[PathBuf],
        times: TimeReading,
        detail: Detail,
        progress: &Progress,
    ) -> Result<Traces, InputError> {
        let mut traces = Traces { text_unit: Some(times.unit), ..Traces::default() };
        for (paths, id_source) in [(sidecars, Field), (logs, Mention), (sidecars, Mention)] {
            let (mut names, mut links, mut base) = (HopNames::default(), Links::default(), 0);
            // Hops can be linked while reading only if they come in time order, which those of several files do not.
            let detail = if paths.len() > 1 { Detail::EveryHop } else { detail };
            traces.files.clear();
            for path in paths {
                let source = Source::open(path, progress)?;
                let layout = Layout::of(&source).map(|own| if paths == sidecars { Layout::Sidecar } else { own })?;
                let id_source = if layout == Layout::Text { Mention } else { id_source };
                let file = HopFile { path: path.as_path().into(), source, layout, base };
                let mut order = Ok(());
                let torn = names.scan(&file, id_source, times, progress, |hop| {
                    match detail {
                        Detail::LastHop => order = links.add(hop),
                        Detail::EveryHop => traces.hops.push(hop),
                    }
                    if order.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                })?;
                if order.is_err() {
                    return Traces::read(logs, sidecars, times, Detail::EveryHop, progress);
                }
                let new_warnings: Vec<_> =
                    flaws(&file.source, torn).filter(|flaw| !traces.warnings.contains(flaw)).collect();
                traces.warnings.extend(new_warnings);
                base += file.source.len() + 1;
                traces.files.push(file);
            }
            if names.txns.len() > 0 {
                let stages = stages_of(&names);
                links = traces.link_hops(links);
                let mut ends = ends::find(&stages, &links);
                if ends.is_guess && reuse::are_ids_reused(&links) {
                    if detail == Detail::LastHop {
                        return Traces::read(logs, sidecars, times, Detail::EveryHop, progress);
                    }
                    traces.reused_ids = reuse::split(&mut traces.hops, names.txns.len());
                    links = traces.link_hops(Links::default());
                    ends = ends::find(&stages, &links);
                }
                (traces.end, traces.ids) = (names.end, names.txns);
                traces.summarise(stages, links, ends.stages);
                break;
            }
        }
        Ok(traces)
    }

    /// Whether the transactions come from a text log.
    pub fn is_from_text(&self) -> bool {
        self.files.iter().any(|file| file.layout == Layout::Text)
    }

    /// The unit of bare times in the files that the transactions come from.
    pub fn unit(&self) -> Timescale {
        self.text_unit.filter(|_| self.is_from_text()).unwrap_or(Timescale::NANOSECOND)
    }

    /// Sorts the stored hops, if there are any, and adds them to `links`.
    fn link_hops(&mut self, mut links: Links) -> Links {
        if !self.hops.is_sorted_by_key(|hop| hop.time) {
            self.hops.sort_unstable_by_key(|hop| (hop.time, hop.offset));
        }
        // Sorted hops are never out of order.
        self.hops.iter().for_each(|&hop| _ = links.add(hop));
        links
    }

    fn summarise(&mut self, stages: Vec<Stage>, links: Links, is_end: Vec<bool>) {
        self.ended = links.reached(&is_end);
        self.stalled = (0..).zip(&self.ended).filter(|txn| !txn.1).map(|(number, _)| Txn(number)).collect();
        self.stalled.sort_by_key(|txn| links.txns[txn.0 as usize].start);
        self.ends_at = stages.iter().zip(is_end).filter(|end| end.1).map(|(stage, _)| stage.comp.clone()).collect();
        self.ends_at.sort();
        self.ends_at.dedup();

        let mut legs: Vec<_> = links.legs.into_iter().collect();
        legs.sort_unstable_by_key(|(pair, leg)| (Reverse(leg.longest), leg.start, *pair));
        let leg = |((from, to), LegStats { count, total, longest, txn, start, .. })| {
            let [from, to] = [from, to].map(|stage: u32| stages[stage as usize].clone());
            HopStatistics { from, to, count, mean: rounded(total / u128::from(count)), longest, txn: Txn(txn), start }
        };
        self.slowest = legs.into_iter().take(SLOWEST_KEPT).map(leg).collect();
        (self.stages, self.txns) = (stages, links.txns);
    }

    pub fn len(&self) -> usize {
        self.txns.len()
    }

    pub fn is_empty(&self) -> bool {
        self.txns.is_empty()
    }

    /// Finds a transaction by id. If several share it, returns the oldest that stalled, or else the last.
    pub fn find(&self, id: &str) -> Option<Txn> {
        let number = self.ids.iter().position(|known| known == id.trim().as_bytes())? as u32;
        let stalled = self.stalled.iter().copied().find(|&txn| self.id_number(txn) == number);
        let last = self.reused_ids.iter().rposition(|&known| known == number);
        Some(stalled.unwrap_or(Txn(last.map_or(number, |last| last as u32))))
    }

    fn id_number(&self, txn: Txn) -> u32 {
        self.reused_ids.get(txn.0 as usize).copied().unwrap_or(txn.0)
    }

    pub fn id(&self, txn: Txn) -> String {
        log::text(self.ids.get(self.id_number(txn)))
    }

    pub fn hop_count(&self, txn: Txn) -> u32 {
        self.txns[txn.0 as usize].hops
    }

    pub fn is_stalled(&self, txn: Txn) -> bool {
        !self.ended[txn.0 as usize]
    }

    /// From its first hop to its last, or to the end of the run if it stalled.
    pub fn lifetime(&self, txn: Txn) -> RangeInclusive<Time> {
        let state = self.txns[txn.0 as usize];
        state.start..=if self.is_stalled(txn) { self.end } else { state.last.time }
    }

    /// The transactions in flight during `window`: the stalled ones, oldest first, and then the rest, longest first.
    pub fn overlapping(&self, window: &RangeInclusive<Time>) -> Vec<Txn> {
        let overlaps = |&txn: &Txn| {
            let lifetime = self.lifetime(txn);
            lifetime.start() <= window.end() && window.start() <= lifetime.end()
        };
        let mut txns: Vec<Txn> = (0..self.len() as u32).map(Txn).filter(overlaps).collect();
        txns.sort_by_cached_key(|&txn| {
            let (first, last) = self.lifetime(txn).into_inner();
            (!self.is_stalled(txn), Reverse(last.saturating_sub(first)), first)
        });
        txns
    }

    /// Describes each of `txns`, reading its last hop on demand.
    pub fn describe<'a>(
        &'a self,
        txns: &'a [Txn],
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<Transaction, InputError>> + 'a {
        let mut reader = HopReader::new(&self.files);
        txns.iter().map(move |&txn| {
            progress.check()?;
            let TxnState { start, last, hops, .. } = self.txns[txn.0 as usize];
            let last = self.hop(last, &mut reader)?;
            Ok(Transaction { txn, id: self.id(txn), first: start, last, hops, stalled: self.is_stalled(txn) })
        })
    }

    /// One transaction's hops in time order, read on demand.
    pub fn hops<'a>(&'a self, txn: Txn, progress: &'a Progress) -> impl Iterator<Item = Result<Hop, InputError>> + 'a {
        let TxnState { start, last, .. } = self.txns[txn.0 as usize];
        let own = self.hops_during(start..=last.time, move |other| other == txn, progress);
        own.map(|found| found.map(|(_, hop)| hop))
    }

    /// The hops of all the transactions that are `wanted`, in time order.
    pub fn all_hops<'a>(
        &'a self,
        wanted: impl Fn(Txn) -> bool + 'a,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<(Txn, Hop), InputError>> + 'a {
        self.hops_during(Time::ZERO..=self.end, wanted, progress)
    }

    fn hops_during<'a>(
        &'a self,
        times: RangeInclusive<Time>,
        wanted: impl Fn(Txn) -> bool + 'a,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<(Txn, Hop), InputError>> + 'a {
        let mut reader = HopReader::new(&self.files);
        let hops = &self.hops[self.hops.partition_point(|hop| { hop.time } < *times.start())..];
        let hops = hops.iter().take_while(move |hop| times.contains(&{ hop.time }));
        hops.filter(move |hop| wanted(Txn(hop.txn))).map(move |&hop| {
            progress.check()?;
            Ok((Txn(hop.txn), self.hop(hop, &mut reader)?))
        })
    }

    fn hop(&self, hop: PackedHop, reader: &mut HopReader) -> Result<Hop, InputError> {
        let (msg, file) = reader.message(hop.offset)?;
        let stage = self.stages[hop.stage as usize].clone();
        Ok(Hop { time: hop.time, stage, msg, file: file.path.clone(), line: hop.line.into() })
    }
}

/// Rounds to three significant figures, which is enough for a mean.
fn rounded(femtoseconds: u128) -> Time {
    let step = 10u128.pow(femtoseconds.checked_ilog10().unwrap_or(0).saturating_sub(2));
    Time(femtoseconds.saturating_add(step / 2) / step * step)
}
