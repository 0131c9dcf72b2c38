//! Merges the messages of several files by time, and finds the copies of each message.

pub(super) mod dedup;
pub(super) mod summaries;

use std::cmp::Reverse;
use std::ops::ControlFlow;

use crate::base::time::Time;
use dedup::CopyKey;

/// At most this many messages with the same time are taken from a file at once, which bounds memory.
const MAX_BATCH: usize = 1 << 16;

/// What the merge needs to know about one copy of a message.
#[derive(Clone, Copy)]
pub struct MergeInfo {
    /// The message's own time, or else the last time before it in its file.
    pub time: Option<Time>,
    pub key: Option<CopyKey>,
    /// Its number of lines in a text log, or zero for a sidecar's record.
    pub text_lines: u32,
}

pub trait Mergeable: Clone {
    fn info(&self) -> &MergeInfo;
}

/// Rounds to the nearest nanosecond. Copies are matched at this precision, since either file may have rounded.
#[inline]
pub fn instant(time: Option<Time>) -> Option<u128> {
    const NANOSECOND: u128 = Time::from_ns(1).0;
    time.map(|time| time.0.saturating_add(NANOSECOND / 2) / NANOSECOND)
}

/// Passes the copies of each message to `emit`: the longest text first, and records last.
pub fn merge<T: Mergeable>(files: Vec<impl Iterator<Item = T>>, mut emit: impl FnMut(&[T]) -> ControlFlow<()>) {
    let dated = |item: T| (instant(item.info().time), item);
    let mut files: Vec<_> = files.into_iter().map(|file| file.map(dated).peekable()).collect();
    let (mut instant_order, mut copies) = (InstantOrder::default(), Vec::new());
    let mut items = Vec::new();
    while let Some(now) = files.iter_mut().filter_map(|file| Some(file.peek()?.0)).min() {
        for file in &mut files {
            let first = items.len();
            items.extend(std::iter::from_fn(|| Some(file.next_if(|next| next.0 == now)?.1)).take(MAX_BATCH));
            instant_order.add_file(&items, first);
        }
        for first in instant_order.order.drain(..) {
            let flow = if instant_order.next_copy[first].is_none() {
                emit(&items[first..=first])
            } else {
                copies.clear();
                copies.extend(
                    std::iter::successors(Some(first), |&at| instant_order.next_copy[at]).map(|at| items[at].clone()),
                );
                copies.sort_by_key(|copy| Reverse(copy.info().text_lines));
                emit(&copies)
            };
            if flow.is_break() {
                return;
            }
        }
        items.clear();
        instant_order.next_copy.clear();
    }
}

/// The merged order of the messages at one time. Numbers are indices of items, except in `keys`.
#[derive(Default)]
struct InstantOrder {
    order: Vec<usize>,
    next_copy: Vec<Option<usize>>,
    /// Indices into `order`, sorted by key. Each is taken out when its copy is found.
    keys: Vec<(CopyKey, Option<usize>)>,
    /// The new file's messages that have no copy, since the last one that had.
    unmatched: Vec<usize>,
    new_order: Vec<usize>,
}

impl InstantOrder {
    /// Merges in one more file's items, from index `first`. Copies act as anchors, so each file keeps its own order.
    fn add_file<T: Mergeable>(&mut self, items: &[T], first: usize) {
        self.next_copy.resize(items.len(), None);
        if first == 0 || first == items.len() {
            return self.order.extend(first..items.len());
        }
        self.keys.clear();
        self.keys.extend(
            self.order.iter().enumerate().filter_map(|(place, &at)| Some((items[at].info().key?, Some(place)))),
        );
        self.keys.sort_unstable();
        let mut done = 0;
        for new in first..items.len() {
            let Some(place) = items[new].info().key.and_then(|key| self.take_copy(key)) else {
                self.unmatched.push(new);
                continue;
            };
            let last = std::iter::successors(Some(self.order[place]), |&at| self.next_copy[at]).last();
            self.next_copy[last.unwrap_or_default()] = Some(new);
            if place >= done {
                self.interleave(items, done..place);
                self.new_order.push(self.order[place]);
                done = place + 1;
            }
        }
        self.interleave(items, done..self.order.len());
        std::mem::swap(&mut self.order, &mut self.new_order);
        self.new_order.clear();
    }

    fn take_copy(&mut self, key: CopyKey) -> Option<usize> {
        let at = self.keys.partition_point(|&entry| entry <= (key, None));
        self.keys.get_mut(at).filter(|entry| entry.0 == key)?.1.take()
    }

    /// Moves the unmatched messages, and those at `places` in the old order, to the new order, sorted by exact time.
    fn interleave<T: Mergeable>(&mut self, items: &[T], places: std::ops::Range<usize>) {
        let mut unmatched = self.unmatched.drain(..).peekable();
        for &old in &self.order[places] {
            self.new_order.extend(std::iter::from_fn(|| {
                unmatched.next_if(|&new| items[new].info().time < items[old].info().time)
            }));
            self.new_order.push(old);
        }
        self.new_order.extend(unmatched);
    }
}
