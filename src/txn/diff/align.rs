//! Lines up the items of two logs, stream by stream, as they arrive.
//!
//! Items that agree leave at once. Where a stream disagrees, its items wait until the nearest place at which it agrees
//! again is in sight. Each search that fails waits for twice as many, so the work is linear, and when too many wait the
//! oldest are given up, so the memory is bounded.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::hunks::{Hunks, Trail};
use super::read::Item;
use crate::txn::{BAD, GOOD};

/// How many items and streams may wait.
pub const WAITING_LIMIT: usize = 400_000;
/// How many items each log must have waiting in a stream before the first search.
const FIRST_LOOK: usize = 32;
/// One item that agrees may be chance, since transactions repeat.
const SURE_RUN: usize = 3;

/// While items still arrive, the longer queue is searched only this many times as far as the shorter reaches. A log that
/// is far ahead in one stream would else be searched through for every small hunk.
const LOPSIDED: usize = 8;

#[derive(Default)]
struct Stream {
    waiting: [VecDeque<Item>; 2],
    /// How long the shorter queue was at the last search that failed.
    searched: usize,
    trail: Trail,
}

pub struct Aligner {
    streams: FxHashMap<u64, Stream>,
    outlet: Outlet,
    limit: usize,
    arrived: usize,
    /// The last line read from each log.
    lines: [u64; 2],
}

/// What the streams share.
struct Outlet {
    hunks: Hunks,
    /// The lines of the latest pair that agreed.
    anchor: [u64; 2],
    seen: [FxHashMap<u64, usize>; 2],
}

impl Aligner {
    pub fn new(limit: usize) -> Aligner {
        let outlet = Outlet { hunks: Hunks::default(), anchor: [0; 2], seen: Default::default() };
        Aligner { streams: FxHashMap::default(), outlet, limit, arrived: 0, lines: [0; 2] }
    }

    /// Reading the log that is less far past the last agreement keeps the queues short, whatever the times do.
    #[inline]
    pub fn hungry_side(&self) -> usize {
        let lead = |side: usize| self.lines[side] - self.outlet.anchor[side];
        usize::from(lead(BAD) < lead(GOOD))
    }

    #[inline]
    pub fn push(&mut self, side: usize, item: Item) {
        self.lines[side] = item.line;
        let stream = self.streams.entry(item.stream).or_default();
        stream.waiting[side].push_back(item);
        stream.release_agreeing(&mut self.outlet);
        while stream.shorter() >= FIRST_LOOK.max(2 * stream.searched) {
            if !stream.realign(SURE_RUN, LOPSIDED * stream.shorter(), &mut self.outlet) {
                stream.searched = stream.shorter();
            }
        }
        self.arrived += 1;
        if self.arrived * 4 >= self.limit {
            self.arrived = 0;
            self.make_room();
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let waiting = |side: usize| self.streams.values().flat_map(move |stream| &stream.waiting[side]);
        let queued = self.streams.values().flat_map(|stream| &stream.waiting).map(VecDeque::len).sum::<usize>();
        if queued + self.streams.len() <= self.limit {
            return;
        }
        let middles = [GOOD, BAD].map(|side| {
            let mut lines: Vec<_> = waiting(side).map(|item| item.line).collect();
            let middle = lines.len() / 2;
            // A log with few items waiting is not the one that fills the room.
            if lines.len() * 4 > queued { *lines.select_nth_unstable(middle).1 } else { 0 }
        });
        self.streams.retain(|_, stream| {
            let old = |stream: &Stream| {
                [GOOD, BAD].map(|side| stream.waiting[side].partition_point(|item| item.line < middles[side]))
            };
            while old(stream) != [0, 0]
                && stream.shorter() > 0
                && stream.realign(SURE_RUN, usize::MAX, &mut self.outlet)
            {}
            let most = old(stream).into_iter().max().unwrap_or(0);
            stream.release_differing(stream.waiting.each_ref().map(|queue| queue.len().min(most)), &mut self.outlet);
            stream.waiting.iter_mut().for_each(VecDeque::shrink_to_fit);
            stream.searched = stream.shorter();
            let is_idle = stream.waiting.iter().all(VecDeque::is_empty);
            if is_idle {
                stream.trail.close(&mut self.outlet.hunks);
            }
            !is_idle
        });
    }

    pub fn finish(mut self) -> Hunks {
        for stream in self.streams.values_mut() {
            for run in [SURE_RUN, 1] {
                // The last few items cannot make a long run, so what comes before them is searched again.
                while stream.realign(run, usize::MAX, &mut self.outlet) {}
            }
            stream.release_differing(stream.waiting.each_ref().map(VecDeque::len), &mut self.outlet);
            stream.trail.close(&mut self.outlet.hunks);
        }
        self.outlet.hunks
    }
}

impl Stream {
    #[inline]
    fn shorter(&self) -> usize {
        self.waiting[GOOD].len().min(self.waiting[BAD].len())
    }

