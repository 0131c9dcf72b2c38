//! Aligns the items of two logs, stream by stream, as they are read.
//!
//! Matching items are released at once. When a stream mismatches, its items wait until the nearest point where it
//! matches again has been read. After a failed search, the next waits for twice as many items, so the work is linear.
//! When too many items wait, the oldest are reported as differing, so memory is bounded.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::hunks::{HunkBuilder, Hunks};
use super::read::TxnItem;
use crate::txn::{BAD, GOOD};

/// How many items and streams may wait.
pub const WAITING_LIMIT: usize = 400_000;
/// How many items each log must have waiting in a stream before the first search.
const FIRST_SEARCH: usize = 32;
/// This many consecutive items must match to resynchronise, since one may match by chance.
const RESYNC_RUN: usize = 3;

/// While items still arrive, the longer queue is searched to at most this multiple of the shorter one's length.
/// Otherwise a log that is far ahead in one stream would be searched in full for every small hunk.
const MAX_SEARCH_RATIO: usize = 8;

#[derive(Default)]
struct StreamQueues {
    waiting: [VecDeque<TxnItem>; 2],
    /// How long the shorter queue was at the last search that failed.
    searched: usize,
    hunk_builder: HunkBuilder,
}

pub struct Aligner {
    streams: FxHashMap<u64, StreamQueues>,
    output: AlignerOutput,
    limit: usize,
    arrived: usize,
    /// The last line read from each log.
    lines: [u64; 2],
}

/// The state that all the streams share.
struct AlignerOutput {
    hunks: Hunks,
    /// The lines of the latest pair that agreed.
    anchor: [u64; 2],
    seen: [FxHashMap<u64, usize>; 2],
}

impl Aligner {
    pub fn new(limit: usize) -> Aligner {
        let output = AlignerOutput { hunks: Hunks::default(), anchor: [0; 2], seen: Default::default() };
        Aligner { streams: FxHashMap::default(), output, limit, arrived: 0, lines: [0; 2] }
    }

    /// The log to read next. Choosing the one that is nearer to the last match keeps the queues short, whatever the
    /// times.
    #[inline]
    pub fn next_side(&self) -> usize {
        let lead = |side: usize| self.lines[side] - self.output.anchor[side];
        usize::from(lead(BAD) < lead(GOOD))
    }

    #[inline]
    pub fn push(&mut self, side: usize, item: TxnItem) {
        self.lines[side] = item.line;
        let stream = self.streams.entry(item.stream).or_default();
        stream.waiting[side].push_back(item);
        stream.release_agreeing(&mut self.output);
        while stream.shorter() >= FIRST_SEARCH.max(2 * stream.searched) {
            if !stream.realign(RESYNC_RUN, MAX_SEARCH_RATIO * stream.shorter(), &mut self.output) {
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
            // A log with few waiting items is not the one that exceeds the limit.
            if lines.len() * 4 > queued { *lines.select_nth_unstable(middle).1 } else { 0 }
        });
        self.streams.retain(|_, stream| {
            let old = |stream: &StreamQueues| {
                [GOOD, BAD].map(|side| stream.waiting[side].partition_point(|item| item.line < middles[side]))
            };
            while old(stream) != [0, 0]
                && stream.shorter() > 0
                && stream.realign(RESYNC_RUN, usize::MAX, &mut self.output)
            {}
            let most = old(stream).into_iter().max().unwrap_or(0);
            stream.release_differing(stream.waiting.each_ref().map(|queue| queue.len().min(most)), &mut self.output);
            stream.waiting.iter_mut().for_each(VecDeque::shrink_to_fit);
            stream.searched = stream.shorter();
            let is_idle = stream.waiting.iter().all(VecDeque::is_empty);
            if is_idle {
                stream.hunk_builder.close(&mut self.output.hunks);
            }
            !is_idle
        });
    }

