//! Gathers each stream's wrong transactions into hunks with a little context, and keeps the earliest of them.

use super::read::Item;
use crate::base::time::Time;
use crate::txn::{BAD, Counts, GOOD};

const KEPT_HUNKS: usize = 200;
/// Wrong rows that a hunk keeps. The rest are counted.
const KEPT_ROWS: u64 = 20;
const CONTEXT: usize = 2;

pub type Items = [Option<Item>; 2];

pub struct Draft {
    pub rows: Vec<Items>,
    /// How many of the rows lead up to the first wrong one.
    pub lead: usize,
    pub counts: Counts,
    /// How many agreeing rows have followed.
    tail: usize,
}

/// By time. At one time a changed transaction comes before the extra error that it causes.
pub fn order(items: &Items) -> (Option<Time>, bool, Option<u64>, bool) {
    let time = items.iter().flatten().map(|item| item.time).min();
    (
        time,
        items.iter().any(Option::is_none) && time > Some(Time::ZERO),
        items[BAD].or(items[GOOD]).map(|item| item.line),
        items[BAD].is_some(),
    )
}

#[derive(Default)]
pub struct Hunks {
    kept: Vec<Draft>,
    pub total: u64,
    pub counts: Counts,
}

impl Hunks {
    pub fn earliest(&mut self) -> &[Draft] {
        self.kept.sort_by_key(|hunk| order(&hunk.rows[hunk.lead]));
        self.kept.truncate(KEPT_HUNKS);
        &self.kept
    }
}

/// Where one stream stands.
#[derive(Default)]
pub struct Trail {
    /// The latest pairs that agreed and that no hunk shows, oldest first.
    recent: [Option<[Item; 2]>; CONTEXT],
    open: Option<Box<Draft>>,
}

impl Trail {
    #[inline]
    pub fn agree(&mut self, pair: [Item; 2], hunks: &mut Hunks) {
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

    pub fn differ(&mut self, items: Items, hunks: &mut Hunks) {
        if self.open.as_ref().is_some_and(|hunk| hunk.tail > 0) {
            self.close(hunks);
        }
        let hunk = self.open.get_or_insert_with(|| {
            let rows: Vec<_> =
                std::mem::take(&mut self.recent).into_iter().flatten().map(|pair| pair.map(Some)).collect();
            Box::new(Draft { lead: rows.len(), rows, counts: Counts::default(), tail: 0 })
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
