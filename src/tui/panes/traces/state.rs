//! The transactions that are listed, with their hops.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::base::time::Time;
use crate::session::RunRecords;
use crate::tui::jobs::{Jobs, Loaded, Slot};
use crate::tui::panes::Load;
use crate::tui::widgets::list::List;
use crate::txn::timeline::{Detail, Hop, Transaction};

const MOST_TRANSACTIONS: usize = 100;
const MOST_HOPS: usize = 200;
const SLOWEST_HOPS: usize = 10;

pub struct Listing {
    pub(super) entries: Vec<Entry>,
    pub(super) total: usize,
    pub(super) stalled: usize,
    pub(super) end: Time,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Entry {
    pub transaction: Transaction,
    pub hops: Vec<Hop>,
    /// The hop in which no transaction took longer than this one.
    pub slowest_in: Option<String>,
}

pub struct Traces {
    pub(super) run: PathBuf,
    pub(super) window: Option<RangeInclusive<Time>>,
    pub(super) listing: Load<Listing>,
    /// Each line's entry, and its hop if the entry is open.
    pub(super) lines: Vec<(usize, Option<usize>)>,
    pub(super) list: List,
}

impl Traces {
    /// Lists those under way in `window`; with none, the stalled ones and those with the slowest hops.
    pub fn open(records: RunRecords, window: Option<RangeInclusive<Time>>, jobs: &mut Jobs) -> Traces {
        let (run, wanted) = (records.run().path.clone(), window.clone());
        jobs.start(Slot::Traces, move |progress| {
            let traces = records.traces(Detail::EveryHop, progress)?;
            let slowest = &traces.slowest[..traces.slowest.len().min(SLOWEST_HOPS)];
            let mut txns = wanted.as_ref().map_or_else(|| traces.stalled.clone(), |window| traces.overlapping(window));
            txns.truncate(MOST_TRANSACTIONS);
            for leg in slowest.iter().filter(|_| wanted.is_none()) {
                txns.extend((!txns.contains(&leg.txn)).then_some(leg.txn));
            }
            let entries = traces.describe(&txns, progress).map(|transaction| {
                let transaction = transaction?;
                let hops = traces.hops(transaction.txn, progress).take(MOST_HOPS).collect::<Result<_, _>>()?;
                let leg = slowest.iter().find(|leg| leg.txn == transaction.txn);
                let slowest_in = leg
                    .map(|leg| format!("{} → {} ({}; the mean is {})", leg.from.id, leg.to.id, leg.longest, leg.mean));
                Ok(Entry { transaction, hops, slowest_in })
            });
            let entries = entries.collect::<anyhow::Result<_>>()?;
            let (total, stalled, end, warnings) =
                (traces.len(), traces.stalled.len(), traces.end, traces.warnings.clone());
            Ok(Loaded::Traces(Box::new(Listing { entries, total, stalled, end, warnings })))
        });
        Traces { run, window, listing: Load::Waiting, lines: Vec::new(), list: List::default() }
    }

    /// The first is opened, since it is the oldest that stalled if any did.
    pub fn loaded(&mut self, listing: Listing) {
        self.lines = (0..listing.entries.len()).map(|entry| (entry, None)).collect();
        self.list = List::new(self.lines.len());
        self.listing = Load::Ready(listing);
        self.toggle_open();
    }

    pub fn unreadable(&mut self, why: String) {
        self.listing = Load::Missing(why);
    }

    pub(super) fn at(&self, row: usize) -> Option<(&Entry, Option<usize>)> {
        let (entry, hop) = *self.lines.get(row)?;
        Some((&self.listing.ready()?.entries[entry], hop))
    }

    /// The row's own hop, or its transaction's last.
    pub(super) fn hop(&self, row: usize) -> Option<&Hop> {
        self.at(row).map(|(entry, hop)| hop.map_or(&entry.transaction.last, |hop| &entry.hops[hop]))
    }

    pub fn selected_time(&self) -> Option<Time> {
        Some(self.hop(self.list.selected()?)?.time)
    }

    pub fn selected_id(&self) -> Option<String> {
        Some(self.at(self.list.selected()?)?.0.transaction.id.clone())
    }

    /// False if nothing is listed.
    pub fn toggle_open(&mut self) -> bool {
        let Some((row, (opened, _))) = self.list.selected().and_then(|row| Some((row, self.at(row)?))) else {
            return false;
        };
        let (entry, count) = (self.lines[row].0, opened.hops.len());
        let own = self.lines.partition_point(|line| line.0 < entry);
        let end = self.lines.partition_point(|line| line.0 <= entry);
        let hops = if end > own + 1 { 0 } else { count };
        self.lines.splice(own + 1..end, (0..hops).map(|hop| (entry, Some(hop))));
        self.list.set_len(self.lines.len());
        self.list.select(own);
        true
    }
}
