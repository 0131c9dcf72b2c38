//! Finds the cycles in which the inputs do something that they seldom do, as when a register is written.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::vector::Vector;

/// A view with more patterns than this shows random data, in which every value is rare.
const MAX_PATTERNS: usize = 4096;
/// A pattern that occurs more often than this is ordinary traffic, and only its first occurrence counts.
const MAX_OCCURRENCES: usize = 12;
/// Only this many cycles of an occurrence are kept.
const MAX_OCCURRENCE_CYCLES: usize = 4;
/// The top bits of an address usually select the block that is accessed.
const TOP_BITS: u32 = 4;

/// A hash of an input's value, and its top bits.
#[derive(Clone, Copy, Default)]
pub struct ValueDigest {
    pub whole: u64,
    top: u64,
}

impl ValueDigest {
    pub fn of(value: &Vector) -> ValueDigest {
        let bit = |bit: u32| u64::from(value.words()[bit as usize / 32][0] >> (bit % 32) & 1);
        let top = (value.width().saturating_sub(TOP_BITS)..value.width()).fold(0, |top, each| top << 1 | bit(each));
        ValueDigest { whole: FxBuildHasher.hash_one(value.words()), top }
    }
}

#[derive(Default)]
struct Occurrences {
    count: usize,
    first: Vec<Range<usize>>,
}

/// One way to look at one input.
#[derive(Default)]
struct PatternView {
    last: Option<(u64, u64)>,
    patterns: FxHashMap<(u64, u64), Occurrences>,
}

impl PatternView {
    fn note(&mut self, pattern: (u64, u64), cycle: usize) {
        if self.patterns.len() > MAX_PATTERNS {
            return;
        }
        let occurrences = self.patterns.entry(pattern).or_default();
        if self.last.replace(pattern) != Some(pattern) {
            occurrences.count += 1;
            occurrences.first.extend((occurrences.count <= MAX_OCCURRENCES).then_some(cycle..cycle + 1));
        } else if let Some(occurrence) =
            occurrences.first.last_mut().filter(|it| it.end == cycle && it.len() < MAX_OCCURRENCE_CYCLES)
        {
            occurrence.end += 1;
        }
    }
}

/// Each input is seen whole and by its top bits, both alone and together with all the one-bit inputs.
pub struct RareEvents(Vec<[PatternView; 4]>);

impl RareEvents {
    pub fn new(inputs: usize) -> RareEvents {
        RareEvents((0..inputs).map(|_| Default::default()).collect())
    }

    pub fn note(&mut self, cycle: usize, inputs: impl Iterator<Item = ValueDigest>, strobes: u64) {
        for (views, ValueDigest { whole, top }) in self.0.iter_mut().zip(inputs) {
            let patterns = [(whole, 0), (whole, strobes), (top, 0), (top, strobes)];
            views.iter_mut().zip(patterns).for_each(|(view, pattern)| view.note(pattern, cycle));
        }
    }

    /// Returns the events, most surprising first. A rare pattern in a view with few patterns is the most surprising.
    pub fn events(self) -> Vec<Range<usize>> {
        let mut scores = FxHashMap::<usize, (usize, usize)>::default();
        for view in self.0.iter().flatten().filter(|view| view.patterns.len() <= MAX_PATTERNS) {
            for occurrences in view.patterns.values() {
                let kept =
                    if occurrences.count <= MAX_OCCURRENCES { &occurrences.first[..] } else { &occurrences.first[..1] };
                for occurrence in kept {
                    let score = (occurrences.count * view.patterns.len(), occurrence.end);
                    scores.entry(occurrence.start).and_modify(|best| *best = score.min(*best)).or_insert(score);
                }
            }
        }
        let mut events: Vec<_> = scores.into_iter().map(|(start, (score, end))| (score, start, end)).collect();
        events.sort_unstable();
        events.into_iter().map(|(_, start, end)| start..end).collect()
    }
}
