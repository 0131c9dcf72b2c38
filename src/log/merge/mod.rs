//! Puts the messages of several files in order of time, and finds the copies of each.

pub(super) mod dedup;
pub(super) mod summaries;

use std::cmp::Reverse;
use std::ops::ControlFlow;

use crate::base::time::Time;
use dedup::Key;

/// How many messages of one instant are taken from a file at once, which bounds memory.
const CROWD: usize = 1 << 16;

pub trait Mergeable: Clone {
    /// Its own, or the last one before it in its file.
    fn time(&self) -> Option<Time>;
    fn key(&self) -> Option<Key>;
    /// How many lines it has in a text log; none for a sidecar's record.
    fn text_lines(&self) -> u32;
}

/// The nearest nanosecond. Copies are looked for within it, since either file may have rounded its times.
#[inline]
pub fn instant(time: Option<Time>) -> Option<u128> {
    const NANOSECOND: u128 = Time::from_ns(1).0;
    time.map(|time| time.0.saturating_add(NANOSECOND / 2) / NANOSECOND)
}

/// Gives `emit` the copies of each message: the fullest text first, and records last.
pub fn merge<T: Mergeable>(files: Vec<impl Iterator<Item = T>>, mut emit: impl FnMut(&[T]) -> ControlFlow<()>) {
    let dated = |item: T| (instant(item.time()), item);
    let mut files: Vec<_> = files.into_iter().map(|file| file.map(dated).peekable()).collect();
    let (mut group, mut copies) = (Group::default(), Vec::new());
    let mut items = Vec::new();
    while let Some(now) = files.iter_mut().filter_map(|file| Some(file.peek()?.0)).min() {
        for file in &mut files {
            let first = items.len();
            items.extend(std::iter::from_fn(|| Some(file.next_if(|next| next.0 == now)?.1)).take(CROWD));
            group.weave(&items, first);
        }
        for first in group.order.drain(..) {
            let flow = if group.next_copy[first].is_none() {
                emit(&items[first..=first])
            } else {
                copies.clear();
                copies
                    .extend(std::iter::successors(Some(first), |&at| group.next_copy[at]).map(|at| items[at].clone()));
                copies.sort_by_key(|copy| Reverse(copy.text_lines()));
                emit(&copies)
            };
            if flow.is_break() {
                return;
            }
        }
        items.clear();
        group.next_copy.clear();
    }
}

/// The order of one instant's messages. All numbers but those in `keys` are places among its items.
#[derive(Default)]
struct Group {
    order: Vec<usize>,
    next_copy: Vec<Option<usize>>,
    /// Places in `order`, sorted by key, and taken out as they are paired.
    keys: Vec<(Key, Option<usize>)>,
    /// The new file's messages, since its last copy, that are its alone.
    lone: Vec<usize>,
    woven: Vec<usize>,
}

impl Group {
    /// Works in one more file's items, from `first` on. Copies are the fixed points, so each file keeps its own order.
    fn weave<T: Mergeable>(&mut self, items: &[T], first: usize) {
        self.next_copy.resize(items.len(), None);
        if first == 0 || first == items.len() {
            return self.order.extend(first..items.len());
        }
        self.keys.clear();
        self.keys
            .extend(self.order.iter().enumerate().filter_map(|(place, &at)| Some((items[at].key()?, Some(place)))));
        self.keys.sort_unstable();
        let mut done = 0;
        for new in first..items.len() {
            let Some(place) = items[new].key().and_then(|key| self.take_copy(key)) else {
                self.lone.push(new);
                continue;
            };
            let last = std::iter::successors(Some(self.order[place]), |&at| self.next_copy[at]).last();
            self.next_copy[last.unwrap_or_default()] = Some(new);
            if place >= done {
                self.interleave(items, done..place);
                self.woven.push(self.order[place]);
                done = place + 1;
            }
        }
        self.interleave(items, done..self.order.len());
        std::mem::swap(&mut self.order, &mut self.woven);
        self.woven.clear();
    }

    fn take_copy(&mut self, key: Key) -> Option<usize> {
        let at = self.keys.partition_point(|&entry| entry <= (key, None));
        self.keys.get_mut(at).filter(|entry| entry.0 == key)?.1.take()
    }

    /// Moves the lone messages, and those at `places` in the old order, to the new order by their exact times.
    fn interleave<T: Mergeable>(&mut self, items: &[T], places: std::ops::Range<usize>) {
        let mut lone = self.lone.drain(..).peekable();
        for &old in &self.order[places] {
            self.woven.extend(std::iter::from_fn(|| lone.next_if(|&new| items[new].time() < items[old].time())));
            self.woven.push(old);
        }
        self.woven.extend(lone);
    }
}
