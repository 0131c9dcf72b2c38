//! Gives each distinct name a number, in order of first appearance, and stores little more than its bytes.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Default)]
pub struct Interner {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Each name's number and hash. Keeping the hash lets the table grow without visiting the names.
    table: HashTable<(u32, u32)>,
}

#[inline]
fn slice<'a>(bytes: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &bytes[start..ends[number as usize]]
}

/// The table uses both the low and the high bits of a hash.
#[inline]
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Compares inline, because names are too short to be worth a call to `memcmp`.
#[inline(always)]
fn equal_bytes(one: &[u8], other: &[u8]) -> bool {
    let words_agree = || one.as_chunks::<8>().0.iter().zip(other.as_chunks().0).all(|(one, other)| one == other);
    one.len() == other.len()
        && match one.last_chunk::<8>() {
            Some(last) => Some(last) == other.last_chunk() && words_agree(),
            None => one.iter().zip(other).all(|(one, other)| one == other),
        }
}

impl Interner {
    /// Separates the two parts of a name from [`Interner::number_pair`].
    pub const SEPARATOR: u8 = 0;

    /// Reserves space, because growing the table costs more than filling it.
    pub fn with_capacity(names: usize) -> Interner {
        let (bytes, ends) = (Vec::with_capacity(8 * names), Vec::with_capacity(names));
        Interner { bytes, ends, table: HashTable::with_capacity(names) }
    }

    #[inline(always)]
    pub fn number(&mut self, name: &[u8]) -> u32 {
        self.number_by(
            FxBuildHasher.hash_one(name),
            |known| equal_bytes(known, name),
            |bytes| bytes.extend_from_slice(name),
        )
    }

    /// Numbers a two-part name without joining it first. Do not mix this with [`Interner::number`] in one interner.
    #[inline(always)]
    pub fn number_pair(&mut self, first: &[u8], second: &[u8]) -> u32 {
        let is_equal = |known: &[u8]| match known.split_at_checked(first.len()) {
            Some((start, [Self::SEPARATOR, rest @ ..])) => equal_bytes(start, first) && equal_bytes(rest, second),
            _ => false,
        };
        let write = |bytes: &mut Vec<u8>| bytes.extend([first, second].join(&Self::SEPARATOR));
        self.number_by(FxBuildHasher.hash_one((first, second)), is_equal, write)
    }

    #[inline(always)]
    fn number_by(&mut self, hash: u64, is_equal: impl Fn(&[u8]) -> bool, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        let (Interner { bytes, ends, table }, hash) = (self, hash as u32);
        let is_equal = |known: &(u32, u32)| known.1 == hash && is_equal(slice(bytes, ends, known.0));
        if let Some(known) = table.find(widened(hash), is_equal) {
            return known.0;
        }
        write(bytes);
        ends.push(bytes.len());
        table.insert_unique(widened(hash), (ends.len() as u32 - 1, hash), |known| widened(known.1)).get().0
    }

    pub fn get(&self, number: u32) -> &[u8] {
        slice(&self.bytes, &self.ends, number)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|number| self.get(number))
    }
}
