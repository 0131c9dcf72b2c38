//! An alternate view of Metrics: stalled and slow transactions, each of which opens into its hops.

mod view;

use super::metrics::{self, NAME};
use crate::io::Progress;
use crate::tui::prelude::*;
use crate::txn::timeline::{Detail, Hop, Traces, Transaction};

pub const PANE: PaneKind = PaneKind {
    open: |_| None,
    actions: &[
        when_focused("open", |s| s.panes.get::<TracesPane>()?.toggle_open()),
        when_focused("transactions", |s| s.panes.close_alternate(NAME)),
    ],
    ..metrics::PANE
};

const MOST_TRANSACTIONS: usize = 100;
const MOST_HOPS: usize = 200;
const SLOWEST_HOPS: usize = 10;

struct TraceListing {
    entries: Vec<ListedTrace>,
    traces: Arc<Traces>,
}

struct ListedTrace {
    transaction: Transaction,
    hops: Vec<Hop>,
    /// The hop in which no transaction took longer than this one.
    slowest_in: Option<String>,
}

#[derive(Default)]
pub struct TracesPane {
    window: Option<RangeInclusive<Time>>,
    listing: Load<TraceListing>,
    reading: Task<TraceListing>,
    /// Each line's entry, and its hop if the entry is open.
    lines: Vec<(usize, Option<usize>)>,
    list: List,
}

/// Lists the transactions under way in the marked window, or with none the stalled and the slowest ones.
pub fn show(panes: &mut PaneSet, cx: &mut Context) -> ActionResult {
    cx.session.run().ok_or("no run is open")?;
    let (session, window) = (cx.session.clone(), cx.timeline.window());
    let mut pane = TracesPane { window: window.clone(), ..TracesPane::default() };
    pane.reading = cx.jobs.start(JobKind::reading(NAME), move |progress| list(&session, window, progress));
    panes.set_alternate(NAME, Some(Box::new(pane)));
    Ok(())
}

fn list(session: &Session, window: Option<RangeInclusive<Time>>, progress: &Progress) -> anyhow::Result<TraceListing> {
    let traces = session.traces(Detail::EveryHop, progress)?;
    let slowest = &traces.slowest[..traces.slowest.len().min(SLOWEST_HOPS)];
    let mut txns = window.as_ref().map_or_else(|| traces.stalled.clone(), |window| traces.overlapping(window));
    txns.truncate(MOST_TRANSACTIONS);
    for leg in slowest.iter().filter(|_| window.is_none()) {
        txns.extend((!txns.contains(&leg.txn)).then_some(leg.txn));
    }
    let mut entries = Vec::new();
    for transaction in traces.describe(&txns, progress) {
        let transaction = transaction?;
        let hops = traces.hops(transaction.txn, progress).take(MOST_HOPS).collect::<Result<_, _>>()?;
        let leg = slowest.iter().find(|leg| leg.txn == transaction.txn);
        let slowest_in =
            leg.map(|leg| format!("{} → {} ({}; the mean is {})", leg.from.id, leg.to.id, leg.longest, leg.mean));
        entries.push(ListedTrace { transaction, hops, slowest_in });
    }
    Ok(TraceListing { entries, traces: traces.clone() })
}

impl TracesPane {
    fn at(&self, row: usize) -> Option<(&ListedTrace, Option<usize>)> {
        let (entry, hop) = *self.lines.get(row)?;
        Some((&self.listing.ready()?.entries[entry], hop))
    }

    /// The row's own hop, or its transaction's last.
    fn hop(&self, row: usize) -> Option<&Hop> {
        self.at(row).map(|(entry, hop)| hop.map_or(&entry.transaction.last, |hop| &entry.hops[hop]))
    }

    pub fn selected_id(&self) -> Option<String> {
        Some(self.at(self.list.selected()?)?.0.transaction.id.clone())
    }

    fn toggle_open(&mut self) -> ActionResult {
        let row = self.list.selected().ok_or("no transaction is listed")?;
        let (opened, _) = self.at(row).ok_or("no transaction is listed")?;
        let (entry, count) = (self.lines[row].0, opened.hops.len());
        let own = self.lines.partition_point(|line| line.0 < entry);
        let end = self.lines.partition_point(|line| line.0 <= entry);
        let hops = if end > own + 1 { 0 } else { count };
        self.lines.splice(own + 1..end, (0..hops).map(|hop| (entry, Some(hop))));
        self.list.set_len(self.lines.len());
        self.list.select(own);
        Ok(())
    }
}