    pub fn finish(mut self) -> Hunks {
        for stream in self.streams.values_mut() {
            for run in [RESYNC_RUN, 1] {
                // The last few items cannot make a long run, so what comes before them is searched again.
                while stream.realign(run, usize::MAX, &mut self.output) {}
            }
            stream.release_differing(stream.waiting.each_ref().map(VecDeque::len), &mut self.output);
            stream.hunk_builder.close(&mut self.output.hunks);
        }
        self.output.hunks
    }
}

impl StreamQueues {
    #[inline]
    fn shorter(&self) -> usize {
        self.waiting[GOOD].len().min(self.waiting[BAD].len())
    }

    #[inline]
    fn release_agreeing(&mut self, output: &mut AlignerOutput) {
        let [good, bad] = &mut self.waiting;
        while let Some((&ours, &theirs)) = good.front().zip(bad.front()).filter(|(ours, theirs)| ours.key == theirs.key)
        {
            output.anchor = [ours.line, theirs.line];
            self.hunk_builder.agree([ours, theirs], &mut output.hunks);
            self.searched = 0;
            good.pop_front();
            bad.pop_front();
        }
    }

    /// Releases everything before the nearest point where `run` items match. Returns false if there is none within
    /// `reach`.
    fn realign(&mut self, run: usize, reach: usize, output: &mut AlignerOutput) -> bool {
        let Some(counts) = self.nearest_agreement(run, reach, &mut output.seen) else { return false };
        // Single items may still match between two long runs.
        let mut within =
            StreamQueues { hunk_builder: std::mem::take(&mut self.hunk_builder), ..StreamQueues::default() };
        within.waiting = [GOOD, BAD].map(|side| self.waiting[side].drain(..counts[side]).collect());
        while run > 1 && within.realign(1, usize::MAX, output) {}
        within.release_differing(within.waiting.each_ref().map(VecDeque::len), output);
        self.hunk_builder = within.hunk_builder;
        self.release_agreeing(output);
        true
    }

    fn nearest_agreement(&self, run: usize, reach: usize, seen: &mut [FxHashMap<u64, usize>; 2]) -> Option<[usize; 2]> {
        let digest = |side: usize, at: usize| {
            let mut hasher = FxHasher::default();
            let queue = Some(&self.waiting[side]).filter(|queue| at + run <= queue.len())?;
            queue.range(at..at + run).for_each(|item| item.key.hash(&mut hasher));
            Some(hasher.finish())
        };
        // Clearing a table takes time in proportion to its capacity, so drop one that a long search has enlarged.
        for seen in seen.iter_mut() {
            if seen.capacity() > 4 * FIRST_SEARCH { *seen = FxHashMap::default() } else { seen.clear() }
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
                if let Some(digest) = digest {
                    seen.entry(digest).or_insert(at);
                }
            }
        }
        None
    }

    /// Pairs the first `counts` items of the two queues in order. The unpaired items are those furthest away in time.
    fn release_differing(&mut self, mut counts: [usize; 2], output: &mut AlignerOutput) {
        while counts != [0, 0] {
            let (longer, shorter) = if counts[GOOD] > counts[BAD] { (GOOD, BAD) } else { (BAD, GOOD) };
            let distance = |at: usize| self.waiting[longer][at].time.0.abs_diff(self.waiting[shorter][0].time.0);
            let is_alone = counts[shorter] == 0 || (counts[longer] > counts[shorter] && distance(1) < distance(0));
            let mut pair = [None; 2];
            for side in [GOOD, BAD].into_iter().filter(|&side| side == longer || !is_alone) {
                counts[side] -= 1;
                pair[side] = self.waiting[side].pop_front();
            }
            match pair {
                [Some(good), Some(bad)] if good.key == bad.key => {
                    self.hunk_builder.agree([good, bad], &mut output.hunks)
                }
                pair => self.hunk_builder.differ(pair, &mut output.hunks),
            }
        }
    }
}