    #[inline]
    fn release_agreeing(&mut self, outlet: &mut Outlet) {
        let [good, bad] = &mut self.waiting;
        while let Some((&ours, &theirs)) = good.front().zip(bad.front()).filter(|(ours, theirs)| ours.key == theirs.key)
        {
            outlet.anchor = [ours.line, theirs.line];
            self.trail.agree([ours, theirs], &mut outlet.hunks);
            self.searched = 0;
            good.pop_front();
            bad.pop_front();
        }
    }

    /// Releases all before the nearest place where `run` items agree, if there is one within `reach`.
    fn realign(&mut self, run: usize, reach: usize, outlet: &mut Outlet) -> bool {
        let Some(counts) = self.nearest_agreement(run, reach, &mut outlet.seen) else { return false };
        // Between sure runs, single items may still agree.
        let mut within = Stream { trail: std::mem::take(&mut self.trail), ..Stream::default() };
        within.waiting = [GOOD, BAD].map(|side| self.waiting[side].drain(..counts[side]).collect());
        while run > 1 && within.realign(1, usize::MAX, outlet) {}
        within.release_differing(within.waiting.each_ref().map(VecDeque::len), outlet);
        self.trail = within.trail;
        self.release_agreeing(outlet);
        true
    }

    fn nearest_agreement(&self, run: usize, reach: usize, seen: &mut [FxHashMap<u64, usize>; 2]) -> Option<[usize; 2]> {
        let digest = |side: usize, at: usize| {
            let mut hasher = FxHasher::default();
            let queue = Some(&self.waiting[side]).filter(|queue| at + run <= queue.len())?;
            queue.range(at..at + run).for_each(|item| item.key.hash(&mut hasher));
            Some(hasher.finish())
        };
        // Clearing a table costs as much as its size, which one long search must not leave to all the short ones.
        for seen in seen.iter_mut() {
            if seen.capacity() > 4 * FIRST_LOOK { *seen = FxHashMap::default() } else { seen.clear() }
        }
        let longer = if self.shorter() < run { 0 } else { self.waiting[GOOD].len().max(self.waiting[BAD].len()) };
        for at in 0..reach.min(longer) {
            let [good, bad] = [GOOD, BAD].map(|side| digest(side, at));
            if good.is_some() && good == bad {
                return Some([at, at]);
            }
            let after_missing = good.and_then(|digest| Some([at, *seen[BAD].get(&digest)?]));
            let after_extra = bad.and_then(|digest| Some([*seen[GOOD].get(&digest)?, at]));
            if let Some(found) = after_missing.into_iter().chain(after_extra).min_by_key(|[good, bad]| good + bad) {
                return Some(found);
            }
            for (seen, digest) in seen.iter_mut().zip([good, bad]) {
                digest.map(|digest| seen.entry(digest).or_insert(at));
            }
        }
        None
    }

    /// Pairs the first items of each queue in order. The longer side's surplus is what lies furthest off in time.
    fn release_differing(&mut self, mut counts: [usize; 2], outlet: &mut Outlet) {
        while counts != [0, 0] {
            let (longer, shorter) = if counts[GOOD] > counts[BAD] { (GOOD, BAD) } else { (BAD, GOOD) };
            let distance = |at: usize| self.waiting[longer][at].time.0.abs_diff(self.waiting[shorter][0].time.0);
            let is_alone = counts[shorter] == 0 || (counts[longer] > counts[shorter] && distance(1) < distance(0));
            let pair = [GOOD, BAD].map(|side| {
                (side == longer || !is_alone).then(|| counts[side] -= 1).and_then(|()| self.waiting[side].pop_front())
            });
            match pair {
                [Some(good), Some(bad)] if good.key == bad.key => self.trail.agree([good, bad], &mut outlet.hunks),
                pair => self.trail.differ(pair, &mut outlet.hunks),
            }
        }
    }
}
