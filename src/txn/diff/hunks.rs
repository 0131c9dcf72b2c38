//! Groups each stream's differing transactions into hunks with some context, and keeps the earliest hunks.

use super::read::TxnItem;
use crate::base::time::Time;
use crate::txn::{BAD, Counts, GOOD};

const KEPT_HUNKS: usize = 200;
/// How many differing rows a hunk keeps. The rest are only counted.
const KEPT_ROWS: u64 = 20;
const CONTEXT: usize = 2;

pub type ItemPair = [Option<TxnItem>; 2];

pub struct RawHunk {
    pub rows: Vec<ItemPair>,
    /// How many context rows come before the first differing row.
    pub lead: usize,
    pub counts: Counts,
    /// How many matching rows have followed.
    tail: usize,
}

/// The sort key of a row. Within one time, a changed transaction comes before the extra error that it causes.
pub fn order(items: &ItemPair) -> (Option<Time>, bool, Option<u64>, bool) {
    let time = items.iter().flatten().map(|item| item.time).min();
    let is_unpaired = items.iter().any(Option::is_none) && time > Some(Time::ZERO);
    let line = items[BAD].or(items[GOOD]).map(|item| item.line);
    (time, is_unpaired, line, items[BAD].is_some())
}

#[derive(Default)]
pub struct Hunks {
    kept: Vec<RawHunk>,
    pub total: u64,
    pub counts: Counts,
}

impl Hunks {
    pub fn earliest(&mut self) -> &[RawHunk] {
        self.kept.sort_by_key(|hunk| order(&hunk.rows[hunk.lead]));
        self.kept.truncate(KEPT_HUNKS);
        &self.kept
    }
}

/// Builds the hunks of one stream.
#[derive(Default)]
pub struct HunkBuilder {
    /// The latest matching pairs that are not in any hunk, oldest first.
    recent: [Option<[TxnItem; 2]>; CONTEXT],
    open: Option<Box<RawHunk>>,
}

impl HunkBuilder {
    #[inline]
    pub fn agree(&mut self, pair: [TxnItem; 2], hunks: &mut Hunks) {
        let Some(hunk) = &mut self.open else {
            self.recent = [self.recent[1], Some(pair)];
            return;
        };
        if hunk.counts.total() <= KEPT_ROWS {
            hunk.rows.push(pair.map(Some));
        }
        hunk.tail += 1;
        if hunk.tail == CONTEXT {
            self.close(hunks);
        }
    }

    pub fn differ(&mut self, items: ItemPair, hunks: &mut Hunks) {
        if self.open.as_ref().is_some_and(|hunk| hunk.tail > 0) {
            self.close(hunks);
        }
        let hunk = self.open.get_or_insert_with(|| {
            let rows: Vec<_> =
                std::mem::take(&mut self.recent).into_iter().flatten().map(|pair| pair.map(Some)).collect();
            Box::new(RawHunk { lead: rows.len(), rows, counts: Counts::default(), tail: 0 })
        });
        for counts in [&mut hunk.counts, &mut hunks.counts] {
            match items {
                [_, None] => counts.missing += 1,
                [None, _] => counts.extra += 1,
                _ => counts.changed += 1,
            }
        }
        if hunk.counts.total() <= KEPT_ROWS {
            hunk.rows.push(items);
        }
    }

    pub fn close(&mut self, hunks: &mut Hunks) {
        let Some(hunk) = self.open.take() else { return };
        hunks.total += 1;
        hunks.kept.push(*hunk);
        if hunks.kept.len() >= 8 * KEPT_HUNKS {
            hunks.earliest();
        }
    }
}
