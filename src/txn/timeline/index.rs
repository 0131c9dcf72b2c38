//! A run's transactions: which stalled, which hops were slowest, and each one's hops.

use std::cmp::Reverse;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::link::{Journey, LegTally, Links};
use super::scan::{Carrier, Legend, Mark};
use super::text::{File, Reader};
use super::{ends, reuse};
use crate::base::time::{Time, Timescale};
use crate::io::{InputError, Progress, Source};
use crate::log::sidecar::flaws;
use crate::log::{self, Interner, Layout};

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

/// How much is kept of each transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Enough for everything but [`Traces::hops`] and [`Traces::all_hops`], in a fraction of the memory.
    LastHop,
    EveryHop,
}

/// Messages stay in the files, so the calls that give them read.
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
    /// In time order. Empty unless every hop is kept.
    marks: Vec<Mark>,
    ids: Interner,
    /// Each transaction's place in `ids`. Empty unless ids are used again.
    reused_ids: Vec<u32>,
    stages: Vec<Stage>,
    journeys: Vec<Journey>,
    /// Goes with `journeys`.
    ended: Vec<bool>,
}

fn stages_of(legend: &Legend) -> Vec<Stage> {
    let stage = |name: &[u8]| {
        let mut parts = name.splitn(2, |&byte| byte == Interner::SEPARATOR).map(|part| Arc::from(log::text(part)));
        Stage { comp: parts.next().unwrap_or_default(), id: parts.next().unwrap_or_default() }
    };
    legend.stages.iter().map(stage).collect()
}

fn ends_of(stages: &[Stage], links: &Links) -> ends::Ends {
    let outline = |journey: &Journey| (journey.first_stage, journey.last.stage, journey.last.time);
    let moves = links.legs.iter().map(|(&pair, leg)| (pair, leg.count, leg.last_start));
    ends::find(stages, moves, links.journeys.iter().map(outline))
}

impl Traces {
    /// Uses the first of these that has any transaction: the sidecars' `txn_id`, ids that the logs mention, and ids
    /// that the sidecars' messages mention. `unit` is what the logs' bare times count.
    pub fn read(
        logs: &[PathBuf],
        sidecars: &[PathBuf],
        unit: Timescale,
        detail: Detail,
        progress: &Progress,
    ) -> Result<Traces, InputError> {
        let mut traces = Traces { text_unit: Some(unit), ..Traces::default() };
        for (paths, carrier) in [(sidecars, Carrier::Field), (logs, Carrier::Mention), (sidecars, Carrier::Mention)] {
            let (mut legend, mut links, mut base) = (Legend::default(), Links::default(), 0);
            // Hops can be linked as they come only in order of time, which several files are not in.
            let detail = if paths.len() > 1 { Detail::EveryHop } else { detail };
            traces.files.clear();
            for path in paths {
                let source = Source::open(path, progress)?;
                let layout = Layout::of(&source).map(|own| if paths == sidecars { Layout::Sidecar } else { own })?;
                let carrier = if layout == Layout::Text { Carrier::Mention } else { carrier };
                let file = File { path: path.as_path().into(), source, layout, base };
                let mut order = Ok(());
                let torn = legend.scan(&file, carrier, unit, progress, |mark| {
                    match detail {
                        Detail::LastHop => order = links.add(mark),
                        Detail::EveryHop => traces.marks.push(mark),
                    }
                    if order.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                })?;
                if order.is_err() {
                    return Traces::read(logs, sidecars, unit, Detail::EveryHop, progress);
                }
                let unheard: Vec<_> =
                    flaws(&file.source, torn).filter(|flaw| !traces.warnings.contains(flaw)).collect();
                traces.warnings.extend(unheard);
                base += file.source.len() + 1;
                traces.files.push(file);
            }
            if legend.txns.len() > 0 {
                let stages = stages_of(&legend);
                links = traces.link_marks(links);
                let mut ends = ends_of(&stages, &links);
                if ends.is_guess && reuse::are_ids_reused(&links) {
                    if detail == Detail::LastHop {
                        return Traces::read(logs, sidecars, unit, Detail::EveryHop, progress);
                    }
                    traces.reused_ids = reuse::split(&mut traces.marks, legend.txns.len());
                    links = traces.link_marks(Links::default());
                    ends = ends_of(&stages, &links);
                }
                (traces.end, traces.ids) = (legend.end, legend.txns);
                traces.sum_up(stages, links, ends.stages);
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

    /// Adds the hops that were kept, if any were.
    fn link_marks(&mut self, mut links: Links) -> Links {
        if !self.marks.is_sorted_by_key(|mark| mark.time) {
            self.marks.sort_unstable_by_key(|mark| (mark.time, mark.offset));
        }
        // Sorted marks are never out of order.
        self.marks.iter().for_each(|&mark| _ = links.add(mark));
        links
    }

    fn sum_up(&mut self, stages: Vec<Stage>, links: Links, is_end: Vec<bool>) {
        self.ended = links.reached(&is_end);
        self.stalled = (0..).zip(&self.ended).filter(|txn| !txn.1).map(|(number, _)| Txn(number)).collect();
        self.stalled.sort_by_key(|txn| links.journeys[txn.0 as usize].start);
        self.ends_at = stages.iter().zip(is_end).filter(|end| end.1).map(|(stage, _)| stage.comp.clone()).collect();
        self.ends_at.sort();
        self.ends_at.dedup();

        let mut legs: Vec<_> = links.legs.into_iter().collect();
        legs.sort_unstable_by_key(|(pair, leg)| (Reverse(leg.longest), leg.start, *pair));
        let leg = |((from, to), LegTally { count, total, longest, txn, start, .. })| {
            let [from, to] = [from, to].map(|stage: u32| stages[stage as usize].clone());
            Leg { from, to, count, mean: rounded(total / u128::from(count)), longest, txn: Txn(txn), start }
        };
        self.slowest = legs.into_iter().take(SLOWEST_KEPT).map(leg).collect();
        (self.stages, self.journeys) = (stages, links.journeys);
    }

    pub fn len(&self) -> usize {
        self.journeys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.journeys.is_empty()
    }

    /// Of several with one id, the oldest that stalled, or else the last.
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
        self.journeys[txn.0 as usize].hops
    }

    pub fn is_stalled(&self, txn: Txn) -> bool {
        !self.ended[txn.0 as usize]
    }

    /// From its first hop to its last, or to the end of the run if it stalled.
    pub fn lifetime(&self, txn: Txn) -> RangeInclusive<Time> {
        let journey = self.journeys[txn.0 as usize];
        journey.start..=if self.is_stalled(txn) { self.end } else { journey.last.time }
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
            (!self.is_stalled(txn), Reverse(last.saturating_sub(first)), first)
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
            let Journey { start, last, hops, .. } = self.journeys[txn.0 as usize];
            let last = self.hop(last, &mut reader)?;
            Ok(Transaction { txn, id: self.id(txn), first: start, last, hops, stalled: self.is_stalled(txn) })
        })
    }

    /// One transaction's hops in time order, read as they are asked for.
    pub fn hops<'a>(&'a self, txn: Txn, progress: &'a Progress) -> impl Iterator<Item = Result<Hop, InputError>> + 'a {
        let Journey { start, last, .. } = self.journeys[txn.0 as usize];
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
        let mut reader = Reader::new(&self.files);
        let marks = &self.marks[self.marks.partition_point(|mark| { mark.time } < *times.start())..];
        let marks = marks.iter().take_while(move |mark| times.contains(&{ mark.time }));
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
