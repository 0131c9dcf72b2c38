//! Finds the cycles in which the inputs do something that they seldom do, as when a register is written.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::vector::Vector;

/// A view with more patterns than this shows random data, in which every value is rare.
const MOST_PATTERNS: usize = 4096;
/// A pattern that occurs more often than this is ordinary traffic, and only its first occurrence counts.
const MOST_SPELLS: usize = 12;
/// Only this many cycles of an occurrence are kept.
const LONGEST_SPELL: usize = 4;
/// The top bits of an address usually select the block that is accessed.
const TOP_BITS: u32 = 4;

/// A hash of an input's value, and its top bits.
#[derive(Clone, Copy, Default)]
pub struct Digest {
    pub whole: u64,
    top: u64,
}

impl Digest {
    pub fn of(value: &Vector) -> Digest {
        let bit = |bit: u32| u64::from(value.words()[bit as usize / 32][0] >> (bit % 32) & 1);
        let top = (value.width().saturating_sub(TOP_BITS)..value.width()).fold(0, |top, each| top << 1 | bit(each));
        Digest { whole: FxBuildHasher.hash_one(value.words()), top }
    }
}

#[derive(Default)]
struct Spells {
    count: usize,
    first: Vec<Range<usize>>,
}

/// One way to look at one input.
#[derive(Default)]
struct View {
    last: Option<(u64, u64)>,
    patterns: FxHashMap<(u64, u64), Spells>,
}

impl View {
    fn note(&mut self, pattern: (u64, u64), cycle: usize) {
        if self.patterns.len() > MOST_PATTERNS {
            return;
        }
        let spells = self.patterns.entry(pattern).or_default();
        if self.last.replace(pattern) != Some(pattern) {
            spells.count += 1;
            spells.first.extend((spells.count <= MOST_SPELLS).then_some(cycle..cycle + 1));
        } else if let Some(spell) = spells.first.last_mut().filter(|it| it.end == cycle && it.len() < LONGEST_SPELL) {
            spell.end += 1;
        }
    }
}

/// Each input is seen whole and by its top bits, both alone and together with all the one-bit inputs.
pub struct Rarity(Vec<[View; 4]>);

impl Rarity {
    pub fn new(inputs: usize) -> Rarity {
        Rarity((0..inputs).map(|_| Default::default()).collect())
    }

    pub fn note(&mut self, cycle: usize, inputs: impl Iterator<Item = Digest>, strobes: u64) {
        for (views, Digest { whole, top }) in self.0.iter_mut().zip(inputs) {
            let patterns = [(whole, 0), (whole, strobes), (top, 0), (top, strobes)];
            views.iter_mut().zip(patterns).for_each(|(view, pattern)| view.note(pattern, cycle));
        }
    }

    /// Returns the events, most surprising first. A rare pattern in a view with few patterns is the most surprising.
    pub fn events(self) -> Vec<Range<usize>> {
        let mut scores = FxHashMap::<usize, (usize, usize)>::default();
        for view in self.0.iter().flatten().filter(|view| view.patterns.len() <= MOST_PATTERNS) {
            for spells in view.patterns.values() {
                let kept = if spells.count <= MOST_SPELLS { &spells.first[..] } else { &spells.first[..1] };
                for spell in kept {
                    let score = (spells.count * view.patterns.len(), spell.end);
                    scores.entry(spell.start).and_modify(|best| *best = score.min(*best)).or_insert(score);
                }
            }
        }
        let mut events: Vec<_> = scores.into_iter().map(|(start, (score, end))| (score, start, end)).collect();
        events.sort_unstable();
        events.into_iter().map(|(_, start, end)| start..end).collect()
    }
}
