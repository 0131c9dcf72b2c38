//! Four-state values in words of 64 bits, and the store that holds all variables.

use std::ops::Range;

use crate::base::vector::Vector;

/// A bit is 0, 1, z or x as in a [`Vector`]. Bits above a value's width are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    pub level: u64,
    pub unknown: u64,
}

/// New values for the bits of one word that `mask` marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WordChange {
    pub word: u32,
    pub mask: u64,
    pub bits: Bits,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Store(pub Vec<Bits>);

/// A mask of the lowest `width` bits, or of all 64.
#[inline]
pub fn ones(width: u64) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// Cuts some bits into runs of up to 64. Gives the first bit and the width of each.
pub fn chunks_of(bits: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    bits.clone().step_by(64).map(move |low| (low, (bits.end - low).min(64)))
}

/// The words of the store that hold some bits, each with the mask of those.
pub fn words_under(bits: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    let words = if bits.is_empty() { 0..0 } else { bits.start / 64..bits.end.div_ceil(64) };
    words.map(move |word| (word as usize, ones(bits.end - word * 64) & !ones(bits.start.saturating_sub(word * 64))))
}

impl Bits {
    pub const X: Bits = Bits { level: u64::MAX, unknown: u64::MAX };
    pub const Z: Bits = Bits { level: 0, unknown: u64::MAX };

    #[inline]
    pub fn known(level: u64) -> Bits {
        Bits { level, unknown: 0 }
    }

    #[inline]
    pub fn map(self, change: impl Fn(u64) -> u64) -> Bits {
        Bits { level: change(self.level), unknown: change(self.unknown) }
    }

    #[inline]
    pub fn masked(self, mask: u64) -> Bits {
        self.map(|plane| plane & mask)
    }

    /// Joins two values that have no bit in common.
    #[inline]
    pub fn with(self, other: Bits) -> Bits {
        Bits { level: self.level | other.level, unknown: self.unknown | other.unknown }
    }

    /// The mask of the bits that differ.
    #[inline]
    pub fn differences(self, other: Bits) -> u64 {
        self.level ^ other.level | self.unknown ^ other.unknown
    }

    /// Whether it counts as true: `None` if no bit is 1 and some are x or z.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        if self.level & !self.unknown != 0 { Some(true) } else { (self.unknown == 0).then_some(false) }
    }

    #[inline]
    pub fn of_truth(truth: Option<bool>) -> Bits {
        truth.map_or(Bits::X.masked(1), |level| Bits::known(level.into()))
    }

    /// Up to 64 bits of `vector`, from bit number `low`.
    pub fn of_vector(vector: &Vector, low: u64) -> Bits {
        let words = vector.words().iter().skip((low / 32) as usize).take(3);
        let [level, unknown] = [0, 1].map(|plane| {
            let joined = words.clone().rfold(0u128, |high, word| high << 32 | u128::from(word[plane]));
            (joined >> (low % 32)) as u64
        });
        Bits { level, unknown }
    }

    pub fn to_vector(self, width: u32) -> Vector {
        vector_of(width, |_| self)
    }
}

/// `chunk` gives each run of 64 bits by the number of its lowest.
fn vector_of(width: u32, chunk: impl Fn(u64) -> Bits) -> Vector {
    let mut vector = Vector::unknown(width);
    vector.fill_with(|index| {
        let Bits { level, unknown } = chunk(index as u64 / 2 * 64).map(|plane| plane >> (index % 2 * 32));
        [level as u32, unknown as u32]
    });
    vector
}

impl WordChange {
    /// The one or two changes that give up to 64 bits a value.
    #[inline]
    pub fn each(bit: u64, width: u64, value: Bits, mut change: impl FnMut(WordChange)) {
        let (word, shift, mask) = ((bit / 64) as u32, bit % 64, ones(width));
        change(WordChange { word, mask: mask << shift, bits: value.map(|plane| (plane & mask) << shift) });
        if shift + width > 64 {
            let rest = 64 - shift;
            change(WordChange { word: word + 1, mask: mask >> rest, bits: value.map(|plane| (plane & mask) >> rest) });
        }
    }

    /// Like [`WordChange::each`], for a value of any width.
    pub fn each_of_vector(bit: u64, value: &Vector, mut change: impl FnMut(WordChange)) {
        for (low, width) in chunks_of(0..value.width().into()) {
            WordChange::each(bit + low, width, Bits::of_vector(value, low), &mut change);
        }
    }

    /// The part of it that `mask` marks.
    #[inline]
    pub fn within(self, mask: u64) -> WordChange {
        WordChange { mask: self.mask & mask, bits: self.bits.masked(mask), ..self }
    }
}

impl Store {
    /// `width` is at most 64.
    #[inline]
    pub fn read(&self, bit: u64, width: u64) -> Bits {
        let (word, shift) = ((bit / 64) as usize, bit % 64);
        let mut value = self.0[word].map(|plane| plane >> shift);
        if shift + width > 64 {
            value = value.with(self.0[word + 1].map(|plane| plane << (64 - shift)));
        }
        value.masked(ones(width))
    }

    pub fn vector(&self, bits: Range<u64>) -> Vector {
        let width = bits.end - bits.start;
        vector_of(width as u32, |low| self.read(bits.start + low, (width - low).min(64)))
    }

    /// Returns the word as it was, if this changes it.
    #[inline]
    pub fn apply(&mut self, change: WordChange) -> Option<Bits> {
        let word = &mut self.0[change.word as usize];
        let (old, new) = (*word, word.masked(!change.mask).with(change.bits));
        *word = new;
        (old != new).then_some(old)
    }
}
