//! Numbers names in the order they are first seen, at little more cost than their bytes.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

#[derive(Default)]
pub struct Names {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Each name's number and hash. Keeping the hash lets the table grow without visiting the names.
    table: HashTable<(u32, u32)>,
}

fn slice<'a>(bytes: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &bytes[start..ends[number as usize]]
}

/// The table looks at both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Names {
    #[inline]
    pub fn number(&mut self, name: &[u8]) -> u32 {
        let Names { bytes, ends, table } = self;
        let hash = FxBuildHasher.hash_one(name) as u32;
        let is_it = |known: &(u32, u32)| known.1 == hash && slice(bytes, ends, known.0) == name;
        match table.entry(widened(hash), is_it, |known| widened(known.1)) {
            Entry::Occupied(known) => known.get().0,
            Entry::Vacant(place) => {
                bytes.extend_from_slice(name);
                ends.push(bytes.len());
                place.insert((ends.len() as u32 - 1, hash)).get().0
            }
        }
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
